"""Exports a PyTorch module, and runs the exported graph on symbols.

The export holds all that `forward` and its hooks do to tensors, in PyTorch's core operators.
"""

import logging
import operator
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from io import StringIO
from typing import Any

import torch
from torch.export.graph_signature import InputKind, OutputKind

from ..graph import UnreadableModel
from ..symbolic.elements import Element
from ..symbolic.tensor import Tensor, elements_of
from .operators import KEPT_WHOLE, OPERATORS, Call


def read_module(module: Any, example: Sequence[Any], inputs: Sequence[Tensor]) -> list[Element]:
    """Return the symbols of the module's output. `example` is a row in the shape of `inputs`."""
    program = _exported(module, example)
    signature, builder = program.graph_signature, inputs[0].builder
    if any(
        spec.kind not in (OutputKind.USER_OUTPUT, OutputKind.USER_INPUT_MUTATION)
        for spec in signature.output_specs
    ):
        raise UnreadableModel("the module changes its own state when it runs")
    stored, given = {**program.state_dict, **program.constants}, iter(inputs)
    values: dict[str, Any] = {
        spec.arg.name: next(given)
        if spec.kind == InputKind.USER_INPUT
        else stored[spec.target].detach().cpu()
        for spec in signature.input_specs
    }
    for node in program.graph.nodes:
        if node.op == "call_function":
            builder.step_name = _name_of(node)
            values[node.name] = _result(node, values, builder.step_name)
    (name,) = signature.user_outputs
    if isinstance(result := values[name], UnreadableModel):
        raise result
    return list(elements_of(result if isinstance(result, Tensor) else result.numpy()).flat)


class _Calling(torch.nn.Module):  # type: ignore[misc]
    """Calls a TorchScript module, which can be exported only from inside a plain one."""

    def __init__(self, module: Any) -> None:
        super().__init__()
        if module._forward_hooks or module._forward_pre_hooks:
            raise UnreadableModel("the hooks of a TorchScript module cannot be read")
        self._call = module._c._get_method("forward")

    def forward(self, *tensors: Any) -> Any:
        return self._call(*tensors)


def _exported(module: Any, example: Sequence[Any]) -> Any:
    if isinstance(module, torch.jit.ScriptModule):
        module = _Calling(module)
    try:
        with _silenced():
            table = torch.export.default_decompositions()
            for target in list(table):
                if target.overloadpacket.__name__ in KEPT_WHOLE:
                    table.pop(target)
            return torch.export.export(module, tuple(example), strict=False).run_decompositions(
                table
            )
    except Exception as error:  # the export runs the user's code
        reason = str(error).strip().partition("\n")[0]
        raise UnreadableModel(f"the module cannot be exported: {reason}") from error


@contextmanager
def _silenced() -> Iterator[None]:
    """Keep PyTorch from printing a failed export's whole graph."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(StringIO()):
            yield
    finally:
        logging.disable(before)


def _result(node: Any, values: dict[str, Any], name: str) -> Any:
    """Return a node's value, or why it cannot be read. That only matters if the output needs it."""
    inputs = [values.get(source.name) for source in node.all_input_nodes]
    if earlier := next((each for each in inputs if isinstance(each, UnreadableModel)), None):
        return earlier
    args, kwargs = torch.fx.node.map_arg(
        (node.args, node.kwargs), lambda each: values.get(each.name)
    )
    try:
        if node.target is operator.getitem:
            return args[0][args[1]]
        if not hasattr(node.target, "overloadpacket") or node.target.namespace != "aten":
            raise UnreadableModel("rulescope does not know this operator")
        if torch.Tag.nondeterministic_seeded in node.target.tags:
            raise UnreadableModel("it is random")
        if not any(isinstance(each, Tensor) for each in inputs):
            return node.target(
                *args, **({**kwargs, "device": "cpu"} if "device" in kwargs else kwargs)
            )
        if (read := OPERATORS.get(node.target.overloadpacket.__name__)) is None:
            raise UnreadableModel("rulescope does not know this operator")
        return read(Call(node.target, args, kwargs, node.meta.get("val")))
    except UnreadableModel as error:
        cause = error.cause
    except (ValueError, IndexError, RuntimeError) as error:
        cause = f"it fails on some input ({str(error).splitlines()[0]})"
    return UnreadableModel(f"the step {name} cannot be read: {cause}")


def _name_of(node: Any) -> str:
    """Name a node by its operator, and by the innermost layer that it belongs to."""
    layers = [(path, kind) for path, kind in node.meta.get("nn_module_stack", {}).values() if path]
    name = getattr(node.target, "overloadpacket", node.target).__name__
    if not layers:
        return repr(name)
    path, kind = layers[-1]
    return f"{name!r} (in {path!r}, a {str(kind).rpartition('.')[2]})"
