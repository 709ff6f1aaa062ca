"""The core operators of PyTorch that can be read."""

import operator
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_flatten, tree_unflatten

from ..graph import UnreadableModel
from ..symbolic import activations, fusing, linear, nonlinear, tensor
from ..symbolic.linear import Window
from ..symbolic.tensor import Binary, Tensor, arithmetic


def numpy_type(dtype: Any) -> np.dtype[Any]:
    """Return numpy's name for one of PyTorch's types."""
    if dtype.is_floating_point and dtype.itemsize < 4:
        raise UnreadableModel(f"it computes in {dtype}, which rounds too much for a proof")
    return np.asarray(torch.empty(0, dtype=dtype).numpy()).dtype


class Call:
    """Holds an operator and its arguments. `call[name]` gives one, with constants as arrays."""

    def __init__(self, target: Any, args: Any, kwargs: Any, traced: Any) -> None:
        self._target, self._args, self._kwargs, self._traced = target, args, kwargs, traced

    def __getitem__(self, name: str) -> Any:
        value: Any = self._arguments.get(name)
        return value.numpy() if torch.is_tensor(value) else value

    @property
    def dtype(self) -> np.dtype[Any]:
        """Return the type of the result."""
        return numpy_type(self._traced.dtype)

    @property
    def x(self) -> Tensor:
        """Return the first argument, once it is checked to be the only one that varies."""
        first, *rest = tree_flatten(list(self._arguments.values()))[0]
        if not isinstance(first, Tensor) or any(isinstance(each, Tensor) for each in rest):
            raise UnreadableModel("one of its parameters depends on the input")
        return first

    def operand(self, name: str, dtype: Any = None) -> Any:
        """Return a tensor or a number in the type of the result, as PyTorch promotes it."""
        value, dtype = self[name], dtype or self.dtype
        return tensor.cast(value, dtype) if isinstance(value, Tensor) else np.asarray(value, dtype)

    def require(self, **settings: Any) -> None:
        """Raise UnreadableModel if an argument has another value than the one that is known."""
        for name, known in settings.items():
            if self._arguments.get(name, known) != known:
                raise UnreadableModel(
                    f"rulescope does not know its setting {name} = {self[name]!r}"
                )

    def moved(self, *names: str) -> Any:
        """Read an operator that only rearranges the elements of these arguments, or the first."""
        data = {name: self._arguments[name] for name in names or list(self._arguments)[:1]}
        others = [value for name, value in self._arguments.items() if name not in data]
        if any(isinstance(each, Tensor) for each in tree_flatten(others)[0]):
            raise UnreadableModel("one of its parameters depends on the input")
        values, layout = tree_flatten(data)
        is_several = isinstance(self._traced, list | tuple)
        dtype = numpy_type((self._traced[0] if is_several else self._traced).dtype)

        def move(*positions: Any) -> Any:
            result = self._run(tree_unflatten([torch.tensor(at) for at in positions], layout))
            return result if is_several else [result]

        typed = [
            tensor.cast(v, dtype) if isinstance(v, Tensor) else v.numpy().astype(dtype)
            for v in values
        ]
        results = tensor.rearranged(move, *typed)
        return results if is_several else results[0]

    def tabulated(self, name: str) -> Tensor:
        """Read an operator that maps each element of one argument, by running it on every code."""
        (x, *more), layout = tree_flatten(self._arguments[name])
        varying = sum(
            isinstance(each, Tensor) for each in tree_flatten(list(self._arguments.values()))[0]
        )
        if more or varying > 1 or not isinstance(x, Tensor):
            raise UnreadableModel("one of its parameters depends on the input")
        return tensor.tabulated(
            lambda codes: self._run({name: tree_unflatten([torch.tensor(codes)], layout)}).numpy(),
            x,
        )

    @cached_property
    def _arguments(self) -> dict[str, Any]:
        schema = self._target._schema.arguments
        given = dict(zip((each.name for each in schema), map(_plain, self._args), strict=False))
        return {
            each.name: (given | self._kwargs).get(each.name, each.default_value) for each in schema
        }

    def _run(self, replaced: dict[str, Any]) -> Any:
        names = list(self._arguments)[: len(self._args)]
        return self._target(*((self._arguments | replaced)[name] for name in names), **self._kwargs)


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, list) else value  # FX's own lists cannot be rebuilt


