"""Do two grammars accept the same strings? Breadth first, over pairs of recognizer states.

If the pairs run out, the languages are equal. For plainly regular grammars they always do.
"""

from itertools import islice
from random import Random
from typing import NamedTuple

from ..core.effort import Effort
from .alphabet import Word
from .recognizer import Recognizer
from .sampling import Sampler, shortest_first

_REGULAR_WORK = 30_000_000
_SAMPLES = 60
_SAMPLE_LENGTH = 40


class Outcome(NamedTuple):
    """The two sides agree on every string up to `checked_to`, which is -1 if on none."""

    checked_to: int
    difference: Word | None = None
    is_proved: bool = False


def compare(
    first: Recognizer, second: Recognizer, effort: Effort, *, longest: int, work: int
) -> Outcome:
    """Checks every string up to `longest` that the `work` allows, and then samples longer ones."""
    outcome = _exhaust(first, second, effort, longest, work)
    if outcome.difference is None and not outcome.is_proved:
        if first.grammar.is_plainly_regular and second.grammar.is_plainly_regular:
            return _exhaust(first, second, effort, _REGULAR_WORK, _REGULAR_WORK)
        return outcome._replace(difference=_sampled(first, second, effort, outcome.checked_to))
    return outcome


def _exhaust(
    first: Recognizer, second: Recognizer, effort: Effort, longest: int, work: int
) -> Outcome:
    Pair = tuple[int, int]
    layer, length = [(first.start, second.start)], 0
    reached_by: dict[Pair, tuple[Pair, int] | None] = {layer[0]: None}
    work += first.work + second.work
    while layer:
        for pair in layer:
            if first.is_final(pair[0]) != second.is_final(pair[1]):
                word = []
                while step := reached_by[pair]:
                    pair, symbol = step
                    word.append(symbol)
                return Outcome(length - 1, bytes(reversed(word)))
        following = []
        for pair in layer:
            if length == longest or first.work + second.work > work or effort.must_stop():
                return Outcome(length)
            for symbol in range(len(first.grammar.alphabet)):
                work -= 1
                after = first.step(pair[0], symbol), second.step(pair[1], symbol)
                if after not in reached_by:
                    reached_by[after] = pair, symbol
                    following.append(after)
        layer, length = following, length + 1
    return Outcome(max(length, min(longest, _SAMPLE_LENGTH)), is_proved=True)


def _sampled(first: Recognizer, second: Recognizer, effort: Effort, checked_to: int) -> Word | None:
    if checked_to >= _SAMPLE_LENGTH:
        return None
    samplers = (
        Sampler(side.grammar, _SAMPLE_LENGTH, Random(effort.seed)) for side in (first, second)
    )
    words = [word for sampler in samplers for word in islice(sampler.positives(), _SAMPLES)]
    for word in sorted(words, key=shortest_first):
        if not effort.must_stop() and first.accepts(word) != second.accepts(word):
            return word
    return None
