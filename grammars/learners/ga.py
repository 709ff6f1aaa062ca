"""Our genetic algorithm. It differs from the paper's in six ways.

Negatives are near misses. Size only breaks ties. It restarts, with a growing budget of states. The
end-mark links are solved from the data. A link's target and operation mutate apart. And examples
that the best machine gets wrong are fed back.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count

import numpy as np

from ...core.errors import LimitError
from ...neural.btrnn import BTRNN, NO_LINK, OP_MASK, Genes, Shape
from ...neural.populations import Prefixes, sizes, solve_end_links
from .breeding import POPULATION, crossed, marked, random_genes, winners
from .lesson import Indices, Lesson, balanced
from .scope import Found, Kind, Scope

_PATIENCE = 60  # generations without a gain, before a restart
_MOST_MUTATIONS = 3
_MISSING = 0.2
_FIRST_EXAMPLES, _NOISY_EXAMPLES = 40, 600  # of each label
_FED_BACK = 4
_TIE = 1e-7
_HEAD_START = 6  # sweeps for the first kind alone
_RETRIES = 6


class _Evolution:
    """The examples that were fed back last through restarts."""

    def __init__(self, lesson: Lesson) -> None:
        self.lesson, self.rng = lesson, np.random.default_rng(lesson.effort.seed)
        most = _NOISY_EXAMPLES if lesson.allowed_errors else _FIRST_EXAMPLES
        for label in (True, False):
            self._study(np.flatnonzero(lesson.labels == label)[:most])

    def run(self, shape: Shape) -> BTRNN | None:
        """One start, until a machine passes or the fitness stands still."""
        lesson, rng = self.lesson, self.rng
        size = POPULATION, len(lesson.alphabet) + 1, shape.working, shape.tops
        population = random_genes(rng, size, shape.working, shape, _MISSING)
        highest, since, gains = 0.0, 0, np.empty(0)
        while since < _PATIENCE and highest < 1 - _TIE:
            lesson.effort.check()
            unscored = population[len(gains) :]
            gains = np.append(gains, solve_end_links(unscored, self._tree, shape.stack_symbols))
            states = sizes(population)[0]
            fitness = gains + self._worth_of_rejecting_all
            best = np.argmax(fitness - _TIE * states)
            lesson.record(float(fitness[best]), int(states[best]))
            since += 1
            if fitness[best] > highest + _TIE:
                highest, since = fitness[best], 0
                network = BTRNN.of_chromosome(population[best], shape)
            if highest >= 1 - _TIE:
                if not len(wrong := lesson.judge(network)):
                    return lesson.pruned(network)
                self._study(wrong[:_FED_BACK])
                highest = 0.0
            kept = winners(fitness - _TIE * states, rng)
            # The parents' gains stand, unless there are new examples.
            parents, gains = population[kept], gains[kept if highest else []]
            population = np.concatenate([parents, self._mutated(crossed(parents, rng), shape)])
        return None if len(lesson.judge(network)) else lesson.pruned(network)

    def _mutated(self, children: Genes, shape: Shape) -> Genes:
        """A mutation draws a new target, a new operation, or a whole new gene."""
        links = children[:, :-1]
        places = marked(links.shape, 1, _MOST_MUTATIONS, self.rng)
        old = links[places]
        new = random_genes(self.rng, old.shape, shape.working, shape, _MISSING)
        kept = (
            self.rng.choice([0, OP_MASK, ~OP_MASK], len(old)) * (old != NO_LINK) * (new != NO_LINK)
        )
        links[places] = old & kept | new & ~kept
        return children

    def _study(self, examples: Indices) -> None:
        lesson = self.lesson
        lesson.studied.update(examples.tolist())
        chosen = sorted(lesson.studied)
        labels = lesson.labels[chosen]
        # Under noise the errors are counted, so each weighs the same.
        weights = 1 / len(labels) if lesson.allowed_errors else balanced(labels)
        gains = np.where(labels, 1.0, -1.0) * weights
        self._tree = Prefixes.of([lesson.words[at] for at in chosen], gains)
        self._worth_of_rejecting_all = -gains[~labels].sum()


def learn(lesson: Lesson, scope: Scope) -> Found | None:
    """It ends only with a machine or at the time limit."""
    evolution = _Evolution(lesson)
    for kind, shape in _starts(scope):
        if network := evolution.run(shape):
            return Found(_improved(evolution, network), kind)
    return None


def _improved(evolution: _Evolution, network: BTRNN) -> BTRNN:
    """A few more starts, for fewer states and, under noise, for fewer errors."""
    lesson = evolution.lesson

    def cost(machine: BTRNN) -> tuple[int, int, int]:
        return machine.shape.working, len(lesson.wrong(machine)), len(machine.links)

    with lesson.effort.interruptible(), suppress(LimitError):
        for retry in range(_RETRIES * (1 + bool(lesson.allowed_errors))):
            working = network.shape.working - (retry < _RETRIES)
            if working and (other := evolution.run(network.shape._replace(working=working))):
                network = min(network, other, key=cost)
    return network


def _starts(scope: Scope) -> Iterator[tuple[Kind, Shape]]:
    """Each sweep allows more states than the last. Fewer stack symbols make a search easier."""
    for sweep in count():
        kinds = [scope.first, *(scope.wider if sweep >= _HEAD_START else ())]
        most = min(scope.most_states - 1, 2 + sweep if sweep < 4 else 5 + sweep // 4)
        for working in range(1 if sweep in (0, _HEAD_START) else max(1, most // 2), most + 1):
            for kind in kinds:
                stacks = (
                    range(kind.stack_symbols + 1) if kind == scope.first else [kind.stack_symbols]
                )
                for stack in stacks:
                    yield kind, Shape(working, stack, kind.tests_top and stack > 0)
