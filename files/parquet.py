"""Reads Parquet files."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc

from ..core.errors import DataError, FileError
from .cells import Cells, is_text
from .layout import HEAD_ROWS, Layout, Rows, named_columns
from .paths import FilePath

_KEPT_TYPES = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
_TEXT_TYPES = (pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view)


class Parquet:
    """Implements `Source` for Parquet. `content` is all of a pipe, and None for a file."""

    def __init__(self, path: FilePath, content: bytes | None) -> None:
        from pyarrow.parquet import ParquetFile

        self.name = os.fspath(path)
        with _reporting_damage():
            self._file = ParquetFile(self.name if content is None else pa.BufferReader(content))
            names = self._file.schema_arrow.names
        self.first_rows: Rows = [names]
        self.separator: str | None = None
        self.own_layout: Layout | None = Layout(1, len(names), named_columns(names))

    def text_cells(self, layout: Layout) -> Iterable[str]:
        with _reporting_damage():
            names = [field.name for field in self._file.schema_arrow if _holds_text(field.type)]
            head = next(self._file.iter_batches(HEAD_ROWS, columns=names), None) if names else None
            if head is None:
                return []
            head.validate(full=True)
            return [cell for column in head.columns for cell in column.to_pylist() if cell]

    def batches(self, layout: Layout) -> Iterator[pa.RecordBatch]:
        with _reporting_damage():
            for batch in self._file.iter_batches():
                batch.validate(full=True)
                yield batch

    def column(self, layout: Layout, batch: pa.RecordBatch, position: int) -> Cells:
        """Return numbers and Booleans as they are, and any other column as text."""
        cells = batch.column(position)
        if pa.types.is_dictionary(cells.type):
            cells = cells.dictionary_decode()
        if is_text(cells) or any(is_type(cells.type) for is_type in _KEPT_TYPES):
            return Cells(cells)
        try:
            text = cells.cast(pa.string())
        except pa.ArrowException:
            cause = f"a column of type {cells.type} holds neither numbers nor text"
            raise DataError(cause) from None
        if pa.types.is_time(cells.type):
            text = pc.replace_substring_regex(text, r"\.0+$", "")
        return Cells(text)

    def line_of(self, layout: Layout, row: int) -> int:
        return row + 1


def _holds_text(kind: pa.DataType) -> bool:
    values = kind.value_type if pa.types.is_dictionary(kind) else kind
    return any(is_type(values) for is_type in _TEXT_TYPES)


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise FileError(f"this Parquet file is damaged: {error}") from None
