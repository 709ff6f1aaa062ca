"""Writes rules as one flat SQL `CASE` expression.

SQL's NULL acts like false under AND, OR and WHEN, so only negations and counts must replace it.
"""

from ...core.choices import SqlDialect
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
    Highest,
    Line,
    Member,
    Missing,
    Not,
    Or,
    Ratio,
    Score,
    Slope,
    Summand,
    Term,
    conjuncts,
)
from ..outcomes import Amount, Outcome
from ..ruleset import RuleSet, require_amounts
from ..spelling import spell_number
from .expansion import require_expandable
from .sql_columns import Columns, without_nul
from .sql_dialects import DIALECTS, Dialect, float_literal

# SQLite refuses expressions more than 1,000 operators deep, so long chains are bracketed.
_LONGEST_CHAIN = 100
# Every engine reads a literal up to here as an integer, which a float64 holds exactly.
_LARGEST_PLAIN_INTEGER = 2**31
_ON_UNREADABLE = "/* No prediction where a cell cannot be read. The rules follow. */"


def to_sql(rules: RuleSet, dialect: SqlDialect | None = None) -> str:
    """Return a `CASE` expression with one `WHEN` for each path to a leaf."""
    require_amounts(rules)
    require_expandable(rules, "SQL", with_failed_tests=False)
    writer = _Writer(rules, DIALECTS[dialect])
    *cases, default = rules.as_list()
    lines = []
    if unreadable := writer.columns.unreadable():
        tests = _chain(unreadable, "\n    OR ")
        lines += [_ON_UNREADABLE, f"WHEN {tests} THEN NULL"]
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

    def __init__(self, rules: RuleSet, dialect: Dialect) -> None:
        self.rules, self.dialect = rules, dialect
        self.text_labels = any(isinstance(label, str) for label in rules.target.classes)
        self.columns = Columns(rules, dialect)

    def label(self, label: Outcome) -> str:
        if label is None:
            return "NULL"
        if isinstance(label, Amount):
            total = self._sum((label.constant, *label.terms), 0)
            return self.dialect.without_nan(total) if label.terms else total
        return self.dialect.string(without_nul(str(label))) if self.text_labels else str(label)

    def condition(self, condition: Condition, depth: int = 0) -> str:
        dialect = self.dialect
        depth += isinstance(condition, Ratio)  # its NULLIF is a CASE too
        if depth > dialect.most_nested_cases:
            raise RulesError(
                f"{dialect.title} lets negations, counts and tests in sums nest "
                f"{dialect.most_nested_cases} deep, and these rules pass that limit"
            )
        match condition:
            case Constant(value):
                return dialect.constant(value)
            case Flag(feature):
                return self.columns.is_true(feature)
            case Concept(name):
                return f"({self.condition(self.rules.used_concepts[name], depth)})"
            case Missing(feature):
                return self.columns.is_missing(feature)
            case Member(feature, values, excluded):
                return self.columns.member(feature, values, excluded=excluded)
            case Compare() | Ratio():
                return self._comparison(condition, depth)
            case Highest():
                return self.operand(condition.pairwise, depth)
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

    def _comparison(self, test: Compare | Ratio, depth: int) -> str:
        if isinstance(test, Ratio):
            # Every summand is a float, so no engine divides integers.
            above, below = self._sum(test.dividend, depth), self._sum(test.divisor, depth)
            total = self.dialect.without_nan(f"({above}) / NULLIF({below}, 0)")
        elif test.feature:
            total = self.columns.value(test.feature)
        else:
            total = self.dialect.without_nan(self._sum(test.terms, depth))
        is_whole = test.bound.is_integer() and abs(test.bound) < _LARGEST_PLAIN_INTEGER
        bound = spell_number(test.bound) if is_whole else float_literal(test.bound)
        if test.relation == "!=":
            return self.dialect.differs(total, bound)
        return f"{total} {test.relation} {bound}"

    def _sum(self, summands: tuple[Summand, ...], depth: int) -> str:
        return " + ".join([self._term(each, depth) for each in summands])

    def _term(self, term: Summand, depth: int) -> str:
        if not isinstance(term, Term):
            return self.dialect.weight(term)
        if isinstance(source := term.source, Score):
            lines = [self._line(line, depth + 1) for line in source.lines]
            base = [self.dialect.weight(source.base)] if source.base or not lines else []
            total = "(" + "\n      + ".join([*base, *lines]) + ")"
            return total if term.weight == 1 else f"{self.dialect.weight(term.weight)} * {total}"
        value = (
            self.columns.value(source)
            if isinstance(source, str)
            else self._indicator(source, depth)
        )
        return f"{self.dialect.weight(term.weight)} * {value}"

    def _line(self, line: Line, depth: int) -> str:
        """Return the points of one line of a score."""
        number = self.dialect.weight
        if isinstance(line, Slope):
            ends = [self.columns.value(line.feature), number(line.knot)][:: line.sign]
            cases: list[tuple[Condition, str]] = [
                (line.test, f"{number(line.points)} * ({' - '.join(ends)})")
            ]
        else:
            cases = [(band.test, number(band.points)) for band in line]
        whens = (f"WHEN {self.condition(test, depth)} THEN {points}" for test, points in cases)
        return "CASE " + "\n             ".join(whens) + " ELSE 0 END"

    def _indicator(self, condition: Condition, depth: int) -> str:
        return self.dialect.indicator(self.condition(condition, depth + 1))


def _chain(operands: list[str], operator: str) -> str:
    """Join operands with an operator, in bracketed groups if there are many."""
    while len(operands) > _LONGEST_CHAIN:
        starts = range(0, len(operands), _LONGEST_CHAIN)
        operands = [f"({operator.join(operands[at : at + _LONGEST_CHAIN])})" for at in starts]
    return operator.join(operands)
