"""Writes rules as a Python module with no dependencies."""

import builtins
import inspect
import keyword
import re
from collections.abc import Iterable, Iterator
from itertools import chain, count

from .. import dates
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
)
from ..features import Category, Feature
from ..nodes import Leaf, Split, splits_of
from ..outcomes import Amount, Outcome
from ..ruleset import RuleSet, require_amounts
from ..spelling import FALSE_WORDS, MISSING_WORDS, TRUE_WORDS

# Python refuses 100 levels of indentation, so deeper blocks become functions.
_MOST_INDENTS = 40
_INDENT = "    "
_HEAD = '''"""Rules exported by rulescope. predict(row) takes a dict from column name to value."""

from decimal import Decimal
from numbers import Integral, Real
from types import SimpleNamespace
'''
_READERS = f'''
def _number(value):
    """Return a float64. A missing value becomes NaN, which fails every comparison."""
    word = str(value).strip().lower()
    if word in {MISSING_WORDS!r}:
        return float("nan")
    if word in {TRUE_WORDS!r}:
        return 1.0
    return 0.0 if word in {FALSE_WORDS!r} else float(value)


def _text(value):
    """Return a category as text, or None if it is missing."""
    if isinstance(value, Real) and not isinstance(value, Integral) and float(value).is_integer():
        return str(int(value))
    text = format(value, "f") if isinstance(value, Decimal) else str(value)
    if isinstance(value, Decimal) and "." in text:
        text = text.rstrip("0").removesuffix(".")
    missing = not text or (not isinstance(value, str) and text in ("None", "nan", "<NA>", "NaT"))
    return None if missing else text


def _missing(value):
    return value is None or value != value


def _differs(total, bound):
    return total < bound or total > bound
'''
_AMOUNT_WRITER = """

def _or_none(total):
    return None if _missing(total) else total
"""
_DIVIDER = """

def _ratio(dividend, divisor):
    return dividend / divisor if divisor else float("nan")
"""
_DATE_READER = '''

def _date(value):
    """Return a category that may be a date, in one spelling whichever type holds it."""
    text = _text(value)
    if text and type(value).__name__ == "datetime64":
        text = text.replace("T", " ")
    return text and spell_date(text)
'''


def to_python(rules: RuleSet) -> str:
    """Return the source of a module whose `predict(row)` gives the rules' answer for one row."""
    require_amounts(rules)
    return _Writer(rules).module()


