"""Reads one sheet of an xlsx workbook."""

import datetime
import io
import os
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from itertools import islice
from typing import Any, NamedTuple
from xml.etree.ElementTree import iterparse

import numpy as np
import pyarrow as pa

from ..core.errors import DataError, FileError, listing, suggestion, warn
from ..core.figures import counted
from ..logic.frames import EXACT_BELOW, spell_value
from .cells import Cells
from .layout import HEAD_ROWS, Layout, Rows
from .paths import FilePath

_FORMULA_TAG = re.compile(rb"<(\w+:)?f[\s>/]")
_ASKS_FOR_CALCULATION = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")
_TITLE_ROWS = 20


class _Content(Enum):
    TEXT = auto()
    NUMBER = auto()
    NOT_AVAILABLE = auto()  # #N/A, a spreadsheet's way to say missing
    ERROR = auto()
    UNCALCULATED = auto()  # a formula whose result the file does not hold


class _Cell(NamedTuple):
    text: str
    content: _Content


_BLANK = _Cell("", _Content.TEXT)
_UNCALCULATED = _Cell("=", _Content.UNCALCULATED)


class Workbook:
    """Implements `Source` for a workbook, which is read whole and gives one batch.

    A formula without a result, or an error such as #DIV/0!, is refused if its column is read.
    """

    def __init__(self, path: FilePath, file: io.BytesIO, sheet: str | None) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter
                rows = _rows_of_table(file, sheet)
        except DataError:
            raise
        except Exception as error:  # openpyxl passes on whatever its parts raise
            raise FileError(f"this is not an .xlsx workbook, or it is damaged: {error}") from None
        width = max(map(len, rows), default=0)
        self._rows = [row + [_BLANK] * (width - len(row)) for row in rows]
        self._warned_columns: set[int] = set()
        self.name = os.fspath(path)
        self.first_rows: Rows = [[cell.text for cell in row] for row in self._rows[:HEAD_ROWS]]
        self.separator: str | None = None
        self.own_layout: Layout | None = None

    def text_cells(self, layout: Layout) -> Iterable[str]:
        rows = self._rows[layout.start : layout.start + HEAD_ROWS]
        return (cell.text for row in rows for cell in row if cell.content is _Content.TEXT)

    def batches(self, layout: Layout) -> Iterator[pa.RecordBatch]:
        for position, cell in enumerate(self._rows[layout.start - 1] if layout.start else ()):
            if cell.content is _Content.UNCALCULATED:  # in the header
                raise _unusable(cell, layout.start - 1, position)
        if rows := self._rows[layout.start :]:
            columns = ([cell.text for cell in column] for column in zip(*rows, strict=True))
            yield pa.record_batch({str(at): pa.array(texts) for at, texts in enumerate(columns)})

    def column(self, layout: Layout, batch: pa.RecordBatch, position: int) -> Cells:
        is_number = [row[position].content is _Content.NUMBER for row in self._rows[layout.start :]]
        texts = self._texts(layout.start, position)
        return Cells(pa.array(texts, pa.string()), np.array(is_number, np.bool_))

    def line_of(self, layout: Layout, row: int) -> int:
        return layout.start + row + 1

    def all_rows(self) -> list[list[str]]:
        """Return every row as text, or raise DataError if any cell has no usable value."""
        width = len(self._rows[0]) if self._rows else 0
        return list(map(list, zip(*(self._texts(0, at) for at in range(width)), strict=True)))

    def _texts(self, start: int, position: int) -> list[str]:
        """Return a column from a row on. #N/A becomes a gap, with one warning for the column."""
        texts, gaps = [], []
        for at, row in enumerate(self._rows[start:], start):
            cell = row[position]
            if cell.content in (_Content.ERROR, _Content.UNCALCULATED):
                raise _unusable(cell, at, position)
            if cell.content is _Content.NOT_AVAILABLE:
                gaps.append(at)
                cell = _BLANK
            texts.append(cell.text)
        if gaps and position not in self._warned_columns:
            self._warned_columns.add(position)
            first = _cell_name(gaps[0], position)
            warn(
                f"{self.name}: read #N/A as missing in {counted(len(gaps), 'cell')}, first {first}"
            )
        return texts


