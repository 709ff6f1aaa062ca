"""Reads a box of inputs, and opens a model that has no other table than that."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ...core.errors import DataError, ModelError, errors_in, listing, suggestion
from ...files.tables import Data, Reading, open_table, read_whole
from ...logic.features import Boolean, Category, Feature, Number, default_names
from ...logic.frames import loose_name, match_columns
from ...logic.rules import Rules
from ...models.model import Model
from ...models.options import ModelOptions
from ...models.points import sample_of
from ...models.weights import numeric_features, require_numbers
from .models import ModelSource, name_of_model, open_runner

BoxSource = Data | Mapping[str, tuple[float, float]]
"""A table with the columns feature, low and high, or each feature's two ends."""
_EXAMPLE_ROWS = 256


class Ranges:
    """Reads a box, and holds the two ends of each range under the name that the user wrote."""

    def __init__(self, source: BoxSource, reading: Reading) -> None:
        if isinstance(source, Mapping):
            source = pd.DataFrame(
                [(k, *v) for k, v in source.items()], columns=["feature", "low", "high"]
            )
        table = open_table(source, reading)
        self.source = "the box" if isinstance(source, pd.DataFrame) else table.name
        self.ends: dict[str, tuple[float, float]] = {}
        with errors_in(self.source):
            columns = match_columns(["feature", "low", "high"], table.columns, needed_by="a box")
            rows = read_whole(table, dict(zip(columns, (Category, Number, Number), strict=True)))
            for name, low, high in rows.itertuples(index=False):
                if pd.isna(name) or name in self.ends:
                    raise DataError(f"each row must name another feature, and one names {name!r}")
                if not np.isfinite([low, high]).all():
                    raise DataError(f"{name!r} needs a finite low and high")
                if low > high:
                    raise DataError(f"{name!r} has its low, {low}, above its high, {high}")
                self.ends[name] = low, high

    def features(self, names: Sequence[str]) -> list[Number]:
        """Return these features with their ranges. The box may also call them f1 to fn."""
        ends = {loose_name(name): pair for name, pair in self.ends.items()} | self.ends
        keys = [name if name in ends else loose_name(name) for name in names]
        if ends.keys().isdisjoint(keys) and "f1" in ends:
            keys = list(default_names(len(names)))
        if absent := [name for name, key in zip(names, keys, strict=True) if key not in ends]:
            others = [name for name in self.ends if loose_name(name) not in map(loose_name, keys)]
            hint = suggestion(absent[0], others)
            raise DataError(f"the box has no row for {listing(absent)}{hint}", source=self.source)
        return [Number(name, ends[key]) for name, key in zip(names, keys, strict=True)]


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
            cause = f"the model takes {len(names)} inputs, and the box has {len(given)}"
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
