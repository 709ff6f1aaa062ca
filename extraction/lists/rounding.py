"""Rounds a fitted sum to the fewest digits that keep its fidelity."""

from collections.abc import Iterator, Mapping

import numpy as np
import numpy.typing as npt

from ...core.arrays import Array, Indices
from ...logic.conditions import (
    MIRRORED,
    Compare,
    Condition,
    Count,
    Flag,
    Score,
    Term,
    at_least,
    features_read,
)
from ...logic.decimals import shortest_between, significant
from ...logic.evaluate import Evaluator
from ...logic.features import Boolean, Feature
from ...logic.simplify import opposite
from ..thresholds import Column

Gains = npt.NDArray[np.int8]
"""For each row, 1 if the condition should hold, -1 if it should not, and 0 if either will do."""

_UNITS_TRIED = 3
_MOST_DIGITS = 6


def round_sum(
    test: Compare,
    features: Mapping[str, Feature],
    evaluator: Evaluator,
    gains: Gains,
    tolerance: float,
    *,
    m_of_n: bool = True,
) -> Condition:
    """Return a shorter form of a sum test, losing at most `tolerance` rows for each digit saved."""
    rows, test = np.flatnonzero(gains), test if test.relation == ">" else _flipped(test)
    deviations = {term: _deviation(evaluator.total((term,))) for term in test.terms}
    terms = sorted(
        (term for term in test.terms if deviations[term]), key=deviations.__getitem__, reverse=True
    )
    if not terms or not len(rows):
        return test

    def score(condition: Condition) -> float:
        return float(gains[rows][evaluator.holds(condition, rows)].sum())

    counts = [c for c in _without_weights(terms, features) if m_of_n or not isinstance(c, Count)]
    best = max(counts, key=score, default=None)
    best_value, unrounded = -np.inf if best is None else score(best), score(test)
    for digits, rounded in _roundings(terms):
        if best_value >= unrounded - (digits - 1) * tolerance:
            break
        bound = _best_bound(rounded, evaluator, rows, gains[rows], tolerance)
        candidate = Compare(rounded, ">", bound)
        if (value := score(candidate) - digits * tolerance) > best_value:
            best, best_value = candidate, value
    best = best or test
    return _flipped(best) if isinstance(best, Compare) and best.terms[0].weight < 0 else best


def _without_weights(terms: list[Term], features: Mapping[str, Feature]) -> list[Condition]:
    """Return the m-of-n tests over a sum's terms if all those are Boolean, and otherwise none."""
    literals = []
    for term in terms:
        source = term.source
        assert not isinstance(source, Score)
        if isinstance(source, str) and not isinstance(features[source], Boolean):
            return []
        test = Flag(source) if isinstance(source, str) else source
        if term.weight < 0 and any(features[name].or_missing for name in features_read(test)):
            return []  # its opposite would need a second condition
        literals.append(test if term.weight > 0 else opposite(test, features))
    return [at_least(need, literals) for need in range(1, len(literals) + 1)]


def _deviation(values: Array) -> float:
    """Return the standard deviation of the values that are not missing, or 0 without any."""
    present = values[~np.isnan(values)]
    return float(present.std()) if len(present) else 0.0


def _roundings(terms: list[Term]) -> Iterator[tuple[int, tuple[Term, ...]]]:
    """Yield digit counts, each with the terms rescaled to make a leading weight 1 and rounded."""
    for digits in range(1, _MOST_DIGITS + 1):
        for unit in terms[:_UNITS_TRIED]:
            weights = [significant(term.weight / abs(unit.weight), digits) for term in terms]
            yield digits, tuple(Term(w, t.source) for w, t in zip(weights, terms, strict=True))


def _best_bound(
    terms: tuple[Term, ...], evaluator: Evaluator, rows: Indices, gains: Gains, slack: float
) -> float:
    """Return the shortest bound that gains at most `slack` rows fewer than the best one."""
    totals = Column(evaluator.total(terms, rows))
    if not len(values := totals.values):
        return 0.0
    magnitude = float(np.abs(values).max()) or 1.0
    # Keep the bound clear of inexact totals, since a reader's own sum may round differently.
    margin = 0.0 if (values * 1024 % 1 == 0).all() else magnitude * 1e-9
    lows = np.append(values[0] - magnitude, values) + margin
    highs = np.append(values, values[-1] + magnitude) - margin
    (below,) = totals.sums_below(totals.sums([gains]))
    score = below[-1] - below
    peak = int(np.where(lows < highs, score, -np.inf).argmax())
    poor = np.flatnonzero(score < score[peak] - slack)
    first = poor[poor < peak].max(initial=-1) + 1
    last = poor[poor > peak].min(initial=len(score)) - 1
    bound = shortest_between(lows[first], highs[last], near=lows[peak])
    if not ((lows <= bound) & (bound < highs)).any():
        bound = shortest_between(lows[peak], highs[peak])
    return bound


def _flipped(test: Compare) -> Compare:
    """Return the same test with both sides negated."""
    terms = tuple(Term(-term.weight, term.source) for term in test.terms)
    return Compare(terms, MIRRORED[test.relation], -test.bound)
