"""Finds the head, relation and tail of a graph's triples in rows of text."""

import csv
import io
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from ..core.errors import DataError, listing, warn
from ..core.garbage import collector_paused
from ..logic.dates import spell_date
from ..logic.frames import loose_name
from .delimited import SEPARATOR_LINE, find_separator
from .qualifiers import true_rows
from .reading import Reading
from .sources import NumberedRows
from .totals import TOTALS_OPTIONS, is_total_line

Triple = tuple[str, str, str]
Unit = Literal["line", "row"]

# Where a header has several of one list, the earliest is meant.
_HEADINGS = (
    ("head", "subject", "subj", "entity1", "node1", "h", "s", "from", "src", "source"),
    ("relation", "predicate", "relationship", "rel", "pred", "r", "p", "edge", "type"),
    ("tail", "object", "obj", "entity2", "node2", "t", "o", "to", "dst", "target"),
)
_ROWS_ABOVE_HEADER = 20
_HEAD_CHARACTERS = 100_000
_NOTHING_SAID = Reading()


def triple_columns(names: Sequence[str]) -> list[int] | None:
    """Return the positions of head, relation and tail, or None if these names lack one."""
    found = _find_headings(names)
    return list(found.values()) if len(found) == 3 else None


def is_triple_heading(name: str) -> bool:
    """Tell whether a name is a word, and not just a letter, for head, relation or tail."""
    return len(name) > 1 and bool(_find_headings([name]))


def spell_name(text: str) -> str:
    """Return a name with plain spaces for no-break ones, and a date in its one spelling."""
    return spell_date(text.replace("\xa0", " "))


