"""Stands in for an array, a series or a frame, and notes what is done to its columns.

It holds a real one whose cells are the numbers of columns. So numpy and pandas themselves select,
join, align and broadcast, and a result is accepted if all of its rows are still alike.
"""

from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ...graph import UnreadableModel
from ...symbolic.builder import Builder
from ...symbolic.piecewise import Function
from .columns import Column, Columns

_SAME: dict[Function, Function] = {
    np.invert: np.logical_not,
    np.bitwise_and: np.logical_and,
    np.bitwise_or: np.logical_or,
    np.bitwise_xor: np.logical_xor,
}
_OPERATORS = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide, "pow": np.power,
    "floordiv": np.floor_divide, "mod": np.remainder, "and": np.bitwise_and, "or": np.bitwise_or,
    "xor": np.bitwise_xor, "lt": np.less, "le": np.less_equal, "gt": np.greater,
    "ge": np.greater_equal, "eq": np.equal, "ne": np.not_equal, "matmul": np.matmul,
    "neg": np.negative, "pos": np.positive, "abs": np.absolute, "invert": np.invert,
}  # fmt: skip


class AcrossRows(UnreadableModel):
    """The function does not treat each row alone, or in one way."""


class Trace:
    """Holds the columns of one run, and its first refusal, which the function may have caught.

    `known` has, by name, what stands in for each function and method.
    """

    def __init__(
        self, builder: Builder, width: int, known: Callable[["Trace", str, Any], Any]
    ) -> None:
        self.columns, self.known = Columns(builder), known
        self.rows = 101 if width != 101 else 103  # so that the axis of the rows shows in a shape
        self.index = pd.Index([f"row {at}" for at in range(self.rows)])  # which no new index equals
        self.refusal: UnreadableModel | None = None
        self.held: list[Column] = []

    def refuse(self, error: UnreadableModel) -> NoReturn:
        self.refusal = self.refusal or error
        raise error

    def across_rows(self, what: str) -> NoReturn:
        self.refuse(AcrossRows(f"it {what}, so that a row's result can depend on other rows"))

    def number(self, column: Column) -> float:
        self.held.append(column)
        return len(self.held) - 1.0

    def numbers(self, value: Any) -> Any:
        """Return the numbers for a traced value, or for constants in the same container."""
        if isinstance(value, Traced):
            return value.cells
        if isinstance(value, Rows):
            value.refuse()
        if np.ndim(value) == 0:
            return self.number(value)
        values = np.asarray(value)
        return _like(value, np.reshape([self.number(v) for v in values.flat], values.shape))

    def checked(self, cells: Any) -> "Traced":
        """Return numbers as a traced value, if they are the same in all rows."""
        values = np.asarray(cells, np.float64)
        if values.shape.count(self.rows) != 1 or np.isnan(values).any():
            self.across_rows("drops, adds or realigns rows")
        by_row = np.moveaxis(values, values.shape.index(self.rows), 0)
        if (by_row != by_row[0]).any():
            self.across_rows("mixes rows")
        return Traced(self, cells)

    def moved(self, cells: Any) -> "Traced":
        """Do as `checked`, and give all columns of an array one type, as numpy does."""
        result = self.checked(cells)
        if isinstance(cells, np.ndarray) and len(result.types) > 1:
            return result.cast(np.result_type(*result.types))
        return result

    def each(self, step: Callable[..., Column], *operands: Any, by_name: bool = True) -> "Traced":
        """Run a step on the columns that broadcasting brings together."""
        cells = list(map(self.numbers, operands))
        if not by_name:
            cells = list(map(np.asarray, cells))
        zero = sum(0 * each for each in cells)
        like = np.asarray(self.checked(zero).cells)
        axis = like.shape.index(self.rows)
        rows = [np.take(self.checked(zero + each).cells.__array__(), [0], axis) for each in cells]
        try:
            made = [
                self.number(step(*(self.held[int(at)] for at in together)))
                for together in zip(*(row.flat for row in rows), strict=True)
            ]
        except UnreadableModel as error:
            self.refuse(error)
        return Traced(self, _like(zero, np.reshape(made, rows[0].shape) + like))

    def apply(self, function: Function, *operands: Any, by_name: bool = True) -> "Traced":
        """Apply an elementwise function."""
        if function is np.matmul:
            return self.known(self, "dot", None)(*operands)  # type: ignore[no-any-return]
        function = _SAME.get(function, function)
        return self.each(
            lambda *own: self.columns.apply(function, *own), *operands, by_name=by_name
        )


