"""TREPAN (Craven and Shavlik 1996): a tree of m-of-n splits, grown best first from queries.

A tree's deep nodes see few real rows, so each node queries the model on synthetic rows that satisfy
its path until it has enough. The tree is grown past the budget and then pruned to it, since a split
that gains little may open the way to one that gains much.
"""

from copy import copy
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Indices, Mask
from ...core.effort import Effort
from ...core.figures import counted, wilson_interval
from ...core.streams import Stream
from ...logic.conditions import Concepts, Condition, all_of, condition_count, negation
from ...logic.evaluate import Evaluator
from ...logic.nodes import Leaf, NodeList, Split
from ...logic.rules import Rules
from ...logic.simplify import merge_categories
from ...models.decision import UNKNOWN_CLASS
from ...models.model import Model
from ...models.points import to_frame
from ..atoms import Atoms, Style
from ..queries import Mixer
from ..sample import Matrix, Sample, default_rule, sample_size, search_size
from .m_of_n import best_split

ROWS_PER_NODE = 3_000
_MOST_ROWS_PER_SPLIT = 24_000
_MOST_DRAWS = 6  # batches of queries for one node
_MOST_LITERALS = 8
_OVERGROWTH = 3  # times the budget
_PURE_ENOUGH = 0.999


@dataclass(eq=False)
class _Node:
    """Holds a node's path and sample, and once expanded its test and two children.

    The first `shared` rows of the sample come from the root's, so they weigh the same in all nodes.
    """

    path: tuple[Condition, ...]
    sample: Sample
    anchors: Indices  # the real row that each row of the sample is, or was drawn near
    shared: int
    split: "tuple[Condition, _Node, _Node] | None" = None

    def __post_init__(self) -> None:
        counts = np.bincount(self.sample.answers)
        self.label = int(counts.argmax())
        self.errors = int((self.sample.answers[: self.shared] != self.label).sum())
        self.is_pure = wilson_interval(counts.max(), counts.sum())[0] >= _PURE_ENOUGH


@dataclass(frozen=True)
class TrepanFitter:
    """Holds the rows from which a tree of any size is grown."""

    model: Model
    real: Sample
    concepts: Concepts
    style: Style
    effort: Effort

    def within(self, budget: int) -> Rules:
        """Return a tree of at most `budget` conditions."""
        atoms, root = Atoms.of(self.real.rows, self.model.features, self.concepts), None
        with self.effort.interruptible():
            if atoms.tests:
                grower = _Grower(self.model, self.real, self.concepts, self.effort)
                root = grower.root
                self._grow(grower, atoms, budget)
        if root is None:
            return default_rule(self.model, self.real)
        # The definitions of concepts count too, so the largest tree may not fit.
        trees = reversed(self._prunings(root, budget).values())
        candidates = (_as_rules(tree, self.model, self.concepts) for _, tree in trees)
        return next(rules for rules in candidates if rules.conditions <= budget)

    def _grow(self, grower: "_Grower", atoms: Atoms, budget: int) -> None:
        """Split the leaf with the most errors, again and again."""
        leaves, spent, most_spent = [grower.root], 0, _OVERGROWTH * budget
        while leaves and spent < most_spent and not self.effort.must_stop():
            leaves.remove(node := max(leaves, key=lambda leaf: leaf.errors))
            room = min(budget, self.style.most_per_rule) - self._cost(all_of(node.path))
            if node.is_pure or not node.errors or room <= 0:
                continue
            grower.fill(node)
            test = best_split(
                node.sample[:_MOST_ROWS_PER_SPLIT],
                atoms,
                most_conditions=min(_MOST_LITERALS, room),
                m_of_n=self.style.m_of_n,
            )
            if test is not None:
                leaves += grower.expand(node, test)
                spent += self._cost(test)
                state = f"growing the tree, {counted(spent, 'condition')}"
                self.effort.report(min(1, spent / most_spent), state)

    def _prunings(self, node: _Node, budget: int) -> dict[int, tuple[int, _Node]]:
        """Return the errors and the best pruning of each size that beats all smaller ones."""
        best = {0: (node.errors, _pruned_copy(node, None))}
        if node.split is None:
            return best
        cost = self._cost(node.split[0])
        thens, otherwises = (self._prunings(child, budget - cost) for child in node.split[1:])
        options = sorted(
            (cost + one + other, thens[one][0] + otherwises[other][0], one, other)
            for one in thens
            for other in otherwises
        )
        least = node.errors
        for size, errors, one, other in options:
            if size <= budget and errors < least:
                split = (node.split[0], thens[one][1], otherwises[other][1])
                best[size], least = (errors, _pruned_copy(node, split)), errors
        return best

    def _cost(self, test: Condition) -> int:
        features = {feature.name: feature for feature in self.model.features}
        return condition_count(merge_categories(test, features), features)


