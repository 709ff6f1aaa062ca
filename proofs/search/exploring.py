"""Searches depth first from a stack of nodes, for a bounded number of them."""

import numpy as np

from ...core.arrays import Array, Integers
from ...core.compiled import inner_kernel, kernel
from .arrays import INEQUALITY, NONE, OPEN, Problem
from .boxes import copy, is_empty, narrow
from .branching import (
    ON_TEST,
    ON_UNIT,
    Branch,
    note_branch,
    on_discrete,
    on_gate,
    on_loosest,
    take_half,
)
from .candidates import improve_candidate
from .constraints import POSSIBLE, TOUCHING, bound_alone, bound_combined, collect, imply_signs
from .gates import IMPOSSIBLE, propagate
from .log import CLOSE, LEAF, START, note, note_bound, note_lines, put
from .multipliers import choose_multipliers
from .packing import fill
from .ranges import tighten
from .trees import best_test, note_outcomes
from .workspace import ROWS, Work

CANDIDATE, TIE, STUCK = range(3)
"""Why an input is to be replayed. A candidate's node is searched on. In a tie's node the scores are
the same everywhere, so the replay decides it. A stuck node can be split no further."""

SIZE, BRANCHES, TOUCHES, FINDS = range(4)
"""The places in the array of counts."""

PROVED, FIND, LEFT_OPEN = range(3)
"""What became of a box that was searched alone."""

_CLOSED, _TUNE, _STOPPED = -2, -3, -4
_MANY_LOOSE_UNITS = 16  # with more, tuning the ranges saves more nodes than it costs


@kernel
def explore(
    problem: Problem,
    work: Work,
    stack: Array,
    counts: Integers,
    budget: int,
    most_spent: float,
    finds: Array,
    eager: bool,
    boxes: Array,
) -> int:
    """Search from the stack, or else in each of the `boxes` alone. Return how many are done.

    A row of `boxes` holds a box's ends after its first number. It gets the outcome there, followed
    by any find. The last row of the stack then holds a node for the whole domain.
    """
    work.spent[0] = 0
    if not len(boxes):
        _go_on(problem, work, stack, counts, budget, most_spent, finds, eager)
    for at in range(len(boxes)):
        if work.spent[0] > most_spent:
            return at
        copy(stack[-1], stack[0])
        copy(boxes[at, 1:], stack[0, 1:])
        counts[SIZE], counts[BRANCHES], counts[FINDS] = 1, 0, 0
        _go_on(problem, work, stack[:-1], counts, budget, work.spent[0] + most_spent, finds, True)
        boxes[at, 0] = FIND if counts[FINDS] else LEFT_OPEN if counts[SIZE] else PROVED
        copy(finds[0, 1 : 1 + len(work.node.low) * (counts[FINDS] > 0)], boxes[at, 1:])
    return len(boxes)


@inner_kernel
def _go_on(
    problem: Problem,
    work: Work,
    stack: Array,
    counts: Integers,
    budget: int,
    most_spent: float,
    finds: Array,
    eager: bool,
) -> None:
    """Work on the top of the stack until it is empty or full, or `budget` nodes are done.

    Each row of `finds` gets a reason, an input and the ends of its node's box. The search also
    stops when those rows are used up or, if `eager`, at the first.
    """
    node = work.node
    while 0 < counts[SIZE] < len(stack) and counts[BRANCHES] < budget:
        if counts[FINDS] >= (1 if eager else len(finds) - 1) or work.spent[0] > most_spent:
            return
        top, logged = counts[SIZE] - 1, work.log.size[0]
        copy(stack[top], node.state)
        if node.label[0] != NONE:
            put(work.log, float(START), node.label[0], np.nan)
            node.label[0] = NONE
        kind, index, holds_first = _examine(problem, work, counts, finds)
        if kind == _STOPPED:
            work.log.size[0] = logged
            return
        counts[BRANCHES] += 1
        work.spent[0] += 8 * len(node.state) + 64 * len(problem.gates.kinds) + 20_000
        if kind == _CLOSED:
            note(work.log, LEAF)
            counts[SIZE] -= 1
        elif kind == _TUNE:
            node.is_tuned[0] = True
            copy(node.state, stack[top])
        else:
            note_branch(problem, work, kind, index, holds_first)
            copy(node.state, stack[top + 1])
            take_half(problem, work, kind, index, not holds_first)
            copy(node.state, stack[top])
            copy(stack[top + 1], node.state)
            take_half(problem, work, kind, index, holds_first)
            copy(node.state, stack[top + 1])
            counts[SIZE] += 1


