"""Neural-LP (Yang, Yang and Cohen 2017) and DRUM (Sadeghian and others 2019), for one relation.

A chain starts with the query's entity as state 0. Step t applies a mix of the operators to a mix of
the states so far, and a last mix of states is its answer. Neural-LP is one such chain. DRUM is the
mean of several that each look only at their latest state. The papers' controllers see nothing but
the relation, so their outputs are the parameters here.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.special import softmax

from .graph import Floats, Graph, Indices


@dataclass(frozen=True, eq=False)
class Attention:
    operators: Floats  # step, operator (the identity is last), chain
    memory: Floats  # step (the answer is last), state, chain

    @property
    def length(self) -> int:
        return len(self.operators)

    @property
    def rank(self) -> int:
        return int(self.operators.shape[2])

    def backwards(self) -> "Attention":
        """The same scores, found from the tail. Doing it twice gives this again."""
        inverses = np.arange(self.operators.shape[1])
        inverses[:-1] ^= 1
        turned = self.operators[::-1, inverses], self.memory[::-1, ::-1].transpose(1, 0, 2)
        return Attention(*map(np.ascontiguousarray, turned))

    def scores(self, graph: Graph, sources: Indices) -> csr_array:
        """A sparse row for each source."""
        answers = []
        for chain in range(self.rank):
            states = [graph.one_hot(sources)]
            for step, weights in enumerate(self.operators[:, :, chain]):
                mix = graph.mixed(weights) + weights[-1] * eye_array(graph.size, format="csr")
                states.append(_blend(states, self.memory[step, :, chain]) @ mix)
            answers.append(_blend(states, self.memory[-1, :, chain]))
        return _blend(answers, np.full(self.rank, 1 / self.rank))


@dataclass(frozen=True)
class Architecture:
    """Turns one flat vector of logits into attention, and gradients back."""

    length: int
    operators: int
    rank: int
    has_memory: bool

    @property
    def size(self) -> int:
        return (self.length * (self.operators + 1) + (self.length + 1) ** 2) * self.rank

    def attention(self, logits: Floats) -> Attention:
        states = self.length + 1
        operators, memory = np.split(logits, [-(states**2) * self.rank])
        visible = np.tri(states) if self.has_memory else np.eye(states)
        masked = np.where(visible[:, :, None], memory.reshape(states, states, -1), -np.inf)
        return Attention(
            softmax(operators.reshape(self.length, -1, self.rank), axis=1), softmax(masked, axis=1)
        )

    @staticmethod
    def logit_gradient(attention: Attention, gradient: Attention) -> Floats:
        pairs = (attention.operators, gradient.operators), (attention.memory, gradient.memory)
        return np.concatenate(
            [(p * (g - (p * g).sum(axis=1, keepdims=True))).ravel() for p, g in pairs]
        )


def _blend(states: list[csr_array], weights: Floats) -> csr_array:
    terms = [weight * state for weight, state in zip(weights, states, strict=False) if weight]
    return sum(terms[1:], terms[0]) if terms else 0 * states[0]
