"""Lower bounds on differences of a network's scores, over many boxes of inputs at once.

Each activation is replaced by two lines, and an output is bounded by substituting those back to
the input (CROWN: Zhang, Weng, Chen, Hsieh and Daniel 2018).
"""

from typing import NamedTuple

import numpy as np

from ..core.activations import ACTIVATIONS
from ..core.arrays import Array
from ..models.network import Layer, Network
from .relaxation import Lines, enclose

_FLOAT32_ROUNDING = 2.0**-24
_ACTIVATION_ERROR = 1e-6  # run-times approximate sigmoid and tanh
_STEEPEST = {"relu": 1, "sigmoid": 0.25, "tanh": 1, "none": 1}


class Bound(NamedTuple):
    """Each target is at least `least` in its box, and grows from there by `slopes` or more."""

    least: Array  # box, target
    slopes: Array  # box, target, input
    weights: list[Array]  # of each hidden layer's outputs in the bound


def with_score_per_class(network: Network) -> Network:
    *hidden, last = network.layers
    if len(last.bias) > 1:
        return network
    padded = Layer(np.hstack([0 * last.weights, last.weights]), np.append(0, last.bias), "none")
    return Network((*hidden, padded))


def rounding_margin(network: Network, low: Array, high: Array) -> float:
    """How far float32 arithmetic can move the difference of two scores, anywhere in the box."""
    error = np.zeros(len(low))
    for layer in network.layers:
        sizes = np.abs(layer.weights)
        largest = (np.maximum(-low, high) + error) @ sizes + np.abs(layer.bias)
        error = error @ sizes + (len(sizes) + 4) * _FLOAT32_ROUNDING * largest
        is_smooth = layer.activation in ("sigmoid", "tanh")
        error = error * _STEEPEST[layer.activation] + is_smooth * _ACTIVATION_ERROR
        middle, radius = (low + high) / 2 @ layer.weights + layer.bias, (high - low) / 2 @ sizes
        low, high = (ACTIVATIONS[layer.activation](middle + side * radius) for side in (-1, 1))
    return float(np.sort(error)[-2:].sum() + _ACTIVATION_ERROR)


class Relaxation:
    """A network over boxes, a row of `low` and `high` for each."""

    def __init__(self, network: Network, low: Array, high: Array) -> None:
        self.layers = network.layers
        self.centre, self.radius = (low + high) / 2, (high - low) / 2
        self._lines: list[Lines] = []
        self._radii = [self.radius]  # of what goes into each layer
        self._gaps: list[Array] = []
        middle = self.centre
        for depth, layer in enumerate(self.layers[:-1]):
            middle = middle @ layer.weights + layer.bias
            radius = self._radii[-1] @ np.abs(layer.weights)
            low, high = middle - radius, middle + radius
            if depth:
                both_signs = np.vstack([np.eye(len(layer.bias)), -np.eye(len(layer.bias))])
                least, negated = np.hsplit(self.bound(both_signs[None], depth).least, 2)
                low = np.maximum(low, least)
                high = np.maximum(np.minimum(high, -negated), low)
            self._lines.append(lines := enclose(layer.activation, low, high))
            spread = (lines.upper_slope - lines.lower_slope) * (low + high) / 2
            self._gaps.append(np.abs(spread + lines.upper_offset - lines.lower_offset))
            low, high = (ACTIVATIONS[layer.activation](end) for end in (low, high))
            middle = (low + high) / 2
            self._radii.append((high - low) / 2)

    @property
    def undecided(self) -> Array:
        """For each box, how many units are not linear in all of it."""
        return sum(((gap > 0).sum(axis=1) for gap in self._gaps), np.zeros(len(self.centre)))

    def bound(self, targets: Array, depth: int = -1) -> Bound:
        """`targets` weigh the sums of a layer: box (or one for all), target, unit."""
        depth %= len(self.layers)
        layer = self.layers[depth]
        weights: list[Array] = []
        constant, slopes = targets @ layer.bias, _times(targets, layer.weights.T)
        for below in reversed(range(depth)):
            lines, layer = self._lines[below], self.layers[below]
            weights.insert(0, slopes)
            rising, falling = np.maximum(slopes, 0), np.minimum(slopes, 0)
            constant = (
                constant + _dot(rising, lines.lower_offset) + _dot(falling, lines.upper_offset)
            )
            slopes = rising * lines.lower_slope[:, None] + falling * lines.upper_slope[:, None]
            constant, slopes = constant + slopes @ layer.bias, _times(slopes, layer.weights.T)
        least = constant + _dot(slopes, self.centre) - _dot(np.abs(slopes), self.radius)
        return Bound(least, slopes, weights)

    def looseness(self, bound: Bound, target: Array) -> Array:
        """How much of the bound's slack is due to each input. `target` picks one for each box."""
        share = np.zeros_like(self._radii[-1])
        for depth in reversed(range(len(self._lines))):
            share = (
                share
                + np.einsum("bt,btu->bu", target, np.abs(bound.weights[depth])) * self._gaps[depth]
            )
            sizes = np.abs(self.layers[depth].weights)
            share = share / (self._radii[depth] @ sizes + 1e-300) @ sizes.T * self._radii[depth]
        return share


def _times(stack: Array, matrix: Array) -> Array:
    """One large product, which is faster than one for each box."""
    return (stack.reshape(-1, stack.shape[-1]) @ matrix).reshape(*stack.shape[:-1], -1)


def _dot(stack: Array, vectors: Array) -> Array:
    return np.asarray((stack @ vectors[:, :, None])[:, :, 0])
