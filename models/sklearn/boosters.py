"""Runs the scikit-learn estimators of XGBoost and LightGBM on symbols."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from ..boosters.lightgbm_trees import lightgbm_margins
from ..boosters.margins import LINKS
from ..boosters.xgboost_trees import xgboost_margins
from ..graph import UnreadableModel
from ..symbolic.elements import largest
from ..symbolic.tensor import Tensor
from .predictions import Prediction, from_logits, from_values, labelled
from .thresholds import own_threshold
from .walk import wrapped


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
    """Return the reader of a step, if its class is one of XGBoost's or LightGBM's own.

    It takes the step, its inputs, and how it is fed.
    """
    return _READERS.get((type(step).__module__, type(step).__name__))


def ends_on_sparse_rows(estimator: Any, make_rows: Callable[[], Any]) -> bool:
    """Tell whether the step that predicts is a booster that gets its rows as a sparse matrix."""
    transformers = []
    while not booster_reader(estimator):
        if threshold := own_threshold(estimator):
            estimator = threshold.inner
        elif (inner := wrapped(estimator)) is not None:
            estimator = inner
        elif hasattr(estimator, "steps"):
            *earlier, estimator = (step for _, step in estimator.steps)
            transformers += [step for step in earlier if hasattr(step, "transform")]
        else:
            return False
    with suppress(Exception):  # a step that fails is named when it is read
        return bool(issparse(reduce(lambda x, step: step.transform(x), transformers, make_rows())))
    return False


def _xgboost_margins(step: Any, x: Tensor, fed: Feeding) -> tuple[Tensor, str]:
    booster = step.get_booster()
    rounds = int(booster.attr("best_iteration") or -1) + 1
    missing = np.nan if step.missing is None else step.missing
    return xgboost_margins(
        booster, x.builder, x.flat, fed.known, rounds, missing=missing, sparse=fed.sparse
    )


def _lightgbm_margins(step: Any, x: Tensor, fed: Feeding) -> tuple[Tensor, str]:
    # The estimator hands all its parameters on to the booster's predict.
    for name, value in step.get_params().items():
        if value and (name.startswith(("pred", "is_predict")) or name.endswith("_predict")):
            raise UnreadableModel(f"rulescope does not know its setting {name} = {value!r}")
    return lightgbm_margins(step.booster_, x.builder, x.flat, fed.known, sparse=fed.sparse)


def _classifier(step: Any, margins: Tensor, link: str) -> Prediction:
    if link == ("sigmoid" if margins.shape[1] == 1 else "softmax"):
        label, responses = from_logits(step, margins)
        return Prediction(label, {"predict_proba": responses["predict_proba"]})
    if link != "sigmoid":
        raise UnreadableModel("its objective gives no probabilities")
    probabilities = LINKS[link](margins).flat  # each class against the rest
    return Prediction(labelled(step, largest(probabilities)), {"predict_proba": probabilities})


def _regressor(step: Any, margins: Tensor, link: str) -> Prediction:
    return from_values(LINKS[link](margins))


def _reader(margins: Any, predict: Any) -> Callable[[Any, Tensor, Feeding], Prediction]:
    return lambda step, x, fed: predict(step, *margins(step, x, fed))


_READERS = {
    ("xgboost.sklearn", "XGBClassifier"): _reader(_xgboost_margins, _classifier),
    ("xgboost.sklearn", "XGBRFClassifier"): _reader(_xgboost_margins, _classifier),
    ("xgboost.sklearn", "XGBRegressor"): _reader(_xgboost_margins, _regressor),
    ("xgboost.sklearn", "XGBRFRegressor"): _reader(_xgboost_margins, _regressor),
    ("lightgbm.sklearn", "LGBMClassifier"): _reader(_lightgbm_margins, _classifier),
    ("lightgbm.sklearn", "LGBMRegressor"): _reader(_lightgbm_margins, _regressor),
}
