"""Draws seeded strings: those of a grammar, evenly by length, and near misses of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, islice
from random import Random
from typing import AnyStr

from ..core.errors import GrammarError, OptionError, warn
from ..core.figures import counted
from .alphabet import Word, is_code
from .grammar import Grammar, Production
from .recognizer import Recognizer

Examples = dict[Word, bool]
"""Strings, each with whether it is in the language."""

TRIES = 20  # to find a new string of a kind, before that kind counts as used up
RANDOM_EVERY = 4  # one likely negative in so many is a random string


class Sampler:
    """Draws strings of a grammar that have at most `longest` symbols.

    It first computes the lengths that each rule can derive, so no derivation has to backtrack. A
    set of lengths is an integer whose bit n stands for length n. `sizes` may give each symbol
    another length than 1.
    """

    def __init__(
        self, grammar: Grammar, longest: int, rng: Random, sizes: Mapping[int, int] | None = None
    ) -> None:
        self._grammar, self._rng, self._mask = grammar, rng, (2 << longest) - 1
        self._suffix_lengths: dict[Production, list[int]] = {}  # a set for each suffix
        callers: dict[int, set[int]] = {}
        for rule, bodies in enumerate(grammar.rules):
            for item in {item for body in bodies for item in body}:
                callers.setdefault(item, set()).add(rule)
        sizes = {item: 1 for item in callers if item >= 0} if sizes is None else sizes
        self._lengths = {symbol: 1 << size & self._mask for symbol, size in sizes.items()}
        stale = dict.fromkeys(range(len(grammar.rules)))
        while stale:
            rule, lengths = stale.popitem()[0], 0
            for body in grammar.rules[rule]:
                parts = (self._lengths.get(item, 0) for item in reversed(body))
                self._suffix_lengths[body] = list(
                    accumulate(parts, self._pairwise_sums, initial=1)
                )[::-1]
                lengths |= self._suffix_lengths[body][0]
            if lengths != self._lengths.get(~rule):
                self._lengths[~rule] = lengths
                stale |= dict.fromkeys(callers.get(~rule, ()))

    @property
    def lengths(self) -> list[int]:
        """The lengths that the language's strings have."""
        return list(_members(self._lengths[~0]))

    def positives(self) -> Iterator[Word]:
        """Yield distinct strings, one of each length in turn, until no length gives another."""
        seen: set[Word] = set()
        lengths = self.lengths
        while lengths:
            self._rng.shuffle(lengths)
            for length in list(lengths):
                tries = (self.derive(length) for _ in range(TRIES))
                if (word := next((w for w in tries if w not in seen), None)) is None:
                    lengths.remove(length)
                else:
                    seen.add(word)
                    yield word

    def derive(self, length: int) -> Word:
        """Return a random string of exactly this length."""
        return bytes(self.symbols(length))

    def symbols(self, length: int) -> list[int]:
        """Return the symbols of a random string of exactly this length."""
        word, todo = [], [(~0, length)]
        while todo:
            item, left = todo.pop()
            if item >= 0:
                word.append(item)
            elif left:
                fitting = [
                    b for b in self._grammar.rules[~item] if self._suffix_lengths[b][0] >> left & 1
                ]
                body, parts = self._rng.choice(fitting), []
                for part, rest in zip(body, self._suffix_lengths[body][1:], strict=True):
                    own = _members(self._lengths[part] & (2 << left) - 1)
                    parts.append((part, self._rng.choice([n for n in own if rest >> left - n & 1])))
                    left -= parts[-1][1]
                todo += reversed(parts)
        return word

    def _pairwise_sums(self, first: int, second: int) -> int:
        """Return the lengths of all concatenations, given those of the two parts."""
        sums = 0
        first, second = sorted((first, second), key=int.bit_count, reverse=True)
        for length in _members(second):
            sums |= first << length
        return sums & self._mask


