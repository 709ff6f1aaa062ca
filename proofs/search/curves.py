"""Draws the lines around any curve, from its table of segments."""

import numpy as np

from ...core.compiled import inner_kernel
from .arrays import Curves

_TURNS = 6  # of the search for the best slope


@inner_kernel
def value_at(curves: Curves, curve: int, z: float) -> float:
    """Return the value on the curve's segments."""
    return _between(curves, _segment(curves, curve, z), z)


@inner_kernel
def line_beside(
    curves: Curves, curve: int, side: float, low: float, high: float
) -> tuple[float, float]:
    """Return the slope and the offset of a line above the curve if `side` is 1, and else below.

    The best line touches the curve's hull in the middle of the range. Its slope is that between two
    points of the curve, which close in on the middle. Any slope gives a valid line.
    """
    first, last = _segment(curves, curve, low), _segment(curves, curve, high)
    left, right, middle = low, high, low / 2 + high / 2
    at_left, at_right = _between(curves, first, low), _between(curves, last, high)
    slope = offset = 0.0
    for _ in range(_TURNS):
        slope = (at_right - at_left) / (right - left) if left < right else 0.0
        offset, knot = _farthest(curves, curve, side, slope, low, high, first, last)
        if knot < 0 or not left < curves.knots[knot] < right:
            break
        if curves.knots[knot] < middle:
            left, at_left = curves.knots[knot], curves.values[knot]
        else:
            right, at_right = curves.knots[knot], curves.values[knot]
    return slope, side * offset


@inner_kernel
def extreme(curves: Curves, curve: int, side: float, low: float, high: float) -> float:
    """Bound the curve's largest value in a range if `side` is 1, and else its least."""
    first, last = _segment(curves, curve, low), _segment(curves, curve, high)
    return side * _farthest(curves, curve, side, 0.0, low, high, first, last)[0]


@inner_kernel
def slopes_within(curves: Curves, curve: int, low: float, high: float) -> tuple[float, float]:
    """Bound the curve's slope in a range. Within a piece it only rises or only falls."""
    first, last = _segment(curves, curve, low), _segment(curves, curve, high)
    least, most = np.inf, -np.inf
    for piece in range(curves.first_pieces[curve], curves.first_pieces[curve + 1]):
        start, end = max(first, curves.starts[piece]), min(last, curves.ends[piece] - 1)
        if start <= end:
            least = min(least, curves.slopes[0, start], curves.slopes[0, end])
            most = max(most, curves.slopes[1, start], curves.slopes[1, end])
    return least, most


@inner_kernel
def _farthest(
    curves: Curves,
    curve: int,
    side: float,
    slope: float,
    low: float,
    high: float,
    first: int,
    last: int,
) -> tuple[float, int]:
    """Bound `side * (curve - slope * z)` from `low` to `high`, which lie in these two segments.

    Also return the knot at which that is largest, or -1 for an end of the range.
    """
    best, best_knot = -np.inf, -1
    for piece in range(curves.first_pieces[curve], curves.first_pieces[curve + 1]):
        start, end = curves.starts[piece], curves.ends[piece]
        if end <= first or start > last:
            continue
        most, knot = -np.inf, -1
        if start <= first:
            most = side * (_between(curves, first, low) - slope * low)
        if last < end:
            most = max(most, side * (_between(curves, last, high) - slope * high))
        start, end = max(start, first + 1), min(end, last)
        if start <= end and side * curves.turns[piece] > 0:
            start = end = _peak(curves, side, slope, start, end)
        for at in range(start, end + 1, max(1, end - start)):  # just the two ends
            height = side * (curves.values[at] - slope * curves.knots[at])
            if height > most:
                most, knot = height, at
        most += curves.errors[1 if side > 0 else 0, piece]
        if most > best:
            best, best_knot = most, knot
    return best, best_knot


@inner_kernel
def _peak(curves: Curves, side: float, slope: float, start: int, end: int) -> int:
    """Return the knot at which `side * (curve - slope * z)` stops rising, by bisection."""
    while start < end:
        at = (start + end) // 2
        rise = curves.values[at + 1] - curves.values[at]
        if side * (rise - slope * (curves.knots[at + 1] - curves.knots[at])) > 0:
            start = at + 1
        else:
            end = at
    return start


@inner_kernel
def _segment(curves: Curves, curve: int, z: float) -> int:
    """Return the last segment that begins at or before z, or else the first."""
    start, end = (
        curves.starts[curves.first_pieces[curve]],
        curves.ends[curves.first_pieces[curve + 1] - 1] - 1,
    )
    while start < end:
        at = (start + end + 1) // 2
        if curves.knots[at] <= z:
            start = at
        else:
            end = at - 1
    return int(start)


@inner_kernel
def _between(curves: Curves, segment: int, z: float) -> float:
    knots, values = curves.knots, curves.values
    share = min(max((z - knots[segment]) / (knots[segment + 1] - knots[segment]), 0.0), 1.0)
    return float(values[segment] + share * (values[segment + 1] - values[segment]))
