"""Filtered ranks of true facts among all entities, asked from the head and from the tail."""

from collections.abc import Callable, Iterable

import numpy as np
from scipy.sparse import csr_array

from ...neural.chains.graph import UNKNOWN, Floats, Graph, Indices, pairs_of

Scorer = Callable[[int, Indices], Iterable[tuple[slice, csr_array]]]
"""Takes an operator and sources, and gives their scores, none below 0, some rows at a time."""

_SAME = 1e-9  # sums of the same terms in another order differ by less


def filtered_ranks(graph: Graph, scorer: Scorer, asked: Indices, known: Indices) -> Floats:
    """Two for each fact, in no order. Ties get their mean rank, and an unknown name infinity."""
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


def _ranks(scores: csr_array, answers: Indices, true: csr_array) -> Floats:
    count = len(answers)
    own = scores[np.arange(count), answers]
    rivals = (scores - scores.multiply(true)).tocoo()
    above = np.bincount(rivals.row, rivals.data > own[rivals.row] * (1 + _SAME), count)
    not_below = np.bincount(rivals.row, rivals.data >= own[rivals.row] * (1 - _SAME), count)
    not_below = np.where(own > 0, not_below, scores.shape[1] - true.sum(axis=1))
    return np.asarray(1 + (above + not_below) / 2)
