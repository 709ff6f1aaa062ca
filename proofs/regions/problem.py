"""A network on a box, in the flat arrays that the walk reads.

A walk decides each hidden unit in turn, and then the choices that lead to a class. Its *signs* hold
one decision for each position so far, and are all that is needed to take it up again.
"""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from ...core.arrays import Array
from ...logic.box import Box
from ...models.layers import Layer, Network
from ..bounds import with_score_per_class
from .simplex import Indices

Signs = npt.NDArray[np.int8]

OFF, ON, CUT_OFF, CUT_ON = 0, 1, 2, 3
"""A plane is at most 0, or above it: in all of the region, or because it cut the region."""
NOISE = 1e-13
"""Weights this small beside the numbers that they were summed from are rounding."""


class Problem(NamedTuple):
    """A choice is (a, b, then, otherwise): whether output a is above output b, and where to go on.

    It goes on to another choice or, as ~c, to class c. Planes are in the box's unit cube.
    """

    first: Array  # the first layer's planes
    weights: Array  # a row for each later unit, over the layer before
    bias: Array
    starts: Indices  # where each layer begins, and the last one's end
    choices: Indices
    most_choices: int  # on one path
    cuts: Array  # which narrow the box
    most_pivots: int

    @classmethod
    def of(cls, network: Network, box: Box, choices: Indices, most_choices: int) -> "Problem":
        layers = network.layers
        starts = np.cumsum([0, *(len(layer.bias) for layer in layers)])
        weights = np.zeros((starts[-1], max(len(layer.bias) for layer in layers)))
        for layer, start in zip(layers[1:], starts[1:], strict=False):
            weights[start : start + len(layer.bias), : len(layer.weights)] = layer.weights.T
        first = box.to_unit_planes(np.column_stack([layers[0].weights.T, layers[0].bias]))
        bias, pivots = np.concatenate([layer.bias for layer in layers]), 100 + 20 * first.shape[1]
        return cls(first, weights, bias, starts, choices, most_choices, first[:0], pivots)

    @classmethod
    def of_classes(cls, network: Network, box: Box) -> "Problem":
        """Each class in turn challenges the best so far, so a tie goes to the first."""
        network = with_score_per_class(network)
        classes = len(network.layers[-1].bias)

        def after(challenger: int, best: int) -> int:
            return challenger * (challenger + 1) // 2 + best if challenger + 1 < classes else ~best

        choices = [(k, b, after(k, k), after(k, b)) for k in range(1, classes) for b in range(k)]
        return cls.of(network, box, np.array(choices), classes - 1)

    @classmethod
    def of_regions(cls, hidden: tuple[Layer, ...], box: Box) -> "Problem":
        nothing = Layer(
            np.zeros((len(hidden[-1].bias if hidden else box.low), 0)), np.zeros(0), "none"
        )
        return cls.of(Network((*hidden, nothing)), box, np.zeros((0, 4), np.int64), 0)

    def within(self, cuts: Array) -> "Problem":
        return self._replace(cuts=scaled(cuts))


def scaled(planes: Array) -> Array:
    return np.asarray(planes / np.abs(planes[..., :-1]).sum(axis=-1, keepdims=True))
