"""Tests whether two grammars accept the same strings.

Where both are regular, or visibly pushdown for the same brackets, their joint automaton decides it.
Other grammars may be shown to have the same derivations. Failing that, a search runs breadth first
over pairs of recognizer states, so the first difference that it meets is a shortest one.
"""

from itertools import islice
from random import Random
from typing import NamedTuple

from ..core.effort import Effort
from .alphabet import Word
from .derivations import have_same_derivations
from .determinize import determinizers
from .recognizer import Recognizer
from .sampling import Sampler, shortest_first

_QUICK_WORK = 5_000  # in which most differences show
_FINITE = "the pairs of states that any string leads to are finitely many, and all agree"
_NESTED = "both nest the same brackets, and their automata agree in every state that they reach"
_DERIVED = "each derives every rule of the other, once their rules are paired"
_SAMPLES = 60
_SAMPLE_LENGTH = 40


class Comparison(NamedTuple):
    """Holds the result of comparing two languages.

    They agree on every string up to the length `checked_to`, which is -1 if no length was checked.
    `difference` is a string that only one accepts, and `proof` says why they are equal.
    """

    checked_to: int
    difference: Word | None = None
    proof: str = ""

    @property
    def is_proved(self) -> bool:
        return bool(self.proof)


def compare(
    first: Recognizer, second: Recognizer, effort: Effort, *, longest: int, work: int
) -> Comparison:
    """Decide whether two languages are equal, or else compare them up to `longest` and on samples.

    `work` bounds the recognizers' steps where the question is not decided.
    """
    grammars, checked_to = (first.grammar, second.grammar), max(_SAMPLE_LENGTH, longest)
    comparison = _search_pairs(first, second, effort, longest, min(work, _QUICK_WORK))
    if comparison.difference is not None or comparison.is_proved:
        return comparison
    if grammars[0].rules == grammars[1].rules and grammars[0].is_self_embedding:
        return Comparison(checked_to, proof=_DERIVED)
    for determinizer in determinizers(grammars):
        for word, (one, other) in determinizer.explore(effort):
            if one != other and first.accepts(word) != second.accepts(word):
                return Comparison(len(word) - 1, word)
            if one != other:
                break
        if determinizer.is_complete:
            is_regular = not any(grammar.is_self_embedding for grammar in grammars)
            return Comparison(checked_to, proof=_FINITE if is_regular else _NESTED)
    if have_same_derivations(*grammars, effort):
        return Comparison(checked_to, proof=_DERIVED)
    comparison = _search_pairs(first, second, effort, longest, work)
    if comparison.difference is not None or comparison.is_proved:
        return comparison
    return comparison._replace(
        difference=_sampled_difference(first, second, effort, comparison.checked_to)
    )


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
    return Comparison(max(length, min(longest, _SAMPLE_LENGTH)), proof=_FINITE)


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
