"""Reads a box of inputs: the range and the kind of each."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..core.errors import DataError, RulesError, errors_in, listing, suggestion
from ..logic.features import Category, Feature, Number, default_names
from ..logic.frames import loose_name, match_columns
from .reading import Reading
from .tables import Data, open_table

BoxSource = Data | Mapping[str, tuple[float, float] | tuple[float, float, str]]
"""A table with the columns feature, low, high and perhaps kind, or the last three by feature."""
_COLUMNS: dict[str, type[Feature]] = {
    "feature": Category, "low": Number, "high": Number, "kind": Category,
}  # fmt: skip


class Ranges:
    """Reads a box, and holds each of its numbers under the name that the user wrote.

    With `as_real`, a whole range also holds the real numbers between its integers.
    """

    def __init__(self, source: BoxSource, reading: Reading, *, as_real: bool = False) -> None:
        if isinstance(source, Mapping):
            source = pd.DataFrame(itertools.starmap(_row, source.items()), columns=list(_COLUMNS))
        table = open_table(source, replace(reading, totals=False))  # a feature may be "total"
        self.source = "the box" if isinstance(source, pd.DataFrame) else table.name
        self.numbers: dict[str, Number] = {}
        has_kinds = "kind" in map(loose_name, table.columns)
        wanted = {name: kind for name, kind in _COLUMNS.items() if has_kinds or name != "kind"}
        with errors_in(self.source):
            columns = match_columns(wanted, table.columns, needed_by="a box")
            rows = table.read_whole(dict(zip(columns, wanted.values(), strict=True)))
            for name, *cells in rows.itertuples(index=False):
                if pd.isna(name) or name in self.numbers:
                    raise DataError(f"each row must name another feature, and one names {name!r}")
                number = _number(name, *cells)
                self.numbers[name] = replace(number, whole=False) if as_real else number

    @property
    def ends(self) -> dict[str, tuple[float, float]]:
        """The two ends of each range."""
        return {name: number.range for name, number in self.numbers.items() if number.range}

    def features(self, names: Sequence[str]) -> list[Number]:
        """Return these features with their ranges and kinds. The box may call them f1 to fn."""
        known = {loose_name(name): number for name, number in self.numbers.items()} | self.numbers
        keys = [name if name in known else loose_name(name) for name in names]
        if known.keys().isdisjoint(keys) and "f1" in known:
            keys = list(default_names(len(names)))
        if absent := [name for name, key in zip(names, keys, strict=True) if key not in known]:
            others = [
                name for name in self.numbers if loose_name(name) not in map(loose_name, keys)
            ]
            hint = suggestion(absent[0], others)
            raise DataError(f"the box has no row for {listing(absent)}{hint}", source=self.source)
        return [replace(known[key], name=name) for name, key in zip(names, keys, strict=True)]


def _row(name: str, entry: object) -> tuple[object, ...]:
    """Return an entry of a box that was given as a dict, as a row with every column."""
    cells = tuple(entry) if isinstance(entry, Iterable) and not isinstance(entry, str) else ()
    if len(cells) not in (2, 3):
        raise DataError(f'{name!r} needs (low, high) or (low, high, "integer")', source="the box")
    return (name, *cells) if len(cells) == 3 else (name, *cells, None)


def _number(name: str, low: float, high: float, kind: str | float = "") -> Number:
    """Return the number that a row of a box declares. An empty kind, which is NaN, is `number`."""
    if not np.isfinite([low, high]).all():
        raise DataError(f"{name!r} needs a finite low and high")
    if low > high:
        raise DataError(f"{name!r} has its low, {low}, above its high, {high}")
    word = kind.strip().casefold() if isinstance(kind, str) else ""
    if word not in ("", "number", "integer"):
        raise DataError(f"{name!r} has the kind {kind!r}; a kind is 'number' or 'integer'")
    try:
        return Number(name, (low, high), whole=word == "integer")
    except RulesError as error:
        raise DataError(error.cause) from None
