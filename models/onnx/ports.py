"""The input tensors of an ONNX model, and how a row's columns are laid out in them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from ...core.errors import ModelError


@dataclass(frozen=True)
class Port:
    """Describes an input tensor. `batch` is the rows it takes at once, or 0 for any number."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]  # with -1 where the rows go, if they have an axis
    batch: int
    width: int | None

    def shape_for(self, rows: int) -> tuple[int, ...]:
        """Return the shape to give this many rows, for numpy's `reshape`."""
        return self.shape if self.width else (rows, -1)


def ports_of(graph: onnx.GraphProto) -> list[Port]:
    """Return the inputs that are not weights."""
    weights = {tensor.name for tensor in graph.initializer}
    if not graph.output or all(value.name in weights for value in graph.input):
        raise ModelError("the model has no inputs or no outputs")
    ports = [_port(value, graph) for value in graph.input if value.name not in weights]
    if len(ports) > 1 and any(port.width is None for port in ports):
        raise ModelError("the model has several inputs, and does not say how wide each one is")
    return ports


def columns_of(ports: Sequence[Port], width: int) -> list[range]:
    """Return the positions of the columns that each port takes, of `width` in all."""
    ends = np.cumsum([0, *(port.width or width for port in ports)]).tolist()
    return list(map(range, ends, ends[1:]))


def dtype_of(value: onnx.ValueInfoProto) -> np.dtype[Any] | None:
    """Return the type of a tensor's elements, or None if it is no tensor or does not say."""
    kind = value.type.tensor_type.elem_type
    return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(kind)) if kind else None


def dimensions(value: onnx.ValueInfoProto) -> list[int]:
    """Return a tensor's shape, with 0 for each size that is not fixed."""
    return [max(0, axis.dim_value) for axis in value.type.tensor_type.shape.dim]


def holds_labels(value: onnx.ValueInfoProto) -> bool:
    """Tell whether a tensor holds text, integers or Booleans."""
    return (dtype := dtype_of(value)) is not None and dtype.kind in "Oiub"


def _port(value: onnx.ValueInfoProto, graph: onnx.GraphProto) -> Port:
    if (dtype := dtype_of(value)) is None:
        raise ModelError(f"the input {value.name!r} is not a tensor")
    first, *rest = dimensions(value) or [0, 0]
    if 0 in rest:
        if len(rest) > 1:
            raise ModelError(f"the input {value.name!r} has no fixed size beyond its batch axis")
        return Port(value.name, dtype, (-1, 0), first, None)
    answer = next(filter(holds_labels, graph.output), graph.output[0])
    answer_rows = (dimensions(answer) or [0])[0]
    is_one_row = first > 1 and (
        answer_rows not in (0, first) or (not rest and len(graph.input) == 1)
    )
    if is_one_row:
        return Port(value.name, dtype, (first, *rest), 1, first * math.prod(rest))
    return Port(value.name, dtype, (-1, *rest), first, math.prod(rest))
