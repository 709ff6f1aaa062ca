"""Bounds the values of units, and how far a run-time's rounding can move them.

Rounding is counted in machine epsilons. A sum of n products is off by at most n times half an
epsilon of the sum of their sizes, in whatever order it is added (Higham 2002, section 3.1).
Counting whole epsilons leaves room for the errors of errors, and for steps that a run-time fuses.
"""

import numpy as np

from ...core.arrays import Array
from ...logic.features import Category
from ..curves import LINE, RELU, Curve
from ..graph import FLOAT32_EPSILON, InputUnits, Step
from ..matrices import entries_of
from ..tabulating import table_of

_OF_A_CURVE = 8  # run-times approximate a curve to a few epsilons


class Ranges:
    """Holds the least and the largest value that each unit can have in the domain."""

    def __init__(self, inputs: InputUnits) -> None:
        self._inputs, self.low, self.high = inputs, np.ones(inputs.size), np.ones(inputs.size)
        for start, feature in zip(inputs.starts, inputs.features, strict=False):
            if not isinstance(feature, Category):
                without_range = (0, 0) if feature.or_missing else (-np.inf, np.inf)
                self.low[start], self.high[start] = (
                    getattr(feature, "range", (0, 1)) or without_range
                )

    def add(self, low: Array, high: Array) -> None:
        self.low, self.high = np.append(self.low, low), np.append(self.high, high)

    def of_sums(self, step: Step) -> tuple[Array, Array]:
        """Return the ends of each sum of a step. Of a column's units, a row has just one."""
        rows, sums, weights = entries_of(step.weights)
        units, starts = step.sources[rows], self._inputs.starts
        with np.errstate(all="ignore"):
            ends = self.low[units] * weights, self.high[units] * weights
        least, most = np.minimum(*ends), np.maximum(*ends)
        if len(starts) <= self._inputs.size and (units < self._inputs.size).any():
            columns = np.searchsorted(starts, units, side="right") - 1
            is_new = (columns == len(starts) - 1) | (
                np.diff(columns + len(starts) * sums, prepend=-1) > 0
            )
            firsts = np.flatnonzero(is_new)
            sizes = np.append(np.diff(starts), 1)[columns[firsts]]
            may_be_zero = np.diff(firsts, append=len(units)) < sizes
            least, most = np.minimum.reduceat(least, firsts), np.maximum.reduceat(most, firsts)
            least = np.where(may_be_zero, np.minimum(least, 0), least)
            most, sums = np.where(may_be_zero, np.maximum(most, 0), most), sums[firsts]
        low, high = (step.bias + np.bincount(sums, end, len(step.bias)) for end in (least, most))
        return low, high

    def sizes(self, step: Step) -> Array:
        """Return the largest size of each sum of a step."""
        return np.asarray(np.maximum(*map(abs, self.of_sums(step))))


def of_sum(inherited: Array, sizes: Array, terms: Array | int) -> Array:
    """Bound a sum, from the weighted sums of its terms' own rounding and of their sizes."""
    return inherited + (terms + 1) * sizes


def of_table(values: Array) -> float:
    """Bound a column's table of values. A fraction may be a curve's, as numpy computed it."""
    return _OF_A_CURVE * float(abs(values).max()) if (values % 1).any() else 0.0


def after_curve(
    curve: Curve, rounding: Array, low: Array, high: Array, epsilon: float
) -> tuple[Array, Array, Array] | None:
    """Return the rounding and the two ends of a curve's values, from those of its sums.

    Return None if the curve is not finite on all of those sums.
    """
    if curve in (LINE, RELU):
        return rounding, curve(low), curve(high)
    if (table := table_of(curve, float(low.min()), float(high.max()))) is None:
        return None
    least, most = table.extremes(curve, low, high)
    # A run-time's sums may lie outside the range, where the curve can be steeper or undefined.
    with np.errstate(all="ignore"):
        reach = rounding * epsilon
        steepest = curve.steepest(low - reach, high + reach)
        own = _OF_A_CURVE * np.maximum(
            np.maximum(abs(least), abs(most)), not curve.shape.spans_scales
        )
        return np.nan_to_num(steepest * rounding + own, nan=np.inf, posinf=np.inf), least, most


def of_scaled(curve: Curve, low: float, high: float, roundings: int, offsets: float) -> float:
    """Bound the rounding of a curve of a scaled column, whose own error shrinks with its size."""
    doublings = np.exp2(np.arange(-60.0, 200))
    cuts = np.unique(np.clip(np.concatenate([-doublings, doublings, [low, high]]), low, high))
    starts, ends = (cuts[:-1], cuts[1:]) if len(cuts) > 1 else (cuts, cuts)
    before = roundings * (np.maximum(abs(starts), abs(ends)) + 2 * offsets)
    after = after_curve(curve, before, starts, ends, FLOAT32_EPSILON)
    return np.inf if after is None else float(after[0].max())
