"""Entropy and information gain, in bits. The last axis counts the rows of each class."""

import numpy as np

from ...core.arrays import Array, Integers


def entropy(counts: Integers) -> Array:
    return np.asarray(_total_entropy(counts) / counts.sum(axis=-1))


def information_gain(passing: Integers, total: Integers) -> Array:
    """Return the gain of splitting the rows counted in `total` into `passing` and the rest."""
    gained = _total_entropy(total) - _total_entropy(passing) - _total_entropy(total - passing)
    return np.asarray(gained / total.sum())


def _total_entropy(counts: Integers) -> Array:
    """Return the entropy times the number of rows."""
    rows = counts.sum(axis=-1)
    own = (counts * np.log2(np.maximum(counts, 1))).sum(axis=-1)
    return np.asarray(rows * np.log2(np.maximum(rows, 1)) - own)
