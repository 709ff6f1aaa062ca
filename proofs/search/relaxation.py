"""The lines that enclose an activation between a least and a largest sum.

A certificate does not list them. The checker draws the same ones, as `docs/formats.md` says.
"""

import numpy as np

from ...core.arrays import Array
from ...core.compiled import inner_kernel
from .arrays import RELU, TANH

LOWER_SLOPE, LOWER_OFFSET, UPPER_SLOPE, UPPER_OFFSET, GAP = range(5)
TIE_BREAK = 1.001
"""Moves a choice between two lines off the exact ties, which rounding would decide at random."""


@inner_kernel
def activate(function: int, z: float) -> float:
    if function == RELU:
        return max(z, 0.0)
    return float(np.tanh(z)) if function == TANH else _sigmoid(z)


@inner_kernel
def steepest(function: int, low: float, high: float) -> float:
    """Return the activation's largest slope between two sums. Its least is never below 0."""
    if function == RELU:
        return 1.0
    scale = 2.0 if function == TANH else 1.0
    value = _sigmoid(-abs(scale * min(max(0.0, low), high)))
    return scale * scale * value * (1 - value)


@inner_kernel
def enclose(function: int, low: float, high: float, lines: Array) -> None:
    """Fill in a line below the activation and one above it, and the mean gap between them."""
    if function == RELU:
        lower, lower_offset = (1.0 if high > -low * TIE_BREAK else 0.0), 0.0
        upper, upper_offset = above_relu(low, high)
        lower = lower if low < 0 < high else upper
    elif low == high:
        lower = upper = 0.0
        lower_offset = upper_offset = activate(function, low)
    else:
        scale = 2.0 if function == TANH else 1.0  # tanh(z) = 2 sigmoid(2z) - 1
        lower, lower_offset = _below_sigmoid(scale * low, scale * high)
        upper, mirrored = _below_sigmoid(
            -scale * high, -scale * low
        )  # sigmoid(z) = 1 - sigmoid(-z)
        lower, lower_offset = scale * scale * lower, scale * lower_offset + 1 - scale
        upper, upper_offset = scale * scale * upper, 1 - scale * mirrored
    lines[LOWER_SLOPE], lines[LOWER_OFFSET] = lower, lower_offset
    lines[UPPER_SLOPE], lines[UPPER_OFFSET] = upper, upper_offset
    lines[GAP] = abs((upper - lower) * (low + high) / 2 + upper_offset - lower_offset)


@inner_kernel
def above_relu(low: float, high: float) -> tuple[float, float]:
    """Return the slope and the offset of the chord of ReLU."""
    if high <= 0:
        return 0.0, 0.0
    if low >= 0:
        return 1.0, 0.0
    slope = high / (high - low)
    return slope, -slope * low


@inner_kernel
def _sigmoid(z: float) -> float:
    return float(1 / (1 + np.exp(-z)))


@inner_kernel
def _below_sigmoid(low: float, high: float) -> tuple[float, float]:
    """Return a line below the sigmoid: a tangent of its convex half, or else about the chord."""
    at_low, at_high = _sigmoid(low), _sigmoid(high)
    # The tangent at the second point passes just below the upper end.
    point = max(min((low + high) / 2, -np.arcsinh(max(high, 0.0) / 2)), low)
    at_point, slope = _sigmoid(point), (at_high - at_low) / (high - low)
    if low < 0:
        tangent = at_point * (1 - at_point)
        slope = tangent if point > low else min(slope, tangent)
    return slope, min(at_low - slope * low, at_high - slope * high, at_point - slope * point)
