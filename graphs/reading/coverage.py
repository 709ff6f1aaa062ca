"""Measures how well a set of rules gives a model's answers, and searches for the best set."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array

from ...core.arrays import Array, Integers
from ...neural.chains.graph import entries_at
from ..imitating.teachers import Teacher
from ..patterns import Pattern, all_matches

_LEAST_GAIN = 1e-3  # of fidelity, for one more rule to be worth reading
_STEP_SHARE = 0.1  # of that for each step, so that the shorter of two equal chains is taken
_CONDITION_ANSWERS, _CONDITION_SHARE = 2, 0.005  # what a condition must gain on top of that
_RESAMPLES = 1_000


class Overlap(NamedTuple):
    """Holds for each query how many answers both sides give, and how many either side does."""

    both: Array
    either: Array

    @classmethod
    def pooled(cls, overlaps: Iterable["Overlap"]) -> "Overlap":
        """Return the queries of several overlaps as one."""
        return cls(*map(np.concatenate, zip(*overlaps, strict=True)))

    @property
    def jaccard(self) -> float | None:
        """Return the Jaccard index over all queries, or None if neither side gives an answer."""
        return float(self.both.sum() / self.either.sum()) if self.either.any() else None

    def interval(self, rng: np.random.Generator) -> tuple[float, float] | None:
        """Return a 95% bootstrap interval of the Jaccard index.

        Whole queries are resampled, since the answers of one query are not independent.
        """
        if self.jaccard is None:
            return None
        kinds, counts = np.unique(np.stack(self)[:, self.either > 0], axis=1, return_counts=True)
        both, either = kinds @ rng.multinomial(counts.sum(), counts / counts.sum(), _RESAMPLES).T
        low, high = np.quantile(both / either, [0.025, 0.975]).tolist()
        return low, high


class Queries(NamedTuple):
    """Holds the sources of queries `relation(source, _)`, and a row of the model's answers each."""

    sources: Integers
    predicted: csr_array

    @classmethod
    def of(cls, model: Teacher, relation: int, sources: Integers, cutoff: float) -> "Queries":
        """Ask the model once."""
        answers, shape = model.answers(relation, sources, cutoff), (len(sources), model.graph.size)
        return cls(sources, csr_array((np.ones(len(answers)), tuple(answers.T)), shape))


