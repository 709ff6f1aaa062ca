"""Runs an ONNX model through onnxruntime."""

from dataclasses import replace
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
import onnxruntime
import pandas as pd

from ..logic.errors import DataError, ModelError
from .model import require_defined
from .onnx_graph import Port, answer_of, ports_of, signature_of, without_zipmap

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
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _FATAL_ERRORS_ONLY
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(
                runnable.SerializeToString(), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # onnxruntime's errors share no base class
            raise ModelError(f"onnxruntime cannot load the model: {_reason(error)}") from error

    def run(self, frame: pd.DataFrame) -> npt.NDArray[Any]:
        tables, start = [], 0
        for port in self._ports:
            width = port.width or frame.shape[1]
            tables.append(_table(frame.iloc[:, start : start + width], port))
            start += width
        size = max(port.batch for port in self._ports) or len(frame)
        # A fixed batch is filled up with rows from the start.
        rows = np.arange(-(-len(frame) // size) * size) % len(frame)
        results = [self._run([t[batch] for t in tables]) for batch in rows.reshape(-1, size)]
        answers, *others = (np.concatenate(parts) for parts in zip(*results, strict=True))
        if answers.size % len(rows):
            raise ModelError(f"the model gives {answers.size} values for {len(rows)} rows")
        answers, *others = (
            values.reshape(len(rows), -1)[: len(frame)]
            for values in (answers, *others)
            if values.size % len(rows) == 0
        )
        # A label hides a NaN behind it, so the scores are checked as well.
        for values in (answers, *others):
            require_defined(values, frame)
        return self._score_labels[answers.argmax(axis=1)] if len(self._score_labels) else answers

    def _run(self, tables: list[npt.NDArray[Any]]) -> list[npt.NDArray[Any]]:
        feed = {
            port.name: table if port.width is None else table.reshape(port.shape)
            for port, table in zip(self._ports, tables, strict=True)
        }
        try:
            return [np.ravel(values) for values in self._session.run(self._outputs, feed)]
        except Exception as error:
            raise ModelError(f"the model fails on these columns: {_reason(error)}") from error


def _table(columns: pd.DataFrame, port: Port) -> npt.NDArray[Any]:
    if port.dtype.kind == "O":
        return columns.astype(object).fillna("").to_numpy(object)
    values = columns.to_numpy(np.float64)
    if port.dtype.kind != "f" and (wrong := (values != values.round()).any(axis=0)).any():
        name = columns.columns[wrong][0]
        raise DataError(f"the model takes {name!r} as whole numbers, none of them missing")
    with np.errstate(over="ignore"):
        return values.astype(port.dtype)


def _reason(error: Exception) -> str:
    return " ".join(str(error).split(" : ", 3)[-1].split())
