"""The columns of a claim, and sets of their values. An input's numbers are float64."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from .document import brief, distinct, entries, number, spelled, typed

_LARGEST = {"number": 1e100, "integer": 2.0**52}  # so that nothing overflows, and adding 1 is exact


class Values(NamedTuple):
    """Holds the numbers from `low` to `high`, and the positions of some of a column's states."""

    low: float = math.inf
    high: float = -math.inf
    states: frozenset[int] = frozenset()

    def __and__(self, other: "Values") -> "Values":
        return Values(
            max(self.low, other.low), min(self.high, other.high), self.states & other.states
        )

    @property
    def count(self) -> int:  # type: ignore[override]
        """Return how many values there are, with 2 for any range of several numbers."""
        return (self.low <= self.high) + (self.low < self.high) + len(self.states)

    def holds_all(self, other: "Values") -> bool:
        has_numbers = other.low > other.high or self.low <= other.low <= other.high <= self.high
        return has_numbers and other.states <= self.states


@dataclass(frozen=True, eq=False)
class Column:
    """Describes one input. Its `states` are its categories, and then None if it may be missing.

    A Boolean is a whole number from 0 to 1. Two columns are equal only if they are one object.
    """

    name: str
    kind: str
    values: Values
    states: tuple[str | None, ...] = ()

    @classmethod
    def of(cls, entry: Any) -> "Column":
        """Read one entry of a certificate's domain."""
        name, kind, ends, known, is_missing = entries(
            entry, "name", "kind", range=[], categories=[], missing=False
        )
        states = [typed(each, str) for each in distinct(known)] + [None] * typed(is_missing, bool)
        low, high = map(number, ends) if ends else (0, 1) if kind == "bool" else Values()[:2]
        column = cls(typed(name, str), kind, Values(), tuple(states))
        values = column.between(low, high, frozenset(range(len(states))))
        fits = not known and (not ends or max(-low, high) <= _LARGEST.get(kind, -1))
        if not (not ends if kind == "category" else fits and kind in ("bool", *_LARGEST)):
            raise ValueError(f"the column {brief(name)} has no known kind, or too wide a range")
        if not values.count:
            raise ValueError(f"the column {brief(name)} has no values")
        return cls(name, kind, values, column.states)

    @property
    def gaps(self) -> frozenset[int]:
        """Return the position of the state "missing", if there is one."""
        return frozenset(at for at, state in enumerate(self.states) if state is None)

    @property
    def key(self) -> str:
        """Return a text that no other column of the claim has."""
        return self.name if isinstance(self, Tested) else str(id(self))

    @property
    def title(self) -> str:
        return self.name if self.name.isidentifier() else f"`{spelled(self.name)[1:-1]}`"

    def between(self, low: float, high: float, states: frozenset[int] = frozenset()) -> Values:
        """Return these states, and the numbers of the column's kind from `low` to `high`."""
        if self.kind != "number":
            low = float(math.ceil(low)) if math.isfinite(low) else low
            high = float(math.floor(high)) if math.isfinite(high) else high
        return Values(low, high, states)

    def where(self, relation: str, bound: float, states: frozenset[int] = frozenset()) -> Values:
        """Return these states, and the numbers that stand in the relation to the bound."""
        below, above = math.nextafter(bound, -math.inf), math.nextafter(bound, math.inf)
        low = {"<": -math.inf, "<=": -math.inf, "=": bound, ">=": bound, ">": above}[relation]
        high = {"<": below, "<=": bound, "=": bound}.get(relation, math.inf)
        return self.between(low, high, states)

    def in_words(self, values: Values) -> str:
        """Return some of the column's values as the rule language declares them."""
        known = [spelled(self.states[at]) for at in sorted(values.states - self.gaps)]
        parts = [f"{{{', '.join(known)}}}"] if known else []
        if self.kind == "bool" and values.low <= values.high:
            parts = ["bool" if values.low < values.high else spelled(values.low > 0)]
        elif values.low <= values.high:
            parts = [f"{self.kind} in [{spelled(values.low)}, {spelled(values.high)}]"]
        if values.states & self.gaps:
            parts.append("missing")
        return f"{self.title}: {' or '.join(parts)}"


class Tested(Column):
    """Stands for the least float that is not below a unit. Its name is the unit's `digest`."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tested) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)


Box = dict[Column, Values]


class Order(NamedTuple):
    """Limits a claim to the inputs in which `upper` is at least `lower` plus `step`, 0 or 1."""

    lower: Column
    upper: Column
    step: int

    def narrowed(self, box: Box) -> Box:
        """Return the box without those values of the two that cannot meet the order."""
        lower, upper = box[self.lower], box[self.upper]
        return box | {
            self.lower: Values(lower.low, min(lower.high, upper.high - self.step)),
            self.upper: Values(max(upper.low, lower.low + self.step), upper.high),
        }

    def corners(self, box: Box) -> list[tuple[float, float]]:
        """Return the corners of what the order leaves of a narrowed box."""
        (x_low, x_high, _), (y_low, y_high, _) = box[self.lower], box[self.upper]
        on_the_line = [
            (x_high, max(y_low, x_high + self.step)),
            (min(x_high, y_low - self.step), y_low),
        ]
        return [(x_low, y_low), (x_low, y_high), (x_high, y_high), *on_the_line]
