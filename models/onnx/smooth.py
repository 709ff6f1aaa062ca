"""The ONNX operators that are curves and norms."""

from collections.abc import Callable

import numpy as np

from ..graph import UnreadableModel
from ..symbolic import activations, fusing, nonlinear
from ..symbolic.curving import Exact
from ..symbolic.tensor import Tensor
from .calls import Call, Operator

_SELU_ALPHA, _SELU_GAMMA = 1.67326319217681884765625, 1.05070102214813232421875


def _curve(name: str) -> Operator:
    if name in ("sigmoid", "tanh"):  # without `exact` they stay one layer, as in a network
        return Operator(lambda call: nonlinear.activation(call.x, name))
    return Operator(lambda call: nonlinear.activation(call.x, name, call.exact))


def _with(read: Callable[..., Tensor], **defaults: float) -> Operator:
    """Return an operator whose reader takes the input, and then these attributes in order."""
    return Operator(
        lambda call: read(call.x, *(defaults | dict(call.attributes)).values()), " ".join(defaults)
    )


def exact_power(call: Call, exponent: float) -> Exact:
    return lambda values: call.exact(values, np.full(np.shape(values), exponent))


def _power(call: Call) -> Tensor:
    base, exponents = call.operands
    if not isinstance(base, Tensor) and (base > 0).all():
        return nonlinear.activation(fusing.product(exponents, np.log(base)), "exp")
    elements, exponents = np.broadcast_arrays(call.x.elements, call.parameter(1))
    results = elements.copy()
    for exponent in np.unique(exponents):
        own = call.x.holding(list(elements[exponents == exponent]), -1)
        results[exponents == exponent] = fusing.power(
            own, float(exponent), exact_power(call, exponent)
        ).elements
    return call.x.holding(list(results.flat), results.shape)


def _norm(normalise: Callable[..., Tensor]) -> Operator:
    def read(call: Call) -> Tensor:
        call.setting("stash_type", 1)
        call.x.builder.note_type(np.float32)
        rank, epsilon = len(call.x.shape), call.attributes.get("epsilon", 1e-5)
        normed = normalise(call.x, range(call.attributes.get("axis", -1) % rank, rank), epsilon)
        return activations.with_weights(normed, call.parameter(1), call.parameter(2))

    return Operator(read, "axis epsilon stash_type")


def _unit_length(x: Tensor, axis: int, order: int) -> Tensor:
    return fusing.quotient(x, activations.norm(x, order, [axis], keep=True))


def _swish(x: Tensor, alpha: float) -> Tensor:
    if not alpha:
        raise UnreadableModel("its alpha is 0")
    return activations.scaled(nonlinear.activation(activations.scaled(x, alpha), "silu"), 1 / alpha)


SMOOTH_OPERATORS = {
    **{name: _curve(name.lower()) for name in "Cos Erf Exp Mish Sigmoid Sin Softplus Tanh".split()},  # noqa: SIM905
    "Asinh": _curve("arcsinh"),
    "Atan": _curve("arctan"),
    "Celu": _with(
        lambda x, alpha: activations.elu(x, alpha, rate=1 / alpha if alpha else 0), alpha=1
    ),
    "Elu": _with(activations.elu, alpha=1),
    "Gelu": Operator(
        lambda call: activations.gelu(call.x, call.setting("approximate", "none", "tanh")),
        "approximate",
    ),
    "HardSigmoid": _with(activations.hard_sigmoid, alpha=float(np.float32(0.2)), beta=0.5),
    "HardSwish": _with(activations.hard_swish),
    "LayerNormalization": _norm(nonlinear.layer_norm),
    "Log": Operator(lambda call: fusing.logarithm(call.x, call.exact)),
    "LpNormalization": _with(_unit_length, axis=-1, p=2),
    "Pow": Operator(_power),
    "RMSNormalization": _norm(activations.rms_norm),
    "Reciprocal": _with(lambda x: fusing.power(x, -1)),
    "Selu": _with(activations.elu, alpha=_SELU_ALPHA, gamma=_SELU_GAMMA),
    "Sqrt": _with(lambda x: fusing.power(x, 0.5)),
    "Swish": _with(_swish, alpha=1),
}
