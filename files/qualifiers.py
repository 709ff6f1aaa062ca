"""Checks the further columns of a table of triples, which may mark rows false or score them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache

from ..core.errors import DataError, listing, warn
from ..core.figures import counted
from ..logic.frames import loose_name
from .cells import as_word
from .labelled import LABELS
from .layout import is_gap, is_number
from .reading import Reading
from .sources import NumberedRows

# For each name of a column, the label with which it marks a row as true.
_MARKS = {
    **dict.fromkeys(["label", "truth", "truthvalue", "true", "istrue", "holds", "y"], True),
    **dict.fromkeys(["valid", "isvalid", "correct", "iscorrect", "positive", "ispositive"], True),
    **dict.fromkeys(["false", "isfalse", "negated", "isnegated", "negative", "isnegative"], False),
}
_ROW_NAMES = ("id", "index", "row", "unnamed:0")
_REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks", "description")
_ORIGINS = ("source", "url", "reference", "provenance")
_SCORES = ("confidence", "conf", "score", "probability", "prob", "p", "weight", "certainty")


def true_rows(
    rows: NumberedRows,
    names: Sequence[str],
    used: Collection[int],
    reading: Reading,
    source: str,
    unit: str,
) -> NumberedRows:
    """Return the rows that no column marks as false, and whose confidence is enough.

    `used` are the positions of head, relation and tail. Raises DataError for a gap among the marks,
    and for any other column that could qualify a triple unless the user has said what counts.
    """
    doubtful = {}
    for position, name in enumerate(names):
        if position in used:
            continue
        cells = [row[position] if position < len(row) else "" for _, row in rows]
        labels = list(map(cache(_as_label), cells))
        present = [label for label, cell in zip(labels, cells, strict=True) if not is_gap(cell)]
        mark = _MARKS.get(loose_name(name))
        if mark is None or None in present or not present:
            if may_qualify(name, cells, is_first=position == 0):
                doubtful[position] = name or f"column {position + 1}"
            continue
        if None in labels:
            number = rows[labels.index(None)][0]
            raise DataError(f"{name!r} does not say whether the triple in {unit} {number} is true")
        rows = [row for row, label in zip(rows, labels, strict=True) if label == mark]
        if false := len(labels) - len(rows):
            warn(f"{source}: left out {counted(false, 'triple')} that {name!r} marks as false")
    return _confident_rows(rows, doubtful, reading, unit) if doubtful else rows


def _confident_rows(
    rows: NumberedRows, columns: Mapping[int, str], reading: Reading, unit: str
) -> NumberedRows:
    """Return the rows whose confidence, in one of these columns, reaches the least that counts."""
    least = reading.min_confidence
    scores = [at for at, name in columns.items() if loose_name(name) in _SCORES]
    cells = [row[scores[0]] if scores[0] < len(row) else "" for _, row in rows] if scores else []
    if least is None and not (len(columns) == len(scores) == 1 and {*cells} <= {"1", "1.0"}):
        raise DataError(
            f"{listing(columns.values())} may say how true each triple is; give --min-confidence X "
            "to keep those whose confidence reaches X, or --min-confidence 0 to keep all"
        )
    if least is None or (least == 0 and (len(scores) != 1 or not _has_negative(cells))):
        return rows
    if len(scores) != 1:
        cause = f"cannot tell which of {listing(columns.values())} --min-confidence is about"
        raise DataError(f"{cause}; name just one column 'confidence'")
    kept = []
    for (number, row), cell in zip(rows, cells, strict=True):
        if not is_number(cell):
            raise DataError(f"{columns[scores[0]]!r} in {unit} {number} is {cell!r}, not a number")
        if float(cell.replace(",", ".")) >= least:
            kept.append((number, row))
    if not kept:
        raise DataError(f"no triple has a confidence of {least} or more")
    return kept


def _has_negative(cells: Iterable[str]) -> bool:
    return any(is_number(cell) and cell[0] == "-" for cell in cells)


def may_qualify(name: str, cells: Iterable[str], *, is_first: bool = False) -> bool:
    """Tell whether a column could say how true its rows are.

    It cannot if it is empty, tells the rows apart as an index does, or holds remarks in words.
    """
    present = [cell for cell in cells if cell]
    if loose_name(name) in _ROW_NAMES or (is_first and not name):
        return len(set(present)) < len(present) and not name
    if loose_name(name) in (*_REMARKS, *_ORIGINS) and present:
        return all(is_number(cell) or _as_label(cell) is not None for cell in present)
    return bool(present)


def _as_label(cell: str) -> bool | None:
    """Return whether a cell says true or false, or None if it says neither."""
    word = as_word(cell)
    if is_number(word):
        return {1.0: True, 0.0: False, -1.0: False}.get(float(word.replace(",", ".")))
    return LABELS.get(word)
