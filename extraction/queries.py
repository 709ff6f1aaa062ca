"""Draws new rows to query the model with, each a mix of a real row and one of its neighbours.

Drawing each column on its own would ask about rows that never occur wherever columns correlate.
A query holds only values that its column really takes, so every model can answer it.
"""

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

from ..core.arrays import Indices, Mask
from ..core.compiled import kernel
from ..core.effort import Effort
from ..logic.features import Feature, Number
from ..models.model import Model
from .sample import Matrix, Sample, query_model

_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 10, 25  # in a small table, the 25th lies too far away
_MOST_REDRAWS, _BATCHES = 8, 16
_MOST_DISTANCE_TERMS = 4_000_000_000
_FAR = 1e6  # stands for a missing value: far from all others, and equal to itself


class Mixer:
    """Draws queries near real rows, which must be given in random order.

    In a large table, neighbours are sought only among the first rows, to bound the work.
    """

    def __init__(self, rows: Matrix, features: Sequence[Feature]) -> None:
        self.rows = rows
        self._is_number = np.array([isinstance(feature, Number) for feature in features])
        self._values = {
            int(position): np.unique(rows[~np.isnan(rows[:, position]), position])
            for position in np.flatnonzero(self._is_number)
        }
        pool = min(len(rows), max(256, _MOST_DISTANCE_TERMS // rows.size))
        count = int(np.clip(len(rows) ** 0.5, _FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS))
        self._neighbours = nearest_neighbours(self._points(), pool, min(count, pool - 1) or 1)

    def draw(self, anchors: Indices, rng: np.random.Generator) -> Matrix:
        """Draw one query near each of the rows at `anchors`.

        Each cell comes from the row or from its neighbour. In half of the queries the numbers lie
        on the line through both instead, which keeps sums and ratios between columns intact.
        """
        own, partners = self.rows[anchors], anchors.copy()
        queries, repeated = own.copy(), np.arange(len(anchors))
        # In dense discrete data the mix of two neighbours is mostly one of them again, which asks
        # nothing new. Such a query is drawn again with the neighbour's neighbour.
        for _ in range(_MOST_REDRAWS):
            choice = rng.integers(self._neighbours.shape[1], size=len(repeated))
            partners[repeated] = self._neighbours[partners[repeated], choice]
            parents = own[repeated], self.rows[partners[repeated]]
            queries[repeated] = mixed = np.where(rng.random(parents[0].shape) < 0.5, *parents)
            repeated = repeated[_equal_rows(mixed, parents[0]) | _equal_rows(mixed, parents[1])]
        other = self.rows[partners]
        fraction = rng.uniform(-0.5, 1, len(anchors))
        interpolated = rng.random(len(anchors)) < 0.5
        for position, values in self._values.items():
            between = own[:, position] * (1 - fraction) + other[:, position] * fraction
            usable = interpolated & ~np.isnan(between)
            queries[usable, position] = _round_to(values, between[usable])
        return queries

    def _points(self) -> npt.NDArray[np.float32]:
        """Return the rows as points, with one line for each feature, to measure distances.

        Numbers are in standard deviations. Categories are spread so that any two are far apart.
        """
        points = self.rows * _FAR
        for position, values in self._values.items():
            column = self.rows[:, position]
            if len(values) > 1:
                column = column / np.abs(values).max()
                column = (column - np.nanmean(column)) / np.nanstd(column)
            points[:, position] = column if len(values) > 1 else column * 0
        return np.ascontiguousarray(np.nan_to_num(points, nan=-_FAR).T, np.float32)


def answered_queries(
    model: Model, mixer: Mixer, anchors: Indices, rng: np.random.Generator, effort: Effort
) -> Sample:
    """Draw a query near each of the rows at `anchors`, and ask the model about them.

    A slow model may take half of the time, and leaves the search the rest.
    """
    queries = Sample(mixer.rows[:0], np.empty(0, np.intp))
    for some in np.array_split(anchors, _BATCHES):
        if len(some) and not effort.is_half_over():
            queries += query_model(model, mixer.draw(some, rng))
    return queries


def _equal_rows(first: Matrix, second: Matrix) -> Mask:
    """Return which rows are the same in both, where two missing values count as equal."""
    return np.asarray(((first == second) | (np.isnan(first) & np.isnan(second))).all(axis=1))


def _round_to(values: Matrix, wanted: Matrix) -> Matrix:
    """Return the nearest of the sorted `values` to each of `wanted`."""
    return values[np.searchsorted(values[:-1] / 2 + values[1:] / 2, wanted)]


def nearest_neighbours(points: npt.NDArray[np.float32], pool: int, count: int) -> Indices:
    """Return, for each column of `points`, the `count` nearest others among the first `pool`.

    No coordinate adds more than a fixed amount to the squared distance. Ties go to the first.
    """
    neighbours = np.zeros((points.shape[1], count), np.intp)
    _find_neighbours(points, neighbours, np.empty(pool, np.float32), np.empty(count, np.float32))
    return neighbours


@kernel
def _find_neighbours(
    points: npt.NDArray[np.float32],
    neighbours: Indices,
    distances: npt.NDArray[np.float32],
    least: npt.NDArray[np.float32],
) -> None:
    """Fill `neighbours` by insertion sort. `distances` and `least` are working space."""
    cap, last = np.float32(4), len(least) - 1
    for row in range(len(neighbours)):
        for other in range(len(distances)):
            distances[other] = 0
        for axis in range(len(points)):
            own = points[axis, row]
            for other in range(len(distances)):
                gap = points[axis, other] - own
                distances[other] += cap if gap * gap > cap else gap * gap
        for at in range(len(least)):
            least[at] = np.inf
        for other in range(len(distances)):
            distance, at = distances[other], last
            if distance < least[last] and other != row:
                while at > 0 and least[at - 1] > distance:
                    least[at], neighbours[row, at] = least[at - 1], neighbours[row, at - 1]
                    at -= 1
                least[at], neighbours[row, at] = distance, other
