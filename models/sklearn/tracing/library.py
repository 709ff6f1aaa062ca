"""The functions and methods of numpy and pandas that can be traced. All others are refused."""

from collections.abc import Callable
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from ...graph import UnreadableModel
from . import methods
from .tables import Trace, Traced

_ACROSS_ROWS = """
    argsort average bfill corr count cummax cummin cumprod cumsum describe diff drop_duplicates
    dropna duplicated ewm expanding ffill flip groupby head idxmax idxmin interpolate median merge
    mode nanmax nanmean nanmedian nanmin nanpercentile nanquantile nanstd nansum nlargest nunique
    pct_change percentile ptp quantile rank roll rolling sample shift size sort sort_index
    sort_values std tail unique value_counts var
""".split()  # noqa: SIM905
_MOVING_METHODS = """
    add_prefix add_suffix copy drop filter flatten get join pop ravel reindex rename reset_index
    reshape set_axis squeeze to_frame transpose
""".split()  # noqa: SIM905
_MOVING_FUNCTIONS = """
    atleast_1d atleast_2d copy delete expand_dims ravel reshape squeeze transpose
""".split()  # noqa: SIM905
_JOINING = ("column_stack", "concatenate", "hstack", "stack", "vstack")
_UFUNCS = {
    "abs": np.absolute, "add": np.add, "sub": np.subtract, "subtract": np.subtract,
    "mul": np.multiply, "multiply": np.multiply, "div": np.divide, "divide": np.divide,
    "truediv": np.divide, "pow": np.power, "eq": np.equal, "ne": np.not_equal, "lt": np.less,
    "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal, "isna": pd.isna,
    "isnull": pd.isna,
}  # fmt: skip


def stand_in(trace: Trace, name: str, owner: Traced | None) -> Any:
    """Return what stands in for a method of `owner`, or else for a function of numpy or pandas."""
    if name in _ACROSS_ROWS:
        trace.across_rows(f"takes {name}")
    if owner is not None and name == "str":
        return methods.Text(owner)
    found: Callable[..., Any] | None
    if name in (_MOVING_FUNCTIONS if owner is None else _MOVING_METHODS):
        found = partial(
            methods.moved, trace, getattr(np if owner is None else type(owner.cells), name)
        )
    elif name in _JOINING and owner is None:
        found = partial(methods.joined, trace, getattr(np, name))
    elif name in _UFUNCS:
        found = partial(methods.elementwise, trace, _UFUNCS[name])
    elif name in methods.FOLDS:
        found = partial(methods.folded, name)
    else:
        found = (_FUNCTIONS if owner is None else _METHODS).get(name) or _BOTH.get(name)
        found = found and partial(found, trace)
    if found is None:
        trace.refuse(UnreadableModel(f"it uses {name}, which rulescope does not know"))

    def call(*args: Any, **options: Any) -> Any:
        args = args if owner is None else (owner, *args)
        in_place = options.pop("inplace", False)
        try:
            signature(found).bind(*args, **options)
        except TypeError as error:
            trace.refuse(UnreadableModel(f"it uses {name} in a way that is not known ({error})"))
        result = found(*args, **options)
        return (args[0].become(result), None)[1] if in_place else result

    return call


_Table = dict[str, Callable[..., Any]]
_BOTH: _Table = {
    "clip": methods.clip,
    "dot": methods.dot,
    "isin": methods.isin,
    "round": methods.rounded,
    "notna": lambda trace, x: ~trace.apply(pd.isna, x),
    "notnull": lambda trace, x: ~trace.apply(pd.isna, x),
}
_METHODS: _Table = {
    "apply": methods.apply,
    "assign": methods.assign,
    "astype": methods.astype,
    "between": lambda _, x, left, right: (x >= left) & (x <= right),
    "fillna": methods.fillna,
    "insert": methods.insert,
    "items": lambda _, x: [(name, x[name]) for name in x],
    "map": methods.mapped,
    "mask": lambda trace, x, cond, other=np.nan: methods.where(
        trace, x, ~(cond(x) if callable(cond) else cond), other
    ),
    "pipe": lambda _, x, function, *args, **options: function(x, *args, **options),
    "replace": methods.replace,
    "select_dtypes": methods.select_dtypes,
    "to_numpy": lambda trace, x, dtype=None, copy=True: methods.array(trace, x, dtype),
    "where": methods.where,
}
_FUNCTIONS: _Table = {
    "DataFrame": lambda trace, *args, **options: methods.built(
        trace, pd.DataFrame, *args, **options
    ),
    "Series": lambda trace, *args, **options: methods.built(trace, pd.Series, *args, **options),
    "append": lambda trace, x, more, axis: methods.joined(trace, np.concatenate, [x, more], axis),
    "around": methods.rounded,
    "array": methods.array,
    "asarray": lambda trace, x, dtype=None: methods.array(trace, x, dtype, copy=False),
    "c_": lambda trace, *parts: methods.joined(trace, np.column_stack, parts),
    "concat": lambda trace, objs, **options: methods.joined(trace, pd.concat, objs, **options),
    "cut": methods.cut,
    "digitize": methods.digitize,
    "empty": lambda trace, shape, dtype=float: methods.full(trace, shape, np.nan, dtype),
    "empty_like": lambda trace, x, dtype=None: methods.full_like(trace, x, np.nan, dtype),
    "full": methods.full,
    "full_like": methods.full_like,
    "nan_to_num": methods.nan_to_num,
    "ndim": lambda _, x: x.ndim,
    "ones": lambda trace, shape, dtype=float: methods.full(trace, shape, 1, dtype),
    "ones_like": lambda trace, x, dtype=None: methods.full_like(trace, x, 1, dtype),
    "select": methods.select,
    "shape": lambda _, x: x.shape,
    "where": lambda trace, test, x, y: trace.apply(np.where, test, x, y, by_name=False),
    "zeros": lambda trace, shape, dtype=float: methods.full(trace, shape, 0, dtype),
    "zeros_like": lambda trace, x, dtype=None: methods.full_like(trace, x, 0, dtype),
}
