"""Makes up rows that test how a model was read."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

from ..core.streams import Stream
from ..logic.box import Box
from ..logic.features import Boolean, Category, Feature
from .points import frame_of

_POINTS = _CORNERS = 160
_GAP_SHARE = 0.1
_ROUNDS, _MUTANTS, _CHANGES = 60, 128, 2


def probe_rows(features: Sequence[Feature], whole_numbers: Collection[int] = ()) -> pd.DataFrame:
    """Return random points and corners of the features' domain, with every category and gaps."""
    rng = Stream.PROBES.rng(0)
    most = max((len(f.values or ()) for f in features if isinstance(f, Category)), default=0)
    count, columns = max(_POINTS + _CORNERS, 2 * most), dict[str, Any]()
    for at, feature in enumerate(features):
        is_gap = rng.random(count) < (_GAP_SHARE if feature.or_missing else 0)
        if isinstance(feature, Category):
            values = pd.Index(feature.values or (), dtype=str)
            codes = rng.permutation(count) % len(values) if len(values) else -1
            columns[feature.name] = pd.Categorical.from_codes(np.where(is_gap, -1, codes), values)
            continue
        shares = rng.random(count)
        shares[:_CORNERS] = [0, 1, *rng.integers(2, size=_CORNERS - 2)]
        low, high = (0, 1) if isinstance(feature, Boolean) else feature.range or (-1, 1)
        numbers = np.clip(low * (1 - shares) + high * shares, low, high)
        if isinstance(feature, Boolean) or at in whole_numbers:
            numbers = numbers.round()
        columns[feature.name] = np.where(is_gap, np.nan, numbers)
    return pd.DataFrame(columns, copy=False)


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
