"""Reads chain rules off attention (Algorithm 1 of Yang, Yang and Cohen), merged over identity hops.

Attention is a weighted automaton whose states are the chains' steps and whose letters are the
operators. A body's confidence is its weight there, so bodies can be listed best first without
visiting them all.
"""

import heapq
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from ...core.arrays import Array, Integers
from ...neural.chains.attention import Attention
from ...neural.chains.graph import Body, Graph


class Unrolled:
    """Presents the attention of Neural-LP or DRUM as chain rules with confidences."""

    mass = 1.0  # every mix is a distribution

    def __init__(self, attention: Attention) -> None:
        self.attention, self.length = attention, attention.length
        states, operators = attention.length + 1, attention.operators.shape[1] - 1
        self.body_count = sum(operators**length for length in range(states))
        hops = np.zeros((operators + 1, attention.rank, states, states))
        hops[..., 1:] = np.einsum("tkc,tsc->kcst", attention.operators, attention.memory[:-1])
        identity_closure = np.linalg.inv(np.eye(states) - hops[-1]).clip(0)
        self._start = identity_closure[:, 0] / attention.rank  # chain, state
        self._hops = hops[:-1] @ identity_closure  # operator, chain, from, to
        self._end = attention.memory[-1].T
        # No body that goes on from a state weighs more than taking the best hop every time.
        best = self._hops.max(axis=0)
        self._upper_bound = (np.linalg.inv(np.eye(states) - best) @ best @ self._end[..., None])[
            ..., 0
        ]

    @staticmethod
    def evidence(paths: Array) -> Array:
        """Return what a body's paths count for in a score: each counts 1."""
        return paths

    def confidence(self, body: Body) -> float:
        """Return a body's weight, summed over all places where identity hops can stand."""
        weights = self._start
        for operator in body:
            weights = np.einsum("cs,cst->ct", weights, self._hops[operator])
        return float((weights * self._end).sum())

    def bodies(self) -> Iterator[tuple[float, Body]]:
        """Yield every body with its confidence, the highest first.

        An entry of the queue is either a body, or a prefix that stands for all bodies that extend
        it, with an upper bound of their confidences.
        """
        queue: list[tuple[float, Body, bool, Array]] = [
            (-np.inf, (), True, self._start),
            (-self.confidence(()), (), False, self._start),
        ]
        while queue:
            priority, body, is_prefix, weights = heapq.heappop(queue)
            if not is_prefix:
                yield -priority, body
                continue
            following = np.einsum("cs,kcst->kct", weights, self._hops)
            for is_longer, ends in ((False, self._end), (True, self._upper_bound)):
                if not is_longer or len(body) + 1 < self.length:
                    for operator, value in enumerate((following * ends).sum(axis=(1, 2)).tolist()):
                        entry = -value, (*body, operator), is_longer, following[operator]
                        heapq.heappush(queue, entry)

    def scores(self, graph: Graph, operator: int, sources: Integers) -> csr_array:
        """Return a sparse row of scores for each source.

        The body that is the relation itself is left out, since it only repeats the graph.
        """
        attention = self.attention.backwards() if operator % 2 else self.attention
        scores = attention.scores(graph, sources)
        repeated = self.confidence((operator & ~1,)) * graph.links(operator)[sources]
        rest = scores - repeated
        return rest.multiply(rest > 1e-12 * repeated).tocsr()  # drops rounding errors
