"""Tensors of symbols, and the operations that work on them element by element."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..curves import Curve
from ..graph import UnreadableModel
from .builder import Builder
from .curving import curved, filled, gap_test
from .elements import (
    STATES_AT_A_TIME,
    Affine,
    Element,
    Gappy,
    Lookup,
    Scaled,
    Values,
    compared,
    is_constant,
    largest,
    lookups_of,
)
from .trees import Tree, stepped, tree_sums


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
    states, shapes = max((len(table.values) for table in tables if table), default=1), []
    known = [table.values if table else [each] for table, each in zip(tables, x.flat, strict=True)]

    def row(state: int) -> Values:
        inputs = np.array([own[min(state, len(own) - 1)] for own in known], x.dtype)
        shapes.append((result := function(inputs.reshape(x.shape))).shape)
        return result.ravel()

    parts = np.array_split(np.arange(states), -(-states // STATES_AT_A_TIME))
    outputs = lookups_of(np.stack(list(map(row, part))) for part in parts)
    owners = np.repeat(np.arange(len(tables)), len(outputs) // max(1, len(tables))).tolist()
    elements = [
        own.of_column(table.key, len(known[at])) if (table := tables[at]) else own.values[0]
        for at, own in zip(owners, outputs, strict=True)
    ]
    return Tensor.of(x.builder, elements, shapes[0], outputs[0].levels.dtype)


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
            return element.then(lambda values: values.astype(dtype))
        if isinstance(element, Gappy):
            return replace(element, value=converted(element.value))
        return (
            dtype.type(element)
            if is_constant(element)
            else replace(element, is_cast=dtype == np.float32)
        )

    return Tensor.of(x.builder, list(map(converted, x.flat)), x.shape, dtype)


def arithmetic(operation: Binary, left: Value, right: Value) -> Tensor:
    """Add, subtract, multiply or divide."""
    like = _first_tensor([left, right])
    if like.dtype.kind != "f" and operation is operator.truediv:
        raise UnreadableModel("it divides whole numbers")
    found = _elementwise(lambda a, b: _arithmetic(like, operation, a, b), like.dtype, left, right)
    # What is left are sums, and pairs that both depend on the input. Each kind is made at once.
    elements = found.flat
    if places := [at for at, each in enumerate(elements) if isinstance(each, _Sum)]:
        sums = like.builder.weighted_sums([elements[at].terms for at in places])
        for at, total in zip(places, sums, strict=True):
            elements[at] = total
    if places := [at for at, each in enumerate(elements) if isinstance(each, _Pair)]:
        pairs = [(elements[at].left, elements[at].right) for at in places]
        if operation is operator.truediv:
            divisors = {id(b): b for _, b in pairs}
            inverses = curved(like.builder, list(divisors.values()), Curve("power", (-1.0,)))
            inverse_of = dict(zip(divisors, inverses, strict=True))
            pairs = [(a, inverse_of[id(b)]) for a, b in pairs]
        for at, product in zip(places, like.builder.multiply(pairs), strict=True):
            elements[at] = product
    return found.holding(elements)


def comparison(operation: Binary, left: Value, right: Value) -> Tensor:
    """Compare two values. A comparison with NaN is false."""
    like = _first_tensor([left, right])

    def compare(a: Element, b: Element) -> Element:
        if (table := _tabulated(like, operation, a, b)) is not None:
            return table
        is_plain = all(is_constant(each) or isinstance(each, Affine) for each in (a, b))
        if not is_plain or operation in (operator.eq, operator.ne):
            return _tested(like, operation, a, b)
        a, b = (b, a) if operation in (operator.lt, operator.le) else (a, b)
        return compared(a, b, or_equal=operation in (operator.ge, operator.le))

    return _elementwise(compare, np.dtype(np.bool_), left, right)


def where(condition: Value, if_true: Value, otherwise: Value) -> Tensor:
    """Pick between two values by a condition."""
    builder = (like := _first_tensor([condition, if_true, otherwise])).builder

    def pick(test: Element, a: Element, b: Element) -> Element:
        if is_constant(test):
            return a if test else b
        is_gap_test = (
            isinstance(test, Scaled) and (test.slope, test.offset) == (0, 0) and not test.inner
        )
        if is_gap_test and is_constant(a) and isinstance(b, Scaled) and b.column == test.column:
            if not test.when_missing:
                return b
            if np.isnan(b.when_missing):
                return b.filled(float(a))
        table = _tabulated(replace(like, dtype=otherwise.dtype), np.where, test, a, b)
        if table is not None:
            return table
        if isinstance(b, Gappy) and getattr(test, "gaps", None) == b.columns and is_constant(a):
            return filled(builder, b, float(a))
        if builder.present(a)[1] or builder.present(b)[1]:
            raise UnreadableModel("it picks between values of which one may be NaN")
        excess = builder.weighted_sum((1, a), (-1, b))
        return builder.weighted_sum((1, b), (1, builder.multiply([(test, excess)])[0]))

    return _elementwise(pick, otherwise.dtype, condition, if_true, otherwise)


def is_nan(x: Tensor) -> Tensor:
    """Test for NaN, which only a gap in a column can bring."""

    def test(element: Element) -> Element:
        if isinstance(element, Scaled):
            return element.is_nan()
        if isinstance(element, Gappy):
            return gap_test(x.builder, element.columns)
        table = _tabulated(x, np.isnan, element)
        return False if table is None else table

    return _elementwise(test, np.dtype(np.bool_), x)


def argmax(x: Tensor, axis: int) -> Tensor:
    """Return the position of the first largest element along an axis, which is kept with size 1."""
    rows = np.moveaxis(x.elements, axis, -1)
    choices = [largest(row) for row in rows.reshape(-1, rows.shape[-1])]
    result = Tensor.of(x.builder, choices, (*rows.shape[:-1], 1), np.int64)
    return result.moved(lambda elements: np.moveaxis(elements, -1, axis))


def sum_of_trees(
    builder: Builder, inputs: Sequence[Element], trees: Sequence[Tree], base: Any, dtype: Any
) -> Tensor:
    """Return `tree_sums` as one row."""
    return Tensor.of(builder, tree_sums(builder, inputs, trees, base, dtype), (1, -1), dtype)


@dataclass(frozen=True)
class _Pair:
    left: Element
    right: Element


@dataclass(frozen=True)
class _Sum:
    terms: Sequence[tuple[float, Element]]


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
    lookups = {
        at: like.builder.as_lookup(each)
        for at, each in enumerate(operands)
        if not is_constant(each)
    }
    tables = [table for table in lookups.values() if table]
    if len(tables) < len(lookups) or len({table.key for table in tables}) > 1:
        return None
    tables = tables if len(tables) == 1 else [Lookup(table.key, table.values) for table in tables]
    levels = dict(zip(lookups, (table.levels for table in tables), strict=True))
    arguments = [
        levels[at] if at in levels else np.asarray(each, like.dtype)
        for at, each in enumerate(operands)
    ]
    with np.errstate(all="ignore"):
        result = np.asarray(function(*arguments))
    return replace(tables[0], levels=result) if tables else result[()]


def _tested(like: Tensor, operation: Binary, a: Element, b: Element) -> Element:
    """Return the outcome of a comparison as the output of a tree, which is 1 where it holds."""
    if is_constant(a) or is_constant(b):
        value, cut = (b, a) if is_constant(a) else (a, b)
    else:
        value, cut = like.builder.weighted_sum((1, a), (-1, b)), 0.0
    cut = float(like.dtype.type(cut))
    tried = np.array([cut - max(1, abs(cut)), cut, cut + max(1, abs(cut)), np.nan])
    outcomes = operation(cut, tried) if is_constant(a) else operation(tried, cut)
    cuts = [np.nextafter(cut, -np.inf), cut]
    changes = [at for at in (0, 1) if outcomes[at] != outcomes[at + 1]]
    rows = 1.0 * outcomes[[*changes, 2, 3], None]
    return stepped(like.builder, value, [cuts[at] for at in changes], rows, np.float64)[0]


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
        return _Sum([(1, a), (1 if operation is operator.add else -1, b)])
    if operation is operator.mul and is_constant(a):
        a, b = b, a
    if not is_constant(b):
        return _Pair(a, b)
    return _Sum([(_line(operation, float(b))[0], a)])


def _line(operation: Binary, constant: float) -> tuple[float, float]:
    """Return the slope and the offset of `x -> operation(x, constant)`."""
    if not np.isfinite(constant) or (operation is operator.truediv and not constant):
        raise UnreadableModel("some of its numbers are not finite")
    if operation in (operator.add, operator.sub):
        return 1.0, operation(0.0, constant)
    return operation(1.0, constant), 0.0
