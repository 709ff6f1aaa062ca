"""Keeps a kernel's machine code on disk for as long as none of the source in it has changed.

numba looks only at the kernel's own file. But the code also holds the inner kernels, constants and
tuple types of every module that this file imports, so here the key covers all of those.
"""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, NullCache

_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def cache_for(function: Callable[..., Any]) -> Any:
    """Return numba's cache for a kernel, which keeps nothing if no folder can be written."""
    try:
        return _SourceKeyedCache(function)
    except RuntimeError:  # numba's only way to say that it found no folder
        return NullCache()


class _SourceKeyedCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _digest(Path(function.__code__.co_filename))

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):  # a full disk costs the next run time, and must not end this one
            super().save_overload(*arguments)


@cache
def _digest(module: Path) -> str:
    """Return a hash of a module and of all that it imports from its own package."""
    sources, pending = dict[Path, str](), [module]
    while pending:
        if (path := pending.pop()) not in sources and path.is_file():
            sources[path] = path.read_text("utf-8")
            pending += _imported_by(path, sources[path])
    return hashlib.sha256("\0".join(sources.values()).encode()).hexdigest()


def _imported_by(module: Path, source: str) -> Iterator[Path]:
    """Yield each file that a relative import may mean. Not all of them exist."""
    for dots, dotted, names in _RELATIVE_IMPORT.findall(source):
        place = module.parents[len(dots) - 1].joinpath(*dotted.split("."))
        if place.is_dir():
            yield from (place / f"{name}.py" for name in ["__init__", *re.findall(r"\w+", names)])
        else:
            yield place.with_suffix(".py")
