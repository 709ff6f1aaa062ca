"""Rewrites a test of a ratio as linear tests, one for each sign of its divisor.

Solvers and certificates take this form. Whatever runs rules on rows divides instead.
"""

from collections.abc import Iterable
from fractions import Fraction

from ..core.errors import RulesError
from .conditions import (
    MIRRORED,
    And,
    Compare,
    Condition,
    Or,
    Ratio,
    Relation,
    Summand,
    Term,
    terms_among,
    weight_of,
)
from .decimals import exact

_LARGEST_DENOMINATOR = 10**8


def multiplied_out(ratio: Ratio) -> Condition:
    """Return a condition without division that means the same over the real numbers.

    `a / b > 0.3` becomes `b > 0 and 10 * a - 3 * b > 0 or b < 0 and 10 * a - 3 * b < 0`. Whole
    weights stay whole, so a row of whole numbers that lies on the boundary stays on it.
    """
    above, below = _as_fraction(ratio.bound)
    gap = [(below, ratio.dividend), (-above, ratio.divisor)]
    if _against_zero(gap, "=").feature and not has_whole_weights(ratio):
        # Provers take a plain threshold as exact, and this one stands for a sum that rounds.
        gap = [(2 * factor, summands) for factor, summands in gap]
    if_positive, if_negative = (
        _against_zero(gap, relation) for relation in (ratio.relation, MIRRORED[ratio.relation])
    )
    if not terms_among(ratio.divisor):
        return if_positive if _constant(ratio.divisor) > 0 else if_negative
    divisor = [(Fraction(1), ratio.divisor)]
    is_positive, is_negative = _against_zero(divisor, ">"), _against_zero(divisor, "<")
    return Or((And((is_positive, if_positive)), And((is_negative, if_negative))))


def has_whole_weights(ratio: Ratio) -> bool:
    """Return whether both sums are whole on whole numbers, so that only the division rounds."""
    return all(weight_of(each).is_integer() for each in (*ratio.dividend, *ratio.divisor))


def _as_fraction(bound: float) -> tuple[Fraction, Fraction]:
    """Return a short fraction whose float is the bound, such as 1 and 3 for 0.3333333333333333.

    If there is none, return the bound and 1.
    """
    short = exact(bound).limit_denominator(_LARGEST_DENOMINATOR)
    if float(short) != bound:
        return exact(bound), Fraction(1)
    return Fraction(short.numerator), Fraction(short.denominator)


def _against_zero(sums: list[tuple[Fraction, tuple[Summand, ...]]], relation: Relation) -> Compare:
    """Compare the total of some sums, each times its factor, with 0."""
    try:
        terms = tuple(
            Term(float(factor * exact(weight)), source)
            for factor, summands in sums
            for weight, source in terms_among(summands)
        )
        bound = float(-sum(factor * _constant(summands) for factor, summands in sums))
    except OverflowError:
        raise RulesError("a ratio's weights times its bound are too large for float64") from None
    return Compare(terms, relation, bound)


def _constant(summands: Iterable[Summand]) -> Fraction:
    return sum((exact(each) for each in summands if not isinstance(each, Term)), Fraction(0))