def records(text: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the fields of each line that holds anything.

    Between tabs a quote is part of a name, unless the first line shows that fields are quoted.
    """
    head, is_declared = text[:_HEAD_CHARACTERS], bool(SEPARATOR_LINE.match(text))
    lines = [line for line in head.splitlines()[:200] if line.strip()]
    if not is_declared and 2 * sum("\t" in line.strip() for line in lines) >= len(lines):
        separator = "\t"
    else:
        separator = find_separator(head, is_whole=len(head) == len(text))
    first = next((line for line in lines if separator in line), "").split(separator)
    is_quoted = separator != "\t" or sum(field[:1] == field[-1:] == '"' for field in first) > 1
    reader = csv.reader(
        io.StringIO(text),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
    )
    try:
        for cells in reader:
            if (cells := _trimmed(cells)) and not (is_declared and reader.line_num == 1):
                yield reader.line_num, cells
    except csv.Error as error:
        raise DataError(f"the line cannot be read: {error}", line=reader.line_num) from None


def parse_triples(
    text: str, reading: Reading = _NOTHING_SAID, source: str = "the text"
) -> list[Triple]:
    """Parse delimited text as `find_triples` reads its lines."""
    with collector_paused():
        return _plain_triples(text, reading.header) or find_triples(
            list(records(text)), reading, source
        )


def _plain_triples(text: str, header: bool | None) -> list[Triple] | None:
    """Return the triples of a long text by splitting it, or None unless every line is plain.

    The careful reader must give the same for the first lines, with or without one of a header.
    """
    lines = text[: 2 * _HEAD_CHARACTERS].split("\n")[:-1]
    if len(text) < 2 * _HEAD_CHARACTERS or len(lines) < 2 or header is False or '"' in text:
        return None
    separator = "\t" if "\t" in lines[0] else ","
    if any(line.count(separator) != 2 for line in lines):
        return None
    try:
        first = find_triples(list(records("\n".join(lines) + "\n")), Reading(header=header), "")
    except DataError:
        return None
    triples: list[Triple] = []
    start = 0 if len(first) == len(lines) else len(lines[0]) + 1
    while start < len(text):
        end = text.find("\n", start + _HEAD_CHARACTERS) + 1 or len(text)
        part = text[start:end].removesuffix("\n")
        cells = part.replace("\n", f"{separator}\n{separator}").split(separator)
        breaks = part.count("\n")
        if len(cells) != 4 * breaks + 3 or cells[3::4] != ["\n"] * breaks:
            return None
        del cells[3::4]
        if "" in cells or list(map(str.strip, cells)) != cells or f"-{separator}-" in part:
            return None
        # Interned, a name that recurs takes memory once.
        names = map(sys.intern, map(spell_name, cells) if "-" in part or "\xa0" in part else cells)
        triples += zip(names, names, names, strict=True)
        start = end
    return triples if triples[: len(first)] == first and not is_total_line(triples[-1]) else None


def find_triples(
    rows: NumberedRows, reading: Reading, source: str, unit: Unit = "line"
) -> list[Triple]:
    """Return the true triples in some rows, or raise DataError. `source` names them in warnings.

    Unless `reading` says whether there is one, a header is known by its names. It may have a title
    above it, and name other columns too, which `true_rows` deals with.
    """
    rows, header = without_blanks(rows), reading.header
    at = None if header is False else _find_header(rows, is_certain=bool(header))
    if at is None:
        names, order = [""] * 3, [0, 1, 2]
        if header is False and rows and _looks_like_header(rows[0][1]):
            warn(f"{source}: read {listing(rows[0][1])} as a triple, as --no-header says")
        if header is None and _stands_apart(rows):
            options = "give --no-header if it is a triple, or --header if it names the columns"
            cause = f"cannot tell what the {unit} {listing(rows[0][1])} is; {options}"
            raise _error(cause, rows[0][0], unit)
    else:
        (number, names), rows = rows[at], rows[at + 1 :]
        order = _order_of(names, number, unit)
    if rows and reading.totals is not False and is_total_line(rows[-1][1]):
        if not reading.totals:
            raise _error(f"this {unit} looks like totals; {TOTALS_OPTIONS}", rows[-1][0], unit)
        rows = rows[:-1]
    for number, cells in rows:
        fields = sum(position < len(cells) and bool(cells[position]) for position in order)
        if fields < 3 or len(cells) > len(names):
            found = len(cells) if fields == 3 else fields
            hint = "; name any further column in a header" if found > 3 else ""
            raise _error(
                f"a triple has three fields, and this {unit} has {found}{hint}", number, unit
            )
    if len(names) > 3:
        rows = true_rows(rows, names, order, reading, source, unit)
    if not rows and unit == "line":
        raise DataError("the file holds no triples")
    head, relation, tail = order
    return [
        (spell_name(row[head]), spell_name(row[relation]), spell_name(row[tail])) for _, row in rows
    ]


def _find_headings(names: Sequence[str]) -> dict[int, int]:
    """Return the position of each of head (0), relation (1) and tail (2) that is named."""
    loose = list(map(loose_name, names))
    best = (next((word for word in words if word in loose), None) for words in _HEADINGS)
    return {role: loose.index(word) for role, word in enumerate(best) if word}


def _looks_like_header(cells: Sequence[str]) -> bool:
    return len(_find_headings([cell for cell in cells if is_triple_heading(cell)])) > 1


def _stands_apart(rows: NumberedRows) -> bool:
    """Tell whether the first row shares no name with the others, whose relations all recur."""
    if len(rows) < 3 or len(rows[0][1]) != 3:
        return False
    names = set(rows[0][1])
    if not all(names.isdisjoint(cells) for _, cells in rows[1:]):
        return False
    return min(Counter(tuple(cells[1:2]) for _, cells in rows[1:]).values()) > 1


def _find_header(rows: NumberedRows, *, is_certain: bool) -> int | None:
    """Return the position of the header, or None if the first row of three fields is a triple."""
    for at, (_, cells) in enumerate(rows[:_ROWS_ABOVE_HEADER]):
        if len(cells) < 3:
            continue
        recurs = any(other[1:2] == cells[1:2] and other != cells for _, other in rows[at:][:1000])
        if triple_columns(cells) and (is_certain or _looks_like_header(cells) or not recurs):
            return at
        if is_certain or (_looks_like_header(cells) and not recurs):
            return at
        if len(cells) == 3 and all(cells):
            return None
    return None


def _order_of(names: Sequence[str], number: int, unit: Unit) -> list[int]:
    """Return the positions of head, relation and tail under a header, by name or else in order."""
    if order := triple_columns(names):
        return order
    named = [position for position, name in enumerate(names) if name]
    known = _find_headings([name if is_triple_heading(name) else "" for name in names])
    if len(named) == 3 and all(named[role] == position for role, position in known.items()):
        return named
    cause = f"cannot tell which of {listing(names)} are head, relation and tail; name them so"
    raise _error(cause, number, unit)


def _trimmed(cells: Sequence[str]) -> list[str]:
    """Return the cells without the spaces around them, and without empty ones at the end."""
    trimmed = [cell.strip() for cell in cells]
    while trimmed and not trimmed[-1]:
        trimmed.pop()
    return trimmed


def without_blanks(rows: NumberedRows) -> NumberedRows:
    """Return the rows without those of only dashes, and without columns that are empty margin."""
    kept = [(number, _trimmed(cells)) for number, cells in rows if "".join(cells).strip(" \t-")]
    kept = [row for row in kept if row[1]]
    while kept and not any(cells[0] for _, cells in kept):
        kept = [(number, cells[1:]) for number, cells in kept]
    return kept


def _error(cause: str, number: int, unit: Unit) -> DataError:
    if unit == "line":
        return DataError(cause, line=number)
    return DataError(f"row {number}: {cause}" if number else cause)
