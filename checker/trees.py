"""Reads ONNX's tree operators, with each test as a set of values of one column.

The tests are decided with the run-time's rounding, so they are exact. Where the standard and
onnxruntime differ, this follows onnxruntime.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from .curves import LINE
from .domain import Column, Tested, Values
from .operators import Tensor, add, as_floats, class_labels, largest, require, tensor, transformed
from .symbols import Cell, Unit, above, digest, inside, minus, serial_number

Test = tuple[Column, Values]
"""The values of a column that take a branch."""
Branches = list[tuple[Test, bool]]

_MODES: dict[str, Any] = {
    "BRANCH_LEQ": np.less_equal,
    "BRANCH_LT": np.less,
    "BRANCH_GTE": np.greater_equal,
    "BRANCH_GT": np.greater,
    "BRANCH_EQ": np.equal,
    "BRANCH_NEQ": np.not_equal,
    "MEMBER": lambda codes, members: np.isin(np.trunc(codes), [*members]),
    "NO_MEMBER": lambda codes, members: ~np.isin(np.floor(codes), [*members]) & (codes == codes),
}
_SIGN_BIT = np.uint64(1 << 63)


@dataclass(frozen=True, eq=False)
class Forest:
    """Has a unit for each column of `votes`: its sum over the leaves that an input reaches.

    Each node has its branches, as a test and a later node. They cover the domain. A leaf has none.
    `tested` has the column that stands for each unit that it tests.
    """

    roots: list[int]
    branches: list[list[tuple[Test, int]]]
    votes: Any
    tested: dict[Unit, Column]
    serial: int = field(default_factory=serial_number)

    @classmethod
    def of(cls, cells: Any, splits: Any, children: Any, roots: list[int], votes: Any) -> "Forest":
        """Read nodes. A split has an input, a mode, a threshold, and whether a gap makes it hold.

        The children of a node are the later nodes for false and for true.
        """
        by_input, sides, tested = defaultdict(set), dict[Any, Branches](), dict[Unit, Column]()
        for split in (split for split in splits if split[1] != "LEAF"):
            by_input[split[0]].add(split[1:])
        for at, own in by_input.items():
            require(at >= 0, "on its inputs")
            if isinstance(cell := cells[at], dict) and inside(cell, LINE) is not None:
                require({mode for mode, *_ in own} == {"BRANCH_LEQ"}, "with <= on a sum")
                ((layer, place),) = cell
                column = Tested(layer.digests[place], "number", Values(-1e90, 1e90))
                tested[layer, place], cell = column, Cell(column, np.asarray, (0, 1))
            sides |= {(at, *split): branches for split, branches in _branches(cell, list(own))}
        branches = [
            [(test, pair[holds]) for test, holds in sides.get(split, ())]
            for split, pair in zip(splits, children, strict=True)
        ]
        for root, end in pairwise([*roots, len(splits)]):
            links = (at < to < end for at in range(root, end) for _, to in branches[at])
            require(all(links) and np.isfinite(votes[root:end]).all(), "on finite trees")
        return cls(roots, branches, votes, tested)

    def _voting(self, describe: Callable[[slice], Any]) -> Iterator[list[Any]]:
        """Yield, for each unit, a description and the votes of each tree that votes for it."""
        trees = [(s, describe(s)) for s in map(slice, self.roots, [*self.roots[1:], None])]
        return ([(text, own[s]) for s, text in trees if own[s].any()] for own in self.votes.T)

    @cached_property
    def columns(self) -> list[set[Column]]:
        """Return the columns that each unit depends on."""
        voting = self._voting(lambda s: {c for own in self.branches[s] for (c, _), _ in own})
        return [{column for own, _ in trees for column in own} for trees in voting]

    @cached_property
    def digests(self) -> list[str]:
        """Return a name for each unit, which two share only if they are computed alike."""
        nodes = [[(c.key, values, to) for (c, values), to in own] for own in self.branches]
        voting = self._voting(lambda s: digest(s, nodes[s]))
        return [digest([(name, votes.tolist()) for name, votes in trees]) for trees in voting]

    def units(self, weight: Fraction = Fraction(1)) -> Tensor:
        return tensor({(self, at): weight} for at in range(self.votes.shape[1]))


def _forest(x: Tensor, prefix: str, outputs: int, listed: dict[str, Any]) -> tuple[Forest, Any]:
    """Return the trees, and which outputs have a vote at every leaf of some tree."""

    def numbers(name: str) -> Any:
        stored = listed.pop(f"{name}_as_tensor" if f"{name}_as_tensor" in listed else name)
        return np.asarray(stored, np.float64)

    trees, modes = listed.pop("nodes_treeids"), listed.pop("nodes_modes")
    at_id = {key: at for at, key in enumerate(zip(trees, listed.pop("nodes_nodeids"), strict=True))}
    roots = [at for at, tree in enumerate(trees) if not at or tree != trees[at - 1]]
    require(len(at_id) == len(modes) and len(roots) == len({*trees}), "if it lists tree by tree")
    tracks = listed.pop("nodes_missing_value_tracks_true", None) or [0] * len(modes)
    inputs, thresholds = listed.pop("nodes_featureids"), numbers("nodes_values").tolist()
    splits = list(zip(inputs, modes, thresholds, tracks, strict=True))
    targets = listed.pop("nodes_falsenodeids"), listed.pop("nodes_truenodeids")
    links = zip(trees, *targets, strict=True)
    children = [[at_id.get((tree, child), -1) for child in pair] for tree, *pair in links]
    voters = zip(listed.pop(f"{prefix}_treeids"), listed.pop(f"{prefix}_nodeids"), strict=True)
    places = [at_id[voter] for voter in voters], listed.pop(f"{prefix}_ids")
    votes, counts = np.zeros((2, len(splits), outputs))
    votes[places] = numbers(f"{prefix}_weights")
    np.add.at(counts, places, 1)
    require(counts.max() == 1 and min(places[1]) >= 0, "with one vote for a leaf and an output")
    require(listed.keys() <= {"nodes_hitrates"}, f"without the attributes {sorted(listed)}")
    forest = Forest.of(as_floats(x)[0], splits, children, roots, votes)
    is_served = (counts > 0) | np.array([[bool(own)] for own in forest.branches])
    return forest, np.logical_and.reduceat(is_served, roots).any(axis=0)


def _branches(cell: Any, splits: list[Any]) -> Iterator[tuple[Any, Branches]]:
    """Yield each split of one input, with the sets of its column's values and the side of each."""
    require(isinstance(cell, Cell) and isinstance(cell.source, Column), "on single columns")
    column, thresholds = cell.source, np.array([threshold for _, threshold, _ in splits])

    def run(inputs: Any) -> Any:
        return cell.run(np.asarray(inputs)).astype(np.float64)

    require(all(each == each for each in thresholds), "with thresholds that are numbers")
    # Each split gets parts of the column's numbers, on each of which it takes one side.
    low, high, states = column.values
    ends = np.tile([low, high], (len(splits), 1)) if column.kind == "bool" else np.empty((0, 0))
    if column.kind in ("number", "integer") and low <= high:
        require(cell.line and np.isfinite(run([low, high])).all(), "on lines that stay finite")
        cuts = [_last_alike(run, test, thresholds, low, high) for test in (np.less, np.less_equal)]
        ends = np.sort([*cuts, np.full(len(splits), high)], axis=0).T
    at_ends = run(ends.ravel()).reshape(ends.shape) if ends.size else np.empty((len(splits), 0))
    at_states = run(np.arange(len(states)) if column.kind == "category" else [np.nan] * len(states))
    for at, (mode, threshold, track) in enumerate(splits):
        outcomes = np.append(at_ends[at], at_states)
        holds = (_MODES[mode](outcomes, threshold) | (np.isnan(outcomes) & bool(track))).tolist()
        numbers, parts, start = at_ends.shape[1], [], low
        for place in range(numbers):
            if place == numbers - 1 or holds[place] != holds[place + 1]:
                parts.append((start, float(ends[at, place]), holds[place]))
                start = math.nextafter(ends[at, place], math.inf)
        by_side = {
            s: frozenset(k for k in states if holds[numbers + k] == s) for s in (False, True)
        }
        sets = [(column.between(a, b, by_side.pop(s, frozenset())), s) for a, b, s in parts]
        sets += [(Values(states=rest), side) for side, rest in by_side.items()]
        yield splits[at], [((column, values), side) for values, side in sets if values.count]


