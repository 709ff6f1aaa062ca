"""Reads a box of inputs, and opens a model that has no other table than that."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...core.errors import DataError, ModelError, RulesError, errors_in, listing, suggestion
from ...core.figures import counted
from ...files.tables import Data, Reading, open_table, read_whole
from ...logic.features import Boolean, Category, Feature, Number, default_names
from ...logic.frames import loose_name, match_columns
from ...logic.rules import Rules
from ...models.model import Model
from ...models.options import ModelOptions
from ...models.points import sample_of
from ...models.weights import numeric_features, require_numbers
from .models import ModelSource, name_of_model, open_runner

BoxSource = Data | Mapping[str, tuple[float, float] | tuple[float, float, str]]
"""A table with the columns feature, low, high and perhaps kind, or the last three by feature."""
_EXAMPLE_ROWS = 256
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
            rows = read_whole(table, dict(zip(columns, wanted.values(), strict=True)))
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


def boxed_model(
    source: ModelSource,
    ranges: Ranges,
    options: ModelOptions,
    *,
    like: Rules | None = None,
    only_weights: bool = False,
) -> Model:
    """Open a model whose features are the box's ranges.

    Unnamed inputs are those that `like` declares, or f1 to fn, or the box's in its order.
    """
    runner, given = open_runner(source, None, options), list(ranges.ends)
    names = runner.signature.names or default_names(runner.signature.width or len(given))
    is_declared = like is not None and like.declares_features and len(like.features) == len(names)
    is_unnamed = not runner.signature.names
    if is_unnamed and like and is_declared and set(like.feature_by_name) != set(names):
        names = tuple(like.feature_by_name)
    elif is_unnamed and not set(map(loose_name, given)) & set(names):
        if len(given) != len(names):
            cause = f"the model takes {counted(len(names), 'input')}, and the box has {len(given)}"
            raise DataError(cause, source=ranges.source)
        names = tuple(given)
    with errors_in(name_of_model(source), ModelError):
        if texts := [names[at] for at in runner.signature.texts]:
            raise ModelError(f"a box holds numbers, and the model takes {listing(texts)} as text")
        options.require_no_categories()
        features: list[Feature] = [
            Boolean(f.name)
            if runner.signature.kinds.get(at) is Boolean and f.range == (0, 1)
            else f
            for at, f in enumerate(ranges.features(names))
        ]
        example = sample_of(features, _EXAMPLE_ROWS, 0)
        return Model(runner, features, example, options, made_up=True, only_weights=only_weights)


def narrowed(features: Sequence[Feature], ranges: Ranges | None) -> list[Feature]:
    """Return a numeric model's features without gaps, and with the box's ranges if there is one."""
    require_numbers(features)
    box = None if ranges is None else ranges.features([f.name for f in features])
    return numeric_features(features, box)
