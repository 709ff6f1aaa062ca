"""The Adam optimiser (Kingma and Ba 2015), for networks with hand-derived gradients."""

import numpy as np

from ..core.arrays import Array


class Adam:
    """Holds the weights being trained, and moving averages of their gradients and squares.

    The decay rates are 0.9 and 0.99.
    """

    def __init__(self, weights: Array) -> None:
        self.weights, self.steps = weights, 0
        self._first_moment, self._second_moment, self._scale = np.zeros((3, *weights.shape))

    def step(self, gradient: Array, rate: float) -> None:
        """Move the weights against `gradient`, with the learning rate `rate`."""
        self.steps += 1
        self._first_moment += 0.1 * (gradient - self._first_moment)
        self._second_moment += 0.01 * (gradient**2 - self._second_moment)
        self._scale = np.sqrt(self._second_moment / (1 - 0.99**self.steps)) + 1e-8
        self.weights = (
            self.weights - rate * self._first_moment / (1 - 0.9**self.steps) / self._scale
        )

    def shrink_towards(self, anchor: Array, strength: Array) -> None:
        """Apply the proximal step of an L1 penalty on the distance from `anchor`.

        This is soft thresholding, so it leaves many weights exactly at the anchor.
        """
        threshold = strength / self._scale
        offset = self.weights - anchor
        self.weights = anchor + (offset - offset.clip(-threshold, threshold))
