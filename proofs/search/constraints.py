"""Bounds a node's constraints, alone and combined, to show that no input meets them all."""

import numpy as np

from ...core.arrays import Array
from ...core.compiled import inner_kernel
from .arrays import CHOSEN, IMPLIED, INEQUALITY, NONE, OPEN, Gates, Problem, Work
from .bounds import ALWAYS_TWINS, TUNED, clear, is_unstable, tune_slopes, upper_bound
from .log import CLOSE, LEAF, is_on, note, note_bound, note_sign
from .relaxation import LOWER_SLOPE

POSSIBLE, RULED_OUT, TOUCHING = range(3)
"""The last is a strict inequality whose bound is 0 but for the rounding of float64."""

_ROUNDING = 1e-12  # of a bound, as a share of the terms that it adds up
_MARGIN = 1e-6  # the same for a certificate, whose checker rounds otherwise and outward
_MOST_ROUNDING = 1e-9  # that a strict inequality is forgiven, however large its terms
_LEAST_STRICT_WEIGHT = 1e-4
_TUNING_STEPS, _TUNING_RATE = 6, 3.0
_SIDE_WEIGHT = 1e-3  # for branching, of a constraint that the combination leaves out


@inner_kernel
def imply_signs(problem: Problem, work: Work) -> bool:
    """Sign each inequality that the formula waits for and a bound decides. Tell whether any did."""
    gates, constraints, is_changed = problem.gates, work.constraints, False
    for gate in range(len(gates.kinds)):
        if gates.kinds[gate] == INEQUALITY and work.choices.gate_needs[gate] == OPEN:
            constraints.sources[0] = inequality = gates.arguments[gate]
            for attempt in range(2):
                constraints.signs[0] = -1.0 if attempt else 1.0
                if bound_alone(problem, work, 0) == RULED_OUT:
                    note_sign(work.log, inequality, not attempt)
                    note_bound(work.log, constraints, 0, 1)
                    note(work.log, LEAF)
                    work.node.inequality_signs[inequality] = -IMPLIED * constraints.signs[0]
                    is_changed = True
                    break
    return is_changed


@inner_kernel
def collect(problem: Problem, work: Work) -> tuple[int, bool]:
    """List the node's constraints. Return how many, and whether there was room for all."""
    node, constraints, count = work.node, work.constraints, 0
    inequalities = len(node.inequality_signs)
    for at in range(inequalities + len(node.relu_signs)):
        sign = (
            node.inequality_signs[at] if at < inequalities else node.relu_signs[at - inequalities]
        )
        if abs(sign) == CHOSEN:
            if count == len(constraints.sources) - 1:
                return count, False
            constraints.sources[count] = at if at < inequalities else ~(at - inequalities)
            constraints.signs[count], count = sign, count + 1
    return count, True


@inner_kernel
def bound_alone(problem: Problem, work: Work, row: int) -> int:
    """Bound one constraint, and keep its linear bound."""
    constraints, top = work.constraints, len(problem.hidden.bias)
    constraints.bounds[row] = np.inf
    for attempt in range(1 if problem.columns.ordered[0] == NONE else 2):
        clear(problem, work.scratch)
        constant = _load(problem.gates, work, row, 1.0)
        flags = TUNED | ALWAYS_TWINS if attempt else TUNED
        bound, offset, size = upper_bound(problem, work.node, work.scratch, top, constant, flags)
        outcome = _outcome(problem, work, bound, size, _is_strict(problem.gates, work, row))
        if outcome != POSSIBLE or bound < constraints.bounds[row]:
            _keep(problem, work, row, bound, offset, size, flags)
        if outcome != POSSIBLE:
            return outcome
    return POSSIBLE


@inner_kernel
def bound_combined(problem: Problem, work: Work, count: int) -> int:
    """Bound the constraints' weighted sum while tuning the lower slopes, and keep the best."""
    constraints, scratch, top = work.constraints, work.scratch, len(problem.hidden.bias)
    largest, is_strict, rate = 0.0, False, _TUNING_RATE
    for row in range(count):
        largest = max(largest, constraints.multipliers[row])
        # A strict constraint with next to no weight could hide much behind a bound of 0.
        counts = constraints.multipliers[row] > _LEAST_STRICT_WEIGHT * work.tableau.scales[row]
        is_strict |= counts and _is_strict(problem.gates, work, row)
    constraints.bounds[-1] = np.inf
    for _ in range(_TUNING_STEPS):
        clear(problem, scratch)
        constant = 0.0
        for row in range(count):
            if constraints.multipliers[row] > 0:
                constant += _load(problem.gates, work, row, constraints.multipliers[row] / largest)
        bound, offset, size = upper_bound(problem, work.node, scratch, top, constant, TUNED)
        outcome = _outcome(problem, work, bound, size, is_strict)
        if outcome != POSSIBLE or bound < constraints.bounds[-1]:
            _keep(problem, work, len(constraints.bounds) - 1, bound, offset, size, TUNED)
        else:
            rate /= 2
        if outcome != POSSIBLE:
            return outcome
        if not tune_slopes(problem, work.node, scratch, rate):
            break
    weigh_units(work, largest)
    return POSSIBLE


