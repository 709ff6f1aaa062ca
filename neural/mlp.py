"""A small network of our own: full-batch gradient descent on the cross-entropy of one logit."""

import json
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ..core.arrays import Array
from ..models.layers import ACTIVATIONS, Activation, Layer, Network, sigmoid
from ..models.onnx_graph import METADATA_KEY, METADATA_VERSION

_SLOPES: dict[Activation, Callable[[Array], Any]] = {  # in terms of the unit's output
    "relu": lambda output: output > 0,
    "sigmoid": lambda output: output * (1 - output),
    "tanh": lambda output: 1 - output**2,
}


def random_network(sizes: Sequence[int], activation: Activation, seed: int) -> Network:
    rng, last = np.random.default_rng(seed), len(sizes) - 2
    return Network(
        tuple(
            Layer(
                rng.normal(0, fan_in**-0.5, (fan_in, fan_out)),
                np.full(fan_out, 0.1 * (activation == "relu")),  # or the input of zeros is dead
                "none" if depth == last else activation,
            )
            for depth, (fan_in, fan_out) in enumerate(pairwise(sizes))
        )
    )


def gradients(network: Network, rows: Array, labels: Array) -> list[tuple[Array, Array]]:
    """Of the mean cross-entropy, for each layer's weights and bias."""
    values = [rows]
    for layer in network.layers:
        values.append(ACTIVATIONS[layer.activation](values[-1] @ layer.weights + layer.bias))
    error, found = (sigmoid(values[-1]) - labels[:, None]) / len(rows), []
    for depth, layer in reversed(list(enumerate(network.layers))):
        found.append((values[depth].T @ error, error.sum(axis=0)))
        if depth:
            slope = _SLOPES[network.layers[depth - 1].activation](values[depth])
            error = error @ layer.weights.T * slope
    return found[::-1]


def fit(
    network: Network, rows: Array, labels: Array, *, epochs: int, rate: float, l1: float
) -> None:
    """In place. `l1` pulls weights to exactly zero, which makes a network likelier to be exact."""
    for _ in range(epochs):
        for layer, (weights, bias) in zip(
            network.layers, gradients(network, rows, labels), strict=True
        ):
            moved = layer.weights - rate * weights
            layer.weights[:] = moved - np.clip(moved, -rate * l1, rate * l1)
            layer.bias[:] -= rate * bias


def to_onnx(network: Network, names: Sequence[str] | None = None) -> onnx.ModelProto:
    nodes, tensors, value = [], [], "x"
    for depth, layer in enumerate(network.layers):
        for name, array in ((f"w{depth}", layer.weights), (f"b{depth}", layer.bias)):
            tensors.append(numpy_helper.from_array(array.astype(np.float32), name))
        nodes.append(
            helper.make_node("Gemm", [value, f"w{depth}", f"b{depth}"], [value := f"z{depth}"])
        )
        if layer.activation != "none":
            nodes.append(
                helper.make_node(layer.activation.title(), [value], [value := f"a{depth}"])
            )
    sizes = {"x": len(network.layers[0].weights), value: len(network.layers[-1].bias)}
    first, last = (
        helper.make_tensor_value_info(n, TensorProto.FLOAT, ["rows", s]) for n, s in sizes.items()
    )
    graph = helper.make_graph(nodes, "mlp", [first], [last], tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    if names is not None:
        metadata = {"version": METADATA_VERSION, "names": list(names), "booleans": list(names)}
        helper.set_model_props(model, {METADATA_KEY: json.dumps(metadata)})
    return model
