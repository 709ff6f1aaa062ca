"""Finds the intervals to which the thresholds in a condition confine its features."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

from .conditions import OPPOSITE, And, Compare, Condition, Constant, Not, Or, Relation


@dataclass(frozen=True, slots=True)
class Interval:
    """Holds the real numbers between two ends. `&` intersects, and `|` gives the hull.

    An end is a number and an infinitesimal step from it: 0 if it is closed, and 1 or -1 inward.
    """

    low: tuple[float, int] = (-math.inf, 0)
    high: tuple[float, int] = (math.inf, 0)

    @classmethod
    def where(cls, relation: Relation, bound: float) -> "Interval":
        """Return the least interval with all numbers that stand in this relation to the bound."""
        step = 1 if relation in ("<", ">") else 0
        low = (bound, step) if relation in (">", ">=", "=") else WHOLE_LINE.low
        high = (bound, -step) if relation in ("<", "<=", "=") else WHOLE_LINE.high
        return cls(low, high)

    @property
    def ends(self) -> tuple[float, float]:
        return self.low[0], self.high[0]

    @property
    def is_empty(self) -> bool:
        return self.low > self.high

    def __and__(self, other: "Interval") -> "Interval":
        return Interval(max(self.low, other.low), min(self.high, other.high))

    def __or__(self, other: "Interval") -> "Interval":
        return Interval(min(self.low, other.low), max(self.high, other.high))


WHOLE_LINE = Interval()
Intervals = dict[str, Interval]


def implied_intervals(
    condition: Condition, is_wanted: Callable[[str], bool], *, holds: bool = True
) -> Intervals | None:
    """Return intervals that the wanted features lie in wherever the condition `holds`, or fails.

    Return None if the thresholds on those features rule that out. No value is taken to be missing.
    """
    match condition:
        case Constant(value):
            return {} if value == holds else None
        case Not(item):
            return implied_intervals(item, is_wanted, holds=not holds)
        case And(items) | Or(items):
            parts = [implied_intervals(item, is_wanted, holds=holds) for item in items]
            return _intersection(parts) if isinstance(condition, And) == holds else _hull(parts)
        case Compare(feature=str(name), relation=relation, bound=bound) if is_wanted(name):
            return {name: Interval.where(relation if holds else OPPOSITE[relation], bound)}
    return {}


def _intersection(parts: Sequence[Intervals | None]) -> Intervals | None:
    common: Intervals = {}
    for part in parts:
        if part is None:
            return None
        for name, interval in part.items():
            common[name] = interval & common.get(name, WHOLE_LINE)
    return None if any(interval.is_empty for interval in common.values()) else common


def _hull(parts: Sequence[Intervals | None]) -> Intervals | None:
    possible = [part for part in parts if part is not None]
    if not possible:
        return None
    shared = [name for name in possible[0] if all(name in part for part in possible)]
    return {name: reduce(or_, (part[name] for part in possible)) for name in shared}
