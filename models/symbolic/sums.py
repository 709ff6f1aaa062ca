"""A sum of trees among a builder's layers, and the merging of several into one forest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from ...core.arrays import Array
from ..forest import LEAF, ColumnTest, Forest
from ..graph import InputUnits


@dataclass(frozen=True, eq=False)
class TreeSum:
    """Has a unit for each output of a forest.

    The run-time starts each sum at `base`, and adds with the relative error `rounding`. The columns
    after the features hold the units `tested`.
    """

    inputs: InputUnits
    forest: Forest
    base: Array
    rounding: float
    tested: tuple[int, ...] = ()

    @property
    def sources(self) -> list[int]:
        """Return the units that its trees test."""
        places = {test.column - len(self.inputs.features) for test in self.forest.tests}
        return [self.tested[at] for at in sorted(places) if at >= 0]

    def with_error(self, points: Array) -> tuple[Array, Array]:
        """Return its own units, and the most that the run-time's sums can differ, in any order.

        Each point has the features, and then the units that are `tested`.
        """
        leaves = self.forest.values
        both = replace(self.forest, values=np.hstack([leaves, abs(leaves), leaves != 0]))
        sums, sizes, terms = np.hsplit(both.run(points), 3)
        return sums, self.rounding * terms * (sizes + abs(self.base))


def merged(forests: Sequence[Forest]) -> Forest:
    """Return one forest that has the outputs of all these, in order."""
    positions: dict[ColumnTest, int] = {}
    test_of, left, right, roots, start = [], [], [], [], 0
    for forest in forests:
        own = [positions.setdefault(test, len(positions)) for test in forest.tests]
        is_leaf = forest.test_of == LEAF
        test_of.append(np.array([*own, LEAF], np.intp)[forest.test_of])
        left.append(np.where(is_leaf, LEAF, forest.left + start))
        right.append(np.where(is_leaf, LEAF, forest.right + start))
        roots.append(forest.roots + start)
        start += len(is_leaf)
    return Forest(
        tuple(positions),
        np.concatenate(test_of),
        np.concatenate(left),
        np.concatenate(right),
        block_diag(*(forest.values for forest in forests)),
        np.concatenate(roots),
    )
