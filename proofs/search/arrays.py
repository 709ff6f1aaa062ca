"""The flat arrays that the compiled search reads and writes."""

from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from ...core.arrays import Array, Integers, Mask

REAL, WHOLE, CATEGORY = range(3)
RELU, LINE, PRODUCT = -1, -2, -3
"""The functions of units that have no table among the `Curves`."""
TEST, INEQUALITY, AT_LEAST = range(3)
FALSE, TRUE, OPEN = range(3)
NONE = -1

CHOSEN, IMPLIED = 1, 2
"""The size of an inequality's sign in a node. Only a chosen one is a constraint."""

CUT_BELOW, CUT_ABOVE = 1, 2
"""Flags: the search has cut off a unit's lower sums, or its upper ones. A ReLU is cut at 0."""


class Columns(NamedTuple):
    """Describes the inputs by their units, and the tests on single columns.

    The unit `ordered[1]` is at least `ordered[0]` plus `least_step`, unless they are NONE. A test
    holds for numbers up to its threshold, and for the units of categories and gaps that it marks.
    The tests of trees come first, by column and threshold.
    """

    kinds: Integers
    starts: Integers
    ends: Array  # of each input unit in the domain
    ordered: Integers
    least_step: float
    test_columns: Integers
    thresholds: Array
    marks: Mask  # by test, and by unit within its column
    tree_tests: Integers  # where each column's begin


class Trees(NamedTuple):
    """Holds a `Forest`, whose outputs are the units between the inputs and the hidden ones."""

    test_of: Integers
    left: Integers
    right: Integers
    values: Array
    roots: Integers


class Curves(NamedTuple):
    """Holds the `Table` of each curve, end to end.

    Curve c has the pieces from `first_pieces[c]` on, and piece p the knots from `starts[p]` to
    `ends[p]`. A segment has the number of its first knot.
    """

    first_pieces: Integers
    starts: Integers
    ends: Integers
    turns: Array
    errors: Array
    knots: Array
    values: Array
    slopes: Array


class Hidden(NamedTuple):
    """Holds the hidden units, by the number of the unit. Layer k begins at the unit `layers[k]`.

    Unit u has the weights from `offsets[u]` up to the next offset. In a layer that `is_sparse`
    they are on its `sources`, and otherwise on all units from `first[u]` up to `last[u]`. A PRODUCT
    multiplies the first and the last of those instead. Each sum lies between the rows of `ends`.
    A unit's twin is the same unit in the other copy of the network, or NONE.

    The input units `tested[0]`, which only trees read, have the values of the units `tested[1]`.
    So all is right after this many `passes` through the trees and the network.
    """

    start: int
    layers: Integers
    is_sparse: Mask
    functions: Integers
    first: Integers
    last: Integers
    offsets: Integers
    sources: npt.NDArray[np.int32]
    weights: Array
    bias: Array
    twins: Integers
    ends: Array
    curves: Curves
    tested: Integers
    passes: int


class Gates(NamedTuple):
    """Holds the formula. A literal is twice a gate, plus 1 if negated. Children come first.

    A gate's argument is a test, an inequality, or how many of its children must hold. An inequality
    says that a sum of units is above 0, or at least 0. Within `slack` of 0 it may go either way.
    """

    kinds: Integers
    arguments: Integers
    child_starts: Integers
    children: Integers
    root: int
    term_starts: Integers
    term_units: Integers
    term_weights: Array
    constants: Array
    is_strict: Mask
    slacks: Array


class Problem(NamedTuple):
    """Holds all that is the same for every node."""

    columns: Columns
    trees: Trees
    hidden: Hidden
    gates: Gates


class Node(NamedTuple):
    """Holds views of `state`, so that one copy stores or restores the node.

    A number lies between its unit's `low` and `high`, and only a gap is left if they cross. A
    category or a gap is possible where its `high` is 1. `difference_low` and `difference_high`
    bound a unit's sum minus that of its earlier twin. If the node `is_tuned`, so are the bounds of
    its sums. `label` names the node between rounds.
    """

    state: Array
    priority: Array
    low: Array
    high: Array
    sum_low: Array
    sum_high: Array
    difference_low: Array
    difference_high: Array
    lower_slopes: Array
    cuts: Array
    inequality_signs: Array
    is_tuned: Array
    label: Array

    @classmethod
    def of_box(
        cls, low: Array, high: Array, units: int = 0, twins: int = 0, inequalities: int = 0
    ) -> "Node":
        """Return a node with these ends of the input units, and zeros for all else."""
        sizes = [1, len(low), len(low), units, units, twins, twins, units, units, inequalities, 1]
        state = np.zeros(sum(sizes) + 1)
        ends = pairwise([*accumulate(sizes, initial=0), len(state)])
        node = cls(state, *(state[start:end] for start, end in ends))
        node.low[:], node.high[:] = low, high
        return node

    @classmethod
    def root(cls, problem: Problem) -> "Node":
        """Return a node for the whole domain, which knows nothing yet."""
        (low, high), units = problem.columns.ends, len(problem.hidden.bias)
        twins = units if (problem.hidden.twins != NONE).any() else 0
        node = cls.of_box(low, high, units, twins, len(problem.gates.constants))
        node.sum_low[:], node.sum_high[:] = problem.hidden.ends
        node.difference_low[:], node.difference_high[:] = -np.inf, np.inf
        node.lower_slopes[:] = NONE
        return node
