"""Ranks true facts among all entities, asked from the head and from the tail."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ..core.arrays import Array, Integers
from ..core.errors import DataError, listing, warn
from ..core.figures import counted
from ..core.results import Result
from ..neural.chains.graph import UNKNOWN, Graph, Triple, pairs_of

Scorer = Callable[[int, Integers], Iterable[tuple[slice, csr_array]]]
"""Takes an operator and sources, and gives their scores, none below 0, some rows at a time."""

_TIE_TOLERANCE = 1e-9  # sums of the same terms in another order differ by less


@dataclass(frozen=True, kw_only=True)
class Ranking(Result):
    """Holds the mean reciprocal rank, and the shares of ranks within the first 1, 3 and 10.

    `misses` counts those of the ranked `facts` that have a name which the model's graph lacks.
    `in_graph` counts the test facts that were left out because the graph holds them.
    """

    mrr: float
    hits1: float
    hits3: float
    hits10: float
    facts: int
    misses: int
    in_graph: int

    def __str__(self) -> str:
        lines = [
            f"MRR {self.mrr:.3f}, hits@1 {self.hits1:.3f}, hits@3 {self.hits3:.3f}, "
            f"hits@10 {self.hits10:.3f}",
            f"Measured on {counted(self.facts, 'fact')} in both directions, filtered, "
            "with ties at their average rank.",
        ]
        if self.misses:
            lines.append(f"Counted as misses: {counted(self.misses, 'fact')} with an unknown name.")
        if self.in_graph:
            lines.append(f"Left out: {counted(self.in_graph, 'fact')} that the graph holds.")
        return "\n".join(lines)


def rank_facts(
    graph: Graph,
    scorer: Scorer,
    relations: Collection[int],
    test: Iterable[Triple],
    known: Iterable[Triple],
) -> Ranking:
    """Measure MRR and hits on the test facts of these relations.

    A fact that the graph holds is left out, since the model has seen it and may walk its own edge.
    """
    asked = graph.numbered(dict.fromkeys(test))
    is_skipped = ~np.isin(asked[:, 1], [UNKNOWN, *relations])
    if is_skipped.all():
        learned = listing(graph.relations[relation] for relation in relations)
        raise DataError(f"no fact is about what the model learned: {learned}")
    if skipped := np.count_nonzero(is_skipped):
        warn(f"left out {counted(int(skipped), 'fact')} of relations that were not learned")
    asked = asked[~is_skipped]
    held = set(map(tuple, graph.facts.tolist()))
    is_held = np.array([tuple(fact) in held for fact in asked.tolist()])
    if is_held.all():
        raise DataError("the graph holds every test fact, so none is left to rank")
    asked = asked[~is_held]
    ranks = filtered_ranks(graph, scorer, asked, graph.numbered(known))
    return Ranking(
        mrr=float(np.mean(1 / ranks)),
        hits1=float(np.mean(ranks <= 1)),
        hits3=float(np.mean(ranks <= 3)),
        hits10=float(np.mean(ranks <= 10)),
        facts=len(asked),
        misses=int(np.isinf(ranks).sum()) // 2,
        in_graph=int(is_held.sum()),
    )


def filtered_ranks(graph: Graph, scorer: Scorer, asked: Integers, known: Integers) -> Array:
    """Return the head rank and the tail rank of each fact, in no particular order.

    Other true answers, from the graph, `asked` or `known`, do not count against a fact. Ties get
    their mean rank, and a fact with an unknown name ranks at infinity.
    """
    is_answerable = (asked != UNKNOWN).all(axis=1)
    true = np.concatenate([graph.facts, asked, known])
    true, facts = true[(true != UNKNOWN).all(axis=1)], asked[is_answerable]
    ranks = [np.full(2 * np.count_nonzero(~is_answerable), np.inf)]
    for relation in np.unique(facts[:, 1]).tolist():
        for operator in (2 * relation, 2 * relation + 1):
            sources, answers = pairs_of(facts, operator).T
            links = graph.links(operator, true)
            for rows, scores in scorer(operator, sources):
                ranks.append(_ranks(scores, answers[rows], links[sources[rows]]))
    return np.concatenate(ranks)


def is_clear_gain(gains: Array, least: float) -> bool:
    """Tell whether reciprocal ranks rise by more than `least`, and than chance explains."""
    return bool(gains.mean() > max(least, 2 * gains.std() / len(gains) ** 0.5))


def _ranks(scores: csr_array, answers: Integers, true: csr_array) -> Array:
    """Return the rank of each row's answer among the entities that are not `true` in that row."""
    count = len(answers)
    own = scores[np.arange(count), answers]
    rivals = (scores - scores.multiply(true)).tocoo()
    above = np.bincount(rivals.row, rivals.data > own[rivals.row] * (1 + _TIE_TOLERANCE), count)
    not_below = np.bincount(
        rivals.row, rivals.data >= own[rivals.row] * (1 - _TIE_TOLERANCE), count
    )
    not_below = np.where(own > 0, not_below, scores.shape[1] - true.sum(axis=1))
    return np.asarray(1 + (above + not_below) / 2)
