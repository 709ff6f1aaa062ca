"""Rewrites a comparison of scores as one plain sum, which means the same over the real numbers.

Solvers and certificates take this form. Whatever runs rules on rows adds each score up instead.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from ..core.errors import RulesError
from .conditions import Compare, Condition, Score, Slope, any_of
from .decimals import exact
from .features import Feature


@dataclass(frozen=True)
class Clipped:
    """Stands for a feature's value where a test of it holds, and elsewhere for the test's bound."""

    feature: str
    test: Compare


PlainSource = str | Condition | Clipped


class PlainSum(NamedTuple):
    """Holds the terms and the bound of a comparison. There may be no terms."""

    terms: list[tuple[float, PlainSource]]
    bound: float


def plain_sum(test: Compare, features: Mapping[str, Feature]) -> PlainSum:
    """Return the comparison's terms with each score written out, and its bound."""
    terms: list[tuple[float, PlainSource]] = []
    constant = Fraction(0)
    for weight, source in test.terms:
        if not isinstance(source, Score):
            terms.append((weight, source))
            continue
        factor = exact(weight)
        constant += factor * exact(source.base)
        for line in source.lines:
            if isinstance(line, Slope):
                slope = factor * exact(line.points) * line.sign
                constant -= slope * exact(line.knot)
                is_whole_column = line.side is None and not features[line.feature].or_missing
                value = line.feature if is_whole_column else Clipped(line.feature, line.test)
                terms.append((_as_float(slope), value))
                continue
            # Each band adds what it has more than the next, so that bounds on the sum stay tight.
            for at, band in enumerate(line, 1):
                more = exact(band.points) - exact(line[at].points if at < len(line) else 0)
                terms.append((_as_float(factor * more), any_of(each.test for each in line[:at])))
    return PlainSum(terms, _as_float(exact(test.bound) - constant) if constant else test.bound)


def _as_float(number: Fraction) -> float:
    try:
        return float(number)
    except OverflowError:
        raise RulesError("a score's points are too large for float64") from None
