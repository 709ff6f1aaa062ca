"""Entropy and information gain, in bits. The last axis counts the rows of each class."""

import numpy as np
import numpy.typing as npt

Counts = npt.NDArray[np.int64]
Bits = npt.NDArray[np.float64]


def entropy(counts: Counts) -> Bits:
    return np.asarray(_disorder(counts) / counts.sum(axis=-1))


def information_gain(passing: Counts, total: Counts) -> Bits:
    gained = _disorder(total) - _disorder(passing) - _disorder(total - passing)
    return np.asarray(gained / total.sum())


def _disorder(counts: Counts) -> Bits:
    """The entropy times the number of rows."""
    rows = counts.sum(axis=-1)
    own = (counts * np.log2(np.maximum(counts, 1))).sum(axis=-1)
    return np.asarray(rows * np.log2(np.maximum(rows, 1)) - own)
