"""A plain stack of dense layers, for the methods that walk through a network layer by layer."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import numpy.typing as npt

from ..core.activations import ACTIVATIONS, Activation
from ..core.arrays import Array, Indices
from .graph import Graph, Step, UnreadableModel
from .matrices import dense


@dataclass(frozen=True, eq=False)
class Layer:
    """Holds a dense layer's weights, with a row for each input. `name` is for messages."""

    weights: Array
    bias: Array
    activation: Activation
    name: str = ""


@dataclass(frozen=True, eq=False)
class Network:
    """Holds dense layers, of which the last has no activation.

    Its largest output wins, or a single one if it is above 0. `classes` holds the position of each
    outcome among the classes of the model that it was read from.
    """

    layers: tuple[Layer, ...]
    classes: tuple[int, ...] = ()

    @classmethod
    def of(cls, graph: Graph) -> "Network":
        """Stack a graph's layers by depth. Raises UnreadableModel if one skips a depth."""
        if graph.forest is not None:
            raise UnreadableModel("it is made of trees, and not of layers")
        depths, levels = np.zeros(graph.inputs.size, np.intp), dict[int, list[Step]]()
        for step in graph.layers:
            depth = int(depths[step.sources].max()) + 1
            depths = np.append(depths, np.full(len(step.bias), depth))
            levels.setdefault(depth, []).append(step)
        output = graph.output
        if len(graph.classes) == 2:
            output = replace(output, weights=output.weights[:, 1:], bias=output.bias[1:])
        stack = [*(levels[depth] for depth in sorted(levels)), [output]]
        layers = (_dense(steps, np.flatnonzero(depths == at)) for at, steps in enumerate(stack))
        return cls(tuple(layers), graph.classes)

    @property
    def is_piecewise_linear(self) -> bool:
        return all(layer.activation in ("relu", "none") for layer in self.layers)

    def outputs(self, rows: npt.NDArray[Any]) -> Array:
        """Return the last layer's values for each row."""
        for layer in self.layers:
            rows = ACTIVATIONS[layer.activation](rows @ layer.weights + layer.bias)
        return rows

    def scores(self, rows: npt.NDArray[Any]) -> Array:
        """Return the outputs, with a 0 before a single one so that each outcome has a score."""
        outputs = self.outputs(rows)
        return np.hstack([0 * outputs, outputs]) if outputs.shape[1] == 1 else outputs


def _dense(steps: list[Step], below: Indices) -> Layer:
    """Join the steps of one depth into a layer over the units `below` them."""
    first, parts = steps[0], []
    for step in steps:
        name = f"the layer {step.name}" if step.name else "the output"
        if not np.isin(step.sources, below).all():
            raise UnreadableModel(f"{name} reads across an activation, as a skip connection does")
        if step.function != first.function:
            raise UnreadableModel(f"{name} stands beside a layer with another activation")
        parts.append(np.zeros((len(below), len(step.bias))))
        parts[-1][np.searchsorted(below, step.sources)] = dense(step.weights)
    if (activation := first.function.name) not in ACTIVATIONS:
        raise UnreadableModel(f"the layer {first.name} is not a ReLU, a sigmoid or a tanh")
    return Layer(
        np.hstack(parts),
        np.hstack([step.bias for step in steps]),
        activation,
        first.name,
    )


def with_score_per_class(network: Network) -> Network:
    """Put an output that is always 0 before a single one, so that the largest always wins."""
    *hidden, last = network.layers
    if len(last.bias) > 1:
        return network
    padded = Layer(np.hstack([0 * last.weights, last.weights]), np.append(0, last.bias), "none")
    return Network((*hidden, padded))
