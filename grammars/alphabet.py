"""Symbols, and strings of them as text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

from ..core import limits
from ..core.errors import DataError

Word = bytes
"""The numbers of a string's symbols."""


@dataclass(frozen=True)
class Alphabet:
    """No symbol begins another, so a text is spelled by at most one word."""

    symbols: tuple[str, ...]

    def __post_init__(self) -> None:
        if len(self.symbols) > limits.SYMBOLS:
            raise DataError(f"{len(self.symbols):,} symbols pass the limit of {limits.SYMBOLS}")
        if "" in self.symbols or _overlap(self.symbols):
            raise DataError("the symbols must differ, and none may begin another")

    @classmethod
    def spelling(cls, literals: Iterable[str]) -> "Alphabet":
        """Each literal is a symbol, unless it begins with another and has to be cut there."""
        symbols = set(literals) - {""}
        while overlap := _overlap(symbols):
            short, long = overlap
            symbols = symbols - {long} | {long.removeprefix(short)}
        return cls(tuple(sorted(symbols)))

    @classmethod
    def of_tokens(cls, tokens: Iterable[str]) -> "Alphabet":
        """In this order. Tokens such as 1 and 10 stay whole by ending in a space."""
        symbols = tuple(tokens)
        return cls(tuple(f"{symbol} " for symbol in symbols) if _overlap(symbols) else symbols)

    def __len__(self) -> int:
        return len(self.symbols)

    def text(self, word: Word) -> str:
        return "".join(self.symbols[symbol] for symbol in word)

    def word(self, text: str) -> Word | None:
        """None if these symbols cannot spell it. Spaces may stand between them."""
        spellings = [text]
        if not any(symbol.isspace() for symbol in self.symbols):
            spellings += ["".join(text.split()), " ".join([*text.split(), ""])]
        for spelling in spellings:
            found = self._pattern.findall(spelling)
            if sum(map(len, found)) == len(spelling):
                return bytes(map(self._numbers.__getitem__, found))
        return None

    def words(self, length: int) -> Iterator[Word]:
        return map(bytes, product(range(len(self)), repeat=length))

    def affordable_length(self, words: int) -> int:
        """The greatest length up to which there are at most this many words."""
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


def _overlap(symbols: Iterable[str]) -> tuple[str, str] | None:
    return next(((a, b) for a, b in pairwise(sorted(symbols)) if b.startswith(a)), None)
