"""Writes a file whole or not at all, and never over an input."""

import itertools
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ..core.errors import FileError, warn
from ..core.guard import current_run, require_distinct
from .paths import FilePath, reason


def plan_outputs(paths: Iterable[FilePath]) -> None:
    """Declare files to write. Raise FileError if one cannot be written, or two are the same."""
    planned: set[str] = set()
    for path in paths:
        require_writable(path)
        if (real := os.path.realpath(path)) in planned and not _is_stream(path):
            raise FileError("two outputs have this name", source=os.fspath(path))
        planned.add(real)
    current_run().planned |= planned


def require_writable(path: FilePath, *, inputs: Iterable[object] = ()) -> None:
    """Raise FileError if `path` cannot be written, has been read, or is one of the `inputs`."""
    destination, source = Path(os.path.realpath(path)), os.fspath(path)
    if os.path.isdir(destination):
        raise FileError("cannot write it: it is a folder", source=source)
    if not os.path.isdir(destination.parent):
        raise FileError("cannot write it: its folder does not exist", source=source)
    _require_no_input(path, inputs)


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` if the block raises nothing.

    After Ctrl-C an earlier file stays, and the new one gets a name beside it.
    """
    destination, run = Path(os.path.realpath(path)), current_run()
    draft = destination.parent / f".rulescope-{os.urandom(6).hex()}.part"
    try:
        if _is_stream(path):
            with open(path, "wb") as stream:
                yield stream
            return
        try:
            with open(draft, "xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            _require_no_input(path)  # only now, since the block may read as it writes
            if destination.exists():
                shutil.copymode(destination, draft)
            actual = destination_of(path)
            draft.replace(real := os.path.realpath(actual))
            run.written.add(real)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(f"cannot write it: {reason(error)}", source=os.fspath(path)) from error
    if actual != os.fspath(path):
        warn(f"Ctrl-C cut the work short, so {path} stays as it was; this result is in {actual}")


def destination_of(path: FilePath) -> str:
    """Return the file that writing to `path` fills: after Ctrl-C a new one, if `path` is taken."""
    run = current_run()
    if not run.was_interrupted or not os.path.isfile(path):
        return os.fspath(path)
    given = Path(path)
    marks = itertools.chain([""], itertools.count(2))
    others = (given.with_name(f"{given.stem}.partial{mark}{given.suffix}") for mark in marks)
    return os.fspath(
        next(
            each
            for each in itertools.chain([path], others)
            if not os.path.lexists(each) or os.path.realpath(each) in run.written
        )
    )


def write(path: FilePath, content: str | bytes) -> None:
    """Replace a file's content in one step. Text is written as UTF-8."""
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def make_folder(path: FilePath) -> None:
    """Create a folder unless it exists, or raise FileError."""
    try:
        Path(path).mkdir(exist_ok=True)
    except OSError as error:
        raise FileError(f"cannot create it: {reason(error)}", source=os.fspath(path)) from error


def _require_no_input(path: FilePath, others: Iterable[object] = ()) -> None:
    for source in (*others, *current_run().read):
        if isinstance(source, str | os.PathLike):
            require_distinct(path, source)


def _is_stream(path: FilePath) -> bool:
    """Tell whether a path is a device or a pipe, which must be written to and not replaced."""
    return os.path.exists(path) and not os.path.isfile(path)
