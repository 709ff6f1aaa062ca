"""Adam (Kingma and Ba 2015), for the networks whose gradients we work out ourselves."""

import numpy as np
import numpy.typing as npt

Floats = npt.NDArray[np.float64]


class Adam:
    def __init__(self, weights: Floats) -> None:
        self.weights, self.steps = weights, 0
        self._mean, self._square, self._spread = np.zeros((3, *weights.shape))

    def step(self, gradient: Floats, rate: float) -> None:
        self.steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.01 * (gradient**2 - self._square)
        self._spread = np.sqrt(self._square / (1 - 0.99**self.steps)) + 1e-8
        self.weights = self.weights - rate * self._mean / (1 - 0.9**self.steps) / self._spread

    def pull(self, anchor: Floats, strength: Floats) -> None:
        """The proximal step of an L1 penalty, which leaves many weights exactly at the anchor."""
        reach = strength / self._spread
        away = self.weights - anchor
        self.weights = anchor + (away - away.clip(-reach, reach))
