"""The state that a learner works on: labelled strings, any teacher, and the best machine so far."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Indices, Mask
from ...core.effort import Effort
from ...core.figures import counted
from ...neural.btrnn import BTRNN, NO_LINK, Shape
from ...neural.populations import Strings, accepted
from ..alphabet import Alphabet, Word
from ..machine import Machine
from ..teachers import Teacher

_STATE_PENALTY = 0.002  # in balanced accuracy, for ranking machines that do not fit


class Step(NamedTuple):
    """Holds the figures of a generation's best machine, or of one proposal by the SAT solver."""

    fitness: float
    states: int


class LearningTask:
    """Holds the examples to fit, and checks candidate machines against them and the teacher.

    An example keeps its index in `words` and `labels`. The first ones are sorted shortest first,
    and the teacher's counterexamples are appended. A machine passes if it gets at most
    `allowed_errors` of them wrong and the teacher finds no difference.
    """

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
        self.used: set[int] = set()  # the examples that the learner itself was given
        ordered = sorted(examples, key=lambda example: (len(example[0]), example))
        self.words = [word for word, _ in ordered]
        self.labels = np.array([label for _, label in ordered])
        self._strings = Strings.of(self.words, len(alphabet))
        self._best = BTRNN.of_links(len(alphabet), Shape(1, 0), [])
        self._best_score = self._score(self._best, self.misclassified(self._best))

    @property
    def best(self) -> BTRNN:
        """The best machine checked so far, pruned. It is the result if none passes."""
        return self.pruned(self._best)

    def misclassified(self, network: BTRNN) -> Indices:
        """Return the indices of the examples that `network` gets wrong."""
        return np.flatnonzero(accepted(network.chromosome[None], self._strings)[0] != self.labels)

    def counterexamples(self, network: BTRNN) -> Indices:
        """Return the indices of examples that refute `network`. With none, it passes once pruned.

        If the known examples do not refute it, the teacher is asked for another.
        """
        wrong = self.misclassified(network)
        if (score := self._score(network, wrong)) > self._best_score:
            self._best, self._best_score = network, score
        if len(wrong) > self.allowed_errors:
            return wrong
        if self.teacher is None:
            return wrong[:0]
        word = self.teacher.check(Machine(self.alphabet, self.pruned(network))).difference
        if word is None:
            self.effort.check()  # a check that was cut short must not count as passed
            return wrong
        self.words.append(word)
        self.labels = np.append(self.labels, self.teacher.label([word]))
        self._strings = Strings.of(self.words, len(self.alphabet))
        self._best_score = self._score(self._best, self.misclassified(self._best))
        return np.array([len(self.words) - 1])

    def pruned(self, network: BTRNN) -> BTRNN:
        """Return `network` without the links that no accepted example takes."""
        network = network.trimmed()
        genes = network.chromosome.copy()
        is_accepted = accepted(genes[None], self._strings)[0]
        strings = Strings.of(
            [self.words[at] for at in np.flatnonzero(is_accepted)], len(self.alphabet)
        )
        for link in network.links:
            gene, genes[link[:3]] = genes[link[:3]], NO_LINK
            if not accepted(genes[None], strings).all():
                genes[link[:3]] = gene
        return BTRNN.of_chromosome(genes, network.shape).trimmed()

    def balanced_accuracy(self, wrong: Indices) -> float:
        """Return the balanced accuracy of a machine that gets these examples wrong."""
        return float(1 - balanced_weights(self.labels)[wrong].sum())

    def record(self, fitness: float, states: int) -> None:
        """Add a step to the history, and report it as progress."""
        self.history.append(Step(fitness, states))
        self.effort.report(
            self.effort.share_used, f"{counted(states, 'state')}, fitness {fitness:.3f}"
        )

    def _score(self, network: BTRNN, wrong: Indices) -> float:
        return self.balanced_accuracy(wrong) - _STATE_PENALTY * network.shape.working


def balanced_weights(labels: Mask) -> Array:
    """Return a weight for each example, so that those of each label sum to one half."""
    return np.asarray(0.5 / np.bincount(labels, minlength=2)[labels.astype(int)])
