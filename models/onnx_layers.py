"""Reads the dense layers of an ONNX graph.

Between two activations a dense network is affine, however its exporter spelled that. So each such
stretch is run in float64 on zero and on the unit vectors, which gives its weights.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, numpy_helper

from ..core.activations import Activation
from ..core.arrays import Array
from .layers import Network, NetworkBuilder, UnreadableLayer
from .onnx_graph import Port, answer_of, producer_of

_ACTIVATIONS: dict[str, Activation] = {"Relu": "relu", "Sigmoid": "sigmoid", "Tanh": "tanh"}
# Linear in all inputs at once, in any one of them, and in the first alone.
_SUMS = ("Add", "Concat", "Sub", "Sum")
_PRODUCTS = ("Conv", "Gemm", "MatMul", "Mul")
_OF_FIRST = [
    "ArrayFeatureExtractor",
    "BatchNormalization",
    "Cast",
    "Div",
    "Dropout",
    "Flatten",
    "Gather",
    "Identity",
    "Imputer",
    "LinearClassifier",
    "Neg",
    "Reshape",
    "Scaler",
    "Slice",
    "Squeeze",
    "Transpose",
    "Unsqueeze",
]
_FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)
Values = dict[str, Any]


def scores_of(graph: onnx.GraphProto) -> str:
    """The value that decides the class, before all steps that keep its order."""
    name = answer_of(graph).name
    node = producer_of(graph, name)
    if node is not None and node.op_type == "ArrayFeatureExtractor":
        node = producer_of(graph, node.input[1])
    if node is not None and node.op_type == "LinearClassifier":
        return node.output[1]
    if node is not None and node.op_type in ("ArgMax", "ZipMap"):
        node = producer_of(graph, name := node.input[0])
    if node is not None and node.op_type in ("Softmax", "LogSoftmax"):
        return node.input[0]
    if node is not None and node.op_type == "Concat" and len(node.input) == 2:
        complement = producer_of(graph, node.input[0])  # skl2onnx joins 1 - p and p
        if complement is not None and complement.op_type == "Sub":
            ones = [
                numpy_helper.to_array(t) for t in graph.initializer if t.name == complement.input[0]
            ]
            if ones and (ones[0] == 1).all() and complement.input[1] == node.input[1]:
                return node.input[1]
    return name


def read_onnx_layers(model: onnx.ModelProto, ports: Sequence[Port], width: int) -> Network:
    graph, scores = model.graph, scores_of(model.graph)
    opsets = {entry.domain: entry.version for entry in model.opset_import}
    constants = {
        tensor.name: _widened(numpy_helper.to_array(tensor)) for tensor in graph.initializer
    }
    builder = NetworkBuilder(width)
    probes = [_feed(vector, ports) for vector in builder.basis()]
    for node in _needed_for(scores, graph):
        varying = [at for at, name in enumerate(node.input) if name and name not in constants]
        if any(node.input[at] not in probes[0] for at in varying):
            raise _unreadable(node, "it reads across an activation, as a skip connection does")
        if node.op_type in _ACTIVATIONS and varying:
            shape = probes[0][node.input[0]].shape
            builder.probed([values[node.input[0]].ravel() for values in probes])
            builder.activate(_ACTIVATIONS[node.op_type], node.name or node.output[0])
            probes = [{node.output[0]: vector.reshape(shape)} for vector in builder.basis()]
        elif not varying or node.op_type == "Shape":
            constants |= _operator(node, opsets)({**constants, **probes[0]})
        elif _is_linear(node, varying):
            run = _operator(node, opsets)
            for values in probes:
                values |= run({**constants, **values})
        else:
            raise _unreadable(node, "only dense layers, ReLU, sigmoid and tanh can be read")
    if scores not in probes[0]:
        raise UnreadableLayer("the model's answer does not depend on its input")
    images = np.array([values[scores].ravel() for values in probes])
    if not np.array_equal(images, builder.basis()):
        builder.probed(images)
    return builder.finish()


def _feed(vector: Array, ports: Sequence[Port]) -> Values:
    feed, start = {}, 0
    for port in ports:
        if port.dtype.kind == "O":
            raise UnreadableLayer(f"the input {port.name!r} is text")
        width = port.width or len(vector)
        feed[port.name] = vector[start : start + width].reshape(
            port.shape if port.width else (1, -1)
        )
        start += width
    return feed


def _needed_for(name: str, graph: onnx.GraphProto) -> list[NodeProto]:
    wanted, nodes = {name}, []
    for node in reversed(graph.node):
        if wanted.intersection(node.output):
            wanted.update(node.input)
            nodes.append(node)
    return nodes[::-1]


def _is_linear(node: NodeProto, varying: list[int]) -> bool:
    settings = _settings(node)
    if node.op_type == "Cast" and settings["to"] not in _FLOATS:
        return False
    if node.op_type == "Imputer" and not np.isnan(settings.get("replaced_value_float", 0)):
        return False
    if settings.get("training_mode") or (node.op_type == "Dropout" and len(node.input) > 2):
        return False
    is_product = node.op_type in _PRODUCTS and len(varying) == 1
    return node.op_type in _SUMS or is_product or (node.op_type in _OF_FIRST and varying == [0])


def _operator(node: NodeProto, opsets: dict[str, int]) -> Callable[[Values], Values]:
    """The node as a function in float64. ONNX's reference code serves for all but a few."""
    from onnx.reference import ReferenceEvaluator

    settings = _settings(node)

    def own(x: Array, *rest: Array) -> list[Array]:
        match node.op_type:
            case "Scaler":
                return [(x - settings.get("offset", 0)) * np.array(settings.get("scale", 1))]
            case "LinearClassifier":
                weights = np.reshape(settings["coefficients"], (-1, x.size))
                return [x, x.reshape(1, -1) @ weights.T + settings.get("intercepts", 0)]
            case "BatchNormalization":
                scale, bias, mean, spread = (v.reshape(-1, *[1] * (x.ndim - 2)) for v in rest)
                return [(x - mean) / np.sqrt(spread + settings.get("epsilon", 1e-5)) * scale + bias]
        return [x]

    is_own = node.op_type in (
        "BatchNormalization",
        "Dropout",
        "Imputer",
        "LinearClassifier",
        "Scaler",
    )
    is_own = is_own or (node.op_type == "Cast" and settings["to"] in _FLOATS)
    reference = None

    def run(values: Values) -> Values:
        nonlocal reference
        feed = {name: values[name] for name in node.input if name}
        try:
            results: Any
            if is_own:
                results = own(*(feed[name] for name in node.input if name))
            else:
                reference = reference or ReferenceEvaluator(node, opsets=opsets)
                results = reference.run(None, feed)
        except Exception as error:  # the reference code raises whatever numpy does
            raise _unreadable(node, f"it cannot be run on a single row ({error})") from error
        return dict(zip(node.output, map(_widened, results), strict=False))

    return run


def _settings(node: NodeProto) -> dict[str, Any]:
    return {entry.name: onnx.helper.get_attribute_value(entry) for entry in node.attribute}


def _widened(values: Any) -> Any:
    values = np.asarray(values)
    if values.dtype == np.float16:
        raise UnreadableLayer("the model computes in float16, which rounds too much for a proof")
    return values.astype(np.float64) if values.dtype.kind == "f" else values


def _unreadable(node: NodeProto, cause: str) -> UnreadableLayer:
    name = node.name or node.output[0]
    return UnreadableLayer(f"the layer {name!r} ({node.op_type}) cannot be read: {cause}")
