"""Opens a table or a file of triples as the facts that a program asks for."""

import os
from collections.abc import Mapping
from pathlib import Path

from ...core.errors import errors_in
from ...files.fact_layout import find_fact_layout, holds_triples
from ...files.fact_tables import read_cells, value_columns
from ...files.paths import FilePath
from ...files.rdf import RDF_SUFFIXES, read_rdf
from ...files.reading import Reading
from ...files.sources import open_source
from ...files.tables import FileTable
from ...graphs.triples import read_triple_file, triple_facts
from ...logic.features import Category, Feature
from ...logic.frames import loose_name
from ...store.from_rules import NUMBER, ROW, TEXT, cells_read_by, text_columns
from ...store.program import Facts, Program
from ...store.terms import name_as_constant

_TABLE_SUFFIXES = (".csv", ".xlsx", ".parquet")  # any other is usually a file of triples


def read_facts(path: FilePath, program: Program, reading: Reading) -> Program:
    """Return the facts of a table, in the form that `program` asks for.

    Triples give `relation(head, tail)`. Beside exported rules, a table gives the cells they read.
    Any other table gives a fact for each row, of the predicate that the file is named after.
    """
    name, stem = os.fspath(path), Path(path).stem
    named = [p for p in program.arities if loose_name(p) == loose_name(stem)]
    predicate = stem if stem in named or not named else named[0]
    cells = {} if named else cells_read_by(program)
    suffix = Path(path).suffix.lower()
    if suffix in RDF_SUFFIXES:
        return triple_facts(read_rdf(path), name, lambda value: value)
    if not named and not cells and suffix not in _TABLE_SUFFIXES:
        return triple_facts(read_triple_file(path, reading), name)
    source = open_source(path, reading)
    rows = source.first_rows
    if holds_triples(rows, program.arities, predicate, reading.header, for_rules=bool(cells)):
        return triple_facts(read_triple_file(path, reading, source), name)
    with errors_in(name):
        if cells or (ROW in program.arities and not named):
            return _cell_facts(FileTable(source, reading), cells, program)
        layout = source.own_layout or find_fact_layout(rows, reading.header, predicate)
        table = FileTable(source, reading, layout, exact=True)
        columns = value_columns(table, table.columns, name_as_constant)
        return Program((), (Facts(predicate, columns, name),))


def _cell_facts(table: FileTable, kinds: Mapping[str, type[Feature]], program: Program) -> Program:
    """Return a table as the facts `row`, `number` and `text`, for these columns of a program."""
    count, cells = read_cells(table, kinds, text_columns(program))
    facts = [Facts(ROW, [range(1, count + 1)], table.name)]
    for name, (rows, values) in cells.items():
        predicate = TEXT if kinds[name] is Category else NUMBER
        facts.append(Facts(predicate, [rows, [name] * len(rows), values], table.name))
    return Program((), tuple(facts))
