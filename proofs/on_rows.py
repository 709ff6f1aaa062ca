"""Finds the rows of a table on which a claim fails.

A claim about two inputs fails on a row if that is one of a pair which breaks it.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core import limits
from ..core.arrays import Array, Indices, Mask
from ..core.errors import LimitError
from ..core.figures import counted
from ..core.streams import Stream
from ..models.graph import UnreadableModel
from .nearness import Near
from .query import Query
from .search.exploring import FIND, PROVED
from .search.rounds import Root
from .search.sifting import sift
from .thin_places import Case, NarrowingSearch

_FIRST_TRIES, _AT_A_TIME, _MOST_CELLS = 2_048, 1 << 14, 4_000_000
_FEW_VALUES = 8  # which are quicker to run than to bound
_SIFTED_BRANCHES = 200


@dataclass(frozen=True)
class Table:
    """Holds the rows of a table as points of a query's domain."""

    name: str
    points: Array

    def in_words(self, in_scope: int) -> str:
        """Name the rows that a claim speaks of, if they are this many."""
        scope = " that the claim covers" if in_scope < len(self.points) else ""
        return f"{counted(in_scope, 'row')} of {self.name}{scope}"


class RowCount(NamedTuple):
    """Holds the rows that were decided, those of them that fail, and a counterexample for each.

    `values_tried` is not None if a row passes just because so many other values kept the claim.
    """

    decided: Indices
    failing: Indices
    counterexamples: Array
    values_tried: int | None = None


@dataclass
class RowSearch:
    """Holds a table, and how the query's search replays an input and gets its `cases`."""

    table: Table
    search: NarrowingSearch
    cases: Callable[[], Iterator[Case]]

    @property
    def query(self) -> Query:
        return self.search.query

    @cached_property
    def in_scope(self) -> Indices:
        return np.flatnonzero(self.query.rows_in_scope(self.table.points))

    def attack(self) -> tuple[Array, int] | None:
        """Run the model once, on the rows or on variants of some. Return any counterexample."""
        if not len(self.in_scope):
            return None
        if not self.query.varied:
            count = self.count
            return (count.counterexamples[0], int(count.failing[0])) if len(count.failing) else None
        rng = Stream.PROOF.rng(self.search.effort.seed)
        rows = np.sort(self._shuffled[: _FIRST_TRIES // 2]).repeat(2)
        others = self.query.other_values
        points = self.query.pairs(self.table.points[rows], rng.choice(others, len(rows)))
        at = np.flatnonzero(self.search.breaks(points))
        return (points[at[0]], int(rows[at[0]])) if len(at) else None

    @cached_property
    def count(self) -> RowCount:
        """Decide each row. If the time runs out first, those that are decided are a random part."""
        parts, tried = list[tuple[Indices, Array]](), None
        decide: Callable[[Array], tuple[Mask, Array]] = self._by_running
        size = max(1, _AT_A_TIME // len(self.query.other_values))
        with suppress(LimitError), self.search.effort.interruptible():
            try:
                if not self._has_few_values:
                    units = self._case.problem.columns.ends.size
                    decide, size = self._by_bounds, max(1, min(_FIRST_TRIES, _MOST_CELLS // units))
            except UnreadableModel:
                tried = None if self.query.has_all_values else len(self.query.other_values)
            for rows in self._batches(size):
                is_decided, found = decide(self.table.points[rows])
                if parts or self.query.varied:
                    self.search.effort.check()
                parts.append((rows[is_decided], found[is_decided]))
        rows = np.concatenate([self.in_scope[:0], *(rows for rows, _ in parts)])
        found = np.vstack([np.empty((0, len(self.query.space.features))), *(f for _, f in parts)])
        order = np.argsort(rows)
        failing = order[~np.isinf(found[order, 0])]
        return RowCount(rows[order], rows[failing], found[failing], tried)

    @cached_property
    def _case(self) -> Case:
        (case,) = self.cases()
        return case._replace(numbering=None)

    @cached_property
    def _shuffled(self) -> Indices:
        return Stream.PROOF.rng(self.search.effort.seed).permutation(self.in_scope)

    @property
    def _has_few_values(self) -> bool:
        return self.query.has_all_values and len(self.query.other_values) <= _FEW_VALUES

    def _batches(self, size: int) -> Iterator[Indices]:
        rows = self._shuffled[: limits.PROVED_ROWS if self.query.varied else None]
        for start in range(0, len(rows), size):
            yield np.sort(rows[start : start + size])
            self.search.effort.report(start / len(rows), f"checking rows, {start:,} done")

    def _by_running(self, rows: Array) -> tuple[Mask, Array]:
        """Return that all rows are decided, and a counterexample for each or else infinities."""
        others = self.query.other_values
        points = self.query.pairs(rows.repeat(len(others), axis=0), np.tile(others, (len(rows), 1)))
        breaks = self.search.breaks(points).reshape(len(rows), -1)
        found = points[np.arange(len(rows)) * len(others) + breaks.argmax(axis=1)]
        return np.ones(len(rows), np.bool_), np.where(
            breaks.any(axis=1, keepdims=True), found, np.inf
        )

    def _by_bounds(self, rows: Array) -> tuple[Mask, Array]:
        """Search two boxes for each row: one in which it is the first copy, and one the second."""
        query, case, effort = self.query, self._case, self.search.effort
        points = np.hstack([rows, rows[:, query.varied]])
        boxes = [
            query.boxes_around(points, Near(), c[query.varied]) for c in query.copy_columns[::-1]
        ]
        lows, highs = np.stack(boxes, axis=2).reshape(2, 2 * len(rows), -1)
        outcomes, units = sift(case.problem, lows, highs, _SIFTED_BRANCHES, effort)
        found, breaks = query.to_points(units), outcomes == FIND
        breaks[breaks] = query.breaks(found[breaks])
        is_proved = outcomes == PROVED
        is_open = ~is_proved & ~breaks.reshape(-1, 2).any(axis=1).repeat(2)
        roots = {at: Root.of(case.problem, lows[at], highs[at]) for at in np.flatnonzero(is_open)}
        if roots:
            own = NarrowingSearch(query, effort, query.breaks)
            own.run(case, [*roots.values()], limits.ROW_BRANCHES, lambda: None)
        for at, root in roots.items():
            is_proved[at], breaks[at] = root.is_proved, root.counterexample is not None
            if root.counterexample is not None:
                found[at] = query.to_points(root.counterexample[None])[0]
        breaks, found = breaks.reshape(-1, 2), np.where(breaks[:, None], found, np.inf)
        second = query.pairs(rows, found[1::2][:, query.varied])
        found = np.where(breaks[:, :1] | ~breaks[:, 1:], found[::2], second)
        return breaks.any(axis=1) | is_proved.reshape(-1, 2).all(axis=1), found
