"""Measures how far the numbers that rules give lie from a model's."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..core.arrays import Array, Indices
from ..core.errors import DataError
from ..core.figures import Z_95, amount, counted, percent
from ..logic.nodes import leaves_of
from ..logic.rules import Rules


@dataclass(frozen=True)
class Residuals:
    """Holds the root mean squared error (RMSE) of some estimates, with its 95% interval.

    `constant_rmse` is that of always giving the mean.
    """

    rmse: float
    rmse_interval: tuple[float, float]
    constant_rmse: float

    @classmethod
    def of(cls, estimates: Array, wanted: Array, *, is_everything: bool = False) -> Self:
        """Measure the estimates. The interval takes the mean of their squared errors as normal."""
        squares = (estimates - wanted) ** 2
        mean, error = squares.mean(), squares.std() / np.sqrt(max(len(squares) - 1, 1))
        radius = 0 if is_everything else Z_95 * error
        interval = float(np.sqrt(max(mean - radius, 0))), float(np.sqrt(mean + radius))
        return cls(float(np.sqrt(mean)), interval, float(wanted.std()))

    @property
    def r2(self) -> float:
        """The share of the variance that the estimates explain."""
        return self._explained(self.rmse)

    @property
    def r2_interval(self) -> tuple[float, float]:
        low, high = self.rmse_interval
        return self._explained(high), self._explained(low)

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "rmse_interval": list(self.rmse_interval), "r2": self.r2}

    def __str__(self) -> str:
        low, high = map(amount, self.rmse_interval)
        return amount(self.rmse) + (f" (95% interval {low} to {high})" if low != high else "")

    def _explained(self, rmse: float) -> float:
        return 1 - (rmse / self.constant_rmse) ** 2 if self.constant_rmse else float(rmse == 0)


@dataclass(frozen=True)
class RuleResiduals:
    """Holds how many rows one leaf decides, and how far it is off on them."""

    node: int
    rows: int
    share: float
    residuals: Residuals | None
    bias: float  # the mean by which the rule lies above the model

    @property
    def squared_error(self) -> float:
        return self.rows * self.residuals.rmse**2 if self.residuals else 0.0

    def to_dict(self) -> dict[str, Any]:
        rmse = self.residuals and self.residuals.rmse
        return {"rows": self.rows, "share": self.share, "rmse": rmse, "bias": self.bias}

    def __str__(self) -> str:
        if self.residuals is None:
            return "no rows"
        return f"{percent(self.share):>5} of rows, RMSE {amount(self.residuals.rmse)}"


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
    if lacking := len(estimates) - len(rows):
        description += f", without {counted(lacking, 'row')} that the rules give no number"
    return rows, description
