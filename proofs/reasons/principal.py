"""Ranks the columns that count most against the answer that a row did not get.

A column's *effect* is the mean gain in the log odds of that answer, as the model itself gives them,
when the column alone takes the values of the rows that got the answer. For a linear model that is
the weight times the distance from those rows' mean, which is how lenders rank their reasons.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from ...core.arrays import Array, Indices
from ...logic.decimals import significant
from ...logic.verdict import Value
from ...models.decision import Largest, Threshold
from ...models.model import Model
from ...models.points import to_frame
from ..domain import Domain
from .moves import differing

MOST_REASONS = 4
_MOST_ROWS, _CELLS_AT_A_TIME = 50_000, 2_000_000
_MOST_CATEGORIES, _FEW_NUMBERS, _GROUPS = 64, 8, 4
_NOISE = 1e-6  # in log odds, which the rounding of a run-time can cause


@dataclass(frozen=True)
class PrincipalReason:
    """Holds a column, the row's value, that of rows with the other answer, and the effect.

    The `typical` value is their mean, or else their commonest better value, which this `share` has.
    It is None where the column `is_identifier`.
    """

    column: str
    value: Value
    typical: Value
    effect: float
    share: float | None = None
    is_identifier: bool = False


class _Typical(NamedTuple):
    """Holds values that stand for some rows, each with its column and its share of those rows."""

    columns: Indices
    values: Array
    shares: Array


class Ranker:
    """Holds a model, and its answers on the rows of a table."""

    def __init__(self, model: Model, domain: Domain, rows: Array) -> None:
        self._model, self._domain = model, domain
        self._rows = rows[:: -(-len(rows) // _MOST_ROWS)]
        outputs = model.outputs(to_frame(self._rows, domain.features))
        self._given = model.decision.classes(outputs)
        count = len(model.target.classes)
        is_fit = model.width == count or (model.width, count) == (1, 2)
        self._has_scores = is_fit and model.kind in ("probability", "logit", "value")
        self._floor = 1e-15
        if self._has_scores and model.kind == "probability":
            shares = np.append(outputs.numbers, 1 - outputs.numbers[:, : model.width == 1])
            if (shares == 0).any():  # as in a forest, whose log odds would be infinite
                self._floor = float(shares[shares > 0].min()) / 2
        self._is_identifier = domain.identifiers(self._rows)
        self._typical = cache(self._typical_of)

    def support(self, points: Array) -> Array:
        """Return a number for each point and class, whose differences are the log odds.

        A model without scores gives 1 to its answer, and 0 to the other classes.
        """
        model, frame = self._model, to_frame(points, self._domain.features)
        if not self._has_scores:
            is_given = model.predict(frame)[:, None] == np.arange(len(model.target.classes))
            return np.asarray(is_given, np.float64)
        scores, decision = model.outputs(frame).numbers.astype(np.float64), model.decision
        if model.kind == "probability":
            scores = scores.clip(self._floor, 1 - self._floor)
            scores = logit(scores) if model.width == 1 else np.log(scores)
        is_reversed = isinstance(decision, Largest) and decision.least
        if model.width == 1:
            scores = np.hstack([0 * scores, scores])
            if isinstance(decision, Threshold):
                is_reversed = (decision.weights[0] > 0) != bool(decision.positive)
        return np.asarray(-scores if is_reversed else scores)

    def runners_up(self, points: Array, given: Indices) -> Indices:
        """Return the class that each point came nearest to, or else the commonest other."""
        counts = np.bincount(
            self._given[self._given >= 0], minlength=len(self._model.target.classes)
        )
        support = self.support(points) + 1e-9 * counts / len(self._given)
        support[given[:, None] == np.arange(len(counts))] = -np.inf
        return np.asarray(support.argmax(axis=1))

    def reasons(
        self, points: Array, given: Indices, wanted: Indices
    ) -> Iterator[tuple[PrincipalReason, ...]]:
        """Yield the principal reasons of each point, which gets `given` and not `wanted`."""
        width = max(len(self._typical(each).columns) for each in set(wanted.tolist())) + 1
        size = max(1, _CELLS_AT_A_TIME // (width * points.shape[1]))
        for start in range(0, len(points), size):
            some = [each[start : start + size] for each in (points, given, wanted)]
            tries = [self._tries(p, g, w) for p, g, w in zip(*some, strict=True)]
            ends = np.cumsum(list(map(len, tries)))[:-1]
            supports = np.split(self.support(np.vstack(tries)), ends)
            for point, own, other, support in zip(*some, supports, strict=True):
                odds = support[:, other] - support[:, own]
                yield (
                    self._ranked(point, self._typical(other), odds[1:] - odds[0])
                    if len(odds) > 1
                    else ()
                )

    def _tries(self, point: Array, given: int, wanted: int) -> Array:
        """Return the point, and then the point with each typical value that it does not have."""
        columns, values, _ = self._typical(wanted)
        is_new = differing(values, point[columns]) & (given != wanted)
        tries = np.repeat(point[None], 1 + is_new.sum(), axis=0)
        tries[np.arange(1, len(tries)), columns[is_new]] = values[is_new]
        return tries

    def _ranked(self, point: Array, typical: _Typical, new: Array) -> tuple[PrincipalReason, ...]:
        (columns, values, shares), domain = typical, self._domain
        gains = np.zeros(len(columns))
        gains[differing(values, point[columns])] = new
        effects = np.bincount(columns, shares * gains, len(point))
        worst = [
            at for at in np.argsort(-effects, kind="stable")[:MOST_REASONS] if effects[at] > _NOISE
        ]
        shown, means, share_of = point.copy(), {}, {}
        for at in worst:
            own = columns == at
            best = (shares * (gains > 0))[own].argmax()
            shown[at] = values[own][best]
            is_known = own & ~np.isnan(values)
            if (
                not domain.is_category[at]
                and len(set(values[is_known])) > 2
                and not np.isnan(shown[at])
            ):
                mean = float(np.average(values[is_known], weights=shares[is_known]))
                means[domain.names[at]] = significant(mean, 3)
            else:
                share_of[at] = float(shares[own][best])
        before, after = domain.values(point), domain.values(shown) | means
        names = (domain.names[at] for at in worst)
        return tuple(
            PrincipalReason(name, before[name], None, float(effects[at]), is_identifier=True)
            if self._is_identifier[at]
            else PrincipalReason(
                name, before[name], after[name], float(effects[at]), share_of.get(at)
            )
            for at, name in zip(worst, names, strict=True)
        )

    def _typical_of(self, wanted: int) -> _Typical:
        rows = self._rows[self._given == wanted]
        found = [
            (at, value, count / len(rows))
            for at in range(rows.shape[1] if len(rows) else 0)
            for value, count in self._standing_for(at, rows[:, at])
            if count
        ]
        columns, values, shares = np.array(found).reshape(-1, 3).T
        return _Typical(columns.astype(np.intp), values, shares)

    def _standing_for(self, column: int, cells: Array) -> Iterator[tuple[float, float]]:
        """Yield a few values with counts. Those of a number have exactly the mean of its cells."""
        values, counts = np.unique(cells, return_counts=True)
        if self._domain.is_category[column] or len(values) <= _FEW_NUMBERS:
            kept = np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]
            yield from zip(values[kept], counts[kept], strict=True)
            return
        yield np.nan, np.isnan(cells).sum()
        for group in np.array_split(np.sort(cells[~np.isnan(cells)]), _GROUPS):
            mean = group.mean() if np.ptp(group) else group[0]
            low = mean if self._domain.is_real[column] else np.floor(mean)
            yield low, len(group) * (1 - (mean - low))
            yield low + 1, len(group) * (mean - low)
