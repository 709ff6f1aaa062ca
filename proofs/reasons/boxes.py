"""Sets of inputs in which each column has its own values, and the conditions that describe them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, Self

import numpy as np

from ...core.arrays import Array, Indices, Mask
from ...logic.conditions import (
    Condition,
    Flag,
    Member,
    Missing,
    Not,
    all_of,
    any_of,
    threshold,
)
from ...logic.features import Boolean, Category
from ..domain import Domain


class Box(NamedTuple):
    """Holds the ends of a domain's input units.

    A number lies between its ends, which cross if it has none. A *flag* is the unit of a category
    or of a gap, which is possible where its upper end is 1.
    """

    low: Array
    high: Array

    @classmethod
    def around(cls, domain: Domain, point: Array, reach: Array | float = 0) -> Self:
        """Return the inputs whose numbers are within their `reach` of the point's."""
        lows, highs = domain.boxes_around(point[None], reach)
        return cls(lows[0], highs[0])

    def taking(self, other: "Box", units: Mask) -> "Box":
        """Return the box with the other's ends for these units."""
        return Box(np.where(units, other.low, self.low), np.where(units, other.high, self.high))

    def with_numbers(self, domain: Domain, column: int, low: float, high: float) -> "Box":
        """Return the box in which a column has just these numbers."""
        box, start = self.with_flags(domain, column, []), domain.inputs.starts[column]
        box.low[start], box.high[start] = low, high
        return box

    def with_flags(self, domain: Domain, column: int, flags: Indices | list[int]) -> "Box":
        """Return the box in which a column has just the categories or the gap of these units."""
        box, units = Box(self.low.copy(), self.high.copy()), domain.inputs.of(column)
        box.low[units[0]], box.high[units] = not domain.is_category[column], 0
        box.high[flags] = 1
        return box

    def snapped(self, domain: Domain, outer: "Box", levels: Mapping[int, Array]) -> "Box":
        """Return the box with each narrowed column of `levels` ending at values that occur."""
        box = Box(self.low.copy(), self.high.copy())
        for column, values in levels.items():
            at = domain.inputs.starts[column]
            inside = values[(self.low[at] <= values) & (values <= self.high[at])]
            if len(inside) and (self.low[at], self.high[at]) != (outer.low[at], outer.high[at]):
                box.low[at], box.high[at] = inside.min(), inside.max()
        return box

    def corners(self, domain: Domain, shares: Array) -> Array:
        """Return a corner of the box for each row of `shares`, which are random numbers by unit."""
        starts, ranks = domain.inputs.starts[:-1], (1 + shares) * self.high
        has_numbers = ~domain.is_category & (self.low[starts] <= self.high[starts])
        is_chosen = ranks == np.maximum.reduceat(ranks, starts, axis=1)[:, domain.unit_columns]
        flagged = np.where(domain.is_category, domain.to_points(1.0 * is_chosen), np.nan)
        return np.where(
            has_numbers, np.where(shares > 0.5, self.high, self.low)[:, starts], flagged
        )

    def holds(self, domain: Domain, column: int, values: Array) -> Mask:
        """Tell which of a column's values the box allows."""
        units, is_gap = domain.inputs.of(column), np.isnan(values)
        if domain.is_category[column]:
            is_inside = self.high[units[np.nan_to_num(values).astype(np.intp)]] > 0
        else:
            is_inside = (self.low[units[0]] <= values) & (values <= self.high[units[0]])
        return np.where(
            is_gap, domain.may_be_missing[column] & (self.high[units[-1]] > 0), is_inside
        )

    def conditions(self, domain: Domain, outer: "Box") -> Iterator[tuple[str, Condition]]:
        """Yield each column in which the box is narrower than one around it, with its condition."""
        is_narrower = (self.low != outer.low) | (self.high != outer.high)
        for column in np.unique(domain.unit_columns[is_narrower]).tolist():
            name, last = domain.names[column], domain.inputs.of(column)[-1]
            options = self._present(domain, column, outer)
            if domain.may_be_missing[column] and self.high[last]:
                options.append(Missing(name))
            yield name, any_of(options)

    def _present(self, domain: Domain, column: int, outer: "Box") -> list[Condition]:
        """Return the condition for the values that are no gap, if there are any."""
        feature, start = domain.features[column], domain.inputs.starts[column]
        name, low, high = feature.name, float(self.low[start]), float(self.high[start])
        if isinstance(feature, Category):
            known = feature.values or ()
            kept = tuple(value for at, value in enumerate(known) if self.high[start + at])
            others = tuple(value for value in known if value not in kept)
            if len(kept) <= len(others):
                return [Member(name, kept)] if kept else []
            return [Member(name, others, excluded=True) if others else Not(Missing(name))]
        if low > high:
            return []
        if low == high and isinstance(feature, Boolean) and (low or not feature.or_missing):
            return [Flag(name) if low else Not(Flag(name))]
        if low == high:
            return [threshold(name, "=", low)]
        ends = [threshold(name, ">=", low)] if low > outer.low[start] else []
        ends += [threshold(name, "<=", high)] if high < outer.high[start] else []
        return [all_of(ends) if ends else Not(Missing(name))]
