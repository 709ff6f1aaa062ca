"""Reads each unit of a network as m-of-n (Towell and Shavlik 1993).

A unit's weights fall into a heavy cluster, a light one and the rest, which is dropped. Every such
clustering gets its best bias, and the one that serves the network's conclusion best is kept.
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
_HEAVIEST = 4
_SWEEPS = 2
_PRICE = 0.002  # the share of the rows that a new literal must put right
_OWN_WORTH = 0.02  # of a unit keeping its own output, beside the conclusion being right


class Vote(NamedTuple):
    """True if the weights of the literals that hold reach `need`. A literal ~s is not source s."""

    weights: dict[int, int]
    need: int

    def condition(self, sources: Sequence[Condition]) -> Condition:
        need, ratio = self.need, max(self.weights.values(), default=1)
        heavy: list[Condition] = []
        light: list[Condition] = []
        for literal in sorted(self.weights, key=lambda literal: max(literal, ~literal)):
            weight = self.weights[literal]
            test = sources[literal] if literal >= 0 else negation(sources[~literal])
            if isinstance(test, Constant):
                need -= weight * test.value
            else:
                (heavy if weight > 1 else light).append(test)
        # For each count of heavy literals the light ones that it takes, if fewer than before.
        ways = {max(0, need - ratio * m): m for m in reversed(range(len(heavy) + 1))}
        ways = {rest: m for rest, m in ways.items() if rest <= len(light)}
        if len(ways) > 2:
            terms = [
                Term(w, _summand(t)) for w, tests in ((ratio, heavy), (1, light)) for t in tests
            ]
            return Compare(tuple(terms), ">=", need)
        parts = ([at_least(m, heavy), at_least(rest, light)] for rest, m in ways.items())
        return any_of(all_of(part for part in pair if part != Constant(True)) for pair in parts)


def read_votes(weights: Array, theory: Array, rows: Array, wanted: Array) -> list[Vote]:
    """`wanted` is above 0 where the conclusion should hold, and its size is the row's weight."""
    inputs, count = rows.shape[1], weights.shape[1]
    current, blank = weights.copy(), np.zeros((len(rows), count))
    values = _run(np.asfortranarray(np.hstack([rows, blank, np.ones((len(rows), 1))])), current, 0)
    own, votes = 2 * values[:, inputs:-1] - 1, {}
    for unit in [*range(count)] * _SWEEPS:
        outcomes = []
        for forced in (0, 1):
            values[:, inputs + unit] = forced
            outcomes.append(_run(values, current, unit + 1)[:, -2].copy())
        worth = (outcomes[1] - outcomes[0]) * wanted + _OWN_WORTH * own[:, unit] * np.abs(wanted)
        price = _PRICE * np.abs(wanted).sum()
        votes[unit] = vote = _best_vote(weights[:-1, unit], theory[:-1, unit], values, worth, price)
        current[:, unit] = 0
        for literal, weight in vote.weights.items():
            current[max(literal, ~literal), unit] = weight if literal >= 0 else -weight
            current[-1, unit] += weight * (literal < 0)
        current[-1, unit] += 0.5 - vote.need
        _run(values, current, unit)
    return list(votes.values())


def _run(values: Array, weights: Array, first: int) -> Array:
    """In place, with hard thresholds, from this unit on."""
    for unit in range(first, weights.shape[1]):
        used = np.flatnonzero(weights[:, unit])
        values[:, unit - weights.shape[1] - 1] = values[:, used] @ weights[used, unit] > 0
    return values


def _best_vote(weights: Array, theory: Array, values: Array, worth: Array, price: float) -> Vote:
    most = min(int((weights != 0).sum()), max(_MOST_LITERALS, int((theory != 0).sum())))
    order = np.argsort(-np.abs(weights), kind="stable")[:most]
    is_negated = weights[order] < 0
    literals, sizes = np.where(is_negated, ~order, order).tolist(), np.abs(weights[order])
    holding = (
        np.vstack([0 * worth, is_negated[:, None] != values[:, order].T]).cumsum(axis=0).astype(int)
    )
    # The theory's own literals cost nothing, and dropping one takes a reason too.
    costs = price * np.append(0, np.where(theory[order] * weights[order] > 0, -0.25, 1)).cumsum()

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
            won = np.bincount(sums, worth, kept + (ratio - 1) * heavy + 2)[::-1].cumsum()[::-1]
            need = len(won) - 1 - int(won[::-1].argmax())
            vote = Vote(
                {each: ratio if at < heavy else 1 for at, each in enumerate(literals[:kept])}, need
            )
            yield won[need] - costs[kept] - 2 * price * bool(heavy), vote

    return max(options(), key=lambda option: option[0])[1]


def _summand(test: Condition) -> Condition:
    return threshold(test.feature, "=", 1) if isinstance(test, Flag) else test
