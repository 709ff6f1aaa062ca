"""New rows to ask the model about, each a mix of a real row and one of its nearest neighbours.

Drawing each column on its own would ask about rows that never occur wherever columns correlate.
A query holds only values that its column really takes, so every model can answer it.
"""

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

from ..core.compiled import kernel
from ..logic.features import Feature, Number
from .sample import Matrix

NEIGHBOURS = 10
_MOST_STEPS = 8
_MOST_DISTANCE_TERMS = 4_000_000_000
_FAR = 1e6  # stands for a missing value: far from all others, and equal to itself


class Mixer:
    def __init__(self, rows: Matrix, features: Sequence[Feature]) -> None:
        """`rows` are in random order."""
        self.rows = rows
        self._is_number = np.array([isinstance(feature, Number) for feature in features])
        self._values = {
            int(position): np.unique(rows[~np.isnan(rows[:, position]), position])
            for position in np.flatnonzero(self._is_number)
        }
        pool = min(len(rows), max(256, _MOST_DISTANCE_TERMS // rows.size))
        self._neighbours = nearest_neighbours(self._points(), pool, min(NEIGHBOURS, pool - 1) or 1)

    def draw(self, anchors: npt.NDArray[np.intp], rng: np.random.Generator) -> Matrix:
        """One query near each of the rows at `anchors`.

        Each cell comes from the row or from its neighbour. In half of the queries the numbers lie
        on the line through both instead, which keeps sums and ratios between columns intact.
        """
        own, partners = self.rows[anchors], anchors.copy()
        queries, stale = own.copy(), np.arange(len(anchors))
        # In dense discrete data the mix of two neighbours is mostly one of them again, which asks
        # nothing new. Such a query is drawn again with the neighbour's neighbour.
        for _ in range(_MOST_STEPS):
            choice = rng.integers(self._neighbours.shape[1], size=len(stale))
            partners[stale] = self._neighbours[partners[stale], choice]
            parents = own[stale], self.rows[partners[stale]]
            queries[stale] = mixed = np.where(rng.random(parents[0].shape) < 0.5, *parents)
            stale = stale[_same(mixed, parents[0]) | _same(mixed, parents[1])]
        other = self.rows[partners]
        along = rng.uniform(-0.5, 1, len(anchors))
        blend = rng.random(len(anchors)) < 0.5
        for position, values in self._values.items():
            between = own[:, position] * (1 - along) + other[:, position] * along
            usable = blend & ~np.isnan(between)
            queries[usable, position] = _nearest(values, between[usable])
        return queries

    def _points(self) -> npt.NDArray[np.float32]:
        """Numbers in standard deviations. Categories are spread so that any two are far apart."""
        points = self.rows * _FAR
        for position, values in self._values.items():
            column = self.rows[:, position]
            if len(values) > 1:
                column = column / np.abs(values).max()
                column = (column - np.nanmean(column)) / np.nanstd(column)
            points[:, position] = column if len(values) > 1 else column * 0
        return np.ascontiguousarray(np.nan_to_num(points, nan=-_FAR).T, np.float32)


def _same(first: Matrix, second: Matrix) -> npt.NDArray[np.bool_]:
    return np.asarray(((first == second) | (np.isnan(first) & np.isnan(second))).all(axis=1))


def _nearest(values: Matrix, wanted: Matrix) -> Matrix:
    return values[np.searchsorted(values[:-1] / 2 + values[1:] / 2, wanted)]


@kernel
def nearest_neighbours(
    points: npt.NDArray[np.float32], pool: int, count: int
) -> npt.NDArray[np.intp]:
    """For each column of `points`, the `count` nearest others among the first `pool`.

    No coordinate adds more than a fixed amount to the squared distance. Ties go to the first.
    """
    cap = np.float32(4)
    neighbours = np.zeros((points.shape[1], count), np.intp)
    distances = np.empty(pool, np.float32)
    least = np.empty(count, np.float32)
    for row in range(points.shape[1]):
        distances[:] = 0
        for axis in range(len(points)):
            coordinates, own = points[axis], points[axis, row]
            for other in range(pool):
                gap = coordinates[other] - own
                distances[other] += min(gap * gap, cap)
        least[:] = np.inf
        for other in range(pool):
            if distances[other] < least[count - 1] and other != row:
                at = count - 1
                while at > 0 and least[at - 1] > distances[other]:
                    least[at], neighbours[row, at] = least[at - 1], neighbours[row, at - 1]
                    at -= 1
                least[at], neighbours[row, at] = distances[other], other
    return neighbours
