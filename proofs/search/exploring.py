"""Searches depth first from a stack of nodes, for a bounded number of them."""

import numpy as np

from ...core.arrays import Array, Integers
from ...core.compiled import inner_kernel, kernel
from .arrays import NONE, Problem, Work
from .bounds import tighten
from .boxes import is_empty, narrow
from .branching import ON_TEST, Branch, note_branch, on_discrete, on_gate, on_loosest, take_half
from .candidates import improve_candidate
from .constraints import (
    POSSIBLE,
    TOUCHING,
    bound_alone,
    bound_combined,
    collect,
    imply_signs,
    weigh_alone,
)
from .gates import IMPOSSIBLE, propagate
from .log import CLOSE, LEAF, START, note, note_bound, note_lines, put
from .multipliers import choose_multipliers
from .relaxation import GAP
from .trees import best_test, note_outcomes

CANDIDATE, TIE, STUCK = range(3)
"""Why an input is to be replayed. A candidate's node is searched on. In a tie's node the scores are
the same everywhere, so the replay decides it. A stuck node can be split no further."""

SIZE, BRANCHES, TOUCHES, FINDS = range(4)
"""The places in the array of counts."""

_CLOSED = -2


@kernel
def explore(
    problem: Problem,
    work: Work,
    stack: Array,
    counts: Integers,
    budget: int,
    finds: Array,
    eager: bool,
) -> None:
    """Work on the top of the stack until it is empty or full, or `budget` nodes are done.

    Each row of `finds` gets a reason, an input and the ends of its node's box. The search also
    stops when those rows are used up or, if `eager`, at the first.
    """
    state = work.node.state
    while 0 < counts[SIZE] < len(stack) and counts[BRANCHES] < budget:
        if counts[FINDS] >= (1 if eager else len(finds) - 1):
            return
        counts[SIZE], counts[BRANCHES] = counts[SIZE] - 1, counts[BRANCHES] + 1
        top = counts[SIZE]
        _copy(stack[top], state)
        if work.node.label[0] != NONE:
            put(work.log, float(START), work.node.label[0], np.nan)
            work.node.label[0] = NONE
        kind, index, holds_first = _examine(problem, work, counts, finds)
        if kind == _CLOSED:
            note(work.log, LEAF)
        else:
            note_branch(problem, work, kind, index, holds_first)
            _copy(state, stack[top + 1])
            take_half(problem, work, kind, index, not holds_first)
            _copy(state, stack[top])
            _copy(stack[top + 1], state)
            take_half(problem, work, kind, index, holds_first)
            _copy(state, stack[top + 1])
            counts[SIZE] += 2


@inner_kernel
def _examine(problem: Problem, work: Work, counts: Integers, finds: Array) -> Branch:
    """Close the node, or narrow it and return how to go on."""
    columns, node, constraints, choices = problem.columns, work.node, work.constraints, work.choices
    closed, log, combined = (_CLOSED, NONE, True), work.log, len(constraints.offsets) - 1
    gate = propagate(columns, problem.gates, node, choices, log)
    if gate == IMPOSSIBLE:
        return closed
    note_outcomes(columns, node, work.scratch)
    tighten(problem, node, work.scratch)
    if problem.hidden.start < len(problem.hidden.bias):
        note_lines(log, problem.hidden, node, work.scratch.lines)
    if gate != NONE and imply_signs(problem, work):
        gate = propagate(columns, problem.gates, node, choices, log)
        if gate == IMPOSSIBLE:
            return closed
        note_outcomes(columns, node, work.scratch)
    count, is_complete = collect(problem, work)
    log.held_back[0] = False
    outcome, test, holds_first = _bound_each(problem, work, count)
    varying = 0
    if outcome == POSSIBLE:
        varying = choose_multipliers(
            columns, node, constraints, count, work.tableau, choices.candidate
        )
        outcome = bound_combined(problem, work, count) if varying else POSSIBLE
        if outcome != POSSIBLE:
            note_bound(log, constraints, combined, count)
    if outcome != POSSIBLE:
        counts[TOUCHES] += outcome == TOUCHING
        return closed
    node.priority[0] = np.inf
    for row in range(count):
        if constraints.sources[row] >= 0:
            node.priority[0] = min(node.priority[0], constraints.bounds[row])
    if gate == NONE:
        margin = improve_candidate(problem, work, count, counts[BRANCHES])
        if margin >= 0:
            _report(work, counts, finds, CANDIDATE)
        if not len(problem.trees.roots):  # a network's bound says less than its best input
            node.priority[0] = margin
    branch = (ON_TEST, test, holds_first) if gate == NONE else on_gate(problem, gate)
    if branch[1] == NONE:
        branch = on_loosest(problem, work)
    if branch[0] == NONE:
        branch = on_discrete(problem, work, count)
    if branch[0] == NONE:
        note(log, CLOSE)
        for row in range(count + 1 if varying else count):
            note_bound(log, constraints, row if row < count else combined, count)
        if not log.held_back[0]:
            is_tie = is_complete and not varying and _is_exact_tie(problem, work, count)
            _report(work, counts, finds, TIE if is_tie else STUCK)
        return closed
    for row in range(count + 1 if varying else 0):
        at, before = row if row < count else combined, log.size[0]
        note_bound(log, constraints, at, count)
        after = log.size[0]
        narrow(columns, node, constraints.slopes[at], constraints.offsets[at], log)
        if log.size[0] == after:  # the bound has narrowed nothing, so no step needs it
            log.size[0] = before
    return closed if is_empty(columns, node) else branch


@inner_kernel
def _bound_each(problem: Problem, work: Work, count: int) -> tuple[int, int, bool]:
    """Bound each constraint alone. Return the outcome, and the trees' test for the tightest one."""
    test, holds_first, least = NONE, True, np.inf
    for unit in range(len(work.choices.unit_weights)):
        work.choices.unit_weights[unit] = 0
    for row in range(count):
        outcome = bound_alone(problem, work, row)
        if outcome != POSSIBLE:
            note_bound(work.log, work.constraints, row, count)
            return outcome, NONE, True
        weigh_alone(work, row)
        if len(problem.trees.roots) and work.constraints.bounds[row] < least:
            found, side, matters = best_test(problem.columns, work.node, work.scratch, work.choices)
            if found != NONE and (matters or test == NONE):
                test, holds_first = found, side
                least = work.constraints.bounds[row] if matters else least
    return POSSIBLE, test, holds_first


@inner_kernel
def _is_exact_tie(problem: Problem, work: Work, count: int) -> bool:
    """Tell whether no unit's lines are apart, and some inequality lies within its slack of 0."""
    for unit in range(problem.hidden.start, len(problem.hidden.bias)):
        if work.choices.unit_weights[unit] * work.scratch.lines[unit, GAP] > 0:
            return False
    for row in range(count):
        source = work.constraints.sources[row]
        if source >= 0 and work.constraints.bounds[row] <= 2 * problem.gates.slacks[source]:
            return True
    return False


@inner_kernel
def _report(work: Work, counts: Integers, finds: Array, reason: int) -> None:
    row, inputs = finds[counts[FINDS]], len(work.node.low)
    row[0], counts[FINDS] = reason, counts[FINDS] + 1
    for unit in range(inputs):
        row[1 + unit] = work.choices.candidate[unit]
        row[1 + inputs + unit], row[1 + 2 * inputs + unit] = (
            work.node.low[unit],
            work.node.high[unit],
        )


@inner_kernel
def _copy(source: Array, target: Array) -> None:
    for at in range(len(source)):
        target[at] = source[at]
