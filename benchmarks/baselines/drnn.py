"""The discrete recurrent network of Zeng, Goodman and Smyth (1994), with its external stack.

Each pair of input symbol and stack top has its own weights, from the state to the next state and to
an action: push the input, pop, or nothing. States are discretised on the way forward, and the
pseudo-gradient passes through them as if they were not.
"""

import numpy as np
from numba import njit

UNITS, EPOCHS, RESTARTS, RATE = 5, 500, 20, 0.3


class DRNN:
    """Trains from random restarts, and keeps the weights with the fewest errors on `examples`."""

    def __init__(self, examples, symbols, seed):
        rng, self.end_mark, self.generations = np.random.default_rng(seed), symbols, 0
        words, labels = [self._marked(word) for word in examples], list(examples.values())
        fewest = len(words) + 1
        for _ in range(RESTARTS):
            weights = rng.normal(0, 1, (symbols + 1, symbols + 1, UNITS + 1, UNITS + 1))
            for _ in range(EPOCHS):
                self.generations += 1
                order = rng.permutation(len(words))
                errors = sum(_learn(weights, words[at], labels[at]) for at in order)
                if errors < fewest:
                    fewest, self.weights = errors, weights.copy()
                if not errors:
                    break
            if not fewest:
                break
        runs = (_run(self.weights, word)[0] for word in words)
        self.states = len({tuple(state) for run in runs for state in run})

    def accepts(self, word):
        states, _, _, depth = _run(self.weights, self._marked(word))
        return bool(depth == 0 and states[-1, 0] > 0.5)

    def _marked(self, word):
        return np.array([*word, self.end_mark])


@njit
def _run(weights, word):
    """Return the states (each with a bias of 1), analogue outputs, stack tops and final depth.

    A pop of the empty stack ends the run early, at depth -1.
    """
    states, outputs = np.full((len(word) + 1, UNITS + 1), 0.2), np.zeros((len(word), UNITS + 1))
    states[:, -1], states[0, 1] = 1, 0.8
    stack, tops, depth = np.full(len(word) + 1, len(weights) - 1), np.zeros_like(word), 0
    for at, symbol in enumerate(word):
        tops[at] = stack[depth]
        outputs[at] = 1 / (1 + np.exp(-(weights[symbol, tops[at]] * states[at]).sum(axis=1)))
        states[at + 1, :-1] = np.where(outputs[at, :-1] > 0.5, 0.8, 0.2)
        if outputs[at, -1] > 0.75:
            depth += 1
            stack[depth] = symbol
        elif outputs[at, -1] < 0.25:
            depth -= 1
        if depth < 0:
            return states[: at + 2], outputs[: at + 1], tops, depth
    return states, outputs, tops, depth


@njit
def _learn(weights, word, label):
    """Return whether the word is misclassified, and if so take one pseudo-gradient step."""
    states, outputs, tops, depth = _run(weights, word)
    if (depth == 0 and states[-1, 0] > 0.5) == label:
        return False
    errors = np.zeros(UNITS + 1)
    errors[0] = outputs[-1, 0] - label if depth >= 0 else 0.0
    for at in range(len(outputs) - 1, -1, -1):
        errors[-1] = np.sign(depth)  # a legal string should leave the stack empty
        deltas, used = errors * outputs[at] * (1 - outputs[at]), weights[word[at], tops[at]]
        errors = (used.T * deltas).sum(axis=1)
        used -= RATE * np.outer(deltas, states[at])
    return True
