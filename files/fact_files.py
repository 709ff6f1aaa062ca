"""Reads and writes files of facts as Soufflé does: one on each line, with tabs between values."""

import math
import os
import re
from collections.abc import Callable, Iterable, Sequence

from ..core.errors import DataError, errors_in
from ..logic.dates import spell_date
from .paths import FilePath
from .text import read_text

Value = str | int | float
_WHOLE = re.compile(r"[+-]?[0-9]{1,300}")


def read_fact_file(
    path: FilePath,
    kinds: Sequence[str] | None,
    encoding: str | None,
    *,
    delimiter: str = "\t",
    has_header: bool = False,
) -> list[list[Value]]:
    """Return the columns of a file. A kind is "symbol", "number" or "float".

    Without `kinds`, every column is text and the first line says how many there are.
    """
    with errors_in(os.fspath(path)):
        lines = read_text(path, encoding).split("\n")
        blanks = "\r" if kinds and [*kinds] == ["symbol"] else " \r"  # a symbol may be a space
        rows = [
            (number, line.removesuffix("\r").split(delimiter))
            for number, line in enumerate(lines, 1)
            if line.strip(blanks) and not (has_header and number == 1)
        ]
        if kinds is None:
            kinds = ["symbol"] * (len(rows[0][1]) if rows else 0)
        for number, cells in rows:
            if len(cells) != len(kinds):
                cause = (
                    f"expected {len(kinds)} values with {delimiter!r} between, found {len(cells)}"
                )
                raise DataError(cause, line=number)
        return [_column(rows, at, _READERS[kind]) for at, kind in enumerate(kinds)]


def fact_lines(rows: Iterable[Sequence[Value]]) -> str:
    """Return rows as the text of a file. Raise DataError if a value has a tab or a line break."""
    lines = []
    for row in rows:
        lines.append("\t".join(map(str, row)) if row else "()")
        if "\n" in lines[-1] or lines[-1].count("\t") > max(0, len(row) - 1):
            raise DataError(f"a file of facts cannot hold the tab or line break in {tuple(row)}")
    return "".join(f"{line}\n" for line in lines)


def _column(
    rows: list[tuple[int, list[str]]], at: int, read: Callable[[str], Value]
) -> list[Value]:
    values: dict[str, Value] = {}
    for number, cells in rows:
        if cells[at] not in values:
            try:
                values[cells[at]] = read(cells[at])
            except ValueError:
                wanted = "a whole number" if read is _whole else "a number"
                cause = f"value {at + 1} should be {wanted}, and is {cells[at][:40]!r}"
                raise DataError(cause, line=number) from None
    return [values[cells[at]] for _, cells in rows]


def _whole(text: str) -> int:
    if not _WHOLE.fullmatch(text.strip()):
        raise ValueError(text)
    return int(text)


def _real(text: str) -> Value:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


_READERS: dict[str, Callable[[str], Value]] = {
    "symbol": spell_date,
    "number": _whole,
    "float": _real,
}
