"""A ReLU network on a box, in the flat arrays that the region walk reads.

A walk decides each hidden unit in turn, and then the comparisons of outputs ("choices") that lead
to a class. Its *signs* hold one decision for each position so far, which is all that is needed to
resume it.
"""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from ...core.arrays import Array, Integers
from ...logic.box import Box
from ...models.network import Layer, Network, with_score_per_class

Signs = npt.NDArray[np.int8]

OFF, ON, CUT_OFF, CUT_ON = 0, 1, 2, 3
"""A sign: the plane is at most 0 (OFF) or above 0 (ON) in the whole region, or the plane cuts the
region and the walk took that side (CUT_OFF, CUT_ON). `sign & ON` gives the side."""
NOISE = 1e-13
"""A weight below this share of the numbers that it was summed from counts as rounding error."""


class Problem(NamedTuple):
    """Holds a network's weights and the decision on its outputs. Planes are in the box's unit cube.

    A choice (a, b, then, otherwise) tests whether output a is above output b, and goes on to `then`
    or `otherwise`. Each is the number of another choice, or ~c for class c.
    """

    first: Array  # the first layer's planes
    weights: Array  # a row for each later unit, over the layer before
    bias: Array
    starts: Integers  # where each layer begins, and the last one's end
    choices: Integers
    most_choices: int  # on one path
    cuts: Array  # planes that must be at least 0, which narrow the box
    most_pivots: int  # of one simplex run, after which HiGHS takes over

    @classmethod
    def of(cls, network: Network, box: Box, choices: Integers, most_choices: int) -> "Problem":
        """Return the problem for `network` on `box`, whose outputs `choices` compare."""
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
        """Return the problem of finding the largest score. A tie goes to the first class."""
        network = with_score_per_class(network)
        classes = len(network.layers[-1].bias)

        def after(candidate: int, best: int) -> int:
            return candidate * (candidate + 1) // 2 + best if candidate + 1 < classes else ~best

        choices = [(k, b, after(k, k), after(k, b)) for k in range(1, classes) for b in range(k)]
        return cls.of(network, box, np.array(choices), classes - 1)

    @classmethod
    def of_regions(cls, hidden: tuple[Layer, ...], box: Box) -> "Problem":
        """Return the problem of enumerating the linear regions of `hidden`, with no classes."""
        no_outputs = Layer(
            np.zeros((len(hidden[-1].bias if hidden else box.low), 0)), np.zeros(0), "none"
        )
        return cls.of(Network((*hidden, no_outputs)), box, np.zeros((0, 4), np.int64), 0)

    def within(self, cuts: Array) -> "Problem":
        """Return the problem restricted to where no cut is below 0."""
        return self._replace(cuts=scaled(cuts))


def scaled(planes: Array) -> Array:
    """Return the planes scaled so that the absolute values of each one's weights sum to 1."""
    return np.asarray(planes / np.abs(planes[..., :-1]).sum(axis=-1, keepdims=True))
