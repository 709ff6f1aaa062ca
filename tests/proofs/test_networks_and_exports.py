"""Networks, skl2onnx's exports and traced functions, just inside and outside the true extreme."""

import io
from functools import cache
from itertools import product

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from certified import certified
from networks import onnx_model
from scipy.special import expit, logit
from sklearn import ensemble, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import rulescope as rs

EVERY = pd.DataFrame(product(range(1, 17), range(-6, 7), range(2, 10)), columns=["f1", "f2", "f3"])
SOME = EVERY.sample(400, random_state=0)
SIGNAL = np.sin(SOME["f1"] / 3) + SOME["f2"] * SOME["f3"] / 30
SIGNAL += np.random.default_rng(0).normal(size=len(SOME))
POLICY = "f1 > 7 and f2 <= -1"
HAIR = 2e-3


def linear():
    return LogisticRegression(max_iter=500)


def boosted():
    return ensemble.GradientBoostingClassifier(n_estimators=6, random_state=0)


def members():
    return [
        ("a", linear()),
        ("b", boosted()),
        ("c", DecisionTreeClassifier(max_depth=3, random_state=0)),
    ]


def engineered(X):
    X = X.assign(ratio=X["f1"] / X["f3"], signed=np.sign(X["f2"]) * np.log1p(X["f2"].abs()))
    X["capped"] = np.where(X["f1"] > 9, 12, np.sqrt(X["f1"]))
    return X.drop(columns=["f1", "f2"])


STEPS = {
    "power": preprocessing.PowerTransformer,
    "quantiles": lambda: preprocessing.QuantileTransformer(n_quantiles=12),
    "bins": lambda: preprocessing.KBinsDiscretizer(4, encode="onehot-dense"),
    "polynomial": lambda: make_pipeline(StandardScaler(), preprocessing.PolynomialFeatures()),
    "binary": lambda: preprocessing.Binarizer(threshold=3),
    "unit length": preprocessing.Normalizer,
    "components": PCA,
    "clipped": lambda: preprocessing.MinMaxScaler(clip=True),
    "function": lambda: FunctionTransformer(engineered),
}
ESTIMATORS = {
    **{
        f"{name}, {last.__name__}": lambda step=step, last=last: make_pipeline(step(), last())
        for (name, step), last in product(STEPS.items(), (linear, boosted))
    },
    "sigmoid folds": lambda: CalibratedClassifierCV(linear(), cv=2),
    "isotonic folds": lambda: CalibratedClassifierCV(boosted(), cv=2, method="isotonic"),
    "soft votes": lambda: ensemble.VotingClassifier(
        members(), voting="soft", flatten_transform=False
    ),
    "hard votes": lambda: ensemble.VotingClassifier(members(), flatten_transform=False),
    "stacking": lambda: ensemble.StackingClassifier(members(), cv=2),
    "bagging": lambda: ensemble.BaggingClassifier(members()[2][1], 3, random_state=0),
    "adaboost": lambda: ensemble.AdaBoostClassifier(n_estimators=8, random_state=0),
    "poisson": PoissonRegressor,
}
pytestmark = pytest.mark.usefixtures("only_the_search")
LAYERS = ["SiLU", "Mish", "SELU", "Hardswish", "Hardsigmoid", "GLU", "RMSNorm"]


@cache
def model_and_scores(name):
    """Return a model, its probability or value for every input, and the options that it needs."""
    if name in LAYERS:
        torch = pytest.importorskip("torch")
        torch.manual_seed(0)
        nn = torch.nn
        layer = getattr(nn, name)(*[6] * (name == "RMSNorm"))
        model = nn.Sequential(
            nn.Linear(3, 6), layer, nn.Linear(3 if name == "GLU" else 6, 1)
        ).eval()
        with torch.no_grad():
            logits = model(torch.tensor(EVERY.to_numpy("f4")))[:, 0].double().numpy()
        if name != "RMSNorm":  # a file is quicker to read
            torch.onnx.export(
                model,
                torch.zeros(1, 3),
                file := io.BytesIO(),
                dynamo=False,
                input_names=["x"],
                dynamic_axes={"x": {0: "rows"}},
            )
            model = onnx.load_from_string(file.getvalue())
        return model, expit(logits), {"scores": "logit"}
    if name.startswith("function"):
        model = ESTIMATORS[name]().fit(SOME, 1 * (SIGNAL > 0))
        return model, model.predict_proba(EVERY)[:, 1], {}
    rows, is_value = SOME.to_numpy("f4"), name == "poisson"
    fitted = ESTIMATORS[name]().fit(rows, np.exp(SIGNAL / 2) / 9 if is_value else 1 * (SIGNAL > 0))
    options = None if is_value else {"zipmap": False}
    model = pytest.importorskip("skl2onnx").to_onnx(fitted, rows[:1], options=options)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    scores = session.run(None, {"X": EVERY.to_numpy("f4")})[-1][:, -1].astype(float)
    stated = {"poisson": "value", "hard votes": "probability"}.get(name)
    return model, scores, {"scores": stated} if stated else {}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [*ESTIMATORS, *LAYERS])
def test_a_policy_holds_up_to_its_true_extreme(name):
    model, scores, options = model_and_scores(name)
    own = logit(scores[EVERY.eval(POLICY)].clip(1e-3, 1 - 1e-3))
    # Of its two extremes, the one that is further from being certain.
    label, edge, inward = min((1, own.min(), HAIR), (0, own.max(), -HAIR), key=lambda e: abs(e[1]))
    assert abs(edge) < 6
    for shift, status in ((-inward, "proved"), (inward, "refuted")):
        claim, threshold = f'if {POLICY} then {label} else "any"', expit(edge + shift)
        given = {"data": EVERY, "threshold": threshold, "jobs": 1, **options}
        assert certified(claim, model, implies=True, **given).status == status


@pytest.mark.parametrize("classes", [3, 6])
def test_a_vnnlib_claim_on_a_softmax_holds_up_to_its_true_extreme(classes, tmp_path):
    rng = np.random.default_rng(classes)
    weights = {"w": rng.normal(size=(2, 5)), "v": rng.normal(size=(5, classes))}
    nodes = [("MatMul", ["x", "w"], "h"), ("Tanh", ["h"], "a"), ("MatMul", ["a", "v"], "z")]
    model = onnx_model([*nodes, ("Softmax", ["z"], "y")], weights, ["N", 2], ["N", classes])
    onnx.save(model, tmp_path / "net.onnx")
    grid = np.array(list(product(np.linspace(-1, 1, 201), repeat=2)), "f4")
    (shares,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": grid})
    names = ["X_0", "X_1", *(f"Y_{at}" for at in range(classes))]
    head = "".join(f"(declare-const {name} Real)\n" for name in names)
    head += "".join(f"(assert (>= {x} -1))\n(assert (<= {x} 1))\n" for x in names[:2])
    for value, most in (
        ("Y_1", shares[:, 1].max()),
        ("(- Y_0 Y_2)", (shares[:, 0] - shares[:, 2]).max()),
    ):
        for shift, status in ((HAIR, "proved"), (-HAIR, "refuted")):
            (claim := tmp_path / "a.vnnlib").write_text(
                f"{head}(assert (>= {value} {most + shift:f}))"
            )
            assert rs.verify(tmp_path / "net.onnx", claim, jobs=1, time_limit=30).status == status
