"""Parses strings that are labelled as accepted or rejected, from a table or Abbadingo's format."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from ..core.errors import DataError
from ..core.figures import counted
from ..logic.frames import loose_name
from ..logic.spelling import FALSE_WORDS, TRUE_WORDS
from .csv_output import with_guard, without_guard
from .layout import is_gap

Rows = list[tuple[int, list[str]]]
"""The cells of each row, after the number of its line."""

LABELS = {
    **dict.fromkeys([*TRUE_WORDS, "1", "1.0", "1,0", "+1", "+", "pos", "positive"], True),
    **dict.fromkeys([*FALSE_WORDS, "0", "0.0", "0,0", "-1", "-", "neg", "negative"], False),
    **dict.fromkeys(["accept", "accepted"], True),
    **dict.fromkeys(["reject", "rejected"], False),
}
_LABEL_NAMES = ("label", "labels", "class", "accepts", "member", "target", "output")
_STRING_NAMES = ("string", "strings", "word", "text", "input", "sequence")
_ABBADINGO = re.compile(
    r"\s*\d+[ \t]+\d+[ \t]*\n\s*(-1|0|1)[ \t]+(0\s*$|\d+[ \t]+\S)", re.MULTILINE
)
_QUOTED = re.compile(r'(?:"[^"]*")+')
_ROWS_TO_FIND_SEPARATOR = 200


class Labelled(NamedTuple):
    """Holds the symbols of one string, whether it is accepted, and the line that it came from."""

    symbols: Sequence[str]
    label: bool
    line: int | None = None
    text: str = ""  # as it was written, unless the format itself puts spaces between the symbols


def as_label(value: object, line: int | None = None) -> bool:
    """Return whether a label means accepted, or raise DataError if it is no known label."""
    if (label := LABELS.get(str(value).strip().casefold())) is None:
        cause = f"{str(value)[:40]!r} is not a label such as 1 or 0, yes or no, accept or reject"
        raise DataError(cause, line=line)
    return label


def parse_labelled(text: str) -> list[Labelled]:
    """Parse Abbadingo's format, or a table with the separator that shows the most labels."""
    if _ABBADINGO.match(text):
        return _parse_abbadingo(text)
    head = "\n".join(text.split("\n", _ROWS_TO_FIND_SEPARATOR)[:_ROWS_TO_FIND_SEPARATOR])
    separator = max("\t,;| ", key=lambda s: sum(_has_label(row) for _, row in _rows(head, s)))
    quoted = set(_QUOTED.findall(text))
    return from_rows(_rows(text, separator), lambda cell: _quoted(cell) in quoted)


def labelled_text(labels: Mapping[str, bool]) -> str:
    """Return strings and their labels as CSV. Spaces at a string's ends are kept by quotes."""
    lines = ["string,label"]
    for string, label in labels.items():
        cell, needs_quotes = with_guard(string), re.search(r'[,"\r\n]|^\s|\s$', string)
        lines.append(f"{_quoted(cell) if needs_quotes else cell},{label:d}")
    return "\n".join(lines)


def from_rows(rows: Rows, is_quoted: Callable[[str], bool] = lambda _: False) -> list[Labelled]:
    """Return the labelled strings in the rows of a table.

    Without a header the string comes first, unless only the first column holds labels. Spaces
    around a string are padding, unless it `is_quoted` in a file that does not quote all its text.
    """
    rows = [(line, row) for line, row in rows if not re.fullmatch(r"(\s|---*)*", " ".join(row))]
    start = next((at for at, (_, row) in enumerate(rows) if _has_label(row)), None)
    if start is None:
        raise DataError("no row holds a string and a label such as 1 or 0")
    width = len(rows[start][1])
    headers = (
        at for at, (_, row) in enumerate(rows[:start]) if len(row) == width and _is_header(row)
    )
    start = next(headers, start - 1) + 1  # a row below the header is data, even with a bad label
    above, rows = rows[:start], rows[start:]
    header = above[-1][1] if above else []
    string, label = _find_columns([loose_name(name) for name in header], [row for _, row in rows])
    has_names = _is_header(header) or (bool(header) and not any(is_gap(c.strip()) for c in header))
    for line, row in above:
        if _lacks_label(row, len(rows[0][1]), string, label) and not has_names:
            raise DataError("this row has no label; if it is a title, add a header", line=line)
    for line, row in rows:
        if len(row) != len(rows[0][1]):
            cause = (
                f"the first row has {counted(len(rows[0][1]), 'cell')}, but this one has {len(row)}"
            )
            raise DataError(cause, line=line)
    examples = [(without_guard(row[string]), row[label], line) for line, row in rows]
    padded = [with_guard(text) for text, _, _ in examples if text != text.strip()]
    cells = (row[string] for _, row in (*above[-1:], *rows) if string < len(row))
    is_verbatim = bool(padded) and all(map(is_quoted, padded)) and not all(map(is_quoted, cells))
    return with_symbols(examples, is_verbatim=is_verbatim)