def _arithmetic(combine: Callable[[Any, Any], Tensor]) -> Callable[[Call], Tensor]:
    def read(call: Call) -> Tensor:
        call.require(rounding_mode=None)
        other = call.operand("other")
        if call["alpha"] not in (None, 1):
            alpha = call.operand("alpha")
            is_varying = isinstance(other, Tensor)
            other = arithmetic(operator.mul, other, alpha) if is_varying else other * alpha
        return combine(call.operand("self"), other)

    return read


def _comparing(operation: Binary) -> Callable[[Call], Tensor]:
    def read(call: Call) -> Tensor:
        left, right = call["self"], call["other"]
        if operation is operator.ne and left is right:
            return tensor.is_nan(left)
        dtype = np.result_type(*(getattr(each, "dtype", each) for each in (left, right)))
        return tensor.comparison(
            operation, call.operand("self", dtype), call.operand("other", dtype)
        )

    return read


def _activation(function: str) -> Callable[[Call], Tensor]:
    return lambda call: nonlinear.activation(call.operand("self"), function)


def _linear_layer(call: Call) -> Tensor:
    call.require(alpha=1, beta=1)
    left, right = call["mat1"], call["mat2"]
    is_constant = not isinstance(left, Tensor) and not isinstance(right, Tensor)
    return arithmetic(
        operator.add, left @ right if is_constant else fusing.matmul(left, right), call["self"]
    )


def _reduced(call: Call, *, mean: bool) -> Tensor:
    x = tensor.cast(call.x, call.dtype)
    return linear.total(
        x, call["dim"] or range(len(x.shape)), keep=bool(call["keepdim"]), mean=mean
    )


def _along(call: Call) -> dict[str, Any]:
    return {"axes": call["dim"] or range(len(call.x.shape)), "keep": bool(call["keepdim"])}


def _power(call: Call) -> Tensor:
    base, exponent = call.operand("self"), call.operand("exponent")
    if not isinstance(base, Tensor) and (base > 0).all():
        return nonlinear.activation(arithmetic(operator.mul, exponent, np.log(base)), "exp")
    if isinstance(exponent, Tensor) or len(np.unique(exponent)) > 1:
        raise UnreadableModel("it does not have one constant exponent")
    return fusing.power(base, float(np.ravel(call["exponent"])[0]))


def _prelu(call: Call) -> Tensor:
    slopes = call["weight"].reshape(-1, *(1 for _ in call.x.shape[2:]))  # one for each channel
    return nonlinear.leaky_relu(call.x, slopes)


def _variance(call: Call) -> Tensor:
    correction = 1 if call["correction"] is None else call["correction"]
    return activations.variance(call.x, correction=correction, **_along(call))


def _layer_norm(call: Call) -> list[Any]:
    normed = nonlinear.layer_norm(call.x, range(-len(call["normalized_shape"]), 0), call["eps"])
    statistics = UnreadableModel("the statistics of a layer norm cannot be read")
    return [activations.with_weights(normed, call["weight"], call["bias"]), *[statistics] * 2]


def _window(call: Call, kernel: list[int]) -> Window:
    call.require(ceil_mode=False)
    rank = len(call.x.shape) - 2
    kernel, strides, dilations, pads = (
        np.broadcast_to(sizes, rank).tolist()
        for sizes in (kernel, call["stride"] or kernel, call["dilation"] or 1, call["padding"] or 0)
    )
    return Window(kernel, strides, dilations, 2 * pads)


def _convolution(call: Call) -> Tensor:
    call.require(transposed=False)
    window = _window(call, list(call["weight"].shape[2:]))
    return linear.convolution(call.x, call["weight"], call["bias"], window, call["groups"])


