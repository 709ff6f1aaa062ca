"""Bounds sums of units over a box, by replacing each unit with a line, back to the input.

The lines are valid as they are, so only the arithmetic of replacing can go wrong. Each number in it
is a sum of at most n products, for n units and trees. In float64 such a sum is off by less than
n * 2**-52 times the sizes of its terms, in any order (Higham, Accuracy and Stability of Numerical
Algorithms, section 3.1). An error in a coefficient moves the bound by at most that error times the
unit's size. `substitute` adds all these sizes up, and each bound is raised by 16 times the error
that follows. Sizes stay between 1e-100 and 1e100, so underflow costs less than 1e-150.

Where a bound is within its error of 0, or goes into a jump, it is computed again in fractions.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .curves import PRODUCT
from .domain import Box
from .leaves import as_fractions
from .network import Network
from .symbols import NUMBER

_UNDERFLOW = 1e-150


@dataclass(frozen=True)
class Region:
    """Holds a box that is not empty, and the leaves of trees that a box around it reaches."""

    network: Network
    box: Box
    outer_leaves: Any

    @cached_property
    def ends(self) -> tuple[Any, Any]:
        return self.network.ends(self.box)

    @cached_property
    def leaves(self) -> Any:
        if not (leaves := self.network.leaves):
            return None
        outer = np.arange(len(leaves.tree)) if self.outer_leaves is None else self.outer_leaves
        return leaves.within(outer, self.network.possible_tests(*self.ends))

    def most(self, slopes: Any) -> Any:
        """Return the largest value over the box for each row of slopes on the input units."""
        network, is_exact = self.network, slopes.dtype == object
        units = np.flatnonzero(self.ends[0] <= self.ends[1])
        lows, highs = (as_fractions(end[units]) if is_exact else end[units] for end in self.ends)
        terms = np.maximum(slopes[:, units] * lows, slopes[:, units] * highs)
        best = np.maximum.reduceat(terms, units.searchsorted(network.column_starts), axis=1)
        if order := network.order:
            pair = [network.numbers[column, NUMBER] for column in order[:2]]
            corners = np.array(order.corners(self.box)).T
            columns = network.column_starts.searchsorted(pair)
            at_corners = slopes[:, pair] @ (as_fractions(corners) if is_exact else corners)
            best[:, columns[0]], best[:, columns[1]] = at_corners.max(axis=1), 0
        return best.sum(axis=1)


class Enclosure(NamedTuple):
    """Holds, by unit, what is known of the sums within a region.

    `ranges` has their lower and upper ends, and then those of each sum minus its twin's. `lines`
    has the four rows of the unit's lines, and then those of the difference from its twin. `values`
    has the ends of the unit. `sizes` bound the unit with the terms of its lines, and the terms of
    its sum. `twin_use` is 2 where the difference is used by default, 1 where it is known, or 0.
    """

    ranges: Any
    lines: Any
    values: Any
    sizes: Any
    twin_use: Any

    @classmethod
    def of(cls, network: Network) -> "Enclosure":
        """Return what is known before any bound, which is the ends of the trees' outputs."""
        size = network.size
        ranges = np.repeat([[-math.inf], [math.inf]] * 2, size, axis=1)
        lines, values, sizes = (np.zeros((rows, size)) for rows in (8, 2, 2))
        if network.leaves:
            values[:, network.inputs : network.first_hidden] = network.leaves.ends
        return cls(ranges, lines, values, sizes, np.zeros(size))


class Linear(NamedTuple):
    """Holds, for each row, an upper bound that is linear in the input units, and its error."""

    slopes: Any
    offsets: Any
    errors: Any


class Forms(NamedTuple):
    """Holds rows of weights on the units' sums, each with a constant.

    A row may have lower `slopes` of its own for ReLUs, and has NaN for the usual ones.
    """

    on_sums: Any
    constants: Any
    slopes: Any

    @classmethod
    def of(cls, on_sums: Any, slopes: Any = None) -> "Forms":
        rows = len(on_sums)
        return cls(on_sums, np.zeros(rows), np.zeros((rows, 0)) if slopes is None else slopes)

    def plus_cuts(self, known: Enclosure, weights: Any) -> "Forms":
        """Add terms that are never negative: weights times how far sums lie from an end."""
        ends = np.where(weights > 0, known.ranges[0], np.where(weights < 0, known.ranges[1], 0))
        error = abs(terms := weights * ends).sum(axis=1) * (weights.shape[1] + 8) * 2.0**-50
        return Forms(self.on_sums + weights, error - terms.sum(axis=1), self.slopes)


