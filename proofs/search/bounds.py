"""Bounds a batch of linear forms over the units by substituting lines, back to the input.

That is CROWN (Zhang and others 2018). Where two copies of a network meet with opposite signs, the
difference of twin units is enclosed as one (ReluDiff: Paulsen, Wang and Wang 2020).
"""

import numpy as np

from ...core.compiled import inner_kernel, signed, unsigned
from ...core.lanes import WIDTH, Lanes, filled, if_positive, larger, load, smaller, store
from .arrays import CATEGORY, NONE, PRODUCT, RELU, Hidden, Problem
from .packing import fill, multiply, places_of
from .relaxation import (
    APART,
    GAP,
    LOWER_OFFSET,
    LOWER_SLOPE,
    TOGETHER,
    TWIN_LINES,
    TWIN_USE,
    UPPER_OFFSET,
    UPPER_SLOPE,
)
from .trees import bound_trees
from .workspace import FREE_SLOPE, MULTIPLIER, ROWS, Forms, Work

TUNED, ALWAYS_TWINS = 1, 2
"""Flags: use the forms' duals, and enclose twins as one even where that looks looser."""


@inner_kernel
def cleared(problem: Problem, work: Work, layers: int, count: int) -> int:
    """Make `count` forms that are 0 and involve only so many layers. Return the rows they take."""
    forms, rows = work.forms, (count + WIDTH - 1) // WIDTH * WIDTH
    end = work.live.places[problem.hidden.layers[layers]] * rows
    fill(forms.coefficients, 0, end, 0.0)
    fill(forms.on_sums, work.live.places[problem.hidden.start] * rows, end, 0.0)
    fill(forms.constants, 0, ROWS, 0.0)
    fill(forms.sizes, 0, ROWS, 0.0)
    return rows


@inner_kernel
def add_term(work: Work, rows: int, row: int, unit: int, weight: float) -> None:
    """Add a multiple of a unit's value to a form."""
    live, forms = work.live, work.forms
    if live.places[unit] < live.places[unit + 1]:
        forms.coefficients[live.places[unit] * rows + row] += weight
    forms.constants[row] += weight * live.fixed[unit]
    forms.sizes[row] += abs(weight * live.fixed[unit])


@inner_kernel
def upper_bounds(problem: Problem, work: Work, layers: int, rows: int, flags: int) -> None:
    """Bound the forms, and leave the slopes of their linear bounds in the inputs' coefficients."""
    hidden, forms = problem.hidden, work.forms
    for row in range(0, rows, WIDTH):
        store(forms.sizes, row, load(forms.sizes, row) + abs(load(forms.constants, row)))
        store(forms.looseness, row, filled(0.0))
    for layer in range(layers - 1, -1, -1):
        unit = hidden.layers[layer]
        if NONE < hidden.twins[unit] < unit:
            _replace_twins(hidden, work, layer, rows, flags)
        if hidden.functions[unit] == PRODUCT:
            _replace_products(hidden, work, layer, rows)
        else:
            _replace_curves(hidden, work, layer, rows, flags)
            multiply(hidden, work, layer, rows, forms.coefficients, True)
    for row in range(rows if len(problem.trees.roots) else 0):
        bound_trees(problem, work, rows, row)
    maximise(problem, work, rows)


@inner_kernel
def cut_ends(hidden: Hidden, work: Work, unit: int) -> tuple[float, float]:
    """Return the numbers that a cut unit's sum is known not to fall below, and not to pass."""
    if hidden.functions[unit] == RELU:
        return 0.0, 0.0
    return work.node.sum_low[unit], work.node.sum_high[unit]


@inner_kernel
def maximise(problem: Problem, work: Work, rows: int) -> None:
    """Bound each form over the inputs in the node's box, and put its best input in `values`."""
    columns, node, live, forms = problem.columns, work.node, work.live, work.forms
    for row in range(0, rows, WIDTH):
        for column in live.columns[: live.varying[0]]:
            start = columns.starts[column]
            first, end = live.places[start], live.places[columns.starts[column + 1]]
            is_number = columns.kinds[column] != CATEGORY and first < live.places[start + 1]
            least, most, best, at = (
                filled(np.inf),
                filled(-np.inf),
                filled(first),
                first * rows + row,
            )
            if is_number:
                low, high, slopes = node.low[start], node.high[start], load(forms.coefficients, at)
                value = if_positive(slopes, high, if_positive(-slopes, low, low / 2 + high / 2))
                store(forms.values, at, value)
                if low <= high:
                    least, most = smaller(slopes * low, slopes * high), slopes * value
            for place in range(first + is_number, end):
                if node.high[live.units[place]] > 0:
                    slopes = load(forms.coefficients, place * rows + row)
                    best = if_positive(slopes - most, place, best)
                    least, most = smaller(least, slopes), larger(most, slopes)
            for place in range(first, end if first + is_number < end else first):
                own = load(forms.values, at) if is_number and place == first else filled(1.0)
                store(forms.values, place * rows + row, if_positive(abs(best - place), 0.0, own))
                store(forms.slacks, place * rows + row, filled(0.0))
            store(forms.slacks, at, most - least)
        if columns.ordered[0] != NONE:
            _keep_order(problem, work, rows, row)
        total, size = (
            load(forms.constants, row),
            load(forms.sizes, row) + load(forms.looseness, row),
        )
        for at in range(row, live.places[columns.starts[-1]] * rows, rows):
            term = load(forms.coefficients, at) * load(forms.values, at)
            total, size = total + term, size + abs(term)
        store(forms.bounds, row, total)
        store(forms.sizes, row, size)
    work.spent[0] += 16 * rows * live.places[columns.starts[-1]]


