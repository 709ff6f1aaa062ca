"""Each operator reaches the checker through the export, and no change proves a false claim."""

import copy
import tempfile
from functools import cache

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from certified import certified
from checker_sums import Evaluation
from networks import onnx_model
from onnx import numpy_helper
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier

import rulescope as rs
from rulescope.checker.check import check_document
from rulescope.checker.document import Damaged, Unreadable, load
from rulescope.checker.domain import Column
from rulescope.checker.model import values_of
from rulescope.logic.features import Number
from rulescope.models.curves import SHAPES, Curve, Unknown
from rulescope.models.graph import Graph, InputUnits, Step, UnreadableModel
from rulescope.models.onnx.export import export_graph

EVERY = pd.DataFrame(np.ndindex(9, 8, 4), columns=["f1", "f2", "f3"]) + 1
HAIR = 2e-4
PARAMETERS = {
    "elu": (1.6732632423543772,),
    "power": (-0.3,),
    "yeo_johnson": (0.4,),
    "clip": (-np.inf, 0.6),
    "pieces": ((-1.0, 0.0, 0.5, 3.0), (1.0, -1.0, 0.0), (2.0, 1.0, 3.0), (0.0, 3.0, 3.25)),
}
MIDDLES = {
    "gelu": [("Gelu", ["h"], "m")],
    "gate": [("Gemm", ["x", "v", "c"], "g"), ("Tanh", ["g"], "s"), ("Mul", ["h", "s"], "m")],
    "where": [
        ("Gemm", ["x", "v", "c"], "g"),
        ("Greater", ["g", "b"], "t"),
        ("Where", ["t", "h", "c"], "m"),
    ],
}
every_case = pytest.mark.parametrize(
    ("name", "kind"), [(name, kind) for name in MIDDLES for kind in ("policy", "ignores")]
)


def graph_of(curve):
    weights = np.array([[1.0, 0.5]])
    layer = Step(np.array([0]), weights, np.array([0.0, 0.1]), curve, "the step")
    output = Step(np.array([1, 2]), np.array([[1.0], [-2.0]]), np.zeros(1))
    return Graph(InputUnits([Number("x", (-2, 2))]), (layer,), output, (0,))


def read(model):
    column = Column.of({"name": "x", "kind": "number", "range": [-2, 2]})
    return column, values_of(model, [column])[0]["scores"]


@pytest.mark.parametrize("name", [*sorted(SHAPES.keys() - {"unknown"}), "segments"])
def test_the_export_of_each_curve_runs_and_is_read_alike(name):
    segments = Curve.through(np.array([-1.0, 0.3, 1]), np.array([0.0, 2, 1]))
    graph = graph_of(segments if name == "segments" else Curve(name, PARAMETERS.get(name, ())))
    x = np.linspace(*((0.05, 0.95) if name in ("log", "power", "probit") else (-2, 2)), 17)
    expected, model = graph.scores(pd.DataFrame({"x": x})), export_graph(graph)
    onnx.checker.check_model(model)
    if name != "probit":
        session = onnxruntime.InferenceSession(model.SerializeToString())
        assert np.allclose(session.run(None, {"x": x[:, None]})[0], expected, atol=1e-5)
    column, scores = read(model)
    assert np.allclose(Evaluation([column], x[:, None]).of(scores.flat[0]), expected[:, 0])


def test_a_calibrated_model_is_certified_to_rise_without_any_tolerance():
    labels = 1 * (EVERY["f1"] + np.random.default_rng(0).normal(size=len(EVERY)) * 3 > 5)
    trees = HistGradientBoostingClassifier(max_iter=5, monotonic_cst={"f1": 1}, random_state=0)
    model = CalibratedClassifierCV(trees, method="isotonic", cv=2).fit(EVERY, labels)
    assert certified(model, increasing="f1", data=EVERY, jobs=1)


def test_a_function_is_known_by_its_body_and_not_by_its_name():
    model = export_graph(graph_of(Curve("silu")))
    model.functions[0].node[0].op_type = "Tanh"
    assert isinstance(read(model)[1], Unreadable)


def test_a_step_that_can_only_be_run_is_refused_by_name():
    with pytest.raises(UnreadableModel, match="the step rank cannot be read"):
        export_graph(graph_of(Unknown(parameters=("the step rank",))))


def probabilities(model):
    ports = [port.name for port in model.graph.input]
    feed = (
        {"x": EVERY.to_numpy("f4")}
        if ports == ["x"]
        else {p: EVERY[[p]].to_numpy("f8") for p in ports}
    )
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)[-1][:, -1]


