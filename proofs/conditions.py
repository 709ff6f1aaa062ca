"""Translates conditions and rules into literals of a formula."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..logic.conditions import (
    RELATIONS,
    And,
    Compare,
    Concept,
    Condition,
    Constant,
    Count,
    Flag,
    Highest,
    Member,
    Missing,
    Not,
    Or,
    Ratio,
    Relation,
    parts,
)
from ..logic.features import Boolean, Category, Feature, Number
from ..logic.nodes import Leaf, splits_of
from ..logic.ratios import has_whole_weights, multiplied_out
from ..logic.rules import Rules
from ..logic.scores import Clipped, plain_sum
from ..models.forest import ColumnTest
from .formula import ALWAYS, NEVER, Formula, Inequality, Literal, Score, negated

_FLOAT64_NOISE = 1e-10  # of a sum, as a share of its terms
_LARGEST_EXACT = 2.0**50  # a whole ratio with smaller terms rounds to its bound only if it is equal


def helpers_in(rules: Rules) -> list[Condition | Clipped]:
    """Return what sums add up beside features. Each gets a column, a condition a Boolean one."""
    tests = [*rules.used_concepts.values(), *(split.test for _, split in splits_of(rules.nodes))]
    found = (each for test in tests for each in _helpers_in(test, rules.feature_by_name))
    return list(dict.fromkeys(found))


def _helpers_in(test: Condition, features: Mapping[str, Feature]) -> Iterator[Condition | Clipped]:
    """Yield the helpers of a condition, in the order in which a certificate lists them."""
    if isinstance(test, Ratio | Highest):
        test = multiplied_out(test) if isinstance(test, Ratio) else test.pairwise
    inner = parts(test)
    if isinstance(test, Compare):
        summed = [each for _, each in plain_sum(test, features).terms if not isinstance(each, str)]
        yield from summed
        inner = tuple(each for each in summed if not isinstance(each, Clipped))
    for part in inner:
        yield from _helpers_in(part, features)


def helper_feature(helper: Condition | Clipped, features: Mapping[str, Feature]) -> Feature:
    """Return the values that a helper's column can take."""
    if not isinstance(helper, Clipped):
        return Boolean("")
    ends = [helper.test.bound, *(getattr(features[helper.feature], "range", None) or (0, 1))]
    return Number("", (min(ends), max(ends)))


