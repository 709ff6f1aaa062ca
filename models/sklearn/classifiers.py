"""Runs a scikit-learn estimator on symbols, accepting only the steps that are listed."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse

from ..graph import UnreadableModel
from ..symbolic import linear, nonlinear
from ..symbolic.builder import Builder
from ..symbolic.elements import Element, Lookup, compared
from ..symbolic.tensor import Tensor
from .boosters import Feeding, booster_reader
from .predictions import Prediction, from_logits, from_values, labelled
from .thresholds import OwnThreshold, own_threshold
from .transformers import TRANSFORMERS, Transformation, weighted
from .trees import TREE_PREDICTORS
from .walk import Weight, own_name, walk

_ACTIVATIONS: dict[str, str] = {"relu": "relu", "logistic": "sigmoid", "tanh": "tanh"}


def read_estimator(
    estimator: Any, builder: Builder, inputs: list[Element], fed: Feeding
) -> Prediction:
    """Return what the estimator makes of the symbols for its inputs.

    `fed` says how a booster at its end gets its rows.
    """

    def visit(step: Any, columns: list[Element]) -> list[Any]:
        if threshold := own_threshold(step):
            inner = read_estimator(threshold.inner, builder, columns, fed)
            return [_with_threshold(builder, threshold, inner)]
        builder.step_name, work = type(step).__name__, Transformation(step, builder, columns)
        try:
            if isinstance(step, Weight):
                return weighted(work)
            if read := TRANSFORMERS.get(own_name(step)):
                return read(work)
            if predict := PREDICTORS.get(own_name(step)):
                return [predict(step, work.as_row())]
            if read_booster := booster_reader(step):
                return [read_booster(step, work.as_row(), fed)]
            raise UnreadableModel("rulescope does not know it")
        except UnreadableModel as error:
            cause = f"the step {type(step).__name__} cannot be read: {error.cause}"
            raise UnreadableModel(cause) from None

    prediction, *others = walk(estimator, inputs, visit, strict=True)
    if others or not isinstance(prediction, Prediction):
        raise UnreadableModel("the estimator does not end in a step that predicts")
    return prediction


def _with_threshold(builder: Builder, threshold: OwnThreshold, inner: Prediction) -> Prediction:
    method = "predict_proba" if threshold.on_probability else "decision_function"
    if (response := inner.responses.get(method)) is None:
        raise UnreadableModel(f"the {method} under its threshold cannot be read")
    if threshold.on_probability:
        level = response[threshold.positive]
    else:
        level = builder.weighted_sum((1 if threshold.positive else -1, response[0]))
    reaches = compared(level, threshold.cutoff, or_equal=True)
    position = Lookup(
        reaches.key, np.where(reaches.values, threshold.positive, 1 - threshold.positive)
    )
    return Prediction(labelled(threshold.inner, position), inner.responses)


def _linear_scores(step: Any, x: Tensor) -> Tensor:
    weights = step.coef_.toarray() if issparse(step.coef_) else step.coef_
    return linear.dense(x, np.atleast_2d(weights).T, step.intercept_)


def _linear_classifier(step: Any, x: Tensor) -> Prediction:
    scores = _linear_scores(step, x)
    prediction = from_logits(step, scores)
    # With more classes, each solver has its own way from the scores to probabilities.
    is_logistic = getattr(step, "loss", "log_loss") == "log_loss" and scores.shape[1] == 1
    if not is_logistic or getattr(step, "multi_class", None) == "multinomial":
        del prediction.responses["predict_proba"]
    return prediction


def _perceptron_layers(step: Any, x: Tensor) -> Tensor:
    for depth, (weights, bias) in enumerate(zip(step.coefs_, step.intercepts_, strict=True)):
        if depth and step.activation != "identity":
            x.builder.step_name = f"{depth} of the MLP ({step.activation})"
            x = nonlinear.activation(x, _ACTIVATIONS[step.activation])
        x = linear.dense(x, weights, bias)
    return x


def _mlp_regressor(step: Any, x: Tensor) -> Prediction:
    if step.out_activation_ != "identity":
        raise UnreadableModel(f"it ends in {step.out_activation_}")
    return from_values(_perceptron_layers(step, x))


PREDICTORS: dict[str | None, Callable[[Any, Tensor], Prediction]] = {
    **dict.fromkeys(
        [
            "LinearDiscriminantAnalysis",
            "LinearSVC",
            "LogisticRegression",
            "LogisticRegressionCV",
            "Perceptron",
            "RidgeClassifier",
            "RidgeClassifierCV",
            "SGDClassifier",
        ],
        _linear_classifier,
    ),
    **dict.fromkeys(
        ["ElasticNet", "Lasso", "LinearRegression", "Ridge"],
        lambda step, x: from_values(_linear_scores(step, x)),
    ),
    "MLPClassifier": lambda step, x: from_logits(step, _perceptron_layers(step, x)),
    "MLPRegressor": _mlp_regressor,
    **TREE_PREDICTORS,
}
