"""Trains a small network on a formula, to try the Boolean methods on."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import numpy.typing as npt

from ..core.arrays import Mask
from ..core.choices import require_choice
from ..core.effort import Effort
from ..core.errors import DataError, OptionError
from ..core.figures import counted
from ..core.streams import Stream
from ..evaluation.rows import AnsweredRows
from ..files.output import write, writes
from ..files.paths import FilePath
from ..files.rule_files import RulesSource, as_rules
from ..logic.evaluate import classify
from ..logic.features import Boolean, default_names
from ..logic.frames import typed_frame
from ..models.options import Inputs, ModelOptions
from ..models.points import all_points, frame_of, random_points
from ..neural import mlp
from .inputs.boolean_models import boolean_model
from .train import Training, require_layer_sizes

Activation = Literal["sigmoid", "relu", "tanh"]
_MOST_ROWS = 4_096


@writes("output")
def train_formula(
    formula: RulesSource,
    *,
    inputs: Inputs = None,
    rows: npt.ArrayLike | None = None,
    hidden: Sequence[int] = (6,),
    activation: Activation = "sigmoid",
    epochs: int = 3_000,
    rate: float = 1.0,
    l1: float = 0.0,
    seed: int = 0,
    output: FilePath | None = None,
) -> Training:
    """Fit a network to a Boolean formula by full-batch gradient descent.

    Parameters
    ----------
    formula : Rules, path or str
        It labels the rows.
    inputs : int or sequence of str, optional
        How many inputs there are, or their names. They may include some that the formula ignores.
    rows : array of 0 and 1, optional
        The rows to train on. The default is every input, or 4,096 random ones if there are more.
    hidden : sequence of int
        The number of units in each hidden layer.
    activation : {"sigmoid", "relu", "tanh"}
        The activation of the hidden units.
    epochs, rate, l1
        The number of steps, their size, and the strength of an L1 penalty on the weights.
    seed : int
        One seed gives one result.
    output : path, optional
        An ONNX file for the network.

    Returns
    -------
    Training
        The network, and its accuracy against the formula on all inputs or a uniform sample.

    Raises
    ------
    RulesError
        If the formula cannot be read.
    DataError, OptionError
        If the rows or the options do not fit.

    Examples
    --------
    >>> import rulescope as rs
    >>> print(rs.train_formula("a & ~b", epochs=300))
    Accuracy 100% on all 4 inputs.
    """
    effort, truth = Effort(seed=seed), as_rules(formula)
    require_choice(activation, Activation, "an activation")
    require_layer_sizes(hidden)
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
        points = random_points(_MOST_ROWS, len(names), Stream.FORMULA_ROWS.rng(seed))
    layers = mlp.random_layers([len(names), *hidden, 1], activation, seed)
    mlp.fit(
        layers, points.astype(float), labels(points).astype(float), epochs=epochs, rate=rate, l1=l1
    )
    model = mlp.to_onnx(layers, names)
    tried = AnsweredRows.of_boolean_inputs(boolean_model(model, ModelOptions()), effort)
    right = int((tried.answers == labels(tried.frame.to_numpy(np.bool_))).sum())
    if output is not None:
        write(output, model.SerializeToString())
    return Training(
        model=model,
        accuracy=right / len(tried.answers),
        accuracy_interval=tried.interval(right),
        accuracy_on=tried.description,
        stop_reason=effort.stop_reason,
    )
