"""Opens a table in whichever format it comes."""

import io
from collections.abc import Iterable, Iterator
from typing import Protocol

import pyarrow as pa

from ..core.errors import FileError
from .cells import Cells
from .delimited import HEAD_BYTES, Delimited
from .layout import Layout, Rows
from .parquet import Parquet
from .paths import FilePath, opened
from .reading import Reading
from .workbook import Workbook


class Source(Protocol):
    """Gives the cells of one file, before they are read as numbers or categories."""

    name: str
    first_rows: Rows  # with any title and header
    separator: str | None
    own_layout: Layout | None  # where the format itself names the columns

    def text_cells(self, layout: Layout) -> Iterable[str]:
        """Return the cells in the first rows of data that are stored as text."""

    def batches(self, layout: Layout) -> Iterator[pa.RecordBatch]:
        """Yield the rows of data, some at a time."""

    def column(self, layout: Layout, batch: pa.RecordBatch, position: int) -> Cells:
        """Return one column of a batch, or raise DataError if a cell has no usable value."""

    def line_of(self, layout: Layout, row: int) -> int:
        """Return the line or row of the file for the row that `batches` gave at this position."""


def open_source(path: FilePath, reading: Reading) -> Delimited | Workbook | Parquet:
    """Open a table in the format that its first bytes show."""
    with opened(path) as file:
        # A pipe can be read only once, so its content is kept.
        content = None if file.seekable() else file.read()
        head = file.read(HEAD_BYTES) if content is None else content[:HEAD_BYTES]
        if head.startswith(b"PAR1"):
            return Parquet(path, content)
        if head.startswith(b"PK\x03\x04"):
            return Workbook(path, io.BytesIO(content or head + file.read()), reading.sheet)
        if head.startswith(b"\xd0\xcf\x11\xe0"):
            raise FileError("this is an old .xls workbook; save it as .xlsx or CSV")
        return Delimited(path, content, head, reading.encoding)
