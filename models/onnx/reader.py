"""Runs an ONNX graph on the symbols of one row, accepting only the operators that are listed."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import NodeProto, numpy_helper

from ...core.errors import ModelError
from ...logic.features import Feature
from ..gaps import Gaps
from ..graph import UnreadableModel
from ..symbolic.builder import Builder
from ..symbolic.inputs import input_tensor
from ..symbolic.tensor import Tensor, Value
from .calls import Call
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
    for node in model.graph.node:
        builder.step_name = f"{node.name or node.output[0]!r} ({node.op_type})"
        results = _outputs(node, model, values, builder.step_name)
        extra = UnreadableModel(f"the step {builder.step_name} has an output that cannot be read")
        values |= dict.fromkeys(node.output, extra) | dict(zip(node.output, results, strict=False))
    return builder, values


def _outputs(
    node: NodeProto, model: onnx.ModelProto, values: dict[str, Symbolic], name: str
) -> Sequence[Symbolic]:
    unknown = UnreadableModel(f"the step {name} takes a value that cannot be read")
    inputs = [values.get(each, unknown) if each else None for each in node.input]
    if earlier := next((each for each in inputs if isinstance(each, UnreadableModel)), None):
        return [earlier] * len(node.output)
    try:
        return _apply(Call(node, model, inputs, attributes_of(node)))  # type: ignore[arg-type]
    except ModelError as error:
        cause = error.cause
    except (ValueError, IndexError) as error:  # numpy's, where the shapes need a larger batch
        cause = f"it cannot be run on a single row ({error})"
    return [UnreadableModel(f"the step {name} cannot be read: {cause}")] * len(node.output)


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
    if unknown := sorted(call.attributes.keys() - set(operator.attributes.split())):
        raise UnreadableModel(f"rulescope does not know its attribute {unknown[0]!r}")
    results = operator.read(call)
    return results if isinstance(results, list) else [results]
