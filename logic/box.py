"""A box of inputs, and half-spaces in it.

A plane is a row of weights followed by a constant, and its test holds where the sum is above 0.
Searches work in the unit cube of the features that the box leaves free, so that one tolerance suits
every unit of measurement.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Mask
from .conditions import Compare, Term
from .features import Feature, Number


class Box(NamedTuple):
    """Holds the lowest and the highest value of each feature."""

    low: Array
    high: Array

    @classmethod
    def of(cls, features: Sequence[Feature]) -> "Box":
        """Return the box of the features' ranges. A feature without one runs from 0 to 1."""
        ranges = [(f.range if isinstance(f, Number) else None) or (0, 1) for f in features]
        return cls(*np.array(ranges, np.float64).T.copy())

    @property
    def free(self) -> Mask:
        """Which features can take more than one value."""
        return np.asarray(self.high > self.low)

    def to_unit_planes(self, planes: Array) -> Array:
        """Convert planes over the features to planes over the unit cube."""
        weights = planes[:, :-1]
        scaled = (weights * (self.high - self.low))[:, self.free]
        return np.ascontiguousarray(np.column_stack([scaled, weights @ self.low + planes[:, -1]]))

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Draw `count` points uniformly from the box."""
        return rng.uniform(self.low, self.high, (count, len(self.low)))

    def holds(self, points: Array) -> Mask:
        """Return which of the points lie in the box."""
        return np.asarray(((points >= self.low) & (points <= self.high)).all(axis=1))


def as_tests(planes: Array, names: Sequence[str]) -> list[Compare]:
    """Convert planes to comparisons, without rounding.

    Each is divided by its largest weight, so that this weight becomes 1.
    """
    weights = planes[:, :-1]
    largest = np.take_along_axis(weights, np.abs(weights).argmax(axis=1)[:, None], axis=1)
    rows = zip((planes / largest).tolist(), (largest[:, 0] > 0).tolist(), strict=True)
    return [
        Compare(Term.several(row, names), ">" if is_rising else "<", -row[-1])
        for row, is_rising in rows
    ]
