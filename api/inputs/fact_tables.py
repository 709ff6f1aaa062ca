"""Reads facts, scored answers and queries from tables and files of triples."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd

from ...core.errors import DataError, RulescopeError, errors_in, listing, suggestion, warn
from ...files.categories import CategoryCheck
from ...files.fact_cells import without_marks
from ...files.fact_layout import find_fact_layout
from ...files.layout import Rows, find_header, is_number, usual_width
from ...files.paths import FilePath
from ...files.qualifiers import may_qualify
from ...files.rdf import RDF_SUFFIXES, read_rdf
from ...files.reading import Reading
from ...files.sources import open_source
from ...files.tables import FileTable, read_whole
from ...files.triples import records, spell_name, triple_columns, without_blanks
from ...graphs.triples import read_triple_file
from ...logic.features import Category, Feature, Number
from ...logic.frames import loose_name, match_columns
from ...store.from_rules import NUMBER, ROW, TEXT, text_columns
from ...store.parser import parse_atom
from ...store.premises import Atom
from ...store.program import Facts, Program
from ...store.terms import Constant, Variable, canonical_number, name_as_constant

_ATOM_COLUMNS = ("answer", "atom", "fact")
_TABLE_SUFFIXES = (".csv", ".xlsx", ".parquet")  # any other is usually a file of triples


def read_facts(path: FilePath, program: Program, reading: Reading) -> Program:
    """Return the facts of a table, in the form that `program` asks for.

    Triples give `relation(head, tail)`. Beside exported rules, a table gives the cells they read.
    Any other table gives a fact for each row, of the predicate that the file is named after.
    """
    name, stem = os.fspath(path), Path(path).stem
    named = [p for p in program.arities if loose_name(p) == loose_name(stem)]
    predicate = stem if stem in named or not named else named[0]
    cells = {} if named else _cells_read_by(program)
    suffix = Path(path).suffix.lower()
    if suffix in RDF_SUFFIXES:
        return _triple_facts(read_rdf(path), name, lambda value: value)
    if not named and not cells and suffix not in _TABLE_SUFFIXES:
        return _triple_facts(read_triple_file(path, reading), name)
    source = open_source(path, reading)
    if _holds_triples(source.first_rows, program, predicate, reading.header, for_rules=bool(cells)):
        return _triple_facts(read_triple_file(path, reading, source), name)
    with errors_in(name):
        if cells or (ROW in program.arities and not named):
            return _cell_facts(FileTable(source, reading), cells, program)
        rows = source.first_rows
        layout = source.own_layout or find_fact_layout(rows, reading.header, predicate)
        table = FileTable(source, reading, layout, exact=True)
        return Program((), (Facts(predicate, _constant_columns(table, table.columns), name),))


def read_scored_answers(
    path: FilePath, predicates: Sequence[str], reading: Reading
) -> list[tuple[Atom, float]]:
    """Return a model's answers with their scores.

    The table has a `score` column, and either an `answer` column of atoms or a column for each
    argument. It needs a `relation` column unless there is only one predicate.
    """
    table = FileTable(open_source(path, reading), reading, exact=True)
    with errors_in(table.name):
        (score,) = match_columns(["score"], table.columns, needed_by="the model's answers")
        others = [column for column in table.columns if column != score]
        written = [column for column in others if loose_name(column) in _ATOM_COLUMNS][:1]
        order = None if written else triple_columns(others)
        used = written or ([others[at] for at in order] if order else others)
        _warn_of_unused(table, [column for column in others if column not in used])
        scores = _read_without_gaps(table, {score: Number})[score].tolist()
        rows = list(zip(*_constant_columns(table, used), strict=True))
        loose = list(map(loose_name, used))
        if written:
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
                first = name_as_constant(spell_name(cells[0]))
                asked = [Atom(name, (first, *rest[name])) for name in names]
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


def _holds_triples(
    first_rows: Rows, program: Program, predicate: str, header: bool | None, *, for_rules: bool
) -> bool:
    """Tell whether a table holds triples, as opposed to facts of `predicate` or rows `for_rules`.

    It does not if it has a column for each argument of that predicate. Otherwise it does if its
    header says so, or if its second column holds relations: known ones, or the first row's again.
    """
    rows = [cells for _, cells in without_blanks([(0, list(row)) for row in first_rows])]
    if not rows or program.arities.get(predicate) == usual_width(rows)[0]:
        return False
    if any(map(triple_columns, rows[: find_header(rows) + 2])):  # a header may have two rows
        return not for_rules
    if len(rows[0]) < 3:
        return False
    rows = [row for row in rows if len(row) > 1]
    first, *others = rows
    is_repeated = any(row[1] == first[1] and row != first for row in others)
    if len(first) == 3 and is_repeated and not is_number(first[1]) and not header:
        return True
    if len(first) == 3:
        return any(program.arities.get(row[1]) == 2 for row in rows)
    # Triples with a further column, which may mark them false, are refused by their reader.
    return not for_rules and bool(others) and all(program.arities.get(r[1]) == 2 for r in rows[:2])


def _triple_facts(
    triples: Sequence[tuple[Any, str, Any]],
    source: str,
    constant: Callable[[Any], Constant] = name_as_constant,
) -> Program:
    by_relation = defaultdict(list)
    for triple in triples:
        by_relation[triple[1]].append(triple)
    tables = (
        Facts(
            relation,
            [list(map(constant, map(itemgetter(end), some))) for end in (0, 2)],
            source,
        )
        for relation, some in by_relation.items()
    )
    return Program((), tuple(tables))


def _warn_of_unused(table: FileTable, columns: Sequence[str]) -> None:
    """Warn if any of these columns could mark an answer as false, or give it another score."""
    if not columns:
        return
    cells = read_whole(table, dict.fromkeys(columns, Category))
    if unused := [name for name in columns if may_qualify(name, cells[name].dropna())]:
        warn(
            f"{table.name}: only the score counts, whatever {listing(unused)} may say of an answer"
        )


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
    return [
        list(map(canonical_number, frame[name].tolist()))
        if kinds[name] is Number
        else list(map(cache(_text_as_constant), frame[name].tolist()))
        for name in names
    ]


def _text_as_constant(text: str) -> Constant:
    unmarked = without_marks(text)
    return name_as_constant(spell_name(text)) if unmarked == text else unmarked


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


def _cell_facts(table: FileTable, cells: Mapping[str, type[Feature]], program: Program) -> Program:
    """Return a table as the facts `row`, `number` and `text`, for these columns of a program."""
    columns = match_columns(cells, table.columns, needed_by="the rules")
    frame = read_whole(
        table,
        dict(zip(columns, cells.values(), strict=True)) or {table.columns[0]: Category},
        untrimmed=columns,
    )
    facts = [Facts(ROW, [range(1, len(frame) + 1)], table.name)]
    texts, check = text_columns(program), CategoryCheck("the rules", forgiving=not table.has_types)
    for (name, kind), column in zip(cells.items(), columns, strict=True):
        read = frame[column].rename(name)
        if kind is Category:
            categories, or_missing = texts[name]
            read = check.check_for_rules(read, categories, may_be_missing=or_missing)
        if len(present := read.dropna()):
            values = (
                present.tolist()
                if kind is Category
                else list(map(canonical_number, present.tolist()))
            )
            cell_columns = [(present.index + 1).tolist(), [name] * len(values), values]
            facts.append(Facts(TEXT if kind is Category else NUMBER, cell_columns, table.name))
    check.warn()
    return Program((), tuple(facts))
