"""Converts rules to sympy, with one expression for each class.

A number or a Boolean is the symbol of its name. Tests that sympy cannot express are Boolean symbols
named by their text, such as `colour = "red"` and `age is missing`.
"""

from collections import defaultdict
from functools import reduce
from itertools import combinations
from math import comb

import sympy

from ..core.errors import RulesError
from .conditions import (
    QUANTIFIERS,
    And,
    Compare,
    Concept,
    Condition,
    Constant,
    Count,
    Flag,
    Highest,
    Line,
    Member,
    Missing,
    Not,
    Or,
    Ratio,
    Relation,
    Score,
    Slope,
    Summand,
    Term,
    all_of,
    features_read,
    negation,
)
from .exports.expansion import require_expandable
from .features import Boolean, Label
from .outcomes import Amount, Outcome
from .printer import print_condition
from .quotient import Quotient
from .ruleset import RuleSet, require_amounts

# A small m-of-n is spelled out in And and Or, which sympy's logic tools can work on.
_MOST_SPELLED_OUT_TERMS = 256


def to_sympy(rules: RuleSet) -> dict[Label, sympy.Basic]:
    """Return, for each class, the expression that holds where the rules give it.

    Rules that give numbers have one expression, under the name of their target.
    """
    require_expandable(rules, "sympy", with_failed_tests=True)
    converter = _Converter(rules)
    if rules.target.is_number:
        require_amounts(rules)
        return {rules.target.name: converter.piecewise(rules)}
    ways: dict[Outcome, list[sympy.Basic]] = defaultdict(list)
    for condition, label in rules.paths():
        ways[label].append(converter.convert(condition))
    domain = converter.convert(rules.domain)
    return {label: sympy.And(domain, sympy.Or(*ways[label])) for label in rules.target.classes}


