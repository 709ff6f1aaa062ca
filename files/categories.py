"""Checks the categories in a table against those that a model or rules know.

A category matches only in the same letter case, as it does in a model's encoder and in every
export. A file has no types, so three things in it are still read as a person would read them: the
usual words for missing, `TRUE` and `FALSE` in a column of Booleans, and invisible differences.
"""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import listing, warn
from ..logic.dates import spell_date
from ..logic.words import BOOLEAN_CATEGORIES, MISSING_WORDS

_MOST_EXAMPLES = 5


class CategoryCheck:
    """Collects unknown categories over many chunks of a table, to warn once for each column."""

    def __init__(self, known_to: str, *, forgiving: bool) -> None:
        """`known_to` names the model or the rules. `forgiving` is for a table from a file."""
        self._known_to = known_to
        self._forgiving = forgiving
        self._unknown: defaultdict[Any, Counter[str]] = defaultdict(Counter)
        # For each column, one value that differs from a known category, and that category.
        self._other_case: dict[Any, tuple[str, str]] = {}
        self._normalized: dict[Any, tuple[str, str]] = {}

    def check(
        self, column: "pd.Series[Any]", known: Collection[str], *, may_be_missing: bool
    ) -> "pd.Series[Any]":
        """Return a categorical column as it is to be read, and record its unknown categories."""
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
                    reading = self._read(column.name, value, similar, exact, may_be_missing)
                if reading == value:
                    self._count_unknown(column.name, value, int(counts[value]), similar)
            readings.append(reading)
        read = pd.Categorical(readings)
        codes = np.append(read.codes, -1)[column.cat.codes]
        return pd.Series(pd.Categorical.from_codes(codes, dtype=read.dtype), column.index)

    def warn(self) -> None:
        """Warn of all that `check` has recorded."""
        for name, (value, category) in self._normalized.items():
            warn(
                f"in {name!r}, read {value!a} as {category!a}, which looks the same; "
                "frames and exports tell the two apart"
            )
        for name, counts in self._unknown.items():
            rows = f"{counts.total():,} rows have" if counts.total() > 1 else "1 row has"
            text = f"in {name!r}, {rows} a category unknown to {self._known_to}: {listing(counts)}"
            if name in self._other_case:
                value, category = self._other_case[name]
                text += f"; letter case counts, so {value!r} is not {category!r}"
            warn(text)

    def _read(
        self, name: Any, value: str, similar: list[str], known: set[str], may_be_missing: bool
    ) -> str | None:
        """Return what a file means by an unknown value: a category, None, or the value itself."""
        if similar and known == set(BOOLEAN_CATEGORIES):
            return similar[0]
        twins = [category for category in similar if _normalize(category) == _normalize(value)]
        if len(twins) == 1:
            self._normalized.setdefault(name, (value, twins[0]))
            return twins[0]
        is_missing = may_be_missing and not similar and value.casefold() in MISSING_WORDS
        return None if is_missing else value

    def _count_unknown(self, name: Any, value: str, rows: int, similar: list[str]) -> None:
        counts = self._unknown[name]
        # A few examples will do, and memory must not grow with the file.
        counts[value if value in counts or len(counts) < _MOST_EXAMPLES else "..."] += rows
        if similar and _normalize(similar[0]) != _normalize(value):
            self._other_case.setdefault(name, (value, similar[0]))


def _normalize(text: str) -> str:
    """Remove the differences that no reader sees: how accents are composed, and kinds of space."""
    return " ".join(unicodedata.normalize("NFKC", text).split())
