"""Learns a few conjunctions that cover a rare set of rows, with the best F1 score.

Rules are added one at a time by beam search, and each is then refitted given the others. Several
lists are grown with more or less regard for precision, and the best is kept.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from ...core.arrays import Array, Mask
from ...core.effort import Effort
from .cuts import Cut, Cutter, best_cuts

Conjunction = tuple[Cut, ...]

_BEAM, _LONGEST, _REFITS = 3, 5, 2
_RECALL_WEIGHTS = (1, 0.25, 0.03)  # the square of beta in the F score
_LEAST_GAIN = 0.005  # in F1, that a condition must bring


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
