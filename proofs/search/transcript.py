"""Turns the logs of a search's jobs into the steps of a certificate, as JSON text."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from .log import (
    BOUND,
    CLOSE,
    CURVES,
    CUT,
    RANGE,
    RISING,
    SIGN,
    SLOPES,
    SPLIT,
    START,
    TWIN_CURVES,
    TWINS,
)

_INFINITY = 1e308  # JSON has none
_MOST_DENOMINATOR = 1_000
_LINES = {RISING: "%d,", TWINS: "%d,%d,", CURVES: "%d,%.9g,%.9g,", TWIN_CURVES: "%d,%.9g,%.9g,"}
_FORMATS = _LINES | {SLOPES: "%d,%d,"}
"""How each list of units is spelled, with what is said of a unit after its number."""


class Numbering(NamedTuple):
    """Holds a certificate's number for each inequality, and the unit that it numbers 0."""

    inequalities: Sequence[int]
    first_hidden: int

    def of(self, source: float) -> int:
        """Return the number of an inequality, or of the unit `~source`."""
        return self.inequalities[int(source)] if source >= 0 else ~int(source) - self.first_hidden


class Pieces(NamedTuple):
    """Holds a job's steps by the label of the node they start from, and if any bound is close."""

    texts: dict[int, str]
    is_close: bool


@dataclass
class Transcript:
    """Collects the pieces of one proof.

    Steps come in preorder, so the nodes that a job leaves open belong right after its last piece.
    """

    is_close: bool = False
    _texts: dict[int, str] = field(default_factory=dict)
    _followers: dict[int, range] = field(default_factory=dict)
    _labels: int = 1

    def add(self, pieces: Pieces, left_open: int) -> range:
        """Take a job's pieces. Return labels for the new nodes that it left, in their order."""
        labels = range(self._labels, self._labels + left_open)
        self._texts |= pieces.texts
        self._labels, self.is_close = labels.stop, self.is_close or pieces.is_close
        if left_open:
            self._followers[next(reversed(pieces.texts))] = labels
        return labels

    def texts(self) -> Iterator[str]:
        """Yield the pieces of a finished proof in order."""
        pending = [0]
        while pending:
            yield self._texts[label := pending.pop()]
            pending += reversed(self._followers.get(label, ()))


def pieces_of(entries: Array, numbering: Numbering) -> Pieces:
    """Decode one job's log."""
    values, start = entries.tolist(), 0
    steps: dict[int, list[str]] = {}
    current: list[str] = []
    lists, is_close, was_close = dict[int, str](), False, False
    ranges, subject = list[str](), ""
    for end in np.flatnonzero(np.isnan(entries)).tolist():
        kind, numbers, start = values[start], values[start + 1 : end], end + 1
        if kind == START:
            current = steps[int(numbers[0])] = []
        elif kind == SPLIT:
            current.append(_split(*numbers))
        elif kind == SIGN:
            current.append(f'["sign",{numbering.of(numbers[0])},{_flag(numbers[1])}]')
        elif kind == CUT:
            current.append(
                f'["cut",{numbering.of(~int(numbers[0]))},{numbers[2]!r},{_flag(numbers[1])}]'
            )
        elif kind == RANGE:
            subject = f"{numbering.of(~int(numbers[0]))},{_flag(numbers[1])}"
        elif kind in _FORMATS:
            each = _FORMATS[kind]
            width = each.count("%")
            numbers[::width] = [unit - numbering.first_hidden for unit in numbers[::width]]
            lists[kind] = "[" + (each * (len(numbers) // width) % tuple(numbers))[:-1] + "]"
            if kind == TWIN_CURVES:
                parts = [*map(lists.__getitem__, _LINES), *[f"[{','.join(ranges)}]"] * bool(ranges)]
                current.append(f'["lines",{",".join(parts)}]')
                ranges = []
        elif kind == BOUND and subject:
            pairs = zip(numbers[1::2], numbers[2::2], strict=True)
            cuts = ",".join(f"{numbering.of(source)},{weight:.12g}" for source, weight in pairs)
            ranges.append(f"[{subject},[{cuts}],{lists[SLOPES]}]")
            subject = ""
        elif kind == BOUND:
            weights = _weights(numbers[2::2], is_close=is_close)
            terms = (f"{numbering.of(s)},{w}" for s, w in zip(numbers[1::2], weights, strict=True))
            current.append(f'["bound",[{",".join(terms)}],{lists[SLOPES]},{_flag(numbers[0])}]')
        elif kind == CLOSE:
            is_close = was_close = True
        else:
            current.append('"leaf"')
            is_close = False
    return Pieces({label: ",".join(each) for label, each in steps.items()}, was_close)


def _split(column: float, holds_first: float, threshold: float, *states: float) -> str:
    threshold = min(max(threshold, -_INFINITY), _INFINITY)
    number, listed = repr(threshold).removesuffix(".0"), ",".join(f"{s:.0f}" for s in states)
    return f'["split",{column:.0f},"{"<=" if holds_first else ">"}",{number},[{listed}]]'


def _weights(multipliers: list[float], *, is_close: bool) -> list[str]:
    """Spell multipliers. Where terms must cancel exactly, they are made small whole numbers."""
    largest = max(map(abs, multipliers), default=1.0)
    shares = [multiplier / largest for multiplier in multipliers]
    if is_close:
        simple = [Fraction(share).limit_denominator(_MOST_DENOMINATOR) for share in shares]
        if all(map(math.isclose, simple, shares)):
            common = math.lcm(*(each.denominator for each in simple))
            return [str(each * common) for each in simple]
        return list(map(repr, shares))
    return [f"{share:.9g}" for share in shares]


def _flag(value: float) -> str:
    return "true" if value else "false"
