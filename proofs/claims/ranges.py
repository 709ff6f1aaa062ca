"""The claim that a regressor's value stays in the ranges that rules give, or near their numbers."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...core.arrays import Mask
from ...core.errors import OptionError, RulesError, errors_in
from ...logic.conditions import (
    FALSE,
    And,
    Compare,
    Concept,
    Condition,
    Term,
    all_of,
    any_of,
    conjuncts,
    negation,
    threshold,
    with_parts,
)
from ...logic.evaluate import amounts_at, classify, leaves_reached
from ...logic.exports.expansion import require_expandable
from ...logic.features import Label, Number
from ...logic.nodes import Leaf
from ...logic.outcomes import Amount, Outcome, Range
from ...logic.printer import print_outcome
from ...logic.rules import Rules
from ...logic.spelling import spell_number
from ...models.model import Model, require_same_kind
from ..certificates.entries import Entry, condition_entry
from ..domain import Domain
from ..formula import Formula, Literal, Score
from ..query import Query
from .setting import Setting, declared_over
from .sides import how_read


def query(setting: Setting) -> Query:
    """State that a regressor keeps to the ranges or the numbers of the other side's rules."""
    (name, model), domain = setting.model, setting.domain
    title, rules = next((s.name, s.value) for s in setting.sides if isinstance(s.value, Rules))
    require_same_kind(rules, model)
    if rules.only_within_ranges:
        raise RulesError(
            "a claim about a regressor takes its ranges from --box or --assume, "
            "so leave out 'only within ranges'"
        )
    with errors_in(title):
        stated = WithinRanges(
            model,
            declared_over(domain, rules, "the rules"),
            (title, name),
            domain,
            tolerance=setting.options["tolerance"],
            assumptions=setting.assumptions(domain),
        )
    stated.text += setting.where + setting.assumed
    stated.notes = (how_read(name, model),)
    return stated


class WithinRanges(Query):
    """Fails where the model's value lies outside what the rule that decides allows.

    A rule that gives a number allows values up to `tolerance` away, and the tolerance widens no
    range. The rules must be declared over the domain's features.
    """

    def __init__(
        self,
        model: Model,
        rules: Rules,
        names: tuple[str, str],
        domain: Domain,
        *,
        tolerance: float | None,
        assumptions: Sequence[Rules] = (),
    ) -> None:
        self._model, self._rules, self._names = model, rules, names
        has_amounts = any(isinstance(rule.label, Amount) for rule in _leaves(rules))
        if has_amounts != (tolerance is not None):
            raise OptionError(
                "say with --tolerance how far the model may be from the numbers that the rules "
                'give; a rule that claims nothing gives "any"'
                if has_amounts
                else "--tolerance is for rules that give numbers, and these give only ranges"
            )
        if tolerance is not None and not math.isfinite(tolerance):
            raise OptionError(f"--tolerance takes a finite number, not {tolerance}")
        text = f"the value of {names[1]} lies in the range given by {names[0]}"
        if tolerance is not None:
            text = f"the value of {names[1]} lies within {tolerance:g} of that given by {names[0]}"
            text += ", or in its range," if rules.has_ranges else ""
        super().__init__(domain, f"{text} on every input", [model], assumptions=assumptions)
        self.failure = f"the value of {names[1]} lies outside what {names[0]} allows"
        self._output = (
            "_"
            * max(map(len, [*domain.names, *dict(rules.concepts), *(s.name for s in rules.scores)]))
            + "value"
        )
        require_expandable(rules, "a claim", with_failed_tests=True)
        self._violation = _violation(rules, self._output, tolerance or 0)
        self._breaking = Rules.from_formula(
            [*domain.features, Number(self._output)], self._violation
        )

    @property
    def rule_sets(self) -> Sequence[Rules]:
        return [self._breaking]

    def fails_on(self, copies: list[pd.DataFrame]) -> Mask:
        frame = copies[0].assign(**{self._output: self._model.answers(copies[0])})
        return np.asarray(classify(self._breaking, frame) == 1)

    def answers(self, copies: list[pd.DataFrame]) -> dict[str, Label | None]:
        leaves = leaves_reached(self._rules, copies[0])
        leaf = self._rules.nodes[leaves[0]]
        assert isinstance(leaf, Leaf)
        allowed = print_outcome(leaf.label).removeprefix("in ")
        if isinstance(leaf.label, Amount):
            alone = replace(self._rules, nodes=(leaf,))
            allowed = f"{amounts_at(alone, copies[0], np.zeros(1, np.intp))[0]:.15g}"
        value = spell_number(float(self._model.answers(copies[0])[0]))
        return dict(zip(self._names, (allowed, value), strict=True))

    def violations(self) -> Iterator[tuple[Formula, Literal]]:
        formula = Formula(self.joined(self.part(self._model, "raw")))
        outputs = {self._output: Score(0, self._model.value_column)}
        translator = self.translator(formula, 0, outputs)
        yield formula, formula.all_of(translator.literal(self._violation), translator.definitions())

    def applies(self, copies: list[pd.DataFrame]) -> Mask:
        claims = [isinstance(node, Leaf) and node.label != Range() for node in self._rules.nodes]
        return np.asarray(np.take(claims, leaves_reached(self._rules, copies[0])))

    def scope(self) -> tuple[Formula, Literal]:
        claimed = any_of([path for path, outcome in self._rules.paths() if outcome != Range()])
        translator = self.translator(formula := Formula(self.joined()), 0)
        literal = translator.literal(_written_out(claimed, self._rules.used_concepts))
        return formula, formula.all_of(literal, translator.definitions())

    @property
    def named_columns(self) -> set[str]:
        return super().named_columns | {feature.name for feature in self._rules.used_features}

    def claim_entry(self) -> Entry:
        outputs = {self._output: self._model.value_column}
        entry = condition_entry(self._violation, self._breaking.feature_by_name, outputs)
        return {"kind": "never", "condition": entry}


def _leaves(rules: Rules) -> Iterator[Leaf]:
    return (node for node in rules.nodes if isinstance(node, Leaf))


def _violation(rules: Rules, output: str, tolerance: float) -> Condition:
    """Return the condition, without named parts, under which `output` breaks the rules."""
    cases = [
        all_of([*conjuncts(path), outside])
        for path, outcome in rules.paths()
        if (outside := _outside(outcome, output, tolerance)) != FALSE
    ]
    return _written_out(any_of(cases), rules.used_concepts)


def _outside(outcome: Outcome, output: str, tolerance: float) -> Condition:
    if isinstance(outcome, Range):
        below = [] if outcome.low is None else [threshold(output, "<", outcome.low)]
        above = [] if outcome.high is None else [threshold(output, ">", outcome.high)]
        return any_of([*below, *above])
    assert isinstance(outcome, Amount)
    gap = (Term(1, output), *(Term(-weight, source) for weight, source in outcome.terms))
    low, high = outcome.constant - tolerance, outcome.constant + tolerance
    # Negated, so that a sum which meets a missing value breaks the claim too.
    return negation(And((Compare(gap, ">=", low), Compare(gap, "<=", high))))


def _written_out(condition: Condition, concepts: Mapping[str, Condition]) -> Condition:
    """Replace each concept by its definition."""
    if isinstance(condition, Concept):
        return _written_out(concepts[condition.name], concepts)
    return with_parts(condition, lambda part: _written_out(part, concepts))
