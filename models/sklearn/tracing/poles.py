"""Divisions and logarithms of a whole column that may be 0, which the function then guards.

Between 0 and 1 such a column has no values, so all results are bounded but that at 0 itself.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ....logic.features import is_whole
from ...symbolic.chaining import applied
from ...symbolic.elements import Scaled
from ...symbolic.piecewise import Piecewise

_TINY = 2.0**-60


@dataclass(frozen=True, eq=False)
class Patched:
    """Stands for `at_zero` where the whole column `root` is 0, and for `elsewhere` otherwise."""

    root: Piecewise
    at_zero: Any
    elsewhere: Any

    @property
    def dtype(self) -> Any:
        return np.result_type(*(getattr(x, "dtype", x) for x in (self.at_zero, self.elsewhere)))


def root_of(chain: Piecewise) -> Piecewise:
    while chain.step:
        chain = next(each for each in chain.operands if isinstance(each, Piecewise))
    return chain


def nears_zero(x: Any) -> bool:
    """Tell whether a chain starts at a whole column that may be 0, and comes close to 0 there."""
    if not isinstance(x, Piecewise) or not isinstance(column := x.root.element, Scaled):
        return False
    is_plain = (column.slope, column.offset, column.inner) == (1, 0, None)
    feature, (low, high) = x.root.builder.inputs.features[column.column], x.root.ends
    if not (is_plain and is_whole(feature) and low <= 0 <= high) or column.when_missing % 1 > 0:
        return False
    return bool(abs(x.exact(np.array([_TINY]))[0]) < np.sqrt(_TINY))


def without_fractions(x: Piecewise) -> Piecewise:
    """Return a chain that is the same on whole numbers, and level from 1 and from -1 up to 0."""
    root, number = root_of(x), x.root.dtype.type
    for end, (low, high) in ((1.0, (0, 1)), (-1.0, (-1, 0))):
        sides = applied(np.greater, root, number(low)), applied(np.less, root, number(high))
        x = applied(np.where, applied(np.logical_and, *sides), x.exact(np.array([end]))[0], x)
    return x


def part(column: Any, root: Piecewise, *, at_zero: bool) -> Any:
    """Return what a column is where the root is 0, or where it is not."""
    if isinstance(column, Patched) and column.root is root:
        return column.at_zero if at_zero else column.elsewhere
    if at_zero and isinstance(column, Piecewise) and column.root is root.root:
        return column.exact(np.zeros(1))[0]
    return column
