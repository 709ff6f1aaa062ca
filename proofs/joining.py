"""Joins the graphs of one or two models into one row of units over a query's columns."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Indices
from ..core.streams import Stream
from ..models.forest import Forest
from ..models.graph import FLOAT32_EPSILON, Graph, Step
from ..models.model import GraphScores, Model
from ..models.points import to_frame
from .domain import Domain
from .forests import Order, joined_forest
from .search.arrays import NONE, RELU, SIGMOID, TANH, Hidden

_FUNCTIONS = {"relu": RELU, "sigmoid": SIGMOID, "tanh": TANH}
_FLOAT32_NOISE = 2.0**-19  # of a score, as a share of the terms that it adds up
_ROWS_FOR_NOISE = 64
_WHOLE_IN_FLOAT32 = 2**24  # beyond it, float32 cannot tell one whole number from the next
_NO_BOUND = 1e50  # the search cannot compute with infinity
_PROVER_ROUNDING = 2e-9  # what the search's own bounds may be forgiven, and as much again


class Part(NamedTuple):
    """Holds a model, its graph with these scores, and the query's column for each feature."""

    model: Model
    scores: GraphScores
    graph: Graph
    columns: Sequence[int]


class Scores(NamedTuple):
    """Holds a graph's outputs as `weights @ units + bias`, over the joined units.

    `classes` are as in `Graph`. The run-time's rounding moves no output by more than its
    `rounding`. A proof that cannot allow for all of that still allows for `slack`.
    """

    weights: Array
    bias: Array
    classes: tuple[int, ...]
    rounding: Array
    slack: float


class Joined:
    """Numbers the units: the domain's inputs, the trees' outputs, and the layers taken in turns.

    Layers of the same shape at the same place in two graphs become twins.
    """

    def __init__(self, domain: Domain, parts: Sequence[Part], order: Order | None = None) -> None:
        self.domain, self.parts, self.order = domain, parts, order
        forests = [(part.graph.forest, part.columns) for part in parts if part.graph.forest]
        self.forest: Forest | None = joined_forest(domain, forests, order) if forests else None
        trees_given = sum(len(forest.roots) for forest, _ in forests)
        self.is_paired = self.forest is not None and len(self.forest.roots) < trees_given
        size, numbers = domain.inputs.size, []
        for *_, graph, columns in parts:
            trees = graph.forest.outputs if graph.forest else 0
            numbers.append(
                np.concatenate([*map(domain.inputs.of, columns), size + np.arange(trees)])
            )
            size += trees
        self.first_hidden, self._layers, twins = size, list[Step](), [NONE] * size
        for layers in zip_longest(*(part.graph.layers for part in parts)):
            placed = []
            for at, layer in enumerate(layers):
                if layer is not None:
                    self._layers.append(_renumbered(layer, numbers[at]))
                    placed.append(len(twins) + np.arange(len(layer.bias)))
                    numbers[at] = np.append(numbers[at], placed[-1])
                    twins += [NONE] * len(layer.bias)
            if (
                len(placed) == 2
                and len(placed[0]) == len(placed[1])
                and layers[0].function == layers[1].function
            ):
                twins[placed[0][0] :] = [*placed[1], *placed[0]]
        self._twins, self.size = twins, len(twins)
        self.scores = [
            self._scores(part, units) for part, units in zip(parts, numbers, strict=True)
        ]

    @property
    def layer_sizes(self) -> list[int]:
        return [len(layer.bias) for layer in self._layers]

    def settles_ties(self, *, as_run: bool) -> bool:
        """Tell whether one run of the model speaks for a box in which its scores stay the same.

        That is so for trees. A network's scores may stay the same only over the reals.
        """
        as_run |= any(scores.slack == np.inf for scores in self.scores)
        return not (as_run and self._layers)

    def hidden(self) -> Hidden:
        """Return the layers as the search reads them."""
        functions, first, last = np.zeros((3, self.size), np.int64)
        bias, weights, unit = np.zeros(self.size), [np.empty(0)], self.first_hidden
        for layer in self._layers:
            units = slice(unit, unit := unit + len(layer.bias))
            low, high = layer.sources.min(), layer.sources.max() + 1
            dense = np.zeros((len(layer.bias), high - low))
            dense[:, layer.sources - low] = layer.weights.T
            functions[units], first[units], last[units] = _FUNCTIONS[layer.function], low, high
            bias[units] = layer.bias
            weights.append(dense.ravel())
        offsets, twins = np.cumsum(last - first) - (last - first), np.array(self._twins, np.int64)
        return Hidden(
            self.first_hidden, functions, first, last, offsets, np.concatenate(weights), bias, twins
        )

    def _scores(self, part: Part, units: Indices) -> Scores:
        graph, output = part.graph, part.graph.output
        weights = np.zeros((len(output.bias), self.size))
        weights[:, units[output.sources]] = output.weights.T
        rounding = np.minimum(graph.rounding, _NO_BOUND) + _PROVER_ROUNDING
        return Scores(weights, output.bias, graph.classes, rounding, self._slack(part))

    def _slack(self, part: Part) -> float:
        """Return all of the rounding if the cast to float32 merges whole numbers.

        Otherwise estimate it, unless real numbers go into the model's sums, since then the inputs
        on which it matters are too many to run.
        """
        graph, columns = part.graph, part.columns
        low, high = self.domain.ends[:, columns]
        summed = sorted(graph.summed_columns)
        is_large = np.maximum(-low, high)[summed] > _WHOLE_IN_FLOAT32
        if graph.epsilon == FLOAT32_EPSILON and is_large.any():
            return np.inf
        if (self.domain.is_real[list(columns)] & (low < high))[summed].any():
            return 0.0
        points = self.domain.sample(_ROWS_FOR_NOISE, Stream.PROOF.rng(0))[:, columns]
        sizes = abs(graph.units(to_frame(points, graph.inputs.features))).max(axis=0)
        if forest := graph.forest:  # its outputs are sums too, whose terms may cancel
            largest = forest.largest_leaves.sum(axis=0)
            sizes[graph.inputs.size : graph.inputs.size + forest.outputs] = largest
        terms = sizes[graph.output.sources] @ abs(graph.output.weights) + abs(graph.output.bias)
        return float(_FLOAT32_NOISE * max(terms.max(), 1.0))


def _renumbered(layer: Step, numbers: Indices) -> Step:
    return Step(numbers[layer.sources], layer.weights, layer.bias, layer.function)
