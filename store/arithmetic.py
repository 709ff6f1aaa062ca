"""Computes and compares the values of Datalog expressions, for many rows at once.

Whole numbers are exact, and all others are float64. Below 2**53, float64 is exact for whole numbers
too, so only larger ones are computed as Python objects.
"""

import math
import operator
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Mask
from ..core.errors import LimitError
from ..logic.conditions import RELATIONS, Relation
from .terms import Arithmetic, Expression, Operator, Variable, canonical_number
from .universe import Column, HerbrandUniverse

Numbers = Any
"""An array of float64 or of Python numbers, with NaN where there is no number."""
EXACT_BELOW = 2.0**53
_NOT_TEXT = -1


class Values(NamedTuple):
    """Holds an expression's value in each row. Where it is text, `texts` has its place in order."""

    numbers: Numbers
    texts: Column | int = _NOT_TEXT

    @property
    def is_text(self) -> Any:
        return self.texts != _NOT_TEXT

    @property
    def is_defined(self) -> Any:
        return (self.numbers == self.numbers) | self.is_text


def evaluate(
    expression: Expression, columns: Mapping[Variable, Column], universe: HerbrandUniverse
) -> Values:
    """Return the value of an expression in each row, or a single value if it has no variables."""
    if isinstance(expression, Arithmetic):
        total = evaluate(expression.first, columns, universe).numbers
        for name, operand in expression.steps:
            total = _apply(name, total, evaluate(operand, columns, universe).numbers)
        return Values(total)
    ids = columns[expression] if isinstance(expression, Variable) else universe.column([expression])
    numbers = universe.values[ids]
    texts = np.where(np.isnan(numbers), ids, np.int32(_NOT_TEXT))
    if (abs(numbers) >= EXACT_BELOW).any():
        exact = np.array([universe.constants[at] for at in ids.tolist()], object)
        numbers = np.where(np.isnan(numbers), np.nan, exact)
    return Values(numbers, texts)


def compare(left: Values, relation: Relation, right: Values) -> Mask:
    """Tell for each row whether both values are defined and stand in this relation."""
    test = RELATIONS[relation]
    with np.errstate(invalid="ignore"):
        by_number = test(left.numbers, right.numbers)
    holds = np.where(left.is_text | right.is_text, test(left.texts, right.texts), by_number)
    return np.asarray(holds & left.is_defined & right.is_defined)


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
