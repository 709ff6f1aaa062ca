"""Measures, length by length, how often a machine and a network give the same answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from random import Random
from typing import Any, NamedTuple

from ..core.effort import Effort
from ..core.figures import counted, percent
from ..core.results import Result
from ..logic.spelling import quote
from .alphabet import Word
from .machine import Machine
from .sampling import Sampler, near_miss, shortest_first
from .teachers import Reach, Teacher

_LISTED_STRINGS = 35_000
_DRAWN_LENGTHS = (*range(1, 25), 32, 48, 64)
_DRAWN_OF_A_KIND = 150  # for each length: the machine's own strings, near misses and random ones
_FEWEST_OF_A_KIND = 8
_DEPARTURES, _SHRUNK = 5, 12


class AtLength(NamedTuple):
    """Holds how many strings of one length were compared, and on how many the answers agree."""

    length: int
    strings: int
    agreeing: int
    is_complete: bool  # whether those are all strings of that length


class Departure(NamedTuple):
    """Holds a string on which the network does not follow the machine."""

    string: str
    length: int
    network_accepts: bool


@dataclass(frozen=True)
class Agreement(Result):
    """Holds the agreement `by_length`, and the shortest `departures` that were found."""

    by_length: tuple[AtLength, ...]
    departures: tuple[Departure, ...]

    def to_dict(self) -> dict[str, Any]:
        return {
            "by_length": [row._asdict() for row in self.by_length],
            "departures": [departure._asdict() for departure in self.departures],
        }

    def __str__(self) -> str:
        lines = [
            "Agreement with the network, on all strings or on ones drawn near the machine's own:"
        ]
        for _, run in groupby(
            self.by_length, lambda r: (r.is_complete, r.agreeing < r.strings and r.length // 4)
        ):
            first, *_, last = (rows := list(run)) * 2
            lengths = f"{first.length} to {last.length}" if len(rows) > 1 else str(first.length)
            total, agreeing = sum(r.strings for r in rows), sum(r.agreeing for r in rows)
            strings = f"all {counted(total, 'string')}" if first.is_complete else f"{total:,} drawn"
            lines.append(f"  length {lengths:<9} {percent(agreeing / total):>6} of {strings}")
        if self.departures:
            lines.append("The shortest strings found on which the network departs from it:")
        for string, _, accepts in self.departures:
            lines.append(f"  it {'accepts' if accepts else 'rejects'} {quote(string)}")
        return "\n".join(lines)


def measure_agreement(
    machine: Machine, teacher: Teacher, reach: Reach, effort: Effort
) -> tuple[Agreement, list[Word]]:
    """Compare on all short strings and drawn longer ones. Also return the departures as words."""
    alphabet, rng = machine.alphabet, Random(effort.seed)
    longest = min(_DRAWN_LENGTHS[-1], reach.longest)
    listed = min(alphabet.enumerable_length(int(_LISTED_STRINGS * reach.share)), longest)
    lengths = {*range(1, listed + 1), longest, *(n for n in _DRAWN_LENGTHS if n < longest)}
    count = max(_FEWEST_OF_A_KIND, int(_DRAWN_OF_A_KIND * reach.share))
    sampler = Sampler(machine.productions, _DRAWN_LENGTHS[-1] + 1, rng)
    rows, wrong = list[AtLength](), set[Word]()
    for length in sorted(lengths):
        if effort.must_stop() and rows:
            break
        words = (
            list(alphabet.words(length))
            if length <= listed
            else _drawn(sampler, length, count, len(alphabet), rng)
        )
        wrong.update(differing := _differing(machine, teacher, words))
        rows.append(AtLength(length, len(words), len(words) - len(differing), length <= listed))
    for word in sorted(wrong, key=shortest_first)[:_SHRUNK]:
        while not effort.must_stop() and (
            shorter := _differing(machine, teacher, list(_with_parts_cut(word)))
        ):
            wrong.update(shorter)
            word = min(shorter, key=shortest_first)
    shortest = sorted(wrong, key=shortest_first)[:_DEPARTURES]
    departures = map(
        Departure, map(alphabet.text, shortest), map(len, shortest), teacher.label(shortest)
    )
    return Agreement(tuple(rows), tuple(departures)), shortest


def _drawn(sampler: Sampler, length: int, count: int, symbols: int, rng: Random) -> list[Word]:
    """Return distinct strings of one length: the machine's own, near misses and random ones."""
    lengths = [n for n in sampler.lengths if abs(n - length) <= 1]
    own = [sampler.derive(n) for n in lengths for _ in range(count if n == length else 20)]
    misses = (
        near_miss(rng.choice(own), own, bytes([rng.randrange(symbols)]), rng)
        for _ in range(8 * count if own else 0)
    )
    words = [word for word in own if len(word) == length]
    words += islice((word for word in misses if len(word) == length), count)
    words += (bytes(rng.choices(range(symbols), k=length)) for _ in range(count))
    return list(dict.fromkeys(words))


def _differing(machine: Machine, teacher: Teacher, words: Sequence[Word]) -> list[Word]:
    answers = zip(words, machine.labels(words).tolist(), teacher.label(words), strict=True)
    return [word for word, ours, theirs in answers if ours != theirs]


def _with_parts_cut(word: Word) -> Iterator[Word]:
    """Yield the strings that lack one stretch of a word, or two single symbols."""
    for start in range(len(word)):
        for end in range(start + 1, len(word) + 1):
            shorter = (
                word[:start] + word[end:],
                word[:start] + word[start + 1 : end - 1] + word[end:],
            )
            yield from filter(None, shorter)
