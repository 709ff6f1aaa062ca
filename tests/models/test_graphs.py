"""A reader gives the run-time's own scores, or names the step that it does not know."""

from collections import Counter
from dataclasses import replace

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from networks import network_to_onnx, onnx_model, random_mlp
from onnx_graphs import outcome
from opening import bound, graph_of
from scipy.special import softmax
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, KernelPCA
from sklearn.ensemble import StackingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
)

import rulescope as rs
from rulescope.logic.features import Number
from rulescope.models.graph import UnreadableModel
from rulescope.models.network import Network
from rulescope.models.onnx import operators
from rulescope.models.symbolic import nonlinear

pytestmark = pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
RNG = np.random.default_rng(0)
ROWS = RNG.normal(size=(200, 4)).astype(np.float32)
LABELS = np.digitize(ROWS[:, 0] + ROWS[:, 1] * ROWS[:, 2], [-0.4, 0.4])
TABLE = pd.DataFrame(
    {
        "age": RNG.integers(18, 80, 200).astype(np.float32),
        "debt": np.where(ROWS[:, 3] > 1, np.nan, ROWS[:, 0]),
        "job": pd.Series(RNG.choice(["cook", "clerk", "none"], 200), dtype=object),
        "zone": RNG.integers(3, size=200) * 10,
    }
)


@pytest.mark.parametrize("start", range(0, 400, 100))
def test_generated_graphs_are_refused_or_equal_to_onnxruntime(start):
    outcomes = {seed: outcome(seed) for seed in range(start, start + 100)}
    assert [seed for seed, found in outcomes.items() if found == "MISMATCH"] == []
    counts = Counter(outcomes.values())
    assert min(counts["equal"], counts["refused"]) > 15


def test_generated_graphs_catch_a_faulty_reader(monkeypatch):
    monkeypatch.setattr(nonlinear, "leaky_relu", lambda x, _: nonlinear.activation(x, "relu"))
    assert "MISMATCH" in map(outcome, range(200))


def test_a_graph_that_differs_from_the_run_time_is_not_trusted(monkeypatch):
    model = network_to_onnx(random_mlp(RNG, [4, 5, 1], "relu"))
    graph_of(model, ROWS)
    leaky = operators.Operator(lambda call: nonlinear.leaky_relu(call.x, 0.001))
    monkeypatch.setitem(operators.OPERATORS, "Relu", leaky)
    with pytest.raises(UnreadableModel, match="'a0' does not give the model's own outputs"):
        graph_of(model, ROWS)


def test_linear_steps_are_folded_into_one_layer():
    sizes = {"mean": 4, "spread": 4, "w": (3, 4), "b": 3, "g": 3, "m": 3, "v": (3, 3)}
    nodes = [
        ("Sub", ["x", "mean"], "centred"),
        ("Div", ["centred", "spread"], "scaled"),
        ("Gemm", ["scaled", "w", "b"], "z", {"transB": 1, "alpha": 0.5}),
        ("BatchNormalization", ["z", "g", "b", "m", "g"], "normal"),
        ("Tanh", ["normal"], "a"),
        ("MatMul", ["a", "v"], "logits"),
        ("Softmax", ["logits"], "y"),
    ]
    weights = {name: RNG.uniform(0.5, 2, size) for name, size in sizes.items()}
    network = Network.of(graph_of(onnx_model(nodes, weights, ["N", 4], ["N", 3]), ROWS))
    assert [layer.activation for layer in network.layers] == ["tanh", "none"]


@pytest.mark.parametrize(
    ("middle", "message"),
    [
        ([("Hardmax", ["z"], "h")], r"'h' \(Hardmax\) cannot be read"),
        ([("Softplus", ["z"], "a"), ("Sin", ["a"], "h")], r"'a' \(Softplus\)"),
        ([("Mul", ["z", "z"], "h")], r"\(Mul\)"),
        ([("Div", ["w1", "z"], "h")], r"\(Div\)"),
        ([("Softmax", ["z"], "h")], r"\(Softmax\) is not a ReLU"),
        ([("Relu", ["z"], "a"), ("Add", ["a", "z"], "h")], "across an activation"),
    ],
)
def test_the_first_unreadable_step_is_named(middle, message):
    nodes = [("Add", ["x", "w1"], "z"), *middle, ("MatMul", ["h", "w2"], "y")]
    model = onnx_model(nodes, {"w1": np.ones(4), "w2": [[1], [-1], [2], [1]]}, ["N", 4], ["N", 1])
    with pytest.raises(UnreadableModel, match=message):
        Network.of(graph_of(model, ROWS, scores="logit"))


def test_a_transform_in_the_middle_of_a_graph_counts():
    inner = [("a", LogisticRegression()), ("b", LogisticRegression(C=0.1))]
    stack = StackingClassifier(inner).fit(ROWS[:, :1], ROWS[:, 0] > 1)
    graph = graph_of(
        to_onnx(stack.fit(ROWS[:, :1], 1 * (ROWS[:, 0] > 1)), ROWS[:1, :1]), ROWS[:, :1]
    )
    assert [layer.function.name for layer in graph.layers] == ["sigmoid", "sigmoid"]


