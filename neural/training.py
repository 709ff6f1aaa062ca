"""Trains multilayer perceptrons: on a table with its preprocessing, or on Boolean points.

Both go in rounds of scikit-learn's `partial_fit`, so that we can act between two rounds.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from ..core.arrays import Indices, Mask
from ..core.effort import Effort
from ..core.errors import OptionError
from ..core.onnx_metadata import store_metadata
from ..logic.features import Boolean, Category, Feature, Target
from .mlp import Layer

_OPSETS = {"": 17, "ai.onnx.ml": 3}
_STEPS_PER_ROUND = 50
_BATCH = 64
_MOST_ROUNDS = 400
_PATIENCE = 20
_MOST_SCALING_ROWS = 100_000
_MOST_CHECK_ROWS = 10_000
_FEWEST_CHECK_ROWS = 100


def train_mlp(
    frame: pd.DataFrame,
    classes: Indices,
    features: Sequence[Feature],
    target: Target,
    *,
    hidden: Sequence[int],
    effort: Effort,
) -> onnx.ModelProto:
    """Train a network on rows in random order. `classes` holds positions in `target.classes`.

    It knows just the categories that the features list, and gives all others one encoding.
    """
    table, preprocessing = _inputs(frame, features)
    preprocessing.fit(table.iloc[:_MOST_SCALING_ROWS])
    labels = np.array(target.classes)
    network = MLPClassifier(tuple(hidden), alpha=0.01, learning_rate_init=0.002)
    _fit(network, preprocessing, table, labels[classes], labels, effort)
    return _to_onnx(Pipeline([("inputs", preprocessing), ("mlp", network)]), features, target)


def descend(
    layers: Sequence[Layer], points: Mask, labels: Mask, *, epochs: int, rate: float, l1: float
) -> None:
    """Train layers with one logit in place, by full-batch gradient descent.

    `l1` shrinks weights to exactly zero, which makes a network likelier to equal its formula.
    """
    network = MLPClassifier(
        [len(layer.bias) for layer in layers[:-1]],
        layers[0].activation.replace("sigmoid", "logistic"),
        solver="sgd",
        alpha=0,
        batch_size=len(points),
        learning_rate_init=rate,
        momentum=0,
        shuffle=False,
        random_state=0,
    )
    rows, classes = points.astype(float), np.array([False, True])
    try:
        _train_round(network, rows, labels, classes)  # only to make it take weights
        network.coefs_, network.intercepts_ = [w for w, _, _ in layers], [b for _, b, _ in layers]
        most = 1 if l1 else _STEPS_PER_ROUND
        for done in range(0, epochs, most):
            steps = min(most, epochs - done)
            _train_round(network, np.tile(rows, (steps, 1)), np.tile(labels, steps), classes)
            for weights in network.coefs_:
                weights -= np.clip(weights, -rate * l1, rate * l1)
    except ValueError as error:
        raise OptionError(f"the weights overflow at a rate of {rate:g}; lower it") from error


def _train_round(network: Any, rows: Any, answers: Any, classes: npt.NDArray[Any]) -> None:
    """Take one step for each batch of the rows."""
    with warnings.catch_warnings():
        # scikit-learn swallows Ctrl-C and only warns of it.
        warnings.filterwarnings("error", "Training interrupted")
        try:
            network.partial_fit(rows, answers, classes=classes)
        except UserWarning:
            raise KeyboardInterrupt from None


def _inputs(frame: pd.DataFrame, features: Sequence[Feature]) -> tuple[pd.DataFrame, Any]:
    """Return the table to train on, and its unfitted preprocessing.

    Columns go by the names x0, x1, ... here, since skl2onnx rewrites any other name.
    """
    columns, numbers, steps = {}, [], []
    for position, feature in enumerate(features):
        name, column = f"x{position}", frame[feature.name]
        if isinstance(feature, Category):
            if "" not in column.cat.categories:
                column = column.cat.add_categories("")
            columns[name] = column = column.fillna("")
            known = [*([""] if feature.or_missing else []), *(feature.values or ())]
            encoder = OneHotEncoder(
                categories=[known], handle_unknown="ignore", sparse_output=False
            )
            steps.append((name, encoder, [name]))
        else:
            columns[name] = (column if column.count() else column.fillna(0)).astype(np.float32)
            numbers.append(name)
    if numbers:
        scaling = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
        steps.append(("numbers", scaling, numbers))
    return pd.DataFrame(columns, copy=False), ColumnTransformer(steps, sparse_threshold=0)


def _fit(
    network: Any,
    preprocessing: Any,
    table: pd.DataFrame,
    answers: npt.NDArray[Any],
    labels: npt.NDArray[Any],
    effort: Effort,
) -> None:
    """Train in rounds of minibatches, and keep the weights with the least loss on check rows.

    A table too small to spare check rows is checked on itself, so only weight decay restrains it.
    """
    rng = np.random.default_rng(effort.seed)
    order = rng.permutation(len(table))
    spare = min(len(order) // 10, _MOST_CHECK_ROWS)
    check, train = (order[:spare], order[spare:]) if spare >= _FEWEST_CHECK_ROWS else (order, order)
    check_inputs = preprocessing.transform(table.iloc[check])
    batch = max(_BATCH, min(512, len(train) // 200))
    network.set_params(batch_size=batch, random_state=int(rng.integers(2**31)))
    best_loss, best_round, best_weights = np.inf, 0, None
    with effort.interruptible():
        for done in range(_MOST_ROUNDS):
            rows = rng.choice(train, _STEPS_PER_ROUND * batch)
            _train_round(network, preprocessing.transform(table.iloc[rows]), answers[rows], labels)
            right = network.predict_proba(check_inputs)[answers[check, None] == network.classes_]
            loss = -np.log(np.maximum(right, 1e-9)).mean()
            if loss < best_loss - 1e-3:
                best_loss, best_round = loss, done
                best_weights = [
                    [a.copy() for a in p] for p in (network.coefs_, network.intercepts_)
                ]
            effort.report(done / _MOST_ROUNDS, f"loss {best_loss:.3f}")
            if done - best_round >= _PATIENCE or effort.must_stop():
                break
    if best_weights is None:
        raise KeyboardInterrupt
    network.coefs_, network.intercepts_ = best_weights


def _to_onnx(pipeline: Any, features: Sequence[Feature], target: Target) -> onnx.ModelProto:
    from skl2onnx import convert_sklearn  # slow to load
    from skl2onnx.common.data_types import FloatTensorType, StringTensorType

    types = [
        (
            f"x{position}",
            (StringTensorType if isinstance(f, Category) else FloatTensorType)([None, 1]),
        )
        for position, f in enumerate(features)
    ]
    model: onnx.ModelProto = convert_sklearn(
        pipeline, "mlp", types, target_opset=_OPSETS, options={MLPClassifier: {"zipmap": False}}
    )
    model.opset_import.sort(key=lambda opset: opset.domain)  # skl2onnx takes them from a set
    _name_inputs(model.graph, [feature.name for feature in features])
    booleans = [feature.name for feature in features if isinstance(feature, Boolean)]
    store_metadata(model, target=target.name, booleans=booleans)
    return model


def _name_inputs(graph: onnx.GraphProto, names: list[str]) -> None:
    """Give the inputs their columns' names, and move any other value of such a name aside."""
    longest = max(map(len, names))
    renamed = {name: name + "_" * (longest + 1) for name in names}
    renamed |= {f"x{position}": name for position, name in enumerate(names)}
    values: list[Any] = [*graph.input, *graph.output, *graph.initializer, *graph.value_info]
    for value in values:
        value.name = renamed.get(value.name, value.name)
    for node in graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
        node.output[:] = [renamed.get(name, name) for name in node.output]
