"""Encloses units between two lines, whose slopes may be any numbers.

A result has four rows: the lower line's slope and offset, and the upper line's. Each offset is
moved outward by more than all rounding in it, so the lines hold as the floats that they are.
"""

from typing import Any

import numpy as np

from .curves import SIGMOID, TANH, Curve
from .intervals import Interval

TIE_BREAK = 1.001  # moves a choice between two valid lines off the exact ties


def relu_lines(low: Any, high: Any, rises: Any) -> Any:
    """Return the chord above ReLU, and below it the slope 1 where it `rises`, and else 0."""
    lines = kink_lines(low, high, Interval(0.0, 1.0))
    lines[0], lines[1] = (high > 0) & (rises | (high > -low * 1000)), 0
    return lines


def curve_lines(curve: Curve, low: Any, high: Any, slopes: Any) -> tuple[Any, Any]:
    """Return the lines with two rows of slopes, and the least and the largest values."""
    found = curve.offsets(low, high, np.vstack([slopes, 0 * low]))
    lines = np.array([slopes[0], found.low[0], slopes[1], found.high[1]])
    return lines, np.array([found.low[2], found.high[2]])


def product_lines(one: Any, other: Any, slopes: Any) -> tuple[Any, Any]:
    """Return planes with a slope on each factor, and the ends. Both are farthest at a corner."""
    a, b = Interval(one[[0, 0, 1, 1]]), Interval(other[[0, 1, 0, 1]])
    rest = (value := a * b) - a * slopes[0] - b * slopes[1]
    lines = np.array([slopes[0], rest.low.min(axis=0), slopes[1], rest.high.max(axis=0)])
    return lines, np.array([value.low.min(axis=0), value.high.max(axis=0)])


def kink_lines(low: Any, high: Any, rise: Interval, given: Any = np.nan) -> Any:
    """Return lines in d around `m * d`, for each m in `rise`. A slope that is NaN is the chord's.

    They are exact unless the range of d holds both signs.
    """
    is_bent, span = (low < 0) & (high > 0), rise.high - rise.low
    share = high / np.where(is_bent, high - low, 1)
    chords = np.array([rise.high - span * share, rise.low + span * share])
    plain = np.where(high > 0, [rise.low + 0 * low, rise.high + 0 * low], 0)
    plain = np.where(low < 0, [rise.high + 0 * low, rise.low + 0 * low], plain)
    lower, upper = np.where(is_bent, np.where(np.isnan(given), chords, given), plain)
    below = np.minimum((rise.low - lower) * high, (rise.high - lower) * low).clip(max=0)
    above = np.maximum((rise.high - upper) * high, (rise.low - upper) * low).clip(min=0)
    pad = 1 + 2.0**-50
    return np.array(
        [lower, is_bent * (below * pad - 1e-300), upper, is_bent * (above * pad + 1e-300)]
    )


def usual_slopes(curve: Curve, low: Any, high: Any) -> Any:
    """Return the slopes that version 1 leaves to the checker. They are 0 for a later curve."""
    if curve != SIGMOID:
        return 4 * usual_slopes(SIGMOID, 2 * low, 2 * high) * (curve == TANH)
    low, high = np.array([low, -high]), np.array([high, -low])
    point = np.maximum(np.minimum((low + high) / 2, -np.arcsinh(np.maximum(high, 0) / 2)), low)
    at_low, at_high, at_point = 1 / (1 + np.exp(-np.array([low, high, point])))
    chord = np.clip((at_high - at_low) / np.maximum(high - low, 1e-6), 0, 1)
    tangent = at_point * (1 - at_point)
    return np.where(point > low, tangent, np.where(low < 0, np.minimum(chord, tangent), chord))
