"""The nonlinear operations on tensors of symbols. All that are piecewise linear become ReLUs."""

import operator
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..graph import Function, UnreadableModel
from .builder import Builder
from .elements import Element, Values
from .linear import PADDING, Window
from .tensor import Tensor, Value, arithmetic

_NO_BOUND = float(np.finfo(np.float32).max)  # exporters write it for an open end


def activation(x: Tensor, function: Function) -> Tensor:
    """Apply ReLU, sigmoid, tanh or exp to each element."""
    if x.dtype.kind != "f":
        raise UnreadableModel("it is read only on floats")
    if function == "sigmoid" and x.elements.size == 2 and _sum_is(0, x):
        step = x.builder.stack(x.flat)
        both = x.builder.unstack(replace(step, rounding=np.max(step.rounding)))
        return x.holding(_probability_pair(x.builder, both[1]))
    return x.holding(x.builder.activate(x.flat, function))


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
        clipped = builder.activate(inner, "clip")
        return x.holding([builder.weighted_sum((span, unit), (floor, 1)) for unit in clipped])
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
        return builder.activate(_logarithms(builder, row), "exp")

    return _along(x, axis, of_row)


def log_softmax(x: Tensor, axis: int) -> Tensor:
    """Return the logarithm of the softmax along an axis."""
    return _along(x, axis, lambda row: _logarithms(x.builder, row))


def normalised(x: Tensor) -> Tensor:
    """Divide by the sum of the absolute values, which is read only where that is plainly 1."""
    if all(_is_probability(x.builder, element) for element in x.flat) and _sum_is(1, x):
        step = x.builder.stack(x.flat)  # the run-time's divisor is 1 but for its rounding
        rounding = step.rounding + np.sum(step.rounding) + len(x.flat)
        return x.holding(x.builder.unstack(replace(step, rounding=rounding)))
    raise UnreadableModel("it divides by a value that depends on the input")


def _along(x: Tensor, axis: int, function: Callable[[list[Element]], list[Element]]) -> Tensor:
    rows = np.moveaxis(x.elements, axis, -1)
    results = [each for row in rows.reshape(-1, rows.shape[-1]) for each in function(list(row))]
    return x.holding(results, rows.shape).moved(lambda elements: np.moveaxis(elements, -1, axis))


def _logarithms(builder: Builder, row: list[Element]) -> list[Element]:
    normaliser = builder.activate(row, "logsumexp")[0]
    return [builder.weighted_sum((1, score), (-1, normaliser)) for score in row]


def _probability_pair(builder: Builder, logit: Element) -> list[Element]:
    (probability,) = builder.activate([logit], "sigmoid")
    return [builder.weighted_sum((1, 1), (-1, probability)), probability]


def _is_probability(builder: Builder, element: Element) -> bool:
    """Tell whether the element is a sigmoid, or 1 minus one."""
    found = builder.single_unit(element)
    return found is not None and found[0].function == "sigmoid" and found[2:] in ((1, 0), (-1, 1))


def _sum_is(constant: float, x: Tensor) -> bool:
    step = x.builder.stack(x.flat)
    return bool(not step.weights.sum(axis=1).any() and step.bias.sum() == constant)
