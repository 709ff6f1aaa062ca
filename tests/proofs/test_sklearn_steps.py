"""scikit-learn's steps against brute force, with claims on both sides of the true extreme."""

import warnings
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from opening import bound
from sklearn import ensemble as e
from sklearn import linear_model as lm
from sklearn import preprocessing as p
from sklearn.base import BaseEstimator, TransformerMixin, is_regressor
from sklearn.calibration import CalibratedClassifierCV as Calibrated
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier

import rulescope as rs
from rulescope.logic.features import Number
from rulescope.models.graph import UnreadableModel
from rulescope.models.options import ModelOptions
from rulescope.models.sklearn.runner import EstimatorRunner

pytestmark = [
    pytest.mark.filterwarnings("ignore:::sklearn"),
    pytest.mark.usefixtures("only_the_search"),
]
EVERY = pd.DataFrame(
    product([*range(1, 13), np.nan], range(-4, 7), range(6)), columns=["a", "b", "c"], dtype=float
)
FULL = EVERY.dropna().reset_index(drop=True)
HAIR = 2e-3  # of the spread of the model's scores


class Wavy(TransformerMixin, BaseEstimator):
    """Has no reader."""

    def __init__(self, phase=0.0):
        self.phase = phase

    def fit(self, rows, _=None):
        self.n_features_in_ = rows.shape[1]
        return self

    def transform(self, rows):
        return np.nan_to_num(np.sin(np.asarray(rows) + self.phase), nan=2)


class Centred(Wavy):
    def transform(self, rows):
        return np.asarray(rows) - np.asarray(rows).mean()


def linear(*steps):
    return make_pipeline(*steps, lm.LogisticRegression())


def boosted(*steps):
    return make_pipeline(*steps, e.HistGradientBoostingClassifier(max_iter=6, max_depth=3))


def tree(kind=DecisionTreeClassifier):
    return kind(max_depth=3, random_state=0)


def members():
    forest = e.RandomForestClassifier(3, max_depth=3, random_state=0)
    return [("linear", linear(p.StandardScaler())), ("tree", tree()), ("forest", forest)]


def regressors():
    return [("ridge", lm.Ridge()), ("tree", tree(DecisionTreeRegressor))]


def on_column(step, name="a"):
    return make_column_transformer((step, [name]), remainder="passthrough")


def quantiles(output="uniform"):
    return p.QuantileTransformer(n_quantiles=40, output_distribution=output)


def target(**options):
    return TransformedTargetRegressor(lm.Ridge(), **options)