class Rows:
    """Stands for the number of rows or for their index, which may only be passed on."""

    def __init__(self, trace: Trace, real: Any) -> None:
        self.trace, self.real = trace, real

    def refuse(self, *_: Any, **__: Any) -> NoReturn:
        self.trace.across_rows("uses the number or the labels of its rows")

    __index__ = __bool__ = __iter__ = __len__ = __array__ = __getitem__ = __float__ = refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __getattr__ = refuse


class Traced:
    """Stands for an array, a series or a frame."""

    __pandas_priority__ = 10_000
    trace: Trace
    cells: Any

    def __init__(self, trace: Trace, cells: Any) -> None:
        vars(self).update(trace=trace, cells=cells)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return type(self.cells)  # for `isinstance`

    @property
    def row_axis(self) -> int:
        return int(self.cells.shape.index(self.trace.rows))

    @property
    def own_columns(self) -> list[Column]:
        row = np.take(np.asarray(self.cells), 0, self.row_axis)
        return [self.trace.held[int(at)] for at in np.ravel(row)]

    @property
    def types(self) -> set[Any]:
        types = (
            getattr(each, "dtype", np.asarray(each).dtype)
            if np.isscalar(each) or each is None
            else each.dtype
            for each in self.own_columns
        )
        return {np.dtype(object) if each.kind == "U" else each for each in types}

    def cast(self, dtype: Any) -> "Traced":
        return self.trace.each(lambda column: self.trace.columns.cast(column, dtype), self)

    def become(self, other: "Traced") -> "Traced":
        """Take on other values in place, which an array shares with its views."""
        if isinstance(self.cells, np.ndarray):
            self[...] = other
        else:
            vars(self)["cells"] = other.cells
        return self

    def __getattr__(self, name: str) -> Any:
        cells = self.cells
        if name == "str" and isinstance(cells, pd.Series):
            return self.trace.known(self.trace, name, self)
        if name.startswith("_") or not hasattr(cells, name):
            raise AttributeError(name)
        if name in ("ndim", "columns", "name", "keys"):
            return getattr(cells, name)
        if name == "shape":
            return tuple(Rows(self.trace, n) if n == self.trace.rows else n for n in cells.shape)
        if name == "index":
            return Rows(self.trace, cells.index)
        if name in ("T", "values"):
            return self.trace.moved(np.array(cells) if name == "values" else cells.T)
        if name in ("loc", "iloc"):
            return _Indexer(self, name)
        if not hasattr(type(cells), name):
            return self[name]
        return self.trace.known(self.trace, name, self)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("columns", "name"):
            setattr(self.cells, name, value)
        elif name in getattr(self.cells, "columns", ()):
            self[name] = value
        else:
            self.trace.refuse(UnreadableModel(f"it sets {name!r}, which rulescope does not know"))

    def __getitem__(self, key: Any) -> Any:
        return _Indexer(self, "")[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        _Indexer(self, "")[key] = value

    def __delitem__(self, key: Any) -> None:
        del self.cells[key]
        self.trace.checked(self.cells)

    def __iter__(self) -> Iterator[Any]:
        if isinstance(self.cells, pd.DataFrame) and self.row_axis == 0:
            return iter(self.cells)
        if self.row_axis == 0:
            self.trace.refuse(UnreadableModel("it loops over its rows"))
        return (self[at] for at in range(len(self.cells)))

    def __contains__(self, key: Any) -> bool:
        if not isinstance(self.cells, pd.DataFrame):
            self.trace.across_rows("looks for a value among its rows")
        return key in self.cells

    def __len__(self) -> int:
        self.trace.across_rows("takes len")

    def __bool__(self) -> bool:
        self.trace.refuse(AcrossRows("it branches on a value; np.where can be read"))

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        self.trace.refuse(UnreadableModel("it hands its columns to code that cannot be followed"))

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        out, dtype = options.pop("out", (None,))[0], options.pop("dtype", None)
        mask = options.pop("where", None) if out is not None else None
        if method != "__call__" or options or ufunc.nout > 1 or not isinstance(out, Traced | None):
            how = f"{ufunc.__name__}.{method}" if method != "__call__" else ufunc.__name__
            how += f" with {next(iter(options))}=" if options else ""
            self.trace.refuse(UnreadableModel(f"it uses {how}, which rulescope does not know"))
        result = self.trace.apply(ufunc, *operands)
        result = result if dtype is None else result.cast(dtype)
        result = result if mask is None else self.trace.apply(np.where, mask, result, out)
        return result if out is None else out.become(result)

    def __array_function__(self, function: Any, _: Any, args: Any, options: Any) -> Any:
        return self.trace.known(self.trace, function.__name__, None)(*args, **options)

    def __round__(self, digits: int = 0) -> Any:
        return self.round(digits)


def _add_operators() -> None:
    for name, function in _OPERATORS.items():

        def forward(self: Traced, *other: Any, function: Any = function) -> Traced:
            return self.trace.apply(function, self, *other)

        def backward(self: Traced, other: Any, function: Any = function) -> Traced:
            return self.trace.apply(function, other, self)

        def in_place(self: Traced, other: Any, function: Any = function) -> Traced:
            return self.become(self.trace.apply(function, self, other))

        for prefix, method in (("", forward), ("r", backward), ("i", in_place)):
            setattr(Traced, f"__{prefix}{name}__", method)


_add_operators()


class _Indexer:
    """Selects and assigns by `[]`, `loc` or `iloc`. A key takes all rows, or assigns by a mask."""

    def __init__(self, owner: Traced, kind: str) -> None:
        self._owner, self._trace = owner, owner.trace
        self._real = getattr(owner.cells, kind) if kind else owner.cells
        self._is_by_column = not kind and isinstance(owner.cells, pd.DataFrame)

    def __getitem__(self, key: Any) -> Traced:
        self._require_all_rows(key)
        return self._trace.checked(self._real[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        first, *rest = key if isinstance(key, tuple) and key else (key,)
        if isinstance(first, Traced):
            if first.types != {np.dtype(bool)} or isinstance(value, Traced) or np.ndim(value):
                self._trace.across_rows("picks rows")
            key = (slice(None), *rest) if rest else slice(None)
            old = self[key]
            mask = np.asarray(first.cells).reshape(
                first.cells.shape + (1,) * (old.ndim - first.ndim)
            )
            value = self._trace.apply(
                np.where, Traced(self._trace, mask), value, old, by_name=False
            )
        self._require_all_rows(key)
        cells, types = self._owner.cells, self._owner.types
        self._real[key] = self._trace.numbers(value)
        self._trace.checked(cells)
        if isinstance(cells, np.ndarray) and self._owner.types != types:
            cells[...] = self._owner.cast(np.result_type(*types)).cells

    def _require_all_rows(self, key: Any) -> None:
        parts = list(key) if isinstance(key, tuple) else [key]
        if any(isinstance(part, Traced | Rows) for part in parts):
            self._trace.across_rows("picks rows")
        if self._is_by_column and not isinstance(key, slice):
            return
        parts, rank = [part for part in parts if part is not None], self._owner.cells.ndim
        at = next((at for at, part in enumerate(parts) if part is ...), len(parts))
        given = [*parts[:at], *parts[at + 1 :]]
        given[at:at] = [slice(None)] * (rank - len(given))
        part = given[self._owner.row_axis]
        if not isinstance(part, slice) or part != slice(None):
            self._trace.across_rows("picks rows")


def _like(container: Any, values: Any) -> Any:
    if isinstance(container, pd.DataFrame):
        return pd.DataFrame(values, container.index, container.columns)
    if isinstance(container, pd.Series):
        return pd.Series(values, container.index, name=container.name)
    return values
