"""Checks that what a reader built gives the run-time's own numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import pandas as pd

from ...core.arrays import Array, Indices, Mask
from ...core.effort import heed_time
from ..curves import LINE, PRODUCT, RELU, Unknown
from ..graph import Step, UnreadableModel
from ..matrices import dense
from ..points import to_matrix
from .builder import Builder
from .elements import Choice, Element, Lookup
from .sums import TreeSum

_ROUNDING = 2.0**-24  # of one float32 operation
_SMOOTH_ROUNDING = 1e-8  # run-times approximate curves
_DEVIATIONS, _DEVIATIONS_OF_A_TEST = 200, 20
_LEAST_FITTING = 0.9  # of the rows, however many are close calls

Witnessed = tuple[str, Sequence[Element], npt.ArrayLike]
"""A value's name, the symbols that stand for it, and the run-time's numbers for some rows."""


@dataclass(frozen=True)
class Reading:
    """Holds what a reader made of a model.

    `scores` and `label` stand for the run-time's outputs, or say why they could not be read.
    `witness` runs the real model on a typed frame, and returns each value that it can show.
    """

    builder: Builder
    scores: Sequence[Element] | UnreadableModel
    label: Element | UnreadableModel
    witness: Callable[[pd.DataFrame], list[Witnessed]]


class Evaluation:
    """Computes every unit on some rows, with the rounding noise that a float32 run-time adds.

    A row on which that noise may send a tree the other way is not held against the run-time.
    """

    def __init__(self, builder: Builder, frame: pd.DataFrame) -> None:
        self._builder, self._points = builder, to_matrix(frame, builder.inputs.features)
        self._inputs = builder.inputs.encode(self._points)
        self._units, self._variance = np.zeros((2, 0, len(frame)))  # after the inputs, by unit
        self._is_close = np.zeros((len(frame), 1), np.bool_)

    def _catch_up(self) -> None:
        """Compute the layers that the builder has added, since it makes some only when needed."""
        builder, done = self._builder, len(self._units)
        starts = np.subtract(builder.starts, builder.inputs.size).tolist()
        if more := starts[-1] - done:
            self._units, self._variance = (
                np.pad(each, [(0, more), (0, 0)]) for each in (self._units, self._variance)
            )
        for layer, start, end in zip(builder.layers, starts, starts[1:], strict=False):
            if start >= done:
                heed_time()
                with np.errstate(over="ignore"):
                    self._units[start:end], self._variance[start:end] = self._run(layer)

    def _run(self, layer: Step | TreeSum) -> tuple[Array, Array]:
        """Return a layer's units and their variance."""
        first = self._builder.inputs.size
        if isinstance(layer, TreeSum):  # its error is a bound, so it gets no further margin
            self._note_close_calls(layer)
            tested = self._units[[unit - first for unit in layer.tested]]
            values, error = layer.with_error(np.hstack([self._points, tested.T]))
            return values.T, (error.T / _DEVIATIONS) ** 2
        if layer.function == PRODUCT:
            factors, variance = (
                self._units[layer.factors - first],
                self._variance[layer.factors - first],
            )
            values = factors.prod(axis=0)
            return values, (variance * factors[::-1] ** 2).sum(axis=0) + (_ROUNDING * values) ** 2
        sums, variance = self._sums(layer)
        values = layer.function(sums.T).T
        if layer.function == LINE:
            return values, variance
        own = (layer.function != RELU) * _SMOOTH_ROUNDING * np.maximum(abs(values), 1)
        if isinstance(layer.function, Unknown):
            return values, own**2
        # The noise is scaled by the function's slope across all that the noise can reach.
        reach = _DEVIATIONS * np.sqrt(variance)
        with np.errstate(invalid="ignore"):
            moves = [abs(layer.function(sums + side * reach) - values) for side in (-1, 1)]
            return values, (np.fmax(*moves) / _DEVIATIONS) ** 2 + own**2

    def require_same(self, name: str, elements: Sequence[Element], run: npt.ArrayLike) -> None:
        """Raise UnreadableModel unless the elements have the values that the run-time gave."""
        read, tolerance = self.with_tolerance(elements)
        run = np.asarray(run, np.float64)
        if run.size != read.size or not self._holds(
            abs(read - run.reshape(read.shape)) <= tolerance
        ):
            raise UnreadableModel(f"as read, {name} does not give the model's own outputs")

    def require_same_classes(self, answer: Lookup, given: Indices) -> None:
        """Raise UnreadableModel unless each given class has the top score, but for rounding."""
        assert isinstance(answer.key, Choice)
        scores, tolerance = self.with_tolerance(answer.key.scores)
        may_win = scores + tolerance >= (scores - tolerance).max(axis=1, keepdims=True)
        if not self._holds((may_win & (answer.values == given[:, None])).any(axis=1)[:, None]):
            raise UnreadableModel("as read, it does not give the model's own classes")

    def _holds(self, fits: Mask) -> bool:
        return bool((fits | self._is_close).all() and fits.all(axis=1).mean() >= _LEAST_FITTING)

    def _note_close_calls(self, trees: TreeSum) -> None:
        for at, unit in enumerate(trees.tested, len(trees.inputs.features)):
            cuts = np.sort([test.threshold for test in trees.forest.tests if test.column == at])
            own = unit - trees.inputs.size
            reach = _DEVIATIONS_OF_A_TEST * np.sqrt(self._variance[own])
            first, last = np.searchsorted(cuts, self._units[own] + np.array([-reach, reach]))
            self._is_close[:, 0] |= first < last

    def with_tolerance(self, elements: Sequence[Element]) -> tuple[Array, Array]:
        """Return the elements' values by row, and how far rounding may move them."""
        step = self._builder.stack(elements)
        self._catch_up()
        sums, variance = self._sums(step)
        return sums.T, _DEVIATIONS * np.sqrt(variance.T) + 1e-7

    def _sums(self, step: Step) -> tuple[Array, Array]:
        """Return a step's sums, and their variance: that of its sources, and its own rounding."""
        first, bias = self._builder.inputs.size, step.bias[:, None]
        count = int(step.sources.searchsorted(first))
        on_inputs, on_units = (
            step.weights[:count],
            (step.weights[count:] if count else step.weights).T,
        )
        inputs, later = self._inputs[:, step.sources[:count]], step.sources[count:] - first
        units = self._units[later]
        size = dense(abs(inputs) @ abs(on_inputs)).T + abs(on_units) @ abs(units) + abs(bias)
        variance = on_units**2 @ self._variance[later] + (_ROUNDING * size) ** 2
        return dense(inputs @ on_inputs).T + on_units @ units + bias, variance
