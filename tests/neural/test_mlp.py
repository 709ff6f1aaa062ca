import numpy as np
import pandas as pd
import pytest
import skl2onnx
from networks import random_mlp

import rulescope as rs
from rulescope.neural.mlp import Layer
from rulescope.neural.training import descend

RNG = np.random.default_rng(0)
ROWS = RNG.integers(2, size=(200, 4)).astype(np.float32)
LABELS = ROWS[:, 0] + ROWS[:, 1] * ROWS[:, 2] > 0


def copied(network):
    return [
        Layer(each.weights.copy(), each.bias.copy(), each.activation) for each in network.layers
    ]


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "tanh"])
def test_a_step_follows_finite_differences(activation):
    network = random_mlp(RNG, [4, 3, 3, 1], activation)

    def loss():
        logits = network.outputs(ROWS)[:, 0]
        return (np.logaddexp(0, logits) - LABELS * logits).mean()

    descend(moved := copied(network), ROWS, LABELS, epochs=1, rate=0.5, l1=0)
    for old, new in zip(network.layers, moved, strict=True):
        for values, after in ((old.weights, new.weights), (old.bias, new.bias)):
            for at in np.ndindex(values.shape):
                before, slope = loss(), (values[at] - after[at]) / 0.5
                values[at] += 1e-7
                assert (loss() - before) / 1e-7 == pytest.approx(slope, abs=1e-4)
                values[at] -= 1e-7


@pytest.mark.parametrize("l1", [0, 0.05])
def test_epochs_are_single_steps_and_a_penalty_gives_zeros(l1):
    network = random_mlp(np.random.default_rng(1), [4, 3, 1], "tanh")
    descend(at_once := copied(network), ROWS, LABELS, epochs=53, rate=0.5, l1=l1)
    stepwise = copied(network)
    for _ in range(53):
        descend(stepwise, ROWS, LABELS, epochs=1, rate=0.5, l1=l1)
    assert at_once[0].weights == pytest.approx(stepwise[0].weights)
    assert (at_once[0].weights == 0).any() == bool(l1)


def test_a_saved_model_does_not_depend_on_the_order_of_a_set(monkeypatch):
    def converted(*arguments, **options):
        model = convert(*arguments, **options)
        model.opset_import.reverse()
        return model

    monkeypatch.setattr("rulescope.neural.training._MOST_ROUNDS", 1)
    table, convert = pd.DataFrame({"a": ROWS[:, 0], "y": LABELS}), skl2onnx.convert_sklearn
    first = rs.train(table, target="y", hidden=[2]).model.SerializeToString()
    monkeypatch.setattr(skl2onnx, "convert_sklearn", converted)
    assert rs.train(table, target="y", hidden=[2]).model.SerializeToString() == first


def test_weights_that_overflow_name_the_rate():
    with pytest.raises(rs.OptionError, match="overflow at a rate"), np.errstate(all="ignore"):
        rs.train_formula("a & b", activation="relu", rate=1e200, epochs=60)
