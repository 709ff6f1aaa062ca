"""Reads facts, scored answers and queries from tables and files of triples."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ...core.errors import DataError, RulescopeError, errors_in, listing, suggestion
from ...files.paths import FilePath
from ...files.tables import FileTable, Reading, read_whole
from ...files.text import read_text
from ...files.triples import parse_triples, records, triple_columns
from ...logic.features import Category, Feature, Number
from ...logic.frames import loose_name, match_columns
from ...store.clauses import Atom, Constant, Variable, canonical_number, name_as_constant
from ...store.from_rules import NUMBER, ROW, TEXT
from ...store.parser import parse_atom
from ...store.program import Facts, Program

_ATOM_COLUMNS = ("answer", "atom", "fact")


def read_facts(path: FilePath, program: Program, reading: Reading) -> Program:
    """Return the facts of a table, in the form that `program` asks for.

    Triples give `relation(head, tail)`. Beside exported rules, a table gives the cells they read.
    Any other table gives a fact for each row, of the predicate that the file is named after.
    """
    name, stem = os.fspath(path), Path(path).stem
    named = [p for p in program.arities if loose_name(p) == loose_name(stem)]
    cells = _cells_read_by(program)
    with errors_in(name):
        if Path(path).suffix.lower() in (".csv", ".xlsx", ".parquet") or named or cells:
            table = (
                FileTable(path, reading) if _has_header(path, program, reading.encoding) else None
            )
            if table and (named or cells or not triple_columns(table.columns)):
                if (cells or ROW in program.arities) and not named:
                    return _cell_facts(table, cells)
                predicate = stem if stem in named or not named else named[0]
                return Program(
                    (), (Facts(predicate, _constant_columns(table, table.columns), name),)
                )
            if table and (order := triple_columns(table.columns)):
                frame = _read_without_gaps(table, {table.columns[at]: Category for at in order})
                return _triple_facts(frame.to_numpy().tolist(), name)
        return _triple_facts(parse_triples(read_text(path, reading.encoding)), name)


def read_scored_answers(
    path: FilePath, predicates: Sequence[str], reading: Reading
) -> list[tuple[Atom, float]]:
    """Return a model's answers with their scores.

    The table has a `score` column, and either an `answer` column of atoms or a column for each
    argument. It needs a `relation` column unless there is only one predicate.
    """
    table = FileTable(path, reading)
    with errors_in(table.name):
        (score,) = match_columns(["score"], table.columns, needed_by="the model's answers")
        others = [column for column in table.columns if column != score]
        others = [c for c in others if loose_name(c) in _ATOM_COLUMNS][:1] or others
        loose = list(map(loose_name, others))
        scores = _read_without_gaps(table, {score: Number})[score].tolist()
        order = triple_columns(others)
        columns = _constant_columns(table, [others[at] for at in order] if order else others)
        rows = list(zip(*columns, strict=True))
        if loose and loose[0] in _ATOM_COLUMNS:
            atoms = [_parse_fact(str(text)) for (text,) in rows]
        elif order or {"relation", "predicate"}.intersection(loose):
            at = 1 if order else loose.index("relation" if "relation" in loose else "predicate")
            atoms = [Atom(str(row[at]), row[:at] + row[at + 1 :]) for row in rows]
        elif len(predicates) == 1 and rows:
            atoms = [Atom(predicates[0], row) for row in rows]
        else:
            raise DataError(
                f"add a column 'relation' that says which of {listing(predicates)} is meant"
            )
    return list(zip(atoms, scores, strict=True))


def parse_queries(text: str, arities: Mapping[str, int]) -> list[Atom]:
    """Parse one query from each line: an atom, a first argument, or that and a predicate."""
    queries: list[Atom] = []
    lines = text.split("\n")
    for line, cells in records(text):
        try:
            written = lines[line - 1].strip()
            if written.startswith(("%", "#")) or (not queries and _is_heading(cells)):
                continue
            if written.endswith((")", ").")) and not re.match(r"[^(]*\s\(", written):
                asked = [parse_atom(written)]
            else:
                names = cells[1:2] or [name for name, arity in arities.items() if arity]
                rest = {p: [Variable(f"_#{n}") for n in range(1, arities.get(p, 1))] for p in names}
                asked = [Atom(name, (name_as_constant(cells[0]), *rest[name])) for name in names]
            for query in asked:
                if arities.get(query.predicate) != len(query.arguments):
                    hint = suggestion(query.predicate, arities)
                    raise DataError(f"the true theory defines no {query}{hint}")
            queries += asked
        except RulescopeError as error:
            error.line = line
            raise
    if not queries:
        raise DataError("there are no queries")
    return queries


def _is_heading(cells: list[str]) -> bool:
    return loose_name(cells[0]) in ("query", "queries", "entity", "head", "subject")


def _parse_fact(text: str) -> Atom:
    if (atom := parse_atom(text)).variables:
        raise DataError(f"the answer {atom} holds a variable")
    return atom


def _has_header(path: FilePath, program: Program, encoding: str | None) -> bool:
    """Tell whether a table begins with a header, and not with a triple.

    The first line is a triple if a middle field is a predicate of the program, or its own recurs.
    """
    if Path(path).suffix.lower() in (".xlsx", ".parquet"):
        return True
    lines = [cells for _, cells in records(read_text(path, encoding)[:100_000].rpartition("\n")[0])]
    if not lines or len(lines[0]) != 3 or triple_columns(lines[0]):
        return True
    middles = {cells[1] for cells in lines if len(cells) == 3}
    recurs = any(cells[1:2] == lines[0][1:2] for cells in lines[1:])
    return not recurs and (
        Path(path).stem in program.arities or middles.isdisjoint(program.arities)
    )


def _triple_facts(triples: Sequence[Sequence[str]], source: str) -> Program:
    atoms = (Atom(r, (name_as_constant(h), name_as_constant(t))) for h, r, t in triples)
    return Program.of_facts(atoms, source)


def _read_without_gaps(table: FileTable, kinds: Mapping[str, type[Feature]]) -> pd.DataFrame:
    """Read these columns, and raise DataError if a cell is empty."""
    frame = read_whole(table, kinds)
    for name, gaps in frame.isna().items():
        if gaps.any():
            raise DataError(
                f"{name!r} is empty in row {int(gaps.argmax()) + 1}, and a fact has no gaps"
            )
    return frame


def _constant_columns(table: FileTable, names: Sequence[str]) -> list[list[Constant]]:
    """Read these columns as Datalog constants."""
    kinds = {name: Number if table.kind_of(name) is Number else Category for name in names}
    frame = _read_without_gaps(table, kinds)
    convert: dict[Any, Any] = {Number: canonical_number, Category: name_as_constant}
    return [list(map(convert[kinds[name]], frame[name].tolist())) for name in names]


def _cells_read_by(program: Program) -> dict[str, type[Feature]]:
    """Return the columns that the `number` and `text` atoms of exported rules read."""
    kinds: dict[str, type[Feature]] = {NUMBER: Number, TEXT: Category}
    return {
        atom.arguments[1]: kinds[atom.predicate]
        for clause in program.clauses
        for atom in clause.atoms
        if atom.predicate in kinds
        and len(atom.arguments) == 3
        and isinstance(atom.arguments[1], str)
    }


def _cell_facts(table: FileTable, cells: Mapping[str, type[Feature]]) -> Program:
    """Return a table as the facts `row`, `number` and `text`, for these columns."""
    columns = match_columns(cells, table.columns, needed_by="the rules")
    frame = read_whole(
        table, dict(zip(columns, cells.values(), strict=True)) or {table.columns[0]: Category}
    )
    facts = [Facts(ROW, [range(1, len(frame) + 1)], table.name)]
    for (name, kind), column in zip(cells.items(), columns, strict=True):
        if len(present := frame[column].dropna()):
            values = (
                present.tolist()
                if kind is Category
                else list(map(canonical_number, present.tolist()))
            )
            cell_columns = [(present.index + 1).tolist(), [name] * len(values), values]
            facts.append(Facts(TEXT if kind is Category else NUMBER, cell_columns, table.name))
    return Program((), tuple(facts))
