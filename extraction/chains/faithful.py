"""How well a set of bodies gives a model's answers, and the few bodies that give them best."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array, vstack

from ...core.effort import Effort
from ...neural.chains.graph import Body, Floats, Indices
from .predictor import Predictor
from .walks import Trie, batches

_CANDIDATES = 2_000
_WALKS = 20_000_000  # for all queries of one relation
_WALKS_AT_A_TIME = 1_000_000
_LEAST_GAIN = 1e-3
_RESAMPLES = 1_000
_CUTOFFS = np.geomspace(1e-6, 100, 801)


class Overlap(NamedTuple):
    """For each query, how many answers both sides give, and how many either does."""

    both: Floats
    either: Floats

    @classmethod
    def pooled(cls, overlaps: Iterable["Overlap"]) -> "Overlap":
        return cls(*map(np.concatenate, zip(*overlaps, strict=True)))

    @property
    def jaccard(self) -> float | None:
        return float(self.both.sum() / self.either.sum()) if self.either.any() else None

    def interval(self, rng: np.random.Generator) -> tuple[float, float] | None:
        """95%, by resampling whole queries, since one query's answers hang together."""
        if self.jaccard is None:
            return None
        kinds, counts = np.unique(np.stack(self)[:, self.either > 0], axis=1, return_counts=True)
        both, either = kinds @ rng.multinomial(counts.sum(), counts / counts.sum(), _RESAMPLES).T
        low, high = np.quantile(both / either, [0.025, 0.975]).tolist()
        return low, high


class Coverage:
    """Which body gives which answer to the queries `relation(source, _)`."""

    def __init__(
        self,
        model: Predictor,
        relation: int,
        bodies: Sequence[Body],
        sources: Indices,
        answer_cutoff: float,
    ) -> None:
        graph, trie = model.graph, Trie(model.graph, bodies)
        said = model.answers(relation, sources, answer_cutoff)
        gives, queries, is_said = [csr_array((0, len(bodies)))], [sources[:0]], [np.zeros(0)]
        for rows in batches(model.walk_counts[sources], _WALKS_AT_A_TIME):
            paths = trie.paths(sources[rows])
            asked = paths.queries + rows.start
            kept = (paths.ends != sources[asked]) | (not model.heads[relation].is_irreflexive)
            gives.append(paths.counts[kept].sign())
            queries.append(asked[kept])
            keys = asked[kept] * graph.size + paths.ends[kept]
            is_said.append(np.isin(keys, said[:, 0] * graph.size + said[:, 1]).astype(np.float64))
        self._gives = csc_array(vstack(gives))
        self._queries, self._is_said = np.concatenate(queries), np.concatenate(is_said)
        self._said_counts = np.bincount(said[:, 0], minlength=len(sources))

    def overlap(self, chosen: Sequence[int]) -> Overlap:
        given, count = self._times_given(chosen) > 0, len(self._said_counts)
        both = np.bincount(self._queries[given], self._is_said[given], count)
        either = self._said_counts + np.bincount(self._queries[given], minlength=count) - both
        return Overlap(both.astype(np.float64), either.astype(np.float64))

    def prefixes(self) -> Floats:
        """For the first 0, 1, 2... bodies: how many answers both sides give, and either does."""
        rows, count = self._gives.tocsr(), self._gives.shape[1]
        first = rows.indices[rows.indptr[:-1]] + 1  # how many bodies it takes to give each answer
        hits = np.bincount(first, self._is_said, count + 1).cumsum()
        strays = np.bincount(first, minlength=count + 1).cumsum() - hits
        return np.stack([hits, self._said_counts.sum() + strays])

    def best_prefix(self, most: int | None = None) -> list[int]:
        """The best that a cutoff can do, if the bodies come best first."""
        both, either = self.prefixes()[:, : None if most is None else most + 1]
        return list(range(np.argmax(both / np.maximum(1, either))))

    def choose(self, most: int) -> list[int]:
        """Local search from no bodies and from the best cutoff: add one, drop one or swap one."""
        found = [self._improved(start, most) for start in ([], self.best_prefix(most))]
        return sorted(max(found, key=self._merit))

    def _merit(self, chosen: list[int]) -> float:
        return (self.overlap(chosen).jaccard or 0) - _LEAST_GAIN * len(chosen)

    def _improved(self, chosen: list[int], most: int) -> list[int]:
        merit = self._merit(chosen)
        while self._gives.shape[1]:
            if len(chosen) < most and self._merit(more := self._with_best(chosen)) > merit:
                chosen, merit = more, self._merit(more)
                continue
            fewer = [chosen[:at] + chosen[at + 1 :] for at in range(len(chosen))]
            best = max([chosen, *fewer, *map(self._with_best, fewer)], key=self._merit)
            if best is chosen:
                break
            chosen, merit = best, self._merit(best)
        return chosen

    def _with_best(self, chosen: list[int]) -> list[int]:
        is_new = self._times_given(chosen) == 0
        new = np.stack([is_new * self._is_said, is_new * (1 - self._is_said)], axis=1)
        hits, strays = (self._gives.T @ new).T
        both, either = (part.sum() for part in self.overlap(chosen))
        return [*chosen, int(np.argmax((both + hits) / np.maximum(1, either + strays)))]

    def _times_given(self, chosen: Sequence[int]) -> Floats:
        return np.asarray(self._gives[:, list(chosen)].sum(axis=1))


