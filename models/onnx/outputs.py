"""Reads what an ONNX model's outputs mean, and its classes, from the last steps of its graph."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from onnx import NodeProto

from ...core.errors import ModelError
from ...core.onnx_metadata import stored_metadata
from ...logic.features import Label
from ..runner import Ending, as_label
from .ports import dimensions, dtype_of, holds_labels
from .session import run_node
from .structure import CLASSIFIERS, RESHAPING, Structure, attributes_of

_REGRESSORS = ("LinearRegressor", "SVMRegressor", "TreeEnsembleRegressor", "TreeEnsemble")
_SELECTING = ("ArrayFeatureExtractor", "Gather", "Slice", "Split")
_SCALING = ("Add", "Clip", "Div", "Mul", "Neg", "Sub", "Tanh")
_LOOKUPS = ("ArrayFeatureExtractor", "Gather")
_SQUASHING = {"Sigmoid": "a sigmoid", "HardSigmoid": "a sigmoid", "Softmax": "a softmax"}
_TRANSFORMS = {"LOGISTIC": "a sigmoid", "SOFTMAX": "a softmax", "SOFTMAX_ZERO": "a softmax"}
_CLASS_LISTS = ("classlabels_strings", "classlabels_int64s", "classlabels_ints")
_MOST_STEPS = 200
_ROUNDED_WEIGHTS = 1e-5


def output_names(structure: Structure) -> tuple[str | None, str | None]:
    """Return the outputs that hold the labels and the scores. A model may lack either."""
    outputs = structure.model.graph.output
    labels = next((value.name for value in outputs if holds_labels(value)), None)
    scores = [value.name for value in outputs if not holds_labels(value)]
    if labels is not None:  # the scores then serve a threshold, which is best put on probabilities
        scores.sort(key=lambda name: ending_of(structure, name).meaning != "probability")
    return labels, next(iter(scores), None)


def ending_of(structure: Structure, name: str) -> Ending:
    """Return what the graph says about the output of this name."""
    model, ending = structure.model, _ending(structure, name, iter(range(_MOST_STEPS)))
    if any(map(holds_labels, model.graph.output)):
        return ending
    if len(model.graph.output) > 1:
        ending = replace(ending, output=name)
    if ending.meaning is not None:
        return ending
    if stored_metadata(model):
        return Ending("logit", "rulescope trained it")
    # skl2onnx gives every classifier a label, and calls a regressor's output "variable".
    says_so = any(e.value.casefold() in ("regression", "regressor") for e in model.metadata_props)
    if says_so or (model.producer_name == "skl2onnx" and name == "variable"):
        return Ending("value", "it declares itself one")
    return ending


def classes_of(structure: Structure, name: str) -> tuple[Label, ...] | None:
    """Return the classes that an output of labels can hold, or that name the columns of scores."""
    for _ in range(_MOST_STEPS):
        node = structure.producer(name := structure.source(name))
        if node is None or not node.input:
            return None
        if node.op_type in (*CLASSIFIERS, "ZipMap"):
            attributes = attributes_of(node)
            return _distinct(next(filter(None, map(attributes.get, _CLASS_LISTS)), ()))
        if node.op_type in _LOOKUPS and (table := structure.constant(node.input[0])) is not None:
            has_fractions = table.dtype.kind == "f" and (table != table.round()).any()
            return None if has_fractions else _distinct(table.ravel())
        if node.op_type == "ArgMax":
            shape = dimensions(structure.info(node.input[0]))
            axis = attributes_of(node).get("axis", 0)
            count = shape[axis] if -len(shape) <= axis < len(shape) else 0
            return _distinct(range(count))
        if node.op_type != "Cast" or not _keeps_labels(structure, node):
            return None
        name = node.input[0]
    return None


def _ending(structure: Structure, name: str, budget: Iterator[int]) -> Ending:
    """Follow a value back through the steps that keep its meaning, while the budget lasts."""
    node = structure.producer(name := structure.source(name))
    if node is None or not node.input or next(budget, None) is None:
        return Ending()

    def of(value: str) -> Ending:
        return _ending(structure, value, budget)

    operator, varying = node.op_type, [v for v in node.input if v and structure.constant(v) is None]
    if operator in _SQUASHING:
        return _probability(_SQUASHING[operator])
    if squashing := _squashing_in_pieces(structure, node):
        return _probability(squashing)
    if (
        operator in ("Sum", "Div")
        and abs(_total_weight(structure, name, of) - 1) < _ROUNDED_WEIGHTS
    ):
        return Ending("probability", "it averages probabilities")
    if operator in (*CLASSIFIERS, *_REGRESSORS):
        return _of_estimator(node, name)
    if operator == "Cast" and holds_labels(structure.info(node.input[0])):
        return Ending("label", "they are integers or Booleans cast to floats")
    if operator in ("Cast", "Dropout", "Transpose", "ZipMap"):
        return of(node.input[0])
    if operator in _LOOKUPS and node.input[0] not in varying:
        index = structure.producer(structure.source(node.input[-1]))
        is_chosen = index is not None and index.op_type == "ArgMax"
        return Ending("label", "they are looked up by the largest score") if is_chosen else Ending()
    if operator in _SELECTING:
        source = of(node.input[0])
        is_cut = source.meaning != "value" and _narrows(structure, node, name)
        if (
            is_cut
            and source.meaning == "probability"
            and _picks_second_of_two(structure, node, name)
        ):
            return source
        return Ending(cut=True, weighted_sum=source.weighted_sum) if is_cut else source
    if operator in _SCALING and len(varying) == 1:
        source = of(varying[0])
        if source.cut and source.weighted_sum:
            return source
    if operator == "Concat" and len(varying) == 2 and _negates(structure, *varying):
        return Ending(mirrored=True)
    if operator == "Round" and of(node.input[0]).meaning == "probability":
        return Ending("label", "they are rounded probabilities")
    if operator in ("Gemm", "MatMul", "Conv", "Add", "BatchNormalization"):
        return Ending(weighted_sum=True)
    if _keeps_probabilities(structure, node, varying):
        parts = [of(value) for value in (varying[:1] if operator == "Div" else varying)]
        if parts and all(part.meaning == "probability" for part in parts):
            return parts[-1]
    return Ending()


def _of_estimator(node: NodeProto, name: str) -> Ending:
    attributes = attributes_of(node)
    transform = attributes.get("post_transform", "NONE")
    if node.op_type in CLASSIFIERS and name == node.output[0]:
        return Ending("label", "they are a classifier's")
    if transform in _TRANSFORMS:
        return _probability(_TRANSFORMS[transform])
    if node.op_type in _REGRESSORS:
        return Ending("value", "it declares itself one")
    votes = attributes.get("class_weights", [-1])
    if transform == "NONE" and min(votes) >= 0 and not any(attributes.get("base_values", ())):
        return Ending("probability", "it averages the votes of trees")
    if attributes.get("prob_a"):
        return Ending("probability", "it is calibrated")
    halves = np.array_split(attributes.get("coefficients", [1.0]), 2)
    has_one_sum = len(set(attributes.get("class_ids", ()))) == 1
    return Ending(mirrored=has_one_sum or np.array_equal(halves[0], -halves[1]))


def _negates(structure: Structure, negation: str, name: str) -> bool:
    """Tell whether the first value is computed as the negation of the second."""
    if (node := structure.producer(negation)) is None or name not in node.input:
        return False
    factors = [structure.constant(each) for each in node.input if each != name]
    is_minus_one = len(factors) == 1 and bool(np.all(factors[0] == np.array(-1)))
    return node.op_type == "Neg" or (node.op_type == "Mul" and is_minus_one)


def _total_weight(structure: Structure, name: str, of: Callable[[str], Ending]) -> float:
    """For a weighted sum of probabilities, return the sum of the weights. Else return NaN."""
    node, divisor = structure.producer(name), 1.0
    if node is not None and node.op_type == "Div":
        divisor, node = _number(structure, node.input[-1]), structure.producer(node.input[0])
    if node is None or node.op_type != "Sum" or not divisor > 0:
        return np.nan
    total = 0.0
    for part in node.input:
        weight, scaling = 1.0, structure.producer(part)
        if scaling is not None and scaling.op_type == "Mul":
            part, weight = scaling.input[0], _number(structure, scaling.input[-1])
        total += weight if weight >= 0 and of(part).meaning == "probability" else np.nan
    return total / divisor


def _squashing_in_pieces(structure: Structure, node: NodeProto) -> str | None:
    """Name the sigmoid, the softmax or the table of calibration that the node ends."""

    def made_by(kind: str, name: str) -> list[str]:
        maker = structure.producer(structure.source(name, (*RESHAPING, "Cast")))
        return list(maker.input) if maker is not None and maker.op_type == kind else []

    first, last = node.input[0], node.input[-1]
    if node.op_type == "Div" and _number(structure, first) == 1:
        terms = sorted(made_by("Add", last), key=lambda name: _number(structure, name) != 1)
        is_sigmoid = terms and _number(structure, terms[0]) == 1 and made_by("Exp", terms[-1])
        return "a sigmoid" if is_sigmoid else None
    if node.op_type == "Div" and made_by("Exp", first):
        if (terms := made_by("Add", last)) and made_by("Equal", terms[-1]):  # a guard against 0
            last = terms[0]
        return "a softmax" if made_by("ReduceSum", last)[:1] == [first] else None
    if node.op_type == "Concat" and len(node.input) == 2 and made_by("Sub", first)[1:] == [last]:
        table, *index = made_by("ArrayFeatureExtractor", last) or [""]
        values = structure.constant(table)
        is_pair = (
            index
            and made_by("ArgMin", index[0])
            and _number(structure, made_by("Sub", first)[0]) == 1
        )
        if is_pair and values is not None and ((values >= 0) & (values <= 1)).all():
            return "a table of calibration"
    return None


def _number(structure: Structure, name: str) -> float:
    """Return a constant that is a single number, and NaN for any other value."""
    value = structure.constant(name)
    is_number = value is not None and value.size == 1 and value.dtype.kind in "fiu"
    return float(value.item()) if value is not None and is_number else np.nan


def _probability(last_step: str) -> Ending:
    return Ending("probability", f"it ends in {last_step}")


def _keeps_probabilities(structure: Structure, node: NodeProto, varying: list[str]) -> bool:
    """Tell whether the node clamps, joins, averages, normalises or complements its inputs."""
    if node.op_type == "Sub":
        minuend = structure.constant(node.input[0])
        return minuend is not None and bool((minuend == 1).all())
    if node.op_type == "Div":
        divisor = structure.producer(structure.source(node.input[-1]))
        return (
            divisor is not None
            and divisor.op_type == "ReduceSum"
            and divisor.input[0] == node.input[0]
        )
    if node.op_type == "Normalizer":
        return attributes_of(node).get("norm") == "L1"
    if node.op_type in ("Clip", "Max", "Min", "ReduceMean"):
        return len(varying) == 1
    return node.op_type in ("Concat", "Mean") and len(varying) == len(node.input)


def _narrows(structure: Structure, node: NodeProto, name: str) -> bool:
    """Tell whether the node keeps one of several values along the last axis."""
    before, after = (dimensions(structure.info(value)) for value in (node.input[0], name))
    return len(before) > 1 and before[-1] > 1 and np.prod(after[1:]) == 1 and all(before[1:])


def _picks_second_of_two(structure: Structure, node: NodeProto, name: str) -> bool:
    """Tell whether the node keeps the second of two values, by running it on their positions."""
    shape = [size or 1 for size in dimensions(structure.info(node.input[0]))]
    feed = {each: structure.constant(each) for each in node.input[1:] if each}
    known = {each: value for each, value in feed.items() if value is not None}
    if shape[-1] != 2 or len(known) < len(feed):
        return False
    known[node.input[0]] = np.broadcast_to(np.arange(2), shape).astype(np.float32)
    try:
        return bool(
            np.all(run_node(node, structure.model)(known)[list(node.output).index(name)] == 1)
        )
    except ModelError:
        return False


def _keeps_labels(structure: Structure, cast: NodeProto) -> bool:
    """Tell whether a cast leaves numbers numbers, or text text."""
    before, after = (dtype_of(structure.info(name)) for name in (cast.input[0], cast.output[0]))
    is_numeric = [dtype is None or dtype.kind in "iuf" for dtype in (before, after)]
    return before == after or all(is_numeric)


def _distinct(labels: object) -> tuple[Label, ...] | None:
    return tuple(dict.fromkeys(map(as_label, np.asarray(labels, object)))) or None
