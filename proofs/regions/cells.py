"""Cuts a box into convex cells on each of which a rule set gives one class."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.effort import Effort
from ...core.errors import LimitError
from ...logic.box import Box
from ...logic.conditions import (
    MIRRORED,
    QUANTIFIERS,
    RELATIONS,
    And,
    Compare,
    Concept,
    Condition,
    Constant,
    Count,
    Flag,
    Not,
    Or,
    Relation,
    Term,
    parts,
)
from ...logic.nodes import Leaf
from ...logic.rules import Rules
from .ec_dt import walk
from .problem import Problem


class Cell(NamedTuple):
    """Holds a convex part of the input space: a box, and planes that are at least 0 within it.

    A threshold narrows the box, so it holds exactly in floating point. Only sums add cuts.
    """

    box: Box
    cuts: Array

    def inner_cuts(self) -> Array | None:
        """Return the cuts that vary within the box, in its unit cube, or None if another fails."""
        cuts = self.box.to_unit_planes(self.cuts)
        varies = cuts[:, :-1].any(axis=1)
        return None if (cuts[~varies, -1] < 0).any() else cuts[varies]


Cases = Iterator[tuple[bool, Cell]]
"""Parts of a cell, each with the value that a condition has throughout it."""


class Cutter:
    """Splits cells by a rule set's conditions.

    It assumes that no value is missing, and that the rules' features are the box's axes, in order.
    """

    def __init__(self, rules: Rules, effort: Effort) -> None:
        self._rules, self._effort = rules, effort
        self._axes = {feature.name: at for at, feature in enumerate(rules.features)}

    def cells(self, whole: Cell) -> Iterator[tuple[int, Cell]]:
        """Yield the parts of `whole` on which the rules give one class, each with its index."""
        pending = [(0, whole)]
        while pending:
            index, cell = pending.pop()
            if isinstance(node := self._rules.nodes[index], Leaf):
                yield self._rules.target.classes.index(node.label), cell
            else:
                cases = self._cases(node.test, cell)
                pending += [(node.then if holds else node.otherwise, part) for holds, part in cases]

    def _cases(self, condition: Condition, cell: Cell) -> Cases:
        """Split a cell into parts on which `condition` is constant."""
        self._effort.check()
        match condition:
            case Flag(name):
                axis = self._axes[name]
                for value in (0, 1):
                    yield from ((value == 1, part) for part in _narrowed(cell, axis, value, value))
            case Concept(name):
                yield from self._cases(self._rules.used_concepts[name], cell)
            case Not(item):
                yield from ((not holds, part) for holds, part in self._cases(item, cell))
            case And(items) | Or(items):
                yield from self._counted(
                    items, ">=", len(items) if isinstance(condition, And) else 1, cell
                )
            case Count(quantifier, count, items):
                yield from self._counted(items, QUANTIFIERS[quantifier], count, cell)
            case Compare(terms, relation, bound):
                for constant, part in self._constants(parts(condition), terms, cell):
                    plane = np.append(np.zeros(len(self._axes)), constant - bound)
                    for term in terms:
                        if isinstance(term.source, str):
                            plane[self._axes[term.source]] += term.weight
                    yield from _sides(plane, relation, part)
            case _:
                yield condition == Constant(True), cell

    def _counted(
        self, items: tuple[Condition, ...], relation: Relation, need: int, cell: Cell
    ) -> Cases:
        """Split a cell by whether the number of `items` that hold is `relation` to `need`."""
        pending = [(0, 0, cell)]
        while pending:
            done, passed, cell = pending.pop()
            possible = range(passed, passed + len(items) - done + 1)
            if len(outcomes := {RELATIONS[relation](count, need) for count in possible}) == 1:
                yield outcomes.pop(), cell
            else:
                pending += [
                    (done + 1, passed + holds, p) for holds, p in self._cases(items[done], cell)
                ]

    def _constants(
        self, tests: tuple[Condition, ...], terms: tuple[Term, ...], cell: Cell
    ) -> list[tuple[float, Cell]]:
        """Split a cell by the conditions inside a sum, and return what they add on each part."""
        found = [(0.0, cell)]
        weights = (term.weight for term in terms if not isinstance(term.source, str))
        for test, weight in zip(tests, weights, strict=True):
            found = [
                (total + weight if holds else total, part)
                for total, each in found
                for holds, part in self._cases(test, each)
            ]
        return found


def _sides(plane: Array, relation: Relation, cell: Cell) -> Cases:
    """Split a cell into the parts where `plane relation 0` holds, and where it does not."""
    axes = np.flatnonzero((plane[:-1] != 0) & cell.box.free)
    constant = plane[-1] + plane[:-1] @ np.where(cell.box.free, 0, cell.box.low)
    if not len(axes):
        yield bool(RELATIONS[relation](constant, 0)), cell
    elif len(axes) == 1:
        axis, weight = int(axes[0]), plane[axes[0]]
        compare, at = RELATIONS[relation if weight > 0 else MIRRORED[relation]], -constant / weight
        below, on, above = (bool(compare(side, 0)) for side in (-1, 0, 1))
        under = at if on == below else np.nextafter(at, -np.inf)
        over = at if on == above else np.nextafter(at, np.inf)
        spans = [(below, -np.inf, under), (above, over, np.inf)]
        if below == above:  # = and !=, for which the point itself is a case of its own
            spans.append((on, at, at))
        yield from (
            (holds, p) for holds, low, high in spans for p in _narrowed(cell, axis, low, high)
        )
    elif relation in ("=", "!="):
        raise LimitError("a sum that must equal a value has no volume, and bounds cannot see it")
    else:
        for side in (1, -1):
            part = Cell(cell.box, np.vstack([cell.cuts, side * plane]))
            if not _is_empty(part):
                yield bool(RELATIONS[relation](side, 0)), part


def _narrowed(cell: Cell, axis: int, low: float, high: float) -> Iterator[Cell]:
    """Yield the part of a cell with `axis` between `low` and `high`, unless it is empty."""
    box = Box(cell.box.low.copy(), cell.box.high.copy())
    box.low[axis], box.high[axis] = max(low, box.low[axis]), min(high, box.high[axis])
    if box.low[axis] <= box.high[axis] and not _is_empty(part := Cell(box, cell.cuts)):
        yield part


def _is_empty(cell: Cell) -> bool:
    """Return whether a cell is shown to be empty. One that the simplex cannot decide is kept."""
    if (cuts := cell.inner_cuts()) is None or not len(cuts):
        return cuts is None
    return not walk(Problem.of_regions((), cell.box).within(cuts), np.zeros(0, np.int8), 0).branches
