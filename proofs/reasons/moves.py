"""Moves a row's values, and finds the nearest values at which the answer flips."""

from functools import cached_property

import numpy as np

from ...core.arrays import Array, Indices, Mask
from ..domain import Domain
from .judges import Judge

TOLERANCE = 0.001
"""The largest share of a real range that one step of the grid can be."""
_TRIES_OF_A_LINE, _TRIES_OF_A_COLUMN = 24, 17


class Grid:
    """Holds the short numbers that reasons and changes use: whole ones, or multiples of a step.

    A real column's step is the largest power of ten that fits a thousand times into its range.
    """

    def __init__(self, domain: Domain) -> None:
        self.domain, (low, high) = domain, domain.ends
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


def differing(points: Array, row: Array) -> Mask:
    """Tell in which columns the points differ from a row."""
    return np.asarray((points != row) & ~(np.isnan(points) & np.isnan(row)))


def with_values(point: Array, columns: Indices | int, values: Array) -> Array:
    """Return a copy of the point for each value, which has it in its column."""
    tries = np.repeat(point[None], len(values), axis=0)
    tries[np.arange(len(values)), columns] = values
    return tries


def with_fewer_columns(judge: Judge, flip: Array, row: Array) -> Array:
    """Give a flip the row's values back, the most harmless first, for as long as it stays one."""
    columns = np.flatnonzero(differing(flip, row))
    if len(columns) < 2:
        return flip
    columns = columns[np.argsort(judge.leads(with_values(flip, columns, row[columns])))][:-1]
    tries = np.repeat(flip[None], len(columns), axis=0)
    tries[:, columns] = np.where(np.tri(len(columns), dtype=bool), row[columns], flip[columns])
    still = np.flatnonzero(judge.flips(tries))
    return np.asarray(tries[still[-1]]) if len(still) else flip


def nearest_flip(judge: Judge, grid: Grid, flip: Array, columns: Indices, origin: Array) -> Array:
    """Return the first flip as these numbers move from `origin` in the direction of the flip's.

    All move by the same share of their range, up to the largest share that the given flip has.
    """
    moves = (flip[columns] - origin) / grid.spans[columns]
    finest, ways = (
        (grid.steps / grid.spans)[columns].min() / 2,
        np.sign(moves) * grid.spans[columns],
    )
    low, high = 0.0, abs(moves).max()
    while True:
        shares = np.linspace(low, high, _TRIES_OF_A_LINE + 1)
        tries = np.repeat(flip[None], _TRIES_OF_A_LINE, axis=0)
        tries[:, columns] = grid.nearest(origin + shares[1:, None] * ways, columns)
        if not (flips := judge.flips(tries)).any():
            return flip
        flip, (low, high) = np.asarray(tries[flips.argmax()]), shares[flips.argmax() :][:2]
        if high - low <= finest:
            return flip
