"""Trains one relation's attention on its facts, asked in both directions, a round at a time."""

import numpy as np

from ...core.arrays import Array, Integers
from ...core.effort import Effort
from ..adam import Adam
from .graph import Graph, pairs_of
from .neural_lp_drum import Architecture
from .propagation import Propagation, Queries

ROUNDS = 10
_STEPS_A_ROUND = 30, 120  # the range; cheaper queries get more steps
_WALKS_A_ROUND = 100_000
_BATCH = 16
_LEARNING_RATE = 0.2
_PATIENCE = 3
_FEWEST_VALID = 20
_MOST_VALID = 500
_INITIAL_DEVIATION = 0.5


class Trainer:
    """Holds the state of one relation's training.

    `best` is the attention with the least validation loss or, with too few such facts, the latest.
    """

    def __init__(
        self, graph: Graph, relation: int, architecture: Architecture, valid: Integers, seed: int
    ) -> None:
        self.graph, self.relation, self.architecture = graph, relation, architecture
        self._rng = np.random.default_rng([seed, relation])
        self._valid = self._rng.permutation(valid[valid[:, 1] == relation])
        self._facts = np.flatnonzero(graph.facts[:, 1] == relation)
        walks = graph.walk_counts(architecture.length)[graph.facts[self._facts, 0]].mean()
        self._steps = int(np.clip(_WALKS_A_ROUND / walks, *_STEPS_A_ROUND))
        self._adam = Adam(self._rng.normal(0, _INITIAL_DEVIATION, architecture.size))
        self.best = architecture.attention(self._adam.weights)
        self._least_loss, self._rounds_without_gain = np.inf, 0

    @property
    def has_stopped_early(self) -> bool:
        """Tell whether the validation loss has not improved for several rounds."""
        return self._rounds_without_gain >= _PATIENCE

    def round(self, effort: Effort) -> "Trainer":
        """Take one round of Adam steps and update `best`.

        Returns the trainer, since the round may have run on a copy in another process.
        """
        propagation, queries = self._propagation(), self.training_queries()
        for _ in range(self._steps):
            if effort.must_stop():
                break
            count = len(self._facts)
            chosen = self._rng.choice(count, min(count, _BATCH), replace=False)
            _, gradient = self.loss(propagation, self._adam.weights, queries, chosen)
            left = 1 - self._adam.steps / (ROUNDS * self._steps)
            self._adam.step(gradient, _LEARNING_RATE * min(1, 2 * left))
        if len(self._valid) >= _FEWEST_VALID and not effort.must_stop():
            held_out = self._valid[:_MOST_VALID]
            known = np.concatenate([self.graph.facts, self._valid])
            queries = self._queries(held_out, np.full(len(held_out), -1), known)
            loss, _ = self.loss(propagation, self._adam.weights, queries, np.arange(len(held_out)))
            if loss >= self._least_loss:
                self._rounds_without_gain += 1
                return self
            self._least_loss, self._rounds_without_gain = loss, 0
        self.best = self.architecture.attention(self._adam.weights)
        return self

    def leave_one_out_scores(self) -> Array:
        """Score a sample of the relation's facts, each with its own edge hidden."""
        chosen = np.random.default_rng(self.relation).permutation(len(self._facts))[:_MOST_VALID]
        return self._propagation().run(self.best, self.training_queries()[0], chosen)[2]

    def training_queries(self) -> list[Queries]:
        """Return the relation's facts as queries from their heads, and from their tails."""
        return self._queries(self.graph.facts[self._facts], self._facts, self.graph.facts)

    def loss(
        self, propagation: Propagation, logits: Array, queries: list[Queries], chosen: Integers
    ) -> tuple[float, Array]:
        """Return the mean loss over both directions of the chosen facts, and its gradient."""
        attention = self.architecture.attention(logits)
        loss, from_heads, _ = propagation.run(attention, queries[0], chosen)
        other_loss, from_tails, _ = propagation.run(attention.backwards(), queries[1], chosen)
        gradient = sum(
            self.architecture.logit_gradient(attention, part)
            for part in (from_heads, from_tails.backwards())
        )
        return (loss + other_loss) / (2 * len(chosen)), np.divide(gradient, 2 * len(chosen))

    def _propagation(self) -> Propagation:
        shape = self.architecture
        return Propagation(self.graph, shape.length, shape.rank, shape.score_power)

    def _queries(self, facts: Integers, hidden: Integers, known: Integers) -> list[Queries]:
        """Return facts as queries in both directions. No `known` fact is a wrong answer."""
        queries = []
        for operator in (2 * self.relation, 2 * self.relation + 1):
            allowed = self.graph.allowed(operator, known)
            parts = *pairs_of(facts, operator).T, hidden, allowed.indptr, allowed.indices
            queries.append(Queries(*(np.ascontiguousarray(part, np.int64) for part in parts)))
        return queries
