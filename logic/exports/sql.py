"""Writes rules as one flat SQL `CASE` expression.

SQL's NULL acts like false under AND, OR and WHEN, so only negations and counts need COALESCE.
"""

from ...core.errors import RulesError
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
from ..features import Boolean, Label
from ..ruleset import RuleSet
from ..spelling import spell_number
from .expansion import require_expandable

# SQLite refuses expressions more than 1,000 operators deep, so long chains are bracketed.
_LONGEST_CHAIN = 100


def to_sql(rules: RuleSet) -> str:
    """Return a `CASE` expression with one `WHEN` for each path to a leaf."""
    require_expandable(rules, "SQL", with_failed_tests=False)
    writer = _Writer(rules)
    *cases, default = rules.as_list()
    lines = []
    if rules.domain != TRUE or not cases:
        lines.append(f"WHEN {writer.condition(Not(rules.domain))} THEN NULL")
    for condition, label in cases:
        tests = [writer.operand(item) for item in conjuncts(condition) or [TRUE]]
        lines.append(f"WHEN {_chain(tests, chr(10) + '   AND ')} THEN {writer.label(label)}")
    lines.append(f"ELSE {writer.label(default.label)}")
    return "CASE\n" + "".join(f"  {line}\n" for line in lines) + "END\n"


class _Writer:
    def __init__(self, rules: RuleSet) -> None:
        self.rules = rules
        self.text_labels = any(isinstance(label, str) for label in rules.target.classes)
        seen: dict[bytes, str] = {}
        for feature in rules.used_features:
            twin = seen.setdefault(feature.name.encode().lower(), feature.name)
            if twin != feature.name:
                raise RulesError(f"SQL cannot tell the columns {twin!r} and {feature.name!r} apart")

    def label(self, label: Label) -> str:
        return _quoted(str(label), "'") if self.text_labels else str(label)

    def condition(self, condition: Condition) -> str:
        match condition:
            case Constant(value):
                return "TRUE" if value else "FALSE"
            case Flag(feature):
                return f"{self._value(feature)} = 1"
            case Concept(name):
                return f"({self.condition(self.rules.used_concepts[name])})"
            case Missing(feature):
                return f"{_quoted(feature)} IS NULL"
            case Member(feature, values, excluded):
                listed = ", ".join(_quoted(value, "'") for value in values)
                if len(values) == 1:
                    return f"{_quoted(feature)} {'<>' if excluded else '='} {listed}"
                return f"{_quoted(feature)} {'NOT IN' if excluded else 'IN'} ({listed})"
            case Compare(terms, relation, bound):
                plain = condition.feature
                total = self._value(plain) if plain else " + ".join(map(self._term, terms))
                whole = bound.is_integer() and abs(bound) < 2**24
                limit = spell_number(bound) if whole else _double(bound)
                return f"{total} {'<>' if relation == '!=' else relation} {limit}"
            case Not(item):
                return f"NOT COALESCE({self.condition(item)}, FALSE)"
            case And(items):
                return _chain([self.operand(item) for item in items], " AND ")
            case Or(items):
                return _chain([self.operand(item) for item in items], " OR ")
            case Count(quantifier, count, items):
                total = _chain([self._indicator(item) for item in items], " + ")
                return f"{total} {QUANTIFIERS[quantifier]} {count}"

    def operand(self, condition: Condition) -> str:
        text = self.condition(condition)
        return f"({text})" if isinstance(condition, And | Or) else text

    def _term(self, term: Term) -> str:
        source = term.source
        value = self._value(source) if isinstance(source, str) else self._indicator(source)
        return f"{_double(term.weight)} * {value}"

    def _indicator(self, condition: Condition) -> str:
        return f"CAST(COALESCE({self.condition(condition)}, FALSE) AS INTEGER)"

    def _value(self, name: str) -> str:
        boolean = isinstance(self.rules.feature_by_name[name], Boolean)
        return f"CAST({_quoted(name)} AS INTEGER)" if boolean else _quoted(name)


def _chain(operands: list[str], operator: str) -> str:
    """Join operands with an operator, in bracketed groups if there are many."""
    while len(operands) > _LONGEST_CHAIN:
        starts = range(0, len(operands), _LONGEST_CHAIN)
        operands = [f"({operator.join(operands[at : at + _LONGEST_CHAIN])})" for at in starts]
    return operator.join(operands)


def _double(value: float) -> str:
    """Return a float64 literal. It has an exponent, as DuckDB reads a bare 0.1 as a decimal."""
    text = spell_number(value)
    return text if "e" in text else f"{text}e0"


def _quoted(text: str, mark: str = '"') -> str:
    if "\0" in text:
        raise RulesError(f"SQL cannot hold the NUL character in {text!r}")
    return mark + text.replace(mark, mark * 2) + mark
