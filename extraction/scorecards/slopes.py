"""Proposes slopes for a card, from the same sums by bin that score its tests."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...logic.conditions import Compare
from .bins import Binned
from .card import RIDGE, Line

_LARGEST = 1e100  # of a column's values, so that their squares stay finite


class SlopedColumn(NamedTuple):
    """Holds a column that may have slopes: its bins, the knots between them, and their means."""

    column: int
    first_bin: int
    knots: Array
    means: Array
    spread: float

    def offers(self, total: int, sums: Array, *, has_slope: bool) -> tuple[float, list[Line]]:
        """Return the best gain, and the plain slope followed by the best one on each side.

        If the card `has_slope` here, a knot gains only what that one cannot.
        """
        own = sums[self.first_bin : self.first_bin + len(self.means) + 1]
        (pulls, bends), centre = np.diff(own, axis=0).T, float(self.knots[len(self.knots) // 2])
        mean = bends @ self.means / (all_bends := bends.sum() + RIDGE)
        x, knots = (self.means - mean) / self.spread, (self.knots - mean) / self.spread
        below = np.cumsum([pulls, pulls * x, bends, bends * x, bends * x**2], axis=1)
        lines, best = [Line(total, (), self.column, 0, centre, self.spread)], 0.0
        for side, moments in ((-1, below[:, :-1]), (1, below[:, -1:] - below[:, :-1])):
            pull, pull_x, bend, bend_x, bend_xx = moments
            squares = bend_xx - 2 * knots * bend_x + knots**2 * bend
            squares -= (bend_x - knots * bend) ** 2 / all_bends
            squares -= has_slope * (bend_xx - knots * bend_x) ** 2 / (below[-1, -1] + RIDGE)
            gains = (pull_x - knots * pull) ** 2 / (np.maximum(squares, 0) + 1e-3 * all_bends)
            lines.append(lines[0]._replace(side=side, knot=float(self.knots[gains.argmax()])))
            best = max(best, float(gains.max()))
        return best, lines

    def near(self, knot: float, rng: np.random.Generator) -> float:
        """Return a random knot near this one."""
        step = rng.choice([-1, 1]) * rng.geometric(min(0.6, 12 / len(self.knots)))
        return float(self.knots.take(self.knots.searchsorted(knot) + step, mode="clip"))


def sloped_columns(binned: Binned) -> Iterator[SlopedColumn]:
    """Yield the numbers that have more than two values."""
    atoms, names = binned.atoms, [feature.name for feature in binned.atoms.features]
    for group, start in enumerate(atoms.group_starts[:-1]):
        tests = atoms.tests[start : atoms.group_starts[group + 1]]
        rising = [test for test in tests if isinstance(test, Compare) and test.relation == ">"]
        if len(rising) < 2:
            continue
        knots, column = np.array([t.bound for t in rising]), names.index(rising[0].feature or "")
        is_present = ~np.isnan(binned.rows[:, column])
        cells, codes = binned.rows[is_present, column], binned.by_row[is_present, group]
        if len(cells) and abs(cells).max() < _LARGEST and (spread := float(cells.std())) > 0:
            # Each bin also counts a knot at its edge, so that an empty one has a mean too.
            edges = np.append(knots, knots[-1]) / len(cells)
            means = np.bincount(codes, cells, len(edges)) + edges
            means /= np.bincount(codes, minlength=len(edges)) + 1 / len(cells)
            yield SlopedColumn(column, int(binned.layout.first_bins[group]), knots, means, spread)
