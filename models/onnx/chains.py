"""Reads runs of ONNX nodes that compute a function of one value by branches and lookups.

skl2onnx writes bins, quantiles, power transforms and isotonic curves in that way. Such a run is
followed as a `Piecewise`, and becomes an element only where another kind of node takes it.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
import onnx
from scipy import special

from ..graph import UnreadableModel
from ..symbolic.builder import Builder
from ..symbolic.chaining import COMPARISONS, CURVES, applied, converted, position_of_least, softplus
from ..symbolic.elements import Element, Scaled, Values, is_constant
from ..symbolic.fusing import are_softplus, least_sum_of_exponentials
from ..symbolic.piecewise import Piecewise
from ..symbolic.splicing import spliced
from ..symbolic.tensor import Tensor, Value, elements_of
from .calls import Call
from .operators import OPERATORS
from .smooth import exact_power

_COMPARING = dict(
    zip(("Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal"), COMPARISONS, strict=False)
)
_FUNCTIONS: dict[str, Callable[..., Any]] = _COMPARING | {
    "Abs": np.absolute, "Add": np.add, "And": np.logical_and, "Ceil": np.ceil, "Erf": special.erf,
    "Exp": np.exp, "Floor": np.floor, "IsNaN": np.isnan, "Log": np.log, "Mul": np.multiply,
    "Neg": np.negative, "Not": np.logical_not, "Or": np.logical_or, "Round": np.rint,
    "Sigmoid": special.expit, "Sign": np.sign, "Softplus": softplus, "Sqrt": np.sqrt,
    "Sub": np.subtract, "Tanh": np.tanh, "Where": np.where, "Xor": np.logical_xor,
}  # fmt: skip
_ONLY_RUN = ("Acos", "Acosh", "Asin", "Atanh", "Cosh", "Sinh", "Softsign", "Tan")
_MOVING = ("Concat", "Expand", "Flatten", "Identity", "Reshape", "Slice", "Squeeze", "Unsqueeze")
_LOOKUPS = ("ArrayFeatureExtractor", "Gather")
_FURTHEST_BACK = 8


def has_chains(value: Any) -> bool:
    return isinstance(value, Tensor) and any(isinstance(e, Piecewise) for e in value.elements.flat)


def only_moves(call: Call) -> bool:
    """Tell whether a node only rearranges elements or takes their shape, which ends no chain."""
    kind, first = call.node.op_type, call.inputs[0] if call.inputs else None
    picks = (
        kind in _LOOKUPS and isinstance(first, Tensor) and not isinstance(call.inputs[1], Tensor)
    )
    return kind in (*_MOVING, "Shape") or picks


class Chains:
    """Follows chains through a graph. `calls` has the call that made each value so far."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self.calls: dict[str, Call] = {}
        self._roots: dict[int, Piecewise] = {}
        self._elements: dict[Piecewise, Element] = {}
        self._followed: dict[str, Tensor] = {}

    def is_wanted(self, call: Call) -> bool:
        """Tell whether a node goes on with a chain, or does what exports begin one with."""
        kind, names = call.node.op_type, call.node.input
        varying = [each for each in call.inputs if isinstance(each, Tensor)]
        if not varying or not _is_step(call):
            return False
        if any(map(has_chains, varying)) or (kind in ("Div", "Sub") and names[0] == names[1]):
            return True
        if kind == "Where":
            source = self.calls.get(names[0])
            return bool(
                source and source.node.op_type in _COMPARING and not are_softplus(call.inputs[2])
            )
        if len(varying) > 1 or any(map(self._builder.as_lookup, varying[0].flat)):
            return False
        if kind == "Sub":  # the distances of one value from several knots
            return varying[0].elements.size == 1 < max(elements_of(v).size for v in call.operands)
        return kind in _COMPARING and all(isinstance(each, Scaled) for each in varying[0].flat)

    def follow(self, call: Call) -> Tensor:
        """Read a node as a step of chains. Raises UnreadableModel if it is none."""
        if not (_is_step(call) or only_moves(call)):
            raise UnreadableModel("it is no step on one value")
        named = zip(call.node.input, call.inputs, strict=True)
        inputs = [self._as_chains(n, v) if isinstance(v, Tensor) else v for n, v in named]
        call = Call(call.node, call.model, inputs, call.attributes)
        if not only_moves(call):
            return _STEPS.get(call.node.op_type, _named)(call)
        moved = (
            call.moved()
            if call.node.op_type in _LOOKUPS
            else OPERATORS[call.node.op_type].read(call)
        )
        return moved[0] if isinstance(moved, list) else moved  # type: ignore[return-value]

    def ended(self, value: Any) -> Any:
        """Return a value with an element in the place of each chain."""
        if not has_chains(value):
            return value
        for each in value.flat:
            if isinstance(each, Piecewise) and each not in self._elements:
                self._elements[each] = spliced(each)
        return value.holding(
            [self._elements[e] if isinstance(e, Piecewise) else e for e in value.flat]
        )

    def _as_chains(self, name: str, value: Tensor) -> Tensor:
        """Return a value as steps from the roots of earlier chains, or else as new roots."""
        source = self.calls.get(name)
        if name in self._followed:
            return self._followed[name]
        if source and not self._is_rooted(value):
            is_root = value.dtype.kind == "f" and not self._is_after_a_clip(name)
            if not is_root or self._reaches_roots(name, value, _FURTHEST_BACK):
                return self._followed.setdefault(name, self.follow(source))
        return value.holding([self._root(element, value.dtype) for element in value.flat])

    def _root(self, element: Element, dtype: Any) -> Any:
        if is_constant(element):  # as a chain counts
            return element
        if dtype.kind != "f":
            raise UnreadableModel("it is read only on floats")
        if id(element) not in self._roots:
            least = least_sum_of_exponentials(self._builder, element)
            self._roots[id(element)] = Piecewise.of(self._builder, element, dtype, least)
        return self._roots[id(element)]

    def _is_rooted(self, value: Tensor) -> bool:
        return all(is_constant(each) or id(each) in self._roots for each in value.flat)

    def _is_after_a_clip(self, name: str) -> bool:
        """Tell whether a value is a clipped sum, whose chain is simpler from before the clip."""
        while (call := self.calls.get(name)) and call.node.op_type == "Reshape":
            name = call.node.input[0]
        return call is not None and call.node.op_type == "Clip"

    def _reaches_roots(self, name: str, value: Tensor, steps: int) -> bool:
        if self._is_rooted(value):
            return True
        call = self.calls.get(name)
        if not steps or call is None or not (_is_step(call) or only_moves(call)):
            return False
        named = zip(call.node.input, call.inputs, strict=True)
        return all(self._reaches_roots(n, v, steps - 1) for n, v in named if isinstance(v, Tensor))


