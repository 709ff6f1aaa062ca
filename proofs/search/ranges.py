"""Narrows the range of each unit's sum, layer by layer, and draws the lines for that range."""

from ...core.compiled import inner_kernel, reordering_inner_kernel, unsigned
from .arrays import LINE, NONE, PRODUCT, RELU, Hidden, Node, Problem
from .bounds import ALWAYS_TWINS, TUNED, cleared, upper_bounds
from .log import is_on, keep_duals, note_range
from .packing import is_dead, is_live, pack_inputs, pack_layer, places_of, source_at
from .relaxation import (
    APART,
    GAP,
    LEAST,
    LOWER_SLOPE,
    MOST,
    TWIN_USE,
    enclose,
    enclose_product,
    enclose_twin_products,
    enclose_twins,
)
from .tuning import start_duals, step_duals
from .workspace import FREE_SLOPE, MULTIPLIER, NO_DUAL, ROWS, Live, Work

_LEAST_APART = 1e-9  # twins whose own lines are closer than this are enclosed one by one
_STEPS = 8  # of tuning a range


@inner_kernel
def tighten(problem: Problem, work: Work) -> bool:
    """Tighten the ranges that the node has inherited. Return false if the time ran out first."""
    hidden, node, live = problem.hidden, work.node, work.live
    pack_inputs(problem, node, live)
    work.choices.blame_starts[-1] = 0
    for layer in range(len(hidden.layers) - 1):
        unit = hidden.layers[layer]
        pack_layer(hidden, node, live, layer)
        if hidden.functions[unit] != PRODUCT:
            if hidden.first[unit] >= hidden.start:
                _bound_by_ends(hidden, node, live, layer)
            _bound_layer(problem, work, layer, 0, False)
            if node.is_tuned[0] and hidden.last[unit] > hidden.start:
                _bound_layer(problem, work, layer, _STEPS, False)
        if work.must_stop[0]:
            return False
        if _has_died(hidden, node, live, layer):
            pack_layer(hidden, node, live, layer)
        _enclose_layer(hidden, node, live, layer)
        if NONE < hidden.twins[unit] < unit:
            _enclose_twins(problem, work, layer)
    return True


@inner_kernel
def is_open(hidden: Hidden, node: Node, unit: int) -> bool:
    """Tell whether a unit is a ReLU whose sum may have either sign."""
    return bool(hidden.functions[unit] == RELU and node.sum_low[unit] < 0 < node.sum_high[unit])


@inner_kernel
def _bound_layer(problem: Problem, work: Work, layer: int, steps: int, of_twins: bool) -> None:
    """Bound a layer's sums from both sides in batches, or else their differences from twins'."""
    hidden, forms, count = problem.hidden, work.forms, 0
    start, end = places_of(hidden, work.live, layer)
    for place in range(start, end):
        unit = work.live.units[place]
        function = hidden.functions[unit]
        if of_twins:
            is_wanted = function == LINE or _apart(hidden, work.live, unit) > _LEAST_APART
        else:
            is_wanted = function != RELU or is_open(hidden, work.node, unit)
        if not (steps or of_twins):
            work.choices.blame_starts[unit] = NONE
        if is_wanted:
            forms.subjects[count] = forms.subjects[count + 1] = place
            count += 2
        if (count == ROWS or (count and place == end - 1)) and not work.must_stop[0]:
            if of_twins:
                _bound_differences(problem, work, layer, count)
            else:
                _bound_sums(problem, work, layer, count, steps)
        count %= ROWS


@inner_kernel
def _bound_sums(problem: Problem, work: Work, layer: int, count: int, steps: int) -> None:
    """Bound the subjects' sums from above in the even rows and from below in the odd ones."""
    hidden, node, live, forms = problem.hidden, work.node, work.live, work.forms
    for step in range(steps + 1):
        rows = cleared(problem, work, layer, count)
        if steps and not step and not start_duals(problem, work, layer, rows, False):
            return
        for row in range(0, count, 2):
            _load_sum(hidden, work, layer, rows, row)
        upper_bounds(problem, work, layer, rows, TUNED if steps else 0)
        if step < steps:
            step_duals(problem, work, layer, rows, step)
    for row in range(count):
        unit, bound = live.units[forms.subjects[row]], forms.bounds[row]
        if bound < (-node.sum_low[unit] if row % 2 else node.sum_high[unit]):
            (node.sum_low if row % 2 else node.sum_high)[unit] = -bound if row % 2 else bound
            if steps and is_on(work.log):
                keep_duals(hidden, work, layer, rows, row, NONE)
                note_range(hidden, work, unit, row % 2 == 0)
        if row % 2 and (hidden.functions[unit] != RELU or is_open(hidden, node, unit)):
            _keep_blame(work, unit, live.places[hidden.layers[layer]], rows, row - 1)


@inner_kernel
def _load_sum(hidden: Hidden, work: Work, layer: int, rows: int, row: int) -> None:
    """Make a form the sum of its subject, and the next form the opposite."""
    live, forms, place = work.live, work.forms, work.forms.subjects[row]
    forms.constants[row], forms.constants[row + 1] = live.bias[place], -live.bias[place]
    first, is_sparse, one = live.starts[place], hidden.is_sparse[layer], unsigned(1)
    to = unsigned(live.places[hidden.first[hidden.layers[layer]]] * rows + row)
    for at in range(unsigned(first), unsigned(live.starts[place + 1])):
        if is_sparse:
            to = unsigned(live.sources[at] * rows + row)
        weight = live.weights[at]
        forms.coefficients[to], forms.coefficients[to + one] = weight, -weight
        to += unsigned(rows)


