"""Moves a counterexample towards a real row, so that a person can believe it.

Each step makes many tries for each point and replays them as one batch, since a call of the model
costs far more than a row.
"""

from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context

import numpy as np

from ..core.arrays import Array, Mask
from .query import Query

_ROWS_TRIED, _ROWS_REFINED = 32, 4
_MOST_STEPS, _MOST_CELLS = 24, 4_000_000
_SHARES = np.append(np.geomspace(2**-10, 2**-4, 4), np.linspace(0.125, 0.875, 7))
_ROUNDINGS = [  # the nearest short number often lies on the wrong side of a threshold
    Context(digits, rounding)
    for digits in (1, 2, 3, 4, 5, 6, 9)
    for rounding in (ROUND_HALF_EVEN, ROUND_CEILING, ROUND_FLOOR)[: 3 if digits > 2 else 1]
]
_MOST_ROUNDED_COLUMNS = 12


def nearest_to_a_row(query: Query, point: Array, rows: Array) -> tuple[Array, int]:
    """Return a counterexample that differs little from one of the rows, and that row's position.

    From the rows nearest to `point`, it takes over one value after another while the claim still
    fails, and then moves the numbers that must differ as near as they can be. A second copy's own
    values move towards the first copy's.
    """
    rows = np.hstack([rows, rows[:, query.varied]])
    most = int(np.clip(_MOST_CELLS // len(point) ** 2, 1, _ROWS_TRIED))
    nearest = np.argsort(_distances(query, point, rows), kind="stable")[:most]
    points = _descend(
        query, np.repeat(point[None], len(nearest), axis=0), rows[nearest], np.zeros(1)
    )
    kept = np.argsort(_distances(query, points, rows[nearest]), kind="stable")[:_ROWS_REFINED]
    nearest, points = nearest[kept], points[kept]
    if len(point) ** 2 * len(_SHARES) * _ROWS_REFINED <= _MOST_CELLS:
        points = _descend(query, points, rows[nearest], np.append(0, _SHARES))
    best = int(_distances(query, points, rows[nearest]).argmin())
    return with_few_digits(query, points[best], rows[nearest[best]]), int(nearest[best])


def with_few_digits(
    query: Query, point: Array, row: Array | None = None, reach: Array | float = np.inf
) -> Array:
    """Round the real numbers of a counterexample while it stays one.

    The values that it shares with a `row` stay, and the others stay within `reach` of the row's.
    """
    origin = point if row is None else row
    is_free = query.space.is_real & ~np.isnan(point) & (row is None or ~_same(point, row))
    columns = np.flatnonzero(is_free)
    for group in columns[:, None] if len(columns) <= _MOST_ROUNDED_COLUMNS else [columns]:
        tries = np.repeat(point[None], len(_ROUNDINGS), axis=0)
        for own, rounding in zip(tries, _ROUNDINGS, strict=True):
            own[group] = [float(rounding.create_decimal(repr(v))) for v in point[group].tolist()]
        is_near = ~(abs(tries - origin) > reach)[:, group].any(axis=1)
        if (breaks := query.breaks(tries) & is_near).any():
            point = tries[breaks.argmax()]
    return point


def _descend(query: Query, points: Array, targets: Array, shares: Array) -> Array:
    """Take, step by step, the change of one column that brings each point nearest to its target.

    A change leaves one of the `shares` of the column's distance, and must keep the claim broken.
    """
    space, (count, width) = query.space, points.shape
    for _ in range(_MOST_STEPS):
        values = targets[:, :, None] + shares * (points - targets)[:, :, None]
        values = np.where(space.is_real[:, None], values, values.round())
        is_whole_way = (shares == 0) | space.is_category[:, None] | np.isnan(values)
        values = np.where(is_whole_way, targets[:, :, None], values)
        owners, columns, places = np.nonzero(
            ~_same(values, points[:, :, None]) & (~is_whole_way | (shares == 0))
        )
        tries = points[owners]
        tries[np.arange(len(tries)), columns] = values[owners, columns, places]
        gains = np.full((count, width * len(shares)), 0.0)
        gain = _distances(query, points, targets)[owners] - _distances(
            query, tries, targets[owners]
        )
        gains[owners, columns * len(shares) + places] = np.where(query.breaks(tries), gain, 0)
        if not len(moved := np.flatnonzero(gains.max(axis=1) > 1e-3)):
            break
        column, place = np.divmod(gains[moved].argmax(axis=1), len(shares))
        points[moved, column] = values[moved, column, place]
    return points


def _distances(query: Query, points: Array, rows: Array) -> Array:
    """Count the columns that differ, each with 1 and its distance as a share of its range."""
    low, high = query.space.ends
    shares = np.nan_to_num(abs(points - rows) / np.where(low < high, high - low, 1), nan=1)
    shares = np.where(query.space.is_category, 0.5, shares)
    return np.asarray(np.where(_same(points, rows), 0, 1 + shares).sum(axis=1))


def _same(left: Array, right: Array) -> Mask:
    return np.asarray((left == right) | (np.isnan(left) & np.isnan(right)))
