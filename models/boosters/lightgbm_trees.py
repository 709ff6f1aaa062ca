"""Reads the trees of a LightGBM booster from its saved text."""

import operator
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ..graph import UnreadableModel
from ..symbolic.builder import Builder
from ..symbolic.elements import Element
from ..symbolic.splits import Split, below
from ..symbolic.tensor import Tensor, arithmetic, sum_of_trees
from ..symbolic.trees import Tree
from .lightgbm_linear import linear_sums
from .margins import coded, link_of

_OBJECTIVES = {
    "identity": "custom fair huber lambdarank mape quantile rank_xendcg regression regression_l1",
    "sigmoid": "binary cross_entropy multiclassova",
    "softmax": "multiclass",
    "exp": "gamma poisson tweedie",
    "softplus": "cross_entropy_lambda",
}
_ZERO = float(np.float32(1e-35))  # no larger in size, a value is taken for 0
_ZEROS = float(below(-_ZERO)), _ZERO
_CATEGORICAL, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8  # a decision's bits


def lightgbm_margins(
    booster: Any,
    builder: Builder,
    inputs: Sequence[Element],
    categories: Mapping[int, Sequence[Any]],
    *,
    sparse: bool = False,
) -> tuple[Tensor, str, Tensor]:
    """Return what goes into the objective's link, that link, and the raw sums of the trees.

    Like `predict`, the saved text ends at the best iteration if there is one. Tiny values are
    taken for 0, unless the rows come as a `sparse` matrix.
    """
    text = booster.model_to_string().partition("\nend of trees")[0]
    header, *saved = map(_fields, text.split("\nTree="))
    objective, *words = header.get("objective", "custom").split()
    settings = dict(word.partition(":")[::2] for word in words)
    link = link_of(objective, _OBJECTIVES)
    if unknown := sorted(settings.keys() - {"num_class", "sigmoid", "sqrt"}):
        raise UnreadableModel(f"rulescope does not know its objective's setting {unknown[0]!r}")
    if "sqrt" in settings and link == "identity":  # it was trained on the target's signed root
        link = "square"
    outputs = int(header["num_tree_per_iteration"])
    trees = [_tree(fields, at % outputs, sparse) for at, fields in enumerate(saved)]
    inputs = coded(builder, inputs, categories)
    if any(fields.get("is_linear", "0") != "0" for fields in saved):
        sums = linear_sums(builder, inputs, trees, saved, outputs)
    else:
        sums = sum_of_trees(builder, inputs, trees, np.zeros(outputs), np.float64)
    rounds = max(1, len(trees) // outputs) if "average_output" in header else 1
    factor = float(settings.get("sigmoid", 1)) / rounds
    return arithmetic(operator.mul, sums, np.array(factor)), link, sums


def _fields(block: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in block.split("\n"))


def _tree(fields: dict[str, str], output: int, sparse: bool) -> Tree:
    """Return one tree, with its leaves numbered after its other nodes."""

    def listed(name: str, kind: type = int) -> list[Any]:
        return list(map(kind, fields.get(name, "").split()))

    bounds, words = listed("cat_boundaries"), np.array(listed("cat_threshold"), "<u4")
    splits = []
    nodes = listed("split_feature"), listed("threshold", float), listed("decision_type")
    for at, threshold, decision in zip(*nodes, strict=True):
        if decision & _CATEGORICAL:  # the threshold is the number of a set of bits
            bits = words[bounds[int(threshold)] : bounds[int(threshold) + 1]].view(np.uint8)
            codes = np.flatnonzero(np.unpackbits(bits, bitorder="little")).tolist()
            splits.append(Split.among(at, codes, missing_left=False, truncated=True))
        else:
            splits.append(_of_number(at, threshold, decision, sparse))
    leaves = listed("leaf_value", float)
    left, right = (
        [child if child >= 0 else len(splits) + ~child for child in listed(name)]
        for name in ("left_child", "right_child")
    )
    values = np.append(np.zeros(len(splits)), leaves)[:, None]
    return Tree([*splits, *(None for _ in leaves)], left, right, values, output)


@lru_cache(1 << 14)  # most thresholds come in many trees
def _of_number(at: int, threshold: float, decision: int, sparse: bool) -> Split:
    default_left = bool(decision & _DEFAULT_LEFT)
    zero_left = default_left if decision & _ZERO_IS_MISSING else threshold >= 0
    missing_left = default_left if decision & _NAN_IS_MISSING else zero_left
    split = Split(at, (threshold,), missing_left)
    if sparse and not decision & _ZERO_IS_MISSING:
        return split
    return split.with_interval(*_ZEROS, left=zero_left)
