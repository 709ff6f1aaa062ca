"""Reduces each group of values to its count, sum, mean, least or greatest."""

import math
from itertools import pairwise

import numpy as np

from ..core.arrays import Indices
from ..core.errors import LimitError
from .arithmetic import EXACT_BELOW
from .key_sets import distinct
from .premises import Function
from .terms import in_order
from .universe import NO_CONSTANT, Column, HerbrandUniverse


def reduce_groups(
    function: Function, members: Column, edges: Indices, universe: HerbrandUniverse
) -> Column:
    """Return a constant for each group, where group i is `members[edges[i] : edges[i + 1]]`.

    An empty group has no mean, no least and no greatest member. Sums and means leave text out.
    """
    if function == "count":
        return universe.column_of_numbers(np.diff(edges).astype(float), create=True)
    if function == "sum":
        return universe.column_of_numbers(_sums(members, edges, universe), create=True)
    if function == "mean":
        sizes = np.diff(np.append(0, np.cumsum(~np.isnan(universe.values[members])))[edges])
        means = _sums(members, edges, universe) / np.where(sizes, sizes, np.nan)
        return universe.column_of_numbers(means, create=True)
    present = distinct(members)
    order = sorted(range(len(present)), key=lambda at: in_order(universe.constants[present[at]]))
    ranks, is_filled = np.argsort(order)[present.searchsorted(members)], np.diff(edges) > 0
    extremes = (np.minimum if function == "min" else np.maximum).reduceat(
        ranks, edges[:-1][is_filled]
    )
    results = np.full(len(is_filled), NO_CONSTANT, np.int32)
    results[is_filled] = present[order][extremes]
    return results


def _sums(members: Column, edges: Indices, universe: HerbrandUniverse) -> np.ndarray:
    """Add up each group. The result does not depend on the order of its members."""
    values = np.nan_to_num(universe.values[members])
    with np.errstate(over="ignore"):
        if (values == np.trunc(values)).all() and abs(values).sum() < EXACT_BELOW:
            return np.diff(np.append(0, np.cumsum(values))[edges])
    constants = (universe.constants[at] for at in members.tolist())
    numbers = [0 if isinstance(constant, str) else constant for constant in constants]
    groups = (numbers[start:end] for start, end in pairwise(edges.tolist()))
    try:
        sums = [sum(g) if all(isinstance(n, int) for n in g) else math.fsum(g) for g in groups]
    except OverflowError:
        raise LimitError("overflow: a sum is too large for a number") from None
    return np.array(sums, object)
