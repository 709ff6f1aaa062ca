"""Spells the values of our own files of facts, so that they are safe to open and read back alike.

Such a file has tabs between its values, but a spreadsheet may split it at commas or semicolons.
An apostrophe marks text that would be taken for a formula there, or here for a number or a gap.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache, partial

from .fact_files import Value, fact_lines, plain_number

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,399})|(?P<float>-?[0-9]+(\.[0-9]+)?(e[+-][0-9]+)?)")
# Text that has apostrophes there already gets one more, so that the mark can be undone.
_BEFORE_FORMULA = r"""(?='*\s*[=+\-@"\uff1d\uff0b\uff0d\uff20])"""
_TO_MARK = re.compile(rf"(^|[,;]){_BEFORE_FORMULA}")
_MARKED = re.compile(rf"(^|[,;])'{_BEFORE_FORMULA}")
_SEPARATOR = re.compile("[,;|]")


def as_cell(value: Value, *, is_alone: bool) -> str:
    """Return the cell for a value. If it `is_alone` in its line, separators in it are quoted."""
    if not isinstance(value, str):
        return str(value)
    text = f"'{value}" if _looks_like_no_text(value) else _TO_MARK.sub(r"\1'", value)
    return '"' + text.replace('"', '""') + '"' if is_alone and _SEPARATOR.search(text) else text


def as_cell_lines(rows: Iterable[Sequence[Value]]) -> str:
    """Return rows as the text of a file of such cells."""
    cell, only_cell = (cache(partial(as_cell, is_alone=each)) for each in (False, True))
    return fact_lines(list(map(only_cell if len(row) == 1 else cell, row)) for row in rows)


def value_of_cell(cell: str) -> Value:
    """Undo `as_cell`."""
    if len(cell) > 1 and cell[0] == cell[-1] == '"':
        cell = cell[1:-1].replace('""', '"')
    number = _number(cell)
    return without_marks(cell) if number is None else number


def without_marks(cell: str) -> str:
    """Return a cell of text without the apostrophes that `as_cell` adds."""
    if "'" not in cell:
        return cell
    return cell[1:] if cell[0] == "'" and _looks_like_no_text(cell) else _MARKED.sub(r"\1", cell)


def _looks_like_no_text(text: str) -> bool:
    bare = text.lstrip("'")
    return not bare.strip(" ") or bare == "()" or _number(bare) is not None


def _number(text: str) -> int | float | None:
    """Return the number that is written as just this text, if there is one."""
    if not (found := _NUMBER.fullmatch(text)):
        return None
    number = plain_number(float(text)) if found["float"] else int(text)
    return number if str(number) == text else None
