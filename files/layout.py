"""Finds the table in what a person saved: below any title, and without empty or index columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..core import limits
from ..core.errors import DataError
from ..core.figures import counted
from ..logic.spelling import MISSING_WORDS

Rows = Sequence[Sequence[str]]

HEAD_ROWS = 1000
_INDEX_NAME = re.compile(r"(Unnamed: \d+|__index_level_\d+__)?")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


@dataclass(frozen=True)
class Layout:
    """Holds where a table's data begins, how wide its rows are, and each column's position."""

    start: int  # the position of the first row after the header
    width: int
    columns: dict[str, int]


def find_layout(rows: Rows, *, trust_header: bool = False) -> Layout:
    """Find the header among the first rows of a file, or raise DataError.

    Unless told to `trust_header`, a header that looks like a row of data is refused.
    """
    header = find_header(rows)
    width, used = _extent(rows)
    names = [" ".join(name.splitlines()).strip() for name in rows[header]]
    below = [row for row in rows[header + 1 :] if filled(row)]
    if len(names) == used - 1 and all(row[0].strip().isdigit() for row in below):
        names.insert(0, "")  # R writes no name above its row numbers
    if (last := filled(names)[-1]) >= width or len(names) < used:
        cause = (
            f"the header has {counted(max(last + 1, len(names)), 'cell')}, "
            f"but the rows below have {width}"
        )
        raise DataError(cause, line=header + 1)
    if not trust_header and (content := _data_in_header(names[:used], below)):
        raise DataError(f"this row holds {content}; add a header of column names", line=header + 1)
    for position in sorted({position for row in rows for position in filled(row)}):
        if position < used and not names[position] and any(names[:position]):
            raise DataError("this column has no name", line=header + 1, column=position + 1)
    return Layout(header + 1, width, named_columns(names))


def layout_without_header(rows: Rows) -> Layout:
    """Return the layout in which every row is data. Columns are named by their number."""
    width, used = _extent(rows)
    start = next(at for at, row in enumerate(rows) if filled(row))
    margin = min(positions[0] for row in rows if (positions := filled(row)))
    names = [f"column {at + 1}" if at >= margin else "" for at in range(used)]
    return Layout(start, width, named_columns(names))


def find_header(rows: Rows) -> int:
    """Return the position of the first row that is too full to be a title."""
    _, used = _extent(rows)
    return next(
        at
        for at, positions in enumerate(map(filled, rows))
        if positions and (positions[-1] >= used - 1 or 2 * len(positions) > used)
    )


def named_columns(names: Sequence[str]) -> dict[str, int]:
    """Return the position of each column, except for those that only number the rows."""
    if len(names) > limits.COLUMNS:
        raise DataError(
            f"the table has {len(names):,} columns, above the limit of {limits.COLUMNS:,}"
        )
    columns: dict[str, int] = {}
    for position, name in enumerate(names):
        if not _INDEX_NAME.fullmatch(name) and columns.setdefault(name, position) != position:
            raise DataError(f"the header names {name!r} twice")
    return columns


def usual_width(rows: Rows) -> tuple[int, int]:
    """Return the commonest number of cells, and how many rows have it. One cell wins no tie."""
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda cells: (widths[cells], cells > 1))
    return width, widths[width]


def filled(row: Sequence[str]) -> list[int]:
    """Return the positions of the cells that are not blank."""
    return [position for position, cell in enumerate(row) if cell.strip()]


def column_of(rows: Rows, position: int) -> list[str]:
    """Return the cells of one column that are not blank."""
    return [cell for row in rows if position < len(row) and (cell := row[position].strip())]


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_gap(cell: str) -> bool:
    return cell.casefold() in MISSING_WORDS


def _extent(rows: Rows) -> tuple[int, int]:
    """Return the usual number of cells in a row, and how many of them are ever used."""
    if not (rows := [row for row in rows if filled(row)]):
        raise DataError("the table is empty")
    width, _ = usual_width(rows)
    return width, max(filled(row)[-1] for row in rows if len(row) == width) + 1


def _data_in_header(names: Sequence[str], below: Rows) -> str | None:
    """Say what makes a header look like a row of data, or return None if nothing does.

    Some numbers alone do not, since columns are often named after years or numbered from 0.
    """
    first = filled(names)[0]
    if not all(_may_be_index(column_of(below, at)) for at in range(first)):
        first = 0
    cells = dict(list(enumerate(names))[first:])
    if list(cells.values()) == [str(number) for number in range(len(cells))]:
        return None
    has_number = any(map(is_number, cells.values()))
    words = {at: cell for at, cell in cells.items() if not is_number(cell) and not is_gap(cell)}
    if not words:
        return "numbers" if has_number else "only missing values"
    if has_number and any(cell and is_gap(cell) for cell in cells.values()):
        return "numbers and missing values"
    others = [row for row in below if [cell.strip() for cell in row[: len(names)]] != names]
    if len(words) < len(cells) and all(word in column_of(others, at) for at, word in words.items()):
        return "the same values as the rows below"
    return None


def _may_be_index(cells: Sequence[str]) -> bool:
    """Tell whether a column could label the rows: no cell repeats, and none is a fraction."""
    fractions = (cell for cell in cells if is_number(cell) and not cell.lstrip("+-").isdigit())
    return len(set(cells)) == len(cells) and not any(fractions)
