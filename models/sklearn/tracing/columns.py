"""Applies numpy's elementwise functions to the symbols of whole columns."""

import operator
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ...graph import UnreadableModel
from ...symbolic import nonlinear, tensor
from ...symbolic.builder import Builder
from ...symbolic.chaining import applied, converted
from ...symbolic.curving import filled
from ...symbolic.elements import Choice, Element, Lookup, Scaled, is_constant
from ...symbolic.piecewise import Function, Piecewise
from ...symbolic.splicing import spliced
from ...symbolic.tensor import Tensor
from .poles import Patched, nears_zero, part, root_of, without_fractions

Column = Any
"""A `Piecewise`, a `Patched`, a `Tensor` of one element, or a constant."""

_Varying = Tensor | Piecewise | Patched
_ARITHMETIC = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
}
_COMPARISONS = {
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
}
_WAVES = {np.sin: "sin", np.cos: "cos"}


class Columns:
    """Computes on columns. Steps on one value stay a chain for as long as that has a formula."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self._chains: dict[Tensor, Piecewise] = {}
        self._tensors: dict[Piecewise, Tensor] = {}

    def of(self, element: Element) -> Column:
        """Return the column for an input."""
        if is_constant(element):
            return element
        dtype: Any = np.float64
        if isinstance(element, Lookup):
            dtype = element.values.dtype
        elif isinstance(element, Scaled) and element.is_float32:
            dtype = element.exact(np.ones(1)).dtype
        return Tensor.of(
            self.builder, [element], (), object if np.dtype(dtype).kind == "U" else dtype
        )

    def element(self, column: Column) -> Element:
        """Return the element that a column stands for."""
        value = self._value(column)
        return value.flat[0] if isinstance(value, Tensor) else column

    def is_table(self, column: Column) -> bool:
        """Tell whether a column is a constant, or follows from one category or Boolean."""
        return self._table(column) is not None or not isinstance(column, _Varying)

    def may_be_nan(self, column: Column) -> bool:
        if self.is_table(column):
            return bool(np.any(pd.isna(getattr(self._table(column), "values", column))))
        return bool(self.builder.present(self.element(column))[1])

    def apply(self, function: Function, *columns: Column) -> Column:
        """Apply a function that treats each row alone."""
        if (table := self._tabulated(function, columns)) is not None:
            return table[0]
        function = np.isnan if function is pd.isna else function
        if function is np.where and not isinstance(columns[0], _Varying):
            return columns[1] if columns[0] else columns[2]
        if any(isinstance(each, Patched) for each in columns):
            return self._on_both_parts(partial(self.apply, function), columns)
        if function is np.multiply and columns[0] is columns[1] and columns[0].dtype.kind == "f":
            function, columns = np.square, columns[:1]
        if function in _REWRITTEN:
            return self._run_as(function, columns, _REWRITTEN[function](self.apply, *columns))
        if function is np.power and not isinstance(base := columns[0], _Varying) and base > 0:
            exponent = self.apply(np.multiply, columns[1], float(np.log(base)))
            return self._run_as(function, columns, self.apply(np.exp, exponent))
        columns = _typed(columns, skipped=int(function is np.where))
        if function is np.divide and nears_zero(divisor := self._chain_if_any(columns[1])):
            return self._divided(columns[0], without_fractions(divisor))
        if function is np.log and nears_zero(argument := self._chain_if_any(columns[0])):
            columns = (without_fractions(argument),)
        if function not in _WAVES:
            with suppress(_Apart):
                return self._chained(lambda *chains: applied(function, *chains), columns)
        return self._joined(function, *map(self._value, columns))

    def cast(self, column: Column, dtype: Any) -> Column:
        """Change a column's type."""
        if isinstance(column, Patched):
            return self._on_both_parts(lambda own: self.cast(own, dtype), (column,))
        if self.is_table(column):
            return self.apply(
                lambda x: pd.Series(np.ravel(x)).astype(dtype).to_numpy().reshape(np.shape(x)),
                column,
            )
        if (dtype := np.dtype(dtype)) == column.dtype or dtype.kind == "O":
            return column
        if dtype.kind not in "biuf":
            raise UnreadableModel("it turns a number into text")
        if isinstance(column, Tensor) and column.dtype.kind == "b":
            return tensor.cast(column, dtype if dtype.kind == "f" else np.float64)
        if isinstance(column, Tensor) and dtype.kind == "f":
            return tensor.cast(column, dtype)
        return self._chained(lambda chain: converted(chain, dtype), (column,))

    def _divided(self, top: Column, bottom: Piecewise) -> Column:
        root, at_zero = root_of(bottom), bottom.exact(np.zeros(1))[0]
        is_apart = (
            isinstance(top, _Varying)
            and getattr(self._chain_if_any(top), "root", 0) is not root.root
        )
        if not is_apart or abs(at_zero) > 0:
            return self.apply(np.divide, top, bottom)
        safe = self.apply(np.where, self.apply(np.equal, root, 0.0), 1.0, bottom)
        endless = self.apply(
            np.multiply, self.apply(np.sign, top), self.apply(np.divide, 1.0, at_zero)
        )
        return Patched(root, endless, self.apply(np.divide, top, safe))

    def _on_both_parts(self, step: Callable[..., Column], columns: tuple[Column, ...]) -> Patched:
        root = next(each.root for each in columns if isinstance(each, Patched))
        parts = ([part(each, root, at_zero=side) for each in columns] for side in (True, False))
        return Patched(root, *(step(*own) for own in parts))

    def _chain_if_any(self, column: Column) -> Any:
        with suppress(_Apart):
            return self._chain(column)
        return None

    def _run_as(self, function: Function, columns: tuple[Column, ...], result: Column) -> Column:
        """Let a chain that was written in other functions run the real one, with its rounding."""
        operands = tuple(self._chains.get(c, c) if isinstance(c, Tensor) else c for c in columns)
        roots = {getattr(each, "root", None) for each in operands if not np.isscalar(each)}
        if not isinstance(result, Piecewise) or roots != {result.root}:
            return result
        return replace(result, step=function, operands=operands)

    def _table(self, column: Column) -> Lookup | None:
        lookup = self.builder.as_lookup(column.flat[0]) if isinstance(column, Tensor) else None
        return None if lookup is None or isinstance(lookup.key, Choice) else lookup

    def _tabulated(self, function: Function, columns: tuple[Column, ...]) -> list[Column] | None:
        tables = list(map(self._table, columns))
        keys = {table.key for table in tables if table}
        if len(keys) > 1 or not all(map(self.is_table, columns)):
            return None
        inputs = [
            table.values if table else each for table, each in zip(tables, columns, strict=True)
        ]
        with np.errstate(all="ignore"):
            values = np.asarray(function(*inputs))
        values = values.astype(object) if values.dtype.kind == "U" else values
        return [self.of(Lookup(keys.pop(), values)) if keys else values[()]]

    def _chained(self, step: Callable[..., Piecewise], columns: tuple[Column, ...]) -> Piecewise:
        """Go on with the operands' chain, or start a new one if that follows the step better."""
        operands = list(map(self._chain, columns))
        chains = list(dict.fromkeys(each for each in operands if isinstance(each, Piecewise)))
        if len({chain.root for chain in chains}) > 1:
            raise _Apart
        result = step(*operands)
        if result.is_known and result.slack == max(chain.slack for chain in chains):
            return result
        if not all(np.isfinite(chain.sizes).all() for chain in chains):
            return result  # no element could stand for such an operand
        if len(chains) == 1 and chains[0].step and chains[0].dtype.kind == "f":
            fresh = self._started(self._value(chains[0]))
            return step(*(fresh if each is chains[0] else each for each in operands))
        if len(chains) > 1 and not result.is_known:
            raise _Apart
        return result

    def _chain(self, column: Column) -> Any:
        if not isinstance(column, Tensor):
            return column
        if column.dtype.kind != "f" or self.is_table(column):
            raise _Apart
        return self._started(column)

    def _started(self, value: Tensor) -> Piecewise:
        if value not in self._chains:
            self._chains[value] = Piecewise.of(self.builder, value.flat[0], value.dtype)
        return self._chains[value]

    def _value(self, column: Column) -> Any:
        if isinstance(column, Patched):
            if not np.isfinite(
                getattr(special := column.at_zero, "sizes", special if np.isscalar(special) else 0)
            ).all():
                name = self.builder.inputs.features[column.root.root.element.column].name
                raise UnreadableModel(
                    f"it gives inf or NaN where {name!r} is 0; fill those inside it"
                )
            is_zero = self.apply(np.equal, column.root, 0.0)
            return self._value(self.apply(np.where, is_zero, column.at_zero, column.elsewhere))
        if not isinstance(column, Piecewise):
            return column if isinstance(column, Tensor) else np.asarray(column)
        if column not in self._tensors:
            self._tensors[column] = Tensor.of(self.builder, [spliced(column)], (), column.dtype)
        return self._tensors[column]

    def _joined(self, function: Function, *values: Any) -> Column:
        """Apply a function to values that do not follow from one number."""
        floats = [v.dtype for v in values if v.dtype.kind == "f"]
        dtype = np.result_type(*floats) if floats else np.dtype(np.float64)
        if any(not isinstance(v, Tensor) and v.dtype.kind not in "biuf" for v in values):
            raise UnreadableModel("it computes with text")
        are_flags = all(value.dtype.kind == "b" for value in values)
        numbers = [
            tensor.cast(v, dtype) if isinstance(v, Tensor) else v.astype(dtype) for v in values
        ]
        first, last = numbers[0], numbers[-1]
        if function in _WAVES:
            return nonlinear.activation(first, _WAVES[function], function)
        if function in _COMPARISONS:
            return self._flag(tensor.comparison(_COMPARISONS[function], first, last))
        if function is np.isnan:
            return self._flag(tensor.is_nan(first))
        if are_flags and function is np.logical_not:
            return self._flag(tensor.arithmetic(operator.sub, np.array(1.0), first))
        if are_flags and function in (np.logical_and, np.multiply):
            return self._flag(nonlinear.minimum(first, last))
        if are_flags and function in (np.logical_or, np.add):
            return self._flag(nonlinear.maximum(first, last))
        if are_flags and function is np.logical_xor:
            return self._flag(nonlinear.absolute(tensor.arithmetic(operator.sub, first, last)))
        if function in _ARITHMETIC:
            return tensor.arithmetic(_ARITHMETIC[function], first, last)
        if function in (np.maximum, np.minimum):
            return (nonlinear.maximum if function is np.maximum else nonlinear.minimum)(first, last)
        if function is np.where and values[0].dtype.kind == "b":
            sides = (_if_picked(first, numbers[1], 1), _if_picked(first, last, 0))
            return tensor.where(first, *sides)
        if function is fill:
            gap = tensor.cast(self._flag(tensor.is_nan(first)), dtype)
            rest = first.holding([filled(self.builder, first.flat[0], 0.0)])
            return tensor.arithmetic(
                operator.add, rest, tensor.where(gap, last, np.zeros((), dtype))
            )
        name = getattr(function, "__name__", "a function")
        raise UnreadableModel(f"it takes {name} of several columns, which rulescope does not know")

    def _flag(self, value: Tensor) -> Tensor:
        element = value.flat[0]
        is_choice = isinstance(element, Lookup) and isinstance(element.key, Choice)
        return Tensor.of(
            self.builder, [self.builder.as_affine(element) if is_choice else element], (), bool
        )

    def filled(self, column: Column, value: Column) -> Column:
        """Return a column with another in its gaps."""
        if isinstance(value, _Varying) and not self.is_table(column):
            if not self.may_be_nan(column):
                return column
            return self._joined(fill, self._value(column), self._value(value))
        return (
            self.apply(fill, column, value)
            if self.is_table(column)
            else self.apply(np.where, self.apply(np.isnan, column), value, column)
        )