class Reading(NamedTuple):
    """One relation's rules, held against the model on queries that played no part in the choice."""

    rules: list[tuple[float, Body]]
    overlap: Overlap
    own_cutoff: Overlap | None = None
    sweep: Floats | None = None  # by half of the queries, both or either, and `_CUTOFFS`


def best_cutoff_fidelity(readings: Iterable[Reading]) -> float | None:
    """Of one cutoff for all relations, chosen and measured on the same halves as the rules."""
    if not (sweeps := [found.sweep for found in readings if found.sweep is not None]):
        return None
    seen, unseen = (both / np.maximum(1, either) for both, either in np.sum(sweeps, axis=0))
    return float(unseen[seen.argmax()])


def read_heaviest(
    model: Predictor, relation: int, most: int, cutoff: float, answer_cutoff: float, effort: Effort
) -> Reading:
    effort.check()
    rules = [rule for rule in model.heaviest(relation, most) if rule[0] >= cutoff]
    _, unseen = _halves(model, relation, answer_cutoff, effort.seed)
    coverage = Coverage(model, relation, [body for _, body in rules], unseen, answer_cutoff)
    return Reading(rules, coverage.overlap(range(len(rules))))


def read_faithful(
    model: Predictor, relation: int, most: int, cutoff: float, answer_cutoff: float, effort: Effort
) -> Reading:
    effort.check()
    rules = [rule for rule in model.heaviest(relation, _CANDIDATES) if rule[0] >= cutoff]
    seen, unseen = (
        Coverage(model, relation, [body for _, body in rules], sources, answer_cutoff)
        for sources in _halves(model, relation, answer_cutoff, effort.seed)
    )
    chosen = seen.choose(most)
    overlaps = unseen.overlap(chosen), unseen.overlap(seen.best_prefix())
    kept = np.searchsorted([-confidence for confidence, _ in rules], -_CUTOFFS, side="right")
    sweep = np.stack([half.prefixes()[:, kept] for half in (seen, unseen)])
    return Reading([rules[at] for at in chosen], *overlaps, sweep)


def _halves(
    model: Predictor, relation: int, answer_cutoff: float, seed: int
) -> tuple[Indices, Indices]:
    """Queries to choose on and to measure on. Each gets half of those that the model answers."""
    sources = model.draw_sources(np.random.default_rng([seed, relation]), _WALKS)
    is_answered = np.zeros(len(sources), np.bool_)
    is_answered[model.answers(relation, sources, answer_cutoff)[:, 0]] = True
    ordered = sources[np.argsort(~is_answered, kind="stable")]
    return ordered[::2], ordered[1::2]
