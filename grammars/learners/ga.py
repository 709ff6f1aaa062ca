"""The genetic algorithm behind `--method ga`.

It differs from the published one, in `paper_ga`, in six ways:

- Negative examples are near misses.
- Size only breaks ties in fitness.
- It restarts, with a growing budget of states.
- The end-mark links are solved from the data.
- A link's target and its operation mutate separately.
- Examples that the best machine gets wrong are fed back.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count, islice

import numpy as np

from ...core.arrays import Indices
from ...core.errors import LimitError
from ...neural.btrnn import BTRNN, NO_LINK, OP_MASK, Genes, Shape
from ...neural.populations import PrefixTree, sizes, solve_end_links
from .genetic_operators import POPULATION, crossover, random_genes, random_marks, tournament_winners
from .search_space import MachineKind, SearchSpace, Solution
from .task import LearningTask, balanced_weights

_PATIENCE = 60  # generations without a gain, before a restart
_MOST_MUTATIONS = 3
_MISSING = 0.2  # the chance that a random gene has no link
_FIRST_EXAMPLES, _NOISY_EXAMPLES = 40, 600  # of each label
_FED_BACK = 4  # counterexamples at a time
_TIE = 1e-7  # the fitness that a state costs, which is only enough to break ties
_HEAD_START = 6  # sweeps for the first kind alone
_RETRIES = 6


class _Evolution:
    """Evolves populations on a growing subset of the examples, which it keeps across restarts."""

    def __init__(self, task: LearningTask) -> None:
        self.task, self.rng = task, np.random.default_rng(task.effort.seed)
        most = _NOISY_EXAMPLES if task.allowed_errors else _FIRST_EXAMPLES
        for label in (True, False):
            self._add_examples(np.flatnonzero(task.labels == label)[:most])

    def run(self, shape: Shape) -> BTRNN | None:
        """Evolve one random population. Return a machine that passes, or None if fitness stalls."""
        task, rng = self.task, self.rng
        size = POPULATION, len(task.alphabet) + 1, shape.working, shape.tops
        population = random_genes(rng, size, shape.working, shape, _MISSING)
        highest, stalled, gains = 0.0, 0, np.empty(0)
        while stalled < _PATIENCE and highest < 1 - _TIE:
            task.effort.check()
            unscored = population[len(gains) :]
            gains = np.append(gains, solve_end_links(unscored, self._tree, shape.stack_symbols))
            states = sizes(population)[0]
            fitness = gains + self._fitness_of_rejecting_all
            best = np.argmax(fitness - _TIE * states)
            task.record(float(fitness[best]), int(states[best]))
            stalled += 1
            if fitness[best] > highest + _TIE:
                highest, stalled = fitness[best], 0
                network = BTRNN.of_chromosome(population[best], shape)
            if highest >= 1 - _TIE:
                if not len(wrong := task.counterexamples(network)):
                    return task.pruned(network)
                self._add_examples(wrong[:_FED_BACK])
                highest = 0.0
            kept = tournament_winners(fitness - _TIE * states, rng)
            # The parents' gains stay valid, unless examples were added.
            parents, gains = population[kept], gains[kept if highest else []]
            population = np.concatenate([parents, self._mutated(crossover(parents, rng), shape)])
        return None if len(task.counterexamples(network)) else task.pruned(network)

    def _mutated(self, children: Genes, shape: Shape) -> Genes:
        """Mutate in place. Each mutation draws a target, an operation, or a whole gene."""
        links = children[:, :-1]
        places = random_marks(links.shape, 1, _MOST_MUTATIONS, self.rng)
        old = links[places]
        new = random_genes(self.rng, old.shape, shape.working, shape, _MISSING)
        masks = self.rng.choice([0, OP_MASK, ~OP_MASK], len(old))
        kept_bits = np.where((old != NO_LINK) & (new != NO_LINK), masks, 0)
        links[places] = old & kept_bits | new & ~kept_bits
        return children

    def _add_examples(self, examples: Indices) -> None:
        """Include these examples in the fitness."""
        task = self.task
        task.used.update(examples.tolist())
        chosen = sorted(task.used)
        labels = task.labels[chosen]
        # Under noise the errors are counted, so each weighs the same.
        weights = 1 / len(labels) if task.allowed_errors else balanced_weights(labels)
        gains = np.where(labels, 1.0, -1.0) * weights
        self._tree = PrefixTree.of([task.words[at] for at in chosen], gains)
        self._fitness_of_rejecting_all = -gains[~labels].sum()


def learn(task: LearningTask, space: SearchSpace, restarts: int | None) -> Solution | None:
    """Restart evolution until a machine passes. Raise LimitError if time runs out first."""
    evolution = _Evolution(task)
    for kind, shape in islice(_starts(space), restarts):
        if network := evolution.run(shape):
            return Solution(_improved(evolution, network), kind)
    return None


def _improved(evolution: _Evolution, network: BTRNN) -> BTRNN:
    """Restart a few more times, to find fewer states and, under noise, fewer errors."""
    task = evolution.task

    def cost(machine: BTRNN) -> tuple[int, int, int]:
        return machine.shape.working, len(task.misclassified(machine)), len(machine.links)

    with task.effort.interruptible(), suppress(LimitError):
        for retry in range(2 * _RETRIES if task.allowed_errors else _RETRIES):
            working = network.shape.working - 1 if retry < _RETRIES else network.shape.working
            if working and (other := evolution.run(network.shape._replace(working=working))):
                network = min(network, other, key=cost)
    return network


def _starts(space: SearchSpace) -> Iterator[tuple[MachineKind, Shape]]:
    """Yield the kind and shape of each restart, without end.

    Each sweep allows at least as many states as the last. It also tries fewer stack symbols, which
    makes the search easier.
    """
    for sweep in count():
        kinds = [space.first, *(space.wider if sweep >= _HEAD_START else ())]
        most = min(space.most_states - 1, 2 + sweep if sweep < 4 else 5 + sweep // 4)
        for working in range(1 if sweep in (0, _HEAD_START) else max(1, most // 2), most + 1):
            for kind in kinds:
                stacks = (
                    range(kind.stack_symbols + 1) if kind == space.first else [kind.stack_symbols]
                )
                for stack in stacks:
                    yield kind, Shape(working, stack, kind.tests_top and stack > 0)
