"""Tests whether two grammars accept the same strings.

The search runs breadth first over pairs of recognizer states, so the first difference that it meets
is a shortest one. If the pairs run out, the languages are equal. They always do when neither
grammar is self-embedding.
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


class Comparison(NamedTuple):
    """Holds the result of comparing two languages.

    They agree on every string up to the length `checked_to`, which is -1 if no length was checked.
    `difference` is a string that only one accepts, and `is_proved` says that they are equal.
    """

    checked_to: int
    difference: Word | None = None
    is_proved: bool = False


def compare(
    first: Recognizer, second: Recognizer, effort: Effort, *, longest: int, work: int
) -> Comparison:
    """Compare two languages on every string up to `longest`, and then on longer samples.

    `work` bounds the recognizers' steps. If neither grammar is self-embedding, the search goes on
    under a much larger bound instead of sampling, since it is sure to end.
    """
    comparison = _search_pairs(first, second, effort, longest, work)
    if comparison.difference is None and not comparison.is_proved:
        if not (first.grammar.is_self_embedding or second.grammar.is_self_embedding):
            return _search_pairs(first, second, effort, _REGULAR_WORK, _REGULAR_WORK)
        return comparison._replace(
            difference=_sampled_difference(first, second, effort, comparison.checked_to)
        )
    return comparison


def _search_pairs(
    first: Recognizer, second: Recognizer, effort: Effort, longest: int, work: int
) -> Comparison:
    """Search the reachable pairs of states for one in which only one side accepts."""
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
                return Comparison(length - 1, bytes(reversed(word)))
        following = []
        for pair in layer:
            if length == longest or first.work + second.work > work or effort.must_stop():
                return Comparison(length)
            for symbol in range(len(first.grammar.alphabet)):
                work -= 1
                after = first.step(pair[0], symbol), second.step(pair[1], symbol)
                if after not in reached_by:
                    reached_by[after] = pair, symbol
                    following.append(after)
        layer, length = following, length + 1
    return Comparison(max(length, min(longest, _SAMPLE_LENGTH)), is_proved=True)


def _sampled_difference(
    first: Recognizer, second: Recognizer, effort: Effort, checked_to: int
) -> Word | None:
    """Return a sampled string of one language that the other lacks, if any is found."""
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
