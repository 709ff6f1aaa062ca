"""Two lines that enclose an activation between a lower and an upper input."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..core.activations import Activation
from ..core.arrays import Array


class Lines(NamedTuple):
    lower_slope: Array
    lower_offset: Array
    upper_slope: Array
    upper_offset: Array


def enclose(activation: Activation, low: Array, high: Array) -> Lines:
    if activation == "relu":
        slope = np.clip(high / np.maximum(high - low, 1e-300), 0, 1)
        offset = np.maximum(np.maximum(low, 0) - slope * low, np.maximum(high, 0) - slope * high)
        return Lines((low + high > 0).astype(np.float64), np.zeros_like(low), slope, offset)
    if activation == "tanh":  # tanh(z) = 2 sigmoid(2z) - 1
        lines = enclose("sigmoid", 2 * low, 2 * high)
        return Lines(4 * lines[0], 2 * lines[1] - 1, 4 * lines[2], 2 * lines[3] - 1)
    slope, offset = _below_sigmoid(-high, -low)  # sigmoid(z) = 1 - sigmoid(-z)
    return Lines(*_below_sigmoid(low, high), slope, 1 - offset)


def _below_sigmoid(low: Array, high: Array) -> tuple[Array, Array]:
    """The slope of the convex envelope at the middle. The offset is exact for whatever slope."""
    at_low, at_high = expit(low), expit(high)
    touching = np.where(high > 0, np.interp(high, _ENDS, _TOUCHING), high)
    tangent = expit(np.minimum((low + high) / 2, touching))
    chord = (at_high - at_low) / np.maximum(high - low, 1e-12)
    slope = np.clip(np.where(touching > low, tangent * (1 - tangent), chord), 1e-300, 0.25)
    # The gap to the line is least at an end, or where the convex half has this slope.
    level = 2 * slope / (1 + np.sqrt(1 - 4 * slope))
    inner = np.clip(np.log(level / (1 - level)), low, high)
    gaps = (at_low - slope * low, at_high - slope * high, expit(inner) - slope * inner)
    return slope, np.minimum(np.minimum(gaps[0], gaps[1]), gaps[2])


def _touching_points(ends: Array) -> Array:
    """Where a line from each point on the concave half touches the convex half, by bisection."""
    left, right = np.full_like(ends, -50), np.zeros_like(ends)
    for _ in range(40):
        middle = (left + right) / 2
        value = expit(middle)
        passes_above = value + value * (1 - value) * (ends - middle) > expit(ends)
        left, right = np.where(passes_above, left, middle), np.where(passes_above, middle, right)
    return left


_ENDS = np.geomspace(1e-3, 1e6, 120)
_TOUCHING = _touching_points(_ENDS)