def fill(values: Any, others: Any) -> Any:
    """Return the values with others in their gaps."""
    return np.where(pd.isna(values), others, values)


class _Apart(UnreadableModel):
    """The operands do not make one chain."""

    def __init__(self) -> None:
        super().__init__("it is read only on numbers from one column")


def _if_picked(test: Tensor, value: Any, outcome: int) -> Any:
    """Return a value without its gaps, if the test has the other outcome in all of those."""
    if not isinstance(value, Tensor) or not isinstance(flag := test.flat[0], Scaled):
        return value
    present, gaps = value.builder.present(value.flat[0])
    is_guarded = gaps == {flag.column} and flag.when_missing == 1 - outcome
    return value.holding([present]) if is_guarded else value


def _typed(columns: tuple[Column, ...], skipped: int) -> tuple[Column, ...]:
    """Give Python's numbers the type of the columns beside them, as numpy does."""
    types = [each.dtype for each in columns[skipped:] if hasattr(each, "dtype")]
    return tuple(
        np.result_type(*types, each).type(each) if type(each) in (bool, int, float) else each
        for each in columns
    )


def _either(do: Callable[..., Column], x: Column, y: Column) -> list[Column]:
    """Return each of two columns with the other in its gaps."""
    return [do(np.where, do(np.isnan, own), other, own) for own, other in ((x, y), (y, x))]


