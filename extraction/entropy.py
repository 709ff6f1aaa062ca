"""Entropy and information gain, in bits. The last axis counts the rows of each class."""

import numpy as np
import numpy.typing as npt

Counts = npt.NDArray[np.int64]
Bits = npt.NDArray[np.float64]


def entropy(counts: Counts) -> Bits:
    return np.asarray(_total_entropy(counts) / counts.sum(axis=-1))


def information_gain(passing: Counts, total: Counts) -> Bits:
    """Return the gain of splitting the rows counted in `total` into `passing` and the rest."""
    gained = _total_entropy(total) - _total_entropy(passing) - _total_entropy(total - passing)
    return np.asarray(gained / total.sum())


def _total_entropy(counts: Counts) -> Bits:
    """Return the entropy times the number of rows."""
    rows = counts.sum(axis=-1)
    own = (counts * np.log2(np.maximum(counts, 1))).sum(axis=-1)
    return np.asarray(rows * np.log2(np.maximum(rows, 1)) - own)
