"""The genetic algorithm as published by Jung (2012), behind `--method paper`.

It learns from a fixed sample. The exact form of its two size terms is lost, so here each falls
linearly with the distance from its desired value.
"""

from random import Random

import numpy as np

from ...neural.btrnn import BTRNN
from ...neural.populations import Strings, accepted, sizes
from ..sampling import Examples, random_word
from ..teachers import Teacher
from .genetic_operators import POPULATION, crossover, random_genes, random_marks, tournament_winners
from .search_space import SearchSpace, Solution
from .task import LearningTask

STATES = 16
_GENERATIONS, _PATIENCE = 600, 200
_MOST_MUTATIONS = 16
_ENOUGH = 0.95  # the fitness at which a machine that passes ends the run
_POSITIVES, _NEGATIVES, _LONGEST = 34, 52, 14


def published_sample(teacher: Teacher, rng: Random) -> Examples:
    """Return a sample like the paper's: at most 34 positives, and 52 random negatives."""
    positives = sorted((word for word, label in teacher.first_examples().items() if label), key=len)
    short = [word for word in positives if len(word) <= _LONGEST] or positives
    drawn = (random_word(len(teacher.alphabet), _LONGEST, rng) for _ in range(20 * _NEGATIVES))
    words = [word for word in dict.fromkeys(drawn) if word]
    negatives = [w for w, label in zip(words, teacher.label(words), strict=True) if not label]
    chosen = rng.sample(short, min(len(short), _POSITIVES))
    return dict.fromkeys(chosen, True) | dict.fromkeys(negatives[:_NEGATIVES], False)


def learn(task: LearningTask, space: SearchSpace, desired: tuple[int, int]) -> Solution | None:
    """Evolve one population, and return its fittest machine if that passes.

    `desired` holds the numbers of states and of links on which the size terms centre.
    """
    rng, shape = np.random.default_rng(task.effort.seed), space.first.shape(space.most_states - 1)
    strings, labels = Strings.of(task.words, space.symbols), task.labels
    task.used.update(range(len(labels)))
    size = POPULATION, space.symbols + 1, shape.working, shape.tops
    gene_options = space.most_states, shape, 1 / (1 + space.most_states * shape.ops)
    population = random_genes(rng, size, *gene_options)
    possible = np.array([space.most_states, population[0].size])[:, None]
    highest, stalled = 0.0, 0
    for _ in range(_GENERATIONS):
        task.effort.check()
        is_right, size_used = accepted(population, strings) == labels, sizes(population)
        shares = [is_right[:, labels == label].mean(axis=1) for label in (True, False)]
        smallness = 1 - np.abs(size_used - np.array(desired)[:, None]) / possible
        fitness = np.array([0.4, 0.3, 0.2, 0.1]) @ np.vstack([*shares, smallness])
        best = fitness.argmax()
        task.record(float(fitness[best]), int(size_used[0, best]))
        stalled += 1
        if fitness[best] > highest:
            stalled = 0
            highest, network = fitness[best], BTRNN.of_chromosome(population[best], shape)
            if not len(task.counterexamples(network)) and highest >= _ENOUGH:
                break
        if stalled >= _PATIENCE:
            break
        parents = population[tournament_winners(fitness, rng)]
        is_mutated = random_marks(parents.shape, 0, _MOST_MUTATIONS, rng)
        children = np.where(
            is_mutated, random_genes(rng, parents.shape, *gene_options), crossover(parents, rng)
        )
        population = np.concatenate([parents, children])
    return (
        None if len(task.counterexamples(network)) else Solution(task.pruned(network), space.first)
    )