class Translator:
    """Translates the conditions of one rule set.

    `columns` gives the column of each feature and of each helper, and `outputs` names scores of
    the model that sums may use too.
    """

    def __init__(
        self,
        formula: Formula,
        columns: Mapping[Any, int],
        concepts: Mapping[str, Condition],
        outputs: Mapping[str, Score] | None = None,
    ) -> None:
        self._formula, self._columns, self._outputs = formula, columns, outputs or {}
        self._concepts: dict[str, Literal] = {}
        self._features = {name: formula.domain.features[at] for name, at in columns.items()}
        for name, condition in concepts.items():
            self._concepts[name] = self.literal(condition)

    def literal(self, condition: Condition) -> Literal:
        """Return the literal that holds just where the condition does."""
        formula = self._formula
        match condition:
            case Constant(value):
                return ALWAYS if value else NEVER
            case Flag(name):
                return self._threshold(self._columns[name], ">", 0.5)
            case Missing(name):
                return formula.is_missing(self._columns[name])
            case Member(name, values, excluded):
                feature = formula.domain.features[self._columns[name]]
                known = (feature.values if isinstance(feature, Category) else None) or ()
                chosen = frozenset(
                    at for at, value in enumerate(known) if (value in values) != excluded
                )
                return formula.test(ColumnTest(self._columns[name], categories=chosen))
            case Concept(name):
                return self._concepts[name]
            case Not(item):
                return negated(self.literal(item))
            case And(items):
                return formula.all_of(*map(self.literal, items))
            case Or(items):
                return formula.any_of(*map(self.literal, items))
            case Count(quantifier, count, items):
                literals = list(map(self.literal, items))
                enough = ALWAYS if quantifier == "at most" else formula.at_least(count, literals)
                too_many = (
                    NEVER if quantifier == "at least" else formula.at_least(count + 1, literals)
                )
                return formula.all_of(enough, negated(too_many))
            case Ratio():
                return self._multiplied_out(multiplied_out(condition), condition)
            case Highest():
                return self.literal(condition.pairwise)
        return self._sum(condition)

    def definitions(self) -> Literal:
        """Return the literal that ties each helper's column to what it stands for."""
        formula, ties = self._formula, []
        for helper, column in self._columns.items():
            if isinstance(helper, Clipped):
                holds, gap = (
                    self.literal(helper.test),
                    [(1.0, column), (-1.0, self._columns[helper.feature])],
                )
                ties.append(formula.any_of(negated(holds), self._compared(gap, "=", 0, 0)))
                ties.append(formula.any_of(holds, self._threshold(column, "=", helper.test.bound)))
            elif not isinstance(helper, str):
                flag, holds = self._threshold(column, ">", 0.5), self.literal(helper)
                ties += [formula.any_of(flag, negated(holds)), formula.any_of(negated(flag), holds)]
        return formula.all_of(*ties)

    def classes(self, rules: Rules) -> list[Literal]:
        """Return, for each class of the rules, the literal that holds where they give it."""
        formula, ways = self._formula, {0: [ALWAYS]}
        by_class = defaultdict(list)
        for at, node in enumerate(rules.nodes):
            reached = formula.any_of(*ways.pop(at))
            if isinstance(node, Leaf):
                by_class[node.label].append(reached)
                continue
            test = self.literal(node.test)
            ways.setdefault(node.then, []).append(formula.all_of(reached, test))
            ways.setdefault(node.otherwise, []).append(formula.all_of(reached, negated(test)))
        return [formula.any_of(*by_class[label]) for label in rules.target.classes]

    def _threshold(self, column: int, relation: Relation, bound: float) -> Literal:
        """Compare one column with a number, which fails where the column is missing."""
        formula, below = self._formula, math.nextafter(bound, -math.inf)
        if relation in ("<=", "<"):
            return formula.test(ColumnTest(column, bound if relation == "<=" else below))
        if relation in (">", ">="):
            if_missing = bool(formula.domain.may_be_missing[column])
            return negated(
                formula.test(
                    ColumnTest(column, bound if relation == ">" else below, None, if_missing)
                )
            )
        if relation == "=":
            return formula.all_of(
                self._threshold(column, "<=", bound), self._threshold(column, ">=", bound)
            )
        return formula.any_of(
            self._threshold(column, "<", bound), self._threshold(column, ">", bound)
        )

    def _multiplied_out(self, part: Condition, ratio: Ratio) -> Literal:
        """Return the literal for a part of a ratio's linear form, with room for its rounding."""
        if isinstance(part, Compare):
            return self._sum(part, ratio)
        join = self._formula.all_of if isinstance(part, And) else self._formula.any_of
        return join(*(self._multiplied_out(item, ratio) for item in parts(part)))

    def _sum(self, comparison: Compare, ratio: Ratio | None = None) -> Literal:
        """Compare a sum with a number. `ratio` is the test that it stands for, if any."""
        formula, domain, relation = self._formula, self._formula.domain, comparison.relation
        summed, bound = plain_sum(comparison, self._features)
        match summed:
            case []:
                return ALWAYS if RELATIONS[relation](0, bound) else NEVER
            case [(1, str(name))] if name in self._columns:
                return self._threshold(self._columns[name], relation, bound)
        terms: list[tuple[float, Score | int]] = [
            (weight, self._columns[each] if each in self._columns else self._outputs[str(each)])
            for weight, each in summed
        ]
        columns = [source for _, source in terms if isinstance(source, int)]
        slack = 0.0
        if len(columns) == len(terms) and not domain.is_real[columns].any():
            factors = np.array([weight for weight, _ in terms])
            size = abs(factors) @ abs(domain.ends[:, columns]).max(axis=0) + abs(bound)
            is_rounded = ratio and (size > _LARGEST_EXACT or not has_whole_weights(ratio))
            if is_rounded or (factors % 1).any():  # by float64, so close inputs are run
                slack = _FLOAT64_NOISE * size
        elif len(columns) < len(terms):
            slack = sum(
                abs(w) * formula.joined.scores[s.model].slack
                for w, s in terms
                if isinstance(s, Score)
            )
        present = (negated(formula.is_missing(column)) for column in columns)
        return formula.all_of(*present, self._compared(terms, relation, bound, slack))

    def _compared(
        self,
        terms: Sequence[tuple[float, Score | int]],
        relation: Relation,
        bound: float,
        slack: float,
    ) -> Literal:
        formula = self._formula

        def holds(sign: int, *, strict: bool) -> Literal:
            signed = tuple((sign * weight, source) for weight, source in terms)
            return formula.above_zero(Inequality(signed, -sign * bound, strict), slack)

        match relation:
            case "=":
                return formula.all_of(holds(1, strict=False), holds(-1, strict=False))
            case "!=":
                return formula.any_of(holds(1, strict=True), holds(-1, strict=True))
        return holds(1 if ">" in relation else -1, strict="=" not in relation)
