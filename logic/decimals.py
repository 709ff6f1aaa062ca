"""Finds short decimals, so that a threshold reads well and still splits the rows the same way."""

import math
from decimal import Decimal
from fractions import Fraction


def exact(number: float) -> Fraction:
    """Return the value of a float's printed decimal, since the printed rule is the checked rule."""
    return Fraction(repr(number))


def shortest_between(low: float, high: float, near: float | None = None) -> float:
    """Return the decimal `t` with the fewest digits such that `low <= t < high`.

    Among several, return the one nearest to `near`, which defaults to the middle.
    """
    if low <= 0 < high:
        return 0.0
    aim = Decimal(low / 2 + high / 2 if near is None else min(max(near, low), high))
    magnitude = math.floor(math.log10(max(abs(low), abs(high))))
    for exponent in range(magnitude, magnitude - 17, -1):
        nearest = round(aim.scaleb(-exponent))
        candidates = [Decimal(nearest + step).scaleb(exponent) for step in (0, -1, 1)]
        if inside := [value for value in candidates if low <= float(value) < high]:
            return float(min(inside, key=lambda value: abs(value - aim)))
    return float(low)


def significant(value: float, digits: int) -> float:
    """Round to a number of significant digits."""
    return float(f"{value:.{digits}g}")
