"""The trees of XGBoost and LightGBM decide as the libraries do, to the last bit of each cut."""

import numpy as np
import pytest
from forests import (
    NUMBERS,
    checked_graph,
    checked_reading,
    checked_regressor,
    domain_of,
    mixed_table,
    preparation,
)
from opening import bound
from sklearn.pipeline import make_pipeline

from rulescope.models.boosters import xgboost_trees
from rulescope.models.graph import UnreadableModel

xgboost, lightgbm = pytest.importorskip("xgboost"), pytest.importorskip("lightgbm")


def xgb(kind=xgboost.XGBClassifier, **settings):
    usual = {"n_estimators": 8, "max_depth": 4, "n_jobs": 1, "enable_categorical": True}
    return kind(**usual | settings)


def lgbm(kind=lightgbm.LGBMClassifier, **settings):
    usual = {"n_estimators": 8, "n_jobs": 1, "verbose": -1, "min_data_per_group": 5}
    return kind(**usual | {"min_child_samples": 5, "num_leaves": 12} | settings)


def booster_of(estimator):
    return estimator.booster_ if hasattr(estimator, "booster_") else estimator.get_booster()


CLASSIFIERS = [
    (xgb(), 2),
    (xgb(), 3),
    (xgb(base_score=0.2, max_cat_to_onehot=9), 2),
    (xgb(missing=0.0), 2),
    (xgb(missing=0.1), 3),
    (xgb(booster="dart", rate_drop=0.5), 2),
    (xgb(objective="multi:softmax"), 3),
    (xgb(num_parallel_tree=2, subsample=0.7), 3),
    (lgbm(), 2),
    (lgbm(), 3),
    (lgbm(zero_as_missing=True), 2),
    (lgbm(use_missing=False), 2),
    (lgbm(sigmoid=0.4), 2),
    (lgbm(objective="multiclassova", sigmoid=2), 3),
    (lgbm(objective="cross_entropy"), 2),
    (lgbm(boosting_type="rf", subsample=0.7, subsample_freq=1), 2),
    (lgbm(boosting_type="dart"), 3),
    (lgbm(data_sample_strategy="goss", learning_rate=0.5), 2),
]


@pytest.mark.parametrize("seed", range(len(CLASSIFIERS)))
def test_a_classifier_and_its_booster_are_read(seed):
    estimator, classes = CLASSIFIERS[seed]
    table, labels = mixed_table(seed, classes)
    estimator.fit(table, labels)
    for model in (estimator, booster_of(estimator)):
        if estimator.objective == "multiclassova":
            assert checked_graph(model, table, scores="probability").layers
        else:
            assert not checked_graph(model, table).layers


@pytest.mark.parametrize("objective", ["binary:hinge", "binary:logitraw", "reg:logistic"])
def test_the_other_binary_objectives_are_read(objective):
    table, labels = mixed_table(0)
    rows = xgboost.DMatrix(table, labels, enable_categorical=True)
    checked_graph(xgboost.train({"objective": objective, "nthread": 1}, rows, 5), table)


@pytest.mark.parametrize(
    "estimator",
    [
        *(xgb(xgboost.XGBRegressor, objective=o) for o in ("reg:squarederror", "count:poisson")),
        xgb(xgboost.XGBRFRegressor),
        *(lgbm(lightgbm.LGBMRegressor, objective=o) for o in ("regression", "huber", "tweedie")),
        lgbm(lightgbm.LGBMRegressor, objective="fair", reg_sqrt=True),
        xgb(xgboost.XGBRegressor, objective="survival:cox"),
    ],
    ids=lambda estimator: estimator.objective,
)
def test_a_regressor_is_read(estimator):
    table, values = mixed_table(1, 9)
    checked_regressor(estimator.fit(table, values), table)
    checked_regressor(booster_of(estimator), table)


@pytest.mark.parametrize(
    "make", [lambda: xgb(xgboost.XGBRanker), lambda: lgbm(lightgbm.LGBMRanker)]
)
def test_a_ranker_is_read(make):
    table, grades = mixed_table(1, 4)
    ranker = make().fit(table, grades, group=[20] * 20)
    for model in (ranker, booster_of(ranker)):
        checked_reading(model, table, scores="value")


