"""What all learners share: the labelled strings, any teacher, and the best machine so far."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from ...core.effort import Effort
from ...neural.btrnn import BTRNN, NO_LINK, Shape
from ...neural.populations import Floats, Strings, accepted
from ..alphabet import Alphabet, Word
from ..machine import Machine
from ..teachers import Teacher

Indices = npt.NDArray[np.int64]

_WORTH_OF_A_STATE = 0.002  # in balanced accuracy, when no machine fits


class Step(NamedTuple):
    """The best machine of a generation, or the solver's proposal in a round."""

    fitness: float
    states: int


class Lesson:
    """Examples keep their numbers. The first ones are shortest first; a teacher adds to them."""

    def __init__(
        self,
        alphabet: Alphabet,
        examples: Iterable[tuple[Word, bool]],
        effort: Effort,
        teacher: Teacher | None = None,
        allowed_errors: int = 0,
    ) -> None:
        self.alphabet, self.effort, self.teacher = alphabet, effort, teacher
        self.allowed_errors = allowed_errors
        self.history: list[Step] = []
        self.studied: set[int] = set()  # the examples that the learner itself was given
        ordered = sorted(examples, key=lambda example: (len(example[0]), example))
        self.words = [word for word, _ in ordered]
        self.labels = np.array([label for _, label in ordered])
        self._strings = Strings.of(self.words, len(alphabet))
        self._best = BTRNN.of_links(len(alphabet), Shape(1, 0), [])
        self._best_merit = self._merit(self._best, self.wrong(self._best))

    @property
    def best(self) -> BTRNN:
        """Of all that were judged. It is the result if none passes."""
        return self.pruned(self._best)

    def wrong(self, network: BTRNN) -> Indices:
        return np.flatnonzero(accepted(network.chromosome[None], self._strings)[0] != self.labels)

    def judge(self, network: BTRNN) -> Indices:
        """The examples that speak against a machine. If there are none, it passes once pruned."""
        wrong = self.wrong(network)
        if (merit := self._merit(network, wrong)) > self._best_merit:
            self._best, self._best_merit = network, merit
        if len(wrong) > self.allowed_errors:
            return wrong
        if self.teacher is None:
            return wrong[:0]
        word = self.teacher.check(Machine(self.alphabet, self.pruned(network))).difference
        if word is None:
            self.effort.check()  # a check that was cut short passes nothing
            return wrong
        self.words.append(word)
        self.labels = np.append(self.labels, self.teacher.label([word]))
        self._strings = Strings.of(self.words, len(self.alphabet))
        self._best_merit = self._merit(self._best, self.wrong(self._best))
        return np.array([len(self.words) - 1])

    def pruned(self, network: BTRNN) -> BTRNN:
        """Without the links that no accepted example takes."""
        network = network.trimmed()
        genes = network.chromosome.copy()
        is_taken = accepted(genes[None], self._strings)[0]
        strings = Strings.of(
            [self.words[at] for at in np.flatnonzero(is_taken)], len(self.alphabet)
        )
        for link in network.links:
            gene, genes[link[:3]] = genes[link[:3]], NO_LINK
            if not accepted(genes[None], strings).all():
                genes[link[:3]] = gene
        return BTRNN.of_chromosome(genes, network.shape).trimmed()

    def accuracy(self, wrong: Indices) -> float:
        return float(1 - balanced(self.labels)[wrong].sum())

    def record(self, fitness: float, states: int) -> None:
        self.history.append(Step(fitness, states))
        self.effort.report(self.effort.share_used, f"{states} states, fitness {fitness:.3f}")

    def _merit(self, network: BTRNN, wrong: Indices) -> float:
        return self.accuracy(wrong) - _WORTH_OF_A_STATE * network.shape.working


def balanced(labels: npt.NDArray[np.bool_]) -> Floats:
    """Weights under which each label counts for half."""
    return np.asarray(0.5 / np.bincount(labels, minlength=2)[labels.astype(int)])