def substitute(region: Region, known: Enclosure, forms: Forms, *, always: bool) -> Linear:
    """Bound each form. That is exact if its weights and its constant are fractions.

    With `always`, twins are enclosed as one wherever their difference is known.
    """
    network, on_sums, offsets = region.network, forms.on_sums.copy(), forms.constants
    is_exact, on_units = on_sums.dtype == object, np.zeros_like(on_sums)
    size, numbers = abs(offsets.astype(float)), as_fractions if is_exact else np.asarray
    needed = {network.owners[unit] for unit in np.flatnonzero(on_sums.any(axis=0))}
    for block in (block for block in reversed(network.blocks) if block.layer in needed):
        own, slopes = on_units[:, block.units], on_sums[:, block.units]
        needed |= block.owners
        lines = [*numbers(known.lines[:, block.units])]
        if (given := forms.slopes[:, block.units]).size:
            lines[0] = numbers(np.where(np.isnan(given), known.lines[0, block.units], given))
            if not is_exact:  # the sizes of the usual lines are known, and those of others are not
                size = size + (abs(own) * ~np.isnan(given)) @ known.sizes[1, block.units]
        size = size if is_exact else size + _size(known, block.units, own, slopes)
        if block.twin:
            other = on_units[:, block.twin]
            is_shared = (own * other < 0) & (known.twin_use[block.units] > (0 if always else 1))
            shared = np.where(is_shared, np.where(abs(own) < abs(other), own, -other), 0)
            moved, offset = _by_lines(shared, lines[4:])
            own, slopes, offsets = own - shared, slopes + moved, offsets + offset
            other += shared
            on_sums[:, block.twin] -= moved
            size = size if is_exact else size + _size(known, block.twin, shared, moved)
        moved, offset = _by_lines(own, lines[:4])
        if block.curve == PRODUCT:
            for factors, slope in zip(block.factors, lines[:4:2], strict=True):
                np.add.at(on_units.T, factors, (own * slope).T)
            offsets = offsets + offset
            continue
        slopes, (weights, bias) = slopes + moved, block.exact if is_exact else block.rounded
        used = slopes.any(axis=0) if is_exact else slice(None)  # fractions are slow
        offsets = offsets + offset + slopes @ bias
        on_units[:, block.sources] += slopes[:, used] @ weights[used]
    count = network.size + 8
    if leaves := network.leaves:
        on_trees = on_units[:, network.inputs : network.first_hidden]
        offsets = offsets + leaves.most(region.leaves, on_trees)
        count += leaves.trees
    return Linear(on_units[:, : network.inputs], offsets, size * count * 2.0**-48 + _UNDERFLOW)


def upper_bounds(
    region: Region, known: Enclosure, forms: Forms, *, always: bool, exactly: bool = False
) -> tuple[Any, Linear]:
    """Return a float that each form cannot pass, and its linear bound."""
    linear = substitute(region, known, forms, always=always)
    values = region.most(linear.slopes) + linear.offsets
    bounds = values + linear.errors
    if not np.isfinite(bounds).all():
        raise FloatingPointError
    for row in np.flatnonzero((abs(values) <= linear.errors) | exactly):
        on_sums, constants, slopes = (part[row : row + 1] for part in forms)
        alone = Forms(as_fractions(on_sums), as_fractions(constants), slopes)
        exact = substitute(region, known, alone, always=always)
        value = (region.most(exact.slopes) + exact.offsets)[0]
        bounds[row] = near if (near := float(value)) >= value else math.nextafter(near, math.inf)
    return bounds, linear


def _size(known: Enclosure, units: slice, on_units: Any, on_sums: Any) -> Any:
    return abs(on_units) @ known.sizes[0, units] + abs(on_sums) @ known.sizes[1, units]


def _by_lines(coefficients: Any, lines: Any) -> tuple[Any, Any]:
    """Take the upper line for a positive coefficient and else the lower, and add them up."""
    positive = np.maximum(coefficients, 0)
    negative = coefficients - positive
    return negative * lines[0] + positive * lines[2], negative @ lines[1] + positive @ lines[3]
