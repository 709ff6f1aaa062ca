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


# These functions use loops, because numba takes five times as long to compile array expressions.
@njit
def _run(weights, word):
    """Return the states (each with a bias of 1), analogue outputs, stack tops and final depth.

    A pop of the empty stack ends the run early, at depth -1.
    """
    states, outputs = np.empty((len(word) + 1, UNITS + 1)), np.empty((len(word), UNITS + 1))
    stack, tops, depth = np.empty(len(word) + 1, np.int64), np.empty(len(word), np.int64), 0
    for unit in range(UNITS):
        states[0, unit] = 0.8 if unit == 1 else 0.2
    states[0, UNITS], stack[0] = 1, len(weights) - 1
    for at, symbol in enumerate(word):
        tops[at] = stack[depth]
        for unit in range(UNITS + 1):
            total = 0.0
            for source in range(UNITS + 1):
                total += weights[symbol, tops[at], unit, source] * states[at, source]
            outputs[at, unit] = 1 / (1 + np.exp(-total))
            states[at + 1, unit] = 0.8 if outputs[at, unit] > 0.5 else 0.2
        states[at + 1, UNITS] = 1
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
    errors, deltas = np.zeros(UNITS + 1), np.zeros(UNITS + 1)
    errors[0] = outputs[-1, 0] - label if depth >= 0 else 0.0
    for at in range(len(outputs) - 1, -1, -1):
        errors[-1] = np.sign(depth)  # a legal string should leave the stack empty
        used = weights[word[at], tops[at]]
        for unit in range(UNITS + 1):
            deltas[unit] = errors[unit] * outputs[at, unit] * (1 - outputs[at, unit])
        for source in range(UNITS + 1):
            errors[source] = 0
            for unit in range(UNITS + 1):
                errors[source] += used[unit, source] * deltas[unit]
                used[unit, source] -= RATE * (deltas[unit] * states[at, source])
    return True