def _pooled(call: Call) -> Window:
    if len(call.x.shape) != 4:
        raise UnreadableModel("it is read only on a batch of images")
    return _window(call, call["kernel_size"])


def _average_pool(call: Call) -> Tensor:
    call.require(divisor_override=None)
    return linear.average_pool(call.x, _pooled(call), counts_padding=call["count_include_pad"])


def _max_pool(call: Call) -> list[Any]:
    return [
        nonlinear.max_pool(call.x, _pooled(call)),
        UnreadableModel("the place of a maximum cannot be read"),
    ]


def _batch_norm(call: Call) -> list[Tensor]:
    mean, variance = call["running_mean"], call["running_var"]
    scale = np.ones_like(mean) if call["weight"] is None else call["weight"]
    shift = np.zeros_like(mean) if call["bias"] is None else call["bias"]
    return [linear.batch_norm(call.x, scale, shift, mean, variance, call["eps"])]


def _clamp(call: Call, low: str, high: str) -> Tensor:
    ends = (None if call[end] is None else call.operand(end) for end in (low, high))
    return nonlinear.clip(tensor.cast(call.x, call.dtype), *ends)


def _logical(call: Call, least: int) -> Tensor:
    if any(
        np.result_type(getattr(call[n], "dtype", call[n])).kind != "b" for n in ("self", "other")
    ):
        raise UnreadableModel("it is read only on Booleans")
    return activations.at_least(least, call.operand("self"), call.operand("other"))


def _argmax(call: Call, sign: int) -> Tensor:
    x, axis = arithmetic(operator.mul, call.x, np.array(sign)), call["dim"]
    result = tensor.argmax(x.reshaped(-1), 0) if axis is None else tensor.argmax(x, axis)
    return result if call["keepdim"] else result.moved(lambda each: each.squeeze(axis or 0))


def _index(call: Call, data: str, codes: str) -> Any:
    if isinstance(call[data], Tensor):
        return call.moved(data)
    call.require(dim=0)
    return call.tabulated(codes)


_MOVING = (
    "alias", "cat", "clone", "expand", "flip", "gather", "permute", "repeat", "select", "slice",
    "split_with_sizes", "squeeze", "unsqueeze", "view",
)  # fmt: skip

KEPT_WHOLE = (
    "_safe_softmax", "celu", "hardsigmoid", "hardswish", "log_sigmoid", "mish", "prelu",
    "silu", "softplus",
)  # fmt: skip
"""The export would write these out in pieces."""

