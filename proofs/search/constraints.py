"""Bounds a node's constraints, alone and combined, to show that no input meets them all."""

import numpy as np

from ...core.compiled import inner_kernel
from .arrays import (
    CHOSEN,
    CUT_ABOVE,
    CUT_BELOW,
    IMPLIED,
    INEQUALITY,
    NONE,
    OPEN,
    RELU,
    Gates,
    Problem,
)
from .bounds import ALWAYS_TWINS, TUNED, add_term, cleared, upper_bounds
from .log import CLOSE, LEAF, is_on, keep_duals, note, note_bound, note_sign
from .packing import fill
from .tuning import start_duals, step_duals
from .workspace import FREE_SLOPE, ROWS, Work

POSSIBLE, RULED_OUT, TOUCHING = range(3)
"""The last is a strict inequality whose bound is 0 but for the rounding of float64."""

_ROUNDING = 1e-12  # of a bound, as a share of the terms that it adds up
_MARGIN = 1e-6  # the same for a certificate, whose checker rounds otherwise and outward
_MOST_ROUNDING = 1e-9  # that a strict inequality is forgiven, however large its terms
_LEAST_STRICT_WEIGHT = 1e-4
_MANY_STEPS, _FEW_STEPS = 20, 6  # of tuning, in a node whose ranges are tuned and in another
_SIDE_WEIGHT = 1e-3  # for branching, of a constraint that the combination leaves out


@inner_kernel
def imply_signs(problem: Problem, work: Work) -> tuple[bool, float]:
    """Sign each inequality that the formula waits for and a bound decides. Tell whether any did.

    Also return the bound of the one that is farthest from that, whose slacks become the scores.
    """
    gates, constraints, forms, gate = problem.gates, work.constraints, work.forms, 0
    is_changed, farthest, steps = False, -np.inf, _MANY_STEPS if work.node.is_tuned[0] else 0
    while gate < len(gates.kinds):
        count = 0
        while gate < len(gates.kinds) and count < ROWS:
            if gates.kinds[gate] == INEQUALITY and work.choices.gate_needs[gate] == OPEN:
                constraints.sources[count] = constraints.sources[count + 1] = gates.arguments[gate]
                constraints.signs[count], constraints.signs[count + 1], count = 1, -1, count + 2
            gate += 1
        for attempt in range(_attempts(problem) if count else 0):
            rows = _bound_rows(problem, work, 0, count, attempt, steps)
            for row in range(count):
                inequality, sign = constraints.sources[row], constraints.signs[row]
                if work.node.inequality_signs[inequality]:
                    continue
                if _outcome(problem, work, row, _is_strict(problem, work, row)) == RULED_OUT:
                    _keep(problem, work, rows, row, row, attempt)
                    note_sign(work.log, inequality, sign > 0)
                    note_bound(problem.hidden, work, row, count)
                    note(work.log, LEAF)
                    work.node.inequality_signs[inequality], is_changed = -IMPLIED * sign, True
                elif farthest < forms.bounds[row] <= forms.bounds[row ^ 1]:
                    farthest = forms.bounds[row]
                    fill(work.choices.scores, 0, work.live.places[-1], 0.0)
                    _add_scores(problem, work, rows, row, 1.0)
    return is_changed, farthest


@inner_kernel
def collect(problem: Problem, work: Work) -> tuple[int, bool]:
    """List the node's constraints. Return how many, and whether there was room for all."""
    node, live, count = work.node, work.live, 0
    for inequality in range(len(node.inequality_signs)):
        if abs(node.inequality_signs[inequality]) == CHOSEN:
            count = _listed(work, count, inequality, np.sign(node.inequality_signs[inequality]))
    for unit in live.units[live.places[problem.hidden.start] : live.places[-1]]:
        if int(node.cuts[unit]) & CUT_BELOW:
            count = _listed(work, count, ~unit, 1.0)
        if int(node.cuts[unit]) & CUT_ABOVE:
            count = _listed(work, count, ~unit, -1.0)
    room = len(work.constraints.sources) - 1
    return min(count, room), count <= room


