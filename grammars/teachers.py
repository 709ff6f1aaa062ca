"""Teachers in Angluin's sense: they label strings, and find counterexamples to a machine."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from random import Random
from typing import Any, NamedTuple, Protocol

from ..core import limits
from ..core.effort import Effort
from ..core.errors import ModelError, OptionError
from ..logic.spelling import quote
from .alphabet import Alphabet, Symbols, Word, as_alphabet
from .compare import Comparison, compare
from .grammar import Grammar
from .machine import Machine
from .recognizer import Recognizer
from .sampling import Examples, Sampler, draw_examples, likely_negatives, shortest_first

_SHORT_STRINGS = 130
_FIRST_EXAMPLES, _FIRST_LENGTH = (100, 300), 20  # positive and negative
_CHECKED_LENGTH, _CHECK_WORK = 64, 150_000
_ASKED_STRINGS = 20_000
_SMALL_NETWORK, _LEAST_SHARE = 250_000, 0.02  # weights, beyond which fewer strings are asked
_PLENTY, _FEW_SYMBOLS = 100, 6
_PROBED_LENGTH, _PROBES = 32, (200, 1_000)  # strings that the machine accepts, and near misses


class Teacher(Protocol):
    """Answers membership and equivalence queries about one language."""

    alphabet: Alphabet

    def label(self, words: Sequence[Word]) -> list[bool]:
        """Return whether each word is in the language."""

    def first_examples(self) -> Examples:
        """Return the labelled strings that learning starts from."""

    def check(self, machine: Machine) -> Comparison:
        """Compare `machine` with the language. A difference is short enough to learn from."""

    def final_check(self, machine: Machine) -> Comparison:
        """Compare as `check` does, but also on strings that are too long to learn from."""


class Network(Protocol):
    """Labels words of at most `longest` symbols, at a cost that grows with its `weights`."""

    symbols: tuple[str, ...]
    is_spaced: bool
    longest: int | None
    weights: int

    def accepts(self, words: Sequence[Word]) -> list[bool]: ...


class Reach(NamedTuple):
    """Holds the lengths that a black box is asked about, and the share of the usual strings."""

    shortest: int = 0
    longest: int = 2 * limits.EXAMPLE_LENGTH
    share: float = 1


_EVERYTHING = Reach()


class GrammarTeacher:
    """Teaches a grammar's language, from strings of at most `longest` symbols if that is given."""

    def __init__(self, grammar: Grammar, longest: int | None, effort: Effort) -> None:
        self.alphabet, self._recognizer = grammar.alphabet, Recognizer(grammar)
        self._longest, self._effort = longest, effort

    def label(self, words: Sequence[Word]) -> list[bool]:
        return list(map(self._recognizer.accepts, words))

    def first_examples(self) -> Examples:
        grammar, rng = self._recognizer.grammar, Random(self._effort.seed)
        longest = self._longest or max(_FIRST_LENGTH, 2 * int(grammar.shortest_length))
        short = _all_words(
            self.alphabet, min(longest, self.alphabet.enumerable_length(_SHORT_STRINGS))
        )
        drawn = draw_examples(grammar, self._recognizer.accepts, _FIRST_EXAMPLES, longest, rng)
        return _labelled(self, short) | drawn

    def check(self, machine: Machine) -> Comparison:
        return _without_long_difference(self.final_check(machine), self._longest)

    def final_check(self, machine: Machine) -> Comparison:
        ours, longest = Recognizer(machine.productions), max(_CHECKED_LENGTH, self._longest or 0)
        return compare(self._recognizer, ours, self._effort, longest=longest, work=_CHECK_WORK)