OPERATORS: dict[str, Callable[[Call], Any]] = {
    # Those that only move elements are run by PyTorch itself, so every argument counts.
    **dict.fromkeys(_MOVING, Call.moved),
    "copy": lambda call: call.moved("self", "src"),
    "slice_scatter": lambda call: call.moved("self", "src"),
    "index": lambda call: _index(call, "self", "indices"),
    "index_select": lambda call: _index(call, "self", "index"),
    "embedding": lambda call: _index(call, "weight", "indices"),
    # Linear
    "add": _arithmetic(partial(arithmetic, operator.add)),
    "sub": _arithmetic(partial(arithmetic, operator.sub)),
    "mul": _arithmetic(fusing.product),
    "div": _arithmetic(fusing.quotient),
    "neg": lambda call: arithmetic(operator.mul, call.x, np.array(-1)),
    "addmm": _linear_layer,
    "mm": lambda call: fusing.matmul(call["self"], call["mat2"]),
    "bmm": lambda call: fusing.matmul(call["self"], call["mat2"]),
    "sum": lambda call: _reduced(call, mean=False),
    "mean": lambda call: _reduced(call, mean=True),
    "convolution": _convolution,
    "avg_pool2d": _average_pool,
    "_native_batch_norm_legit_no_training": _batch_norm,
    # Piecewise linear
    "relu": _activation("relu"),
    "leaky_relu": lambda call: nonlinear.leaky_relu(call.x, call["negative_slope"]),
    "prelu": _prelu,
    "abs": lambda call: nonlinear.leaky_relu(call.x, -1),
    "clamp": lambda call: _clamp(call, "min", "max"),
    "hardtanh": lambda call: _clamp(call, "min_val", "max_val"),
    "maximum": lambda call: nonlinear.maximum(call.operand("self"), call.operand("other")),
    "minimum": lambda call: nonlinear.minimum(call.operand("self"), call.operand("other")),
    "amax": lambda call: activations.folded(call.x, nonlinear.maximum, **_along(call)),
    "amin": lambda call: activations.folded(call.x, nonlinear.minimum, **_along(call)),
    "sign": lambda call: activations.sign(call.x),
    "max_pool2d_with_indices": _max_pool,
    # Smooth
    "sigmoid": _activation("sigmoid"),
    "tanh": _activation("tanh"),
    "exp": _activation("exp"),
    "erf": _activation("erf"),
    "sin": _activation("sin"),
    "cos": _activation("cos"),
    "atan": _activation("arctan"),
    "asinh": _activation("arcsinh"),
    "silu": _activation("silu"),
    "mish": _activation("mish"),
    "gelu": lambda call: activations.gelu(call.x, call["approximate"]),
    "elu": lambda call: activations.elu(call.x, call["alpha"], call["scale"], call["input_scale"]),
    "celu": lambda call: activations.elu(call.x, call["alpha"], rate=1 / call["alpha"]),
    "softplus": lambda call: activations.softplus(call.x, call["beta"], call["threshold"]),
    "log_sigmoid": lambda call: activations.softplus(call.x, -1, np.inf),
    "hardsigmoid": lambda call: activations.hard_sigmoid(call.x),
    "hardswish": lambda call: activations.hard_swish(call.x),
    "expm1": lambda call: activations.scaled(_activation("exp")(call), 1, -1),
    "log": lambda call: fusing.logarithm(call.operand("self")),
    "log1p": lambda call: fusing.logarithm(activations.scaled(call.operand("self"), 1, 1)),
    "log2": lambda call: activations.scaled(_activation("log")(call), 1 / np.log(2)),
    "log10": lambda call: activations.scaled(_activation("log")(call), 1 / np.log(10)),
    "pow": _power,
    "sqrt": lambda call: fusing.power(call.operand("self"), 0.5),
    "rsqrt": lambda call: fusing.power(call.operand("self"), -0.5),
    "reciprocal": lambda call: fusing.power(call.operand("self"), -1),
    "var": _variance,
    "native_layer_norm": _layer_norm,
    "linalg_vector_norm": lambda call: activations.norm(call.x, call["ord"], **_along(call)),
    "_safe_softmax": lambda call: nonlinear.softmax(call.x, call["dim"]),
    "_softmax": lambda call: nonlinear.softmax(call.x, call["dim"]),
    "_log_softmax": lambda call: nonlinear.log_softmax(call.x, call["dim"]),
    # Categories, gaps and answers
    "_to_copy": lambda call: tensor.cast(call.x, call.dtype),
    "logical_not": lambda call: call.tabulated("self"),
    **dict.fromkeys(("logical_and", "bitwise_and"), lambda call: _logical(call, 2)),
    **dict.fromkeys(("logical_or", "bitwise_or"), lambda call: _logical(call, 1)),
    "isnan": lambda call: tensor.is_nan(call.x),
    "where": lambda call: fusing.picked(
        call["condition"], call.operand("self"), call.operand("other")
    ),
    "eq": _comparing(operator.eq),
    "ne": _comparing(operator.ne),
    "gt": _comparing(operator.gt),
    "ge": _comparing(operator.ge),
    "lt": _comparing(operator.lt),
    "le": _comparing(operator.le),
    "argmax": lambda call: _argmax(call, 1),
    "argmin": lambda call: _argmax(call, -1),
}
