"""The saved store: one SQLite file. Each change is one transaction, so it happens whole or not."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path

from ..core.errors import FileError, errors_in
from .clauses import Clause, Origin, Variable
from .parser import parse_program
from .program import Facts, Program

APPLICATION_ID = 0x52554C45  # "RULE"
VERSION = 1
_SECONDS_TO_WAIT = 600  # for another writer
_SCHEMA = (
    """CREATE TABLE rules (
        id INTEGER PRIMARY KEY,
        shape TEXT NOT NULL,  -- the rule without its confidence and its variables' names
        text TEXT NOT NULL,
        confidence TEXT NOT NULL,
        origin TEXT NOT NULL,
        UNIQUE (shape, confidence, origin))""",
    """CREATE TABLE facts (
        predicate TEXT NOT NULL,
        arguments TEXT NOT NULL,  -- a JSON list
        PRIMARY KEY (predicate, arguments)) WITHOUT ROWID""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)
_encode = json.JSONEncoder(separators=(",", ":")).encode


def read(path: Path) -> Program:
    with _transaction(path, "BEGIN") as database:
        return _content(database, path)


def rules_in(path: Path) -> Program:
    """With one fact of each predicate, and empty if there is no store yet."""
    if not path.is_file() or not path.stat().st_size:
        return Program()
    with _transaction(path, "BEGIN IMMEDIATE", create=True) as database:
        return _content(database, path, one_fact_each=True)


def add(path: Path, program: Program) -> tuple[int, int]:
    """How many rules and facts were new. Creates the store if there is none."""
    from .strata import strata  # networkx, which reading a store or an export does without

    strata(program.clauses)
    with _transaction(path, "BEGIN IMMEDIATE", create=True) as database:
        strata((_content(database, path, one_fact_each=True) + program).clauses)
        rules = [(_shape(c), str(c), repr(c.confidence), str(c.origin)) for c in program.clauses]
        insert = "INSERT OR IGNORE INTO rules (shape, text, confidence, origin) VALUES (?, ?, ?, ?)"
        return (
            database.executemany(insert, rules).rowcount,
            database.executemany(
                "INSERT OR IGNORE INTO facts VALUES (?, ?)", _rows(program)
            ).rowcount,
        )


def remove(path: Path, program: Program) -> tuple[int, int]:
    """How many rules and facts went. A rule goes whatever its confidence and origin."""
    with _transaction(path, "BEGIN IMMEDIATE") as database:
        shapes = [_shape(clause) for clause in program.clauses]
        bare = database.execute("SELECT shape FROM rules WHERE text NOT LIKE '% :- %'").fetchall()
        shapes += {f"{atom}." for atom in program.stated() if bare} & {shape for (shape,) in bare}
        delete = "DELETE FROM facts WHERE predicate = ? AND arguments = ?"
        return (
            database.executemany("DELETE FROM rules WHERE shape = ?", zip(shapes)).rowcount,
            database.executemany(delete, _rows(program)).rowcount,
        )


@contextmanager
def _transaction(path: Path, begin: str, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    with errors_in(os.fspath(path), FileError):
        if not create and not path.exists():
            raise FileError("there is no such store")
        try:
            with closing(sqlite3.connect(path, _SECONDS_TO_WAIT, isolation_level=None)) as database:
                database.execute(begin)
                _require_ours(database, create)
                yield database
                database.execute("COMMIT")
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise FileError(
                f"this is not a rulescope store, or it cannot be used: {error}"
            ) from error


def _require_ours(database: sqlite3.Connection, create: bool) -> None:
    owner, version, objects = (
        database.execute(query).fetchone()[0]
        for query in (
            "PRAGMA application_id",
            "PRAGMA user_version",
            "SELECT count(*) FROM sqlite_master",
        )
    )
    if create and (owner, version, objects) == (0, 0, 0):
        for statement in _SCHEMA:
            database.execute(statement)
    elif owner != APPLICATION_ID:
        raise FileError("this is not a rulescope store")
    elif version != VERSION:
        raise FileError(f"the store has format version {version}; upgrade rulescope")


def _content(database: sqlite3.Connection, path: Path, *, one_fact_each: bool = False) -> Program:
    name, empty = os.fspath(path), str(Origin())
    rules = database.execute("SELECT origin, text FROM rules ORDER BY id")
    text = "".join(
        f"{rule}\n" if origin == empty else f"%@ {origin}\n{rule}\n" for origin, rule in rules
    )
    query = "SELECT predicate, arguments FROM facts " + "GROUP BY 1 " * one_fact_each + "ORDER BY 1"
    tables = []
    for predicate, rows in groupby(database.execute(query), key=lambda row: row[0]):
        try:
            listed = json.loads("[" + ",".join(arguments for _, arguments in rows) + "]")
            tables.append(Facts(predicate, list(zip(*listed, strict=True)), name))
        except (TypeError, ValueError):
            raise FileError(f"the facts of {predicate!r} are damaged") from None
    return parse_program(text, name) + Program((), tuple(tables))


def _rows(program: Program) -> Iterator[tuple[str, str]]:
    return ((atom.predicate, _encode(atom.arguments)) for atom in program.stated())


def _shape(clause: Clause) -> str:
    named = [variable for variable in clause.variables if not variable.is_anonymous]
    renamed = clause.given({variable: Variable(f"V{at}") for at, variable in enumerate(named)})
    return str(Clause(renamed.head, renamed.body))
