"""EC-DT (Nguyen, Kasmarik and Abbass 2020): a depth-first walk through a network's regions.

Once the earlier layers' signs are fixed, a unit is a plane in the input. If it cuts the region, the
walk takes the side above first, and saves the simplex table to come back for the other. It stops
after a given number of nodes, or where the simplex cannot decide, and returns the branches that are
still open.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Integers
from ...core.compiled import allocating_inner_kernel, inner_kernel, kernel, reordering_inner_kernel
from .problem import CUT_OFF, CUT_ON, NOISE, OFF, ON, Problem, Signs
from .simplex import THINNEST, UNDECIDED, YES, highest, rises

SPLIT = -1  # the label of a node that is not a leaf
ROOT = -1  # the slot of the first node
_CROSSING, _TOO_CLOSE = -1, -2  # in place of a sign
_MOST_ERROR = 1e-6  # of a plane, as a share of its weights
_LEVELS = 64
_TABLE_CELLS = 20_000_000


class Branch(NamedTuple):
    """Holds a subtree that is still to be grown: its slot, and the signs that lead to it.

    The children of node n have the slots 2n, above its plane, and 2n + 1. `is_close` says that
    floats could not decide the next step.
    """

    slot: int
    signs: Signs
    is_close: bool = False


class Part(NamedTuple):
    """Holds the nodes that one walk found, parents first, and the branches that it left open.

    A region may hold several classes. It is counted at its one leaf that took no choice's lower
    side.
    """

    slots: Integers
    labels: Integers  # a class, or SPLIT
    planes: Array  # over the free features, in their own units
    regions: int
    branches: list[Branch]


class _Stack(NamedTuple):
    """Holds the simplex's state by depth. The last level in use is current, and the others wait."""

    tables: Array
    tight: Integers
    bounds: Array  # low and high, around the region
    waiting: Integers  # node, position, choice, number of planes
    cuts: Array  # the plane of that node, in the unit cube


