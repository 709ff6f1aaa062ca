"""Reads a user's table, from a file or from memory, as typed columns."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import numpy.typing as npt
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..core.arrays import Indices
from ..core.choices import DecimalMark
from ..core.errors import DataError, errors_in, listing, warn
from ..logic.features import Boolean, Category, Feature, Number
from ..logic.frames import as_frame, kind_of, spell_value, typed_column
from ..logic.words import FALSE_WORDS, MISSING_WORDS, TRUE_WORDS
from .cells import Cells, NumberReader, UnreadableCell, as_word, is_text, looks_numeric
from .layout import HEAD_ROWS, Layout, find_layout
from .paths import FilePath
from .reading import Reading as Reading
from .sources import Source, open_source

Data = FilePath | pd.DataFrame | npt.NDArray[Any]
Kinds = Mapping[str, type[Feature]]

_NUMBERS_PER_STRAY = 20
_CODE = re.compile(r"0\d+|\d{17,}")  # 007, or more digits than a float keeps
_PADDED_CODE = re.compile(r"0\d+")
_SPREADSHEET_ERROR = re.compile(r"#(div/0!|value!|ref!|name\?|num!|null!)")
_AMOUNT = re.compile(r"\([\d.,]+\)|[\d.,]+-|-?[$€£¥] ?-?[\d.,]+|-?[\d.,]+ ?[$€£¥%]")
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


class Table(Protocol):
    """Gives the columns of a table as the kinds of feature that the caller asks for."""

    name: str
    columns: list[str]

    def kind_of(self, column: str, *, takes_text: bool = True) -> type[Feature]:
        """Return the kind that a column's first rows suggest.

        Unless the caller `takes_text`, yes and no are Booleans and all else is a number.
        """

    def chunks(self, kinds: Kinds, *, keep_empty: bool = False) -> Iterator[pd.DataFrame]:
        """Yield these columns as typed frames. Empty rows are left out, unless `keep_empty`."""


def open_table(data: Data, reading: Reading, names: Sequence[str] = ()) -> Table:
    """Open a file, a frame or an array. `names` are for the columns of an array."""
    if isinstance(data, str | os.PathLike):
        return FileTable(open_source(data, reading.encoding), reading.decimal)
    return MemoryTable(as_frame(data, names), reading.decimal)


def read_whole(table: Table, kinds: Kinds) -> pd.DataFrame:
    """Return these columns as one typed frame, or raise DataError if there are no rows.

    Columns are joined one by one, so that the table is never held twice.
    """
    pieces: dict[str, list[Any]] = {name: [] for name in kinds}
    rows = 0
    for chunk in table.chunks(kinds):
        rows += len(chunk)
        for name, column in chunk.items():
            pieces[str(name)].append(
                column.array if kinds[str(name)] is Category else column.values
            )
    if not rows:
        raise DataError("the table has no rows", source=table.name)
    columns = {
        name: (_join_categories if kind is Category else np.concatenate)(pieces.pop(name))
        for name, kind in kinds.items()
    }
    return pd.DataFrame(columns, copy=False)


def _join_categories(pieces: list[Any]) -> Any:
    as_text = [piece.set_categories(piece.categories.astype(str)) for piece in pieces]
    return pd.api.types.union_categoricals(as_text, sort_categories=True)


class MemoryTable:
    """Implements `Table` for a frame. Columns keep their types, but decimal text is a number."""

    def __init__(self, frame: pd.DataFrame, decimal: DecimalMark | None = None) -> None:
        self.name = "the data"
        self.frame = frame
        self.columns = list(self.frame.columns)
        self._decimal = decimal

    def kind_of(self, column: str, *, takes_text: bool = True) -> type[Feature]:
        kind = kind_of(self.frame[column])
        if kind is Category and (not takes_text or _holds_decimals(self.frame[column])):
            return Number
        return kind

    def chunks(self, kinds: Kinds, *, keep_empty: bool = False) -> Iterator[pd.DataFrame]:
        with errors_in(self.name):
            columns = {name: self._typed(self.frame[name], kind) for name, kind in kinds.items()}
        yield pd.DataFrame(columns, pd.RangeIndex(len(self.frame)), copy=False)

    def _typed(self, column: "pd.Series[Any]", kind: type[Feature]) -> Any:
        """Return a column as categories or floats. Numbers in text are read as in a file."""
        if kind is not Number or pd.api.types.infer_dtype(column, skipna=True) != "string":
            return typed_column(column, kind)
        texts = column.to_numpy(object, na_value="")
        try:
            reader = NumberReader(self._decimal, texts[:HEAD_ROWS], None)
            return reader.floats(Cells(pa.array(texts, pa.string())))
        except UnicodeError:  # no number holds such text, and `typed_column` will name the cell
            return typed_column(column, kind)
        except UnreadableCell as error:
            place = f"{column.name!r} holds {error.value[:60]!r} in row {error.row + 1}"
            raise DataError(f"{place}, {error.cause}") from None


class FileTable:
    """Implements `Table` for delimited text, a workbook or Parquet, read a batch at a time.

    Without a `layout`, the file must have a header. With `exact`, a column of numbers holds whole
    numbers beyond 2^53 as Python integers, instead of refusing those that a float would round.
    """

    def __init__(
        self,
        source: Source,
        decimal: DecimalMark | None,
        layout: Layout | None = None,
        *,
        exact: bool = False,
    ) -> None:
        self.name, self._source, self._exact = source.name, source, exact
        with errors_in(self.name):
            self._layout = layout or source.own_layout or find_layout(source.first_rows)
            self._numbers = NumberReader(decimal, source.text_cells(self._layout), source.separator)
        self.columns = list(self._layout.columns)
        self._first: pa.RecordBatch | None = None
        self._warnings: set[str] = set()

    def kind_of(self, column: str, *, takes_text: bool = True) -> type[Feature]:
        with errors_in(self.name):
            self._first = self._first or next(self._source.batches(self._layout), None)
            if self._first is None:
                return Number
            cells = self._cells(self._first, column).values
        if not is_text(cells):
            return Boolean if pa.types.is_boolean(cells.type) else Number
        values = [text.strip() for text in cells.drop_null().unique().to_pylist()]
        words = set(map(as_word, values)) - set(MISSING_WORDS)
        if words and words <= ({"true", "false"} if takes_text else {*TRUE_WORDS, *FALSE_WORDS}):
            return Boolean
        if not takes_text:
            return Number
        if not words or any(map((_PADDED_CODE if self._exact else _CODE).fullmatch, words)):
            return Category if any(values) else Number
        # Many numbers and a stray word is a fault, which reading it as numbers will name.
        strays = {w for w in words if not looks_numeric(w) and not _SPREADSHEET_ERROR.fullmatch(w)}
        if len(strays) * _NUMBERS_PER_STRAY <= len(words):
            return Number
        if _is_meant_as_numbers(words, strays):
            examples = listing(sorted(value for value in values if as_word(value) in strays), 3)
            self._warn_once(f"{column!r} is read as text, since it holds {examples}")
        return Category

    def chunks(self, kinds: Kinds, *, keep_empty: bool = False) -> Iterator[pd.DataFrame]:
        start, total = 0, None
        skips_empty_rows = not keep_empty and self._source.own_layout is None
        with errors_in(self.name):
            for batch in self._source.batches(self._layout):
                kept = _with_content(batch) if skips_empty_rows else None
                columns = {}
                for name, kind in kinds.items():
                    try:
                        column = self._typed(self._cells(batch, name), kind)
                    except UnreadableCell as error:
                        cause = f"{name!r} holds {error.value[:60]!r}, {error.cause}"
                        line = self._source.line_of(self._layout, start + error.row)
                        raise DataError(cause, line=line) from None
                    columns[name] = column if kept is None else column[kept]
                size = len(batch) if kept is None else len(kept)
                if size and self._source.own_layout is None:
                    total = _total_label(batch, size - 1 if kept is None else int(kept[-1]))
                yield pd.DataFrame(columns, pd.RangeIndex(size), copy=False)
                start += len(batch)
        if total:
            self._warn_once(f"the last row begins with {total!r}, and is read like any other row")

    def _warn_once(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            warn(f"{self.name}: {message}")

    def _cells(self, batch: pa.RecordBatch, column: str) -> Cells:
        return self._source.column(self._layout, batch, self._layout.columns[column])

    def _typed(self, cells: Cells, kind: type[Feature]) -> Any:
        """Return a column as categories or numbers, or raise UnreadableCell."""
        values = cells.values
        if kind is Category:
            if pa.types.is_integer(values.type):  # beside a gap, pandas would make them floats
                values = values.cast(pa.string())
            if is_text(values):
                values = pc.utf8_trim_whitespace(values).dictionary_encode()
            return typed_column(values.to_pandas(), Category)
        if kind is Number and self._exact:
            return self._numbers.exact(cells)
        numbers = self._numbers.floats(cells)
        if kind is Boolean and (wrong := ~np.isin(numbers, (0, 1)) & ~np.isnan(numbers)).any():
            row = int(wrong.argmax())
            raise UnreadableCell(row, str(values[row].as_py()), "not true or false")
        return numbers


def _holds_decimals(column: "pd.Series[Any]") -> bool:
    """Tell whether a column of text holds only numbers, and among them fractions.

    Whole numbers alone stay text, since whoever made them text probably meant them as codes.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    has_fraction = False
    for value in column.dropna().unique():
        if (word := as_word(spell_value(value).strip())) not in MISSING_WORDS:
            if not looks_numeric(word) or _CODE.fullmatch(word):
                return False
            has_fraction |= "." in word or "," in word
    return has_fraction


def _is_meant_as_numbers(words: set[str], strays: set[str]) -> bool:
    """Tell whether a column's other words are amounts such as (3) or $5, or few among fractions."""
    has_fraction = any("." in word or "," in word for word in words - strays)
    return all(map(_AMOUNT.fullmatch, strays)) or (has_fraction and 2 * len(strays) < len(words))


def _total_label(batch: pa.RecordBatch, row: int) -> str | None:
    """Return the first cell of a row if it is a word such as Total that no other row has."""
    for cells in batch.columns:
        if text := str(cells[row].as_py()).strip():
            is_total = _TOTAL.fullmatch(text) and pc.sum(pc.equal(cells, cells[row])).as_py() == 1
            return text if is_total else None
    return None


def _with_content(batch: pa.RecordBatch) -> Indices | None:
    """Return the rows that hold more than blanks and dashes, or None if all do."""
    empty = np.ones(len(batch), np.bool_)
    for cells in batch.columns:
        empty &= pc.equal(pc.utf8_trim(cells, " \t\xa0-"), "").to_numpy(zero_copy_only=False)
        if not empty.any():
            return None
    return np.flatnonzero(~empty)
