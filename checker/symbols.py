"""The symbols that a model is run on, in the place of one row's numbers.

An element of a tensor is a constant, a `Cell` or a `Sum`. Sums are exact, since their weights are
fractions. They leave out the rounding of the run-time.
"""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Context
from fractions import Fraction
from functools import cache, cached_property
from hashlib import sha256
from itertools import count
from typing import Any

import numpy as np

from .curves import EXP, LINE, PRODUCT, RELU, SIGMOID, TANH, Curve
from .document import Unreadable
from .domain import Column, Values

Unit = tuple[Any, int]
"""A column with NUMBER or one of its states, or a layer or a forest with one of its outputs.

A column's NUMBER is 0 where the value is missing. A state is 1 where the column has it, and else 0.
"""
Sum = dict[Unit, Fraction]
NUMBER, ONE = -1, (None, 0)
serial_number = count().__next__


@dataclass(frozen=True, eq=False)
class Layer:
    """Has a unit for each of its sums, which is the function of that sum.

    A PRODUCT multiplies the two units in each sum instead. Those are units of a LINE.
    """

    function: Curve
    sums: list[Sum]
    serial: int = field(default_factory=serial_number)

    @cached_property
    def digests(self) -> list[str]:
        """Return a name for each unit, which two share only if they are computed alike."""
        terms = (sorted((_key(*unit), w) for unit, w in form.items()) for form in self.sums)
        return [digest(self.function, own) for own in terms]


@dataclass(frozen=True, eq=False)
class Choice:
    """Stands for the position of the largest score, and of the first among equal ones."""

    scores: Sequence[Sum]


@dataclass(frozen=True, eq=False)
class Cell:
    """Stands for a function of one column or one choice, which `run` computes as the run-time does.

    `run` takes an array of numbers with NaN for missing, or of positions of states. If the function
    is a line on numbers, `line` holds its exact values at 0, at 1 and where the column is missing.
    Then `run` is monotone, as each of its steps is a rounded sum or product with a constant.
    """

    source: Column | Choice
    run: Callable[[Any], Any]
    line: tuple[Any, ...] | None = None

    @cached_property
    def table(self) -> list[Any]:
        """Return the values by position of a choice or a state, or at false, true and missing."""
        if isinstance(source := self.source, Choice):
            inputs: Any = range(len(source.scores))
        elif source.kind == "category":
            inputs = range(len(source.states))
        elif source.kind == "bool":
            inputs = [0.0, 1.0, math.nan][: 2 + len(source.states)]
        else:
            raise Unreadable(f"it is no line in the number {source.title}")
        return list(self.run(np.array(inputs)).tolist())

    @cached_property
    def sum(self) -> Sum:
        if isinstance(column := self.source, Choice):
            raise Unreadable("it computes with the outcome of a comparison")
        if column.kind == "category":
            return {
                (column, at): _exact(value) for at, value in enumerate(self.table) if value != 0
            }
        at_0, at_1, *in_gap = map(_exact, (self.line or self.table)[: 2 + len(column.states)])
        terms = {ONE: at_0, (column, NUMBER): at_1 - at_0}
        terms |= {(column, at): value - at_0 for at, value in enumerate(in_gap)}
        return {unit: weight for unit, weight in terms.items() if weight}

    @property
    def is_flat(self) -> bool:
        """Tell whether the function is the same for all of the column's numbers."""
        return self.line is not None and self.line[0] == self.line[1]


def _key(owner: Any, at: int) -> str:
    return f"{owner.key} {at}" if isinstance(owner, Column) else owner.digests[at] if owner else ""


def digest(*parts: Any) -> str:
    return sha256(repr(parts).encode()).hexdigest()


def total(terms: Iterable[tuple[Any, Any]]) -> Sum:
    """Return the sum of each weight times its element."""
    result: Sum = {}
    for weight, element in terms:
        if weight == 0 and isinstance(element, dict):
            continue
        factor = _exact(weight)
        for unit, own in as_sum(element).items():
            term = factor if own == 1 else factor * own
            result[unit] = result[unit] + term if unit in result else term
    return {unit: weight for unit, weight in result.items() if weight}


