"""Narrows the ranges of a network's sums layer by layer, and draws the lines around its units."""

from typing import Any, NamedTuple

import numpy as np

from .bounds import Enclosure, Forms, Region, upper_bounds
from .curves import LINE, PRODUCT, RELU
from .document import Rejected
from .domain import Box
from .intervals import Interval
from .lines import TIE_BREAK, curve_lines, kink_lines, product_lines, relu_lines, usual_slopes
from .network import Block

_LEAST_APART = 1e-9  # in version 1, twins whose own lines are closer are enclosed one by one
_SMALLEST, _LARGEST = 1e-100, 1e100


class Choices(NamedTuple):
    """Holds the prover's choices by unit. Any choices are safe. None stands for version 1's."""

    rises: Any
    twin_use: Any
    slopes: Any
    twin_slopes: Any
    ranges: dict[Any, list["Combination"]]


class Combination(NamedTuple):
    """Holds, by unit, the weights of a form, the weights of its cuts, and its ReLUs' slopes."""

    on_sums: Any
    on_cuts: Any
    slopes: Any


def forms_of(known: Enclosure, combinations: list[Combination]) -> Forms:
    on_sums, on_cuts, slopes = map(np.array, zip(*combinations, strict=True))
    return Forms.of(on_sums, slopes).plus_cuts(known, on_cuts)


def tightened(region: Region, before: Enclosure, box: Box, chosen: Choices | None) -> Any:
    """Narrow what was known `before` in a wider box. Return None if no input is left.

    A layer keeps what it has if nothing that it depends on has moved.
    """
    network, known = region.network, Enclosure(*(array.copy() for array in before))
    known.values[:, : network.inputs] = np.where(np.less_equal(*region.ends), region.ends, 0)
    moved: set[Any] = {column for column, own in region.box.items() if box.get(column) != own}
    for block in network.blocks:
        is_new = not box or block.curve == RELU or not moved.isdisjoint(block.owners)
        is_new |= bool(chosen and block in chosen.ranges)
        if not (is_new or (block.before and block.before.layer in moved)):
            continue
        moved.add(block.layer)
        weights, bias = map(abs, block.rounded)
        largest = (abs(known.values).max(axis=0) + network.cancelling)[block.sources]
        known.sizes[1, block.units] = reach = weights @ largest + bias + _SMALLEST
        if not (reach < _LARGEST).all():
            raise Rejected(f"the model's sums pass {_LARGEST:g}")
        if block is network.blocks[-1]:
            break
        if is_new and not _enclose(region, known, block, chosen):
            return None
        _note_sizes(known, block)
        if block.twin and not _enclose_twins(region, known, block, block.twin, chosen):
            return None
        _note_sizes(known, block)
    return known


def _note_sizes(known: Enclosure, block: Block) -> None:
    lines, values = abs(known.lines[:, block.units]), abs(known.values[:, block.units])
    terms = lines[::2].sum(axis=0) * known.sizes[1, block.units]
    if block.curve == PRODUCT:
        terms = (lines[[0, 2]] * abs(known.values[:, block.factors]).max(axis=0)).sum(axis=0)
    known.sizes[0, block.units] = terms + lines[1::2].sum(axis=0) + values.max(axis=0) + _SMALLEST
    if not (known.sizes[0, block.units] < _LARGEST).all():
        raise Rejected(f"the model's {block.curve.name} is undefined or too large on its range")


def _enclose(region: Region, known: Enclosure, block: Block, chosen: Choices | None) -> bool:
    """Narrow the ranges of a block's sums, and draw its lines. Tell whether any input is left."""
    units, curve, (low, high) = block.units, block.curve, known.ranges[:2, block.units]
    slopes = np.nan_to_num(chosen.slopes[:, units]) if chosen else np.zeros((2, len(low)))
    if curve == PRODUCT:
        one, other = known.values[:, block.factors].swapaxes(0, 1)
        known.lines[:4, units], known.values[:, units] = product_lines(one, other, slopes)
        return True
    is_deep = chosen and block.sources.stop > region.network.inputs
    least, most = _by_ends(region, known, block) if is_deep else (low, high)
    if block.sources.start >= region.network.first_hidden:
        low[:], high[:] = np.maximum(low, least), np.minimum(high, most)
    _tighten(region, known, block, (low < 0) & (high > 0) | (curve != RELU))
    if chosen and block in chosen.ranges:
        _tighten_as_chosen(region, known, block, chosen.ranges[block])
    ends = np.array([np.maximum(low, least), np.minimum(high, most)])
    if (ends[0] > ends[1]).any():
        return False
    if curve == RELU:
        rises = chosen.rises[units] if chosen else high > -low * TIE_BREAK
        known.lines[:4, units], known.values[:, units] = relu_lines(low, high, rises), ends.clip(0)
        return True
    known.ranges[:2, units] = known.values[:, units] = ends
    known.lines[:4, units] = [[1], [0], [1], [0]]
    if curve != LINE:
        with np.errstate(all="ignore"):  # what is undefined becomes NaN, which has no size
            slopes = slopes if chosen else usual_slopes(curve, low, high)
            known.lines[:4, units], known.values[:, units] = curve_lines(curve, low, high, slopes)
    return True


