"""Asks a recurrent network in ONNX whether it accepts strings of symbol numbers."""

import re
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx

from ...core.errors import ModelError
from ..interpretation import interpret
from ..options import ModelOptions
from ..runner import Outputs
from .outputs import ending_of, output_names
from .session import open_session, reason_of
from .structure import Structure

_TIME = re.compile("seq|len|time|step", re.IGNORECASE)
_EXAMPLE_SYMBOLS = 4


class Recurrent:
    """Runs a network whose first input takes symbol numbers or one-hot vectors.

    Any other inputs are states, and get 0. `symbols` is how many the network knows, if it says so.
    """

    def __init__(self, model: onnx.ModelProto, options: ModelOptions) -> None:
        self._session, graph = open_session(model), model.graph
        if not self._session.get_inputs() or not graph.output:
            raise ModelError("the model has no inputs or no outputs")
        types = {
            v.name: v.type.tensor_type.elem_type or onnx.TensorProto.FLOAT for v in graph.input
        }
        self._types = {name: onnx.helper.tensor_dtype_to_np_dtype(t) for name, t in types.items()}
        self._input, *others = self._session.get_inputs()
        self._states = {p.name: np.zeros(_smallest(p.shape), self._types[p.name]) for p in others}
        labels, scores = output_names(structure := Structure(model))
        self._answer = str((scores or labels) if options.threshold else (labels or scores))
        self._shape = _smallest(self._input.shape)
        self._is_one_hot = self._types[self._input.name].kind == "f" and self._shape[-1:] > [1]
        self.symbols = self._shape[-1] if self._is_one_hot else _embedded(graph, self._input.name)
        self._time = self._time_axis()
        self._width = self._run(b"\0", self._time).size
        if self._width > 2:
            raise ModelError(f"the model gives {self._width} values, and not accept or reject")
        # A language may hold all short strings or none, so one answer for all is no fault.
        symbols = range(min(self.symbols or 1, _EXAMPLE_SYMBOLS))
        examples = [bytes(word) for n in (1, 2, 3) for word in product(symbols, repeat=n)]
        ending, outputs = ending_of(structure, self._answer), self._outputs(examples)
        found = interpret(outputs, ending, (0, 1), options, usual_signs=(-1, 1))
        self._decision, self.how_read = found.decision, f"The network is read {found.words}."

    def accepts(self, words: Sequence[bytes]) -> list[bool]:
        """Tell for each string whether the network gives the second class."""
        classes = self._decision.classes(self._outputs(words))
        if (classes < 0).any():
            raise ModelError("the model gives other labels than 0 and 1; see --scores")
        return list(map(bool, classes))

    def _outputs(self, words: Sequence[bytes]) -> Outputs:
        """Return each string's scores. A network that answers at each step is taken at its last."""
        scores = np.array([self._run(word, self._time)[-self._width :] for word in words])
        if scores.dtype.kind not in "biuf" or np.isnan(scores).any():
            raise ModelError("the model returns NaN or text, and not accept or reject")
        return Outputs(None, scores)

    def _time_axis(self) -> int:
        """Return the axis of the input along which a string runs."""
        free = [at for at, size in enumerate(self._input.shape) if not isinstance(size, int)]
        if not free:
            raise ModelError("the model's input has a fixed size; export it with a free length")
        named = [at for at in free if _TIME.search(str(self._input.shape[at]))]
        if named or len(free) == 1:
            return (named or free)[0]
        # More rows give more answers, and more steps need not. A tie means batch first.
        return min(reversed(free[:2]), key=lambda axis: self._run(b"\0\0", axis).size)

    def _run(self, word: bytes, time: int) -> npt.NDArray[Any]:
        values: npt.NDArray[Any] = np.frombuffer(word, np.uint8)
        if self._is_one_hot:
            values = values[:, None] == np.arange(self._shape[-1])
        shape = [len(word) if at == time else size for at, size in enumerate(self._shape)]
        try:
            feed = {self._input.name: values.reshape(shape).astype(self._types[self._input.name])}
            return np.ravel(self._session.run([self._answer], feed | self._states)[0])
        except Exception as error:  # onnxruntime's errors share no base class
            raise ModelError(f"the model fails on a string: {reason_of(error)}") from error


def _smallest(shape: list[int | str | None]) -> list[int]:
    """Return the shape with 1 for each size that is not fixed."""
    return [size if isinstance(size, int) else 1 for size in shape]


def _embedded(graph: onnx.GraphProto, name: str) -> int | None:
    """Return how many rows the embedding of this input has, if there is one."""
    tables = {n.input[0] for n in graph.node if n.op_type == "Gather" and n.input[1] == name}
    return next((tensor.dims[0] for tensor in graph.initializer if tensor.name in tables), None)
