"""Finds the inputs that an estimator treats as categories, by following them to their encoders."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..boosters.categories import booster_of, categories_of, given_names
from ..boosters.inputs import explainable_categories, is_catboost, is_explainable, own_names
from ..gaps import gaps_among
from ..graph import UnreadableModel
from ..runner import Shown
from .walk import walk, wrapped

_COMMITTEES = (
    "AdaBoostClassifier", "AdaBoostRegressor", "BaggingClassifier", "BaggingRegressor",
    "OneVsOneClassifier", "OneVsRestClassifier", "OutputCodeClassifier", "StackingClassifier",
    "StackingRegressor", "VotingClassifier", "VotingRegressor",
)  # fmt: skip


@dataclass
class Encoded:
    """Holds what an estimator knows of its inputs, by position.

    Those `as_pandas` must have pandas' type for categories. `gaps` are the values that an imputer
    looks for. `of_boosters` has, by `id`, the categories of each one's own inputs, or a doubt.
    """

    categories: dict[int, Sequence[Any]] = field(default_factory=dict)
    as_pandas: set[int] = field(default_factory=set)
    gaps: dict[int, list[Any]] = field(default_factory=dict)
    of_boosters: dict[int, dict[int, list[Any]] | UnreadableModel] = field(default_factory=dict)


def input_names(step: Any) -> tuple[str, ...] | None:
    """Return the names of the columns that an estimator, or its first step, was fitted to."""
    if is_catboost(step) or is_explainable(step):
        return own_names(step)
    if (names := getattr(step, "feature_names_in_", None)) is not None:
        return given_names(names) if booster_of(step) is not None else tuple(map(str, names))
    steps = [each for _, each in getattr(step, "steps", ()) if each not in (None, "passthrough")]
    inner = steps[:1] or _members(step) or [wrapped(step)]
    return None if inner[0] is None else input_names(inner[0])


def encoded_columns(estimator: Any, width: int, shown: Shown) -> Encoded:
    """Return the inputs that reach an encoder unchanged, but for their gaps being filled."""
    found = Encoded()

    def note(columns: list[int | None], categories: dict[int, Sequence[Any]]) -> list[int]:
        noted = {columns[at]: known for at, known in categories.items() if at < len(columns)}
        inputs = {column: known for column, known in noted.items() if column is not None}
        found.categories.update(inputs)
        return list(inputs)

    def visit(step: Any, columns: list[int | None], _: None) -> list[int | None]:
        if (booster := booster_of(step)) is not None:
            try:
                found.of_boosters[id(step)] = own = categories_of(booster, _through(columns, shown))
            except UnreadableModel as doubt:
                found.of_boosters[id(step)] = doubt
                if shown.width and None not in columns:
                    raise
                return []
            by_value = {at: known for at, known in own.items() if known}
            found.as_pandas.update(note(columns, dict(by_value)))
        elif is_explainable(step):
            note(columns, dict(explainable_categories(step)))
        elif is_catboost(step):  # it keeps only hashes of its categories
            texts = note(columns, dict.fromkeys(step.get_cat_feature_indices(), ()))
            found.gaps = {column: [""] for column in texts} | found.gaps  # it takes no NaN there
        elif len(getattr(step, "categories_", ())) == len(columns):
            note(columns, dict(enumerate(getattr(step, "categories_", ()))))
        elif hasattr(step, "statistics_"):  # an imputer drops the columns that were empty
            marker = gaps_among([getattr(step, "missing_values", float("nan"))])
            found.gaps |= {column: marker for column in columns if column is not None}
            is_kept = ~pd.isna(step.statistics_) | getattr(step, "keep_empty_features", False)
            flags = len(step.indicator_.features_) if getattr(step, "indicator_", None) else 0
            return [
                *(c for c, kept in zip(columns, is_kept, strict=False) if kept),
                *[None] * flags,
            ]
        chosen = getattr(step, "estimators_features_", None)  # bagging draws columns for each
        for at, member in enumerate(_members(step)):
            given = columns if chosen is None else [columns[own] for own in chosen[at]]
            walk(member, given, visit, strict=False)
        if hasattr(step, "stack_method_"):
            passed = columns if step.passthrough else []
            width = getattr(step.final_estimator_, "n_features_in_", len(passed))
            walk(
                step.final_estimator_, [None] * (width - len(passed)) + passed, visit, strict=False
            )
        return []

    walk(estimator, list(range(width)), visit, strict=False)
    return found


def _through(columns: list[int | None], shown: Shown) -> Shown:
    """Return what a table shows of a step's inputs, which are these of its columns or others."""

    def values(at: int) -> Sequence[str] | None:
        column = columns[at] if at < len(columns) else None
        return None if column is None else shown.values(column)

    return Shown(len(columns), values, [at for at, c in enumerate(columns) if c in shown.typed])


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
