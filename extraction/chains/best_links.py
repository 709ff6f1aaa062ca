"""Finds the best answers to one query, each with the rules and paths behind it."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...core.arrays import Integers
from ...neural.chains.graph import Body, Graph, backwards
from .predictor import Predictor
from .walks import Trie, oriented

_BODIES_TRIED = 2_000
_REASONS, _PATHS = 3, 2
_LEAST_SHARE = 0.01


class Support(NamedTuple):
    """Holds what one body adds to a score. A path lists its entities from head to tail."""

    body: Body
    confidence: float
    path_count: int
    score: float
    paths: list[tuple[int, ...]]


class Link(NamedTuple):
    """Holds one scored pair of entities, with the bodies that add the most to its score."""

    head: int
    tail: int
    score: float
    is_known: bool
    supports: list[Support]


def best_links(
    model: Predictor, operator: int, source: int, among: Integers | None, most: int, *, new: bool
) -> list[Link]:
    """Return the `most` best links from a source, of all that have a score or `among` these.

    With `new`, and without `among`, facts of the graph are left out.
    """
    graph, sources = model.graph, np.array([source])
    scores = next(model.scores(operator, sources))[1].toarray()[0]
    known = graph.links(operator)[sources].toarray()[0] > 0
    ends = np.flatnonzero(scores * ~(known & new)) if among is None else among
    ends = ends[np.argsort(-scores[ends], kind="stable")][:most]

    rules = model.heaviest(operator // 2, _BODIES_TRIED)
    confidences, bodies = np.array([c for c, _ in rules]), [body for _, body in rules]
    paths = Trie(graph, oriented(bodies, operator)).paths(sources)
    links = []
    for end in ends.tolist():
        head, tail = (end, source) if operator % 2 else (source, end)
        counts = paths.counts[paths.ends == end].sum(axis=0) * (scores[end] > 0)
        parts = confidences * model.learned[operator // 2].rules.evidence(counts)
        supports = [
            Support(
                bodies[at],
                float(confidences[at]),
                int(counts[at]),
                float(parts[at]),
                list(islice(_paths(graph, bodies[at], head, tail), _PATHS)),
            )
            for at in np.argsort(-parts, kind="stable")[:_REASONS]
            if parts[at] > _LEAST_SHARE * parts.max()
        ]
        links.append(Link(head, tail, float(scores[end]), bool(known[end]), supports))
    return links


def _paths(graph: Graph, body: Body, head: int, tail: int) -> Iterator[tuple[int, ...]]:
    """Yield the paths along a body from head to tail.

    A pass backwards from the tail comes first, so that no step forwards is a dead end.
    """
    leading = [np.array([tail])]
    for operator in backwards(body):
        leading.insert(0, np.unique(graph.links(operator)[leading[0]].indices))

    def onwards(path: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
        if len(path) > len(body):
            yield path
            return
        following = graph.links(body[len(path) - 1])[[path[-1]]].indices
        for entity in np.intersect1d(following, leading[len(path)]).tolist():
            yield from onwards((*path, entity))

    return onwards((head,))
