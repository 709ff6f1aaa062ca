"""ID3 (Quinlan 1986) on a model's whole truth table, which gives a tree that equals it."""

import numpy as np

from ...core import limits
from ...core.arrays import Array, Indices
from ...core.effort import Effort
from ...core.errors import LimitError
from ...logic.conditions import Flag
from ...logic.nodes import Leaf, NodeList, Split
from ...logic.rules import Rules
from ...models.model import Model
from ...models.points import all_points
from ..thresholds import information_gain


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
