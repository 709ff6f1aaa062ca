"""Every kind of booster against brute force, with claims just inside and outside the extreme."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import rulescope as rs

xgboost, lightgbm, catboost, glassbox = map(
    pytest.importorskip, ["xgboost", "lightgbm", "catboost", "interpret.glassbox"]
)

EVERY = pd.DataFrame(
    product(range(1, 13), [*range(-4, 5), np.nan], "abcde", "wxyz"),
    columns=["f1", "f2", "job", "town"],
).astype({"job": "category", "town": "category"})
NUMBERS = pd.DataFrame(product(range(1, 13), range(-4, 6), range(2, 9)), columns=["f1", "f2", "f3"])
HAIR = 2e-3
XGB = {"n_estimators": 6, "max_depth": 3, "n_jobs": 1, "enable_categorical": True}
LGBM = {"n_estimators": 6, "num_leaves": 6, "n_jobs": 1, "verbose": -1, "learning_rate": 0.3}
CAT = {"depth": 4, "verbose": 0, "thread_count": 1, "allow_writing_files": False}
CAT |= {"cat_features": ["job", "town"], "model_size_reg": 0, "learning_rate": 0.1}
EBM = {"interactions": [(0, 1), (2, 3)], "max_rounds": 15, "outer_bags": 1, "n_jobs": 1}
EBM |= {"smoothing_rounds": 3, "interaction_smoothing_rounds": 3, "learning_rate": 0.3}


def with_ratios(rows):
    return rows.assign(
        f1=np.log1p(rows["f1"]), f2=rows["f2"].clip(-2, 3), share=rows["f1"] / rows["f3"]
    )


CLASSIFIERS = {
    "CatBoost": lambda: catboost.CatBoostClassifier(200, **CAT),
    "CatBoost by depth": lambda: catboost.CatBoostClassifier(6, grow_policy="Depthwise", **CAT),
    "explainable": lambda: glassbox.ExplainableBoostingClassifier(**EBM),
    "linear trees": lambda: lightgbm.LGBMClassifier(linear_tree=True, **LGBM),
    "XGBoost after PCA": lambda: make_pipeline(PCA(), xgboost.XGBClassifier(**XGB)),
    "LightGBM after ratios": lambda: make_pipeline(
        FunctionTransformer(with_ratios), lightgbm.LGBMClassifier(**LGBM)
    ),
    "CatBoost after ratios": lambda: make_pipeline(
        FunctionTransformer(with_ratios),
        catboost.CatBoostClassifier(6, **CAT | {"cat_features": None}),
    ),
}
REGRESSORS = {
    "XGBoost Poisson": lambda: xgboost.XGBRegressor(objective="count:poisson", **XGB),
    "XGBoost gamma": lambda: xgboost.XGBRegressor(objective="reg:gamma", **XGB),
    "LightGBM Tweedie": lambda: lightgbm.LGBMRegressor(objective="tweedie", **LGBM),
    "LightGBM root": lambda: lightgbm.LGBMRegressor(reg_sqrt=True, **LGBM),
    "CatBoost Poisson": lambda: catboost.CatBoostRegressor(6, loss_function="Poisson", **CAT),
    "explainable gamma": lambda: glassbox.ExplainableBoostingRegressor(
        objective="gamma_deviance", **EBM
    ),
}
pytestmark = [
    pytest.mark.usefixtures("only_the_search"),
    pytest.mark.filterwarnings("ignore:Missing values detected"),
]


@cache
def fitted(name):
    """The model, all inputs, and its probability or its value on each."""
    every, rng = NUMBERS if " after " in name else EVERY, np.random.default_rng(0)
    rows = every.sample(500, random_state=0)
    others = rows["f3"] if every is NUMBERS else rows["job"].cat.codes * rows["town"].cat.codes
    signal = np.sin(rows["f1"] / 2) + rows["f2"].fillna(3) * rows["f1"] / 30 + others % 3 - 1
    signal = signal + rng.normal(size=len(rows)) / 2
    if name in REGRESSORS:
        model = REGRESSORS[name]().fit(rows, signal if "root" in name else np.exp(signal / 2))
        return model, every, model.predict(every).astype(float)
    model = CLASSIFIERS[name]().fit(rows, 1 * (signal > 0))
    if name == "CatBoost":  # it combines columns only in long runs
        model.shrink(200, 188)
        model.set_scale_and_bias(10, [0])
    return model, every, model.predict_proba(every)[:, 1].astype(float)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_policy_holds_up_to_its_true_extreme(name):
    model, every, chances = fitted(name)
    logits = logit(chances[every["f1"] > 3])
    for label, edge, inward in ((1, logits.min(), HAIR), (0, logits.max(), -HAIR)):
        for shift, status in ((-inward, "proved"), (inward, "refuted")):
            options = {"data": every, "threshold": expit(edge + shift), "jobs": 1}
            claim = f'if f1 > 3 then {label} else "any"'
            assert rs.verify(claim, model, implies=True, **options).status == status


@pytest.mark.parametrize("name", REGRESSORS)
def test_a_range_holds_up_to_its_true_ends(name):
    model, every, values = fitted(name)
    low, high = values[every["f1"] > 3].min(), values[every["f1"] > 3].max()
    for below, above, status in ((1, 1, "proved"), (-1, 1, "refuted"), (1, -1, "refuted")):
        ends = [float(low - below * HAIR), float(high + above * HAIR)]
        claim = f'target y: number\nif f1 > 3 then in {ends}\nelse "any"'
        assert rs.verify(claim, model, data=every, jobs=1).status == status


@pytest.mark.parametrize("name", [*CLASSIFIERS, *REGRESSORS])
def test_a_tolerance_holds_up_to_the_largest_fall(name):
    model, every, values = fitted(name)
    grid = values.reshape(12, -1)
    fall = (np.maximum.accumulate(grid) - grid).max()
    for shift, status in ((HAIR, "proved"), (-HAIR, "refuted")):
        verdict = rs.verify(model, data=every, increasing="f1", tolerance=fall + shift, jobs=1)
        assert verdict.status == status


@pytest.mark.parametrize(
    "model",
    [
        xgboost.XGBRegressor(objective="reg:tweedie", monotone_constraints=(1, 0, 0), **XGB),
        lightgbm.LGBMRegressor(objective="poisson", monotone_constraints=[1, 0, 0], **LGBM),
    ],
    ids=["XGBoost", "LightGBM"],
)
def test_a_constraint_is_proved_through_a_log_link(model):
    model.fit(NUMBERS, NUMBERS.eval("f1 * (f2 - 1) ** 2 + f3"))
    box = dict.fromkeys(NUMBERS, (-20, 20))
    assert rs.verify(model, box=box, increasing="f1", jobs=1).status == "proved"
    assert rs.verify(model, box=box, increasing="f2", jobs=1).status == "refuted"


@pytest.mark.parametrize("name", ["CatBoost", "explainable", "linear trees"])
def test_reasons_hold_and_changes_are_the_least(name):
    model, every, chances = fitted(name)
    classes, rows, cells = chances > 0.5, [70, 1333], every.fillna({"f2": 99})
    for at, each in zip(rows, rs.why(model, every, row=np.add(rows, 1), jobs=1).rows, strict=True):
        assert each.verdict == "proved"
        covered = rs.predict(each.reason, every)["prediction"].to_numpy(bool)
        assert (classes[covered] == classes[at]).all()
        fewest = (cells[classes != classes[at]] != cells.iloc[at]).sum(axis=1).min()
        assert (each.change_verdict, len(each.change)) == ("least", fewest)


def test_a_difference_between_two_libraries_is_found():
    (first, every, old), (second, _, new) = fitted("CatBoost"), fitted("explainable")
    is_same = (
        pd.Series((old > 0.5) == (new > 0.5))
        .groupby([every["job"], every["town"], every["f1"]])
        .all()
    )
    for agrees, status in ((True, "proved"), (False, "refuted")):
        job, town, f1 = is_same.index[is_same == agrees][0]
        assume = f'job = "{job}" and town = "{town}" and f1 = {f1}'
        assert rs.verify(first, second, data=every, assume=assume, jobs=1).status == status
