"""A dense network as float64 weights, whatever it was read from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from ..core.activations import ACTIVATIONS, Activation
from ..core.arrays import Array
from ..core.errors import ModelError


class UnreadableLayer(ModelError):
    """The model answers queries, but its weights are not those of a dense network."""


@dataclass(frozen=True, eq=False)
class Layer:
    weights: Array  # a row per input
    bias: Array
    activation: Activation
    name: str = ""  # of the activation, where the model's file has one


@dataclass(frozen=True, eq=False)
class Network:
    """The last layer has no activation. Its largest output wins, or a single one if above 0."""

    layers: tuple[Layer, ...]

    @property
    def is_piecewise_linear(self) -> bool:
        return all(layer.activation in ("relu", "none") for layer in self.layers)

    def negated(self) -> "Network":
        *hidden, last = self.layers
        return Network((*hidden, Layer(-last.weights, -last.bias, "none")))

    def outputs(self, rows: npt.NDArray[Any]) -> Array:
        for layer in self.layers:
            rows = ACTIVATIONS[layer.activation](rows @ layer.weights + layer.bias)
        return rows

    def reading(self, positions: npt.NDArray[np.intp], width: int) -> "Network":
        """The same network, taking its inputs from these positions of a wider row."""
        first, *rest = self.layers
        weights = np.zeros((width, len(first.bias)))
        weights[positions] = first.weights
        return Network((Layer(weights, first.bias, first.activation), *rest))

    def scores(self, rows: npt.NDArray[Any]) -> Array:
        """One per class."""
        outputs = self.outputs(rows)
        return np.hstack([0 * outputs, outputs]) if outputs.shape[1] == 1 else outputs


class NetworkBuilder:
    """Folds each run of linear steps into one layer."""

    def __init__(self, inputs: int) -> None:
        self._layers: list[Layer] = []
        self._weights: Array | None = None  # None until there is a linear step
        self._bias = np.zeros(inputs)

    @property
    def width(self) -> int:
        return len(self._bias)

    def linear(self, weights: npt.ArrayLike, bias: npt.ArrayLike = 0) -> None:
        weights = np.asarray(weights, np.float64)
        self._weights = weights if self._weights is None else self._weights @ weights
        self._bias = self._bias @ weights + np.asarray(bias, np.float64)

    def probed(self, images: npt.ArrayLike) -> None:
        """A linear step, given by what it makes of `basis`."""
        images = np.asarray(images, np.float64)
        self.linear(images[1:] - images[0], images[0])

    def basis(self) -> Array:
        """Zero, and each unit vector."""
        return np.eye(self.width + 1, self.width, -1)

    def activate(self, activation: Activation, name: str = "") -> None:
        weights = np.eye(self.width) if self._weights is None else self._weights
        if not (np.isfinite(weights).all() and np.isfinite(self._bias).all()):
            raise UnreadableLayer("some of the weights are not finite")
        self._layers.append(Layer(weights, self._bias, activation, name))
        self._weights, self._bias = None, np.zeros(self.width)

    def finish(self) -> Network:
        last = self._layers[-1] if self._layers and self._weights is None else None
        if last and last.activation == "sigmoid" and self.width == 1:  # a probability
            return Network((*self._layers[:-1], Layer(last.weights, last.bias, "none")))
        self.activate("none")
        return Network(tuple(self._layers))


def require_same(read: Array, run: npt.ArrayLike) -> None:
    """Weights are trusted only once they give what the model's own run-time gives."""
    run = np.asarray(run, np.float64)
    tolerance = 1e-3 * max(1.0, np.abs(read).max())
    if run.size != read.size or not np.allclose(read.ravel(), run.ravel(), rtol=0, atol=tolerance):
        raise UnreadableLayer("the layers as read do not give the model's own outputs")
