"""Measures how far the numbers that rules give lie from a model's."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.arrays import Array, Indices
from ..core.errors import DataError
from ..core.figures import Z_95, amount, counted, percent
from ..core.results import Result
from ..logic.nodes import leaves_of
from ..logic.rules import Rules

_LARGEST = 1e150  # whose square is still a float


@dataclass(frozen=True)
class Residuals(Result):
    """Holds the root mean squared error (RMSE) of some estimates, with its 95% interval.

    `constant_rmse` is that of always giving the mean.
    """

    rmse: float
    rmse_interval: tuple[float, float]
    constant_rmse: float

    _added = ("r2",)

    @classmethod
    def of(cls, estimates: Array, wanted: Array, *, is_everything: bool = False) -> Self:
        """Measure the estimates. The interval takes the mean of their squared errors as normal."""
        unit = unit_of(errors := estimates - wanted)
        squares = (errors / unit) ** 2
        mean, error = squares.mean(), squares.std() / np.sqrt(max(len(squares) - 1, 1))
        radius = 0 if is_everything else Z_95 * error
        low, rmse, high = (unit * math.sqrt(max(mean + step, 0)) for step in (-radius, 0, radius))
        return cls(rmse, (low, high), spread_of(wanted))

    @property
    def r2(self) -> float:
        """The share of the variance that the estimates explain."""
        return self._explained(self.rmse)

    @property
    def r2_interval(self) -> tuple[float, float]:
        low, high = self.rmse_interval
        return self._explained(high), self._explained(low)

    def __str__(self) -> str:
        low, high = map(amount, self.rmse_interval)
        return amount(self.rmse) + (f" (95% interval {low} to {high})" if low != high else "")

    def _explained(self, rmse: float) -> float:
        if not self.constant_rmse:
            return float(rmse == 0)
        return 1 - min(rmse / self.constant_rmse, _LARGEST) ** 2


@dataclass(frozen=True)
class RuleResiduals(Result):
    """Holds how many rows one leaf decides, and how far it is off on them."""

    node: int
    rows: int
    share: float
    residuals: Residuals | None
    bias: float  # the mean by which the rule lies above the model

    _left_out, _added = ("node", "residuals"), ("rmse",)

    @property
    def rmse(self) -> float | None:
        return self.residuals.rmse if self.residuals else None

    @property
    def squared_error(self) -> float:
        return self.rows * self.residuals.rmse**2 if self.residuals else 0.0

    def __str__(self) -> str:
        if self.residuals is None:
            return "no rows"
        return f"{percent(self.share):>5} of rows, RMSE {amount(self.residuals.rmse)}"


def unit_of(values: Array) -> float:
    """Return a power of two near the largest value, to keep squares in a float's range."""
    return math.ldexp(0.5, math.frexp(float(abs(values).max()))[1])


def spread_of(values: Array) -> float:
    """Return the standard deviation, which is exactly 0 for equal values of any size."""
    unit = unit_of(offsets := values - values[0])
    return unit * float((offsets / unit).std())


def told_apart(one: float, other: float) -> tuple[str, str]:
    """Format two numbers with at least three digits, and enough to show two of their difference."""
    size = max(abs(one), abs(other))
    shared = math.floor(math.log10(size) - math.log10(abs(one - other))) if one != other else 0
    whole = len(f"{size:.0f}") if size < 1e15 else 0
    digits = min(max(3 + shared, whole, 3), 17)
    return f"{one:,.{digits}g}", f"{other:,.{digits}g}"


def residuals_by_rule(
    rules: Rules, leaves: Indices, estimates: Array, wanted: Array
) -> tuple[RuleResiduals, ...]:
    """Measure each leaf, given the one that each row reaches."""

    def measured(leaf: int) -> RuleResiduals:
        if not len(rows := np.flatnonzero(leaves == leaf)):
            return RuleResiduals(leaf, 0, 0, None, 0)
        residuals = Residuals.of(estimates[rows], wanted[rows])
        bias = float((estimates[rows] - wanted[rows]).mean())
        return RuleResiduals(leaf, len(rows), len(rows) / len(leaves), residuals, bias)

    return tuple(map(measured, leaves_of(rules.nodes)))


def answered_rows(estimates: Array, description: str) -> tuple[Indices, str]:
    """Return the rows that the rules give a number, and the description with any others named."""
    rows = np.flatnonzero(np.isfinite(estimates))
    if not len(rows):
        raise DataError(f"the rules give no number on {description}, so nothing can be measured")
    if (largest := abs(estimates[rows]).max()) > _LARGEST:
        limit = f"beyond the limit of {_LARGEST:g}"
        raise DataError(f"the rules give as much as {largest:g} on {description}, {limit}")
    if lacking := len(estimates) - len(rows):
        description += f", without {counted(lacking, 'row')} that the rules give no number"
    return rows, description
