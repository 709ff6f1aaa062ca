"""Looks in a node's box for an input that meets its inequalities, as a candidate to replay."""

import numpy as np

from ...core.compiled import inner_kernel
from ...core.lanes import WIDTH
from .arrays import CATEGORY, WHOLE, Problem
from .boxes import copy
from .running import run_candidates, value_of
from .workspace import Work

GOLDEN = 0.6180339887498949  # its multiples spread evenly, with no random state to carry


@inner_kernel
def improve_candidate(problem: Problem, work: Work, count: int, turn: int) -> float:
    """Round the first candidate to an input, and try it with single numbers moved.

    Keep the best, and return the least amount by which the graph meets the inequalities there.
    """
    columns, node, live, points = problem.columns, work.node, work.live, work.choices.candidates
    _round(problem, work)
    tries, varying = 1, live.varying[0]
    for step in range(
        turn * WIDTH + 1, (turn + 1) * WIDTH if varying and not len(problem.trees.roots) else 0
    ):
        column = live.columns[step % varying]
        unit = columns.starts[column]
        is_gap = unit + 1 < columns.starts[column + 1] and points[0, unit + 1] > 0
        if columns.kinds[column] != CATEGORY and not is_gap:
            # Half of the tries go to an end of the range.
            share = min(max(2 * (step * GOLDEN % 1) - 0.5, 0.0), 1.0)
            value = min(
                node.low[unit] + share * (node.high[unit] - node.low[unit]), node.high[unit]
            )
            copy(points[0], points[tries])
            points[tries, unit] = np.floor(value) if columns.kinds[column] == WHOLE else value
            tries += 1
    rows, best, best_margin = run_candidates(problem, work, tries), 0, -np.inf
    for row in range(tries):
        margin = _margin(problem, work, count, rows, row)
        if margin > best_margin and best_margin < 0:
            best, best_margin = row, margin
    copy(points[best], points[0])
    return best_margin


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
