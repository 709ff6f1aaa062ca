"""Widens the values of a reason's columns to ranges and sets, one proved part at a time."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ...core import limits
from ...core.arrays import Array, Indices
from ...core.errors import LimitError
from .boxes import Box
from .judges import Finding, Judge
from .moves import Grid, differing, nearest_flip, with_values

_MOST_TRIES, _MOST_DOUBTS = 24, 2
_FIRST_SHARES = 0.04, 0.01, 0.002  # of each range
_SHARE_OF_A_PART = 0.25  # of the branches for a row


class Widener:
    """Holds a box that holds, and the `outer` box that it may grow to.

    `weakest` is the input of the box that is known to come nearest to a flip.
    """

    def __init__(self, judge: Judge, grid: Grid, box: Box, outer: Box, weakest: Array) -> None:
        self._judge, self._grid, self._domain = judge, grid, grid.domain
        self._box, self._outer, self._weakest = box, outer, weakest
        self._left = limits.WIDENING_BRANCHES

    def run(self, columns: Sequence[int]) -> Box:
        """Widen these columns in turn, as far as the judge follows within the limit of branches."""
        with suppress(LimitError):  # what it has reached by then is proved
            self._widen(columns)
        return self._box

    def _widen(self, columns: Sequence[int]) -> None:
        self._widen_together(
            [c for c in columns if self._domain.is_real[c] and not np.isnan(self._weakest[c])]
        )
        for column in columns:
            start = self._domain.inputs.starts[column]
            if (
                not self._domain.is_category[column]
                and self._box.low[start] <= self._box.high[start]
            ):
                low = self._farthest(column, -1, self._box.low[start], self._outer.low[start])
                high = self._farthest(column, 1, self._box.high[start], self._outer.high[start])
                self._box = self._box.with_numbers(self._domain, column, low, high)
            if not self._grid.is_identifier[column]:  # a wider set would name other rows
                self._add_flags(column)

    def _widen_together(self, columns: list[int]) -> None:
        """Give several real numbers a small range at once, since a single value covers no row."""
        grid, starts = self._grid, self._domain.inputs.starts[columns]
        values = self._box.low[starts]
        for share in _FIRST_SHARES if len(columns) > 1 else ():
            box, reach = (
                Box(self._box.low.copy(), self._box.high.copy()),
                share * grid.spans[columns],
            )
            lows, highs = (
                grid.nearest(values + sign * reach, np.array(columns)) for sign in (-1, 1)
            )
            box.low[starts] = np.clip(lows, self._outer.low[starts], values)
            box.high[starts] = np.clip(highs, values, self._outer.high[starts])
            seems_to_hold = self._judge.probe(box, self._weakest, columns[0]).holds
            if seems_to_hold and self._judge.decide(box, limits.WIDENING_BRANCHES).holds:
                self._box = box
                return

    def _add_flags(self, column: int) -> None:
        """Add the categories, and the gap, with which the answer still holds."""
        domain, units = self._domain, self._domain.inputs.of(column)
        flags = units[0 if domain.is_category[column] else 1 :]
        groups: list[Indices] = [flags[self._outer.high[flags] > self._box.high[flags]]]
        doubts = 0
        while groups and doubts <= _MOST_DOUBTS and self._left > 0:
            if not len(group := groups.pop()):
                continue
            is_gap = domain.may_be_missing[column] & (group == units[-1])
            values = np.where(is_gap, np.nan, group - units[0])
            part = self._box.with_flags(domain, column, group)
            holds, flip, _ = self._judge_part(part, column, values[0])
            if holds:
                self._box = Box(self._box.low, self._box.high.copy())
                self._box.high[group] = 1
            elif flip is not None:
                is_lost = self._judge.flips(with_values(flip, column, values))
                groups.append(group[~is_lost & differing(values, flip[column])])
            elif len(group) > 1:  # the more harmless half is tried first
                order = np.argsort(self._judge.leads(with_values(self._weakest, column, values)))
                groups, doubts = [*groups, *np.array_split(group[order], 2)], doubts + 1

    def _farthest(self, column: int, sign: int, reached: float, limit: float) -> float:
        """Return how far a number can go in one direction. A flip or a doubt lowers the limit."""
        grid, aim, doubts = self._grid, limit, 0
        for _ in range(_MOST_TRIES):
            if sign * aim <= sign * reached or self._left <= 0:
                break
            first = reached if self._domain.is_real[column] else reached + sign
            part = self._box.with_numbers(self._domain, column, min(first, aim), max(first, aim))
            holds, flip, branches = self._judge_part(part, column, aim)
            if flip is not None:
                aim = limit = self._before(flip, column, reached, sign)
                continue
            if branches and (holds or doubts):  # a proof is too costly to halve the way further
                return aim if holds else reached
            reached, limit = (aim, limit) if holds else (reached, grid.before(aim, column, sign))
            share, doubts = 0.25 if branches else 0.5, doubts + bool(branches)
            nearer = float(grid.nearest(np.array(reached + share * (limit - reached)), column))
            aim = nearer if sign * reached < sign * nearer < sign * limit else limit
        return reached

    def _before(self, flip: Array, column: int, origin: float, sign: int) -> float:
        """Return the last short number before the first flip on the way from `origin` to this."""
        nearer = nearest_flip(self._judge, self._grid, flip, np.array([column]), np.array([origin]))
        return self._grid.before(
            sign * min(sign * nearer[column], sign * flip[column]), column, sign
        )

    def _judge_part(self, part: Box, column: int, value: float) -> Finding:
        """Judge a part that is to be added. `value` is one that its column has there."""
        start = with_values(self._weakest, column, np.array([value]))[0]
        if not (seen := self._judge.probe(part, start, column)).holds:
            return seen
        found = self._judge.decide(part, int(_SHARE_OF_A_PART * limits.WIDENING_BRANCHES))
        self._left -= found.branches
        if found.holds and seen.point is not None:
            both = np.array([self._weakest, seen.point])
            self._weakest = both[self._judge.leads(both).argmin()]
        return found