def _last_alike(run: Callable[[Any], Any], test: Any, limits: Any, low: float, high: float) -> Any:
    """Return, for each limit, the last float at which a monotone function tests as at `low`."""
    bits = np.array([low + 0.0, math.nextafter(high, math.inf)]).view(np.uint64)
    ranks = np.where(bits & _SIGN_BIT, ~bits, bits | _SIGN_BIT)  # neighbours differ by 1

    def floats(ranks: Any) -> Any:
        return np.where(ranks & _SIGN_BIT, ranks ^ _SIGN_BIT, ~ranks).view(np.float64)

    (last, beyond), first = (np.full(len(limits), rank) for rank in ranks), test(run([low]), limits)
    while (beyond - last > 1).any():
        middle = last + (beyond - last) // np.uint64(2)
        is_alike = test(run(floats(middle)), limits) == first
        last, beyond = np.where(is_alike, middle, last), np.where(is_alike, beyond, middle)
    return floats(last)


def regressor(
    x: Tensor, n_targets: int, base_values: Any = (), aggregate_function: str = "SUM",
    post_transform: str = "NONE", **listed: Any,
) -> Tensor:  # fmt: skip
    """Read a TreeEnsembleRegressor."""
    forest, always_votes = _forest(x, "target", n_targets, listed)
    is_plain = n_targets == len(base_values) and (n_targets == 1 or always_votes.all())
    require(post_transform == "NONE" and (is_plain or not base_values), "with plain sums")
    count = {"SUM": 1, "AVERAGE": len(forest.roots)}[aggregate_function]
    return add(forest.units(Fraction(1, count)), base_values or 0)


