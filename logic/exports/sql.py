"""Writes rules as one flat SQL `CASE` expression.

SQL's NULL acts like false under AND, OR and WHEN, so only negations and counts must replace it.
"""

from ...core.choices import SqlDialect
from ...core.errors import RulesError
from ..categories import categories_of
from ..conditions import (
    QUANTIFIERS,
    TRUE,
    And,
    Compare,
    Concept,
    Condition,
    Constant,
    Count,
    Flag,
    Member,
    Missing,
    Not,
    Or,
    Term,
    conjuncts,
)
from ..features import Boolean, Category, Number
from ..outcomes import Amount, Outcome
from ..ruleset import RuleSet, require_amounts
from ..spelling import spell_number
from .expansion import require_expandable
from .sql_categories import CategoryTests
from .sql_dialects import DIALECTS, Portable, float_literal

# SQLite refuses expressions more than 1,000 operators deep, so long chains are bracketed.
_LONGEST_CHAIN = 100
# An engine may compare a float32 column with an integer in float32, which is exact up to here.
_LARGEST_PLAIN_INTEGER = 2**24


def to_sql(rules: RuleSet, dialect: SqlDialect | None = None) -> str:
    """Return a `CASE` expression with one `WHEN` for each path to a leaf."""
    require_amounts(rules)
    require_expandable(rules, "SQL", with_failed_tests=False)
    writer = _Writer(rules, DIALECTS[dialect])
    *cases, default = rules.as_list()
    lines = []
    if rules.domain != TRUE or not cases:
        lines.append(f"WHEN {writer.condition(Not(rules.domain))} THEN NULL")
    for condition, label in cases:
        tests = _chain(
            [writer.operand(item) for item in conjuncts(condition) or [TRUE]], "\n   AND "
        )
        lines.append(f"WHEN {tests} THEN {writer.label(label)}")
    lines.append(f"ELSE {writer.label(default.label)}")
    return "CASE\n" + "".join(f"  {line}\n" for line in lines) + "END\n"


class _Writer:
    """Writes conditions in one dialect. `depth` counts the negations and indicators around one."""

    def __init__(self, rules: RuleSet, dialect: Portable) -> None:
        self.rules, self.dialect = rules, dialect
        self.text_labels = any(isinstance(label, str) for label in rules.target.classes)
        self.categories = {
            name: CategoryTests(dialect, self._column(name), categories)
            for name, categories in categories_of(rules).items()
        }
        seen: dict[bytes, str] = {}
        for feature in rules.used_features:
            twin = seen.setdefault(dialect.identity(feature.name), feature.name)
            if twin != feature.name:
                raise RulesError(
                    f"{dialect.title} cannot tell the columns {twin!r} and {feature.name!r} apart"
                )

    def label(self, label: Outcome) -> str:
        if isinstance(label, Amount):
            terms = [self._term(term, 0) for term in label.terms]
            total = " + ".join([self.dialect.weight(label.constant), *terms])
            return self.dialect.without_nan(total) if terms else total
        return self.dialect.string(_without_nul(str(label))) if self.text_labels else str(label)

    def condition(self, condition: Condition, depth: int = 0) -> str:
        dialect = self.dialect
        if depth > dialect.most_nested_cases:
            raise RulesError(
                f"{dialect.title} lets negations, counts and tests in sums nest "
                f"{dialect.most_nested_cases} deep, and these rules pass that limit"
            )
        match condition:
            case Constant(value):
                return dialect.constant(value)
            case Flag(feature):
                return f"{self._value(feature)} = 1"
            case Concept(name):
                return f"({self.condition(self.rules.used_concepts[name], depth)})"
            case Missing(feature):
                return self._is_missing(feature)
            case Member(feature, values, excluded):
                listed = [_without_nul(value) for value in values]
                tests = self.categories[feature].member(listed, excluded=excluded)
                text = _chain(tests, " AND " if excluded else " OR ")
                return f"({text})" if len(tests) > 1 else text
            case Compare():
                return self._comparison(condition, depth)
            case Not(item):
                return dialect.negation(self.condition(item, depth + 1))
            case And(items):
                return _chain([self.operand(item, depth) for item in items], " AND ")
            case Or(items):
                return _chain([self.operand(item, depth) for item in items], " OR ")
            case Count(quantifier, count, items):
                total = _chain([self._indicator(item, depth) for item in items], " + ")
                return f"{total} {QUANTIFIERS[quantifier]} {count}"

    def operand(self, condition: Condition, depth: int = 0) -> str:
        """Return a condition, in brackets if it is a conjunction or a disjunction."""
        text = self.condition(condition, depth)
        return f"({text})" if isinstance(condition, And | Or) else text

    def _is_missing(self, name: str) -> str:
        column, feature = self._column(name), self.rules.feature_by_name[name]
        if isinstance(feature, Category):
            return self.categories[name].missing()
        if isinstance(feature, Number):
            return self.dialect.number_is_missing(column)
        return f"{column} IS NULL"

    def _comparison(self, test: Compare, depth: int) -> str:
        if name := test.feature:
            total = self._value(name)
        else:
            total = " + ".join([self._term(term, depth) for term in test.terms])
        if not (name and self._is_boolean(name)):
            total = self.dialect.without_nan(total)
        is_whole = test.bound.is_integer() and abs(test.bound) < _LARGEST_PLAIN_INTEGER
        bound = spell_number(test.bound) if is_whole else float_literal(test.bound)
        if test.relation == "!=":
            return self.dialect.differs(total, bound)
        return f"{total} {test.relation} {bound}"

    def _term(self, term: Term, depth: int) -> str:
        source = term.source
        value = self._value(source) if isinstance(source, str) else self._indicator(source, depth)
        return f"{self.dialect.weight(term.weight)} * {value}"

    def _indicator(self, condition: Condition, depth: int) -> str:
        return self.dialect.indicator(self.condition(condition, depth + 1))

    def _value(self, name: str) -> str:
        """Return a number or a Boolean as an operand of arithmetic."""
        column = self._column(name)
        return (
            self.dialect.boolean(column) if self._is_boolean(name) else self.dialect.number(column)
        )

    def _is_boolean(self, name: str) -> bool:
        return isinstance(self.rules.feature_by_name[name], Boolean)

    def _column(self, name: str) -> str:
        return self.dialect.identifier(_without_nul(name))


def _chain(operands: list[str], operator: str) -> str:
    """Join operands with an operator, in bracketed groups if there are many."""
    while len(operands) > _LONGEST_CHAIN:
        starts = range(0, len(operands), _LONGEST_CHAIN)
        operands = [f"({operator.join(operands[at : at + _LONGEST_CHAIN])})" for at in starts]
    return operator.join(operands)


def _without_nul(text: str) -> str:
    """Return the text. Raise RulesError if it holds NUL, at which drivers cut a statement off."""
    if "\0" in text:
        raise RulesError(f"SQL cannot hold the NUL character in {text!r}")
    return text