def _pruned_copy(node: _Node, split: tuple[Condition, _Node, _Node] | None) -> _Node:
    pruned = copy(node)
    pruned.split = split
    return pruned


class _Grower:
    """Creates nodes, and queries the model to fill their samples."""

    def __init__(self, model: Model, real: Sample, concepts: Concepts, effort: Effort) -> None:
        self.model, self.concepts, self.effort = model, dict(concepts), effort
        self.mixer = Mixer(real.rows, model.features)
        self.rng = Stream.TREPAN_QUERIES.rng(effort.seed)
        self.rows_per_node = min(ROWS_PER_NODE, sample_size(model))
        root = _Node((), real, np.arange(len(real)), 0)
        near = np.arange(max(0, search_size(model, len(real)) - len(real))) % len(real)
        for some in np.array_split(near, _MOST_DRAWS):
            if not effort.is_half_over():
                self._add_queries(root, self.mixer.draw(some, self.rng), some)
        order = self.rng.permutation(len(root.sample))
        self.root = _Node((), root.sample[order], root.anchors[order], len(order))

    def expand(self, node: _Node, test: Condition) -> list[_Node]:
        """Split `node` by `test`, free its sample, and return its two children."""
        passes = self._holds(test, node.sample.rows)
        then, otherwise = (
            _Node(
                (*node.path, side),
                node.sample[rows],
                node.anchors[rows],
                int(rows[: node.shared].sum()),
            )
            for side, rows in ((test, passes), (negation(test), ~passes))
        )
        node.split = (test, then, otherwise)
        node.sample, node.anchors = node.sample[np.arange(0)], np.arange(0)
        return [then, otherwise]

    def fill(self, node: _Node) -> None:
        """Add queries near a node's rows that satisfy its path, until it has enough."""
        rows, anchors = node.sample.rows[:0], node.anchors[:0]
        wanted = self.rows_per_node - len(node.sample)
        for _ in range(_MOST_DRAWS):
            if len(rows) < wanted:
                near = self.rng.choice(node.anchors, self.rows_per_node)
                drawn = self.mixer.draw(near, self.rng)
                inside = self._holds(all_of(node.path), drawn)
                rows, anchors = np.vstack([rows, drawn[inside]]), np.append(anchors, near[inside])
        self._add_queries(node, rows[:wanted], anchors[:wanted])

    def _add_queries(self, node: _Node, rows: Matrix, anchors: Indices) -> None:
        if len(rows):
            classes = self.model.predict(to_frame(rows, self.model.features))
            known = classes != UNKNOWN_CLASS
            node.sample += Sample(rows, classes)[known]
            node.anchors = np.append(node.anchors, anchors[known])

    def _holds(self, condition: Condition, rows: Matrix) -> Mask:
        return Evaluator(to_frame(rows, self.model.features), self.concepts).holds(condition)


def _as_rules(root: _Node, model: Model, concepts: Concepts) -> Rules:
    """Return the tree so far, with each subtree of a single class folded into a leaf."""
    nodes, features = NodeList(), {feature.name: feature for feature in model.features}

    def add(node: _Node) -> int:
        if node.split is None:
            return nodes.add(Leaf(model.target.classes[node.label]))
        then, otherwise = add(node.split[1]), add(node.split[2])
        if nodes.nodes[then] == nodes.nodes[otherwise]:
            return then
        return nodes.add(Split(merge_categories(node.split[0], features), then, otherwise))

    return Rules(
        model.features, model.target, nodes.rooted_at(add(root)), concepts
    ).without_idle_concepts()
