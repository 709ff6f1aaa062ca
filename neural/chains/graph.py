"""Holds a knowledge graph as sparse operators: relation r is operator 2r, and its inverse 2r + 1.

So `operator // 2` is an operator's relation, and `operator ^ 1` its inverse.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array

from ...core.arrays import Array, Integers

Triple = tuple[str, str, str]
Body = tuple[int, ...]
"""The operators on the way from a rule's first argument to its second."""

UNKNOWN = -1
_RARE_LOOPS = 0.05  # as a share of a relation's facts


class Edges(NamedTuple):
    """Lists each fact in both directions, sorted by source and then by target."""

    starts: Integers  # where each entity's edges begin, and the last one's end
    sources: Integers
    targets: Integers
    operators: Integers
    facts: Integers  # the row of `Graph.facts` that each edge comes from


@dataclass(frozen=True, eq=False)
class Graph:
    """Holds names and numbered facts. `facts` has distinct, sorted rows of head, relation, tail."""

    entities: tuple[str, ...]
    relations: tuple[str, ...]
    facts: Integers

    @classmethod
    def of(cls, triples: Sequence[Triple], relations: Sequence[str] | None = None) -> "Graph":
        """Build a graph from names. They are sorted, so the order of lines makes no difference."""
        entities = sorted({name for head, _, tail in triples for name in (head, tail)})
        relations = relations or sorted({relation for _, relation, _ in triples})
        names = cls(tuple(entities), tuple(relations), np.zeros((0, 3), np.int64))
        return cls(names.entities, names.relations, np.unique(names.numbered(triples), axis=0))

    @property
    def size(self) -> int:
        """Return the number of entities."""
        return len(self.entities)

    @property
    def operator_count(self) -> int:
        return 2 * len(self.relations)

    @cached_property
    def edges(self) -> Edges:
        heads, relations, tails = self.facts.T
        sources, targets = np.append(heads, tails), np.append(tails, heads)
        order = np.lexsort((targets, sources))
        return Edges(
            np.searchsorted(sources[order], np.arange(self.size + 1)),
            sources[order],
            targets[order],
            np.append(2 * relations, 2 * relations + 1)[order],
            np.tile(np.arange(len(self.facts)), 2)[order],
        )

    def edges_between(self, sources: Integers, targets: Integers) -> tuple[Integers, Integers]:
        """Return where the edges from each source to its target begin and end."""
        keys = sources * self.size + targets
        return np.searchsorted(self._edge_keys, keys), np.searchsorted(self._edge_keys, keys + 1)

    @cached_property
    def _edge_keys(self) -> Integers:
        return self.edges.sources * self.size + self.edges.targets

    def rows_of(self, relation: int, heads: Integers, tails: Integers) -> Integers:
        """Return the row of each triple in `facts`, or UNKNOWN if the graph lacks it."""
        rows = np.searchsorted(self._fact_keys, keys := self._key(heads, relation, tails))
        return np.where(self._fact_keys[rows] == keys, rows, UNKNOWN)

    @cached_property
    def _fact_keys(self) -> Integers:
        """Return a sorted key for each fact, and then one above all."""
        return np.append(self._key(*self.facts.T), np.iinfo(np.int64).max)

    def _key(self, heads: Integers, relations: Integers | int, tails: Integers) -> Integers:
        return (heads.astype(np.int64) * len(self.relations) + relations) * self.size + tails

    def numbered(self, triples: Iterable[Triple]) -> Integers:
        """Return the triples as rows of numbers, with `UNKNOWN` for a name that the graph lacks."""
        entity, relation = (
            {name: at for at, name in enumerate(names)} for names in (self.entities, self.relations)
        )
        rows = [
            (entity.get(h, UNKNOWN), relation.get(r, UNKNOWN), entity.get(t, UNKNOWN))
            for h, r, t in triples
        ]
        return np.array(rows, np.int64).reshape(-1, 3)

    def mixed(self, weights: Array) -> csr_array:
        """Return the weighted sum of all operators as one matrix."""
        edges = self.edges
        entries = weights[edges.operators], edges.targets, edges.starts
        return csr_array(entries, shape=(self.size, self.size))

    def links(self, operator: int, facts: Integers | None = None) -> csr_array:
        """Return one operator's adjacency matrix, over the graph's own facts or over these."""
        ends = pairs_of(self.facts if facts is None else facts, operator)
        matrix = csr_array((np.ones(len(ends)), tuple(ends.T)), shape=(self.size, self.size))
        return matrix.sign()

    def allowed(self, operator: int, facts: Integers | None = None) -> csr_array:
        """Return the pairs that are no wrong answer: the links and, under `X != Y`, the loops."""
        links = self.links(operator, facts)
        if not self.is_irreflexive(operator // 2):
            return links
        return links + eye_array(self.size, format="csr")

    def one_hot(self, entities: Integers) -> csr_array:
        """Return a sparse row for each of these entities, with a 1 in its column."""
        entries = np.ones(len(entities)), entities, np.arange(len(entities) + 1)
        return csr_array(entries, shape=(len(entities), self.size))

    def is_irreflexive(self, relation: int) -> bool:
        """Tell whether a relation has so few loops that its rules take `X != Y`."""
        heads, tails = pairs_of(self.facts, 2 * relation).T
        return bool(np.sum(heads == tails) <= _RARE_LOOPS * len(heads))

    def walk_counts(self, length: int) -> Array:
        """Return how many walks of up to this length leave each entity: the cost of its query."""
        step, counts = self.mixed(np.ones(self.operator_count)), np.ones(self.size)
        for _ in range(length):
            counts = 1 + step @ counts
        return counts


def pairs_of(facts: Integers, operator: int) -> Integers:
    """Return the rows of source and target that an operator has among these facts."""
    return np.asarray(facts[facts[:, 1] == operator // 2][:, [2, 0] if operator % 2 else [0, 2]])


def entries_at(matrix: csr_array, rows: Integers, columns: Integers) -> Array:
    """Return the entries at these positions, of which there may be none."""
    return matrix[rows, columns] if len(rows) else np.zeros(0)


def backwards(body: Body) -> Body:
    """Return the body that leads from the second argument to the first."""
    return tuple(operator ^ 1 for operator in reversed(body))
