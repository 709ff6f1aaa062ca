"""Seeded strings: a grammar's own, evenly by length, and near misses of them."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, islice
from random import Random

from .alphabet import Word
from .grammar import Grammar, Production

Examples = dict[Word, bool]

_TRIES = 20  # to find a new string of a kind, before that kind counts as used up
_RANDOM_EVERY = 4


class Sampler:
    """A set of lengths is an integer whose bit n stands for length n."""

    def __init__(self, grammar: Grammar, longest: int, rng: Random) -> None:
        self._grammar, self._rng, self._mask = grammar, rng, (2 << longest) - 1
        self._lengths = dict.fromkeys(range(len(grammar.alphabet)), 0b10 & self._mask)
        self._endings: dict[Production, list[int]] = {}  # the lengths of each one's suffixes
        callers: dict[int, set[int]] = {}
        for rule, bodies in enumerate(grammar.rules):
            for item in {item for body in bodies for item in body}:
                callers.setdefault(item, set()).add(rule)
        stale = dict.fromkeys(range(len(grammar.rules)))
        while stale:
            rule, lengths = stale.popitem()[0], 0
            for body in grammar.rules[rule]:
                parts = (self._lengths.get(item, 0) for item in reversed(body))
                self._endings[body] = list(accumulate(parts, self._sums, initial=1))[::-1]
                lengths |= self._endings[body][0]
            if lengths != self._lengths.get(~rule):
                self._lengths[~rule] = lengths
                stale |= dict.fromkeys(callers.get(~rule, ()))

    @property
    def lengths(self) -> list[int]:
        return _members(self._lengths[~0])

    def positives(self) -> Iterator[Word]:
        """Distinct strings, one of each length in turn, until no length gives a new one."""
        seen: set[Word] = set()
        lengths = self.lengths
        while lengths:
            self._rng.shuffle(lengths)
            for length in list(lengths):
                tries = (self._derive(length) for _ in range(_TRIES))
                if (word := next((w for w in tries if w not in seen), None)) is None:
                    lengths.remove(length)
                else:
                    seen.add(word)
                    yield word

    def _derive(self, length: int) -> Word:
        word, todo = bytearray(), [(~0, length)]
        while todo:
            item, left = todo.pop()
            if item >= 0:
                word.append(item)
            elif left:
                fitting = [b for b in self._grammar.rules[~item] if self._endings[b][0] >> left & 1]
                body, parts = self._rng.choice(fitting), []
                for part, rest in zip(body, self._endings[body][1:], strict=True):
                    own = _members(self._lengths[part] & (2 << left) - 1)
                    parts.append((part, self._rng.choice([n for n in own if rest >> left - n & 1])))
                    left -= parts[-1][1]
                todo += reversed(parts)
        return bytes(word)

    def _sums(self, first: int, second: int) -> int:
        sums = 0
        for length in _members(second):
            sums |= first << length
        return sums & self._mask


def near_miss(word: Word, others: Sequence[Word], symbols: int, rng: Random) -> Word:
    """One small slip, or the beginning of this string with the end of another."""
    at, new, other = rng.randint(0, len(word)), bytes([rng.randrange(symbols)]), rng.choice(others)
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
    return bytes(rng.choices(range(symbols), k=rng.randint(0, longest)))


def suspects(positives: Sequence[Word], symbols: int, longest: int, rng: Random) -> Iterator[Word]:
    """Near misses and some random strings, without end. Many are negative, but not all."""
    while symbols:
        if positives and rng.randrange(_RANDOM_EVERY):
            yield near_miss(rng.choice(positives), positives, symbols, rng)[:longest]
        else:
            yield random_word(symbols, longest, rng)


def draw_examples(
    grammar: Grammar,
    accepts: Callable[[Word], bool],
    counts: tuple[int, int],
    longest: int,
    rng: Random,
) -> Examples:
    """Up to so many positive and negative strings, shortest first, all labelled by `accepts`."""
    positives = list(islice(Sampler(grammar, longest, rng).positives(), counts[0]))
    examples = {word: accepts(word) for word in positives}
    candidates = islice(
        suspects(positives, len(grammar.alphabet), longest, rng), _TRIES * counts[1]
    )
    for word in (b"", *candidates):  # few near misses are empty, and many wrong machines take it
        if len(examples) < len(positives) + counts[1] and not accepts(word):
            examples[word] = False
    return {word: examples[word] for word in sorted(examples, key=shortest_first)}


def shortest_first(word: Word) -> tuple[int, Word]:
    return len(word), word


def _members(bits: int) -> list[int]:
    return [at for at, bit in enumerate(reversed(f"{bits:b}")) if bit == "1"]
