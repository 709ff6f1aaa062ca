"""Sets up and solves the least-squares problem of one Gauss-Newton step on a weighted sum."""

import numpy as np

from ....core.arrays import Array, Integers
from ....core.compiled import inner_kernel, reordering_inner_kernel
from ...bitsets import WORD, Bits
from .primitives import ONE, popcount, random_below
from .state import Floats

_NEAR = 4.0  # rows with a larger score have next to no weight in the fit
_RIDGE = 0.003


@inner_kernel
def find_near_rows(
    scores: Floats, gain: Bits, loss: Bits, rng: np.random.Generator, rows: Integers
) -> int:
    """List the rows of `gain` and `loss` that lie near the boundary in `rows`, and count them.

    The scan starts at a random word, and ends when `rows` has no room for another word.
    """
    count, start = 0, random_below(len(gain), rng)
    for offset in range(len(gain)):
        word = (start + offset) % len(gain)
        bits = gain[word] | loss[word]
        while bits:
            rows[count] = row = word * WORD + popcount((bits - ONE) & ~bits)
            count += 1 if abs(scores[row]) < _NEAR else 0
            bits &= bits - ONE
        if count + WORD > len(rows):
            break
    return count


@inner_kernel
def fill_design(
    atoms: Bits,
    columns: Floats,
    sources: Integers,
    scores: Floats,
    rows: Integers,
    gain: Bits,
    design: Floats,
) -> None:
    """Fill `design` with one line for each variable, and a last line for the target.

    It has a column for each of the first `rows`, weighted by the sigmoid's slope in that row.
    """
    slopes, targets = design[0], design[len(sources)]
    for at in range(len(slopes)):
        score = scores[rows[at]]
        probability = 1 / (1 + np.exp(-score))
        slopes[at] = probability * (1 - probability)
        targets[at] = slopes[at] * score + _indicator(gain, rows[at]) - probability
    for variable in range(1, len(sources)):
        line, source = design[variable], sources[variable]
        if source < 0:
            column = columns[~source]
            for at in range(len(line)):
                value = column[rows[at]]
                line[at] = slopes[at] * value if value == value else 0
        else:
            atom = atoms[source]
            for at in range(len(line)):
                line[at] = slopes[at] * _indicator(atom, rows[at])


@inner_kernel
def _indicator(bits: Bits, row: int) -> np.float32:
    """Return 1 if the set holds the row, and 0 if not."""
    return np.float32(np.int32(bits[row >> 6] >> np.uint64(row & 63) & ONE))


@reordering_inner_kernel
def fill_gram(design: Floats, gram: Array) -> None:
    """Fill `gram` with the dot products of the lines of `design`, plus a ridge on the diagonal."""
    for first in range(len(design)):
        for second in range(first + 1):
            left, right, total = design[first], design[second], np.float32(0)
            for at in range(len(left)):
                total += left[at] * right[at]
            gram[first, second] = gram[second, first] = total
        gram[first, first] = gram[first, first] * (1 + 1e-5) + _RIDGE


@inner_kernel
def sweep(gram: Array, chosen: Integers, pivot: int) -> None:
    """Sweep a variable in or out. The last column then holds the weights of the chosen ones."""
    scale = 1 / gram[pivot, pivot]
    for row in range(len(gram)):
        if row != pivot:
            factor = gram[row, pivot] * scale
            for column in range(len(gram)):
                if column != pivot:
                    gram[row, column] -= factor * gram[pivot, column]
    for other in range(len(gram)):
        gram[other, pivot] *= -scale if chosen[pivot] else scale
        gram[pivot, other] = gram[other, pivot]
    gram[pivot, pivot] = -scale
    chosen[pivot] = 1 - chosen[pivot]
