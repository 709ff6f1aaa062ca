"""Sorts rows into bins, so that one pass over them scores every test that a line could get."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import numpy.typing as npt

from ...core.arrays import Array, Indices, Integers, Mask
from ...core.compiled import kernel, unsigned
from ...logic.conditions import Compare
from ...logic.evaluate import Evaluator
from ...models.points import to_frame
from ..atoms import Atoms
from ..sample import Matrix
from .losses import Floats

Codes = npt.NDArray[np.uint16]
Literal = int
"""Twice the position of an atom, plus 1 for its opposite."""

_LEAST_BEND = 1e-6  # keeps a few odd rows from looking like a large gain


class Layout(NamedTuple):
    """Says which bins pass each atom. Every group of atoms has bins of its own."""

    group_starts: Integers
    first_bins: Integers  # of each group, and then the number of bins
    lows: Integers
    ends: Integers
    can_negate: Mask


@dataclass(frozen=True)
class Binned:
    """Holds each row's bin in each group of atoms."""

    atoms: Atoms
    layout: Layout
    spans: list[tuple[int, int, int]]  # each atom's group, its first code and how many it has
    rows: Matrix
    by_row: Codes

    @classmethod
    def of(cls, atoms: Atoms, rows: Matrix) -> Self:
        """Bin the rows. A group's thresholds are nested, and its other tests exclude each other."""
        evaluator = Evaluator(to_frame(rows, atoms.features), dict(atoms.concepts))
        first_bins = atoms.group_starts + np.arange(len(atoms.group_starts))
        codes, lows, ends = [], list[int](), list[int]()
        for (start, end), first in zip(pairwise(atoms.group_starts), first_bins, strict=False):
            tests, own = atoms.tests[start:end], first + 1 + np.arange(end - start)
            if isinstance(test := tests[0], Compare):  # the code counts the tests that hold
                cuts = [each.bound for each in tests if isinstance(each, Compare)]
                below = np.searchsorted(cuts, cells := evaluator.total(test.terms))
                is_rising = test.relation == ">"
                codes.append(
                    np.where(np.isnan(cells), 0, below if is_rising else len(cuts) - below)
                )
                lows += (own if is_rising else own[::-1]).tolist()
                ends += [own[-1] + 1] * len(own)
            else:
                codes.append(np.select(list(map(evaluator.holds, tests)), own - first))
                lows, ends = [*lows, *own], [*ends, *own + 1]
        by_group = np.array(codes, np.uint16)
        layout = Layout(
            atoms.group_starts, first_bins, np.array(lows), np.array(ends), ~atoms.has_gaps
        )
        groups = np.repeat(np.arange(len(codes)), np.diff(atoms.group_starts))
        spans = np.array([groups, layout.lows - first_bins[groups], layout.ends - layout.lows])
        return cls(
            atoms,
            layout,
            list(zip(*spans.tolist(), strict=True)),
            rows,
            np.ascontiguousarray(by_group.T),
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Indices) -> Self:
        return replace(self, rows=np.asfortranarray(self.rows[rows]), by_row=self.by_row[rows])

    def __add__(self, other: Self) -> Self:
        rows, by_row = np.vstack([self.rows, other.rows]), np.vstack([self.by_row, other.by_row])
        return replace(self, rows=rows, by_row=by_row)

    @cached_property
    def by_group(self) -> Codes:
        return np.ascontiguousarray(self.by_row.T)

    def group_of(self, literal: Literal) -> int:
        return self.spans[literal >> 1][0]

    def passing(self, literals: tuple[Literal, ...]) -> Mask:
        """Return which rows pass all the literals."""
        passing = np.ones(len(self), np.bool_)
        for literal in literals:
            group, low, width = self.spans[literal >> 1]
            above_low = self.by_group[group] - low  # which wraps around below it
            passing &= above_low >= width if literal & 1 else above_low < width
        return passing

    def best_literals(
        self, rows: Indices, pulls: Floats, bends: Floats | None = None
    ) -> tuple[Array, Integers, Array]:
        """Return each group's best gain on these rows and its literal, and the sums below each bin.

        A literal gains the pulls of the rows that pass it or, with `bends`, what a Newton step on
        its points does.
        """
        groups = self.by_row.shape[1]
        gains, literals = np.full(groups, -np.inf), np.zeros(groups, np.int64)
        sums = np.zeros((self.layout.first_bins[-1] + 1, 2))
        all_bends = 0.0 if bends is None else float(bends.sum()) + 2 * _LEAST_BEND
        bends = pulls if bends is None else bends
        _scan(self.layout, self.by_row, rows, pulls, bends, all_bends, sums, gains, literals)
        return gains, literals, sums


@kernel
def _scan(
    layout: Layout,
    codes: Codes,
    rows: Indices,
    pulls: Floats,
    bends: Floats,
    all_bends: float,
    sums: Array,
    gains: Array,
    literals: Integers,
) -> None:
    """Fill in the last three arrays for `best_literals`. Without bends, `all_bends` is 0."""
    first_bins = layout.first_bins
    for row in rows:
        pull, bend, own = pulls[row], bends[row], codes[row]
        for group in range(len(own)):
            at = unsigned(first_bins[group] + own[group] + 1)
            sums[at, 0] += pull
            sums[at, 1] += bend
    for at in range(1, len(sums)):
        sums[at, 0] += sums[at - 1, 0]
        sums[at, 1] += sums[at - 1, 1]
    for group in range(len(gains)):
        for atom in range(layout.group_starts[group], layout.group_starts[group + 1]):
            pull = sums[layout.ends[atom], 0] - sums[layout.lows[atom], 0]
            bend = sums[layout.ends[atom], 1] - sums[layout.lows[atom], 1]
            for negated in range(1 + layout.can_negate[atom]):
                if negated:
                    pull, bend = sums[first_bins[1], 0] - pull, sums[first_bins[1], 1] - bend
                gain = pull
                if all_bends:  # the constant moves too, and takes up some of the bend
                    gain = pull**2 / (max(bend * (1 - bend / all_bends), 0.0) + _LEAST_BEND)
                if gain > gains[group]:
                    gains[group], literals[group] = gain, 2 * atom + negated
