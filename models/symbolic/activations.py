"""The activations and norms of networks that are a curve with some scaling around it."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from ..curves import Curve
from ..graph import UnreadableModel
from . import fusing, nonlinear
from .elements import Lookup
from .linear import total
from .tensor import Binary, Tensor, Value, arithmetic, cast, comparison


def scaled(x: Tensor, slope: float, offset: float = 0.0) -> Tensor:
    """Return `slope * x + offset`."""
    x = x if slope == 1 else arithmetic(operator.mul, x, np.array(slope))
    return arithmetic(operator.add, x, np.array(offset)) if offset else x


def elu(x: Tensor, alpha: float, scale: float = 1.0, rate: float = 1.0) -> Tensor:
    """Return `scale * x` where `x` is positive, and else `scale * alpha * expm1(rate * x)`."""
    if rate <= 0:
        raise UnreadableModel("its exponential does not fade for negative values")
    curve = Curve("elu", (float(alpha * rate),))
    return scaled(nonlinear.activation(scaled(x, rate), curve), scale / rate)


def gelu(x: Tensor, approximation: str) -> Tensor:
    return nonlinear.activation(x, "gelu_tanh" if approximation == "tanh" else "gelu")


def softplus(x: Tensor, beta: float, threshold: float) -> Tensor:
    """Return `log1p(exp(beta * x)) / beta`, which the run-time takes for `x` past the threshold."""
    if threshold < fusing.LEAST_THRESHOLD:
        raise UnreadableModel(f"its threshold of {threshold:g} makes it jump")
    smooth, jump = nonlinear.activation(scaled(x, beta), "softplus"), np.exp(-threshold)
    forms = map(x.builder.as_affine, smooth.flat)
    wider = [replace(e, rounding=e.rounding + jump / x.builder.epsilon) for e in forms]
    return scaled(x.holding(wider), 1 / beta)


def hard_sigmoid(x: Tensor, slope: float = 1 / 6, offset: float = 0.5) -> Tensor:
    return nonlinear.activation(scaled(x, slope, offset), Curve("clip", (0.0, 1.0)))


def hard_swish(x: Tensor) -> Tensor:
    return scaled(nonlinear.activation(scaled(x, 1, 3), fusing.ramped(3, 0, 6)), 1 / 6)


def sign(x: Tensor) -> Tensor:
    sides = (comparison(side, x, np.array(0.0)) for side in (operator.gt, operator.lt))
    return arithmetic(operator.sub, *(cast(side, x.dtype) for side in sides))


def variance(x: Tensor, axes: Sequence[int], correction: float, *, keep: bool) -> Tensor:
    """Return the squared distances from the mean, over their number less the correction."""
    centred = arithmetic(operator.sub, x, total(x, axes, keep=True, mean=True))
    count = np.prod([x.shape[axis] for axis in axes]) - correction
    return arithmetic(
        operator.truediv, total(nonlinear.power(centred, 2), axes, keep=keep), np.array(count)
    )


def rms_norm(x: Tensor, axes: Sequence[int], epsilon: float) -> Tensor:
    """Divide by the root of the mean square along some axes."""
    squares = total(nonlinear.power(x, 2), axes, keep=True, mean=True)
    return fusing.product(x, nonlinear.power(scaled(squares, 1, epsilon), -0.5))


def norm(x: Tensor, order: float, axes: Sequence[int], *, keep: bool) -> Tensor:
    """Return the length along some axes."""
    if order == 1:
        sides = (nonlinear.activation(scaled(x, way), "relu") for way in (1, -1))  # never below 0
        return total(arithmetic(operator.add, *sides), axes, keep=keep)
    if order != 2:
        raise UnreadableModel(f"rulescope does not know the norm of order {order:g}")
    return nonlinear.power(total(nonlinear.power(x, 2), axes, keep=keep), 0.5)


def with_weights(x: Tensor, scale: Value | None, shift: Value | None) -> Tensor:
    """Apply a norm's own scale and shift, of which it may lack either."""
    x = x if scale is None else arithmetic(operator.mul, x, scale)
    return x if shift is None else arithmetic(operator.add, x, shift)


def folded(x: Tensor, combine: Binary, axes: Sequence[int], *, keep: bool) -> Tensor:
    """Combine the elements along some axes, two at a time."""
    x.builder.stack(x.flat)  # which refuses NaN, since run-times differ in what they make of it
    axes = [axis % len(x.shape) for axis in axes]
    kept = [1 if at in axes else n for at, n in enumerate(x.shape) if keep or at not in axes]
    parts = np.moveaxis(x.elements, axes, range(len(axes))).reshape(-1, int(np.prod(kept)))
    result: Tensor = reduce(combine, (x.holding(list(part), kept) for part in parts))
    return result


def at_least(count: float, left: Value, right: Value) -> Tensor:
    """Return the flags that are true where this many of two others are."""
    numbers = [cast(v, np.float64) if isinstance(v, Tensor) else 1.0 * v for v in (left, right)]
    both = arithmetic(operator.add, *numbers)
    if all(isinstance(each, Lookup) for each in both.flat):
        return comparison(operator.ge, both, np.array(count))
    result = (nonlinear.minimum if count > 1 else nonlinear.maximum)(*numbers)
    return replace(result, dtype=np.dtype(np.bool_))
