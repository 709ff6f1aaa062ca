"""Reads a user's table, from a file or from memory, as typed columns."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import numpy.typing as npt
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..core.arrays import Indices
from ..core.errors import DataError, errors_in, listing
from ..logic.features import Boolean, Category, Feature, Number
from ..logic.frames import as_frame, kind_of, match_columns, spell_value, typed_column
from ..logic.spelling import FALSE_WORDS, MISSING_WORDS, TRUE_WORDS
from .cells import Cells, NumberReader, UnreadableCell, as_word, is_text, looks_numeric
from .layout import HEAD_ROWS, Layout, find_layout
from .parquet import Parquet
from .paths import FilePath
from .reading import Reading
from .sources import Source, open_source
from .totals import TOTALS_OPTIONS, total_rows

Data = FilePath | pd.DataFrame | npt.NDArray[Any]
Kinds = Mapping[str, type[Feature]]

_NUMBERS_PER_STRAY = 20
_CODE = re.compile(r"0\d+|\d{17,}")  # 007, or more digits than a float keeps
_PADDED_CODE = re.compile(r"0\d+")
_SPREADSHEET_ERROR = re.compile(r"#(div/0!|value!|ref!|name\?|num!|null!)")
_AMOUNT = re.compile(r"\([\d.,]+\)|[\d.,]+-|-?[$€£¥] ?-?[\d.,]+|-?[\d.,]+ ?[$€£¥%]")
_FRAME_ROWS_TO_ADD = 20_000


class Table(Protocol):
    """Gives the columns of a table as the kinds of feature that the caller asks for."""

    name: str
    columns: list[str]
    is_file: bool
    has_types: bool  # whether a gap is stored as one, so that text such as NA is only text

    def kind_of(self, column: str, *, takes_text: bool = True, ask: bool = True) -> type[Feature]:
        """Return the kind that a column's first rows suggest.

        Unless the caller `takes_text`, yes and no are Booleans and all else is a number.
        With `ask`, a file's column that only a few cells keep from being numbers is a DataError.
        """

    def chunks(
        self, kinds: Kinds, *, keep_empty: bool = False, untrimmed: Collection[str] = ()
    ) -> Iterator[pd.DataFrame]:
        """Yield these columns as typed frames.

        Empty rows are left out, unless `keep_empty`. A file's text loses the spaces around it,
        except in the `untrimmed` columns.
        """

    def matching(self, names: Iterable[str], needed_by: str) -> list[str]:
        """Return the column for each name, or raise DataError that says who needs it."""
        with errors_in(self.name):
            return match_columns(names, self.columns, needed_by=needed_by)

    def read_whole(self, kinds: Kinds, *, untrimmed: Collection[str] = ()) -> pd.DataFrame:
        """Return these columns as one typed frame, or raise DataError if there are no rows.

        Columns are joined one by one, so that the table is never held twice.
        """
        pieces: dict[str, list[Any]] = {name: [] for name in kinds}
        rows = 0
        for chunk in self.chunks(kinds, untrimmed=untrimmed):
            rows += len(chunk)
            for name, column in chunk.items():
                pieces[str(name)].append(
                    column.array if kinds[str(name)] is Category else column.values
                )
        if not rows:
            raise DataError("the table has no rows", source=self.name)
        columns = {
            name: (_join_categories if kind is Category else np.concatenate)(pieces.pop(name))
            for name, kind in kinds.items()
        }
        return pd.DataFrame(columns, copy=False)


def open_table(data: Data, reading: Reading, names: Sequence[str] = ()) -> Table:
    """Open a file, a frame or an array. `names` are for the columns of an array."""
    if isinstance(data, str | os.PathLike):
        return FileTable(open_source(data, reading), reading)
    return MemoryTable(as_frame(data, names), reading)


def _join_categories(pieces: list[Any]) -> Any:
    as_text = [piece.set_categories(piece.categories.astype(str)) for piece in pieces]
    return pd.api.types.union_categoricals(as_text, sort_categories=True)


class MemoryTable(Table):
    """Implements `Table` for a frame. Columns keep their types, but decimal text is a number."""

    def __init__(self, frame: pd.DataFrame, reading: Reading) -> None:
        self.name, self.has_types, self.is_file = "the data", True, False
        with errors_in(self.name):
            self.frame = _without_totals(frame, reading.totals)
        self.columns = list(self.frame.columns)
        self._decimal = reading.decimal

    def kind_of(self, column: str, *, takes_text: bool = True, ask: bool = True) -> type[Feature]:
        kind = kind_of(self.frame[column])
        if kind is Category and (not takes_text or _holds_decimals(self.frame[column])):
            return Number
        return kind

    def chunks(
        self, kinds: Kinds, *, keep_empty: bool = False, untrimmed: Collection[str] = ()
    ) -> Iterator[pd.DataFrame]:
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


class _Part(NamedTuple):
    """Holds a batch, the position of its first row in the table, and which rows count."""

    batch: pa.RecordBatch
    start: int
    rows: Indices


class FileTable(Table):
    """Implements `Table` for delimited text, a workbook or Parquet, read a batch at a time.

    Without a `layout`, the file must have a header. With `exact`, a column of numbers holds whole
    numbers beyond 2^53 as Python integers, instead of refusing those that a float would round.
    """

    def __init__(
        self,
        source: Source,
        reading: Reading,
        layout: Layout | None = None,
        *,
        exact: bool = False,
    ) -> None:
        self.name, self._source, self._exact = source.name, source, exact
        with errors_in(self.name):
            self._layout = layout or source.own_layout or find_layout(source.first_rows)
            self._numbers = NumberReader(
                reading.decimal, source.text_cells(self._layout), source.separator
            )
        self.columns = list(self._layout.columns)
        self._first: _Part | None = None
        self.is_file = True
        self._totals, self.has_types = reading.totals, isinstance(source, Parquet)

    def kind_of(self, column: str, *, takes_text: bool = True, ask: bool = True) -> type[Feature]:
        with errors_in(self.name):
            self._first = self._first or next(self._parts(keep_empty=True), None)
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
        # Among facts such text stays, and a rule that takes it for a number is refused.
        if ask and not self._exact and _is_meant_as_numbers(words, strays):
            examples = listing(sorted(value for value in values if as_word(value) in strays), 3)
            raise DataError(
                f"{column!r} looks like numbers, but holds {examples}; write them as plain numbers "
                "or leave them empty, or give --categorical if the column is text",
                source=self.name,
            )
        return Category

    def chunks(
        self, kinds: Kinds, *, keep_empty: bool = False, untrimmed: Collection[str] = ()
    ) -> Iterator[pd.DataFrame]:
        with errors_in(self.name):
            for part in self._parts(keep_empty=keep_empty):
                columns = {}
                for name, kind in kinds.items():
                    try:
                        cells = self._cells(part, name)
                        columns[name] = self._typed(cells, kind, trim=name not in untrimmed)
                    except UnreadableCell as error:
                        cause = f"{name!r} holds {error.value[:60]!r}, {error.cause}"
                        raise DataError(cause, line=self._line_of(part, error.row)) from None
                yield pd.DataFrame(columns, pd.RangeIndex(len(part.rows)), copy=False)

    def texts(self, column: str) -> list[str]:
        """Return a column's distinct cells of text, exactly as they are written."""
        with errors_in(self.name):
            parts = (self._cells(part, column).values for part in self._parts(keep_empty=True))
            distinct = (cells.drop_null().unique().to_pylist() for cells in parts if is_text(cells))
            return list(dict.fromkeys(text for texts in distinct for text in texts))

    def _parts(self, *, keep_empty: bool) -> Iterator[_Part]:
        """Yield each batch with its rows of data. Raise DataError at what may be totals."""
        start, batches = 0, self._source.batches(self._layout)
        batch = next(batches, None)
        while batch is not None:
            following, everything = next(batches, None), np.arange(len(batch))
            filled = everything if self._source.own_layout else _with_content(batch)
            part = _Part(batch, start, everything if keep_empty else filled)
            if self._totals is not False:
                rows = batch if len(filled) == len(batch) else batch.take(filled)
                found = filled[total_rows(list(map(_plain, rows.columns)), is_last=not following)]
                if len(found) and not self._totals:
                    line = self._source.line_of(self._layout, start + int(found[0]))
                    raise DataError(f"this row looks like totals; {TOTALS_OPTIONS}", line=line)
                part = part._replace(rows=np.setdiff1d(part.rows, found)) if len(found) else part
            yield part
            start, batch = start + len(batch), following

    def _line_of(self, part: _Part, row: int) -> int:
        return self._source.line_of(self._layout, part.start + int(part.rows[row]))

    def _cells(self, part: _Part, column: str) -> Cells:
        cells = self._source.column(self._layout, part.batch, self._layout.columns[column])
        if len(part.rows) == len(part.batch):
            return cells
        is_number = None if cells.is_number is None else cells.is_number[part.rows]
        return Cells(cells.values.take(part.rows), is_number)

    def _typed(self, cells: Cells, kind: type[Feature], *, trim: bool) -> Any:
        """Return a column as categories or numbers, or raise UnreadableCell."""
        values = cells.values
        if kind is Category:
            if pa.types.is_integer(values.type):  # beside a gap, pandas would make them floats
                values = values.cast(pa.string())
            if is_text(values):
                values = (pc.utf8_trim_whitespace(values) if trim else values).dictionary_encode()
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


