"""Reads a model's scored answers from a table, and the queries that count."""

import re
from collections.abc import Mapping, Sequence

from ..core.errors import DataError, RulescopeError, errors_in, listing, suggestion
from ..files.fact_tables import read_without_gaps, value_columns, warn_of_unused
from ..files.paths import FilePath
from ..files.reading import Reading
from ..files.sources import open_source
from ..files.tables import FileTable
from ..files.triples import records, spell_name, triple_columns
from ..logic.features import Number
from ..logic.frames import loose_name, match_columns
from ..store.parser import parse_atom
from ..store.premises import Atom
from ..store.terms import Variable, name_as_constant

_ATOM_COLUMNS = ("answer", "atom", "fact")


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
        warn_of_unused(table, [column for column in others if column not in used])
        scores = read_without_gaps(table, {score: Number})[score].tolist()
        rows = list(zip(*value_columns(table, used, name_as_constant), strict=True))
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
