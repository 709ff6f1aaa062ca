"""Turns a card's real weights into points that a person can add up, at as little loss as can be."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...logic.decimals import significant
from .card import Card

_MOST_POINTS = (3, 5, 10, 20, 30, 50, 100)  # of a line, tried in this order
_UNITS_TRIED = 7
_AS_GOOD = 1.005  # times the errors of the real weights
_LEAST_GAIN = 1e-4  # of the rows, for which a line's points may move by 1


class Scale(NamedTuple):
    """Says that a regressor's value is `origin` plus `size` times the card's total."""

    origin: float
    size: float


def pruned(card: Card, price: float) -> Card:
    """Drop each line that saves fewer errors than `price` for each of its conditions."""
    for line in [card.lines[at] for at in np.argsort(card.worth) if at >= card.constants]:
        shorter = card.making_up_for(card.lines.index(line)).fitted()
        if shorter.errors < card.errors + price * line.conditions:
            card = shorter
    return card


def whole_points(card: Card) -> Array:
    """Return the smallest whole points that do about as well as the weights.

    A slope's are for each unit of its column, and have few digits.
    """
    largest, found = abs(card.weights[card.constants :]).max(initial=1e-9), []
    values = card.in_own_units()

    def errors(points: Array) -> float:
        return card.loss.errors(card.by_total(points) @ values)

    for tried, most in enumerate(_MOST_POINTS):
        # One total speaks for the second class from 0 on, so the boundary lies half a point below.
        points = _rounded(card, most / largest, 2 + tried // 6, -0.5 * (card.constants == 1))
        found.append((errors(points), tried, points))
        if found[-1][0] <= _AS_GOOD * card.errors:
            break
    least, _, points = min(found)
    for at in (at for at, line in enumerate(card.lines) if line.column is None):
        for step in (1, -1):
            moved = points + step * (np.arange(len(points)) == at)
            if (own := errors(moved)) < least - _LEAST_GAIN:
                least, points = own, moved
    return points


def short_amounts(card: Card, scale: Scale) -> Array:
    """Return a regressor's points in its own unit, with as few digits as do about as well."""
    values, amounts = card.in_own_units(), card.weights
    for tried, exponent in enumerate(_exponents(scale.size)):
        unit = 10.0**exponent
        points = _rounded(card, scale.size / unit, 2 + tried // 2, scale.origin / unit)
        amounts = np.array([significant(each * unit, 15) for each in points])
        totals = (card.by_total(amounts) @ values - scale.origin) / scale.size
        if card.loss.errors(totals) <= _AS_GOOD * card.errors + 1e-12:
            break
    return amounts


def _exponents(size: float) -> Iterator[int]:
    first = math.floor(math.log10(size))
    return iter(range(first, first - _UNITS_TRIED, -1))


def _rounded(card: Card, scale: float, digits: int, shift: float) -> Array:
    """Round the scaled weights one by one, and each time let the others make up for it.

    The constants come last, and are moved by `shift`.
    """
    weights, coupling = card.weights * scale, card.inverse_hessian.copy()
    points, shifts = np.zeros(len(weights)), np.full(card.constants, shift, np.float64)
    for at in np.lexsort([coupling.diagonal(), card.sizes == 0]):
        line = card.lines[at]
        if line.column is not None:
            points[at] = significant(weights[at] / line.spread, digits)
            error = points[at] * line.spread - weights[at]
            shifts[line.total] -= 0 if line.side else points[at] * line.knot
        else:
            own = weights[at] + (0 if line.literals else shifts[line.total])
            points[at] = round(own)
            error = points[at] - own
        if coupling[at, at] > 0:
            weights = weights + coupling[at] * error / coupling[at, at]
            coupling = coupling - np.outer(coupling[at], coupling[at]) / coupling[at, at]
    return points
