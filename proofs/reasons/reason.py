"""Finds a reason: a box around a row, narrow in few columns, in which the answer never changes.

It frees one column after another while the answer still holds (Ignatiev, Narodytska and
Marques-Silva 2019), in several orders, and then widens the values of those that must stay. A quick
search for flips guides both steps, so that few boxes need a proof.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...core import limits
from ...core.arrays import Array
from ...core.errors import LimitError
from .boxes import Box
from .judges import Judge
from .moves import Grid, differing, with_fewer_columns, with_values
from .widening import Widener

Columns = frozenset[int]

_MORE_ORDERS, _ORDERS_IMAGINED = 4, 16


class Reason(NamedTuple):
    """Holds a box, and for each narrow column an input with another answer once that is freed.

    `flips` is None if some column has none, so that it might be spared.
    """

    box: Box
    flips: list[Array] | None


class ReasonSearch:
    """Holds a row, the `outer` box that freed columns range over, and all that was learned."""

    def __init__(self, judge: Judge, grid: Grid, row: Array, outer: Box) -> None:
        self._judge, self._grid, self._domain = judge, grid, grid.domain
        self._row, self._inner, self._outer = row, Box.around(grid.domain, row), outer
        self._flips: dict[Columns, Array] = {}
        self._weakest: dict[Columns, Array] = {Columns(): row}  # of the sets that showed no flip
        self._doubted: list[Columns] = []

    def run(self, rows: Array, rng: np.random.Generator) -> Reason | None:
        """Return the shortest reason found, or None if not even the row itself is shown to hold.

        `rows` are some of the data's, of which the reason should cover many.
        """
        try:
            return self._shortest(rows, rng)
        except LimitError:  # the model has given the row itself its answer
            return Reason(self._inner, None)

    def _shortest(self, rows: Array, rng: np.random.Generator) -> Reason | None:
        columns = most = self._harmless_first()
        while True:
            free = self._most_free(most, rng)
            holds, flip, _ = self._judge.decide(self._box(free), limits.REASON_BRANCHES)
            if holds:
                return self._widened(
                    free, [column for column in columns if column not in free], rows
                )
            if not free:
                return None
            if flip is not None:
                self._learn(flip)
                continue
            self._doubted.append(free)
            if len(self._doubted) >= limits.REASON_TRIES:  # give up half of the freed columns
                most = [column for column in most if column in free][: len(free) // 2]

    def _widened(self, free: Columns, kept: list[int], rows: Array) -> Reason:
        """Widen the columns that stay, first those whose value the fewest rows share."""
        unshared = differing(rows, self._row).sum(axis=0)
        widener = Widener(
            self._judge, self._grid, self._box(free), self._outer, self._weakest[free]
        )
        box = widener.run(sorted(kept, key=lambda column: -unshared[column]))
        flips = [flip for c in kept if (flip := self._known_flip(free | {c})) is not None]
        return Reason(box, flips if len(flips) == len(kept) else None)

    def _harmless_first(self) -> list[int]:
        """Return the columns that can vary, by the lead that is left at their worst value."""
        domain, inner, outer = self._domain, self._inner, self._outer
        varies = np.unique(
            domain.unit_columns[(inner.low != outer.low) | (inner.high != outer.high)]
        )
        columns, values = self._grid.tries
        is_number, starts = ~domain.is_category[columns], domain.inputs.starts[columns]
        values = np.where(is_number, np.clip(values, outer.low[starts], outer.high[starts]), values)
        least = np.full(len(self._row), np.inf)
        np.minimum.at(least, columns, self._judge.leads(with_values(self._row, columns, values)))
        return list(varies[np.argsort(-least[varies], kind="stable")].tolist())

    def _most_free(self, columns: list[int], rng: np.random.Generator) -> Columns:
        """Free the columns in their order, and then in others that promise more."""
        free = self._freed(columns)
        for _ in range(_MORE_ORDERS if self._flips else 0):
            orders = (rng.permutation(columns).tolist() for _ in range(_ORDERS_IMAGINED))
            if len(hope := max(map(self._unrefuted, orders), key=len)) <= len(free):
                break
            free = max(free, self._freed(sorted(columns, key=lambda c: c not in hope)), key=len)
        return free if not self._is_barred(free) else self._freed(columns)

    def _freed(self, order: list[int]) -> Columns:
        """Free each column in turn, unless a flip is known or found then."""
        free = Columns()
        for column in order:
            if not self._is_barred(wider := free | {column}) and wider not in self._weakest:
                holds, point, _ = self._judge.probe(self._box(wider), self._weakest[free], column)
                if holds:
                    self._weakest[wider] = self._row if point is None else point
                elif point is None:
                    self._doubted.append(wider)
                else:
                    self._learn(point)
            free = free if self._is_barred(wider) else wider
        return free

    def _unrefuted(self, order: Iterable[int]) -> Columns:
        """Free each column in turn, unless a flip is already known then."""
        free = Columns()
        for column in order:
            free = free if self._is_barred(wider := free | {column}) else wider
        return free

    def _is_barred(self, columns: Columns) -> bool:
        return any(map(columns.issuperset, (*self._flips, *self._doubted)))

    def _learn(self, flip: Array) -> None:
        flip = with_fewer_columns(self._judge, flip, self._row)
        self._flips[frozenset(np.flatnonzero(differing(flip, self._row)).tolist())] = flip

    def _known_flip(self, columns: Columns) -> Array | None:
        return next((flip for changed, flip in self._flips.items() if changed <= columns), None)

    def _box(self, free: Columns) -> Box:
        is_free = np.zeros(len(self._row), np.bool_)
        is_free[list(free)] = True
        return self._inner.taking(self._outer, is_free[self._domain.unit_columns])
