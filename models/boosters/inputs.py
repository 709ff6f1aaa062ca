"""Reads what the estimators of CatBoost and InterpretML know of their inputs."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from .categories import given_names


def is_catboost(step: Any) -> bool:
    return hasattr(step, "get_cat_feature_indices") and hasattr(step, "feature_names_")


def is_explainable(step: Any) -> bool:
    """Tell whether the step is a fitted explainable boosting machine."""
    return hasattr(step, "term_scores_") and hasattr(step, "feature_types_in_")


def input_width(step: Any) -> int | None:
    """Return the number of any step's inputs. CatBoost says 0 for a model that it has loaded."""
    if is_catboost(step):
        return len(step.feature_names_ or ()) or None
    return getattr(step, "n_features_in_", None) or None


def own_names(step: Any) -> tuple[str, ...] | None:
    """Return the names of such an estimator's inputs, or None if it made them up for an array."""
    if is_catboost(step):
        return given_names(step.feature_names_, "{}")
    return given_names(step.feature_names_in_, "feature_{:04}")


def explainable_categories(step: Any) -> dict[int, list[Any]]:
    """Return the categories of each input that has some, apart from inputs of 0 and 1."""
    found = {
        at: _as_given(levels[0])
        for at, levels in enumerate(step.bins_)
        if levels and isinstance(levels[0], dict)
    }
    return {at: values for at, values in found.items() if not set(values) <= {0, 1}}


def _as_given(texts: Collection[str]) -> list[Any]:
    """Return the values that InterpretML keeps as these texts."""
    if set(texts) <= {"False", "True"}:  # as its older versions spell them
        return [text == "True" for text in texts]
    for kind in (int, float):
        with suppress(ValueError):
            if all(str(kind(text)) == text for text in texts):
                return list(map(kind, texts))
    return list(texts)
