"""Looks up the nodes, constants and shapes of an ONNX graph by the names of its values."""

from functools import cached_property
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx import NodeProto, numpy_helper

RESHAPING = ("Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze")
CLASSIFIERS = ("LinearClassifier", "SVMClassifier", "TreeEnsembleClassifier")


class Structure:
    """Indexes a model's graph. Nothing is run."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = model
        self._producers = {name: node for node in model.graph.node for name in node.output}
        self._initializers = {tensor.name: tensor for tensor in model.graph.initializer}

    def producer(self, name: str) -> NodeProto | None:
        """Return the node that computes a value, or None for an input or a weight."""
        return self._producers.get(name)

    def source(self, name: str, skipped: tuple[str, ...] = RESHAPING) -> str:
        """Return the value before any of the skipped operators, which only reshape by default."""
        for _ in self._producers:  # bounded, since a damaged graph may run in a circle
            node = self.producer(name)
            if node is None or node.op_type not in skipped or not node.input:
                break
            name = node.input[0]
        return name

    def constant(self, name: str) -> npt.NDArray[Any] | None:
        """Return a value that the file holds as it is, or None."""
        name = self.source(name, ("Identity",))
        if name in self._initializers:
            return numpy_helper.to_array(self._initializers[name])
        if (node := self.producer(name)) is None or node.op_type != "Constant":
            return None
        value = next(iter(attributes_of(node).values()), None)
        return value if value is None else np.asarray(value)

    def info(self, name: str) -> onnx.ValueInfoProto:
        """Return a value's type and shape, which are empty where they cannot be inferred."""
        return self._infos.get(name) or onnx.ValueInfoProto()

    @cached_property
    def _infos(self) -> dict[str, onnx.ValueInfoProto]:
        try:
            graph = onnx.shape_inference.infer_shapes(self.model).graph
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError):
            graph = self.model.graph
        return {value.name: value for value in (*graph.input, *graph.value_info, *graph.output)}


def attributes_of(node: NodeProto) -> dict[str, Any]:
    """Return a node's attributes, with text as `str` and tensors as arrays."""
    return {entry.name: _plain(onnx.helper.get_attribute_value(entry)) for entry in node.attribute}


def _plain(value: Any) -> Any:
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    if isinstance(value, list) and value and isinstance(value[0], bytes):
        return list(map(_plain, value))
    return value.decode(errors="replace") if isinstance(value, bytes) else value
