"""A small dense simplex that asks one thing: does a plane rise above 0 somewhere in a polytope?

The polytope is the unit cube and some cuts. `planes` lists them all, the cube's lower faces first,
and then the plane in question. `table[k, i]` writes plane i in terms of the planes that are `tight`
at the current vertex, and its last row has their values there. Either answer is checked against the
planes themselves, so drift in the table can only lead to doubt.
"""

import numpy as np
import numpy.typing as npt

from ...core.arrays import Array
from ...core.compiled import kernel, reordering_kernel

Indices = npt.NDArray[np.int64]

THINNEST = 1e-9
"""A plane, scaled so that its weights' sizes sum to 1, must rise by more than this to count."""
NO, YES, DOUBT = 0, 1, 2
_LEAST_PIVOT = 1e-11
_SLACK = 1e-11


@kernel
def rises(table: Array, tight: Indices, planes: Array, asked: int, most_pivots: int) -> int:
    """On YES the table stands at a vertex that shows it, so `asked` can stay as a cut."""
    size = len(tight)
    _climb(table, tight, planes, asked, THINNEST, most_pivots)
    if table[size, asked] > THINNEST:
        return YES if _is_witness(table[size, :size], planes, asked) else DOUBT
    return NO if _ceiling(table, tight, planes, asked) <= THINNEST else DOUBT


@kernel
def highest(table: Array, tight: Indices, planes: Array, asked: int, most_pivots: int) -> float:
    """An upper bound on the plane, which is tight unless the pivots run out."""
    _climb(table, tight, planes, asked, np.inf, most_pivots)
    return _ceiling(table, tight, planes, asked)


@reordering_kernel
def _climb(
    table: Array, tight: Indices, planes: Array, asked: int, enough: float, most_pivots: int
) -> None:
    size = len(tight)
    for row in range(size + 1):
        total = planes[asked, size] if row == size else 0.0
        for axis in range(size):
            total += planes[asked, axis] * table[row, axis]
        table[row, asked] = total
    for _ in range(most_pivots):
        loosened, steepest = -1, 1e-14
        for row in range(size):
            if table[row, asked] > steepest:
                loosened, steepest = row, table[row, asked]
        if loosened < 0 or table[size, asked] > enough:
            return
        blocking, nearest = -1, np.inf
        for plane in range(asked):
            fall = -table[loosened, plane]
            if fall > _LEAST_PIVOT and table[size, plane] < nearest * fall:
                blocking, nearest = plane, table[size, plane] / fall
        if blocking < 0:
            return
        _pivot(table, loosened, blocking, asked + 1)
        tight[loosened] = blocking


@kernel
def _pivot(table: Array, loosened: int, blocking: int, count: int) -> None:
    factor = 1 / table[loosened, blocking]
    for plane in range(count):
        table[loosened, plane] *= factor
    for row in range(len(table)):
        share = table[row, blocking]
        if row != loosened and share != 0:
            for plane in range(count):
                table[row, plane] -= share * table[loosened, plane]
            table[row, blocking] = 0


@reordering_kernel
def _is_witness(point: Array, planes: Array, asked: int) -> bool:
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


@reordering_kernel
def _ceiling(table: Array, tight: Indices, planes: Array, asked: int) -> float:
    """Weak duality: adding multiples of cuts never lowers the plane, and the cube bounds that."""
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