def _box_cox(do: Callable[..., Column], x: Column, power: Any) -> Column:
    if isinstance(power, _Varying):
        raise UnreadableModel("its power depends on the input")
    if power == 0:
        return do(np.log, x)
    return do(np.divide, do(np.subtract, do(np.power, x, power), 1.0), power)


_REWRITTEN: dict[Function, Callable[..., Column]] = {
    np.positive: lambda do, x: x,
    np.fabs: lambda do, x: do(np.absolute, x),
    np.reciprocal: lambda do, x: do(np.divide, 1.0, x),
    np.float_power: lambda do, x, p: do(np.power, x, p),
    np.log2: lambda do, x: do(np.divide, do(np.log, x), float(np.log(2))),
    np.log10: lambda do, x: do(np.divide, do(np.log, x), float(np.log(10))),
    np.exp2: lambda do, x: do(np.power, 2.0, x),
    np.cbrt: lambda do, x: do(np.multiply, do(np.sign, x), do(np.power, do(np.absolute, x), 1 / 3)),
    np.deg2rad: lambda do, x: do(np.multiply, x, np.pi / 180),
    np.radians: lambda do, x: do(np.deg2rad, x),
    np.hypot: lambda do, x, y: do(np.sqrt, do(np.add, do(np.square, x), do(np.square, y))),
    np.fmax: lambda do, x, y: do(np.maximum, *_either(do, x, y)),
    np.fmin: lambda do, x, y: do(np.minimum, *_either(do, x, y)),
    special.boxcox: _box_cox,
    special.boxcox1p: lambda do, x, power: _box_cox(do, do(np.add, x, 1.0), power),
    special.logit: lambda do, p: do(np.subtract, do(np.log, p), do(np.log1p, do(np.negative, p))),
}
