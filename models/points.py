"""Makes inputs as matrices with a row for each, and converts them to and from typed frames."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

from ..core import limits
from ..core.arrays import Array, Mask
from ..core.errors import OptionError
from ..core.streams import Stream
from ..logic.box import Box
from ..logic.features import Boolean, Category, Feature, is_whole

Points = Mask
"""Boolean inputs, with a row for each."""
_AT_A_TIME = 1 << 14


def all_points(inputs: int) -> Points:
    """Return every Boolean input. In row i, input v is bit v of i."""
    if inputs > limits.ENUMERATED_INPUTS:
        raise OptionError(
            f"trying every input has a limit of {limits.ENUMERATED_INPUTS} inputs, and the model "
            f"has {inputs}; --method dnf and verify work without it"
        )
    numbers = np.arange(1 << inputs, dtype="<u4").view(np.uint8).reshape(-1, 4)
    return np.unpackbits(numbers, axis=1, count=inputs, bitorder="little").view(np.bool_)


def random_points(count: int, inputs: int, rng: np.random.Generator) -> Points:
    return rng.integers(2, size=(count, inputs), dtype=np.bool_)


def sample_of(features: Sequence[Feature], count: int, seed: int) -> pd.DataFrame:
    """Draw rows uniformly from whole or real ranges, and from 0 and 1 for Booleans."""
    box, whole = Box.of(features), np.array([is_whole(feature) for feature in features])
    # Each integer n is drawn as the stretch from n to n + 1, so the ends are as likely as the rest.
    points = Box(box.low, box.high + whole).sample(count, Stream.BOX_SAMPLE.rng(seed))
    points = np.where(whole, np.minimum(np.floor(points), box.high), points)
    is_boolean = [isinstance(feature, Boolean) for feature in features]
    return frame_of(np.where(is_boolean, points.round(), points), features)


def frame_of(points: npt.NDArray[Any], features: Sequence[Feature]) -> pd.DataFrame:
    """Return a matrix of numbers as a typed frame."""
    return pd.DataFrame(points.astype(np.float64), columns=[f.name for f in features], copy=False)


def in_parts(points: Points) -> Iterator[Points]:
    """Split the points into batches that are small enough to run at once."""
    size = max(1, min(_AT_A_TIME, (1 << 21) // max(1, points.shape[1])))
    return (points[start : start + size] for start in range(0, len(points), size))


def to_matrix(frame: pd.DataFrame, features: Sequence[Feature]) -> Array:
    """Convert a table to a matrix. A category that its feature does not list becomes NaN."""
    if not any(isinstance(feature, Category) for feature in features):
        return frame[[feature.name for feature in features]].to_numpy(np.float64, copy=True)
    matrix = np.empty((len(frame), len(features)))
    for position, feature in enumerate(features):
        column = frame[feature.name]
        if isinstance(feature, Category):
            codes = column.cat.set_categories(feature.values or ()).cat.codes
            column = codes.where(codes >= 0)
        matrix[:, position] = column
    return matrix


def to_frame(rows: Array, features: Sequence[Feature]) -> pd.DataFrame:
    """Convert a matrix back to a table, with the names of the categories."""
    if not any(isinstance(feature, Category) for feature in features):
        return frame_of(rows, features)  # in one block, which pandas slices far faster
    columns = {
        feature.name: pd.Categorical.from_codes(
            np.nan_to_num(column, nan=-1).astype(np.intp), pd.Index(feature.values or (), dtype=str)
        )
        if isinstance(feature, Category)
        else np.ascontiguousarray(column)
        for feature, column in zip(features, rows.T, strict=True)
    }
    return pd.DataFrame(columns, copy=False)