def classifier(
    x: Tensor, classlabels_strings: Any = (), classlabels_int64s: Any = (), base_values: Any = (),
    post_transform: str = "NONE", **listed: Any,
) -> list[Tensor]:  # fmt: skip
    """Read a TreeEnsembleClassifier. Of two classes only the first may have votes.

    Those count for the second. If none is negative, their sum is taken for a probability.
    """
    labels = class_labels(classlabels_strings, classlabels_int64s)
    outputs = 1 if len(labels) == 2 else len(labels)
    require(len(base_values) in (0, outputs), "with a base value for each score")
    forest, always_votes = _forest(x, "class", outputs, listed)
    scores = add(forest.units(), base_values or 0)
    if outputs > 1:
        require(base_values or always_votes.all(), "if every class always has a vote")
        return [tensor([largest(scores, labels)], 1), transformed(scores, post_transform)]
    require(post_transform in ("NONE", "LOGISTIC"), "without a softmax")
    score, is_probability = scores[0, 0], forest.votes.min() >= 0
    is_second = above(score, 0.5 if is_probability else 0, or_equal=False)
    pair = tensor([minus(int(is_probability and post_transform == "NONE"), score), score])
    label = Cell(is_second.source, labels.__getitem__)
    return [tensor([label], 1), transformed(pair, post_transform)]


TREE_OPERATORS: Any = {"TreeEnsembleRegressor": regressor, "TreeEnsembleClassifier": classifier}
