import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks
from tables import loan_table, uniform_table

import rulescope as rs

pytestmark = [
    pytest.mark.usefixtures("short_search"),
    pytest.mark.filterwarnings("ignore:the model gives:rulescope.RulescopeWarning"),
]


@parametrize_with_checks([rs.RuleExtractor(LogisticRegression(), max_conditions=6)])
@pytest.mark.filterwarnings("ignore:the rules miss most rows")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_fitted_model_is_explained_as_it_is():
    table = uniform_table(500)
    model = LogisticRegression(C=100).fit(table, table["b"] > 0.3)
    extractor = rs.RuleExtractor(model, max_conditions=1).fit(table, table["a"] > 0.5)
    assert extractor.estimator_ is model
    assert [feature.name for feature in extractor.rules_.used_features] == ["b"]
    assert extractor.predict(table).dtype == np.bool_
    assert (extractor.predict(table) == model.predict(table)).mean() > 0.97


def test_a_function_needs_no_labels():
    table = uniform_table(500)
    extractor = rs.RuleExtractor(lambda rows: np.where(rows["c"] > 0.5, "high", "low")).fit(table)
    assert extractor.score(table, np.where(table["c"] > 0.5, "high", "low")) > 0.99


def test_the_default_network_takes_text_and_gaps():
    table = loan_table(400)
    labels = table.pop("decision")
    assert cross_val_score(rs.RuleExtractor(max_conditions=6), table, labels, cv=2).min() > 0.85