def extreme(kind, model):
    """The least threshold or tolerance for which the claim holds."""
    grid = probabilities(model).reshape(9, 8, 4)
    return float(grid[3:].max() if kind == "policy" else np.ptp(grid, axis=2).max())


@cache
def proved(name, kind):
    rng = np.random.default_rng(1)
    weights = {"w": rng.normal(size=(3, 3)) / 3, "v": rng.normal(size=(3, 3)) / 3}
    weights["v"][2, 0] = 0  # so that two copies share the first comparison
    weights |= {"b": -EVERY.mean() @ weights["w"], "last": rng.normal(size=(3, 1)) / 2}
    weights["c"] = -EVERY.mean() @ weights["v"] + weights["b"] * (name == "where")
    nodes = [("Gemm", ["x", "w", "b"], "h"), *MIDDLES[name], ("MatMul", ["m", "last"], "z")]
    model = onnx_model([*nodes, ("Sigmoid", ["z"], "y")], weights, ["N", 3], ["N", 1])
    model.opset_import[0].version, model.ir_version = 20, 9
    level = extreme(kind, model) + HAIR
    with tempfile.TemporaryDirectory() as folder:
        shared = {"data": EVERY, "certificate": f"{folder}/proof.json", "jobs": 1}
        if kind == "policy":
            claim = 'if f1 > 3 then 0 else "any"'
            verdict = rs.verify(claim, model, implies=True, threshold=level, **shared)
        else:
            verdict = rs.verify(model, ignores="f3", tolerance=level, **shared)
        document, saved = load(verdict.certificate), onnx.load(*verdict.certificate_models)
    assert (saved == model) == (name != "where")
    assert check_document(document, [saved])
    return document, saved, level


def is_accepted(document, model):
    try:
        return check_document(document, [model]).accepted
    except Damaged:
        return False


def made_false(name, kind):
    """The certificate for a level that is just too low, with its inequalities made to match."""
    document, model, level = copy.deepcopy(proved(name, kind))
    if kind == "policy":
        document["models"][0]["decision"]["cutoff"] = level - 2 * HAIR
        return document, model
    document["claim"]["tolerance"] = level - 2 * HAIR
    for inequality in document["inequalities"]:
        if abs(inequality["constant"]) == level:
            inequality["constant"] = float(np.copysign(level - 2 * HAIR, inequality["constant"]))
    return document, model


@every_case
def test_no_slopes_prove_a_claim_that_is_false_by_a_hair(name, kind):
    rng = np.random.default_rng(0)
    for size in (0, 1e-3, 0.1, 10):
        document, model = made_false(name, kind)
        for step in (step for step in document["proofs"][0]["steps"] if step[0] == "lines"):
            step[2][1::2] = [2 if size else use for use in step[2][1::2]]
            for slopes in step[3:]:
                slopes[:] = [
                    s + size * rng.normal() if at % 3 else s for at, s in enumerate(slopes)
                ]
        assert "nothing rules out" in check_document(document, [model]).reason


@every_case
def test_a_changed_model_is_accepted_only_if_the_claim_still_holds(name, kind):
    (document, original, level), rng = proved(name, kind), np.random.default_rng(0)
    false_ones = 0
    for size in (1e-2, 1e-2, 0.1, 0.1, 0.1, 0.3, 0.3, 0.3):
        model = copy.deepcopy(original)
        for tensor in model.graph.initializer:
            if (values := numpy_helper.to_array(tensor)).dtype.kind == "f":
                noisy = values * (1 + size * rng.normal(size=values.shape))
                tensor.CopyFrom(numpy_helper.from_array(noisy.astype(values.dtype), tensor.name))
        if extreme(kind, model) > level + 1e-5:
            false_ones += 1
            assert not is_accepted(document, model)
    assert false_ones


def test_a_tie_holds_only_as_the_checker_finds_it():
    document, model, _ = proved("where", "ignores")
    tested = document["tested"]
    assert len({column for _, column in tested}) == len(tested) - 1 == 5
    assert not is_accepted(document | {"tested": tested[:-1]}, model)
    merged = [*tested[:-1], [tested[-1][0], tested[2][1]], tested[-1]]  # it differs in the copies
    assert "no tree tests" in check_document(document | {"tested": merged}, [model]).reason
    ties = [e for e in document["inequalities"] if any(t[1][0] == "sum" for t in e["terms"])]
    for change in (lambda tie: {"constant": 0}, lambda tie: {"terms": tie["terms"][:1]}):
        changed = [e | change(e) if e in ties else e for e in document["inequalities"]]
        assert not is_accepted(document | {"inequalities": changed}, model)
