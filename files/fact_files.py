"""Reads and writes files of facts as Soufflé does: one on each line, with tabs between values."""

import csv
import io
import math
import os
import re
from collections.abc import Callable, Iterable, Sequence

from ..core.errors import DataError, errors_in
from .paths import FilePath
from .text import read_text

Value = str | int | float
_Rows = list[tuple[int, list[str]]]
_WHOLE = re.compile(r"[+-]?[0-9]{1,300}")
_UNSIGNED = re.compile(r"0x[0-9a-fA-F]{1,8}|0b[01]{1,32}|\+?[0-9]{1,20}")


def read_fact_file(
    path: FilePath,
    kinds: Sequence[str] | None,
    encoding: str | None,
    *,
    delimiter: str = "\t",
    has_header: bool = False,
    is_quoted: bool = False,
    places: Sequence[int] = (),
) -> list[list[Value]]:
    """Return the columns at some `places` of a file. A kind is a primitive type of Soufflé.

    Without `kinds`, every column is text and the first line says how many there are.
    """
    with errors_in(os.fspath(path)):
        rows = _rows(read_text(path, encoding), delimiter, is_quoted=is_quoted)[has_header:]
        if list(kinds or ()) != ["symbol"]:  # a symbol may be empty, or a space
            rows = [row for row in rows if len(row[1]) > 1 or row[1][0].strip(" ")]
        is_declared = kinds is not None
        if kinds is None:
            kinds = ["symbol"] * (len(rows[0][1]) if rows else 0)
        places = places or range(len(kinds))
        width = max(places, default=0) + 1
        for number, cells in rows:
            if len(cells) < width or (len(cells) > width and not is_declared):
                cause = f"expected {width} values with {delimiter!r} between, found {len(cells)}"
                raise DataError(cause, line=number)
        return [_column(rows, at, kind) for at, kind in zip(places, kinds, strict=True)]


def fact_lines(
    rows: Iterable[Sequence[Value]], delimiter: str = "\t", *, is_quoted: bool = False
) -> str:
    """Return rows as the text of a file. With `is_quoted`, text is quoted as in RFC 4180.

    Without it, a value that holds the delimiter or a line break is a DataError.
    """
    lines = []
    for row in rows:
        line = delimiter.join(map(_quoted if is_quoted else str, row)) if row else "()"
        is_broken = "\n" in line or "\r" in line or line.count(delimiter) > max(0, len(row) - 1)
        if is_broken and not is_quoted:
            cause = f"cannot hold the {delimiter!r} or the line break in {tuple(row)}"
            raise DataError(f"a file of facts {cause}")
        lines.append(line)
    return "".join(f"{line}\n" for line in lines)


def plain_number(number: float) -> int | float:
    """Return a whole float below 2**53 as an int."""
    is_whole = isinstance(number, float) and number.is_integer() and abs(number) < 2**53
    return int(number) if is_whole else number


def _quoted(value: Value) -> str:
    return '"' + value.replace('"', '""') + '"' if isinstance(value, str) else str(value)


def _rows(text: str, delimiter: str, *, is_quoted: bool) -> _Rows:
    if not is_quoted:
        lines = text.removesuffix("\n").split("\n") if text else []
        return [(number, line.split(delimiter)) for number, line in enumerate(lines, 1)]
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)
    try:
        return [(reader.line_num, cells or [""]) for cells in reader]
    except csv.Error as error:
        raise DataError(f"the line cannot be read: {error}", line=reader.line_num) from None


def _column(rows: _Rows, at: int, kind: str) -> list[Value]:
    values: dict[str, Value] = {}
    read, wanted = _READERS[kind]
    for number, cells in rows:
        if cells[at] not in values:
            try:
                values[cells[at]] = read(cells[at])
            except ValueError:
                cause = f"value {at + 1} should be {wanted}, and is {cells[at][:40]!r}"
                raise DataError(cause, line=number) from None
    return [values[cells[at]] for _, cells in rows]


def _whole(text: str) -> int:
    if not _WHOLE.fullmatch(text.strip()):
        raise ValueError(text)
    return int(text)


def _unsigned(text: str) -> int:
    if not _UNSIGNED.fullmatch(text.strip()):
        raise ValueError(text)
    if (number := int(text, 0 if text.strip()[1:2] in ("x", "b") else 10)) >> 32:
        raise ValueError(text)
    return number


def _real(text: str) -> Value:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return plain_number(number)


_READERS: dict[str, tuple[Callable[[str], Value], str]] = {
    "symbol": (str, "text"),
    "number": (_whole, "a whole number"),
    "unsigned": (_unsigned, "an unsigned number of 32 bits"),
    "float": (_real, "a number"),
}
