"""Packs the part of a network that can vary in a node, and multiplies batches by its weights.

In a narrow box most inputs are fixed and many ReLUs are off. Leaving those out makes the matrices
several times smaller.
"""

from ...core.arrays import Array
from ...core.compiled import inner_kernel, reordering_inner_kernel, unsigned
from ...core.lanes import WIDTH, filled, is_zero, load, store
from .arrays import CATEGORY, NONE, PRODUCT, RELU, Hidden, Node, Problem
from .workspace import Live, Work


@inner_kernel
def pack_inputs(problem: Problem, node: Node, live: Live) -> None:
    """Give a place to each possible unit of the columns that vary, and to the trees' outputs."""
    columns, count, varying = problem.columns, 0, 0
    for column in range(len(columns.kinds)):
        start, end = columns.starts[column], columns.starts[column + 1]
        is_number = columns.kinds[column] != CATEGORY
        has_numbers = is_number and node.low[start] <= node.high[start]
        options = has_numbers + (has_numbers and node.low[start] < node.high[start])
        for unit in range(start + is_number, end):
            options += node.high[unit] > 0
        varies = options > 1 or start == columns.ordered[0] or start == columns.ordered[1]
        for unit in range(start, end):
            is_possible = has_numbers if is_number and unit == start else node.high[unit] > 0
            live.places[unit], live.units[count] = count, unit
            live.fixed[unit] = node.high[unit] if is_possible and not varies else 0
            count += is_possible and varies
        live.columns[varying], varying = column, varying + varies
    live.varying[0] = varying
    for unit in range(columns.starts[-1], problem.hidden.start):
        live.places[unit], live.units[count], count = count, unit, count + 1
    live.places[problem.hidden.start], live.starts[count] = count, 0


@inner_kernel
def pack_layer(hidden: Hidden, node: Node, live: Live, layer: int) -> None:
    """Give a place and its weights to each unit of a layer, but for ReLUs that are constant.

    Twins and cut units stay, since a form can be about their sums.
    """
    count = live.places[hidden.layers[layer]]
    for unit in range(hidden.layers[layer], hidden.layers[layer + 1]):
        live.places[unit], live.units[count], live.fixed[unit] = count, unit, 0
        if is_dead(hidden, node, unit):
            continue
        live.starts[count + 1], varies = live.starts[count], True
        if hidden.is_sparse[layer]:
            varies = _pack_sparse(hidden, live, unit, count)
        elif hidden.functions[unit] != PRODUCT:
            varies = _pack_dense(hidden, live, unit, count)
        is_plain = hidden.twins[unit] == NONE and not node.cuts[unit]
        if varies or hidden.functions[unit] != RELU or not is_plain:
            count += 1
        else:
            node.sum_low[unit] = node.sum_high[unit] = live.bias[count]
            live.fixed[unit] = max(live.bias[count], 0.0)
    live.places[hidden.layers[layer + 1]] = count


@inner_kernel
def is_dead(hidden: Hidden, node: Node, unit: int) -> bool:
    """Tell whether a ReLU and any twin of it are off, with no cut to say so."""
    twin = unit if hidden.twins[unit] == NONE else hidden.twins[unit]
    is_off = max(node.sum_high[unit], node.sum_high[twin]) <= 0
    return bool(
        is_off and hidden.functions[unit] == RELU and node.cuts[unit] + node.cuts[twin] == 0
    )


@inner_kernel
def is_live(live: Live, unit: int) -> bool:
    return bool(live.places[unit] < live.places[unit + 1])


@inner_kernel
def places_of(hidden: Hidden, live: Live, layer: int) -> tuple[int, int]:
    """Return a layer's first place, and the one after its last."""
    return live.places[hidden.layers[layer]], live.places[hidden.layers[layer + 1]]


@inner_kernel
def source_at(hidden: Hidden, live: Live, layer: int, place: int, at: int) -> int:
    """Return the place that the packed weight `at` of a unit reads."""
    if hidden.is_sparse[layer]:
        return int(live.sources[at])
    return int(live.places[hidden.first[hidden.layers[layer]]] + at - live.starts[place])


