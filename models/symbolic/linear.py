"""The linear operations on tensors of symbols: products, sums, convolutions and normalisation."""

import math
import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.arrays import Indices
from ..graph import UnreadableModel
from ..matrices import Entries, Matrix, compact, of_entries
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
        grid = np.pad(_positions(shape), pads, constant_values=PADDING)
        spans = [(k - 1) * d + 1 for k, d in zip(self.kernel, self.dilations, strict=True)]
        views = sliding_window_view(grid, spans, axis=tuple(range(2, 2 + rank)))
        views = views[:, :, *(slice(None, None, n) for n in (*self.strides, *self.dilations))]
        return views.reshape(*views.shape[: 2 + rank], -1)


def matmul(left: Value, right: Value) -> Tensor:
    """Multiply as numpy does. One of the two must be constant."""
    if isinstance(left, Tensor) == isinstance(right, Tensor):
        raise UnreadableModel("it multiplies two values that depend on the input")
    if (
        isinstance(left, Tensor)
        and len(right.shape) == 2
        and left.shape == (*[1] * (len(left.shape) - 1), right.shape[0])
    ):
        return _mapped(left, right, (*left.shape[:-1], right.shape[1]))
    x = left if isinstance(left, Tensor) else right
    assert isinstance(x, Tensor)
    shape = np.matmul(np.zeros(left.shape), np.zeros(right.shape)).shape
    one, other = (np.asarray(_positions(x.shape) if e is x else e) for e in (left, right))
    # Both get the axes of a row, of the terms of one sum, and of a column.
    one = np.atleast_2d(one)[..., None]
    other = (other[:, None] if len(other.shape) == 1 else other)[..., None, :, :]
    *batch, rows, _, columns = np.broadcast_shapes(one.shape, other.shape)
    cells, weights = (one, other) if x is left else (other, one)
    return _scattered(x, cells, _positions((*batch, rows, 1, columns)), weights, shape)


def dense(x: Tensor, weights: Values, bias: Values | float = 0.0) -> Tensor:
    """Return `x @ weights + bias`, in float64 whatever the type of `x`."""
    x.builder.note_type(np.asarray(weights).dtype)
    product = matmul(replace(x, dtype=np.dtype(np.float64)), np.asarray(weights))
    return arithmetic(operator.add, product, np.asarray(bias, np.float64))


def total(x: Tensor, axes: Sequence[int], *, keep: bool, mean: bool = False) -> Tensor:
    """Sum or average over these axes."""
    summed = tuple(axis % len(x.shape) for axis in axes)
    count = np.array(math.prod(x.shape[axis] for axis in axes) if mean else 1)
    targets = _positions(np.zeros(x.shape).sum(summed, keepdims=True).shape)
    shape = targets.shape if keep else targets.squeeze(summed).shape
    with np.errstate(all="ignore"):
        return _scattered(x, _positions(x.shape), targets, 1 / count, shape)


def convolution(
    x: Tensor, kernels: Values, bias: Values | None, window: Window, groups: int
) -> Tensor:
    """Slide the kernels, which are by output channel, input channel of the group, and cell."""
    positions, channels = window.positions(x.shape), len(kernels)
    batch, _, *places, _ = positions.shape
    cells = positions.reshape(batch, groups, 1, -1, math.prod(places), positions.shape[-1])
    weights = kernels.reshape(1, groups, channels // groups, kernels.shape[1], 1, -1)
    shape = batch, channels, *places
    targets = _positions(shape).reshape(batch, groups, channels // groups, 1, -1, 1)
    by_channel = None if bias is None else bias.reshape(-1, *(1 for _ in places))
    return _scattered(x, cells, targets, weights, shape, by_channel)


def average_pool(x: Tensor, window: Window, *, counts_padding: bool) -> Tensor:
    """Average the elements under the kernel at each place."""
    cells = window.positions(x.shape)
    counts = ((cells != PADDING) | counts_padding).sum(axis=-1, keepdims=True)
    if not counts.all():
        raise UnreadableModel("some of its windows hold only padding")
    return _scattered(x, cells, _positions(counts.shape), 1 / counts, cells.shape[:-1])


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


def _positions(shape: Sequence[int]) -> Indices:
    return np.arange(math.prod(shape)).reshape(shape)


def _mapped(x: Tensor, factors: Matrix, shape: tuple[int, ...], *constants: float) -> Tensor:
    """Return a sum for each column of the factors, over the elements and then the constants."""
    if x.dtype.kind != "f":
        raise UnreadableModel("it computes with whole numbers, which may overflow")
    return x.holding(
        x.builder.mapped([*x.flat, *constants], compact(factors).astype(np.float64)), shape
    )


def _scattered(
    x: Tensor,
    cells: Indices,
    targets: Indices,
    weights: Values,
    shape: tuple[int, ...],
    bias: Values | None = None,
) -> Tensor:
    """Add each weight times the element at its cell to its target, leaving out the padding."""
    require_few_weights(math.prod(np.broadcast_shapes(cells.shape, targets.shape, weights.shape)))
    cells, targets, weights = np.broadcast_arrays(cells, targets, weights)
    is_inside, size, count = cells != PADDING, x.elements.size, math.prod(shape)
    parts = [(cells[is_inside], targets[is_inside], weights[is_inside])]
    if bias is not None:
        parts.append((np.full(count, size), np.arange(count), np.broadcast_to(bias, shape).ravel()))
    entries = Entries(*map(np.concatenate, zip(*parts, strict=True)))
    return _mapped(x, of_entries(entries, (size + 1, count)), shape, 1.0)