# A name says if the model takes gaps, or has three classes.
MODELS = {
    "Yeo-Johnson, gaps": linear(p.PowerTransformer(), SimpleImputer(add_indicator=True)),
    "Yeo-Johnson, trees, gaps": boosted(p.PowerTransformer()),
    "Box-Cox, gaps": linear(on_column(p.PowerTransformer("box-cox")), SimpleImputer()),
    "quantiles, gaps": linear(quantiles(), SimpleImputer()),
    "normal quantiles of filled gaps": linear(
        SimpleImputer(strategy="median"), p.StandardScaler(), quantiles("normal")
    ).set_output(transform="pandas"),
    "quantiles, trees, gaps": boosted(p.RobustScaler(), quantiles("normal")),
    "quantiles after PCA": linear(PCA(2), quantiles()),
    "bins": linear(p.StandardScaler(), p.KBinsDiscretizer(4)),
    "ordinal bins, trees": boosted(p.KBinsDiscretizer(5, encode="ordinal", dtype=np.float32)),
    "dense bins, trees": boosted(p.KBinsDiscretizer(3, encode="onehot-dense", strategy="kmeans")),
    "sparse bins, calibrated XGBoost": Calibrated(
        make_pipeline(p.KBinsDiscretizer(3), XGBClassifier(n_estimators=3, n_jobs=1)), cv=2
    ),
    "flags": linear(p.Binarizer(threshold=3)),
    "splines": linear(p.SplineTransformer(4, include_bias=False)),
    "splines on tied knots": linear(p.SplineTransformer(6, 2, knots="quantile")),
    "level splines": linear(p.SplineTransformer(4, 0, extrapolation="continue")),
    **{
        f"{kind} splines": linear(
            p.SplineTransformer(
                knots=np.outer([1, 2, 3, 4], [1, 1, 1]), degree=2, extrapolation=kind
            )
        )
        for kind in ("continue", "linear", "periodic")
    },
    "splines, trees, gaps": boosted(on_column(p.SplineTransformer(3, handle_missing="zeros"))),
    "polynomial": linear(p.StandardScaler(), p.PolynomialFeatures(3)),
    "polynomial, trees": boosted(p.PolynomialFeatures(interaction_only=True)),
    **{f"{norm} norm": linear(p.Normalizer(norm)) for norm in ("l1", "l2", "max")},
    "norm that may be 0": linear(make_column_transformer((p.Normalizer(), ["b", "c"]))),
    "clipping, gaps": linear(p.MinMaxScaler((-1, 2), clip=True), SimpleImputer()),
    "clipping, trees, gaps": boosted(p.MinMaxScaler(clip=True)),
    "unread step, gaps": linear(on_column(make_pipeline(p.MinMaxScaler(), Wavy(1)))),
    "unread step, trees": boosted(on_column(Wavy())),
    **{
        f"{method} calibration{words}": Calibrated(inner, method=method, cv=2, ensemble=folds)
        for method in ("isotonic", "sigmoid", "temperature")
        for words, inner, folds in (
            ("", linear(), True),
            (" of a tree", tree(), False),
            (", three classes", linear(), True),
        )
    },
    "soft voting": e.VotingClassifier(members(), voting="soft", weights=[2, 1, 0.5]),
    "soft voting, three classes": e.VotingClassifier(
        [("log loss", lm.SGDClassifier("log_loss", alpha=1, random_state=0)), *members()],
        voting="soft",
    ),
    "hard voting": e.VotingClassifier(members()),
    "hard voting, three classes": e.VotingClassifier(members(), weights=[2, 1, 1]),
    "stacking": e.StackingClassifier([("ridge", lm.RidgeClassifier()), *members()], cv=2),
    "stacked labels, three classes": e.StackingClassifier(members(), stack_method="predict", cv=2),
    "stacking into trees": e.StackingClassifier(members(), tree(), passthrough=True, cv=2),
    "bagging, gaps": e.BaggingClassifier(tree(), 4, max_features=2, random_state=0),
    "bagging of few rows, three classes": e.BaggingClassifier(
        None, 6, max_samples=4, random_state=0
    ),
    "bagged lines": e.BaggingClassifier(linear(), 3, bootstrap_features=True, random_state=0),
    "bagged votes": e.BaggingClassifier(lm.RidgeClassifier(), 4, max_samples=30, random_state=0),
    "AdaBoost": e.AdaBoostClassifier(n_estimators=12, random_state=0),
    "AdaBoost, three classes": e.AdaBoostClassifier(tree(), n_estimators=5, random_state=0),
    "AdaBoost of lines": e.AdaBoostClassifier(lm.RidgeClassifier(), n_estimators=4, random_state=0),
    "voting regressor": e.VotingRegressor(regressors(), weights=[1, 3]),
    "stacking regressor": e.StackingRegressor(regressors(), passthrough=True, cv=2),
    "bagging regressor": e.BaggingRegressor(tree(DecisionTreeRegressor), 4, random_state=0),
    "bagged regressions": e.BaggingRegressor(lm.Ridge(), 3, max_features=2, random_state=0),
    "median of trees": e.AdaBoostRegressor(n_estimators=6, random_state=0),
    "median of lines": e.AdaBoostRegressor(lm.Ridge(), n_estimators=4, random_state=0),
    "Poisson": lm.PoissonRegressor(),
    "gamma": lm.GammaRegressor(),
    "Tweedie without a link": lm.TweedieRegressor(),
    "Poisson boosting, gaps": e.HistGradientBoostingRegressor("poisson", max_iter=5),
    "log target": target(func=np.log1p, inverse_func=np.expm1),
    "Box-Cox target": target(transformer=p.PowerTransformer("box-cox")),
    "Yeo-Johnson target": target(transformer=make_pipeline(p.RobustScaler(), p.PowerTransformer())),
    "quantile target": target(transformer=quantiles()),
    "normal quantile target": target(transformer=quantiles("normal")),
}


