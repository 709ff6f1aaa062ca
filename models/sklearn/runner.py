"""Runs a fitted scikit-learn estimator."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from ...core.errors import ModelError
from ...logic.features import Boolean, Category, Feature
from ...logic.spelling import spell_label
from ..boosters.inputs import input_width
from ..graph import UnreadableModel
from ..options import ModelOptions
from ..probes import probe_rows
from ..restoring import Restorer, RestoringRunner, are_codes, are_flags, by_spelling
from ..runner import Ending, Outputs, Shown, Signature, as_label, running_users_code
from ..symbolic.builder import Builder
from ..symbolic.checking import Reading, Witnessed
from ..symbolic.inputs import restored_inputs
from .categories import encoded_columns, input_names
from .classifiers import read_estimator
from .thresholds import own_threshold
from .walk import last_step, own_name

_SHOWN_ROWS = 4
_OF_BOOSTERS = "xgboost.sklearn", "lightgbm.sklearn"


class EstimatorRunner(RestoringRunner):
    """Gives a classifier's labels and probabilities, or a regressor's values.

    Under `--scores logit` the scores are those of the decision function.
    """

    has_dear_calls = True

    def __init__(self, estimator: Any, options: ModelOptions) -> None:
        self._estimator, self._is_regressor = estimator, is_regressor(estimator)
        fitted = _fitted_part(estimator)
        is_patched = any(name.startswith("predict") for name in getattr(estimator, "__dict__", ()))
        self.is_row_by_row = type(estimator).__module__ in _OF_BOOSTERS and not is_patched
        method = "decision_function" if options.scores == "logit" else "predict_proba"
        self._score_method = method if hasattr(estimator, method) else None
        if options.threshold is not None and self._score_method is None:
            _suggest_other_scores(estimator)
        self._names, self._declared = input_names(fitted), options.categorical_columns
        width = input_width(fitted)
        classes = tuple(map(as_label, getattr(fitted, "classes_", ()))) or None
        self._is_opaque = not (self._is_regressor or classes or is_classifier(estimator))
        self.signature = Signature(
            names=self._names,
            width=len(self._names) if self._names else width or None,
            classes=classes,
        )
        self.signature_for(Shown())

    def signature_for(self, shown: Shown) -> Signature:
        width = self.signature.width or shown.width
        self._encoded = encoded_columns(self._estimator, width, shown)
        known, as_pandas = self._encoded.categories, self._encoded.as_pandas
        self.restorer = Restorer(known, self._declared, as_pandas)
        self._takes_frames = bool(self._names or as_pandas)
        self.signature = replace(
            self.signature,
            kinds={at: Boolean if are_flags(values) else Category for at, values in known.items()},
            categories={at: tuple(by_spelling(values)) for at, values in known.items()},
            codes=frozenset(at for at, values in known.items() if are_codes(values)),
        )
        return self.signature

    def gaps_for(self, at: int, column: "pd.Series[Any]", met: Sequence[Any]) -> Sequence[Any]:
        return met or self._encoded.gaps.get(at) or super().gaps_for(at, column, met)

    def ending(self, frame: pd.DataFrame) -> Ending:
        if self._is_regressor:
            return Ending("value", "it declares itself one")
        if self._is_opaque:
            return Ending(opaque=True)
        rule = ""
        if (threshold := own_threshold(last_step(self._estimator))) and self.signature.classes:
            label = spell_label(self.signature.classes[threshold.positive])
            response = "probability" if threshold.on_probability else "decision function"
            rule = f": {label} where its {response} is at least {threshold.cutoff:.4g}"
        meaning: Any = "probability" if self._score_method == "predict_proba" else None
        return Ending(meaning, "they come from predict_proba", own_rule=rule)

    def run_untouched(self, rows: pd.DataFrame) -> Outputs:
        predictions = self._call("predict", rows)
        if self._is_regressor:
            return Outputs(None, predictions.astype(np.float64))
        if self._is_opaque:
            return Outputs.of_array(predictions)
        return Outputs(
            predictions, self._call(self._score_method, rows) if self._score_method else None
        )

    def read(self, features: Sequence[Feature]) -> Reading:
        builder = Builder(features)
        with warnings.catch_warnings(action="ignore"):  # about the made-up rows that steps get
            inputs = restored_inputs(builder, self._rows)
            rows = self._rows(probe_rows(features).iloc[:_SHOWN_ROWS])
            read = read_estimator(self._estimator, builder, inputs, rows, self._encoded.of_boosters)

        def witness(frame: pd.DataFrame) -> list[Witnessed]:
            rows = self.restorer.restore(frame, self.gaps)
            return [
                (f"the estimator's {method}", elements, self._call(method, rows))
                for method, elements in read.responses.items()
                if hasattr(self._estimator, method)
            ]

        method = "predict" if self._is_regressor else self._score_method or "predict_proba"
        scores = read.responses.get(method) or UnreadableModel(f"its {method} cannot be read")
        return Reading(builder, scores, read.label, witness)

    def _call(self, method: str, rows: pd.DataFrame) -> Any:
        with running_users_code(), warnings.catch_warnings():
            # LightGBM makes names up for an array, and then warns that an array lacks them.
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            return np.asarray(getattr(self._estimator, method)(self._as_fitted(rows)))

    def _rows(self, frame: pd.DataFrame) -> Any:
        return self._as_fitted(self.restorer.restore(frame, self.gaps))

    def _as_fitted(self, rows: pd.DataFrame) -> Any:
        if not self._takes_frames:
            is_numeric = all(isinstance(t, np.dtype) and t.kind in "biuf" for t in rows.dtypes)
            # Flags beside numbers would otherwise make an array of objects.
            return rows.to_numpy(
                np.result_type(*set(rows.dtypes)) if is_numeric else None, copy=True
            )
        return rows.set_axis(list(self._names or range(rows.shape[1])), axis=1)


def _suggest_other_scores(estimator: Any) -> None:
    """Raise ModelError if the estimator lacks the scores for a threshold, but has other ones."""
    name = type(estimator).__name__
    if hasattr(estimator, "predict_proba"):
        raise ModelError(f"the {name} gives probabilities and no logits, so leave out --scores")
    if hasattr(estimator, "decision_function"):
        raise ModelError(
            f"--threshold needs probabilities, and the {name} gives none; "
            "--scores logit takes its decision function for a logit"
        )


def _fitted_part(estimator: Any) -> Any:
    """Return what knows the inputs and classes. Raises ModelError unless it predicts one target.

    That is the estimator, unless it only puts a fixed threshold on one that was fitted before.
    """
    if own_name(estimator) == "FixedThresholdClassifier" and not hasattr(estimator, "estimator_"):
        estimator = estimator.estimator
    name = type(estimator).__name__
    if not hasattr(estimator, "predict"):
        raise ModelError(f"the {name} is no classifier: it has no predict method")
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise ModelError(f"the {name} is not fitted") from None
    if isinstance(getattr(estimator, "classes_", None), list):
        raise ModelError(f"the {name} has several targets; rulescope reads one at a time")
    return estimator