class BlackBoxTeacher:
    """Teaches the language of `ask`, a function that labels a batch of words.

    It checks a machine on every short string, and on long ones near those that the machine accepts.
    Strings out of its `reach` are never asked about, so the machine may give them any label.
    """

    def __init__(
        self,
        ask: Callable[[Sequence[Word]], Iterable[bool]],
        alphabet: Alphabet,
        longest: int | None,
        effort: Effort,
        reach: Reach = _EVERYTHING,
    ) -> None:
        self.alphabet, self._ask, self._effort = alphabet, ask, effort
        self.reach, self._longest, self._shortest = reach, longest, reach.shortest
        listed = alphabet.enumerable_length(int(_ASKED_STRINGS * reach.share))
        self._complete_to = min(longest or listed, listed, reach.longest)
        self._answers: Examples = {}
        self._passed: tuple[object, ...] = ()  # the last probe that found no difference

    def label(self, words: Sequence[Word]) -> list[bool]:
        if new := [word for word in dict.fromkeys(words) if word not in self._answers]:
            self._answers |= zip(new, self._ask(new), strict=True)
        return [self._answers[word] for word in words]

    def first_examples(self) -> Examples:
        short = _labelled(self, _all_words(self.alphabet, self._complete_to, self._shortest))
        positives = [word for word, label in short.items() if label]
        if _PLENTY <= len(positives) <= len(short) - _PLENTY and len(self.alphabet) > _FEW_SYMBOLS:
            return short  # which has enough of each label to start from
        return short | _labelled(
            self, self._likely_negatives(positives, self._longest or _PROBED_LENGTH)
        )

    def check(self, machine: Machine) -> Comparison:
        return self._probe(machine, self._longest or _PROBED_LENGTH)

    def final_check(self, machine: Machine) -> Comparison:
        return self._probe(machine, max(_PROBED_LENGTH, 2 * (self._longest or 0)))

    def _probe(self, machine: Machine, longest: int) -> Comparison:
        """Compare on all short strings, and on sampled ones of at most `longest` symbols."""
        longest = min(longest, self.reach.longest)
        if (probe := (machine.network.shape, machine.network.links, longest)) == self._passed:
            return Comparison(self._complete_to)
        sampler = Sampler(machine.productions, longest, Random(self._effort.seed))
        own = list(islice(sampler.positives(), _PROBES[0]))
        words = _all_words(self.alphabet, self._complete_to, self._shortest)
        words += [
            w for w in (*own, *self._likely_negatives(own, longest)) if len(w) > self._complete_to
        ]
        answers = zip(words, machine.labels(words).tolist(), self.label(words), strict=True)
        wrong = [word for word, ours, theirs in answers if ours != theirs]
        if not wrong:
            self._passed = probe
            return Comparison(self._complete_to)
        shortest = min(wrong, key=shortest_first)
        return Comparison(min(self._complete_to, len(shortest) - 1), shortest)

    def _likely_negatives(self, positives: Sequence[Word], longest: int) -> list[Word]:
        longest, most = min(longest, self.reach.longest), int(_PROBES[1] * self.reach.share**0.5)
        words = likely_negatives(positives, len(self.alphabet), longest, Random(self._effort.seed))
        return [word for word in islice(words, most) if len(word) >= self._shortest]


def _all_words(alphabet: Alphabet, longest: int, shortest: int = 0) -> list[Word]:
    return [word for length in range(shortest, longest + 1) for word in alphabet.words(length)]


def _labelled(teacher: Teacher, words: Sequence[Word]) -> Examples:
    return dict(zip(words, teacher.label(words), strict=True))


def _without_long_difference(comparison: Comparison, longest: int | None) -> Comparison:
    """Return the comparison without its difference, if that is too long to learn from."""
    is_too_long = len(comparison.difference or b"") > (longest or limits.EXAMPLE_LENGTH)
    return Comparison(comparison.checked_to) if is_too_long else comparison


def function_teacher(
    function: Any, symbols: Symbols, longest: int | None, effort: Effort
) -> BlackBoxTeacher:
    """Return a teacher that asks a function of a string."""
    if symbols is None:
        raise OptionError("a function needs an alphabet: the symbols to ask it about")
    spell = (alphabet := as_alphabet(symbols)).joined
    return BlackBoxTeacher(
        lambda words: [_answer(function, spell(word)) for word in words], alphabet, longest, effort
    )


def network_teacher(network: Network, longest: int | None, effort: Effort) -> BlackBoxTeacher:
    """Return a teacher that asks a network, and a large one about fewer strings."""
    if (longest or 0) > (network.longest or limits.EXAMPLE_LENGTH):
        raise OptionError(f"--max-length passes the {network.longest} symbols of the network")
    symbols = network.symbols
    alphabet = Alphabet(symbols, " ") if network.is_spaced else Alphabet.of_tokens(symbols)
    share = min(1, max(_LEAST_SHARE, _SMALL_NETWORK / (network.weights + 1)))
    reach = Reach(1, network.longest or limits.EXAMPLE_LENGTH, share)
    return BlackBoxTeacher(network.accepts, alphabet, longest, effort, reach)


def _answer(function: Any, text: str) -> bool:
    """Return the function's answer for `text`, or raise ModelError if it gives no truth value."""
    try:
        answer = function(text)
    except Exception as error:  # the user's code may raise anything
        raise ModelError(f"the function fails on {quote(text)}: {error!r}") from error
    if isinstance(answer, float) and answer not in (0, 1):
        raise ModelError(f"the function gives {answer} for {quote(text)}, and not true or false")
    return bool(answer)
