"""Tensors of symbols, and the operations that work on them element by element."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..graph import UnreadableModel
from .builder import Builder
from .elements import Choice, Element, Lookup, Scaled, Values, compared, is_constant, largest


@dataclass(frozen=True, eq=False)
class Tensor:
    """Holds an array of symbols, and the type in which the run-time computes them."""

    builder: Builder
    elements: Values
    dtype: np.dtype[Any]

    def __post_init__(self) -> None:
        if self.dtype.kind not in "biuO" and self.dtype not in (np.float32, np.float64):
            raise UnreadableModel(f"it computes in {self.dtype}, which rounds too much for a proof")
        self.builder.note_type(self.dtype)

    @classmethod
    def of(cls, builder: Builder, elements: Sequence[Element], shape: Any, dtype: Any) -> "Tensor":
        """Arrange a flat list of elements in a shape."""
        array = np.fromiter(elements, object, len(elements)).reshape(shape)
        return cls(builder, array, np.dtype(dtype))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.elements.shape

    @property
    def flat(self) -> list[Element]:
        return list(self.elements.flat)

    def holding(self, elements: Sequence[Element], shape: Any = None) -> "Tensor":
        """Return a tensor of the same type with these elements, by default in the same shape."""
        return Tensor.of(self.builder, elements, self.shape if shape is None else shape, self.dtype)

    def reshaped(self, shape: Any) -> "Tensor":
        """Return the same elements in another shape."""
        return replace(self, elements=self.elements.reshape(shape))

    def moved(self, move: Callable[[Values], Values]) -> "Tensor":
        """Apply a numpy function that only rearranges elements."""
        return replace(self, elements=np.asarray(move(self.elements), object))


Value = Tensor | Values
"""A tensor that depends on the input, or a constant one."""
Binary = Callable[[Any, Any], Any]


def elements_of(value: Value) -> Values:
    """Return a value's symbols, or its constants as an array of objects."""
    return value.elements if isinstance(value, Tensor) else np.asarray(value).astype(object)


def rearranged(move: Callable[..., Sequence[Values]], *values: Value) -> list[Tensor]:
    """Run an operation that only moves elements, by giving it their positions in their place."""
    arrays, start, positions = [elements_of(value) for value in values], 0, []
    for array in arrays:
        positions.append(np.arange(start, start + array.size).reshape(array.shape))
        start += array.size
    pool, like = np.concatenate([array.ravel() for array in arrays]), _first_tensor(values)
    moved = [np.asarray(result).astype(np.intp) for result in move(*positions)]
    return [like.holding(list(pool[at.ravel()]), at.shape) for at in moved]


def tabulated(function: Callable[[Values], Values], x: Tensor) -> Tensor:
    """Run a function on every value that the elements can take, and look its results up.

    The function must treat each element alone, and may add axes after the last one.
    """
    tables = [None if is_constant(each) else required_lookup(x.builder, each) for each in x.flat]
    results = []
    for state in range(max((len(table.values) for table in tables if table), default=1)):
        inputs = [
            table.values[min(state, len(table.values) - 1)] if table else element
            for table, element in zip(tables, x.flat, strict=True)
        ]
        results.append(function(np.array(inputs, x.dtype).reshape(x.shape)))
    stacked = np.stack(results).reshape(len(results), len(tables), -1)
    elements = [
        Lookup(table.key, values[: len(table.values)]) if table else values[0]
        for at, table in enumerate(tables)
        for values in stacked[:, at].T
    ]
    return Tensor.of(x.builder, elements, results[0].shape, stacked.dtype)


def cast(x: Tensor, dtype: Any, convert: Callable[[Values], Values] | None = None) -> Tensor:
    """Change the type. `convert` is the run-time's own cast, for all but numbers to floats."""
    dtype = np.dtype(dtype)
    if dtype == x.dtype:
        return x
    if dtype.kind != "f" or x.dtype.kind == "O":
        return tabulated(convert or (lambda values: values.astype(dtype)), x)

    def converted(element: Element) -> Element:
        if isinstance(element, Scaled):
            return element.then(lambda values: values.astype(dtype), 1, 0)
        if isinstance(element, Lookup):
            return Lookup(element.key, element.values.astype(dtype))
        return dtype.type(element) if is_constant(element) else element

    return Tensor.of(x.builder, list(map(converted, x.flat)), x.shape, dtype)


def arithmetic(operation: Binary, left: Value, right: Value) -> Tensor:
    """Add, subtract, multiply or divide, wherever the result is affine or a table."""
    like = _first_tensor([left, right])
    if like.dtype.kind != "f" and operation is operator.truediv:
        raise UnreadableModel("it divides whole numbers")
    return _elementwise(lambda a, b: _arithmetic(like, operation, a, b), like.dtype, left, right)


def comparison(operation: Binary, left: Value, right: Value) -> Tensor:
    """Compare two values. Unless both are tables, the result can only serve as the answer."""
    like = _first_tensor([left, right])

    def compare(a: Element, b: Element) -> Element:
        if (table := _tabulated(like, operation, a, b)) is not None:
            return table
        if operation in (operator.eq, operator.ne):
            raise UnreadableModel("it tests numbers for equality")
        a, b = (b, a) if operation in (operator.lt, operator.le) else (a, b)
        return compared(a, b, or_equal=operation in (operator.ge, operator.le))

    return _elementwise(compare, np.dtype(np.bool_), left, right)