@pytest.mark.parametrize("exported", [False, True])
def test_an_imputer_is_not_the_identity(exported):
    model = make_pipeline(SimpleImputer(missing_values=0), LogisticRegression()).fit(ROWS, LABELS)
    if exported:
        model = to_onnx(model.set_params(simpleimputer__missing_values=np.nan), ROWS[:1])
        (marker,) = [a for a in model.graph.node[0].attribute if a.name == "replaced_value_float"]
        marker.f = 0
    model = bound(model, ROWS).model
    if exported:
        zeros = pd.DataFrame(np.eye(4), columns=[feature.name for feature in model.features])
        scores = softmax(model.graph(model.features).scores(zeros), axis=1)
        assert scores == pytest.approx(model.outputs(zeros).scores, abs=1e-5)
    else:
        with pytest.raises(UnreadableModel, match="replaces the number 0"):
            model.graph(model.features)
    assert model.graph([replace(feature, range=(1, 2)) for feature in model.features])


@pytest.mark.parametrize("exported", [False, True])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "steps",
    [
        lambda: [StandardScaler(), MLPClassifier((5, 4), max_iter=30, random_state=0)],
        lambda: [
            MinMaxScaler(),
            PCA(3),
            MLPClassifier((5,), "logistic", max_iter=30, random_state=0),
        ],
        lambda: [
            make_column_transformer((StandardScaler(), [2, 0]), remainder="passthrough"),
            LogisticRegression(),
        ],
        lambda: [
            make_union(RobustScaler(), SelectKBest(k=2)),
            GridSearchCV(LogisticRegression(), {"C": [1]}),
        ],
    ],
)
def test_scikit_learn_pipelines_of_numbers(steps, classes, exported):
    pipeline = make_pipeline(*steps()).fit(ROWS, np.array(list("cab"))[LABELS % classes])
    graph = graph_of(to_onnx(pipeline, ROWS[:1]) if exported else pipeline, ROWS)
    assert len(Network.of(graph).layers) == len(getattr(pipeline[-1], "coefs_", [0]))


@pytest.mark.parametrize("exported", [False, True])
@pytest.mark.parametrize(
    "encoder", [OneHotEncoder(), OneHotEncoder(drop="first"), OrdinalEncoder()]
)
def test_scikit_learn_pipelines_with_categories_and_gaps(encoder, exported):
    numbers = make_pipeline(SimpleImputer(add_indicator=not exported), MinMaxScaler(clip=True))
    columns = make_column_transformer((numbers, ["age", "debt"]), (encoder, ["job", "zone"]))
    pipeline = make_pipeline(columns, MLPClassifier((6,), max_iter=50, random_state=0))
    pipeline.fit(TABLE, LABELS)
    graph = graph_of(to_onnx(pipeline, TABLE[:1]) if exported else pipeline, TABLE)
    assert graph.inputs.size == 1 + 2 + 3 + 3


class Doubling(Pipeline):
    def predict(self, rows):
        return super().predict(2 * rows)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (make_pipeline(KernelPCA(2), RidgeClassifier()), "KernelPCA"),
        (KNeighborsClassifier(), "KNeighborsClassifier"),
        (Doubling([("last", LogisticRegression())]), "Doubling"),
    ],
)
def test_an_unknown_estimator_is_named(model, name):
    box = {f"f{n}": (-0.01, 0.01) for n in range(1, 5)}
    verdict = rs.verify("f1 > 9", model.fit(ROWS, 1 * (ROWS[:, 0] > 1)), box=box)
    assert (verdict.status, name in verdict.reason) == ("unknown", True)


def test_public_exports(shared):
    paths = [*(shared / "onnx").glob("*.onnx"), *shared.glob("tabular/*/model_torch.onnx")]
    assert paths
    for path in paths:
        session = onnxruntime.InferenceSession(path)
        (port,) = session.get_inputs()
        row = RNG.normal(size=[s if isinstance(s, int) else 1 for s in port.shape]).astype("f4")
        binding = bound(path, row.reshape(1, -1), scores="logit")
        graph = binding.model.graph([Number(f.name, (-5, 5)) for f in binding.model.features])
        read, run = (
            graph.scores(binding.rows.frame)[0],
            session.run(None, {port.name: row})[0].ravel(),
        )
        run = np.append(0, run) if len(run) == 1 else run
        assert read - read[0] == pytest.approx(run - run[0], rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("name", ["adult", "car", "splice"])
def test_public_pipelines_with_text(shared, name):
    table = pd.read_csv(shared / "tabular" / name / "test.csv")
    assert len(graph_of(shared / "tabular" / name / "model.onnx", table.iloc[:, :-1]).layers) == 2
