"""Parses lines of a few fields that are all names, such as a graph's head, relation and tail."""

import csv
import io
from collections.abc import Iterator

from ..core.errors import DataError
from ..logic.frames import loose_name

_HEADERS = [
    {"head", "h", "subject", "subj", "s", "source", "from", "entity1"},
    {"relation", "rel", "r", "predicate", "pred", "p", "type", "edge"},
    {"tail", "t", "object", "obj", "o", "target", "to", "entity2"},
]


def triple_columns(names: list[str]) -> list[int] | None:
    """Return the positions of head, relation and tail, or None if these names lack one."""
    loose = list(map(loose_name, names))
    found = [[at for at, name in enumerate(loose) if name in spellings] for spellings in _HEADERS]
    return [places[0] for places in found] if all(len(places) == 1 for places in found) else None


def records(text: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the fields of each line that holds anything.

    Fields may be quoted, unless tabs separate them.
    """
    head = text[:100_000].splitlines()[:200]
    separator = "\t" if any("\t" in line for line in head) else max(",;", key="".join(head).count)
    reader = csv.reader(
        io.StringIO(text),
        delimiter=separator,
        quoting=csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
    )
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield reader.line_num, cells
    except csv.Error as error:
        raise DataError(f"the line cannot be read: {error}", line=reader.line_num) from None


def parse_triples(text: str) -> list[tuple[str, str, str]]:
    """Parse triples with or without a header, which may have a title above it and other columns."""
    lines, order, width = list(records(text)), [0, 1, 2], 3
    for at, (_, cells) in enumerate(lines[:20]):
        if columns := triple_columns(cells):
            lines, order, width = lines[at + 1 :], columns, len(cells)
        if columns or len(cells) == 3:
            break
    triples = []
    for line, cells in lines:
        fields = [cells[at] for at in order if at < len(cells) and cells[at]]
        if len(fields) < 3 or len(cells) > width:
            filled = sum(map(bool, cells)) if len(cells) > width else len(fields)
            raise DataError(f"a triple has three fields, and this line has {filled}", line=line)
        triples.append((fields[0], fields[1], fields[2]))
    if not triples:
        raise DataError("the file holds no triples")
    return triples
