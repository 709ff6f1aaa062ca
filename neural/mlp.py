"""Trains a small multilayer perceptron with one logit, by full-batch gradient descent."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from scipy.special import expit

from ..core.activations import ACTIVATIONS, Activation
from ..core.arrays import Array
from ..core.onnx_metadata import store_metadata

_SLOPES: dict[Activation, Callable[[Array], Any]] = {  # in terms of the unit's output
    "relu": lambda output: output > 0,
    "sigmoid": lambda output: output * (1 - output),
    "tanh": lambda output: 1 - output**2,
}


class Layer(NamedTuple):
    """Holds one layer's weights, with a row for each of its inputs."""

    weights: Array
    bias: Array
    activation: Activation


def random_layers(sizes: Sequence[int], activation: Activation, seed: int) -> list[Layer]:
    """Return untrained layers. `sizes` counts the inputs, each layer's units and the outputs."""
    rng, last = np.random.default_rng(seed), len(sizes) - 2
    bias = 0.1 if activation == "relu" else 0.0  # or no unit is active on the input of zeros
    return [
        Layer(
            rng.normal(0, fan_in**-0.5, (fan_in, fan_out)),
            np.full(fan_out, bias),
            "none" if depth == last else activation,
        )
        for depth, (fan_in, fan_out) in enumerate(pairwise(sizes))
    ]


def gradients(layers: Sequence[Layer], rows: Array, labels: Array) -> list[tuple[Array, Array]]:
    """Return the gradient of the mean cross-entropy for each layer's weights and bias."""
    values = [rows]
    for layer in layers:
        values.append(ACTIVATIONS[layer.activation](values[-1] @ layer.weights + layer.bias))
    error, found = (expit(values[-1]) - labels[:, None]) / len(rows), []
    for depth, layer in reversed(list(enumerate(layers))):
        found.append((values[depth].T @ error, error.sum(axis=0)))
        if depth:
            slope = _SLOPES[layers[depth - 1].activation](values[depth])
            error = error @ layer.weights.T * slope
    return found[::-1]


def fit(
    layers: Sequence[Layer], rows: Array, labels: Array, *, epochs: int, rate: float, l1: float
) -> None:
    """Train the layers in place.

    `l1` shrinks weights to exactly zero, which makes a network likelier to equal its formula.
    """
    for _ in range(epochs):
        for layer, (weights, bias) in zip(layers, gradients(layers, rows, labels), strict=True):
            moved = layer.weights - rate * weights
            layer.weights[:] = moved - np.clip(moved, -rate * l1, rate * l1)
            layer.bias[:] -= rate * bias


def to_onnx(layers: Sequence[Layer], names: Sequence[str] | None = None) -> onnx.ModelProto:
    """Return the network as ONNX. With `names`, it records them as its Boolean inputs."""
    nodes, tensors, value = [], [], "x"
    for depth, layer in enumerate(layers):
        for name, array in ((f"w{depth}", layer.weights), (f"b{depth}", layer.bias)):
            tensors.append(numpy_helper.from_array(array.astype(np.float32), name))
        nodes.append(
            helper.make_node("Gemm", [value, f"w{depth}", f"b{depth}"], [value := f"z{depth}"])
        )
        if layer.activation != "none":
            nodes.append(
                helper.make_node(layer.activation.title(), [value], [value := f"a{depth}"])
            )
    sizes = {"x": len(layers[0].weights), value: len(layers[-1].bias)}
    first, last = (
        helper.make_tensor_value_info(n, TensorProto.FLOAT, ["rows", s]) for n, s in sizes.items()
    )
    graph = helper.make_graph(nodes, "mlp", [first], [last], tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    if names is not None:
        store_metadata(model, names=list(names), booleans=list(names))
    return model
