"""Bounds how far a run-time's rounding can move a value, in units of its machine epsilon.

A sum of n products is off by at most n times half an epsilon of the sum of their sizes, in whatever
order it is added (Higham 2002, section 3.1). Counting whole epsilons leaves room for the errors of
errors, and for the steps that a run-time fuses.
"""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Array
from ...logic.features import Feature, Number
from ..graph import FUNCTIONS, Function, InputUnits, Step

_OF_A_CURVE = 8  # run-times approximate sigmoid, tanh and exp to a few epsilons


class Ranges:
    """Holds the least and the largest value that each unit can have in the domain."""

    def __init__(self, inputs: InputUnits) -> None:
        self.low, self.high = np.zeros(inputs.size), np.ones(inputs.size)
        for start, feature in zip(inputs.starts, inputs.features, strict=False):
            if isinstance(feature, Number):
                self.low[start], self.high[start] = _ends(feature)

    def add(self, low: Array, high: Array) -> None:
        self.low, self.high = np.append(self.low, low), np.append(self.high, high)

    def of_sums(self, step: Step) -> tuple[Array, Array]:
        """Return the ends of each sum of a step."""
        low, high = self.low[step.sources], self.high[step.sources]
        with np.errstate(all="ignore"):
            middle = (low + high) / 2 @ step.weights + step.bias
            reach = (high - low) / 2 @ abs(step.weights)
            return middle - reach, middle + reach

    def sizes(self, step: Step) -> Array:
        """Return the largest size of each sum of a step."""
        return np.asarray(np.maximum(*map(abs, self.of_sums(step))))


def of_sum(inherited: Array, sizes: Array, terms: Array | int) -> Array:
    """Bound a sum, from the weighted sums of its terms' own rounding and of their sizes."""
    return inherited + (terms + 1) * sizes


def after_function(
    function: Function, rounding: Array, low: Array, high: Array
) -> tuple[Array, Array, Array]:
    """Return the rounding and the two ends of a function's values, from those of its sums."""
    with np.errstate(all="ignore"):
        least, most = FUNCTIONS[function](np.array([low, high]))
        match function:
            case "sigmoid":
                rounding = rounding / 4 + _OF_A_CURVE
            case "tanh":
                rounding = rounding + _OF_A_CURVE
            case "exp":
                rounding = most * (rounding + _OF_A_CURVE)
            case "logsumexp":
                own = _OF_A_CURVE + len(low) + np.maximum(abs(least), abs(most))
                rounding = rounding.max() + own
    return rounding, least, most


def _ends(feature: Feature) -> Sequence[float]:
    """Return the ends of a number's unit, which is 0 in a gap."""
    low, high = getattr(feature, "range", None) or (-np.inf, np.inf)
    return (min(low, 0), max(high, 0)) if feature.or_missing else (low, high)
