"""Sources that can be asked: they give a first sample, and then fault a learner's machines."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from random import Random
from typing import Protocol

from ..core import limits
from ..core.effort import Effort
from .alphabet import Alphabet, Word
from .compare import Outcome, compare
from .grammar import Grammar
from .machine import Machine
from .recognizer import Recognizer
from .sampling import Examples, Sampler, draw_examples, shortest_first, suspects

_SHORT_STRINGS = 130
_FIRST_EXAMPLES, _FIRST_LENGTH = (100, 300), 20
_CHECKED_LENGTH, _CHECK_WORK = 64, 150_000
_ASKED_STRINGS = 20_000
_PROBED_LENGTH, _PROBES = 32, (200, 1_000)


class Teacher(Protocol):
    alphabet: Alphabet

    def label(self, words: Sequence[Word]) -> list[bool]: ...

    def first_examples(self) -> Examples: ...

    def check(self, machine: Machine) -> Outcome:
        """A difference that is found is one to learn from."""

    def last_check(self, machine: Machine) -> Outcome:
        """As `check`, but also on strings that are too long to learn from."""


class GrammarTeacher:
    def __init__(self, grammar: Grammar, longest: int | None, effort: Effort) -> None:
        self.alphabet, self._recognizer = grammar.alphabet, Recognizer(grammar)
        self._longest, self._effort = longest, effort

    def label(self, words: Sequence[Word]) -> list[bool]:
        return list(map(self._recognizer.accepts, words))

    def first_examples(self) -> Examples:
        grammar, rng = self._recognizer.grammar, Random(self._effort.seed)
        longest = self._longest or max(_FIRST_LENGTH, 2 * int(grammar.shortest_length))
        short = _all_words(
            self.alphabet, min(longest, self.alphabet.affordable_length(_SHORT_STRINGS))
        )
        drawn = draw_examples(grammar, self._recognizer.accepts, _FIRST_EXAMPLES, longest, rng)
        return _labelled(self, short) | drawn

    def check(self, machine: Machine) -> Outcome:
        return _within(self.last_check(machine), self._longest)

    def last_check(self, machine: Machine) -> Outcome:
        ours, longest = Recognizer(machine.productions), max(_CHECKED_LENGTH, self._longest or 0)
        return compare(self._recognizer, ours, self._effort, longest=longest, work=_CHECK_WORK)


class BlackBoxTeacher:
    """Asks about every short string, and about long ones near those that the machine accepts.

    Strings below the length `shortest` are never asked, and may get any label.
    """

    def __init__(
        self,
        ask: Callable[[Sequence[Word]], Iterable[bool]],
        alphabet: Alphabet,
        longest: int | None,
        effort: Effort,
        shortest: int = 0,
    ) -> None:
        self.alphabet, self._ask, self._effort = alphabet, ask, effort
        self._longest, self._shortest = longest, shortest
        self._complete_to = min(
            longest or _ASKED_STRINGS, alphabet.affordable_length(_ASKED_STRINGS)
        )
        self._said: Examples = {}

    def label(self, words: Sequence[Word]) -> list[bool]:
        if new := [word for word in dict.fromkeys(words) if word not in self._said]:
            self._said |= zip(new, self._ask(new), strict=True)
        return [self._said[word] for word in words]

    def first_examples(self) -> Examples:
        short = _labelled(self, _all_words(self.alphabet, self._complete_to, self._shortest))
        positives = [word for word, label in short.items() if label]
        return short | _labelled(self, self._around(positives, self._longest or _PROBED_LENGTH))

    def check(self, machine: Machine) -> Outcome:
        return self._probe(machine, self._longest or _PROBED_LENGTH)

    def last_check(self, machine: Machine) -> Outcome:
        return self._probe(machine, max(_PROBED_LENGTH, 2 * (self._longest or 0)))

    def _probe(self, machine: Machine, longest: int) -> Outcome:
        sampler = Sampler(machine.productions, longest, Random(self._effort.seed))
        own = list(islice(sampler.positives(), _PROBES[0]))
        words = _all_words(self.alphabet, self._complete_to, self._shortest)
        words += [w for w in (*own, *self._around(own, longest)) if len(w) > self._complete_to]
        answers = zip(words, machine.labels(words).tolist(), self.label(words), strict=True)
        wrong = [word for word, ours, theirs in answers if ours != theirs]
        if not wrong:
            return Outcome(self._complete_to)
        shortest = min(wrong, key=shortest_first)
        return Outcome(min(self._complete_to, len(shortest) - 1), shortest)

    def _around(self, positives: Sequence[Word], longest: int) -> list[Word]:
        words = suspects(positives, len(self.alphabet), longest, Random(self._effort.seed))
        return [word for word in islice(words, _PROBES[1]) if len(word) >= self._shortest]


def _all_words(alphabet: Alphabet, longest: int, shortest: int = 0) -> list[Word]:
    return [word for length in range(shortest, longest + 1) for word in alphabet.words(length)]


def _labelled(teacher: Teacher, words: Sequence[Word]) -> Examples:
    return dict(zip(words, teacher.label(words), strict=True))


def _within(outcome: Outcome, longest: int | None) -> Outcome:
    is_too_long = len(outcome.difference or b"") > (longest or limits.EXAMPLE_LENGTH)
    return Outcome(outcome.checked_to) if is_too_long else outcome
