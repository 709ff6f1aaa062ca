"""Finds the least change of a row that gives another answer.

Of two changes the lesser has fewer columns. Then it has fewer *switches*, which are changes of a
category or a Boolean, and from or to a gap. Then its largest move passes fewer rows of the table.
"""

from collections.abc import Iterator
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from ...core import limits
from ...core.arrays import Array, Indices, Mask
from ...logic.features import Number
from .boxes import Box
from .judges import ChangeJudge
from .moves import Grid, differing, nearest_flip, with_fewer_columns, with_values

_RANDOM_TRIES, _ROWS_TRIED, _STARTS = 200, 500, 3
_BRANCHES_OF_A_TRY, _MOST_IMPROVEMENTS = 500, 24


class Size(NamedTuple):
    columns: int
    switches: int
    largest_move: float


class Change(NamedTuple):
    """Holds the changed row, or None. If `is_proved`, there is no lesser change, or none at all."""

    point: Array | None
    is_proved: bool


class ChangeSearch:
    """Holds a row and the columns that may change."""

    def __init__(self, judge: ChangeJudge, grid: Grid, row: Array, is_movable: Mask) -> None:
        domain = grid.domain
        self._judge, self._grid, self._domain, self._row = judge, grid, domain, row
        self._is_movable, self._inner, self._whole = (
            is_movable,
            Box.around(domain, row),
            Box(*domain.box()),
        )
        self._is_number = np.array([isinstance(feature, Number) for feature in domain.features])
        self._can_move = self._is_number & ~np.isnan(row)
        self._ruled_out: dict[object, float] = {}

    def by_trying(self, rows: Array, rng: np.random.Generator) -> Change:
        """Try single values, then random sets of a few, and then other rows' values."""
        for tries in self._tries(rows, rng):
            if len(flips := tries[self._judge.flips(tries)] if len(tries) else tries):
                starts = flips[np.lexsort(self._sizes(flips)[::-1])[:_STARTS]]
                return Change(min(map(self._lessened, starts), key=self._size), False)
        return Change(None, False)

    def by_proof(self, best: Array | None) -> Change:
        """Lessen a change until every lesser one is ruled out, or the limit of branches is met."""
        left, is_proved = limits.CHANGE_BRANCHES, True
        if best is None:
            holds, flip, _ = self._judge.decide(self._freeing(self._is_movable), left)
            if flip is None:
                return Change(None, holds)
            best = self._lessened(flip)
        for _ in range(_MOST_IMPROVEMENTS):
            size, is_proved = self._size(best), True
            for key, radius, box in self._boxes_of_lesser(size):
                if left <= 0:
                    return Change(best, False)
                holds, flip, branches = self._judge.decide(box, min(left, _BRANCHES_OF_A_TRY))
                left, is_proved = left - branches - 1, is_proved and holds
                if holds:
                    self._ruled_out[key] = radius
                elif flip is not None:
                    lessened = self._lessened(flip)
                    best = lessened if self._size(lessened) < size else flip
                    break
            else:
                return Change(best, is_proved)
        return Change(best, False)

    def _tries(self, rows: Array, rng: np.random.Generator) -> Iterator[Array]:
        columns, values = self._grid.tries
        is_open, movable = self._is_movable[columns], np.flatnonzero(self._is_movable)
        columns, values = columns[is_open], values[is_open]
        yield (singles := with_values(self._row, columns, values))
        if not len(columns):
            return
        # Each column's most promising value is tried most often.
        by_lead = np.lexsort((self._judge.leads(singles), columns))
        starts = np.searchsorted(columns, movable)
        counts = np.diff([*starts, len(columns)])
        for count in (2, 3, 5, 8):
            places = starts + (counts * rng.random((_RANDOM_TRIES, len(movable))) ** 4).astype(
                np.intp
            )
            is_changed = rng.random(places.shape).argsort(axis=1) < count
            tries = np.repeat(self._row[None], _RANDOM_TRIES, axis=0)
            tries[:, movable] = np.where(is_changed, values[by_lead[places]], self._row[movable])
            yield tries
        yield np.where(self._is_movable, rows[rng.integers(len(rows), size=_ROWS_TRIED)], self._row)

    def _lessened(self, flip: Array) -> Array:
        """Take back whole columns of a change, and then move its numbers as near as they can be."""
        judge, row = self._judge, self._row
        while (fewer := with_fewer_columns(judge, flip, row)) is not flip:
            flip = fewer
        moved = np.flatnonzero(differing(flip, row) & self._can_move & ~np.isnan(flip))
        for columns in [moved, *moved[:, None]] if len(moved) > 1 else moved[:, None]:
            flip = nearest_flip(judge, self._grid, flip, columns, row[columns])
        # Any number in a gap is as large a change, so one near the middle of its range is shown.
        filled = np.flatnonzero(self._is_number & np.isnan(row) & ~np.isnan(flip))
        for columns in filled[:, None]:
            flip = nearest_flip(
                judge, self._grid, flip, columns, self._domain.ends[:, columns].mean(axis=0)
            )
        return flip

    def _sizes(self, points: Array) -> Array:
        is_changed = differing(points, self._row)
        is_move = self._can_move & ~np.isnan(points)
        moved, shares = np.flatnonzero((is_changed & is_move).any(axis=0)), np.zeros(points.shape)
        if len(moved):
            ranks = self._grid.ranks(np.vstack([self._row, points])[:, moved], moved)
            shares[:, moved] = np.nan_to_num(abs(ranks[1:] - ranks[0]))
        return np.array(
            [is_changed.sum(axis=1), (is_changed & ~is_move).sum(axis=1), shares.max(axis=1)]
        )

    def _size(self, point: Array) -> Size:
        columns, switches, move = self._sizes(point[None])[:, 0].tolist()
        return Size(int(columns), int(switches), move)

    def _boxes_of_lesser(self, size: Size) -> Iterator[tuple[object, float, Box]]:
        """Yield boxes that hold all lesser changes, each with a key and its numbers' radius."""
        movable = np.flatnonzero(self._is_movable).tolist()
        for columns in combinations(movable, size.columns - 1) if size.columns > 1 else ():
            if columns not in self._ruled_out:
                yield columns, np.inf, self._freeing(list(columns))
        ways = {c: self._ways(c) for c in movable}
        for columns in combinations(movable, size.columns):
            for is_switch in product(*map(ways.__getitem__, columns)):
                radius = np.inf if sum(is_switch) < size.switches else size.largest_move
                key, is_lesser = (columns, is_switch), sum(is_switch) <= size.switches
                if is_lesser and radius > self._ruled_out.get(key, 0):
                    yield key, radius, self._box_of(columns, is_switch, radius)

    def _ways(self, column: int) -> list[bool]:
        """Return false if a column can move, and true if it can switch."""
        if not self._can_move[column]:
            return [True]
        return [False, True] if self._domain.may_be_missing[column] else [False]

    def _box_of(self, columns: tuple[int, ...], is_switch: tuple[bool, ...], radius: float) -> Box:
        """Return the changes that switch some columns, and move the others less than a radius."""
        domain, grid, box = self._domain, self._grid, self._freeing(list(columns))
        for column, switches in zip(columns, is_switch, strict=True):
            if switches and self._can_move[column]:
                box = box.with_flags(domain, column, domain.inputs.of(column)[-1:])
            elif not switches:
                ends = grid.nearer_than(self._row[column], column, radius)
                box = box.with_numbers(domain, column, *ends)
        return box

    def _freeing(self, columns: Mask | Indices | list[int]) -> Box:
        is_free = np.zeros(len(self._row), np.bool_)
        is_free[columns] = True
        return self._inner.taking(self._whole, is_free[self._domain.unit_columns])
