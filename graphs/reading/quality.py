"""Counts how often rules hold in their graph, as AMIE does (Galárraga and others 2013)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Integers
from ...core.figures import percent
from ...core.results import Result
from ...neural.chains.graph import Graph, entries_at
from ..patterns import Pattern, find_matches

_WALKS = 300_000_000  # for one relation; beyond that the heads are a sample


@dataclass(frozen=True)
class RuleQuality(Result):
    """Holds the figures of one rule.

    Of its `answers` in the graph, `support` are facts. `pca_answers` counts only those where the
    graph has some fact for the same head, or tail if `known_end` is "Y". `facts` counts those of
    the relation. All are over the share `sampled` of the heads. `fidelity` is the share of the
    rule's answers that the model gives too, on the queries that are measured on.
    """

    support: int
    answers: int
    pca_answers: int
    known_end: str
    facts: int
    sampled: float
    fidelity: float | None

    _added = ("precision", "pca_confidence")

    @property
    def precision(self) -> float | None:
        return self.support / self.answers if self.answers else None

    @property
    def pca_confidence(self) -> float | None:
        return self.support / self.pca_answers if self.pca_answers else None

    def __str__(self) -> str:
        shares = {
            "precision": self.precision,
            "PCA": self.pca_confidence,
            "fidelity": self.fidelity,
        }
        sample = f" on {percent(self.sampled)} of the heads" if self.sampled < 1 else ""
        figures = (
            f"{name} {percent(share)}" for name, share in shares.items() if share is not None
        )
        return ", ".join([f"support {self.support:,}{sample}", *figures])


def measure_quality(
    graph: Graph,
    relation: int,
    patterns: Sequence[Pattern],
    fidelities: Sequence[float | None],
    *,
    no_loops: bool,
) -> list[RuleQuality]:
    """Return the figures of each pattern as a rule for a relation."""
    links, sources = graph.links(2 * relation), _affordable_heads(graph, patterns)
    has_tail, has_head = links.sum(axis=1) > 0, links.sum(axis=0) > 0
    by_head = has_tail.sum() >= has_head.sum()  # the end that comes nearer to fixing the other
    counts = np.zeros((3, len(patterns)))
    for queries, ends, gives in find_matches(graph, relation, patterns, sources, no_loops=no_loops):
        is_known = has_tail[sources[queries]] if by_head else has_head[ends]
        counts += (
            np.stack([entries_at(links, sources[queries], ends), np.ones(len(ends)), is_known])
            @ gives
        )
    rest = "X" if by_head else "Y", links[sources].nnz, len(sources) / graph.size
    return [
        RuleQuality(support, answers, pca_answers, *rest, fidelity)
        for (support, answers, pca_answers), fidelity in zip(
            counts.T.astype(int).tolist(), fidelities, strict=True
        )
    ]


def _affordable_heads(graph: Graph, patterns: Sequence[Pattern]) -> Integers:
    length = max((len(pattern.chain or ()) for pattern in patterns), default=0)
    heads = np.random.default_rng(0).permutation(graph.size)
    return heads[: 1 + np.searchsorted(np.cumsum(graph.walk_counts(length)[heads]), _WALKS)]
