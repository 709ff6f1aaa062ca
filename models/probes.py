"""Makes up rows that test how a model was read."""

import random
from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import chain, pairwise
from math import inf, isfinite, nan, nextafter
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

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
    rng, starts = Stream.PROBES.rng(1), to_matrix(rows, features).tolist()
    inner = np.flatnonzero(forest.test_of != LEAF)
    is_of_feature = np.array([test.column < len(features) for test in forest.tests])
    parents = np.full(len(forest.test_of), LEAF)
    parents[forest.left[inner]] = parents[forest.right[inner]] = inner
    nodes = inner[np.unique(forest.test_of[inner], return_index=True)[1]]
    nodes = nodes[is_of_feature[forest.test_of[nodes]]]

    test_of, left, parent_of = forest.test_of.tolist(), forest.left.tolist(), parents.tolist()
    shuffle = random.Random(int(rng.integers(1 << 32)))

    @cache
    def sides(position: int) -> tuple[list[float], list[float]]:
        """Return some values for which a test fails, and some for which it holds."""
        if (test := forest.tests[position]).column >= len(features):
            return [], []
        values = _telling_values(test, features[test.column], test.column in whole_numbers)
        failing, holding = ([v for v in values if test.holds_for(v) == h] for h in (False, True))
        return some(failing), some(holding)

    def some(values: list[float]) -> list[float]:
        return (
            values if len(values) <= _VALUES_PER_SIDE else shuffle.sample(values, _VALUES_PER_SIDE)
        )

    points, counts, columns, cells = [], [], [], []
    for node in rng.permutation(nodes)[:_PROBED_TESTS].tolist():
        point, path = shuffle.choice(starts).copy(), [node]
        while parent_of[path[-1]] != LEAF:
            path.append(parent_of[path[-1]])
        for parent, child in pairwise(reversed(path)):
            test, holds = forest.tests[test_of[parent]], left[parent] == child
            if (values := sides(test_of[parent])[holds]) and test.holds_for(
                point[test.column]
            ) != holds:
                point[test.column] = values[0]
        values = list(chain(*sides(test_of[node])))
        points.append(point)
        counts.append(len(values))
        columns += [forest.tests[test_of[node]].column] * len(values)
        cells += values
    varied = np.reshape(points, (-1, len(features))).repeat(np.array(counts, np.intp), axis=0)
    varied[np.arange(len(cells)), np.array(columns, np.intp)] = cells
    return to_frame(varied, features)


def _telling_values(test: ColumnTest, feature: Feature, is_whole: bool) -> list[float]:
    """Return a column's categories, or its values nearest to the cut, and a gap if it may be."""
    values: list[float]
    if isinstance(feature, Category):
        values = list(range(len(feature.values or ())))
    elif isinstance(feature, Boolean):
        values = [0, 1]
    else:
        cut, (low, high) = (
            test.threshold if isfinite(test.threshold) else 0.0,
            feature.range or (-inf, inf),
        )
        values = (
            [cut // 1, cut // 1 + 1]
            if is_whole
            else [cut, nextafter(cut, inf), nextafter(cut, -inf)]
        )
        values = [min(max(value, low), high) for value in values]
        values = [round(value, 0) for value in values] if is_whole else values
    return [*values, nan] if feature.or_missing else values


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
