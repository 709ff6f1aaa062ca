"""Opens the formats that a table comes in. Each gives its cells a batch at a time."""

import csv
import datetime
import io
import os
import re
import warnings
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.csv

from ..core.errors import DataError, FileError
from .layout import HEAD_ROWS, find_layout, named_columns, usual_width
from .paths import FilePath, opened
from .text import decode, encoding_of, undecodable

_SEPARATORS = ",\t;|"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[\r\n]', re.IGNORECASE)
_HEAD_BYTES = 1 << 20
_PARQUET_FAULTS = (pa.ArrowException, OSError, UnicodeError)
# Blocks are small since Arrow reads many ahead, and batches large since pandas pays for each.
_BLOCK_BYTES, _BLOCKS_OF_A_BATCH = 1 << 21, 10


class Source(Protocol):
    """Gives the cells of one file, before they are read as numbers or categories."""

    columns: dict[str, int]
    head: list[list[str]]  # the first rows of data, where they are text
    separator: str | None

    def batches(self) -> Iterator[pa.RecordBatch]: ...

    def line_of(self, row: int) -> int:
        """Return the line or row of the file for the row that `batches` gave at this position."""


def open_source(path: FilePath, encoding: str | None) -> Source:
    """Open a table in the format that its first bytes show."""
    with opened(path) as file:
        # A pipe can be read only once, so its content is kept.
        content = None if file.seekable() else file.read()
        head = file.read(_HEAD_BYTES) if content is None else content[:_HEAD_BYTES]
        if head.startswith(b"PAR1"):
            return _Parquet(path if content is None else pa.BufferReader(content))
        if head.startswith(b"PK\x03\x04"):
            return _Workbook(io.BytesIO(content or head + file.read()))
        if head.startswith(b"\xd0\xcf\x11\xe0"):
            raise FileError("this is an old .xls workbook; save it as .xlsx or CSV")
        return _Delimited(path, content, head, encoding)


