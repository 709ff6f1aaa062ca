"""Sets of characters as ranges, so that "any but a quote" costs no more than one letter."""

import re
import string
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, combinations, pairwise
from random import Random

import numpy as np

Characters = tuple[int, ...]
"""The code points at which a set begins and ends by turns: (97, 100) is a, b and c."""

_END, _RARE_EVERY = 0x110000, 10
_READABLE = string.ascii_lowercase + string.digits + string.ascii_uppercase + string.punctuation
_READABLE += " \n\téßЖ中"
_CATEGORIES = (r"\w", r"\d", r"\s", r"\W", r"\D", r"\S")
_ESCAPES = {"\t": r"\t", "\n": r"\n", "\r": r"\r", "\f": r"\f"}


def only(character: str) -> Characters:
    return ord(character), ord(character) + 1


def matched_by(run: re.Pattern[str]) -> Characters:
    """Return the characters that a pattern such as `\\w+` takes, by asking `re` about them all."""
    return tuple(edge for found in run.finditer(_every_character()) for edge in found.span())


def contains(characters: Characters, character: str) -> bool:
    return bisect_right(characters, ord(character)) % 2 == 1


def class_of(classes: Sequence[Characters], character: str) -> int:
    """Return the place of the class that has a character, or -1 if none has."""
    return next((at for at, own in enumerate(classes) if contains(own, character)), -1)


def size(characters: Characters) -> int:
    return sum(characters[1::2]) - sum(characters[::2])


def members(characters: Characters) -> Iterator[str]:
    return map(chr, chain.from_iterable(map(range, characters[::2], characters[1::2])))


def union(sets: Iterable[Characters]) -> Characters:
    edges: list[int] = []
    for start, end in sorted(r for s in sets for r in zip(s[::2], s[1::2], strict=True)):
        if edges and start <= edges[-1]:
            edges[-1] = max(edges[-1], end)
        else:
            edges += start, end
    return tuple(edges)


def complement(characters: Characters) -> Characters:
    return tuple(sorted({0, _END}.symmetric_difference(characters)))


def partition(sets: Iterable[Characters]) -> list[Characters]:
    """Return the fewest classes of which each of the sets is a union, by their representatives."""
    toggled: dict[int, int] = defaultdict(int)
    for at, characters in enumerate(set(sets)):
        for edge in characters:
            toggled[edge] ^= 1 << at
    classes, inside = defaultdict[int, list[int]](list), 0
    for start, end in pairwise(sorted(toggled)):
        if inside := inside ^ toggled[start]:
            classes[inside] += start, end
    return sorted(map(tuple, classes.values()), key=representative)


def representative(characters: Characters) -> str:
    """Return the member that is easiest to read and to type."""
    others = filter(str.isprintable, members(characters))
    return next(chain(_readable_members(characters), others), chr(characters[0]))


def random_member(characters: Characters, rng: Random) -> str:
    """Return a member, mostly one that is easy to read."""
    readable = _readable_members(characters)
    if not readable or not rng.randrange(_RARE_EVERY):
        at = 2 * rng.randrange(len(characters) // 2)
        if (drawn := chr(rng.randrange(*characters[at : at + 2]))).isprintable():
            return drawn
    return rng.choice(readable or representative(characters))


@cache
def as_pattern(characters: Characters) -> str:
    """Return the shortest class that we can find for a set, as Lark reads it."""
    sides = (("", characters), ("^", complement(characters)))
    forms = [f"/[{sign}{text}]/" for sign, side in sides if side for text in _listings(side)]
    return min(forms, key=len)


def _listings(characters: Characters) -> Iterator[str]:
    """Yield ways to list a set between brackets, with none, one or two categories such as \\d."""
    categories = _categories() if size(characters) > 20 else {}
    inside = [name for name, own in categories.items() if union([own, characters]) == characters]
    for names in (c for count in range(3) for c in combinations(inside, count)):
        rest = complement(union([complement(characters), *map(categories.__getitem__, names)]))
        yield "".join([*names, *map(_range, rest[::2], rest[1::2])])


def _range(start: int, end: int) -> str:
    ends: Sequence[int] = range(start, end) if end - start < 4 else (start, end - 1)
    return ("" if end - start < 4 else "-").join(map(_escaped, map(chr, ends)))


def _escaped(character: str) -> str:
    if character in "\\/[]^-&~|":
        return f"\\{character}"
    if character.isprintable():
        return character
    point = ord(character)
    digits = (
        f"x{point:02x}" if point < 256 else f"u{point:04x}" if point < 2**16 else f"U{point:08x}"
    )
    return _ESCAPES.get(character, f"\\{digits}")


@cache
def _readable_members(characters: Characters) -> str:
    return "".join(character for character in _READABLE if contains(characters, character))


@cache
def _categories() -> dict[str, Characters]:
    return {name: matched_by(re.compile(f"{name}+")) for name in _CATEGORIES}


@cache
def _every_character() -> str:
    return np.arange(_END, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
