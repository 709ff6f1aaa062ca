"""The `train` command."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pandas as pd

from ..core import limits
from ..core.choices import DEFAULT_HIDDEN, DecimalMark
from ..core.effort import Effort, Progress, StopReason
from ..core.errors import DataError, OptionError, errors_in, listing, warn
from ..core.figures import counted, wilson_interval, with_interval
from ..evaluation.holdout import hold_out
from ..evaluation.labels import label_positions
from ..files.output import write, writes
from ..files.paths import FilePath
from ..files.tables import Data, Reading, open_table, read_whole
from ..logic.features import Category, Feature, Label, Target
from ..logic.frames import describe, match_columns
from ..models.model import Model
from ..models.onnx.runner import OnnxRunner
from ..models.options import ModelOptions
from ..neural.vocabulary import shared_categories

_WHOLE_NUMBER = re.compile(r"(0|-?[1-9]\d{0,17})(\.0+)?")


@dataclass(frozen=True, kw_only=True)
class Training:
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

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the object that `--json` prints.

        Returns
        -------
        dict
            Every attribute but the model.

        Examples
        --------
        >>> import rulescope as rs
        >>> rs.train_formula("a & ~b", epochs=300).to_dict()["accuracy"]
        1.0
        """
        return {name: value for name, value in vars(self).items() if name != "model"}

    def __str__(self) -> str:
        accuracy = with_interval(self.accuracy, self.accuracy_interval)
        early = "" if self.stop_reason == "finished" else f"\nEnded early: {self.stop_reason}."
        return f"Accuracy {accuracy} on {self.accuracy_on}.{early}"


@writes("output")
def train(
    data: Data,
    *,
    target: str,
    output: FilePath | None = None,
    hidden: Sequence[int] = DEFAULT_HIDDEN,
    categorical: str | Sequence[str] = (),
    seed: int = 0,
    time_limit: float | None = None,
    progress: Progress | None = None,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
    totals: bool | None = None,
    sheet: str | None = None,
) -> Training:
    """Fit a ReLU network that predicts one column of a table from all the others.

    Parameters
    ----------
    data : path or DataFrame
        The table. A fifth of its rows is held out to measure the accuracy.
    target : str
        The column of labels.
    output : path, optional
        An ONNX file for the network.
    hidden : sequence of int
        The number of units in each hidden layer.
    categorical : str or sequence of str, optional
        Columns that are categories, whatever their cells look like.
    seed : int
        One seed gives one result.
    time_limit : float, optional
        Seconds after which the training stops and keeps its best weights.
    progress : callable, optional
        Called with the share of the work that is done and a few words.
    encoding, decimal : str, optional
        The files' encoding and the tables' decimal mark, where they are ambiguous.
    totals : bool, optional
        Whether rows that look like totals are left out. By default such a row is an error.
    sheet : str, optional
        The sheet to read, in a workbook that has several.

    Returns
    -------
    Training
        The network and its accuracy.

    Raises
    ------
    DataError
        If the table cannot be read, or the target has one class or too many.
    OptionError
        If the sizes of the layers pass their limits.

    Examples
    --------
    >>> import rulescope as rs
    >>> import pandas as pd
    >>> data = pd.DataFrame({"debt": [0, 1, 8, 9] * 10, "grant": ["yes", "yes", "no", "no"] * 10})
    >>> print(rs.train(data, target="grant", hidden=[4]))
    Accuracy 100% (95% interval 67.6% to 100%) on 8 unseen rows of the data.
    """
    from ..neural.training import train_mlp

    effort = Effort(seed=seed, time_limit=time_limit, progress=progress)
    require_layer_sizes(hidden)
    table = open_table(data, Reading(encoding, decimal, totals=totals, sheet=sheet))
    with errors_in(table.name):
        (column,) = match_columns([target], table.columns, needed_by="the target")
        names = ModelOptions(categorical=categorical).categorical_columns
        declared = match_columns(dict.fromkeys(names), table.columns, needed_by="--categorical")
        inputs = [name for name in table.columns if name != column]
        kinds = {name: Category if name in declared else table.kind_of(name) for name in inputs}
        if not kinds:
            raise DataError("the table has no column beside the target")
        frame = _labelled_rows(
            read_whole(table, {**kinds, column: Category}, untrimmed=inputs), column
        )
        labels = frame.pop(column)
        goal = Target(column, _classes(labels))
        features = _without_identifiers([describe(n, frame[n], k) for n, k in kinds.items()], frame)
    frame = frame[[feature.name for feature in features]]
    truth = label_positions(labels, goal.classes)
    fitted, held_out = hold_out(len(frame), seed)
    model = train_mlp(
        frame.iloc[fitted], truth[fitted], features, goal, hidden=hidden, effort=effort
    )
    saved = Model(OnnxRunner(model), features, frame, ModelOptions())
    answers = np.array(saved.target.classes, object)[saved.predict(frame.iloc[held_out])]
    right = int((answers == np.array(goal.classes, object)[truth[held_out]]).sum())
    if output is not None:
        write(output, model.SerializeToString())
    return Training(
        model=model,
        accuracy=right / len(held_out),
        accuracy_interval=wilson_interval(right, len(held_out)),
        accuracy_on=f"{counted(len(held_out), 'unseen row')} of {Path(table.name).name}",
        stop_reason=effort.stop_reason,
    )


def require_layer_sizes(hidden: Sequence[int]) -> None:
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
