"""One refinement: insert, train, extract. It sees only the rows that it is given."""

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
from ...neural.kbann import Kbann
from ..atoms import Atoms
from ..sample import to_frame, to_matrix
from .circuit import Circuit, Unit
from .m_of_n import read_votes

_PULLS = (0.016, 0.008, 0.004, 0.002, 0.0005)
_INNER_FOLDS = 4
_STEPS = 200
_MOST_CUTS = 8
_MOST_ROWS = 20_000
_QUERIES = 3_000
_STEEPEST = 4


class Refined(NamedTuple):
    circuit: Circuit
    network: Kbann
    conditions: list[Condition]  # for each unit

    def network_says(self, frame: pd.DataFrame) -> Mask:
        return self.network.chances(self.circuit.inputs(frame)) > 0.5


def refine(
    units: Sequence[Unit],
    features: Sequence[Feature],
    frame: pd.DataFrame,
    labels: Mask,
    effort: Effort,
) -> Refined:
    rng = Stream.KBANN_TRAINING.rng(effort.seed)
    kept = rng.permutation(len(frame))[:_MOST_ROWS]
    matrix, labels = to_matrix(frame.iloc[kept], features), labels[kept]
    circuit = Circuit.of(units, Atoms.of(matrix, features, most_cuts=_MOST_CUTS).tests)
    rows = circuit.inputs(frame.iloc[kept])
    start = Kbann.of(len(circuit.tests), circuit.gates(), rng)
    theory = start.weights * (np.abs(start.weights) > 1)

    def trained(chosen: Mask, pull: float) -> Kbann:
        effort.check()
        return start.trained(rows[chosen], labels[chosen], theory, pull, np.ones(_STEPS), rng)

    def held_out_error(pull: float) -> float:
        parts = [folds == fold for fold in np.unique(folds)]
        return sum(((trained(~p, pull).chances(rows[p]) - labels[p]) ** 2).sum() for p in parts)

    folds = stratified_folds(labels, _INNER_FOLDS, rng)
    pull = min(_PULLS, key=held_out_error) if folds.any() else _PULLS[0]
    network = trained(folds >= 0, pull)

    # Rules have no shades of true. So a copy learns the network's answers while it grows steeper.
    first, second = matrix[rng.integers(len(matrix), size=(2, _QUERIES))]
    mixed = np.where(rng.random(first.shape) < rng.random((_QUERIES, 1)) / 2, second, first)
    asked = np.vstack([circuit.inputs(to_frame(mixed, features)), rows[:_QUERIES]])
    chances = network.chances(asked)
    sparse = replace(network, links=network.links * (network.weights != 0))
    gains = np.geomspace(1, _STEEPEST, _STEPS)
    steep = sparse.trained(asked, chances > 0.5, theory, pull / 4, gains, rng)
    conditions, sources = [], circuit.sources
    for at, vote in enumerate(read_votes(steep.weights, theory, asked, 2 * chances - 1)):
        conditions.append(condition := vote.condition(sources))
        if isinstance(condition, Constant):
            sources[len(circuit.tests) + at] = condition
    return Refined(circuit, network, conditions)


def stratified_folds(labels: Mask, count: int, rng: np.random.Generator) -> Indices:
    """The fold of each row."""
    return np.asarray(np.lexsort((rng.random(len(labels)), labels)).argsort() % count)
