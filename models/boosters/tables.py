"""Writes trees whose nodes look their side up in a table, as trees whose nodes test one input."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...core import limits
from ...core.arrays import Array, Mask
from ..graph import UnreadableModel
from ..symbolic.splits import Split
from ..symbolic.trees import Tree

Axis = int | Split
"""An input that holds the position of its category, or a split, whose left is 0 and right 1."""
States = int
"""A set of an axis' positions, as bits."""


class Fork(NamedTuple):
    """Goes `left` for some `states` of an axis, and `right` for the `others` that reach it."""

    axis: Axis
    states: States
    others: States
    left: "Fork | bool"
    right: "Fork | bool"


@dataclass(eq=False)
class Table:
    """Says for each combination of its axes' positions whether a node goes right."""

    axes: tuple[Axis, ...]
    cells: Mask
    _forks: dict[tuple[States, ...], Fork | bool] = field(default_factory=dict)

    def forks(self, reached: dict[Axis, States]) -> Fork | bool:
        """Return the tests that settle the side, of which none is settled by what is `reached`."""
        key = tuple([reached.get(axis, -1) for axis in self.axes])
        if (found := self._forks.get(key)) is None:
            kept = [
                [at for at in range(size) if states >> at & 1]
                for states, size in zip(key, self.cells.shape, strict=True)
            ]
            block = self.cells[np.ix_(*kept)]
            order = sorted(range(len(kept)), key=lambda at: len(kept[at]))
            found = _forks(block.transpose(order), [(self.axes[at], kept[at]) for at in order])
            self._forks[key] = found
        return found


def _forks(block: Mask, axes: Sequence[tuple[Axis, list[int]]]) -> Fork | bool:
    """Group the first axis' positions by their slices of the block, and go on in each group."""
    if not (count := np.count_nonzero(block)) or count == block.size:
        return bool(count)
    (axis, positions), *later = axes
    content, size = block.tobytes(), block.size // len(block)
    groups: dict[bytes, list[int]] = {}
    for at in range(len(block)):
        groups.setdefault(content[at * size : (at + 1) * size], []).append(at)
    parts = [
        (sum(1 << positions[at] for at in group), _forks(block[group[0]], later))
        for group in groups.values()
    ]
    while len(parts) > 1:  # in rounds, which keeps the tree shallow
        (first, left), (second, right), *rest = parts
        parts = [*rest, (first | second, Fork(axis, first, second, left, right))]
    return parts[0][1]


class Branch(NamedTuple):
    """Stands for a node of a library's tree. A leaf is its row among the tree's values."""

    table: Table
    left: "Branch | int"
    right: "Branch | int"


class Unfolder:
    """Unfolds the trees of one model, which share their splits and a limit of nodes."""

    def __init__(self) -> None:
        self._splits: dict[tuple[int, States], Split] = {}
        self._nodes = 0

    def tree(self, root: Branch | int, values: Array) -> Tree:
        """Return the tree in which each table is replaced by its forks."""
        splits: list[Split | None] = []
        left, right, rows = list[int](), list[int](), list[int]()
        # An entry has a node, what is left of its forks, what reaches it, and the link to it.
        pending: list[tuple[Branch | int, Fork | bool | None, dict[Axis, States], list[int], int]]
        pending = [(root, None, {}, [0], 0)]
        while pending:
            node, fork, reached, links, parent = pending.pop()
            while isinstance(node, Branch) and not isinstance(fork, Fork):
                if fork is None:
                    fork = node.table.forks(reached)
                else:
                    node, fork = node.right if fork else node.left, None
            links[parent] = number = len(splits)
            left.append(0)
            right.append(0)
            rows.append(node if isinstance(node, int) else 0)
            splits.append(self._split(fork) if isinstance(fork, Fork) else None)
            if isinstance(fork, Fork):
                pending.append(
                    (node, fork.right, reached | {fork.axis: fork.others}, right, number)
                )
                pending.append((node, fork.left, reached | {fork.axis: fork.states}, left, number))
            self._nodes += 1
            if self._nodes > limits.TREE_NODES:
                raise UnreadableModel(
                    f"its combinations of categories pass the limit of {limits.TREE_NODES:,} nodes"
                )
        return Tree(splits, left, right, values[rows])

    def _split(self, fork: Fork) -> Split:
        if isinstance(fork.axis, Split):  # its first position is always grouped first
            return fork.axis
        if (key := (fork.axis, fork.states)) not in self._splits:
            changes = fork.states ^ (fork.states >> 1)
            cuts = tuple(at + 0.5 for at in range(changes.bit_length()) if changes >> at & 1)
            self._splits[key] = Split(fork.axis, cuts, False, bool(fork.states & 1))
        return self._splits[key]
