"""Holds the rows that searches work on as one float matrix, with the model's class for each."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Answers, Array, Indices, Mask
from ..logic.outcomes import Amount
from ..logic.rules import Rules
from ..models.decision import UNKNOWN_CLASS
from ..models.model import Model
from ..models.points import to_frame

Matrix = Array
"""A table with a column for each feature. A category is its index, and a missing value is NaN."""

_MOST_ROWS = 65_536
_FEWEST_ROWS = 2_048
_MOST_CELLS = 16_000_000
_QUERIES_PER_ROW = 64


@dataclass(frozen=True)
class Sample:
    """Holds rows, the model's answer to each, and by how much that class leads if that is known."""

    rows: Matrix
    answers: Answers
    known_leads: Array | None = None

    @property
    def leads(self) -> Array:
        return np.full(len(self), np.inf) if self.known_leads is None else self.known_leads

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: slice | Indices | Mask) -> "Sample":
        return Sample(self.rows[chosen], self.answers[chosen], self.leads[chosen])

    def __add__(self, other: "Sample") -> "Sample":
        answers, leads = (
            np.hstack([self.answers, other.answers]),
            np.hstack([self.leads, other.leads]),
        )
        return Sample(np.vstack([self.rows, other.rows]), answers, leads)


def sample_size(model: Model) -> int:
    """Return the most rows that a search works on. Very wide tables get fewer."""
    return int(np.clip(_MOST_CELLS // len(model.features), _FEWEST_ROWS, _MOST_ROWS))


def search_size(model: Model, real_rows: int) -> int:
    """Return how many rows a search works on, real ones and queries. Small tables get fewer."""
    return min(sample_size(model), max(_FEWEST_ROWS, _QUERIES_PER_ROW * real_rows))


def default_rule(model: Model, sample: Sample) -> Rules:
    """Return the rules that give every row the sample's commonest class, or its mean."""
    if model.target.is_number:
        return Rules.from_list(
            model.features, model.target, [], Amount(float(sample.answers.mean()))
        )
    commonest = model.target.classes[np.bincount(sample.answers).argmax()]
    return Rules.from_list(model.features, model.target, [], commonest)


def query_model(model: Model, rows: Matrix, *, known_only: bool = True) -> Sample:
    """Label rows with the model. With `known_only`, drop those of a class that no real row has.

    Such a class cannot have a rule.
    """
    frame = to_frame(rows, model.features)
    if model.target.is_number:
        return Sample(rows, model.answers(frame))
    sample = Sample(rows, *model.predict_with_leads(frame))
    return sample[sample.answers != UNKNOWN_CLASS] if known_only else sample
