"""Runs a scikit-learn estimator on symbols, accepting only the steps that are listed."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy.sparse import issparse

from ..graph import UnreadableModel
from ..symbolic import linear, nonlinear
from ..symbolic.builder import Builder
from ..symbolic.elements import Element, Lookup, compared
from ..symbolic.levels import own_comparison
from ..symbolic.tensor import Tensor
from .boosters import Feeding, booster_reader
from .calibration import calibrated
from .committees import COMMITTEES
from .predictions import Prediction, Read, from_logits, from_values, labelled, shares_of_sigmoids
from .targets import transformed_target
from .thresholds import OwnThreshold, own_threshold
from .tracing.tables import AcrossRows
from .transformation import Transformation
from .transformers import TRANSFORMERS, weighted
from .trees import TREE_PREDICTORS
from .unread import stand_ins
from .walk import Weight, last_step, own_name, walk

_ACTIVATIONS: dict[str, str] = {"relu": "relu", "logistic": "sigmoid", "tanh": "tanh"}
_INVERSE_LINKS = {"IdentityLink": "identity", "LogLink": "exp"}
_LINEAR_REGRESSORS = (
    "ARDRegression", "BayesianRidge", "ElasticNet", "ElasticNetCV", "HuberRegressor", "Lars",
    "LarsCV", "Lasso", "LassoCV", "LassoLars", "LassoLarsCV", "LassoLarsIC", "LinearRegression",
    "LinearSVR", "QuantileRegressor", "Ridge", "RidgeCV", "SGDRegressor", "TheilSenRegressor",
)  # fmt: skip


class UnreadableStep(UnreadableModel):
    """Names the innermost step that cannot be read."""


def read_estimator(
    estimator: Any,
    builder: Builder,
    inputs: list[Element],
    rows: Any,
    categories: Mapping[int, Any],
) -> Prediction:
    """Return what the estimator makes of the symbols for its inputs.

    `rows` are a few of those as it is given them. `categories` has each booster's, by its `id`.
    """

    def read(inner: Any, columns: list[Element], given: Any) -> Prediction:
        return read_estimator(inner, builder, columns, given, categories)

    def predicted(work: Transformation) -> Prediction:
        step = work.step
        if threshold := own_threshold(step):
            inner = read(threshold.inner, work.inputs, work.rows)
            return _with_threshold(builder, threshold, inner)
        if predict := PREDICTORS.get(own_name(step)):
            return predict(step, work.as_row())
        if join := _OUTER_ESTIMATORS.get(own_name(step)):
            return join(work, read)
        if read_booster := booster_reader(step):
            fed = Feeding(issparse(work.rows), categories.get(id(step), {}))
            return read_booster(step, work.as_row(), fed)
        raise UnreadableModel("rulescope does not know it")

    def visit(step: Any, columns: list[Element], given: Any) -> list[Any]:
        builder.step_name, work = type(step).__name__, Transformation(step, builder, columns, given)
        try:
            return (
                [predicted(work)] if step is last_step(estimator, strict=True) else _outputs(work)
            )
        except UnreadableStep:
            raise
        except UnreadableModel as error:
            cause = f"the step {type(step).__name__} cannot be read: {error.cause}"
            raise UnreadableStep(cause) from None

    prediction, *others = walk(estimator, inputs, visit, rows, strict=True)
    if others or not isinstance(prediction, Prediction):
        raise UnreadableModel("the estimator does not end in a step that predicts")
    return prediction


def _outputs(work: Transformation) -> list[Element]:
    """Read a transformer, or stand in for it if it cannot be read but is given only one column."""
    if isinstance(work.step, Weight):
        return weighted(work)
    if (read := TRANSFORMERS.get(own_name(work.step))) is None:
        return stand_ins(work, UnreadableModel("rulescope does not know it"))
    try:
        return read(work)
    except AcrossRows:
        raise
    except UnreadableModel as cause:
        if own_name(work.step) != "FunctionTransformer":
            raise
        return stand_ins(work, cause)


def _with_threshold(builder: Builder, threshold: OwnThreshold, inner: Prediction) -> Prediction:
    method = "predict_proba" if threshold.on_probability else "decision_function"
    if (response := inner.responses.get(method)) is None:
        raise UnreadableModel(f"the {method} under its threshold cannot be read")
    if threshold.on_probability:
        level = response[threshold.positive]
    else:
        level = builder.weighted_sum((1 if threshold.positive else -1, response[0]))
    own = own_comparison(level, threshold.cutoff, or_equal=True)
    reaches = own or compared(level, threshold.cutoff, or_equal=True)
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
    kind, is_pair = getattr(step, "multi_class", None), scores.shape[1] == 1
    if getattr(step, "loss", "log_loss") != "log_loss" or (is_pair and kind == "multinomial"):
        del prediction.responses["predict_proba"]
    elif not is_pair and (
        kind == "ovr" or hasattr(step, "loss") or getattr(step, "solver", None) == "liblinear"
    ):
        prediction.responses["predict_proba"] = shares_of_sigmoids(scores).flat
    return prediction


def _linked(values: Tensor, link: str) -> Prediction:
    """Return the prediction of a regressor that ends in this function."""
    if link not in ("identity", "exp"):
        raise UnreadableModel(f"it ends in {link}")
    return from_values(values if link == "identity" else nonlinear.activation(values, link))


def _generalised_linear(step: Any, x: Tensor) -> Prediction:
    link = type(step._base_loss.link).__name__
    return _linked(_linear_scores(step, x), _INVERSE_LINKS.get(link, link))


def _perceptron_layers(step: Any, x: Tensor) -> Tensor:
    for depth, (weights, bias) in enumerate(zip(step.coefs_, step.intercepts_, strict=True)):
        if depth and step.activation != "identity":
            x.builder.step_name = f"{depth} of the MLP ({step.activation})"
            x = nonlinear.activation(x, _ACTIVATIONS[step.activation])
        x = linear.dense(x, weights, bias)
    return x


_OUTER_ESTIMATORS: dict[str | None, Callable[[Transformation, Read], Prediction]] = {
    "CalibratedClassifierCV": calibrated,
    "TransformedTargetRegressor": transformed_target,
    **COMMITTEES,
}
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
    **dict.fromkeys(_LINEAR_REGRESSORS, lambda step, x: from_values(_linear_scores(step, x))),
    **dict.fromkeys(
        ["GammaRegressor", "PoissonRegressor", "TweedieRegressor"], _generalised_linear
    ),
    "MLPClassifier": lambda step, x: from_logits(step, _perceptron_layers(step, x)),
    "MLPRegressor": lambda step, x: _linked(_perceptron_layers(step, x), step.out_activation_),
    **TREE_PREDICTORS,
}