def as_sum(element: Any) -> Sum:
    if isinstance(element, Cell):
        return element.sum
    return element if isinstance(element, dict) else {ONE: _exact(element)}


def minus(left: Any, right: Any) -> Sum:
    return total([(1, left), (-1, right)])


def mapped(function: Callable[..., Any], *operands: Any, line: Any = None) -> Any:
    """Apply a numpy function to constants, and to cells that all have one source."""
    sources = {each.source for each in operands if isinstance(each, Cell)}
    if len(sources) > 1 or any(isinstance(each, dict) for each in operands):
        raise Unreadable("it is read only on single columns")

    def run(inputs: Any) -> Any:
        return function(*(o.run(inputs) if isinstance(o, Cell) else o for o in operands))

    return Cell(sources.pop(), run, line) if sources else np.asarray(run(None)).item()


def arithmetic(operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    """Add, subtract, multiply or divide two elements."""
    cells = [each for each in (left, right) if isinstance(each, Cell)]
    has_sums, is_division = dict in (type(left), type(right)), operation is operator.truediv
    if len(cells) == 1 and not has_sums and not (is_division and cells[0] is right):
        cell, line = cells[0], None
        if _kind(cell) == "f" and cell.line:
            sides: Any = (o.line if o is cell else [_exact(o)] * 3 for o in (left, right))
            line = tuple(map(operation, *sides))
        if _kind(cell) == "f" or not is_division:  # numpy divides whole numbers otherwise
            return mapped(operation, left, right, line=line)
    if any(_kind(cell) != "f" for cell in cells):
        raise Unreadable("it computes with whole numbers, which may overflow")
    if operation in (operator.add, operator.sub):
        return total([(1, left), (operation(0, 1), right)])
    if not is_division and not isinstance(left, Cell | dict):
        left, right = right, left
    return total([(operation(Fraction(1), _exact(right)), left)])


def cast(element: Any, dtype: np.dtype[Any]) -> Any:
    """Change an element's type, but never to or from text."""
    if isinstance(element, dict) and dtype in (np.float32, np.float64):
        return element
    is_text = isinstance(element, str) or (isinstance(element, Cell) and _kind(element) == "O")
    if is_text != (dtype.kind == "O") or (dtype.kind in "fV" and dtype.itemsize < 4):
        raise Unreadable(f"it casts to {dtype}")
    line = getattr(element, "line", None) if dtype.kind == "f" else None
    return mapped(lambda values: np.asarray(values).astype(dtype), element, line=line)


def as_float(element: Any) -> Any:
    """Return an element that is a float as it is, and any other as a float32."""
    is_float = (
        _kind(element) == "f" if isinstance(element, Cell) else type(element) in (float, dict)
    )
    return element if is_float else cast(element, np.dtype(np.float32))


def is_nan(element: Any) -> Any:
    """Test for NaN, which no sum can be."""
    line = getattr(element, "line", None)
    line = line and tuple(int(value != value) for value in line)
    return not isinstance(element, dict) and mapped(np.isnan, element, line=line)


def where(test: Any, if_true: Any, otherwise: Any) -> Any:
    """Pick one of two elements."""
    if not isinstance(test, Cell):
        return if_true if _exact(test) else otherwise
    lines: Any = [o.line if isinstance(o, Cell) else [o] * 3 for o in (if_true, otherwise)]
    line = None
    if test.line and test.is_flat and all(lines):
        line = tuple(lines[not holds][at] for at, holds in enumerate(test.line))
        line = tuple(value if value != value else _exact(value) for value in line)
    if not isinstance(if_true, Cell) and not isinstance(otherwise, Cell):
        raise Unreadable("it picks between constants, whose type it does not follow")
    return mapped(np.where, test, if_true, otherwise, line=line)


def above(left: Any, right: Any, *, or_equal: bool) -> Cell:
    """Return the cell for `left > right`, or for `left >= right`."""
    pair = [as_sum(left), as_sum(right)] if or_equal else [as_sum(right), as_sum(left)]
    return Cell(Choice(pair), lambda at: at == (0 if or_equal else 1))


def activate(function: Curve, elements: Iterable[Any]) -> list[Sum]:
    """Return the units of a new layer. A ReLU of a constant is a constant, and gets none."""
    layer, results = Layer(function, []), []
    for form in map(as_sum, elements):
        if function == RELU and form.keys() <= {ONE}:
            results.append(total([(max(form.get(ONE, 0), 0), 1)]))
        else:
            results.append({(layer, len(layer.sums)): Fraction(1)})
            layer.sums.append(form)
    return results


def products(pairs: list[tuple[Any, Any]]) -> list[Sum]:
    """Multiply pairs. Unless all factors are units of a LINE already, they become such units."""
    given = {id(each): as_sum(each) for pair in pairs for each in pair}
    if any(inside(form, LINE) is None for form in given.values()):
        given = dict(zip(given, activate(LINE, given.values()), strict=True))
    factors = [(given[id(one)], given[id(other)]) for one, other in pairs]
    squares = iter(activate(Curve("power", (2.0,)), [a for a, b in factors if a == b]))
    others = iter(activate(PRODUCT, [a | b for a, b in factors if a != b]))
    return [next(squares if a == b else others) for a, b in factors]


def single_unit(form: Sum, function: Curve) -> tuple[Sum, Fraction, Fraction] | None:
    """For a sum that is `slope * function(inner) + offset`, return inner, slope and offset."""
    if len(units := [unit for unit in form if unit != ONE]) != 1:
        return None
    ((layer, at),) = units
    if not isinstance(layer, Layer) or layer.function != function:
        return None
    return layer.sums[at], form[layer, at], form.get(ONE, Fraction(0))


def inside(form: Sum, function: Curve) -> Sum | None:
    """For a sum that is just `function(inner)`, return inner."""
    found = single_unit(form, function)
    return found[0] if found and found[1] == 1 and found[2] == 0 else None


def before_sigmoid(margin: Sum) -> Sum:
    """Return a sum with the margin's sign that rises with it, from before any final link."""
    for curve in (SIGMOID, TANH, EXP):
        if found := single_unit(margin, curve):
            inner, slope, offset = found
            scale = 2 if curve == TANH else 1  # tanh(z) is 2 sigmoid(2z) - 1
            turn, sign = (scale - 1 - offset / slope) / scale, slope / abs(slope)
            if turn > 0 and (turn < 1 or curve == EXP):
                level = logarithm(turn if curve == EXP else turn / (1 - turn))
                return before_sigmoid(total([(sign * scale, inner), (-sign, level)]))
    return margin


@cache
def logarithm(value: Fraction) -> Sum:
    """Return a logarithm, which is irrational, as a column of its own between two close numbers."""
    if value == 1:
        return {}
    digits = Context(prec=60)  # its division and its logarithm are rounded correctly
    near = float(digits.ln(digits.divide(value.numerator, value.denominator)))
    reach = 2 * math.ulp(near) + 1e-50
    return {(Column("", "number", Values(near - reach, near + reach)), NUMBER): Fraction(1)}


def _kind(cell: Cell) -> str:
    """Return numpy's letter for the type of a cell's values."""
    is_number = isinstance(cell.source, Column) and cell.source.kind != "category"
    return str(cell.run(np.empty(0, float if is_number else int)).dtype.kind)


def _exact(value: Any) -> Fraction:
    if isinstance(value, str | Cell | dict) or not math.isfinite(value):
        raise Unreadable("it needs a constant number, and gets text, NaN or an input")
    return value if isinstance(value, Fraction) else Fraction(value)