def test_the_intensity_of_cross_entropy_is_read():
    table, labels = mixed_table(1)
    model = lgbm(lightgbm.LGBMRegressor, objective="cross_entropy_lambda").fit(table, labels)
    checked_regressor(model.booster_, table)


@pytest.mark.parametrize("classes", [2, 3])
def test_linear_trees_are_read_with_their_gaps(classes):
    table, labels = mixed_table(8, classes)
    model = lgbm(linear_tree=True, num_leaves=6).fit(table, labels)
    table.loc[::9, "age"] = np.nan
    assert checked_graph(model, table).layers


@pytest.mark.parametrize("kind", ["one-hot", "ordinal", "sparse"])
@pytest.mark.parametrize("make", [xgb, lgbm])
def test_a_pipeline_is_read_in_the_users_columns(make, kind):
    table, labels = mixed_table(2)
    graph = checked_graph(make_pipeline(preparation(kind), make()).fit(table, labels), table)
    assert {test.column for test in graph.forest.tests} == set(range(5))


def test_codes_that_are_given_as_numbers_are_read():
    table, labels = mixed_table(3)
    codes = table.assign(job=table["job"].cat.codes - 0.0).to_numpy(float)
    checked_graph(lgbm().fit(codes, labels, categorical_feature=[4]), codes)
    codes[:, 4] += 1
    checked_graph(xgb(feature_types=list("qqqqc")).fit(codes, labels), codes)


def test_integers_that_lightgbm_rounds_are_refused():
    rows = np.column_stack([2**26 + np.arange(400), np.arange(400) % 9])
    model = lgbm(learning_rate=1).fit(rows, rows[:, 0] > 2**26 + 200)
    assert (model.predict(rows) != model.predict(1.0 * rows)).any()
    with pytest.raises(UnreadableModel, match="give the data as floats"):
        checked_graph(model, rows)
    checked_graph(model, 1.0 * rows)


def test_an_estimator_that_stopped_early_ends_at_its_best_round():
    (table, labels), unseen = mixed_table(4), mixed_table(5)
    first = xgb(n_estimators=50, early_stopping_rounds=3)
    first.fit(table, labels, eval_set=[unseen], verbose=False)
    assert len(checked_graph(first, table).forest.roots) == first.best_iteration + 1 < 47
    rows, stop = lightgbm.Dataset(table, labels), lightgbm.early_stopping(3, verbose=False)
    settings = {"objective": "binary", "verbose": -1, "nthread": 1, "learning_rate": 0.5}
    valid = [rows.create_valid(*unseen)]
    second = lightgbm.train(settings, rows, 50, valid, callbacks=[stop], keep_training_booster=True)
    assert len(checked_graph(second, table).forest.roots) == second.best_iteration < 47


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (xgboost.XGBClassifier(booster="gblinear", n_estimators=2), "booster 'gblinear'"),
        (xgb(multi_strategy="multi_output_tree"), "leaves hold vectors"),
        (lgbm(pred_early_stop=True), "setting pred_early_stop"),
    ],
)
def test_what_cannot_be_read_is_named(estimator, cause):
    table, labels = mixed_table(6, 3)
    numbers = table[NUMBERS].fillna(0).astype(float)
    with pytest.raises(UnreadableModel, match=cause):
        checked_graph(estimator.fit(numbers, labels), numbers)


def test_the_check_before_a_proof_finds_cuts_that_are_off_by_one_float64(monkeypatch):
    table, labels = mixed_table(7)
    binding = bound(xgb().fit(table, labels), table)
    features, exact = (
        domain_of(binding.model.features, binding.rows.frame),
        xgboost_trees._last_below,
    )
    for side in (-np.inf, np.inf):
        monkeypatch.setattr(
            xgboost_trees,
            "_last_below",
            lambda t, side=side: np.where(
                np.asarray(t) > 9, np.nextafter(exact(t), side), exact(t)
            ),
        )
        with pytest.raises(UnreadableModel, match="does not give the model's own outputs"):
            binding.model.graph(features)
