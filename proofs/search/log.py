"""Records the steps of a search for a certificate, as numbers that `transcript` turns into text.

A record is its kind and some numbers, and ends with NaN. An empty log records nothing. A full one
only counts on, so that the job can be run again with enough room.
"""

import numpy as np

from ...core.arrays import Mask
from ...core.compiled import inner_kernel
from .arrays import CATEGORY, LINE, RELU, Columns, Hidden, Node
from .packing import fill
from .relaxation import APART, LOWER_SLOPE, TWIN_LINES, TWIN_USE, UPPER_SLOPE
from .workspace import FREE_SLOPE, MULTIPLIER, Log, Work

START, SPLIT, SIGN, CUT, RISING, TWINS, CURVES, TWIN_CURVES = range(8)
RANGE, SLOPES, BOUND, LEAF, CLOSE = range(8, 13)
"""START names the node that the next steps are about. RANGE says that the next bound is
that of a unit's sum, and CLOSE that a bound has no margin."""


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
def note_lines(hidden: Hidden, work: Work) -> None:
    """Record what the search chose when it enclosed the units.

    That is which open ReLUs have the lower slope 1, how twins are used, and all other slopes.
    """
    log, live = work.log, work.live
    for kind in range(RISING, TWIN_CURVES + 1 if is_on(log) else 0):
        put(log, float(kind))
        for place in range(live.places[hidden.start], live.places[-1]):
            unit = live.units[place]
            function, row = hidden.functions[unit], live.lines[unit]
            if kind == RISING and live.freedoms[place] == FREE_SLOPE and row[LOWER_SLOPE] == 1:
                put(log, float(unit))
            elif kind == TWINS and row[TWIN_USE] != APART:
                put(log, float(unit), row[TWIN_USE])
            elif kind == CURVES and function != RELU and function != LINE:
                put(log, float(unit), row[LOWER_SLOPE], row[UPPER_SLOPE])
            elif kind == TWIN_CURVES and function >= 0 and row[TWIN_USE] != APART:
                put(log, float(unit), row[TWIN_LINES + LOWER_SLOPE], row[TWIN_LINES + UPPER_SLOPE])
        put(log, np.nan)


@inner_kernel
def keep_duals(hidden: Hidden, work: Work, layers: int, rows: int, row: int, at: int) -> None:
    """Keep, with a constraint, those duals of a form that are not as usual and had an effect."""
    live, forms, kept = work.live, work.forms, work.constraints.duals[at]
    fill(kept, 0, len(kept), np.nan)
    for place in range(live.places[hidden.start], live.places[hidden.layers[layers]]):
        unit, dual = live.units[place], forms.duals[place * rows + row]
        if live.freedoms[place] == FREE_SLOPE:
            is_used = forms.coefficients[place * rows + row] < 0
            kept[unit] = dual if is_used and dual != live.lines[unit, LOWER_SLOPE] else np.nan
        elif live.freedoms[place] == MULTIPLIER and dual != 0:
            kept[unit] = dual


@inner_kernel
def note_range(hidden: Hidden, work: Work, unit: int, is_upper: bool) -> None:
    """Record the tuned bound of a unit's sum, whose duals were kept with the last constraint."""
    put(work.log, float(RANGE), float(unit), 1.0 * is_upper, np.nan)
    work.constraints.always_twins[-1] = 0
    note_bound(hidden, work, len(work.constraints.sources) - 1, 0)


@inner_kernel
def note_bound(hidden: Hidden, work: Work, at: int, count: int) -> None:
    """Record how a constraint's bound was reached. The last one combines the first `count`."""
    log, constraints, cuts = work.log, work.constraints, work.node.cuts
    if not is_on(log):
        return
    duals, is_combined = constraints.duals[at], at == len(constraints.sources) - 1
    put(log, float(SLOPES))
    for unit in range(hidden.start, len(duals)):
        if not (np.isnan(duals[unit]) or cuts[unit]):
            put(log, float(unit), np.rint(100 * duals[unit]))
    put(log, np.nan)
    put(log, float(BOUND), constraints.always_twins[at])
    for own in range(0 if is_combined else at, count if is_combined else at + 1):
        multiplier = constraints.multipliers[own] if is_combined else 1.0
        if multiplier > 0 and constraints.sources[own] >= 0:
            put(log, float(constraints.sources[own]), multiplier)
    for unit in range(hidden.start, len(duals)):
        if cuts[unit] and not np.isnan(duals[unit]):
            put(
                log,
                float(~unit),
                abs(duals[unit]) if hidden.functions[unit] == RELU else duals[unit],
            )
    put(log, np.nan)
