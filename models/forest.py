"""Sums of decision trees whose tests are on the user's own columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array, Indices
from ..core.effort import heed_time

LEAF = -1

_WALKS_AT_A_TIME = 1 << 15


class ColumnTest(NamedTuple):
    """Holds on some values of one column, exactly as the run-time decides it.

    On a number or a Boolean it holds up to and including `threshold`, which may be infinite, and
    on a category for the values at the positions `categories`. On a gap it is `if_missing`.
    """

    column: int
    threshold: float = np.inf
    categories: frozenset[int] | None = None
    if_missing: bool = False

    def holds_for(self, value: float) -> bool:
        if value != value:
            return self.if_missing
        return value <= self.threshold if self.categories is None else value in self.categories

    def holds(self, values: Array) -> np.ndarray:
        """Test a column in which a category is its position, and a gap is NaN."""
        if self.categories is None:
            return np.where(np.isnan(values), self.if_missing, values <= self.threshold)
        return np.where(np.isnan(values), self.if_missing, np.isin(values, list(self.categories)))


@dataclass(frozen=True, eq=False)
class Forest:
    """Holds trees as flat arrays by node, in which each child comes after its parent.

    A node is a LEAF, or has the position of its test and goes `left` where that holds. Each output
    is the sum, over the `roots`, of its column of `values` at the leaf that is reached.
    """

    tests: tuple[ColumnTest, ...]
    test_of: Indices
    left: Indices
    right: Indices
    values: Array
    roots: Indices

    @classmethod
    def of_one_test(cls, test: ColumnTest, values: Array) -> "Forest":
        """Return the tree that gives the first value where the test holds, and else the second."""
        test_of, left, right = np.array(
            [[0, LEAF, LEAF], [1, LEAF, LEAF], [2, LEAF, LEAF]], np.intp
        )
        return cls(
            (test,), test_of, left, right, np.append(0.0, values)[:, None], np.zeros(1, np.intp)
        )

    @property
    def ends(self) -> tuple[Array, Array]:
        """Return the sums of the trees' least leaves, and of their largest, by output."""
        is_leaf, roots = (self.test_of == LEAF)[:, None], np.sort(self.roots)
        least = np.minimum.reduceat(np.where(is_leaf, self.values, np.inf), roots)
        most = np.maximum.reduceat(np.where(is_leaf, self.values, -np.inf), roots)
        return least.sum(axis=0), most.sum(axis=0)

    @property
    def outputs(self) -> int:
        return int(self.values.shape[1])

    @property
    def largest_leaves(self) -> Array:
        """Return the size of the largest leaf, by tree and output."""
        return np.maximum.reduceat(abs(self.values), np.sort(self.roots))

    def on_columns(self, columns: Sequence[int]) -> "Forest":
        """Return the same trees, with each column at its place in `columns`."""
        return replace(self, tests=tuple(t._replace(column=columns[t.column]) for t in self.tests))

    def run(self, points: Array) -> Array:
        """Return the outputs for rows in which a category is its position, and a gap is NaN."""
        rows = max(1, _WALKS_AT_A_TIME // max(1, len(self.roots)))
        parts = np.array_split(points, max(1, -(-len(points) // rows)))
        tests, outputs = self._tests_as_arrays(), np.ascontiguousarray(self.values.T)
        leaves = (self._leaves(part, *tests) for part in parts)
        return np.vstack([outputs.take(each, axis=1).sum(axis=2).T for each in leaves])

    def _leaves(self, points: Array, *tests_as_arrays: Any) -> Indices:
        """Return the leaf that each row reaches in each tree. All walk down a level at a time."""
        heed_time()
        columns, thresholds, if_missing, is_set, members = tests_as_arrays
        leaves, cells = np.tile(self.roots, len(points)), points.ravel()
        walking, nodes = np.arange(len(leaves)), leaves
        starts = np.arange(0, len(cells), points.shape[1]).repeat(len(self.roots))
        has_gaps, has_sets = np.isnan(cells).any(), is_set.any()
        while len(nodes):
            if not (is_inner := (tests := self.test_of.take(nodes)) != LEAF).all():
                leaves[walking], kept = nodes, np.flatnonzero(is_inner)
                walking, nodes, tests, starts = (
                    a.take(kept) for a in (walking, nodes, tests, starts)
                )
            values = cells.take(starts + columns.take(tests))
            holds = values <= thresholds.take(tests)
            if has_sets:
                at = np.flatnonzero(is_set.take(tests) & (values == values))
                holds[at] = members[
                    tests[at], values[at].clip(-1, members.shape[1] - 1).astype(int)
                ]
            if has_gaps:
                holds[at] = if_missing[tests[at := np.flatnonzero(np.isnan(values))]]
            nodes = self._children.take(2 * nodes + holds)
        return leaves.reshape(len(points), len(self.roots))

    @cached_property
    def _children(self) -> Indices:
        return np.column_stack([self.right, self.left]).ravel()

    def _tests_as_arrays(self) -> list[Any]:
        """Return the tests' fields. The last marks each one's categories, with a spare column."""
        sets = [test.categories for test in self.tests]
        members = np.zeros((len(sets), 2 + max((max(s) for s in sets if s), default=0)), np.bool_)
        for row, each in zip(members, sets, strict=True):
            row[list(each or ())] = True
        types = {0: np.intp, 1: np.float64, 3: np.bool_}
        fields: list[Any] = [
            np.array([test[at] for test in self.tests], kind) for at, kind in types.items()
        ]
        return [*fields, np.array([each is not None for each in sets], np.bool_), members]