class _Converter:
    """Converts conditions to sympy, each distinct one only once."""

    def __init__(self, rules: RuleSet) -> None:
        self.features = rules.feature_by_name
        self.converted: dict[Condition, sympy.Basic] = {}
        for name, condition in rules.used_concepts.items():
            self.converted[Concept(name)] = self.convert(condition)

    def convert(self, condition: Condition) -> sympy.Basic:
        """Return the condition as an expression that is false where a value it reads is missing."""
        if condition not in self.converted:
            present = [~self._missing(name) for name in features_read(condition)]
            guards = [] if isinstance(condition, Missing) else present
            self.converted[condition] = sympy.And(*guards, self._unguarded(condition))
        return self.converted[condition]

    def piecewise(self, rules: RuleSet) -> sympy.Basic:
        """Return the number that the rules give, which is nan where they have no prediction."""
        pieces = [(sympy.nan, self.convert(negation(rules.domain)))]
        for condition, amount in rules.as_list():
            assert isinstance(amount, Amount)
            fires = _by_cases(self.convert(condition))
            has_gap = sympy.Or(*map(self._missing, features_read(amount.as_test)))
            total = _added([_number(amount.constant), *map(self._term, amount.terms)])
            pieces += [(sympy.nan, sympy.And(fires, has_gap)), (total, fires)]
        return sympy.Piecewise(
            *(piece for piece in pieces if piece[1] != sympy.false), evaluate=False
        )

    def _unguarded(self, condition: Condition) -> sympy.Basic:
        """Return the expression for rows on which the condition's features are present."""
        match condition:
            case Constant(value):
                return sympy.true if value else sympy.false
            case Flag(feature):
                return sympy.Symbol(feature)
            case Missing(feature):
                return self._test_symbol(condition)
            case Member(feature, values, excluded):
                among = sympy.Or(
                    *[self._test_symbol(Member(feature, (value,))) for value in values]
                )
                return ~among if excluded else among
            case Compare(terms, relation, bound):
                return _comparison([self._term(term) for term in terms], relation, _number(bound))
            case Ratio(dividend, divisor, relation, bound):
                above, below = (_added([*map(self._term, side)]) for side in (dividend, divisor))
                compared = _comparison([Quotient(above, below)], relation, _number(bound))
                return sympy.And(_comparison([below], "!=", sympy.S.Zero), compared)
            case Highest():
                return self.convert(condition.pairwise)
            case Not(item):
                return sympy.Not(self.convert(item))
            case And(items):
                return sympy.And(*map(self.convert, items))
            case Or(items):
                return sympy.Or(*map(self.convert, items))
            case Count():
                return self._count(condition)
        raise AssertionError(condition)

    def _count(self, count: Count) -> sympy.Basic:
        items = [self.convert(item) for item in count.items]
        if comb(len(items) + 1, count.count + 1) > _MOST_SPELLED_OUT_TERMS:
            total = sympy.Add(*map(_indicator, items))
            return _comparison([total], QUANTIFIERS[count.quantifier], sympy.Integer(count.count))
        reached, passed = (
            sympy.Or(*[sympy.And(*chosen) for chosen in combinations(items, size)])
            for size in (count.count, count.count + 1)
        )
        forms = {"at least": reached, "at most": ~passed, "exactly": reached & ~passed}
        return forms[count.quantifier]

    def _term(self, term: Summand) -> sympy.Basic:
        if not isinstance(term, Term):
            return _number(term)
        if isinstance(term.source, Score):
            lines = (points for line in term.source.lines for points in self._points(line))
            total = _added([_number(term.source.base), *lines])
            # A plain product would be multiplied out, which rounds otherwise.
            return (
                total
                if term.weight == 1
                else sympy.Mul(_number(term.weight), total, evaluate=False)
            )
        if not isinstance(term.source, str):
            value = _indicator(self.convert(term.source))
        elif isinstance(self.features[term.source], Boolean):
            value = _indicator(sympy.Symbol(term.source))
        else:
            value = sympy.Symbol(term.source)
        return _number(term.weight) * value

    def _points(self, line: Line) -> list[sympy.Basic]:
        """Return the summands of a score's line, of which at most one is not 0."""
        if isinstance(line, Slope):
            units = line.sign * (self._term(Term(1, line.feature)) - _number(line.knot))
            counted = sympy.Piecewise((units, _by_cases(self.convert(line.test))), (0, True))
            return [_number(line.points) * counted]
        failed = [negation(band.test) for band in line]
        return [
            _number(band.points) * _indicator(self.convert(all_of([*failed[:at], band.test])))
            for at, band in enumerate(line)
        ]

    def _missing(self, name: str) -> sympy.Basic:
        return self._test_symbol(Missing(name)) if self.features[name].or_missing else sympy.false

    def _test_symbol(self, test: Condition) -> sympy.Symbol:
        """Return the Boolean symbol that is named by the text of a test."""
        if (text := print_condition(test)) in self.features:
            raise RulesError(f"in sympy, the feature {text!r} would be one symbol with that test")
        return sympy.Symbol(text)


def _added(terms: list[sympy.Basic]) -> sympy.Basic:
    # Nested and unevaluated, the sum keeps its order when `xreplace` puts numbers in.
    return reduce(lambda a, b: sympy.Add(a, b, evaluate=a.is_Number and b.is_Number), terms)


def _comparison(terms: list[sympy.Basic], relation: Relation, bound: sympy.Basic) -> sympy.Basic:
    total = _added(terms)
    return sympy.Rel(total, bound, "==" if relation == "=" else relation, evaluate=total.is_number)


def _indicator(condition: sympy.Basic) -> sympy.Basic:
    """Return the expression that is 1 where the condition holds and 0 elsewhere."""
    return sympy.Piecewise((1, _by_cases(condition)), (0, True))


def _by_cases(condition: sympy.Basic) -> sympy.Basic:
    """Return the condition without indicators, by taking each as 1 and as 0.

    A Piecewise would do so by itself, but it then takes a Boolean symbol as always true.
    """
    if not condition.has(sympy.Piecewise):
        return condition
    if not isinstance(condition, sympy.Rel):
        return condition.func(*map(_by_cases, condition.args))
    indicator = min(condition.atoms(sympy.Piecewise), key=sympy.default_sort_key)
    (high, test), (low, _) = indicator.args
    passed, failed = (_by_cases(condition.xreplace({indicator: value})) for value in (high, low))
    return sympy.ITE(test, passed, failed)


def _number(value: float) -> sympy.Basic:
    whole = value.is_integer() and abs(value) < 2**53
    return sympy.Integer(int(value)) if whole else sympy.Float(value)
