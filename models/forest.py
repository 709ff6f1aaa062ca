"""Sums of decision trees whose tests are on the user's own columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Indices

LEAF = -1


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
        holds = np.array([test.holds(points[:, test.column]) for test in self.tests], np.bool_)
        rows, sums = np.arange(len(points)), np.zeros((len(points), self.outputs))
        for root in self.roots:
            nodes = np.full(len(points), root)
            while len(inner := rows[self.test_of[nodes] != LEAF]):
                at = nodes[inner]
                nodes[inner] = np.where(
                    holds[self.test_of[at], inner], self.left[at], self.right[at]
                )
            sums += self.values[nodes]
        return sums