@inner_kernel
def _keep_order(problem: Problem, work: Work, rows: int, row: int) -> None:
    """Where the best inputs of an ordered pair are not in order, the best is where they meet."""
    columns, node, forms, step = problem.columns, work.node, work.forms, problem.columns.least_step
    lower, upper = columns.ordered[0], columns.ordered[1]
    one, other = work.live.places[lower] * rows + row, work.live.places[upper] * rows + row
    excess = load(forms.values, one) + step - load(forms.values, other)
    met = if_positive(
        load(forms.coefficients, one) + load(forms.coefficients, other),
        min(node.high[lower], node.high[upper] - step),
        max(node.low[lower], node.low[upper] - step),
    )
    store(forms.values, one, if_positive(excess, met, load(forms.values, one)))
    store(forms.values, other, if_positive(excess, met + step, load(forms.values, other)))


@inner_kernel
def _replace_curves(hidden: Hidden, work: Work, layer: int, rows: int, flags: int) -> None:
    """Turn the coefficients on a layer's values into those on its sums."""
    live, forms = work.live, work.forms
    (start, end), has_twins = (
        places_of(hidden, live, layer),
        hidden.twins[hidden.layers[layer]] >= 0,
    )
    for row in range(0, rows, WIDTH):
        constant, size, looseness = filled(0.0), filled(0.0), filled(0.0)
        for place in range(unsigned(start), unsigned(end)):
            unit, at = unsigned(live.units[place]), signed(place) * rows + row
            own, slope = load(forms.coefficients, at), load(forms.on_sums, at)
            lower, lines = filled(live.lines[unit, LOWER_SLOPE]), live.lines[unit]
            if flags & TUNED and live.freedoms[place] == FREE_SLOPE:
                lower = load(forms.duals, at)
            elif flags & TUNED and live.freedoms[place] == MULTIPLIER:
                dual, (low, high) = load(forms.duals, at), cut_ends(hidden, work, unit)
                term = dual * if_positive(dual, low, high)
                slope, constant, size = slope + dual, constant - term, size + abs(term)
            slope += own * if_positive(own, lines[UPPER_SLOPE], lower)
            offset = own * if_positive(own, lines[UPPER_OFFSET], lines[LOWER_OFFSET])
            constant += offset + slope * live.bias[place]
            size, looseness = size + abs(slope) * live.bias_sizes[place], looseness + abs(offset)
            store(forms.on_sums, at, slope)
            slack = abs(own) * lines[GAP]
            store(forms.slacks, at, slack + load(forms.slacks, at) if has_twins else slack)
        _add_up(forms, row, constant, looseness)
        store(forms.sizes, row, load(forms.sizes, row) + size)


@inner_kernel
def _replace_products(hidden: Hidden, work: Work, layer: int, rows: int) -> None:
    """Turn the coefficients on a layer of products into those on their factors."""
    live, forms = work.live, work.forms
    for unit in range(hidden.layers[layer], hidden.layers[layer + 1]):
        lines = live.lines[unit]
        for row in range(0, rows, WIDTH):
            own = load(forms.coefficients, live.places[unit] * rows + row)
            one = live.places[hidden.first[unit]] * rows + row
            other = live.places[hidden.last[unit] - 1] * rows + row
            store(forms.coefficients, one, load(forms.coefficients, one) + own * lines[LOWER_SLOPE])
            store(
                forms.coefficients,
                other,
                load(forms.coefficients, other) + own * lines[UPPER_SLOPE],
            )
            offset = own * if_positive(own, lines[UPPER_OFFSET], lines[LOWER_OFFSET])
            _add_up(forms, row, offset, abs(offset))
            at, slack = live.places[unit] * rows + row, abs(own) * lines[GAP]
            store(
                forms.slacks,
                at,
                slack + load(forms.slacks, at) if hidden.twins[unit] >= 0 else slack,
            )


@inner_kernel
def _replace_twins(hidden: Hidden, work: Work, layer: int, rows: int, flags: int) -> None:
    """Replace the multiple of each unit minus its twin that the forms hold.

    That starts the slacks of both layers, since these lines too get closer as ranges narrow.
    """
    live, forms = work.live, work.forms
    start, end = places_of(hidden, live, layer)
    fill(forms.slacks, live.places[hidden.layers[layer - 1]] * rows, end * rows, 0.0)
    for place in range(start, end):
        unit = live.units[place]
        use, lines = live.lines[unit, TWIN_USE], live.lines[unit, TWIN_LINES:]
        if use == APART or (use != TOGETHER and not flags & ALWAYS_TWINS):
            continue
        for row in range(0, rows, WIDTH):
            at, twin = place * rows + row, live.places[hidden.twins[unit]] * rows + row
            own, other = load(forms.coefficients, at), load(forms.coefficients, twin)
            shared = if_positive(-own * other, if_positive(abs(other) - abs(own), own, -other), 0.0)
            slope = shared * if_positive(shared, lines[UPPER_SLOPE], lines[LOWER_SLOPE])
            offset = shared * if_positive(shared, lines[UPPER_OFFSET], lines[LOWER_OFFSET])
            store(forms.coefficients, at, own - shared)
            store(forms.coefficients, twin, other + shared)
            store(forms.on_sums, at, load(forms.on_sums, at) + slope)
            store(forms.on_sums, twin, load(forms.on_sums, twin) - slope)
            store(forms.slacks, at, abs(shared) * live.lines[unit, GAP])
            store(forms.slacks, twin, abs(shared) * live.lines[hidden.twins[unit], GAP])
            _add_up(forms, row, offset, abs(offset))


@inner_kernel
def _add_up(forms: Forms, row: int, constant: Lanes, looseness: Lanes) -> None:
    store(forms.constants, row, load(forms.constants, row) + constant)
    store(forms.looseness, row, load(forms.looseness, row) + looseness)
