"""Chooses how to split a node that its bounds leave open, and makes the two halves."""

import numpy as np

from ...core.compiled import inner_kernel, reordering_inner_kernel
from .arrays import (
    CATEGORY,
    CHOSEN,
    CUT_ABOVE,
    CUT_BELOW,
    NONE,
    PRODUCT,
    REAL,
    RELU,
    TEST,
    Problem,
)
from .boxes import extremes, may_be_gap, middle, restrict
from .log import CUT, note_sign, note_split, put
from .packing import fill, places_of
from .workspace import Work

ON_TEST, ON_INEQUALITY, ON_UNIT, ON_COLUMN = range(4)
Branch = tuple[int, int, bool]
"""A kind or NONE, what it splits, and whether the half in which that holds is searched first."""

_FEW_LOOSE_UNITS = 3  # with more, a unit is cut only if it outweighs the best column twice
_OF_A_LATER_LAYER = 0.35  # its share of a score, since an early cut narrows all that follows
_OF_A_CURVE = 0.5  # the same, since a cut leaves some of its slack and none of a ReLU's
_THINNEST = 1e-9  # of a real range, as a share of its ends
_BISECTIONS = 16


@inner_kernel
def on_gate(problem: Problem, gate: int) -> Branch:
    """Return the branch that decides a test or an inequality of the formula."""
    kind = ON_TEST if problem.gates.kinds[gate] == TEST else ON_INEQUALITY
    return kind, problem.gates.arguments[gate], True


@inner_kernel
def on_loosest(problem: Problem, work: Work) -> tuple[Branch, int]:
    """Return the column or the unit that a bound's slack is most due to, and the loose units.

    A unit's slack grows with the range of its sum. So its score is passed on to the columns and
    the earlier units, by how much each added to that range.
    """
    hidden, live, choices, scores = problem.hidden, work.live, work.choices, work.choices.scores
    fill(scores, 0, live.places[hidden.start], 0.0)
    best_unit, best_score, most, loose_units = NONE, 0.0, 0.0, 0
    for layer in range(len(hidden.layers) - 2, -1, -1):
        start, end = places_of(hidden, live, layer)
        best_score *= _OF_A_LATER_LAYER if start < end else 1.0
        for place in range(start, end):
            unit, score = live.units[place], scores[place]
            if not score > 0:
                continue
            loose_units += 1
            if hidden.functions[unit] == PRODUCT:
                scores[live.places[hidden.first[unit]]] += score / 2
                scores[live.places[hidden.last[unit] - 1]] += score / 2
                continue
            if choices.blame_starts[unit] != NONE:
                _pass_on(work, choices.blame_starts[unit], start, score)
            score *= 1.0 if hidden.functions[unit] == RELU else _OF_A_CURVE
            if _is_wide(work.node.sum_low[unit], work.node.sum_high[unit]):
                most = max(most, score)
                best_unit, best_score = (
                    (unit, score) if score > best_score else (best_unit, best_score)
                )
    column = _best_column(problem, work)
    most *= 1.0 if loose_units <= _FEW_LOOSE_UNITS else 0.5
    if best_unit != NONE and (column == NONE or most >= _score_of(problem, work, column)):
        return (ON_UNIT, best_unit, True), loose_units
    return _on_column(problem, work, column), loose_units


@inner_kernel
def on_discrete(problem: Problem, work: Work, count: int) -> Branch:
    """Return the column of whole numbers, categories or gaps that moves the constraints most."""
    columns, live = problem.columns, work.live
    for column in live.columns[: live.varying[0]]:
        score = 0.0
        if columns.kinds[column] != REAL or may_be_gap(columns, work.node, column):
            for row in range(count):
                least, most = extremes(columns, work.node, work.constraints.slopes[row], column)
                score += (most - least) * work.tableau.scales[row]
        work.choices.scores[live.places[columns.starts[column]]] = score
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
    elif kind == ON_UNIT and problem.hidden.functions[index] != RELU:
        put(log, float(CUT), float(index), 1.0 * holds_first, _cut_of(problem, work, index), np.nan)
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
        node.cuts[index] = int(node.cuts[index]) | (CUT_BELOW if holds else CUT_ABOVE)
        (node.sum_low if holds else node.sum_high)[index] = _cut_of(problem, work, index)


@inner_kernel
def _cut_of(problem: Problem, work: Work, unit: int) -> float:
    """Return where a unit's sum is cut: a ReLU's at 0, and any other in the middle."""
    halfway = work.node.sum_low[unit] / 2 + work.node.sum_high[unit] / 2
    return 0.0 if problem.hidden.functions[unit] == RELU else halfway


@reordering_inner_kernel
def _pass_on(work: Work, at: int, places: int, score: float) -> None:
    """Share a score among the first places, by their blame from `at` on."""
    blame, scores, total = work.choices.blame[at : at + places], work.choices.scores, 1e-300
    for place in range(len(blame)):
        total += blame[place]
    for place in range(len(blame)):
        scores[place] += blame[place] * (score / total)


@inner_kernel
def _score_of(problem: Problem, work: Work, column: int) -> float:
    return float(work.choices.scores[work.live.places[problem.columns.starts[column]]])


@inner_kernel
def _is_wide(low: float, high: float) -> bool:
    return high - low > _THINNEST * max(-low, high, _THINNEST)


@inner_kernel
def _best_column(problem: Problem, work: Work) -> int:
    """Return the column with the highest score that still has two halves, or NONE."""
    columns, node, best, best_score = problem.columns, work.node, NONE, 0.0
    for column in work.live.columns[: work.live.varying[0]]:
        start, is_number, parts = columns.starts[column], columns.kinds[column] != CATEGORY, 0
        low, high = node.low[start], node.high[start]
        if is_number and low <= high:
            parts = 1 + (_is_wide(low, high) if columns.kinds[column] == REAL else low < high)
        for unit in range(start + is_number, columns.starts[column + 1]):
            parts += node.high[unit] > 0
        if parts > 1 and _score_of(problem, work, column) > best_score:
            best, best_score = column, _score_of(problem, work, column)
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
    start, is_category = problem.columns.starts[column], problem.columns.kinds[column] == CATEGORY
    work.choices.marks[1] = False
    if is_category:
        _mark_upper_half(work, start, problem.columns.starts[column + 1])
    is_below = work.choices.candidates[0, start] <= _threshold(problem, work, column)
    return ON_COLUMN, column, is_category or is_below


@inner_kernel
def _mark_upper_half(work: Work, start: int, end: int) -> None:
    """Mark half of the possible categories: those above about the median slope, and then any."""
    slopes, is_possible = work.constraints.slopes[-1, start:end], work.node.high[start:end]
    low, high, wanted, above = np.inf, -np.inf, 0, 0
    for at in range(end - start):
        if is_possible[at]:
            low, high, wanted = min(low, slopes[at]), max(high, slopes[at]), wanted + 1
    wanted //= 2
    for _ in range(_BISECTIONS):
        count = 0
        for at in range(end - start):
            count += is_possible[at] > 0 and slopes[at] > low / 2 + high / 2
        if count > wanted:
            low = low / 2 + high / 2
        else:
            high, above = low / 2 + high / 2, count
    for at in range(end - start):
        fills_up = above < wanted and low <= slopes[at] <= high and is_possible[at] > 0
        work.choices.marks[at], above = slopes[at] > high or fills_up, above + fills_up
