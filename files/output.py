"""Writes a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ..core.errors import FileError
from .paths import FilePath, reason


def require_writable(path: FilePath, *, inputs: Iterable[object] = ()) -> None:
    """Raise FileError if `path` cannot be written, or is one of the `inputs`.

    Commands call this first, so that they fail before long work.
    """
    destination, source = Path(path), os.fspath(path)
    if destination.is_dir():
        raise FileError("cannot write it: it is a folder", source=source)
    if not destination.resolve().parent.is_dir():
        raise FileError("cannot write it: its folder does not exist", source=source)
    for other in inputs:
        is_file = isinstance(other, str | os.PathLike) and os.path.exists(other)
        if is_file and destination.exists() and destination.samefile(other):  # type: ignore[arg-type]
            raise FileError("the output would replace an input", source=source)


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` if the block raises nothing."""
    destination = Path(path).resolve()
    draft = destination.with_name(f".rulescope-{secrets.token_hex(6)}.part")
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as stream:  # a device or a pipe must not be replaced
                yield stream
            return
        try:
            with open(draft, "xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if destination.exists():
                shutil.copymode(destination, draft)
            draft.replace(destination)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(f"cannot write it: {reason(error)}", source=os.fspath(path)) from error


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
