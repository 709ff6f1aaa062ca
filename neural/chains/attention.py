"""Scores the links of one relation by chains of attention, as Neural-LP and DRUM do.

A chain starts with the query's entity as state 0. Step t applies a mix of the operators to a mix of
the states so far, and a last mix of states is its answer. The score is the mean over the chains.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, eye_array

from ...core.arrays import Array, Integers
from .graph import Graph


@dataclass(frozen=True, eq=False)
class Attention:
    """Holds the weights with which each step of each chain mixes operators and earlier states."""

    operators: Array  # step, operator (the identity is last), chain
    memory: Array  # step (the answer is last), state, chain

    @property
    def length(self) -> int:
        """Return the number of steps."""
        return len(self.operators)

    @property
    def rank(self) -> int:
        """Return the number of chains."""
        return int(self.operators.shape[2])

    def backwards(self) -> "Attention":
        """Return the attention that gives the same scores from the tail. It is its own inverse."""
        inverses = np.arange(self.operators.shape[1])
        inverses[:-1] ^= 1
        turned = self.operators[::-1, inverses], self.memory[::-1, ::-1].transpose(1, 0, 2)
        return Attention(*map(np.ascontiguousarray, turned))

    def scores(self, graph: Graph, sources: Integers) -> csr_array:
        """Return a sparse row for each source, with its score for every entity."""
        answers = []
        for chain in range(self.rank):
            states = [graph.one_hot(sources)]
            for step, weights in enumerate(self.operators[:, :, chain]):
                mix = graph.mixed(weights) + weights[-1] * eye_array(graph.size, format="csr")
                states.append(_blend(states, self.memory[step, :, chain]) @ mix)
            answers.append(_blend(states, self.memory[-1, :, chain]))
        return _blend(answers, np.full(self.rank, 1 / self.rank))


def _blend(states: list[csr_array], weights: Array) -> csr_array:
    """Return the weighted sum of the states."""
    terms = [weight * state for weight, state in zip(weights, states, strict=False) if weight]
    return sum(terms[1:], terms[0]) if terms else 0 * states[0]
