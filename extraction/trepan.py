"""TREPAN (Craven and Shavlik 1996): a tree of m-of-n splits, grown best first from queries.

A tree's deep nodes see few real rows, so each node queries the model on synthetic rows that satisfy
its path until it has enough.
"""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Indices, Mask
from ..core.effort import Effort
from ..core.figures import counted, wilson_interval
from ..core.streams import Stream
from ..logic.conditions import Concepts, Condition, all_of, negation
from ..logic.evaluate import Evaluator, classify
from ..logic.nodes import Leaf, NodeList, Split
from ..logic.rules import Rules
from ..logic.simplify import merge_categories
from ..logic.size import condition_count
from ..models.decision import UNKNOWN_CLASS
from ..models.model import Model
from ..models.points import to_frame
from .atoms import Atoms
from .queries import Mixer
from .sample import Matrix, Sample, default_rule, sample_size
from .splits import best_split
from .style import Style

ROWS_PER_NODE = 10_000
_MOST_DRAWS, _DRAWS_PER_CONDITION = 30, 12  # for a node, and for the tree
_MOST_LITERALS = 8
_PURE_ENOUGH = 0.999


@dataclass(eq=False)
class _Node:
    """Holds a node's path and sample, and once expanded its test and two children."""

    path: tuple[Condition, ...]
    sample: Sample
    anchors: Indices  # the real row that each row of the sample is, or was drawn near
    reach: float  # the estimated share of all inputs that arrive here
    split: "tuple[Condition, _Node, _Node] | None" = None

    def __post_init__(self) -> None:
        counts = np.bincount(self.sample.answers)
        self.label = int(counts.argmax())
        self.priority = self.reach * (1 - counts.max() / counts.sum())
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
        return _grown(self.model, self.real, self.concepts, self.style, budget, self.effort)


def _grown(
    model: Model, real: Sample, concepts: Concepts, style: Style, budget: int, effort: Effort
) -> Rules:
    """Grow a tree, and return its stage within `budget` that is most faithful on fresh queries."""
    best = default_rule(model, real)
    atoms = Atoms.of(real.rows, model.features, concepts)
    if not atoms.tests:
        return best
    with effort.interruptible():
        grower = _Grower(model, real, concepts, effort)
        root = grower.node((), real, np.arange(len(real)), 1.0)
        check = grower.node((), real[:0], np.arange(len(real)), 1.0).sample
        check_rows = to_frame(check.rows, model.features)
        most_right, spent = (classify(best, check_rows) == check.answers).sum(), 0
        leaves = [root]
        # Splits that change no class cost nothing until a later one does, so allow for some.
        for _ in range(3 * budget):
            leaves = [leaf for leaf in leaves if leaf.priority > 0 and not leaf.is_pure]
            has_draws_left = grower.draws < _MOST_DRAWS + _DRAWS_PER_CONDITION * budget
            if not leaves or spent >= budget or not has_draws_left or effort.must_stop():
                break
            leaves.remove(node := max(leaves, key=lambda leaf: leaf.priority))
            room = style.most_per_rule - condition_count(all_of(node.path), best.feature_by_name)
            most = min(_MOST_LITERALS, budget - spent, room)
            test = best_split(node.sample, atoms, most_conditions=most, m_of_n=style.m_of_n)
            if test is None:
                continue
            leaves += grower.expand(node, test)
            rules = _as_rules(root, model, concepts)
            if rules.conditions > budget:
                node.split, leaves = None, leaves[:-2]
                continue
            right, spent = (classify(rules, check_rows) == check.answers).sum(), rules.conditions
            if right > most_right:
                best, most_right = rules, right
            effort.report(spent / budget, f"growing the tree, {counted(spent, 'condition')}")
    return best


class _Grower:
    """Creates nodes, and counts the batches of queries drawn for them in `draws`."""

    def __init__(self, model: Model, real: Sample, concepts: Concepts, effort: Effort) -> None:
        self.model, self.concepts = model, dict(concepts)
        self.effort = effort
        self.mixer = Mixer(real.rows, model.features)
        self.rng = Stream.TREPAN_QUERIES.rng(effort.seed)
        self.rows_per_node = min(ROWS_PER_NODE, sample_size(model))
        self.draws = 0

    def expand(self, node: _Node, test: Condition) -> list[_Node]:
        """Split `node` by `test`, free its sample, and return its two children."""
        passes = self._holds(test, node.sample.rows)
        children = [
            self.node(
                (*node.path, side), node.sample[rows], node.anchors[rows], node.reach * rows.mean()
            )
            for side, rows in ((test, passes), (negation(test), ~passes))
        ]
        node.split = (test, children[0], children[1])
        node.sample, node.anchors = node.sample[np.arange(0)], np.arange(0)
        return children

    def node(
        self, path: tuple[Condition, ...], sample: Sample, anchors: Indices, reach: float
    ) -> _Node:
        """Return a node whose sample is filled with queries near its rows that satisfy `path`."""
        sources = np.unique(anchors)
        anchors = anchors[: len(sample)]
        for _ in range(_MOST_DRAWS):
            wanted = self.rows_per_node - len(sample)
            if wanted <= 0 or (len(sample) and self.effort.must_stop()):
                break
            self.draws += 1
            near = self.rng.choice(sources, self.rows_per_node)
            rows = self.mixer.draw(near, self.rng)
            inside = np.flatnonzero(self._holds(all_of(path), rows))[:wanted]
            classes = self.model.predict(to_frame(rows[inside], self.model.features))
            known = classes != UNKNOWN_CLASS
            sample += Sample(rows[inside], classes)[known]
            anchors = np.append(anchors, near[inside][known])
        return _Node(path, sample, anchors, reach)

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
