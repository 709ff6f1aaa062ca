"""Checks that what a reader built gives the run-time's own numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import pandas as pd

from ...core.arrays import Array, Indices
from ..graph import FUNCTIONS, Step, UnreadableModel
from .builder import Builder
from .elements import Choice, Element, Lookup
from .sums import TreeSum

_ROUNDING = 2.0**-24  # of one float32 operation
_SMOOTH_ROUNDING = 1e-8  # run-times approximate sigmoid, tanh and exp
_DEVIATIONS = 200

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
    """Computes every unit on some rows, with the rounding noise that a float32 run-time adds."""

    def __init__(self, builder: Builder, frame: pd.DataFrame) -> None:
        self._builder = builder
        self._units = np.zeros((len(frame), builder.starts[-1]))
        self._variance = np.zeros_like(self._units)
        self._units[:, : builder.inputs.size] = builder.inputs.encode(frame)
        for layer, start, end in zip(
            builder.layers, builder.starts, builder.starts[1:], strict=False
        ):
            if isinstance(layer, TreeSum):  # its error is a bound, so it gets no further margin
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
        if run.size != read.size or not (abs(read - run.reshape(read.shape)) <= tolerance).all():
            raise UnreadableModel(f"as read, {name} does not give the model's own outputs")

    def require_same_classes(self, answer: Lookup, given: Indices) -> None:
        """Raise UnreadableModel unless each given class has the top score, but for rounding."""
        assert isinstance(answer.key, Choice)
        scores, tolerance = self._with_tolerance(answer.key.scores)
        may_win = scores + tolerance >= (scores - tolerance).max(axis=1, keepdims=True)
        if not (may_win & (answer.values == given[:, None])).any(axis=1).all():
            raise UnreadableModel("as read, it does not give the model's own classes")

    def _with_tolerance(self, elements: Sequence[Element]) -> tuple[Array, Array]:
        step = self._builder.stack(elements)
        return step.sums(self._units), _DEVIATIONS * np.sqrt(self._of_sums(step)) + 1e-7

    def _of_sums(self, step: Step) -> Array:
        """Return the variance of a step's sums: that of its sources, and its own rounding."""
        size = abs(self._units[:, step.sources]) @ abs(step.weights) + abs(step.bias)
        return self._variance[:, step.sources] @ step.weights**2 + (_ROUNDING * size) ** 2

    def _after_function(self, layer: Step, values: Array) -> Array:
        variance = self._of_sums(layer)
        if layer.function == "logsumexp":
            return np.broadcast_to(variance.max(axis=1, keepdims=True), variance.shape)
        # The noise is scaled by the function's slope across all that the noise can reach.
        sums, reach = layer.sums(self._units), _DEVIATIONS * np.sqrt(variance)
        with np.errstate(over="ignore", invalid="ignore"):
            moves = [
                abs(FUNCTIONS[layer.function](sums + side * reach) - values) for side in (-1, 1)
            ]
        own = 0 if layer.function == "relu" else _SMOOTH_ROUNDING
        return np.asarray((np.maximum(*moves) / _DEVIATIONS) ** 2 + own**2)
