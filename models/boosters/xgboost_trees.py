"""Reads the trees of an XGBoost booster from its saved JSON."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
from scipy.special import logit

from ...core.arrays import Array
from ..graph import UnreadableModel
from ..symbolic.builder import Builder
from ..symbolic.elements import Element
from ..symbolic.splits import Split, below
from ..symbolic.tensor import Tensor, sum_of_trees
from ..symbolic.trees import Tree
from .margins import coded, link_of

_OBJECTIVES = {
    "identity": "binary:hinge binary:logitraw rank:map rank:ndcg rank:pairwise reg:absoluteerror "
    "reg:pseudohubererror reg:quantileerror reg:squarederror reg:squaredlogerror",
    "sigmoid": "binary:logistic reg:logistic",
    "softmax": "multi:softmax multi:softprob",
    "exp": "count:poisson reg:gamma reg:tweedie survival:aft survival:cox",
}
_NO_CHILD = -1


def xgboost_margins(
    booster: Any,
    builder: Builder,
    inputs: Sequence[Element],
    categories: Mapping[int, Sequence[Any]],
    rounds: int,
    *,
    missing: float = np.nan,
    sparse: bool = False,
) -> tuple[Tensor, str]:
    """Return the margins of the first `rounds`, or of all for 0, and the objective's link.

    The value `missing` counts as a gap, and so does 0 if the rows come as a `sparse` matrix.
    """
    learner = json.loads(booster.save_raw("json"))["learner"]
    link, sizes = link_of(learner["objective"]["name"], _OBJECTIVES), learner["learner_model_param"]
    ensemble = learner["gradient_booster"]
    if ensemble["name"] not in ("gbtree", "dart"):
        raise UnreadableModel(f"rulescope does not know its booster {ensemble['name']!r}")
    if int(sizes.get("num_target", 1)) > 1:
        raise UnreadableModel("it has several targets")
    model = ensemble.get("gbtree", ensemble)["model"]
    count = model["iteration_indptr"][rounds] if rounds else len(model["trees"])
    weights = np.array(ensemble.get("weight_drop", np.ones(count)), np.float32)
    gaps = [(float(below(0.0)), 0.0)] if sparse else []
    if np.isfinite(marker := np.float32(missing)):
        above, up_to = _last_below([marker, np.nextafter(marker, np.float32(np.inf))]).tolist()
        gaps.append((above, up_to))
    parts = zip(model["trees"][:count], weights, model["tree_info"], strict=False)
    trees = [_tree(saved, float(weight), output, gaps) for saved, weight, output in parts]
    # The base score is saved as an output, but for a softmax as a margin.
    base = np.array(json.loads(sizes["base_score"]), np.float32).astype(np.float64)
    base = logit(base) if link == "sigmoid" else np.log(base) if link == "exp" else base
    base = np.broadcast_to(base, max(1, int(sizes["num_class"])))
    inputs = coded(builder, inputs, categories)
    return sum_of_trees(builder, inputs, trees, base, np.float32), link


def _tree(
    saved: dict[str, Any], weight: float, output: int, gaps: list[tuple[float, float]]
) -> Tree:
    """Return one tree. Values within the intervals `gaps` go the way of missing ones."""
    if int(saved["tree_param"]["size_leaf_vector"]) > 1:
        raise UnreadableModel("its leaves hold vectors, as multi_output_tree makes them")
    numbers = np.array(saved["split_conditions"], np.float32)  # thresholds and leaves alike
    columns = saved["left_children"], saved["split_indices"], saved["default_left"]
    splits = [
        None if child == _NO_CHILD else Split(at, (cut,), bool(missing_left))
        for cut, child, at, missing_left in zip(
            _last_below(numbers).tolist(), *columns, strict=True
        )
    ]
    segments = (saved[f"categories_{part}"] for part in ("nodes", "segments", "sizes"))
    for node, start, size in zip(*segments, strict=True):
        if split := splits[node]:
            splits[node] = _of_categories(split, saved["categories"][start : start + size])
    for gap in gaps:
        splits = [split and split.with_interval(*gap, left=split.missing_left) for split in splits]
    values = weight * numbers.astype(np.float64)[:, None]
    return Tree(splits, saved["left_children"], saved["right_children"], values, output)


def _of_categories(split: Split, codes: list[int]) -> Split:
    """Return the split that sends these codes right. XGBoost cuts off a code's fraction."""
    ends = sorted({*codes} ^ {code + 1 for code in codes})  # neighbours make one interval
    return Split(split.input, tuple(_last_below(ends).tolist()), split.missing_left)


def _last_below(thresholds: npt.ArrayLike) -> Array:
    """Return the largest float64 that is less than each threshold once both are float32."""
    upper = np.asarray(thresholds, np.float32)
    with np.errstate(over="ignore"):
        middle = (np.nextafter(upper, np.float32(-np.inf)).astype(np.float64) + upper) / 2
    return np.where(middle.astype(np.float32) < upper, middle, below(middle))
