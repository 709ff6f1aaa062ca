"""The arrays that one thread writes while it searches."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from ...core.arrays import Array, Integers, Mask
from .arrays import CATEGORY, Node, Problem

ROWS = 32  # forms that are bounded at a time
LINE_ENTRIES = 12
NO_DUAL, FREE_SLOPE, MULTIPLIER = range(3)
"""What the dual of a place is."""

_MOST_CONSTRAINTS = 256
_MOST_BLAME = 1 << 25


class Live(NamedTuple):
    """Holds the part of the network that can vary in a node. Its units have consecutive *places*.

    `places` counts the live units before each unit, and all others have their `fixed` value.
    The first `varying` of the `columns` vary. The place p has the weights from `starts[p]` to the
    next start, and the terms that were folded into its `bias` have the size `bias_sizes`.
    `lines` has a row for each unit, which `relaxation` describes. By place, `least` and `most` are
    the ends of its value, and `freedoms` say what can be tuned.
    """

    places: Integers
    units: Integers
    fixed: Array
    columns: Integers
    varying: Integers
    starts: Integers
    sources: npt.NDArray[np.int32]
    weights: Array
    bias: Array
    bias_sizes: Array
    lines: Array
    least: Array
    most: Array
    freedoms: Integers


class Forms(NamedTuple):
    """Holds a batch of linear forms. Of `rows` forms, row r has place p at `p * rows + r`.

    A form has `coefficients` on the units' values and `on_sums` on their sums. A bound leaves in
    `slacks` how far each column moves it, at the column's first place, and how much each unit's
    lines may add to it. A *dual* is the lower slope of an open ReLU, or the multiplier of a cut.
    `means` and `squares` are those of its gradients. `values` are those of the units.

    The rest is by row: what it is about, the constant of its linear bound, its bound, the size of
    the terms that were added up, and the size of the lines' offsets among those.
    """

    coefficients: Array
    on_sums: Array
    slacks: Array
    duals: Array
    means: Array
    squares: Array
    values: Array
    subjects: Integers
    constants: Array
    bounds: Array
    sizes: Array
    looseness: Array


class Walk(NamedTuple):
    """Holds the outcome of each test of the trees in the box `seen`, and scratch for one tree."""

    outcomes: npt.NDArray[np.int8]
    seen: Array
    regrets: Array  # by side and test, what trees lose if the test goes the other way
    visited: Integers
    children: Integers
    best_below: Array
    counted: Array  # by side and column, the regret that a tree has already been given


class Constraints(NamedTuple):
    """Holds a node's constraints, each with a linear upper bound over the inputs.

    A source is an inequality, or ~u for the cut of unit u. The last row is for their combination.
    For the log, each bound keeps its duals by unit, or NaN where they are as usual.
    """

    sources: Integers
    signs: Array
    slopes: Array
    offsets: Array
    bounds: Array
    multipliers: Array
    always_twins: Array
    duals: Array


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
    """Holds the scratch arrays of the formula and of branching.

    From `blame_starts[unit]` on, `blame` has the slacks of the bounds of the unit's sum. The last
    start is the next free one. `scores` are by place, and `candidates` are inputs.
    """

    gate_values: Integers
    gate_needs: Integers
    blame: npt.NDArray[np.float32]
    blame_starts: Integers
    scores: Array
    penalties: Array
    marks: Mask
    candidates: Array


class Log(NamedTuple):
    """Holds the records of `log`, and how many numbers they take.

    `held_back` says that a bound would have closed the node, but for the checker's margin.
    """

    entries: Array
    size: Integers
    held_back: Mask


class Work(NamedTuple):
    """Holds everything that one thread writes. `spent` estimates its multiplications so far.

    Another thread sets `must_stop` once the time is up.
    """

    node: Node
    live: Live
    forms: Forms
    walk: Walk
    constraints: Constraints
    tableau: Tableau
    choices: Choices
    log: Log
    spent: Array
    must_stop: Mask

    @classmethod
    def of(cls, problem: Problem, log_size: int = 0) -> "Work":
        """Allocate the arrays for one problem, with room for this many numbers in the log."""
        hidden, kinds = problem.hidden, problem.columns.kinds
        columns, inputs, units = len(kinds), int(problem.columns.starts[-1]), len(hidden.bias)
        tests, gates = len(problem.columns.thresholds), len(problem.gates.kinds)
        nodes, weights = len(problem.trees.test_of) + 1, len(hidden.weights)
        rows = 1 + min(_MOST_CONSTRAINTS, 2 * (len(problem.gates.constants) + units - hidden.start))
        height = rows + int((kinds == CATEGORY).sum())
        live = Live(
            places=_integers(units + 1),
            units=_integers(units),
            fixed=np.zeros(units),
            columns=_integers(columns),
            varying=_integers(1),
            starts=_integers(units + 1),
            sources=np.empty(len(hidden.sources), np.int32),
            weights=np.empty(weights),
            bias=np.zeros(units),
            bias_sizes=np.zeros(units),
            lines=np.zeros((units, LINE_ENTRIES)),
            least=np.zeros(units),
            most=np.zeros(units),
            freedoms=_integers(units),
        )
        by_place = [_aligned((units + 1) * ROWS) for _ in range(7)]
        forms = Forms(*by_place, _integers(ROWS), *np.zeros((4, ROWS)))  # type: ignore[arg-type, call-arg]
        walk = Walk(
            outcomes=np.zeros(tests, np.int8),
            seen=np.full((2, inputs), np.nan),
            regrets=np.zeros((2, tests)),
            visited=_integers(nodes),
            children=_integers(nodes),
            best_below=np.zeros(nodes),
            counted=np.zeros((2, columns)),
        )
        constraints = Constraints(
            sources=_integers(rows),
            signs=np.zeros(rows),
            slopes=np.zeros((rows, inputs)),
            offsets=np.zeros(rows),
            bounds=np.zeros(rows),
            multipliers=np.zeros(rows),
            always_twins=np.zeros(rows),
            duals=np.zeros((rows, units if log_size else 0)),
        )
        tableau = Tableau(
            matrix=np.zeros((height, inputs + 1)),
            basic=_integers(height),
            nonbasic=_integers(inputs + 1),
            values=np.zeros(inputs + rows),
            lows=np.zeros(inputs + rows),
            highs=np.zeros(inputs + rows),
            scales=np.zeros(rows),
        )
        choices = Choices(
            gate_values=_integers(gates),
            gate_needs=_integers(gates),
            blame=np.empty(min(units * (units - hidden.start), _MOST_BLAME), np.float32),
            blame_starts=_integers(units + 1),
            scores=np.zeros(units + 1),
            penalties=np.zeros((3, tests + 1)),
            marks=np.zeros(inputs + 1, np.bool_),
            candidates=np.zeros((ROWS, inputs)),
        )
        log = Log(np.empty(log_size), _integers(1), np.zeros(1, np.bool_))
        parts = live, forms, walk, constraints, tableau, choices, log
        return cls(Node.root(problem), *parts, np.zeros(1), np.zeros(1, np.bool_))


def _integers(size: int) -> Integers:
    return np.zeros(size, np.int64)


def _aligned(size: int) -> Array:
    """Return floats that begin at a line of the cache, so that no lanes lie across two."""
    floats = np.zeros(size + 8)
    return floats[-floats.ctypes.data // 8 % 8 :][:size]
