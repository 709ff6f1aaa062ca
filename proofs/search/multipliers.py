"""Picks the multipliers that combine a node's constraints, by a small dense simplex.

It maximises the least of the constraints' linear bounds over the box. Its duals are only a
proposal, since their combination is bounded anew, so its own rounding cannot make a proof wrong.
"""

import numpy as np

from ...core.arrays import Array
from ...core.compiled import inner_kernel
from .arrays import CATEGORY, NONE, Columns, Node, Problem
from .bounds import cleared, maximise
from .boxes import copy, extremes
from .workspace import Constraints, Tableau, Work

_PIVOT = 1e-11
_GAIN = 1e-13


@inner_kernel
def choose_multipliers(problem: Problem, work: Work, count: int) -> int:
    """Fill in the multipliers, and make the input that meets the constraints best a candidate.

    Return how many constraints vary with the input. The others get no multiplier.
    """
    columns, node, live, constraints = problem.columns, work.node, work.live, work.constraints
    tableau, point, inputs = (
        work.tableau,
        work.choices.candidates[0],
        live.places[columns.starts[-1]],
    )
    rows, varying = cleared(problem, work, 0, 1), 0
    for row in range(count):
        reach, slopes = 0.0, constraints.slopes[row]
        for column in live.columns[: live.varying[0]]:
            least, most = extremes(columns, node, slopes, column)
            reach += most - least
        tableau.scales[row] = constraints.multipliers[row] = 1 / reach if reach > 0 else 0
        varying += reach > 0
        for place in range(inputs):
            work.forms.coefficients[place * rows] += tableau.scales[row] * slopes[live.units[place]]
    maximise(problem, work, rows)
    copy(live.fixed[: len(point)], point)
    for place in range(inputs):
        point[live.units[place]] = work.forms.values[place * rows]
    if varying > 1:
        height, width = _start(columns, node, constraints, count, tableau, point)
        for _ in range(4 * (height + width)):
            work.spent[0] += 4 * height * width
            if not _step(tableau, height, width):
                break
        _read_solution(constraints, count, tableau, width, point)
    return varying


@inner_kernel
def _start(
    columns: Columns,
    node: Node,
    constraints: Constraints,
    count: int,
    tableau: Tableau,
    point: Array,
) -> tuple[int, int]:
    """Build the dictionary at `point`, and return its height and width.

    The variables are the input units, and then each constraint's excess over the least one. Row 0
    is that least one. In each column of categories, the chosen one is 1 minus the others.
    """
    matrix, inputs, least_row, height, width = tableau.matrix, len(point), NONE, 1, 0
    for row in range(count):
        value = constraints.offsets[row]
        for unit in range(inputs):
            value += constraints.slopes[row, unit] * point[unit]
        tableau.values[inputs + row] = value * tableau.scales[row]
        tableau.lows[inputs + row], tableau.highs[inputs + row] = 0, np.inf
        is_least = (
            least_row == NONE or tableau.values[inputs + row] < tableau.values[inputs + least_row]
        )
        least_row = row if tableau.scales[row] > 0 and is_least else least_row
    least = tableau.values[inputs + least_row]
    for row in range(count):
        tableau.values[inputs + row] -= least
        if tableau.scales[row] > 0 and row != least_row:
            tableau.basic[height], height = inputs + row, height + 1
    excesses = height
    for column in range(len(columns.kinds)):
        chosen, first = _set_bounds(columns, node, tableau, column, point), width
        for unit in range(columns.starts[column], columns.starts[column + 1]):
            if unit == chosen or tableau.lows[unit] == tableau.highs[unit]:
                continue
            for at in range(excesses):
                row = least_row if at == 0 else tableau.basic[at] - inputs
                slope = constraints.slopes[row, unit] - (
                    0 if chosen == NONE else constraints.slopes[row, chosen]
                )
                matrix[at, width] = slope * tableau.scales[row] - (matrix[0, width] if at else 0)
            for at in range(excesses, height):
                matrix[at, width] = 0
            tableau.nonbasic[width], width = unit, width + 1
        if chosen != NONE and first < width:
            for at in range(width):
                matrix[height, at] = -1 if at >= first else 0
            tableau.basic[height], height = chosen, height + 1
    for at in range(height):
        matrix[at, width] = -1 if at == 0 else 1 if at < excesses else 0
    tableau.nonbasic[width] = inputs + least_row
    return height, width + 1


