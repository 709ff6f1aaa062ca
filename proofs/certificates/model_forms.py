"""The forms of a model that a certificate can be about, each with how it is to be read."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

from onnx import ModelProto

from ...models.decision import Largest, Threshold, Value
from ...models.onnx.export import export_graph
from ...models.onnx.runner import OnnxRunner
from ..joining import Part
from .entries import Entry


class ModelForm(NamedTuple):
    """Holds a model and its entry in `models`. It `is_own` if it is the user's, unchanged.

    The model is one of ONNX, or a booster as the checker has read it from the user's file.
    """

    model: Any
    entry: Entry
    is_own: bool = False

    @property
    def read_columns(self) -> set[str]:
        """Return its columns, without those whose own input no step takes."""
        columns = self.entry["columns"]
        if not isinstance(self.model, ModelProto):
            return {column for at, column in enumerate(columns) if at in self.model.used}
        graph = self.model.graph
        constants = {tensor.name for tensor in graph.initializer}
        ports = [port.name for port in graph.input if port.name not in constants]
        if len(ports) != len(columns):
            return set(columns)
        taken = {name for node in graph.node for name in node.input}
        return {column for column, port in zip(columns, ports, strict=True) if port in taken}


def forms_of(
    part: Part, read_own: Callable[[], Any] | None = None
) -> list[Callable[[], ModelForm]]:
    """Return a function for each form, best first. One may raise UnreadableModel.

    The user's own model is best. `read_own` reads that from a booster's file. An export with the
    model's own outputs leaves a threshold to the certificate. An export of the graph that was
    searched always fits the proof.
    """
    runner = part.model.runner
    spells_gaps = any(isinstance(gap, str) and gap for gap in runner.gaps.values())
    # The checker gives a model empty text for a gap.
    makers: list[Callable[[Part], ModelForm]]
    makers = [_own] if isinstance(runner, OnnxRunner) and not spells_gaps else []
    if read_own and not isinstance(runner, OnnxRunner):
        makers.append(partial(_own_booster, read_own))
    if part.scores == "logit" or (
        part.scores == "classes" and isinstance(part.model.decision, Threshold)
    ):
        makers.append(_with_own_outputs)
    return [cache(partial(make, part)) for make in (*makers, _as_searched)]


def _own(part: Part) -> ModelForm:
    runner, decision = part.model.runner, _decision(part)
    assert isinstance(runner, OnnxRunner)
    output = runner.answer_output if decision["kind"] == "label" else runner.score_output
    return ModelForm(runner.model, _entry(part, output, decision), is_own=True)


def _own_booster(read: Callable[[], Any], part: Part) -> ModelForm:
    return ModelForm(read(), _entry(part, "predict", _decision(part)), is_own=True)


def _with_own_outputs(part: Part) -> ModelForm:
    model = export_graph(part.model.graph(part.graph.inputs.features, "raw"))
    return ModelForm(model, _entry(part, model.graph.output[0].name, _decision(part)))


def _as_searched(part: Part) -> ModelForm:
    classes = part.model.target.classes
    model = export_graph(part.graph, classes if part.scores == "classes" else None)
    decision: Entry = {"kind": "probability", "weights": [0, 1], "sigmoid": part.scores == "logit"}
    if part.scores == "classes":
        is_mixed = len(set(map(type, classes))) > 1
        decision = {"kind": "label", "labels": list(map(str, classes) if is_mixed else classes)}
    elif part.scores == "raw":
        decision = {"kind": "values"}
    elif part.model.target.is_number:
        decision = {"kind": "value", "column": 1}
    return ModelForm(model, _entry(part, model.graph.output[0].name, decision))


def _entry(part: Part, output: str | None, decision: Entry) -> Entry:
    columns = [feature.name for feature in part.graph.inputs.features]
    entry = {"columns": columns, "output": output, "decision": decision}
    return entry if part.scores == "raw" else entry | {"classes": list(part.model.target.classes)}


def _decision(part: Part) -> Entry:
    """Return how the model's own outputs are read for this claim."""
    model, decision = part.model, part.model.decision
    if part.scores == "raw":
        return {"kind": "values"}
    if isinstance(decision, Value):
        return {"kind": "value", "column": decision.column}
    if part.scores != "classes":
        is_logit = model.kind == "logit"
        weights = [-1 if is_logit else 0] * (model.width - 1) + [1]
        return {"kind": "probability", "weights": weights, "sigmoid": is_logit}
    if isinstance(decision, Largest):
        return {"kind": "least" if decision.least else "largest"}
    if not isinstance(decision, Threshold):
        return {"kind": "label", "labels": list(decision.labels)}
    return {
        "kind": "threshold",
        "weights": list(decision.weights),
        "offset": decision.offset,
        "sigmoid": decision.probability is not None,
        "cutoff": float(decision.cutoff if decision.probability is None else decision.probability),
        "or_equal": decision.or_equal,
        "positive": decision.positive,
    }
