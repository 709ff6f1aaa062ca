"""What the functions and methods of numpy and pandas do to traced values."""

from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from ...graph import UnreadableModel
from .tables import Rows, Trace, Traced

FOLDS = {
    "sum": np.add, "mean": np.add, "prod": np.multiply, "max": np.maximum, "amax": np.maximum,
    "min": np.minimum, "amin": np.minimum, "any": np.logical_or, "all": np.logical_and,
}  # fmt: skip


def _real(trace: Trace, value: Any) -> Any:
    """Put the real counterparts in the place of what is traced."""
    if isinstance(value, Traced):
        return value.cells
    if isinstance(value, Rows):
        return value.real
    return type(value)(_real(trace, v) for v in value) if type(value) in (list, tuple) else value


def moved(trace: Trace, function: Any, x: Any, *args: Any, **options: Any) -> Any:
    if function.__name__ == "reset_index" and not options.get("drop"):
        trace.across_rows("uses the labels of its rows")
    if function.__name__ == "join":
        args = (trace.numbers(args[0]), *args[1:])
    if function.__name__ == "get":
        return x[args[0]] if args[0] in x else options.get("default", (*args, None)[1])
    if function.__name__ == "reindex" and "fill_value" in options:
        options["fill_value"] = trace.number(options["fill_value"])
    real = {name: _real(trace, value) for name, value in options.items()}
    return trace.moved(function(_real(trace, x), *_real(trace, args), **real))


def joined(trace: Trace, function: Any, parts: Any, *args: Any, **options: Any) -> Traced:
    if isinstance(parts, Mapping):
        return trace.moved(
            function({k: trace.numbers(v) for k, v in parts.items()}, *args, **options)
        )
    return trace.moved(function(list(map(trace.numbers, parts)), *args, **options))


def built(
    trace: Trace, kind: Any, data: Any = None, *args: Any, dtype: Any = None, **options: Any
) -> Traced:
    """Make an array, a series or a frame."""
    if isinstance(data, Mapping):
        data = {name: trace.numbers(value) for name, value in data.items()}
    elif isinstance(data, Traced):
        data = data.cells if isinstance(data.cells, np.ndarray) else data.cells.copy()
        data = np.array(data) if kind is np.asarray and not isinstance(data, np.ndarray) else data
    elif data is not None:
        data = (
            list(map(trace.numbers, data)) if isinstance(data, list | tuple) else trace.number(data)
        )
    real = {name: _real(trace, value) for name, value in options.items()}
    result = trace.moved(kind(data, *_real(trace, args), **real))
    return result if dtype is None or result.types == {np.dtype(dtype)} else result.cast(dtype)


def array(trace: Trace, x: Any, dtype: Any = None, copy: Any = True) -> Traced:
    return built(trace, np.array if copy else np.asarray, x, dtype=dtype)


def full(trace: Trace, shape: Any, fill_value: Any, dtype: Any = None) -> Traced:
    constant = np.asarray(fill_value, dtype)[()]
    return trace.checked(np.full(_real(trace, shape), trace.numbers(constant)))


def full_like(trace: Trace, x: Traced, fill_value: Any, dtype: Any = None) -> Traced:
    return full(trace, x.cells.shape, fill_value, dtype or np.result_type(*x.types))


def elementwise(trace: Trace, function: Any, x: Any, *others: Any, axis: Any = None) -> Traced:
    if axis in (0, "index") and x.ndim == 2 and getattr(others[0], "ndim", 0) == 1:
        return trace.apply(function, x.T, *others).T  # type: ignore[no-any-return]
    return trace.apply(function, x, *others)


