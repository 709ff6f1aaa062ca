"""Joins the trees of two models, or of two copies of one, into one forest.

Two trees at the same place become their product, whose leaves hold the values of both. Then what
the two have in common cancels exactly in their difference.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..models.forest import LEAF, ColumnTest, Forest
from .domain import Domain

_MOST_GROWTH = 40  # of a product, over the nodes of its two trees


class Order(NamedTuple):
    """Says that the column `upper` is at least the column `lower` plus `step`."""

    lower: int
    upper: int
    step: float


class _Values(NamedTuple):
    """Holds what a column can still be: a range or some categories, and perhaps a gap."""

    low: float
    high: float
    categories: frozenset[int] | None
    gap: bool


class _TooLarge(Exception):
    pass


def joined_forest(
    domain: Domain, forests: Sequence[tuple[Forest, Sequence[int]]], order: Order | None
) -> Forest:
    """Return one forest over the domain's columns, with the outputs of each given one in turn."""
    moved = [forest.on_columns(columns) for forest, columns in forests]
    if len(moved) == 1:
        return moved[0]
    both = _side_by_side(*moved)
    if len(moved[0].roots) != len(moved[1].roots):
        return both
    try:
        return _Product(domain, both, order).forest()
    except (_TooLarge, RecursionError):
        return both


def _side_by_side(first: Forest, second: Forest) -> Forest:
    """Return the trees of both, in which equal tests are one."""
    tests = {test: at for at, test in enumerate(dict.fromkeys((*first.tests, *second.tests)))}
    test_of = [np.array([*map(tests.get, f.tests), LEAF])[f.test_of] for f in (first, second)]
    shift, values = (
        len(first.test_of),
        np.zeros((len(first.values) + len(second.values), first.outputs + second.outputs)),
    )
    values[:shift, : first.outputs], values[shift:, first.outputs :] = first.values, second.values
    left, right, roots = (
        np.append(getattr(first, n), getattr(second, n) + shift) for n in ("left", "right", "roots")
    )
    return Forest(tuple(tests), np.concatenate(test_of), left, right, values, roots)


class _Product:
    """Walks each tree of a forest's first half together with its partner in the second."""

    def __init__(self, domain: Domain, both: Forest, order: Order | None) -> None:
        self._both, self._order = both, order
        self._test_of, self._left, self._right = (
            both.test_of.tolist(),
            both.left.tolist(),
            both.right.tolist(),
        )
        self._is_whole = (~domain.is_real).tolist()
        self._path = [
            _Values(
                low, high, frozenset(range(int(low), int(high) + 1)) if is_category else None, gap
            )
            for low, high, is_category, gap in zip(
                *domain.ends.tolist(),
                domain.is_category,
                domain.may_be_missing.tolist(),
                strict=True,
            )
        ]
        self._nodes: list[tuple[int, int, int]] = []  # a test and its children, or two leaves

    def forest(self) -> Forest:
        firsts, seconds = np.split(self._both.roots, 2)
        roots = [
            self._add(first, second, 0)
            for first, second in zip(firsts.tolist(), seconds.tolist(), strict=True)
        ]
        test_of, left, right = np.array(self._nodes).T
        values, is_leaf = np.zeros((len(test_of), self._both.outputs)), test_of == LEAF
        values[is_leaf] = self._both.values[left[is_leaf]] + self._both.values[right[is_leaf]]
        return Forest(self._both.tests, test_of, left, right, values, np.array(roots))

    def _add(self, first: int, second: int, lead: int) -> int:
        """Add the product of two subtrees. `lead` is how much deeper the first one has gone."""
        (first, sides, steps), (second, other_sides, other_steps) = (
            self._next(first),
            self._next(second),
        )
        lead, at = lead + steps - other_steps, len(self._nodes)
        self._nodes.append((LEAF, first, second))
        if at > _MOST_GROWTH * len(self._test_of):
            raise _TooLarge
        if sides is None and other_sides is None:
            return at
        is_first = other_sides is None or (sides is not None and lead <= 0)
        test = self._test_of[first if is_first else second]
        column, children = self._both.tests[test].column, []
        before = self._path[column]
        for values in (sides if is_first else other_sides) or ():
            self._path[column] = values
            children.append(self._add(first, second, lead))
        self._path[column], self._nodes[at] = before, (test, children[0], children[1])
        return at

    def _next(self, node: int) -> tuple[int, tuple[_Values, _Values] | None, int]:
        """Follow the tests that the path decides. Return the node, its two sides, and the steps."""
        steps = 0
        while (test := self._test_of[node]) != LEAF:
            holding, failing = self._sides(self._both.tests[test])
            if holding and failing:
                return node, (holding, failing), steps
            node, steps = self._left[node] if holding else self._right[node], steps + 1
        return node, None, steps

    def _sides(self, test: ColumnTest) -> tuple[_Values | None, _Values | None]:
        """Return the column's values on which a test holds and fails, or None for none."""
        low, high, categories, gap = self._path[test.column]
        gaps = gap and test.if_missing, gap and not test.if_missing
        if categories is not None:
            parts = categories & (test.categories or set()), categories - (test.categories or set())
            holding, failing = (
                _Values(0, 0, p, g) if p or g else None for p, g in zip(parts, gaps, strict=True)
            )
            return holding, failing
        if (order := self._order) and test.column == order.upper:
            low = max(low, self._path[order.lower].low + order.step)
        elif order and test.column == order.lower:
            high = min(high, self._path[order.upper].high - order.step)
        cut = test.threshold
        is_whole = self._is_whole[test.column] and math.isfinite(cut)
        below, above = (
            (math.floor(cut), math.floor(cut) + 1)
            if is_whole
            else (cut, math.nextafter(cut, math.inf))
        )
        return (
            _Values(low, min(high, below), None, gaps[0])
            if low <= min(high, below) or gaps[0]
            else None,
            _Values(max(low, above), high, None, gaps[1])
            if max(low, above) <= high or gaps[1]
            else None,
        )
