"""Simplifies a rule list: drops rules and conditions that gain nothing, and rounds sums."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, combinations

import numpy as np

from ...core.arrays import Mask
from ...logic.conditions import (
    TRUE,
    And,
    Compare,
    Condition,
    Count,
    Or,
    all_of,
    at_least,
    conjuncts,
    parts,
)
from ...logic.evaluate import Evaluator
from ...logic.outcomes import Outcome
from ...logic.rules import Rules
from ...logic.ruleset import Rule
from ...logic.simplify import merge_categories
from ...models.points import to_frame
from ..atoms import Style
from ..sample import Sample
from .rounding import Gains, round_sum

_DIGIT_COST = 0.0001  # the share of all rows that one more digit in a sum must correct


def tidy(rules: Rules, sample: Sample, is_real: Mask, style: Style) -> Rules:
    """Return rules in which each rule decides a real row, and each condition gains on `sample`.

    This also removes a condition that the others imply, and a rule that contradicts itself.
    """
    *cases, default = rules.as_list()
    tidier = _Tidier(rules, sample, is_real, style)
    # Twice, since rounding can make a term idle, and dropping one can allow fewer digits.
    for _ in range(2):
        cases, default = tidier.sweep(cases, default, round_sums=True)
    while (swept := tidier.sweep(cases, default, round_sums=False)) != (cases, default):
        cases, default = swept
    worded = [(merge_categories(test, rules.feature_by_name), label) for test, label in cases]
    tidied = Rules.from_list(
        rules.features, rules.target, worded, default.label, concepts=rules.concepts
    )
    return tidied.without_idle_concepts()


class _Tidier:
    """Simplifies rules against one sample, in which `is_real` marks the rows of the user's data."""

    def __init__(self, rules: Rules, sample: Sample, is_real: Mask, style: Style) -> None:
        self.evaluator = Evaluator(to_frame(sample.rows, rules.features), rules.used_concepts)
        self.wanted: dict[Outcome, Mask] = {
            label: sample.answers == position for position, label in enumerate(rules.target.classes)
        }
        self.is_real, self.style = is_real, style
        self.features = rules.feature_by_name

    def sweep(
        self, cases: list[Rule], default: Rule, *, round_sums: bool
    ) -> tuple[list[Rule], Rule]:
        """Simplify or drop each rule once, and return the rules and the default.

        It goes from the last rule to the first, since a change does not affect the rules before it.
        """
        decided_by = np.full(len(self.is_real), len(cases))
        for position, case in reversed(list(enumerate(cases))):
            decided_by[self.evaluator.holds(case.condition)] = position
        if cases and not self.is_real[decided_by == len(cases)].any():
            *cases, (_, label) = cases
            default = Rule(TRUE, label)
        kept: list[Rule] = []
        right_later = self.wanted[default.label]
        for position, (test, label) in reversed(list(enumerate(cases))):
            reaching = decided_by >= position
            gains = (self.wanted[label].astype(np.int8) - right_later) * reaching
            test = self._shortest(test, gains)
            if round_sums:
                test = self._rounded(test, gains)
            fires = self.evaluator.holds(test)
            if test == TRUE:
                kept, default, right_later = [], Rule(TRUE, label), self.wanted[label]
            elif gains[fires].sum() > 0 and self.is_real[fires & reaching].any():
                kept.insert(0, Rule(test, label))
                right_later = np.where(fires, self.wanted[label], right_later)
        return kept, default

    def _rounded(self, test: Condition, gains: Gains) -> Condition:
        """Return a conjunction with each of its sums rounded."""
        items = list(conjuncts(test))
        for at, item in enumerate(items):
            if isinstance(item, Compare) and not item.feature:
                others = self.evaluator.holds(all_of(items[:at] + items[at + 1 :]))
                items[at] = round_sum(
                    item,
                    self.features,
                    self.evaluator,
                    gains * others,
                    _DIGIT_COST * len(gains),
                    m_of_n=self.style.m_of_n,
                )
        return all_of(items)

    def _shortest(self, test: Condition, gains: Gains) -> Condition:
        """Remove items and terms from `test` for as long as that loses no gain."""
        rows = np.flatnonzero(gains)
        gains = gains[rows]

        def score(condition: Condition) -> int:
            return int(gains[self.evaluator.holds(condition, rows)].sum())

        while True:
            needed = score(test)
            options = chain([TRUE], _shorter(test))
            shorter = next((other for other in options if score(other) >= needed), test)
            if shorter in (test, TRUE):
                return shorter
            test = shorter


def _shorter(test: Condition) -> Iterator[Condition]:
    """Yield the conditions that lack one item or term of this one."""
    items = parts(test)
    if isinstance(test, And | Or | Count):
        need = test.count if isinstance(test, Count) else len(items) if isinstance(test, And) else 1
        for at, item in enumerate(items):
            others = items[:at] + items[at + 1 :]
            yield at_least(need - 1, others)
            yield at_least(need, others)
            for shorter in _shorter(item):
                yield at_least(need, (*items[:at], shorter, *items[at + 1 :]))
        if isinstance(test, Count):  # drops two items, in case exactly one always holds
            yield from (at_least(need - 1, rest) for rest in combinations(items, len(items) - 2))
    elif isinstance(test, Compare) and len(test.terms) > 1:
        yield from (replace(test, terms=t) for t in combinations(test.terms, len(test.terms) - 1))
