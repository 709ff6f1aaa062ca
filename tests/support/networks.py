"""Small ONNX models, built by hand."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper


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
