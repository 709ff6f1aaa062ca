"""A model's arithmetic in one form, whichever framework it was read from.

A graph is a row of numbered *units*. The first ones encode the input, and each layer appends more,
computed from any earlier ones. All arithmetic is that of real numbers, with float64 weights.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from ..core.activations import ACTIVATIONS, Activation
from ..core.arrays import Array, Indices
from ..core.errors import ModelError
from ..logic.features import Category, Feature
from .forest import Forest
from .points import to_matrix

Function = Activation | Literal["exp", "logsumexp", "clip"]
"""The last three are read only at the end of a model, where the decision removes them."""

FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    **{str(name): function for name, function in ACTIVATIONS.items()},
    "exp": np.exp,
    "logsumexp": lambda z: np.broadcast_to(logsumexp(z, axis=1, keepdims=True), z.shape),
    "clip": lambda z: np.clip(z, 0, 1),
}

FLOAT32_EPSILON, FLOAT64_EPSILON = 2.0**-23, 2.0**-52


class UnreadableModel(ModelError):
    """The model answers queries, but holds a step that its reader does not know."""


class NoWeights(UnreadableModel):
    """The model is known only by its answers, as a plain function is."""


class InputUnits:
    """Encodes rows as the first units of a graph.

    A number or a Boolean is one unit, which is 0 where the value is missing. A category has a unit
    for each of its values. A feature that may be missing has one more, which says so.
    """

    def __init__(self, features: Sequence[Feature]) -> None:
        self.features = tuple(features)
        sizes = [len(f.values or ()) if isinstance(f, Category) else 1 for f in features]
        self.starts = np.cumsum(
            [0, *np.add(sizes, [f.or_missing for f in features])], dtype=np.intp
        )
        self.size = int(self.starts[-1])

    def of(self, column: int) -> Indices:
        """Return the units of one feature."""
        return np.arange(self.starts[column], self.starts[column + 1])

    def encode(self, frame: pd.DataFrame) -> Array:
        """Return the units' values for each row of a typed frame."""
        units = np.zeros((len(frame), self.size))
        for feature, start, end in zip(self.features, self.starts, self.starts[1:], strict=False):
            column = frame[feature.name]
            if isinstance(feature, Category):
                codes = column.cat.set_categories(feature.values or ()).cat.codes.to_numpy()
                units[codes >= 0, start + codes[codes >= 0].astype(np.intp)] = 1
            else:
                units[:, start] = column.fillna(0)
            if feature.or_missing:
                units[:, end - 1] = column.isna()
        return units


@dataclass(frozen=True, eq=False)
class Step:
    """Computes `function(units[sources] @ weights + bias)`. `name` is for messages.

    The run-time's own sums are at most `rounding` machine epsilons away, anywhere in the domain.
    """

    sources: Indices
    weights: Array
    bias: Array
    function: Function = "none"
    name: str = ""
    rounding: Array | float = np.inf

    def sums(self, units: Array) -> Array:
        """Return what goes into the function, for each row of earlier units."""
        return units[:, self.sources] @ self.weights + self.bias

    def run(self, units: Array) -> Array:
        """Return the step's own units, for each row of earlier ones."""
        return FUNCTIONS[self.function](self.sums(units))


@dataclass(frozen=True, eq=False)
class Graph:
    """Gives a score for each class. The largest wins, and of equal ones the first.

    `classes` holds, for each score, the position of its class among the model's. With two classes
    the first score is always 0. The outputs of a `forest` are the units that follow the inputs.
    `epsilon` is that of the coarsest float in which the run-time computes.
    """

    inputs: InputUnits
    layers: tuple[Step, ...]
    output: Step
    classes: tuple[int, ...]
    forest: Forest | None = None
    epsilon: float = FLOAT32_EPSILON

    @property
    def rounding(self) -> Array:
        """Return, for each score, how far the run-time's rounding can move it in the domain."""
        epsilons = np.broadcast_to(self.output.rounding, self.output.bias.shape)
        return self.epsilon * np.where(np.isnan(epsilons), np.inf, epsilons)

    @property
    def summed_columns(self) -> set[int]:
        """Return the columns that go into a weighted sum."""
        units = np.concatenate([step.sources for step in (*self.layers, self.output)])
        own = units[units < self.inputs.size]
        return set((np.searchsorted(self.inputs.starts, own, side="right") - 1).tolist())

    @property
    def read_columns(self) -> set[int]:
        """Return the columns that any weight or tree reads."""
        tests = self.forest.tests if self.forest else ()
        return self.summed_columns | {test.column for test in tests}

    def units(self, frame: pd.DataFrame) -> Array:
        """Return the value of every unit, for each row of a typed frame."""
        units = self.inputs.encode(frame)
        if self.forest is not None:
            units = np.hstack([units, self.forest.run(to_matrix(frame, self.inputs.features))])
        for layer in self.layers:
            units = np.hstack([units, layer.run(units)])
        return units

    def scores(self, frame: pd.DataFrame) -> Array:
        """Return the scores of each row of a typed frame."""
        return self.output.run(self.units(frame))

    def predict(self, frame: pd.DataFrame) -> Indices:
        """Return the position of each row's class."""
        return np.asarray(np.take(self.classes, self.scores(frame).argmax(axis=1)))
