"""Runs scikit-learn's trees, forests and boosters on symbols."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import get_tags

from ...core.arrays import Array
from ..graph import UnreadableModel
from ..symbolic import nonlinear
from ..symbolic.elements import Element, compared, largest
from ..symbolic.splits import Split
from ..symbolic.tensor import Tensor, arithmetic, cast, sum_of_trees
from ..symbolic.trees import Tree
from .predictions import Prediction, from_logits, from_values, labelled
from .transformation import Transformation
from .transformers import TRANSFORMERS
from .walk import own_name

_NO_CHILD = -1
_PLAIN_LOSSES = ("absolute_error", "huber", "quantile", "squared_error")
_LOGARITHMIC_LOSSES = ("gamma", "poisson")


def is_single_tree(step: Any) -> bool:
    """Tell whether the step is one of scikit-learn's own trees, with one target."""
    return own_name(step) in TREE_PREDICTORS and hasattr(step, "tree_") and step.n_outputs_ == 1


def sum_of_members(
    x: Tensor, members: Sequence[Any], values: Sequence[Array], chosen: Any = None
) -> Tensor:
    """Add up single trees that have these `values` by node, and may each get `chosen` inputs."""
    trees = [
        _tree(member.tree_, inputs=None if chosen is None else chosen[at])._replace(values=own)
        for at, (member, own) in enumerate(zip(members, values, strict=True))
    ]
    base = np.zeros(values[0].shape[1])
    return sum_of_trees(x.builder, _as_float32(members[0], x), trees, base, np.float64)


def _averaged(step: Any, x: Tensor) -> Prediction:
    """Read a forest, or a single tree."""
    if step.n_outputs_ > 1:
        raise UnreadableModel("it has several targets")
    trees = [_tree(member.tree_) for member in getattr(step, "estimators_", [step])]
    base = np.zeros(trees[0].values.shape[1])
    sums = sum_of_trees(x.builder, _as_float32(step, x), trees, base, np.float64)
    means = arithmetic(operator.truediv, sums, np.array(len(trees)))
    if not is_classifier(step):
        return from_values(means)
    # Whole votes add up exactly, so the sums keep a tie that their means may not.
    return Prediction(labelled(step, largest(sums.flat)), {"predict_proba": means.flat})


def _gradient_boosting(step: Any, x: Tensor) -> Prediction:
    if step.init not in (None, "zero"):
        raise UnreadableModel("it starts from another estimator, given as init")
    trees = [
        _tree(member.tree_, step.learning_rate, output)
        for (_, output), member in np.ndenumerate(step.estimators_)
    ]
    base = step._raw_predict_init(np.zeros((1, x.shape[1])))
    margins = sum_of_trees(x.builder, _as_float32(step, x), trees, base, np.float64)
    if not is_classifier(step):
        return _regression(step, margins)
    _require_loss(step, "log_loss", "exponential")
    factor = 2 if step.loss == "exponential" else 1
    label, responses = from_logits(step, arithmetic(operator.mul, margins, np.array(factor)))
    if margins.shape[1] == 1:  # unlike the others, it gives the second class at 0
        label = labelled(step, compared(margins.flat[0], 0.0, or_equal=True))
    return Prediction(label, responses | {"decision_function": margins.flat})


def _histogram_boosting(step: Any, x: Tensor) -> Prediction:
    trees = [
        _histogram_tree(predictor, output)
        for predictors in step._predictors
        for output, predictor in enumerate(predictors)
    ]
    inputs, base = _categories_first(step, x), step._baseline_prediction
    margins = sum_of_trees(x.builder, inputs, trees, base, np.float64)
    if not is_classifier(step):
        return _regression(step, margins)
    _require_loss(step, "log_loss")
    return from_logits(step, margins)


def _regression(step: Any, margins: Tensor) -> Prediction:
    _require_loss(step, *_PLAIN_LOSSES, *_LOGARITHMIC_LOSSES)
    is_plain = step.loss in _PLAIN_LOSSES
    return from_values(margins if is_plain else nonlinear.activation(margins, "exp"))


def _require_loss(step: Any, *known: str) -> None:
    if step.loss not in known:
        raise UnreadableModel(f"rulescope does not know its setting loss = {step.loss!r}")


def _as_float32(step: Any, x: Tensor) -> list[Element]:
    """Return the inputs as the trees compare them."""
    if not get_tags(step).input_tags.allow_nan:
        x.builder.stack(x.flat)  # names a column whose gaps would reach the step
    return cast(x, np.float32).flat


def _tree(tree: Any, weight: float = 1.0, output: int = 0, inputs: Any = None) -> Tree:
    left, right = tree.children_left.tolist(), tree.children_right.tolist()
    tested = tree.feature if inputs is None else inputs[np.maximum(tree.feature, 0)]
    columns = (each.tolist() for each in (tested, tree.threshold, tree.missing_go_to_left))
    splits = [
        None if child == _NO_CHILD else Split(at, (threshold,), bool(missing_left))
        for child, at, threshold, missing_left in zip(left, *columns, strict=True)
    ]
    return Tree(splits, left, right, weight * tree.value[:, 0], output)


def _categories_first(step: Any, x: Tensor) -> Sequence[Element]:
    """Return the inputs as histogram boosting arranges them: codes of categories, then numbers."""
    if step._preprocessor is None:
        return x.flat
    inputs, encoder = x.elements[0], step._preprocessor.named_transformers_["encoder"]
    work = Transformation(encoder, x.builder, list(inputs[step.is_categorical_]))
    return [*TRANSFORMERS["OrdinalEncoder"](work), *inputs[~step.is_categorical_]]


def _histogram_tree(predictor: Any, output: int) -> Tree:
    def split_of(node: Any) -> Split:
        at, missing_left = int(node["feature_idx"]), bool(node["missing_go_to_left"])
        if not node["is_categorical"]:
            return Split(at, (float(node["num_threshold"]),), missing_left)
        bits = predictor.raw_left_cat_bitsets[node["bitset_idx"]].astype("<u4").view(np.uint8)
        codes = np.flatnonzero(np.unpackbits(bits, bitorder="little"))
        return Split.among(at, codes.tolist(), missing_left=missing_left)

    nodes = predictor.nodes
    splits = [None if node["is_leaf"] else split_of(node) for node in nodes]
    left, right = nodes["left"].tolist(), nodes["right"].tolist()
    return Tree(splits, left, right, nodes["value"][:, None], output)


TREE_PREDICTORS: dict[str | None, Callable[[Any, Tensor], Prediction]] = {
    family + task: read
    for family, read in {
        "DecisionTree": _averaged,
        "ExtraTree": _averaged,
        "ExtraTrees": _averaged,
        "RandomForest": _averaged,
        "GradientBoosting": _gradient_boosting,
        "HistGradientBoosting": _histogram_boosting,
    }.items()
    for task in ("Classifier", "Regressor")
}