def near_miss(word: AnyStr, others: Sequence[AnyStr], new: AnyStr, rng: Random) -> AnyStr:
    """Return `word` with one random edit, or its beginning joined to the end of one of `others`.

    An edit deletes, replaces, inserts, swaps or moves a symbol. `new` is the one that it may add.
    """
    at, other = rng.randint(0, len(word)), rng.choice(others)
    before, after, moved = word[:at], word[at + 1 :], word[at : at + 1]
    to = rng.randint(0, len(before + after))
    return rng.choice(
        [
            before + after,
            before + new + after,
            before + new + word[at:],
            before + after[:1] + moved + after[1:],
            (before + after)[:to] + moved + (before + after)[to:],
            before + other[rng.randint(0, len(other)) :],
        ]
    )


def random_word(symbols: int, longest: int, rng: Random) -> Word:
    """Return uniformly random symbols, of a uniformly random length up to `longest`."""
    return bytes(rng.choices(range(symbols), k=rng.randint(0, longest)))


def likely_negatives(
    positives: Sequence[Word], symbols: int, longest: int, rng: Random
) -> Iterator[Word]:
    """Yield near misses and some random strings, without end. Some may be in the language."""
    while symbols:
        if positives and rng.randrange(RANDOM_EVERY):
            new = bytes([rng.randrange(symbols)])
            yield near_miss(rng.choice(positives), positives, new, rng)[:longest]
        else:
            yield random_word(symbols, longest, rng)


def draw_examples(
    grammar: Grammar,
    accepts: Callable[[Word], bool],
    counts: tuple[int, int],
    longest: int,
    rng: Random,
) -> Examples:
    """Return up to `counts` positives and negatives, shortest first, labelled by `accepts`."""
    positives = list(islice(Sampler(grammar, longest, rng).positives(), counts[0]))
    examples = {word: accepts(word) for word in positives}
    candidates = islice(
        likely_negatives(positives, len(grammar.alphabet), longest, rng), TRIES * counts[1]
    )
    # The empty string comes first: few near misses are empty, and many wrong machines accept it.
    for word in (b"", *candidates):
        if len(examples) < len(positives) + counts[1] and not accepts(word):
            examples[word] = False
    return {word: examples[word] for word in sorted(examples, key=shortest_first)}


def labelled_sample(
    grammar: Grammar, positives: int, negatives: int, longest: int, seed: int
) -> dict[str, bool]:
    """Return texts with their labels, and warn if there are fewer of a label than asked for."""
    counts = positives, negatives
    recognizer, alphabet = Recognizer(grammar), grammar.alphabet
    drawn = draw_examples(grammar, recognizer.accepts, counts, longest, Random(seed))
    if not is_code(alphabet.symbols):  # the text of a rejected word may have another reading
        drawn = {
            w: x for w, x in drawn.items() if x or not recognizer.accepts_text(alphabet.text(w))
        }
    warn_if_too_few(list(drawn.values()), counts, longest)
    if grammar.alphabet.has_space_in_a_symbol:
        warn(
            "a symbol holds a space, so to learn from these strings give the symbols as --alphabet"
        )
    return {grammar.alphabet.text(word): label for word, label in drawn.items()}


def warn_if_too_few(labels: list[bool], counts: tuple[int, int], longest: int) -> None:
    """Warn if there are fewer positive or negative strings than were asked for."""
    for label, wanted, kind in zip((True, False), counts, ("positive", "negative"), strict=True):
        if (found := labels.count(label)) < wanted:
            warn(f"found only {counted(found, kind + ' string')} up to length {longest}")


def require_strings(grammar: Grammar, longest: int) -> None:
    """Raise an error unless the language has a string of at most `longest` symbols."""
    if grammar.is_empty:
        raise GrammarError("the language is empty: start derives no string")
    if grammar.shortest_length > longest:
        length = grammar.shortest_length
        shortest = "1 symbol" if length == 1 else f"{length:,.0f} symbols"
        raise OptionError(
            f"the shortest string has {shortest}, which passes the length {longest:,}"
        )


def shortest_first(word: Word) -> tuple[int, Word]:
    """Return the key that sorts words by length, and then lexicographically."""
    return len(word), word


@lru_cache(4_096)
def _members(bits: int) -> list[int]:
    """Return the positions of the bits that are set."""
    return [at for at, bit in enumerate(reversed(f"{bits:b}")) if bit == "1"]
