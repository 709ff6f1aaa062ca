"""Functions as users write them for a FunctionTransformer, against what they really compute."""

from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy import asarray
from scipy import special, stats
from sklearn.preprocessing import FunctionTransformer

from rulescope.logic.features import Category, Number
from rulescope.models.curves import Unknown
from rulescope.models.graph import UnreadableModel
from rulescope.models.sklearn.functions import traced
from rulescope.models.symbolic.builder import Builder
from rulescope.models.symbolic.curving import filled
from rulescope.models.symbolic.deciding import graph_with
from rulescope.models.symbolic.elements import Lookup, Scaled

FEATURES = {
    "a": Number("a", (0.0, 20.0)),
    "b": Number("b", (1.0, 9.0)),
    "c": Number("c", (-5.0, 5.0)),
    "gap": Number("gap", (0.0, 8.0), or_missing=True),
    "word": Category("word", ("own", "rent", "Rent")),
    "count": Number("count", (0, 6), whole=True),
}
_RNG, GAP = np.random.default_rng(0), -77.0
ROWS = pd.DataFrame(
    {
        name: np.append(_RNG.uniform(*f.range, 200), _RNG.integers(f.range[0], f.range[1] + 1, 200))
        for name, f in list(FEATURES.items())[:4]
    }
).assign(
    gap=lambda X: X["gap"].mask(_RNG.random(400) < 0.2),
    count=1.0 * _RNG.integers(7, size=400),
    word=pd.Categorical(_RNG.choice(FEATURES["word"].values, 400)),
)


def helper(top, bottom):
    return np.asarray(top) / np.asarray(bottom, dtype=float)


def with_columns(X):
    X = X.copy()
    X["ratio"] = X["a"] / X["b"]
    X["log"] = np.log1p(X.a)
    X["one"] = 1
    X[["a", "b"]] *= 2
    X.loc[X["c"] < 0, "c"] = 0
    X.insert(0, "none", X["gap"].isna().astype(int))
    X.fillna({"gap": 3}, inplace=True)
    del X["word"]
    return X


def in_place(X):
    import numpy

    X = numpy.array(X, dtype=float)
    X[:, 0] = numpy.sqrt(X[:, 0])
    X[:, 1] /= X[:, 0] + 1
    X[X < -1] = -1
    view = X[:, 2]
    view += 5
    return X


def from_nothing(X):
    out = pd.DataFrame(index=X.index) if isinstance(X, pd.DataFrame) else None
    for name in X.columns[:3]:
        out[f"{name}²"] = X[name] ** 2
    return out


def into_zeros(X):
    out = np.zeros((X.shape[0], 2))
    out[:, 0] = X[:, 0] > X[:, 1]
    return out


def hiding(X):
    with suppress(Exception):
        X = X - X.mean()
    return X


