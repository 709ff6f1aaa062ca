"""The nonlinear operations on tensors of symbols. Piecewise linear ones become ReLUs."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..curves import LINE, RELU, SIGMOID, TANH, Curve
from ..graph import UnreadableModel
from .builder import Builder
from .curving import Exact, curved, of_one_column
from .elements import Affine, Element, Scaled, Values
from .linear import PADDING, Window, total
from .tensor import Tensor, Value, arithmetic

_NO_BOUND = float(np.finfo(np.float32).max)  # exporters write it for an open end


def activation(x: Tensor, function: str | Curve, exact: Exact | None = None) -> Tensor:
    """Apply a curve to each element. `exact` computes it as the run-time does."""
    curve = Curve(function) if isinstance(function, str) else function
    if x.dtype.kind != "f":
        raise UnreadableModel("it is read only on floats")
    if curve == SIGMOID and x.elements.size == 2 and _sum_is(0, x):
        step = x.builder.stack(x.flat)
        both = x.builder.unstack(replace(step, rounding=np.max(step.rounding)))
        return x.holding(_probability_pair(x.builder, both[1]))
    if curve in (RELU, SIGMOID, TANH) and exact is None:  # these stay one layer, as in a network
        return x.holding(x.builder.activate(x.flat, curve))
    return x.holding(curved(x.builder, x.flat, curve, exact))


def power(x: Tensor, exponent: float, exact: Exact | None = None) -> Tensor:
    """Raise each element to a constant power."""
    return x if exponent == 1 else activation(x, Curve("power", (float(exponent),)), exact)


def absolute(x: Tensor) -> Tensor:
    """Return the size of each element."""
    return leaky_relu(x, -1.0)


def layer_norm(x: Tensor, axes: Sequence[int], epsilon: float) -> Tensor:
    """Centre the elements along some axes, and divide them by their standard deviation."""
    centred = arithmetic(operator.sub, x, total(x, axes, keep=True, mean=True))
    variance = total(power(centred, 2), axes, keep=True, mean=True)
    scale = power(arithmetic(operator.add, variance, np.array(epsilon)), -0.5)
    # The clip changes no value. It tells bounds what they cannot see: no result passes this limit.
    limit = math.sqrt(math.prod(x.shape[axis] for axis in axes)) * (1 + 1e-6)
    return activation(arithmetic(operator.mul, centred, scale), Curve("clip", (-limit, limit)))


def leaky_relu(x: Tensor, slope: Values | float) -> Tensor:
    """Return `x` where it is positive, and `slope * x` elsewhere."""
    slope, positive = np.asarray(slope, np.float64), activation(x, "relu")
    negative = arithmetic(operator.sub, x, positive)
    return arithmetic(operator.add, positive, arithmetic(operator.mul, negative, slope))


def maximum(left: Value, right: Value) -> Tensor:
    """Return the larger of each pair of elements."""
    excess = activation(arithmetic(operator.sub, left, right), "relu")
    return arithmetic(operator.add, excess, right)


def minimum(left: Value, right: Value) -> Tensor:
    """Return the smaller of each pair of elements."""
    excess = activation(arithmetic(operator.sub, right, left), "relu")
    return arithmetic(operator.sub, right, excess)


def clip(x: Tensor, low: Value | None, high: Value | None) -> Tensor:
    """Raise the elements to `low`, and then lower them to `high`. None is no bound."""
    if isinstance(low, Tensor) or isinstance(high, Tensor):
        raise UnreadableModel("its bounds depend on the input")
    least, most = (
        None if end is None or abs(end.item()) >= _NO_BOUND else float(end.item())
        for end in (low, high)
    )
    floor, ceiling = max(least or 0, 0), 1 if most is None else min(most, 1)
    if floor < ceiling and all(_is_probability(x.builder, element) for element in x.flat):
        # One monotone unit, which a decision can see through, in the place of two ReLUs.
        builder, span = x.builder, ceiling - floor
        inner = [builder.weighted_sum((1 / span, p), (-floor / span, 1)) for p in x.flat]
        clipped = builder.activate(inner, Curve("clip", (0.0, 1.0)))
        return x.holding([builder.weighted_sum((span, unit), (floor, 1)) for unit in clipped])
    if not all(isinstance(element, Scaled) for element in x.flat):
        return _clipped(x, least, most)
    ends = -np.inf if least is None else least, np.inf if most is None else most

    def lower(element: Element) -> Element:
        return _clipped(x.holding([element], (1,)), least, most).flat[0]

    def exact(values: Values) -> Values:
        return np.asarray(np.clip(values, *np.array(ends, values.dtype)))

    return x.holding(
        [of_one_column(x.builder, e, Curve("clip", ends), exact, lower) for e in x.flat]
    )


def _clipped(x: Tensor, least: float | None, most: float | None) -> Tensor:
    raised = x if least is None else maximum(x, np.array(least))
    return raised if most is None else minimum(raised, np.array(most))


def max_pool(x: Tensor, window: Window) -> Tensor:
    """Return the largest element under the kernel at each place."""
    cells = window.positions(x.shape)
    any_cell = cells.max(axis=-1, keepdims=True)
    if (any_cell == PADDING).any():
        raise UnreadableModel("some of its windows hold only padding")
    cells = np.where(cells == PADDING, any_cell, cells)
    rivals = [
        x.holding(list(x.elements.flat[at.ravel()]), at.shape) for at in np.moveaxis(cells, -1, 0)
    ]
    while len(rivals) > 1:  # in rounds, which keeps the graph shallow
        rivals = [*rivals[2:], maximum(rivals[0], rivals[1])]
    return rivals[0]


def softmax(x: Tensor, axis: int) -> Tensor:
    """Return the softmax along an axis. That of two scores is a sigmoid of their difference."""
    builder = x.builder

    def of_row(row: list[Element]) -> list[Element]:
        if len(row) == 2:
            return _probability_pair(builder, builder.weighted_sum((-1, row[0]), (1, row[1])))
        return builder.activate(_logarithms(builder, row), Curve("probability"))

    return _along(x, axis, of_row)


def log_softmax(x: Tensor, axis: int) -> Tensor:
    """Return the logarithm of the softmax along an axis."""
    return _along(x, axis, lambda row: _logarithms(x.builder, row))


def normalised(x: Tensor) -> Tensor:
    """Divide by the sum of the absolute values along the last axis."""
    if all(_is_probability(x.builder, element) for element in x.flat) and _sum_is(1, x):
        step = x.builder.stack(x.flat)  # the run-time's divisor is 1 but for its rounding
        rounding = step.rounding + np.sum(step.rounding) + len(x.flat)
        return x.holding(x.builder.unstack(replace(step, rounding=rounding)))
    is_positive = all(x.builder.ends(element)[0] >= 0 for element in x.flat)
    return arithmetic(
        operator.truediv, x, total(x if is_positive else absolute(x), [-1], keep=True)
    )


def _along(x: Tensor, axis: int, function: Callable[[list[Element]], list[Element]]) -> Tensor:
    rows = np.moveaxis(x.elements, axis, -1)
    results = [each for row in rows.reshape(-1, rows.shape[-1]) for each in function(list(row))]
    return x.holding(results, rows.shape).moved(lambda elements: np.moveaxis(elements, -1, axis))


def _logarithms(builder: Builder, row: list[Element]) -> list[Element]:
    sums = row
    while len(sums) > 1:  # in rounds, by log(exp(a) + exp(b)) = a + softplus(b - a)
        pairs = list(zip(sums[::2], sums[1::2], strict=False))
        gains = builder.activate(
            [builder.weighted_sum((-1, a), (1, b)) for a, b in pairs], Curve("softplus")
        )
        joined = [
            builder.weighted_sum((1, a), (1, gain))
            for (a, _), gain in zip(pairs, gains, strict=True)
        ]
        sums = [*joined, *sums[2 * len(pairs) :]]
    form = builder.as_affine(sums[0])
    (normaliser,) = builder.activate([replace(form, rounding=form.rounding + len(row))], LINE)
    return [builder.weighted_sum((1, score), (-1, normaliser)) for score in row]


def _probability_pair(builder: Builder, logit: Element) -> list[Element]:
    (probability,) = builder.activate([logit], SIGMOID)
    return [builder.weighted_sum((1, 1), (-1, probability)), probability]


def _is_probability(builder: Builder, element: Element) -> bool:
    """Tell whether the element is a sigmoid, or 1 minus one."""
    found = builder.single_unit(element)
    return found is not None and found[0].function == SIGMOID and found[2:] in ((1, 0), (-1, 1))


def _sum_is(constant: float, x: Tensor) -> bool:
    if not all(isinstance(element, Affine) for element in x.flat):
        return False
    step = x.builder.stack(x.flat)
    return bool(not step.weights.sum(axis=1).any() and step.bias.sum() == constant)
