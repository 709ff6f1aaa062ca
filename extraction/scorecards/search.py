"""Searches for a card in stages, each of which gives fewer chains more rows and a sharper loss.

A round of a chain drops and regrows a few lines. Each chain has its own random stream and a fixed
number of rounds, so the result does not depend on how many run at once.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Indices
from ...core.effort import Effort
from ..atoms import Style
from .card import Card, Line
from .moves import MOST_TESTS, Moves


class Stage(NamedTuple):
    """Says how many chains run, on how many rows, for how long, how hot, and with which loss."""

    chains: int
    rows: int
    rounds: int
    temperature: float
    exponent: float


STAGES = (
    Stage(chains=2, rows=4_000, rounds=80, temperature=0.008, exponent=0.3),
    Stage(chains=1, rows=16_000, rounds=24, temperature=0.002, exponent=0.6),
)
_REFERENCE_BUDGET = 31  # the budget that the rounds of STAGES are meant for
_EVEN_SHARE = 0.15  # of a chain's rows, which are drawn wherever the card is sure too
_DOUBT = 0.5  # shrinks the totals, so that rows count as close before the card has moved to them


def improved(
    cards: list[Card],
    stage: Stage,
    budget: int,
    style: Style,
    rng: np.random.Generator,
    effort: Effort,
    done: float,
) -> list[Card]:
    """Run a stage's chains from these cards, which share their rows. Return theirs, best first."""
    binned, loss = cards[0].binned, replace(cards[0].loss, exponent=stage.exponent)
    stage = stage._replace(
        rounds=round(stage.rounds * np.clip(budget / _REFERENCE_BUDGET, 0.4, 1.5))
    )
    tasks = (
        partial(
            _chain, replace(cards[at % len(cards)], loss=loss), stage, budget, style, stream, effort
        )
        for at, stream in enumerate(rng.spawn(stage.chains))
    )
    found = effort.run_parallel(tasks, lambda _: effort.report(done, "fitting a scorecard"))
    return sorted((Card.of(binned, loss, *each).fitted() for each in found), key=lambda c: c.cost)


def first_card(
    empty: Card, budget: int, style: Style, rng: np.random.Generator, effort: Effort
) -> Card:
    """Grow half of a card greedily, which shows where the boundary lies."""
    some = focused(empty, STAGES[0].rows, rng)
    first = _filled(Moves(empty.binned, style, rng), some, -(-budget // 2), effort)
    return Card.of(empty.binned, empty.loss, first.lines, first.weights)


def near_its_boundary(card: Card, count: int, rng: np.random.Generator) -> tuple[Indices, Array]:
    """Draw about `count` rows, most of them where the card is unsure.

    Return them with weights under which they stand for all rows.
    """
    weights = card.loss.weights.astype(np.float64)
    doubts = card.loss.derivatives(card.totals * _DOUBT).diagonal.sum(axis=0, dtype=np.float64)
    chances = doubts / doubts.sum() + _EVEN_SHARE * weights
    for _ in range(4):
        chances = np.minimum(1, chances * count / chances.sum())
    rows = np.flatnonzero(rng.random(len(chances)) < chances)
    return rows, weights[rows] / chances[rows]


def focused(card: Card, count: int, rng: np.random.Generator) -> Card:
    """Return the same card on about `count` of its rows."""
    rows, weights = near_its_boundary(card, count, rng)
    wanted = np.ascontiguousarray(card.loss.wanted[:, rows])
    loss = replace(card.loss, wanted=wanted, weights=weights.astype(np.float32))
    return Card.of(card.binned[rows], loss, card.lines, card.weights)


def _chain(
    whole: Card, stage: Stage, budget: int, style: Style, rng: np.random.Generator, effort: Effort
) -> tuple[tuple[Line, ...], Array]:
    """Return the lines and the weights of the best card that one chain meets."""
    moves = Moves(whole.binned, style, rng)
    best = card = _filled(moves, focused(whole, stage.rows, rng).fitted(2), budget, effort)
    for done in range(stage.rounds):
        if effort.must_stop() or not card.conditions:
            break
        trial = _changed(moves, card, budget, effort)
        allowance = stage.temperature * (1 - done / stage.rounds) * rng.exponential()
        card = trial if trial.cost < card.cost * (1 + allowance) else card
        best = min(best, card, key=lambda each: each.cost)
    return best.lines, best.weights


def _changed(moves: Moves, card: Card, budget: int, effort: Effort) -> Card:
    """Drop some tests and grow again, or grow past the budget and then drop."""
    rng = moves.rng
    if rng.random() < 0.5:
        for _ in range(rng.integers(1, 3)):
            card = moves.shrunk(card, 1) if rng.random() < 0.6 else moves.shortened(card)
    else:
        card = moves.grown(card, MOST_TESTS) or card
    card = _filled(moves, card, budget, effort)
    return moves.revised(moves.revised(card)).fitted()


def _filled(moves: Moves, card: Card, budget: int, effort: Effort) -> Card:
    """Drop lines until the card is within the budget, and add lines while there is room."""
    while card.conditions > budget:
        card = moves.shrunk(card, 0.3)
    tries = 2
    while card.conditions < budget and tries and not effort.must_stop():
        grown = moves.grown(card, budget - card.conditions)
        card, tries = (
            (grown, tries) if grown and grown.conditions > card.conditions else (card, tries - 1)
        )
    return card
