"""Reads the categories in a table as those that a model or rules know, and warns of the others.

`Categories` settles letter case and outer spaces. A file has no types, so two more things in it
are read as a person would read them: the usual words for missing, and invisible differences.
"""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

import pandas as pd

from ..core.errors import listing, warn
from ..logic.categories import Categories
from ..logic.dates import spell_date
from ..logic.frames import recoded
from ..logic.words import BOOLEAN_CATEGORIES, MISSING_WORDS

_MOST_EXAMPLES = 5


class CategoryCheck:
    """Reads categories over many chunks of a table, and warns once for each column."""

    def __init__(self, known_to: str, *, forgiving: bool) -> None:
        """Start a check. `known_to` names the model or the rules, and `forgiving` is for files."""
        self._known_to = known_to
        self._forgiving = forgiving
        self._unknown: defaultdict[Any, Counter[str]] = defaultdict(Counter)
        self._recased: defaultdict[Any, set[str]] = defaultdict(set)
        # For each column, one value that resembles known categories, and those categories.
        self._unmatched: dict[Any, tuple[str, list[str]]] = {}
        self._normalized: dict[Any, tuple[str, str]] = {}

    def check(
        self, column: "pd.Series[Any]", known: Collection[str], *, may_be_missing: bool
    ) -> "pd.Series[Any]":
        """Return a categorical column as it is to be read, and record its unknown categories.

        Only a file's text is mended, so a model gets a user's frame as it is.
        """
        if self._forgiving:
            column = self.match(column, Categories(map(spell_date, known)))
        exact, alike = set(known), defaultdict(list)
        for value in known:
            alike[_normalize(value).casefold()].append(value)
        dates = {spell_date(value): value for value in sorted(known)}
        counts = column.value_counts(sort=False)
        readings: list[str | None] = []
        for value in column.cat.categories:
            reading: str | None = value
            if value not in exact and value in dates:
                reading = dates[value]
            elif value not in exact and counts[value]:
                similar = alike.get(_normalize(value).casefold(), [])
                if self._forgiving:
                    reading = self._tidy(column.name, value, similar, may_be_missing)
                if reading == value:
                    self._count_unknown(column.name, value, int(counts[value]), similar)
            readings.append(reading)
        return recoded(column, readings)

    def check_for_rules(
        self, column: "pd.Series[Any]", categories: Categories, *, may_be_missing: bool
    ) -> "pd.Series[Any]":
        """Return a categorical column as rules read it, be it from a file or from a frame."""
        column = self.match(column, categories)
        if not categories.declared:
            return column
        return self.check(column, categories.names, may_be_missing=may_be_missing)

    def match(self, column: "pd.Series[Any]", categories: Categories) -> "pd.Series[Any]":
        """Return the column with the categories' own letter case and outer spaces."""
        values = column.cat.categories.tolist()
        readings = [categories.read(value) for value in values]
        if readings == values:
            return column
        # Spreadsheets write TRUE and FALSE, which deserves no warning.
        if categories.names.keys() != set(BOOLEAN_CATEGORIES):
            counts = column.value_counts(sort=False).tolist()
            for value, reading, rows in zip(values, readings, counts, strict=True):
                if rows and reading and reading.strip() != value.strip():
                    self._recased[column.name].add(value.strip())
        return recoded(column, readings)

    def warn(self) -> None:
        """Warn of all that has been recorded."""
        for name, values in self._recased.items():
            warn(f"in {name!r}, read {listing(sorted(values), 3)} as the category in another case")
        for name, (value, category) in self._normalized.items():
            warn(
                f"in {name!r}, read {value!a} as {category!a}, which looks the same; "
                "frames and exports tell the two apart"
            )
        for name, counts in self._unknown.items():
            rows = f"{counts.total():,} rows have" if counts.total() > 1 else "1 row has"
            text = f"in {name!r}, {rows} a category unknown to {self._known_to}: {listing(counts)}"
            warn(text + self._hint(name))

    def _tidy(self, name: Any, value: str, similar: list[str], may_be_missing: bool) -> str | None:
        """Return what a file means by an unknown value: a category, None, or the value itself."""
        if not similar:
            return None if may_be_missing and value.casefold() in MISSING_WORDS else value
        same_case = [category for category in similar if _normalize(category) == _normalize(value)]
        matches = same_case or similar
        if len(matches) > 1:
            return value
        self._normalized.setdefault(name, (value, matches[0]))
        if not same_case:
            self._recased[name].add(value)
        return matches[0]

    def _count_unknown(self, name: Any, value: str, rows: int, similar: list[str]) -> None:
        counts = self._unknown[name]
        # A few examples will do, and memory must not grow with the file.
        counts[value if value in counts or len(counts) < _MOST_EXAMPLES else "..."] += rows
        if similar:
            self._unmatched.setdefault(name, (value, similar))

    def _hint(self, name: Any) -> str:
        """Return the end of a warning: why a value was not read as a category that it resembles."""
        if name not in self._unmatched:
            return ""
        value, similar = self._unmatched[name]
        if len(similar) > 1:
            return f"; {value!r} could be any of {listing(similar)}"
        return f"; in a frame, {value!a} is not {similar[0]!a}"


def _normalize(text: str) -> str:
    """Remove the differences that no reader sees: how accents are composed, and kinds of space."""
    return " ".join(unicodedata.normalize("NFKC", text).split())