def _is_step(call: Call) -> bool:
    kind = call.node.op_type
    is_standard = call.node.domain in ("", "ai.onnx", "ai.onnx.ml")
    return is_standard and kind in (*_FUNCTIONS, *_STEPS) and not only_moves(call)


def _do(function: Callable[..., Any], *operands: Any) -> Any:
    if any(isinstance(each, Piecewise) for each in operands):
        return applied(function, *operands)
    with np.errstate(all="ignore"):
        return np.asarray(function(*operands))[()]


def _each(step: Callable[..., Any], *values: Value) -> Tensor:
    """Run a step on the elements that broadcasting brings together, with typed constants."""
    arrays = np.broadcast_arrays(*map(elements_of, values))
    if any(value.dtype.kind not in "biuf" for value in values):
        raise UnreadableModel("it computes with text")
    columns = (
        [e if isinstance(e, Piecewise) else value.dtype.type(e) for e in array.flat]
        for array, value in zip(arrays, values, strict=True)
    )
    results, like = list(map(step, *columns)), next(v for v in values if isinstance(v, Tensor))
    return Tensor.of(like.builder, results, arrays[0].shape, results[0].dtype)


def _named(call: Call) -> Tensor:
    function = _FUNCTIONS[call.node.op_type]
    if function in CURVES:
        return _each(lambda x: _run_by(call.exact, _do(function, x), x), call.x)
    return _each(partial(_do, function), *call.operands)


def _power(call: Call) -> Tensor:
    if call.x.dtype.kind != "f":
        raise UnreadableModel("it is read only on floats")

    def raised(x: Any, exponent: Any) -> Any:
        return _run_by(exact_power(call, exponent), _do(np.power, x, x.dtype.type(exponent)), x)

    return _each(raised, call.x, call.parameter(1))


