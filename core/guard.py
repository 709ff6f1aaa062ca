"""Keeps track of the files of the running command, so that writing one loses nothing.

Every reader notes its file here, however the file was reached, and every writer asks here first.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from .errors import FileError


@dataclass
class Run:
    """Holds what one command has read, is still to write and has written, as real paths."""

    read: set[str] = field(default_factory=set)
    planned: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    was_interrupted: bool = False


_running: ContextVar[Run | None] = ContextVar("running", default=None)


def current_run() -> Run:
    """Return the running command's record, or outside any command an empty one."""
    return _running.get() or Run()


@contextmanager
def guarded_run() -> Iterator[None]:
    """Treat the block as one command. A command that another one calls is part of that one."""
    token = _running.set(current_run())
    try:
        yield
    finally:
        _running.reset(token)


def note_input(path: str | os.PathLike[str]) -> None:
    """Record that the command reads a file. Raise FileError if it is also to write that file."""
    run, real = current_run(), os.path.realpath(path)
    if real not in run.written:
        for output in run.planned:
            require_distinct(output, path)
        run.read.add(real)


def require_distinct(output: str | os.PathLike[str], source: str | os.PathLike[str]) -> None:
    """Raise FileError if the two are one file, under whatever names."""
    if os.path.isfile(output) and os.path.isfile(source) and os.path.samefile(output, source):
        raise FileError(
            "the output would replace an input; give it another name", source=os.fspath(source)
        )
