"""Writes tables as comma-separated UTF-8 in which a spreadsheet will run no formula."""

import re
from collections.abc import Iterable
from typing import IO

import pandas as pd

from .cells import looks_numeric

_FORMULA = re.compile(r"\s*[=+\-@].|[\t\r]", re.DOTALL)


def write_csv(chunks: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    """Write the chunks of one table, under one header.

    Text columns must be categorical, so that each distinct value is checked once.
    """
    for number, chunk in enumerate(chunks):
        safe = chunk.copy(deep=False)
        for name, column in chunk.items():
            if isinstance(column.dtype, pd.CategoricalDtype):
                safe[name] = column.map(_with_guard, na_action="ignore")
        header = [_with_guard(name) for name in chunk.columns] if number == 0 else False
        file.write(safe.to_csv(header=header, index=False, lineterminator="\n").encode())


def without_guard(text: str) -> str:
    """Remove the apostrophe that `write_csv` puts before text that looks like a formula."""
    return text[1:] if text[:1] == "'" and _with_guard(text[1:]) == text else text


def _with_guard(value: object) -> str:
    """Return a value as text, with an apostrophe before it if it looks like a formula."""
    text = str(value)
    return f"'{text}" if _FORMULA.match(text) and not looks_numeric(text.strip()) else text
