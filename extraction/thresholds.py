"""Finds the thresholds of a column for every learner, and measures what a split gains.

C4.5, the rules of a diff and the bound of a rounded sum score all of a column's thresholds from
`Column.sums_below`. Lists, TREPAN and regression trees choose among those of
`Column.spread_thresholds`, which become atoms.
"""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import numpy.typing as npt

from ..core.arrays import Array, Indices, Integers
from ..logic.decimals import shortest_between


class Column:
    """Holds a column's distinct values in order, their counts, and each row's place among them.

    Gaps have the place after the last value.
    """

    def __init__(self, cells: Array) -> None:
        values, self.places, counts = np.unique(cells, return_inverse=True, return_counts=True)
        is_value = ~np.isnan(values)
        self.values, self.counts = values[is_value], counts[is_value]
        self.has_gaps = not is_value.all()

    def sums(self, weights: Iterable[npt.ArrayLike], rows: Indices | slice = slice(None)) -> Array:
        """Return, for each kind of weight that the rows have, its sum at each place."""
        places = self.places[rows]
        return np.array(
            [np.bincount(places, np.asarray(each), len(self.values) + 1) for each in weights]
        )

    @staticmethod
    def sums_below(sums: Array, order: Indices | slice = slice(-1)) -> Array:
        """Return the totals of the first 0, 1, 2 ... places of an order, by default the values'."""
        return np.pad(sums[:, order].cumsum(axis=1), [(0, 0), (1, 0)])

    def between(self, low: int, high: int) -> float:
        """Return the shortest decimal that parts the values at two places."""
        return shortest_between(float(self.values[low]), float(self.values[high]))

    def spread_thresholds(self, most: int) -> list[float]:
        """Split the values into up to `most` bands, and return the shortest decimal in each.

        Bands are equally wide by the mean of two ranks, among rows and among distinct values. So a
        column of mostly zeros still gets fine cuts in its tail.
        """
        edges = np.arange(count := len(self.values))
        if count > most + 1:
            rank = np.cumsum(self.counts) / self.counts.sum() + (edges + 1) / count
            inner = np.searchsorted(rank, np.linspace(0, 2, most + 1)[1:-1])
            edges = np.unique([0, *inner, count - 1])
        return [self.between(low, high) for low, high in pairwise(edges.tolist())]


def entropy(counts: Integers) -> Array:
    """Return the entropy in bits. The last axis counts the rows of each class."""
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
