"""Weighs a link by whether its ends have a link of that relation already.

Someone with a known birthplace seldom has a second one. No chain can say so, and a rule that
negated its own head would have no closure. So each end has a factor on the score.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Integers
from ...neural.chains.graph import Graph, pairs_of
from ..ranking import is_clear_gain

_FACTORS = (0.7, 0.5, 0.3, 0.2, 0.1, 1.5, 2.0, 3.0)
_LEAST_GAIN = 0.002  # of MRR


class Repeats(NamedTuple):
    """Holds the factor where the head has another tail, and where the tail has another head."""

    head: float = 1.0
    tail: float = 1.0

    def of_entities(self, graph: Graph, operator: int, *, own: int = 0) -> Array:
        """Return each entity's factor as an operator's source, with `own` of its facts hidden."""
        return np.where(fact_counts(graph, operator) > own, self[operator % 2], 1.0)


NO_REPEATS = Repeats()


def fact_counts(graph: Graph, operator: int) -> Integers:
    """Return in how many facts each entity is an operator's source."""
    return np.bincount(pairs_of(graph.facts, operator)[:, 0], minlength=graph.size)


def best_factor(reciprocal_ranks: Callable[[float], Array]) -> float:
    """Return the factor that ranks some facts best, or 1 if chance explains the gain."""
    plain = reciprocal_ranks(1)
    gains = {factor: reciprocal_ranks(factor) - plain for factor in _FACTORS}
    best = max(gains, key=lambda factor: gains[factor].mean())
    return best if is_clear_gain(gains[best], _LEAST_GAIN) else 1.0