@inner_kernel
def multiply(
    hidden: Hidden, work: Work, layer: int, rows: int, sources: Array, is_back: bool
) -> None:
    """Add the weighted `sources` to a layer's `on_sums`, or if `is_back` the other way round."""
    live, sums, unit = work.live, work.forms.on_sums, hidden.layers[layer]
    start, end = places_of(hidden, live, layer)
    weights = live.weights[live.starts[start] : live.starts[end]]
    work.spent[0] += rows * (len(weights) + 16 * (end - start))
    if not hidden.is_sparse[layer]:
        own = sums[start * rows : end * rows]
        read = sources[
            live.places[hidden.first[unit]] * rows : live.places[hidden.last[unit]] * rows
        ]
        _add_product(read if is_back else own, weights, own if is_back else read, rows, is_back)
        return
    for place in range(start, end):
        for row in range(0, rows, WIDTH):
            lanes = load(sums, place * rows + row)
            if is_back and is_zero(lanes):
                continue
            for at in range(unsigned(live.starts[place]), unsigned(live.starts[place + 1])):
                source = live.sources[at] * rows + row
                if is_back:
                    store(sources, source, load(sources, source) + live.weights[at] * lanes)
                else:
                    lanes += live.weights[at] * load(sources, source)
            store(sums, place * rows + row, lanes)


@inner_kernel
def fill(array: Array, start: int, end: int, value: float) -> None:
    for at in range(unsigned(start), unsigned(end)):
        array[at] = value


@inner_kernel
def _add_product(target: Array, matrix: Array, source: Array, rows: int, transposed: bool) -> None:
    """Add `matrix @ source` to `target`. All are flat, and the last two are batches of these rows.

    It makes four sums at a time, of which any past the end repeat the last. For batches this
    narrow, that is up to three times as fast as BLAS.
    """
    count, terms = len(target) // rows, len(source) // rows
    across, along = (1, count) if transposed else (terms, 1)
    for first in range(0, count, 4):
        left = count - 1 - first
        second, third, fourth = min(1, left) * across, min(2, left) * across, min(3, left) * across
        for row in range(0, rows, WIDTH):
            a = b = c = d = filled(0.0)
            at, to = first * across, first * rows + row
            for term in range(row, terms * rows, rows):
                lanes = load(source, term)
                a += matrix[unsigned(at)] * lanes
                b += matrix[unsigned(at + second)] * lanes
                c += matrix[unsigned(at + third)] * lanes
                d += matrix[unsigned(at + fourth)] * lanes
                at += along
            for _ in range(min(4, left + 1)):
                store(target, to, load(target, to) + a)
                a, b, c, to = b, c, d, to + rows


@reordering_inner_kernel
def _pack_dense(hidden: Hidden, live: Live, unit: int, place: int) -> bool:
    """Copy the weights on live units, and fold the others into the bias. Tell if any is not 0."""
    first, last = unsigned(hidden.first[unit]), unsigned(hidden.last[unit])
    shift, bias, largest = unsigned(hidden.offsets[unit]) - first, hidden.bias[unit], 0.0
    size, start, end = abs(bias), unsigned(live.places[first]), unsigned(live.places[last])
    for source in range(first, last):
        term = hidden.weights[shift + source] * live.fixed[source]
        bias, size = bias + term, size + abs(term)
    to = unsigned(live.starts[place]) - start
    for source in range(start, end):
        live.weights[to + source] = weight = hidden.weights[shift + unsigned(live.units[source])]
        largest += abs(weight)
    live.bias[place], live.bias_sizes[place], live.starts[place + 1] = bias, size, to + end
    return largest > 0


@inner_kernel
def _pack_sparse(hidden: Hidden, live: Live, unit: int, place: int) -> bool:
    """Do as `_pack_dense`, and note the place that each weight reads."""
    bias, size, to = hidden.bias[unit], abs(hidden.bias[unit]), live.starts[place]
    for at in range(hidden.offsets[unit], hidden.offsets[unit + 1]):
        source, weight = hidden.sources[at], hidden.weights[at]
        live.sources[to], live.weights[to] = live.places[source], weight
        to, term = to + is_live(live, source), weight * live.fixed[source]
        bias, size = bias + term, size + abs(term)
    live.bias[place], live.bias_sizes[place], live.starts[place + 1] = bias, size, to
    return bool(to > live.starts[place])
