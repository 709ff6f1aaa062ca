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
from .simplex import THINNEST

Signs = npt.NDArray[np.int8]

OFF, ON, CUT_OFF, CUT_ON = 0, 1, 2, 3
"""A sign: the plane is at most 0 (OFF) or above 0 (ON) in the whole region, or the plane cuts the
region and the walk took that side (CUT_OFF, CUT_ON). `sign & ON` gives the side."""
NOISE = 1e-13
"""A weight below this share of the numbers that it was summed from counts as rounding error."""
TOUCHING = 1e-12
"""The share of the box that rounding may put between planes that meet."""
_TOUCHING_IN_UNITS, _WIDEST_TOLERANT = 1e-7, 1e7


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
    most_pivots: int  # of one simplex run, after which exact arithmetic takes over
    ceiling: float  # a plane that stays under this is not above 0
    unscaled: Array  # the first layer's planes over the features themselves
    origins: Array  # their values where the free features are 0
    low: Array
    high: Array
    widths: Array  # of the free features

    @classmethod
    def of(cls, network: Network, box: Box, choices: Integers, most_choices: int) -> "Problem":
        """Return the problem for `network` on `box`, whose outputs `choices` compare."""
        layers = network.layers
        starts = np.cumsum([0, *(len(layer.bias) for layer in layers)])
        weights = np.zeros((starts[-1], max(len(layer.bias) for layer in layers)))
        for layer, start in zip(layers[1:], starts[1:], strict=False):
            weights[start : start + len(layer.bias), : len(layer.weights)] = layer.weights.T
        unscaled = np.ascontiguousarray(
            np.column_stack([layers[0].weights.T, layers[0].bias]), float
        )
        return cls(
            first=box.to_unit_planes(unscaled),
            weights=weights,
            bias=np.concatenate([layer.bias for layer in layers]),
            starts=starts,
            choices=choices,
            most_choices=most_choices,
            most_pivots=120 + 20 * int(box.free.sum()),
            ceiling=-THINNEST,
            unscaled=unscaled,
            origins=unscaled @ np.append(np.where(box.free, 0, box.low), 1),
            low=box.low,
            high=box.high,
            widths=(box.high - box.low)[box.free],
        )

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

    def tolerant(self) -> "Problem":
        """Return the problem in which a plane that crosses a region by TOUCHING only touches it.

        In a box so wide that this could hide a row, the problem stays as it is.
        """
        widest = self.widths.max(initial=1.0)
        if widest > _WIDEST_TOLERANT:
            return self
        return self._replace(ceiling=min(TOUCHING, _TOUCHING_IN_UNITS / widest))
