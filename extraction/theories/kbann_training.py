"""Refines a theory once: inserts it into a KBANN, trains that, and extracts its rules."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.arrays import Indices, Mask
from ...core.effort import Effort
from ...core.streams import Stream
from ...logic.conditions import Condition, Constant
from ...logic.features import Feature
from ...models.points import to_frame, to_matrix
from ...neural.kbann import Kbann
from ..atoms import Atoms
from .circuit import Circuit, Unit
from .m_of_n import read_votes

_PENALTIES = (0.016, 0.008, 0.004, 0.002, 0.0005)  # the L1 strengths to choose from
_INNER_FOLDS = 4
_STEPS = 200
_MOST_CUTS = 8
_MOST_ROWS = 20_000
_QUERIES = 3_000
_STEEPEST = 4  # the final gain of the sigmoids


class RefinedNetwork(NamedTuple):
    """Holds a trained network, and the condition that was extracted for each of its units."""

    circuit: Circuit
    network: Kbann
    conditions: list[Condition]  # for each unit

    def network_predictions(self, frame: pd.DataFrame) -> Mask:
        """Return whether the network draws the theory's conclusion for each row."""
        return self.network.probabilities(self.circuit.inputs(frame)) > 0.5


def refine_once(
    units: Sequence[Unit],
    features: Sequence[Feature],
    frame: pd.DataFrame,
    labels: Mask,
    effort: Effort,
) -> RefinedNetwork:
    """Train a KBANN of `units` on these rows alone, and read each unit as m-of-n.

    The L1 penalty that keeps the weights near the theory is chosen by inner cross-validation.
    """
    rng = Stream.KBANN_TRAINING.rng(effort.seed)
    kept = rng.permutation(len(frame))[:_MOST_ROWS]
    matrix, labels = to_matrix(frame.iloc[kept], features), labels[kept]
    circuit = Circuit.of(units, Atoms.of(matrix, features, most_cuts=_MOST_CUTS).tests)
    rows = circuit.inputs(frame.iloc[kept])
    start = Kbann.of(len(circuit.tests), circuit.gates(), rng)
    theory = start.weights * (np.abs(start.weights) > 1)

    def trained(chosen: Mask, penalty: float) -> Kbann:
        effort.check()
        return start.trained(rows[chosen], labels[chosen], theory, penalty, np.ones(_STEPS), rng)

    def held_out_error(penalty: float) -> float:
        parts = [folds == fold for fold in np.unique(folds)]
        return sum(
            ((trained(~p, penalty).probabilities(rows[p]) - labels[p]) ** 2).sum() for p in parts
        )

    folds = stratified_folds(labels, _INNER_FOLDS, rng)
    penalty = min(_PENALTIES, key=held_out_error) if folds.any() else _PENALTIES[0]
    network = trained(folds >= 0, penalty)

    # Rules are hard thresholds, so a copy learns the network's answers while its sigmoids steepen.
    # It learns them on real rows, and on rows that mix the columns of two real ones.
    first, second = matrix[rng.integers(len(matrix), size=(2, _QUERIES))]
    mixed = np.where(rng.random(first.shape) < rng.random((_QUERIES, 1)) / 2, second, first)
    queries = np.vstack([circuit.inputs(to_frame(mixed, features)), rows[:_QUERIES]])
    probabilities = network.probabilities(queries)
    sparse = replace(network, links=network.links * (network.weights != 0))
    gains = np.geomspace(1, _STEEPEST, _STEPS)
    steep = sparse.trained(queries, probabilities > 0.5, theory, penalty / 4, gains, rng)
    conditions, sources = [], circuit.sources
    for at, vote in enumerate(read_votes(steep.weights, theory, queries, 2 * probabilities - 1)):
        conditions.append(condition := vote.condition(sources))
        if isinstance(condition, Constant):
            sources[len(circuit.tests) + at] = condition
    return RefinedNetwork(circuit, network, conditions)


def stratified_folds(labels: Mask, count: int, rng: np.random.Generator) -> Indices:
    """Return a random fold for each row, with each label spread evenly over the folds."""
    return np.asarray(np.lexsort((rng.random(len(labels)), labels)).argsort() % count)