class _Delimited:
    """Reads text whose cells are separated by commas, tabs, semicolons or bars."""

    def __init__(
        self, path: FilePath, content: bytes | None, head: bytes, encoding: str | None
    ) -> None:
        self._path, self._content = path, content
        is_whole = len(head) < _HEAD_BYTES
        while not is_whole and head[-1:] >= b"\x80":  # so as not to end inside a character
            head = head[:-2]
        self._encoding = encoding_of(head, encoding)
        text = decode(head, self._encoding)
        declared = _SEPARATOR_LINE.match(text)
        readings = {
            separator: _records(text, separator, is_whole=is_whole)
            for separator in (declared[1] if declared else _SEPARATORS)
        }
        self.separator: str | None = max(readings, key=lambda s: _regularity(readings[s], s))
        records = readings[self.separator][bool(declared) :]
        self._layout = find_layout([cells for _, cells in records])
        self._lines_before_data = records[self._layout.header][0]
        self.columns = self._layout.columns
        self.head = [cells for _, cells in records[self._layout.header + 1 :]]

    def batches(self) -> Iterator[pa.RecordBatch]:
        if not any(self.head):
            return
        names = [str(position) for position in range(self._layout.width)]
        try:
            with self._open() as file:
                reader = pyarrow.csv.open_csv(
                    file,
                    pyarrow.csv.ReadOptions(
                        column_names=names,
                        skip_rows=self._lines_before_data,
                        encoding=self._encoding,
                        block_size=_BLOCK_BYTES,
                        use_threads=False,
                    ),
                    pyarrow.csv.ParseOptions(
                        delimiter=self.separator,
                        newlines_in_values=True,
                        invalid_row_handler=lambda row: (
                            "skip" if self._is_blank(row.text) else "error"
                        ),
                    ),
                    pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
                )
                last_cell = ""
                while blocks := list(islice(reader, _BLOCKS_OF_A_BATCH)):
                    batch = pa.concat_batches(blocks)
                    last_cell = batch.columns[-1][-1].as_py() if len(batch) else last_cell
                    yield batch
            if "\n" in last_cell:  # an open quote swallows the rest of the file without a word
                deque(self._data_records(strict=True), maxlen=0)
        except (pa.ArrowInvalid, UnicodeError) as error:
            for line, cells in self._data_records():
                if len(cells) != len(names):
                    cause = f"the other rows have {len(names)} cells, but this one has {len(cells)}"
                    raise DataError(cause, line=line) from None
            raise DataError(f"the table cannot be read: {error}") from None

    def line_of(self, row: int) -> int:
        return next(islice(self._data_records(), row, None), (0, None))[0]

    def _open(self) -> Any:
        if self._content is not None:
            return io.BytesIO(self._content)
        return open(self._path, "rb")

    def _is_blank(self, text: str) -> bool:
        return not text.strip(f' \t"{self.separator}')

    def _data_records(self, *, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Yield each row of data with its first line. This is slow, and serves messages only."""
        with io.TextIOWrapper(self._open(), self._encoding, newline="") as file:
            reader, line = csv.reader(file, delimiter=self.separator or ",", strict=strict), 1
            try:
                for cells in reader:
                    is_row = len(cells) == self._layout.width or not self._is_blank("".join(cells))
                    if is_row and line > self._lines_before_data:
                        yield line, cells
                    line = reader.line_num + 1
            except csv.Error:
                raise DataError("a quote that opens here is never closed", line=line) from None
            except UnicodeError:
                raise undecodable(self._encoding) from None


def _records(text: str, separator: str, *, is_whole: bool) -> list[tuple[int, list[str]]]:
    """Return the first rows, each with the line on which it ends."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    records = []
    try:
        for cells in islice(reader, HEAD_ROWS):
            records.append((reader.line_num, cells))
    except csv.Error:  # a cell without end, which the full reading reports
        return records
    return records if is_whole or len(records) == 1 else records[:-1]


def _regularity(records: list[tuple[int, list[str]]], separator: str) -> tuple[bool, int, bool]:
    """Rate how well a separator explains the rows. Commas, which may be decimal, lose a tie."""
    rows = [cells for _, cells in records if "".join(cells).strip()]
    width, count = usual_width(rows) if rows else (1, 0)
    return width > 1, count, (separator != ",") == (width > 1)


class _Workbook:
    """Reads the first sheet of an xlsx workbook that holds anything."""

    separator: str | None = None

    def __init__(self, file: io.BytesIO) -> None:
        import openpyxl

        try:
            with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter
                sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
                contents = ([list(map(_cell_text, row)) for row in s.values] for s in sheets)
                rows = next((rows for rows in contents if any(map(any, rows))), [])
        except Exception as error:  # openpyxl passes on whatever its parts raise
            raise FileError(f"this is not an .xlsx workbook, or it is damaged: {error}") from None
        width = max(map(len, rows), default=0)
        rows = [row + [""] * (width - len(row)) for row in rows]
        self._layout = find_layout(rows[:HEAD_ROWS])
        self._rows = rows[self._layout.header + 1 :]
        self.columns = self._layout.columns
        self.head = self._rows[:HEAD_ROWS]

    def batches(self) -> Iterator[pa.RecordBatch]:
        if self._rows:
            columns = zip(*self._rows, strict=True)
            yield pa.record_batch({str(at): pa.array(cells) for at, cells in enumerate(columns)})

    def line_of(self, row: int) -> int:
        return self._layout.header + row + 2


def _cell_text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return "" if value is None else str(value)


class _Parquet:
    """Reads a Parquet file."""

    separator: str | None = None

    def __init__(self, source: Any) -> None:
        from pyarrow.parquet import ParquetFile

        try:
            path = os.fspath(source) if isinstance(source, os.PathLike) else source
            self._file = ParquetFile(path)
            names = self._file.schema_arrow.names
        except _PARQUET_FAULTS as error:
            raise FileError(f"this Parquet file is damaged: {error}") from None
        self.columns = named_columns(names)
        self.head: list[list[str]] = []

    def batches(self) -> Iterator[pa.RecordBatch]:
        try:
            for batch in self._file.iter_batches():
                batch.validate(full=True)
                yield batch
        except _PARQUET_FAULTS as error:
            raise FileError(f"this Parquet file is damaged: {error}") from None

    def line_of(self, row: int) -> int:
        return row + 1
