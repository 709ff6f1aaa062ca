"""Reads labelled strings as the words of an alphabet, and writes a sample of them."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core import limits
from ..core.errors import DataError, OptionError, errors_in
from ..files import labelled
from ..files.paths import is_path
from ..files.text import read_text
from ..logic.spelling import quote
from .alphabet import Alphabet, Word

_TABLES = (".xlsx", ".parquet")


def known_strings(
    source: Any, alphabet: Alphabet, encoding: str | None, *, all_positive: bool
) -> dict[Word, bool]:
    """Read the strings that are given beside a teacher, if there are any."""
    if source is None:
        return {}
    with errors_in(os.fspath(source) if is_path(source) else "--known"):
        _, examples = examples_in(
            source, alphabet, encoding, is_noisy=False, all_positive=all_positive, is_settled=True
        )
    return dict(examples)


def examples_in(
    source: Any,
    alphabet: Alphabet | None,
    encoding: str | None,
    *,
    is_noisy: bool,
    all_positive: bool,
    is_settled: bool = False,
) -> tuple[Alphabet, list[tuple[Word, bool]]]:
    """Read labelled strings, and return their alphabet and each as a word with its label.

    Repeated strings count once and must agree in their label, unless `is_noisy`. Spaces in the
    strings may stand between the symbols, unless the alphabet `is_settled` by a teacher.
    """
    rows = _labelled(source, encoding, all_positive)
    if len(rows) > limits.EXAMPLES:
        raise DataError(f"{len(rows):,} strings pass the limit of {limits.EXAMPLES:,}")
    if alphabet is None:
        alphabet = Alphabet.of_tokens(sorted({symbol for row in rows for symbol in row.symbols}))
    has_spaces = any(len(row.text.split()) > 1 for row in rows)
    if has_spaces and not (is_settled or alphabet.spaces or alphabet.has_space_in_a_symbol):
        alphabet = Alphabet(alphabet.symbols, " ")
    first: dict[Word, labelled.Labelled] = {}
    examples = []
    for row in rows:
        text = row.text or alphabet.separator.join(row.symbols)
        if (word := alphabet.word(text)) is None:  # a cell may be padded, or use tabs
            word = alphabet.word((alphabet.separator or " ").join(text.split()))
        if word is None:
            raise DataError(f"the alphabet cannot spell {quote(text[:60])}", line=row.line)
        if len(word) > limits.EXAMPLE_LENGTH:
            cause = f"the string passes the limit of {limits.EXAMPLE_LENGTH:,} symbols"
            raise DataError(cause, line=row.line)
        if (other := first.setdefault(word, row)).label != row.label and not is_noisy:
            where = f", here and on line {other.line}" if other.line else ""
            cause = f"{quote(text[:60])} is labelled both ways{where}; --noise allows wrong labels"
            raise DataError(cause, line=row.line)
        if is_noisy or other is row:
            examples.append((word, row.label))
    return alphabet, examples


def _labelled(source: Any, encoding: str | None, all_positive: bool) -> list[labelled.Labelled]:
    """Return the rows of a file, a frame, a mapping or an iterable of pairs."""
    if is_path(source) and all_positive:
        lines = enumerate(read_text(source, encoding).split("\n"), 1)
        return labelled.with_symbols((text, True, line) for line, text in lines if text.strip())
    if is_path(source) and Path(source).suffix.lower() not in _TABLES:
        return labelled.parse_labelled(read_text(source, encoding))
    if is_path(source) or hasattr(source, "columns"):
        from ..files.reading import Reading
        from ..files.tables import open_table
        from ..logic.features import Category

        table = open_table(source, Reading(encoding, totals=False))
        cells = table.read_whole(dict.fromkeys(table.columns, Category)).astype(object).fillna("")
        return labelled.from_rows(list(enumerate([table.columns, *cells.to_numpy().tolist()], 1)))
    pairs: Iterable[Any] = source.items() if isinstance(source, Mapping) else source
    try:
        pairs = list(pairs)
        if all(isinstance(each, str) for each in pairs):
            pairs = [(text, True) for text in pairs]
        rows = [(text, label, None) for text, label in pairs]
        is_verbatim = any(text != text.strip(" ") for text, _, _ in rows)
        return labelled.with_symbols(rows, is_verbatim=is_verbatim)
    except (AttributeError, TypeError, ValueError):
        raise OptionError("expected a grammar, a black box, or pairs of string and label") from None


@dataclass(frozen=True)
class LabelledStrings:
    """Holds a sample of strings. `print` shows it as CSV.

    Attributes
    ----------
    labels : mapping of str to bool
        Whether each string is in the language, shortest first.
    """

    labels: Mapping[str, bool]

    def to_dict(self) -> dict[str, Any]:
        """Return the object that `--json` prints: the lists `strings` and `labels`."""
        return {"strings": list(self.labels), "labels": list(self.labels.values())}

    def __str__(self) -> str:
        return labelled.labelled_text(self.labels)
