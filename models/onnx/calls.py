"""One ONNX node with its symbolic inputs, as the reader of its operator gets it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import onnx

from ..graph import UnreadableModel
from ..symbolic.elements import Values
from ..symbolic.tensor import Tensor, Value, rearranged, tabulated
from .session import Feed, run_node


@dataclass(frozen=True)
class Call:
    """Holds a node, its attributes, and its inputs with None for each that is left out."""

    node: onnx.NodeProto
    model: onnx.ModelProto
    inputs: Sequence[Value | None]
    attributes: Mapping[str, Any]

    @property
    def opset(self) -> int:
        """Return the version of the standard operators."""
        return next(e.version for e in self.model.opset_import if e.domain in ("", "ai.onnx"))

    @property
    def x(self) -> Tensor:
        """Return the first input, once it is checked to be the only one that varies."""
        first, *rest = self.inputs
        if not isinstance(first, Tensor) or any(isinstance(each, Tensor) for each in rest):
            raise UnreadableModel("one of its parameters depends on the input")
        return first

    @property
    def operands(self) -> list[Value]:
        """Return the inputs that are given."""
        return [each for each in self.inputs if each is not None]

    def parameter(self, at: int, attribute: str = "") -> Any:
        """Return a constant input or, as older opsets have it, an attribute. None if neither."""
        if at < len(self.inputs) and self.inputs[at] is not None:
            return self.inputs[at]
        return np.asarray(self.attributes[attribute]) if attribute in self.attributes else None

    def setting(self, attribute: str, *known: Any) -> Any:
        """Return an attribute if it has one of the known values. The first is the default."""
        value = self.attributes.get(attribute, known[0])
        if value not in known:
            raise UnreadableModel(f"rulescope does not know its setting {attribute} = {value!r}")
        return value

    def run(self, replaced: Mapping[int, Values] | None = None) -> list[Any]:
        """Run the node in onnxruntime, with constants in the place of the inputs that vary."""
        inputs = dict(enumerate(self.inputs)) | dict(replaced or {})
        feed = {
            f"input{at}": value for at, value in inputs.items() if isinstance(value, np.ndarray)
        }
        return self._run(feed)

    def exact(self, values: Values, *others: Any) -> Values:
        """Run an elementwise node on some values, since onnxruntime rounds in its own way."""
        inputs = (np.asarray(each, self.x.dtype) for each in (values, *others))
        return np.asarray(self.run(dict(enumerate(inputs)))[0])

    def moved(self, data_inputs: int = 1) -> list[Tensor]:
        """Read an operator that only rearranges the elements of its first inputs."""
        if any(isinstance(each, Tensor) for each in self.inputs[data_inputs:]):
            raise UnreadableModel("one of its parameters depends on the input")
        return rearranged(
            lambda *positions: self.run(
                {at: p.astype(np.float32) for at, p in enumerate(positions)}
            ),
            *self.operands[:data_inputs],
        )

    def tabulated(self, at: int = 0) -> Tensor:
        """Read an operator that maps each element of one input, by running it on every category."""
        varying = [each for each in self.inputs if isinstance(each, Tensor)]
        if len(varying) > 1 or not isinstance(self.inputs[at], Tensor):
            raise UnreadableModel("one of its parameters depends on the input")
        return tabulated(lambda values: self.run({at: values})[0], varying[0])

    @cached_property
    def _run(self) -> Callable[[Feed], list[Any]]:
        node = onnx.NodeProto()
        node.CopyFrom(self.node)  # one value may be given twice, so each input gets its own name
        node.input[:] = [name and f"input{at}" for at, name in enumerate(node.input)]
        node.output[:] = [name and f"output{at}" for at, name in enumerate(node.output)]
        return run_node(node, self.model)


class Operator(NamedTuple):
    """Holds the reader of an operator, and the names of all attributes that it takes account of."""

    read: Callable[[Call], Value | list[Any]]
    attributes: str = ""
