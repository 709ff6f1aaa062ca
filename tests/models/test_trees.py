"""The trees of scikit-learn and ONNX decide as their run-times do, to the last bit of each cut."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from forests import (
    NUMBERS,
    checked_graph,
    checked_reading,
    checked_regressor,
    mixed_table,
    preparation,
)
from onnx_graphs import outcome
from skl2onnx import to_onnx
from sklearn import ensemble, tree
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from rulescope.core import limits
from rulescope.logic.features import Number
from rulescope.models.graph import UnreadableModel
from rulescope.models.symbolic import linear, nonlinear
from rulescope.models.symbolic.builder import Builder
from rulescope.models.symbolic.deciding import graph_of
from rulescope.models.symbolic.elements import Lookup, compared
from rulescope.models.symbolic.inputs import input_tensor
from rulescope.models.symbolic.splits import Split
from rulescope.models.symbolic.tensor import sum_of_trees
from rulescope.models.symbolic.trees import Tree

FEW = {"n_estimators": 5, "max_depth": 4, "random_state": 0}
ESTIMATORS = [
    tree.DecisionTreeClassifier(max_depth=5, random_state=0),
    tree.ExtraTreeClassifier(max_depth=5, random_state=0),
    ensemble.RandomForestClassifier(**FEW),
    ensemble.ExtraTreesClassifier(**FEW),
    ensemble.GradientBoostingClassifier(**FEW),
    ensemble.HistGradientBoostingClassifier(max_iter=5),
    tree.DecisionTreeRegressor(max_depth=5, random_state=0),
    tree.ExtraTreeRegressor(max_depth=5, random_state=0),
    ensemble.RandomForestRegressor(**FEW),
    ensemble.ExtraTreesRegressor(**FEW),
    ensemble.GradientBoostingRegressor(loss="huber", **FEW),
    ensemble.HistGradientBoostingRegressor(max_iter=5, loss="poisson"),
]


def name_of(estimator):
    return type(estimator).__name__


def check(model, table, *, classifies=True):
    return (checked_graph if classifies else checked_regressor)(model, table)


@pytest.mark.parametrize(("kind", "classes"), [("one-hot", 2), ("ordinal", 3), (None, 2)])
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name_of)
def test_an_estimator_is_read_alone_and_in_a_pipeline(estimator, kind, classes):
    table, labels = mixed_table(classes, classes)
    if name_of(estimator).startswith("Gradient") and kind != "one-hot":  # it takes no gaps
        labels, table = labels[table.notna().all(axis=1)], table.dropna()
    if kind is None and not name_of(estimator).startswith("Hist"):
        table = table[NUMBERS]
    model = make_pipeline(preparation(kind), clone(estimator)) if kind else clone(estimator)
    graph = check(model.fit(table, labels), table, classifies=is_classifier(estimator))
    assert graph is None or not graph.layers


@pytest.mark.parametrize("settings", [{"loss": "exponential"}, {"init": "zero"}])
def test_gradient_boosting_is_read_with_its_other_settings(settings):
    table, labels = mixed_table(0)
    model = ensemble.GradientBoostingClassifier(**FEW, **settings)
    checked_graph(make_pipeline(preparation("sparse"), model).fit(table, labels), table)


def test_tied_votes_give_the_first_class():
    table, labels = mixed_table(1)
    forest = ensemble.RandomForestClassifier(6, random_state=0).fit(table[NUMBERS], labels)
    model, features, rows = checked_reading(forest, table[NUMBERS])
    graph = model.graph(features)
    assert (graph.scores(rows)[:, 1] == 0).sum() > 50
    assert np.array_equal(graph.predict(rows), model.predict(rows))


def test_what_cannot_be_read_is_named(monkeypatch):
    table, labels = mixed_table(0)
    numbers = table[NUMBERS].fillna(0).astype(float)
    model = ensemble.GradientBoostingClassifier(init=LogisticRegression(max_iter=999), **FEW)
    with pytest.raises(UnreadableModel, match=r"GradientBoostingClassifier .* given as init"):
        checked_graph(model.fit(numbers, labels), numbers)
    monkeypatch.setattr(limits, "TREE_NODES", 10)
    with pytest.raises(UnreadableModel, match="limit of 10 nodes"):
        checked_graph(model.set_params(init=None).fit(numbers, labels), numbers)


def test_several_sums_become_one_forest_before_the_layers():
    builder = Builder([Number("a", (-2, 2)), Number("b", (-2, 2))])
    x = input_tensor(builder, range(2), np.float64)

    def stump(at, low, high):
        values = np.array([[0.0], [low], [high]])
        only = Tree([Split(at, (0.5,), False), None, None], [1], [2], values)
        return sum_of_trees(builder, x.flat, [only], [0.25], np.float64).flat[0]

    early = nonlinear.activation(x, "relu").flat[0]
    first, _, second, third = stump(0, 1, 2), stump(1, 9, 8), stump(1, -3, 4), stump(0, 5, 7)
    mixed = linear.dense(x.holding([early, first, second], (1, 3)), np.ones((3, 1)))
    late = nonlinear.activation(mixed, "relu").flat[0]
    answer = compared(late, third, or_equal=False)
    graph = graph_of(builder, Lookup(answer.key, answer.values.astype(int)))
    assert (graph.forest.outputs, len(graph.forest.tests), len(graph.layers)) == (3, 2, 2)
    rows = pd.DataFrame({"a": [-1, 0.5, 2], "b": [0.5, 1, 2]})
    assert graph.scores(rows)[:, 1].tolist() == [-5.25, 0.75, 1.25]


@pytest.mark.parametrize("start", range(0, 600, 200))
def test_generated_tree_operators_are_refused_or_equal_to_onnxruntime(start):
    outcomes = {seed: outcome(seed, with_trees=True) for seed in range(start, start + 200)}
    assert [seed for seed, found in outcomes.items() if found == "MISMATCH"] == []
    counts = Counter(outcomes.values())
    assert min(counts["equal"], counts["refused"]) > 30


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("estimator", ESTIMATORS[:-1:2], ids=name_of)
def test_an_exported_pipeline_is_read(estimator, classes):
    table, labels = mixed_table(classes, classes)
    table = table.astype(dict.fromkeys(NUMBERS, np.float32))
    table["job"] = table["job"].astype(object).fillna("none")
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS), (OneHotEncoder(), ["job"])
    )
    pipeline = make_pipeline(columns, clone(estimator)).fit(table, labels)
    check(to_onnx(pipeline, table[:1]), table, classifies=is_classifier(estimator))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_an_exported_booster_is_read(library, classes):
    tools, module = pytest.importorskip("onnxmltools"), pytest.importorskip(library)
    table, labels = mixed_table(classes, classes)
    rows = table.assign(job=table["job"].cat.codes + 1).to_numpy(np.float32)
    types = [("x", tools.convert.common.data_types.FloatTensorType([None, 5]))]
    if library == "xgboost":
        model = module.XGBClassifier(n_jobs=1, **FEW).fit(rows, labels)
    else:
        model = module.LGBMClassifier(n_jobs=1, verbose=-1, min_data_per_group=5, **FEW)
        model.fit(rows, labels, categorical_feature=[4])
    exported = getattr(tools, f"convert_{library}")(model, initial_types=types)
    assert not checked_graph(exported, rows).layers
    checked_graph(exported, rows, **({"threshold": 0.6} if classes == 2 else {}))