class _Writer:
    """Writes the module. Named parts and blocks that nest too deep become functions."""

    def __init__(self, rules: RuleSet) -> None:
        self.rules = rules
        self.names = identifiers(
            [
                *(f.name for f in rules.used_features),
                *rules.used_concepts,
                *(s.name for s in rules.scores),
            ]
        )
        self.functions = [index for index, split in splits_of(rules.nodes) if split.name]
        self.date_features = {
            test.feature
            for test in rules.parts_in_use
            if isinstance(test, Member) and any(map(dates.has_date, test.values))
        }

    def module(self) -> str:
        lines = [_HEAD, "", "def predict(row: dict):", f"{_INDENT}x = SimpleNamespace()"]
        for feature in self.rules.used_features:
            lines.append(f"{_INDENT}{self._variable(feature.name)} = {self._value(feature)}")
        for name, condition in self.rules.used_concepts.items():
            lines.append(f"{_INDENT}{self._variable(name)} = {self._condition(condition)}")
        lines += [_INDENT + line for score in self.rules.scores for line in self._score(score)]
        if self.rules.domain != TRUE:
            lines.append(f"{_INDENT}if {self._condition(Not(self.rules.domain))}:")
            lines.append(f"{_INDENT * 2}return None")
        lines += self._block(0, 1, opens_function=False)
        for index in self.functions:  # grows while deep blocks are met
            lines += ["", "", f"def _part_{index}(x):", *self._block(index, 1, opens_function=True)]
        module = "\n".join([*lines, "", _READERS])
        if self.rules.target.is_number:
            module += _AMOUNT_WRITER
        if any(isinstance(test, Ratio) for test in self.rules.parts_in_use):
            module += _DIVIDER
        if self.date_features:
            _, _, source = inspect.getsource(dates).split('"""', 2)  # without its docstring
            module += _DATE_READER + source
        return module

    def _value(self, feature: Feature) -> str:
        """Return the expression that reads a feature from the row."""
        name = feature.name
        cell = f"row.get({name!r})" if feature.or_missing else f"row[{name!r}]"
        if not isinstance(feature, Category):
            return f"_number({cell})"
        return f"_date({cell})" if name in self.date_features else f"_text({cell})"

    def _score(self, score: Score) -> Iterator[str]:
        """Yield the lines that add up a score."""
        total = self._variable(score.name)
        yield f"{total} = {score.base!r}"
        for line in score.lines:
            if isinstance(line, Slope):
                ends = [self._variable(line.feature), repr(line.knot)][:: line.sign]
                units = f"({' - '.join(ends)})" if line.side else ends[0]
                yield f"if {self._condition(line.test)}:"
                yield f"{_INDENT}{total} += {line.points!r} * {units}"
                continue
            for at, band in enumerate(line):
                yield f"{'elif' if at else 'if'} {self._condition(band.test)}:"
                yield f"{_INDENT}{total} += {band.points!r}"

    def _block(self, index: int, depth: int, *, opens_function: bool) -> Iterator[str]:
        """Yield the lines of the block at node `index`, indented `depth` times."""
        indent = _INDENT * depth
        while isinstance(node := self.rules.nodes[index], Split):
            if not opens_function and (node.name or depth > _MOST_INDENTS):
                if not node.name:
                    self.functions.append(index)
                yield f"{indent}return _part_{index}(x)"
                return
            yield f"{indent}if {self._condition(node.test)}:"
            yield from self._block(node.then, depth + 1, opens_function=False)
            index, opens_function = node.otherwise, False
        assert isinstance(node, Leaf)
        yield f"{indent}return {self._outcome(node.label)}"

    def _outcome(self, outcome: Outcome) -> str:
        if not isinstance(outcome, Amount):
            return repr(outcome)
        total = self._sum((outcome.constant, *outcome.terms))
        return f"_or_none({total})" if outcome.terms else total

    def _condition(self, condition: Condition) -> str:
        match condition:
            case Constant(value):
                return repr(value)
            case Flag(feature):
                return f"{self._variable(feature)} == 1"
            case Concept(name):
                return self._variable(name)
            case Missing(feature):
                return f"_missing({self._variable(feature)})"
            case Member(feature, (only,), False):
                return f"{self._variable(feature)} == {dates.spell_date(only)!r}"
            case Member(feature, values, excluded):
                spelled = tuple(map(dates.spell_date, values))
                listed = (*spelled, None) if excluded else spelled
                return f"{self._variable(feature)} {'not in' if excluded else 'in'} {listed!r}"
            case Compare(terms, relation, bound):
                return _comparison(self._sum(terms), relation, bound)
            case Ratio(dividend, divisor, relation, bound):
                ratio = f"_ratio({self._sum(dividend)}, {self._sum(divisor)})"
                return _comparison(ratio, relation, bound)
            case Highest():
                return self._operand(condition.pairwise)
            case Not(item):
                return f"not {self._operand(item)}"
            case And(items):
                return " and ".join(map(self._operand, items))
            case Or(items):
                return " or ".join(map(self._operand, items))
            case Count(quantifier, count, items):
                tests = ", ".join(map(self._condition, items))
                return f"[{tests}].count(True) {_operator(QUANTIFIERS[quantifier])} {count}"

    def _operand(self, condition: Condition) -> str:
        text = self._condition(condition)
        return f"({text})" if isinstance(condition, And | Or) else text

    def _sum(self, summands: Iterable[Summand]) -> str:
        return " + ".join([self._term(s) if isinstance(s, Term) else repr(s) for s in summands])

    def _term(self, term: Term) -> str:
        if not isinstance(source := term.source, str | Score):
            return f"{term.weight!r} * ({self._condition(source)})"
        variable = self._variable(source if isinstance(source, str) else source.name)
        return variable if term.weight == 1 else f"{term.weight!r} * {variable}"

    def _variable(self, name: str) -> str:
        return f"x.{self.names[name]}"


def _comparison(number: str, relation: Relation, bound: float) -> str:
    if relation == "!=":
        return f"_differs({number}, {bound!r})"
    return f"{number} {_operator(relation)} {bound!r}"


def _operator(relation: Relation) -> str:
    return "==" if relation == "=" else relation


def identifiers(names: Iterable[str], reserved: Iterable[str] = ()) -> dict[str, str]:
    """Map each name to a distinct ASCII identifier that resembles it and shadows no other."""
    taken = {*keyword.kwlist, *dir(builtins), *reserved}
    chosen = {}
    for name in names:
        stem = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")
        if not stem[:1].isalpha():
            stem = f"x_{stem}".rstrip("_")
        candidates = chain([stem], (f"{stem}_{number}" for number in count(2)))
        chosen[name] = next(candidate for candidate in candidates if candidate not in taken)
        taken.add(chosen[name])
    return chosen
