"""Runs an ONNX graph on the symbols of one row, accepting only the operators that are listed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, numpy_helper

from ...core.errors import ModelError
from ...logic.features import Feature
from ..gaps import Gaps
from ..graph import UnreadableModel
from ..symbolic.builder import Builder
from ..symbolic.inputs import input_tensor
from ..symbolic.piecewise import Piecewise
from ..symbolic.tensor import Tensor, Value
from .calls import Call, Operator
from .chains import Chains, has_chains, only_moves
from .estimators import ML_OPERATORS
from .operators import CONSTANT_OPERATORS, OPERATORS
from .ports import Port, columns_of
from .structure import attributes_of
from .trees import TREE_OPERATORS

Symbolic = Value | UnreadableModel
"""A value, or why it cannot be read. That only matters if the answer depends on it."""

_DOMAINS = {"": OPERATORS, "ai.onnx": OPERATORS, "ai.onnx.ml": ML_OPERATORS | TREE_OPERATORS}


def read_values(
    model: onnx.ModelProto,
    ports: Sequence[Port],
    features: Sequence[Feature],
    gaps: Gaps | None = None,
) -> tuple[Builder, dict[str, Symbolic]]:
    """Return every value of the graph by name, and the builder that holds their layers."""
    builder = Builder(features)
    values: dict[str, Symbolic] = {
        t.name: numpy_helper.to_array(t) for t in model.graph.initializer
    }
    for port, columns in zip(ports, columns_of(ports, len(features)), strict=True):
        tensor = input_tensor(builder, columns, port.dtype, gaps=gaps)
        values[port.name] = tensor.reshaped(port.shape_for(1))
    reader = _Reader(builder, model, values)
    for node in model.graph.node:
        reader.read(node)
    values |= {out.name: reader.ended(out.name) for out in model.graph.output if out.name in values}
    return builder, {name: value for name, value in values.items() if not has_chains(value)}


class _Reader:
    """Adds each node's outputs to the values, as elements or else as chains."""

    def __init__(
        self, builder: Builder, model: onnx.ModelProto, values: dict[str, Symbolic]
    ) -> None:
        self._builder, self._model, self._values = builder, model, values
        self._chains = Chains(builder)
        self._blamed: dict[
            str, tuple[str, str | None]
        ] = {}  # if a chain cannot end: step and cause

    def read(self, node: NodeProto) -> None:
        name = self._builder.step_name = f"{node.name or node.output[0]!r} ({node.op_type})"
        unknown = UnreadableModel(f"the step {name} takes a value that cannot be read")
        inputs = [self._values.get(each, unknown) if each else None for each in node.input]
        if earlier := next((each for each in inputs if isinstance(each, UnreadableModel)), None):
            results: Sequence[Symbolic] = [earlier] * len(node.output)
        else:
            call = Call(node, self._model, inputs, attributes_of(node))  # type: ignore[arg-type]
            results = self._outputs(call, name)
            self._chains.calls[node.output[0]] = call
        extra = UnreadableModel(f"the step {name} has an output that cannot be read")
        self._values |= dict.fromkeys(node.output, extra)
        self._values |= zip(node.output, results, strict=False)

    def ended(self, name: str) -> Symbolic:
        """Return a value with an element in the place of each chain."""
        if not has_chains(value := self._values[name]):
            return value
        later, (self._builder.step_name, cause) = self._builder.step_name, self._blamed[name]
        try:
            return self._chains.ended(value)  # type: ignore[no-any-return]
        except UnreadableModel as error:
            return _refusal(self._builder.step_name, cause or error.cause)
        finally:
            self._builder.step_name = later

    def _outputs(self, call: Call, name: str) -> Sequence[Symbolic]:
        node, is_wanted = call.node, self._chains.is_wanted(call)
        before = [
            self._blamed[n] for n, v in zip(node.input, call.inputs, strict=True) if has_chains(v)
        ]
        earlier = next((each for each in before if each[1]), None)
        self._blamed[node.output[0]] = earlier or (
            before[0] if before and only_moves(call) else (name, None)
        )
        chain = self._followed(call) if is_wanted else None
        if chain and (_is_known(chain) or not all(map(_is_known, call.inputs))):
            return [chain]
        take = self._values.__getitem__ if only_moves(call) else self.ended
        inputs: list[Any] = [take(n) if n else None for n in node.input]
        if refusal := next((each for each in inputs if isinstance(each, UnreadableModel)), None):
            return [chain] if chain else [refusal] * len(node.output)
        try:
            return _apply(replace(call, inputs=inputs))
        except ModelError as error:
            cause = error.cause
        except (ValueError, IndexError) as error:  # numpy's, where the shapes need a larger batch
            cause = f"it cannot be run on a single row ({error})"
        if chain := chain if is_wanted else self._followed(call):
            if not _is_known(chain) or any(
                np.isnan(each.sizes).any() for each in _chains_in(chain)
            ):
                self._blamed[node.output[0]] = earlier or (name, cause)
            return [chain]
        return [_refusal(name, cause)] * len(node.output)

    def _followed(self, call: Call) -> Tensor | None:
        if any(isinstance(each, Tensor) for each in call.inputs):
            with suppress(ModelError, ValueError, IndexError):
                _require_known(call, _DOMAINS.get(call.node.domain, {}).get(call.node.op_type))
                return self._chains.follow(call)
        return None


def _chains_in(value: Value | None) -> list[Piecewise]:
    return [e for e in value.flat if isinstance(e, Piecewise)] if isinstance(value, Tensor) else []


def _is_known(value: Value | None) -> bool:
    return all(chain.is_known for chain in _chains_in(value))


def _refusal(step: str, cause: str) -> UnreadableModel:
    return UnreadableModel(f"the step {step} cannot be read: {cause}")


def _require_known(call: Call, operator: Operator | None) -> None:
    if unknown := sorted(
        call.attributes.keys() - set(operator.attributes.split() if operator else ())
    ):
        raise UnreadableModel(f"rulescope does not know its attribute {unknown[0]!r}")


def _apply(call: Call) -> Sequence[Value]:
    node = call.node
    operator = _DOMAINS.get(node.domain, {}).get(node.op_type)
    is_foldable = operator or (
        node.domain in ("", "ai.onnx") and node.op_type in CONSTANT_OPERATORS
    )
    if is_foldable and not any(isinstance(each, Tensor) for each in call.inputs):
        return [np.asarray(result) for result in call.run()]
    if operator is None:
        raise UnreadableModel("rulescope does not know this operator")
    _require_known(call, operator)
    results = operator.read(call)
    return results if isinstance(results, list) else [results]
