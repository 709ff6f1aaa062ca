"""Moves a row's values, and finds the nearest values at which the answer flips."""

from functools import cached_property

import numpy as np

from ...core.arrays import Array, Indices, Mask
from ..domain import Domain
from .judges import ChangeJudge

TOLERANCE = 0.001
"""The largest share of a real range that one step of the grid can be."""
_TRIES_OF_A_LINE, _TRIES_OF_A_COLUMN = 24, 17


class Grid:
    """Holds the short numbers that reasons and changes use: whole ones, or multiples of a step.

    A real column's step is the largest power of ten that fits a thousand times into its range.
    A value's *rank* is the share of the `rows` below it, with half of those that have it, and
    rises evenly between the values that occur.
    """

    def __init__(self, domain: Domain, rows: Array) -> None:
        self.domain, (low, high) = domain, domain.ends
        self._knots = [_knots(*each) for each in zip(rows.T, domain.ends.T, strict=True)]
        self.is_identifier = domain.identifiers(rows)
        self.spans = np.where(low < high, high - low, 1)
        exponents = np.where(domain.is_real, np.floor(np.log10(self.spans * TOLERANCE)), 0)
        self.steps = 10.0**exponents
        # Dividing by a power of ten gives the float of the decimal, which multiplying does not.
        self._times, self._over = (
            10.0 ** np.maximum(exponents, 0),
            10.0 ** np.maximum(-exponents, 0),
        )

    def nearest(self, values: Array, columns: Indices | int) -> Array:
        """Return the nearest short numbers, or the ends of the columns' ranges."""
        times, over = self._times[columns], self._over[columns]
        short = np.round(values / self.steps[columns]) * times / over + 0.0
        return np.asarray(np.clip(short, *self.domain.ends[:, columns]))

    def ranks(self, values: Array, columns: Indices) -> Array:
        """Return the ranks of values whose last axis is over these columns."""
        pairs = zip(values.T, columns, strict=True)
        return np.array([np.interp(own, *self._knots[at]) for own, at in pairs]).T

    def values_at(self, ranks: Array, columns: Indices) -> Array:
        """Return the values that have these ranks, or the ends of their ranges."""
        pairs = zip(ranks.T, columns, strict=True)
        return np.array([np.interp(own, *self._knots[at][::-1]) for own, at in pairs]).T

    def nearer_than(self, value: float, column: int, move: float) -> Array:
        """Return the ends of the values whose rank is less than `move` from a value's.

        Among real numbers, the last step on each side is left out.
        """
        (values, ranks), inwards = self._knots[column], np.array([1.0, -1.0])
        reached = np.interp(value, values, ranks) - inwards * move * (1 - 1e-9)
        ends = np.interp(reached, ranks, values)
        if self.domain.is_real[column]:
            ends += (
                inwards
                * self.steps[column]
                * (1 - 1e-5)
                * ((ranks[0] < reached) & (reached < ranks[-1]))
            )
        else:
            ends = inwards * np.ceil(inwards * ends)
        return np.array([min(ends[0], value), max(ends[1], value)])

    def before(self, value: float, column: int, sign: int) -> float:
        """Return the last short number that comes before a value, on the way up or down."""
        short = float(self.nearest(np.array(value), column))
        if sign * short < sign * value:
            return short
        return float(self.nearest(np.array(short - sign * self.steps[column]), column))

    @cached_property
    def tries(self) -> tuple[Indices, Array]:
        """Return columns and a value for each: every category and gap, and some numbers."""
        domain, by_column = self.domain, []
        for column, (low, high) in enumerate(domain.ends.T):
            count = int(high + 1) if domain.is_category[column] else _TRIES_OF_A_COLUMN
            values = self.nearest(np.linspace(low, high, count if low <= high else 0), column)
            by_column.append([*np.unique(values), *[np.nan][: int(domain.may_be_missing[column])]])
        columns = np.repeat(np.arange(len(by_column)), list(map(len, by_column)))
        return columns, np.concatenate(by_column)


def _knots(cells: Array, ends: Array) -> tuple[Array, Array]:
    """Return the values of a column with their ranks. An end that no row has counts as one row."""
    cells = cells[~np.isnan(cells)]
    values, counts = np.unique(np.append(cells, np.setdiff1d(ends, cells)), return_counts=True)
    return values, (counts.cumsum() - counts / 2) / counts.sum()


def differing(points: Array, row: Array) -> Mask:
    """Tell in which columns the points differ from a row."""
    return np.asarray((points != row) & ~(np.isnan(points) & np.isnan(row)))


def with_values(point: Array, columns: Indices | int, values: Array) -> Array:
    """Return a copy of the point for each value, which has it in its column."""
    tries = np.repeat(point[None], len(values), axis=0)
    tries[np.arange(len(values)), columns] = values
    return tries


def with_fewer_columns(judge: ChangeJudge, flip: Array, row: Array) -> Array:
    """Give a flip the row's values back, the most harmless first, for as long as it stays one."""
    columns = np.flatnonzero(differing(flip, row))
    if len(columns) < 2:
        return flip
    columns = columns[np.argsort(judge.leads(with_values(flip, columns, row[columns])))][:-1]
    tries = np.repeat(flip[None], len(columns), axis=0)
    tries[:, columns] = np.where(np.tri(len(columns), dtype=bool), row[columns], flip[columns])
    still = np.flatnonzero(judge.flips(tries))
    return np.asarray(tries[still[-1]]) if len(still) else flip


def nearest_flip(
    judge: ChangeJudge, grid: Grid, flip: Array, columns: Indices, origin: Array
) -> Array:
    """Return the first flip as these numbers move from `origin` in the direction of the flip's.

    All move past the same share of the rows, up to the largest share that the given flip has.
    """
    start = grid.ranks(origin, columns)
    moves = grid.ranks(flip[columns], columns) - start
    low, high = 0.0, abs(moves).max()
    while True:
        shares = np.linspace(low, high, _TRIES_OF_A_LINE + 1)
        values = grid.values_at(start + shares[:, None] * np.sign(moves), columns)
        tries = np.repeat(flip[None], _TRIES_OF_A_LINE, axis=0)
        tries[:, columns] = grid.nearest(values[1:], columns)
        if not (flips := judge.flips(tries)).any():
            return flip
        at = flips.argmax()
        flip, (low, high) = np.asarray(tries[at]), shares[at : at + 2]
        if (
            abs(values[at + 1] - values[at]) <= grid.steps[columns] / 2
        ).all() or high - low < 1e-14:
            return flip
