"""The M-of-N algorithm (Towell and Shavlik 1993): reads each unit of a network as a rule.

A unit's weights are split into a heavy cluster, a light one and the rest, which is dropped. Every
such clustering gets its best bias, and the one that best preserves the network's conclusion is
kept.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...logic.conditions import (
    Compare,
    Condition,
    Constant,
    Flag,
    Term,
    all_of,
    any_of,
    at_least,
    negation,
    threshold,
)

_MOST_LITERALS = 24
_HEAVIEST = 4  # the greatest ratio of a heavy weight to a light one
_SWEEPS = 2
_LITERAL_COST = 0.002  # the share of the rows that an added literal must correct
_OWN_OUTPUT_WEIGHT = 0.02  # of keeping a unit's own output, where the conclusion weighs 1


class Vote(NamedTuple):
    """Holds a threshold unit: true if the weights of the literals that hold reach `need`.

    The literal ~s is the negation of source s.
    """

    weights: dict[int, int]
    need: int

    def condition(self, sources: Sequence[Condition]) -> Condition:
        """Return the vote as at most two cases of m-of-n tests on `sources`, or else as a sum."""
        need, ratio = self.need, max(self.weights.values(), default=1)
        heavy: list[Condition] = []
        light: list[Condition] = []
        for literal in sorted(self.weights, key=lambda literal: max(literal, ~literal)):
            weight = self.weights[literal]
            test = sources[literal] if literal >= 0 else negation(sources[~literal])
            if isinstance(test, Constant):
                need -= weight if test.value else 0
            else:
                (heavy if weight > 1 else light).append(test)
        # Maps each number of light literals to the fewest heavy ones that reach `need` with it.
        ways = {max(0, need - ratio * m): m for m in reversed(range(len(heavy) + 1))}
        ways = {rest: m for rest, m in ways.items() if rest <= len(light)}
        if len(ways) > 2:
            terms = [
                Term(w, _summand(t)) for w, tests in ((ratio, heavy), (1, light)) for t in tests
            ]
            return Compare(tuple(terms), ">=", need)
        parts = ([at_least(m, heavy), at_least(rest, light)] for rest, m in ways.items())
        return any_of(all_of(part for part in pair if part != Constant(True)) for pair in parts)


def read_votes(weights: Array, theory: Array, rows: Array, targets: Array) -> list[Vote]:
    """Return a vote for each unit of the network that has these `weights`.

    `theory` holds the weights that the theory gave it. `targets` is above 0 on the rows where the
    conclusion should hold, and its magnitude is the row's weight.
    """
    inputs, count = rows.shape[1], weights.shape[1]
    current, blank = weights.copy(), np.zeros((len(rows), count))
    values = _propagate(
        np.asfortranarray(np.hstack([rows, blank, np.ones((len(rows), 1))])), current, 0
    )
    own, votes = 2 * values[:, inputs:-1] - 1, {}
    for unit in [*range(count)] * _SWEEPS:
        outcomes = []
        for forced in (0, 1):
            values[:, inputs + unit] = forced
            outcomes.append(_propagate(values, current, unit + 1)[:, -2].copy())
        gains = (outcomes[1] - outcomes[0]) * targets + _OWN_OUTPUT_WEIGHT * own[:, unit] * np.abs(
            targets
        )
        literal_cost = _LITERAL_COST * np.abs(targets).sum()
        votes[unit] = vote = _best_vote(
            weights[:-1, unit], theory[:-1, unit], values, gains, literal_cost
        )
        current[:, unit] = 0
        for literal, weight in vote.weights.items():
            current[max(literal, ~literal), unit] = weight if literal >= 0 else -weight
            if literal < 0:
                current[-1, unit] += weight
        current[-1, unit] += 0.5 - vote.need
        _propagate(values, current, unit)
    return list(votes.values())


def _propagate(values: Array, weights: Array, first: int) -> Array:
    """Recompute in place the units of `values` from `first` on, with hard thresholds."""
    for unit in range(first, weights.shape[1]):
        used = np.flatnonzero(weights[:, unit])
        values[:, unit - weights.shape[1] - 1] = values[:, used] @ weights[used, unit] > 0
    return values


def _best_vote(
    weights: Array, theory: Array, values: Array, gains: Array, literal_cost: float
) -> Vote:
    """Return the clustering of one unit's weights with the most gain, less its literals' cost.

    `gains` holds what each row gains if the unit is true there.
    """
    most = min(int((weights != 0).sum()), max(_MOST_LITERALS, int((theory != 0).sum())))
    order = np.argsort(-np.abs(weights), kind="stable")[:most]
    is_negated = weights[order] < 0
    literals, sizes = np.where(is_negated, ~order, order).tolist(), np.abs(weights[order])
    holding = (
        np.vstack([np.zeros_like(gains), is_negated[:, None] != values[:, order].T])
        .cumsum(axis=0)
        .astype(int)
    )
    # The theory's own literals earn a small bonus, so one is dropped only if that helps.
    costs = (
        literal_cost * np.append(0, np.where(theory[order] * weights[order] > 0, -0.25, 1)).cumsum()
    )

    def options() -> Iterator[tuple[float, Vote]]:
        for heavy, kept in combinations_with_replacement(range(most + 1), 2):
            ratio = (
                min(_HEAVIEST, round(sizes[:heavy].mean() / sizes[heavy:kept].mean()))
                if 0 < heavy < kept
                else 1
            )
            if heavy and ratio == 1:
                continue
            sums = holding[kept] + (ratio - 1) * holding[heavy]
            totals = np.bincount(sums, gains, kept + (ratio - 1) * heavy + 2)[::-1].cumsum()[::-1]
            need = len(totals) - 1 - int(totals[::-1].argmax())
            vote = Vote(
                {each: ratio if at < heavy else 1 for at, each in enumerate(literals[:kept])}, need
            )
            yield totals[need] - costs[kept] - (2 * literal_cost if heavy else 0), vote

    return max(options(), key=lambda option: option[0])[1]


def _summand(test: Condition) -> Condition:
    """Return a test in the form that a term of a sum takes."""
    return threshold(test.feature, "=", 1) if isinstance(test, Flag) else test