def _rows_of_table(file: io.BytesIO, name: str | None) -> list[list[_Cell]]:
    """Return the rows of the sheet with this name, or else of the first visible one with any.

    Raises DataError if a later sheet may as well be the table, or a part of it.
    """
    import openpyxl

    book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # the size that a sheet states may be stale
    if name is not None and len(book.worksheets) > 1:
        if name not in (titles := [sheet.title for sheet in book.worksheets]):
            raise DataError(f"there is no sheet {name!r}{suggestion(name, titles)}")
        return _read_sheet(book[name], file)
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    for at, sheet in enumerate(sheets):
        if any(rows := _read_sheet(sheet, file)):
            if rivals := [other.title for other in sheets[at + 1 :] if _rivals(other, rows)]:
                names = listing([sheet.title, *rivals])
                raise DataError(f"the table may be in any of the sheets {names}; give --sheet NAME")
            return rows
    return []


def _read_sheet(sheet: Any, file: io.BytesIO) -> list[list[_Cell]]:
    """Return a sheet's rows, without the blank cells at their ends."""
    rows = [list(map(_read_cell, row)) for row in sheet.iter_rows()]
    for row, column in _uncalculated_formulas(sheet, file):
        rows[row][column] = _UNCALCULATED
    for cells in rows:
        while cells and not cells[-1].text:
            cells.pop()
    return rows


def _rivals(sheet: Any, rows: list[list[_Cell]]) -> bool:
    """Tell whether a sheet has more values than these rows, or has their header too."""
    size = sum(map(len, rows))
    values = (value for row in sheet.values for value in row if value is not None)
    if next(islice(values, size, None), None) is not None:
        return True
    header = {cell.text for cell in max(rows[:_TITLE_ROWS], key=len)} - {""}
    return bool(header) and any(
        header <= set(map(str, row)) for row in islice(sheet.values, _TITLE_ROWS)
    )


def _read_cell(cell: Any) -> _Cell:
    value = cell.value
    if value is None:
        return _BLANK
    if cell.data_type == "e":
        return _Cell(value, _Content.NOT_AVAILABLE if value == "#N/A" else _Content.ERROR)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _Cell(
            spell_value(value) if abs(value) < EXACT_BELOW else str(value), _Content.NUMBER
        )
    return _Cell(
        spell_value(value) if isinstance(value, datetime.date) else str(value), _Content.TEXT
    )


def _uncalculated_formulas(sheet: Any, file: io.BytesIO) -> Sequence[tuple[int, int]]:
    """Return the row and column, from 0, of each formula whose result is not in the file.

    Libraries that write formulas store no result, or else store 0 for all of them and ask for a
    calculation on opening. openpyxl shows a formula or its result, not both, so the XML is read.
    """
    with sheet._get_source() as part:
        xml = part.read()
    results = dict(_formula_results(xml)) if _FORMULA_TAG.search(xml) else {}
    if results and set(results.values()) <= {None, "0"} and _asks_for_calculation(file):
        return list(results)
    return [place for place, result in results.items() if result is None]


def _formula_results(xml: bytes) -> Iterator[tuple[tuple[int, int], str | None]]:
    """Yield each formula's row and column, from 0, with its stored result or None."""
    from openpyxl.utils import coordinate_to_tuple

    line = 0
    for _, row in iterparse(io.BytesIO(xml)):
        if not row.tag.endswith("}row"):
            continue
        line, column = int(float(row.get("r", line + 1))), 0
        for cell in row:
            column = coordinate_to_tuple(name)[1] if (name := cell.get("r")) else column + 1
            if cell.find("{*}f") is not None and cell.find("{*}is") is None:
                result = cell.findtext("{*}v")
                is_empty_text = result == "" and cell.get("t") == "str"
                yield (line - 1, column - 1), result if result or is_empty_text else None
        row.clear()


def _asks_for_calculation(file: io.BytesIO) -> bool:
    with zipfile.ZipFile(file) as archive:
        parts = [name for name in archive.namelist() if name.endswith("/workbook.xml")]
        return any(_ASKS_FOR_CALCULATION.search(archive.read(name)) for name in parts)


def _unusable(cell: _Cell, row: int, position: int) -> DataError:
    name = _cell_name(row, position)
    if cell.content is _Content.ERROR:
        return DataError(f"cell {name} holds the error {cell.text}; correct it, or empty it")
    return DataError(
        f"cell {name} holds a formula with no stored value; "
        "open the workbook in a spreadsheet program, recalculate it and save it"
    )


def _cell_name(row: int, position: int) -> str:
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(position + 1)}{row + 1}"
