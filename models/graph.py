"""A model's arithmetic in one form, whichever framework it was read from.

A graph is a row of numbered *units*, made by four operators. The first ones encode the input, and
the next are sums of *trees*. Each layer appends more: a *curve* of *affine* sums of earlier units,
or *products* of two. All arithmetic is that of real numbers, with float64 weights.
"""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
import pandas as pd

from ..core.arrays import Array, Indices, Mask
from ..core.errors import ModelError
from ..logic.features import Category, Feature
from .curves import LINE, PRODUCT, Curve
from .forest import Forest
from .matrices import Entries, Matrix, dense, entries_of, of_entries
from .points import to_matrix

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
        self._is_category = np.array([isinstance(f, Category) for f in features], np.bool_)
        self._may_be_missing = np.array([f.or_missing for f in features], np.bool_)

    def of(self, column: int) -> Indices:
        """Return the units of one feature."""
        return np.arange(self.starts[column], self.starts[column + 1])

    def encode(self, points: Array) -> Matrix:
        """Return the units' values for rows in which a category is its position, and a gap NaN."""
        is_gap, values = np.isnan(points), np.nan_to_num(points)
        places = np.where(
            is_gap, self.starts[1:] - 1, self.starts[:-1] + self._is_category * values
        )
        values = np.where(is_gap, self._may_be_missing, np.where(self._is_category, 1, values))
        rows = np.repeat(np.arange(len(points)), points.shape[1])
        entries = Entries(rows, places.astype(np.intp).ravel(), values.ravel())
        return of_entries(entries, (len(points), self.size))


@dataclass(frozen=True, eq=False)
class Step:
    """Computes `function(units[sources] @ weights + bias)`. `name` is for messages.

    The run-time's own sums are at most `rounding` machine epsilons away, anywhere in the domain,
    and they lie between the two rows of `ends`. A PRODUCT multiplies the two sources that each
    column of the weights marks.
    """

    sources: Indices
    weights: Matrix
    bias: Array
    function: Curve = LINE
    name: str = ""
    rounding: Array | float = np.inf
    ends: Array | None = None

    @property
    def factors(self) -> Indices:
        """Return the two units that each product multiplies, as two rows."""
        return np.asarray(self.sources[entries_of(self.weights).rows].reshape(-1, 2).T)

    def sums(self, units: Array) -> Array:
        """Return what goes into the function, for each row of earlier units."""
        return np.asarray(units[:, self.sources] @ self.weights + self.bias)

    def weights_of(self, at: int) -> Array:
        """Return the weight of each source in one of the sums."""
        return dense(self.weights[:, [at]])[:, 0]

    def run(self, units: Array) -> Array:
        """Return the step's own units, for each row of earlier ones."""
        if self.function == PRODUCT:
            return np.asarray(units[:, self.factors].prod(axis=1))
        return self.function(self.sums(units))


@dataclass(frozen=True, eq=False)
class Graph:
    """Gives a score for each class. The largest wins, and of equal ones the first.

    `classes` holds, for each score, the position of its class among the model's. With two classes
    the first score is always 0. The outputs of a `forest` are the units that follow the inputs.
    `epsilon` is that of the coarsest float in which the run-time computes.

    The trees test the features, and then further columns that hold the values of the units
    `tested`. Those are units of a LINE, which may follow from other trees.
    """

    inputs: InputUnits
    layers: tuple[Step, ...]
    output: Step
    classes: tuple[int, ...]
    forest: Forest | None = None
    epsilon: float = FLOAT32_EPSILON
    tested: tuple[int, ...] = ()

    @cached_property
    def starts(self) -> list[int]:
        """Return the first unit of each layer, and then the number of all units."""
        first = self.inputs.size + (self.forest.outputs if self.forest else 0)
        return list(accumulate((len(layer.bias) for layer in self.layers), initial=first))

    def layer_of(self, unit: int) -> tuple[Step, int]:
        """Return the layer that computes a unit, and the unit's place in it."""
        at = bisect_right(self.starts, unit) - 1
        return self.layers[at], unit - self.starts[at]

    def depending_on(self, columns: Collection[int]) -> Mask:
        """Tell which units can change with any of these columns."""
        marks, count = np.zeros(self.starts[-1], np.bool_), len(self.inputs.features)
        for column in columns:
            marks[self.inputs.of(column)] = True
        for _ in range(self.passes):
            if forest := self.forest:
                changing = {*columns, *(count + at for at, u in enumerate(self.tested) if marks[u])}
                reads = np.array([test.column in changing for test in forest.tests] + [False])
                by_tree = np.logical_or.reduceat(reads[forest.test_of], np.sort(forest.roots))
                marks[self.inputs.size : self.starts[0]] = by_tree @ (forest.largest_leaves > 0)
            for layer, start, end in zip(self.layers, self.starts, self.starts[1:], strict=False):
                marks[start:end] = marks[layer.sources] @ abs(layer.weights) > 0
        return marks

    @property
    def passes(self) -> int:
        """Return how often trees and layers must be run in turn, for all units to be right."""
        return 1 + len({bisect_right(self.starts, unit) for unit in self.tested})

    @property
    def products_of_a_row(self) -> int:
        """Estimate the multiplications for one input, which has one unit of each column."""
        count, size = len(self.inputs.features), self.inputs.size
        return sum(
            min(step.weights.size, len(step.bias) * (count + int((step.sources >= size).sum())))
            for step in self.layers
        )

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
        tested = {test.column for test in tests if test.column < len(self.inputs.features)}
        return self.summed_columns | tested

    def units(self, frame: pd.DataFrame) -> Array:
        """Return the value of every unit, for each row of a typed frame."""
        units = np.zeros((len(frame), self.starts[-1]))
        units[:, : self.inputs.size] = dense(
            self.inputs.encode(points := to_matrix(frame, self.inputs.features))
        )
        for _ in range(self.passes):
            if self.forest is not None:
                tested = np.hstack([points, units[:, self.tested]])
                units[:, self.inputs.size : self.starts[0]] = self.forest.run(tested)
            for layer, start, end in zip(self.layers, self.starts, self.starts[1:], strict=False):
                units[:, start:end] = layer.run(units)
        return units

    def scores(self, frame: pd.DataFrame) -> Array:
        """Return the scores of each row of a typed frame."""
        return self.output.run(self.units(frame))

    def predict(self, frame: pd.DataFrame) -> Indices:
        """Return the position of each row's class."""
        return np.asarray(np.take(self.classes, self.scores(frame).argmax(axis=1)))