@inner_kernel
def bound_alone(problem: Problem, work: Work, first: int, last: int) -> int:
    """Bound some constraints in one batch, and keep their linear bounds.

    Each counts a little for branching, in case the combination is exact.
    """
    constraints = work.constraints
    for attempt in range(_attempts(problem)):
        rows = _bound_rows(problem, work, first, last, attempt, 0)
        for at in range(first, last):
            row = at - first
            outcome = _outcome(problem, work, row, _is_strict(problem, work, at))
            if (
                outcome != POSSIBLE
                or not attempt
                or work.forms.bounds[row] < constraints.bounds[at]
            ):
                _keep(problem, work, rows, row, at, attempt)
            if outcome != POSSIBLE:
                note_bound(problem.hidden, work, at, last)
                return outcome
            if not attempt:
                _add_scores(
                    problem, work, rows, row, _SIDE_WEIGHT / (abs(constraints.bounds[at]) + 1)
                )
    return POSSIBLE


@inner_kernel
def bound_combined(problem: Problem, work: Work, count: int) -> int:
    """Bound the constraints' weighted sum while tuning the duals, and keep the best."""
    constraints, live, forms, layers = (
        work.constraints,
        work.live,
        work.forms,
        len(problem.hidden.layers) - 1,
    )
    largest, first, combined = 0.0, 0.0, len(constraints.bounds) - 1
    for at in range(count):
        largest = max(largest, constraints.multipliers[at])
    if largest == 0:  # the linear program has failed, so the first constraint stands for all
        constraints.multipliers[0] = largest = 1.0
    steps = _MANY_STEPS if work.node.is_tuned[0] else _FEW_STEPS
    for at in range(count):
        constraints.multipliers[at] /= largest
    for step in range(steps):
        rows, is_strict = cleared(problem, work, layers, 1), False
        is_free = step > 0 or start_duals(problem, work, layers, rows, True)
        for at in range(count):
            multiplier = constraints.multipliers[at]
            if multiplier > 0 and (step == 0 or constraints.sources[at] >= 0):
                _load(problem.gates, work, at, multiplier, rows, 0)
                # A strict constraint with next to no weight could hide much behind a bound of 0.
                counts = multiplier * largest > _LEAST_STRICT_WEIGHT * work.tableau.scales[at]
                is_strict |= counts and _is_strict(problem, work, at)
        upper_bounds(problem, work, layers, rows, TUNED)
        outcome = _outcome(problem, work, 0, is_strict)
        if outcome != POSSIBLE or step == 0 or forms.bounds[0] < constraints.bounds[combined]:
            _keep(problem, work, rows, 0, combined, 0)
            for place in range(live.places[problem.hidden.start], live.places[-1]):
                if live.freedoms[place] == FREE_SLOPE:
                    work.node.lower_slopes[live.units[place]] = forms.duals[place * rows]
        if outcome != POSSIBLE:
            note_bound(problem.hidden, work, combined, count)
            return outcome
        first = first if step else forms.bounds[0]
        is_far = step > 1 and (first - constraints.bounds[combined]) * steps < step * first / 4
        if not is_free or step == steps - 1 or is_far:
            _add_scores(problem, work, rows, 0, largest)
            break
        step_duals(problem, work, layers, rows, step)
    return POSSIBLE


@inner_kernel
def _attempts(problem: Problem) -> int:
    """Return 2 if a form is worth a second bound with all twins enclosed as one, and else 1."""
    return 2 if problem.columns.ordered[0] != NONE and len(problem.hidden.layers) > 1 else 1


@inner_kernel
def _listed(work: Work, count: int, source: int, sign: float) -> int:
    at = min(count, len(work.constraints.sources) - 1)
    work.constraints.sources[at], work.constraints.signs[at] = source, sign
    return count + 1


