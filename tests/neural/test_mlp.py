import numpy as np
import pytest
from networks import random_mlp

from rulescope.neural import mlp

RNG = np.random.default_rng(0)
ROWS = RNG.integers(2, size=(200, 4)).astype(np.float32)
LABELS = (ROWS[:, 0] + ROWS[:, 1] * ROWS[:, 2]).astype(int)


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "tanh"])
def test_gradients_equal_finite_differences(activation):
    network, labels = random_mlp(RNG, [4, 3, 3, 1], activation), 1.0 * (LABELS > 0)

    def loss():
        logits = network.outputs(ROWS)[:, 0]
        return (np.logaddexp(0, logits) - labels * logits).mean()

    for layer, slopes in zip(
        network.layers, mlp.gradients(network.layers, ROWS, labels), strict=True
    ):
        for values, slope in zip((layer.weights, layer.bias), slopes, strict=True):
            for at in np.ndindex(values.shape):
                before = loss()
                values[at] += 1e-7
                assert (loss() - before) / 1e-7 == pytest.approx(slope[at], abs=1e-4)
                values[at] -= 1e-7
