"""Builds the whole decision tree of a `Problem`, growing its subtrees in parallel."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import numpy.typing as npt

from ...core.arrays import Array, Integers
from ...core.effort import Effort
from ...core.errors import LimitError
from ...core.garbage import collector_paused
from ...logic.box import Box, as_tests
from ...logic.features import Number, Target
from ...logic.nodes import Leaf, Node, Split
from ...logic.rules import Rules
from .ec_dt import ROOT, SPLIT, Branch, Part, walk
from .exact import step
from .problem import Problem

OPEN = -1  # in place of a node that has not been grown yet
_NODES_A_TASK, _TASKS_A_ROUND = 8_192, 32
_FIRST_CELLS, _CELLS_A_TASK = 32_768, 2_000_000  # plane weights; the first task runs alone
_COVERAGE_POINTS = 20_000
# Without biases all planes meet in one point, and nearly every step is a close call.
_MOST_CLOSE_CALLS = 64


@dataclass(frozen=True, eq=False)
class Tree:
    """Holds a tree of planes as arrays by node, parents first. The fields are those of `Part`."""

    slots: Integers
    labels: Integers
    planes: Array  # over all features, with a largest weight of 1 or -1
    regions: int
    is_tolerant: bool  # whether planes that nearly touch were taken to touch

    @cached_property
    def children(self) -> Integers:
        """Each node's child above its plane and its other child, or OPEN where one is missing."""
        children = np.full(2 * len(self.slots), OPEN)
        children[self.slots[1:]] = np.arange(1, len(self.slots))
        return children.reshape(-1, 2)

    @property
    def _keys(self) -> npt.NDArray[np.void]:
        """Each plane's bytes as one value, so that equal planes can be found."""
        return self.planes.view(f"V{self.planes.itemsize * self.planes.shape[1]}").ravel()

    def leaves_at(self, points: Array) -> Integers:
        """Return the leaf that each point reaches, or OPEN."""
        at = np.full(len(points), 0 if len(self.slots) else OPEN)
        active = np.flatnonzero(at != OPEN)
        while len(active := active[self.labels[at[active]] == SPLIT]):
            planes = self.planes[at[active]]
            is_below = np.einsum("ij,ij->i", planes[:, :-1], points[active]) + planes[:, -1] <= 0
            at[active] = self.children[at[active], is_below.astype(int)]
            active = active[at[active] != OPEN]
        return at

    def merged(self) -> tuple[Integers, Integers]:
        """Merge equal subtrees, and drop each test whose two sides are equal.

        Return the nodes that remain, parents first, and their children as positions in that list.
        """
        keys, labels = self._keys.tolist(), self.labels.tolist()
        thens, otherwises = self.children.T.tolist()
        same = list(range(len(labels)))
        first: dict[object, int] = {}
        for node in reversed(range(len(labels))):
            then, otherwise = same[thens[node]], same[otherwises[node]]
            if labels[node] != SPLIT:
                same[node] = first.setdefault(labels[node], node)
            else:
                key = keys[node], then, otherwise
                same[node] = then if then == otherwise else first.setdefault(key, node)
        kept = np.array([*first.values()][::-1])
        position = np.zeros(len(labels), np.int64)
        position[kept] = np.arange(len(kept))
        return kept, position[np.array(same)[self.children[kept]]]

    @collector_paused()
    def as_rules(self, box: Box, names: list[str], target: Target) -> Rules:
        """Return the merged tree as rules in the features' own units, valid only within `box`."""
        kept, children = self.merged()
        labels = self.labels[kept]
        splits = kept[labels == SPLIT]
        _, first, which = np.unique(self._keys[splits], return_index=True, return_inverse=True)
        distinct = as_tests(self.planes[splits[first]], names)
        tests = map(distinct.__getitem__, which.tolist())
        nodes: list[Node] = [
            Split(next(tests), then, otherwise) if label == SPLIT else Leaf(target.classes[label])
            for label, then, otherwise in zip(labels.tolist(), *children.T.tolist(), strict=True)
        ]
        features = tuple(map(Number, names, zip(box.low.tolist(), box.high.tolist(), strict=True)))
        return Rules(features, target, tuple(nodes), only_within_ranges=True)


