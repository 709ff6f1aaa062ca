"""How hot loops are compiled: once, then cached on disk, and run without Python's lock."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

_SETTINGS = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    return cast(Function, njit(**_SETTINGS)(function))


def reordering_kernel(function: Function) -> Function:
    """May add floats in any order, which lets dot products use vector registers."""
    return cast(Function, njit(**_SETTINGS, fastmath={"reassoc"})(function))
