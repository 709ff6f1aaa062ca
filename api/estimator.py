"""Offers `extract` as a scikit-learn classifier."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, Unpack

import numpy as np
import numpy.typing as npt
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone, is_regressor
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ..core.choices import DEFAULT_HIDDEN
from ..core.errors import OptionError
from ..models.runner import as_label
from . import options as shared
from .declaring import Arguments, Option, command, declared, settings
from .extract import RuleForm, extract


class ExtractorOptions(shared.Meaning, shared.Codes, shared.Limited, RuleForm, total=False):
    method: Annotated[
        Literal["auto", "list", "scorecard", "trepan"],
        Option("The form of the rules, as for `extract`.", default="auto"),
    ]
    n_jobs: Annotated[int | None, Option("How many cores to use. The default is all.")]
    random_state: Annotated[Any, Option("A seed or a RandomState.", default=0)]


def _storing(init: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """Act like `command` without its checks, which scikit-learn wants left to `fit`."""

    @functools.wraps(command(init))
    def unchecked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> None:
        bound = inspect.signature(unchecked).bind(*arguments, **keywords)
        bound.apply_defaults()
        init(*bound.args, **bound.kwargs)

    return unchecked


class RuleExtractor(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts with rules that were extracted from another model.

    Attributes
    ----------
    rules_ : Rules
        The rules.
    extraction_ : Extraction
        Their figures.
    estimator_
        The fitted model.
    classes_ : array
        Its classes.
    """

    @_storing
    def __init__(
        self,
        estimator: Annotated[
            Any,
            Option(
                "Any model that `extract` takes. One that is not fitted is cloned and fitted "
                "first. The default is a small network."
            ),
        ] = None,
        **options: Unpack[ExtractorOptions],
    ) -> None:
        """Keep the options as they are. `fit` checks them."""
        self.estimator = estimator
        self.__dict__.update(options)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Extract the rules, after fitting the estimator if it is not fitted.

        Parameters
        ----------
        X : DataFrame or array
            The rows.
        y : array, optional
            Their labels. Only an estimator that is not yet fitted needs them.

        Returns
        -------
        RuleExtractor
            Itself.

        Raises
        ------
        RulescopeError
            If `extract` cannot use the model or the rows.

        Examples
        --------
        >>> import rulescope as rs
        >>> rows = [[number] for number in range(40)]
        >>> extractor = rs.RuleExtractor(lambda x: x[:, 0] > 9, method="trepan").fit(rows)
        >>> extractor.rules_.conditions
        1
        """
        declared(RuleExtractor.__init__)["method"].check(self.method)
        if self.scores == "value" or (
            isinstance(self.estimator, BaseEstimator) and is_regressor(self.estimator)
        ):
            raise OptionError("RuleExtractor is a classifier; for numbers, call rulescope.extract")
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
        self.extraction_ = settings(
            extract, vars(self), self.estimator_, rows, jobs=self.n_jobs, seed=seed
        )
        self.rules_ = self.extraction_.rules
        self.classes_ = np.asarray(getattr(self.estimator_, "classes_", self.rules_.target.classes))
        return self

    def predict(self, X: Any) -> npt.NDArray[Any]:
        """Return the class that the rules give each row.

        Parameters
        ----------
        X : DataFrame or array
            Rows with the columns that `fit` was given.

        Returns
        -------
        array
            One of `classes_` for each row.

        Raises
        ------
        NotFittedError
            If `fit` has not been called.

        Examples
        --------
        >>> import rulescope as rs
        >>> rows = [[number] for number in range(40)]
        >>> extractor = rs.RuleExtractor(lambda x: x[:, 0] > 9, method="trepan").fit(rows)
        >>> extractor.predict([[2], [30]]).tolist()
        [0, 1]
        """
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
        """Validate the rows. A frame keeps its types, so that rules can speak of categories."""
        if isinstance(rows, pd.DataFrame):
            return validate_data(self, rows, reset=reset, skip_check_array=True)
        finite = "allow-nan" if get_tags(self).input_tags.allow_nan else True
        return validate_data(
            self, rows, reset=reset, ensure_all_finite=finite, ensure_min_samples=1 + reset
        )


def _network(rows: Any, seed: int) -> Any:
    """Return the default estimator: a small network with preprocessing for these rows."""
    inputs = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    if isinstance(rows, pd.DataFrame):
        numbers = inputs, make_column_selector(dtype_include="number")
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        inputs = make_column_transformer(numbers, remainder=encoder)
    return make_pipeline(inputs, MLPClassifier(DEFAULT_HIDDEN, max_iter=1_000, random_state=seed))
