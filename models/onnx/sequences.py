"""Opens a network in ONNX that classifies strings, such as a recurrent one or a transformer."""

import math
import re

import numpy as np
import onnx

from ...core.errors import ModelError
from ..options import ModelOptions
from ..sequences import Batch, Given, SequenceNetwork, mark_of_symbols, numbers_for
from .outputs import ending_of, output_names
from .session import open_session, reason_of
from .structure import Structure

_TIME = re.compile("seq|len|time|step", re.IGNORECASE)
_ROLES = {"mask": "mask", "type_ids|segment": "segments", "len": "length", "pos": "positions"}
_REARRANGING = ("Cast", "Concat", "Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze")


def open_network(model: onnx.ModelProto, given: Given, options: ModelOptions) -> SequenceNetwork:
    """Return a network whose first input takes symbol numbers or one-hot vectors."""
    if not model.graph.input or not model.graph.output:
        raise ModelError("the model has no inputs or no outputs")
    labels, scores = output_names(structure := Structure(model))
    answer = str((scores or labels) if options.threshold else (labels or scores))
    runner = _Runner(model, answer, given)
    weights = sum(math.prod(tensor.dims) for tensor in model.graph.initializer)
    return SequenceNetwork.of_numbers(
        runner.numbers, runner.scores, ending_of(structure, answer), options, weights=weights
    )


class _Runner:
    """Runs one string at a time. Further inputs are known by their names, or are states of 0."""

    def __init__(self, model: onnx.ModelProto, answer: str, given: Given) -> None:
        self._session, self._answer, graph = open_session(model), answer, model.graph
        if not self._session.get_inputs():
            raise ModelError("the model has no inputs or no outputs")
        types = {
            v.name: v.type.tensor_type.elem_type or onnx.TensorProto.FLOAT for v in graph.input
        }
        self._types = {name: onnx.helper.tensor_dtype_to_np_dtype(t) for name, t in types.items()}
        self._input, *others = self._session.get_inputs()
        self._shape = _smallest(self._input.shape)
        self._is_one_hot = self._types[self._input.name].kind == "f" and self._shape[-1:] > [1]
        vocabulary = self._shape[-1] if self._is_one_hot else _embedded(graph, self._input.name)
        self.numbers = numbers_for(given, vocabulary, None)
        self._first = np.array([next(iter(self.numbers.values()))])
        self._others = {
            each.name: (_role(each.name, self._types[each.name]), _smallest(each.shape))
            for each in others
        }
        self._mask = next((n for n, (role, _) in self._others.items() if role == "mask"), None)
        self._mark: bool | None = True
        self._time = self._time_axis()
        self._width = self._run(self._first, self._time).size
        if self._width > 2:
            raise ModelError(f"the model gives {self._width} values, and not accept or reject")
        if self._mask:
            self._mark = mark_of_symbols(
                self._mask,
                lambda rows, masks: self._run(rows[0], self._time, masks[0])[: self._width],
                list(self.numbers.values()),
            )
        if self._mark is None:
            raise ModelError(f"nothing shows whether {self._mask} marks the symbols or the padding")

    def scores(self, batch: Batch) -> Batch:
        """Return each string's scores. A network that answers at each step is taken at its last."""
        return np.array([self._run(row, self._time)[-self._width :] for row in batch])

    def _time_axis(self) -> int:
        """Return the axis of the input along which a string runs."""
        free = [at for at, size in enumerate(self._input.shape) if not isinstance(size, int)]
        if not free:
            raise ModelError("the model's input has a fixed size; export it with a free length")
        named = [at for at in free if _TIME.search(str(self._input.shape[at]))]
        if named or len(free) == 1:
            return (named or free)[0]
        # More rows give more answers, and more steps need not. A tie means batch first.
        return min(reversed(free[:2]), key=lambda axis: self._run(self._first.repeat(2), axis).size)

    def _run(self, tokens: Batch, time: int, mask: Batch | None = None) -> Batch:
        values = tokens[:, None] == np.arange(self._shape[-1]) if self._is_one_hot else tokens
        shape = [len(tokens) if at == time else size for at, size in enumerate(self._shape)]
        by_token = {
            "mask": np.full(len(tokens), bool(self._mark)) if mask is None else mask,
            "segments": np.zeros(len(tokens)),
            "positions": np.arange(len(tokens)),
        }
        try:
            feed = {self._input.name: values.reshape(shape)}
            for name, (role, size) in self._others.items():
                if role in by_token:
                    feed[name] = by_token[role].reshape((*size[:-1], -1))
                else:
                    feed[name] = np.full(size, len(tokens) if role == "length" else 0)
            typed = {name: value.astype(self._types[name]) for name, value in feed.items()}
            return np.ravel(self._session.run([self._answer], typed)[0])
        except Exception as error:  # onnxruntime's errors share no base class
            raise ModelError(f"the model fails on a string: {reason_of(error)}") from error


def _role(name: str, dtype: np.dtype[np.generic]) -> str:
    """Return what an input beside the symbols takes."""
    for pattern, role in _ROLES.items():
        if re.search(pattern, name, re.IGNORECASE):
            return role
    if dtype.kind != "f":
        raise ModelError(f"nothing shows what the input {name} takes; export the model without it")
    return "state"


def _smallest(shape: list[int | str | None]) -> list[int]:
    """Return the shape with 1 for each size that is not fixed."""
    return [size if isinstance(size, int) else 1 for size in shape]


def _embedded(graph: onnx.GraphProto, name: str) -> int | None:
    """Return how many rows the embedding of this input has, if there is one."""
    symbols, tables = {name}, set()
    for node in graph.node:
        if node.op_type in _REARRANGING and symbols.intersection(node.input):
            symbols.update(node.output)
        elif node.op_type == "Gather" and node.input[1] in symbols:
            tables.add(node.input[0])
    return next((tensor.dims[0] for tensor in graph.initializer if tensor.name in tables), None)
