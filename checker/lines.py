"""Encloses an activation between two lines, for sums from `low` to `high`.

The result has four rows: the lower line's slope and offset, and the upper line's. Each offset is
moved outward by more than all rounding in it, so the lines hold as the floats that they are.
"""

import math
from typing import Any

import numpy as np

TIE_BREAK = 1.001  # moves a choice between two valid lines off the exact ties
_PAD = 2.0**-38  # the sigmoid below is off by less than 2**-40, and each other step by 2**-53
_TAYLOR = [1 / math.factorial(power) for power in reversed(range(17))]


def relu_lines(low: Any, high: Any) -> Any:
    """Return the chord above ReLU, and below it the slope 0 or 1, whichever fits more of it."""
    return np.array([high > -low * TIE_BREAK, np.zeros(len(low)), *_chord(low, high, 1.0)])


def sigmoid_lines(low: Any, high: Any) -> Any:
    """Return the lines of the sigmoid. The upper one follows from sigmoid(z) = 1 - sigmoid(-z)."""
    slopes, offsets = _below_sigmoid(np.array([low, -high]), np.array([high, -low]))
    return np.array([slopes[0], offsets[0], slopes[1], 1 - offsets[1]])


def difference_lines(low: Any, high: Any, steepest: Any) -> Any:
    """Return lines in `a - b` for `f(a) - f(b)`, which lies between 0 and `steepest * (a - b)`."""
    slope, offset = _chord(-high, -low, steepest)
    return np.array([slope, -offset, *_chord(low, high, steepest)])


def steepest_sigmoid(low: Any, high: Any) -> Any:
    """Return a bound on the sigmoid's slope, which is largest at the sum nearest to 0."""
    value = _sigmoid(np.clip(0, low, high))
    return value * (1 - value) + _PAD


def _chord(low: Any, high: Any, rise: Any) -> tuple[Any, Any]:
    """Return a line above `rise * max(z, 0)`. It is exact unless the range holds both signs."""
    is_bent = (low < 0) & (high > 0)
    width = np.where(is_bent, high - low, 1)
    slope = rise * np.where(is_bent, high / width, high > 0)
    return slope, np.where(is_bent, -slope * low + _PAD * width + 1e-300, 0)


def _below_sigmoid(low: Any, high: Any) -> tuple[Any, Any]:
    """Return a line below the sigmoid.

    The sigmoid is convex below 0 and concave above. So its height over the line is least at an end,
    or at the point below 0 where it has the line's slope. If that slope is at most the one at
    `low`, there is no such point within the range.
    """
    point = np.maximum(np.minimum((low + high) / 2, -np.arcsinh(np.maximum(high, 0) / 2)), low)
    sums = np.array([low, high, point])
    at_low, at_high, at_point = values = _sigmoid(sums)
    chord = np.clip((at_high - at_low) / np.maximum(high - low, 1e-6), 0, 1)
    tangent = at_point * (1 - at_point)
    slope = np.where(point > low, tangent, np.where(low < 0, np.minimum(chord, tangent), chord))
    return slope, (values - slope * sums).min(axis=0) - _PAD * (1 + abs(low) + abs(high))


def _sigmoid(z: Any) -> Any:
    """Compute the sigmoid by sums and products alone, since no library bounds the error of exp."""
    power = np.polyval(_TAYLOR, np.minimum(abs(z), 64) / 128)  # all terms are positive
    for _ in range(7):
        power = power * power
    return np.where(z > 0, power, 1) / (1 + power)
