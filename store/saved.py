"""Keeps rules and facts in the tables of an SQLite database."""

import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any

from ..core.errors import FileError
from ..core.figures import counted
from ..core.results import Result
from ..core.text import printable
from ..logic.dates import spell_date
from .clauses import Clause, Origin
from .from_rules import DECLARED_CATEGORY, MAY_BE_MISSING
from .parser import parse_program
from .premises import Comparison, Premise, makes_constants
from .program import NEWEST_VERSION, Facts, Program
from .strata import strata
from .terms import (
    Arithmetic,
    Expression,
    Variable,
    is_verbatim,
    linear_terms,
    spell,
    variables_among,
    weighted_sum,
)

APPLICATION_ID = 0x52554C45  # "RULE"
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
    f"PRAGMA user_version = {NEWEST_VERSION}",
)
_ALL_FACTS = "SELECT predicate, arguments FROM facts ORDER BY 1"
_SOME_FACTS = f"""
    SELECT predicate, arguments FROM facts GROUP BY 1
    UNION SELECT predicate, arguments FROM facts
        WHERE predicate IN ('{DECLARED_CATEGORY}', '{MAY_BE_MISSING}')
    ORDER BY 1"""
# Version 1 allows a date in any spelling, which a query could not match. One that is to keep
# its spelling is stored with an escaped hyphen.
_TIMESTAMP = re.compile(r'"(\d{4}-\d\d-\d\d[T ][\d:.+Z-]+)"')
_encode = json.JSONEncoder(separators=(",", ":")).encode


@dataclass(frozen=True)
class Change(Result):
    """Holds how many rules and facts were "added" to a store or "removed" from it."""

    action: str
    rules: int
    facts: int

    def __str__(self) -> str:
        return f"{self.action} {counted(self.rules, 'rule')} and {counted(self.facts, 'fact')}"


@dataclass(frozen=True)
class Listing(Result):
    """Holds the rules of a store, and the number of stored facts of each predicate."""

    rules: tuple[Clause, ...]
    counts: dict[str, int]

    def to_dict(self) -> dict[str, Any]:
        """Return the listing as `--json` prints it."""
        rules = [
            {"rule": str(c), "confidence": c.confidence, **asdict(c.origin)} for c in self.rules
        ]
        return {"rules": rules, "counts": self.counts}

    def __str__(self) -> str:
        lines = []
        for clause in self.rules:
            origin = ", ".join(f"{name} {value}" for name, value in clause.origin.known().items())
            lines.append(f"{clause}  % {printable(origin)}" if origin else str(clause))
        lines += [f"% {counted(n, 'fact')} of {spell(name)}" for name, n in self.counts.items()]
        return "\n".join(lines) or "% the store is empty"