class Growth:
    """Grows a tree round by round. It is the same, node for node, on any number of cores."""

    def __init__(self, problem: Problem, effort: Effort, most_regions: int) -> None:
        self.problem, self.effort, self.regions = problem, effort, 0
        self._most_regions = most_regions
        self.open = [Branch(ROOT, np.zeros(0, np.int8))]
        self._parts: list[Part] = []
        self._nodes = self._close_calls = 0

    def advance(self) -> None:
        """Grow a batch of the open branches, each by a bounded number of nodes."""
        taken, rest = self.open[-_TASKS_A_ROUND:], self.open[:-_TASKS_A_ROUND]
        cells = _CELLS_A_TASK if self._nodes else _FIRST_CELLS
        most = min(_NODES_A_TASK, 1 + cells // self.problem.first.shape[1])
        # Near the limit the steps shrink, so that it is passed by little.
        most = min(most, 4 + 2 * (self._most_regions - self.regions) // len(taken))
        if self._close_calls > _MOST_CLOSE_CALLS:
            self.problem = self.problem.tolerant()
        self._close_calls += sum(branch.is_close for branch in taken)
        tasks = [partial(_grow_branch, self.problem, b, most, self.effort) for b in taken]
        parts = [tasks[0]()] if len(tasks) == 1 else self.effort.run_parallel(tasks, lambda _: None)
        for branch, part in zip(taken, parts, strict=True):
            slots = np.where(part.slots == ROOT, branch.slot, part.slots + 2 * self._nodes)
            rest += [
                b._replace(slot=branch.slot if b.slot == ROOT else b.slot + 2 * self._nodes)
                for b in part.branches
            ]
            self._parts.append(part._replace(slots=slots, branches=[]))
            self._nodes += len(slots)
            self.regions += part.regions
        self.open = rest

    def tree(self) -> Tree:
        """Return the tree that has been grown so far."""
        empty = np.zeros(0, np.int64), np.zeros(0, np.int64), self.problem.first[:0]
        columns = zip(empty, *(part[:3] for part in self._parts), strict=True)
        slots, labels, planes = map(np.concatenate, columns)
        largest = np.abs(planes[:, :-1]).max(axis=1, keepdims=True, initial=0)
        whole = np.zeros((len(planes), len(self.problem.low) + 1))
        whole[:, np.append(self.problem.high > self.problem.low, True)] = planes
        whole /= np.where(largest, largest, 1)
        return Tree(slots, labels, whole + 0.0, self.regions, self.problem.ceiling > 0)


def grow(problem: Problem, most_regions: int, effort: Effort) -> Tree:
    """Return the whole tree, or raise LimitError with the share of the box that was covered."""
    with effort.off_the_clock():
        walk(problem, np.zeros(0, np.int8), 0)
    growth = Growth(problem, effort, most_regions)
    with effort.interruptible(), suppress(LimitError):  # which is raised below, with the coverage
        while growth.open and growth.regions <= most_regions and not effort.must_stop():
            growth.advance()
            effort.report(
                max(effort.share_used, growth.regions / most_regions), f"{growth.regions:,} regions"
            )
    if not growth.open and growth.regions <= most_regions:
        return growth.tree()
    points = Box(problem.low, problem.high).sample(_COVERAGE_POINTS, np.random.default_rng(0))
    share = np.mean(growth.tree().leaves_at(points) != OPEN)
    cause = f"the network has more than --max-regions {most_regions:,} in this box"
    raise LimitError(
        f"{cause if growth.regions > most_regions else effort.why_stopped}. The "
        f"{growth.regions:,} regions found cover about {share:.1%} of the box. "
        "Narrow the box, or explain single rows"
    )


def _grow_branch(problem: Problem, branch: Branch, most_nodes: int, effort: Effort) -> Part:
    """Grow a branch by the compiled walk, or by one exact step if floats cannot decide it."""
    if branch.is_close:
        return step(problem, branch.signs, effort.check)
    return walk(problem, branch.signs, most_nodes)
