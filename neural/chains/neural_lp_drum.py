"""Defines Neural-LP (Yang, Yang and Cohen 2017) and DRUM (Sadeghian and others 2019).

Neural-LP is one chain of attention whose steps may look at all earlier states. DRUM is the mean of
several chains that each look only at their latest state. The papers' controllers see nothing but
the relation, so their outputs are the parameters here, one set for each relation.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from ...core.arrays import Array
from .attention import Attention


@dataclass(frozen=True)
class Architecture:
    """Holds the shape of a network, and maps its flat vector of logits to attention."""

    length: int
    operators: int
    rank: int
    has_memory: bool

    @classmethod
    def neural_lp(cls, length: int, operators: int) -> "Architecture":
        """Return Neural-LP for rules of up to `length` steps."""
        return cls(length, operators, rank=1, has_memory=True)

    @classmethod
    def drum(cls, length: int, operators: int, rank: int) -> "Architecture":
        """Return DRUM with `rank` chains, for rules of up to `length` steps."""
        return cls(length, operators, rank, has_memory=False)

    @property
    def method(self) -> str:
        """Return the name that `--method` has for this architecture."""
        return "neural-lp" if self.has_memory else "drum"

    @property
    def score_power(self) -> int:
        """Return the power to which the loss raises scores.

        DRUM squares them, so that weak rules may add up to a clear winner.
        """
        return 1 if self.has_memory else 2

    @property
    def size(self) -> int:
        """Return the number of logits."""
        return (self.length * (self.operators + 1) + (self.length + 1) ** 2) * self.rank

    def attention(self, logits: Array) -> Attention:
        """Return the softmax of the logits over operators, and over the states a step may see."""
        states = self.length + 1
        operators, memory = np.split(logits, [-(states**2) * self.rank])
        visible = np.tri(states) if self.has_memory else np.eye(states)
        masked = np.where(visible[:, :, None], memory.reshape(states, states, -1), -np.inf)
        return Attention(
            softmax(operators.reshape(self.length, -1, self.rank), axis=1), softmax(masked, axis=1)
        )

    @staticmethod
    def logit_gradient(attention: Attention, gradient: Attention) -> Array:
        """Carry a gradient with respect to the attention back through the softmax."""
        pairs = (attention.operators, gradient.operators), (attention.memory, gradient.memory)
        return np.concatenate(
            [(p * (g - (p * g).sum(axis=1, keepdims=True))).ravel() for p, g in pairs]
        )