@inner_kernel
def _keep_blame(work: Work, unit: int, places: int, rows: int, row: int) -> None:
    """Keep the slacks of a unit's two bounds for branching, if there is room."""
    blame, starts, slacks = work.choices.blame, work.choices.blame_starts, work.forms.slacks
    if starts[unit] == NONE and starts[-1] + places <= len(blame):
        starts[unit], starts[-1] = starts[-1], starts[-1] + places
    to, at = unsigned(starts[unit]), unsigned(row)
    for place in range(unsigned(places if starts[unit] != NONE else 0)):
        blame[to + place], at = slacks[at] + slacks[at + unsigned(1)], at + unsigned(rows)


@inner_kernel
def _bound_differences(problem: Problem, work: Work, layer: int, count: int) -> None:
    """Bound each subject's sum minus its twin's. Under an order, the sign is worth a second try."""
    node, live, forms = work.node, work.live, work.forms
    for attempt in range(1 if problem.columns.ordered[0] == NONE else 2):
        rows = cleared(problem, work, layer + 1, count)
        for row in range(count):
            place, sign = forms.subjects[row], -1.0 if row % 2 else 1.0
            twin = live.places[problem.hidden.twins[live.units[place]]]
            forms.on_sums[place * rows + row], forms.on_sums[twin * rows + row] = sign, -sign
        upper_bounds(problem, work, layer + 1, rows, ALWAYS_TWINS if attempt else 0)
        for row in range(0, count, 2):
            unit = live.units[forms.subjects[row]]
            node.difference_high[unit] = min(node.difference_high[unit], forms.bounds[row])
            node.difference_low[unit] = max(node.difference_low[unit], -forms.bounds[row + 1])


@reordering_inner_kernel
def _bound_by_ends(hidden: Hidden, node: Node, live: Live, layer: int) -> None:
    """Bound sums of hidden units by their own ends, which lines can miss by far."""
    start, end = places_of(hidden, live, layer)
    for place in range(start, end):
        low = high = live.bias[place]
        for at in range(live.starts[place], live.starts[place + 1]):
            source = unsigned(source_at(hidden, live, layer, place, at))
            weight = live.weights[unsigned(at)]
            one, other = weight * live.least[source], weight * live.most[source]
            low, high = low + min(one, other), high + max(one, other)
        unit = live.units[place]
        node.sum_low[unit] = max(node.sum_low[unit], low)
        node.sum_high[unit] = min(node.sum_high[unit], high)


@inner_kernel
def _has_died(hidden: Hidden, node: Node, live: Live, layer: int) -> bool:
    """Tell whether so many of a layer's units are now off that packing it again pays."""
    (start, end), dead = places_of(hidden, live, layer), 0
    for place in range(start, end):
        dead += is_dead(hidden, node, live.units[place])
    return 8 * dead > end - start


@inner_kernel
def _enclose_layer(hidden: Hidden, node: Node, live: Live, layer: int) -> None:
    start, end = places_of(hidden, live, layer)
    for place in range(start, end):
        unit, lines = live.units[place], live.lines
        if hidden.functions[unit] == PRODUCT:
            enclose_product(lines[hidden.first[unit]], lines[hidden.last[unit] - 1], lines[unit])
        else:
            low, high = node.sum_low[unit], node.sum_high[unit]
            enclose(hidden, unit, min(low, high), max(low, high), lines[unit])
        if node.lower_slopes[unit] == NONE:
            node.lower_slopes[unit] = lines[unit, LOWER_SLOPE]
        lines[unit, TWIN_USE] = APART
        live.least[place], live.most[place] = lines[unit, LEAST], lines[unit, MOST]
        freedom = FREE_SLOPE if is_open(hidden, node, unit) else NO_DUAL
        live.freedoms[place] = MULTIPLIER if node.cuts[unit] else freedom


@inner_kernel
def _enclose_twins(problem: Problem, work: Work, layer: int) -> None:
    hidden, node, live = problem.hidden, work.node, work.live
    is_product = hidden.functions[hidden.layers[layer]] == PRODUCT
    if not is_product:
        _bound_layer(problem, work, layer, 0, True)
    start, end = places_of(hidden, live, layer)
    for unit in live.units[start:end]:
        apart = _apart(hidden, live, unit)
        if apart > _LEAST_APART and is_product:
            enclose_twin_products(hidden, node, unit, apart, live.lines)
        elif apart > _LEAST_APART:
            enclose_twins(hidden, node, unit, apart, live.lines[unit])


@inner_kernel
def _apart(hidden: Hidden, live: Live, unit: int) -> float:
    """Return the gaps between the lines of a unit and of its twin, or 0 if that has no place."""
    twin = hidden.twins[unit]
    return float(live.lines[unit, GAP] + live.lines[twin, GAP] if is_live(live, twin) else 0)
