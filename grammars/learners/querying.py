"""Runs the active learner against a teacher: finds the brackets, and tests each hypothesis."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from random import Random

from ...core.effort import Effort
from ...core.errors import LimitError
from ...neural.btrnn import BTRNN
from ..alphabet import Word
from ..brackets import Brackets, find_brackets
from ..machine import Machine
from ..nested import NestedAutomaton
from ..sampling import Examples, shortest_first
from ..teachers import Teacher
from .active import ActiveLearner

_TESTS, _TESTS_FOR_A_STATE = 200, 4  # that a hypothesis must pass before the teacher's own check
_LARGEST_BATCH = 256
_FIRST_REVIEW = 8  # states, at which and at each doubling the brackets are sought again
_MOST_RESTARTS = 8
_WORDS_FOR_BRACKETS = 1_000


class Querying:
    """Holds every answer that a teacher gave. `known` are the strings to start from."""

    def __init__(
        self,
        teacher: Teacher,
        known: Examples,
        effort: Effort,
        *,
        with_stack: bool,
        longest: int | None,
    ) -> None:
        self.teacher, self.effort, self.answers = teacher, effort, dict(known)
        self._known = sorted(known, key=shortest_first)
        self._with_stack, self._longest, self._rng = with_stack, longest, Random(effort.seed)
        self.states: list[int] = []  # of each hypothesis
        self._hypothesis: NestedAutomaton | None = None  # a learner may be stopped half-way

    def label(self, words: Sequence[Word]) -> list[bool]:
        answers = self.answers
        if new := [word for word in dict.fromkeys(words) if word not in answers]:
            answers.update(zip(new, self.teacher.label(new), strict=True))
        return [answers[word] for word in words]

    def learn(self, most_states: int) -> tuple[BTRNN | None, bool]:
        """Return the last hypothesis, and whether it passed all tests within `most_states`."""
        is_passed = False
        with self.effort.interruptible(), suppress(LimitError):
            for _ in range(_MOST_RESTARTS):
                learner = ActiveLearner(
                    self.label, len(self.teacher.alphabet), self._brackets(), self.effort
                )
                if (outcome := self._refined(learner, most_states)) is not None:
                    is_passed = outcome
                    break
        with suppress(LimitError):
            return self._hypothesis.to_network() if self._hypothesis else None, is_passed
        return None, False

    def _refined(self, learner: ActiveLearner, most_states: int) -> bool | None:
        """Refine until all tests pass or the states run out. Return None for wrong brackets."""
        review = _FIRST_REVIEW
        while True:
            self._hypothesis = learner.automaton()
            if len(learner.access) > most_states:
                return False
            self.states.append(len(learner.access))
            self.effort.report(self.effort.share_used, f"{len(learner.access):,} states")
            if (word := self._counterexample(learner)) is None:
                return True
            if not learner.brackets.is_matched(word):
                self._known.append(word)
                return None
            learner.refine(word, self.label([word])[0])
            if len(learner.access) >= review:
                review = 2 * len(learner.access)
                if len(self._brackets().calls) > len(learner.brackets.calls):
                    return None

    def _brackets(self) -> Brackets:
        if not self._with_stack:
            return Brackets()
        positives = [word for word, label in self.answers.items() if label]
        some = positives[:: 1 + len(positives) // _WORDS_FOR_BRACKETS]
        return find_brackets(
            [*some, *filter(self.answers.get, self._known)], len(self.teacher.alphabet)
        )

    def _counterexample(self, learner: ActiveLearner) -> Word | None:
        """Try the known strings, then random tests, and then the teacher's own check."""
        if (word := self._first_wrong(learner, self._known)) is not None:
            return word
        tests = islice(
            learner.random_tests(self._rng), _TESTS + _TESTS_FOR_A_STATE * len(learner.access)
        )
        short = (word for word in tests if len(word) <= (self._longest or len(word)))
        for batch in _growing_batches(short):
            self.label(batch)
            if (word := self._first_wrong(learner, batch)) is not None:
                return word
        word = self.teacher.check(
            Machine(self.teacher.alphabet, learner.automaton().to_network())
        ).difference
        self.effort.check()  # a check that was cut short must not count as passed
        self.label([] if word is None else [word])
        return word

    def _first_wrong(self, learner: ActiveLearner, words: Iterable[Word]) -> Word | None:
        return next((word for word in words if learner.accepts(word) != self.answers[word]), None)


def _growing_batches(words: Iterator[Word]) -> Iterator[list[Word]]:
    size = 1
    while batch := list(islice(words, size)):
        yield batch
        size = min(2 * size, _LARGEST_BATCH)
