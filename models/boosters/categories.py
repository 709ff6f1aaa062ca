"""Reads the names and the categories of a booster's inputs."""

import sys
from collections.abc import Iterable
from typing import Any

from ..runner import Shown
from .lightgbm_categories import lightgbm_categories
from .xgboost_categories import xgboost_categories


def booster_of(estimator: Any) -> Any:
    """Return the booster inside a scikit-learn estimator of XGBoost or LightGBM, or None."""
    if "xgboost" in sys.modules and isinstance(estimator, sys.modules["xgboost"].XGBModel):
        return estimator.get_booster()
    if "lightgbm" in sys.modules and isinstance(estimator, sys.modules["lightgbm"].LGBMModel):
        return estimator.booster_
    return None


def given_names(names: Iterable[Any], made_up: str = "Column_{}") -> tuple[str, ...] | None:
    """Return the names as plain text, or None if a library made them up for an array."""
    plain = tuple(map(str, names))
    return None if all(name == made_up.format(at) for at, name in enumerate(plain)) else plain


def categories_of(booster: Any, shown: Shown) -> dict[int, list[Any]]:
    """Return each categorical input's values in the order of their codes.

    The list is empty where the booster was trained on the codes alone, or did not keep the values.
    Neither library saves all that this needs, so the rest is taken from what the inputs show.
    Raises UnreadableModel if that leaves a doubt.
    """
    read = lightgbm_categories if hasattr(booster, "pandas_categorical") else xgboost_categories
    return read(booster, shown)
