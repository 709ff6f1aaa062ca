"""The alphabet of a language, which converts between texts and sequences of symbol numbers."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

from ..core import limits
from ..core.errors import DataError, OptionError
from ..logic.spelling import quote
from .characters import Characters, as_pattern, class_of, only, representative, size, union

Symbols = str | Sequence[str] | Mapping[str, int] | None
"""An alphabet as the user gives it: "ab", "a,b", a list, or each symbol with a network's number."""

Word = bytes
"""A string as the numbers of its symbols, one byte each."""


@dataclass(frozen=True)
class Alphabet:
    """Holds the symbols of a language, numbered in order, and the `spaces` allowed around them.

    If there are `classes`, each symbol is one character that stands for all of its class.
    """

    symbols: tuple[str, ...]
    spaces: str = ""
    classes: tuple[Characters, ...] = ()

    def __post_init__(self) -> None:
        if len(self.symbols) > limits.SYMBOLS:
            raise DataError(f"{len(self.symbols):,} symbols pass the limit of {limits.SYMBOLS}")
        if "" in self.symbols or len(set(self.symbols)) < len(self.symbols):
            raise DataError("the symbols must differ, and none may be empty")
        if self.classes and self.symbols != tuple(map(representative, self.classes)):
            raise DataError("each class of characters needs its own symbol")

    @classmethod
    def of_classes(cls, classes: Iterable[Characters]) -> "Alphabet":
        """Return an alphabet with a symbol for each of some disjoint sets of characters."""
        classes = tuple(classes)
        return cls(tuple(map(representative, classes)), "", classes)

    @classmethod
    def of_literals(cls, literals: Iterable[str]) -> "Alphabet":
        """Return an alphabet that spells a grammar's literals, and each text in at most one way.

        The literals are kept whole if they do that. Otherwise they are split into `pieces`.
        """
        symbols = set(literals) - {""}
        return cls(tuple(sorted(symbols))) if is_code(symbols) else cls.of_pieces(symbols)

    @classmethod
    def of_tokens(cls, symbols: Iterable[str]) -> "Alphabet":
        """Return an alphabet of these symbols, with a space between them if some are words."""
        plain = cls(tuple(symbols))
        are_words = any(len(symbol) > 1 for symbol in plain.symbols)
        return cls(plain.symbols, " ") if are_words and not plain.has_space_in_a_symbol else plain

    @classmethod
    def of_pieces(cls, literals: Iterable[str]) -> "Alphabet":
        """Return an alphabet in which a literal that begins with another one is split there."""
        symbols = set(literals) - {""}
        while pair := _prefix_pair(symbols):
            short, long = pair
            symbols = symbols - {long} | {long.removeprefix(short)}
        return cls(tuple(sorted(symbols)))

    def __len__(self) -> int:
        return len(self.symbols)

    @cached_property
    def has_space_in_a_symbol(self) -> bool:
        return any(character.isspace() for symbol in self.symbols for character in symbol)

    @cached_property
    def separator(self) -> str:
        """What `text` puts between symbols: one of the `spaces`, if there are any."""
        return " " if " " in self.spaces else self.spaces[:1]

    @property
    def character_sets(self) -> Sequence[Characters]:
        """The sets of characters that the alphabet tells apart."""
        return self.classes or list(map(only, "".join([*self.symbols, self.spaces])))

    def spelled(self, *symbols: int) -> str:
        """Return a choice of symbols as one Lark terminal. Only `classes` can be joined so."""
        characters = union(self.classes[symbol] for symbol in symbols) if self.classes else ()
        return as_pattern(characters) if size(characters) > 1 else quote(self.symbols[symbols[0]])

    def normal(self, text: str) -> str:
        """Return a text with each character as the symbol of its class."""
        places = {ord(c): class_of(self.classes, c) for c in set(text)} if self.classes else {}
        return text.translate({point: self.symbols[at] for point, at in places.items() if at >= 0})

    def text(self, word: Word) -> str:
        """Return the text that `word` spells."""
        return self.separator.join(self.symbols[symbol] for symbol in word)

    def joined(self, word: Word) -> str:
        """Return the symbols run together, or each with a space after it if one begins another."""
        return "".join(self.symbols[symbol] + self._ending for symbol in word)

    def word(self, text: str) -> Word | None:
        """Return the word that spells `text`, or None. Longer symbols are tried first."""
        if not self.spaces:
            return self._parsed(self.normal(text))
        parts = [self._parsed(part) for part in re.split(f"[{re.escape(self.spaces)}]", text)]
        return None if None in parts else b"".join(filter(None, parts))

    def symbols_at(self, text: str, at: int) -> Iterator[tuple[int, int]]:
        """Yield each symbol that stands at a position of a text with its end, the longest first."""
        for symbol, number in self._by_first.get(text[at], ()):
            if text.startswith(symbol, at):
                yield number, at + len(symbol)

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

    def _parsed(self, text: str) -> Word | None:
        if text in self._numbers:
            return bytes([self._numbers[text]])
        if self._are_characters:
            is_known = self._numbers.keys() >= set(text)
            return bytes(map(self._numbers.__getitem__, text)) if is_known else None
        steps: dict[int, tuple[int, int]] = {}  # from where the rest of the text can be spelled
        for at in reversed(range(len(text))):
            options = (s for s in self.symbols_at(text, at) if s[1] == len(text) or s[1] in steps)
            if step := next(options, None):
                steps[at] = step
        word, at = bytearray(), 0
        while at in steps:
            symbol, at = steps[at]
            word.append(symbol)
        return bytes(word) if at == len(text) else None

    @cached_property
    def _are_characters(self) -> bool:
        return all(len(symbol) == 1 for symbol in self.symbols)

    @cached_property
    def _ending(self) -> str:
        return " " if _prefix_pair(self.symbols) else ""

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {symbol: number for number, symbol in enumerate(self.symbols)}

    @cached_property
    def _by_first(self) -> dict[str, list[tuple[str, int]]]:
        by_first = defaultdict(list)
        for symbol in sorted(self.symbols, key=len, reverse=True):
            by_first[symbol[0]].append((symbol, self._numbers[symbol]))
        return dict(by_first)


