"""Tables for tree ensembles, and a check of a reading on rows beside every cut."""

import numpy as np
import pandas as pd
from opening import bound
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
)

from rulescope.logic.features import Boolean, Category, Number
from rulescope.models.points import to_frame, to_matrix
from rulescope.models.symbolic.checking import Evaluation
from rulescope.models.symbolic.sums import TreeSum

NUMBERS = ["pay", "age", "debt", "member"]


def mixed_table(seed, classes=2, rows=400):
    """A table with gaps, zeros, a Boolean and categories, and labels that depend on all of them."""
    rng = np.random.default_rng(seed)
    jobs = ["vet", "cook", "clerk", "nurse", "pilot"]
    table = pd.DataFrame(
        {
            "pay": np.where(rng.random(rows) < 0.15, np.nan, rng.normal(3, 1000, rows).round(2)),
            "age": rng.integers(18, 80, rows).astype(float),
            "debt": rng.integers(-3, 4, rows) / 10,
            "member": rng.random(rows) < 0.5,
            "job": pd.Categorical.from_codes(rng.integers(-1, 5, rows), jobs),
        }
    )
    score = (
        table["pay"].fillna(rng.choice([-900, 900])) / 1000
        + table["age"] / 30
        + np.where(table["debt"] == 0, 1.5, 2 * table["debt"])
        + table["member"]
        + rng.normal(size=6)[table["job"].cat.codes]
        + rng.normal(size=rows) / 2
    )
    return table, pd.qcut(score, classes, labels=False).to_numpy()


def preparation(kind):
    """A transformer of the mixed table into numbers."""
    scaled = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    numbers, jobs, settings = {
        "one-hot": (scaled, OneHotEncoder(sparse_output=False), {}),
        "ordinal": (make_pipeline(RobustScaler(), MinMaxScaler()), OrdinalEncoder(), {}),
        "sparse": (SimpleImputer(), OneHotEncoder(), {"sparse_threshold": 1}),
    }[kind]
    return make_column_transformer((numbers, NUMBERS), (jobs, ["job"]), **settings)


def domain_of(features, frame):
    """The features with the ranges, categories and gaps of the rows."""

    def spanned(feature):
        column = frame[feature.name]
        gaps = bool(column.isna().any())
        if isinstance(feature, Category):
            return Category(feature.name, tuple(column.dropna().unique()), gaps)
        if isinstance(feature, Boolean):
            return Boolean(feature.name, gaps)
        return Number(feature.name, (column.min(), column.max()), gaps)

    return list(map(spanned, features))


def beside_cuts(tests, features, frame, copies=12):
    """Real rows, and copies with one number at a cut or one float64 below or above it."""
    rng, points = np.random.default_rng(0), to_matrix(frame, features)
    parts = [points]
    for column, cut, _, _ in tests:
        if column < len(features) and isinstance(features[column], Number) and np.isfinite(cut):
            for value in (np.nextafter(cut, -np.inf), cut, np.nextafter(cut, np.inf)):
                parts.append(points[rng.integers(len(points), size=copies)])
                parts[-1][:, column] = value
    return to_frame(np.vstack(parts), features)


def checked_reading(model, table, **options):
    """Hold every score against the library's own, beside every cut. Return the model and domain."""
    binding = bound(model, table, **options)
    model, frame = binding.model, binding.rows.frame
    features = domain_of(model.features, frame)
    reading = model.runner.read(features)
    sums = [layer for layer in reading.builder.layers if isinstance(layer, TreeSum)]
    tests = [test for layer in sums for test in layer.forest.tests]
    assert len(set(tests)) > 3
    rows = beside_cuts(tests, features, frame)
    evaluation = Evaluation(reading.builder, rows)
    witnessed = reading.witness(rows)
    assert witnessed
    for name, elements, values in witnessed:
        evaluation.require_same(name, elements, values)
    return model, features, rows


def checked_graph(model, table, **options):
    """The graph of a checked reading, once it has given the model's classes wherever no two tie."""
    model, features, rows = checked_reading(model, table, **options)
    graph = model.graph(features)
    top = np.sort(graph.scores(rows), axis=1)
    is_clear = top[:, -1] - top[:, -2] > 1e-5
    assert is_clear.mean() > 0.7
    assert np.array_equal(graph.predict(rows)[is_clear], model.predict(rows)[is_clear])
    forest = graph.forest
    inner = np.flatnonzero(forest.test_of >= 0)
    assert (np.minimum(forest.left, forest.right)[inner] > inner).all()
    assert len(set(forest.tests)) == len(forest.tests)
    return graph


def checked_regressor(model, table):
    checked_reading(model, table, scores="logit")
