"""Chooses the few terms of a leaf's sum by stepwise least squares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....core.arrays import Array, Indices
from ...sample import Matrix
from .cuts import Cut, Cutter

Source = int | Cut
"""What a term multiplies: the number in a column, or 1 where a cut holds."""

_LEAST_SPREAD = 1e-6  # of a source that other terms do not explain, as a share of its own
_CUTS_PER_ROUND = 3


@dataclass(frozen=True)
class Fit:
    """Holds sources in the order that they were chosen, and the squared error after each."""

    sources: tuple[Source, ...]
    errors: Array  # starts with that of a constant
    residuals: Array  # of each row, with all the sources


class SumFitter:
    """Fits sums of a pool of sources to the values of some rows."""

    def __init__(self, rows: Matrix, values: Array, cutter: Cutter, pool: Sequence[Source]) -> None:
        self._rows, self._values, self._cutter = rows, values, cutter
        self.pool = list(dict.fromkeys(pool))
        self._design = self.design(self.pool, np.arange(len(rows)))

    def design(self, sources: Sequence[Source], rows: Indices) -> Array:
        """Return a matrix with a column for each source."""
        design = np.empty((len(rows), len(sources)))
        for at, source in enumerate(sources):
            is_cut = isinstance(source, Cut)
            design[:, at] = self._cutter.holds(source)[rows] if is_cut else self._rows[rows, source]  # type: ignore[arg-type]
        return design

    def fit(self, rows: Indices, most_terms: int) -> Fit:
        """Add the best term of the pool, again and again."""
        if not most_terms or not self.pool:
            residuals = self._values[rows] - self._values[rows].mean()
            return Fit((), np.array([residuals @ residuals]), residuals)
        return _Stepwise(self.pool, self._design[rows], self._values[rows]).forward(most_terms)

    def refined(self, rows: Indices, terms: int, rounds: int) -> Fit:
        """Fit a sum with sources beyond the pool, and exchange its terms while that helps.

        Each round adds the cuts that would best take the place of each term, or join the sum.
        """
        pool, values, fit = list(self.pool), self._values[rows], self.fit(rows, terms)
        for _ in range(rounds if terms else 0):
            whole = _Stepwise(fit.sources, self.design(fit.sources, rows), values)
            for left_out in range(len(fit.sources) + 1):
                errors = whole.residuals([at for at in range(len(fit.sources)) if at != left_out])
                pool += self._cutter.best(rows, errors, _CUTS_PER_ROUND)
            pool = list(dict.fromkeys(pool))
            stepwise = _Stepwise(pool, self.design(pool, rows), values)
            fit = stepwise.exchanged(list(map(pool.index, fit.sources)), terms)
        return fit


class _Stepwise:
    """Holds the cross products of centred sources and values. The values come last.

    The design is centred in place.
    """

    def __init__(self, sources: Sequence[Source], design: Array, values: Array) -> None:
        self._sources = sources
        means = design.mean(axis=0)
        self._design, self._values = np.subtract(design, means, out=design), values - values.mean()
        self._gram = np.empty((design.shape[1] + 1,) * 2)
        self._gram[:-1, :-1] = self._design.T @ self._design
        self._gram[-1] = self._gram[:, -1] = [
            *self._values @ self._design,
            self._values @ self._values,
        ]
        # Centring a constant leaves only its rounding, which must not count as a spread.
        self._least = np.maximum(
            _LEAST_SPREAD * self._gram.diagonal()[:-1], 1e-24 * len(design) * means**2
        )

    def forward(self, terms: int, start: Sequence[int] = ()) -> Fit:
        chosen, errors = self._extended(start, terms)
        return Fit(tuple(self._sources[at] for at in chosen), errors, self.residuals(chosen))

    def exchanged(self, chosen: list[int], terms: int) -> Fit:
        """Drop each term in turn, and add the best one in its place."""
        for _ in range(2 * len(chosen)):
            chosen, _ = self._extended(chosen[1:], terms)
        return self.forward(terms, chosen)

    def residuals(self, chosen: list[int]) -> Array:
        weights = np.zeros(len(self._sources))
        weights[chosen] = np.linalg.solve(
            self._gram[np.ix_(chosen, chosen)], self._gram[chosen, -1]
        )
        return np.asarray(self._values - self._design @ weights)

    def _extended(self, start: Sequence[int], terms: int) -> tuple[list[int], Array]:
        """Choose the sources `start` and then the best others. Return them, and each error."""
        gram, chosen, errors = self._gram.copy(), list[int](), [self._gram[-1, -1]]
        while len(chosen) < terms:
            spreads = gram.diagonal()[:-1]
            if not (is_usable := spreads > self._least).any():
                break
            gains = np.where(is_usable, gram[-1, :-1] ** 2 / np.where(is_usable, spreads, 1), -1)
            pivot = start[len(chosen)] if len(chosen) < len(start) else int(gains.argmax())
            gram -= np.outer(gram[pivot], gram[pivot] / gram[pivot, pivot])
            chosen.append(pivot)
            errors.append(max(gram[-1, -1], 0))
        return chosen, np.array(errors)
