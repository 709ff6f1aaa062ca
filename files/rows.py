"""Reads a workbook, a Parquet file or a frame as rows of text, for tables that hold only names."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from ..logic.frames import spell_value
from .parquet import Parquet
from .workbook import Workbook

NumberedRows = list[tuple[int, list[str]]]
"""The cells of each row, after the number that messages give it. Column names are row 0."""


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
