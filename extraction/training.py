"""Trains the networks that the extractors can be tried on: from a table, or from a formula."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import numpy.typing as npt
import onnx
import pandas as pd

from ..core import limits
from ..core.arrays import Mask
from ..core.effort import Effort, StopReason
from ..core.errors import DataError, OptionError, errors_in, listing, warn
from ..core.figures import counted, wilson_interval, with_interval
from ..core.results import Result
from ..core.streams import Stream
from ..evaluation.holdout import hold_out
from ..evaluation.rows import AnsweredRows, label_positions
from ..files.tables import Table
from ..logic.evaluate import classify
from ..logic.features import Boolean, Category, Feature, Label, Target, default_names
from ..logic.frames import describe, match_columns, typed_frame
from ..logic.rules import Rules
from ..models.model import Model
from ..models.onnx.runner import OnnxRunner
from ..models.options import Inputs, ModelOptions
from ..models.points import all_points, frame_of, random_points
from ..models.unlisted_inputs import on_booleans
from ..neural import mlp
from ..neural.training import descend, train_mlp
from ..neural.vocabulary import shared_categories

_WHOLE_NUMBER = re.compile(r"(0|-?[1-9]\d{0,17})(\.0+)?")
_MOST_ROWS = 4_096


@dataclass(frozen=True, kw_only=True)
class Training(Result):
    """Holds a trained network and its accuracy.

    Attributes
    ----------
    model : onnx.ModelProto
        The network with its preprocessing, which every function takes as a model.
    accuracy, accuracy_interval, accuracy_on
        The share of rows that it gets right, the 95% interval, and which rows those are.
    stop_reason : {"finished", "time limit", "interrupted"}
        Why the training ended.
    """

    model: onnx.ModelProto = field(repr=False)
    accuracy: float
    accuracy_interval: tuple[float, float]
    accuracy_on: str
    stop_reason: StopReason

    _left_out = ("model",)

    def __str__(self) -> str:
        accuracy = with_interval(self.accuracy, self.accuracy_interval)
        early = "" if self.stop_reason == "finished" else f"\nEnded early: {self.stop_reason}."
        return f"Accuracy {accuracy} on {self.accuracy_on}.{early}"


def train_on_table(
    table: Table, target: str, hidden: Sequence[int], options: ModelOptions, effort: Effort
) -> Training:
    """Fit a ReLU network to four fifths of the labelled rows, and measure it on the others."""
    _require_layer_sizes(hidden)
    with errors_in(table.name):
        (column,) = match_columns([target], table.columns, needed_by="the target")
        names = options.categorical_columns
        declared = match_columns(dict.fromkeys(names), table.columns, needed_by="--categorical")
        inputs = [name for name in table.columns if name != column]
        kinds = {name: Category if name in declared else table.kind_of(name) for name in inputs}
        if not kinds:
            raise DataError("the table has no column beside the target")
        frame = _labelled_rows(
            table.read_whole({**kinds, column: Category}, untrimmed=inputs), column
        )
        labels = frame.pop(column)
        goal = Target(column, _classes(labels))
        features = _without_identifiers([describe(n, frame[n], k) for n, k in kinds.items()], frame)
    frame = frame[[feature.name for feature in features]]
    truth = label_positions(labels, goal.classes)
    fitted, held_out = hold_out(len(frame), effort.seed)
    model = train_mlp(
        frame.iloc[fitted], truth[fitted], features, goal, hidden=hidden, effort=effort
    )
    saved = Model(OnnxRunner(model), features, frame, ModelOptions())
    answers = np.array(saved.target.classes, object)[saved.predict(frame.iloc[held_out])]
    right = int((answers == np.array(goal.classes, object)[truth[held_out]]).sum())
    return Training(
        model=model,
        accuracy=right / len(held_out),
        accuracy_interval=wilson_interval(right, len(held_out)),
        accuracy_on=f"{counted(len(held_out), 'unseen row')} of {Path(table.name).name}",
        stop_reason=effort.stop_reason,
    )


def train_on_formula(
    truth: Rules,
    effort: Effort,
    *,
    inputs: Inputs,
    rows: npt.ArrayLike | None,
    hidden: Sequence[int],
    activation: Literal["sigmoid", "relu", "tanh"],
    epochs: int,
    rate: float,
    l1: float,
) -> Training:
    """Fit a network to a formula by full-batch gradient descent."""
    _require_layer_sizes(hidden)
    if not (epochs >= 0 and rate > 0 and l1 >= 0):
        raise OptionError("the rate must be above 0, and the epochs and l1 at least 0")
    names = default_names(inputs) if isinstance(inputs, int) else inputs or [*truth.feature_by_name]
    features, true = [Boolean(name) for name in names], truth.true_class("a formula")

    def labels(points: Mask) -> Mask:
        frame = typed_frame(
            frame_of(points, features), truth.used_features, needed_by="the formula"
        )
        return np.asarray(classify(truth, frame) == truth.target.classes.index(true))

    if rows is not None:
        points = np.asarray(rows)
        if (
            points.shape[1:] != (len(names),)
            or not points.size
            or not np.isin(points, (0, 1)).all()
        ):
            raise DataError(f"expected rows of {counted(len(names), 'value')}, each 0 or 1")
    elif 1 << len(names) <= _MOST_ROWS:
        points = all_points(len(names))
    else:
        points = random_points(_MOST_ROWS, len(names), Stream.FORMULA_ROWS.rng(effort.seed))
    layers = mlp.random_layers([len(names), *hidden, 1], activation, effort.seed)
    descend(layers, points, labels(points), epochs=epochs, rate=rate, l1=l1)
    model = mlp.to_onnx(layers, names)
    tried = AnsweredRows.of_boolean_inputs(on_booleans(OnnxRunner(model), ModelOptions()), effort)
    right = int((tried.answers == labels(tried.frame.to_numpy(np.bool_))).sum())
    return Training(
        model=model,
        accuracy=right / len(tried.answers),
        accuracy_interval=tried.interval(right),
        accuracy_on=tried.description,
        stop_reason=effort.stop_reason,
    )


def _require_layer_sizes(hidden: Sequence[int]) -> None:
    if not 0 < len(hidden) <= limits.LAYERS or not all(0 < size <= limits.UNITS for size in hidden):
        sizes = f"1 to {limits.LAYERS} sizes, each from 1 to {limits.UNITS:,}"
        raise OptionError(f"--hidden takes {sizes}")


def _without_identifiers(features: list[Feature], frame: pd.DataFrame) -> list[Feature]:
    """Keep the categories that a saved model may name, and leave out the columns that have none."""
    kept, left_out = [], []
    for feature in features:
        if not isinstance(feature, Category) or not feature.values:
            kept.append(feature)
        elif values := shared_categories(frame[feature.name]):
            kept.append(replace(feature, values=tuple(values)))
        else:
            left_out.append(feature.name)
    if not kept:
        raise DataError(
            f"{listing(left_out)} would only identify rows, and there is no other input"
        )
    if left_out:
        warn(f"left out {listing(left_out)}, whose values may identify rows")
    return kept


def _labelled_rows(frame: pd.DataFrame, target: str) -> pd.DataFrame:
    """Leave out the rows that have no label, with a warning."""
    if unlabelled := int(frame[target].isna().sum()):
        warn(f"left out {counted(unlabelled, 'row')} with no {target!r}")
    return frame.dropna(subset=target) if unlabelled else frame


def _classes(labels: "pd.Series[Any]") -> tuple[Label, ...]:
    """Return the distinct labels in order, as integers if all are whole numbers."""
    names = sorted(labels.unique())
    if len(names) < 2:
        raise DataError(f"{labels.name!r} needs two or more classes, and has {len(names)}")
    if len(names) > min(limits.CLASSES, max(20, len(labels) // 2)):
        raise DataError(
            f"{labels.name!r} has {len(names):,} different values in {len(labels):,} rows, which "
            "is too many for classes; rulescope trains classifiers, not regressors"
        )
    if all(map(_WHOLE_NUMBER.fullmatch, names)):
        return tuple(sorted({int(name.partition(".")[0]) for name in names}))
    return tuple(names)
