"""Tabulates any curve as straight segments, with a bound on how far it strays from them.

Between two bends a curve lies on one side of each chord, by at most twice its distance in the
middle. So segments are halved until that is small, and no step needs to know the curve by name.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Indices
from .curves import Curve, Unknown

UNKNOWN_SIZE = 1e30
"""The values of a step that cannot be read are taken to lie within this of 0."""
MOST_KNOTS = 200_000

_TOLERANCE, _LEAST_SCALE, _FLOAT_NOISE = 1e-6, 1e-9, 2.0**-48
_DOUBLINGS = np.exp2(np.arange(-40, 170, 2.0))


class Table(NamedTuple):
    """Holds segments between rising `knots`, in pieces that begin at the knots `starts`.

    By piece, `turns` is 1 where the curve is concave and -1 where it is convex, and the rows of
    `errors` say how far it lies below and above the segments. By segment, the rows of `slopes` are
    the curve's least and largest slope.
    """

    knots: Array
    values: Array
    slopes: Array
    starts: Indices
    turns: Array
    errors: Array

    def extremes(self, curve: Curve, low: Array, high: Array) -> tuple[Array, Array]:
        """Bound the least and the largest value of its curve in each of some ranges."""
        if isinstance(curve, Unknown):
            return np.full(len(low), -UNKNOWN_SIZE), np.full(len(low), UNKNOWN_SIZE)
        # A curve has its extremes at the ends, at a bend, or where its slope changes sign.
        turning = np.flatnonzero((self.slopes[0] < 0) & (self.slopes[1] > 0))
        below, above = self.errors[:, np.searchsorted(self.starts, turning, side="right") - 1]
        at_ends = np.array([self.values[turning], self.values[turning + 1]])
        bends = np.flatnonzero(np.diff(np.sign(np.diff(self.values))) != 0) + 1
        firsts, lasts = np.append(turning, bends), np.append(turning + 1, bends)
        is_met = (low[:, None] <= self.knots[lasts]) & (self.knots[firsts] <= high[:, None])
        least = np.where(is_met, np.append(at_ends.min(axis=0) - below, self.values[bends]), np.inf)
        most = np.where(is_met, np.append(at_ends.max(axis=0) + above, self.values[bends]), -np.inf)
        ends = curve([low, high]).T
        return np.hstack([ends, least]).min(axis=1), np.hstack([ends, most]).max(axis=1)


@lru_cache(maxsize=1024)
def table_of(curve: Curve, low: float, high: float) -> Table | None:
    """Return the curve's table from `low` to `high`, or None if it is not finite on all of that."""
    high = max(high, np.nextafter(low, np.inf))
    if not np.isfinite([low, high]).all():
        return None
    if isinstance(curve, Unknown):
        slopes, errors = np.array([[-np.inf], [np.inf]]), np.full((2, 1), UNKNOWN_SIZE)
        return Table(
            np.array([low, high]), np.zeros(2), slopes, np.zeros(1, np.intp), np.zeros(1), errors
        )
    try:
        cuts = curve.cuts(low, high)
    except OverflowError:  # it bends too often
        return None
    seeds = np.append(_DOUBLINGS, -_DOUBLINGS)  # a range of many scales would take many halvings
    knots = np.union1d(
        cuts, seeds[(low < seeds) & (seeds < high) & (abs(seeds) * 2**40 > min(1, high - low))]
    )
    if not np.isfinite(values := curve(knots)).all():
        return None
    scale = min(1.0, abs(values).max()) * (_LEAST_SCALE if curve.shape.spans_scales else 1)
    # What a scaler makes of a curve that barely moves depends on its changes, and not on its size.
    spread = max(np.ptp(values), _FLOAT_NOISE / _TOLERANCE * abs(values).max())
    while True:
        middles = knots[:-1] / 2 + knots[1:] / 2
        is_wide = (knots[:-1] < middles) & (middles < knots[1:])
        chords = values[:-1] + np.diff(values) * ((middles - knots[:-1]) / np.diff(knots))
        strays = 2 * np.where(is_wide, curve(middles) - chords, 0)
        sizes = np.minimum(np.maximum(np.minimum(abs(values[:-1]), abs(values[1:])), scale), spread)
        if not (is_coarse := abs(strays) > _TOLERANCE * sizes).any() or len(knots) > MOST_KNOTS:
            break
        knots = np.union1d(knots, middles[is_coarse])
        values = curve(knots)
    return _in_pieces(curve, knots, values, np.isin(knots[:-1], cuts), strays, sizes)


def _in_pieces(
    curve: Curve, knots: Array, values: Array, is_cut: np.ndarray, strays: Array, sizes: Array
) -> Table:
    """Start a piece at each bend, and wherever the size of the values and so the error changes."""
    ends = curve.slope(
        np.array([np.nextafter(knots[:-1], np.inf), np.nextafter(knots[1:], -np.inf)])
    )
    chords = np.diff(values) / np.diff(knots)
    # Across a jump there is no float at which to take the slope.
    is_jump = np.nextafter(knots[:-1], np.inf) == knots[1:]
    ends = np.where(is_jump, chords, ends)
    stretches = np.cumsum(is_cut) - 1
    turns = np.sign(ends[0, is_cut] - ends[1, np.append(is_cut[1:], True)])[stretches]
    scales = np.frexp(sizes)[1] // 4
    starts = np.flatnonzero(is_cut | (np.diff(scales, prepend=scales[0]) != 0))
    errors = np.maximum.reduceat(np.maximum([-strays, strays], 0), starts, axis=1)
    return Table(knots, values, np.sort(ends, axis=0), starts, turns[starts], errors)
