"""Reads the estimators that join others: voting, stacking, bagging and AdaBoost."""

import operator
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from ...core.arrays import Array
from ..graph import UnreadableModel
from ..symbolic import linear, nonlinear
from ..symbolic.builder import Builder
from ..symbolic.elements import Element, Lookup, compared, largest
from ..symbolic.levels import levelled
from ..symbolic.splits import Split, below
from ..symbolic.tensor import Tensor, arithmetic, comparison
from ..symbolic.trees import Tree, tree_sums
from .predictions import Prediction, Read, from_logits, from_values, labelled
from .transformation import Transformation
from .trees import is_single_tree, sum_of_members
from .walk import columns_of, transformed

_MOST_VOTED_CLASSES = 12  # the tree that finds a winner doubles with each


def added(work: Transformation, rows: Sequence[Sequence[Element]], weights: Any = 1.0) -> Tensor:
    """Return the weighted sum of some rows of symbols."""
    weights = np.broadcast_to(np.asarray(weights, np.float64), len(rows))[:, None]
    sums = [
        linear.dense(work.as_row(list(each)), weights).flat[0] for each in zip(*rows, strict=True)
    ]
    return work.as_row(sums)


def divided(sums: Tensor, count: float) -> Tensor:
    """Return the sums divided by a number."""
    return arithmetic(operator.truediv, sums, np.array(float(count)))


def _voting(work: Transformation, read: Read) -> Prediction:
    step = work.step
    members = [read(member, work.inputs, work.rows) for member in step.estimators_]
    weights = np.array(step._weights_not_none or [1] * len(members), np.float64)
    if not is_classifier(step):
        values = [member.response("predict") for member in members]
        return from_values(divided(added(work, values, weights), weights.sum()))
    if step.voting == "soft":
        sums = added(work, [member.response("predict_proba") for member in members], weights)
        return _of_shares(step, sums, weights.sum())
    codes = np.arange(len(step.classes_))
    votes = [
        _vote_of_tree(work, member, codes) or _vote(work.builder, prediction.label, codes)
        for member, prediction in zip(step.estimators_, members, strict=True)
    ]
    return Prediction(labelled(step, largest(added(work, votes, weights).flat)), {})


def _stacking(work: Transformation, read: Read) -> Prediction:
    step, columns = work.step, []
    for member, method in zip(step.estimators_, step.stack_method_, strict=True):
        prediction = read(member, work.inputs, work.rows)
        if method == "predict" and is_classifier(member):
            vote = _vote(work.builder, prediction.label, member.classes_)
            columns += added(work, [[each] for each in vote], member.classes_).flat
        else:
            is_pair = method == "predict_proba" and len(step.classes_) == 2
            columns += prediction.response(method)[is_pair:]
    columns += work.inputs if step.passthrough else []
    label, responses = read(step.final_estimator_, columns, transformed(step, work.rows))
    return Prediction(labelled(step, label) if is_classifier(step) else label, responses)


def _bagging(work: Transformation, read: Read) -> Prediction:
    step = work.step
    members, chosen, count = step.estimators_, step.estimators_features_, len(step.estimators_)
    codes = np.arange(len(step.classes_) if is_classifier(step) else 1)

    def placed(member: Any) -> Array:  # its sample may have lacked some classes
        return np.asarray(1.0 * (getattr(member, "classes_", codes)[:, None] == codes))

    if all(map(is_single_tree, members)):
        leaves = [member.tree_.value[:, 0] @ placed(member) for member in members]
        sums = sum_of_members(work.as_row(), members, leaves, chosen)
        return (
            _of_shares(step, sums, count)
            if is_classifier(step)
            else from_values(divided(sums, count))
        )
    rows = work.rows.to_numpy() if hasattr(work.rows, "to_numpy") else work.rows
    predictions = [
        read(member, [work.inputs[at] for at in own], columns_of(rows, own))
        for member, own in zip(members, chosen, strict=True)
    ]

    def mean(method: str) -> Tensor:
        return divided(added(work, [each.response(method) for each in predictions]), count)

    if not is_classifier(step):
        return from_values(mean("predict"))
    shares = [
        linear.dense(work.as_row(each.response("predict_proba")), placed(member)).flat
        if hasattr(member, "predict_proba")
        else _vote(work.builder, each.label, codes)
        for member, each in zip(members, predictions, strict=True)
    ]
    label, responses = _of_shares(step, added(work, shares), count)
    margins = [each.responses.get("decision_function", ()) for each in predictions]
    if all(margins) and len(set(map(len, margins))) == 1:
        responses["decision_function"] = mean("decision_function").flat
    return Prediction(label, responses)


def _boosted_classifier(work: Transformation, read: Read) -> Prediction:
    step, classes = work.step, work.step.classes_
    members, count = step.estimators_, len(classes)
    weights = step.estimator_weights_[: len(members)] / step.estimator_weights_.sum()
    if count < 2:
        raise UnreadableModel("it has only one class")
    # A vote counts for its class, and against the others. Two classes have one margin.
    worth = np.array([[-2.0], [2.0]]) if count == 2 else (count * np.eye(count) - 1) / (count - 1)
    if all(map(is_single_tree, members)):
        leaves = [
            w * _votes_at_nodes(m, classes) @ worth for m, w in zip(members, weights, strict=True)
        ]
        margins = sum_of_members(work.as_row(), members, leaves)
    else:
        labels = [read(member, work.inputs, work.rows).label for member in members]
        votes = [_vote(work.builder, label, classes) for label in labels]
        margins = linear.dense(added(work, votes, weights), worth)
    label, responses = from_logits(step, divided(margins, count - 1))
    return Prediction(label, responses | {"decision_function": margins.flat})


