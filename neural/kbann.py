"""KBANN (Towell and Shavlik 1994): a network whose first weights encode a theory.

Each unit is a sigmoid over the inputs and the earlier units. The last one is the conclusion.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count, groupby
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..core.arrays import Array, Mask
from .adam import Adam

_FIRST_SCALE = 4
_LEAST_GAP = 0.25  # between a unit's unweighted sums when it is true and when it is false
_NEAR_ZERO = 0.01  # for all of a unit's added links together
_LEARNING_RATE = 0.15
_BATCH = 256


class Gate(NamedTuple):
    """Holds an AND (`needs_all`) or an OR of literals.

    Sources number the inputs and then the units, and ~s is the negation of source s.
    """

    sources: tuple[int, ...]
    needs_all: bool


@dataclass(frozen=True, eq=False)
class Kbann:
    """Holds a feed-forward network of sigmoids, with one unit for each gate of a theory."""

    weights: Array  # a row for each input, each unit and the bias
    links: Array  # 1 where a weight may be other than 0
    layers: tuple[slice, ...]  # runs of units that do not feed each other
    gain: float = 1  # how steep the sigmoids are

    @classmethod
    def of(cls, inputs: int, gates: Sequence[Gate], rng: np.random.Generator) -> "Kbann":
        """Return an untrained network whose output is above 0.5 exactly where the gates give true.

        Links of near-zero weight are added, so that training can find literals that the theory
        lacks.
        """
        weights = next(
            w
            for scale in count(_FIRST_SCALE)
            if (w := _theory_weights(inputs, gates, scale)) is not None
        )
        depths = [0] * inputs
        for gate in gates:
            depths.append(1 + max(depths[max(source, ~source)] for source in gate.sources))
        below = np.append(depths, -1)[:, None] + 1 == depths[inputs:]
        is_earlier = np.arange(len(weights))[:, None] < inputs + np.arange(len(gates))
        links = (weights != 0) | (below & is_earlier)
        links[:inputs, [gate.needs_all for gate in gates]] = links[-1] = True
        noise = (
            rng.uniform(-1, 1, weights.shape) * links * (weights == 0) * _NEAR_ZERO / len(weights)
        )
        runs = [list(run) for _, run in groupby(range(len(gates)), lambda u: depths[inputs + u])]
        return cls(weights + noise, 1.0 * links, tuple(slice(run[0], run[-1] + 1) for run in runs))

    def activations(self, rows: Array) -> Array:
        """Return for each row its inputs, then each unit's output, then a 1 for the bias."""
        activations = np.hstack(
            [rows, np.zeros((len(rows), self.weights.shape[1])), np.ones((len(rows), 1))]
        )
        inputs, sums = rows.shape[1], activations @ self.weights
        units = activations[:, inputs:-1]
        for layer in self.layers:
            units[:, layer] = expit(
                self.gain * (sums[:, layer] + units @ self.weights[inputs:-1, layer])
            )
        return activations

    def probabilities(self, rows: Array) -> Array:
        """Return the conclusion's output for each row."""
        return self.activations(rows)[:, -2]

    def gradient(self, rows: Array, labels: Mask) -> Array:
        """Return the gradient of the mean cross-entropy with respect to the weights."""
        activations, inputs = self.activations(rows), rows.shape[1]
        units, inner = activations[:, inputs:-1], self.weights[inputs:-1]
        errors = np.zeros_like(units)
        errors[:, -1] = self.gain * (units[:, -1] - labels) / len(rows)
        for layer in self.layers[-2::-1]:
            errors[:, layer] = (
                errors @ inner[layer].T * (self.gain * units[:, layer] * (1 - units[:, layer]))
            )
        return np.asarray(activations.T @ errors * self.links)

    def trained(
        self,
        rows: Array,
        labels: Mask,
        anchor: Array,
        penalty: float,
        gains: Array,
        rng: np.random.Generator,
    ) -> "Kbann":
        """Return the network after one step of Adam for each sigmoid gain in `gains`.

        An L1 penalty of strength `penalty` keeps each weight, but no bias, close to `anchor`.
        """
        network, adam = self, Adam(self.weights)
        penalties = np.append(np.full(len(anchor) - 1, penalty), 0)[:, None]
        for step, gain in enumerate(gains.tolist()):
            batch = rng.integers(len(rows), size=_BATCH) if len(rows) > _BATCH else slice(None)
            network, rate = (
                replace(network, gain=gain),
                _LEARNING_RATE * min(1, 2 - 2 * step / len(gains)),
            )
            adam.step(network.gradient(rows[batch], labels[batch]), rate)
            adam.shrink_towards(anchor, rate * penalties)
            network = replace(network, weights=adam.weights)
        return network


def _theory_weights(inputs: int, gates: Sequence[Gate], scale: float) -> Array | None:
    """Return weights under which each unit's sum is at least `scale` / 2 from 0, on its right side.

    This holds even though a sigmoid never quite gives 0 or 1. Return None if those errors add up to
    too much at this scale.
    """
    weights = np.zeros((inputs + len(gates) + 1, len(gates)))
    error_bounds = [0.0] * inputs  # how far each source's output may be from its true 0 or 1
    for unit, gate in enumerate(gates):
        bounds = [error_bounds[max(source, ~source)] for source in gate.sources]
        if gate.needs_all:
            least_true, most_false = len(bounds) - sum(bounds), len(bounds) - 1 + max(bounds)
        else:
            least_true, most_false = 1 - max(bounds), sum(bounds)
        if least_true - most_false < _LEAST_GAP:
            return None
        weight = scale / (least_true - most_false)
        weights[-1, unit] = -weight * (least_true + most_false) / 2
        for source in gate.sources:
            weights[max(source, ~source), unit] += weight if source >= 0 else -weight
            if source < 0:
                weights[-1, unit] += weight
        error_bounds.append(float(expit(_NEAR_ZERO - scale / 2)))
    return weights
