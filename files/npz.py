"""Saves models as arrays in an npz file, with a JSON header that names their kind and version."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import numpy.typing as npt

from ..core import limits
from ..core.errors import ModelError
from .output import replacing
from .paths import FilePath, opened

Arrays = Mapping[str, npt.NDArray[Any]]

_DAMAGE = (
    ArithmeticError, AttributeError, EOFError, LookupError, MemoryError, RuntimeError, TypeError,
    ValueError, zipfile.BadZipFile, zlib.error,
)  # fmt: skip


def holds_arrays(path: FilePath) -> bool:
    """Tell whether a file is a saved model, by its suffix or else by its first entry."""
    if Path(path).suffix.lower() == ".npz" or not Path(path).is_file():
        return Path(path).suffix.lower() == ".npz"
    with opened(path) as file:
        return file.read(40)[30:] == b"header.npy"


def holds_foreign_arrays(path: FilePath) -> bool:
    """Tell whether a file is a whole npz file without our header."""
    try:
        with opened(path) as file:
            return "header.npy" not in zipfile.ZipFile(file).namelist()
    except _DAMAGE:
        return False


def read_arrays(path: FilePath) -> Arrays:
    """Return the arrays of any npz file, or raise ModelError."""
    with opened(path) as file:
        try:
            return dict(_loaded(file))
        except _DAMAGE as error:
            cause = "this is not an npz file of numbers and text; save names with dtype=str"
            raise ModelError(cause) from error


def _loaded(file: BinaryIO) -> Any:
    if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > limits.UNPACKED_BYTES:
        raise ModelError(f"unpacked, it passes the limit of {limits.UNPACKED_BYTES:,} bytes")
    file.seek(0)
    return np.load(file, allow_pickle=False)


def write_npz(
    path: FilePath, kind: str, version: int, header: Mapping[str, Any], arrays: Arrays
) -> None:
    """Write the header and the arrays, whole or not at all."""
    text = json.dumps({"format": f"rulescope {kind}", "version": version, **header})
    content: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
    with replacing(path) as file:
        np.savez_compressed(file, **content)


@contextmanager
def reading_npz(
    path: FilePath, kind: str, version: int, *, if_other_kind: str = ""
) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """Yield the header and arrays of a file of this kind, up to this version.

    A lookup or a conversion that fails inside the block is reported as damage to the file.
    `if_other_kind` ends the message about a file of another kind.
    """
    with opened(path) as file:
        try:
            arrays = _loaded(file)
            header = json.loads(arrays["header"].tobytes())
            if header["format"] != f"rulescope {kind}":
                raise ModelError(f"this is a {header['format']}, and not a {kind}{if_other_kind}")
            if header["version"] not in range(1, version + 1):
                raise ModelError(f"it has format version {header['version']}; upgrade rulescope")
            yield header, arrays
        except _DAMAGE as error:
            raise ModelError(f"this is not a rulescope {kind}, or it is damaged") from error
