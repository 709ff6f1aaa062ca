"""Runs the network on single inputs, and looks in a box for the one where a class leads least."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.compiled import inner_kernel, kernel
from .arrays import CATEGORY, WHOLE, Columns, Pass, Problem
from .bounds import run_network

_SWEEPS, _NUMBERS_TRIED, _CUTS_TRIED = 4, 5, 14
_GOLDEN = 0.6180339887498949  # its multiples spread evenly, with no random state to carry


class Leads(NamedTuple):
    """Holds one class's score minus each rival's, as weights on the units from `first` on."""

    first: int
    weights: Array
    bias: Array


@kernel
def descend(
    problem: Problem,
    scratch: Pass,
    leads: Leads,
    inputs: Array,
    least: Array,
    box: Array,
    first_column: int,
) -> None:
    """Fill in the least lead at each input. With the two ends of a `box`, lower that lead first.

    Then each input is changed in one column after another, until its lead is below 0 or stays.
    If the first input gets there, the others are left as they are.
    """
    count = len(problem.columns.kinds)
    for row in range(len(inputs)):
        least[row], idle = _lead_at(problem, scratch, leads, inputs[row]), 0
        for step in range(_SWEEPS * count if len(box) else 0):
            if min(least[row], least[0]) < 0 or idle == count:
                break
            column, before = (first_column + step) % count, least[row]
            least[row] = _best_value(
                problem, scratch, leads, inputs[row], before, box, column, step
            )
            idle = 1 if least[row] < before else idle + 1


@inner_kernel
def _best_value(
    problem: Problem,
    scratch: Pass,
    leads: Leads,
    point: Array,
    least: float,
    box: Array,
    column: int,
    step: int,
) -> float:
    """Give a column the value with the least lead, among its flags and some of its numbers."""
    columns = problem.columns
    start, end = columns.starts[column], columns.starts[column + 1]
    is_number, low, high = columns.kinds[column] != CATEGORY, box[0, start], box[1, start]
    best_unit, best_value = start, point[start]
    for unit in range(start + is_number, end):
        if point[unit] > 0:
            best_unit, best_value = unit, 1.0
    cuts = columns.tree_tests[column + 1] - columns.tree_tests[column]
    numbers = (
        (2 + min(cuts, _CUTS_TRIED) if cuts else _NUMBERS_TRIED) if low < high else low == high
    )
    for option in range(-numbers if is_number else 0, end - start - is_number):
        unit, value = start + is_number + option, 1.0
        if option < 0:
            unit, value = start, _number(columns, column, low, high, ~option, step)
        if (option < 0 or box[1, unit] > 0) and (unit != best_unit or value != best_value):
            _assign(point, start, end, unit, value)
            lead = _lead_at(problem, scratch, leads, point)
            if lead < least:
                least, best_unit, best_value = lead, unit, value
    _assign(point, start, end, best_unit, best_value)
    return least


@inner_kernel
def _number(columns: Columns, column: int, low: float, high: float, turn: int, step: int) -> float:
    """Return an end of a range, and at later turns a number in it or at a tree's threshold."""
    if turn < 2:
        return high if turn else low
    first, last = columns.tree_tests[column], columns.tree_tests[column + 1]
    while first < last and columns.thresholds[first] < low:
        first += 1
    while first < last and columns.thresholds[last - 1] >= high:
        last -= 1
    share = (turn + step * _CUTS_TRIED) * _GOLDEN % 1
    value = low + share * (high - low)
    if first < last:
        at = turn % (last - first) if last - first <= _CUTS_TRIED else int(share * (last - first))
        value = columns.thresholds[first + at]
    value = np.floor(value) if columns.kinds[column] == WHOLE else value
    return float(min(max(value, low), high))


@inner_kernel
def _assign(point: Array, start: int, end: int, unit: int, value: float) -> None:
    for other in range(start, end):
        point[other] = 0
    point[unit] = value


@inner_kernel
def _lead_at(problem: Problem, scratch: Pass, leads: Leads, point: Array) -> float:
    run_network(problem, scratch, point)
    least = np.inf
    for rival in range(len(leads.bias)):
        lead = leads.bias[rival]
        for at in range(leads.weights.shape[1]):
            lead += leads.weights[rival, at] * scratch.values[leads.first + at]
        least = min(least, lead)
    return least
