"""What a card's totals lose against the model, with the derivatives for Newton's method.

For classes the loss is the generalised cross-entropy of Zhang and Sabuncu (2018). With an exponent
near 0 it is the usual one, which is easy to minimise. Nearer to 1 it is bounded like a count of
errors, so a row that no short card can get right does not pull the card away from the others.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from ...core.arrays import Indices

Floats = npt.NDArray[np.float32]
_SURE = 25  # a lead beyond which nothing changes, and float32 would turn slow


class Derivatives(NamedTuple):
    """Holds, by total and row, which way the loss falls and how it bends.

    The Hessian of a row is the diagonal of `bends`, minus the outer product of any `shared`.
    """

    pulls: Floats
    bends: Floats
    shared: Floats | None = None

    @property
    def diagonal(self) -> Floats:
        return self.bends if self.shared is None else self.bends - self.shared**2

    def hessian(self, one: Floats, ones: Indices, other: Floats, others: Indices) -> Floats:
        """Return the Hessian between two sets of columns, which add to the given totals."""
        if self.shared is None:
            return (one * self.bends) @ other.T
        within = ((one * self.bends[ones]) @ other.T) * (ones[:, None] == others)
        return np.asarray(within - (one * self.shared[ones]) @ (other * self.shared[others]).T)


@dataclass(frozen=True)
class Loss:
    """Holds the wanted number, by total and row, and weights of the rows that add up to 1."""

    wanted: Floats
    weights: Floats
    exponent: float

    def by_row(self, totals: Floats) -> Floats:
        """Return each row's loss, without its weight."""
        return np.asarray((totals[0] - self.wanted[0]) ** 2 / 2)

    def derivatives(self, totals: Floats) -> Derivatives:
        return Derivatives(self.weights * (self.wanted - totals), self.weights[None])

    def errors(self, totals: npt.NDArray[np.floating]) -> float:
        """Return what the result is judged by: the squared error, or the share of wrong classes."""
        return float((totals[0] - self.wanted[0]) ** 2 @ self.weights)

    def __call__(self, totals: Floats) -> float:
        return float(self.by_row(totals) @ self.weights)


class TwoClassLoss(Loss):
    """Wants the chance of the second class, and has one total, which speaks for that class."""

    def by_row(self, totals: Floats) -> Floats:
        first, second, _ = self._powers(totals[0])
        return np.asarray((1 - first - self.wanted[0] * (second - first)) / self.exponent)

    def derivatives(self, totals: Floats) -> Derivatives:
        first, second, odds = self._powers(totals)
        rise, fall, against = self.wanted * second, (1 - self.wanted) * first, 1 / (1 + odds)
        bends = (1 - self.exponent) * self.weights * (rise + fall) * (odds * against) * against
        return Derivatives(self.weights * (rise - fall * odds) * against, bends)

    def errors(self, totals: npt.NDArray[np.floating]) -> float:
        return float(self.weights[(totals[0] >= 0) != self.wanted[0]].sum())

    def _powers(self, leads: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the chance of each class to the power of the exponent, and the odds."""
        odds = np.exp(leads := leads.clip(-_SURE, _SURE))
        first = np.exp(-self.exponent * np.log(1 + odds))
        return first, first * np.exp(self.exponent * leads), odds


class ManyClassLoss(Loss):
    """Wants the chance of each class, and has a total for each."""

    def by_row(self, totals: Floats) -> Floats:
        return np.asarray((1 - (self.wanted * self._powers(totals)[0]).sum(axis=0)) / self.exponent)

    def derivatives(self, totals: Floats) -> Derivatives:
        powers, chances = self._powers(totals)
        reached = self.weights * self.wanted * powers
        size = (1 - self.exponent) * (total := reached.sum(axis=0))
        return Derivatives(reached - total * chances, size * chances, np.sqrt(size) * chances)

    def errors(self, totals: npt.NDArray[np.floating]) -> float:
        return float(
            (1 - self.wanted[totals.argmax(axis=0), np.arange(len(self.weights))]) @ self.weights
        )

    def _powers(self, totals: Floats) -> tuple[Floats, Floats]:
        """Return the chance of each class to the power of the exponent, and as it is."""
        odds = np.exp(behind := np.maximum(totals - totals.max(axis=0), -_SURE))
        total = odds.sum(axis=0)
        return np.exp(self.exponent * (behind - np.log(total))), odds / total
