"""Converts a sympy formula to a condition."""

from collections.abc import Iterator
from functools import reduce
from operator import sub

import sympy
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanAtom, BooleanFunction

from ..core.errors import RulesError
from .conditions import (
    MIRRORED,
    RELATIONS,
    Compare,
    Condition,
    Constant,
    Flag,
    Member,
    Missing,
    Not,
    Ratio,
    Relation,
    Summand,
    Term,
    all_of,
    any_of,
    terms_among,
)
from .features import Boolean, Category, Feature, Number
from .printer import print_condition
from .quotient import Quotient
from .scope import require_shallow


def from_sympy(
    formula: sympy.Basic, features: tuple[Feature, ...] = ()
) -> tuple[tuple[Feature, ...], Condition]:
    """Return `features` with those that the formula adds, and the formula as a condition.

    The symbols that `to_sympy` gives to tests of `features` are read as those tests.
    """
    reader = _Reader(features)
    condition = reader.condition(formula, 1)
    implied = sorted(reader.implied.values(), key=lambda feature: (len(feature.name), feature.name))
    return (*features, *implied), condition


class _Reader:
    """Converts sympy expressions, and collects in `implied` the features that are not declared."""

    def __init__(self, features: tuple[Feature, ...]) -> None:
        self.declared = {feature.name for feature in features}
        self.implied: dict[str, Feature] = {}
        tests: list[Condition] = [Missing(feature.name) for feature in features]
        for feature in features:
            if isinstance(feature, Category):
                tests += [Member(feature.name, (value,)) for value in feature.values or ()]
        self.tests = {print_condition(test): test for test in tests}

    def condition(self, formula: sympy.Basic, depth: int) -> Condition:
        require_shallow(depth)
        if isinstance(formula, bool | BooleanAtom):
            return Constant(bool(formula))
        if isinstance(formula, sympy.Symbol):
            return self.tests.get(formula.name) or Flag(self._use(Boolean(formula.name)))
        if isinstance(formula, Relational):
            return self._comparison(formula, depth)
        if not isinstance(formula, BooleanFunction):
            raise RulesError(f"expected a sympy formula, found {formula!r}")
        if not isinstance(formula, sympy.And | sympy.Or | sympy.Not):
            return self.condition(formula.to_nnf(simplify=False), depth + 1)
        items = [self.condition(argument, depth + 1) for argument in formula.args]
        if isinstance(formula, sympy.Not):
            return Not(items[0])
        return all_of(items) if isinstance(formula, sympy.And) else any_of(items)

    def _comparison(self, formula: Relational, depth: int) -> Condition:
        """Convert a relation between linear expressions, or between a ratio and a number."""
        relation: Relation = "=" if formula.rel_op == "==" else formula.rel_op
        left, right = formula.lhs, formula.rhs
        if left.is_number and _as_ratio(right):
            left, relation, right = right, MIRRORED[relation], left
        if right.is_number and right.is_real and (sides := _as_ratio(left)):
            dividend, divisor = (tuple(self._summands(side, 1.0, depth)) for side in sides)
            return Ratio(dividend, divisor, relation, float(right))
        summands = [*self._summands(left, 1.0, depth), *self._summands(right, -1.0, depth)]
        bound = reduce(sub, (each for each in summands if not isinstance(each, Term)), 0.0)
        if not (terms := terms_among(summands)):
            return Constant(RELATIONS[relation](0.0, bound))
        return Compare(terms, relation, bound)

    def _summands(self, total: sympy.Basic, sign: float, depth: int) -> Iterator[Summand]:
        """Yield the terms and the numbers of a linear expression times `sign`."""
        pending = [(total, sign)]
        while pending:
            expression, weight = pending.pop()
            factor, rest = expression.as_coeff_Mul()
            if expression.is_number and expression.is_real:
                yield weight * float(expression)
            elif isinstance(rest, sympy.Add):
                pending += [(part, weight * float(factor)) for part in reversed(rest.args)]
            elif isinstance(rest, sympy.Symbol):
                yield Term(weight * float(factor), self._use(Number(rest.name)))
            else:
                high, test, low = self._two_valued(rest, depth)
                if low:
                    yield weight * float(factor) * low
                yield Term(weight * float(factor) * (high - low), test)

    def _two_valued(self, expression: sympy.Basic, depth: int) -> tuple[float, Condition, float]:
        """Read a Piecewise as its value where a condition holds, that condition, and the other."""
        if isinstance(expression, sympy.Piecewise) and len(expression.args) == 2:
            (high, test), (low, otherwise) = expression.args
            if high.is_Number and low.is_Number and otherwise is sympy.true:
                return float(high), self.condition(test, depth + 1), float(low)
        raise RulesError(f"rules compare linear sums only, and {expression} is not linear")

    def _use(self, feature: Feature) -> str:
        """Return the feature's name, and record the feature if it is not declared."""
        if feature.name not in self.declared:
            self.implied.setdefault(feature.name, feature)
        return feature.name


def _as_ratio(expression: sympy.Basic) -> tuple[sympy.Basic, ...]:
    """Return the dividend and the divisor of a ratio, and nothing for any other expression."""
    if type(expression).__name__ == Quotient.__name__:  # an exported script has its own class
        return tuple(expression.args)
    dividend, divisor = sympy.fraction(expression, exact=True)
    return () if divisor.is_number else (dividend, divisor)
