"""Generated machines and grammars, and stock Lark as the reference for both."""

from itertools import product

import lark
import numpy as np
from languages import parses

from rulescope.grammars.alphabet import Alphabet
from rulescope.grammars.machine import Machine
from rulescope.grammars.opening import Language
from rulescope.neural.btrnn import BTRNN, Link, Shape


def strings(symbols, longest):
    return ["".join(word) for n in range(longest + 1) for word in product(symbols, repeat=n)]


def by_lark(grammar, texts):
    parser = lark.Lark(grammar)
    return [parses(parser, text) for text in texts]


def random_machine(seed, working=3):
    """Return a machine over a and b that accepts some short strings, but not nearly all."""
    rng = np.random.default_rng(seed)
    shape = Shape(working, seed % 3, seed % 6 > 3)
    while True:
        links = [
            Link(symbol, state, top, working if symbol == 2 else rng.integers(working), op)
            for symbol, state, top in product(range(3), range(working), range(shape.tops))
            for op in [rng.integers(shape.ops)]
            if rng.random() < 0.8
        ]
        machine = Machine(Alphabet(("a", "b")), BTRNN.of_links(2, shape, links))
        if 4 < sum(map(machine.accepts, strings("ab", 6))) < 100:
            return machine


def random_grammar(seed):
    rng, names = np.random.default_rng(seed), ["start", "p", "q"]

    def body():
        items = rng.choice(['"a"', '"b"', '"a"', '"b"', *names], rng.integers(4))
        return " ".join(item + rng.choice(["", "", "", "", "*", "+"]) for item in items)

    return "".join(f"{n}: {' | '.join(dict.fromkeys(body() for _ in range(3)))}\n" for n in names)


def productions(text):
    return Language(text, None, None).productions
