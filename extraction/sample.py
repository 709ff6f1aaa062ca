"""Holds the rows that searches work on as one float matrix, with the model's class for each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import pandas as pd

from ..logic.features import Category, Feature
from ..logic.rules import Rules
from ..models.decision import UNKNOWN_CLASS
from ..models.model import Model

Matrix = npt.NDArray[np.float64]
"""A table with a column for each feature. A category is its index, and a missing value is NaN."""

_MOST_ROWS = 65_536
_FEWEST_ROWS = 2_048
_MOST_CELLS = 16_000_000


@dataclass(frozen=True)
class Sample:
    """Holds rows, and the index of the class that the model gives each."""

    rows: Matrix
    classes: npt.NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: slice | npt.NDArray[np.intp] | npt.NDArray[np.bool_]) -> "Sample":
        return Sample(self.rows[chosen], self.classes[chosen])

    def __add__(self, other: "Sample") -> "Sample":
        return Sample(np.vstack([self.rows, other.rows]), np.hstack([self.classes, other.classes]))


def sample_size(model: Model) -> int:
    """Return the most rows that a search works on. Very wide tables get fewer."""
    return int(np.clip(_MOST_CELLS // len(model.features), _FEWEST_ROWS, _MOST_ROWS))


def default_rule(model: Model, sample: Sample) -> Rules:
    """Return the rules that give every row the sample's commonest class."""
    commonest = model.target.classes[np.bincount(sample.classes).argmax()]
    return Rules.from_list(model.features, model.target, [], commonest)


def query_model(model: Model, rows: Matrix) -> Sample:
    """Label rows with the model, and drop those of a class that no real row has.

    Such a class cannot have a rule.
    """
    sample = Sample(rows, model.predict(to_frame(rows, model.features)))
    return sample[sample.classes != UNKNOWN_CLASS]


def to_matrix(frame: pd.DataFrame, features: Sequence[Feature]) -> Matrix:
    """Convert a table to a matrix. A category that its feature does not list becomes NaN."""
    matrix = np.empty((len(frame), len(features)))
    for position, feature in enumerate(features):
        column = frame[feature.name]
        if isinstance(feature, Category):
            codes = column.cat.set_categories(feature.values or ()).cat.codes
            column = codes.where(codes >= 0)
        matrix[:, position] = column
    return matrix


def to_frame(rows: Matrix, features: Sequence[Feature]) -> pd.DataFrame:
    """Convert a matrix back to a table, with the names of the categories."""
    columns = {
        feature.name: pd.Categorical.from_codes(
            np.nan_to_num(column, nan=-1).astype(np.intp), pd.Index(feature.values or (), dtype=str)
        )
        if isinstance(feature, Category)
        else np.ascontiguousarray(column)
        for feature, column in zip(features, rows.T, strict=True)
    }
    return pd.DataFrame(columns, copy=False)
