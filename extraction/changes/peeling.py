"""Peels values off a box until the model has no exception to a policy inside it.

A wide table has too many exceptions to list, since many columns each add a little risk. So each
step climbs to the worst input of the box, and cuts the column in which that input loses most risk
for the rows that the cut costs.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Indices, Mask
from ...logic.conditions import Condition
from ...logic.decimals import significant
from ...logic.privacy import names_rows
from ...proofs.query import Query
from ...proofs.reasons.boxes import Box

_QUANTILES = np.array([0, 0.005, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5])
_MOST_CATEGORIES, _STARTS, _STEPS = 64, 3, 6
_PRICE_OF_A_MOVE = 0.1  # of a condition's, for a cut in a column that has one already


class _Profile(NamedTuple):
    """Holds the values that each column of a point may take alone, and the risk with each."""

    columns: Indices
    values: Array
    risks: Array


class Peeler:
    """Holds a policy's query, the rows to keep, each input's `risk`, and a condition's `price`."""

    def __init__(
        self,
        query: Query,
        rows: Array,
        risk: Callable[[Array], Array],
        price: float,
        rng: np.random.Generator,
    ) -> None:
        self._query, self._rows, self._risk, self._price, self._rng = query, rows, risk, price, rng
        self._domain = domain = query.domain
        self._whole = self.box = Box(*domain.box())
        self._levels = [self._levels_of(column) for column in range(rows.shape[1])]
        self._columns = [
            at for at, f in enumerate(domain.features) if not names_rows(f, rows[:, at])
        ]

    @property
    def conditions(self) -> list[Condition]:
        return [condition for _, condition in self.box.conditions(self._domain, self._whole)]

    def holds(self, points: Array) -> Mask:
        """Tell which points lie in the box."""
        cells = (self.box.holds(self._domain, at, each) for at, each in enumerate(points.T))
        return np.asarray(np.all([*cells], axis=0))

    def worst(self) -> Array:
        """Climb from a few rows of the box, and return the riskiest input that was reached."""
        starts = self._rng.choice(self._rows[self.holds(self._rows)], _STARTS)
        return self.climbed(starts)

    def climbed(self, points: Array) -> Array:
        """Give each column, or just one, its riskiest value while that helps. Return the best."""
        risks = self._risk(points)
        for _ in range(_STEPS):
            tries = np.vstack([*map(self._steps, points, self._profiles(points))])
            reached = self._covered_risk(tries, -np.inf).reshape(len(points), -1)
            if not (is_better := reached.max(axis=1) > risks + 1e-6).any():
                break
            best = tries[np.arange(len(points)) * reached.shape[1] + reached.argmax(axis=1)]
            points = np.where(is_better[:, None], best, points)
            risks = np.maximum(risks, reached.max(axis=1))
        return np.asarray(points[risks.argmax()])

    def cut_off(self, point: Array) -> bool:
        """Narrow one column so that the point is outside. Tell whether that could be done."""
        (profile,), own = self._profiles(point[None]), self._risk(point[None])[0]
        rows, best, chosen = self._rows[self.holds(self._rows)], 0.0, self.box
        for column, cells in zip(self._columns, rows.T[self._columns], strict=True):
            units, at = self._domain.inputs.of(column), profile.columns == column
            is_new = np.equal(self.box, self._whole)[:, units].all()
            price = self._price * (1 if is_new else _PRICE_OF_A_MOVE)
            values = np.append(profile.values[at], point[column])
            risks = np.append(np.nan_to_num(profile.risks[at], nan=np.inf), own)
            for level in np.unique(risks[risks < own]):
                for box in self._narrowed(column, values, risks <= level):
                    if share := box.holds(self._domain, column, cells).mean():
                        worth = (own - level) / (price - np.log(share))
                        best, chosen = (worth, box) if worth > best else (best, chosen)
        self.box = chosen
        return best > 0

    def widenings(self) -> Iterator[Box]:
        """Yield the box as it then is without each column's condition, the dearest column first."""
        shares = [self.box.holds(self._domain, *each).mean() for each in enumerate(self._rows.T)]
        for column in np.argsort(shares, kind="stable"):
            wider = self.box.taking(self._whole, self._domain.unit_columns == column)
            if not np.array_equal(wider, self.box):
                yield wider

    def _narrowed(self, column: int, values: Array, is_kept: Mask) -> Iterator[Box]:
        """Yield the boxes in which a column has only kept values, and any numbers between them."""
        domain, box, is_gap = self._domain, self.box, np.isnan(values)
        units = domain.inputs.of(column)
        gap = [units[-1]] if (is_gap & is_kept).any() else []
        order = np.argsort(values)[: (~is_gap).sum()]
        values, is_kept = values[order], is_kept[order]
        if domain.is_category[column]:
            yield box.with_flags(domain, column, [*units[values[is_kept].astype(np.intp)], *gap])
            return
        ends = np.flatnonzero(np.diff(is_kept, prepend=False, append=False)).reshape(-1, 2)
        for first, stop in ends:
            low = values[first] if first else box.low[units[0]]
            high = values[stop - 1] if stop < len(values) else box.high[units[0]]
            narrower = box.with_numbers(domain, column, low, high)
            narrower.high[gap] = 1
            yield narrower

    def _profiles(self, points: Array) -> list[_Profile]:
        """Return a profile for each point, whose risk is NaN where the policy is silent."""
        levels = [
            each[self.box.holds(self._domain, at, each)] for at, each in enumerate(self._levels)
        ]
        columns = np.repeat(np.arange(len(levels)), list(map(len, levels)))
        values, tries = np.concatenate(levels), points[:, None].repeat(len(columns), axis=1)
        tries[:, np.arange(len(columns)), columns] = values
        risks = self._covered_risk(tries.reshape(-1, points.shape[1]), np.nan)
        return [_Profile(columns, values, each) for each in risks.reshape(len(points), -1)]

    def _steps(self, point: Array, profile: _Profile) -> Array:
        """Return the point with the riskiest value in its 1, 2, 4 and more riskiest columns."""
        order = np.argsort(-profile.risks, kind="stable")
        best = order[np.sort(np.unique(profile.columns[order], return_index=True)[1])]
        best = best[~np.isnan(profile.risks[best])]
        steps = point[None].repeat(len(point).bit_length() + 1, axis=0)
        for power, step in enumerate(steps):
            step[profile.columns[best[: 2**power]]] = profile.values[best[: 2**power]]
        return steps

    def _covered_risk(self, points: Array, elsewhere: float) -> Array:
        return np.where(self._query.covers(points), self._risk(points), elsewhere)

    def _levels_of(self, column: int) -> Array:
        """Return the values to cut at, which are short numbers, and the column's ends and gap."""
        domain, cells = self._domain, self._rows[:, column]
        (low, high), cells = domain.ends[:, column], cells[~np.isnan(cells)]
        gap = [np.nan] * int(domain.may_be_missing[column])
        if domain.is_category[column]:
            values, counts = np.unique(np.append(cells, np.arange(high + 1)), return_counts=True)
            return np.append(values[np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]], gap)
        shares = [*_QUANTILES, *(1 - _QUANTILES)] if len(cells) else []
        found = [np.quantile(cells, share, method="nearest") for share in shares]
        short = [significant(each, 4 if abs(each) > 10 * np.ptp(cells) else 2) for each in found]
        return np.unique([low, high, *np.clip(short, low, high), *gap])
