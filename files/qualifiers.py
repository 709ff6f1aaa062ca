"""Checks the further columns of a table of triples, which may mark rows false or score them."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache

from ..core.errors import DataError, listing, warn
from ..core.figures import counted
from ..logic.frames import loose_name
from .cells import as_word
from .labelled import LABELS
from .layout import is_gap, is_number
from .rows import NumberedRows

# For each name of a column, the label with which it marks a row as true.
_MARKS = {
    **dict.fromkeys(["label", "truth", "truthvalue", "true", "istrue", "holds", "y"], True),
    **dict.fromkeys(["valid", "isvalid", "correct", "iscorrect", "positive", "ispositive"], True),
    **dict.fromkeys(["false", "isfalse", "negated", "isnegated", "negative", "isnegative"], False),
}
_ROW_NAMES = ("id", "index", "row", "unnamed:0")
_REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks", "description")


def true_rows(
    rows: NumberedRows, names: Sequence[str], used: Collection[int], source: str, unit: str
) -> NumberedRows:
    """Return the rows that no column marks as false, and warn about those that one does.

    `used` are the positions of head, relation and tail. Any further column that could qualify a
    triple, such as a score, is named in a warning. Raises DataError for a gap among the marks.
    """
    unused = []
    for position, name in enumerate(names):
        if position in used:
            continue
        cells = [row[position] if position < len(row) else "" for _, row in rows]
        labels = list(map(cache(_as_label), cells))
        present = [label for label, cell in zip(labels, cells, strict=True) if not is_gap(cell)]
        mark = _MARKS.get(loose_name(name))
        if mark is None or None in present or not present:
            if may_qualify(name, cells, is_first=position == 0):
                unused.append(name or f"column {position + 1}")
            continue
        if None in labels:
            number = rows[labels.index(None)][0]
            raise DataError(f"{name!r} does not say whether the triple in {unit} {number} is true")
        rows = [row for row, label in zip(rows, labels, strict=True) if label == mark]
        if false := len(labels) - len(rows):
            warn(f"{source}: left out {counted(false, 'triple')} that {name!r} marks as false")
    if unused:
        warn(f"{source}: every triple is read as true, whatever {listing(unused)} may say of it")
    return rows


def may_qualify(name: str, cells: Iterable[str], *, is_first: bool = False) -> bool:
    """Tell whether a column could say how true its rows are.

    It cannot if it is empty, tells the rows apart as an index does, or holds remarks in words.
    """
    present = [cell for cell in cells if cell]
    if loose_name(name) in _ROW_NAMES or (is_first and not name):
        return len(set(present)) < len(present) and not name
    if loose_name(name) in _REMARKS and present:
        return all(is_number(cell) or _as_label(cell) is not None for cell in present)
    return bool(present)


def _as_label(cell: str) -> bool | None:
    """Return whether a cell says true or false, or None if it says neither."""
    word = as_word(cell)
    if is_number(word):
        return {1.0: True, 0.0: False, -1.0: False}.get(float(word.replace(",", ".")))
    return LABELS.get(word)