def fit(model, every=FULL, classes=2):
    """Train on part of the inputs, in which the column c is mostly 0, and so ties."""
    rng = np.random.default_rng(0)
    inside = every.query("not a > 11 and b > -4")
    rows = inside.sample(300, replace=True, weights=1 + 9 * (inside.c == 0), random_state=0)
    score = np.log(rows.a.fillna(20)) + rows.b * (rows.c - 1) / 8 + rng.normal(size=300) / 2
    labels = np.digitize(score, np.quantile(score, np.arange(1, classes) / classes))
    with warnings.catch_warnings(action="ignore"):
        return model.fit(rows, np.exp(score / 2) if is_regressor(model) else labels)


@cache
def fitted(name):
    every = EVERY if "gaps" in name else FULL
    return fit(MODELS[name], every, 3 if "three" in name else 2), every


def scores_of(model, rows):
    return model.predict(rows)[:, None] if is_regressor(model) else model.predict_proba(rows)


@pytest.mark.parametrize("name", [name for name in MODELS if not name.startswith("hard")])
def test_a_policy_holds_up_to_its_true_extreme(name):
    model, every = fitted(name)
    scores, opened = scores_of(model, every), bound(model, every)
    graph = opened.model.graph(opened.model.features, "raw")
    np.testing.assert_allclose(graph.scores(every), scores, rtol=1e-6, atol=1e-6)
    if "three" in name:
        return
    least = scores[every.eval("a > 3 and b <= 2 and c <= 3"), -1].min()
    claim = 'if a > 3 and b <= 2 and c <= 3 then 1 else "any"'
    options = {
        "data": every,
        "jobs": 1,
        "time_limit": 10,
        **({"scores": "value"} if is_regressor(model) else {}),
    }
    for shift, status in ((-HAIR, "proved"), (HAIR, "refuted")):
        if (threshold := least + shift * np.ptp(scores[:, -1])) > 0:
            found = rs.verify(claim, model, implies=True, threshold=threshold, **options)
            assert found.status == status


@pytest.mark.parametrize("name", [name for name in MODELS if "three" in name or "hard" in name])
def test_a_class_holds_up_to_its_true_edge(name):
    model, every = fitted(name)
    labels, level = model.predict(every), every.eval("a + b * 2")
    holds = every.c >= 3
    label = labels[level.where(holds).idxmax()]
    edge = level[holds & (labels != label)].max()
    for relation, status in ((">", "proved"), (">=", "refuted")):
        claim = f'if c >= 3 and a + 2 * b {relation} {edge} then {label} else "any"'
        assert (
            rs.verify(claim, model, implies=True, data=every, jobs=1, time_limit=10).status
            == status
        )


@pytest.mark.parametrize("output", ["uniform", "normal"])
@pytest.mark.parametrize(("dtype", "first"), [(np.float64, p.StandardScaler()), (np.float32, None)])
def test_tied_quantiles_jump_at_the_very_floats_of_the_run_time(output, dtype, first):
    every = (FULL / 10).astype(dtype)
    model = linear(first, quantiles(output)).fit(every, FULL.a + FULL.c > 8)
    beside = [np.nextafter(every, dtype(way)) for way in (-9, 9)]
    rows = pd.concat([every, *beside, every + dtype(1e-8), every - dtype(1e-8)])
    rows = rows.clip(every.min(), every.max(), axis=1).astype(dtype)
    opened = bound(model, every, scores="logit").model
    read = opened.graph(opened.features, "raw").scores(rows.astype(float))[:, 0]
    np.testing.assert_allclose(read, model.decision_function(rows), atol=1e-3)


