"""Finds the rows of a table that add up other rows, and so are no data."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.arrays import Array, Mask
from .cells import is_text, looks_numeric

TOTALS_OPTIONS = "give --totals to leave such rows out, or --no-totals if they are data"

_WORDS = "totals?|totaux|totale|totaal|totalt|sum|summe|somme|suma|gesamt|gesamtsumme|合計|合计"
_LABEL = rf"(?i)^\W*((grand|sub|overall)[ -]?)?({_WORDS})([ :(].*|\W*)$|^.* total\W*$"
_PLAIN_LABEL = re.compile(rf"(?i)\W*((grand|sub|overall)[ -]?)?({_WORDS})\W*([\d(].*)?")
_SUMMARY = re.compile(r"(?i)\W*(all|overall|average|mean)\W*")
_LABEL_COLUMNS = 3
_LAST_ROWS = 100
_LEAST_UNLABELLED = 10  # below it, 1 + 2 + 3 = 6 happens by chance


def total_rows(columns: Sequence[pa.Array], *, is_last: bool) -> list[int]:
    """Return the positions of the rows that may be totals, among rows that are not empty.

    A row with a label such as Total counts if its numbers add up. The table's last row also counts
    on its label or its numbers alone. `is_last` says whether these rows end the table.
    """
    rows = len(columns[0]) if columns else 0
    if rows < 2:
        return []
    labelled = np.zeros(rows, np.bool_)
    for cells in filter(is_text, columns[:_LABEL_COLUMNS]):
        if (pc.max(cells).as_py() or "") < "A":  # no cell begins with a letter
            continue
        labels = pc.filter(distinct := cells.unique(), pc.match_substring_regex(distinct, _LABEL))
        if len(labels):
            labelled |= pc.is_in(cells, labels).to_numpy(zero_copy_only=False)
    if labelled.any() and any(_adds_up(_numbers(cells), labelled) for cells in columns):
        return np.flatnonzero(labelled).tolist()
    return [rows - 1] if is_last and _ends_in_totals(columns) else []


def is_total_line(cells: Sequence[str]) -> bool:
    """Tell whether a row among names, such as triples, has only a label like Total and numbers."""
    label, *others = filter(None, cells)
    return bool(_PLAIN_LABEL.fullmatch(label)) and all(map(_is_amount, others))


def _adds_up(numbers: Array, labelled: Mask) -> bool:
    """Tell whether each labelled number is the sum of all others, or of a group beside it."""
    places = np.flatnonzero(labelled)
    sums = np.cumsum(np.where(labelled, 0, np.nan_to_num(numbers)))
    if len(places) == len(numbers) or not np.nan_to_num(numbers[places]).any():
        return False
    groups = np.diff(sums[places], prepend=0, append=sums[-1])
    fits = [np.isclose(numbers[places], each, 1e-9) for each in (groups[:-1], groups[1:], sums[-1])]
    return bool(np.any(fits, axis=0).all())


def _ends_in_totals(columns: Sequence[pa.Array]) -> bool:
    last = ["" if (v := cells[-1].as_py()) is None else str(v).strip() for cells in columns]
    if not any(map(_is_amount, last)):
        return False
    is_marked = False
    for text, cells in zip(last, columns, strict=True):
        if _PLAIN_LABEL.fullmatch(text) or _SUMMARY.fullmatch(text):
            is_only = pc.sum(pc.equal(cells, cells[-1])).as_py() == 1
            if is_only and _PLAIN_LABEL.fullmatch(text):
                return True
            is_marked |= is_only
    # A sum of many rows stands out from the last few, which spares most tables the adding.
    numeric = [cells for text, cells in zip(last, columns, strict=True) if _is_amount(text)]
    if len(columns[0]) > _LAST_ROWS:
        ends = (np.nan_to_num(abs(_numbers(cells[-_LAST_ROWS:]))) for cells in numeric)
        if not is_marked and not any(end[-1] > 3 * end[:-1].max() for end in ends):
            return False
    numbers = [np.nan_to_num(_numbers(cells)) for cells in numeric]
    if is_marked and any(each[-1] and _is_mean(each) for each in numbers):
        return True
    is_marked = is_marked or (not last[0] and is_text(columns[0]) and _has_one_blank(columns[0]))
    addends = [np.count_nonzero(each[:-1]) * _is_sum(each) for each in numbers]
    if is_marked:
        return bool(max(addends) >= 2)
    return bool(min(addends) >= 3 and max(abs(each[-1]) for each in numbers) >= _LEAST_UNLABELLED)


def _is_sum(numbers: Array) -> bool:
    return bool(np.isclose(numbers[-1], numbers[:-1].sum(), 1e-9))


def _is_mean(numbers: Array) -> bool:
    return bool(np.ptp(numbers) and np.isclose(numbers[-1], numbers[:-1].mean(), 1e-3))


def _has_one_blank(cells: pa.Array) -> bool:
    return bool(pc.sum(pc.equal(cells.fill_null(""), "")).as_py() == 1)


def _is_amount(text: str) -> bool:
    return looks_numeric(text.strip("$€£¥% "))


def _numbers(cells: pa.Array) -> Array:
    """Return a column as floats, with NaN for whatever is no number. The last mark is decimal."""
    if is_text(cells):
        cells = pc.replace_substring_regex(cells, r"[\s\x{a0}$€£¥%']", "")
        has_comma = pc.any(pc.match_substring_regex(cells, r",(\d\d?|\d{4,})$")).as_py()
        cells = pc.replace_substring(cells, "." if has_comma else ",", "")
        cells = pc.replace_substring(cells, ",", ".")
        cells = pc.if_else(pc.match_substring_regex(cells, r"^-?\d{1,30}(\.\d+)?$"), cells, None)
    elif not any(is_type(cells.type) for is_type in _NUMBER_TYPES):
        return np.full(len(cells), np.nan)
    numbers = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return np.where(abs(numbers) < 1e300, numbers, np.nan)


_NUMBER_TYPES = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