@inner_kernel
def _set_bounds(columns: Columns, node: Node, tableau: Tableau, column: int, point: Array) -> int:
    """Bound a column's units, and return its chosen category or NONE. A gap stays as it is."""
    start, chosen = columns.starts[column], NONE
    for unit in range(start, columns.starts[column + 1]):
        tableau.values[unit] = tableau.lows[unit] = tableau.highs[unit] = point[unit]
        if columns.kinds[column] == CATEGORY:
            tableau.lows[unit], tableau.highs[unit] = 0, node.high[unit]
            chosen = unit if point[unit] > 0 else chosen
    is_gap = start + 1 < columns.starts[column + 1] and point[start + 1] > 0
    if columns.kinds[column] != CATEGORY and not is_gap:
        tableau.lows[start], tableau.highs[start] = node.low[start], node.high[start]
    return chosen


@inner_kernel
def _step(tableau: Tableau, height: int, width: int) -> bool:
    """Move the variable that gains most as far as it can go. Tell whether there was one."""
    matrix, values = tableau.matrix, tableau.values
    entering, best_gain, distance = NONE, _GAIN, 0.0
    for at in range(width):
        variable = tableau.nonbasic[at]
        room = _room(tableau, variable, matrix[0, at])
        gain = abs(matrix[0, at]) * (1 if room == np.inf else room)
        if gain > best_gain:
            entering, best_gain, distance = at, gain, room
    if entering == NONE:
        return False
    direction, leaving = (1.0 if matrix[0, entering] > 0 else -1.0), NONE
    span = 1.0 if distance == np.inf else distance
    for row in range(1, height):
        rate = direction * matrix[row, entering]
        if abs(rate) * span > _PIVOT and _room(tableau, tableau.basic[row], rate) < distance * abs(
            rate
        ):
            leaving, distance = row, _room(tableau, tableau.basic[row], rate) / abs(rate)
    if distance == np.inf:
        return False
    values[tableau.nonbasic[entering]] += direction * distance
    for row in range(1, height):
        values[tableau.basic[row]] += direction * distance * matrix[row, entering]
    if leaving != NONE:
        _pivot(matrix, height, width, leaving, entering)
        tableau.basic[leaving], tableau.nonbasic[entering] = (
            tableau.nonbasic[entering],
            tableau.basic[leaving],
        )
    return True


@inner_kernel
def _room(tableau: Tableau, variable: int, direction: float) -> float:
    end = tableau.highs[variable] if direction > 0 else tableau.lows[variable]
    return float(max(0.0, (end - tableau.values[variable]) * (1 if direction > 0 else -1)))


@inner_kernel
def _pivot(matrix: Array, height: int, width: int, leaving: int, entering: int) -> None:
    inverse = 1 / matrix[leaving, entering]
    for at in range(width):
        matrix[leaving, at] *= -inverse
    matrix[leaving, entering] = inverse
    for row in range(height):
        factor = matrix[row, entering]
        if row != leaving and factor != 0:
            matrix[row, entering] = 0
            for at in range(width):
                matrix[row, at] += factor * matrix[leaving, at]


@inner_kernel
def _read_solution(
    constraints: Constraints, count: int, tableau: Tableau, width: int, point: Array
) -> None:
    inputs = len(point)
    for unit in range(inputs):
        point[unit] = min(max(tableau.values[unit], tableau.lows[unit]), tableau.highs[unit])
    for row in range(count):
        constraints.multipliers[row] = 0
    for at in range(width):
        row = tableau.nonbasic[at] - inputs
        if row >= 0 and -tableau.matrix[0, at] > _PIVOT:
            constraints.multipliers[row] = -tableau.matrix[0, at] * tableau.scales[row]
