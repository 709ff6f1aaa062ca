"""Reads rules off a model's whole truth table: its minimum DNF, or an ID3 tree (Quinlan 1986)."""

import numpy as np

from ...core import limits
from ...core.arrays import Array, Indices, Mask
from ...core.effort import Effort
from ...core.errors import LimitError
from ...logic.conditions import Flag, Not, all_of, conjuncts, features_read
from ...logic.covers.cubes import literals_of
from ...logic.covers.least import least_cover
from ...logic.covers.minimize import Minimization, sorted_cubes
from ...logic.covers.truth_table import TruthTable
from ...logic.nodes import Leaf, NodeList, Split, splits_of
from ...logic.rules import Rules
from ...models.model import Model
from ...models.points import all_points
from ..thresholds import information_gain


def least_dnf(model: Model, answers: Indices, effort: Effort) -> Minimization:
    """Return a minimum DNF for each class but the first, which is the default."""
    tests = [(Not(Flag(feature.name)), Flag(feature.name)) for feature in model.features]
    default, *labels = model.target.classes
    cases, limit = [], None
    for position, label in enumerate(labels, 1):
        on, off = _as_bits(answers == position), _as_bits(answers != position)
        cover = least_cover(TruthTable(on, off, len(tests), effort), effort)
        limit = limit or cover.limit
        for cube in sorted_cubes(cover.cubes):
            cases.append((all_of(tests[at][value] for at, value in literals_of(cube)), label))
    return Minimization(Rules.from_list(model.features, model.target, cases, default), limit)


def leaves_of_dnf(rules: Rules) -> Indices:
    """Return the leaf that each Boolean input reaches, as `leaves_reached` would.

    It fills in each term's subcube, which is faster than testing every row.
    """
    axis = {name: -1 - at for at, name in enumerate(rules.feature_by_name)}
    leaves = np.full((2,) * len(axis), len(rules.nodes) - 1)
    for _, split in reversed(list(splits_of(rules.nodes))):
        subcube: list[int | slice] = [slice(None)] * len(axis)
        for test in conjuncts(split.test):
            (name,) = features_read(test.item if isinstance(test, Not) else test)
            subcube[axis[name]] = int(isinstance(test, Flag))
        leaves[tuple(subcube)] = split.then
    return leaves.ravel()


def _as_bits(holds: Mask) -> int:
    """Return a mask as an integer whose bit n is entry n."""
    return int.from_bytes(np.packbits(holds, bitorder="little").tobytes(), "little")


def id3(model: Model, answers: Indices, effort: Effort) -> Rules:
    """Return a tree that gives exactly `answers`, which are in the order of `all_points`."""
    nodes = NodeList()

    def grow(table: Indices, inputs: list[int]) -> int:
        """Add the subtree for a truth table over the remaining `inputs`, and return its node."""
        if len(nodes.nodes) > limits.ID3_NODES:
            raise LimitError(f"the tree passes the limit of {limits.ID3_NODES:,} nodes")
        if (table == table[0]).all():
            return nodes.add(Leaf(model.target.classes[table[0]]))
        effort.check()
        # Rounding lets equal gains tie, and the stable sort gives a tie to the lowest input. Where
        # no input gains anything, as in parity, one that has no effect at all is passed over.
        ranked = np.argsort(-gains_of(table).round(12), kind="stable")
        halves = (table.reshape(-1, 2, 1 << at).swapaxes(0, 1) for at in ranked)
        at, (false, true) = next(
            (a, h) for a, h in zip(ranked, halves, strict=True) if (h[0] != h[1]).any()
        )
        rest = inputs[:at] + inputs[at + 1 :]
        test = Flag(model.features[inputs[at]].name)
        return nodes.add(Split(test, grow(true.ravel(), rest), grow(false.ravel(), rest)))

    root = grow(answers, list(range(len(model.features))))
    return Rules(model.features, model.target, nodes.rooted_at(root))


def gains_of(table: Indices) -> Array:
    """Return the information gain of each input of a truth table, in bits."""
    points, totals = all_points(len(table).bit_length() - 1), np.bincount(table)
    passing = [np.count_nonzero(points[table == label], axis=0) for label in range(len(totals))]
    return information_gain(np.transpose(passing), totals)
