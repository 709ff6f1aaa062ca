"""Exact trees, explain, C-Net and verify on a box, as a user meets them."""

import json
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from networks import awkward_mlp, network_to_onnx, random_mlp
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rulescope as rs
from rulescope.logic.conditions import all_of, conjuncts
from rulescope.models.network import Layer, Network

SQUARE = {"f1": (-1, 1), "f2": (-1, 1)}


@pytest.fixture(scope="module")
def bank():
    """A pipeline that scales its inputs, and its rows."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.uniform(10, 80, 800), "income": rng.uniform(0, 9e4, 800)})
    labels = np.where((frame["age"] > 25) & (frame["income"] > 3e4), "grant", "deny")
    network = MLPClassifier((6, 4), solver="lbfgs", alpha=0.1, max_iter=2000, random_state=1)
    return make_pipeline(StandardScaler(), network).fit(frame, labels), frame


@pytest.fixture
def files(cli):
    onnx.save(network_to_onnx(awkward_mlp(np.random.default_rng(0), (2, 8, 8, 3))), "net.onnx")
    Path("box.csv").write_text("feature,low,high\nf1,-1,1\nf2,-1,1\n")
    points = np.random.default_rng(1).uniform(-1, 1, (300, 2))
    pd.DataFrame(points, columns=list(SQUARE)).to_csv("rows.csv", index=False)


def spike(height):
    """True only within `height` of (0.3, 0.6), by the sum of the distances."""
    hidden = Layer(
        np.array([[1.0, -1, 0, 0], [0, 0, 1, -1]]), np.array([-3, 3, -6, 6]) / 10, "relu"
    )
    return network_to_onnx(Network((hidden, Layer(-np.ones((4, 1)), np.array([height]), "none"))))


def test_an_exact_tree_speaks_in_the_users_units(bank, tmp_path):
    pipeline, frame = bank
    result = rs.extract(pipeline, frame, method="exact", output=tmp_path / "tree.rules")
    assert result.verdict
    assert result.fidelity == 1
    assert rs.load_rules(tmp_path / "tree.rules") == result.rules
    points = np.random.default_rng(1).uniform(frame.min(), frame.max(), (5000, 2))
    fresh = pd.DataFrame(points, columns=frame.columns)
    assert (result.rules.predict(fresh) == pipeline.predict(fresh)).all()
    sizes = [leaf["rows"] for leaf in result.to_dict()["largest_leaves"]]
    assert sizes == sorted(sizes, reverse=True)
    for leaf in result.to_dict()["largest_leaves"]:
        inside = rs.parse_rules(leaf["if"]).predict(frame) == 1
        assert inside.sum() == leaf["rows"]
        assert set(pipeline.predict(frame[inside])) == {leaf["class"]}


def test_outside_its_box_a_tree_gives_no_prediction(bank):
    rules = rs.extract(bank[0], box={"age": (18, 60), "income": (5e4, 5e4)}, method="exact").rules
    rows = pd.DataFrame({"age": [19, 50, 61, 50], "income": [5e4, 5e4, 5e4, 4e4]})
    with pytest.warns(rs.RulescopeWarning, match="2 of 4 rows lie outside"):
        said = rs.predict(rules, rows)["prediction"]
    assert said[:2].tolist() == ["deny", "grant"]
    assert said[2:].isna().all()
    module = {}
    exec(rs.export(rules, "python"), module)
    assert [module["predict"](row) for row in rows.to_dict("records")][1:3] == ["grant", None]


def test_argmin_takes_the_least_output():
    network = awkward_mlp(np.random.default_rng(3), (2, 6, 3))
    rules = rs.extract(network_to_onnx(network), box=SQUARE, method="exact", argmin=True).rules
    points = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    assert (rules.predict(points) == network.outputs(points).argmin(axis=1)).all()


def test_the_commands_agree_with_each_other(cli, files):
    made = cli(
        "extract", "net.onnx", "--box", "box.csv", "--method", "exact", "-o", "t.json", "--json"
    )
    found = json.loads(made.out)
    assert found["verdict"] == "proved"
    assert found["nodes"] > found["rules"] > 1
    assert int(cli("regions", "net.onnx", "--box", "box.csv").out) == found["regions"]
    # As the model runs in float32, it may leave the tree on a boundary, and only there.
    verdict = rs.verify("t.json", "net.onnx", box="box.csv")
    if not verdict:
        around = [*verdict.counterexample.values()] + np.mgrid[-1:2, -1:2].reshape(2, -1).T / 1e5
        classes = set(rs.load_rules("t.json").predict(around.clip(-1, 1)))
        assert classes >= set(verdict.answers.values())
    assert cli("verify", "net.onnx", "net.onnx", "--box", "box.csv").code == 0
    row = json.loads(cli("explain", "net.onnx", "--data", "rows.csv", "--row", 7, "--json").out)
    assert str(row["class"]) == cli("predict", "t.json", "rows.csv").out.splitlines()[7]
    cnet = json.loads(
        cli("extract", "net.onnx", "--data", "rows.csv", "--method", "cnet", "--json").out
    )
    assert cnet["fidelity"] > 0.8
    assert "verdict" not in cnet


@pytest.mark.parametrize("row", [1, 2, 3, 4])
def test_an_explanation_holds_and_has_no_redundant_test(bank, row):
    pipeline, frame = bank
    found = rs.explain(pipeline, frame, row=row)
    assert found.rules.predict(frame)[row - 1] == found.label == pipeline.predict(frame)[row - 1]
    assert rs.verify(found.rules, pipeline, implies=True)
    tests = conjuncts(next(found.rules.as_list()).condition)
    whole = rs.Rules.from_formula(found.rules.features, all_of(tests))
    for test in tests:
        fewer = rs.Rules.from_formula(whole.features, all_of(t for t in tests if t is not test))
        assert rs.verify(fewer, whole).status == "refuted"


def test_a_property_is_proved_or_refuted_by_a_replayed_input(bank):
    pipeline, box = bank[0], {"age": (10, 80), "income": (0, 9e4)}
    verdict = rs.verify('if age < 18 then "deny" else "any"', pipeline, box=box, implies=True)
    assert verdict
    assert "rounding" in str(verdict)
    claim = 'if age < 30 then "deny" else "any"'
    verdict = rs.verify(claim, pipeline, box=box, implies=True)
    assert verdict.counterexample["age"] < 30
    assert pipeline.predict(pd.DataFrame([verdict.counterexample])[list(box)]) == ["grant"]
    assert rs.verify(claim, pipeline, box=box, implies=True, assume="income < 10000")


def test_an_exception_too_small_to_sample_is_found():
    verdict = rs.verify("false", spike(1e-4), box=SQUARE)
    assert verdict.counterexample == pytest.approx({"f1": 0.3, "f2": 0.6}, abs=1e-4)
    assert rs.verify("false", spike(-1e-4), box=SQUARE)


@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
@pytest.mark.parametrize("seed", range(10))
def test_box_verdicts_agree_with_a_fine_grid(activation, seed):
    rng = np.random.default_rng(seed)
    network = awkward_mlp(rng, (2, 6, 5, 1), activation)
    grid = np.mgrid[-1:1:401j, -1:1:401j].reshape(2, -1).T
    sums = grid @ (weights := rng.normal(size=2).round(2))
    is_true = network.outputs(grid)[:, 0] > 0
    if is_true.all() or not is_true.any():
        pytest.skip("this network has one class")
    edge, test = sums[~is_true].max(), f"{weights[0]} * f1 + {weights[1]} * f2".replace("+ -", "- ")
    for shift, status in ((0.05, "proved"), (-0.01, "refuted")):
        claim = f"{test} > {edge + shift}"
        if edge + shift < sums.max():  # or else the claim covers no input
            verdict = rs.verify(claim, network_to_onnx(network), box=SQUARE, implies=True)
            assert verdict.status == status


def test_too_many_regions_stop_with_the_share_covered(cli, files):
    done = cli(
        "extract",
        "net.onnx",
        "--box",
        "box.csv",
        "--method",
        "exact",
        "--max-regions",
        5,
        "-o",
        "t.rules",
    )
    assert (done.code, done.out) == (3, "")
    assert "% of the box" in done.err
    assert not Path("t.rules").exists()


def test_a_smooth_network_is_refused_with_the_methods_that_work():
    model = network_to_onnx(random_mlp(np.random.default_rng(0), (2, 4, 2), "tanh"))
    model.graph.node[1].name = "squash"
    with pytest.raises(rs.ModelError, match=r"'squash' \(Tanh\) is not .* list and trepan .* cnet"):
        rs.extract(model, box=SQUARE, method="exact")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("f1,1,-1\nf2,0,1", "'f1' has its low, 1.0, above its high"),
        ("f1,0,1", "no row for 'f2'"),
        ("f1,0,1\nf1,0,1", "one names 'f1'"),
        ("f1,0,\nf2,0,1", "'f1' needs a finite low and high"),
    ],
)
def test_a_bad_box_is_named(cli, files, rows, cause):
    Path("box.csv").write_text(f"feature,low,high\n{rows}\n")
    done = cli("extract", "net.onnx", "--box", "box.csv", "--method", "exact")
    assert done.code == 2
    assert done.err.startswith("error: box.csv: ")
    assert cause in done.err


def test_the_public_region_counts(shared):
    for model, box, count in pd.read_csv(shared / "relu/regions.csv").itertuples(index=False):
        assert rs.count_regions(shared / "relu" / model, shared / "relu" / box) == count


def test_an_outlier_costs_an_exact_tree_no_rows():
    hidden = Layer(np.ones((1, 2)), np.array([0.0, -8.0]), "relu")
    last = Layer(np.array([[0, -1.0], [0, 1.0]]), np.array([0, 4.5]), "none")
    table = pd.DataFrame({"size": [0, 2, 4, 5, 9, 7e11]})
    found = rs.extract(network_to_onnx(Network((hidden, last))), table, method="exact")
    assert found.rules.predict(table).tolist()[:5] == [1, 1, 1, 0, 0]
    assert bool(found.verdict) == (found.fidelity == 1)


def test_a_row_that_rounding_decides_is_neither_proved_nor_explained():
    model = network_to_onnx(Network((Layer(np.array([[0, 1.0]]), np.array([1.0, 0]), "none"),)))
    table = pd.DataFrame({"x": [0, 1 + 1e-9, 2]})  # as a float32, the second is 1
    verdict = rs.extract(model, table, method="exact").verdict
    assert (verdict.status, "1 of 3 rows" in verdict.reason) == ("unknown", True)
    with pytest.raises(rs.LimitError, match="rounding decides"):
        rs.explain(model, table, row=2)
    assert rs.explain(model, table, row=3).rows_covered == 1
