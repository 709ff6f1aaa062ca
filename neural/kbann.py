"""A network that starts as a theory (KBANN: Towell and Shavlik 1994).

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

_WEIGHT = 4
_LEAST_GAP = 0.25
_NEAR_ZERO = 0.01  # for all of a unit's added links together
_RATE = 0.15
_BATCH = 256


class Gate(NamedTuple):
    """An AND or an OR. Sources count the inputs and then the units, and ~s is not s."""

    sources: tuple[int, ...]
    needs_all: bool


@dataclass(frozen=True, eq=False)
class Kbann:
    weights: Array  # a row for each input, each unit and the bias
    links: Array  # 1 where a weight may be other than 0
    layers: tuple[slice, ...]  # runs of units that do not feed each other
    gain: float = 1  # how steep the sigmoids are

    @classmethod
    def of(cls, inputs: int, gates: Sequence[Gate], rng: np.random.Generator) -> "Kbann":
        """Before training it is above one half just where the gates give true."""
        weights = next(
            w for size in count(_WEIGHT) if (w := _inserted(inputs, gates, size)) is not None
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

    def values(self, rows: Array) -> Array:
        """The rows, then each unit's output, then 1."""
        values = np.hstack(
            [rows, np.zeros((len(rows), self.weights.shape[1])), np.ones((len(rows), 1))]
        )
        inputs, sums = rows.shape[1], values @ self.weights
        units = values[:, inputs:-1]
        for layer in self.layers:
            units[:, layer] = expit(
                self.gain * (sums[:, layer] + units @ self.weights[inputs:-1, layer])
            )
        return values

    def chances(self, rows: Array) -> Array:
        return self.values(rows)[:, -2]

    def gradient(self, rows: Array, labels: Mask) -> Array:
        """Of the mean cross-entropy."""
        values, inputs = self.values(rows), rows.shape[1]
        units, inner = values[:, inputs:-1], self.weights[inputs:-1]
        errors = np.zeros_like(units)
        errors[:, -1] = self.gain * (units[:, -1] - labels) / len(rows)
        for layer in self.layers[-2::-1]:
            errors[:, layer] = (
                errors @ inner[layer].T * (self.gain * units[:, layer] * (1 - units[:, layer]))
            )
        return np.asarray(values.T @ errors * self.links)

    def trained(
        self,
        rows: Array,
        labels: Mask,
        anchor: Array,
        pull: float,
        gains: Array,
        rng: np.random.Generator,
    ) -> "Kbann":
        """A step for each of `gains`. An L1 penalty pulls each weight, but no bias, to `anchor`."""
        network, adam = self, Adam(self.weights)
        pulls = np.append(np.full(len(anchor) - 1, pull), 0)[:, None]
        for step, gain in enumerate(gains.tolist()):
            batch = rng.integers(len(rows), size=_BATCH) if len(rows) > _BATCH else slice(None)
            network, rate = replace(network, gain=gain), _RATE * min(1, 2 - 2 * step / len(gains))
            adam.step(network.gradient(rows[batch], labels[batch]), rate)
            adam.pull(anchor, rate * pulls)
            network = replace(network, weights=adam.weights)
        return network


def _inserted(inputs: int, gates: Sequence[Gate], size: float) -> Array | None:
    """Each unit's sum clears 0 by half of `size`, however unsure the units below it are.

    None if they are too unsure for that.
    """
    weights, doubts = np.zeros((inputs + len(gates) + 1, len(gates))), [0.0] * inputs
    for unit, gate in enumerate(gates):
        doubt = [doubts[max(source, ~source)] for source in gate.sources]
        if gate.needs_all:
            least_true, most_false = len(doubt) - sum(doubt), len(doubt) - 1 + max(doubt)
        else:
            least_true, most_false = 1 - max(doubt), sum(doubt)
        if least_true - most_false < _LEAST_GAP:
            return None
        weight = size / (least_true - most_false)
        weights[-1, unit] = -weight * (least_true + most_false) / 2
        for source in gate.sources:
            weights[max(source, ~source), unit] += weight if source >= 0 else -weight
            weights[-1, unit] += weight * (source < 0)
        doubts.append(float(expit(_NEAR_ZERO - size / 2)))
    return weights
