"""Decides whether a table holds triples or other facts, and whether it begins with a header."""

import re
from collections.abc import Mapping, Sequence

from ..core.errors import DataError, listing
from ..logic.frames import loose_name
from .layout import (
    Layout,
    Rows,
    column_of,
    filled,
    find_header,
    find_layout,
    is_gap,
    is_number,
    layout_without_header,
    usual_width,
)
from .triples import is_triple_heading, triple_columns, without_blanks

_OPTIONS = "give --no-header if it is a fact, or --header if it names the columns"
_USUAL_NAMES = re.compile(
    r"(id|key|name|value|first|second|left|right|parent|child|who|whom|what|when|where|person|user"
    r"|item|node|entity|date|time|start|end|label|score|weight|arg|argument|col|column|[xyz])\d*"
)
_SUFFIX_OF_A_NAME = re.compile(r"[_ ](id|name)$|(?<=[a-z])(Id|ID|Name)$")
_DIGITS = re.compile(r"\d+")


def find_fact_layout(rows: Rows, header: bool | None, predicate: str) -> Layout:
    """Return the layout of a table of facts, given its first rows.

    Unless `header` says which, the rows decide. Where they leave doubt there is a DataError.
    """
    if header is None:
        header = _has_header(rows, predicate)
    return find_layout(rows, trust_header=True) if header else layout_without_header(rows)


def _has_header(rows: Rows, predicate: str) -> bool:
    at = find_header(rows)
    first = [cell.strip() for cell in rows[at]]
    below = [row for row in rows[at + 1 :] if [cell.strip() for cell in row] != first]
    shift = 1 if _lacks_index_name(first, below) else 0
    columns = [(first[place], column_of(below, place + shift)) for place in filled(first)]
    values = {cell.strip() for row in below for cell in row}
    like_data = [cell in values or _has_same_form(cell, column) for cell, column in columns]
    like_names = (
        any(_is_text_above_numbers(cell, column) for cell, column in columns)
        or all(_is_usual_name(cell, predicate) for cell, _ in columns)
        or all(_differs_in_case(cell, column) for cell, column in columns)
    )
    if like_names and not any(like_data):
        return True
    if all(like_data) and not like_names:
        return False
    shown = listing([cell for cell, _ in columns], 4)
    raise DataError(f"cannot tell what the row {shown} is; {_OPTIONS}", line=at + 1)


def _lacks_index_name(first: Sequence[str], below: Rows) -> bool:
    """Tell whether the rows below are one cell longer, as R writes them with their numbers."""
    return all(len(row) == len(first) + 1 for row in below if filled(row))


def _has_same_form(cell: str, column: Sequence[str]) -> bool:
    """Tell whether a cell differs from another only in its digits, as numbers, dates and ids do.

    A letter above single letters has their form too.
    """
    if is_number(cell):
        return any(map(is_number, column))
    if len(cell) == 1:
        return bool(column) and all(len(other) == 1 and other.isalpha() for other in column)
    form = _DIGITS.sub("0", cell)
    return any(_DIGITS.sub("0", other) == form for other in column)


def _is_text_above_numbers(cell: str, column: Sequence[str]) -> bool:
    """Tell whether a word stands above cells that all begin with a digit, such as dates."""
    present = [other for other in column if not is_gap(other)]
    is_numeric = bool(present) and all(is_number(other) or other[0].isdigit() for other in present)
    return is_numeric and cell[0].isalpha() and not is_gap(cell)


def _is_usual_name(cell: str, predicate: str) -> bool:
    name = loose_name(cell)
    is_known = name == loose_name(predicate) or is_triple_heading(cell)
    return is_known or bool(_USUAL_NAMES.fullmatch(name) or _SUFFIX_OF_A_NAME.search(cell))


def _differs_in_case(cell: str, column: Sequence[str]) -> bool:
    """Tell whether a cell begins with a capital and several others do not, or the reverse."""
    is_opposite = str.islower if cell[0].isupper() else str.isupper
    return cell[0].isalpha() and len(column) > 2 and all(is_opposite(other[0]) for other in column)


def holds_triples(
    first_rows: Rows,
    arities: Mapping[str, int],
    predicate: str,
    header: bool | None,
    *,
    for_rules: bool,
) -> bool:
    """Tell whether a table holds triples, as opposed to facts of `predicate` or rows `for_rules`.

    It does not if it has a column for each argument of that predicate. Otherwise it does if its
    header says so, or if its second column holds relations: known ones, or the first row's again.
    """
    rows = [cells for _, cells in without_blanks([(0, list(row)) for row in first_rows])]
    if not rows or arities.get(predicate) == usual_width(rows)[0]:
        return False
    if any(map(triple_columns, rows[: find_header(rows) + 2])):  # a header may have two rows
        return not for_rules
    if len(rows[0]) < 3:
        return False
    rows = [row for row in rows if len(row) > 1]
    first, *others = rows
    is_repeated = any(row[1] == first[1] and row != first for row in others)
    if len(first) == 3 and is_repeated and not is_number(first[1]) and not header:
        return True
    if len(first) == 3:
        return any(arities.get(row[1]) == 2 for row in rows)
    # Triples with a further column, which may mark them false, are refused by their reader.
    return not for_rules and bool(others) and all(arities.get(r[1]) == 2 for r in rows[:2])