def _without_totals(frame: pd.DataFrame, totals: bool | None) -> pd.DataFrame:
    """Return a frame's rows of data, or raise DataError at a row that may be totals."""
    if totals is False:
        return frame
    end = frame.iloc[-_FRAME_ROWS_TO_ADD:]
    labels = [] if pd.api.types.is_numeric_dtype(end.index) else [end.index.get_level_values(0)]
    columns = [_as_array(column) for column in (*labels, *(column for _, column in end.items()))]
    found = [len(frame) - len(end) + at for at in total_rows(columns, is_last=True)]
    if found and not totals:
        raise DataError(f"row {found[0] + 1} looks like totals; {TOTALS_OPTIONS}")
    return frame.iloc[np.setdiff1d(np.arange(len(frame)), found)] if found else frame


def _as_array(column: Any) -> pa.Array:
    """Return a frame's column as numbers or text, or as gaps if it is neither."""
    try:
        if column.dtype == object:
            column = column.astype("string")
        return _plain(pa.array(column, from_pandas=True))
    except (pa.ArrowException, TypeError, ValueError):
        return pa.nulls(len(column))


def _plain(cells: Any) -> pa.Array:
    """Return a column with any kind of text as plain text."""
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    is_other_text = pa.types.is_large_string(cells.type) or pa.types.is_string_view(cells.type)
    return cells.cast(pa.string()) if is_other_text else cells


def _with_content(batch: pa.RecordBatch) -> Indices:
    """Return the rows that hold more than blanks and dashes."""
    empty = np.ones(len(batch), np.bool_)
    for cells in batch.columns:
        empty &= pc.equal(pc.utf8_trim(cells, " \t\xa0-"), "").to_numpy(zero_copy_only=False)
        if not empty.any():
            break
    return np.flatnonzero(~empty)
