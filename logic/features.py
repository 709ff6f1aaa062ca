"""The input columns and the classes that rules are declared over."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import asdict, dataclass
from typing import Self

from ..core.errors import RulesError

Label = str | int


@dataclass(frozen=True, slots=True)
class Number:
    """Declares a column of real numbers or, if `whole`, of integers.

    Its range and its being whole bound proofs, not prediction. The ends of a whole range are
    rounded inward.
    """

    name: str
    range: tuple[float, float] | None = None
    or_missing: bool = False
    whole: bool = False

    def __post_init__(self) -> None:
        if self.range is None:
            return
        low, high = (finite(end) for end in self.range)
        if low > high:
            raise RulesError(f"the range of {self.name!r} starts at {low}, above its end {high}")
        if self.whole:
            if math.ceil(low) > high:
                cause = f"the range of {self.name!r}, from {low} to {high}, holds no whole number"
                raise RulesError(cause)
            low, high = float(math.ceil(low)), float(math.floor(high))
        object.__setattr__(self, "range", (low, high))


@dataclass(frozen=True, slots=True)
class Category:
    """Declares a text column, with the values that it is known to take or None for any text."""

    name: str
    values: tuple[str, ...] | None = None
    or_missing: bool = False

    def __post_init__(self) -> None:
        if self.values is not None:
            object.__setattr__(self, "values", category_values(self.name, self.values))


@dataclass(frozen=True, slots=True)
class Boolean:
    """Declares a true-or-false column, which counts as 1 or 0 in a sum."""

    name: str
    or_missing: bool = False


Feature = Number | Category | Boolean


@dataclass(frozen=True, slots=True)
class Target:
    """Declares the name of what is predicted, and its classes. A number has none."""

    name: str = "class"
    classes: tuple[Label, ...] = (0, 1)
    is_number: bool = False

    @classmethod
    def of_numbers(cls, name: str = "value") -> Self:
        """Return the target of a regressor."""
        return cls(name, (), is_number=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "classes", tuple(self.classes))
        if self.is_number and self.classes:
            raise RulesError(f"the target {self.name!r} is a number, and so has no classes")
        if not self.is_number and not self.classes:
            raise RulesError(f"the target {self.name!r} has no classes")
        for label in self.classes:
            if type(label) not in (str, int):
                raise RulesError(f"a class is text or an integer, not {label!r}")
        require_distinct(map(str, self.classes), "class")


def is_whole(feature: Feature) -> bool:
    """Return whether a feature is a number that takes only integers."""
    return isinstance(feature, Number) and feature.whole


def fields_of(feature: Feature) -> dict[str, object]:
    """Return the fields that JSON holds of a feature. Being whole is left to its kind."""
    return {name: value for name, value in asdict(feature).items() if name != "whole"}


def category_values(feature: str, values: Iterable[str]) -> tuple[str, ...]:
    """Return the values as a tuple. Raise RulesError unless they are distinct, non-empty text."""
    values = tuple(values)
    if not values or not all(isinstance(value, str) and value for value in values):
        raise RulesError(
            f"the categories of {feature!r} must be non-empty text; "
            "an empty cell is tested with 'is missing'"
        )
    require_distinct(values, "category")
    return values


def finite(value: float) -> float:
    """Return the value as a float. Raise RulesError if it is infinite or NaN."""
    if not math.isfinite(value):
        raise RulesError(f"rules hold finite numbers only, not {value}")
    return float(value) + 0.0  # turns -0.0 into 0.0, which prints and parses alike


def require_distinct(values: Iterable[Hashable], what: str) -> None:
    """Raise RulesError if a value is repeated. `what` names their kind in the message."""
    for value, times in Counter(values).items():
        if times > 1:
            raise RulesError(f"the {what} {value!r} is given {times} times")


def default_names(count: int) -> tuple[str, ...]:
    """Return `f1` to `fn`, the names of inputs that have none."""
    return tuple(f"f{position}" for position in range(1, count + 1))
