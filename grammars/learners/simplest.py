"""Finds the small machine behind a trained network, without chasing the network's mistakes.

A trained network is usually right on short strings and drifts on long ones. So the active learner
sees only short strings, the shortest first, and of all its hypotheses the one is kept that
describes the answers in the fewest bits: its links, and then its errors.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from random import Random

import numpy as np

from ...core.effort import Effort
from ...core.errors import LimitError
from ...neural.btrnn import BTRNN
from ..alphabet import Word
from ..brackets import Brackets, find_brackets
from ..machine import Machine
from ..sampling import Examples, shortest_first
from ..teachers import Teacher
from .active import ActiveLearner

USUAL_LENGTH = 12
USUAL_STATES = 64
_TESTS = 1_000  # for each hypothesis that fits all strings so far
_WORDS_FOR_BRACKETS = (10, 25, 60)  # the shortest that are accepted
_WORDS_OF_A_KIND = 64  # how many the strings of one length and label count for at most
_BITS_OF_AN_ERROR = 8
_TRUSTED_SHARE = 2 / 3  # of the longest length; with each symbol more, an error counts half as much
_BITS_OF_A_KNOWN_ERROR = 1_000


class NetworkStudy:
    """Holds a network's answers to the `known` strings, and others of up to `longest` symbols."""

    def __init__(
        self,
        teacher: Teacher,
        examples: Examples,
        known: Collection[Word],
        longest: int,
        effort: Effort,
    ) -> None:
        self.teacher, self.longest, self._known, self._effort = teacher, longest, known, effort
        self.answers = {
            w: label for w, label in examples.items() if len(w) <= longest or w in known
        }

    def hypotheses(self, most_states: int, *, with_stack: bool) -> list[BTRNN]:
        """Return each hypothesis of the active learner, with each label of the empty string."""
        positives = sorted(filter(self.answers.get, self.answers), key=shortest_first)
        symbols, found = len(self.teacher.alphabet), list[BTRNN]()
        known = list(filter(self.answers.get, self._known))
        # One wrongly accepted string can hide the brackets, so they are also sought in fewer.
        samples = ([*positives[:count], *known] for count in _WORDS_FOR_BRACKETS if with_stack)
        guesses = dict.fromkeys(find_brackets(words, symbols) for words in samples)
        empties = [self.answers[b""]] if b"" in self.answers else [False, True]
        with self._effort.interruptible():
            for brackets, empty in product(guesses or [Brackets()], empties):
                with suppress(LimitError):  # the time, or a string too long for the network
                    for network in self._refinements(brackets, most_states, empty=empty):
                        found.append(network)
        return found

    def simplest(self, networks: Sequence[BTRNN]) -> BTRNN:
        """Return the machine with the fewest bits, of those that no smaller one outlasts."""
        best, longest_right = [], -1.0
        for network in sorted(networks, key=_bits_of_links):
            first_error = min(map(len, self._errors(network)), default=math.inf)
            if first_error > longest_right:
                best.append(network)
                longest_right = first_error
        return min(best, key=self._bits)

    def _bits(self, network: BTRNN) -> float:
        """Return the length of a description of the answers, by this machine and its errors."""
        words, labels = list(self.answers), np.array(list(self.answers.values()))
        _, kinds, sizes = np.unique(
            [2 * len(word) for word in words] + labels, return_inverse=True, return_counts=True
        )
        costs = _BITS_OF_AN_ERROR * np.minimum(1, _WORDS_OF_A_KIND / sizes)[kinds]
        costs /= 2.0 ** np.maximum(
            0, np.array(list(map(len, words))) - _TRUSTED_SHARE * self.longest
        )
        costs[[word in self._known for word in words]] = _BITS_OF_A_KNOWN_ERROR
        is_wrong = Machine(self.teacher.alphabet, network).labels(words) != labels
        return float(costs[is_wrong].sum()) + _bits_of_links(network)

    def _refinements(self, brackets: Brackets, most_states: int, *, empty: bool) -> Iterator[BTRNN]:
        def label(words: Sequence[Word]) -> list[bool]:
            answers = iter(self.teacher.label([word for word in words if word]))
            return [next(answers) if word else empty for word in words]

        learner = ActiveLearner(label, len(self.teacher.alphabet), brackets, self._effort)
        while len(learner.access) <= most_states:
            self._effort.report(self._effort.share_used, f"{len(learner.access):,} states")
            yield (network := learner.automaton().to_network())
            if (word := self._shortest_error(network, brackets)) is None:
                tests = islice(learner.random_tests(Random(self._effort.seed)), _TESTS)
                new = [
                    word
                    for word in tests
                    if 0 < len(word) <= self.longest and word not in self.answers
                ]
                self.answers |= zip(new, self.teacher.label(new), strict=True)
                if (word := self._shortest_error(network, brackets)) is None:
                    return
            learner.refine(word, self.answers[word])

    def _shortest_error(self, network: BTRNN, brackets: Brackets) -> Word | None:
        """Return the shortest string with matched brackets that the machine gets wrong."""
        return next(
            filter(brackets.is_matched, sorted(self._errors(network), key=shortest_first)), None
        )

    def _errors(self, network: BTRNN) -> list[Word]:
        words, labels = list(self.answers), list(self.answers.values())
        is_wrong = Machine(self.teacher.alphabet, network).labels(words) != labels
        return [words[at] for at in np.flatnonzero(is_wrong)]


def _bits_of_links(network: BTRNN) -> float:
    return len(network.links) * math.log2(2 * network.shape.working * network.shape.ops)
