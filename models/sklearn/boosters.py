"""Runs the scikit-learn estimators of XGBoost, LightGBM, CatBoost and InterpretML on symbols."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from ..boosters.catboost_trees import catboost_margins
from ..boosters.categories import given_names
from ..boosters.explainable import explainable_margins
from ..boosters.lightgbm_trees import lightgbm_margins
from ..boosters.margins import LINKS
from ..boosters.xgboost_trees import xgboost_margins
from ..graph import UnreadableModel
from ..symbolic.elements import Lookup, compared, largest
from ..symbolic.tensor import Tensor
from .predictions import Prediction, from_logits, from_values, labelled

_EXACT_IN_FLOAT32 = 1 << 24


class Feeding(NamedTuple):
    """Says how a booster gets its rows: as a sparse matrix or not, and with which categories."""

    sparse: bool
    categories: Mapping[int, Sequence[Any]] | UnreadableModel

    @property
    def known(self) -> Mapping[int, Sequence[Any]]:
        if isinstance(self.categories, UnreadableModel):
            raise self.categories
        return self.categories


def booster_reader(step: Any) -> Callable[[Any, Tensor, Feeding], Prediction] | None:
    """Return the reader of a step, if its class is one of these libraries' own.

    It takes the step, its inputs, and how it is fed.
    """
    return _READERS.get((type(step).__module__.partition(".")[0], type(step).__name__))


def _xgboost_margins(step: Any, x: Tensor, fed: Feeding) -> tuple[Tensor, str]:
    booster = step.get_booster()
    rounds = int(booster.attr("best_iteration") or -1) + 1
    missing = np.nan if step.missing is None else step.missing
    return xgboost_margins(
        booster, x.builder, x.flat, fed.known, rounds, missing=missing, sparse=fed.sparse
    )


def _lightgbm_margins(step: Any, x: Tensor, fed: Feeding) -> tuple[Tensor, str, Tensor]:
    # The estimator hands all its parameters on to the booster's predict.
    for name, value in step.get_params().items():
        if value and (name.startswith(("pred", "is_predict")) or name.endswith("_predict")):
            raise UnreadableModel(f"rulescope does not know its setting {name} = {value!r}")
    if given_names(step.booster_.feature_name()) is None:
        _require_exact_integers(x)
    return lightgbm_margins(step.booster_, x.builder, x.flat, fed.known, sparse=fed.sparse)


def _require_exact_integers(x: Tensor) -> None:
    """Refuse an array of large integers. LightGBM rounds it to float32, unlike one of floats."""
    numbers = [each for each in x.flat if not isinstance(each, Lookup)]
    if all(getattr(each, "is_integer", False) is True for each in numbers) and any(
        max(map(abs, x.builder.ends(each))) > _EXACT_IN_FLOAT32 for each in numbers
    ):
        raise UnreadableModel(
            f"it rounds an array of integers above {_EXACT_IN_FLOAT32:,}; give the data as floats"
        )


def _classifier(step: Any, margins: Tensor, link: str) -> Prediction:
    if link == ("sigmoid" if margins.shape[1] == 1 else "softmax"):
        label, responses = from_logits(step, margins)
        return Prediction(label, {"predict_proba": responses["predict_proba"]})
    if link != "sigmoid":
        raise UnreadableModel("its objective gives no probabilities")
    probabilities = LINKS[link](margins).flat  # each class against the rest
    return Prediction(labelled(step, largest(probabilities)), {"predict_proba": probabilities})


def _lightgbm_classifier(step: Any, margins: Tensor, link: str, raw: Tensor) -> Prediction:
    label, responses = _classifier(step, margins, link)
    return Prediction(label, responses | {"decision_function": raw.flat})


def _regressor(step: Any, margins: Tensor, link: str, *_: Tensor) -> Prediction:
    return from_values(LINKS[link](margins))


def _reader(margins: Any, predict: Any) -> Callable[[Any, Tensor, Feeding], Prediction]:
    return lambda step, x, fed: predict(step, *margins(step, x, fed))


def _catboost_margins(step: Any, x: Tensor, _: Feeding) -> tuple[Tensor, str]:
    # Its regressors take the link from their own settings, which a model from bytes has lost.
    kind = getattr(step, "_get_default_prediction_type", lambda: "")()
    return catboost_margins(step, x.builder, x.flat), "exp" if kind == "Exponent" else "identity"


def _catboost_classifier(step: Any, margins: Tensor, _: str) -> Prediction:
    if len(step.classes_) != max(2, margins.shape[1]):
        raise UnreadableModel("training did not meet all of its classes")
    responses = {"predict_proba": from_logits(step, margins).responses["predict_proba"]}
    if margins.shape[1] == 1:
        cutoff = float(logit(step.get_probability_threshold()))
        position = compared(margins.flat[0], cutoff, or_equal=False)
    else:
        position = largest(margins.flat)
        if step.get_all_params().get("loss_function") == "MultiClassOneVsAll":
            responses = {"predict_proba": LINKS["sigmoid"](margins).flat}
    return Prediction(labelled(step, position), responses)


def _explainable_margins(step: Any, x: Tensor, _: Feeding) -> tuple[Tensor, str]:
    return explainable_margins(step, x.builder, x.flat)


def _explainable_classifier(step: Any, margins: Tensor, link: str) -> Prediction:
    label, responses = from_logits(step, margins)
    return Prediction(label, responses | _classifier(step, margins, link).responses)


_READERS = {
    (library, name): _reader(margins, predict)
    for library, margins, predict, names in (
        ("xgboost", _xgboost_margins, _classifier, "XGBClassifier XGBRFClassifier"),
        ("xgboost", _xgboost_margins, _regressor, "XGBRegressor XGBRFRegressor XGBRanker"),
        ("lightgbm", _lightgbm_margins, _lightgbm_classifier, "LGBMClassifier"),
        ("lightgbm", _lightgbm_margins, _regressor, "LGBMRegressor LGBMRanker"),
        ("catboost", _catboost_margins, _catboost_classifier, "CatBoostClassifier"),
        ("catboost", _catboost_margins, _regressor, "CatBoost CatBoostRegressor CatBoostRanker"),
        (
            "interpret",
            _explainable_margins,
            _explainable_classifier,
            "ExplainableBoostingClassifier DPExplainableBoostingClassifier",
        ),
        (
            "interpret",
            _explainable_margins,
            _regressor,
            "ExplainableBoostingRegressor DPExplainableBoostingRegressor",
        ),
    )
    for name in names.split()
}
