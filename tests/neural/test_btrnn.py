"""The compiled kernels agree with the network's plain forward pass."""

from itertools import product

import numpy as np
import pytest
from machines import by_lark, random_machine, strings

from rulescope.grammars.alphabet import Alphabet
from rulescope.grammars.learners.genetic_operators import random_genes
from rulescope.neural import populations
from rulescope.neural.btrnn import BTRNN, NO_LINK, NOTHING, OP_BITS, Link, Shape, pop, push

SHORT = strings("ab", 6)
BRACKETS = 'start: ("0" start "1")*'


def test_a_population_is_scored_as_by_the_forward_pass():
    networks = [random_machine(seed).network for seed in range(5, 60, 6)]
    words = [Alphabet(("a", "b")).word(text) for text in SHORT]
    genes = np.array([network.chromosome for network in networks])
    scored = populations.accepted(genes, populations.Strings.of(words, 2))
    assert scored.tolist() == [list(map(network.forward, words)) for network in networks]


@pytest.mark.parametrize("shape", [Shape(2, 0), Shape(2, 2), Shape(3, 1), Shape(2, 2, True)])
def test_solved_end_links_gain_what_the_best_of_all_end_links_do(shape):
    rng = np.random.default_rng(0)
    words = [Alphabet(("a", "b")).word(text) for text in rng.permutation(strings("ab", 6))[:90]]
    gains, listed = rng.normal(size=len(words)), populations.Strings.of(words, 2)
    population = random_genes(
        rng, (40, 3, shape.working, shape.tops), shape.working + 1, shape, 0.1
    )
    tree = populations.PrefixTree.of(words, gains)
    totals = populations.solve_end_links(population, tree, shape.stack_symbols)
    assert totals.any()
    assert totals == pytest.approx(populations.accepted(population, listed) @ gains)
    ends = [shape.working << OP_BITS | 2 * name for name in range(shape.stack_symbols + 1)]
    for place, end in product(np.ndindex(shape.working, shape.tops), [NO_LINK, *ends]):
        others = population.copy()
        others[:, -1, *place] = end
        assert (populations.accepted(others, listed) @ gains <= totals + 1e-9).all()


def test_the_papers_machine_for_brackets():
    links = [
        Link(0, 0, 0, 1, push(1)),
        Link(0, 1, 0, 1, push(1)),
        Link(1, 1, 0, 1, pop(1)),
        Link(2, 0, 0, 2, NOTHING),
        Link(2, 1, 0, 2, NOTHING),
    ]
    network, texts = BTRNN.of_links(2, Shape(2, 2), links), strings("01", 8)
    assert [network.forward(map(int, text)) for text in texts] == by_lark(BRACKETS, texts)