@inner_kernel
def _bound_rows(
    problem: Problem, work: Work, first: int, last: int, attempt: int, steps: int
) -> int:
    """Bound these constraints as the rows of a batch, after some tuning. Return its rows."""
    layers = len(problem.hidden.layers) - 1
    for step in range(steps + 1):
        rows = cleared(problem, work, layers, last - first)
        is_free = step > 0 or start_duals(problem, work, layers, rows, True)
        for at in range(first, last):
            _load(problem.gates, work, at, 1.0, rows, at - first)
        upper_bounds(problem, work, layers, rows, TUNED | ALWAYS_TWINS if attempt else TUNED)
        if not is_free or step == steps:
            break
        step_duals(problem, work, layers, rows, step)
    return rows


@inner_kernel
def _load(gates: Gates, work: Work, at: int, multiplier: float, rows: int, row: int) -> None:
    """Add a multiple of a constraint to a form."""
    source, factor = work.constraints.sources[at], multiplier * work.constraints.signs[at]
    if source < 0:
        work.forms.duals[work.live.places[~source] * rows + row] += factor
        return
    for term in range(gates.term_starts[source], gates.term_starts[source + 1]):
        add_term(work, rows, row, gates.term_units[term], factor * gates.term_weights[term])
    work.forms.constants[row] += (
        factor * gates.constants[source] + multiplier * gates.slacks[source]
    )


@inner_kernel
def _add_scores(problem: Problem, work: Work, rows: int, row: int, weight: float) -> None:
    """Add each unit's slack in a bound to its score for branching."""
    for place in range(work.live.places[problem.hidden.start], work.live.places[-1]):
        work.choices.scores[place] += weight * work.forms.slacks[place * rows + row]


@inner_kernel
def _is_strict(problem: Problem, work: Work, at: int) -> bool:
    """Tell whether 0 fails a constraint. It is on the inactive side of a ReLU."""
    source, is_positive = work.constraints.sources[at], work.constraints.signs[at] > 0
    if source < 0:
        return bool(is_positive and problem.hidden.functions[~source] == RELU)
    return bool(problem.gates.is_strict[source] == is_positive)


@inner_kernel
def _outcome(problem: Problem, work: Work, row: int, is_strict: bool) -> int:
    """Tell what a form's bound shows. For a certificate it needs a margin, or an exact tie."""
    bound, size = work.forms.bounds[row], work.forms.sizes[row]
    outcome, rounding = POSSIBLE, min(_ROUNDING * size, _MOST_ROUNDING)
    if bound < -_ROUNDING * size or (is_strict and bound == 0):
        outcome = RULED_OUT
    elif is_strict and bound <= rounding:
        outcome = TOUCHING
    has_no_terms = size == 0 and problem.hidden.start == len(problem.hidden.bias)
    if outcome == POSSIBLE or not is_on(work.log) or bound < -_MARGIN * size or has_no_terms:
        return outcome
    if is_strict and abs(bound) <= rounding and work.forms.looseness[row] <= _MOST_ROUNDING:
        note(work.log, CLOSE)
        return outcome
    work.log.held_back[0] = True
    return POSSIBLE


@inner_kernel
def _keep(problem: Problem, work: Work, rows: int, row: int, at: int, attempt: int) -> None:
    """Keep a form's bound as that of a constraint."""
    constraints, live, forms = work.constraints, work.live, work.forms
    margin = (_MARGIN if is_on(work.log) else _ROUNDING) * forms.sizes[row]
    constraints.bounds[at], constraints.offsets[at] = (
        forms.bounds[row],
        forms.constants[row] + margin,
    )
    fill(constraints.slopes[at], 0, constraints.slopes.shape[1], 0.0)
    for place in range(live.places[problem.columns.starts[-1]]):
        constraints.slopes[at, live.units[place]] = forms.coefficients[place * rows + row]
    constraints.always_twins[at] = attempt
    if is_on(work.log):
        keep_duals(problem.hidden, work, len(problem.hidden.layers) - 1, rows, row, at)
