"""Finds the inputs that an estimator treats as categories, by following them to their encoders."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from ..boosters.categories import booster_of, categories_of
from .walk import walk

_COMMITTEES = (
    "OneVsOneClassifier", "OneVsRestClassifier", "OutputCodeClassifier", "StackingClassifier",
    "StackingRegressor", "VotingClassifier", "VotingRegressor",
)  # fmt: skip


class Encoded(NamedTuple):
    """Holds the known categories by input, and the inputs that must have pandas' type for them."""

    categories: dict[int, Sequence[Any]]
    as_pandas: set[int]


def encoded_columns(estimator: Any, width: int) -> Encoded:
    """Return the inputs that reach an encoder unchanged, but for their gaps being filled."""
    found = Encoded({}, set())

    def note(columns: list[int | None], categories: dict[int, Sequence[Any]]) -> list[int]:
        noted = {columns[at]: known for at, known in categories.items() if at < len(columns)}
        inputs = {column: known for column, known in noted.items() if column is not None}
        found.categories.update(inputs)
        return list(inputs)

    def visit(step: Any, columns: list[int | None]) -> list[int | None]:
        if (booster := booster_of(step)) is not None:
            by_value = {at: known for at, known in categories_of(booster).items() if known}
            found.as_pandas.update(note(columns, dict(by_value)))
        elif len(getattr(step, "categories_", ())) == len(columns):
            note(columns, dict(enumerate(getattr(step, "categories_", ()))))
        elif hasattr(step, "statistics_"):  # an imputer drops the columns that were empty
            is_kept = ~pd.isna(step.statistics_) | getattr(step, "keep_empty_features", False)
            flags = len(step.indicator_.features_) if getattr(step, "indicator_", None) else 0
            return [
                *(c for c, kept in zip(columns, is_kept, strict=False) if kept),
                *[None] * flags,
            ]
        for member in _members(step):
            walk(member, columns, visit, strict=False)
        return []

    walk(estimator, list(range(width)), visit, strict=False)
    return found


def _members(step: Any) -> list[Any]:
    """Return the fitted estimators to which a step hands its inputs as they are."""
    kind = type(step).__name__
    if kind == "CalibratedClassifierCV":
        return [each.estimator for each in step.calibrated_classifiers_]
    if kind == "TransformedTargetRegressor":
        return [step.regressor_]
    if kind in ("FixedThresholdClassifier", "TunedThresholdClassifierCV", "SelfTrainingClassifier"):
        return [getattr(step, "estimator_", step.estimator)]
    if kind in _COMMITTEES:
        return list(step.estimators_)
    # Histogram boosting encodes the categories itself.
    return [step._preprocessor] if getattr(step, "_preprocessor", None) is not None else []
