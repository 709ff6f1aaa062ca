"""A small dense simplex that decides whether a plane rises above 0 somewhere in a polytope.

The polytope is the unit cube and some cuts. `planes` lists them all, the cube's lower faces first,
and then the plane in question, at the index `asked`. `table[k, i]` writes plane i in terms of the
planes that are `tight` at the current vertex, and its last row has their values there. Either
answer is checked against the planes themselves, so numerical drift in the table can only make the
answer UNDECIDED.
"""

import numpy as np

from ...core.arrays import Array, Integers
from ...core.compiled import inner_kernel, reordering_inner_kernel

THINNEST = 1e-9
"""How far from 0 a plane must be for floats to decide, once its weights' sizes sum to 1."""
NO, YES, UNDECIDED = 0, 1, 2
_LEAST_PIVOT = 1e-11
_SLACK = 1e-11


@inner_kernel
def rises(
    table: Array, tight: Integers, planes: Array, asked: int, most_pivots: int, ceiling: float
) -> int:
    """Return YES if plane `asked` exceeds THINNEST in the polytope, or NO if it is under `ceiling`.

    After YES the table is at a vertex where it does, so the plane can be kept as a cut.
    """
    size = len(tight)
    _maximise(table, tight, planes, asked, THINNEST, most_pivots)
    if table[size, asked] > THINNEST:
        return YES if _is_witness(table[size, :size], planes, asked) else UNDECIDED
    return NO if _dual_bound(table, tight, planes, asked) <= ceiling else UNDECIDED


@inner_kernel
def highest(table: Array, tight: Integers, planes: Array, asked: int, most_pivots: int) -> float:
    """Return an upper bound on plane `asked`, which is its maximum unless the pivots run out."""
    _maximise(table, tight, planes, asked, np.inf, most_pivots)
    return _dual_bound(table, tight, planes, asked)


@reordering_inner_kernel
def _maximise(
    table: Array, tight: Integers, planes: Array, asked: int, enough: float, most_pivots: int
) -> None:
    """Pivot until plane `asked` exceeds `enough` or is at its maximum, or the pivots run out."""
    size = len(tight)
    for row in range(size + 1):
        total = planes[asked, size] if row == size else 0.0
        for axis in range(size):
            total += planes[asked, axis] * table[row, axis]
        table[row, asked] = total
    for _ in range(most_pivots):
        released, steepest = -1, 1e-14
        for row in range(size):
            if table[row, asked] > steepest:
                released, steepest = row, table[row, asked]
        if released < 0 or table[size, asked] > enough:
            return
        blocking, nearest = -1, np.inf
        for plane in range(asked):
            fall = -table[released, plane]
            if fall > _LEAST_PIVOT and table[size, plane] < nearest * fall:
                blocking, nearest = plane, table[size, plane] / fall
        if blocking < 0:
            return
        _pivot(table, released, blocking, asked + 1)
        tight[released] = blocking


@inner_kernel
def _pivot(table: Array, released: int, blocking: int, count: int) -> None:
    """Make plane `blocking` tight in place of row `released`, in the first `count` columns."""
    factor = 1 / table[released, blocking]
    for plane in range(count):
        table[released, plane] *= factor
    for row in range(len(table)):
        share = table[row, blocking]
        if row != released and share != 0:
            for plane in range(count):
                table[row, plane] -= share * table[released, plane]
            table[row, blocking] = 0


@reordering_inner_kernel
def _is_witness(point: Array, planes: Array, asked: int) -> bool:
    """Return whether `point` lies in the polytope and plane `asked` is above 0 there."""
    size, value = len(point), 0.0
    for axis in range(size):
        if not -_SLACK <= point[axis] <= 1 + _SLACK:
            return False
    for plane in range(2 * size, asked + 1):
        value = planes[plane, size]
        for axis in range(size):
            value += planes[plane, axis] * point[axis]
        if value < -_SLACK:
            return False
    return value > THINNEST / 2


@reordering_inner_kernel
def _dual_bound(table: Array, tight: Integers, planes: Array, asked: int) -> float:
    """Return an upper bound on plane `asked`, by weak duality.

    Adding non-negative multiples of cuts never lowers the plane, and the cube bounds the sum.
    """
    size, total = len(tight), planes[len(planes) - 1]  # the last row is scratch
    for axis in range(size + 1):
        total[axis] = planes[asked, axis]
    for row in range(size):
        if tight[row] >= 2 * size and table[row, asked] < 0:
            for axis in range(size + 1):
                total[axis] -= table[row, asked] * planes[tight[row], axis]
    bound = total[size]
    for axis in range(size):
        bound += max(total[axis], 0.0)
    return float(bound)
