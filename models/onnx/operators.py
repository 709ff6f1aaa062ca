"""The standard ONNX operators that can be read, each with the attributes that it may have."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce

import numpy as np
import onnx

from ..graph import UnreadableModel
from ..symbolic import activations, fusing, linear, nonlinear, tensor
from ..symbolic.linear import Window
from ..symbolic.tensor import Binary, Tensor, Value, arithmetic
from .calls import Call, Operator
from .smooth import SMOOTH_OPERATORS

CONSTANT_OPERATORS = ("Ceil", "Constant", "ConstantOfShape", "Floor", "Mod", "Range")
"""They are read only where no input varies. Random ones are not among them."""


def _moving(attributes: str = "") -> Operator:
    return Operator(Call.moved, attributes)


def _arithmetic(operation: Binary) -> Operator:
    return Operator(lambda call: arithmetic(operation, *call.operands))


def _comparing(operation: Binary) -> Operator:
    return Operator(lambda call: tensor.comparison(operation, *call.operands))


def _logical(least: float) -> Operator:
    """Return the operator that is true where at least so many of its two inputs are."""
    return Operator(lambda call: activations.at_least(least, *call.operands))


def _folded(call: Call, combine: Binary) -> Value:
    """Combine any number of inputs, beginning with one that varies."""
    return reduce(combine, sorted(call.operands, key=lambda each: not isinstance(each, Tensor)))


def _sum(call: Call) -> Value:
    return _folded(call, lambda left, right: arithmetic(operator.add, left, right))


def _gather(call: Call) -> Value | list[Tensor]:
    if isinstance(call.inputs[0], Tensor):
        return call.moved()
    call.setting("axis", 0)
    return call.tabulated(1)


def _one_hot(call: Call) -> Tensor:
    call.setting("axis", -1, len(call.x.shape))
    return call.tabulated()


def _cast(call: Call) -> Tensor:
    dtype = onnx.helper.tensor_dtype_to_np_dtype(call.attributes["to"])
    return tensor.cast(call.x, dtype, lambda values: call.run({0: values})[0])


def _dropout(call: Call) -> Tensor:
    if call.parameter(2):
        raise UnreadableModel("it is in training mode")
    return call.x


def _gemm(call: Call) -> Tensor:
    left, right, *bias = call.operands
    left, right = (
        _transposed(matrix) if call.attributes.get(flag) else matrix
        for matrix, flag in ((left, "transA"), (right, "transB"))
    )
    alpha, beta = (np.array(call.attributes.get(name, 1.0)) for name in ("alpha", "beta"))
    product = arithmetic(operator.mul, fusing.matmul(left, right), alpha)
    if not bias:
        return product
    added = (
        arithmetic(operator.mul, bias[0], beta) if isinstance(bias[0], Tensor) else bias[0] * beta
    )
    return arithmetic(operator.add, product, added)


def _transposed(matrix: Value) -> Value:
    return matrix.moved(np.transpose) if isinstance(matrix, Tensor) else matrix.T


def _reducing(reduce_: Callable[..., Tensor]) -> Operator:
    """Return an operator from a function of a tensor, `axes` and `keep`."""

    def read(call: Call) -> Tensor:
        axes = call.parameter(1, "axes")
        if axes is None or not axes.size:
            if call.attributes.get("noop_with_empty_axes"):
                if call.node.op_type in ("ReduceL1", "ReduceL2"):
                    raise UnreadableModel("it has no axes")
                return call.x
            axes = np.arange(len(call.x.shape))
        return reduce_(call.x, axes=axes.tolist(), keep=bool(call.attributes.get("keepdims", 1)))

    return Operator(read, "axes keepdims noop_with_empty_axes")


def _window(call: Call, kernel: list[int]) -> Window:
    call.setting("ceil_mode", 0)
    strides, dilations = (
        call.attributes.get(n, [1] * len(kernel)) for n in ("strides", "dilations")
    )
    padding = call.setting("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    if not padding.startswith("SAME"):
        pads = call.attributes.get("pads") if padding == "NOTSET" else None
        return Window(kernel, strides, dilations, pads or [0] * 2 * len(kernel))
    call.setting("dilations", [1] * len(kernel))
    totals = [
        max(0, (math.ceil(size / stride) - 1) * stride + span - size)
        for size, stride, span in zip(call.x.shape[2:], strides, kernel, strict=True)
    ]
    less, more = [n // 2 for n in totals], [n - n // 2 for n in totals]
    return Window(
        kernel, strides, dilations, less + more if padding == "SAME_UPPER" else more + less
    )


def _convolution(call: Call) -> Tensor:
    x, kernels, groups = call.x, call.parameter(1), call.attributes.get("group", 1)
    return linear.convolution(
        x, kernels, call.parameter(2), _window(call, list(kernels.shape[2:])), groups
    )


def _average_pool(call: Call) -> Tensor:
    window = _window(call, call.attributes["kernel_shape"])
    return linear.average_pool(
        call.x, window, counts_padding=bool(call.attributes.get("count_include_pad"))
    )


def _batch_norm(call: Call) -> Tensor:
    call.setting("training_mode", 0)
    call.setting("spatial", 1)
    if any(call.node.output[1:]):
        raise UnreadableModel("it is in training mode")
    x, scale, shift, mean, variance = call.x, *map(call.parameter, range(1, 5))
    return linear.batch_norm(x, scale, shift, mean, variance, call.attributes.get("epsilon", 1e-5))


def _softmax(call: Call) -> Tensor:
    function, x = (
        nonlinear.softmax if call.node.op_type == "Softmax" else nonlinear.log_softmax,
        call.x,
    )
    if call.opset >= 13:
        return function(x, call.attributes.get("axis", -1))
    rows = math.prod(x.shape[: call.attributes.get("axis", 1)])  # all later axes count as one
    return function(x.reshaped((rows, -1)), 1).reshaped(x.shape)


def _argmax(call: Call) -> Tensor:
    call.setting("select_last_index", 0)
    x, axis = call.x, call.attributes.get("axis", 0)
    if call.node.op_type == "ArgMin":
        x = arithmetic(operator.mul, x, np.array(-1))
    result = tensor.argmax(x, axis)
    return result if call.attributes.get("keepdims", 1) else result.moved(lambda e: e.squeeze(axis))


_POOLING = "auto_pad ceil_mode dilations kernel_shape pads strides"

OPERATORS = {
    # Those that only move elements are run by onnxruntime itself, so every attribute counts.
    "Identity": Operator(lambda call: call.x),
    "Concat": Operator(lambda call: call.moved(len(call.inputs)), "axis"),
    "Expand": _moving(),
    "Flatten": _moving("axis"),
    "Gather": Operator(_gather, "axis"),
    "Reshape": _moving("allowzero"),
    "Slice": _moving("axes ends starts"),
    "Split": _moving("axis num_outputs split"),
    "Squeeze": _moving("axes"),
    "Tile": _moving(),
    "Transpose": _moving("perm"),
    "Unsqueeze": _moving("axes"),
    "Shape": Operator(lambda call: call.run({0: np.zeros(call.x.shape, np.float32)}), "end start"),
    "Dropout": Operator(_dropout, "ratio seed"),
    # Linear
    "Add": _arithmetic(operator.add),
    "Sub": _arithmetic(operator.sub),
    "Mul": Operator(lambda call: fusing.product(*call.operands)),
    "Div": Operator(lambda call: fusing.quotient(*call.operands)),
    "Neg": Operator(lambda call: arithmetic(operator.mul, call.x, np.array(-1))),
    "Sum": Operator(_sum),
    "Mean": Operator(
        lambda call: arithmetic(operator.truediv, _sum(call), np.array(len(call.inputs)))
    ),
    "MatMul": Operator(lambda call: fusing.matmul(*call.operands)),
    "Gemm": Operator(_gemm, "alpha beta transA transB"),
    "ReduceSum": _reducing(linear.total),
    "ReduceMean": _reducing(partial(linear.total, mean=True)),
    "ReduceProd": _reducing(partial(activations.folded, combine=fusing.product)),
    "ReduceMax": _reducing(partial(activations.folded, combine=nonlinear.maximum)),
    "ReduceMin": _reducing(partial(activations.folded, combine=nonlinear.minimum)),
    "ReduceL1": _reducing(partial(activations.norm, order=1)),
    "ReduceL2": _reducing(partial(activations.norm, order=2)),
    "BatchNormalization": Operator(_batch_norm, "epsilon momentum spatial training_mode"),
    "Conv": Operator(_convolution, "auto_pad dilations group kernel_shape pads strides"),
    "AveragePool": Operator(_average_pool, f"{_POOLING} count_include_pad"),
    "GlobalAveragePool": Operator(
        lambda call: linear.total(call.x, range(2, len(call.x.shape)), keep=True, mean=True)
    ),
    # Piecewise linear
    "Relu": Operator(lambda call: nonlinear.activation(call.x, "relu")),
    "LeakyRelu": Operator(
        lambda call: nonlinear.leaky_relu(call.x, call.attributes.get("alpha", 0.01)), "alpha"
    ),
    "PRelu": Operator(lambda call: nonlinear.leaky_relu(call.x, call.parameter(1))),
    "Abs": Operator(lambda call: nonlinear.leaky_relu(call.x, -1)),
    "Clip": Operator(
        lambda call: nonlinear.clip(call.x, call.parameter(1, "min"), call.parameter(2, "max")),
        "max min",
    ),
    "Max": Operator(lambda call: _folded(call, nonlinear.maximum)),
    "Min": Operator(lambda call: _folded(call, nonlinear.minimum)),
    "MaxPool": Operator(
        lambda call: nonlinear.max_pool(call.x, _window(call, call.attributes["kernel_shape"])),
        f"{_POOLING} storage_order",
    ),
    **SMOOTH_OPERATORS,
    "Softmax": Operator(_softmax, "axis"),
    "LogSoftmax": Operator(_softmax, "axis"),
    # Categories, gaps and answers
    "Cast": Operator(_cast, "saturate to"),
    "OneHot": Operator(_one_hot, "axis"),
    "Not": Operator(Call.tabulated),
    "And": _logical(2),
    "Or": _logical(1),
    "IsNaN": Operator(lambda call: tensor.is_nan(call.x)),
    "Where": Operator(lambda call: fusing.picked(*call.operands)),
    "Equal": _comparing(operator.eq),
    "Greater": _comparing(operator.gt),
    "GreaterOrEqual": _comparing(operator.ge),
    "Less": _comparing(operator.lt),
    "LessOrEqual": _comparing(operator.le),
    "ArgMax": Operator(_argmax, "axis keepdims select_last_index"),
    "ArgMin": Operator(_argmax, "axis keepdims select_last_index"),
}
