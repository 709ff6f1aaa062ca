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

from ..core.errors import DataError, errors_in
from ..logic.features import Boolean, Category, Feature, Number
from ..logic.frames import as_frame, kind_of, typed_column
from ..logic.words import FALSE_WORDS, MISSING_WORDS, TRUE_WORDS
from .cells import NumberReader, UnreadableCell, as_word, is_text, looks_numeric
from .paths import FilePath
from .reading import Reading as Reading
from .sources import open_source

Data = FilePath | pd.DataFrame | npt.NDArray[Any]
Kinds = Mapping[str, type[Feature]]

_NUMBERS_PER_STRAY = 20
_CODE = re.compile(r"0\d+|\d{17,}")  # 007, or more digits than a float keeps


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
        return FileTable(data, reading)
    return MemoryTable(as_frame(data, names))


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
    """Implements `Table` for a frame, whose values are taken as they are."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.name = "the data"
        self.frame = frame
        self.columns = list(self.frame.columns)

    def kind_of(self, column: str, *, takes_text: bool = True) -> type[Feature]:
        kind = kind_of(self.frame[column])
        return Number if kind is Category and not takes_text else kind

    def chunks(self, kinds: Kinds, *, keep_empty: bool = False) -> Iterator[pd.DataFrame]:
        with errors_in(self.name):
            columns = {name: typed_column(self.frame[name], kind) for name, kind in kinds.items()}
        yield pd.DataFrame(columns, pd.RangeIndex(len(self.frame)), copy=False)


class FileTable:
    """Implements `Table` for delimited text, a workbook or Parquet, read a batch at a time."""

    def __init__(self, path: FilePath, reading: Reading) -> None:
        self.name = os.fspath(path)
        self._source = open_source(path, reading.encoding)
        self.columns = list(self._source.columns)
        cells = (cell for row in self._source.head for cell in row)
        self._numbers = NumberReader(reading.decimal, cells, self._source.separator)
        self._first: pa.RecordBatch | None = None

    def kind_of(self, column: str, *, takes_text: bool = True) -> type[Feature]:
        with errors_in(self.name):
            self._first = self._first or next(self._source.batches(), None)
        if self._first is None:
            return Number
        cells = _plain(self._first.column(self._source.columns[column]))
        if not is_text(cells):
            return Boolean if pa.types.is_boolean(cells.type) else Number
        values = [text.strip() for text in cells.drop_null().unique().to_pylist()]
        words = set(map(as_word, values)) - set(MISSING_WORDS)
        if words and words <= ({"true", "false"} if takes_text else {*TRUE_WORDS, *FALSE_WORDS}):
            return Boolean
        if not takes_text:
            return Number
        if not words or any(map(_CODE.fullmatch, words)):
            return Category if any(values) else Number
        # Many numbers and a stray word is a fault, which reading it as numbers will name.
        strays = sum(not looks_numeric(word) for word in words)
        return Number if strays * _NUMBERS_PER_STRAY <= len(words) else Category

    def chunks(self, kinds: Kinds, *, keep_empty: bool = False) -> Iterator[pd.DataFrame]:
        start = 0
        with errors_in(self.name):
            for batch in self._source.batches():
                is_text_file = bool(self._source.head)
                kept = _with_content(batch) if is_text_file and not keep_empty else None
                columns = {}
                for name, kind in kinds.items():
                    try:
                        column = self._typed(_plain(batch.column(self._source.columns[name])), kind)
                    except UnreadableCell as error:
                        cause = f"{name!r} holds {error.value[:60]!r}, {error.cause}"
                        raise DataError(
                            cause, line=self._source.line_of(start + error.row)
                        ) from None
                    columns[name] = column if kept is None else column[kept]
                size = len(batch) if kept is None else len(kept)
                yield pd.DataFrame(columns, pd.RangeIndex(size), copy=False)
                start += len(batch)

    def _typed(self, cells: pa.Array, kind: type[Feature]) -> Any:
        """Return a column as categories or floats, or raise UnreadableCell."""
        if kind is Category:
            if is_text(cells):
                cells = pc.utf8_trim_whitespace(cells).dictionary_encode()
            return typed_column(cells.to_pandas(), Category)
        numbers = self._numbers.numbers(cells)
        if kind is Boolean and (wrong := ~np.isin(numbers, (0, 1)) & ~np.isnan(numbers)).any():
            row = int(wrong.argmax())
            raise UnreadableCell(row, str(cells[row].as_py()), "not true or false")
        return numbers


def _plain(cells: pa.Array) -> pa.Array:
    """Return numbers and Booleans as they are, and any other column as text."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    checks = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    try:
        return cells if any(check(cells.type) for check in checks) else cells.cast(pa.string())
    except pa.ArrowException:
        raise DataError(f"a column of type {cells.type} holds neither numbers nor text") from None


def _with_content(batch: pa.RecordBatch) -> npt.NDArray[np.intp] | None:
    """Return the rows that hold more than blanks and dashes, or None if all do."""
    empty = np.ones(len(batch), np.bool_)
    for cells in batch.columns:
        empty &= pc.equal(pc.utf8_trim(cells, " \t\xa0-"), "").to_numpy(zero_copy_only=False)
        if not empty.any():
            return None
    return np.flatnonzero(~empty)
