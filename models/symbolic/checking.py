"""Checks that what a reader built gives the run-time's own numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import pandas as pd

from ...core.arrays import Array, Indices, Mask
from ..curves import LINE, PRODUCT, RELU, Unknown
from ..graph import Step, UnreadableModel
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
        self._builder, self._layers_done = builder, 0
        self._units = builder.inputs.encode(frame)
        self._variance = np.zeros_like(self._units)
        self._is_close = np.zeros((len(frame), 1), np.bool_)

    def _catch_up(self) -> None:
        """Compute the layers that the builder has added, since it makes some only when needed."""
        builder, done = self._builder, self._layers_done
        more = [(0, 0), (0, builder.starts[-1] - self._units.shape[1])]
        if more[1][1]:
            self._units, self._variance = np.pad(self._units, more), np.pad(self._variance, more)
        self._layers_done, starts = len(builder.layers), builder.starts[done:]
        for layer, start, end in zip(builder.layers[done:], starts, starts[1:], strict=False):
            if isinstance(layer, TreeSum):  # its error is a bound, so it gets no further margin
                self._note_close_calls(layer)
                self._units[:, start:end], error = layer.with_error(self._units)
                self._variance[:, start:end] = (error / _DEVIATIONS) ** 2
                continue
            with np.errstate(over="ignore"):
                self._units[:, start:end] = layer.run(self._units)
            self._variance[:, start:end] = self._after_function(layer, self._units[:, start:end])

    def require_same(self, name: str, elements: Sequence[Element], run: npt.ArrayLike) -> None:
        """Raise UnreadableModel unless the elements have the values that the run-time gave."""
        read, tolerance = self._with_tolerance(elements)
        run = np.asarray(run, np.float64)
        if run.size != read.size or not self._holds(
            abs(read - run.reshape(read.shape)) <= tolerance
        ):
            raise UnreadableModel(f"as read, {name} does not give the model's own outputs")

    def require_same_classes(self, answer: Lookup, given: Indices) -> None:
        """Raise UnreadableModel unless each given class has the top score, but for rounding."""
        assert isinstance(answer.key, Choice)
        scores, tolerance = self._with_tolerance(answer.key.scores)
        may_win = scores + tolerance >= (scores - tolerance).max(axis=1, keepdims=True)
        if not self._holds((may_win & (answer.values == given[:, None])).any(axis=1)[:, None]):
            raise UnreadableModel("as read, it does not give the model's own classes")

    def _holds(self, fits: Mask) -> bool:
        return bool((fits | self._is_close).all() and fits.all(axis=1).mean() >= _LEAST_FITTING)

    def _note_close_calls(self, trees: TreeSum) -> None:
        for at, unit in enumerate(trees.tested, len(trees.inputs.features)):
            cuts = np.sort([test.threshold for test in trees.forest.tests if test.column == at])
            reach = _DEVIATIONS_OF_A_TEST * np.sqrt(self._variance[:, unit])
            first, last = np.searchsorted(cuts, self._units[:, unit] + np.array([-reach, reach]))
            self._is_close[:, 0] |= first < last

    def _with_tolerance(self, elements: Sequence[Element]) -> tuple[Array, Array]:
        step = self._builder.stack(elements)
        self._catch_up()
        return step.sums(self._units), _DEVIATIONS * np.sqrt(self._of_sums(step)) + 1e-7

    def _of_sums(self, step: Step) -> Array:
        """Return the variance of a step's sums: that of its sources, and its own rounding."""
        size = abs(self._units[:, step.sources]) @ abs(step.weights) + abs(step.bias)
        return self._variance[:, step.sources] @ step.weights**2 + (_ROUNDING * size) ** 2

    def _after_function(self, layer: Step, values: Array) -> Array:
        if layer.function == PRODUCT:
            factors, own = self._units[:, layer.factors], (_ROUNDING * values) ** 2
            return np.asarray(
                (self._variance[:, layer.factors] * factors[:, ::-1] ** 2).sum(axis=1) + own
            )
        variance = self._of_sums(layer)
        if layer.function == LINE:
            return variance
        own = (layer.function != RELU) * _SMOOTH_ROUNDING * np.maximum(abs(values), 1)
        if isinstance(layer.function, Unknown):
            return np.asarray(own**2)
        # The noise is scaled by the function's slope across all that the noise can reach.
        sums, reach = layer.sums(self._units), _DEVIATIONS * np.sqrt(variance)
        with np.errstate(over="ignore", invalid="ignore"):
            moves = [abs(layer.function(sums + side * reach) - values) for side in (-1, 1)]
            return np.asarray((np.fmax(*moves) / _DEVIATIONS) ** 2 + own**2)