def _boosted_regressor(work: Transformation, read: Read) -> Prediction:
    """Read the weighted median: the least value that half of the weight does not pass."""
    members, builder = work.step.estimators_, work.builder
    weights = work.step.estimator_weights_[: len(members)]
    half = np.array(weights.sum() / 2)
    if all(map(is_single_tree, members)):
        return from_values(work.as_row([_median_of_trees(work.as_row(), members, weights)]))
    row = work.as_row([read(member, work.inputs, work.rows).label for member in members])
    is_below = comparison(operator.le, row, row.reshaped((-1, 1))).elements
    np.fill_diagonal(is_below, 1.0)
    shares_below = linear.dense(row.holding(list(is_below.flat), is_below.shape), weights[:, None])
    # A value with too little weight below it is lifted above all the others.
    lift = np.ptp([builder.ends(each) for each in row.flat])
    is_low = comparison(operator.lt, shares_below, half).flat
    rivals = [
        row.holding([builder.weighted_sum((1, value), (lift, low))], (1, 1))
        for value, low in zip(row.flat, is_low, strict=True)
    ]
    while len(rivals) > 1:  # in rounds, which keeps the graph shallow
        rivals = [*rivals[2:], nonlinear.minimum(rivals[0], rivals[1])]
    return from_values(rivals[0])


def _median_of_trees(x: Tensor, members: Sequence[Any], weights: Array) -> Element:
    """Return the least leaf, plus the step to each next one while too little weight lies below."""
    values, half = [member.tree_.value[:, 0] for member in members], float(weights.sum() / 2)
    is_leaf = [member.tree_.children_left < 0 for member in members]
    levels = np.unique(np.concatenate(list(map(operator.getitem, values, is_leaf))))
    if len(levels) == 1:
        return float(levels[0])

    def weights_up_to(limits: Array) -> list[Element]:
        leaves = [weight * (own <= limits) for own, weight in zip(values, weights, strict=True)]
        return sum_of_members(x, members, leaves).flat

    def passes(cutoff: float, or_equal: bool) -> Lookup:
        limit = below([cutoff]) if or_equal else np.array([cutoff])
        return compared(half, weights_up_to(limit)[0], or_equal=False)

    cuts = (float(below(half)),)
    stumps = [
        Tree([Split(at, cuts, False), None, None], [1], [2], np.array([[0], [rise], [0]]))
        for at, rise in enumerate(np.diff(levels))
    ]
    (median,) = tree_sums(x.builder, weights_up_to(levels[:-1]), stumps, levels[:1], np.float64)
    return levelled(median, passes)


def _of_shares(step: Any, sums: Tensor, count: float) -> Prediction:
    # Whole votes add up exactly, so the sums keep a tie that their means may not.
    probabilities = divided(sums, count).flat
    return Prediction(labelled(step, largest(sums.flat)), {"predict_proba": probabilities})


def _votes_at_nodes(tree: Any, classes: Any) -> Array:
    return np.asarray(1.0 * (tree.classes_[tree.tree_.value[:, 0].argmax(axis=1), None] == classes))


def _vote_of_tree(work: Transformation, member: Any, classes: Any) -> list[Element]:
    """Return the vote of a single tree from its leaves, or nothing for another estimator."""
    if not is_single_tree(member):
        return []
    return sum_of_members(work.as_row(), [member], [_votes_at_nodes(member, classes)]).flat


def _vote(builder: Builder, label: Any, classes: Any) -> list[Element]:
    """Return 1 for the class that the label is and 0 for the others, as the leaves of one tree."""
    scores, rows = label.key.scores, 1.0 * (label.values[:, None] == classes)
    if len(scores) > _MOST_VOTED_CLASSES:
        raise UnreadableModel(f"it counts votes for more than {_MOST_VOTED_CLASSES} classes")
    # The best score so far meets the next one. A pair with none left to meet is a leaf.
    games = list(combinations(range(len(scores)), 2))
    nodes = [*games, *((best, len(scores)) for best in range(len(scores)))]
    leads = [builder.weighted_sum((-1, scores[best]), (1, scores[rival])) for best, rival in games]
    tree = Tree(
        [*(Split(at, (0.0,), False) for at in range(len(games))), *[None] * len(scores)],
        [nodes.index((best, rival + 1)) for best, rival in games],
        [nodes.index((rival, rival + 1)) for _, rival in games],
        rows[[best for best, _ in nodes]],
    )
    return tree_sums(builder, leads, [tree], np.zeros(len(classes)), np.float64)


COMMITTEES: dict[str | None, Callable[[Transformation, Read], Prediction]] = {
    "AdaBoostClassifier": _boosted_classifier,
    "AdaBoostRegressor": _boosted_regressor,
    "BaggingClassifier": _bagging,
    "BaggingRegressor": _bagging,
    "StackingClassifier": _stacking,
    "StackingRegressor": _stacking,
    "VotingClassifier": _voting,
    "VotingRegressor": _voting,
}
