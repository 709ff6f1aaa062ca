"""A card while it is searched: its lines with real weights, and how to fit those."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ...core.arrays import Array, Indices
from .bins import Binned, Literal
from .losses import Derivatives, Floats, Loss

RIDGE = 1e-6  # keeps the weights finite where a line makes no error
_HALVINGS = 5
_LONGEST_STEP = 12


class Line(NamedTuple):
    """Adds its weight to one total where all its literals hold. Without any it is a constant.

    A slope adds its weight times a column instead or, if `side` is 1 or -1, times the amount by
    which that lies above or below `knot`. The column is taken in the units of `spread`.
    """

    total: int
    literals: tuple[Literal, ...] = ()
    column: int | None = None
    side: int = 0
    knot: float = 0.0
    spread: float = 1.0

    @property
    def conditions(self) -> int:
        return len(self.literals) if self.column is None else 1 + abs(self.side)

    def values(self, binned: Binned) -> Floats:
        """Return what the weight is multiplied by on each row."""
        if self.column is None:
            return binned.passing(self.literals).astype(np.float32)
        # Moving a plain slope's zero to its knot only changes the constant, and helps float32.
        centred = self.units(binned) - (0 if self.side else self.knot)
        return (centred / self.spread).astype(np.float32)

    def units(self, binned: Binned) -> Array:
        """Return how many units of its column a slope counts on each row."""
        cells = binned.rows[:, self.column]
        return np.fmax(self.side * (cells - self.knot), 0) if self.side else np.nan_to_num(cells)


@dataclass(frozen=True)
class Card:
    """Holds lines with their weights and their values on some rows. The constants come first."""

    binned: Binned
    loss: Loss
    lines: tuple[Line, ...]
    weights: Array
    values: Floats

    @classmethod
    def of(cls, binned: Binned, loss: Loss, lines: tuple[Line, ...], weights: Array) -> Self:
        return cls(binned, loss, lines, weights, np.array([line.values(binned) for line in lines]))

    @classmethod
    def empty(cls, binned: Binned, loss: Loss) -> Self:
        constants = tuple(map(Line, range(len(loss.wanted))))
        return cls.of(binned, loss, constants, np.zeros(len(constants))).fitted(4)

    @property
    def constants(self) -> int:
        return len(self.loss.wanted)

    @cached_property
    def sizes(self) -> Indices:
        return np.array([line.conditions for line in self.lines])

    @property
    def conditions(self) -> int:
        return int(self.sizes.sum())

    @cached_property
    def owners(self) -> Indices:
        """The total that each line adds to."""
        return np.array([line.total for line in self.lines])

    @cached_property
    def totals(self) -> Floats:
        return np.asarray(self.by_total(self.weights).astype(np.float32) @ self.values)

    def by_total(self, weights: Array) -> Array:
        """Return a row of weights for each total, with 0 for the lines of the others."""
        return np.asarray(weights * (self.owners == np.arange(self.constants)[:, None]))

    def in_own_units(self) -> Array:
        """Return the lines' values, with each slope's as it will be printed."""
        values = self.values.astype(np.float64)
        for own, line in zip(values, self.lines, strict=True):
            if line.column is not None:
                own[:] = line.units(self.binned)
        return values

    @cached_property
    def errors(self) -> float:
        return self.loss.errors(self.totals)

    @cached_property
    def cost(self) -> float:
        return self.loss(self.totals) + RIDGE / 2 * float(self.weights @ self.weights)

    @cached_property
    def derivatives(self) -> Derivatives:
        return self.loss.derivatives(self.totals)

    @cached_property
    def inverse_hessian(self) -> Array:
        hessian = self.derivatives.hessian(self.values, self.owners, self.values, self.owners)
        return np.asarray(np.linalg.inv(hessian + RIDGE * np.eye(len(hessian))), np.float64)

    @cached_property
    def newton_step(self) -> Array:
        pulls = self.pulls_on(self.values, self.owners) - RIDGE * self.weights
        return np.asarray(self.inverse_hessian @ pulls)

    def pulls_on(self, values: Floats, owners: Indices) -> Floats:
        """Return how fast the loss falls with the weight of each of these columns."""
        return np.asarray((values @ self.derivatives.pulls.T)[np.arange(len(owners)), owners])

    def fitted(self, steps: int = 1) -> Self:
        """Take Newton steps, each as short as it must be to lower the cost."""
        step = self.newton_step / max(1, abs(self.newton_step).max() / _LONGEST_STEP)
        for halvings in range(_HALVINGS):
            if (moved := replace(self, weights=self.weights + step / 2**halvings)).cost < self.cost:
                return moved.fitted(steps - 1) if steps > 1 else moved
        return self

    def with_line(self, line: Line) -> Self:
        values = np.vstack([self.values, line.values(self.binned)])
        weights = np.append(self.weights, 0)
        return replace(self, lines=(*self.lines, line), weights=weights, values=values)

    def without(self, at: int) -> Self:
        lines = self.lines[:at] + self.lines[at + 1 :]
        values = np.delete(self.values, at, axis=0)
        return replace(self, lines=lines, weights=np.delete(self.weights, at), values=values)

    def making_up_for(self, at: int) -> Self:
        """Drop a line, and move the other weights to do its work as far as they can."""
        coupling = self.inverse_hessian[at]
        moved = replace(self, weights=self.weights - self.weights[at] * coupling / coupling[at])
        return min(moved.without(at), self.without(at), key=lambda card: card.cost)

    @cached_property
    def worth(self) -> Array:
        """Estimates what dropping each line would cost."""
        return np.asarray(self.weights**2 / (2 * self.inverse_hessian.diagonal()))
