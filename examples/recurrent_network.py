"""A recurrent network is perfect on short brackets. Its machine shows where it stops counting."""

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
    reading, recurrent, (answering,) = np.split(weights.reshape(-1, UNITS), [2, -1])
    return reading, recurrent, answering


def loss(weights):
    """The cross-entropy of an Elman network on every prefix, and its gradient through time."""
    reading, recurrent, answering = unpacked(weights)
    states = np.zeros((LENGTH + 1, len(STRINGS), UNITS))
    for at in range(LENGTH):
        states[at + 1] = np.tanh(INPUTS[at] @ reading + states[at] @ recurrent)
    logits, gradient, back = states[1:] @ answering, np.zeros_like(weights), 0
    errors, (to_reading, to_recurrent, to_answering) = expit(logits) - TARGETS, unpacked(gradient)
    for at in reversed(range(LENGTH)):
        to_answering += errors[at] @ states[at + 1]
        back = (back + np.outer(errors[at], answering)) * (1 - states[at + 1] ** 2)
        to_reading += INPUTS[at].T @ back
        to_recurrent += states[at].T @ back
        back = back @ recurrent.T
    value = (np.logaddexp(0, logits) - TARGETS * logits).sum()
    return value + weights @ weights / 20, gradient + weights / 10


def to_onnx(weights):
    reading, recurrent, answering = unpacked(weights.astype(np.float32))
    arrays = {"W": reading.T[None], "R": recurrent.T[None], "answering": answering}
    nodes = [
        helper.make_node("RNN", ["symbols", "W", "R"], ["", "state"], hidden_size=UNITS),
        helper.make_node("MatMul", ["state", "answering"], ["logit"]),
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

learned = rs.learn_grammar(network, alphabet="()", max_length=LENGTH)
print(learned, end="\n\n")

if (string := learned.verdict.counterexample) is not None:
    (is_balanced,) = rs.accepts(BRACKETS, string)
    culprit = "network" if learned.machine.accepts(string) == is_balanced else "machine"
    print(f"{string} is {'' if is_balanced else 'not '}balanced, so the {culprit} is wrong.")