def where(condition: Value, if_true: Value, otherwise: Value) -> Tensor:
    """Pick between two values by a constant, by a table, or by whether a column is missing."""
    like = _first_tensor([condition, if_true, otherwise])

    def pick(test: Element, a: Element, b: Element) -> Element:
        if is_constant(test):
            return a if test else b
        is_gap_test = isinstance(test, Scaled) and (test.slope, test.offset) == (0, 0)
        if is_gap_test and is_constant(a) and isinstance(b, Scaled) and b.column == test.column:
            if not test.when_missing:
                return b
            if np.isnan(b.when_missing):
                return b.filled(float(a))
        table = _tabulated(replace(like, dtype=otherwise.dtype), np.where, test, a, b)
        if table is None:
            raise UnreadableModel("it picks between values by a test of numbers")
        return table

    return _elementwise(pick, otherwise.dtype, condition, if_true, otherwise)


def is_nan(x: Tensor) -> Tensor:
    """Test for NaN, which only a gap in a column can bring."""

    def test(element: Element) -> Element:
        if isinstance(element, Scaled):
            return element.is_nan()
        table = _tabulated(x, np.isnan, element)
        return False if table is None else table

    return _elementwise(test, np.dtype(np.bool_), x)


def argmax(x: Tensor, axis: int) -> Tensor:
    """Return the position of the first largest element along an axis, which is kept with size 1."""
    rows = np.moveaxis(x.elements, axis, -1)
    choices = [largest(row) for row in rows.reshape(-1, rows.shape[-1])]
    result = Tensor.of(x.builder, choices, (*rows.shape[:-1], 1), np.int64)
    return result.moved(lambda elements: np.moveaxis(elements, -1, axis))


def _first_tensor(values: Sequence[Value]) -> Tensor:
    return next(value for value in values if isinstance(value, Tensor))


def _elementwise(function: Callable[..., Element], dtype: Any, *values: Value) -> Tensor:
    arrays = np.broadcast_arrays(*map(elements_of, values))
    results = list(map(function, *(array.flat for array in arrays)))
    return Tensor.of(_first_tensor(values).builder, results, arrays[0].shape, dtype)


def required_lookup(builder: Builder, element: Element) -> Lookup:
    """Return the element as a table of its values, or raise UnreadableModel."""
    if lookup := builder.as_lookup(element):
        return lookup
    if isinstance(element, Scaled):
        name = builder.inputs.features[element.column].name
        raise UnreadableModel(f"it treats the number {name!r} as a code; see --categorical")
    raise UnreadableModel("it is read only on categories and Booleans")


def _tabulated(like: Tensor, function: Callable[..., Any], *operands: Element) -> Element | None:
    """Apply a function to constants and to tables of one key. Return None for other operands."""
    key: int | Choice | None = None
    arguments = []
    for operand in operands:
        if is_constant(operand):
            arguments.append(np.asarray(operand, like.dtype))
        elif (lookup := like.builder.as_lookup(operand)) and key in (None, lookup.key):
            key = lookup.key
            arguments.append(lookup.values)
        else:
            return None
    with np.errstate(all="ignore"):
        result = np.asarray(function(*arguments))
    return result[()] if key is None else Lookup(key, result)


def _arithmetic(like: Tensor, operation: Binary, a: Element, b: Element) -> Element:
    is_float = like.dtype.kind == "f"
    # A Boolean that is only scaled stays linear, so that an imputer can still fill its gaps.
    if is_float and isinstance(a, Scaled) and is_constant(b):
        constant = like.dtype.type(b)
        return a.then(lambda values: operation(values, constant), *_line(operation, float(b)))
    if is_float and isinstance(b, Scaled) and is_constant(a) and operation is not operator.truediv:
        constant = like.dtype.type(a)
        line = (-1.0, float(a)) if operation is operator.sub else _line(operation, float(a))
        return b.then(lambda values: operation(constant, values), *line)
    if (table := _tabulated(like, operation, a, b)) is not None:
        return table
    if not is_float:
        raise UnreadableModel("it computes with whole numbers, which may overflow")
    if operation in (operator.add, operator.sub):
        return like.builder.weighted_sum((1, a), (1 if operation is operator.add else -1, b))
    if operation is operator.mul and is_constant(a):
        a, b = b, a
    if not is_constant(b):
        raise UnreadableModel("it multiplies or divides by a value that depends on the input")
    return like.builder.weighted_sum((_line(operation, float(b))[0], a))


def _line(operation: Binary, constant: float) -> tuple[float, float]:
    """Return the slope and the offset of `x -> operation(x, constant)`."""
    if not np.isfinite(constant) or (operation is operator.truediv and not constant):
        raise UnreadableModel("some of its numbers are not finite")
    if operation in (operator.add, operator.sub):
        return 1.0, operation(0.0, constant)
    return operation(1.0, constant), 0.0
