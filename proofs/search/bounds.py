"""Bounds a linear form over the units by substituting lines for them, back to the input.

That is CROWN (Zhang and others 2018). Where two copies of a network meet with opposite signs, the
difference of twin units is enclosed as one (ReluDiff: Paulsen, Wang and Wang 2020).
"""

import numpy as np

from ...core.arrays import Array
from ...core.compiled import inner_kernel, reordering_inner_kernel
from .arrays import LINE, NONE, PRODUCT, RELU, Hidden, Node, Pass, Problem
from .boxes import extremes, maximise
from .relaxation import (
    APART,
    GAP,
    LEAST,
    LOWER_OFFSET,
    LOWER_SLOPE,
    MOST,
    TOGETHER,
    TWIN_LINES,
    TWIN_USE,
    UPPER_OFFSET,
    UPPER_SLOPE,
    activate,
    enclose,
    enclose_product,
    enclose_twin_products,
    enclose_twins,
)
from .trees import bound_trees, run_trees

TUNED, ALWAYS_TWINS = 1, 2
"""Flags: use the node's own lower slopes, and enclose twins as one even where that looks looser."""
_LEAST_APART = 1e-9  # twins whose own lines are closer than this are enclosed one by one


@inner_kernel
def upper_bound(
    problem: Problem, node: Node, scratch: Pass, top: int, constant: float, flags: int
) -> tuple[float, float, float]:
    """Bound the form in `scratch`, which involves no unit from `top` on, and clear it.

    Return the bound, the offset of the linear bound whose slopes are left in the inputs'
    coefficients, and the size of the terms that were added up.
    """
    hidden, coefficients, size = problem.hidden, scratch.coefficients, abs(constant)
    looseness = 0.0
    for unit in range(top - 1, hidden.start - 1, -1):
        coefficient, slope = coefficients[unit], scratch.on_sums[unit]
        scratch.relaxed[unit] = coefficient
        if coefficient == 0 and slope == 0:
            continue
        twin, offset = hidden.twins[unit], 0.0
        if NONE < twin < unit and coefficient * coefficients[twin] < 0:
            offset = _replace_twins(hidden, scratch, unit, flags)
            coefficient, slope = coefficients[unit], scratch.on_sums[unit]
        if hidden.functions[unit] == PRODUCT:
            coefficients[hidden.first[unit]] += coefficient * scratch.lines[unit, LOWER_SLOPE]
            coefficients[hidden.last[unit] - 1] += coefficient * scratch.lines[unit, UPPER_SLOPE]
            offset += (
                coefficient * scratch.lines[unit, UPPER_OFFSET if coefficient > 0 else LOWER_OFFSET]
            )
        elif coefficient > 0:
            slope += coefficient * scratch.lines[unit, UPPER_SLOPE]
            offset += coefficient * scratch.lines[unit, UPPER_OFFSET]
        elif flags & TUNED and is_unstable(hidden, node, unit):
            slope += coefficient * node.lower_slopes[unit]
        else:
            slope += coefficient * scratch.lines[unit, LOWER_SLOPE]
            offset += coefficient * scratch.lines[unit, LOWER_OFFSET]
        coefficients[unit] = scratch.on_sums[unit] = 0
        constant += offset + slope * hidden.bias[unit]
        size, looseness = size + abs(slope * hidden.bias[unit]), looseness + abs(offset)
        if slope != 0:
            _add_weights(hidden, unit, slope, coefficients)
    inputs = problem.columns.starts[-1]
    if inputs < hidden.start:
        total, terms = bound_trees(problem.trees, scratch, inputs)
        constant, size = constant + total, size + terms
    total, terms = maximise(problem.columns, node, coefficients, scratch.point)
    scratch.looseness[0] = looseness
    return constant + total, constant, size + looseness + terms


@inner_kernel
def clear(problem: Problem, scratch: Pass) -> None:
    """Clear what the last bound has left in the coefficients."""
    for unit in range(problem.hidden.start):
        scratch.coefficients[unit] = 0


@inner_kernel
def is_unstable(hidden: Hidden, node: Node, unit: int) -> bool:
    """Tell whether a unit is a ReLU whose sum may have either sign."""
    return bool(hidden.functions[unit] == RELU and node.sum_low[unit] < 0 < node.sum_high[unit])


