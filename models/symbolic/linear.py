"""The linear operations on tensors of symbols: products, sums, convolutions and normalisation."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.arrays import Array, Indices
from ..graph import UnreadableModel
from .builder import require_few_weights
from .elements import Values
from .tensor import Tensor, Value, arithmetic

PADDING = -1


class Window(NamedTuple):
    """Says how a kernel slides over the axes after the batch and the channels.

    `pads` holds the padding before each axis, and then that after each.
    """

    kernel: Sequence[int]
    strides: Sequence[int]
    dilations: Sequence[int]
    pads: Sequence[int]

    def positions(self, shape: tuple[int, ...]) -> Indices:
        """Return the flat positions under the kernel: by batch, channel, place and kernel cell."""
        rank = len(self.kernel)
        pads = [(0, 0), (0, 0), *zip(self.pads[:rank], self.pads[rank:], strict=True)]
        grid = np.pad(np.arange(math.prod(shape)).reshape(shape), pads, constant_values=PADDING)
        spans = [(k - 1) * d + 1 for k, d in zip(self.kernel, self.dilations, strict=True)]
        views = sliding_window_view(grid, spans, axis=tuple(range(2, 2 + rank)))
        views = views[:, :, *(slice(None, None, n) for n in (*self.strides, *self.dilations))]
        return views.reshape(*views.shape[: 2 + rank], -1)


def matmul(left: Value, right: Value) -> Tensor:
    """Multiply as numpy does. One of the two must be constant."""
    if isinstance(left, Tensor) and not isinstance(right, Tensor):
        matrix = right.astype(np.float64)
        if matrix.ndim == 2:
            return _mapped(left, np.matmul, matrix)
        return _mapped(left, lambda stack, m: np.array([each @ m for each in stack]), matrix)
    if isinstance(right, Tensor) and not isinstance(left, Tensor):
        matrix = left.astype(np.float64)
        return _mapped(right, lambda stack, m: np.array([m @ each for each in stack]), matrix)
    raise UnreadableModel("it multiplies two values that depend on the input")


def dense(x: Tensor, weights: Values, bias: Values | float = 0.0) -> Tensor:
    """Return `x @ weights + bias`, in float64 whatever the type of `x`."""
    x.builder.note_type(np.asarray(weights).dtype)
    product = _mapped(x, np.matmul, np.asarray(weights, np.float64), np.float64)
    return arithmetic(operator.add, product, np.asarray(bias, np.float64))


def total(x: Tensor, axes: Sequence[int], *, keep: bool, mean: bool = False) -> Tensor:
    """Sum or average over these axes."""
    shifted = tuple(axis % len(x.shape) + 1 for axis in axes)
    count = np.array(math.prod(x.shape[axis] for axis in axes) if mean else 1)
    return _mapped(x, lambda stack, share: share * stack.sum(shifted, keepdims=keep), 1 / count)


def convolution(
    x: Tensor, kernels: Values, bias: Values | None, window: Window, groups: int
) -> Tensor:
    """Slide the kernels, which are by output channel, input channel of the group, and cell."""
    positions, channels = window.positions(x.shape), len(kernels)
    batch, _, *places, _ = positions.shape
    cells = positions.reshape(batch, groups, 1, -1, math.prod(places), positions.shape[-1])
    weights = kernels.reshape(1, groups, channels // groups, kernels.shape[1], 1, -1)
    shape = batch, channels, *places
    targets = np.arange(math.prod(shape)).reshape(batch, groups, channels // groups, 1, -1, 1)
    result = _scattered(x, cells, targets, weights, shape)
    if bias is None:
        return result
    return arithmetic(operator.add, result, bias.reshape(-1, *(1 for _ in places)))


def average_pool(x: Tensor, window: Window, *, counts_padding: bool) -> Tensor:
    """Average the elements under the kernel at each place."""
    cells = window.positions(x.shape)
    counts = ((cells != PADDING) | counts_padding).sum(axis=-1, keepdims=True)
    if not counts.all():
        raise UnreadableModel("some of its windows hold only padding")
    targets = np.arange(counts.size).reshape(counts.shape)
    return _scattered(x, cells, targets, 1 / counts, cells.shape[:-1])


def batch_norm(
    x: Tensor, scale: Values, shift: Values, mean: Values, variance: Values, epsilon: float
) -> Tensor:
    """Normalise each channel, which is the second axis, by its stored statistics."""
    by_channel = -1, *(1 for _ in x.shape[2:])
    with np.errstate(all="ignore"):
        factor = scale / np.sqrt(variance.astype(np.float64) + epsilon)
    centred = arithmetic(operator.sub, x, mean.reshape(by_channel))
    scaled = arithmetic(operator.mul, centred, factor.reshape(by_channel))
    return arithmetic(operator.add, scaled, shift.reshape(by_channel))


def _mapped(
    x: Tensor, linear: Callable[[Array, Array], Array], weights: Array, dtype: object = None
) -> Tensor:
    """Apply a linear function, which takes a stack of arrays in the shape of `x`, and weights."""
    if dtype is None and x.dtype.kind != "f":
        raise UnreadableModel("it computes with whole numbers, which may overflow")

    def on_rows(rows: Array, weights: Array) -> Array:
        return linear(rows.reshape(-1, *x.shape), weights).reshape(len(rows), -1)

    with np.errstate(all="ignore"):
        shape = linear(np.zeros((1, *x.shape)), weights).shape[1:]
    return Tensor.of(x.builder, x.builder.mapped(x.flat, on_rows, weights), shape, dtype or x.dtype)


def _scattered(
    x: Tensor, cells: Indices, targets: Indices, weights: Values, shape: tuple[int, ...]
) -> Tensor:
    """Add each weight times the element at its cell to its target, leaving out the padding."""
    require_few_weights(x.elements.size * math.prod(shape))
    matrix = np.zeros((x.elements.size + 1, math.prod(shape)))  # the padding has the last row
    cells, targets, weights = np.broadcast_arrays(cells, targets, weights)
    np.add.at(matrix, (cells, targets), weights)
    return _mapped(x.reshaped(-1), np.matmul, matrix[:-1]).reshaped(shape)
