"""The alphabet of a language, which converts between texts and sequences of symbol numbers."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

from ..core import limits
from ..core.errors import DataError

Word = bytes
"""A string as the numbers of its symbols, one byte each."""


@dataclass(frozen=True)
class Alphabet:
    """Holds the symbols of a language, numbered in order.

    No symbol is a prefix of another, so a text has at most one spelling as a word.
    """

    symbols: tuple[str, ...]

    def __post_init__(self) -> None:
        if len(self.symbols) > limits.SYMBOLS:
            raise DataError(f"{len(self.symbols):,} symbols pass the limit of {limits.SYMBOLS}")
        if "" in self.symbols or _prefix_pair(self.symbols):
            raise DataError("the symbols must differ, and none may begin another")

    @classmethod
    def of_literals(cls, literals: Iterable[str]) -> "Alphabet":
        """Return an alphabet that spells a grammar's literals.

        Each literal becomes a symbol, unless it begins with another one and has to be split there.
        """
        symbols = set(literals) - {""}
        while pair := _prefix_pair(symbols):
            short, long = pair
            symbols = symbols - {long} | {long.removeprefix(short)}
        return cls(tuple(sorted(symbols)))

    @classmethod
    def of_tokens(cls, tokens: Iterable[str]) -> "Alphabet":
        """Return an alphabet with one symbol for each token, in the given order.

        If a token is a prefix of another, such as 1 and 10, every symbol ends in a space.
        """
        symbols = tuple(tokens)
        return cls(tuple(f"{symbol} " for symbol in symbols) if _prefix_pair(symbols) else symbols)

    def __len__(self) -> int:
        return len(self.symbols)

    def text(self, word: Word) -> str:
        """Return the text that `word` spells."""
        return "".join(self.symbols[symbol] for symbol in word)

    def word(self, text: str) -> Word | None:
        """Return the word that spells `text`, or None if there is none.

        Unless whitespace is a symbol, it may stand between the symbols.
        """
        candidates = [text]
        if not any(symbol.isspace() for symbol in self.symbols):
            candidates += ["".join(text.split()), " ".join([*text.split(), ""])]
        for candidate in candidates:
            found = self._pattern.findall(candidate)
            if sum(map(len, found)) == len(candidate):
                return bytes(map(self._numbers.__getitem__, found))
        return None

    def words(self, length: int) -> Iterator[Word]:
        """Yield every word of this length, in lexicographic order."""
        return map(bytes, product(range(len(self)), repeat=length))

    def enumerable_length(self, words: int) -> int:
        """Return the greatest length up to which there are at most this many words."""
        length, total = 0, 1 + len(self)
        while total <= words and length < limits.EXAMPLE_LENGTH // 10:
            length += 1
            total += len(self) ** (length + 1)
        return length

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, self.symbols)) or "(?!)")

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {symbol: number for number, symbol in enumerate(self.symbols)}


def _prefix_pair(symbols: Iterable[str]) -> tuple[str, str] | None:
    """Return a symbol and another that begins with it, or None if there is no such pair."""
    return next(((a, b) for a, b in pairwise(sorted(symbols)) if b.startswith(a)), None)
