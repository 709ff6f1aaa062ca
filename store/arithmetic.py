"""Computes and compares the values of Datalog expressions, for many rows at once.

Whole numbers are exact, and all others are float64. Below 2**53, float64 is exact for whole numbers
too, so only larger ones are computed as Python objects.
"""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Mask
from ..core.errors import LimitError
from ..logic.conditions import RELATIONS, Relation
from .functors import FUNCTORS
from .terms import (
    Arithmetic,
    Call,
    Constant,
    Expression,
    Operator,
    Variable,
    arguments_of,
    canonical_number,
    in_order,
    variables_among,
)
from .universe import Column, HerbrandUniverse, require_few_characters

Numbers = Any
"""An array of float64 or of Python numbers, with NaN where there is no number."""
EXACT_BELOW = 2.0**53
_NOT_TEXT = -1
_NO_TEXTS = np.array([_NOT_TEXT])


class Values(NamedTuple):
    """Holds an expression's value in each row.

    Where that is text, `texts` has the constant's number or, in an array of objects, the text.
    """

    numbers: Numbers
    texts: Any = _NO_TEXTS

    @classmethod
    def of(cls, constants: Sequence[Constant | None]) -> "Values":
        """Hold constants that the universe may not know. None stands for no value."""
        numbers = [math.nan if c is None or isinstance(c, str) else c for c in constants]
        is_large = any(abs(number) >= EXACT_BELOW for number in numbers)
        texts = np.array([c if isinstance(c, str) else _NOT_TEXT for c in constants], object)
        return cls(np.array(numbers, object if is_large else float), texts)

    @property
    def is_text(self) -> Any:
        return self.texts != _NOT_TEXT

    @property
    def is_defined(self) -> Any:
        return (self.numbers == self.numbers) | self.is_text

    def constants(self, universe: HerbrandUniverse) -> list[Constant | None]:
        """Return the value in each row, or None where there is none."""
        values: list[Constant | None]
        values = [None if n != n else canonical_number(n) for n in self.numbers.tolist()]
        for row in np.flatnonzero(self.is_text).tolist():
            text = self.texts[row]
            values[row] = text if isinstance(text, str) else universe.constants[text]
        return values


def evaluate(
    expression: Expression, columns: Mapping[Variable, Column], universe: HerbrandUniverse
) -> Values:
    """Return the value of an expression in each row, or a single value if it has no variables."""
    if isinstance(expression, Arithmetic):
        total = evaluate(expression.first, columns, universe).numbers
        for name, operand in expression.steps:
            total = _apply(name, total, evaluate(operand, columns, universe).numbers)
        return Values(total)
    if isinstance(expression, Call):
        return _called(expression, columns, universe)
    ids = columns[expression] if isinstance(expression, Variable) else universe.column([expression])
    numbers = universe.values.take(ids)
    if (abs(numbers) < EXACT_BELOW).all():
        return Values(numbers)
    texts = np.where(np.isnan(numbers), ids, np.int32(_NOT_TEXT))
    if (abs(numbers) >= EXACT_BELOW).any():
        exact = np.array([universe.constants[at] for at in ids.tolist()], object)
        numbers = np.where(np.isnan(numbers), np.nan, exact)
    return Values(numbers, texts)


def compare(left: Values, relation: Relation, right: Values, universe: HerbrandUniverse) -> Mask:
    """Tell for each row whether both values are defined and stand in this relation."""
    test = RELATIONS[relation]
    if left.texts is right.texts is _NO_TEXTS and relation != "!=":
        with np.errstate(invalid="ignore"):
            return np.asarray(test(left.numbers, right.numbers), np.bool_)
    is_spelled = object in (left.texts.dtype, right.texts.dtype)
    is_ranked = universe.texts_are_in_order or relation in ("=", "!=")
    if (is_spelled or not is_ranked) and (left.is_text.any() or right.is_text.any()):
        pairs = _rows([left.constants(universe), right.constants(universe)])
        return np.array([None not in pair and test(*map(in_order, pair)) for pair in pairs])
    with np.errstate(invalid="ignore"):
        by_number = test(left.numbers, right.numbers)
    holds = np.where(left.is_text | right.is_text, test(left.texts, right.texts), by_number)
    return np.asarray(holds & left.is_defined & right.is_defined, np.bool_)


def _called(call: Call, columns: Mapping[Variable, Column], universe: HerbrandUniverse) -> Values:
    """Apply a function in Python, once for each combination of its variables' values."""
    variables = variables_among(arguments_of(call))
    rows = len(columns[variables[0]]) if variables else 1
    keys = universe.pack([columns[variable] for variable in variables], rows)
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    cases = {variable: columns[variable][firsts] for variable in variables}
    operands = [evaluate(each, cases, universe).constants(universe) for each in call.operands]
    function: Any = universe.ordinal if call.function == "ord" else FUNCTORS[call.function]
    results, characters = [], 0
    for row in _rows(operands):
        results.append(result := function(*row))
        characters += len(result) if isinstance(result, str) else 0
        require_few_characters(characters)
    numbers, texts = Values.of(results)
    return Values(numbers[places], texts[places])


def _rows(columns: Sequence[Sequence[Any]]) -> Iterator[tuple[Any, ...]]:
    """Yield the rows of columns. One of a single value has that value in each row."""
    rows = max(map(len, columns))
    return zip(*(c if len(c) == rows else repeat(c[0], rows) for c in columns), strict=True)


def _apply(name: Operator, left: Numbers, right: Numbers) -> Numbers:
    with np.errstate(all="ignore"):
        if left.dtype != object and right.dtype != object:
            result = _ON_FLOATS[name](left, right)
            if name not in ("+", "-", "*"):
                result = np.where(right == 0, np.nan, result)
            if not (abs(result) >= EXACT_BELOW).any():
                return result
        return np.frompyfunc(partial(apply_exactly, name), 2, 1)(left, right)


def apply_exactly(name: Operator, left: float, right: float) -> float:
    """Apply an operator to two numbers. NaN stands for no number, and is what `x / 0` gives."""
    left, right = canonical_number(left), canonical_number(right)
    if right == 0 and name not in ("+", "-", "*"):
        return math.nan
    try:
        return _ON_NUMBERS[name](left, right)
    except OverflowError:
        raise LimitError(f"overflow: a result of {name} is too large for a number") from None


def _ratio(left: float, right: float) -> float:
    """Divide, and give a whole number of any size exactly."""
    is_whole = isinstance(left, int) and isinstance(right, int) and left % right == 0
    return left // right if is_whole else left / right


def _quotient(left: float, right: float) -> float:
    """Divide, and drop the fraction if both numbers are whole."""
    if isinstance(left, int) and isinstance(right, int):
        return (left - _remainder(left, right)) // right
    return left / right


def _remainder(left: float, right: float) -> float:
    """Return the remainder that has the sign of `left`."""
    return abs(left) % abs(right) * (-1 if left < 0 else 1)


def _float_quotient(left: Numbers, right: Numbers) -> Numbers:
    are_whole = (left == np.trunc(left)) & (right == np.trunc(right))
    return np.where(are_whole, left - np.fmod(left, right), left) / right


_ON_NUMBERS: dict[Operator, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _ratio,
    "div": _quotient,
    "\\": _remainder,
    "mod": operator.mod,
}
_ON_FLOATS: dict[Operator, Any] = _ON_NUMBERS | {
    "/": np.divide,
    "div": _float_quotient,
    "\\": np.fmod,
}
