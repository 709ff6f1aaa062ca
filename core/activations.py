"""The activation functions of the networks that we train and read."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy.special import expit

from .arrays import Array

Activation = Literal["relu", "sigmoid", "tanh", "none"]

ACTIVATIONS: dict[Activation, Callable[[Array], Array]] = {
    "relu": lambda z: np.maximum(z, 0),
    "sigmoid": expit,
    "tanh": np.tanh,
    "none": lambda z: z,
}
