"""Reads the triples of a knowledge graph from files, frames or rows."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...core.errors import DataError, errors_in
from ...files.text import read_text
from ...files.triples import parse_triples, triple_columns
from ...neural.chains.graph import Triple

Triples = Any
"""A path, a frame, or rows of head, relation and tail."""


def read_triples(sources: Iterable[Triples], encoding: str | None) -> list[Triple]:
    """Return the triples of all sources, in order."""
    triples: list[Triple] = []
    for source in sources:
        if not isinstance(source, str | os.PathLike):
            triples += _from_rows(source)
            continue
        with errors_in(os.fspath(source)):
            if Path(source).suffix.lower() in (".xlsx", ".parquet"):
                from ...files.tables import FileTable, Reading, read_whole
                from ...logic.features import Category

                table = FileTable(source, Reading(encoding, None))
                if not triple_columns(table.columns):
                    raise DataError("a table of triples has the columns head, relation and tail")
                triples += _from_rows(read_whole(table, dict.fromkeys(table.columns, Category)))
            else:
                triples += parse_triples(read_text(source, encoding))
    return triples


def as_triple_sources(given: Triples | None) -> list[Triples]:
    """Return the sources in an argument: a list of paths is several, and anything else is one."""
    if isinstance(given, list | tuple) and all(isinstance(g, str | os.PathLike) for g in given):
        return list(given)
    return [] if given is None else [given]


def _from_rows(rows: Any) -> list[Triple]:
    """Return the triples of a frame, or of any rows of three values."""
    if hasattr(rows, "columns"):
        order = triple_columns(list(map(str, rows.columns))) or slice(None)
        rows = rows.iloc[:, order].to_numpy(object, na_value=None)
    if not isinstance(rows, Iterable):
        raise DataError(f"expected triples or a path, found a {type(rows).__name__}")
    triples = []
    for number, row in enumerate(rows, 1):
        cells = row if isinstance(row, Iterable) and not isinstance(row, str) else [row]
        names = [str(cell) for cell in cells if cell is not None]
        if len(names) != 3:
            raise DataError(f"a triple has three fields, and row {number} has {len(names)}")
        triples.append((names[0], names[1], names[2]))
    return triples
