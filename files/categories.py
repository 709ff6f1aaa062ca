"""Holds the categories in a table against those that a model or rules know."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import listing, warn
from ..logic.dates import spell_date
from ..logic.words import MISSING_WORDS


class CategoryCheck:
    """Collects what it meets over many chunks, to warn once per column."""

    def __init__(self, known_to: str, *, forgiving: bool) -> None:
        """If `forgiving`, as for files, letter case and the usual words for missing are mended."""
        self._known_to = known_to
        self._forgiving = forgiving
        self._unknown: defaultdict[Any, Counter[str]] = defaultdict(Counter)
        self._recased: defaultdict[Any, set[str]] = defaultdict(set)

    def check(
        self, column: "pd.Series[Any]", known: Collection[str], *, may_be_missing: bool
    ) -> "pd.Series[Any]":
        known = set(known)
        dates = {spell_date(value): value for value in sorted(known)}
        alike = defaultdict(list)
        for value in known if self._forgiving else ():
            alike[_plain(value).casefold()].append(value)
        counts = column.value_counts(sort=False)
        spellings: list[str | None] = []
        for value in column.cat.categories:
            spelling: str | None = value
            if value not in known and value in dates:
                spelling = dates[value]
            elif value not in known and counts[value]:
                if len(matches := alike[_plain(value).casefold()]) == 1:
                    spelling = matches[0]
                    if _plain(matches[0]) != _plain(value):
                        self._recased[column.name].add(value)
                elif self._forgiving and may_be_missing and value.casefold() in MISSING_WORDS:
                    spelling = None
                else:
                    self._count_unknown(column.name, value, int(counts[value]))
            spellings.append(spelling)
        mended = pd.Categorical(spellings)
        codes = np.append(mended.codes, -1)[column.cat.codes]
        return pd.Series(pd.Categorical.from_codes(codes, dtype=mended.dtype), column.index)

    def warn(self) -> None:
        for name, values in self._recased.items():
            warn(f"in {name!r}, read {listing(sorted(values), 3)} as the category in another case")
        for name, counts in self._unknown.items():
            rows = f"{counts.total():,} rows have" if counts.total() > 1 else "1 row has"
            warn(f"in {name!r}, {rows} a category unknown to {self._known_to}: {listing(counts)}")

    def _count_unknown(self, name: Any, value: str, rows: int) -> None:
        counts = self._unknown[name]
        # A few examples will do, and memory must not grow with the file.
        counts[value if value in counts or len(counts) < 5 else "..."] += rows


def _plain(text: str) -> str:
    """Without the differences that no reader sees: composed accents, and kinds of space."""
    return " ".join(unicodedata.normalize("NFKC", text).split())
