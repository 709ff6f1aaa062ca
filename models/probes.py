"""Makes up rows that test how a model was read."""

from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

from ..core.arrays import Array
from ..core.streams import Stream
from ..logic.box import Box
from ..logic.features import Boolean, Category, Feature
from .forest import LEAF, ColumnTest, Forest
from .points import frame_of, to_frame, to_matrix

_POINTS = 320
_PROBED_TESTS, _VALUES_PER_SIDE = 1000, 3
_GAP_SHARE = 0.1
_ROUNDS, _MUTANTS, _CHANGES = 60, 128, 2


def probe_rows(
    features: Sequence[Feature], whole_numbers: Collection[int] = (), wanted: int = _POINTS
) -> pd.DataFrame:
    """Return random points and corners of the features' domain, with every category and gaps."""
    rng = Stream.PROBES.rng(0)
    most = max((len(f.values or ()) for f in features if isinstance(f, Category)), default=0)
    corners = min(wanted, _POINTS) // 2
    count = 2 * max(corners, most)
    columns = np.empty((len(features), count))
    for at, feature in enumerate(features):
        is_gap = rng.random(count) < (_GAP_SHARE if feature.or_missing else 0)
        if isinstance(feature, Category):
            known = len(feature.values or ())
            columns[at] = np.where(
                is_gap, np.nan, rng.permutation(count) % known if known else np.nan
            )
            continue
        shares = rng.random(count)
        shares[:corners] = [0, 1, *rng.integers(2, size=corners - 2)]
        low, high = (0, 1) if isinstance(feature, Boolean) else feature.range or (-1, 1)
        numbers = np.clip(low * (1 - shares) + high * shares, low, high)
        if isinstance(feature, Boolean) or at in whole_numbers:
            numbers = numbers.round()
        columns[at] = np.where(is_gap, np.nan, numbers)
    return to_frame(columns.T, features)


def rows_within(rows: pd.DataFrame, features: Sequence[Feature]) -> pd.DataFrame:
    """Return those rows of a typed frame that lie in the features' domain, with its categories."""
    if not len(rows):
        return to_frame(np.empty(rows.shape), features)
    is_inside, columns = np.ones(len(rows), np.bool_), {}
    for feature, (_, column) in zip(features, rows.items(), strict=True):
        is_gap = column.isna()
        if isinstance(feature, Category):
            column = column.astype("category").cat.set_categories(
                pd.Index(feature.values or (), dtype=str)
            )
            fits = column.notna()
        else:
            ends = (0, 1) if isinstance(feature, Boolean) else feature.range or (-np.inf, np.inf)
            fits = column.between(*ends)
        is_inside &= (fits | (is_gap & feature.or_missing)).to_numpy()
        columns[feature.name] = column
    return pd.DataFrame(columns)[is_inside]


def rows_at_cuts(
    forest: Forest,
    features: Sequence[Feature],
    rows: pd.DataFrame,
    whole_numbers: Collection[int] = (),
) -> pd.DataFrame:
    """Return rows of the domain that lie at a test's cut, just beside it, and in its gap.

    Each is one of `rows`, changed so that it reaches a node with that test. Of very many tests, a
    sample is taken.
    """
    rng, starts = Stream.PROBES.rng(1), to_matrix(rows, features)
    inner = np.flatnonzero(forest.test_of != LEAF)
    is_of_feature = np.array([test.column < len(features) for test in forest.tests])
    parents = np.full(len(forest.test_of), LEAF)
    parents[forest.left[inner]] = parents[forest.right[inner]] = inner
    nodes = inner[np.unique(forest.test_of[inner], return_index=True)[1]]
    nodes = nodes[is_of_feature[forest.test_of[nodes]]]

    @cache
    def sides(position: int) -> dict[bool, list[float]]:
        test = forest.tests[position]
        values = _telling_values(test, features[test.column], test.column in whole_numbers)
        holds = test.holds(values)
        return {True: values[holds].tolist(), False: values[~holds].tolist()}

    points = []
    for node in rng.permutation(nodes)[:_PROBED_TESTS].tolist():
        point, path = starts[rng.integers(len(starts))].copy(), [node]
        while parents[path[-1]] != LEAF:
            path.append(parents[path[-1]])
        for parent, child in pairwise(reversed(path)):
            test, holds = forest.tests[forest.test_of[parent]], forest.left[parent] == child
            values = (
                sides(int(forest.test_of[parent]))[holds] if test.column < len(features) else []
            )
            if values and test.holds(point[test.column]) != holds:
                point[test.column] = values[0]
        column = forest.tests[forest.test_of[node]].column
        for values in sides(forest.test_of[node]).values():
            for value in rng.permutation(values)[:_VALUES_PER_SIDE]:
                point[column] = value
                points.append(point.copy())
    return to_frame(np.reshape(points, (-1, len(features))), features)


def _telling_values(test: ColumnTest, feature: Feature, is_whole: bool) -> Array:
    """Return a column's categories, or its values nearest to the cut, and a gap if it may be."""
    if isinstance(feature, Category):
        values = np.arange(len(feature.values or ()), dtype=np.float64)
    elif isinstance(feature, Boolean):
        values = np.array([0.0, 1.0])
    else:
        cut = test.threshold if np.isfinite(test.threshold) else 0.0
        values = np.array([cut, np.nextafter(cut, np.inf), np.nextafter(cut, -np.inf)])
        if is_whole:
            values = np.floor(cut) + np.arange(2)
        values = np.clip(values, *feature.range or (-np.inf, np.inf))
        values = values.round() if is_whole else values
    return np.append(values, np.nan) if feature.or_missing else values


def with_both_signs(
    score: Callable[[pd.DataFrame], npt.NDArray[Any]],
    features: Sequence[Feature],
    rows: pd.DataFrame,
    scores: npt.NDArray[Any],
) -> npt.NDArray[Any]:
    """Return the scores of the rows and, if they have one sign, of a climb towards the other.

    A class that is rare in a box would otherwise look like an output that is no logit.
    """
    if scores.dtype.kind != "f" or scores.min() < 0 < scores.max():
        return scores
    sign, rng, box = (1 if scores.max() <= 0 else -1), Stream.PROBES.rng(0), Box.of(features)
    best, found = rows.to_numpy(np.float64)[(sign * scores).argmax()], [scores]
    for _ in range(_ROUNDS):
        corners = np.where(rng.integers(2, size=(_MUTANTS, len(best))), box.high, box.low)
        is_changed = rng.random(corners.shape) < _CHANGES / len(best)
        mutants = np.vstack([best, np.where(is_changed, corners, best)])
        found.append(score(frame_of(mutants, features)))
        best = mutants[(sign * found[-1]).argmax()]
        if (sign * found[-1]).max() > 0:
            break
    return np.concatenate(found)
