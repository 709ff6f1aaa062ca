"""Presents any model that scores triples as a source of answers, which rules can then imitate."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from ...core.arrays import Array, Integers
from ...core.errors import ModelError
from ...neural.chains.graph import Graph
from ..calibration import Calibration, calibrate
from ..patterns import Pattern, all_matches
from ..walks import batches, linking_bodies

Scores = Callable[[int, Integers], Array]
"""Takes a relation and heads, and gives a row of scores for each. Minus infinity means no score."""

_SCORES_AT_A_TIME = 500_000
_CALIBRATION_SCORES = 4_000_000
_LINKING_WALKS = 10_000_000
_UNSEEN_CASES = 2  # added to a rule's answers, so that a rule of few answers weighs less
_LEAST_LEAD = 0.25  # of the facts' mean score over that of all pairs, in standard deviations


class Teacher(Protocol):
    """Gives the answers of a model to queries `relation(source, _)` about a graph."""

    @property
    def graph(self) -> Graph: ...

    @property
    def length(self) -> int:
        """Return the most steps that a rule can have."""

    def is_irreflexive(self, relation: int) -> bool:
        """Tell whether the rules of a relation take `X != Y`."""

    def answers(self, relation: int, sources: Integers, cutoff: float) -> Integers:
        """Return rows of a query's position in `sources` and a tail that the model gives it."""

    def candidates(
        self, relation: int, sources: Integers, cutoff: float, most: int
    ) -> list[tuple[float, Pattern]]:
        """Return rules that may give the answers to these queries, the heaviest first."""


@dataclass(frozen=True, eq=False)
class ScoringTeacher:
    """Holds a model of which only the scores are known, where higher means more likely true.

    Its answers reach `score_cutoff`. Without that they reach a probability, as those of our own
    models do.
    """

    graph: Graph
    scores: Scores
    score_cutoff: float | None
    length: int
    _curves: dict[int, tuple[float, float, Calibration]] = field(default_factory=dict)

    def is_irreflexive(self, relation: int) -> bool:
        return self.graph.is_irreflexive(relation)

    def answers(self, relation: int, sources: Integers, cutoff: float) -> Integers:
        found = [np.zeros((0, 2), np.int64)]
        for rows in batches(np.full(len(sources), self.graph.size), _SCORES_AT_A_TIME):
            scores = self.scores(relation, sources[rows])
            if self.score_cutoff is None:
                mean, spread, curve = self._curve(relation)
                is_answer = curve.probabilities(_positive(scores, mean, spread)) >= cutoff
            else:
                is_answer = scores >= self.score_cutoff
            found.append(np.argwhere(is_answer & (scores > -np.inf)) + np.array([rows.start, 0]))
        return np.concatenate(found)

    def candidates(
        self, relation: int, sources: Integers, cutoff: float, most: int
    ) -> list[tuple[float, Pattern]]:
        """Return the chains that link most answers. Each weighs the share of its own that agree."""
        graph, answers = self.graph, self.answers(relation, sources, cutoff)
        pairs = np.stack([sources[answers[:, 0]], answers[:, 1]], axis=1)
        pairs = np.random.default_rng(relation).permutation(pairs)
        costs = np.cumsum(graph.walk_counts(self.length - 1)[pairs[:, 0]])
        pairs = pairs[: 1 + np.searchsorted(costs, _LINKING_WALKS)]
        chains, paths = linking_bodies(graph, pairs, graph.rows_of(relation, *pairs.T), self.length)
        order = np.argsort(-np.bincount(paths.indices, minlength=len(chains)), kind="stable")
        patterns = [Pattern(chains[at]) for at in order[:most]]
        no_loops = self.is_irreflexive(relation)
        queries, ends, gives = all_matches(graph, relation, patterns, sources, no_loops=no_loops)
        is_answer = np.isin(queries * graph.size + ends, answers @ [graph.size, 1])
        weights = smoothed_share(is_answer @ gives, gives.sum(axis=0))
        order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        return [(float(weights[at]), patterns[at]) for at in order]

    def require_sensible(self, relations: list[int]) -> None:
        """Raise ModelError unless the graph's facts score clearly above other pairs."""
        leads = []
        for relation in relations if self.score_cutoff is None else ():
            right, wrong, _ = self._sample(relation)
            if len(right) and len(wrong):
                leads.append((right.mean() - wrong.mean()) / (np.append(right, wrong).std() or 1))
            elif len(right) or len(wrong):
                name = self.graph.relations[relation]
                raise ModelError(
                    f"it does not score both facts and other pairs of {name!r}, so say with "
                    "--score-cutoff from which score on it gives an answer"
                )
        if leads and np.mean(leads) < _LEAST_LEAD:
            raise ModelError(
                "it scores the graph's facts no higher than other pairs; check that a higher score "
                "means more likely true, and that the names and any --scoring are the model's"
            )

    def _curve(self, relation: int) -> tuple[float, float, Calibration]:
        """Return the mean and the spread of the scores, and their probability of being a fact."""
        if relation not in self._curves:
            right, wrong, weights = self._sample(relation)
            scores = np.append(right, wrong) if len(right) else np.zeros(1)
            scale = float(scores.mean()), float(scores.std()) or 1.0
            curve = calibrate(_positive(right, *scale), _positive(wrong, *scale), weights)
            self._curves[relation] = (*scale, curve)
        return self._curves[relation]

    def _sample(self, relation: int) -> tuple[Array, Array, tuple[float, float]]:
        """Return scores of facts and of other pairs, and how many of its kind each stands for."""
        graph, links, rng = (
            self.graph,
            self.graph.links(2 * relation),
            np.random.default_rng(relation),
        )
        most = max(1, _CALIBRATION_SCORES // graph.size // 2)
        anyone = rng.permutation(graph.size)[:most]
        heads = rng.permutation(np.flatnonzero(np.diff(links.indptr)))[:most]
        right = self.scores(relation, heads)[links[heads].toarray() > 0]
        wrong = self.scores(relation, anyone)[links[anyone].toarray() == 0]
        weights = links.nnz / max(1, len(right)), graph.size / len(anyone)
        return right[right > -np.inf], wrong[wrong > -np.inf], weights


def smoothed_share(agreeing: Array, answers: Array) -> Array:
    """Return the weight of a rule for a model that has no rules of its own."""
    return agreeing / (answers + _UNSEEN_CASES)


def _positive(scores: Array, mean: float, spread: float) -> Array:
    """Return values whose logarithms are the standardised scores."""
    return np.asarray(np.exp(((scores - mean) / spread).clip(-100, 100)))
