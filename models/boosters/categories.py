"""Reads the names and the categories of a booster's inputs."""

import sys
from collections.abc import Iterable
from typing import Any


def booster_of(estimator: Any) -> Any:
    """Return the booster inside a scikit-learn estimator of XGBoost or LightGBM, or None."""
    if "xgboost" in sys.modules and isinstance(estimator, sys.modules["xgboost"].XGBModel):
        return estimator.get_booster()
    if "lightgbm" in sys.modules and isinstance(estimator, sys.modules["lightgbm"].LGBMModel):
        return estimator.booster_
    return None


def given_names(names: Iterable[Any]) -> tuple[str, ...] | None:
    """Return the names as plain text, or None if LightGBM made them up for an array."""
    plain = tuple(map(str, names))
    return None if all(name == f"Column_{at}" for at, name in enumerate(plain)) else plain


def categories_of(booster: Any) -> dict[int, list[Any]]:
    """Return each categorical input's values in the order of their codes.

    The list is empty where the booster was trained on the codes alone, or did not keep the values.
    """
    if hasattr(booster, "pandas_categorical"):
        return _of_lightgbm(booster)
    positions = [at for at, kind in enumerate(booster.feature_types or ()) if kind == "c"]
    stored = []
    if positions and hasattr(booster, "get_categories"):  # from XGBoost 3.1
        stored = booster.get_categories(export_to_arrow=True).to_arrow()
    return {
        at: stored[at][1].to_pylist() if stored and stored[at][1] is not None else []
        for at in positions
    }


def _of_lightgbm(booster: Any) -> dict[int, list[Any]]:
    # The saved text lists the parameters of training, whichever way they were given.
    lines = booster.model_to_string(num_iteration=1).splitlines()
    listed = next((line for line in lines if line.startswith("[categorical_feature: ")), "")
    positions = sorted(int(word) for word in listed[22:-1].split(",") if word.isdigit())
    stored = booster.pandas_categorical or []
    if len(stored) != len(positions):  # which list is whose is known only to the training frame
        stored = [[] for _ in positions]
    return dict(zip(positions, map(list, stored), strict=True))
