"""Random attributes for ONNX's tree operators, with settings that the reader knows or lacks."""

from collections import defaultdict

import numpy as np
from onnx import numpy_helper

MODES = ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ", "MEMBER")
TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")


def random_trees(graph, kind, width, is_double):
    """The attributes of a TreeEnsemble of this kind, and the number of its scores."""
    outputs = graph.pick(2, 2, 3) if kind == "Classifier" else graph.pick(1, 2, 3)
    modes = graph.pick(MODES, MODES, [graph.pick(*MODES[:6])])
    dtype = np.float64 if is_double else np.float32
    if not kind:
        return _compact(graph, width, outputs, modes, dtype), outputs
    votes = "class" if kind == "Classifier" else "target"
    lists = _listed(graph, width, outputs, [m for m in modes if m != "MEMBER"], votes)
    if graph.rng.random() < 0.5:
        lists["base_values"] = graph.floats(graph.pick(1, outputs) if votes == "class" else outputs)
    for name in ("nodes_values", f"{votes}_weights", "base_values"):
        if is_double and name in lists and graph.rng.random() < 0.7:
            lists[f"{name}_as_tensor"] = numpy_helper.from_array(np.array(lists.pop(name), dtype))
    lists |= graph.some(post_transform=(*TRANSFORMS, "LOGISTIC"))
    if votes == "target":
        lists |= graph.some(aggregate_function=("SUM", "AVERAGE", "AVERAGE", "MIN", "MAX"))
        return lists | {"n_targets": outputs}, outputs
    labels = graph.pick(("int64s", [7, 3, 5]), ("int64s", [0, 1, 2]), ("strings", list("zxy")))
    return lists | {f"classlabels_{labels[0]}": labels[1][:outputs]}, outputs


def _threshold(graph):
    """Whole and half numbers, which the rows often are."""
    return float(graph.rng.integers(-4, 7) / 2)


def _append(lists, prefix, **items):
    for name, item in items.items():
        lists[f"{prefix}_{name}"].append(item)


def _listed(graph, width, outputs, modes, votes):
    lists, rng = defaultdict(list), graph.rng
    voted = graph.pick([0], range(outputs), range(outputs), [outputs - 1], None)
    least = graph.pick(0, -1)
    for tree in range(rng.integers(1, 4)):
        size = graph.pick(1, 3, 7, 15)
        for node in range(size):
            is_leaf = 2 * node + 1 >= size
            _append(
                lists,
                "nodes",
                treeids=tree,
                nodeids=node,
                modes="LEAF" if is_leaf else f"BRANCH_{graph.pick(*modes)}",
                featureids=int(rng.integers(width)),
                values=_threshold(graph),
                truenodeids=0 if is_leaf else 2 * node + 1,
                falsenodeids=0 if is_leaf else 2 * node + 2,
                missing_value_tracks_true=graph.pick(0, 1),
            )
            for output in (voted or [int(rng.integers(outputs))]) if is_leaf else ():
                weight = rng.uniform(least, 0.6)
                _append(lists, votes, treeids=tree, nodeids=node, ids=output, weights=weight)
    if rng.random() < 0.3:
        del lists["nodes_missing_value_tracks_true"]
    return dict(lists)


def _compact(graph, width, outputs, modes, dtype):
    lists, rng = defaultdict(list), graph.rng
    for _ in range(rng.integers(1, 4)):
        root, size = len(lists["nodes_modes"]), graph.pick(1, 3, 7)
        lists["tree_roots"].append(root)
        for node in range(size):
            mode = graph.pick(*modes)
            _append(
                lists,
                "nodes",
                modes=MODES.index(mode),
                featureids=int(rng.integers(width)),
                splits=_threshold(graph),
                missing_value_tracks_true=graph.pick(0, 1),
            )
            if mode == "MEMBER":
                members = graph.pick([0, 1.5], [1, 3], [-2, 0, 1], [2, 30], [0, 2, 31])
                lists["membership_values"] += [*members, np.nan]
            for side, child in (("true", 2 * node + 1), ("false", 2 * node + 2)):
                is_leaf = child >= size
                number = len(lists["leaf_weights"]) if is_leaf else root + child
                _append(lists, "nodes", **{f"{side}leafs": int(is_leaf), f"{side}nodeids": number})
                if is_leaf:
                    target = int(rng.integers(outputs))
                    _append(lists, "leaf", weights=rng.normal(), targetids=target)
    tensors = dict.fromkeys(["nodes_splits", "leaf_weights", "membership_values"], dtype)
    for name, kind in (tensors | {"nodes_modes": np.uint8}).items():
        if name in lists:
            lists[name] = numpy_helper.from_array(np.array(lists[name], kind))
    settings = graph.some(aggregate_function=(0, 0, 1, 2, 3), post_transform=(0, 1, 2, 2, 3, 4))
    return dict(lists) | settings | {"n_targets": outputs}
