"""Finds, for each column, the test that best separates two weighted sets of rows."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Indices, Mask
from ...logic.conditions import Condition, Flag, Member, Missing, Not, any_of, threshold
from ...logic.features import Boolean, Category, Feature
from ..thresholds import Column

Score = Callable[[Array, Array, Array], Array]
"""Rates tests by the weight of the wanted and of the unwanted rows that pass, and by their cost."""


class Cut(NamedTuple):
    """Holds a test of one column, its cost in conditions, and the rows that pass it."""

    column: str
    is_upper_end: bool
    condition: Condition
    cost: int
    passes: Mask


class Cutter:
    """Finds the best test of one feature."""

    def __init__(self, feature: Feature, values: Array) -> None:
        self._feature, self._column = feature, Column(values)

    def best(
        self, rows: Indices, wanted: Array, unwanted: Array, score: Score
    ) -> tuple[float, Callable[[], Cut]]:
        """Return the best test's score on these rows, and a function that builds the test."""
        column, is_category = self._column, isinstance(self._feature, Category)
        weights = column.sums((wanted, unwanted), rows)
        order, gaps = np.flatnonzero(weights[:, :-1].any(axis=0)), weights[:, -1:]
        if is_category:  # the best set is one of those with most wanted rows
            shares = weights[0, order] / weights[:, order].sum(axis=0)
            order = order[np.argsort(shares, kind="stable")]
        below = column.sums_below(weights, order)
        counts = np.arange(len(order) + 1)
        costs = np.minimum(counts, len(order) - counts)
        costs = costs if is_category else np.minimum(costs, 1)
        sides = [below, below[:, -1:] - below]
        scores = np.array([score(side[0], side[1], np.maximum(costs, 1)) for side in sides])
        if column.has_gaps:
            scores = np.vstack(
                [scores, *(score(s[0] + gaps[0], s[1] + gaps[1], costs + 1) for s in sides)]
            )
        # Of the tests that split no values, only "is missing" and its opposite say anything.
        scores[:, 0] = -np.inf
        scores[[1, 2] if column.has_gaps else [0, 1], -1] = -np.inf
        kind, count = divmod(int(scores.argmax()), scores.shape[1])
        return float(scores.max()), lambda: self._cut(order, count, kind % 2 == 0, kind > 1)

    def _cut(self, order: Indices, count: int, is_below: bool, with_gaps: bool) -> Cut:
        """Return the test for the first `count` places of the order, or for the others."""
        feature, name, values = self._feature, self._feature.name, self._column.values
        options: list[Condition] = []
        allowed, cost = np.full(len(values), is_below), 0
        if count == len(order):
            options, cost = ([Not(Missing(name))], 1) if is_below else ([], 0)
        elif isinstance(feature, Category):
            is_first = 2 * count < len(order) or (2 * count == len(order) and is_below)
            listed = np.sort(order[:count] if is_first else order[count:])
            names = tuple((feature.values or ())[int(code)] for code in values[listed])
            allowed = np.isin(np.arange(len(values)), listed) == (is_first == is_below)
            options, cost = [Member(name, names, excluded=is_first != is_below)], len(names)
        else:
            bound = self._column.between(order[count - 1], order[count])
            allowed, cost = (values <= bound) == is_below, 1
            options = [threshold(name, "<=" if is_below else ">", bound)]
            if isinstance(feature, Boolean) and not (is_below and feature.or_missing):
                options = [Not(Flag(name)) if is_below else Flag(name)]
        options += [Missing(name)] if with_gaps else []
        passes = np.append(allowed, with_gaps)[self._column.places]
        return Cut(name, is_below, any_of(options), cost + with_gaps, passes)


def best_cuts(
    columns: Sequence[Cutter],
    is_open: Mask,
    wanted: Array,
    unwanted: Array,
    score: Score,
    count: int,
) -> Iterator[tuple[float, Cut]]:
    """Yield the best tests of the `count` best columns on the open rows, each with its score."""
    rows = np.flatnonzero(is_open & (wanted + unwanted > 0))
    weights = wanted[rows], unwanted[rows]
    found = sorted((column.best(rows, *weights, score) for column in columns), key=lambda f: -f[0])
    yield from ((value, build()) for value, build in found[:count] if value > -np.inf)
