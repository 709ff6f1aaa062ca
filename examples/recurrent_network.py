"""Train a recurrent network on short brackets, and find a longer string that it gets wrong."""

from itertools import product

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from scipy.optimize import minimize
from scipy.special import expit

import rulescope as rs

BRACKETS = 'start: ("(" start ")")*'
LENGTH, UNITS = 8, 12

STRINGS = ["".join(symbols) for symbols in product("()", repeat=LENGTH)]
INPUTS = np.array([[[s[at] == "(", s[at] == ")"] for s in STRINGS] for at in range(LENGTH)], float)
TARGETS = np.array([rs.accepts(BRACKETS, *(s[: at + 1] for s in STRINGS)) for at in range(LENGTH)])


def unpacked(weights):
    """Return views of the input, recurrent and output weights in one flat vector."""
    input_weights, recurrent, (output_weights,) = np.split(weights.reshape(-1, UNITS), [2, -1])
    return input_weights, recurrent, output_weights


def loss(weights):
    """Return an Elman network's cross-entropy on every prefix, and its gradient through time."""
    input_weights, recurrent, output_weights = unpacked(weights)
    states = np.zeros((LENGTH + 1, len(STRINGS), UNITS))
    for at in range(LENGTH):
        states[at + 1] = np.tanh(INPUTS[at] @ input_weights + states[at] @ recurrent)
    logits, gradient, delta = states[1:] @ output_weights, np.zeros_like(weights), 0
    errors = expit(logits) - TARGETS
    input_gradient, recurrent_gradient, output_gradient = unpacked(gradient)
    for at in reversed(range(LENGTH)):
        output_gradient += errors[at] @ states[at + 1]
        delta = (delta + np.outer(errors[at], output_weights)) * (1 - states[at + 1] ** 2)
        input_gradient += INPUTS[at].T @ delta
        recurrent_gradient += states[at].T @ delta
        delta = delta @ recurrent.T
    value = (np.logaddexp(0, logits) - TARGETS * logits).sum()
    return value + weights @ weights / 20, gradient + weights / 10


def to_onnx(weights):
    """Return the network as an ONNX model that reads one-hot symbols and gives a logit."""
    input_weights, recurrent, output_weights = unpacked(weights.astype(np.float32))
    arrays = {"W": input_weights.T[None], "R": recurrent.T[None], "output_weights": output_weights}
    nodes = [
        helper.make_node("RNN", ["symbols", "W", "R"], ["", "state"], hidden_size=UNITS),
        helper.make_node("MatMul", ["state", "output_weights"], ["logit"]),
    ]
    graph = helper.make_graph(
        nodes,
        "elman",
        [helper.make_tensor_value_info("symbols", TensorProto.FLOAT, ["time", 1, 2])],
        [helper.make_tensor_value_info("logit", TensorProto.FLOAT, [1, 1])],
        [numpy_helper.from_array(array, name) for name, array in arrays.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)


start = np.random.default_rng(0).normal(0, 0.3, (UNITS + 3) * UNITS)
network = to_onnx(minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 400}).x)

learned = rs.learn_grammar(network, alphabet="()")
print(learned, end="\n\n")

if (string := learned.verdict.counterexample) is not None:
    (is_balanced,) = rs.accepts(BRACKETS, string)
    wrong_side = "network" if learned.machine.accepts(string) == is_balanced else "machine"
    print(f"{string} is {'' if is_balanced else 'not '}balanced, so the {wrong_side} is wrong.")
