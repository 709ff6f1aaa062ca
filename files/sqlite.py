"""Opens an SQLite file for one transaction, so that a change happens whole or not at all."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from ..core.errors import FileError, errors_in
from .paths import FilePath, opened

_SECONDS_TO_WAIT = 600  # for another writer


def is_sqlite(path: FilePath) -> bool:
    """Tell whether a file begins as an SQLite database does. A pipe is left unread."""
    with opened(path) as file:
        return os.path.isfile(path) and file.read(15) == b"SQLite format 3"


@contextmanager
def transaction(path: FilePath, kind: str, *, writing: bool) -> Iterator[sqlite3.Connection]:
    """Yield a connection, and commit if the block raises nothing.

    `kind` is what messages call the file. With `writing`, other writers wait until the block ends.
    """
    with errors_in(os.fspath(path), FileError):
        try:
            with closing(sqlite3.connect(path, _SECONDS_TO_WAIT, isolation_level=None)) as database:
                database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                yield database
                database.execute("COMMIT")
        except (sqlite3.Error, UnicodeDecodeError) as error:
            cause = f"this is not a rulescope {kind}, or it cannot be used: {error}"
            raise FileError(cause) from error
