"""Lets rules answer only where they agree with the model often enough, with a guarantee.

This is "learn then test" (Angelopoulos and others 2021). Ever wider sets of answers are fixed on
the search's rows. They are then tested in that order on other rows, by the exact binomial test, up
to the first that fails. In a fixed order, all tests together err with a chance of at most 5%.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from ..core.arrays import Array, Indices, Mask
from ..core.errors import LimitError
from ..logic.conditions import Compare, Condition, Highest, Term
from ..logic.evaluate import NO_PREDICTION, Evaluator, classes_at, classify, leaves_reached
from ..logic.nodes import leaves_of
from ..logic.rules import Rules
from ..logic.ruleset import Rule
from ..models.points import to_frame
from .sample import Sample

_RISK = 0.05
_STEPS = 200  # the most sets of answers to test
_OPTIMISM = 2  # other rows may have this many times the errors of those that were searched
_UNSEEN = 0.15  # of the errors that are allowed, which other rows may have where those had none
_CAUTION = 0.6  # of the errors that are allowed, as the test needs some room below those


def rows_needed(agreement: float) -> int:
    """Return how many answered rows without any error show this agreement."""
    return math.ceil(math.log(_RISK) / math.log(agreement))


class Shown(NamedTuple):
    """Holds rules that passed the test on some `rows`, their answers there, and their errors."""

    rules: Rules
    agreement: float
    rows: int
    answered: int
    errors: int

    def __str__(self) -> str:
        return (
            f"With {1 - _RISK:.0%} confidence, at least {_as_percent(self.agreement)} of the "
            f"answers agree with the model on rows like these. That is shown on {self.rows:,} "
            "other set-aside rows, which chose only where to abstain: the model differs on "
            f"{self.errors:,} of the {self.answered:,} that are answered."
        )


def _as_percent(share: float) -> str:
    return f"{100 * share:.12g}%"


class _Judged(NamedTuple):
    """Holds each row's rule, the margin in whole points by which it passes, and if it is wrong."""

    rules: Indices
    margins: Array
    is_wrong: Mask

    @classmethod
    def of(cls, rules: Rules, sample: Sample) -> "_Judged":
        frame = to_frame(sample.rows, rules.features)
        leaves = leaves_reached(rules, frame)
        numbers = np.searchsorted(leaves_of(rules.nodes), leaves)
        by_card = numbers >= rules.leaves - _card_rules(rules)
        margins = np.where(
            by_card, np.floor(_margins(rules, Evaluator(frame, rules.used_concepts))), 0
        )
        return cls(numbers, margins, classes_at(rules, leaves) != sample.answers)

    def answered(self, least: Array) -> Mask:
        """Tell which rows are answered if each rule needs its `least` margin."""
        return np.asarray(self.margins >= least[self.rules])


def abstaining(rules: Rules, searched: Sample, aside: Sample, agreement: float) -> Shown:
    """Return the widest answers of a list or a scorecard that pass the test on the rows `aside`."""
    steps, shares, rates = _steps(rules, _Judged.of(rules, searched))
    # Few answers give the test too few rows, and a failed start loses all. So it starts at the
    # first step that is about as likely to pass as any.
    rates = np.minimum(_OPTIMISM * rates + _UNSEEN * (1 - agreement), 1)
    powers = [
        _power(round(share * len(aside)), rate, agreement)
        for share, rate in zip(shares, rates, strict=True)
    ]
    shown, frame = None, to_frame(aside.rows, rules.features)
    for least in steps[np.argmax(np.array(powers) >= 0.99 * max(powers)) :]:
        classes = classify(candidate := _needing(rules, least), frame)
        answered = classes != NO_PREDICTION
        count, wrong = int(answered.sum()), int((classes != aside.answers)[answered].sum())
        if not count or bdtr(wrong, count, 1 - agreement) > _RISK:
            break
        shown = Shown(candidate, agreement, len(aside), count, wrong)
    if shown is None:
        raise LimitError(
            f"on {len(aside):,} set-aside rows, no answers of the rules could be shown to agree "
            f"{_as_percent(agreement)} of the time; try more rows or conditions, or a lower --agree"
        )
    return shown


