"""Opens an SQLite file for one transaction, so that a change happens whole or not at all."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from ..core.errors import FileError, errors_in
from ..core.guard import note_input
from .paths import FilePath, opened

_SECONDS_TO_WAIT = 600  # for another writer
_CAUSES = {
    sqlite3.SQLITE_FULL: "the {kind} or its disk is full, so nothing was changed",
    sqlite3.SQLITE_READONLY: "the {kind} or its folder is read-only, so nothing was changed",
    sqlite3.SQLITE_PERM: "there is no permission to use the {kind}",
    sqlite3.SQLITE_CANTOPEN: "cannot open the {kind}; it or its folder may be read-only",
    sqlite3.SQLITE_IOERR: "the disk or a quota is full, or the disk failed; nothing was changed",
    sqlite3.SQLITE_BUSY: "another program keeps the {kind} locked",
}


def is_sqlite(path: FilePath) -> bool:
    """Tell whether a file begins as an SQLite database does. A pipe is left unread."""
    with opened(path) as file:
        return os.path.isfile(path) and file.read(15) == b"SQLite format 3"


@contextmanager
def transaction(path: FilePath, kind: str, *, writing: bool) -> Iterator[sqlite3.Connection]:
    """Yield a connection, and commit if the block raises nothing.

    `kind` is what messages call the file. With `writing`, other writers wait until the block ends.
    """
    if not writing:
        note_input(path)
    with errors_in(os.fspath(path), FileError):
        try:
            with closing(sqlite3.connect(path, _SECONDS_TO_WAIT, isolation_level=None)) as database:
                database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                yield database
                database.execute("COMMIT")
        except (sqlite3.Error, UnicodeDecodeError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # without the extended part
            cause = _CAUSES.get(code, "this is not a rulescope {kind}, or it is damaged")
            raise FileError(f"{cause.format(kind=kind)} ({error})") from error
