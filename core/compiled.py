"""Compiles hot loops with numba: once, cached on disk, and run without Python's lock.

A `kernel` is a function that Python calls. An `inner_kernel` is one that only other kernels call.
Inner kernels compile several times faster, because they have no Python wrapper, no reference
counting, no separate version for each constant argument, and no machine code of their own.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.core import event
from numba.extending import register_jitable

from .effort import Effort
from .figures import counted
from .garbage import collector_paused
from .kernel_cache import cache_for
from .linking import INNER_PIPELINE, KERNEL_PIPELINE

Function = TypeVar("Function", bound=Callable[..., Any])

unsigned = cast(Callable[[Any], int], np.uint64)
"""Makes an index that a kernel need not test for being negative, so loops can be vectorised."""
signed = cast(Callable[[Any], int], np.int64)

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function on its first call from Python, and cache the machine code on disk."""
    compiled = njit(**_OPTIONS, nogil=True, pipeline_class=KERNEL_PIPELINE)(function)
    compiled._cache = cache_for(function)
    return cast(Function, compiled)


def inner_kernel(function: Function) -> Function:
    """Compile a function as part of the kernels that call it. From Python it runs uncompiled.

    It does not count references, so it may neither create an array nor return one.
    """
    return _register_inner(function, _nrt=False, fastmath=False)


def reordering_inner_kernel(function: Function) -> Function:
    """Make an `inner_kernel` that may add floats in any order, to vectorise dot products."""
    return _register_inner(function, _nrt=False, fastmath={"reassoc"})


def allocating_inner_kernel(function: Function) -> Function:
    """Make an `inner_kernel` that counts references, and so may create and return arrays."""
    return _register_inner(function, _nrt=True, fastmath=False)


def _register_inner(function: Function, **options: Any) -> Function:
    register = register_jitable(**_OPTIONS, **options, pipeline_class=INNER_PIPELINE)
    return cast(Function, register(function))


@contextmanager
def compiling(subject: str, effort: Effort) -> Iterator[None]:
    """Report each function that numba compiles in the block, and keep that time off the clock."""
    with (
        event.install_listener("numba:compile", _CompileReporter(subject, effort)),
        event.install_listener("numba:compiler_lock", _ClockStopper(effort)),
    ):
        yield


class _ClockStopper(event.Listener):  # type: ignore[misc]
    """Stops the clock and the collector for as long as numba compiles, or loads its cache."""

    def __init__(self, effort: Effort) -> None:
        self._effort, self._depth, self._stopped = effort, 0, ExitStack()

    def on_start(self, _: event.Event) -> None:
        self._depth += 1
        if self._depth == 1:
            self._stopped.enter_context(self._effort.off_the_clock())
            self._stopped.enter_context(collector_paused())

    def on_end(self, _: event.Event) -> None:
        self._depth -= 1
        if not self._depth:
            self._stopped.close()


class _CompileReporter(event.Listener):  # type: ignore[misc]
    """Passes the number of functions compiled so far to the progress callback."""

    def __init__(self, subject: str, effort: Effort) -> None:
        self._subject, self._effort, self._compiled = subject, effort, 0

    def on_start(self, _: event.Event) -> None:
        done = counted(self._compiled, "function")
        state = f"compiling {self._subject} (first run only), {done} done"
        self._effort.report(0, state)

    def on_end(self, _: event.Event) -> None:
        self._compiled += 1
