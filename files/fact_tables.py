"""Reads the columns of a table as the arguments of facts."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import pandas as pd

from ..core.errors import DataError, listing, warn
from ..logic.features import Category, Feature, Number
from ..logic.frames import match_columns
from .categories import CategoryCheck
from .fact_cells import without_marks
from .fact_files import Value, plain_number
from .qualifiers import may_qualify
from .tables import FileTable
from .triples import spell_name


def value_columns(
    table: FileTable, names: Sequence[str], of_name: Callable[[str], Value]
) -> list[list[Value]]:
    """Read these columns as numbers or as names. `of_name` gives the value of a name."""

    @cache
    def of_text(text: str) -> Value:
        unmarked = without_marks(text)
        return of_name(spell_name(text)) if unmarked == text else unmarked

    kinds = {name: Number if table.kind_of(name) is Number else Category for name in names}
    frame = read_without_gaps(table, kinds)
    return [
        list(map(plain_number if kinds[name] is Number else of_text, frame[name].tolist()))
        for name in names
    ]


def read_cells(
    table: FileTable, kinds: Mapping[str, type[Feature]], texts: Mapping[str, Any]
) -> tuple[int, dict[str, tuple[list[int], list[Value]]]]:
    """Return the number of rows, and for each column the rows that have a value, and those values.

    `texts` holds the known categories of each column of text, and whether it may be empty.
    """
    columns = match_columns(kinds, table.columns, needed_by="the rules")
    frame = table.read_whole(
        dict(zip(columns, kinds.values(), strict=True)) or {table.columns[0]: Category},
        untrimmed=columns,
    )
    cells, check = {}, CategoryCheck("the rules", forgiving=not table.has_types)
    for (name, kind), column in zip(kinds.items(), columns, strict=True):
        read = frame[column].rename(name)
        if kind is Category:
            categories, or_missing = texts[name]
            read = check.check_for_rules(read, categories, may_be_missing=or_missing)
        if values := (present := read.dropna()).tolist():
            values = values if kind is Category else list(map(plain_number, values))
            cells[name] = (present.index + 1).tolist(), values
    check.warn()
    return len(frame), cells


def read_without_gaps(table: FileTable, kinds: Mapping[str, type[Feature]]) -> pd.DataFrame:
    """Read these columns, and raise DataError if a cell is empty."""
    frame = table.read_whole(kinds)
    for name, gaps in frame.isna().items():
        if gaps.any():
            raise DataError(
                f"{name!r} is empty in row {int(gaps.argmax()) + 1}, and a fact has no gaps"
            )
    return frame


def warn_of_unused(table: FileTable, columns: Sequence[str]) -> None:
    """Warn if any of these columns could mark an answer as false, or give it another score."""
    if not columns:
        return
    cells = table.read_whole(dict.fromkeys(columns, Category))
    if unused := [name for name in columns if may_qualify(name, cells[name].dropna())]:
        warn(
            f"{table.name}: only the score counts, whatever {listing(unused)} may say of an answer"
        )
