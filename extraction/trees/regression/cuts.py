"""Finds the single tests that best split a set of rows."""

import math
from typing import NamedTuple

import numpy as np

from ....core.arrays import Array, Indices, Mask
from ....logic.conditions import Compare, Condition, any_of
from ...atoms import Atoms
from ...bitsets import unpack
from ...sample import Matrix
from .histograms import CHANNELS, Bins, Demands, find_cuts


class Cut(NamedTuple):
    """Holds a test that holds where any of its atoms does. Each atom costs one condition."""

    atoms: tuple[int, ...]


class Cutter:
    """Holds a sample in bins, and finds cuts that leave at least `fewest_rows` on each side."""

    def __init__(self, atoms: Atoms, rows: Matrix, fewest_rows: int) -> None:
        self._atoms, self._fewest_rows = atoms, fewest_rows
        self._bits, self._rows = atoms.bits(rows), len(rows)
        groups = np.split(np.arange(len(atoms.tests)), atoms.group_starts[1:-1])
        self._bins = Bins(
            np.empty((len(rows), len(groups)), np.uint16),
            np.diff(atoms.group_starts),
            np.array([isinstance(atoms.tests[group[0]], Compare) for group in groups]),
        )
        self._atom_of = np.zeros((len(groups), 1 + max(map(len, groups))), np.intp)
        for at, group in enumerate(groups):
            holds = unpack(self._bits[group], len(rows))
            if self._bins.is_nested[at]:
                group, bins = group[np.argsort(-holds.sum(axis=1), kind="stable")], holds.sum(0)
            else:
                bins = (1 + holds.argmax(axis=0)) * holds.any(axis=0)
            self._atom_of[at, 1 : 1 + len(group)], self._bins.of_rows[:, at] = group, bins

    def holds(self, cut: Cut) -> Mask:
        """Return which of all rows pass the cut."""
        return unpack(np.bitwise_or.reduce(self._bits[list(cut.atoms)]), self._rows)

    def condition(self, cut: Cut) -> Condition:
        return any_of(self._atoms.tests[atom] for atom in cut.atoms)

    def best(
        self,
        rows: Indices,
        errors: Array,
        count: int,
        *,
        most_atoms: int = 1,
        price: float = 0,
        slope_on: Array | None = None,
        share: tuple[float, float] = (0, 1),
    ) -> list[Cut]:
        """Return the best cuts of up to `count` groups, best first, for `errors` whose mean is 0.

        A cut gains the squared error that a constant on each side removes, and a slope on the
        values `slope_on` if they are given. Each atom costs `price`. The rows that pass must make
        up a `share` of all.
        """
        fewest = max(self._fewest_rows, math.ceil(share[0] * len(rows)))
        most = min(len(rows) - self._fewest_rows, math.floor(share[1] * len(rows)))
        groups, width = self._atom_of.shape
        sums, gains = np.zeros((groups, width + 2, CHANNELS)), np.empty(groups)
        chosen = np.zeros((groups, width), np.bool_)
        values = np.zeros(len(rows)) if slope_on is None else slope_on
        demands = Demands(fewest, most, most_atoms, float(price))
        find_cuts(self._bins, rows, errors, values, demands, sums, gains, chosen)
        return [
            Cut(tuple(self._atom_of[group, chosen[group]].tolist()))
            for group in np.argsort(-gains, kind="stable")[:count]
            if gains[group] > -np.inf
        ]