def folded(name: str, x: Traced, axis: Any = None, *, keepdims: bool = False) -> Traced:
    """Combine the columns of each row. pandas leaves gaps out."""
    trace, is_frame = x.trace, isinstance(x.cells, pd.DataFrame)
    axis = 1 if axis == "columns" else axis
    if not isinstance(axis, int) or axis % x.ndim == x.row_axis or x.ndim != 2:
        trace.across_rows(f"takes {name} of a column")
    columns, work = x.own_columns, trace.columns
    if name in ("sum", "mean"):
        columns = [
            work.cast(c, np.float64) if c.dtype.kind != "f" else c
            for c in x.cast(np.result_type(*x.types)).own_columns
        ]
    if is_frame and any(map(work.may_be_nan, columns)):
        if name != "sum":
            trace.refuse(UnreadableModel(f"it takes {name} of columns with gaps; fill those first"))
        columns = [work.filled(column, 0.0) for column in columns]
    like = (
        x.cells.iloc[:, 0].rename(None)
        if is_frame
        else np.take(x.cells, [0] if keepdims else 0, axis)
    )
    parts = [Traced(trace, 0 * like + trace.number(column)) for column in columns]
    result = reduce(partial(trace.apply, FOLDS[name]), parts)
    return trace.apply(np.divide, result, len(parts)) if name == "mean" else result


def dot(trace: Trace, x: Any, weights: Any) -> Traced:
    if isinstance(weights, Traced | pd.Series | pd.DataFrame) or x.ndim != 2 or x.row_axis:
        trace.refuse(
            UnreadableModel("it uses a matrix product other than of its rows with an array")
        )
    if np.ndim(weights) == 1:
        return folded("sum", array(trace, x) * np.asarray(weights), 1)
    return joined(trace, np.column_stack, [dot(trace, x, own) for own in np.transpose(weights)])


def clip(trace: Trace, x: Any, lower: Any = None, upper: Any = None, **ends: Any) -> Any:
    lower, upper = (
        ends.pop(f"a_{n}", ends.pop(n, end)) for n, end in (("min", lower), ("max", upper))
    )
    if ends.pop("axis", 1) not in (1, "columns") or ends:
        trace.refuse(UnreadableModel(f"it uses clip with {next(iter(ends), 'axis')}="))
    for function, end in ((np.maximum, lower), (np.minimum, upper)):
        x = x if end is None else trace.apply(function, x, end)
    return x


def _by_column(x: Traced, settings: Mapping[Any, Any], step: Callable[[Any, Any], Any]) -> Traced:
    result = Traced(x.trace, x.cells.copy())
    for name in [name for name in settings if name in x]:
        result[name] = step(x[name], settings[name])
    return result


def fillna(trace: Trace, x: Traced, value: Any) -> Traced:
    if not isinstance(value, Traced) and isinstance(value, Mapping | pd.Series):
        return _by_column(x, dict(value), partial(fillna, trace))
    return trace.each(trace.columns.filled, x, value)


def astype(trace: Trace, x: Traced, dtype: Any, copy: bool = True) -> Traced:
    if isinstance(dtype, Mapping):
        return _by_column(x, dtype, Traced.cast)
    return x.cast(dtype)


def _on_series(trace: Trace, x: Traced, step: Callable[[Any], Any]) -> Traced:
    """Run a step of pandas that treats each value alone."""

    def run(values: Any) -> Any:
        own = pd.Series(np.ravel(values), dtype=np.asarray(values).dtype)
        return step(own).infer_objects().to_numpy().reshape(np.shape(values))

    return trace.apply(run, x)


def replace(
    trace: Trace, x: Traced, to_replace: Any, value: Any = pd.api.extensions.no_default
) -> Traced:
    if isinstance(to_replace, Mapping):
        if value is not pd.api.extensions.no_default:
            return _by_column(x, to_replace, lambda own, old: replace(trace, own, old, value))
        if any(isinstance(each, Mapping) for each in to_replace.values()):
            return _by_column(x, to_replace, partial(replace, trace))
        to_replace, value = list(to_replace), list(to_replace.values())
    olds = list(to_replace) if np.ndim(to_replace) else [to_replace]
    news, work = list(value) if np.ndim(value) else [value] * len(olds), trace.columns

    def replaced(column: Any) -> Any:
        if work.is_table(column):
            return work.apply(
                lambda v: (
                    pd.Series(np.ravel(v))
                    .replace(olds, news)
                    .infer_objects()
                    .to_numpy()
                    .reshape(np.shape(v))
                ),
                column,
            )
        result = column
        for old, new in zip(olds, news, strict=True):
            if not isinstance(old, str):
                test = (
                    work.apply(np.isnan, column)
                    if pd.isna(old)
                    else work.apply(np.equal, column, old)
                )
                result = work.apply(np.where, test, np.nan if pd.isna(new) else new, result)
        return result

    return trace.each(replaced, x)