def is_code(symbols: Collection[str]) -> bool:
    """Tell whether no text has two spellings in these symbols (Sardinas and Patterson 1953)."""
    if not _prefix_pair(symbols) or len(symbols) > limits.SYMBOLS:
        return not _prefix_pair(symbols)

    def leftovers(starts: Collection[str], wholes: Collection[str]) -> set[str]:
        return {w[len(s) :] for s in starts for w in wholes if w != s and w.startswith(s)}

    new, seen = leftovers(symbols, symbols), set[str]()
    while new and new.isdisjoint(symbols):
        seen |= new
        new = (leftovers(symbols, new) | leftovers(new, symbols)) - seen
    return not new


def _prefix_pair(symbols: Iterable[str]) -> tuple[str, str] | None:
    """Return a symbol and another that begins with it, or None if there is no such pair."""
    return next(((a, b) for a, b in pairwise(sorted(symbols)) if b.startswith(a)), None)


def as_alphabet(symbols: str | Sequence[str] | Mapping[str, int]) -> Alphabet:
    """Return the alphabet that the user gave."""
    if isinstance(symbols, str) and "," in symbols.strip(","):
        symbols = [symbol.strip() for symbol in symbols.split(",")]
    if not symbols or "" in list(symbols):
        raise OptionError(f"an alphabet is given as ab or as a,b and not as {symbols!r}")
    return Alphabet.of_tokens(symbols)


def numbered_symbols(symbols: Symbols) -> dict[str, int | None] | None:
    """Return the symbols that the user gave for a network, with their numbers if they gave any."""
    if symbols is None:
        return None
    names = as_alphabet(symbols).symbols
    if isinstance(symbols, Mapping):
        return dict(symbols)
    if isinstance(symbols, str) and all(re.fullmatch(r".+=\d{1,9}", name) for name in names):
        pairs = [name.rpartition("=") for name in names]
        as_alphabet([name for name, _, _ in pairs])
        return {name: int(number) for name, _, number in pairs}
    return dict.fromkeys(names)
