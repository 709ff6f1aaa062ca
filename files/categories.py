"""Reads a table's categories for a model or for rules, and warns of those that they do not know.

A category keeps its spelling. Only a file's words for a gap or a Boolean are read as such, and
spaces that pad a whole column are layout.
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

_MOST_EXAMPLES = 5


class CategoryCheck:
    """Reads categories over many chunks of a table, and warns once for each column."""

    def __init__(self, known_to: str, *, forgiving: bool) -> None:
        """Start a check. `known_to` names the model or the rules, and `forgiving` is for files."""
        self._known_to = known_to
        self._is_file = forgiving
        self._unknown: defaultdict[Any, Counter[str]] = defaultdict(Counter)
        # For each column, one unknown value and the category that it resembles.
        self._resembling: dict[Any, tuple[str, str]] = {}

    def check(
        self, column: "pd.Series[Any]", known: Collection[str], *, may_be_missing: bool
    ) -> "pd.Series[Any]":
        """Return a categorical column as a model gets it, with dates in the model's spelling."""
        own = {spell_date(value): value for value in sorted(known)} | {v: v for v in known}
        column = self.check_for_rules(column, Categories(own), may_be_missing=may_be_missing)
        return recoded(column, [own.get(value, value) for value in column.cat.categories])

    def check_for_rules(
        self, column: "pd.Series[Any]", categories: Categories, *, may_be_missing: bool
    ) -> "pd.Series[Any]":
        """Return a categorical column as rules read it, and record its unknown categories.

        Where none are declared, only text that resembles a tested category counts as unknown.
        """
        if self._is_file:
            cells = _unpadded(column.cat.categories.tolist(), categories.names)
            readings = [categories.in_file(cell, may_be_missing=may_be_missing) for cell in cells]
            column = recoded(column, [reading or None for reading in readings])
        by_look = {_look(name): name for name in categories.names}
        for value, rows in zip(column.cat.categories, column.value_counts(sort=False), strict=True):
            if rows and value not in categories.names:
                if (similar := by_look.get(_look(value))) is not None:
                    self._resembling.setdefault(column.name, (value, similar))
                if similar is not None or categories.declared:
                    self._count(self._unknown[column.name], value, rows)
        return column

    def warn(self) -> None:
        """Warn of all that has been recorded."""
        for name, counts in self._unknown.items():
            rows = f"{counts.total():,} rows have" if counts.total() > 1 else "1 row has"
            text = f"in {name!r}, {rows} a category unknown to {self._known_to}: {listing(counts)}"
            if name in self._resembling:
                value, category = self._resembling[name]
                text += f"; spelling counts, so {value!a} is not {category!a}"
            warn(text)

    @staticmethod
    def _count(counts: Counter[str], value: str, rows: int) -> None:
        # A few examples will do, and memory must not grow with the file.
        counts[value if value in counts or len(counts) < _MOST_EXAMPLES else "..."] += rows


def _unpadded(cells: list[str], known: Collection[str]) -> list[str]:
    """Strip the cells if all have outer spaces, as after ", ", and only then are any known."""
    if any(cell in known or cell == cell.strip() for cell in cells):
        return cells
    stripped = [cell.strip() for cell in cells]
    return stripped if any(cell in known for cell in stripped) else cells


def _look(text: str) -> str:
    """Return text without its letter case, its spacing and the way its accents are composed."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
