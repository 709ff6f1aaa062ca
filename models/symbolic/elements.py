"""The symbols that stand for the elements of a tensor. Any other element is a constant."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import numpy.typing as npt
from scipy.sparse import csr_array, issparse, vstack

from ...core.arrays import Array, Indices
from ..matrices import Matrix, dense

Values = npt.NDArray[Any]
Element = Any
"""An `Affine`, a `Scaled`, a `Gappy`, a `Lookup` or a constant."""
STATES_AT_A_TIME = 256
_MOST_LISTED = 256  # outputs of an encoder, beyond which their zeros are left out


@dataclass(frozen=True, eq=False)
class Affine:
    """Stands for `units[sources] @ weights + bias`. The sources are sorted and distinct.

    The run-time's own value is at most `rounding` machine epsilons away. `is_cast` says that its
    last step was a cast to float32, which a tree's test can then follow.
    """

    sources: Indices
    weights: Array
    bias: float
    rounding: float = 0.0
    is_cast: bool = False


@dataclass(frozen=True, eq=False)
class Scaled:
    """Stands for `slope * x + offset` of one numeric column, or `when_missing` in its gaps.

    `exact` computes the same from the column's values with the run-time's own rounding, which
    matters where the result is compared or looked up. It rounds at most `roundings` times, and
    `offsets` is the sum of the sizes of all that it has added.

    After a curve, x is not the column but what `inner` gives: a form, and its value in the gaps.
    That is made only if a sum needs it, since trees can test the column itself if `is_monotone`.
    They can also if it is constant on intervals of the column, whose upper ends are the `steps`.
    """

    column: int
    exact: Callable[[Values], Values]
    slope: float = 1.0
    offset: float = 0.0
    when_missing: float = np.nan
    roundings: int = 1
    offsets: float = 0.0
    was_float32: bool = False
    inner: Callable[[], tuple[Affine, float]] | None = None
    is_monotone: bool = True
    steps: Array | None = None
    is_integer: bool = False  # the run-time still holds it in a type of whole numbers

    @property
    def is_float32(self) -> bool:
        """Tell whether the run-time has taken the column as float32."""
        is_input = self.roundings == 1
        return self.was_float32 or (is_input and self.exact(np.zeros(1)).dtype == np.float32)

    def then(self, step: Callable[[Values], Values], slope: float, offset: float) -> "Scaled":
        """Apply `step`, which multiplies by `slope` and adds `offset` but for its rounding."""
        return Scaled(
            self.column,
            lambda values: step(self.exact(values)),
            self.slope * slope,
            self.offset * slope + offset,
            self.when_missing * slope + offset,
            self.roundings + 2,
            self.offsets * abs(slope) + abs(offset),
            self.is_float32,
            self.inner,
            self.is_monotone,
            self.steps,
        )

    def filled(self, value: float) -> "Scaled":
        """Put `value` in the place of NaN."""

        def exact(values: Values) -> Values:
            before = self.exact(values)
            return np.where(np.isnan(before), np.asarray(value, before.dtype), before)

        fill = value if np.isnan(self.when_missing) else self.when_missing
        return replace(self, exact=exact, when_missing=fill, offsets=self.offsets + abs(value))

    def is_nan(self) -> "Scaled":
        """Return the symbol that is true just where this one is NaN."""
        when_missing = float(np.isnan(self.when_missing))
        return Scaled(self.column, lambda values: np.isnan(self.exact(values)), 0, 0, when_missing)


@dataclass(frozen=True, eq=False)
class Gappy:
    """Stands for NaN where any of the `columns` is missing, and for `value` elsewhere."""

    value: Affine
    columns: frozenset[int]


@dataclass(frozen=True, eq=False)
class Choice:
    """Stands for the position of the largest score, and of the first among equal ones."""

    scores: tuple[Element, ...]


@dataclass(frozen=True, eq=False)
class Lookup:
    """Stands for one of `values`, picked by a choice or by the state of the column `key`.

    A column's states are its categories, or false and true, and then missing if it may be. With
    `exceptions`, only those of the `count` states are listed, and all others have the first level.
    """

    key: int | Choice
    levels: Values
    exceptions: Indices | None = None
    count: int = 0

    @property
    def values(self) -> Values:
        """Return the value in each state."""
        if self.exceptions is None:
            return self.levels
        values = np.repeat(self.levels[:1], self.count)
        values[self.exceptions] = self.levels[1:]
        return values

    def of_column(self, key: int | Choice, count: int) -> "Lookup":
        """Return the same table for another key, which has only the first `count` states."""
        if self.exceptions is None or count <= _MOST_LISTED or isinstance(key, Choice):
            return Lookup(key, self.values[:count])
        kept = int(self.exceptions.searchsorted(count))
        return Lookup(key, self.levels[: 1 + kept], self.exceptions[:kept], count)

    def then(self, step: Callable[[Values], Values]) -> "Lookup":
        """Apply a function that treats each value alone."""
        return replace(self, levels=step(self.levels))


def is_constant(element: Element) -> bool:
    return not isinstance(element, Affine | Scaled | Gappy | Lookup)


def lookups_of(parts: Iterable[Matrix]) -> list[Lookup]:
    """Return a symbol for each column of a table, whose rows are the states and come in parts.

    The columns of a wide encoding are mostly 0, and take room only where they are not. Each
    symbol gets its key from `of_column`.
    """
    tables = [csr_array(part) if _is_wide(part) else dense(part) for part in parts]
    if not any(map(issparse, tables)):
        return [Lookup(0, values) for values in np.concatenate(tables).T]
    table, lookups = vstack(list(map(csr_array, tables)), "csc"), []
    for start, end in pairwise(table.indptr.tolist()):
        levels = np.append(np.zeros(1, table.dtype), table.data[start:end])
        lookup = Lookup(0, levels, table.indices[start:end].astype(np.intp), table.shape[0])
        lookups.append(lookup if 2 * (end - start) < lookup.count else Lookup(0, lookup.values))
    return lookups


def _is_wide(table: Matrix) -> bool:
    return bool(table.shape[1] > _MOST_LISTED and table.dtype.kind in "biuf")


def largest(scores: Any) -> Lookup:
    """Return the symbol for the position of the largest of these scores."""
    return Lookup(Choice(tuple(scores)), np.arange(len(scores)))


def compared(left: Element, right: Element, *, or_equal: bool) -> Lookup:
    """Return the symbol for `left > right`, or for `left >= right`."""
    if or_equal:
        return Lookup(Choice((left, right)), np.array([True, False]))
    return Lookup(Choice((right, left)), np.array([False, True]))