def with_symbols(
    examples: Iterable[tuple[str, object, int | None]], *, is_verbatim: bool = False
) -> list[Labelled]:
    """Split strings into symbols: characters or, if any string has a space inside, words.

    If they are verbatim, a space is a character like any other.
    """
    listed = list(examples)
    has_words = any(len(text.split()) > 1 for text, _, _ in listed)
    symbols = str if is_verbatim else str.split if has_words else str.strip
    return [Labelled(symbols(text), as_label(label, at), at, text) for text, label, at in listed]


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def _rows(text: str, separator: str) -> Rows:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=separator != " ")
    try:
        return [(reader.line_num, row) for row in reader]
    except csv.Error as error:
        raise DataError(f"the line cannot be read: {error}", line=reader.line_num) from None


def _has_label(row: list[str]) -> bool:
    """Tell whether a row looks like data: it is no header, and has a label beside another cell."""
    return len(row) > 1 and not _is_header(row) and any(c.strip().casefold() in LABELS for c in row)


def _is_header(row: list[str]) -> bool:
    has_name = any(loose_name(cell) in (*_LABEL_NAMES, *_STRING_NAMES) for cell in row)
    return has_name and not any(cell.strip() in ("0", "1") for cell in row)


def _lacks_label(row: list[str], width: int, string: int, label: int) -> bool:
    """Tell whether a row is as wide as the data and has a string, but a gap for its label."""
    is_as_wide = len(row) == width > max(string, label)
    return is_as_wide and bool(row[string].strip()) and is_gap(row[label].strip())


def _find_columns(names: list[str], rows: list[list[str]]) -> tuple[int, int]:
    """Return the positions of the string and of the label, by the header or else by content."""

    def labels_in(column: int) -> int:
        return sum(row[column].strip().casefold() in LABELS for row in rows if column < len(row))

    columns = [
        at for at in range(len(rows[0])) if any(row[at:] and row[at].strip() for row in rows)
    ]
    names = names if len(names) == len(rows[0]) else [""] * len(rows[0])
    strings = [at for at, name in enumerate(names) if name in _STRING_NAMES]
    labels = [at for at, name in enumerate(names) if name in _LABEL_NAMES]
    columns = [at for at in columns if at not in strings]
    label = max(reversed(labels or columns or [1]), key=labels_in)
    rest = strings or [at for at in columns if at != label and (names[at] or not any(names))]
    if len(rest) != 1:
        raise DataError("cannot tell the columns apart; name them string and label in a header")
    return rest[0], label


def _parse_abbadingo(text: str) -> list[Labelled]:
    """Parse a count and an alphabet's size, then lines of label, length and symbols.

    The label -1 means unknown, and such strings are left out.
    """
    (_, counts), *lines = (
        (at, line.split()) for at, line in enumerate(text.split("\n"), 1) if line.strip()
    )
    if counts[0] != str(len(lines)):
        cause = f"the first line gives the count {counts[0]}, but the file has"
        raise DataError(f"{cause} {counted(len(lines), 'string')}")
    for at, fields in lines:
        if fields[1:2] != [str(len(fields) - 2)]:
            raise DataError("expected a label, a length, and that many symbols", line=at)
    return [Labelled(f[2:], as_label(f[0], at), at) for at, f in lines if f[0] != "-1"]
