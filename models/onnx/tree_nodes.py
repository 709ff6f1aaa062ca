"""Reads the nodes and leaves that ONNX's tree operators hold in their attributes."""

from collections.abc import Mapping, Sequence
from itertools import groupby, starmap
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from ...core.arrays import Array
from ..graph import UnreadableModel
from ..symbolic.splits import Split, below
from ..symbolic.trees import Tree

_MODES = ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ", "MEMBER")  # TreeEnsemble numbers them so
_LARGEST_EXACT_MEMBER = 30


class Ensemble(NamedTuple):
    """Holds trees, and which outputs get a vote from some leaf, and which on every input."""

    trees: list[Tree]
    has_votes: npt.NDArray[np.bool_]
    always_has_votes: npt.NDArray[np.bool_]


def numbers_of(attributes: Mapping[str, Any], name: str) -> Array:
    """Return a list of numbers, which may be stored as a tensor to keep it in float64."""
    stored = attributes.get(f"{name}_as_tensor", attributes.get(name, ()))
    return np.asarray(stored, np.float64).ravel()


def listed_trees(attributes: Mapping[str, Any], votes: str, outputs: int) -> Ensemble:
    """Return a classifier's or a regressor's trees. `votes` begins the names of its votes."""
    tree_ids, node_ids, modes = (attributes[f"nodes_{n}"] for n in ("treeids", "nodeids", "modes"))
    position = {key: at for at, key in enumerate(zip(tree_ids, node_ids, strict=True))}
    sizes = [len(list(nodes)) for _, nodes in groupby(tree_ids)]
    if len(sizes) != len(set(tree_ids)) or len(position) != len(modes):
        raise UnreadableModel("its nodes are not listed once each, tree by tree")
    names = [mode.removeprefix("BRANCH_") for mode in modes]
    splits = _splits(attributes, names, numbers_of(attributes, "nodes_values"), ())
    left, right = (
        [
            position[tree, child] if split else 0
            for split, tree, child in zip(splits, tree_ids, attributes[side], strict=True)
        ]
        for side in ("nodes_truenodeids", "nodes_falsenodeids")
    )
    voters = zip(attributes[f"{votes}_treeids"], attributes[f"{votes}_nodeids"], strict=True)
    cells = [position[voter] for voter in voters], attributes[f"{votes}_ids"]
    values, counts = np.zeros((2, len(splits), outputs))
    values[cells] = numbers_of(attributes, f"{votes}_weights")
    np.add.at(counts, cells, 1)
    if counts.max() > 1:
        raise UnreadableModel("one of its leaves has several votes for one output")
    roots, is_inner = np.cumsum([0, *sizes[:-1]]), np.array([[bool(split)] for split in splits])
    return Ensemble(
        [Tree(splits, left, right, values, root=root) for root in roots.tolist()],
        np.asarray(counts.any(axis=0)),
        np.asarray(np.logical_and.reduceat((counts > 0) | is_inner, roots).any(axis=0)),
    )


def compact_trees(attributes: Mapping[str, Any], outputs: int) -> list[Tree]:
    """Return the trees of a TreeEnsemble, which lists its leaves apart from its other nodes."""
    members = numbers_of(attributes, "membership_values")
    sets = [part[:-1] for part in np.split(members, np.flatnonzero(np.isnan(members)) + 1)]
    modes = [_MODES[mode] for mode in attributes["nodes_modes"].tolist()]
    splits = _splits(attributes, modes, numbers_of(attributes, "nodes_splits"), sets)
    left, right = (
        np.add(
            attributes[f"nodes_{side}nodeids"],
            np.where(attributes[f"nodes_{side}leafs"], len(splits), 0),
        ).tolist()
        for side in ("true", "false")
    )
    weights = numbers_of(attributes, "leaf_weights")
    values = np.zeros((len(splits) + len(weights), outputs))
    values[np.arange(len(splits), len(values)), attributes["leaf_targetids"]] = weights
    splits += [None for _ in weights]
    return [Tree(splits, left, right, values, root=root) for root in attributes["tree_roots"]]


def _splits(
    attributes: Mapping[str, Any], modes: list[str], thresholds: Array, sets: Sequence[Array]
) -> list[Split | None]:
    """Return each node's split, with its true side on the left. `sets` serve the MEMBER nodes."""
    tracks = attributes.get("nodes_missing_value_tracks_true") or np.zeros(len(modes))
    unused_sets = list(reversed(sets))

    def split(mode: str, at: int, threshold: float, just_below: float, track: int) -> Split | None:
        if mode == "LEAF":
            return None
        if mode == "MEMBER" and unused_sets:
            return _membership(at, unused_sets.pop().tolist(), missing_left=bool(track))
        if threshold != threshold:
            raise UnreadableModel("one of its thresholds is NaN")
        match mode:
            case "LEQ" | "GT":
                return Split(at, (threshold,), bool(track), mode == "LEQ")
            case "LT" | "GTE":
                return Split(at, (just_below,), bool(track), mode == "LT")
            case "EQ":
                return Split(at, (just_below, threshold), bool(track), starts_left=False)
            case "NEQ":  # NaN differs from every number
                return Split(at, (just_below, threshold), missing_left=True)
        raise UnreadableModel(f"rulescope does not know its node mode {mode!r}")

    columns = attributes["nodes_featureids"], thresholds.tolist(), below(thresholds).tolist()
    return list(starmap(split, zip(modes, *columns, tracks, strict=True)))


def _membership(at: int, members: list[float], *, missing_left: bool) -> Split:
    """Return the split of a set. For all but small members, onnxruntime drops fractions."""
    is_exact = all(0 <= member <= _LARGEST_EXACT_MEMBER for member in members)
    return Split.among(at, members, missing_left=missing_left, truncated=not is_exact)
