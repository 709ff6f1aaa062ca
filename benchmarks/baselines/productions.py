"""A genetic algorithm over productions in Chomsky normal form, scored by CYK parsing.

A chromosome has one row (head, left, right) for each production. The first nonterminals each derive
one symbol, and the next one is the start. Whether the empty string is accepted is taken from the
examples.
"""

import numpy as np
from numba import njit

POPULATION, GENERATIONS, FREE_NAMES, PRODUCTIONS, MUTATION = 200, 300, 4, 12, 0.06


class Productions:
    """Evolves a grammar that fits `examples`, by balanced accuracy."""

    def __init__(self, examples, symbols, seed):
        rng, self.start = np.random.default_rng(seed), symbols
        self.has_empty = examples.get((), False)
        words = [np.array(word) for word in examples if word]
        labels = np.array([label for word, label in examples.items() if word])
        weights = 0.5 / np.bincount(labels)[labels.astype(int)]
        letters, ends = np.concatenate(words), np.cumsum([len(word) for word in words])

        def drawn(count):
            # A right side of -1 leaves a production with one name, which must derive a symbol.
            return rng.integers([symbols, 0, -1], symbols + FREE_NAMES, (count, PRODUCTIONS, 3))

        def fitness(members):
            return (_parsed(members, symbols, letters, ends) == labels) @ weights

        population, self.generations = drawn(POPULATION), 0
        scores = fitness(population)
        while scores.max() < 1 - 1e-9 and self.generations < GENERATIONS:
            first, second = rng.permutation(POPULATION).reshape(2, -1)
            kept = np.where(scores[first] > scores[second], first, second)
            parents = population[kept]
            from_mother = np.arange(PRODUCTIONS) < rng.integers(PRODUCTIONS, size=(len(kept), 1))
            children = np.where(from_mother[..., None], parents, rng.permutation(parents))
            children = np.where(rng.random(children.shape) < MUTATION, drawn(len(kept)), children)
            population = np.concatenate([parents, children])
            scores = np.append(scores[kept], fitness(children))
            self.generations += 1
        self.productions, self.states = population[scores.argmax()], None

    def accepts(self, word):
        return _parses(self.productions, self.start, np.array(word)) if word else self.has_empty


@njit
def _parsed(population, start, letters, ends):
    """Return whether each chromosome derives each word. `ends` splits `letters` into the words."""
    answers = np.zeros((len(population), len(ends)), np.bool_)
    for member, productions in enumerate(population):
        for at, end in enumerate(ends):
            word = letters[ends[at - 1] if at else 0 : end]
            answers[member, at] = _parses(productions, start, word)
    return answers


@njit
def _parses(productions, start, word):
    """Return whether the productions derive `word` from `start`, by CYK."""
    names = np.zeros((len(word), len(word) + 1), np.int64)  # as bits, by first place and length
    for at, symbol in enumerate(word):
        names[at, 1] = 1 << symbol
        for head, left, right in productions:
            names[at, 1] |= (right < 0 and left == symbol) << head
    for length in range(2, len(word) + 1):
        for at in range(len(word) - length + 1):
            for cut in range(1, length):
                lefts, rights = names[at, cut], names[at + cut, length - cut] << 1
                for rule in range(len(productions) if lefts and rights else 0):
                    fits = lefts >> productions[rule, 1] & rights >> productions[rule, 2] + 1 & 1
                    names[at, length] |= fits << productions[rule, 0]
    return names[0, -1] >> start & 1 == 1
