"""Tests, narrows and maximises over a node's box, in which a row has one category per column."""

import numpy as np

from ...core.arrays import Array, Integers, Mask
from ...core.compiled import inner_kernel
from .arrays import CATEGORY, FALSE, NONE, OPEN, TRUE, WHOLE, Columns, Node
from .log import LEAF, SPLIT, note, put
from .workspace import Log

_SAFETY = 1e-9  # narrowing leaves this much room for rounding
_LEAST_GAIN = 0.02  # of a real range, for which narrowing is worth a step in a certificate


@inner_kernel
def copy(source: Array, target: Array) -> None:
    for at in range(len(source)):
        target[at] = source[at]


@inner_kernel
def may_be_gap(columns: Columns, node: Node, column: int) -> bool:
    """Tell whether a numeric column may still be missing."""
    unit = columns.starts[column] + 1
    return bool(unit < columns.starts[column + 1] and node.high[unit] > 0)


@inner_kernel
def outcome_of(columns: Columns, node: Node, test: int) -> int:
    """Return TRUE or FALSE if a test has one outcome in all of the box, and else OPEN."""
    column = columns.test_columns[test]
    start, may_hold, may_fail = columns.starts[column], False, False
    first_flag = start
    if columns.kinds[column] != CATEGORY:
        first_flag += 1
        if node.low[start] <= node.high[start]:
            may_hold = node.low[start] <= columns.thresholds[test]
            may_fail = node.high[start] > columns.thresholds[test]
    unit = first_flag
    while unit < columns.starts[column + 1] and not (may_hold and may_fail):
        if node.high[unit] > 0:
            may_hold |= columns.marks[test, unit - start]
            may_fail |= not columns.marks[test, unit - start]
        unit += 1
    return OPEN if may_hold and may_fail else TRUE if may_hold else FALSE


@inner_kernel
def restrict(
    columns: Columns, node: Node, column: int, threshold: float, marks: Mask, holds: bool
) -> None:
    """Keep the part of the box in which the test of this threshold and marks holds, or fails."""
    start = first_flag = columns.starts[column]
    if columns.kinds[column] != CATEGORY:
        first_flag += 1
        _keep_side(columns, node, column, threshold, holds)
    for unit in range(first_flag, columns.starts[column + 1]):
        if marks[unit - start] != holds:
            node.high[unit] = 0


@inner_kernel
def keep_order(columns: Columns, node: Node) -> None:
    """Narrow an ordered pair to where its order can hold."""
    if columns.ordered[0] != NONE:
        lower, upper = columns.ordered[0], columns.ordered[1]
        node.low[upper] = max(node.low[upper], node.low[lower] + columns.least_step)
        node.high[lower] = min(node.high[lower], node.high[upper] - columns.least_step)


@inner_kernel
def is_empty(columns: Columns, node: Node) -> bool:
    """Keep the order, and tell whether no input is left."""
    keep_order(columns, node)
    for column in range(len(columns.kinds)):
        start, is_number = columns.starts[column], columns.kinds[column] != CATEGORY
        is_possible = is_number and node.low[start] <= node.high[start]
        for unit in range(start + is_number, columns.starts[column + 1]):
            is_possible |= node.high[unit] > 0
        if not is_possible:
            return True
    return False


@inner_kernel
def middle(columns: Columns, node: Node, column: int) -> float:
    """Return the middle of a number's range, rounded down if it is whole."""
    unit = columns.starts[column]
    value = node.low[unit] / 2 + node.high[unit] / 2
    return float(np.floor(value) if columns.kinds[column] == WHOLE else value)


@inner_kernel
def extremes(columns: Columns, node: Node, slopes: Array, column: int) -> tuple[float, float]:
    """Return the least and the most that one column adds to a linear form."""
    start, is_number = columns.starts[column], columns.kinds[column] != CATEGORY
    least, most = np.inf, -np.inf
    if is_number and node.low[start] <= node.high[start]:
        at_low, at_high = slopes[start] * node.low[start], slopes[start] * node.high[start]
        least, most = min(at_low, at_high), max(at_low, at_high)
    unit = start + is_number
    while unit < columns.starts[column + 1]:  # a `for` would keep this from being inlined
        if node.high[unit] > 0:
            least, most = min(least, slopes[unit]), max(most, slopes[unit])
        unit += 1
    return least, most


@inner_kernel
def narrow(
    columns: Columns, node: Node, varying: Integers, slopes: Array, offset: float, log: Log
) -> None:
    """Drop the values of these columns at which `slopes @ input + offset` cannot reach 0."""
    room, size = offset, abs(offset)
    for column in varying:
        most = extremes(columns, node, slopes, column)[1]
        room, size = room + most, size + abs(most)
    room += _SAFETY * size
    if not room >= 0:  # an earlier narrowing has emptied the box, which the children will see
        return
    for column in varying:
        ends = extremes(columns, node, slopes, column)
        if ends[0] < ends[1] - room:
            _narrow_column(columns, node, slopes, column, ends[1] - room, log)


@inner_kernel
def _narrow_column(
    columns: Columns, node: Node, slopes: Array, column: int, needed: float, log: Log
) -> None:
    """Drop the values at which a column adds less than `needed`, and record them as a leaf."""
    start, is_number = columns.starts[column], columns.kinds[column] != CATEGORY
    first_flag, is_rising, cut = start + is_number, False, np.inf
    if is_number and slopes[start] != 0 and node.low[start] <= node.high[start]:
        is_rising = slopes[start] > 0
        cut = _cut(columns, node, column, needed / slopes[start], is_rising)
    is_narrowed = cut >= node.low[start] if is_rising else cut < node.high[start]
    for unit in range(first_flag, columns.starts[column + 1]):
        is_narrowed |= node.high[unit] > 0 and slopes[unit] < needed
    if not is_narrowed:
        return
    put(log, float(SPLIT), float(column), 1.0 * is_rising, cut)
    for unit in range(first_flag, columns.starts[column + 1]):
        if node.high[unit] > 0 and slopes[unit] < needed:
            node.high[unit] = 0
            put(log, float(unit - first_flag))
    put(log, np.nan)
    note(log, LEAF)
    if is_number:
        _keep_side(columns, node, column, cut, not is_rising)


@inner_kernel
def _cut(columns: Columns, node: Node, column: int, end: float, is_rising: bool) -> float:
    """Return a short threshold that cuts off only numbers below `end` if rising, and else above."""
    low, high = node.low[columns.starts[column]], node.high[columns.starts[column]]
    if columns.kinds[column] == WHOLE:
        return float(np.ceil(end) - 1 if is_rising else np.floor(end))
    sign, gain = (1.0, end - low) if is_rising else (-1.0, high - end)
    if gain > high - low:
        return float(high if is_rising else np.nextafter(low, -np.inf))
    scale = 10.0 ** np.ceil(3 - np.log10(high - low))
    if not (gain > _LEAST_GAIN * (high - low) and np.isfinite(end * scale)):
        return float(-sign * np.inf)
    return float(sign * np.floor(sign * end * scale) / scale)


@inner_kernel
def _keep_side(columns: Columns, node: Node, column: int, threshold: float, holds: bool) -> None:
    """Keep a column's numbers up to a threshold if it `holds`, and else those above it."""
    start, is_whole = columns.starts[column], columns.kinds[column] == WHOLE
    if holds:
        node.high[start] = min(node.high[start], np.floor(threshold) if is_whole else threshold)
    else:
        above = np.floor(threshold) + 1 if is_whole else np.nextafter(threshold, np.inf)
        node.low[start] = max(node.low[start], above)
