import warnings

import numpy as np
import pandas as pd
import pytest
from opening import answers, bound, graph_of

import rulescope as rs
from rulescope.logic.features import Boolean, Category, Number
from rulescope.models.graph import UnreadableModel

torch = pytest.importorskip("torch")
nn, functional = torch.nn, torch.nn.functional
ANY_SIZE = torch.export.Dim.DYNAMIC
RNG = np.random.default_rng(0)
ROWS = RNG.normal(size=(200, 4))
POSITIVE = (ROWS[:, 0] > ROWS[:, 1]).astype(int).tolist()
TABLE = pd.DataFrame({"a": ROWS[:, 0], "kind": RNG.integers(4, size=200), "b": ROWS[:, 1]})


class Forward(nn.Module):
    """A module from a function of itself and its input."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, x):
        return self.function(self, x)


def ending_in(function):
    return Forward(lambda _, x: function(x[:, 0] - x[:, 1], x[:, [1, 0]]))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda z, pair: z, "as a logit"),
        (lambda z, pair: z.sigmoid().clamp(1e-6, 1 - 1e-6), "as a probability"),
        (lambda z, pair: z.sigmoid_().detach()[:, None].double(), "as a probability"),
        (lambda z, pair: 1 - (-z).sigmoid(), "as a probability"),
        (lambda z, pair: pair.softmax(1)[:, 1].contiguous(), "as a probability"),
        (lambda z, pair: pair.log_softmax(1), "as 2 scores"),
        (lambda z, pair: pair.argmax(1).float(), "as labels"),
        (lambda z, pair: z > 0, "as labels"),
        (lambda z, pair: z.sigmoid() if z.sum().item() < 1e9 else z, "as a probability"),
    ],
)
def test_the_last_operators_say_what_the_output_is(function, words):
    assert answers(ending_in(function), ROWS) == POSITIVE
    assert words in bound(ending_in(function), ROWS).model.how_read()


@pytest.mark.parametrize(
    "function",
    [
        lambda z, pair: 1 / (1 + (-z).exp()),
        lambda z, pair: (2 * pair)[:, 1],
        lambda z, pair: (pair @ torch.eye(2))[:, 1] / 2 + 0.1,
        lambda z, pair: z.sigmoid().mul_(100),
        lambda z, pair: (2 * pair).sigmoid(),
    ],
)
def test_an_output_that_the_structure_does_not_settle_is_asked_about(function):
    with pytest.raises(rs.ModelError, match="--scores"):
        answers(ending_in(function), ROWS)


def test_a_module_runs_in_eval_mode_and_keeps_its_own():
    module = nn.Sequential(nn.Dropout(0.9), ending_in(lambda z, pair: z))
    assert answers(module, ROWS) == POSITIVE
    graph_of(module, ROWS)
    assert module.training


def test_nothing_in_forward_or_in_a_hook_is_skipped():
    def forward(self, x):
        x = x.clone()
        x[:, 0] *= 3
        with torch.no_grad():
            x = x + self.norm(self.first(x)).detach().relu_()
        image = functional.leaky_relu(self.conv(x.view(x.size(0), 1, 4)), 0.2)
        pooled = (
            functional.max_pool1d(image, 2, 1).mean(1) - functional.avg_pool1d(image, 2, 1)[:, 0]
        )
        return self.last(pooled).softmax(-1)

    parts = {"first": nn.Linear(4, 4), "norm": nn.BatchNorm1d(4), "last": nn.Linear(3, 3)}
    module = Forward(forward, conv=nn.Conv1d(1, 2, 3, padding=1), **parts)
    module.norm.running_mean += 1
    module.last.register_forward_hook(lambda _, inputs, z: -9 * z)
    module.register_forward_pre_hook(lambda _, inputs: inputs[0].flip(1))
    graph, rows = graph_of(module, ROWS), pd.DataFrame(ROWS, columns=["f1", "f2", "f3", "f4"])
    expected = module.eval()(torch.tensor(ROWS).float())
    assert torch.tensor(graph.scores(rows)).softmax(1) == pytest.approx(expected.detach(), abs=1e-4)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda self, x: self.soft(x), "'softplus'.*Softplus.*jump"),
        (lambda self, x: x.cumprod(1), "'cumprod'"),
        (lambda self, x: functional.dropout(x, 1e-9), "random"),
        (lambda self, x: x if x.max() < 1e9 else -x, "cannot be exported"),
        (lambda self, x: torch.tensor(x.tolist()), "cannot be"),
    ],
)
def test_what_cannot_be_read_is_named(function, message, capfd):
    with pytest.raises(UnreadableModel, match=message):
        graph_of(Forward(function, soft=nn.Softplus(threshold=2)), ROWS)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "lookup",
    [
        lambda self, codes: self.table(codes),
        lambda self, codes: self.table.weight[codes],
        lambda self, codes: functional.one_hot(codes, 4).float() @ self.table.weight,
    ],
)
def test_a_column_that_is_looked_up_is_a_category(lookup):
    module = Forward(
        lambda self, x: lookup(self, x[:, 1].long()) + x[:, [0, 2]], table=nn.Embedding(4, 2)
    )
    kinds = [type(feature) for feature in graph_of(module, TABLE).inputs.features]
    assert kinds == [Number, Category, Number]


class TwoTensors(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.last = nn.Embedding(4, 2), nn.Linear(4, 2)

    def forward(self, numbers, categories):
        return self.last(torch.cat([numbers, self.table(categories[:, 0])], 1))


class CategoriesFirst(TwoTensors):
    def forward(self, x_cat, x_cont):
        return super().forward(x_cont, x_cat)


class OptionalNumbers(TwoTensors):
    def forward(self, x_cat, x_cont=None):
        return super().forward(x_cont, x_cat)


class MisleadingName(TwoTensors):
    def forward(self, locations, kinds):
        return super().forward(locations, kinds)


class Unnamed(TwoTensors):
    def forward(self, u, v):
        return super().forward(v, u)


@pytest.mark.parametrize(
    "kind", [TwoTensors, CategoriesFirst, OptionalNumbers, MisleadingName, Unnamed]
)
def test_numbers_and_categories_go_to_their_own_arguments(kind, tmp_path):
    module, tensors = (
        kind(),
        (torch.tensor(ROWS[:, :2]).float(), torch.tensor(TABLE[["kind"]].to_numpy())),
    )
    expected = TwoTensors.forward(module, *tensors).argmax(1).tolist()
    TABLE.astype(float).to_csv(tmp_path / "t.csv", index=False)
    words = TABLE.assign(kind=pd.Categorical.from_codes(TABLE["kind"], ["z", "y", "x", "w"]))
    assert answers(module, tmp_path / "t.csv", categorical="kind") == expected
    assert answers(module, words) == expected
    graph_of(module, words)


def test_two_arguments_need_a_column_of_categories():
    with pytest.raises(rs.ModelError, match="--categorical"):
        answers(TwoTensors(), TABLE)


def test_a_boolean_column_may_be_declared_a_category():
    module, flags = TwoTensors(), TABLE.assign(kind=TABLE["kind"] > 1)
    expected = answers(module, flags.astype(float), categorical="kind")
    assert answers(module, flags, categorical="kind") == expected


def exported(module, example, path):
    with warnings.catch_warnings(action="ignore"):  # about the older of the two exporters
        torch.onnx.export(module, (example,), path, dynamo=False)
    return path


def test_a_boolean_column_may_be_looked_up(tmp_path):
    module = Forward(
        lambda self, x: self.table(x[:, 1].long()) + x[:, [0, 2]], table=nn.Embedding(2, 2)
    )
    flags = TABLE.assign(kind=TABLE["kind"] > 1)
    rows = torch.tensor(flags.to_numpy(np.float32))
    flags.to_csv(tmp_path / "t.csv", index=False)
    for model in (module, exported(module, rows[:1], tmp_path / "m.onnx")):
        assert answers(model, tmp_path / "t.csv") == module(rows).argmax(1).tolist()
        assert graph_of(model, flags).inputs.features[1] == Boolean("kind")


def test_integers_with_offsets_into_one_embedding_are_categories(tmp_path):
    module = Forward(
        lambda self, x: self.table(x + torch.tensor([0, 4])).sum(1), table=nn.Embedding(8, 2)
    )
    codes = np.random.default_rng(0).integers(4, size=(50, 2))
    rows = torch.tensor(codes)
    for model in (module, exported(module, rows[:1], tmp_path / "m.onnx")):
        assert answers(model, codes) == module(rows).argmax(1).tolist()
        assert [type(each) for each in graph_of(model, codes).inputs.features] == [Category] * 2


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "convert",
    [
        lambda module, rows: torch.jit.script(module),
        lambda module, rows: torch.jit.trace(module, rows),
        lambda module, rows: torch.jit.freeze(torch.jit.script(module)),
        lambda module, rows: torch.export.export(module, (rows,), dynamic_shapes=[{0: ANY_SIZE}]),
    ],
    ids=["scripted", "traced", "frozen", "exported"],
)
def test_a_compiled_module_is_run_and_read(convert):
    module = nn.Sequential(nn.Linear(4, 5), nn.ReLU(), nn.Linear(5, 3)).eval()
    rows = torch.tensor(ROWS).float()
    compiled = convert(module, rows)
    assert answers(compiled, ROWS) == module(rows).argmax(1).tolist()
    assert len(graph_of(compiled, ROWS).layers) == 1


def test_a_sum_may_scale_its_second_term():
    module = Forward(lambda _, x: torch.sub(x[:, :2], x[:, 2:], alpha=3).add(1, alpha=2))
    assert not graph_of(module, ROWS).layers


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_an_export_with_a_tensor_of_codes_gets_the_declared_columns_there(tmp_path):
    module, tensors = (
        TwoTensors(),
        (torch.tensor(ROWS[:, :2]).float(), torch.tensor(TABLE[["kind"]].to_numpy())),
    )
    axes = {"input_names": ["n", "c"], "dynamic_axes": {"n": [0], "c": [0]}, "dynamo": False}
    torch.onnx.export(module, tensors, path := tmp_path / "m.onnx", **axes)
    assert answers(path, TABLE, categorical=["kind"]) == module(*tensors).argmax(1).tolist()
    graph_of(path, TABLE, categorical=["kind"])
