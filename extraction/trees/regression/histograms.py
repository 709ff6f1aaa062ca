"""The compiled loops that find each group's best cut from a histogram of the errors."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from ....core.arrays import Array, Indices, Mask
from ....core.compiled import inner_kernel, kernel

# A histogram sums these for each bin. A slope is fitted on the "values", which may all be 0.
COUNT, ERRORS, VALUES, SQUARES, PRODUCTS = range(5)
CHANNELS = 5


class Bins(NamedTuple):
    """Holds, for each row and each group of atoms, the bin that the row falls in.

    The thresholds of a group are nested, so a row's bin is the number of them that it passes. Other
    atoms exclude each other, so the bin is the number of the one that holds. Bin 0 passes none.
    """

    of_rows: npt.NDArray[np.uint16]
    atom_counts: Indices
    is_nested: Mask


class Demands(NamedTuple):
    """Holds how many rows must pass a cut, how many atoms it may have, and the price of one."""

    fewest_rows: int
    most_rows: int
    most_atoms: int
    price: float


@kernel
def find_cuts(
    bins: Bins,
    rows: Indices,
    errors: Array,
    values: Array,
    demands: Demands,
    sums: Array,
    gains: Array,
    chosen: Mask,
) -> None:
    """Set each group's gain, and mark the bins of its best cut's atoms in `chosen`.

    `sums` starts as zeros, by group, bin and channel, with two spare bins for running totals.
    """
    for at in range(len(rows)):
        error, value, own = errors[at], values[at], bins.of_rows[rows[at]]
        for group in range(len(own)):
            cell = sums[group, own[group]]
            cell[COUNT] += 1
            cell[ERRORS] += error
            cell[VALUES] += value
            cell[SQUARES] += value * value
            cell[PRODUCTS] += value * error
    for group in range(len(gains)):
        histogram, count = sums[group], bins.atom_counts[group]
        if bins.is_nested[group]:
            gains[group] = _best_threshold(histogram, count, demands, chosen[group])
        else:
            gains[group] = _best_set(histogram, count, demands, chosen[group])


@inner_kernel
def _best_threshold(histogram: Array, atoms: int, demands: Demands, chosen: Mask) -> float:
    best, best_gain = 0, -np.inf
    _start_scan(histogram, atoms)
    for at in range(atoms, 0, -1):
        gain = _gain_with(histogram, at, demands) if histogram[at, COUNT] > 0 else -np.inf
        if gain > best_gain:
            best, best_gain = at, gain
    chosen[best] = True
    return best_gain - demands.price


@inner_kernel
def _best_set(histogram: Array, atoms: int, demands: Demands, chosen: Mask) -> float:
    """Try the sets of the categories with the highest errors, and of those with the lowest."""
    best_sign, best_size, best_gain = 1, 0, -np.inf
    for sign in (1, -1):
        _start_scan(histogram, atoms)
        for size in range(1, min(atoms, demands.most_atoms) + 1):
            at = _take_extreme(histogram, atoms, sign, chosen)
            gain = _gain_with(histogram, at, demands) - demands.price * size
            if gain > best_gain:
                best_sign, best_size, best_gain = sign, size, gain
        for at in range(len(chosen)):
            chosen[at] = False
    for _ in range(best_size):
        _take_extreme(histogram, atoms, best_sign, chosen)
    return best_gain


@inner_kernel
def _take_extreme(histogram: Array, atoms: int, sign: int, chosen: Mask) -> int:
    """Mark and return the unmarked bin whose errors lean most significantly to one sign."""
    best, best_lean = 0, -np.inf
    for at in range(1, atoms + 1):
        lean = sign * histogram[at, ERRORS] / np.sqrt(histogram[at, COUNT] + 1)
        if not chosen[at] and lean > best_lean:
            best, best_lean = at, lean
    chosen[best] = True
    return best


@inner_kernel
def _start_scan(histogram: Array, atoms: int) -> None:
    """Put all rows into the last spare bin, which fails the cut, and none into the one before."""
    for channel in range(CHANNELS):
        histogram[-2, channel] = histogram[-1, channel] = 0
        for at in range(atoms + 1):
            histogram[-1, channel] += histogram[at, channel]


@inner_kernel
def _gain_with(histogram: Array, at: int, demands: Demands) -> float:
    """Let one more bin pass the cut, and return the squared error that the cut removes."""
    passing, failing = histogram[-2], histogram[-1]
    for channel in range(CHANNELS):
        passing[channel] += histogram[at, channel]
        failing[channel] -= histogram[at, channel]
    if passing[COUNT] < demands.fewest_rows or passing[COUNT] > demands.most_rows:
        return -np.inf
    return _explained(passing) + _explained(failing)


@inner_kernel
def _explained(sums: Array) -> float:
    """Return the squared error that a constant and a slope remove from one side."""
    mean_error, mean_value = sums[ERRORS] / sums[COUNT], sums[VALUES] / sums[COUNT]
    spread = max(sums[SQUARES] - mean_value * sums[VALUES], 1e-6 * sums[SQUARES] + 1e-300)
    covariance = sums[PRODUCTS] - mean_value * sums[ERRORS]
    explained: float = mean_error * sums[ERRORS] + covariance * covariance / spread
    return explained