def _tighten_as_chosen(
    region: Region, known: Enclosure, block: Block, combinations: list[Combination]
) -> None:
    """Bound one sum of the block with each combination, whose other terms are never negative."""
    forms = forms_of(known, combinations)
    bounds, _ = upper_bounds(region, known, forms, always=False, exactly=block.curve.is_sheer)
    signs, both = forms.on_sums[:, block.units], bounds[:, None]
    low, high = known.ranges[:2, block.units]
    high[:] = np.minimum(high, np.where(signs > 0, both, np.inf).min(axis=0))
    low[:] = np.maximum(low, np.where(signs < 0, -both, -np.inf).max(axis=0))


def _by_ends(region: Region, known: Enclosure, block: Block) -> Any:
    """Bound a block's sums by the ends of their terms, which lines can miss by far."""
    (weights, bias), first, network = block.rounded, block.sources.start, region.network
    both, count = np.vstack([-weights, weights]), max(network.inputs - first, 0)
    ends = known.values[:, None, first + count : block.sources.stop]
    terms = (both[:, count:] * ends).max(axis=0)
    most, size = terms.sum(axis=1) + np.append(-bias, bias), abs(terms).sum(axis=1)
    if count:
        most += region.most(np.pad(both[:, :count], [(0, 0), (first, 0)]))
        size += np.tile(known.sizes[1, block.units], 2)
    most += (size + np.tile(abs(bias), 2) + _SMALLEST) * (network.size + 8) * 2.0**-50
    return -most[: len(bias)], most[len(bias) :]


def _enclose_twins(
    region: Region, known: Enclosure, block: Block, twin: slice, chosen: Choices | None
) -> bool:
    """Bound each unit minus its twin, where that can help. Tell whether any input is left.

    That is the difference of their sums, times a slope that the curve has between the two.
    """
    units, curve, apart = block.units, block.curve, np.zeros(twin.stop - twin.start)
    for each in () if chosen else (units, twin):
        lower, lower_offset, upper, upper_offset = known.lines[:4, each]
        middle = known.ranges[:2, each].mean(axis=0)
        apart += abs((upper - lower) * middle + upper_offset - lower_offset)
    use = chosen.twin_use[units] * (curve != LINE) if chosen else 1 * (apart > _LEAST_APART)
    if curve == PRODUCT:
        known.twin_use[units] = use * (block.twin_factors[0] >= 0)
        _enclose_twin_products(known, block)
        return True
    for always in (False, True) if region.network.order else (False,):
        is_open = ((use > 0) | (curve == LINE)) & np.less(*known.ranges[2:, units])
        _tighten(region, known, block, is_open, twin, always=always)
    (low, high), rise = np.where(use, known.ranges[2:, units], 0), Interval(0.0, 1.0)
    if curve != RELU and (low.any() or high.any()):
        both = np.vstack([known.ranges[:2, units], known.ranges[:2, twin]])
        with np.errstate(all="ignore"):
            rise = curve.slopes(both.min(axis=0), both.max(axis=0))
        is_same, is_finite = (low == 0) & (high == 0), np.maximum(-rise.low, rise.high) < _LARGEST
        use, ends = use * (is_finite | is_same), np.where(is_finite, [rise.low, rise.high], 0)
        rise = Interval(ends[0] if chosen else ends[0].clip(max=0), ends[1])
    lines = kink_lines(low, high, rise, chosen.twin_slopes[:, units] if chosen else np.nan)
    lines[1::2] += np.outer([-1, 1], (low != 0) | (high != 0)) * curve.jumps
    if not chosen:
        use = use * (1 + (rise.high * (abs(low) + abs(high)) / 2 * TIE_BREAK < apart))
    known.lines[4:, units], known.twin_use[units] = lines, use
    return bool(np.less_equal(*known.ranges[2:, units]).all())


def _enclose_twin_products(known: Enclosure, block: Block) -> None:
    """Enclose `a b - a' b'` between constants, as `a (b - b') + b' (a - a')`."""
    is_used, (one, other) = known.twin_use[block.units] > 0, block.factors
    moves = [Interval(*np.where(is_used, known.ranges[2:, each], 0)) for each in (one, other)]
    own, before = (Interval(*known.values[:, each]) for each in (one, block.twin_factors[1]))
    change = own * moves[1] + before * moves[0]
    known.lines[5, block.units], known.lines[7, block.units] = change.low, change.high


def _tighten(
    region: Region, known: Enclosure, block: Block, wanted: Any, twin: slice | None = None,
    *, always: bool = False,
) -> None:  # fmt: skip
    """Narrow the ranges of the wanted sums of a block, or of their differences."""
    if not len(places := np.flatnonzero(wanted)):
        return
    units, rows = block.units.start + places, np.arange(len(places))
    on_sums = np.zeros((len(places), region.network.size))
    on_sums[rows, units] = 1
    if twin:
        on_sums[rows, twin.start + places] = -1
    both = Forms.of(np.vstack([on_sums, -on_sums]))
    bounds, _ = upper_bounds(region, known, both, always=always, exactly=block.curve.is_sheer)
    low, high = known.ranges[2:] if twin else known.ranges[:2]
    high[units] = np.minimum(high[units], bounds[: len(rows)])
    low[units] = np.maximum(low[units], -bounds[len(rows) :])