@pytest.mark.parametrize(("options", "edge"), [({}, 7), ({"threshold": 0.5}, 3)])
def test_a_calibrated_probability_that_stays_at_the_threshold(options, edge):
    rows = pd.DataFrame({"a": [1.5, 2, 2.5, 3, 4, 6, 7, 8, 9]})
    labels = [0, 0, 0, 1, 0, 1, 0, 1, 1]
    inner = FrozenEstimator(lm.LogisticRegression().fit(rows, labels))
    model = Calibrated(inner, method="isotonic", cv=2).fit(rows, labels)
    assert (model.predict_proba(rows[3:7]) == 0.5).all()
    for shift, status in ((-1e-4, "proved"), (1e-4, "refuted")):
        for claim in (f"if a < {edge + shift} then 0", f"if a > {edge - shift} then 1"):
            found = rs.verify(f'{claim} else "any"', model, data=rows, implies=True, **options)
            assert found.status == status


@pytest.mark.parametrize(
    "step",
    [
        p.PowerTransformer(),
        quantiles("normal"),
        p.KBinsDiscretizer(3, encode="onehot-dense", strategy="uniform"),
        p.SplineTransformer(3),
        p.PolynomialFeatures(),
        p.Binarizer(threshold=0.5),
        p.Normalizer(),
        p.MaxAbsScaler(clip=True),
    ],
    ids=lambda step: type(step).__name__,
)
def test_steps_on_frames_after_encoders_and_flags(step):
    rows = EVERY.assign(b=EVERY.b > 2, c=EVERY.c.map(dict(enumerate("uvwxy"))))
    encoders = make_column_transformer(
        (p.TargetEncoder(), ["c"]),
        (p.OneHotEncoder(sparse_output=False, max_categories=3), ["c"]),
        (MissingIndicator(features="all"), ["a"]),
        (make_pipeline(p.OrdinalEncoder(), on_column(Wavy(), 0)), ["b"]),
        (SimpleImputer(), ["a"]),
    )
    framed = p.StandardScaler().set_output(transform="pandas")
    model = linear(encoders, framed, step).fit(rows, EVERY.eval("a + b + c > 9"))
    opened = bound(model, rows)
    read = opened.model.graph(opened.model.features, "raw").scores(opened.rows.frame)
    np.testing.assert_allclose(read, model.predict_proba(rows), atol=1e-7)


def test_an_unread_step_blocks_only_claims_that_rest_on_its_values():
    rows = FULL.assign(a=FULL.a + 0.5)
    model = fit(linear(on_column(Wavy())), rows)
    options = {"data": rows, "jobs": 1, "time_limit": 0.5}
    assert model[-1].coef_[0, 1] > 0
    assert rs.verify(model, increasing="b", **options | {"time_limit": 30}).status == "proved"
    assert rs.verify(model, increasing="a", **options).status != "proved"


def test_two_unread_steps_of_one_name_are_not_taken_for_the_same():
    def unread(phase):
        model = fit(linear(on_column(Wavy())), rows)
        model[0].transformers_[0][1].phase = phase
        opened = bound(model, rows).model
        return opened.graph(opened.features).layers[0].function

    rows = FULL.assign(a=FULL.a + 0.5)
    assert unread(0) != unread(3)


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (Wavy(), "Wavy cannot be read: rulescope does not know it"),
        (on_column(Centred()), "depend on the other rows"),
        (p.KBinsDiscretizer(3), "it is given NaN where 'a' is missing"),
        (on_column(p.PowerTransformer("box-cox")), "only positive values, and may get -1"),
        (p.SplineTransformer(3, 1, extrapolation="linear", handle_missing="zeros"), "wrong knots"),
    ],
)
def test_what_cannot_be_read_is_named(step, cause):
    features = [Number(name, (-1, 9), or_missing=True) for name in FULL]
    with pytest.raises(UnreadableModel, match=cause):
        EstimatorRunner(fit(linear(step)), ModelOptions()).read(features)
