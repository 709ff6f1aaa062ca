"""Reads the triples of a knowledge graph from files, frames or rows."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from ..core.errors import DataError, OptionError, errors_in, listing, suggestion
from ..files.delimited import Delimited
from ..files.parquet import Parquet
from ..files.paths import FilePath, suffix_of
from ..files.rdf import RDF_SUFFIXES, read_rdf
from ..files.reading import Reading
from ..files.sources import NumberedRows, as_texts, file_rows, frame_rows, open_source
from ..files.text import read_text
from ..files.triples import Triple, find_triples, parse_triples, spell_name, triple_columns
from ..files.workbook import Workbook
from ..store.program import Facts, Program
from ..store.terms import Constant, name_as_constant

if TYPE_CHECKING:
    from ..neural.chains.graph import Graph

Triples = Any
"""A path, a frame, or rows of head, relation and tail."""


def read_triples(given: Triples | None, reading: Reading) -> list[Triple]:
    """Return the true triples of one source or of a list of paths, in order."""
    triples: list[Triple] = []
    for source in as_triple_sources(given):
        if isinstance(source, str | os.PathLike):
            triples += read_triple_file(source, reading)
        elif hasattr(source, "columns"):
            triples += _under_names(frame_rows(source), reading, "the frame")
        else:
            triples += _from_rows(source)
    return triples


def as_triple_sources(given: Triples | None) -> list[Triples]:
    """Return the sources in an argument: a list of paths is several, and anything else is one."""
    if isinstance(given, list | tuple) and all(isinstance(g, str | os.PathLike) for g in given):
        return list(given)
    return [] if given is None else [given]


def read_triple_file(
    path: FilePath, reading: Reading, source: Delimited | Workbook | Parquet | None = None
) -> list[Triple]:
    """Return the true triples of a file. `source` is that file, if it is open already."""
    name = os.fspath(path)
    with errors_in(name):
        if suffix_of(path) in RDF_SUFFIXES:
            return [(str(head), link, str(tail)) for head, link, tail in read_rdf(path)]
        # A pipe can be read only once, and is taken to be text.
        if source is None and os.path.isfile(path):
            source = open_source(path, reading)
        if source is None or isinstance(source, Delimited):
            return parse_triples(read_text(path, reading.encoding), reading, name)
        if isinstance(source, Workbook):
            return find_triples(file_rows(source), reading, name)
        return _under_names(file_rows(source), reading, name)


def relation_numbers(names: str | Iterable[str], graph: "Graph") -> list[int]:
    """Return the sorted numbers of these relations, or raise OptionError if the graph lacks one."""
    names = [names] if isinstance(names, str) else list(names)
    for name in names:
        if name not in graph.relations:
            hint = suggestion(name, graph.relations)
            raise OptionError(f"the graph has no relation {name!r}{hint}")
    return sorted(set(map(graph.relations.index, names)))


def _under_names(rows: NumberedRows, reading: Reading, source: str) -> list[Triple]:
    """Return the triples of a table whose first row is its column names, as in a frame."""
    names = rows[0][1]
    if len(names) < 3:
        raise DataError("a table of triples has the columns head, relation and tail")
    is_like_triple = not triple_columns(names) and any(row[1] == names[1] for _, row in rows[1:])
    if is_like_triple and reading.header is None:
        raise DataError(
            f"the column names {listing(names)} look like a triple; "
            "give --no-header if they are one, or --header if they are not",
            source=source,
        )
    header = not is_like_triple or reading.header
    return find_triples(rows, replace(reading, header=header), source, "row")


def _from_rows(rows: Any) -> list[Triple]:
    """Return the triples in any rows of three values."""
    if not isinstance(rows, Iterable):
        raise DataError(f"expected triples or a path, found a {type(rows).__name__}")
    triples = []
    for number, row in enumerate(rows, 1):
        cells = as_texts(row if isinstance(row, Iterable) and not isinstance(row, str) else [row])
        if len(cells) != 3 or not all(cells):
            found = sum(map(bool, cells)) if len(cells) == 3 else len(cells)
            raise DataError(f"a triple has three fields, and row {number} has {found}")
        head, relation, tail = map(spell_name, cells)
        triples.append((head, relation, tail))
    return triples


def triple_facts(
    triples: Sequence[tuple[Any, str, Any]],
    source: str,
    constant: Callable[[Any], Constant] = name_as_constant,
) -> Program:
    """Return triples as the facts `relation(head, tail)`. `constant` gives an end's value."""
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
