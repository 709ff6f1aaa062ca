"""Runs an ONNX model through onnxruntime."""

from dataclasses import replace
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
import onnxruntime
import pandas as pd
from scipy.special import expit

from ..core.errors import DataError, ModelError
from .layers import Network, require_same
from .model import require_defined
from .onnx_graph import Port, answer_of, ports_of, producer_of, signature_of, without_zipmap
from .onnx_layers import read_onnx_layers, scores_of

_FATAL_ERRORS_ONLY = 4


class OnnxRunner:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = model
        self._ports = ports_of(model.graph)
        self.signature = signature_of(model, self._ports)
        runnable = without_zipmap(model)
        answer = answer_of(runnable.graph).name
        tensors = [v.name for v in runnable.graph.output if v.type.HasField("tensor_type")]
        self._outputs = [answer, *(name for name in tensors if name != answer)]
        if self.signature.output != "label" and self.signature.classes:
            self._score_labels = np.array(self.signature.classes, object)
            self.signature = replace(self.signature, output="label")
        else:
            self._score_labels = np.empty(0, object)
        self._session = open_session(runnable)

    def run(self, frame: pd.DataFrame) -> npt.NDArray[Any]:
        answers, *others = self._values(self._session, self._outputs, frame)
        # A label hides a NaN behind it, so the scores are checked as well.
        for values in (answers, *others):
            require_defined(values, frame)
        return self._score_labels[answers.argmax(axis=1)] if len(self._score_labels) else answers

    def read_layers(self, frame: pd.DataFrame) -> Network:
        graph = self.model.graph
        network = read_onnx_layers(self.model, self._ports, frame.shape[1])
        outputs, name = network.outputs(frame.to_numpy(np.float64)), scores_of(graph)
        last = producer_of(graph, name)
        if last is not None and last.op_type == "LinearClassifier":
            return network  # it shows its scores only after a transform; its classes are checked
        if last is not None and last.op_type == "Sigmoid" and outputs.shape[1] == 1:
            outputs = expit(outputs)
        exposed = without_zipmap(self.model)
        del exposed.graph.output[:]
        exposed.graph.output.add(name=name)
        require_same(outputs, self._values(open_session(exposed), [name], frame)[0])
        return network

    def _values(
        self, session: Any, names: list[str], frame: pd.DataFrame
    ) -> list[npt.NDArray[Any]]:
        """The outputs of these names that have a row for each row. The first one must."""
        tables, start = [], 0
        for port in self._ports:
            width = port.width or frame.shape[1]
            tables.append(_table(frame.iloc[:, start : start + width], port))
            start += width
        size = max(port.batch for port in self._ports) or len(frame)
        # A fixed batch is filled up with rows from the start.
        rows = np.arange(-(-len(frame) // size) * size) % len(frame)
        results = []
        for batch in rows.reshape(-1, size):
            feed = {
                port.name: table[batch].reshape(port.shape) if port.width else table[batch]
                for port, table in zip(self._ports, tables, strict=True)
            }
            try:
                results.append([np.ravel(values) for values in session.run(names, feed)])
            except Exception as error:
                raise ModelError(f"the model fails on these columns: {reason_of(error)}") from error
        outputs = [np.concatenate(parts) for parts in zip(*results, strict=True)]
        if outputs[0].size % len(rows):
            raise ModelError(f"the model gives {outputs[0].size} values for {len(rows)} rows")
        return [v.reshape(len(rows), -1)[: len(frame)] for v in outputs if v.size % len(rows) == 0]


def open_session(model: onnx.ModelProto) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ERRORS_ONLY
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
    except Exception as error:  # onnxruntime's errors share no base class
        raise ModelError(f"onnxruntime cannot load the model: {reason_of(error)}") from error


def _table(columns: pd.DataFrame, port: Port) -> npt.NDArray[Any]:
    if port.dtype.kind == "O":
        return columns.astype(object).fillna("").to_numpy(object)
    values = columns.to_numpy(np.float64)
    if port.dtype.kind != "f" and (wrong := (values != values.round()).any(axis=0)).any():
        name = columns.columns[wrong][0]
        raise DataError(f"the model takes {name!r} as whole numbers, none of them missing")
    with np.errstate(over="ignore"):
        return values.astype(port.dtype)


def reason_of(error: Exception) -> str:
    return " ".join(str(error).split(" : ", 3)[-1].split())
