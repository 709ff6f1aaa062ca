"""The sum of decision trees, as an operation on symbols."""

from collections.abc import Sequence
from itertools import chain
from math import inf, nextafter
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from ...core import limits
from ...core.arrays import Array
from ...core.effort import heed_time
from ..forest import LEAF, ColumnTest, Forest
from ..graph import UnreadableModel
from .builder import Builder
from .elements import Element
from .splits import Route, Split, routes_of


class Tree(NamedTuple):
    """Holds a tree as its library has it, by node. A leaf has no split.

    The columns of a leaf's `values` are added to the outputs from `first_output` on. Several trees
    may share their lists, and differ only in the `root`.
    """

    splits: Sequence[Split | None]
    left: Sequence[int]
    right: Sequence[int]
    values: Array
    first_output: int = 0
    root: int = 0


class _Reach(NamedTuple):
    """Holds the values of a numeric column that can reach a node."""

    low: float = -inf
    high: float = inf
    gaps: bool = True

    def where(self, test: ColumnTest, *, holds: bool) -> "_Reach":
        """Return the part on which the test has this outcome."""
        gaps = self.gaps and test.if_missing == holds
        if holds:
            return _Reach(self.low, min(self.high, test.threshold), gaps)
        return _Reach(max(self.low, nextafter(test.threshold, inf)), self.high, gaps)

    @property
    def is_empty(self) -> bool:
        return (self.low > self.high or self.high == -inf) and not self.gaps


def tree_sums(
    builder: Builder,
    inputs: Sequence[Element],
    trees: Sequence[Tree],
    base: npt.ArrayLike,
    dtype: Any,
) -> list[Element]:
    """Return `base` plus the leaves that the inputs reach, for each output.

    `dtype` is the type in which the run-time adds them.
    """
    base = np.asarray(base, np.float64).ravel()
    by_input: dict[int, list[Split]] = {}
    lists = {id(tree.splits): tree.splits for tree in trees}
    for split in dict.fromkeys(chain.from_iterable(lists.values())):
        if split is not None:
            by_input.setdefault(split.input, []).append(split)
    forest = _Nodes(routes_of(builder, inputs, by_input)).forest_of(trees, len(base))
    if not (np.isfinite(forest.values).all() and np.isfinite(base).all()):
        raise UnreadableModel("some of its numbers are not finite")
    return builder.add_trees(forest, base, dtype)


def stepped(
    builder: Builder, element: Element, cuts: Sequence[float], values: Array, dtype: Any
) -> list[Element]:
    """Return the row of `values` for the interval between rising `cuts` that the element lies in.

    An interval includes its upper end. The last row is for NaN, if there is one row more than
    intervals. The steps are one tree, so the run-time's comparisons are followed exactly.
    """
    splits: list[Split | None] = []
    left, right, rows = list[int](), list[int](), list[int]()

    def add(split: Split | None, row: int = 0) -> int:
        splits.append(split)
        for each, value in ((left, 0), (right, 0), (rows, row)):
            each.append(value)
        return len(splits) - 1

    def subtree(first: int, last: int) -> int:
        if first == last:
            return add(None, first)
        middle = (first + last) // 2
        node = add(Split(0, (float(cuts[middle]),), missing_left=True))
        left[node], right[node] = subtree(first, middle), subtree(middle + 1, last)
        return node

    if len(values) > len(cuts) + 1:
        root = add(Split(0, (), missing_left=False))
        left[root], right[root] = subtree(0, len(cuts)), add(None, len(cuts) + 1)
    else:
        builder.stack([element] if builder.present(element)[1] else [])  # which refuses the NaN
        subtree(0, len(cuts))
    tree = Tree(splits, left, right, np.asarray(values, np.float64)[rows])
    return tree_sums(builder, [element], [tree], np.zeros(values.shape[1]), dtype)


class _Nodes:
    """Writes trees as nodes with one test each.

    A route of several tests leads to a side more than once, so that side's subtree is copied.
    """

    def __init__(self, routes: dict[Split, Route]) -> None:
        self._routes, self._steps = routes, 0
        self._positions: dict[ColumnTest, int] = {}
        self._test_of: list[int] = []
        self._left: list[int] = []
        self._right: list[int] = []

    def forest_of(self, trees: Sequence[Tree], outputs: int) -> Forest:
        """Return the forest of these trees."""
        roots, values = [], [np.empty((0, outputs))]
        for tree in trees:
            heed_time()
            roots.append(len(self._test_of))
            origins = self._add(tree)
            block = np.zeros((len(origins), outputs))
            columns = slice(tree.first_output, tree.first_output + tree.values.shape[1])
            block[:, columns] = tree.values[origins]
            values.append(block)
        test_of, left, right = np.array([self._test_of, self._left, self._right], np.intp)
        at_leaves = np.where((test_of == LEAF)[:, None], np.vstack(values), 0.0)
        tests = tuple(self._positions)
        return Forest(tests, test_of, left, right, at_leaves, np.array(roots, np.intp))

    def _add(self, tree: Tree) -> list[int]:
        """Append a tree depth first, and return the tree's own node for each that was added."""
        origins: list[int] = []
        # An entry has a node, the number of its failed tests, what reaches it, and the link to it.
        pending: list[tuple[int, int, dict[int, _Reach], list[int], int]]
        pending = [(tree.root, 0, {}, [LEAF], 0)]
        while pending:
            self._count_step()
            node, failed, reaches, links, parent = pending.pop()
            number, position = len(self._test_of), LEAF
            if (split := tree.splits[node]) is not None:
                tests, starts_left = self._routes[split]
                child = (tree.left if starts_left == (failed % 2 == 0) else tree.right)[node]
                if failed == len(tests):
                    pending.append((child, 0, reaches, links, parent))
                    continue
                test, held, not_held = tests[failed], reaches, reaches
                if test is None:
                    pending.append((node, failed + 1, reaches, links, parent))
                    continue
                if len(tests) > 1 or test.column in reaches:  # copies leave out what is dead
                    reach = reaches.get(test.column, _Reach())
                    held = reaches | {test.column: reach.where(test, holds=True)}
                    not_held = reaches | {test.column: reach.where(test, holds=False)}
                    if held[test.column].is_empty:
                        pending.append((node, failed + 1, reaches, links, parent))
                        continue
                    if not_held[test.column].is_empty:
                        pending.append((child, 0, reaches, links, parent))
                        continue
                position = self._positions.setdefault(test, len(self._positions))
                pending.append((node, failed + 1, not_held, self._right, number))
                pending.append((child, 0, held, self._left, number))
            links[parent] = number
            origins.append(node)
            self._test_of.append(position)
            self._left.append(LEAF)
            self._right.append(LEAF)
        return origins

    def _count_step(self) -> None:
        self._steps += 1  # a node takes up to two, and a circle of links would take no end
        if self._steps > 2 * limits.TREE_NODES:
            raise UnreadableModel(f"its trees pass the limit of {limits.TREE_NODES:,} nodes")
