"""Learns a few conjunctions that cover a rare set of rows, with the best F1 score.

Rules are added one at a time by beam search, and each is then refitted given the others. Several
lists are grown with more or less regard for precision, and the best is kept.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Indices, Mask
from ...core.effort import Effort
from ...logic.conditions import Condition, Flag, Member, Missing, Not, any_of, threshold
from ...logic.features import Boolean, Category, Feature
from ..thresholds import Column

_BEAM, _LONGEST, _REFITS = 3, 5, 2
_RECALL_WEIGHTS = (1, 0.25, 0.03)  # the square of beta in the F score
_LEAST_GAIN = 0.005  # in F1, that a condition must bring

Score = Callable[[Array, Array, Array], Array]
"""Rates tests by the weight of the wanted and of the unwanted rows that pass, and by their cost."""


class Cut(NamedTuple):
    """Holds a test of one column, its cost in conditions, and the rows that pass it."""

    column: str
    is_upper_end: bool
    condition: Condition
    cost: int
    passes: Mask


Conjunction = tuple[Cut, ...]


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


@dataclass(frozen=True)
class Coverer:
    """Holds the columns, each row's weight as wanted and as unwanted, and the F score to raise."""

    columns: Sequence[Cutter]
    wanted: Array
    unwanted: Array
    effort: Effort
    recall_weight: float = 1

    def cover(self, budget: int) -> list[Conjunction]:
        """Return the best rules found with at most this many conditions in all."""
        lists = [replace(self, recall_weight=w)._grown([], budget) for w in _RECALL_WEIGHTS]
        best = max(
            (self._grown(self._refitted(each, budget), budget) for each in lists), key=self._value
        )
        return sorted(
            self._refitted(best, budget), key=lambda rule: -self.wanted[self.passes(rule)].sum()
        )

    def pruned(self, rules: list[Conjunction]) -> list[Conjunction]:
        """Drop the rules that do not pay for their conditions, the last ones first."""
        for rule in rules[::-1]:
            rules = max(rules, [each for each in rules if each is not rule], key=self._value)
        return rules

    def passes(self, rule: Conjunction) -> Mask:
        return reduce(np.logical_and, (cut.passes for cut in rule), np.ones(len(self.wanted), bool))

    def _grown(self, rules: list[Conjunction], budget: int) -> list[Conjunction]:
        while not self.effort.must_stop():
            longer = [*rules, self._best_rule(rules, budget)]
            if self._value(longer) <= self._value(rules):
                break
            rules = longer
        return rules

    def _refitted(self, rules: list[Conjunction], budget: int) -> list[Conjunction]:
        """Drop, polish or replace each rule in turn."""
        for _ in range(_REFITS * len(rules)):
            if rules and not self.effort.must_stop():
                first, *others = rules
                tries = self._polished(first, others, budget), self._best_rule(others, budget)
                rules = max(others, *([*others, each] for each in tries), key=self._value)
        return rules

    def _best_rule(self, others: list[Conjunction], budget: int) -> Conjunction:
        """Grow a rule for the rows that the others leave, as if it were the only one."""
        is_left, room = ~self._covered(others), budget - cost_of(*others)
        alone = replace(self, wanted=self.wanted * is_left, unwanted=self.unwanted * is_left)
        beam: list[Conjunction] = [()]
        found = beam.copy()
        for _ in range(_LONGEST if alone.wanted.any() else 0):
            longer = {
                frozenset(cut.condition for cut in rule): (value, rule)
                for shorter in beam
                for value, rule in alone._extended(shorter, [], room, _BEAM)
            }
            beam = [rule for _, rule in sorted(longer.values(), key=lambda f: -f[0])[:_BEAM]]
            found += beam[:1]
        return self._polished(
            max(found, key=lambda rule: self._value([*others, rule])), others, budget
        )

    def _polished(self, rule: Conjunction, others: list[Conjunction], budget: int) -> Conjunction:
        """Drop, replace or add single tests while that helps."""
        while True:
            shorter = [rule[:at] + rule[at + 1 :] for at in range(len(rule))]
            longer = [
                r for part in (*shorter, rule) for _, r in self._extended(part, others, budget, 1)
            ]
            best = max(
                [rule, *shorter, *longer], key=lambda each: round(self._value([*others, each]), 9)
            )
            if best is rule:
                return rule
            rule = best

    def _extended(
        self, rule: Conjunction, others: list[Conjunction], budget: int, count: int
    ) -> list[tuple[float, Conjunction]]:
        """Return the rule with each of the best further tests, and the value of all rules then."""
        covered, spent = self._covered(others), cost_of(rule, *others)
        hits, misses = self.wanted @ covered, self.unwanted @ covered
        total, price = self.wanted.sum(), self._price

        def score(wanted: Array, unwanted: Array, costs: Array) -> Array:
            value = self._f_score(hits + wanted, misses + unwanted, total) - price * (spent + costs)
            return np.where(spent + costs <= budget, value, -np.inf)

        is_open = self.passes(rule) & ~covered
        found = best_cuts(self.columns, is_open, self.wanted, self.unwanted, score, count)
        return [(value, (*rule, cut)) for value, cut in found]

    def _value(self, rules: list[Conjunction]) -> float:
        covered = self._covered(rules)
        score = self._f_score(self.wanted @ covered, self.unwanted @ covered, self.wanted.sum())
        return float(score - self._price * cost_of(*rules))

    def _f_score(self, hits: Array, misses: Array, total: float) -> Array:
        return (
            (1 + self.recall_weight) * hits / (hits + misses + self.recall_weight * total + 1e-12)
        )

    @property
    def _price(self) -> float:
        """Return what a condition costs, which is more than one row can gain."""
        return max(_LEAST_GAIN, 0.5 / max(int(np.count_nonzero(self.wanted)), 10))

    def _covered(self, rules: list[Conjunction]) -> Mask:
        return reduce(np.logical_or, map(self.passes, rules), np.zeros(len(self.wanted), bool))


def cost_of(*rules: Conjunction) -> int:
    """Return how many conditions the rules have."""
    return sum(cut.cost for rule in rules for cut in rule)
