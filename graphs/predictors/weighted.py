"""Learns the `weighted` method: counted chain rules with weights.

Candidates are the bodies that most often link a relation's own facts, each fact with its own edge
hidden. Their weights maximise the filtered likelihood of those facts from both ends, which is a
convex problem. They stay at 0 or more, since a Datalog rule can only speak for an answer.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.sparse import csr_array, vstack

from ...core.arrays import Array, Integers
from ...core.effort import Effort
from ...neural.chains.graph import Body, Graph, entries_at
from ..walks import WALKS_AT_A_TIME, Trie, batches, linking_bodies, oriented
from .repeats import NO_REPEATS, Repeats, best_factor, fact_counts

_CANDIDATES = 1_000
_LEAST_SUPPORT = 2
_FEWEST_FACTS = 500
_WALKS = 10_000_000  # to link one relation's facts
_ENTRIES = 2_000_000  # of wrong answers, in one direction
_L1_PENALTY = 0.1
_L2_PENALTY_RANGE = 1.0, 50.0
_ITERATIONS = 100


@dataclass(frozen=True, eq=False)
class Weighted:
    """Holds one relation's bodies and their weights."""

    listed: tuple[Body, ...]  # heaviest first
    weights: Array

    @property
    def length(self) -> int:
        """Return the most steps in a body."""
        return max(map(len, self.listed), default=1)

    @property
    def mass(self) -> float:
        """Return the sum of the weights."""
        return float(self.weights.sum())

    @property
    def body_count(self) -> int:
        return len(self.listed)

    @staticmethod
    def evidence(paths: Array) -> Array:
        """Return what a body's paths count for in a score: 1 for the first, less for each more."""
        return np.log2(1 + paths)

    def bodies(self) -> Iterator[tuple[float, Body]]:
        """Yield every body with its weight, the highest first."""
        return zip(self.weights.tolist(), self.listed, strict=True)

    def scores(self, graph: Graph, operator: int, sources: Integers) -> csr_array:
        """Return a sparse row of scores for each source."""
        paths = Trie(graph, oriented(self.listed, operator)).paths(sources)
        entries = _evidence(paths.counts) @ self.weights, (paths.queries, paths.ends)
        return csr_array(entries, shape=(len(sources), graph.size))


def is_affordable(graph: Graph, length: int) -> bool:
    """Tell whether all bodies of this length can be counted for a few hundred facts."""
    cost = graph.walk_counts(length - 1)[graph.facts[:, 0]].mean()
    fits_in_a_word = (graph.operator_count + 1) ** length < 2**63
    return bool(fits_in_a_word and cost * min(_FEWEST_FACTS, len(graph.facts)) <= _WALKS / 4)


def fit(
    graph: Graph, relation: int, length: int, effort: Effort
) -> tuple[Weighted, Array, Repeats] | None:
    """Return a relation's rules, some facts' scores with their own edges hidden, and its factors.

    Returns None if time ran out. Length 1 ignores the time, so that there is always a model.
    """

    def must_stop() -> bool:
        return length > 1 and effort.must_stop()

    if must_stop():
        return None
    rng = np.random.default_rng([effort.seed, relation])
    facts = rng.permutation(np.flatnonzero(graph.facts[:, 1] == relation))
    costs = np.cumsum(graph.walk_counts(length - 1)[graph.facts[facts, 0]])
    facts = facts[: 1 + np.searchsorted(costs, _WALKS)]
    pairs = graph.facts[facts][:, [0, 2]]
    bodies, right = _candidates(graph, relation, pairs, facts, length)
    if not bodies:
        return Weighted((), np.zeros(0)), np.zeros(len(facts)), NO_REPEATS
    directions = [
        _Direction(graph, 2 * relation + end, bodies, pairs[:, [end, 1 - end]], right, length)
        for end in (0, 1)
    ]
    # The L2 penalty keeps pace with the loss, and with the bodies that fit a dense graph by chance.
    l2_penalty = float(
        np.clip(max(len(facts) / 40, len(graph.facts) / graph.size) - 5, *_L2_PENALTY_RANGE)
    )
    weights = _maximize_likelihood(directions, l2_penalty, must_stop)
    if must_stop():
        return None
    kept = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    tail, head = (best_factor(direction.ranking(weights)) for direction in directions)
    rules = Weighted(tuple(bodies[at] for at in kept), weights[kept])
    return rules, right @ weights, Repeats(head, tail)


def _candidates(
    graph: Graph, relation: int, pairs: Integers, facts: Integers, length: int
) -> tuple[list[Body], csr_array]:
    """Return the bodies that link the most pairs, and each one's evidence for each pair."""
    bodies, paths = linking_bodies(graph, pairs, facts, length)
    support = np.bincount(paths.indices, minlength=len(bodies))
    if graph.is_irreflexive(relation) and bodies[:1] == [()]:
        support[0] = 0
    enough = np.count_nonzero(support >= min(_LEAST_SUPPORT, len(facts)))
    kept = np.argsort(-support, kind="stable")[: min(enough, _CANDIDATES)]
    return [bodies[at] for at in kept], _evidence(paths[:, kept])