def walk(problem: Problem, signs: Signs, most_nodes: int) -> Part:
    """Return up to `most_nodes` of the subtree at `signs`."""
    size, positions = problem.first.shape[1] - 1, problem.starts[-2] + problem.most_choices
    room = 2 * size + positions + 2
    depth = int(np.clip(_TABLE_CELLS // ((size + 1) * room), 2, _LEVELS))
    stack = _Stack(
        np.empty((depth, size + 1, room)),
        np.empty((depth, size), np.int64),
        np.empty((depth, 2, size)),
        np.empty((depth, 4), np.int64),
        np.empty((depth, size + 1)),
    )
    path = np.zeros(positions, np.int8)
    path[: len(signs)] = signs
    nodes, planes = np.empty((most_nodes, 2), np.int64), np.zeros((most_nodes, size + 1))
    count, regions, level, slot, position, is_close = _walk(
        problem, stack, path, len(signs), nodes, planes
    )
    branches = [
        Branch(2 * node + 1, np.append(path[:at], np.int8(CUT_OFF)))
        for node, at, _, _ in stack.waiting[: max(level, 0)].tolist()
    ]
    if level >= 0:
        branches.append(Branch(slot, path[:position], is_close))
    slots, labels = nodes[:count].T.copy()
    return Part(slots, labels, planes[:count].copy(), regions, branches)


@kernel
def _walk(
    problem: Problem, stack: _Stack, signs: Signs, given: int, nodes: Integers, found: Array
) -> tuple[int, int, int, int, int, bool]:
    """Replay the first `given` signs and walk on, filling `nodes` and their planes `found`.

    Return the numbers of nodes and regions, the level, slot and position at which it stopped, and
    whether the simplex failed there. The level is -1 if the subtree is complete.
    """
    size, hidden, pivots = problem.first.shape[1] - 1, problem.starts[-2], problem.most_pivots
    forms, sizes = np.empty((problem.starts[-1], size + 1)), np.empty(problem.starts[-1])
    origins, planes = np.empty(problem.starts[-1]), _start(stack)
    used, count, regions, level, slot, position = 2 * size, 0, 0, 0, ROOT, 0
    choice, layer = 0 if len(problem.choices) else ~0, 0
    table, tight, bounds = stack.tables[0], stack.tight[0], stack.bounds[0]
    while True:
        if layer < len(problem.starts) - 1 and position == problem.starts[layer]:
            _fill_layer(problem, layer, signs, forms, sizes, origins)
            layer += 1
        if position >= given and (count == len(nodes) or level + 1 == len(stack.tables)):
            return count, regions, level, slot, position, False
        if position >= hidden and choice < 0:
            nodes[count, 0], nodes[count, 1] = slot, ~choice
            count += 1
            regions += not _has_lower_cut(signs, hidden, position)
            level -= 1
            if level < 0:
                return count, regions, level, slot, position, False
            table, tight, bounds = stack.tables[level], stack.tight[level], stack.bounds[level]
            node, position, choice, used = stack.waiting[level]
            slot = 2 * node + 1
            sign = CUT_OFF
            layer = np.searchsorted(problem.starts, position, "right")
            _copy(stack.cuts[level], 1.0, planes[used])
        else:
            one, other = position, -1
            if position >= hidden:
                one = hidden + problem.choices[choice, 0]
                other = hidden + problem.choices[choice, 1]
            error = _write_plane(forms, sizes, one, other, planes[used])
            ceiling = problem.ceiling - (error if problem.ceiling < 0 else 0.0)
            if position < given:
                sign = signs[position]
            elif error >= 1:
                sign = _sign_of_constant(planes[used, size], problem.ceiling)
            else:
                sign = _sign_by_bounds(planes[used], bounds, ceiling)
            if sign == _CROSSING:
                sign = _sign_by_simplex(table, tight, planes, used, pivots, ceiling)
            if sign == _TOO_CLOSE or (sign >= CUT_OFF and error > _MOST_ERROR):
                return count, regions, level, slot, max(position, given), True
            if sign == CUT_ON and position >= given:
                nodes[count, 0], nodes[count, 1] = slot, SPLIT
                _write_unscaled(problem, forms, origins, one, other, found[count])
                _copy(planes[used], 1.0, stack.cuts[level])
                _push(stack, level, count, position, choice, used)
                slot, count, level = 2 * count, count + 1, level + 1
                table = stack.tables[level]
                tight = stack.tight[level]
                bounds = stack.bounds[level]
        signs[position] = sign
        if position >= hidden:
            choice = problem.choices[choice, 3 - (sign & ON)]
        position += 1
        if sign >= CUT_OFF:
            _copy(planes[used], 1.0 if sign == CUT_ON else -1.0, planes[used])
            if rises(table, tight, planes, used, pivots, 0.0) != YES:
                return count, regions, level, slot, max(position, given), True
            used += 1
        # Tightening the box costs two linear programs a feature, and saves one for most units left.
        is_due = position == given or (sign >= CUT_OFF and position > given)
        if is_due and hidden - position > 5 * size:
            _tighten(table, tight, planes, used, pivots, bounds)


@allocating_inner_kernel
def _start(stack: _Stack) -> Array:
    """Put level 0 at the cube's lowest corner, and return the planes, filled with its faces."""
    _, rows, room = stack.tables.shape
    size, planes = rows - 1, np.zeros((room, rows))
    for axis in range(size):
        planes[axis, axis], planes[size + axis, axis], planes[size + axis, size] = 1, -1, 1
        stack.tight[0, axis], stack.bounds[0, 0, axis], stack.bounds[0, 1, axis] = axis, 0, 1
    for row in range(rows):
        for plane in range(2 * size):
            stack.tables[0, row, plane] = planes[plane, row]
    return planes


@reordering_inner_kernel
def _fill_layer(
    problem: Problem, layer: int, signs: Signs, forms: Array, sizes: Array, origins: Array
) -> None:
    """Write each unit of `layer` as a plane into `forms`, and its terms' magnitude into `sizes`.

    `origins` get its constant in the features' own units, which a wide box would round away.
    """
    start, end, width = problem.starts[layer], problem.starts[layer + 1], forms.shape[1]
    before = problem.starts[max(0, layer - 1)]
    for unit in range(start, end):
        for axis in range(width):
            forms[unit, axis] = 0 if layer else problem.first[unit, axis]
        forms[unit, -1] += problem.bias[unit] if layer else 0.0  # `first` includes its bias
        origins[unit] = problem.bias[unit] if layer else problem.origins[unit]
        sizes[unit] = max(abs(forms[unit, -1]), abs(origins[unit]))
    for source in range(before, start):
        if signs[source] & ON:
            magnitude = abs(origins[source])
            for axis in range(width):
                magnitude += abs(forms[source, axis])
            for unit in range(start, end):
                weight = problem.weights[unit, source - before]
                sizes[unit] += abs(weight) * magnitude
                origins[unit] += weight * origins[source]
                for axis in range(width):
                    forms[unit, axis] += weight * forms[source, axis]


@inner_kernel
def _write_plane(forms: Array, sizes: Array, one: int, other: int, plane: Array) -> float:
    """Write the scaled plane of unit `one` less unit `other`, and return its possible error.

    A negative `other` means none. If the weights are mere rounding error, the result is 1 and the
    plane is scaled so that this error is 1.
    """
    size, norm = len(plane) - 1, 0.0
    noise = NOISE * (sizes[one] + (sizes[other] if other >= 0 else 0))
    for axis in range(size + 1):
        plane[axis] = forms[one, axis] - (forms[other, axis] if other >= 0 else 0)
        norm += abs(plane[axis]) if axis < size else 0.0
    if norm == noise == 0:  # it is exactly 0 everywhere, and so not above 0
        plane[size] = -np.inf
        return 1.0
    _copy(plane, 1 / max(norm, noise), plane)
    return float(noise / max(norm, noise))


@inner_kernel
def _write_unscaled(
    problem: Problem, forms: Array, origins: Array, one: int, other: int, plane: Array
) -> None:
    """Write the plane of unit `one` less unit `other` in the features' own units."""
    for axis in range(len(plane) - 1):
        weight = forms[one, axis] - (forms[other, axis] if other >= 0 else 0)
        plane[axis] = weight / problem.widths[axis]
    plane[-1] = origins[one] - (origins[other] if other >= 0 else 0)


@inner_kernel
def _sign_of_constant(value: float, ceiling: float) -> int:
    """Return the sign of a plane whose slope and whose error are each at most 1."""
    return ON if value > 2 else OFF if value < -2 or ceiling > 0 else _TOO_CLOSE


@inner_kernel
def _sign_by_bounds(plane: Array, bounds: Array, ceiling: float) -> int:
    """Return the sign of a plane on the box `bounds`, or _CROSSING if that does not show it."""
    least = most = plane[-1]
    for axis in range(bounds.shape[1]):
        least += min(plane[axis] * bounds[0, axis], plane[axis] * bounds[1, axis])
        most += max(plane[axis] * bounds[0, axis], plane[axis] * bounds[1, axis])
    return OFF if most <= ceiling else ON if -least <= ceiling else _CROSSING


@inner_kernel
def _sign_by_simplex(
    table: Array, tight: Integers, planes: Array, used: int, most_pivots: int, ceiling: float
) -> int:
    """Return the sign of plane `used` in the region, leaving the plane as it was.

    The current vertex already shows one side, so the other side is tested first.
    """
    size, plane = len(tight), planes[used]
    value = plane[size]
    for axis in range(size):
        value += plane[axis] * table[size, axis]
    is_upward = value <= THINNEST
    for _ in range(2):
        _copy(plane, 1.0 if is_upward else -1.0, plane)
        answer = rises(table, tight, planes, used, most_pivots, ceiling)
        _copy(plane, 1.0 if is_upward else -1.0, plane)
        if answer != YES:
            return _TOO_CLOSE if answer == UNDECIDED else OFF if is_upward else ON
        is_upward = not is_upward
    return CUT_ON


@inner_kernel
def _tighten(
    table: Array, tight: Integers, planes: Array, used: int, most_pivots: int, bounds: Array
) -> None:
    """Set `bounds` to the region's bounding box."""
    for side in range(2):
        for axis in range(len(tight)):
            _copy(planes[axis], 2.0 * side - 1, planes[used])
            bounds[side, axis] = (2 * side - 1) * highest(table, tight, planes, used, most_pivots)


@inner_kernel
def _push(stack: _Stack, level: int, node: int, position: int, choice: int, used: int) -> None:
    """Record at `level` where to resume, and copy its simplex state to the next level."""
    waiting, tables = stack.waiting[level], stack.tables
    waiting[0], waiting[1], waiting[2], waiting[3] = node, position, choice, used
    for row in range(tables.shape[1]):
        for plane in range(used):
            tables[level + 1, row, plane] = tables[level, row, plane]
    for axis in range(stack.tight.shape[1]):
        stack.tight[level + 1, axis] = stack.tight[level, axis]
        for side in range(2):
            stack.bounds[level + 1, side, axis] = stack.bounds[level, side, axis]


@inner_kernel
def _has_lower_cut(signs: Signs, start: int, end: int) -> bool:
    """Return whether any sign from `start` up to `end` is CUT_OFF."""
    found = False
    for position in range(start, end):
        found |= signs[position] == CUT_OFF
    return found


@inner_kernel
def _copy(plane: Array, factor: float, target: Array) -> None:
    """Write `factor` times `plane` into `target`, which may be the same array."""
    for axis in range(len(plane)):
        target[axis] = factor * plane[axis]
