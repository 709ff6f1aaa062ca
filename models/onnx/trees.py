"""The tree operators of `ai.onnx.ml`, read as onnxruntime runs them."""

import operator
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np
import numpy.typing as npt

from ..graph import UnreadableModel
from ..symbolic import nonlinear
from ..symbolic.elements import Element, Lookup, compared
from ..symbolic.tensor import Tensor, arithmetic, cast, sum_of_trees
from ..symbolic.trees import Tree
from .calls import Call, Operator
from .estimators import class_labels, label_of, transformed
from .tree_nodes import Ensemble, compact_trees, listed_trees, numbers_of

_NODES = (
    "nodes_falsenodeids nodes_featureids nodes_hitrates nodes_missing_value_tracks_true "
    "nodes_modes nodes_truenodeids post_transform"
)
_LISTED_NODES = (
    f"{_NODES} base_values base_values_as_tensor nodes_hitrates_as_tensor nodes_nodeids "
    "nodes_treeids nodes_values nodes_values_as_tensor"
)
_AVERAGE, _SUM = 0, 1  # TreeEnsemble's aggregate functions
_NONE, _LOGISTIC, _SOFTMAX = 0, 1, 2  # as onnxruntime runs them; the standard swaps the last two


def _sums(call: Call, trees: Sequence[Tree], base: npt.ArrayLike) -> Tensor:
    """Return `base` plus the leaves. All inputs but float64 ones are compared as float32."""
    x = call.x
    if len(x.shape) not in (1, 2) or x.elements.size != x.shape[-1]:
        raise UnreadableModel("it is read only on one row of features")
    x = x if x.dtype == np.float64 else cast(x, np.float32)
    return sum_of_trees(x.builder, x.flat, trees, base, x.dtype)


def _averages(call: Call, trees: Sequence[Tree], base: npt.ArrayLike) -> Tensor:
    sums = _sums(call, trees, np.multiply(base, len(trees)))
    return arithmetic(operator.truediv, sums, np.array(len(trees)))


def _base_values(call: Call, outputs: int) -> Any:
    base = numbers_of(call.attributes, "base_values")
    if len(base) not in (0, outputs):
        raise UnreadableModel("its base values do not fit its outputs")
    return base if len(base) else np.zeros(outputs)


def _regressor(call: Call) -> Tensor:
    outputs = call.attributes["n_targets"]
    ensemble, base = listed_trees(call.attributes, "target", outputs), _base_values(call, outputs)
    is_sum = call.setting("aggregate_function", "SUM", "AVERAGE") == "SUM"
    if outputs == 1:  # onnxruntime leaves most transforms out for a single score
        call.setting("post_transform", "NONE")
    elif base[~ensemble.always_has_votes].any():  # and a base value, where there is no vote
        raise UnreadableModel("on some inputs, one of its targets may get no vote")
    scores = (_sums if is_sum else _averages)(call, ensemble.trees, base)
    return transformed(call, cast(scores, np.float32))


def _ensemble(call: Call) -> Tensor:
    outputs = call.attributes["n_targets"]
    aggregate = _sums if call.setting("aggregate_function", _SUM, _AVERAGE) == _SUM else _averages
    scores = aggregate(call, compact_trees(call.attributes, outputs), np.zeros(outputs))
    known = (_NONE,) if outputs == 1 else (_NONE, _SOFTMAX, _LOGISTIC)
    if (transform := call.setting("post_transform", *known)) == _SOFTMAX:
        return nonlinear.softmax(scores, 1)
    return nonlinear.activation(scores, "sigmoid") if transform == _LOGISTIC else scores


