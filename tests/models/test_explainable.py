"""InterpretML's explainable boosting machines are read to the last bit of each cut."""

import numpy as np
import pandas as pd
import pytest
from forests import checked_graph, checked_regressor, mixed_table, preparation
from opening import answers
from sklearn.pipeline import make_pipeline

from rulescope import RulescopeWarning

glassbox = pytest.importorskip("interpret.glassbox")


def machine(kind=glassbox.ExplainableBoostingClassifier, **settings):
    small = {"max_bins": 12, "max_interaction_bins": 6, "max_rounds": 15, "outer_bags": 1}
    quick = {"smoothing_rounds": 3, "interaction_smoothing_rounds": 3, "learning_rate": 0.3}
    return kind(
        **small | quick | {"n_jobs": 1, "interactions": [(0, 1), (0, 4), (3, 4)]} | settings
    )


@pytest.mark.filterwarnings("ignore:Missing values detected")
class TestReading:
    def test_pairs_gaps_and_unseen_categories(self):
        table, labels = mixed_table(0)
        model = machine().fit(table, labels)
        for scores in model.term_scores_:  # training leaves 0 for what it has not seen
            scores[..., -1] = 0.37
        other = table.assign(job=table["job"].cat.rename_categories({"vet": "actor"}))
        other.loc[::7, "age"] = np.nan
        with pytest.warns(RulescopeWarning, match="unknown to the model: 'actor'"):
            checked_graph(model, pd.concat([table, other], ignore_index=True))

    def test_several_classes_and_an_array(self):
        table, labels = mixed_table(1, 3)
        numbers = table.assign(job=table["job"].cat.codes).to_numpy(float)
        model = machine(interactions=0, feature_types=[None, None, "nominal", None, "nominal"])
        checked_graph(model.fit(numbers, labels), numbers)

    @pytest.mark.parametrize("objective", ["rmse", "poisson_deviance"])
    def test_a_regressor(self, objective):
        table, values = mixed_table(2, 9)
        model = machine(glassbox.ExplainableBoostingRegressor, objective=objective)
        checked_regressor(model.fit(table, values), table)

    def test_a_pipeline_that_scales_a_column_of_two_values(self):
        table, labels = mixed_table(3)
        table["debt"] = np.where(table["debt"] > 0, 36, 60)
        checked_graph(make_pipeline(preparation("one-hot"), machine()).fit(table, labels), table)

    def test_a_table_in_a_file(self, tmp_path):
        table, labels = mixed_table(4)
        table["debt"] = np.where(table["debt"] > 0, 36, 60)
        model = machine().fit(table, labels)
        table.to_csv(tmp_path / "t.csv", index=False)
        assert answers(model, tmp_path / "t.csv") == model.predict(table).tolist()
        checked_graph(model, tmp_path / "t.csv")
