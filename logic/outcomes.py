"""What a rule can give: a class, no answer, a regressor's amount, or a claim's range."""

from dataclasses import dataclass

from ..core.errors import RulesError
from .conditions import Compare, Condition, Term, all_of
from .features import Label, finite

ANY = "any"
"""The outcome of a policy where it claims nothing."""


@dataclass(frozen=True, slots=True)
class Amount:
    """Gives a constant plus a sum, added left to right in float64.

    A row that lacks a number of the sum gets no prediction.
    """

    constant: float
    terms: tuple[Term, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "constant", finite(self.constant))
        object.__setattr__(self, "terms", tuple(self.terms))

    @property
    def as_test(self) -> Condition:
        """A condition with the same terms, for code that finds and counts what conditions read."""
        return all_of([Compare(self.terms, ">", 0)] if self.terms else [])


@dataclass(frozen=True, slots=True)
class Range:
    """Allows the numbers from `low` to `high`, both included. An end that is None is open."""

    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        for name in ("low", "high"):
            if (end := getattr(self, name)) is not None:
                object.__setattr__(self, name, finite(end))
        if self.low is not None and self.high is not None and self.low > self.high:
            raise RulesError(f"the range starts at {self.low}, above its end {self.high}")


Outcome = Label | Amount | Range | None
"""None stands for `no answer`."""
