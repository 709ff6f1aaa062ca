"""Chooses how to split a node that its bounds leave open, and makes the two halves."""

import numpy as np

from ...core.compiled import inner_kernel
from .arrays import CATEGORY, CHOSEN, NONE, REAL, TEST, Problem, Work
from .bounds import is_unstable
from .boxes import extremes, may_be_gap, middle, restrict
from .log import note_sign, note_split
from .relaxation import GAP

ON_TEST, ON_INEQUALITY, ON_RELU, ON_COLUMN = range(4)
Branch = tuple[int, int, bool]
"""A kind or NONE, what it splits, and whether the half in which that holds is searched first."""

_FEW_LOOSE_UNITS = 3  # with more, a ReLU is split only if it outweighs the best column twice
_THINNEST = 1e-9  # of a real range, as a share of its ends


@inner_kernel
def on_gate(problem: Problem, gate: int) -> Branch:
    """Return the branch that decides a test or an inequality of the formula."""
    kind = ON_TEST if problem.gates.kinds[gate] == TEST else ON_INEQUALITY
    return kind, problem.gates.arguments[gate], True


@inner_kernel
def on_loosest(problem: Problem, work: Work) -> Branch:
    """Return the column or the ReLU that the bound's slack is most due to.

    A unit's slack is its weight times the gap between its lines. It is shared among the columns by
    how far each moves the unit's sum.
    """
    hidden, scratch, scores = problem.hidden, work.scratch, work.choices.column_scores
    for column in range(len(scores)):
        scores[column] = 0
    relu, relu_score, loose_units = NONE, 0.0, 0
    for unit in range(hidden.start, len(hidden.bias)):
        slack = work.choices.unit_weights[unit] * scratch.lines[unit, GAP]
        if slack > 0:
            reach, loose_units = 1e-300, loose_units + 1
            for column in range(len(scores)):
                reach += scratch.spreads[unit, column]
            for column in range(len(scores)):
                scores[column] += slack * scratch.spreads[unit, column] / reach
            if slack > relu_score and is_unstable(hidden, work.node, unit):
                relu, relu_score = unit, slack
    best = _best_column(problem, work)
    preference = 1.0 if loose_units <= _FEW_LOOSE_UNITS else 0.5
    if relu != NONE and (best == NONE or preference * relu_score >= scores[best]):
        return ON_RELU, relu, True
    return _on_column(problem, work, best)


@inner_kernel
def on_discrete(problem: Problem, work: Work, count: int) -> Branch:
    """Return the column of whole numbers, categories or gaps that moves the constraints most."""
    columns, scores = problem.columns, work.choices.column_scores
    for column in range(len(scores)):
        scores[column] = 0
        if columns.kinds[column] != REAL or may_be_gap(columns, work.node, column):
            for row in range(count):
                least, most = extremes(columns, work.node, work.constraints.slopes[row], column)
                scores[column] += (most - least) * work.tableau.scales[row]
    return _on_column(problem, work, _best_column(problem, work))


@inner_kernel
def note_branch(problem: Problem, work: Work, kind: int, index: int, holds_first: bool) -> None:
    """Write a branch to the log."""
    columns, log = problem.columns, work.log
    if kind == ON_TEST:
        column, threshold = columns.test_columns[index], columns.thresholds[index]
        note_split(log, columns, work.node, column, threshold, columns.marks[index], holds_first)
    elif kind == ON_COLUMN:
        threshold = _threshold(problem, work, index)
        note_split(log, columns, work.node, index, threshold, work.choices.marks, holds_first)
    else:
        note_sign(log, index if kind == ON_INEQUALITY else ~index, holds_first)


@inner_kernel
def take_half(problem: Problem, work: Work, kind: int, index: int, holds: bool) -> None:
    """Narrow the node to one half of a branch."""
    columns, node, sign = problem.columns, work.node, CHOSEN if holds else -CHOSEN
    if kind == ON_TEST:
        column = columns.test_columns[index]
        restrict(columns, node, column, columns.thresholds[index], columns.marks[index], holds)
    elif kind == ON_COLUMN:
        restrict(columns, node, index, _threshold(problem, work, index), work.choices.marks, holds)
    elif kind == ON_INEQUALITY:
        node.inequality_signs[index] = sign
    else:
        node.relu_signs[index] = sign
        (node.sum_low if holds else node.sum_high)[index] = 0


@inner_kernel
def _best_column(problem: Problem, work: Work) -> int:
    """Return the column with the highest score that still has two halves, or NONE."""
    columns, node, scores, best = problem.columns, work.node, work.choices.column_scores, NONE
    for column in range(len(scores)):
        start, is_number, parts = columns.starts[column], columns.kinds[column] != CATEGORY, 0
        if is_number and node.low[start] <= node.high[start]:
            least = (
                _THINNEST * max(-node.low[start], node.high[start], _THINNEST)
                if columns.kinds[column] == REAL
                else 0
            )
            parts = 2 if node.high[start] - node.low[start] > least else 1
        for unit in range(start + is_number, columns.starts[column + 1]):
            parts += node.high[unit] > 0
        if parts > 1 and scores[column] > (0 if best == NONE else scores[best]):
            best = column
    return best


@inner_kernel
def _threshold(problem: Problem, work: Work, column: int) -> float:
    """Return where to halve a number. A gap is first split from all its numbers."""
    if problem.columns.kinds[column] == CATEGORY or may_be_gap(problem.columns, work.node, column):
        return np.inf
    return middle(problem.columns, work.node, column)


@inner_kernel
def _on_column(problem: Problem, work: Work, column: int) -> Branch:
    """Mark the half of the categories with the larger slopes, and start where the candidate is."""
    if column == NONE:
        return NONE, NONE, True
    columns, node, marks = problem.columns, work.node, work.choices.marks
    start, end, slopes = (
        columns.starts[column],
        columns.starts[column + 1],
        work.constraints.slopes[-1],
    )
    for unit in range(start, end):
        above = below = 0
        for other in range(start, end):
            is_above = slopes[other] > slopes[unit] or (
                slopes[other] == slopes[unit] and other < unit
            )
            above += node.high[other] > 0 and is_above
            below += node.high[other] > 0 and not is_above
        marks[unit - start] = columns.kinds[column] == CATEGORY and above + 1 < below
    is_first = columns.kinds[column] == CATEGORY or work.choices.candidate[start] <= _threshold(
        problem, work, column
    )
    return ON_COLUMN, column, is_first