ON_ARRAYS = [
    in_place,
    into_zeros,
    lambda X: np.log1p(X[:, :2]),
    lambda X: np.sign(X) * np.log1p(np.abs(X)),
    lambda X: np.c_[X, X[:, 0] / X[:, 1], X[:, 2] > 0],
    lambda X: np.column_stack([np.log10(X[:, 1]), np.exp(-X[:, 2]), np.cbrt(X[:, 2])]),
    lambda X: np.hstack([X[:, [0]] * X[:, 1:], np.maximum(X[:, :1], X[:, 2:])]),
    lambda X: np.clip(np.log1p(np.sqrt(X[:, 0])), 0.5, 1.5).reshape(-1, 1),
    lambda X: np.where(X > 2, np.log(X), X / 3),
    lambda X: np.where((X[:, 0] > 4) & ~(X[:, 1] <= 3), X[:, 2], 1.0)[:, None],
    lambda X: (
        np.array([np.sin(X[:, 0] * 2 * np.pi / 12), np.floor(X[:, 0] / 3), X[:, 1].round()]).T
    ),
    lambda X: np.c_[asarray(X).sum(axis=1), X.max(axis=1), X @ [1, 2, 3], X - [1, 2, 3]],
    lambda X: np.c_[np.digitize(X[:, 0], [2, 7]), np.select([X[:, 2] < 0, X[:, 2] < 2], [1, 5])],
    lambda X: (X.astype(np.float32) / 10 >= 0.3).astype(float),
    partial(np.power, 2.0),
]
ON_FRAMES = [
    with_columns,
    from_nothing,
    lambda X: np.c_[np.where(X.gap.isna(), 0, X.gap / X.b), X.gap * X.gap, np.fmax(X.gap, 2)],
    lambda X: np.c_[pd.cut(X["a"], [-1, 3, 9, 99], labels=False), special.boxcox1p(X["a"], 0.3)],
    lambda X: X.select_dtypes("number").assign(r=X.apply(lambda row: row["a"] / row.b, axis=1)),
    lambda X: np.log1p(X[["a", "gap"]]),
    lambda X: X.drop(columns="word").assign(r=lambda d: d.gap / d.b, s=X["a"] - X["gap"]),
    lambda X: (X["gap"] / X["b"]).replace([np.inf, -np.inf], np.nan).fillna(0).to_frame(),
    lambda X: pd.concat(
        [X[["a"]].clip(upper=7), X["gap"].fillna(X["b"]), X["gap"].notna()], axis=1
    ),
    lambda X: pd.DataFrame({"r": helper(X["a"], X["b"]), "w": X["word"] == "own"}, index=X.index),
    lambda X: X[["a", "c"]].div(X["b"], axis=0).values,
    lambda X: X.iloc[:, :4].clip(lower=pd.Series({"c": -1, "b": 2, "a": 3, "gap": 1}), axis=1),
    lambda X: X[["a", "gap"]].sum(axis=1).to_numpy()[:, None],
    lambda X: X["word"].str.lower().map({"own": 1.0, "rent": 3.0}).mul(X["a"]).to_frame(),
    lambda X: np.c_[X["word"].isin(["own"]), X["a"].between(2, 5), X["gap"] > 3, X["gap"] != 3],
    lambda X: np.c_[X["gap"].where(X["gap"] < 4, 9), X["a"].replace(0, np.nan).fillna(4)],
    lambda X: np.nan_to_num(X[["gap", "c"]].apply(np.tanh), nan=2),
]
REFUSED = [
    (lambda X: X - X.mean(), "mean of a column"),
    (lambda X: X.fillna(X.median()), "median"),
    (lambda X: X / np.max(X, axis=0), "max of a column"),
    (lambda X: X.rank(), "rank"),
    (lambda X: X / len(X), "len"),
    (lambda X: X / X.shape[0], "number or the labels of its rows"),
    (lambda X: X - X.iloc[0], "picks rows"),
    (lambda X: X.iloc[:5000], "picks rows"),
    (lambda X: X.values[::-1], "picks rows"),
    (lambda X: X[X["a"] > -1], "picks rows"),
    (lambda X: X["a"].values[:, None] - X["a"].values, "rows"),
    (lambda X: pd.concat([X, pd.DataFrame(X.values)], axis=1), "realigns rows"),
    (lambda X: X if (X > -9).all(axis=1).iloc[0] else -X, "picks rows"),
    (lambda X: X.apply(lambda c: c if c > 0 else -c), "branches on a value"),
    (hiding, "mean of a column"),
]


def read(function, names, *, as_frame=True, **settings):
    """Return the graph of a function's outputs with GAP for NaN, and their real values."""
    rows = ROWS[names].astype({"word": object} if "word" in names else {})
    step, builder = FunctionTransformer(function, **settings), Builder([FEATURES[n] for n in names])
    inputs = [
        Lookup(at, np.array(FEATURES[n].values, object)) if n == "word" else Scaled(at, np.asarray)
        for at, n in enumerate(names)
    ]
    given = rows if as_frame else rows.to_numpy(copy=True)
    elements = traced(step.fit(given), inputs, builder)
    graph = graph_with(builder, [filled(builder, each, GAP) for each in elements], ())
    with np.errstate(all="ignore"):
        return graph, np.nan_to_num(np.asarray(step.transform(given), float), nan=GAP), elements


