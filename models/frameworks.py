"""Picks the runner for a model's framework, without importing any that the user has not."""

import sys
from typing import Any

import pandas as pd

from ..core.errors import ModelError
from .functions import FunctionRunner
from .options import ModelOptions
from .runner import Runner


def runner_for(model: Any, like: pd.DataFrame | None, options: ModelOptions) -> Runner:
    """Return a runner. `like` is the user's own frame.

    It is empty for rows from a file, and None for an array.
    """
    if _is_instance(model, "onnx", "ModelProto"):
        from .onnx.runner import OnnxRunner

        return OnnxRunner(model)
    if _is_instance(model, "torch.export", "ExportedProgram"):
        model = model.module()
    if _is_instance(model, "torch.nn", "Module"):
        from .torch.runner import TorchRunner

        return TorchRunner(model)
    if _is_instance(model, "xgboost", "Booster"):
        from .boosters.xgboost import XgboostRunner

        return XgboostRunner(model)
    if _is_instance(model, "lightgbm", "Booster"):
        from .boosters.lightgbm import LightgbmRunner

        return LightgbmRunner(model)
    if _is_instance(model, "catboost", "CatBoost"):
        model = _as_catboost_estimator(model)
    if hasattr(model, "__sklearn_tags__") and not isinstance(model, type):
        from .sklearn.runner import EstimatorRunner

        return EstimatorRunner(model, options)
    if callable(function := getattr(model, "predict", model)):
        return FunctionRunner(function, like, options.categorical_columns)
    raise ModelError(
        "a model is an ONNX file, a fitted scikit-learn estimator, a PyTorch module, a booster of "
        f"XGBoost, LightGBM or CatBoost, or a function, not a {type(model).__name__}"
    )


def _as_catboost_estimator(model: Any) -> Any:
    """Return a classifier for what `catboost.train` made of classes, which predicts raw values."""
    library = sys.modules["catboost"]
    if type(model) is library.CatBoost and model.is_fitted() and len(model.classes_):
        return library.to_classifier(model.copy())
    return model


def _is_instance(model: object, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(model, getattr(sys.modules[module], name))
