"""Opens a table in whichever format it comes, and gives a table of names as rows of text."""

import io
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

import pandas as pd
import pyarrow as pa

from ..core.errors import FileError
from ..logic.frames import spell_value
from .cells import Cells
from .delimited import HEAD_BYTES, Delimited
from .layout import Layout, Rows
from .parquet import Parquet
from .paths import FilePath, opened
from .reading import Reading
from .workbook import Workbook

NumberedRows = list[tuple[int, list[str]]]
"""The cells of each row, after the number that messages give it. Column names are row 0."""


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


def file_rows(source: Workbook | Parquet) -> NumberedRows:
    """Return all rows of a file, with any title and header."""
    if isinstance(source, Workbook):
        return list(enumerate(source.all_rows(), 1))
    layout = source.own_layout
    assert layout is not None
    rows = [list(layout.columns)]
    for batch in source.batches(layout):
        columns = [source.column(layout, batch, at).values for at in layout.columns.values()]
        rows += map(as_texts, zip(*(column.to_pylist() for column in columns), strict=True))
    return list(enumerate(rows))


def frame_rows(frame: pd.DataFrame) -> NumberedRows:
    """Return a frame's column names and then its rows."""
    rows = map(as_texts, frame.itertuples(index=False, name=None))
    names = [str(name).strip(" -") or f"column {at}" for at, name in enumerate(frame.columns, 1)]
    return list(enumerate([names, *rows]))


def as_texts(values: Iterable[Any]) -> list[str]:
    """Return values as text. Text stays as it is, and a missing value becomes empty."""
    return [value if isinstance(value, str) else _as_text(value) for value in values]


def _as_text(value: Any) -> str:
    return "" if pd.api.types.is_scalar(value) and pd.isna(value) else spell_value(value)
