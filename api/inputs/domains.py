"""Opens the models of a claim on the inputs that it is about: a table's, a box, or Booleans."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ...core.errors import DataError, ModelError, OptionError, errors_in, listing
from ...files.boxes import BoxSource, Ranges
from ...files.reading import Reading
from ...files.tables import Data
from ...logic.features import Boolean, Feature, Number
from ...logic.frames import loose_name, match_columns
from ...logic.properties import Network, Property
from ...logic.rules import Rules
from ...models.model import Model
from ...models.options import ModelOptions
from ...models.points import sample_of, to_matrix
from ...proofs.domain import Domain
from ...proofs.on_rows import Table
from .binding import Binding
from .models import ModelSource, boolean_model, boxed_model, name_of_model, open_runner


@dataclass(frozen=True)
class Opened:
    """Holds models, the features of all their inputs, and words for where those come from."""

    models: list[Model]
    features: tuple[Feature, ...]
    where: str
    rows: pd.DataFrame | None = None
    name: str = ""
    labels: "pd.Series[Any] | None" = None
    other_columns: tuple[str, ...] = ()  # of the table, which no model takes

    def table(self, domain: Domain) -> Table | None:
        """Return the rows as points of a domain. A feature that they lack is at its least."""
        if self.rows is None:
            return None
        points = domain.ends[:1].repeat(len(self.rows), axis=0)
        known = [at for at, name in enumerate(domain.names) if name in self.rows]
        points[:, known] = to_matrix(self.rows, [domain.features[at] for at in known])
        return Table(self.name, points)


def open_on_domain(
    sources: Sequence[ModelSource],
    options: ModelOptions,
    reading: Reading,
    *,
    data: Data | None,
    target: str | None,
    boolean: bool = False,
    box: BoxSource | None = None,
    like: Rules | None = None,
) -> Opened:
    """Open each model. Without a table or a box, the ranges are those that `like` declares."""
    if data is not None:
        bindings = [
            Binding(s, data, options, reading, target=target, boolean=boolean, like=like)
            for s in sources
        ]
        return _on_table(bindings, None if box is None else Ranges(box, reading))
    if target is not None:
        raise OptionError("--target names a column of --data, so give that too")
    if boolean:
        models = [boolean_model(source, options, like=like) for source in sources]
        return Opened(models, _features_of(models), "")
    ranges = Ranges(_declared_box(like) if box is None else box, reading)
    models = [boxed_model(source, ranges, options, like=like) for source in sources]
    return Opened(models, _features_of(models), " in the box")


def open_on_property(
    source: ModelSource, stated: Property, network: Network, options: ModelOptions
) -> Model:
    """Open a model whose inputs, in order, are those of a network in a VNN-LIB property."""
    runner = open_runner(source, None, options)
    features = [Number(name, stated.box[name]) for name in network.inputs]
    with errors_in(name_of_model(source), ModelError):
        if runner.signature.width not in (None, len(features)) or runner.signature.texts:
            inputs = f"{runner.signature.width} inputs, and the property {len(features)} numbers"
            raise ModelError(f"the model has {inputs}")
        shapes = [[n for n in s or () if n > 1] for s in (runner.signature.shape, network.shape)]
        if min(map(len, shapes)) > 1 and shapes[0] != shapes[1]:
            raise ModelError(
                "the model's input has the shape {}, and the property's {}".format(*shapes)
            )
        example = sample_of(features, 2, 0)
        return Model(runner, features, example, options, made_up=True, only_weights=True)


def _on_table(bindings: list[Binding], ranges: Ranges | None) -> Opened:
    """Take the domain from a table. A box then replaces the ranges of the numbers that it names."""
    models, name = [binding.model for binding in bindings], bindings[0].rows.name
    rows = pd.concat([binding.rows.frame for binding in bindings], axis=1)
    rows = rows.loc[:, ~rows.columns.duplicated()]
    features = {f.name: f for f in Domain.of_rows(_features_of(models), rows).features}
    labels = next((b.rows.labels for b in bindings if b.rows.labels is not None), None)
    taken = {loose_name(each) for each in features.keys() - set(bindings[0].columns)}
    others = tuple(
        c for c in bindings[0].columns if c not in features and loose_name(c) not in taken
    )
    where = f", within the ranges of {name}"
    opened = Opened(models, tuple(features.values()), where, rows, name, labels, others)
    if ranges is None:
        return opened
    with errors_in(ranges.source):
        names = match_columns(
            ranges.numbers, features, needed_by="the box among the model's inputs"
        )
        if unfit := [each for each in names if not isinstance(features[each], Number)]:
            raise DataError(f"a box holds numbers, and {listing(unfit)} is not one")
    features |= {
        each: replace(number, name=each, or_missing=features[each].or_missing)
        for each, number in zip(names, ranges.numbers.values(), strict=True)
    }
    where = f", within the box and the other ranges of {name}"
    return replace(opened, features=tuple(features.values()), where=where)


def _features_of(models: Sequence[Model]) -> tuple[Feature, ...]:
    features: dict[str, Feature] = {}
    for feature in (feature for model in models for feature in model.features):
        if type(features.setdefault(feature.name, feature)) is not type(feature):
            raise DataError(
                f"the two models take {feature.name!r} as different kinds; see --categorical"
            )
    return tuple(features.values())


def _declared_box(rules: Rules | None) -> dict[str, Any]:
    features = rules.features if rules and rules.declares_features else ()
    box: dict[str, Any] = {}
    for feature in features:
        if isinstance(feature, Boolean):
            box[feature.name] = 0, 1
        elif isinstance(feature, Number) and feature.range:
            box[feature.name] = (*feature.range, "integer" if feature.whole else "number")
    if len(box) < len(features) or all(isinstance(feature, Boolean) for feature in features):
        raise OptionError(
            "a model is verified with --data, whose columns say what each input can be, with "
            "--box, which gives each a range, or with --boolean, which says each input is 0 or 1"
        )
    return box
