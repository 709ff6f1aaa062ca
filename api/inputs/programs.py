"""Datalog programs and facts from wherever the user keeps them."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ...core.choices import DecimalMark
from ...core.errors import OptionError, RulesError, errors_in, suggestion
from ...files.paths import is_path, opened, suffix_of
from ...files.text import read_text
from ...logic.parser import parse_rules
from ...logic.rules import Rules
from ...store import saved
from ...store.clauses import Atom, Origin
from ...store.from_rules import from_rules
from ...store.parser import parse_atom, parse_program
from ...store.program import Program

ProgramSource = Any
"""A program or its text, rules, or the path of Datalog, rules, a store, triples or a table."""

_TABLES = (".csv", ".tsv", ".txt", ".tab", ".triples", ".xlsx", ".parquet")
_ORIGIN = re.compile(r"^# origin: (\{.*)$", re.MULTILINE)


def load_program(
    *sources: ProgramSource, encoding: str | None = None, decimal: DecimalMark | None = None
) -> Program:
    """All sources as one program."""
    return load_beside(Program, sources, encoding, decimal)


def load_beside(
    known: Callable[[], Program],
    sources: Sequence[ProgramSource],
    encoding: str | None,
    decimal: DecimalMark | None,
) -> Program:
    """Tables are read last, since these and the `known` rules say what they ask of one."""
    tables = [source for source in sources if suffix_of(source) in _TABLES]
    program = sum(
        (_program(s, encoding) for s in sources if suffix_of(s) not in _TABLES), Program()
    )
    for path in tables:
        from .fact_tables import facts_in

        program += facts_in(path, known() + program, encoding, decimal)
    return program


def as_sources(sources: ProgramSource | Sequence[ProgramSource]) -> list[ProgramSource]:
    return list(sources) if isinstance(sources, list | tuple) else [sources]


def is_program(source: object) -> bool:
    """Datalog, and not rules about a row."""
    if isinstance(source, str) and not is_path(source):
        return ":-" in re.sub(r'"[^"]*"|`[^`]*`|#.*', "", source)
    return isinstance(source, Program) or suffix_of(source) in (".dl", ".lp", ".db", ".sqlite")


def as_atom(text: str, program: Program, option: str) -> Atom:
    with errors_in(option):
        atom = parse_atom(text)
        if (arity := program.arities.get(atom.predicate)) is None:
            hint = suggestion(atom.predicate, program.arities)
            raise RulesError(f"there is no predicate {atom.predicate!r}{hint}")
        if arity != len(atom.arguments):
            raise RulesError(f"{atom.predicate!r} has arity {arity}, not {len(atom.arguments)}")
    return atom


def _program(source: ProgramSource, encoding: str | None) -> Program:
    if isinstance(source, Program):
        return source
    if isinstance(source, Rules):
        return from_rules(source)
    if isinstance(rules := getattr(source, "rules", None), Rules):  # the result of `extract`
        return from_rules(rules, Origin(**getattr(source, "origin", {})))
    if not isinstance(source, str | os.PathLike):
        raise OptionError(f"expected Datalog, rules or a path, found a {type(source).__name__}")
    if not is_path(source):
        return parse_program(str(source), "the Datalog given as text")
    with opened(source) as file:
        if os.path.isfile(source) and file.read(15) == b"SQLite format 3":
            return saved.read(Path(source))
    text = read_text(source, encoding)
    if suffix_of(source) not in (".rules", ".json"):
        return parse_program(text, os.fspath(source))
    with errors_in(os.fspath(source)):
        origin = _ORIGIN.search(text)
        return from_rules(parse_rules(text), Origin.from_json(origin[1]) if origin else None)