@inner_kernel
def weigh_units(work: Work, weight: float) -> None:
    """Add each unit's coefficient in the last bound to its weight for branching."""
    for unit in range(len(work.scratch.relaxed)):
        work.choices.unit_weights[unit] += weight * abs(work.scratch.relaxed[unit])


@inner_kernel
def weigh_alone(work: Work, row: int) -> None:
    """Let a constraint count a little for branching, in case the combination is exact."""
    weigh_units(work, _SIDE_WEIGHT / (abs(work.constraints.bounds[row]) + 1))


@inner_kernel
def least_margin(gates: Gates, work: Work, count: int, values: Array) -> float:
    """Return the least amount by which the units' values meet the chosen inequalities."""
    least = np.inf
    for row in range(count):
        inequality = work.constraints.sources[row]
        if inequality >= 0:
            total = gates.constants[inequality]
            for at in range(gates.term_starts[inequality], gates.term_starts[inequality + 1]):
                total += gates.term_weights[at] * values[gates.term_units[at]]
            least = min(least, work.constraints.signs[row] * total + gates.slacks[inequality])
    return least


@inner_kernel
def _load(gates: Gates, work: Work, row: int, multiplier: float) -> float:
    """Add a multiple of a constraint to the form that is to be bounded, and return its constant."""
    source, factor = work.constraints.sources[row], multiplier * work.constraints.signs[row]
    if source < 0:
        work.scratch.on_sums[~source] += factor
        return 0.0
    for at in range(gates.term_starts[source], gates.term_starts[source + 1]):
        work.scratch.coefficients[gates.term_units[at]] += factor * gates.term_weights[at]
    return float(factor * gates.constants[source] + multiplier * gates.slacks[source])


@inner_kernel
def _is_strict(gates: Gates, work: Work, row: int) -> bool:
    """Tell whether 0 fails the constraint. It is on the inactive side of a ReLU."""
    source, is_positive = work.constraints.sources[row], work.constraints.signs[row] > 0
    return bool(is_positive if source < 0 else gates.is_strict[source] == is_positive)


@inner_kernel
def _outcome(problem: Problem, work: Work, bound: float, size: float, is_strict: bool) -> int:
    """Tell what a bound shows. For a certificate it needs a margin, or must be an exact tie."""
    outcome, rounding = POSSIBLE, min(_ROUNDING * size, _MOST_ROUNDING)
    if bound < -_ROUNDING * size or (is_strict and bound == 0):
        outcome = RULED_OUT
    elif is_strict and bound <= rounding:
        outcome = TOUCHING
    has_no_terms = size == 0 and problem.hidden.start == len(problem.hidden.bias)
    if outcome == POSSIBLE or not is_on(work.log) or bound < -_MARGIN * size or has_no_terms:
        return outcome
    if is_strict and abs(bound) <= rounding and work.scratch.looseness[0] <= _MOST_ROUNDING:
        note(work.log, CLOSE)
        return outcome
    work.log.held_back[0] = True
    return POSSIBLE


@inner_kernel
def _keep(
    problem: Problem, work: Work, row: int, bound: float, offset: float, size: float, flags: int
) -> None:
    """Keep the last bound in a row of the constraints."""
    constraints, scratch, slopes = work.constraints, work.scratch, work.node.lower_slopes
    constraints.bounds[row] = bound
    constraints.offsets[row] = offset + (_MARGIN if is_on(work.log) else _ROUNDING) * size
    for unit in range(constraints.slopes.shape[1]):
        constraints.slopes[row, unit] = scratch.coefficients[unit]
    constraints.always_twins[row] = flags & ALWAYS_TWINS
    for unit in range(constraints.tuned_slopes.shape[1]):
        is_tuned = (
            unit >= problem.hidden.start
            and scratch.relaxed[unit] < 0
            and slopes[unit] != scratch.lines[unit, LOWER_SLOPE]
            and is_unstable(problem.hidden, work.node, unit)
        )
        constraints.tuned_slopes[row, unit] = np.rint(100 * slopes[unit]) if is_tuned else NONE
