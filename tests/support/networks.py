"""Small ONNX models, built by hand."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from rulescope.models.network import Layer, Network
from rulescope.neural import mlp


def onnx_model(nodes, weights, input_shape, output_shape):
    """`nodes` are (operator, inputs, output[, attributes]) from the input x to the output y."""
    graph = helper.make_graph(
        [helper.make_node(op, inputs, [out], **dict(*rest)) for op, inputs, out, *rest in nodes],
        "test",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, input_shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, output_shape)],
        [
            numpy_helper.from_array(
                np.asarray(w, np.int64 if "shape" in name else np.float32), name
            )
            for name, w in weights.items()
        ],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)


def linear_model(weights, bias=0.0, *, last="Identity", input_shape=None, batch="N"):
    weights = np.asarray(weights, float).reshape(len(weights), -1)
    return onnx_model(
        [
            ("Reshape", ["x", "shape"], "flat"),
            ("MatMul", ["flat", "w"], "product"),
            ("Add", ["product", "b"], "z"),
            (last, ["z"], "y"),
        ],
        {"shape": [-1, len(weights)], "w": weights, "b": bias},
        input_shape or [batch, len(weights)],
        [batch, weights.shape[1]],
    )


def random_mlp(rng, sizes, activation):
    """Weights large enough to bend, and an output bias that lets every class occur."""
    network = Network(
        tuple(
            Layer(*layer) for layer in mlp.random_layers(sizes, activation, int(rng.integers(1000)))
        )
    )
    for layer in network.layers:
        layer.weights[:] *= 3
        layer.bias[:] = rng.normal(size=len(layer.bias))
    network.layers[-1].bias[:] -= network.outputs(rng.integers(2, size=(99, sizes[0]))).mean(axis=0)
    return network


def network_to_onnx(network):
    return mlp.to_onnx(network.layers)


def dnf_network(terms, inputs):
    """A ReLU network that equals a DNF. A term lists inputs from 1, negative where negated."""
    weights = np.zeros((inputs, len(terms)))
    for unit, term in enumerate(terms):
        weights[np.abs(term) - 1, unit] = np.sign(term)
    hidden = Layer(weights, 1 - (weights > 0).sum(axis=0, dtype=float), "relu")
    return network_to_onnx(
        Network((hidden, Layer(np.ones((len(terms), 1)), np.array([-0.5]), "none")))
    )


def dnf_text(terms):
    return " | ".join(" & ".join(f"{'~' * (n < 0)}f{abs(n)}" for n in term) for term in terms)


def awkward_mlp(rng, sizes, activation="relu"):
    """Each hidden layer has a dead unit, a unit without weights, or one twice."""
    network = random_mlp(rng, sizes, activation)
    for layer in network.layers[:-1]:
        for fault in rng.permutation(4)[:2]:
            one, other = rng.permutation(len(layer.bias))[:2]
            if fault == 0:
                layer.bias[one] = -1e3
            elif fault == 1:
                layer.weights[:, one] = 0
            else:
                factor = 1 if fault == 2 else -2
                layer.weights[:, one] = factor * layer.weights[:, other]
                layer.bias[one] = factor * layer.bias[other]
    points = rng.uniform(-1, 1, (99, sizes[0]))
    network.layers[-1].bias[:] -= network.outputs(points).mean(axis=0)
    return network
