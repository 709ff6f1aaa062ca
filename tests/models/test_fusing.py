"""Curves and norms of PyTorch and ONNX, whole and in pieces, against the run-times themselves."""

import io
import math

import numpy as np
import onnx
import pandas as pd
import pytest

from rulescope.logic.features import Number
from rulescope.models.onnx.runner import OnnxRunner
from rulescope.models.symbolic.deciding import graph_with

torch = pytest.importorskip("torch")
from rulescope.models.torch.runner import TorchRunner  # noqa: E402

nn, F = torch.nn, torch.nn.functional
FEATURES = [Number(name, (-2.0, 3.0)) for name in "abc"]
ROWS = pd.DataFrame(np.random.default_rng(0).uniform(-2, 3, (500, 3)), columns=list("abc"))
PIECES = ("in pieces", "cubic", "gate", "quick gelu", "its line")
NORM = {"power", "none", "product", "clip"}


def own_layer_norm(h):
    centred = h - h.mean(-1, keepdim=True)
    return centred / torch.sqrt((centred * centred).mean(-1, keepdim=True) + 1e-5)


def attention(h):
    tokens = h.reshape(-1, 2, 2)
    return (torch.softmax(tokens @ tokens.transpose(1, 2), -1) @ tokens).reshape(-1, 4)


# Each has the curves that its graph may hold.
LAYERS = {
    "gelu": (nn.GELU(), {"gelu"}),
    "gelu by tanh": (nn.GELU("tanh"), {"gelu_tanh"}),
    "gelu in pieces": (lambda h: 0.5 * h * (1 + torch.erf(h / math.sqrt(2))), {"gelu"}),
    "gelu by tanh in pieces": (
        lambda h: 0.5 * h * (1 + torch.tanh(0.7978845608 * (h + 0.044715 * h**3))),
        {"gelu_tanh"},
    ),
    "another cubic": (
        lambda h: h * (1 + torch.tanh(0.7978845608 * (h + 0.045 * h**3))),
        {"power", "tanh", "none", "product"},
    ),
    "silu": (nn.SiLU(), {"silu"}),
    "quick gelu": (lambda h: h * torch.sigmoid(1.702 * h), {"silu"}),
    "shifted gate": (lambda h: h * torch.sigmoid(h + 1), {"sigmoid", "none", "product"}),
    "mish": (nn.Mish(), {"mish"}),
    "elu": (nn.ELU(0.7), {"elu"}),
    "selu": (nn.SELU(), {"elu"}),
    "celu": (nn.CELU(0.5), {"elu"}),
    "softplus": (nn.Softplus(2), {"softplus"}),
    "softplus in pieces": (lambda h: torch.log1p(torch.exp(h)), {"softplus"}),
    "log sigmoid": (nn.LogSigmoid(), {"softplus", "sigmoid", "log"}),
    "sigmoid in pieces": (lambda h: 1 / (1 + torch.exp(-h)), {"sigmoid"}),
    "hard sigmoid": (nn.Hardsigmoid(), {"clip"}),
    "hard swish": (nn.Hardswish(), {"pieces"}),
    "hard swish in pieces": (lambda h: h * F.hardsigmoid(h), {"pieces"}),
    "prelu": (nn.PReLU(), {"relu"}),
    "softsign": (nn.Softsign(), {"relu", "power", "none", "product"}),
    "softplus with its line": (
        lambda h: torch.where(2 * h > 20, h, F.softplus(2 * h) / 2),
        {"softplus"},
    ),
    "glu": (lambda h: F.glu(h).repeat(1, 2), {"sigmoid", "none", "product"}),
    "roots": (
        lambda h: torch.sqrt(h + 20) + torch.rsqrt(h + 20) + torch.log(h + 20),
        {"power", "log"},
    ),
    "ratio": (lambda h: h / (20 + h.flip(1)), {"power", "none", "product"}),
    "layer norm": (nn.LayerNorm(4), NORM),
    "layer norm in pieces": (own_layer_norm, NORM),
    "rms norm": (lambda h: h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + 1e-6), NORM),
    "attention": (attention, {"none", "product", "power", "sigmoid"}),
}


class Network(nn.Module):
    def __init__(self, middle):
        super().__init__()
        torch.manual_seed(0)
        self.first, self.middle, self.last = nn.Linear(3, 4), middle, nn.Linear(4, 1)

    def forward(self, x):
        return self.last(self.middle(3 * self.first(x)))


def exported(module, opset):
    file = io.BytesIO()
    shapes = {"input_names": ["x"], "dynamic_axes": {"x": {0: "rows"}}}
    torch.onnx.export(module, torch.zeros(1, 3), file, opset_version=opset, dynamo=False, **shapes)
    return OnnxRunner(onnx.load_from_string(file.getvalue()))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "opset"),
    # Opset 13 has few of them whole. None is the module itself, which is the slowest to read.
    [(name, n) for name in LAYERS for n in (13, 20, None) if n or not name.endswith(PIECES)],
)
def test_a_layer_is_read_as_its_curves_within_its_rounding(name, opset):
    middle, curves = LAYERS[name]
    module = Network(middle).eval()
    runner = TorchRunner(module) if opset is None else exported(module, opset)
    reading = runner.read(FEATURES)
    assert isinstance(reading.scores, list), reading.scores
    graph = graph_with(reading.builder, reading.scores, (0,))
    found = {layer.function.name for layer in graph.layers}
    assert found == curves if "norm" in name else found <= curves
    error = abs(graph.scores(ROWS) - runner.run(ROWS).numbers).max()
    assert error <= min(graph.rounding[0], 1e-4)
