"""Finds the best answers to one query, each with the rules and paths behind it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..core.arrays import Integers
from ..neural.chains.graph import Body, Graph, backwards
from .patterns import Pattern
from .predictors.predictor import Predictor
from .walks import Trie

_BODIES_TRIED = 2_000
_REASONS, _PATHS = 3, 2
_LEAST_SHARE = 0.01


class Support(NamedTuple):
    """Holds what one rule adds to a score. A path lists its entities from head to tail."""

    pattern: Pattern
    weight: float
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
    factors: tuple[float, float]  # for a head that has another tail, and a tail with another head


def best_links(
    model: Predictor, operator: int, source: int, among: Integers | None, most: int, *, new: bool
) -> list[Link]:
    """Return the `most` best links from a source, of all that have a score or `among` these.

    With `new`, and without `among`, facts of the graph are left out.
    """
    graph, sources, relation = model.graph, np.array([source]), operator // 2
    scores = next(model.scores(operator, sources))[1].toarray()[0]
    pairs = [np.full(graph.size, source), np.arange(graph.size)][:: -1 if operator % 2 else 1]
    facts = graph.rows_of(relation, *pairs)
    scores[facts >= 0] = model.scores_around(relation, facts[facts >= 0])
    ends = np.flatnonzero(scores * ~((facts >= 0) & new)) if among is None else among
    links = []
    for end in ends[np.argsort(-scores[ends], kind="stable")][:most].tolist():
        head, tail, is_known = int(pairs[0][end]), int(pairs[1][end]), bool(facts[end] >= 0)
        others = (
            replace(graph, facts=np.delete(graph.facts, facts[end], axis=0)) if is_known else graph
        )
        supports = _supports(model, relation, others, head, tail) if scores[end] else []
        repeats = model.learned[relation].repeats
        of_heads, of_tails = (repeats.of_entities(others, 2 * relation + at) for at in (0, 1))
        factors = float(of_heads[head]), float(of_tails[tail])
        links.append(Link(head, tail, float(scores[end]), is_known, supports, factors))
    return links


def _supports(model: Predictor, relation: int, graph: Graph, head: int, tail: int) -> list[Support]:
    """Return the rules that add most to the score of a pair, with their first paths in `graph`."""
    learned, rules = model.learned[relation], model.heaviest(relation, _BODIES_TRIED)
    paths = Trie(graph, [body for _, body in rules]).paths(np.array([head]))
    counts = paths.counts[paths.ends == tail].sum(axis=0)
    parts = (np.array([weight for weight, _ in rules]) * learned.rules.evidence(counts)).tolist()
    found = [
        Support(Pattern(body), weight, int(counts[at]), parts[at], [])
        for at, (weight, body) in enumerate(rules)
    ]
    constants = learned.constants.patterns(learned.constants.giving(model.graph, head, tail))
    found += [Support(pattern, weight, 1, weight, [(head, tail)]) for weight, pattern in constants]
    best = sorted(found, key=lambda support: -support.score)[:_REASONS]
    for support in best:
        if support.pattern.chain is not None:
            support.paths.extend(islice(_paths(graph, support.pattern.chain, head, tail), _PATHS))
    return [support for support in best if support.score > _LEAST_SHARE * best[0].score]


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
