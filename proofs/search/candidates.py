"""Looks in a node's box for an input that meets its inequalities, as a candidate to replay."""

import numpy as np

from ...core.compiled import inner_kernel
from .arrays import CATEGORY, WHOLE, Problem, Work
from .bounds import run_network
from .constraints import least_margin

_CLIMBS = 8
_GOLDEN = 0.6180339887498949  # its multiples spread evenly, with no random state to carry


@inner_kernel
def improve_candidate(problem: Problem, work: Work, count: int, turn: int) -> float:
    """Round the candidate to an input and move single numbers while that helps. Return its margin.

    The margin is the least amount by which the graph meets the node's inequalities there.
    """
    columns, node, point = problem.columns, work.node, work.choices.candidate
    _round(problem, work)
    best = _margin(problem, work, count)
    for climb in range(0 if len(problem.trees.roots) else _CLIMBS):
        step = turn * _CLIMBS + climb
        column = step % len(columns.kinds)
        unit = columns.starts[column]
        is_gap = unit + 1 < columns.starts[column + 1] and point[unit + 1] > 0
        if best >= 0 or columns.kinds[column] == CATEGORY or is_gap:
            continue
        # Half of the tries go to an end of the range.
        before, share = point[unit], min(max(2 * (step * _GOLDEN % 1) - 0.5, 0.0), 1.0)
        value = min(node.low[unit] + share * (node.high[unit] - node.low[unit]), node.high[unit])
        point[unit] = np.floor(value) if columns.kinds[column] == WHOLE else value
        margin = _margin(problem, work, count) if point[unit] != before else best
        if margin > best:
            best = margin
        else:
            point[unit] = before
    return best


@inner_kernel
def _round(problem: Problem, work: Work) -> None:
    """Make whole numbers whole, and keep each column's largest category."""
    columns, point = problem.columns, work.choices.candidate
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
def _margin(problem: Problem, work: Work, count: int) -> float:
    run_network(problem, work.scratch, work.choices.candidate)
    return least_margin(problem.gates, work, count, work.scratch.values)
