"""Reads numbers as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from ..core.arrays import Array, Mask
from ..core.choices import DecimalMark
from ..logic.frames import EXACT_BELOW, TOO_MANY_DIGITS, whole_number
from ..logic.spelling import FALSE_WORDS, MISSING_WORDS, TRUE_WORDS

_SPACES = " \u00a0\u202f'\u2019"
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 and 1.234


def _pattern(mark: str, grouping: str) -> re.Pattern[str]:
    """Return the pattern of a number with this decimal mark and this mark between thousands."""
    whole = rf"(\d+|[1-9]\d{{0,2}}([{grouping}{_SPACES}]\d{{3}})+)"
    return re.compile(rf"[+-]?({whole}(\{mark}\d*)?|\{mark}\d+)([eE][+-]?\d+)?", re.ASCII)


_WRITTEN_WITH = {".": _pattern(".", ","), ",": _pattern(",", ".")}


class Cells(NamedTuple):
    """Holds one column of a batch: numbers, Booleans or text.

    A workbook's column is text, in which `is_number` marks the cells that are stored as numbers.
    Those are spelled with a point, whatever the decimal mark of the others.
    """

    values: pa.Array
    is_number: Mask | None = None


class UnreadableCell(Exception):
    """Reports a cell that cannot be read, by its position in the batch."""

    def __init__(self, row: int, value: str, cause: str) -> None:
        self.row, self.value, self.cause = row, value, cause


class NumberReader:
    """Reads the numbers of one table.

    Without a `mark`, it takes the decimal mark that `cells` show. It never guesses at `1,234`.
    """

    def __init__(
        self, mark: DecimalMark | None, cells: Iterable[str], separator: str | None
    ) -> None:
        self._mark = mark or _evident_mark(cells)
        # A point needs no evidence, except in the files of those who write decimal commas.
        self._is_point_ambiguous = self._mark is None and separator == ";"

    def floats(self, cells: Cells) -> Array:
        """Return a column as floats with NaN for missing.

        Raises UnreadableCell for a cell that is no number, or a whole number that no float holds.
        """
        numbers = self._nearest_floats(cells)
        for row, whole in self._large_whole_numbers(cells, numbers):
            if whole != float(numbers[row]):
                raise UnreadableCell(row, str(cells.values[row].as_py()), TOO_MANY_DIGITS)
        return numbers

    def exact(self, cells: Cells) -> npt.NDArray[Any]:
        """Return a column as floats, but with Python integers for whole numbers beyond 2^53."""
        numbers = self._nearest_floats(cells)
        if not (large := dict(self._large_whole_numbers(cells, numbers))):
            return numbers
        mixed = numbers.astype(object)
        for row, whole in large.items():
            if np.isinf(numbers[row]):
                raise UnreadableCell(row, str(cells.values[row].as_py()), "which is too large")
            mixed[row] = whole
        return mixed

    def _nearest_floats(self, cells: Cells) -> Array:
        if cells.is_number is None:
            return self._numbers(cells.values)
        numbers = self._numbers(pc.if_else(cells.is_number, "", cells.values))
        numbers[cells.is_number] = _to_numpy(
            cells.values.filter(cells.is_number).cast(pa.float64())
        )
        return numbers

    def _large_whole_numbers(self, cells: Cells, numbers: Array) -> Iterator[tuple[int, int]]:
        """Yield the row and the exact value of each whole number from 2^53 up."""
        if pa.types.is_floating(cells.values.type):
            return
        rows = np.flatnonzero(np.abs(numbers) >= EXACT_BELOW)
        texts = cells.values.take(rows).cast(pa.string()).to_pylist()
        for row, text in zip(rows.tolist(), texts, strict=True):
            is_number = not is_text(cells.values) or (
                cells.is_number is not None and cells.is_number[row]
            )
            digits = text if is_number else _ungrouped(as_word(text.strip()), self._mark or ".")
            if (whole := whole_number(digits)) is not None:
                yield row, whole

    def _numbers(self, cells: pa.Array) -> Array:
        """Return the nearest floats of a column that is all text or all numbers."""
        if pa.types.is_decimal(cells.type):  # Arrow's own cast misses the nearest float
            return _to_numpy(cells.cast(pa.string()).cast(pa.float64()))
        if not is_text(cells):
            # A float32 keeps its exact value, as it does in a frame, in Python and in SQL.
            return _to_numpy(cells.cast(pa.float64(), safe=False))
        if self._mark != "," and not self._is_point_ambiguous:
            try:
                blank = pc.equal(cells, "")
                return _to_numpy(pc.if_else(blank, None, cells).cast(pa.float64()))
            except pa.ArrowInvalid:
                pass
        distinct = cells.fill_null("").dictionary_encode()
        rows = distinct.indices.to_numpy()
        readings = np.empty(len(distinct.dictionary))
        for at, text in enumerate(distinct.dictionary.to_pylist()):
            if isinstance(reading := self._number(text.strip()), str):
                raise UnreadableCell(int(np.argmax(rows == at)), text.strip(), reading)
            readings[at] = reading
        return np.asarray(readings[rows])

    def _number(self, text: str) -> float | str:
        """Return the number in a cell, or the end of a message that says why there is none."""
        word, mark = as_word(text), self._mark or "."
        if (
            self._mark is None
            and _AMBIGUOUS.fullmatch(word)
            and ("," in word or self._is_point_ambiguous)
        ):
            return "which can be read two ways; give --decimal . or --decimal ,"
        if _WRITTEN_WITH[mark].fullmatch(word):
            return float(_ungrouped(word, mark))
        if word in MISSING_WORDS:
            return np.nan
        if word in TRUE_WORDS or word in FALSE_WORDS:
            return float(word in TRUE_WORDS)
        if word.lstrip("+-") in ("inf", "infinity"):
            return float(word)
        if looks_numeric(word):
            return f"but the decimal mark is taken to be {mark!r}; see --decimal"
        return "not a number"


def as_word(text: str) -> str:
    """Return text in lower case, with plain digits and signs. A row of dashes becomes one dash."""
    word = unicodedata.normalize("NFKC", text).casefold().replace("\u2212", "-")
    return word if word.strip("-") else word[:1]


def looks_numeric(text: str) -> bool:
    """Tell whether text is a number under either decimal mark."""
    return any(pattern.fullmatch(text) for pattern in _WRITTEN_WITH.values())


def is_text(cells: pa.Array) -> bool:
    return bool(pa.types.is_string(cells.type))


def _ungrouped(word: str, mark: str) -> str:
    """Return a number without the marks between its thousands, and with a decimal point."""
    return re.sub(rf"[^\de+\-{mark}]", "", word).replace(mark, ".")


def _evident_mark(cells: Iterable[str]) -> DecimalMark | None:
    """Return the decimal mark under which more of the cells are numbers, or None for a tie."""
    votes_for_point = 0
    for cell in {cell.strip() for cell in cells}:
        votes_for_point += bool(_WRITTEN_WITH["."].fullmatch(cell)) - bool(
            _WRITTEN_WITH[","].fullmatch(cell)
        )
    return None if votes_for_point == 0 else "." if votes_for_point > 0 else ","


def _to_numpy(numbers: pa.Array) -> Array:
    return np.array(numbers.to_numpy(zero_copy_only=False))
