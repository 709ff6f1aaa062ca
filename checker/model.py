"""Runs an ONNX model on one row of symbols, and turns its output into a score for each class."""

import json
import math
import os
import re
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import numpy_helper

from . import document, symbols
from .boosters import Booster
from .curves import EXP, SIGMOID
from .document import Damaged, Rejected, Unreadable, distinct, entries, number, spelled, typed
from .domain import Column
from .operators import FUNCTIONS, ML_OPERATORS, OPERATORS, OWN_OPERATORS, largest, require, tensor
from .symbols import Cell, Choice, Sum, as_sum, before_sigmoid, inside, minus, total
from .trees import TREE_OPERATORS

_DOMAINS: dict[str, Any] = {"": OPERATORS, "ai.onnx.ml": ML_OPERATORS | TREE_OPERATORS}
Model = onnx.ModelProto | Booster
_TYPES, _MOST_BYTES = onnx.TensorProto, 2**31
_SCORES = (_TYPES.UNDEFINED, _TYPES.FLOAT16, _TYPES.FLOAT, _TYPES.DOUBLE)  # a map has no type
_FAULTS = (Unreadable, ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


class Scores(NamedTuple):
    """Holds a sum for each class, by its position. The largest wins, and of equal ones the first.

    For the decision "probability" they are 0 and that. For "values" they are the model's outputs.
    """

    sums: dict[int, Sum]
    decision: str
    classes: list[str]
    words: str
    unread: set[str]


def load_model(path: str) -> Model:
    """Return the model in a file, with any weights that it keeps beside it."""
    is_booster, content = None, document.read(path, _MOST_BYTES)
    if len(content) == _MOST_BYTES:
        raise Damaged(f"it passes the limit of {_MOST_BYTES - 1:,} bytes")
    try:
        if is_booster := re.match(rb'\s*\{.*?"learner"|tree\r?\n', content, re.DOTALL):
            return Booster.of(content.decode())
        if (model := onnx.load_model_from_string(content)).graph.node:
            onnx.load_external_data_for_model(model, os.path.dirname(path))
            return model
    except OSError as error:
        raise Damaged(f"cannot read it: {error.strerror or error}") from None
    except Exception as error:  # protobuf's and onnx's errors share no base class
        if is_booster:
            cause = f"it lacks or does not know {error}" if type(error) is KeyError else error
            raise Damaged(f"the checker cannot read this booster: {cause}") from None
    raise Damaged("it is not an ONNX model, XGBoost's JSON or LightGBM's text that is intact")


def scores_of(model: Model, entry: Any, columns: dict[str, Column]) -> Scores:
    """Read a model as one entry of a certificate's `models` says."""
    names, output, decision, classes = entries(entry, "columns", "output", "decision", classes=[])
    taken, classes = [columns[name] for name in distinct(names)], distinct(classes)
    with np.errstate(all="raise", under="ignore"):
        if isinstance(model, Booster):
            _require_own_order("input", names, model.names)
            values = {"predict": _attempt("the booster", model.output, taken, _input)}
            words = f"{_in_order(taken)}, and has {len(model.trees):,} trees"
            others, unread = [], {name for at, name in enumerate(names) if at not in model.used}
        else:
            values, words = values_of(model, taken)
            others = _other_outputs(model.graph, typed(output, str))
            unread = _unread_columns(model.graph, names)
            for each in (values.get(own.name) for own in model.graph.output):
                label = each.flat[0] if isinstance(each, np.ndarray) and each.size else None
                if isinstance(label, Cell) and isinstance(label.source, Choice):
                    _require_own_order("class", classes, label.table, decision)
        if isinstance(value := values.get(output), Unreadable):
            raise value
        if value is None:
            raise Rejected(f"no step of the model computes its output {spelled(output)}")
        sums, rule = _decided([*value.astype(object).flat], decision, [*map(spelled, classes)])
    words = f"takes {words}. At its output {spelled(output)}, {rule}"
    if others:
        words += f". Nothing is shown about its output {' or '.join(map(spelled, others))}"
    return Scores(sums, decision["kind"], list(map(spelled, classes)), words, unread)


def _other_outputs(graph: onnx.GraphProto, output: str) -> list[str]:
    """Return any label beside the certificate's output. Reject one that is not the model's answer.

    That is a label, or scores beside a label, or else the first output.
    """
    labels = [own.name for own in graph.output if own.type.tensor_type.elem_type not in _SCORES]
    answers = [own.name for own in graph.output][: None if labels else 1]
    if output not in answers:
        own = " or ".join(map(spelled, answers))
        raise Rejected(f"it is about {spelled(output)}, and the model's output is {own}")
    return [name for name in labels if name != output]


def _unread_columns(graph: onnx.GraphProto, columns: list[str]) -> set[str]:
    """Return the columns that have an input to themselves, which no step and no output takes."""
    constants = {each.name for each in graph.initializer}
    ports = [port.name for port in graph.input if port.name not in constants]
    taken = {name for node in graph.node for name in node.input} | {o.name for o in graph.output}
    pairs = zip(columns, ports, strict=True) if len(columns) == len(ports) else ()
    return {column for column, port in pairs if port not in taken}


def _decided(outputs: list[Any], decision: Any, classes: list[str]) -> tuple[dict[int, Sum], str]:
    """Return the sum for each class, and the decision in words."""
    if (kind := typed(decision, dict)["kind"]) in ("threshold", "probability"):
        usual = {"offset": 0, "sigmoid": False, "cutoff": 0, "or_equal": True, "positive": 1}
        _, weights, *rest = entries(decision, "kind", "weights", **usual)
        offset, is_logit, cutoff, or_equal, positive = rest
        _require_fit(len(weights) == len(outputs) and len(classes) == 2)
        level = total([*zip(map(number, weights), outputs, strict=True), (number(offset), 1)])
        terms = [f"{spelled(w)} * y{at}" for at, w in enumerate(weights) if w]
        words = " + ".join([*terms, spelled(offset)] if offset else terms).removeprefix("1 * ")
        if typed(is_logit, bool):
            (level,), words = symbols.activate(SIGMOID, [level]), f"sigmoid({words})"
        words = words if len(outputs) > 1 else words.replace("y0", "y")
        if kind == "probability":
            return {0: {}, 1: level}, f"the probability of {classes[1]} is {words}"
        choice = symbols.above(level, number(cutoff), or_equal=typed(or_equal, bool))
        order = [{1: 1, 0: 0}[positive if passes else 1 - positive] for passes in choice.table]
        rule = f"{classes[positive]} is given where {words} {'>=' if or_equal else '>'} "
        return _by_class(choice, order), rule + spelled(cutoff)
    if kind == "value":
        at = document.position(entries(decision, "kind", "column")[1], outputs)
        return {0: {}, 1: as_sum(outputs[at])}, f"the value is y{at if len(outputs) > 1 else ''}"
    _, labels = entries(decision, "kind", labels=[])
    if kind == "values":
        return dict(enumerate(map(as_sum, outputs))), "the values are Y_0, Y_1 and so on"
    if kind == "label":
        choice = outputs[0]
        _require_fit(len(outputs) == 1 and isinstance(getattr(choice, "source", None), Choice))
        _require_fit(len(distinct(labels)) == len(classes) == len(choice.table))
        _require_fit({*choice.table} == {*labels})
        pairs = zip(map(spelled, labels), classes, strict=True)
        rule = ", ".join(own if own == name else f"{own} for {name}" for own, name in pairs)
        return _by_class(choice, list(map(labels.index, choice.table))), f"its labels are {rule}"
    _require_fit(len(outputs) == len(classes) > 1)
    sign = {"largest": 1, "least": -1}[kind]
    choice = largest(tensor(total([(sign, each)]) for each in outputs), range(len(outputs)))
    return _by_class(choice, choice.table), f"the {kind} score picks among {', '.join(classes)}"


def _by_class(choice: Any, order: list[int]) -> dict[int, Sum]:
    """Return sums that stand in the order of a choice's scores, from before a final softmax."""
    scores = choice.source.scores
    inner = [found for score in scores if (found := inside(score, EXP)) is not None]
    scores = inner if len(inner) == len(scores) else scores
    sums = [minus(score, scores[0]) for score in scores]
    return dict(zip(order, sums if len(sums) > 2 else [{}, before_sigmoid(sums[1])], strict=True))


def values_of(model: onnx.ModelProto, columns: list[Column]) -> tuple[dict[str, Any], str]:
    """Return each value of the graph or why it cannot be read, and in words what its inputs are."""
    graph = model.graph
    try:
        values: dict[str, Any] = {t.name: numpy_helper.to_array(t) for t in graph.initializer}
        ports = [port for port in graph.input if port.name not in values]
        values |= _inputs(ports, columns)
        own_names = [port.name for port in ports] if len(ports) == len(columns) else []
        for entry in model.metadata_props:  # where rulescope's own training keeps them
            if entry.key == "rulescope":
                own_names = json.loads(entry.value).get("names") or own_names
        names = [name for node in graph.node for name in node.output if name] + [*values]
        require(len({*names}) == len(names), "as a plain graph")
        own = {f.name: FUNCTIONS.get(_body(f)) for f in model.functions if f.domain == "rulescope"}
        require(len(own) == len(model.functions), "without functions of another domain")
        operators = _DOMAINS | {"rulescope": OWN_OPERATORS | own}
    except _FAULTS as error:
        raise Unreadable(f"the model's inputs do not fit, or cannot be read: {error}") from None
    _require_own_order("input", [column.name for column in columns], own_names)
    for node in graph.node:
        step = f"the step {spelled(node.name or node.output[0])} ({spelled(node.op_type)[1:-1]})"
        found = _attempt(step, _results, node, values, operators)
        values |= zip(node.output, found if type(found) is list else repeat(found), strict=False)
    is_named = own_names == [column.name for column in columns]
    return values, "the columns by their names" if is_named else _in_order(columns)


def _in_order(columns: list[Column]) -> str:
    return f"{', '.join(column.title for column in columns)}, in this order"


def _attempt(step: str, function: Any, *arguments: Any) -> Any:
    """Return a result, or the fault in its place, since that matters only if the result does."""
    try:
        return function(*arguments)
    except _FAULTS as error:
        return Unreadable(f"{step} cannot be read: {error}")


def _body(function: onnx.FunctionProto) -> str:
    """Return what a function computes as one expression in its inputs x, a, b and c."""
    texts = dict(zip(function.input, "xabc", strict=False))
    for node in function.node:
        parts = [texts[name] for name in node.input]
        parts += [f"{each.name}={np.asarray(_attribute(each)).tolist()}" for each in node.attribute]
        text = f"{node.domain}{node.op_type}({','.join(parts)})"[:1000]
        texts[node.output[0]] = text[15:-1] if text.startswith("Constant(value=") else text
    return " ".join(texts[name] for name in function.output)


def _results(node: onnx.NodeProto, values: dict[str, Any], operators: Any) -> Any:
    inputs = [values[name] if name else None for name in node.input]
    if faults := [each for each in inputs if isinstance(each, Unreadable)]:
        return faults[0]
    if (function := operators.get(node.domain, {}).get(node.op_type)) is None:
        raise Unreadable("the checker does not know this operator")
    results = function(*inputs, **{each.name: _attribute(each) for each in node.attribute})
    return [np.asarray(each) for each in (results if type(results) is list else [results])]


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    if attribute.type == attribute.STRINGS:
        return [each.decode() for each in value]
    if attribute.type == attribute.TENSOR:
        return numpy_helper.to_array(value)
    return value.decode() if attribute.type == attribute.STRING else value


def _inputs(ports: list[Any], columns: list[Column]) -> Iterator[tuple[str, Any]]:
    """Fill the input tensors with the columns, in order. An axis without a size holds one row."""
    shapes = [[max(1, axis.dim_value) for axis in p.type.tensor_type.shape.dim] for p in ports]
    if len(ports) == 1 and shapes[0] in ([], [1, 1]):
        shapes = [[1, len(columns)]]
    if (width := sum(map(math.prod, shapes))) != len(columns):
        raise Unreadable(f"it takes {width} columns, and the certificate names {len(columns)}")
    rest = iter(columns)
    for port, shape in zip(ports, shapes, strict=True):
        dtype = onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
        yield port.name, tensor([_input(next(rest), dtype) for _ in np.ndindex(*shape)], shape)


def _input(column: Column, dtype: Any) -> Cell:
    """Return a column in a type. As text a gap is empty, and as a number a category is its name."""
    if column.kind == "category":
        words = {"false": "0", "true": "1", "": "nan"}
        states = [state or "" for state in column.states]
        if dtype.kind == "O":
            return Cell(column, np.array(states, object).__getitem__)
        codes = np.array([float(words.get(state.lower(), state)) for state in states])
        require(dtype.kind == "f" or (codes.astype(dtype) == codes).all(), "on whole codes")
        return Cell(column, codes.astype(dtype).__getitem__)
    if dtype not in (np.float32, np.float64):
        ends = np.array(column.values[:2])
        is_whole = column.kind != "number" and not column.states and dtype.kind in "biu"
        require(is_whole and (ends.astype(dtype) == ends).all(), f"if {column.title} fits {dtype}")
    return Cell(column, lambda values: values.astype(dtype), (0, 1, math.nan))


def _require_own_order(
    what: str, given: Sequence[Any], own: Sequence[Any], decision: Any = None
) -> None:
    """Reject a name that the model has itself, but in another place."""
    if decision and decision["kind"] == "label":
        own = typed(decision["labels"], list)
    for at, name in enumerate(given):
        if name in own and list(own).index(name) != at and type(own[0]) is not bool:
            raise Rejected(f"the model has the {what} {spelled(name)} in another place")


def _require_fit(fits: bool) -> None:
    if not fits:
        raise Rejected("the model's output does not fit the certificate's decision and classes")