def nan_to_num(
    trace: Trace, x: Traced, *, nan: float = 0.0, posinf: Any = None, neginf: Any = None
) -> Traced:
    most = float(np.finfo(np.result_type(*x.types, np.float32)).max)
    news = [nan, most if posinf is None else posinf, -most if neginf is None else neginf]
    return replace(trace, array(trace, x), [np.nan, np.inf, -np.inf], news)


def isin(trace: Trace, x: Traced, values: Any) -> Any:
    if isinstance(values, Traced):
        trace.across_rows("looks for a value among its rows")
    if all(map(trace.columns.is_table, x.own_columns)):
        return _on_series(trace, x, lambda own: own.isin(values))
    tests = [x.isna() if pd.isna(value) else x == value for value in values]
    return reduce(partial(trace.apply, np.logical_or), tests)


def where(trace: Trace, x: Traced, cond: Any, other: Any = np.nan) -> Traced:
    cond, other = (each(x) if callable(each) else each for each in (cond, other))
    return trace.apply(np.where, cond, x, other)


def select(trace: Trace, condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for test, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = trace.apply(np.where, test, choice, default, by_name=False)
    return default


def digitize(trace: Trace, x: Traced, bins: Any, right: bool = False) -> Any:
    if isinstance(bins, Traced) or (np.diff(bins) < 0).any():
        trace.refuse(UnreadableModel("it uses digitize with bins that are not rising constants"))
    x = array(trace, x)
    return len(bins) - sum((x <= end if right else x < end).cast(np.int64) for end in bins)


def cut(trace: Trace, x: Traced, bins: Any, *, labels: Any = None, right: bool = True) -> Any:
    if np.ndim(bins) == 0:
        trace.across_rows("cuts a column by its own range")
    if labels is not False:
        trace.refuse(UnreadableModel("it uses cut, which is read only with labels=False"))
    codes: Any = trace.apply(np.multiply, x, 0.0) + digitize(trace, x, bins, right) - 1
    return trace.apply(np.where, (codes >= 0) & (codes < len(bins) - 1), codes, np.nan)


def assign(trace: Trace, x: Traced, /, **columns: Any) -> Traced:
    result = Traced(trace, x.cells.copy())
    for name, value in columns.items():
        result[name] = value(result) if callable(value) else value
    return result


def insert(trace: Trace, x: Traced, loc: int, column: Any, value: Any) -> None:
    x.cells.insert(loc, column, trace.numbers(value))
    trace.checked(x.cells)


def mapped(trace: Trace, x: Traced, function: Any) -> Traced:
    if isinstance(function, Traced):
        trace.across_rows("looks for a value among its rows")
    if isinstance(function, np.ufunc):
        return trace.apply(function, x)
    return _on_series(trace, x, lambda own: own.map(function))


def select_dtypes(trace: Trace, x: Traced, include: Any = None, exclude: Any = None) -> Any:
    types = {name: pd.Series(dtype=x[name].types.pop()) for name in x}
    return x[list(pd.DataFrame(types).select_dtypes(include, exclude))]


def apply(trace: Trace, x: Traced, function: Any, axis: Any = 0) -> Any:
    if x.ndim == 1:
        return mapped(trace, x, function)
    if axis in (1, "columns"):  # a frame gives its columns by name, as a row gives its values
        return function(Traced(trace, x.cells.copy()))
    return _by_column(x, dict.fromkeys(x.columns), lambda own, _: function(own))


def rounded(trace: Trace, x: Traced, decimals: int = 0) -> Traced:
    return trace.apply(partial(np.round, decimals=decimals) if decimals else np.rint, x)


class Text:
    """Stands for `Series.str`, whose methods treat each value alone but for `cat`."""

    def __init__(self, owner: Traced) -> None:
        self._owner = owner

    def __getattr__(self, name: str) -> Any:
        x = self._owner
        if name == "cat" or not all(map(x.trace.columns.is_table, x.own_columns)):
            x.trace.refuse(UnreadableModel(f"it uses str.{name}, which rulescope does not know"))
        return lambda *args, **options: _on_series(
            x.trace, x, lambda own: getattr(own.str, name)(*args, **options)
        )