def unanswered(searched: Sample, agreement: float, rules: Rules, sample: Sample) -> Array:
    """Return 1 for each row that the rules would probably leave without an answer."""
    judged = _Judged.of(rules, sample)
    steps = _steps(rules, _Judged.of(rules, searched))[0]
    for answered in map(judged.answered, steps[::-1]):
        if judged.is_wrong[answered].sum() <= _CAUTION * (1 - agreement) * answered.sum():
            return np.where(answered, 0.0, 1.0)
    return np.ones(len(sample))


def _steps(rules: Rules, known: _Judged) -> tuple[Array, Array, Array]:
    """Return ever lower margins for each rule, with the share answered and its share of errors."""
    from scipy.optimize import isotonic_regression

    cells, places = np.unique(
        np.column_stack([known.rules, known.margins]), axis=0, return_inverse=True
    )
    sizes, wrong = np.bincount(places), np.bincount(places, known.is_wrong)
    risks = np.zeros(len(cells))
    for own in (cells[:, 0] == number for number in np.unique(known.rules)):
        risks[own] = isotonic_regression(
            wrong[own] / sizes[own], weights=sizes[own], increasing=False
        ).x
    # Within a rule, rounding must not let a lower margin come first.
    order = np.lexsort([-cells[:, 1], risks.round(12)])
    least = np.full((len(order), rules.leaves), np.inf)
    least[np.arange(len(order)), cells[order, 0].astype(int)] = cells[order, 1]
    answered, errors = sizes[order].cumsum(), wrong[order].cumsum()
    kept = np.flatnonzero(np.diff(answered * _STEPS // answered[-1], append=_STEPS + 1))
    steps = np.minimum.accumulate(least)[kept]
    steps[-1] = 0
    return steps, answered[kept] / answered[-1], errors[kept] / answered[kept]


def _power(rows: int, rate: float, agreement: float) -> float:
    """Return the chance that so many rows pass the test, if their share of errors is `rate`."""
    allowed = int((bdtr(np.arange(rows), rows, 1 - agreement) <= _RISK).sum()) - 1
    return float(bdtr(allowed, rows, rate)) if allowed >= 0 else 0.0


def _card_rules(rules: Rules) -> int:
    """Return how many of the last rules are decided by scores."""
    return max(2, len(rules.scores)) if rules.scores else 0


def _margins(rules: Rules, evaluator: Evaluator) -> Array | float:
    """Return each row's distance from the cut-off, or the lead of its highest score."""
    if len(rules.scores) > 1:
        second, first = np.sort([evaluator.points(score) for score in rules.scores], axis=0)[-2:]
        return np.asarray(first - second)
    return abs(evaluator.points(rules.scores[0]) - _cut_off(rules)) if rules.scores else 0.0


def _cut_off(rules: Rules) -> float:
    test = list(rules.as_list())[-2].condition
    assert isinstance(test, Compare)
    return test.bound


def _needing(rules: Rules, least: Array) -> Rules:
    """Return the rules, with no answer where a rule passes by less than its `least` margin."""
    if not least.any():
        return rules
    cases, first = list(rules.as_list()), rules.leaves - _card_rules(rules)
    kept = [
        Rule(test, label if margin == 0 else None)
        for (test, label), margin in zip(cases[:first], least, strict=False)
    ]
    for at, (rule, margin) in enumerate(zip(cases[first:], least[first:].tolist(), strict=True)):
        if margin < math.inf:
            kept.append(Rule(_passing_by(rules, at, margin), rule.label))
    while kept and kept[-1].label is None:
        kept.pop()
    default = kept.pop().label if len(kept) == len(cases) == first else None
    found = Rules.from_list(rules.features, rules.target, kept, default, concepts=rules.concepts)
    return found.without_idle_concepts()


def _passing_by(rules: Rules, number: int, margin: float) -> Condition:
    """Return the test that one of a scorecard's rules decides, by at least this margin."""
    if len(scores := rules.scores) > 1:
        return Highest(scores[number], scores[:number] + scores[number + 1 :], margin)
    above = Compare((Term(1, scores[0]),), ">=", _cut_off(rules) + margin)
    below = replace(above, relation="<=" if margin else "<", bound=_cut_off(rules) - margin)
    return below if number else above