@inner_kernel
def tighten(problem: Problem, node: Node, scratch: Pass) -> None:
    """Tighten the bounds that the node has inherited for each unit's sum, and enclose the units."""
    hidden, lines = problem.hidden, scratch.lines
    for unit in range(hidden.start, len(hidden.bias)):
        function, twin = hidden.functions[unit], hidden.twins[unit]
        if function == PRODUCT:
            _enclose_product(problem, scratch, unit)
        else:
            if function != RELU or is_unstable(hidden, node, unit):
                _bound_sum(problem, node, scratch, unit)
            if function != RELU and hidden.first[unit] >= hidden.start:
                _bound_by_ends(hidden, node, scratch, unit)
            low, high = node.sum_low[unit], node.sum_high[unit]
            enclose(hidden, unit, min(low, high), max(low, high), lines[unit])
            if node.lower_slopes[unit] == NONE:
                node.lower_slopes[unit] = lines[unit, LOWER_SLOPE]
        lines[unit, TWIN_USE] = APART
        if not NONE < twin < unit:
            continue
        apart = lines[unit, GAP] + lines[twin, GAP]
        is_loose = apart > _LEAST_APART
        if function == LINE or (is_loose and function != PRODUCT):
            _bound_difference(problem, node, scratch, unit)
        if is_loose and function == PRODUCT:
            enclose_twin_products(hidden, node, unit, apart, lines)
        elif is_loose:
            enclose_twins(hidden, node, unit, apart, lines[unit])


@inner_kernel
def run_network(problem: Problem, scratch: Pass, point: Array) -> None:
    """Fill in the value of every unit at an input."""
    hidden, values = problem.hidden, scratch.values
    for unit in range(len(point)):
        values[unit] = point[unit]
    for _ in range(hidden.passes):
        run_trees(problem.columns, problem.trees, values)
        for unit in range(hidden.start, len(hidden.bias)):
            if hidden.functions[unit] == PRODUCT:
                values[unit] = values[hidden.first[unit]] * values[hidden.last[unit] - 1]
            else:
                values[unit] = activate(hidden, unit, _sum_of(hidden, unit, values))
        for at in range(hidden.tested.shape[1]):
            values[hidden.tested[0, at]] = values[hidden.tested[1, at]]


@inner_kernel
def tune_slopes(problem: Problem, node: Node, scratch: Pass, rate: float) -> bool:
    """Step each lower slope down the last bound's gradient. Tell whether there was any to tune.

    That gradient is the unit's coefficient times its sum in the relaxed network at the best input.
    """
    hidden, values, is_tuned = problem.hidden, scratch.values, False
    for unit in range(len(scratch.point)):
        values[unit] = scratch.point[unit]
    run_trees(problem.columns, problem.trees, values)
    for unit in range(hidden.start, len(hidden.bias)):
        lines, coefficient = scratch.lines[unit], scratch.relaxed[unit]
        if hidden.functions[unit] == RELU and node.sum_high[unit] <= 0:
            values[unit] = 0
            continue
        if hidden.functions[unit] == PRODUCT:
            values[unit] = (
                lines[LOWER_SLOPE] * values[hidden.first[unit]]
                + lines[UPPER_SLOPE] * values[hidden.last[unit] - 1]
            )
            values[unit] += lines[UPPER_OFFSET if coefficient >= 0 else LOWER_OFFSET]
            continue
        total = _sum_of(hidden, unit, values)
        if coefficient >= 0:
            values[unit] = lines[UPPER_SLOPE] * total + lines[UPPER_OFFSET]
        elif is_unstable(hidden, node, unit):
            slope, reach = node.lower_slopes[unit], node.sum_high[unit] - node.sum_low[unit]
            values[unit] = slope * total
            moved = min(max(slope + rate * total / reach, 0.0), 1.0)
            node.lower_slopes[unit] = np.rint(100 * moved) / 100  # a certificate has percents
            is_tuned |= node.lower_slopes[unit] != slope
        else:
            values[unit] = lines[LOWER_SLOPE] * total + lines[LOWER_OFFSET]
    return is_tuned


@inner_kernel
def _bound_sum(problem: Problem, node: Node, scratch: Pass, unit: int) -> None:
    """Bound a unit's sum from above and below. A ReLU that turns out stable needs only one."""
    hidden, columns = problem.hidden, problem.columns
    for column in range(len(columns.kinds)):
        scratch.spreads[unit, column] = 0
    sign = -1.0 if node.sum_low[unit] + node.sum_high[unit] > 0 else 1.0  # the end nearer to 0
    for _ in range(2):
        clear(problem, scratch)
        _add_weights(hidden, unit, sign, scratch.coefficients)
        bound = upper_bound(problem, node, scratch, hidden.last[unit], sign * hidden.bias[unit], 0)[
            0
        ]
        if sign > 0:
            node.sum_high[unit] = min(node.sum_high[unit], bound)
        else:
            node.sum_low[unit] = max(node.sum_low[unit], -bound)
        is_bounded = node.sum_high[unit] - node.sum_low[unit] < np.inf
        if hidden.functions[unit] == RELU and is_bounded and not is_unstable(hidden, node, unit):
            return
        for column in range(len(columns.kinds)):
            least, most = extremes(columns, node, scratch.coefficients, column)
            scratch.spreads[unit, column] += most - least
        sign = -sign