class SavedStore:
    """Reads and changes a store inside one transaction. `source` names it in messages.

    Building one raises FileError unless the database is a store that we can read. With `create`, an
    empty database becomes one.
    """

    def __init__(self, database: sqlite3.Connection, source: str, *, create: bool) -> None:
        self._database, self._source = database, source
        owner, version, objects = (
            database.execute(query).fetchone()[0]
            for query in (
                "PRAGMA application_id",
                "PRAGMA user_version",
                "SELECT count(*) FROM sqlite_master",
            )
        )
        self._version = version or NEWEST_VERSION
        if create and (owner, version, objects) == (0, 0, 0):
            for statement in _SCHEMA:
                database.execute(statement)
        elif owner != APPLICATION_ID:
            raise FileError("this is not a rulescope store")
        elif not 1 <= version <= NEWEST_VERSION:
            raise FileError(f"the store has format version {version}; upgrade rulescope")

    def read(self, *, one_fact_each: bool = False) -> Program:
        """Return the rules with all facts, or with one of each predicate, which shows its arity.

        The declarations that say how to read a table always come whole.
        """
        rules = self._database.execute("SELECT origin, text FROM rules ORDER BY id")
        unknown = str(Origin())
        text = "".join(
            f"{rule}\n" if origin == unknown else f"%@ {origin}\n{rule}\n" for origin, rule in rules
        )
        query = _SOME_FACTS if one_fact_each else _ALL_FACTS
        tables = []
        for predicate, rows in groupby(self._database.execute(query), key=lambda row: row[0]):
            try:
                text_of_rows = ",".join(arguments for _, arguments in rows)
                listed = json.loads(f"[{_TIMESTAMP.sub(_respell, text_of_rows)}]")
                tables.append(Facts(predicate, list(zip(*listed, strict=True)), self._source))
            except (TypeError, ValueError):
                raise FileError(f"the facts of {predicate!r} are damaged") from None
        return self._parsed(text) + Program((), tuple(tables))

    def add(self, program: Program) -> Change:
        """Add the rules and facts that are not there yet.

        Raises RulesError if a predicate would have two arities or depend on its own negation.
        """
        self._migrate()
        stored = self.read(one_fact_each=True)
        strata((stored + program).clauses)
        known = {(_shape(c), c.confidence, c.origin) for c in stored.clauses}
        new = [c for c in program.clauses if (_shape(c), c.confidence, c.origin) not in known]
        run = self._database.executemany
        return Change(
            "added",
            self._insert(new),
            run("INSERT OR IGNORE INTO facts VALUES (?, ?)", _rows(program)).rowcount,
        )

    def remove(self, program: Program) -> Change:
        """Remove these rules and facts, whatever confidence and origin they are stored with."""
        self._migrate()
        shapes, stored = {_shape(clause) for clause in program.clauses}, self._numbered_rules()
        if any(not clause.body for _, clause in stored):
            shapes.update(f"{atom}." for atom in program.stated())
        numbers = [number for number, clause in stored if _shape(clause) in shapes]
        run = self._database.executemany
        return Change(
            "removed",
            run("DELETE FROM rules WHERE id = ?", zip(numbers)).rowcount,
            run("DELETE FROM facts WHERE predicate = ? AND arguments = ?", _rows(program)).rowcount,
        )

    def _parsed(self, text: str) -> Program:
        return parse_program(text, self._source, version=self._version)

    def _numbered_rules(self) -> list[tuple[int, Clause]]:
        """Return each rule after its id. A fact with a weight or an origin is one too."""
        rules = []
        for number, origin, text in self._database.execute(
            "SELECT id, origin, text FROM rules ORDER BY id"
        ):
            parsed = self._parsed(f"%@ {origin}\n{text}")
            rules.append((number, (*parsed.clauses, *map(Clause, parsed.stated()))[0]))
        return rules

    def _migrate(self) -> None:
        """Write an older store's rules as the newest version spells them, since `/` has changed."""
        if self._version < NEWEST_VERSION:
            clauses = [clause for _, clause in self._numbered_rules()]
            self._database.execute("DELETE FROM rules")
            self._insert(clauses)
            self._version = NEWEST_VERSION
            self._database.execute(f"PRAGMA user_version = {NEWEST_VERSION}")

    def _insert(self, clauses: Sequence[Clause]) -> int:
        rows = [(_shape(c), str(c), repr(c.confidence), str(c.origin)) for c in clauses]
        insert = "INSERT OR IGNORE INTO rules (shape, text, confidence, origin) VALUES (?, ?, ?, ?)"
        return self._database.executemany(insert, rows).rowcount


def _respell(timestamp: re.Match[str]) -> str:
    return f'"{spell_date(timestamp[1])}"'


def _rows(program: Program) -> Iterator[tuple[str, str]]:
    """Yield each plain fact as a row of the table `facts`."""
    rows = ((atom.predicate, _encode(atom.arguments)) for atom in program.stated())
    if not program.verbatim_texts:
        return rows
    return ((predicate, _TIMESTAMP.sub(_escaped, arguments)) for predicate, arguments in rows)


def _escaped(timestamp: re.Match[str]) -> str:
    return timestamp[0].replace("-", "\\u002d", 1) if is_verbatim(timestamp[1]) else timestamp[0]


def _shape(clause: Clause) -> str:
    """Return a rule's text without its weight, and with its variables renamed in order.

    Sums are multiplied out, since the rules of version 1 may be stored that way. Those make no
    numbers, so `Y = X * 1`, which fails on text, stays apart from `Y = X`.
    """
    everything = variables_among(a for part in (clause.head, *clause.body) for a in part.arguments)
    named = [variable for variable in everything if not variable.is_anonymous]
    renamed = clause.given({variable: Variable(f"V{at}") for at, variable in enumerate(named)})
    body = ", ".join(map(str if makes_constants(clause.body) else _premise_shape, renamed.body))
    return f"{renamed.head} :- {body}." if body else f"{renamed.head}."


def _premise_shape(premise: Premise) -> str:
    def multiplied_out(side: Expression) -> Expression:
        terms = linear_terms(side) if isinstance(side, Arithmetic) else None
        return weighted_sum(terms) if terms else side

    if not isinstance(premise, Comparison):
        return str(premise)
    left, right = multiplied_out(premise.left), multiplied_out(premise.right)
    return str(Comparison(left, premise.relation, right))
