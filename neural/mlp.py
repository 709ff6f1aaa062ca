"""The layers of a multilayer perceptron: their first weights, and their form in ONNX."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ..core.activations import Activation
from ..core.arrays import Array
from ..core.onnx_metadata import store_metadata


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