def is_unknown(graph):
    return any(isinstance(layer.function, Unknown) for layer in graph.layers)


@pytest.mark.parametrize("at", range(len(ON_ARRAYS) + len(ON_FRAMES)))
def test_a_function_is_read_as_it_computes(at):
    as_frame = at >= len(ON_ARRAYS)
    names = list(FEATURES)[: 5 if as_frame else 3]
    graph, real, elements = read([*ON_ARRAYS, *ON_FRAMES][at], names, as_frame=as_frame)
    assert not is_unknown(graph)
    assert graph.scores(ROWS) == pytest.approx(real, rel=1e-12, abs=1e-9)
    for element, values in zip(elements, real.T, strict=True):
        if isinstance(element, Scaled):
            exact = element.exact(ROWS[names[element.column]].to_numpy()).astype(float)
            assert np.nan_to_num(exact, nan=GAP) == pytest.approx(values, rel=1e-14)
            rises = np.diff(exact[ROWS[names[element.column]].dropna().sort_values().index])
            assert not (element.is_monotone and (rises > 0).any() and (rises < 0).any())


def test_its_keywords_are_passed_on():
    graph, real, _ = read(np.clip, ["a", "c"], kw_args={"a_min": 1, "a_max": 4}, validate=True)
    assert graph.scores(ROWS) == pytest.approx(real)


@pytest.mark.parametrize("names", [["a"], ["a", "b"]])
@pytest.mark.parametrize(("function", "cause"), REFUSED)
def test_what_looks_across_rows_or_branches_is_refused(function, cause, names):
    with pytest.raises(UnreadableModel, match=cause):
        read(function, names)


def test_a_division_that_may_be_by_zero_is_refused():
    with pytest.raises(UnreadableModel, match="reciprocal of a value from 0 to 20"):
        read(lambda X: (X["b"] / X["a"]).replace(np.inf, 0).to_frame(), ["a", "b"])


def test_an_unknown_function_of_each_value_is_unknown_and_any_other_is_named():
    for function in (lambda X: X % 3, lambda X: X.map(lambda v: 1 if v > 2 else v)):
        graph, real, _ = read(function, ["a", "gap"])
        assert is_unknown(graph)
        assert graph.scores(ROWS) == pytest.approx(real)
    with pytest.raises(UnreadableModel, match="code that cannot be followed"):
        read(stats.norm.cdf, ["a", "b"])
    with pytest.raises(UnreadableModel, match="arctan2 of several columns"):
        read(lambda X: np.arctan2(X["a"], X["b"]), ["a", "b"])


@pytest.mark.parametrize(
    "function",
    [
        lambda X: (X["a"] / X["count"]).replace([np.inf, -np.inf], np.nan).fillna(0),
        lambda X: (X["gap"] / X["count"].replace(0, np.nan)).fillna(-1),
        lambda X: X["c"] / X["count"].replace(0, 1),
        lambda X: np.divide(X.c.values, n := X["count"].values, np.zeros_like(n), where=n != 0),
        lambda X: np.where(X["count"] > 0, X["c"] / X["count"], 7),
        lambda X: np.where(X["count"] == 0, 0, np.log(X["count"])),
        lambda X: np.nan_to_num(X["c"] / X["count"], posinf=9, neginf=-9, nan=2) + X["a"],
        lambda X: np.log1p(X["a"] / X["count"]).clip(upper=2).fillna(0),
    ],
)
def test_a_whole_divisor_may_be_zero_if_the_function_guards_it(function):
    graph, real, _ = read(function, ["a", "c", "gap", "count"])
    assert not is_unknown(graph)
    assert graph.scores(ROWS)[:, 0] == pytest.approx(real)
    with pytest.raises(UnreadableModel, match="inf or NaN where 'count' is 0"):
        read(lambda X: X["a"] / X["count"], ["a", "count"])
