"""CatBoost's trees decide as the library does, at each cut and on all combined categories."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from forests import checked_graph, checked_regressor, mixed_table, preparation
from opening import answers, bound
from sklearn.pipeline import make_pipeline

from rulescope.core import limits
from rulescope.models.graph import UnreadableModel

catboost = pytest.importorskip("catboost")
QUIET = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
TEXTS = ["job", "town", "floor", "member"]


def cat(kind=catboost.CatBoostClassifier, **settings):
    usual = {"iterations": 8, "depth": 4, "learning_rate": 0.5, "cat_features": TEXTS}
    return kind(**QUIET | usual | settings)


def with_texts(seed, classes=2):
    """The mixed table with more categories, whose combinations matter."""
    (table, labels), rng = mixed_table(seed, classes), np.random.default_rng(seed + 100)
    town, floor = rng.integers(4, size=(2, len(table)))
    turned = (town + table["job"].cat.codes) % 3 == 0
    table = table.assign(
        job=table["job"].astype(object).fillna(""),
        town=np.array(["Ayr", "Åre", "Bath", "7"])[town],
        floor=floor - 1,
    )
    return table, np.where(turned | (floor == 0), classes - 1 - labels, labels)


@pytest.mark.parametrize(
    ("settings", "classes"),
    [
        ({}, 2),
        ({"nan_mode": "Max", "one_hot_max_size": 4}, 3),
        ({"grow_policy": "Depthwise", "loss_function": "MultiClassOneVsAll"}, 3),
        ({"grow_policy": "Lossguide", "loss_function": "CrossEntropy"}, 2),
        ({"simple_ctr": ["Buckets", "BinarizedTargetMeanValue:Prior=0.3"]}, 3),
    ],
    ids=str,
)
def test_a_classifier_is_read(settings, classes):
    table, labels = with_texts(classes, classes)
    checked_graph(cat(**settings).fit(table, labels), table)


def test_statistics_of_combinations_are_read_also_where_training_never_met_them(tmp_path):
    table, labels = with_texts(0)
    model = cat(
        iterations=200, model_size_reg=0, learning_rate=0.05, one_hot_max_size=4, depth=5
    ).fit(table, labels)
    model.shrink(200, 170)  # it combines columns only in long runs
    model.save_model(tmp_path / "m.json", format="json")
    statistics = json.loads((tmp_path / "m.json").read_text())["features_info"]["ctrs"]
    assert len({part["combination_element"] for s in statistics for part in s["elements"]}) == 3
    assert {s["ctr_type"] for s in statistics} == {"Borders", "Counter"}
    states = [
        [*table[name].unique(), *new]
        for name, new in zip(TEXTS, (["new"], [], [9], []), strict=True)
    ]
    every = table.iloc[:4, :3].merge(pd.DataFrame(product(*states), columns=TEXTS), how="cross")
    checked_graph(model, pd.concat([table, every], ignore_index=True))


@pytest.mark.parametrize("loss", ["RMSE", "Poisson", "Tweedie:variance_power=1.5"])
def test_a_regressor_is_read_fresh_and_from_its_file(loss, tmp_path):
    table, values = with_texts(1, 9)
    model = cat(catboost.CatBoostRegressor, loss_function=loss, learning_rate=0.1)
    model.fit(table, values).save_model(tmp_path / "m.cbm")
    for each in (model, tmp_path / "m.cbm"):
        checked_regressor(each, table)
        binding = bound(each, table)
        assert np.array_equal(binding.model.answers(binding.rows.frame), model.predict(table))


def test_its_own_threshold_scale_and_classes_are_kept():
    table, labels = with_texts(2)
    model = cat().fit(table, np.where(labels, "deny", "grant"))
    model.set_scale_and_bias(0.7, [0.2])
    model.set_probability_threshold(0.7)
    checked_graph(model, table)


def test_a_model_from_train_gives_classes():
    table, labels = with_texts(3)
    settings = QUIET | {"loss_function": "Logloss", "iterations": 5}
    model = catboost.train(catboost.Pool(table, labels, cat_features=TEXTS), settings)
    assert answers(model, table) == model.predict(table, "Class").tolist()
    assert type(model) is catboost.CatBoost
    checked_graph(model, table)


@pytest.mark.parametrize("kind", ["one-hot", "sparse"])
def test_a_pipeline_is_read(kind):
    table, labels = mixed_table(4)
    checked_graph(
        make_pipeline(preparation(kind), cat(cat_features=None)).fit(table, labels), table
    )


@pytest.mark.parametrize("form", ["cbm", "json"])
def test_a_file_is_read_on_the_command_line(form, cli):
    table, labels = with_texts(5)
    model = cat().fit(table, np.where(labels, "deny", "grant"))
    model.save_model(name := f"m.{form}", format=form)
    table.to_csv("t.csv", index=False)
    assert answers(name, "t.csv") == model.predict(table).tolist()
    done = cli("verify", name, "--data", "t.csv", "--ignores", "town", "--jobs", 1, "--json")
    assert json.loads(done.out)["verdict"] == "refuted"
    with open(name, "r+b") as file:
        file.truncate(900)
    done = cli("verify", name, "--data", "t.csv", "--ignores", "town")
    assert (done.code, done.err.count("\n")) == (2, 1)
    assert "this model of catboost is damaged" in done.err


def test_what_cannot_be_read_is_named(monkeypatch):
    table, labels = with_texts(6)
    monkeypatch.setattr(limits, "TREE_NODES", 50)
    with pytest.raises(UnreadableModel, match="categories pass the limit of 50 nodes"):
        checked_graph(cat().fit(table, labels), table)
