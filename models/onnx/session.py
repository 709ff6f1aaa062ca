"""Opens ONNX models, and single nodes of them, in onnxruntime."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy.typing as npt
import onnx
import onnxruntime
from onnx import helper

from ...core.errors import ModelError

Feed = Mapping[str, npt.NDArray[Any]]
_FATAL_ERRORS_ONLY = 4


def open_session(model: onnx.ModelProto, *, threads: int = 0) -> Any:
    """Return a session that runs the model on the CPU. 0 threads are as many as there are cores."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = _FATAL_ERRORS_ONLY, threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
    except Exception as error:  # onnxruntime's errors share no base class
        raise ModelError(f"onnxruntime cannot load the model: {reason_of(error)}") from error


def with_outputs(model: onnx.ModelProto, names: Iterable[str]) -> onnx.ModelProto:
    """Return a copy with these outputs, in which probabilities stay a tensor.

    ZipMap would build a Python dict for every row.
    """
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    for node in copy.graph.node:
        if node.op_type == "ZipMap":
            node.CopyFrom(helper.make_node("Identity", node.input, node.output))
    if all(entry.domain not in ("", "ai.onnx") for entry in copy.opset_import):
        copy.opset_import.add(domain="", version=13)
    del copy.graph.output[:], copy.graph.value_info[:]
    copy.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return copy


def run_node(node: onnx.NodeProto, model: onnx.ModelProto) -> Callable[[Feed], list[Any]]:
    """Return a function that runs one node of the model alone, on inputs of one type."""
    session = None

    def run(feed: Feed) -> list[Any]:
        nonlocal session
        if session is None:
            inputs = [
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(v.dtype), None)
                for name, v in feed.items()
            ]
            outputs = [onnx.ValueInfoProto(name=name) for name in node.output if name]
            graph = helper.make_graph([node], "node", inputs, outputs)
            alone = helper.make_model(
                graph, opset_imports=model.opset_import, ir_version=model.ir_version
            )
            session = open_session(alone, threads=1)
        try:
            return list(session.run(None, dict(feed)))
        except Exception as error:  # onnxruntime's errors share no base class
            raise ModelError(f"it fails on some input: {reason_of(error)}") from error

    return run


def reason_of(error: Exception) -> str:
    """Return onnxruntime's message on one line, without its codes."""
    return " ".join(str(error).split(" : ", 3)[-1].split())