def _run_by(exact: Callable[[Values], Values], result: Any, x: Any) -> Any:
    return replace(result, step=exact, operands=(x,)) if isinstance(result, Piecewise) else result


def _folded(function: Callable[..., Any]) -> Callable[[Call], Tensor]:
    return lambda call: _each(lambda *own: reduce(partial(_do, function), own), *call.operands)


def _whole_quotient(left: Values, right: Values) -> Values:
    return np.asarray((left - np.fmod(left, right)) // right)


def _divide(call: Call) -> Tensor:
    function = np.divide if call.operands[0].dtype.kind == "f" else _whole_quotient
    return _each(partial(_do, function), *call.operands)


def _cast(call: Call) -> Tensor:
    dtype = onnx.helper.tensor_dtype_to_np_dtype(call.attributes["to"])
    if dtype.kind not in "biuf":
        raise UnreadableModel("it turns a number into text")
    return _each(
        lambda x: converted(x, dtype) if isinstance(x, Piecewise) else x.astype(dtype), call.x
    )


def _clip(call: Call) -> Tensor:
    x = call.x
    for function, end in (
        (np.maximum, call.parameter(1, "min")),
        (np.minimum, call.parameter(2, "max")),
    ):
        x = x if end is None else _each(partial(_do, function), x, end.astype(x.dtype))
    return x


def _imputer(call: Call) -> Tensor:
    fills = np.array(call.attributes.get("imputed_value_floats", ()), call.x.dtype)
    marker = call.x.dtype.type(call.attributes.get("replaced_value_float", 0))
    if not len(fills):
        raise UnreadableModel("it is read only on floats")
    fills = fills if len(fills) == call.x.shape[-1] else fills[:1]
    marked = _each(
        lambda x: _do(np.isnan, x) if np.isnan(marker) else _do(np.equal, x, marker), call.x
    )
    return _each(partial(_do, np.where), marked, fills, call.x)


def _looked_up(call: Call) -> Tensor:
    table, positions = call.operands
    if isinstance(table, Tensor) or table.ndim != 1 or table.dtype.kind not in "biuf":
        raise UnreadableModel("it does not look up in one list of numbers")
    found = _each(partial(_do, table.__getitem__), positions)
    return found if call.node.op_type == "Gather" else found.reshaped((1, -1))


def _one_hot(call: Call) -> Tensor:
    call.setting("zeros", 1)
    if call.x.dtype.kind != "i" or "cats_int64s" not in call.attributes:
        raise UnreadableModel("it is read only on codes")
    codes, categories = (
        call.x.reshaped((*call.x.shape, 1)),
        np.array(call.attributes["cats_int64s"]),
    )
    return _each(
        partial(_do, lambda code, own: (code == own).astype(np.float32)), codes, categories
    )


def _plain(x: Any) -> Any:
    """Return a chain that is always one number as that number, which goes with any root."""
    if not isinstance(x, Piecewise) or len(x.starts) > 1 or not x.is_fixed.all():
        return x
    return x if x.root.builder.present(x.root.element)[1] else x.exact(x.starts)[0]


def _position(call: Call) -> Tensor:
    call.setting("select_last_index", 0)
    x, axis = call.x, call.attributes.get("axis", 0)
    x = _each(partial(_do, np.negative) if call.node.op_type == "ArgMax" else lambda e: e, x)
    rows = np.moveaxis(x.elements, axis, -1)
    found = [position_of_least(list(map(_plain, row))) for row in rows.reshape(-1, rows.shape[-1])]
    result = Tensor.of(x.builder, found, rows.shape[:-1], np.int64)
    keeps = call.attributes.get("keepdims", 1)
    return result.moved(lambda each: np.expand_dims(each, axis)) if keeps else result


def _run(call: Call) -> Tensor:
    return _each(partial(_do, call.exact), call.x)


_STEPS: Mapping[str, Callable[[Call], Tensor]] = {
    **dict.fromkeys(_LOOKUPS, _looked_up),
    **dict.fromkeys(_ONLY_RUN, _run),
    "ArgMax": _position,
    "ArgMin": _position,
    "Cast": _cast,
    "Clip": _clip,
    "Div": _divide,
    "Imputer": _imputer,
    "Max": _folded(np.maximum),
    "Min": _folded(np.minimum),
    "OneHotEncoder": _one_hot,
    "Pow": _power,
}
