"""Sums of decision trees whose tests are on the user's own columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array, Indices

LEAF = -1

_WALKS_AT_A_TIME = 1 << 22


class ColumnTest(NamedTuple):
    """Holds on some values of one column, exactly as the run-time decides it.

    On a number or a Boolean it holds up to and including `threshold`, which may be infinite, and
    on a category for the values at the positions `categories`. On a gap it is `if_missing`.
    """

    column: int
    threshold: float = np.inf
    categories: frozenset[int] | None = None
    if_missing: bool = False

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
        rows = max(1, _WALKS_AT_A_TIME // max(1, len(self.roots) * self.outputs))
        parts = np.array_split(points, max(1, -(-len(points) // rows)))
        tests = self._tests_as_arrays()
        return np.vstack([self.values[self._leaves(part, *tests)].sum(axis=1) for part in parts])

    def _leaves(self, points: Array, *tests_as_arrays: Any) -> Indices:
        """Return the leaf that each row reaches in each tree. All walk down a level at a time."""
        columns, thresholds, if_missing, is_set, members = tests_as_arrays
        nodes = np.tile(self.roots, len(points))
        walking = np.flatnonzero(self.test_of[nodes] != LEAF)
        while len(walking):
            tests = self.test_of[at := nodes[walking]]
            values = points[walking // len(self.roots), columns[tests]]
            holds, is_gap = values <= thresholds[tests], np.isnan(values)
            of_sets = is_set[tests] & ~is_gap
            places = values[of_sets].clip(-1, members.shape[1] - 1).astype(np.intp)
            holds[of_sets] = members[tests[of_sets], places]
            holds[is_gap] = if_missing[tests[is_gap]]
            nodes[walking] = np.where(holds, self.left[at], self.right[at])
            walking = walking[self.test_of[nodes[walking]] != LEAF]
        return nodes.reshape(len(points), len(self.roots))

    def _tests_as_arrays(self) -> list[Any]:
        """Return the tests' fields. The last marks each one's categories, with a spare column."""
        sets = [test.categories for test in self.tests]
        members = np.zeros((len(sets), 2 + max((max(s) for s in sets if s), default=0)), np.bool_)
        for row, each in zip(members, sets, strict=True):
            row[list(each or ())] = True
        fields = [np.array([test[at] for test in self.tests]) for at in (0, 1, 3)]
        return [*fields, np.array([each is not None for each in sets]), members]
