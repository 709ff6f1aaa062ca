"""Tells a path from text given in its place, and opens a user's file."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import cast

from ..core.errors import FileError, errors_in
from ..core.guard import note_input

FilePath = str | os.PathLike[str]


_LONGEST_PATH = 4_096
_OUR_SUFFIXES = (".csv", ".db", ".dl", ".json", ".lark", ".npz", ".onnx", ".pla", ".rules", ".xlsx")
# An operator, a bracket, a quote, a colon that follows no drive letter, or a final full stop.
_SYNTAX = re.compile(r"""[&|()<>="`]|~(?!/)|:(?![/\\])|\.\s*$""")
_FOLDER_OR_SUFFIX = re.compile(r"/|\.[A-Za-z]\w*$")


def is_path(source: object, *, word_is_text: bool = False) -> bool:
    """Tell whether an argument names a file, or is itself rules, Datalog, a theory or a grammar.

    A string that names no existing file is still a path unless it holds the syntax of those
    languages, so that a mistyped name is reported as a missing file. With `word_is_text`, a name
    without a folder or a suffix is text too, since one word is a whole formula.
    """
    if not isinstance(source, str):
        return isinstance(source, os.PathLike)
    if os.path.exists(source):
        return True
    if not 0 < len(source) < _LONGEST_PATH or "\n" in source:
        return False
    if _SYNTAX.search(source):
        return source.lower().endswith(_OUR_SUFFIXES)
    return not word_is_text or bool(_FOLDER_OR_SUFFIX.search(source))


def suffix_of(source: object) -> str:
    """Return a path's suffix in lower case and before any `.gz`, or "" if it is not a path."""
    return Path(str(source).lower().removesuffix(".gz")).suffix if is_path(source) else ""


def is_packed(path: FilePath) -> bool:
    return os.fspath(path).lower().endswith(".gz")


@contextmanager
def opened(path: FilePath, *, unpack: bool = False) -> Iterator[BufferedReader]:
    """Yield a file for reading bytes. Our errors from inside the block get its name.

    With `unpack`, a file whose name ends in `.gz` is read through gzip.
    """
    note_input(path)
    with errors_in(os.fspath(path)):
        try:
            with gzip.open(path) if unpack and is_packed(path) else open(path, "rb") as file:
                yield cast(BufferedReader, file)
        except OSError as error:
            raise FileError(f"cannot read it: {reason(error)}") from error
        except (EOFError, zlib.error) as error:
            raise FileError("cannot unpack it, since it is cut short or damaged") from error


def reason(error: OSError) -> str:
    """Return the system's words for an error, to follow a colon in a message."""
    text = error.strerror or str(error)
    return text[:1].lower() + text[1:]
