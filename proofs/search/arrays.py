"""The flat arrays that the compiled search reads and writes."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Integers, Mask

REAL, WHOLE, CATEGORY = range(3)
RELU, LINE, PRODUCT = -1, -2, -3
"""The functions of units that have no table among the `Curves`."""
TEST, INEQUALITY, AT_LEAST = range(3)
FALSE, TRUE, OPEN = range(3)
NONE = -1

CHOSEN, IMPLIED = 1, 2
"""The size of an inequality's sign in a node. Only a chosen one is a constraint."""

LINE_ENTRIES = 12

_MOST_CONSTRAINTS = 256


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
    """Holds the hidden units, by the number of the unit.

    Unit u sums the units from `first[u]` up to `last[u]`, with the weights from `offsets[u]` on.
    A PRODUCT multiplies the first and the last of those instead. Each sum lies between the rows of
    `ends`. A unit's twin is the same unit in the other copy of the network, or NONE.

    The input units `tested[0]`, which only trees read, have the values of the units `tested[1]`.
    So all is right after this many `passes` through the trees and the network.
    """

    start: int
    functions: Integers
    first: Integers
    last: Integers
    offsets: Integers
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
    bound a unit's sum minus that of its earlier twin. `label` names the node between rounds.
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
    relu_signs: Array
    inequality_signs: Array
    label: Array

    @classmethod
    def root(cls, problem: Problem) -> "Node":
        """Return a node for the whole domain, which knows nothing yet."""
        inputs, units = problem.columns.starts[-1], len(problem.hidden.bias)
        twins = units if (problem.hidden.twins != NONE).any() else 0
        sizes = [1, inputs, inputs, units, units, twins, twins, units, units]
        sizes.append(len(problem.gates.constants))
        state = np.zeros(sum(sizes) + 1)
        node = cls(state, *np.split(state, np.cumsum(sizes)))
        node.sum_low[:], node.sum_high[:] = problem.hidden.ends
        node.difference_low[:], node.difference_high[:] = -np.inf, np.inf
        node.low[:], node.high[:] = problem.columns.ends
        node.lower_slopes[:] = NONE
        return node


class Pass(NamedTuple):
    """Holds the scratch arrays of a bound.

    A linear form has `coefficients` on the units' values and `on_sums` on their sums. `lines` has a
    row for each unit, which `relaxation` describes.
    """

    coefficients: Array
    on_sums: Array
    relaxed: Array  # the coefficient that each unit had when it was replaced by a line
    lines: Array
    spreads: Array  # by unit and column, how far the column moves the unit's sum
    point: Array
    values: Array
    test_sides: Integers
    regrets: Array  # by side and test, what trees lose if the test goes the other way
    visited: Integers
    visited_children: Integers
    best_below: Array
    looseness: Array  # the size of the lines' offsets in the last bound


class Constraints(NamedTuple):
    """Holds a node's constraints, each with a linear upper bound over the inputs.

    A source is an inequality, or ~u for the sum of ReLU u. The last row is for their combination.
    For the log, each bound keeps the lower slopes that were not the default, in percent.
    """

    sources: Integers
    signs: Array
    slopes: Array
    offsets: Array
    bounds: Array
    multipliers: Array
    always_twins: Array
    tuned_slopes: Array


class Tableau(NamedTuple):
    """Holds the scratch arrays of the linear program that picks the multipliers."""

    matrix: Array
    basic: Integers
    nonbasic: Integers
    values: Array
    lows: Array
    highs: Array
    scales: Array


class Choices(NamedTuple):
    """Holds the scratch arrays of the formula and of branching."""

    gate_values: Integers
    gate_needs: Integers
    unit_weights: Array
    column_scores: Array
    penalties: Array
    marks: Mask
    candidate: Array


class Log(NamedTuple):
    """Holds the records of `log`, and how many numbers they take.

    `held_back` says that a bound would have closed the node, but for the checker's margin.
    """

    entries: Array
    size: Integers
    held_back: Mask


class Work(NamedTuple):
    """Holds everything that one thread writes."""

    node: Node
    scratch: Pass
    constraints: Constraints
    tableau: Tableau
    choices: Choices
    log: Log

    @classmethod
    def of(cls, problem: Problem, log_size: int = 0) -> "Work":
        """Allocate the arrays for one problem, with room for this many numbers in the log."""
        columns, inputs = len(problem.columns.kinds), int(problem.columns.starts[-1])
        units, gates = len(problem.hidden.bias), len(problem.gates.kinds)
        tests, tree_nodes = len(problem.columns.thresholds), len(problem.trees.test_of)
        most = min(_MOST_CONSTRAINTS, len(problem.gates.constants) + units - problem.hidden.start)
        variables = inputs + most + 1

        def floats(*shape: int) -> Array:
            return np.zeros(shape)

        def integers(size: int) -> Integers:
            return np.zeros(size, np.int64)

        scratch = Pass(
            floats(units),
            floats(units),
            floats(units),
            floats(units, LINE_ENTRIES),
            floats(units, columns),
            floats(inputs),
            floats(units),
            integers(tests),
            floats(2, tests),
            integers(tree_nodes + 1),
            integers(tree_nodes + 1),
            floats(tree_nodes + 1),
            floats(1),
        )
        rows = most + 1
        constraints = Constraints(
            integers(rows),
            floats(rows),
            floats(rows, inputs),
            floats(rows),
            floats(rows),
            floats(rows),
            floats(rows),
            floats(rows, units if log_size else 0),
        )
        tableau = Tableau(
            floats(most + columns + 1, inputs + 1),
            integers(most + columns + 1),
            integers(inputs + 1),
            floats(variables),
            floats(variables),
            floats(variables),
            floats(rows),
        )
        choices = Choices(
            integers(gates),
            integers(gates),
            floats(units),
            floats(columns),
            floats(2, max(tests, inputs) + 2),
            np.zeros(inputs + 1, np.bool_),
            floats(inputs),
        )
        log = Log(np.empty(log_size), integers(1), np.zeros(1, np.bool_))
        return cls(Node.root(problem), scratch, constraints, tableau, choices, log)
