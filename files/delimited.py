"""Reads tables of text whose cells are separated by commas, tabs, semicolons or bars."""

import csv
import io
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.csv

from ..core.errors import DataError
from ..core.figures import counted
from .cells import Cells
from .layout import HEAD_ROWS, Layout, Rows, usual_width
from .paths import FilePath
from .text import decode, encoding_of, undecodable

HEAD_BYTES = 1 << 20
SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[\r\n]', re.IGNORECASE)
_SEPARATORS = ",\t;|"
# Blocks are small since Arrow reads many ahead, and batches large since pandas pays for each.
_BLOCK_BYTES, _BLOCKS_OF_A_BATCH = 1 << 21, 10


class Delimited:
    """Implements `Source` for delimited text. `content` is all of a pipe, and None for a file."""

    def __init__(
        self, path: FilePath, content: bytes | None, head: bytes, encoding: str | None
    ) -> None:
        self._path, self._content = path, content
        is_whole = len(head) < HEAD_BYTES
        while not is_whole and head[-1:] >= b"\x80":  # so as not to end inside a character
            head = head[:-2]
        self._encoding = encoding_of(head, encoding)
        text = decode(head, self._encoding)
        self.name = os.fspath(path)
        self.own_layout: Layout | None = None
        self.separator: str | None = find_separator(text, is_whole=is_whole)
        records = _records(text, self.separator, is_whole=is_whole)
        self._lines_before = [0, *(line for line, _ in records)]
        rows = [cells for _, cells in records]
        self.first_rows: Rows = [[], *rows[1:]] if SEPARATOR_LINE.match(text) else rows

    def text_cells(self, layout: Layout) -> Iterable[str]:
        return (cell for row in self.first_rows[layout.start :] for cell in row)

    def batches(self, layout: Layout) -> Iterator[pa.RecordBatch]:
        if not any(self.first_rows[layout.start :]):
            return
        names = [str(position) for position in range(layout.width)]
        try:
            with self._open() as file:
                reader = pyarrow.csv.open_csv(
                    file,
                    pyarrow.csv.ReadOptions(
                        column_names=names,
                        skip_rows=self._lines_before[layout.start],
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
                deque(self._data_records(layout, strict=True), maxlen=0)
        except (pa.ArrowInvalid, UnicodeError) as error:
            for line, cells in self._data_records(layout):
                if len(cells) != len(names):
                    cause = (
                        f"the other rows have {counted(len(names), 'cell')}, "
                        f"but this one has {len(cells)}"
                    )
                    raise DataError(cause, line=line) from None
            raise DataError(f"the table cannot be read: {error}") from None

    def column(self, layout: Layout, batch: pa.RecordBatch, position: int) -> Cells:
        return Cells(batch.column(position))

    def line_of(self, layout: Layout, row: int) -> int:
        return next(islice(self._data_records(layout), row, None), (0, None))[0]

    def _open(self) -> Any:
        if self._content is not None:
            return io.BytesIO(self._content)
        return open(self._path, "rb")

    def _is_blank(self, text: str) -> bool:
        return not text.strip(f' \t"{self.separator}')

    def _data_records(
        self, layout: Layout, *, strict: bool = False
    ) -> Iterator[tuple[int, list[str]]]:
        """Yield each row of data with its first line. This is slow, and serves messages only."""
        with io.TextIOWrapper(self._open(), self._encoding, newline="") as file:
            reader, line = csv.reader(file, delimiter=self.separator or ",", strict=strict), 1
            try:
                for cells in reader:
                    is_row = len(cells) == layout.width or not self._is_blank("".join(cells))
                    if is_row and line > self._lines_before[layout.start]:
                        yield line, cells
                    line = reader.line_num + 1
            except csv.Error:
                raise DataError("a quote that opens here is never closed", line=line) from None
            except UnicodeError:
                raise undecodable(self._encoding) from None


def find_separator(text: str, *, is_whole: bool) -> str:
    """Return the separator that a `sep=` line declares, or else the one that fits the rows best."""
    if declared := SEPARATOR_LINE.match(text):
        return declared[1]
    return max(_SEPARATORS, key=lambda s: _regularity(_records(text, s, is_whole=is_whole), s))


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
