"""The inputs that a proof is about.

A *point* has a float for each feature: a category is its position, and a gap is NaN.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np
import pandas as pd

from ..core.arrays import Array, Indices, Mask
from ..core.errors import DataError, listing
from ..logic.features import Boolean, Category, Feature, Number
from ..logic.printer import print_kind
from ..logic.privacy import names_rows
from ..logic.verdict import Value
from ..models.graph import InputUnits
from ..models.matrices import dense

_ENUMERATED_AT_A_TIME = 1 << 14
_MOST_NAMED = 4  # columns in a sentence; a result's `domain` has them all
_LARGEST_WHOLE = 2.0**52  # beyond it a float cannot step by 1


@dataclass(frozen=True)
class Domain:
    """Holds the features, each with a finite range or with its categories, and perhaps gaps.

    A feature that has neither is always missing.
    """

    features: tuple[Feature, ...]

    def __post_init__(self) -> None:
        for feature in self.features:
            if not len(self._ends(feature)) and not feature.or_missing:
                raise DataError(f"nothing says what values {feature.name!r} can take")

    @classmethod
    def of_rows(cls, features: Sequence[Feature], frame: pd.DataFrame) -> Self:
        """Take the features that describe a table, and make those whole whose values all are."""

        def is_whole(number: Number) -> bool:
            values = frame[number.name].to_numpy(np.float64, na_value=np.nan)
            values = values[~np.isnan(values)]
            is_small = len(values) and abs(values).max() < _LARGEST_WHOLE
            return bool(is_small and (values == values.round()).all())

        return cls(
            tuple(replace(f, whole=is_whole(f)) if isinstance(f, Number) else f for f in features)
        )

    @cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def inputs(self) -> InputUnits:
        return InputUnits(self.features)

    @cached_property
    def unit_columns(self) -> Indices:
        """Return the column of each input unit."""
        return np.repeat(np.arange(len(self.features)), np.diff(self.inputs.starts))

    @cached_property
    def is_category(self) -> Mask:
        return np.array([isinstance(feature, Category) for feature in self.features], np.bool_)

    @cached_property
    def is_real(self) -> Mask:
        """Return which features take a continuum of values."""
        return np.array([isinstance(f, Number) and not f.whole for f in self.features], np.bool_)

    @cached_property
    def may_be_missing(self) -> Mask:
        return np.array([feature.or_missing for feature in self.features], np.bool_)

    @cached_property
    def ends(self) -> Array:
        """Return each feature's least and largest value in a point. They cross if it has none."""
        return np.array([self._ends(feature) or (1, 0) for feature in self.features], np.float64).T

    @property
    def size(self) -> float:
        """Return how many inputs there are, which is infinite with a range of real numbers."""
        low, high = self.ends
        counts = np.where(self.is_real & (low < high), np.inf, high - low + 1) + self.may_be_missing
        return math.prod(counts.tolist())

    def describe(self) -> dict[str, str]:
        """Return what each feature can be, in the words of the rule language."""
        return {feature.name: print_kind(feature) for feature in self.features}

    def identifiers(self, rows: Array) -> Mask:
        """Tell for each column whether its values name these rows, and so must not be shown."""
        return np.array(list(map(names_rows, self.features, rows.T)), np.bool_)

    def limits_in_words(self) -> list[str]:
        """Return a sentence on all that the domain leaves out, or none if it is just Booleans."""
        numbers = [feature for feature in self.features if isinstance(feature, Number)]
        kept = ["numbers stay within their ranges"] if numbers else []
        if whole := [number.name for number in numbers if number.whole]:
            kept.append(f"only whole ones count for {listing(whole, _MOST_NAMED)}")
        if self.is_category.any():
            kept.append("text is one of the known categories")
        gaps = [feature.name for feature in self.features if feature.or_missing]
        if not kept and not gaps:
            return []
        missing = f"only {listing(gaps, _MOST_NAMED)} may be" if gaps else "nothing is"
        return [f"In the domain, {', '.join([*kept, 'and ' if kept else ''])}{missing} missing."]

    def holds(self, points: Array) -> Mask:
        """Tell which points lie in the domain."""
        low, high = self.ends
        is_inside = (low <= points) & (points <= high) & (self.is_real | (points == points.round()))
        return np.asarray((is_inside | (np.isnan(points) & self.may_be_missing)).all(axis=1))

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Draw points evenly. A feature that may be missing is so in about one of ten."""
        low, high = self.ends
        shares = rng.random((count, len(low)))
        points = np.where(
            self.is_real, low + shares * (high - low), np.floor(low + shares * (high - low + 1))
        )
        is_gap = self.may_be_missing & (rng.random(points.shape) < 0.1) | (low > high)
        return np.where(is_gap, np.nan, np.minimum(points, high))

    def every_point(self) -> Iterator[Array]:
        """Yield all inputs of a finite domain, in batches."""
        low, high = self.ends
        counts, size = (high - low + 1 + self.may_be_missing).astype(np.int64), int(self.size)
        places = np.cumprod(counts) // counts
        for start in range(0, size, _ENUMERATED_AT_A_TIME):
            numbers = np.arange(start, min(size, start + _ENUMERATED_AT_A_TIME))
            points = low + numbers[:, None] // places % counts
            yield np.where(points > high, np.nan, points)

    def points_in(self, low: Array, high: Array, most: int) -> Array | None:
        """Return all inputs of a box of input units, or None if there are more than `most`."""
        values = []
        for column, feature in enumerate(self.features):
            first = (units := self.inputs.of(column))[0]
            if self.is_category[column]:
                own = np.flatnonzero(high[units[: len(units) - feature.or_missing]]) + 0.0
            elif high[first] - low[first] > (0 if self.is_real[column] else most):
                return None
            else:
                own = low[first] + np.arange(np.floor(high[first] - low[first]) + 1)
            values.append(np.append(own, np.nan) if feature.or_missing and high[units[-1]] else own)
        if math.prod(map(len, values)) > most:
            return None
        return np.array(list(product(*values))).reshape(-1, len(values))

    def values(self, point: Array) -> dict[str, Value]:
        """Return a point as the user's own values by name."""

        def value(feature: Feature, number: float) -> Value:
            if math.isnan(number):
                return None
            if isinstance(feature, Category):
                return (feature.values or ())[int(number)]
            if isinstance(feature, Boolean):
                return bool(number)
            return int(number) if feature.whole else number + 0.0

        return {
            f.name: value(f, number)
            for f, number in zip(self.features, point.tolist(), strict=True)
        }

    def box(self) -> tuple[Array, Array]:
        """Return the whole domain as the lower and the upper ends of its input units."""
        low, high = np.zeros(self.inputs.size), np.ones(self.inputs.size)
        low[self._number_units], high[self._number_units] = self.ends[:, ~self.is_category]
        return low, high

    def boxes_around(
        self, points: Array, reach: Array | float = 0, free: Sequence[int] = ()
    ) -> tuple[Array, Array]:
        """Return a box for each point, in which each number is within its `reach`.

        Categories, Booleans and gaps stay as they are, and the columns that are `free` do not.
        """
        least, most = self.ends
        is_gap, numbers = np.isnan(points), ~self.is_category
        lows, highs = np.zeros((len(points), self.inputs.size)), self.to_units(points)
        lows[:, self._number_units] = np.where(is_gap, 1, np.maximum(points - reach, least))[
            :, numbers
        ]
        highs[:, self._number_units] = np.where(is_gap, 0, np.minimum(points + reach, most))[
            :, numbers
        ]
        for column in free:
            units = self.inputs.of(column)
            lows[:, units], highs[:, units] = (end[units] for end in self.box())
        return lows, highs

    def in_boxes(self, points: Array, lows: Array, highs: Array) -> Mask:
        """Tell which points lie in any of the boxes of input units."""
        units, numbers = self.to_units(points), self._number_units
        is_gap, is_inside = np.isnan(points[:, ~self.is_category]), np.zeros(len(points), np.bool_)
        values, flags = units[:, numbers], units[:, self._is_flag]
        least, most = values.min(axis=0), values.max(axis=0)
        for low, high in zip(lows, highs, strict=True):
            rows = np.flatnonzero(~is_inside)
            for at in np.flatnonzero((low[numbers] > least) | (high[numbers] < most)):
                column = values[rows, at]
                rows = rows[
                    is_gap[rows, at]
                    | ((low[numbers[at]] <= column) & (column <= high[numbers[at]]))
                ]
            is_inside[rows] = (flags[rows] <= high[self._is_flag]).all(axis=1)
        return is_inside

    def is_point(self, lows: Array, highs: Array) -> Mask:
        """Tell which boxes of input units hold only one input."""
        return np.asarray((self.count_values(lows, highs) == 1).all(axis=1))

    def count_values(self, lows: Array, highs: Array) -> Array:
        """Return how many values each box has in each column, with 2 for any range of numbers."""
        lows, highs = lows[:, : self.inputs.size], highs[:, : self.inputs.size]
        counts = np.where(self._is_flag, highs, (lows <= highs) * 1 + (lows < highs))
        return np.asarray(np.add.reduceat(counts, self.inputs.starts[:-1], axis=1))

    def to_units(self, points: Array) -> Array:
        """Encode points as rows of input units."""
        return np.ascontiguousarray(dense(self.inputs.encode(points)))

    def to_points(self, units: Array) -> Array:
        """Decode rows of input units."""
        starts = self.inputs.starts
        points = units[:, starts[:-1]]
        for column in np.flatnonzero(self.is_category):
            points[:, column] = units[:, starts[column] : starts[column + 1]].argmax(axis=1)
        return np.where(self.may_be_missing & (units[:, starts[1:] - 1] > 0), np.nan, points)

    @cached_property
    def _number_units(self) -> Indices:
        return self.inputs.starts[:-1][~self.is_category]

    @cached_property
    def _is_flag(self) -> Mask:
        """Return which input units stand for a category or for a gap."""
        return ~np.isin(np.arange(self.inputs.size), self._number_units)

    @staticmethod
    def _ends(feature: Feature) -> tuple[float, ...]:
        if isinstance(feature, Category):
            return (0, len(feature.values) - 1) if feature.values else ()
        return (0, 1) if isinstance(feature, Boolean) else feature.range or ()