class _Direction:
    """Holds facts asked from one end, with the wrong answers that the bodies reach from there."""

    def __init__(
        self,
        graph: Graph,
        operator: int,
        bodies: list[Body],
        pairs: Integers,
        right: csr_array,
        length: int,
    ) -> None:
        (sources, answers), facts_of = pairs.T, fact_counts(graph, operator ^ 1)
        _, first, places = np.unique(sources, return_index=True, return_inverse=True)
        order = np.argsort(first)  # the facts are shuffled, so any beginning is a fair sample
        distinct, asked = sources[first[order]], np.argsort(order)[places]
        trie, allowed = Trie(graph, oriented(bodies, operator)), graph.allowed(operator)
        wrong, queries, ends, count = [], [], [], 0
        for rows in batches(graph.walk_counts(length)[distinct], WALKS_AT_A_TIME):
            paths = trie.paths(distinct[rows])
            query = paths.queries + rows.start
            is_wrong = entries_at(allowed, distinct[query], paths.ends) == 0
            wrong.append(paths.counts[is_wrong])
            queries.append(query[is_wrong])
            ends.append(paths.ends[is_wrong])
            count = rows.stop
            if sum(part.nnz for part in wrong) > _ENTRIES:
                break
        self.right, self._asked = right[asked < count], asked[asked < count]
        self._wrong, self._queries = _evidence(vstack(wrong, "csr")), np.concatenate(queries)
        self._repeats = facts_of[answers[asked < count]] > 1, facts_of[np.concatenate(ends)] > 0
        reached = np.bincount(self._queries, minlength=count)
        self._unreached = graph.size - np.diff(allowed.indptr)[distinct[:count]] - reached

    def ranking(self, weights: Array) -> Callable[[float], Array]:
        """Return the facts' reciprocal ranks, given a factor for answers that have another fact."""
        scores = self.right @ weights, self._wrong @ weights

        def reciprocal_ranks(factor: float) -> Array:
            right, wrong = (
                s * np.where(r, factor, 1) for s, r in zip(scores, self._repeats, strict=True)
            )
            # Each query gets a stretch of its own on one line, so that one sort ranks them all.
            stretch = 2 * max(right.max(), wrong.max(initial=0)) + 1
            line, own = np.sort(self._queries * stretch + wrong), self._asked * stretch + right
            above = line.searchsorted((self._asked + 0.75) * stretch) - line.searchsorted(own)
            return np.asarray((right > 0) / (1 + above))

        return reciprocal_ranks

    def loss(self, weights: Array) -> tuple[float, Array]:
        """Return the softmax loss of the facts against the wrong answers, and its gradient."""
        count, right, wrong = len(self._unreached), self.right @ weights, self._wrong @ weights
        highest = np.zeros(count)
        np.maximum.at(highest, self._queries, wrong)
        shares = np.exp(wrong - highest[self._queries])
        totals = np.bincount(self._queries, shares, count) + self._unreached * np.exp(-highest)
        totals = totals.clip(1e-300)  # a source may have no wrong answer at all
        losses = np.logaddexp(0, (np.log(totals) + highest)[self._asked] - right)
        errors = -np.expm1(-losses)
        shares *= (np.bincount(self._asked, errors, count) / totals)[self._queries]
        return losses.sum(), shares @ self._wrong - errors @ self.right


def _maximize_likelihood(
    directions: list[_Direction], l2_penalty: float, must_stop: Callable[[], bool]
) -> Array:
    """Return the weights, none below 0, with the least loss under L1 and L2 penalties."""
    # Scaling each weight by its likely curvature saves most of the iterations.
    scale = (
        l2_penalty + sum(direction.right.power(2).sum(axis=0) for direction in directions) / 10
    ) ** -0.5

    def loss(scaled: Array) -> tuple[float, Array]:
        weights = scaled * scale
        values, gradients = zip(*(direction.loss(weights) for direction in directions), strict=True)
        penalty = weights @ (_L1_PENALTY + l2_penalty * weights / 2)
        return sum(values) + penalty, (sum(gradients) + _L1_PENALTY + l2_penalty * weights) * scale

    def stop_if_due(_: Array) -> None:
        if must_stop():
            raise StopIteration

    start, options = np.zeros(len(scale)), {"maxiter": _ITERATIONS, "ftol": 1e-6}
    found = minimize(loss, start, jac=True, bounds=Bounds(0), callback=stop_if_due, options=options)
    return np.asarray(found.x * scale)


def _evidence(paths: csr_array) -> csr_array:
    """Return `Weighted.evidence` of a sparse matrix of path counts."""
    entries = Weighted.evidence(paths.data), paths.indices, paths.indptr
    return csr_array(entries, shape=paths.shape)
