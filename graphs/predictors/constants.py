"""Mines rules that name an entity, such as `born_in(X, oslo) :- speaks(X, norwegian)`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ...core.arrays import Array, Integers
from ...neural.chains.graph import Graph
from ..patterns import ANY, Condition, Conditions, Pattern

_LEAST_SUPPORT = 2
_UNSEEN_CASES = 5  # added to the cases of each rule, so that a rule of few cases weighs less
_LEAST_PRECISION = 0.0001
_MOST_RULES = 100_000  # for each end of a relation
_STRENGTH = 3.0  # times the square root of the precision


@dataclass(frozen=True, eq=False)
class ConstantRules:
    """Holds one relation's rules with their weights, the heaviest first.

    A row of `table` has the named end (0 for the tail, 1 for the head), the entity that stands
    there, and the operator and the entity of the condition on the other end.
    """

    table: Integers
    weights: Array

    @classmethod
    def mined(cls, graph: Graph, relation: int) -> "ConstantRules":
        """Return the rules that give at least two facts, weighted by their precision."""
        conditions, tables, precisions = Conditions.of(graph), [], []
        for end in (0, 1):
            support = (conditions.members @ graph.links(2 * relation + end)).tocoo()
            operators, entities = (
                conditions.operators[support.row],
                conditions.entities[support.row],
            )
            precision = support.data / (conditions.counts[support.row] + _UNSEEN_CASES)
            # Such a condition could be met by the very fact that the rule gives.
            is_circular = (operators // 2 == relation) & (
                (entities == ANY) | (entities == support.col)
            )
            precision *= (support.data >= _LEAST_SUPPORT) & ~is_circular
            kept = np.argsort(-precision, kind="stable")[:_MOST_RULES]
            kept = kept[precision[kept] >= _LEAST_PRECISION]
            tables.append(
                np.stack([0 * kept + end, support.col[kept], operators[kept], entities[kept]], 1)
            )
            precisions.append(precision[kept])
        order = np.argsort(
            -(weights := _STRENGTH * np.concatenate(precisions) ** 0.5), kind="stable"
        )
        return cls(np.concatenate(tables)[order], weights[order])

    def patterns(self, chosen: Integers | slice) -> Iterator[tuple[float, Pattern]]:
        """Yield some of the rules with their weights."""
        for weight, row in zip(
            self.weights[chosen].tolist(), self.table[chosen].tolist(), strict=True
        ):
            sides = Condition(*row[2:]), Condition(ANY, row[1])
            yield weight, Pattern(None, *(sides[::-1] if row[0] else sides))

    def giving(self, graph: Graph, head: int, tail: int) -> Integers:
        """Return the positions of the rules that link two entities."""
        conditions, (ends, named) = Conditions.of(graph), self.table.T[:2]
        near = np.flatnonzero(named == np.where(ends, head, tail))
        met = conditions.met[[head, tail]].toarray()
        return np.asarray(near[met[ends[near], conditions.columns(self.table[near, 2:])] > 0])

    def scores(self, graph: Graph, end: int, sources: Integers) -> csr_array:
        """Return a sparse row of summed weights for each source, which is a tail if `end` is 1."""
        conditions, (by_condition, by_entity) = Conditions.of(graph), self._matrices(graph)
        forwards = conditions.met[sources] @ by_condition[end]
        return forwards + by_entity[1 - end][sources] @ conditions.members

    def pair_scores(self, graph: Graph, heads: Integers, tails: Integers) -> Array:
        """Return the summed weights for each pair of a head and a tail."""
        met, (_, by_entity) = Conditions.of(graph).met, self._matrices(graph)
        both = met[heads].multiply(by_entity[0][tails]) + met[tails].multiply(by_entity[1][heads])
        return np.asarray(both.sum(axis=1))

    def _matrices(self, graph: Graph) -> tuple[list[csr_array], list[csr_array]]:
        """Return the weights of each named end by condition and entity, and the other way round."""
        if graph not in self._by_graph:
            conditions, matrices = Conditions.of(graph), []
            for own in (self.table[:, 0] == end for end in (0, 1)):
                places = conditions.columns(self.table[own, 2:]), self.table[own, 1]
                matrices.append(csr_array((self.weights[own], places), conditions.members.shape))
            self._by_graph[graph] = matrices, [matrix.T.tocsr() for matrix in matrices]
        return self._by_graph[graph]

    @cached_property
    def _by_graph(self) -> dict[Graph, tuple[list[csr_array], list[csr_array]]]:
        return {}


NO_CONSTANT_RULES = ConstantRules(np.zeros((0, 4), np.int64), np.zeros(0))
