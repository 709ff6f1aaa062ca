"""A small network that has learned a formula, to try the Boolean methods on."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import numpy.typing as npt

from ..core.choices import require_choice
from ..core.effort import Effort
from ..core.errors import DataError, OptionError
from ..core.streams import Stream
from ..evaluation.trial import Trial
from ..files.output import require_writable, write
from ..files.paths import FilePath
from ..logic.evaluate import classify
from ..logic.features import Boolean, default_names
from ..logic.frames import typed_frame
from ..models.points import all_points, frame_of, random_points
from ..neural import mlp
from .inputs.boolean_models import Inputs, boolean_model
from .inputs.rule_files import RulesSource, as_rules
from .train import Training, require_layer_sizes

Activation = Literal["sigmoid", "relu", "tanh"]
_MOST_ROWS = 4_096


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
    """Fit a network by full-batch gradient descent, on `rows` of 0s and 1s that `formula` labels.

    Without `rows` it sees every input, or 4,096 random ones where there are more. `inputs` may add
    some that the formula does not use. The accuracy is against the formula, on inputs of any kind.
    """
    effort, truth = Effort(seed=seed), as_rules(formula)
    require_choice(activation, Activation, "an activation")
    require_layer_sizes(hidden)
    if not (epochs >= 0 and rate > 0 and l1 >= 0):
        raise OptionError("the rate must be above 0, and the epochs and l1 at least 0")
    if output is not None:
        require_writable(output)
    names = default_names(inputs) if isinstance(inputs, int) else inputs or [*truth.feature_by_name]
    features, true = [Boolean(name) for name in names], truth.true_class("a formula")

    def labels(points: npt.NDArray[np.bool_]) -> npt.NDArray[np.bool_]:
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
            raise DataError(f"expected rows of {len(names)} values that are 0 or 1")
    elif 1 << len(names) <= _MOST_ROWS:
        points = all_points(len(names))
    else:
        points = random_points(_MOST_ROWS, len(names), Stream.FORMULA_ROWS.rng(seed))
    network = mlp.random_network([len(names), *hidden, 1], activation, seed)
    mlp.fit(
        network, points.astype(float), labels(points).astype(float), epochs=epochs, rate=rate, l1=l1
    )
    model = mlp.to_onnx(network, names)
    trial = Trial.of_boolean_inputs(boolean_model(model), effort)
    right = int((trial.answers == labels(trial.frame.to_numpy(np.bool_))).sum())
    if output is not None:
        write(output, model.SerializeToString())
    return Training(
        model=model,
        accuracy=right / len(trial.answers),
        accuracy_interval=trial.interval(right),
        accuracy_on=trial.description,
        stop_reason=effort.stop_reason,
    )
