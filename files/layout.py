"""Finds the table in what a person saved: below any title, and without empty or index columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..core import limits
from ..core.errors import DataError

HEAD_ROWS = 1000
_INDEX_NAME = re.compile(r"(Unnamed: \d+|__index_level_\d+__)?")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


@dataclass(frozen=True)
class Layout:
    """Holds where a table's header is, how wide its rows are, and each named column's position."""

    header: int  # the position of the header among the rows
    width: int  # the cells in a row of data
    columns: dict[str, int]


def find_layout(rows: Sequence[Sequence[str]]) -> Layout:
    """Find the header among the first rows of a file, or raise DataError."""
    filled = {at: cells for at, row in enumerate(rows) if (cells := _filled(row))}
    if not filled:
        raise DataError("the table is empty")
    width = usual_width([rows[at] for at in filled])[0]
    used = max(cells[-1] for at, cells in filled.items() if len(rows[at]) == width) + 1
    header = next(
        at for at, cells in filled.items() if cells[-1] >= used - 1 or 2 * len(cells) > used
    )
    names = [" ".join(name.splitlines()).strip() for name in rows[header]]
    below = [rows[at] for at in filled if at > header]
    if len(names) == used - 1 and all(row[0].strip().isdigit() for row in below):
        names.insert(0, "")  # R writes no name above its row numbers
    if (last := _filled(names)[-1]) >= width or len(names) < used:
        cause = f"the header has {max(last + 1, len(names))} cells, but the rows below have {width}"
        raise DataError(cause, line=header + 1)
    counting = [str(number) for number in range(len(names))]
    named = [name for name in names if name]
    if all(map(_NUMBER.fullmatch, named)) and named != counting[: len(named)]:
        raise DataError("this row holds numbers; add a header of column names", line=header + 1)
    for position in sorted({position for cells in filled.values() for position in cells}):
        if position < used and not names[position] and any(names[:position]):
            raise DataError("this column has no name", line=header + 1, column=position + 1)
    return Layout(header, width, named_columns(names))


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


def usual_width(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """Return the commonest number of cells, and how many rows have it. One cell wins no tie."""
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda cells: (widths[cells], cells > 1))
    return width, widths[width]


def _filled(row: Sequence[str]) -> list[int]:
    """Return the positions of the cells that are not blank."""
    return [position for position, cell in enumerate(row) if cell.strip()]