@inner_kernel
def _bound_by_ends(hidden: Hidden, node: Node, scratch: Pass, unit: int) -> None:
    """Bound a sum of hidden units by their own ends, which lines can miss by far."""
    low = high = hidden.bias[unit]
    for at in range(hidden.last[unit] - hidden.first[unit]):
        weight, ends = (
            hidden.weights[hidden.offsets[unit] + at],
            scratch.lines[hidden.first[unit] + at],
        )
        low += weight * ends[LEAST if weight > 0 else MOST]
        high += weight * ends[MOST if weight > 0 else LEAST]
    node.sum_low[unit], node.sum_high[unit] = (
        max(node.sum_low[unit], low),
        min(node.sum_high[unit], high),
    )


@inner_kernel
def _enclose_product(problem: Problem, scratch: Pass, unit: int) -> None:
    """Draw a product's planes. A column moves it by as much as it moves either factor's range."""
    one, other, lines = problem.hidden.first[unit], problem.hidden.last[unit] - 1, scratch.lines
    enclose_product(lines[one], lines[other], lines[unit])
    for column in range(len(problem.columns.kinds)):
        scratch.spreads[unit, column] = scratch.spreads[one, column] * (
            lines[other, MOST] - lines[other, LEAST]
        ) + scratch.spreads[other, column] * (lines[one, MOST] - lines[one, LEAST])


@inner_kernel
def _bound_difference(problem: Problem, node: Node, scratch: Pass, unit: int) -> None:
    """Bound a unit's sum minus its twin's. Under an order, its sign is worth a second try."""
    twin = problem.hidden.twins[unit]
    for attempt in range(2 if problem.columns.ordered[0] == NONE else 4):
        sign = 1.0 if attempt % 2 else -1.0
        clear(problem, scratch)
        scratch.on_sums[unit], scratch.on_sums[twin] = sign, -sign
        bound = upper_bound(
            problem, node, scratch, unit + 1, 0.0, ALWAYS_TWINS if attempt > 1 else 0
        )[0]
        if sign > 0:
            node.difference_high[unit] = min(node.difference_high[unit], bound)
        else:
            node.difference_low[unit] = max(node.difference_low[unit], -bound)


@inner_kernel
def _replace_twins(hidden: Hidden, scratch: Pass, unit: int, flags: int) -> float:
    """Replace the multiple of a unit minus its twin that the form holds. Return its offset."""
    twin, coefficients, lines = hidden.twins[unit], scratch.coefficients, scratch.lines[unit]
    if lines[TWIN_USE] == APART or (lines[TWIN_USE] != TOGETHER and not flags & ALWAYS_TWINS):
        return 0.0
    is_smaller = abs(coefficients[unit]) < abs(coefficients[twin])
    shared = coefficients[unit] if is_smaller else -coefficients[twin]
    line = TWIN_LINES + (UPPER_SLOPE if shared > 0 else LOWER_SLOPE)
    coefficients[unit] -= shared
    coefficients[twin] += shared
    scratch.on_sums[unit] += shared * lines[line]
    scratch.on_sums[twin] -= shared * lines[line]
    return float(shared * lines[line + 1])


@inner_kernel
def _add_weights(hidden: Hidden, unit: int, factor: float, coefficients: Array) -> None:
    first = hidden.first[unit]
    _add_multiple(
        coefficients, first, hidden.weights, hidden.offsets[unit], hidden.last[unit] - first, factor
    )


@inner_kernel
def _add_multiple(
    target: Array, at: int, source: Array, start: int, count: int, factor: float
) -> None:
    # Unsigned indices need no test for a negative one, which lets the loop be vectorised.
    for step in range(np.uint64(count)):
        target[np.uint64(at) + step] += factor * source[np.uint64(start) + step]


@inner_kernel
def _sum_of(hidden: Hidden, unit: int, values: Array) -> float:
    # The loop stands apart, since a call copies every field of `hidden` unless it is inlined.
    first = hidden.first[unit]
    total = _dot(values, first, hidden.weights, hidden.offsets[unit], hidden.last[unit] - first)
    return float(total + hidden.bias[unit])


@reordering_inner_kernel
def _dot(values: Array, at: int, weights: Array, start: int, count: int) -> float:
    total = 0.0
    for step in range(np.uint64(count)):
        total += values[np.uint64(at) + step] * weights[np.uint64(start) + step]
    return total
