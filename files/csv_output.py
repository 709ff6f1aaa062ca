"""Tables out, as comma-separated UTF-8 that a spreadsheet will not run."""

import re
from collections.abc import Iterable
from typing import IO

import pandas as pd

from .cells import looks_numeric

_FORMULA = re.compile(r"\s*[=+\-@].|[\t\r]", re.DOTALL)


def write_csv(chunks: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    """Text columns are categorical, so that each distinct value is looked at once."""
    for number, chunk in enumerate(chunks):
        safe = chunk.copy(deep=False)
        for name, column in chunk.items():
            if isinstance(column.dtype, pd.CategoricalDtype):
                safe[name] = column.map(_inert, na_action="ignore")
        header = [_inert(name) for name in chunk.columns] if number == 0 else False
        file.write(safe.to_csv(header=header, index=False, lineterminator="\n").encode())


def without_guard(text: str) -> str:
    """The text that `write_csv` was given."""
    return text[1:] if text[:1] == "'" and _inert(text[1:]) == text else text


def _inert(value: object) -> str:
    text = str(value)
    return f"'{text}" if _FORMULA.match(text) and not looks_numeric(text.strip()) else text
