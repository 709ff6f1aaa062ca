"""Every operator against brute force, with claims just inside and just outside the true extreme."""

from functools import cache
from itertools import product

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from certified import certified
from networks import onnx_model
from scipy.special import expit, logit
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.pipeline import make_pipeline

import rulescope as rs

EVERY = pd.DataFrame(
    product(range(1, 25), range(-10, 11), range(2, 14)), columns=["f1", "f2", "f3"]
)
REAL = {"f1": (1, 24), "f2": (-10, 10), "f3": (2, 13)}
HAIR = 5e-3  # in logits
MIDDLES = {
    "gelu": [("Gelu", ["h"], "m")],
    "softplus": [("Softplus", ["h"], "m")],
    "gate": [("Gemm", ["x", "v", "c"], "g"), ("Sigmoid", ["g"], "s"), ("Mul", ["h", "s"], "m")],
    "ratio": [("MatMul", ["x", "positive"], "d"), ("Div", ["h", "d"], "m")],
    "log and root": [("MatMul", ["x", "positive"], "d"), ("Sqrt", ["d"], "r"), ("Log", ["r"], "m")],
    "layer norm": [("LayerNormalization", ["h", "c"], "n"), ("Relu", ["n"], "m")],
    "softmax": [("Softmax", ["h"], "m", {"axis": 1})],
    "where": [
        ("Gemm", ["x", "v", "c"], "g"),
        ("Greater", ["g", "c"], "t"),
        ("Where", ["t", "h", "c"], "m"),
    ],
}
NAMES = [*MIDDLES, "trees after PCA"]
pytestmark = pytest.mark.usefixtures("only_the_search")


@cache
def model_and_logits(name):
    rng = np.random.default_rng(NAMES.index(name))
    if name not in MIDDLES:
        labels = np.sin(EVERY["f1"] / 3) + EVERY["f2"] * EVERY["f3"] / 40 > rng.normal(
            size=len(EVERY)
        )
        model = make_pipeline(PCA(), GradientBoostingClassifier(n_estimators=12, random_state=0))
        skewed = EVERY["f1"] + EVERY["f2"] > EVERY["f3"]  # so that no axis is a single column
        return model.fit(EVERY[skewed], 1 * labels[skewed]), model.decision_function(EVERY)
    first, second = rng.normal(size=(2, 3, 5)) / 6
    weights = {
        "w": first,
        "b": rng.normal(size=5) - EVERY.mean() @ first,
        "v": second,
        "c": rng.normal(size=5),
        "positive": rng.uniform(0.02, 0.1, (3, 5)) * [[1], [0], [1]],
        "last": rng.normal(size=(5, 1)),
    }
    nodes = [("Gemm", ["x", "w", "b"], "h"), *MIDDLES[name], ("MatMul", ["m", "last"], "y")]
    model = onnx_model(nodes, weights, ["N", 3], ["N", 1])
    model.opset_import[0].version, model.ir_version = 20, 9
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return model, session.run(None, {"x": EVERY.to_numpy("f4")})[0][:, 0].astype(float)


def options_for(name):
    return {"scores": "logit", "jobs": 1} if name in MIDDLES else {"jobs": 1}


@pytest.mark.parametrize("name", NAMES)
def test_a_policy_holds_up_to_its_true_extreme(name):
    model, logits = model_and_logits(name)
    holds = EVERY.eval("f1 > 6 and f2 <= 4").to_numpy()
    for label, edge, inward in ((1, logits[holds].min(), HAIR), (0, logits[holds].max(), -HAIR)):
        for shift, status in ((-inward, "proved"), (inward, "refuted")):
            claim = f'if f1 > 6 and f2 <= 4 then {label} else "any"'
            options = {"threshold": expit(edge + shift), **options_for(name)}
            assert certified(claim, model, implies=True, data=EVERY, **options).status == status


@pytest.mark.parametrize("name", NAMES)
def test_over_the_reals_no_claim_that_a_whole_input_breaks_is_proved(name):
    model, logits = model_and_logits(name)
    for shift, statuses in ((HAIR, {"refuted"}), (-0.1 - np.ptp(logits) / 2, {"proved"})):
        options = {"threshold": expit(logits.min() + shift), **options_for(name)}
        assert certified("true", model, box=REAL, time_limit=60, **options).status in statuses


@pytest.mark.parametrize("name", NAMES)
def test_a_tolerance_holds_up_to_the_largest_change(name):
    model, logits = model_and_logits(name)
    grid = expit(logits).reshape(24, 21, 12)[:8, :8]
    for claim, change in (
        ({"ignores": "f3"}, np.ptp(grid, axis=2).max()),
        ({"increasing": "f1"}, (np.maximum.accumulate(grid, axis=0) - grid).max()),
    ):
        options = {"data": EVERY, "assume": "f1 <= 8 and f2 <= -3", **claim, **options_for(name)}
        assert certified(model, tolerance=change + 1e-3, **options).status == "proved"
        assert (
            change < 1e-3
            or certified(model, tolerance=change - 1e-3, **options).status == "refuted"
        )


@pytest.mark.parametrize("name", NAMES)
def test_reasons_hold_and_changes_are_the_least(name):
    model, logits = model_and_logits(name)
    threshold = expit(np.quantile(logits, 0.4) + 1e-3)
    classes, rows = logits >= logit(threshold), [700, 3333, 5000]
    found = rs.why(model, EVERY, row=np.add(rows, 1), threshold=threshold, **options_for(name))
    for at, each in zip(rows, found.rows, strict=True):
        assert each.verdict == "proved"
        covered = rs.predict(each.reason, EVERY)["prediction"].to_numpy(bool)
        assert (classes[covered] == classes[at]).all()
        fewest = (EVERY[classes != classes[at]] != EVERY.iloc[at]).sum(axis=1).min()
        assert (each.change_verdict, len(each.change)) == ("least", fewest)
