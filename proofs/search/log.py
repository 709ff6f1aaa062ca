"""Records the steps of a search for a certificate, as numbers that `transcript` turns into text.

A record is its kind and some numbers, and ends with NaN. An empty log records nothing. A full one
only counts on, so that the job can be run again with enough room.
"""

import numpy as np

from ...core.arrays import Array, Mask
from ...core.compiled import inner_kernel
from .arrays import CATEGORY, LINE, NONE, RELU, Columns, Constraints, Hidden, Log, Node
from .relaxation import APART, LOWER_SLOPE, TWIN_LINES, TWIN_USE, UPPER_SLOPE

START, SPLIT, SIGN, RISING, TWINS, CURVES, TWIN_CURVES, SLOPES, BOUND, LEAF, CLOSE = range(11)
"""START names the node that the next steps are about. CLOSE says that a bound has no margin."""


@inner_kernel
def is_on(log: Log) -> bool:
    return len(log.entries) > 0


@inner_kernel
def put(log: Log, *numbers: float) -> None:
    """Append floats to the record that is being written."""
    for number in numbers:
        if log.size[0] < len(log.entries):
            log.entries[log.size[0]] = number
        log.size[0] += 1


@inner_kernel
def note(log: Log, kind: int) -> None:
    """Write a record that has no numbers."""
    put(log, float(kind), np.nan)


@inner_kernel
def note_sign(log: Log, source: int, holds_first: bool) -> None:
    """Record a split by the sign of an inequality, or of the ReLU `~source`."""
    put(log, float(SIGN), float(source), 1.0 * holds_first, np.nan)


@inner_kernel
def note_split(
    log: Log,
    columns: Columns,
    node: Node,
    column: int,
    threshold: float,
    marks: Mask,
    holds_first: bool,
) -> None:
    """Record a split by a test, with the categories or the gap that go with its first side."""
    start = columns.starts[column]
    first_flag = start + (columns.kinds[column] != CATEGORY)
    put(log, float(SPLIT), float(column), 1.0 * holds_first, threshold)
    for unit in range(first_flag, columns.starts[column + 1] if is_on(log) else 0):
        if node.high[unit] > 0 and marks[unit - start] == holds_first:
            put(log, float(unit - first_flag))
    put(log, np.nan)


@inner_kernel
def note_lines(log: Log, hidden: Hidden, node: Node, lines: Array) -> None:
    """Record what the search chose when it enclosed the units.

    That is which open ReLUs have the lower slope 1, how twins are used, and all other slopes.
    """
    for kind in range(RISING, TWIN_CURVES + 1 if is_on(log) else 0):
        put(log, float(kind))
        for unit in range(hidden.start, len(hidden.bias)):
            function, row = hidden.functions[unit], lines[unit]
            is_open = function == RELU and node.sum_low[unit] < 0 < node.sum_high[unit]
            if kind == RISING and is_open and row[LOWER_SLOPE] == 1:
                put(log, float(unit))
            elif kind == TWINS and row[TWIN_USE] != APART:
                put(log, float(unit), row[TWIN_USE])
            elif kind == CURVES and function != RELU and function != LINE:
                put(log, float(unit), row[LOWER_SLOPE], row[UPPER_SLOPE])
            elif kind == TWIN_CURVES and function >= 0 and row[TWIN_USE] != APART:
                put(log, float(unit), row[TWIN_LINES + LOWER_SLOPE], row[TWIN_LINES + UPPER_SLOPE])
        put(log, np.nan)


@inner_kernel
def note_bound(log: Log, constraints: Constraints, row: int, count: int) -> None:
    """Record how the bound in a row was reached. The last row combines the first `count`."""
    if not is_on(log):
        return
    put(log, float(SLOPES))
    for unit in range(constraints.tuned_slopes.shape[1]):
        if constraints.tuned_slopes[row, unit] != NONE:
            put(log, float(unit), constraints.tuned_slopes[row, unit])
    put(log, np.nan)
    put(log, float(BOUND), constraints.always_twins[row])
    is_combined = row == len(constraints.sources) - 1
    for at in range(0 if is_combined else row, count if is_combined else row + 1):
        multiplier = constraints.multipliers[at] if is_combined else 1.0
        if multiplier > 0:
            put(log, float(constraints.sources[at]), multiplier)
    put(log, np.nan)
