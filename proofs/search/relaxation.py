"""The lines that enclose a unit, and the difference of two twin units.

A unit's row holds a line below it and one above it, in its sum, with the mean gap between them, and
the ends of its value. A product's two slopes are those on its factors, and serve both of its
planes. Then come the lines of the unit minus its twin, in the difference of their sums.
"""

from ...core.arrays import Array
from ...core.compiled import inner_kernel
from .arrays import LINE, RELU, Hidden, Node
from .curves import extreme, line_beside, slopes_within

LOWER_SLOPE, LOWER_OFFSET, UPPER_SLOPE, UPPER_OFFSET, GAP, LEAST, MOST = range(7)
TWIN_LINES, TWIN_USE = 7, 11
APART, POSSIBLY_TOGETHER, TOGETHER = range(3)
"""Whether the lines of a difference are unknown, known, or tighter than those of the two units."""

_TIE_BREAK = 1.001  # moves a choice between two lines off the exact ties
_STEEPEST = 1e8  # beyond this slope, adding up a difference's lines would lose too many digits


@inner_kernel
def enclose(hidden: Hidden, unit: int, low: float, high: float, lines: Array) -> None:
    """Fill in the lines of a unit that is no product, for sums from `low` to `high`."""
    function = hidden.functions[unit]
    if function == RELU:
        lower, lower_offset = (1.0 if high > -low * _TIE_BREAK else 0.0), 0.0
        upper, upper_offset = _above_kink(0.0, 1.0, low, high)
        lower = lower if low < 0 < high else upper
        lines[LEAST], lines[MOST] = max(low, 0.0), max(high, 0.0)
    elif function == LINE:
        lower, lower_offset, upper, upper_offset = 1.0, 0.0, 1.0, 0.0
        lines[LEAST], lines[MOST] = low, high
    else:
        lower, lower_offset = line_beside(hidden.curves, function, -1.0, low, high)
        upper, upper_offset = line_beside(hidden.curves, function, 1.0, low, high)
        lines[LEAST] = extreme(hidden.curves, function, -1.0, low, high)
        lines[MOST] = extreme(hidden.curves, function, 1.0, low, high)
    lines[LOWER_SLOPE], lines[LOWER_OFFSET] = lower, lower_offset
    lines[UPPER_SLOPE], lines[UPPER_OFFSET] = upper, upper_offset
    lines[GAP] = abs((upper - lower) * (low + high) / 2 + upper_offset - lower_offset)


@inner_kernel
def enclose_product(one: Array, other: Array, lines: Array) -> None:
    """Fill in a product's planes from its factors' rows. They lie midway between McCormick's."""
    middle, other_middle = (one[LEAST] + one[MOST]) / 2, (other[LEAST] + other[MOST]) / 2
    reach = (one[MOST] - middle) * (other[MOST] - other_middle)
    lines[LOWER_SLOPE], lines[UPPER_SLOPE], lines[GAP] = other_middle, middle, 2 * reach
    lines[LOWER_OFFSET] = -middle * other_middle - reach
    lines[UPPER_OFFSET] = -middle * other_middle + reach
    lines[LEAST], lines[MOST] = _times(one[LEAST], one[MOST], other[LEAST], other[MOST])


@inner_kernel
def enclose_twins(hidden: Hidden, node: Node, unit: int, apart: float, lines: Array) -> None:
    """Fill in the lines of a curve minus its twin, whose own lines are this far apart in all.

    That difference is the difference of their sums, times a slope that the curve has between them.
    """
    twin, low, high = hidden.twins[unit], node.difference_low[unit], node.difference_high[unit]
    least, most = 0.0, 1.0
    if low == 0 == high:
        most = 0.0
    elif hidden.functions[unit] != RELU:
        start = min(node.sum_low[unit], node.sum_low[twin])
        end = max(node.sum_high[unit], node.sum_high[twin])
        least, most = slopes_within(hidden.curves, hidden.functions[unit], start, end)
    if not max(-least, most) < _STEEPEST:
        return
    lines[TWIN_LINES + UPPER_SLOPE], lines[TWIN_LINES + UPPER_OFFSET] = _above_kink(
        least, most, low, high
    )
    slope, offset = _above_kink(least, most, -high, -low)
    lines[TWIN_LINES + LOWER_SLOPE], lines[TWIN_LINES + LOWER_OFFSET] = slope, -offset
    is_tighter = (most - least) * (abs(low) + abs(high)) / 2 * _TIE_BREAK < apart
    lines[TWIN_USE] = TOGETHER if is_tighter else POSSIBLY_TOGETHER


@inner_kernel
def enclose_twin_products(hidden: Hidden, node: Node, unit: int, apart: float, rows: Array) -> None:
    """Enclose a product minus its twin between constants, as `a (b - b') + b' (a - a')`."""
    one, other, lines = hidden.first[unit], hidden.last[unit] - 1, rows[unit]
    if (
        hidden.twins[one] != hidden.first[hidden.twins[unit]]
        or hidden.twins[other] != hidden.last[hidden.twins[unit]] - 1
    ):
        return
    before = rows[hidden.twins[other]]
    low, high = _times(
        rows[one, LEAST], rows[one, MOST], node.difference_low[other], node.difference_high[other]
    )
    least, most = _times(
        before[LEAST], before[MOST], node.difference_low[one], node.difference_high[one]
    )
    lines[TWIN_LINES + LOWER_SLOPE] = lines[TWIN_LINES + UPPER_SLOPE] = 0
    lines[TWIN_LINES + LOWER_OFFSET], lines[TWIN_LINES + UPPER_OFFSET] = low + least, high + most
    lines[TWIN_USE] = TOGETHER if high + most - low - least < apart else POSSIBLY_TOGETHER


@inner_kernel
def _above_kink(least: float, most: float, low: float, high: float) -> tuple[float, float]:
    """Return the chord of the line that has the slope `least` below 0, and `most` above."""
    if high <= 0:
        return least, 0.0
    if low >= 0:
        return most, 0.0
    share = high / (high - low)
    return least + (most - least) * share, -(most - least) * share * low


@inner_kernel
def _times(low: float, high: float, other_low: float, other_high: float) -> tuple[float, float]:
    """Return the ends of the product of two ranges."""
    a, b, c, d = low * other_low, low * other_high, high * other_low, high * other_high
    return min(a, b, c, d), max(a, b, c, d)
