"""Copies a function so that it finds stand-ins for the parts of numpy and pandas that need one.

`np.asarray` and `pd.concat` offer no way to take over their work. Only the copy sees the
stand-ins, so nothing changes for other code in the process.
"""

import builtins
from collections.abc import Mapping
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from .library import stand_in
from .tables import Rows, Trace, Traced

_TAKEN_OVER = {
    np: ("array", "asarray", "c_", "empty", "full", "ones", "zeros"),
    pd: ("DataFrame", "Series", "concat", "cut", "isna", "isnull", "notna", "notnull"),
}
_LIBRARIES = ("numpy", "pandas", "scipy", "sklearn")


def rebound(value: Any, trace: Trace) -> Any:
    """Return what a traced function is to see in the place of a value."""
    if isinstance(value, ModuleType):
        return _Module(value, trace) if value in _TAKEN_OVER else value
    for module, names in _TAKEN_OVER.items():
        if name := next((name for name in names if getattr(module, name) is value), None):
            return _StandIn(value, name, trace)
    if isinstance(value, partial):
        return partial(rebound(value.func, trace), *value.args, **value.keywords)
    if isinstance(value, MethodType) and isinstance(value.__func__, FunctionType):
        return partial(rebound(value.__func__, trace), value.__self__)
    if isinstance(value, FunctionType) and str(value.__module__).split(".")[0] not in _LIBRARIES:
        return lambda *args, **options: _copied(value, trace)(*args, **options)
    return value


def _copied(function: FunctionType, trace: Trace) -> FunctionType:
    def importing(*args: Any, **options: Any) -> Any:
        return rebound(builtins.__import__(*args, **options), trace)

    used = _names_in(function.__code__) & function.__globals__.keys()
    names = function.__globals__ | {n: rebound(function.__globals__[n], trace) for n in used}
    names["__builtins__"] = vars(builtins) | {"__import__": importing, "isinstance": _is_instance}
    cells = tuple(CellType(rebound(c.cell_contents, trace)) for c in function.__closure__ or ())
    copy = FunctionType(function.__code__, names, function.__name__, function.__defaults__, cells)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _is_instance(value: Any, kinds: Any) -> bool:
    if isinstance(kinds, tuple):
        return any(_is_instance(value, kind) for kind in kinds)
    return isinstance(value, kinds.real if isinstance(kinds, _StandIn) else kinds)


def _holds_traced(value: Any) -> bool:
    if isinstance(value, Traced | Rows):
        return True
    parts = value.values() if isinstance(value, Mapping) else value
    return isinstance(value, Mapping | list | tuple) and any(map(_holds_traced, parts))


class _Module:
    def __init__(self, module: ModuleType, trace: Trace) -> None:
        self._module, self._trace = module, trace

    def __getattr__(self, name: str) -> Any:
        return rebound(getattr(self._module, name), self._trace)


class _StandIn:
    """Calls the real function, unless it is given something traced."""

    def __init__(self, real: Any, name: str, trace: Trace) -> None:
        self.real, self._name, self._trace = real, name, trace

    def __call__(self, *args: Any, **options: Any) -> Any:
        if self.real is pd.DataFrame and not args and not options:
            return Traced(self._trace, pd.DataFrame(index=self._trace.index))
        if not _holds_traced([args, options]):
            return self.real(*args, **options)
        return stand_in(self._trace, self._name, None)(*args, **options)

    def __getitem__(self, key: Any) -> Any:
        parts = key if isinstance(key, tuple) else (key,)
        return self(*parts) if _holds_traced(parts) else self.real[key]
