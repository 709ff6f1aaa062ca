"""Reads chain rules off attention (Algorithm 1 of Yang, Yang and Cohen), merged over identity hops.

Attention is a weighted automaton whose states are the chains' steps and whose letters are the
operators. A body's confidence is its weight there, so bodies can be listed best first without
visiting them all.
"""

import heapq
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from ...neural.chains.attention import Attention
from ...neural.chains.graph import Body, Floats, Graph, Indices


class Unrolled:
    mass = 1.0  # every mix is a distribution

    def __init__(self, attention: Attention) -> None:
        self.attention, self.length = attention, attention.length
        states, operators = attention.length + 1, attention.operators.shape[1] - 1
        self.body_count = sum(operators**length for length in range(states))
        hops = np.zeros((operators + 1, attention.rank, states, states))
        hops[..., 1:] = np.einsum("tkc,tsc->kcst", attention.operators, attention.memory[:-1])
        standing_still = np.linalg.inv(np.eye(states) - hops[-1]).clip(0)
        self._start = standing_still[:, 0] / attention.rank  # chain, state
        self._hops = hops[:-1] @ standing_still  # operator, chain, from, to
        self._end = attention.memory[-1].T
        # No body that goes on from a state weighs more than taking the best hop every time.
        best = self._hops.max(axis=0)
        self._ceiling = (np.linalg.inv(np.eye(states) - best) @ best @ self._end[..., None])[..., 0]

    @staticmethod
    def evidence(paths: Floats) -> Floats:
        return paths

    def confidence(self, body: Body) -> float:
        weights = self._start
        for operator in body:
            weights = np.einsum("cs,cst->ct", weights, self._hops[operator])
        return float((weights * self._end).sum())

    def bodies(self) -> Iterator[tuple[float, Body]]:
        """An entry of the queue is a body itself or, with weights, all that extend it."""
        queue: list[tuple[float, Body, bool, Floats]] = [
            (-np.inf, (), True, self._start),
            (-self.confidence(()), (), False, self._start),
        ]
        while queue:
            priority, body, is_prefix, weights = heapq.heappop(queue)
            if not is_prefix:
                yield -priority, body
                continue
            following = np.einsum("cs,kcst->kct", weights, self._hops)
            for is_longer, ends in ((False, self._end), (True, self._ceiling)):
                if not is_longer or len(body) + 1 < self.length:
                    for operator, value in enumerate((following * ends).sum(axis=(1, 2)).tolist()):
                        entry = -value, (*body, operator), is_longer, following[operator]
                        heapq.heappush(queue, entry)

    def scores(self, graph: Graph, operator: int, sources: Indices) -> csr_array:
        """Without the body that is the relation itself, which only repeats the graph."""
        attention = self.attention.backwards() if operator % 2 else self.attention
        scores = attention.scores(graph, sources)
        repeated = self.confidence((operator & ~1,)) * graph.links(operator)[sources]
        rest = scores - repeated
        return rest.multiply(rest > 1e-12 * repeated).tocsr()  # what is left of rounding goes
