"""Opens a user's file, and says in plain words why it cannot be opened."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from ..logic.errors import FileError, blaming

FilePath = str | os.PathLike[str]

PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".pt", ".pth", ".ckpt")
MODEL_SUFFIXES = (".onnx", *PICKLE_SUFFIXES)


@contextmanager
def opened(path: FilePath) -> Iterator[BinaryIO]:
    """The file's bytes. Our errors from inside the block get its name."""
    with blaming(os.fspath(path)):
        try:
            with open(path, "rb") as file:
                yield file
        except OSError as error:
            raise FileError(f"cannot read it: {reason(error)}") from error


def reason(error: OSError) -> str:
    text = error.strerror or str(error)
    return text[:1].lower() + text[1:]