def _classifier(call: Call) -> list[Any]:
    labels = class_labels(call)
    if len(labels) < 2:
        raise UnreadableModel("it has fewer than two classes")
    ensemble = listed_trees(call.attributes, "class", len(labels))
    if len(labels) == 2:
        read = _with_two_scores if ensemble.has_votes[1] else _with_one_score
        is_second, scores = read(call, ensemble)
        # With votes for both classes, onnxruntime gives 0 and 1 for any labels that are integers.
        labels = np.arange(2) if ensemble.has_votes[1] and labels.dtype.kind == "i" else labels
        label = Lookup(is_second.key, labels[is_second.values.astype(np.intp)])
        return [Tensor.of(scores.builder, [label], 1, labels.dtype), scores]
    # A class without a vote or a base value cannot win, even against negative scores.
    if not (ensemble.always_has_votes.all() or len(numbers_of(call.attributes, "base_values"))):
        raise UnreadableModel("on some inputs, one of its classes may get no vote")
    scores = cast(_sums(call, ensemble.trees, _base_values(call, len(labels))), np.float32)
    return [label_of(scores, labels), transformed(call, scores)]


def _with_one_score(call: Call, ensemble: Ensemble) -> tuple[Lookup, Tensor]:
    """Return whether the second class is given, and both scores, from votes for the first alone.

    The votes count for the second class. onnxruntime takes their sum for a probability if none is
    negative, and then cuts it at 0.5, even before a sigmoid.
    """
    values = ensemble.trees[0].values[:, :1]
    trees = [tree._replace(values=values) for tree in ensemble.trees]
    sums = cast(_sums(call, trees, _base_values(call, 1)), np.float32)
    (score,), is_probability = sums.flat, numbers_of(call.attributes, "class_weights").min() >= 0
    is_second = compared(score, 0.5 if is_probability else 0.0, or_equal=False)
    if call.setting("post_transform", "NONE", "LOGISTIC") == "LOGISTIC":
        return is_second, transformed(call, _pair(sums, 0, score))
    return is_second, _pair(sums, 1 if is_probability else 0, score)


def _with_two_scores(call: Call, ensemble: Ensemble) -> tuple[Lookup, Tensor]:
    """Return whether the second class is given, and both scores, from votes for each.

    onnxruntime gives it wherever its score is positive, whatever that of the first. With base
    values it makes both scores from the first class's votes and the second's base.
    """
    if not ensemble.always_has_votes.all():
        raise UnreadableModel("on some inputs, one of its classes may get no vote")
    scores = cast(_sums(call, ensemble.trees, _base_values(call, 2)[::-1]), np.float32)
    if len(numbers_of(call.attributes, "base_values")):
        scores = _pair(scores, 0, scores.flat[0])
    return compared(scores.flat[1], 0.0, or_equal=False), transformed(call, scores)


def _pair(like: Tensor, total: float, second: Element) -> Tensor:
    """Return a row of two scores that add up to `total`."""
    return like.holding([like.builder.weighted_sum((total, 1), (-1, second)), second], (1, 2))


def _operator(read: Callable[[Call], Any], attributes: str) -> Operator:
    """Return an operator whose reader names an attribute or a node that is not there."""

    @wraps(read)
    def checked(call: Call) -> Any:
        try:
            return read(call)
        except KeyError as error:
            raise UnreadableModel(f"it lacks {error}") from None

    return Operator(checked, attributes)


def _votes(prefix: str) -> str:
    parts = "ids", "nodeids", "treeids", "weights", "weights_as_tensor"
    return " ".join(f"{prefix}_{part}" for part in parts)


TREE_OPERATORS = {
    "TreeEnsemble": _operator(
        _ensemble,
        f"{_NODES} aggregate_function leaf_targetids leaf_weights membership_values n_targets "
        "nodes_falseleafs nodes_splits nodes_trueleafs tree_roots",
    ),
    "TreeEnsembleClassifier": _operator(
        _classifier, f"{_LISTED_NODES} {_votes('class')} classlabels_int64s classlabels_strings"
    ),
    "TreeEnsembleRegressor": _operator(
        _regressor, f"{_LISTED_NODES} {_votes('target')} aggregate_function n_targets"
    ),
}
