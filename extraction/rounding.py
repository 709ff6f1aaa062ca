"""Gives a fitted sum the fewest digits that leave it as faithful."""

from collections.abc import Iterator, Mapping

import numpy as np
import numpy.typing as npt

from ..core.arrays import Indices
from ..logic.conditions import MIRRORED, Compare, Condition, Flag, Term, at_least
from ..logic.decimals import shortest_between, significant
from ..logic.evaluate import Evaluator
from ..logic.features import Boolean, Feature
from ..logic.simplify import opposite

Worth = npt.NDArray[np.int8]
"""For each row, 1 if the condition should hold there, -1 if it should not, and 0 if it is moot."""

_UNITS_TRIED = 3
_MOST_DIGITS = 6


def round_sum(
    test: Compare,
    features: Mapping[str, Feature],
    evaluator: Evaluator,
    worth: Worth,
    tolerance: float,
) -> Condition:
    """A short form of a sum, which gives up at most `tolerance` rows for each digit."""
    rows, test = np.flatnonzero(worth), test if test.relation == ">" else _flipped(test)
    spread = {term: _spread(evaluator.total((term,))) for term in test.terms}
    terms = sorted(
        (term for term in test.terms if spread[term]), key=spread.__getitem__, reverse=True
    )
    if not terms or not len(rows):
        return test

    def won(condition: Condition) -> float:
        return float(worth[rows][evaluator.holds(condition, rows)].sum())

    best = max(_without_weights(terms, features), key=won, default=None)
    best_value, unrounded = -np.inf if best is None else won(best), won(test)
    for digits, rounded in _roundings(terms):
        if best_value >= unrounded - (digits - 1) * tolerance:
            break
        bound = _best_bound(rounded, evaluator, rows, worth[rows], tolerance)
        candidate = Compare(rounded, ">", bound)
        if (value := won(candidate) - digits * tolerance) > best_value:
            best, best_value = candidate, value
    best = best or test
    return _flipped(best) if isinstance(best, Compare) and best.terms[0].weight < 0 else best


def _without_weights(terms: list[Term], features: Mapping[str, Feature]) -> list[Condition]:
    """The m-of-n tests over a sum's terms, if all of those are true or false."""
    literals = []
    for term in terms:
        source = term.source
        if isinstance(source, str) and not isinstance(features[source], Boolean):
            return []
        test = Flag(source) if isinstance(source, str) else source
        literals.append(test if term.weight > 0 else opposite(test, features))
    return [at_least(need, literals) for need in range(1, len(literals) + 1)]


def _spread(values: npt.NDArray[np.float64]) -> float:
    present = values[~np.isnan(values)]
    return float(present.std()) if len(present) else 0.0


def _roundings(terms: list[Term]) -> Iterator[tuple[int, tuple[Term, ...]]]:
    """Scaled so that one of the leading terms has weight 1, and cut to some digits."""
    for digits in range(1, _MOST_DIGITS + 1):
        for unit in terms[:_UNITS_TRIED]:
            weights = [significant(term.weight / abs(unit.weight), digits) for term in terms]
            yield digits, tuple(Term(w, t.source) for w, t in zip(weights, terms, strict=True))


def _best_bound(
    terms: tuple[Term, ...], evaluator: Evaluator, rows: Indices, worth: Worth, slack: float
) -> float:
    """The shortest bound that wins at most `slack` rows fewer than the best one."""
    totals = evaluator.total(terms, rows)
    totals, worth = totals[~np.isnan(totals)], worth[~np.isnan(totals)]
    if not len(totals):
        return 0.0
    values, group = np.unique(totals, return_inverse=True)
    reach = float(np.abs(values).max()) or 1.0
    # A bound stays clear of totals with rounding in them, or a reader's own sum could disagree.
    margin = 0.0 if (values * 1024 % 1 == 0).all() else reach * 1e-9
    lows = np.append(values[0] - reach, values) + margin
    highs = np.append(values, values[-1] + reach) - margin
    won = worth.sum() - np.append(0, np.bincount(group, worth).cumsum())
    peak = int(np.where(lows < highs, won, -np.inf).argmax())
    poor = np.flatnonzero(won < won[peak] - slack)
    first, last = poor[poor < peak].max(initial=-1) + 1, poor[poor > peak].min(initial=len(won)) - 1
    bound = shortest_between(lows[first], highs[last], near=lows[peak])
    if not ((lows <= bound) & (bound < highs)).any():
        bound = shortest_between(lows[peak], highs[peak])
    return bound


def _flipped(test: Compare) -> Compare:
    """The same test with both sides negated."""
    terms = tuple(Term(-term.weight, term.source) for term in test.terms)
    return Compare(terms, MIRRORED[test.relation], -test.bound)