class Coverage:
    """Holds which pattern gives which answer to the queries `relation(source, _)`.

    `gives` has a row for each pair of `queries` and `ends`, and `predicted` a row of the model's
    answers for each query. A choice of patterns is a list of their positions.
    """

    def __init__(
        self, model: Teacher, relation: int, patterns: Sequence[Pattern], asked: Queries
    ) -> None:
        self.graph, self.relation, (self.sources, self.predicted) = model.graph, relation, asked
        self._no_loops = model.is_irreflexive(relation)
        self.queries, self.ends, self.gives = self._matches(patterns)
        self.is_predicted = self.entries_of(self.predicted)
        self._predicted_counts = np.diff(self.predicted.indptr)
        self._costs = np.array([self.cost_of(pattern) for pattern in patterns])

    def cost_of(self, pattern: Pattern) -> float:
        """Return how many answers a rule must gain to be worth reading."""
        per_condition = _CONDITION_ANSWERS + _CONDITION_SHARE * self.predicted.nnz
        per_rule = _LEAST_GAIN * self.predicted.nnz * (1 + _STEP_SHARE * pattern.size)
        return float(per_rule + per_condition * pattern.conditions)

    def counts(self) -> tuple[Array, Array]:
        """Return for each pattern how many of its answers the model gives, and how many it has."""
        return self._counts

    @cached_property
    def _counts(self) -> tuple[Array, Array]:
        return self.is_predicted @ self.gives, self.gives.sum(axis=0)

    @cached_property
    def _by_answer(self) -> csr_array:
        return self.gives.tocsr()

    def entries_of(self, matrix: csr_array) -> Array:
        """Return a matrix's entry for each row of `gives`."""
        return entries_at(matrix, self.queries, self.ends)

    def pairs_of(self, pattern: Pattern) -> csr_array:
        """Return a row for each query, with the answers that any one pattern gives."""
        return self._as_matrix(*self._matches([pattern])[:2])

    def _matches(self, patterns: Sequence[Pattern]) -> tuple[Integers, Integers, csc_array]:
        return all_matches(
            self.graph, self.relation, patterns, self.sources, no_loops=self._no_loops
        )

    def _as_matrix(self, queries: Integers, ends: Integers) -> csr_array:
        return csr_array(
            (np.ones(len(ends)), (queries, ends)), (len(self.sources), self.graph.size)
        )

    def overlap(self, chosen: Sequence[int]) -> Overlap:
        """Compare the answers of the chosen bodies with the model's."""
        given, count = self._given(chosen), len(self._predicted_counts)
        both = np.bincount(self.queries[given], self.is_predicted[given], count)
        either = self._predicted_counts + np.bincount(self.queries[given], minlength=count) - both
        return Overlap(both.astype(np.float64), either.astype(np.float64))

    def prefixes(self) -> Array:
        """Return how many answers both sides give, and either, with the first 0, 1, 2... bodies."""
        rows, count = self._by_answer, self.gives.shape[1]
        first = rows.indices[rows.indptr[:-1]] + 1  # how many bodies it takes to give each answer
        hits = np.bincount(first, self.is_predicted, count + 1).cumsum()
        extras = np.bincount(first, minlength=count + 1).cumsum() - hits
        return np.stack([hits, self._predicted_counts.sum() + extras])

    def best_prefix(self, most: int | None = None) -> list[int]:
        """Return the best choice that a cutoff can make, if the bodies come heaviest first."""
        both, either = self.prefixes()[:, : None if most is None else most + 1]
        return list(range(np.argmax(both / np.maximum(1, either))))

    def choose(self, most: int, *starts: list[int]) -> list[int]:
        """Return up to `most` patterns, by local search from several choices."""
        found = [self._local_search(start, most) for start in ([], self.best_prefix(most), *starts)]
        return sorted(max(found, key=self._objective))

    def _objective(self, chosen: list[int]) -> float:
        """Return the fidelity of a choice, less a small cost for each body."""
        both = self.is_predicted[given := self._given(chosen)].sum()
        fidelity = both / max(1, self.predicted.nnz + len(given) - both)
        return float(fidelity - self._costs[chosen].sum() / max(1, self.predicted.nnz))

    def _local_search(self, chosen: list[int], most: int) -> list[int]:
        """Add, drop or swap one body at a time while the objective rises."""
        value = self._objective(chosen)
        while self.gives.shape[1]:
            if len(chosen) < most and self._objective(more := self._with_best(chosen)) > value:
                chosen, value = more, self._objective(more)
                continue
            fewer = [chosen[:at] + chosen[at + 1 :] for at in range(len(chosen))]
            best = max([chosen, *fewer, *map(self._with_best, fewer)], key=self._objective)
            if best is chosen:
                break
            chosen, value = best, self._objective(best)
        return chosen

    def _with_best(self, chosen: list[int]) -> list[int]:
        """Return the choice with the one further body that gives the best fidelity."""
        is_hit = self.is_predicted[given := self._given(chosen)]
        repeated = self._by_answer[given].T @ np.stack([is_hit, np.ones(len(given))], axis=1)
        hits, sizes = np.array(self._counts) - repeated.T
        both = is_hit.sum() + hits
        fidelities = both / np.maximum(1, self.predicted.nnz + len(given) + sizes - both)
        return [*chosen, int(np.argmax(fidelities - self._costs / max(1, self.predicted.nnz)))]

    def _given(self, chosen: Sequence[int]) -> Integers:
        """Return the rows of the answers that any of the chosen bodies gives."""
        is_given, starts = np.zeros(self.gives.shape[0], np.bool_), self.gives.indptr
        for at in chosen:
            is_given[self.gives.indices[starts[at] : starts[at + 1]]] = True
        return np.flatnonzero(is_given)
