"""`extract` as a scikit-learn classifier."""

from typing import Any, Literal, Self

import numpy as np
import numpy.typing as npt
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ..core.choices import DEFAULT_HIDDEN, require_choice
from ..files.paths import FilePath
from ..models.model import as_label
from .extract import extract

_Method = Literal["list", "trepan"]


class RuleExtractor(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts with rules that were extracted from `estimator`.

    A fitted estimator, or any other model that `extract` takes, is used as it is. One that is not
    fitted is cloned and fitted first, and the default is a small network. After `fit`, `rules_`
    holds the rules and `extraction_` their figures.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        method: _Method = "list",
        max_conditions: int | None = None,
        linear: bool = False,
        min_fidelity: float | None = None,
        concepts: FilePath | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.max_conditions = max_conditions
        self.linear = linear
        self.min_fidelity = min_fidelity
        self.concepts = concepts
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Only an estimator that is not yet fitted needs `y`."""
        require_choice(self.method, _Method, "a method of RuleExtractor")
        if needs_fitting := self._needs_fitting():
            y = validate_data(self, y=y if y is None else column_or_1d(y, warn=True))
            check_classification_targets(y)
        rows, seed = self._checked(X, reset=True), self.random_state
        if not isinstance(seed, int):
            seed = int(check_random_state(seed).randint(2**31))
        self.estimator_ = self.estimator
        if needs_fitting:
            model = _network(rows, seed) if self.estimator is None else clone(self.estimator)
            self.estimator_ = model.fit(rows, y)
        self.extraction_ = extract(
            self.estimator_,
            rows,
            method=self.method,
            max_conditions=self.max_conditions,
            linear=self.linear,
            min_fidelity=self.min_fidelity,
            concepts=self.concepts,
            time_limit=self.time_limit,
            jobs=self.n_jobs,
            seed=seed,
        )
        self.rules_ = self.extraction_.rules
        self.classes_ = np.asarray(getattr(self.estimator_, "classes_", self.rules_.target.classes))
        return self

    def predict(self, X: Any) -> npt.NDArray[Any]:
        check_is_fitted(self)
        rows = self._checked(X, reset=False)
        if not hasattr(self, "feature_names_in_"):
            rows = pd.DataFrame(np.asarray(rows))
        labels = pd.Index([as_label(label) for label in self.classes_], dtype=object)
        return np.asarray(self.classes_[labels.get_indexer(pd.Index(self.rules_.predict(rows)))])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._needs_fitting()
        tags.input_tags.allow_nan = True
        if isinstance(self.estimator, BaseEstimator):
            last = self.estimator[0] if hasattr(self.estimator, "steps") else self.estimator
            tags.input_tags.allow_nan = get_tags(last).input_tags.allow_nan
        return tags

    def _needs_fitting(self) -> bool:
        try:
            if isinstance(self.estimator, BaseEstimator):
                check_is_fitted(self.estimator)
        except NotFittedError:
            return True
        return self.estimator is None

    def _checked(self, rows: Any, *, reset: bool) -> Any:
        """A frame keeps its columns' own types, so that rules can speak of categories."""
        if isinstance(rows, pd.DataFrame):
            return validate_data(self, rows, reset=reset, skip_check_array=True)
        finite = "allow-nan" if get_tags(self).input_tags.allow_nan else True
        return validate_data(
            self, rows, reset=reset, ensure_all_finite=finite, ensure_min_samples=1 + reset
        )


def _network(rows: Any, seed: int) -> Any:
    inputs = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    if isinstance(rows, pd.DataFrame):
        numbers = inputs, make_column_selector(dtype_include="number")
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        inputs = make_column_transformer(numbers, remainder=encoder)
    return make_pipeline(inputs, MLPClassifier(DEFAULT_HIDDEN, max_iter=1_000, random_state=seed))
