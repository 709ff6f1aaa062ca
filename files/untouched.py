"""Gives a table's rows with the user's own values and types, where it has any."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..logic.dates import has_date
from ..logic.features import Category
from .paths import opened
from .tables import Data, FileTable, MemoryTable, Table


def untouched_rows(data: Data, table: Table, columns: list[str]) -> pd.DataFrame | None:
    """Return these columns of a frame, an array or a Parquet file. Other files hold only text."""
    if isinstance(data, str | os.PathLike):
        return _of_parquet(data, columns) if Path(data).is_file() else None
    assert isinstance(table, MemoryTable)
    rows = table.frame[columns]
    if isinstance(data, pd.DataFrame) or (isinstance(data, np.ndarray) and data.dtype.kind != "O"):
        return rows
    # Making a frame of objects has turned None into NaN.
    objects = pd.DataFrame(data, dtype=object).set_axis(table.frame.columns, axis=1)
    texts = [name for name in columns if not pd.api.types.is_numeric_dtype(rows[name])]
    return rows.assign(**{name: objects[name] for name in texts})


def written_types(
    table: Table, columns: list[str], frame: pd.DataFrame
) -> dict[str, np.dtype[Any]]:
    """Return the types of the columns that a file writes as integers, or as true and false.

    Like pandas, it leaves a column with gaps to floats. `frame` holds the `columns` as read.
    """
    names = {
        column: str(name)
        for column, (name, cells) in zip(columns, frame.items(), strict=True)
        if cells.dtype.kind == "f" and (cells % 1 == 0).all()
    }
    if not names:
        return {}
    head, types = next(table.chunks(dict.fromkeys(names, Category))), dict[str, np.dtype[Any]]()
    for column, name in names.items():
        words = head[column].cat.categories.astype(str).str.casefold()
        if words.str.fullmatch(r"[+-]?\d{1,18}").all():
            types[name] = np.dtype(np.int64)
        elif words.isin(("true", "false")).all():
            types[name] = np.dtype(np.bool_)
    return types


def written_dates(table: Table, columns: list[str], frame: pd.DataFrame) -> dict[str, list[str]]:
    """Return the cells of a file's columns of dates, to which reading has given one spelling."""
    return {
        str(name): table.texts(column)
        for column, (name, cells) in zip(columns, frame.items(), strict=True)
        if isinstance(table, FileTable)
        and cells.dtype == "category"
        and any(map(has_date, cells.cat.categories))
    }


def _of_parquet(path: str | os.PathLike[str], columns: list[str]) -> pd.DataFrame | None:
    with opened(path) as file:
        if file.read(4) != b"PAR1":
            return None
        try:
            rows = pd.read_parquet(file, columns=columns)
        except (pa.ArrowException, OSError, ValueError):  # reading the table will name the damage
            return None
    rows = rows.rename(columns=str)
    return (rows if set(columns) <= set(rows) else rows.reset_index())[columns]
