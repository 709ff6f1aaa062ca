"""What an ONNX graph says about itself: its inputs, its classes and the meaning of its output."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from ..core.errors import ModelError
from ..core.onnx_metadata import stored_metadata
from ..logic.features import Boolean, Category, Feature, Label
from .model import Output, Signature, as_label
from .onnx_categories import RESHAPING, known_categories

_REGRESSORS = ("LinearRegressor", "SVMRegressor", "TreeEnsembleRegressor")
_CLASS_LISTS = ("classlabels_strings", "classlabels_int64s", "classlabels_ints")


@dataclass(frozen=True)
class Port:
    """An input tensor. `batch` is the rows that it takes at once, and 0 for any number."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]  # with -1 where the rows go, if they have an axis
    batch: int
    width: int | None


def ports_of(graph: onnx.GraphProto) -> list[Port]:
    weights = {tensor.name for tensor in graph.initializer}
    ports = [_port(value, graph) for value in graph.input if value.name not in weights]
    if not ports or not graph.output:
        raise ModelError("the model has no inputs or no outputs")
    if len(ports) > 1 and any(port.width is None for port in ports):
        raise ModelError("the model has several inputs, and does not say how wide each one is")
    return ports


def signature_of(model: onnx.ModelProto, ports: list[Port]) -> Signature:
    graph, metadata = model.graph, stored_metadata(model)
    if _is_regressor(model):
        raise ModelError("the model declares itself a regressor; rulescope reads classifiers")
    named = all(port.width == 1 for port in ports) and (len(ports) > 1 or bool(metadata))
    port_at = [port for port in ports for _ in range(port.width or 1)]
    names = tuple(metadata.get("names") or (port.name for port in ports if named))
    kinds: dict[int, type[Feature]] = {}
    texts: dict[str, list[int]] = {}
    for position, port in enumerate(port_at):
        if port.dtype.kind == "O":
            kinds[position] = Category
            texts.setdefault(port.name, []).append(position)
        elif port.dtype.kind == "b" or (names and names[position] in metadata.get("booleans", ())):
            kinds[position] = Boolean
    return Signature(
        names=names or None,
        width=len(port_at) if ports[0].width else None,
        kinds=kinds,
        categories=known_categories(graph, texts),
        numbers_only=True,
        classes=_declared_classes(graph),
        target=metadata.get("target"),
        output=_output(graph),
    )


def answer_of(graph: onnx.GraphProto) -> onnx.ValueInfoProto:
    """The output that holds the class: the labels if there are any, else the first."""
    return next((value for value in graph.output if _holds_labels(value)), graph.output[0])


def without_zipmap(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy whose probabilities stay a tensor. ZipMap builds a Python dict for every row."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    graph = copy.graph
    for node in [node for node in graph.node if node.op_type == "ZipMap"]:
        for value in graph.output:
            if producer_of(graph, value.name) == node:
                value.type.CopyFrom(
                    onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, None)
                )
        node.CopyFrom(onnx.helper.make_node("Identity", node.input, node.output))
    del graph.value_info[:]
    return copy


def _port(value: onnx.ValueInfoProto, graph: onnx.GraphProto) -> Port:
    if not value.type.tensor_type.elem_type:
        raise ModelError(f"the input {value.name!r} is not a tensor")
    dtype = np.dtype(onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type))
    first, *rest = _dimensions(value) or [0, 0]
    if 0 in rest:
        if len(rest) > 1:
            raise ModelError(f"the input {value.name!r} has no fixed size beyond its batch axis")
        return Port(value.name, dtype, (-1, 0), first, None)
    answer_rows = (_dimensions(answer_of(graph)) or [0])[0] if graph.output else 0
    is_one_row = first > 1 and (
        answer_rows not in (0, first) or (not rest and len(graph.input) == 1)
    )
    if is_one_row:
        return Port(value.name, dtype, (first, *rest), 1, first * math.prod(rest))
    return Port(value.name, dtype, (-1, *rest), first, math.prod(rest))


def _dimensions(value: onnx.ValueInfoProto) -> list[int]:
    return [max(0, axis.dim_value) for axis in value.type.tensor_type.shape.dim]


def _holds_labels(value: onnx.ValueInfoProto) -> bool:
    kind = value.type.tensor_type.elem_type
    return bool(kind) and np.dtype(onnx.helper.tensor_dtype_to_np_dtype(kind)).kind in "Oiub"


def _output(graph: onnx.GraphProto) -> Output:
    answer = answer_of(graph)
    if _holds_labels(answer):
        return "label"
    last = producer_of(graph, answer.name)
    return "probability" if last is not None and last.op_type == "Sigmoid" else "logit"


def producer_of(graph: onnx.GraphProto, name: str) -> onnx.NodeProto | None:
    """The node that computes a value, looking through those that only reshape it."""
    for node in reversed(graph.node):
        if name in node.output:
            if node.op_type not in RESHAPING or not node.input:
                return node
            name = node.input[0]
    return None


def _declared_classes(graph: onnx.GraphProto) -> tuple[Label, ...] | None:
    for node in reversed(graph.node):
        for attribute in node.attribute:
            if attribute.name in _CLASS_LISTS and (attribute.strings or attribute.ints):
                return tuple(map(as_label, attribute.strings or attribute.ints))
    lookup = producer_of(graph, answer_of(graph).name)
    if lookup is not None and lookup.op_type == "ArrayFeatureExtractor":
        for tensor in graph.initializer:
            if tensor.name == lookup.input[0]:
                return tuple(map(as_label, numpy_helper.to_array(tensor).ravel()))
    return None


def _is_regressor(model: onnx.ModelProto) -> bool:
    graph = model.graph
    if any(_holds_labels(value) for value in graph.output):
        return False
    last = producer_of(graph, graph.output[0].name)
    # skl2onnx gives every classifier a label, and calls a regressor's output "variable".
    return (
        (last is not None and last.op_type in _REGRESSORS)
        or (model.producer_name == "skl2onnx" and graph.output[0].name == "variable")
        or any(
            entry.value.casefold() in ("regression", "regressor") for entry in model.metadata_props
        )
    )
