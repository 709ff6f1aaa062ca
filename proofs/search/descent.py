"""Runs the graph on inputs, and looks in a box for the one where a class leads least."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.compiled import inner_kernel, kernel
from ...core.lanes import WIDTH, filled, load, smaller, store
from .arrays import CATEGORY, Columns, Problem
from .boxes import copy
from .candidates import GOLDEN, number_at
from .packing import fill, is_live, pack_inputs, pack_layer
from .running import run_candidates
from .trees import note_outcomes
from .workspace import ROWS, Work

_NUMBERS_TRIED, _CUTS_TRIED = 7, 14


class Leads(NamedTuple):
    """Holds one class's score minus each rival's, as weights on the units from `first` on."""

    first: int
    weights: Array
    bias: Array


@kernel
def descend(
    problem: Problem,
    work: Work,
    leads: Leads,
    inputs: Array,
    least: Array,
    first_column: int,
    sweeps: int,
) -> None:
    """Fill in the least lead at each input of the node's box, after some sweeps that lower it.

    A sweep changes an input in one column after another, until its lead is below 0 or stays. If
    the first input gets there, the others are left as they are.
    """
    columns, live, points = problem.columns, work.live, work.choices.candidates
    note_outcomes(columns, work.node, work.walk)
    pack_inputs(problem, work.node, live)
    for layer in range(len(problem.hidden.layers) - 1):
        pack_layer(problem.hidden, work.node, live, layer)
    for first in range(0, len(inputs), ROWS):
        count = min(ROWS, len(inputs) - first)
        for row in range(count):
            copy(inputs[first + row], points[row])
        _run(problem, work, leads, count)
        copy(work.forms.bounds[:count], least[first:])
    varying, offset = live.varying[0], 0
    while offset < varying and live.columns[offset] < first_column:
        offset += 1
    for row in range(len(inputs)):
        idle = 0
        for step in range(sweeps * varying):
            if min(least[row], least[0]) < 0 or idle == varying or work.must_stop[0]:
                break
            column, before = live.columns[(offset + step) % varying], least[row]
            least[row] = _best_value(problem, work, leads, inputs[row], before, column, step)
            idle = 1 if least[row] < before else idle + 1


@inner_kernel
def _best_value(
    problem: Problem, work: Work, leads: Leads, point: Array, least: float, column: int, step: int
) -> float:
    """Give a column the value with the least lead, among its flags and some of its numbers."""
    columns, points, count = problem.columns, work.choices.candidates, 0
    start, end = columns.starts[column], columns.starts[column + 1]
    is_number, low, high = (
        columns.kinds[column] != CATEGORY,
        work.node.low[start],
        work.node.high[start],
    )
    cuts, flags = (
        columns.tree_tests[column + 1] - columns.tree_tests[column],
        end - start - is_number,
    )
    numbers = (
        (2 + min(cuts, _CUTS_TRIED) if cuts else _NUMBERS_TRIED) if low < high else low == high
    )
    for option in range(-numbers if is_number and start < len(point) else 0, flags):
        unit, value = start + is_number + option, 1.0
        if option < 0:
            unit, value = start, _number(columns, column, low, high, ~option, step)
        if option < 0 or work.node.high[unit] > 0:
            copy(point, points[count])
            fill(points[count], start, end, 0.0)
            points[count, unit], count = value, count + 1
        if count == ROWS or (count and option == flags - 1):
            _run(problem, work, leads, count)
            for row in range(count):
                if work.forms.bounds[row] < least:
                    least = work.forms.bounds[row]
                    copy(points[row, start:end], point[start:end])
            count = 0
    return least


@inner_kernel
def _number(columns: Columns, column: int, low: float, high: float, turn: int, step: int) -> float:
    """Return an end of a range, and at later turns a number in it or at a tree's threshold."""
    if turn < 2:
        return high if turn else low
    return number_at(columns, column, low, high, (turn + step * _CUTS_TRIED) * GOLDEN % 1)


@inner_kernel
def _run(problem: Problem, work: Work, leads: Leads, count: int) -> None:
    """Run the first candidates, and leave each one's least lead in the forms' `bounds`."""
    live, rows = work.live, run_candidates(problem, work, count)
    for row in range(0, rows, WIDTH):
        least = filled(np.inf)
        for rival in range(len(leads.bias)):
            lead = filled(leads.bias[rival])
            for unit in range(leads.first, leads.first + leads.weights.shape[1]):
                value = filled(live.fixed[unit])
                if is_live(live, unit):
                    value = load(work.forms.values, live.places[unit] * rows + row)
                lead += leads.weights[rival, unit - leads.first] * value
            least = smaller(least, lead)
        store(work.forms.bounds, row, least)
