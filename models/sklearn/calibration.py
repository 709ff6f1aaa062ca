"""Reads a CalibratedClassifierCV: the mean, over its folds, of each one's calibrated responses."""

import operator
from typing import Any

import numpy as np

from ..curves import RELU, Curve
from ..graph import UnreadableModel
from ..symbolic import linear, nonlinear
from ..symbolic.elements import Element, largest
from ..symbolic.levels import own_comparison, rising_through
from ..symbolic.tensor import Tensor, arithmetic
from .committees import added, divided
from .predictions import Prediction, Read, labelled, shares_of_sigmoids
from .transformation import Transformation

_LEAST_TOTAL = 1e-12  # a smaller sum of calibrated responses is within the rounding of 0
_BEFORE_LOGARITHM = 1e-12  # what temperature scaling adds to a probability


def calibrated(work: Transformation, read: Read) -> Prediction:
    """Return the prediction of the calibrated classifier."""
    folds = [_fold(work, fold, read) for fold in work.step.calibrated_classifiers_]
    if len(folds) == 1:
        ranks, probabilities = folds[0]
    else:
        ranks = probabilities = divided(added(work, [each for _, each in folds]), len(folds)).flat
    is_second = len(ranks) == 2 and own_comparison(ranks[1], 0.5, or_equal=False)
    return Prediction(
        labelled(work.step, is_second or largest(ranks)), {"predict_proba": probabilities}
    )


def _fold(work: Transformation, fold: Any, read: Read) -> tuple[list[Element], list[Element]]:
    """Return scores in the order of a fold's probabilities, and those probabilities."""
    builder, inner = work.builder, fold.estimator
    method = "decision_function" if hasattr(inner, "decision_function") else "predict_proba"
    responses = read(inner, work.inputs, work.rows).response(method)
    builder.step_name = f"{fold.method} calibration"
    if fold.method == "temperature":
        shares = _tempered(work.as_row(responses), float(fold.calibrators[0].beta_), method).flat
        return shares, shares
    if fold.method not in ("isotonic", "sigmoid"):
        raise UnreadableModel(f"rulescope does not know its setting method = {fold.method!r}")
    if len(fold.classes) > 2 and len(responses) != len(inner.classes_):
        raise UnreadableModel("one of its folds has no response of its own for each class")
    pairs = zip(responses[-len(fold.calibrators) :], fold.calibrators, strict=True)
    if fold.method == "sigmoid":
        logits = work.as_row([builder.weighted_sum((-c.a_, each), (-c.b_, 1)) for each, c in pairs])
        is_pair = len(fold.classes) == 2
        ranks = own = (
            nonlinear.activation(logits, "sigmoid") if is_pair else shares_of_sigmoids(logits)
        )
    else:
        ranks = work.as_row([_isotonic(work, *pair) for pair in pairs])
        own = ranks if len(fold.classes) == 2 else _shares(ranks, len(fold.classes))
    if len(fold.classes) == 2:
        both = [builder.weighted_sum((1, 1), (-1, own.flat[0])), own.flat[0]]
        return both, both
    if len(inner.classes_) == len(fold.classes):
        return ranks.flat, own.flat
    if fold.method == "isotonic":
        raise UnreadableModel("one of its folds did not meet all of its classes")
    placed = linear.dense(own, 1.0 * (inner.classes_[:, None] == fold.classes)).flat
    return placed, placed


def _isotonic(work: Transformation, response: Element, calibrator: Any) -> Element:
    knots = calibrator.X_thresholds_
    work.builder.note_type(knots.dtype)
    points = np.array([knots, calibrator.y_thresholds_.astype(knots.dtype)], np.float64)
    return rising_through(work.builder, response, *points)


def _shares(x: Tensor, count: int) -> Tensor:
    """Divide by the sum, or share alike where that is 0."""
    total = linear.total(x, [1], keep=True)
    if x.builder.ends(total.flat[0])[0] < _LEAST_TOTAL:
        lack = nonlinear.activation(arithmetic(operator.sub, np.array(_LEAST_TOTAL), total), RELU)
        x = arithmetic(operator.add, x, divided(lack, count))
        total = nonlinear.activation(total, Curve("clip", (_LEAST_TOTAL, np.inf)))
    # The clip changes no value. It tells bounds what they cannot see.
    return nonlinear.activation(arithmetic(operator.truediv, x, total), Curve("clip", (0.0, 1.0)))


def _tempered(x: Tensor, factor: float, method: str) -> Tensor:
    if method == "predict_proba":  # bounds cannot see that a probability is never negative
        x = arithmetic(operator.add, nonlinear.activation(x, RELU), np.array(_BEFORE_LOGARITHM))
        x = nonlinear.activation(x, "log")
    elif x.shape[1] == 1:
        x = linear.dense(x, np.array([[-1.0, 1.0]]))
    return nonlinear.softmax(arithmetic(operator.mul, x, np.array(factor)), 1)
