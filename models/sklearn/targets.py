"""Reads a TransformedTargetRegressor, by undoing its transformer on the regressor's value."""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np
from scipy.special import ndtri

from ..curves import EXP, RELU, Curve
from ..graph import UnreadableModel
from ..symbolic.builder import Builder
from ..symbolic.elements import Element
from ..symbolic.trees import stepped
from .distributions import QUANTILE_MARGIN
from .functions import traced
from .predictions import Prediction, Read, from_values
from .transformation import Transformation
from .walk import own_name


def transformed_target(work: Transformation, read: Read) -> Prediction:
    """Return the prediction in the target's own units."""
    values = read(work.step.regressor_, work.inputs, work.rows).response("predict")
    if len(values) > 1:
        raise UnreadableModel("it has several targets")
    work.builder.step_name = "the inverse of the target's transformer"
    return from_values(work.as_row([_undone(work.step.transformer_, work.builder, values[0])]))


def _undone(step: Any, builder: Builder, x: Element) -> Element:
    if (undo := _INVERSES.get(own_name(step))) is None:
        raise UnreadableModel(f"rulescope cannot undo its {type(step).__name__}")
    return undo(step, builder, x)


def _pipeline(step: Any, builder: Builder, x: Element) -> Element:
    for _, part in reversed(step.steps):
        x = x if part in (None, "passthrough") else _undone(part, builder, x)
    return x


def _function(step: Any, builder: Builder, x: Element) -> Element:
    inverse = copy(step)
    inverse.func, inverse.kw_args = step.inverse_func, step.inv_kw_args
    vars(inverse).pop("feature_names_in_", None)
    value, *others = traced(inverse, [x], builder)
    if others:
        raise UnreadableModel("its inverse_func gives several columns")
    return value


def _line(step: Any, builder: Builder, x: Element) -> Element:
    """Undo a scaler. Its slope is taken over a long way, so that an offset costs no digits."""
    far = 2.0**60
    at_zero, at_far = np.ravel(step.inverse_transform(np.array([[0.0], [far]])))
    return builder.weighted_sum(((at_far - at_zero) / far, x), (at_zero, 1))


def _power(step: Any, builder: Builder, x: Element) -> Element:
    x, power = _line(step._scaler, builder, x) if step.standardize else x, float(step.lambdas_[0])

    def root(z: Element, power: float) -> Element:
        if abs(power) < np.spacing(1.0):
            return builder.activate([z], EXP)[0]
        base = builder.weighted_sum((power, z), (1, 1))
        return builder.activate([base], Curve("power", (1 / power,)))[0]

    if step.method == "box-cox":
        return root(x, power)
    if builder.ends(x)[0] >= 0:
        return builder.weighted_sum((1, root(x, power)), (-1, 1))
    above, beneath = builder.activate([x, builder.weighted_sum((-1, x))], RELU)
    return builder.weighted_sum((1, root(above, power)), (-1, root(beneath, 2 - power)))


def _quantiles(step: Any, builder: Builder, x: Element) -> Element:
    shares, values = step.references_, step.quantiles_[:, 0].astype(np.float64)
    if step.output_distribution == "uniform":
        return builder.activate([x], Curve.through(shares, values))[0]
    (spread,) = builder.activate([builder.weighted_sum((0.5**0.5, x))], Curve("erf"))
    share = builder.weighted_sum((0.5, spread), (0.5, 1))
    # Within a margin of either end, the run-time jumps to the outer quantile.
    ends = np.array([QUANTILE_MARGIN, 1 - QUANTILE_MARGIN])
    knots = np.union1d(ends, shares[1:-1])
    inner = np.interp(knots, shares, values)
    (value,) = builder.activate([share], Curve.through(knots, inner))
    jumps = np.array([[values[0] - inner[0]], [0], [values[-1] - inner[-1]]])
    (jump,) = stepped(builder, x, ndtri(ends).tolist(), jumps, np.float64)
    return builder.weighted_sum((1, value), (1, jump))


_INVERSES: dict[str | None, Callable[[Any, Builder, Element], Element]] = {
    **dict.fromkeys(["MaxAbsScaler", "MinMaxScaler", "RobustScaler", "StandardScaler"], _line),
    "FunctionTransformer": _function,
    "Pipeline": _pipeline,
    "PowerTransformer": _power,
    "QuantileTransformer": _quantiles,
}
