"""Looks in a node's box for an input that meets its inequalities, as a candidate to replay."""

import numpy as np

from ...core.arrays import Array
from ...core.compiled import inner_kernel
from ...core.lanes import WIDTH
from .arrays import CATEGORY, WHOLE, Columns, Node, Problem
from .boxes import copy, may_be_gap
from .packing import fill
from .running import run_candidates, value_of
from .workspace import Work

GOLDEN = 0.6180339887498949  # its multiples spread evenly, with no random state to carry

_BETWEEN_CLIMBS, _FIRST_CLIMB, _SWEEPS = 512, 7, 3


@inner_kernel
def improve_candidate(problem: Problem, work: Work, count: int, turn: int) -> float:
    """Round the first candidate to an input, and try it with other values in single columns.

    Keep the best, and return the least amount by which the graph meets the inequalities there.
    Trees are dear to run, so they get no tries in most turns and a whole climb in a few.
    """
    live, points, margin = work.live, work.choices.candidates, -np.inf
    _round(problem, work)
    varying, has_trees = live.varying[0], len(problem.trees.roots) > 0
    is_climb = has_trees and turn % _BETWEEN_CLIMBS == _FIRST_CLIMB
    tries = WIDTH if varying and (is_climb or not has_trees) else 1
    for step in range(turn, turn + max(1, _SWEEPS * varying * is_climb)):
        for row in range(1, tries):
            number = step * WIDTH + row
            copy(points[0], points[row])
            column = live.columns[(step if is_climb else number) % varying]
            _move(problem.columns, work.node, points[row], column, number * GOLDEN % 1)
        rows, best, margin = run_candidates(problem, work, tries), 0, -np.inf
        for row in range(tries):
            own = _margin(problem, work, count, rows, row)
            if own > margin and margin < 0:
                best, margin = row, own
        copy(points[best], points[0])
        if margin >= 0:
            break
    return margin


@inner_kernel
def number_at(columns: Columns, column: int, low: float, high: float, share: float) -> float:
    """Return the number at a share of a range, or of the trees' thresholds within it."""
    first, last = columns.tree_tests[column], columns.tree_tests[column + 1]
    while first < last and columns.thresholds[first] < low:
        first += 1
    while first < last and columns.thresholds[last - 1] >= high:
        last -= 1
    value = low + share * (high - low)
    if first < last:
        at = first + int(share * (last + 1 - first))
        value = columns.thresholds[at] if at < last else high
    value = np.floor(value) if columns.kinds[column] == WHOLE else value
    return float(min(max(value, low), high))


@inner_kernel
def _move(columns: Columns, node: Node, point: Array, column: int, share: float) -> None:
    """Give a column another of its values. A quarter of the numbers lie at each end."""
    start, end = columns.starts[column], columns.starts[column + 1]
    low, high, unit = node.low[start], node.high[start], start
    if columns.kinds[column] == CATEGORY:
        unit += int(share * (end - start))
        while node.high[unit] == 0:
            unit = start + (unit + 1 - start) % (end - start)
    elif low > high or (may_be_gap(columns, node, column) and share * WIDTH < 1):
        unit += 1
    fill(point, start, end, 0.0)
    point[unit] = 1
    if unit == start and columns.kinds[column] != CATEGORY:
        point[unit] = number_at(columns, column, low, high, min(max(2 * share - 0.5, 0.0), 1.0))


@inner_kernel
def _round(problem: Problem, work: Work) -> None:
    """Make whole numbers whole, and keep each column's largest category."""
    columns, point = problem.columns, work.choices.candidates[0]
    for column in range(len(columns.kinds)):
        start = chosen = columns.starts[column]
        if columns.kinds[column] == WHOLE:
            point[start] = np.floor(point[start] + 0.5)
        elif columns.kinds[column] == CATEGORY:
            for unit in range(start, columns.starts[column + 1]):
                chosen = unit if point[unit] > point[chosen] else chosen
            for unit in range(start, columns.starts[column + 1]):
                point[unit] = unit == chosen


@inner_kernel
def _margin(problem: Problem, work: Work, count: int, rows: int, row: int) -> float:
    gates, least = problem.gates, np.inf
    for constraint in range(count):
        inequality = work.constraints.sources[constraint]
        if inequality >= 0:
            total = gates.constants[inequality]
            for at in range(gates.term_starts[inequality], gates.term_starts[inequality + 1]):
                total += gates.term_weights[at] * value_of(work, rows, row, gates.term_units[at])
            least = min(
                least, work.constraints.signs[constraint] * total + gates.slacks[inequality]
            )
    return least
