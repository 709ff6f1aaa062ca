"""The genetic algorithm of Jung (2012), on a fixed sample.

The exact form of its two size terms is lost, so here each falls in a line from its desired value.
"""

from random import Random

import numpy as np

from ...neural.btrnn import BTRNN
from ...neural.populations import Strings, accepted, sizes
from ..sampling import Examples, random_word
from ..teachers import Teacher
from .breeding import POPULATION, crossed, marked, random_genes, winners
from .lesson import Lesson
from .scope import Found, Scope

STATES = 16
_GENERATIONS, _PATIENCE = 600, 200
_MOST_MUTATIONS = 16
_ENOUGH = 0.95
_POSITIVES, _NEGATIVES, _LONGEST = 34, 52, 14


def published_sample(teacher: Teacher, rng: Random) -> Examples:
    """At most 86 examples, whose negatives are random strings."""
    positives = sorted((word for word, label in teacher.first_examples().items() if label), key=len)
    short = [word for word in positives if len(word) <= _LONGEST] or positives
    drawn = (random_word(len(teacher.alphabet), _LONGEST, rng) for _ in range(20 * _NEGATIVES))
    words = [word for word in dict.fromkeys(drawn) if word]
    negatives = [w for w, label in zip(words, teacher.label(words), strict=True) if not label]
    chosen = rng.sample(short, min(len(short), _POSITIVES))
    return dict.fromkeys(chosen, True) | dict.fromkeys(negatives[:_NEGATIVES], False)


def learn(lesson: Lesson, scope: Scope, desired: tuple[int, int]) -> Found | None:
    """`desired` has the counts of states and of links on which the size terms centre."""
    rng, shape = np.random.default_rng(lesson.effort.seed), scope.first.shape(scope.most_states - 1)
    strings, labels = Strings.of(lesson.words, scope.symbols), lesson.labels
    lesson.studied.update(range(len(labels)))
    size = POPULATION, scope.symbols + 1, shape.working, shape.tops
    drawing = scope.most_states, shape, 1 / (1 + scope.most_states * shape.ops)
    population = random_genes(rng, size, *drawing)
    possible = np.array([scope.most_states, population[0].size])[:, None]
    highest, since = 0.0, 0
    for _ in range(_GENERATIONS):
        lesson.effort.check()
        is_right, used = accepted(population, strings) == labels, sizes(population)
        shares = [is_right[:, labels == label].mean(axis=1) for label in (True, False)]
        smallness = 1 - np.abs(used - np.array(desired)[:, None]) / possible
        fitness = np.array([0.4, 0.3, 0.2, 0.1]) @ np.vstack([*shares, smallness])
        best = fitness.argmax()
        lesson.record(float(fitness[best]), int(used[0, best]))
        if (since := 0 if fitness[best] > highest else since + 1) == 0:
            highest, network = fitness[best], BTRNN.of_chromosome(population[best], shape)
            if not len(lesson.judge(network)) and highest >= _ENOUGH:
                break
        if since >= _PATIENCE:
            break
        parents = population[winners(fitness, rng)]
        is_mutated = marked(parents.shape, 0, _MOST_MUTATIONS, rng)
        children = np.where(
            is_mutated, random_genes(rng, parents.shape, *drawing), crossed(parents, rng)
        )
        population = np.concatenate([parents, children])
    return None if len(lesson.judge(network)) else Found(lesson.pruned(network), scope.first)
