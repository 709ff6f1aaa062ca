"""Measures how well a set of bodies gives a model's answers, and searches for the best set."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array, vstack

from ...core.arrays import Array, Integers
from ...neural.chains.graph import Body
from .predictor import Predictor
from .walks import WALKS_AT_A_TIME, Trie, batches

_LEAST_GAIN = 1e-3  # of fidelity, for one more rule to be worth reading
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


class Coverage:
    """Holds which body gives which answer to the queries `relation(source, _)`.

    A choice of bodies is a list of their positions.
    """

    def __init__(
        self,
        model: Predictor,
        relation: int,
        bodies: Sequence[Body],
        sources: Integers,
        answer_cutoff: float,
    ) -> None:
        graph, trie = model.graph, Trie(model.graph, bodies)
        predicted = model.answers(relation, sources, answer_cutoff)
        gives, queries, is_predicted = [csr_array((0, len(bodies)))], [sources[:0]], [np.zeros(0)]
        for rows in batches(model.walk_counts[sources], WALKS_AT_A_TIME):
            paths = trie.paths(sources[rows])
            asked = paths.queries + rows.start
            kept = (paths.ends != sources[asked]) | (not model.learned[relation].is_irreflexive)
            gives.append(paths.counts[kept].sign())
            queries.append(asked[kept])
            keys = asked[kept] * graph.size + paths.ends[kept]
            is_predicted.append(
                np.isin(keys, predicted[:, 0] * graph.size + predicted[:, 1]).astype(np.float64)
            )
        self._gives = csc_array(vstack(gives))
        self._queries, self._is_predicted = np.concatenate(queries), np.concatenate(is_predicted)
        self._predicted_counts = np.bincount(predicted[:, 0], minlength=len(sources))

    def overlap(self, chosen: Sequence[int]) -> Overlap:
        """Compare the answers of the chosen bodies with the model's."""
        given, count = self._times_given(chosen) > 0, len(self._predicted_counts)
        both = np.bincount(self._queries[given], self._is_predicted[given], count)
        either = self._predicted_counts + np.bincount(self._queries[given], minlength=count) - both
        return Overlap(both.astype(np.float64), either.astype(np.float64))

    def prefixes(self) -> Array:
        """Return how many answers both sides give, and either, with the first 0, 1, 2... bodies."""
        rows, count = self._gives.tocsr(), self._gives.shape[1]
        first = rows.indices[rows.indptr[:-1]] + 1  # how many bodies it takes to give each answer
        hits = np.bincount(first, self._is_predicted, count + 1).cumsum()
        extras = np.bincount(first, minlength=count + 1).cumsum() - hits
        return np.stack([hits, self._predicted_counts.sum() + extras])

    def best_prefix(self, most: int | None = None) -> list[int]:
        """Return the best choice that a cutoff can make, if the bodies come heaviest first."""
        both, either = self.prefixes()[:, : None if most is None else most + 1]
        return list(range(np.argmax(both / np.maximum(1, either))))

    def choose(self, most: int) -> list[int]:
        """Return up to `most` bodies, by local search from none and from the best cutoff."""
        found = [self._local_search(start, most) for start in ([], self.best_prefix(most))]
        return sorted(max(found, key=self._objective))

    def _objective(self, chosen: list[int]) -> float:
        """Return the fidelity of a choice, less a small cost for each body."""
        return (self.overlap(chosen).jaccard or 0) - _LEAST_GAIN * len(chosen)

    def _local_search(self, chosen: list[int], most: int) -> list[int]:
        """Add, drop or swap one body at a time while the objective rises."""
        value = self._objective(chosen)
        while self._gives.shape[1]:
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
        is_new = self._times_given(chosen) == 0
        new = np.stack([is_new * self._is_predicted, is_new * (1 - self._is_predicted)], axis=1)
        hits, extras = (self._gives.T @ new).T
        both, either = (part.sum() for part in self.overlap(chosen))
        return [*chosen, int(np.argmax((both + hits) / np.maximum(1, either + extras)))]

    def _times_given(self, chosen: Sequence[int]) -> Array:
        """Return for each answer how many of the chosen bodies give it."""
        return np.asarray(self._gives[:, list(chosen)].sum(axis=1))
