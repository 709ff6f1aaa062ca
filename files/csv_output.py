"""Writes tables as comma-separated UTF-8 in which a spreadsheet will run no formula."""

import re
from collections.abc import Iterable
from typing import IO

import pandas as pd

from .cells import looks_numeric

# Text that has apostrophes before a formula gets one more, so that the guard can be undone.
# Some spreadsheets also take the full-width forms of the four signs.
_FORMULA = re.compile(r"'*(\s*[=+\-@\uff1d\uff0b\uff0d\uff20].|[\t\r])", re.DOTALL)


def write_csv(chunks: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    """Write the chunks of one table, under one header."""
    for number, chunk in enumerate(chunks):
        safe = chunk.copy(deep=False)
        for position, (_, column) in enumerate(chunk.items()):
            if column.dtype.kind not in "biufM":
                safe.isetitem(position, _guarded_cells(column))  # type: ignore[arg-type]
        header = [with_guard(str(name)) for name in chunk.columns] if number == 0 else False
        file.write(_as_text(safe, header).encode())


def with_guard(text: str) -> str:
    """Return text with an apostrophe before it if a spreadsheet would take it for a formula."""
    is_formula = _FORMULA.match(text) and not looks_numeric(text.lstrip("'").strip(" "))
    return f"'{text}" if is_formula else text


def without_guard(text: str) -> str:
    """Undo `with_guard`."""
    return text[1:] if text[:1] == "'" and with_guard(text[1:]) == text else text


def _guarded_cells(column: "pd.Series[object]") -> "pd.Series[str]":  # type: ignore[type-var]
    if not isinstance(column.dtype, pd.CategoricalDtype):  # which checks each value only once
        column = column.astype(object)
    return column.map(lambda value: with_guard(str(value)), na_action="ignore")


def _as_text(table: pd.DataFrame, header: list[str] | bool) -> str:
    """Return the lines. A carriage return in a cell is quoted, or it would start a row."""
    text = table.to_csv(header=header, index=False, lineterminator="\n")
    if "\r" not in text:
        return text
    parts = table.to_csv(header=header, index=False, lineterminator="\r\n").split('"')
    parts[::2] = [unquoted.replace("\r\n", "\n") for unquoted in parts[::2]]
    return '"'.join(parts)