@inner_kernel
def _examine(problem: Problem, work: Work, counts: Integers, finds: Array) -> Branch:
    """Close the node, or narrow it and return how to go on."""
    columns, node, closed = problem.columns, work.node, (_CLOSED, NONE, True)
    gate = propagate(columns, problem.gates, node, work.choices, work.log)
    if gate == IMPOSSIBLE:
        return closed
    note_outcomes(columns, node, work.walk)
    if work.must_stop[0] or not tighten(problem, work):
        return _STOPPED, NONE, True
    if problem.hidden.start < len(problem.hidden.bias):
        note_lines(problem.hidden, work)
    shared, is_many = (NONE, NONE, True), False
    if gate != NONE:
        is_changed, farthest = imply_signs(problem, work)
        if is_changed:
            gate = propagate(columns, problem.gates, node, work.choices, work.log)
            if gate == IMPOSSIBLE:
                return closed
            note_outcomes(columns, node, work.walk)
        shared = _for_all_inequalities(problem, work, farthest) if gate != NONE else shared
    if shared[0] != NONE:
        node.priority[0] = farthest
        return shared if node.is_tuned[0] else (_TUNE, NONE, True)
    count, is_complete = collect(problem, work)
    work.log.held_back[0] = False
    outcome, test, holds_first = _bound_each(problem, work, count)
    varying = choose_multipliers(problem, work, count) if outcome == POSSIBLE else 0
    outcome = bound_combined(problem, work, count) if varying else outcome
    if outcome != POSSIBLE:
        counts[TOUCHES] += outcome == TOUCHING
        return closed
    node.priority[0] = np.inf
    for at in range(count):
        if work.constraints.sources[at] >= 0:
            node.priority[0] = min(node.priority[0], work.constraints.bounds[at])
    if gate == NONE:
        margin = improve_candidate(problem, work, count, counts[BRANCHES])
        if margin >= 0:
            _report(work, counts, finds, CANDIDATE)
        if not len(problem.trees.roots):  # a network's bound says less than its best input
            node.priority[0] = margin
    branch, loose_units = (
        (ON_TEST, test, holds_first) if gate == NONE else on_gate(problem, gate),
        0,
    )
    if branch[1] == NONE:
        branch, loose_units = on_loosest(problem, work)
        is_many = branch[0] == ON_UNIT and loose_units > _MANY_LOOSE_UNITS
        if is_many and not node.is_tuned[0]:
            return _TUNE, NONE, True
        node.is_tuned[0] = is_many
    if branch[0] == NONE:
        branch = on_discrete(problem, work, count)
    if branch[0] == NONE:
        _give_up(
            problem,
            work,
            counts,
            finds,
            count,
            is_complete and not (varying or loose_units),
            varying > 0,
        )
        return closed
    if varying:
        _narrow(problem, work, count)
    return closed if is_empty(columns, node) else branch


@inner_kernel
def _for_all_inequalities(problem: Problem, work: Work, farthest: float) -> Branch:
    """Return a cut that serves all inequalities that the formula waits for, if it needs no more.

    Where the inner bounds are most of the work, that is far cheaper than a search for each.
    """
    gates, live, slack = problem.gates, work.live, 0.0
    for gate in range(len(gates.kinds)):
        if work.choices.gate_needs[gate] == OPEN and gates.kinds[gate] != INEQUALITY:
            return NONE, NONE, True
    for place in range(live.places[problem.hidden.start], live.places[-1]):
        slack += work.choices.scores[place]
    if not 0 < farthest < slack:  # then some input is likely to meet it
        return NONE, NONE, True
    branch, loose_units = on_loosest(problem, work)
    return (
        branch if branch[0] == ON_UNIT and loose_units > _MANY_LOOSE_UNITS else (NONE, NONE, True)
    )


@inner_kernel
def _bound_each(problem: Problem, work: Work, count: int) -> tuple[int, int, bool]:
    """Bound each constraint alone. Return the outcome, and the trees' test for the tightest one."""
    test, holds_first, least, has_trees = NONE, True, np.inf, len(problem.trees.roots) > 0
    fill(work.choices.scores, 0, work.live.places[-1], 0.0)
    size = 1 if has_trees else ROWS
    for at in range(0, count, size):
        outcome = bound_alone(problem, work, at, min(at + size, count))
        if outcome != POSSIBLE:
            return outcome, NONE, True
        if has_trees and work.constraints.bounds[at] < least:
            found, side, matters = best_test(problem.columns, work, work.constraints.bounds[at])
            if found != NONE and (matters or test == NONE):
                test, holds_first = found, side
                least = work.constraints.bounds[at] if matters else least
    return POSSIBLE, test, holds_first


@inner_kernel
def _narrow(problem: Problem, work: Work, count: int) -> None:
    """Narrow the box by the linear bound of each constraint, and of their combination."""
    constraints, log, columns = (
        work.constraints,
        work.log,
        work.live.columns[: work.live.varying[0]],
    )
    for row in range(count + 1):
        at, before = row if row < count else len(constraints.offsets) - 1, log.size[0]
        note_bound(problem.hidden, work, at, count)
        after = log.size[0]
        narrow(
            problem.columns,
            work.node,
            columns,
            constraints.slopes[at],
            constraints.offsets[at],
            log,
        )
        if log.size[0] == after:  # the bound has narrowed nothing, so no step needs it
            log.size[0] = before


@inner_kernel
def _give_up(
    problem: Problem,
    work: Work,
    counts: Integers,
    finds: Array,
    count: int,
    is_level: bool,
    is_combined: bool,
) -> None:
    """Leave a node that cannot be split to the replay of its candidate, or to the checker.

    It is a tie if its bounds are level and exact, and some inequality lies within its slack of 0.
    """
    constraints, is_tie = work.constraints, False
    note(work.log, CLOSE)
    for at in range(count):
        note_bound(problem.hidden, work, at, count)
        source = constraints.sources[at]
        is_tie |= source >= 0 and constraints.bounds[at] <= 2 * problem.gates.slacks[source]
    if is_combined:
        note_bound(problem.hidden, work, len(constraints.offsets) - 1, count)
    if not work.log.held_back[0]:
        _report(work, counts, finds, TIE if is_level and is_tie else STUCK)


@inner_kernel
def _report(work: Work, counts: Integers, finds: Array, reason: int) -> None:
    row, inputs = finds[counts[FINDS]], len(work.node.low)
    row[0], counts[FINDS] = reason, counts[FINDS] + 1
    copy(work.choices.candidates[0], row[1:])
    copy(work.node.state[1 : 1 + 2 * inputs], row[1 + inputs :])
