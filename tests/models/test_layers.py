import numpy as np
import onnxruntime
import pytest
from networks import network_to_onnx, onnx_model, random_mlp
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from rulescope.api.inputs.boolean_models import boolean_model
from rulescope.models import onnx_runner
from rulescope.models.layers import UnreadableLayer
from rulescope.models.options import ModelOptions
from rulescope.models.points import frame_of
from rulescope.neural import mlp

pytestmark = pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
RNG = np.random.default_rng(0)
ROWS = RNG.integers(2, size=(200, 4)).astype(np.float32)
LABELS = (ROWS[:, 0] + ROWS[:, 1] * ROWS[:, 2]).astype(int)


def layers_of(source):
    """The network as read, after checking that it gives the model's classes off the cube too."""
    model = boolean_model(source, ModelOptions())
    rows = np.random.default_rng(1).normal(size=(100, len(model.features)))
    network = model.layers(frame_of(rows > 0, model.features))
    assert (
        network.scores(rows).argmax(axis=1) == model.predict(frame_of(rows, model.features))
    ).all()
    return network


def test_scaling_and_batch_normalisation_are_folded():
    sizes = {"mean": 4, "spread": 4, "w": (3, 4), "b": 3, "g": 3, "m": 3, "v": (3, 2)}
    weights = {name: RNG.uniform(0.5, 2, size) for name, size in sizes.items()}
    model = onnx_model(
        [
            ("Sub", ["x", "mean"], "centred"),
            ("Div", ["centred", "spread"], "scaled"),
            ("Flatten", ["scaled"], "flat"),
            ("Gemm", ["flat", "w", "b"], "z", {"transB": 1, "alpha": 0.5}),
            ("BatchNormalization", ["z", "g", "b", "m", "g"], "normal"),
            ("Tanh", ["normal"], "a"),
            ("MatMul", ["a", "v"], "logits"),
            ("Softmax", ["logits"], "y"),
        ],
        weights,
        ["N", 4],
        ["N", 2],
    )
    assert [layer.activation for layer in layers_of(model).layers] == ["tanh", "none"]


@pytest.mark.parametrize("as_onnx", [False, True])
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
    ],
)
def test_scikit_learn(steps, classes, as_onnx):
    pipeline = make_pipeline(*steps()).fit(ROWS, np.array(list("cab"))[LABELS % classes])
    network = layers_of(to_onnx(pipeline, ROWS[:1]) if as_onnx else pipeline)
    assert len(network.layers) == len(getattr(pipeline[-1], "coefs_", [0]))


def test_pytorch():
    torch = pytest.importorskip("torch")
    nn = torch.nn
    torch.manual_seed(0)

    class Custom(nn.Module):
        def __init__(self, finish):
            super().__init__()
            self.first, self.norm, self.last = nn.Linear(4, 5), nn.BatchNorm1d(5), nn.Linear(5, 1)
            self.register_buffer("mean", torch.rand(4))
            self.finish = finish

        def forward(self, x):
            hidden = self.norm(self.first((x.view(x.size(0), -1) - self.mean) / 2)).relu()
            return self.finish(self.last(hidden), x)

    stack = nn.Sequential(
        nn.Linear(4, 6), nn.Tanh(), nn.Dropout(), nn.Linear(6, 3), nn.LogSoftmax(1)
    )
    assert len(layers_of(stack).layers) == 2
    assert len(layers_of(nn.Linear(4, 2)).layers) == 1
    assert len(layers_of(Custom(lambda z, x: torch.sigmoid(z).squeeze(1))).layers) == 2
    for module, message in [
        (nn.Sequential(nn.Linear(4, 4), nn.GELU(), nn.Linear(4, 2)), "GELU"),
        (Custom(lambda z, x: z * z), "mul"),
        (Custom(lambda z, x: z + x[:, :1]), "across an activation"),
    ]:
        with pytest.raises(UnreadableLayer, match=message):
            layers_of(module)


@pytest.mark.parametrize(
    ("middle", "message"),
    [
        ([("Softplus", ["z"], "h")], r"'h' \(Softplus\)"),
        ([("Mul", ["z", "z"], "h")], r"\(Mul\)"),
        ([("Div", ["w1", "z"], "h")], r"\(Div\)"),
        ([("Relu", ["z"], "a"), ("Add", ["a", "z"], "h")], "across an activation"),
    ],
)
def test_an_unreadable_onnx_layer_is_named(middle, message):
    nodes = [("Add", ["x", "w1"], "z"), *middle, ("MatMul", ["h", "w2"], "y")]
    with pytest.raises(UnreadableLayer, match=message):
        layers_of(onnx_model(nodes, {"w1": np.ones(4), "w2": np.ones((4, 1))}, ["N", 4], ["N", 1]))


@pytest.mark.parametrize(
    "steps", [[PolynomialFeatures(), LogisticRegression()], [DecisionTreeClassifier()]]
)
def test_an_unreadable_step_is_named(steps):
    with pytest.raises(UnreadableLayer, match=type(steps[0]).__name__):
        layers_of(make_pipeline(*steps).fit(ROWS, LABELS))


def test_misread_layers_are_not_trusted(monkeypatch):
    network = random_mlp(RNG, [4, 5, 1], "relu")
    model = network_to_onnx(network)
    network.layers[-1].weights[:] *= 1.05
    monkeypatch.setattr(onnx_runner, "read_onnx_layers", lambda *_: network)
    with pytest.raises(UnreadableLayer, match="own outputs"):
        layers_of(model)


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "tanh"])
def test_gradients_equal_finite_differences(activation):
    network, labels = random_mlp(RNG, [4, 3, 3, 1], activation), 1.0 * (LABELS > 0)

    def loss():
        logits = network.outputs(ROWS)[:, 0]
        return (np.logaddexp(0, logits) - labels * logits).mean()

    for layer, slopes in zip(
        network.layers, mlp.gradients(network.layers, ROWS, labels), strict=True
    ):
        for values, slope in zip((layer.weights, layer.bias), slopes, strict=True):
            for at in np.ndindex(values.shape):
                before = loss()
                values[at] += 1e-7
                assert (loss() - before) / 1e-7 == pytest.approx(slope[at], abs=1e-4)
                values[at] -= 1e-7


def test_public_exports(shared):
    paths = [*(shared / "onnx").glob("*.onnx"), *shared.glob("tabular/*/model_torch.onnx")]
    assert paths
    for path in paths:
        session, network = onnxruntime.InferenceSession(path), layers_of(path)
        (port,) = session.get_inputs()
        row = RNG.normal(size=[s if isinstance(s, int) else 1 for s in port.shape]).astype("f4")
        expected = session.run(None, {port.name: row})[0].ravel()
        assert network.outputs(row.reshape(1, -1))[0] == pytest.approx(expected, rel=1e-3, abs=1e-3)
