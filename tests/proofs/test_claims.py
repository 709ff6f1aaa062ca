"""What a reviewer types and reads, and the claims whose exceptions are thin."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from networks import linear_model, network_to_onnx, random_mlp

import rulescope as rs
from rulescope.core import limits
from rulescope.models.network import Layer, Network

ROWS = pd.DataFrame({"age": [20, 39, 45, 70], "debt": [1.0, 5.25, 9.0, 4.0], "sex": [0, 1, 0, 1]})
LENDER = linear_model([0.1, -1, 0.5], 0.4)  # grants to rows 1 and 4
NEVER_IN_DEBT = 'if debt > 5 then 0 else "any"'


def test_a_row_that_breaks_the_claim_is_the_counterexample():
    verdict = rs.verify('if age > 30 then 0 else "any"', LENDER, implies=True, data=ROWS)
    assert (verdict.row, verdict.failing_rows) == (4, 1)
    assert verdict.counterexample == {"age": 70, "debt": 4.0, "sex": 1}
    assert verdict.domain == {
        "age": "integer in [20, 70]",
        "debt": "number in [1, 9]",
        "sex": "integer in [0, 1]",
    }


def test_otherwise_it_is_a_real_row_with_the_least_change():
    verdict = rs.verify(NEVER_IN_DEBT, LENDER, implies=True, data=ROWS)
    assert "row 2, which has debt = 5.25, with age raised from 39 to 44." in verdict.story[0]
    assert "on none of the 2 rows of the data that the claim covers" in verdict.headline


def test_a_refuted_claim_on_two_copies_counts_the_rows_that_flip(cli):
    onnx.save(LENDER, "m.onnx")
    ROWS.assign(debt=[1, 4.5, 5.25, 9]).to_csv("rows.csv", index=False)
    found = json.loads(
        cli("verify", "m.onnx", "--ignores", "sex", "--data", "rows.csv", "--json").out
    )
    assert (found["verdict"], found["row"], found["failing_rows"]) == ("refuted", 2, 2)
    assert found["counterexample_other"] == found["counterexample"] | {"sex": 0}
    done = cli("verify", "m.onnx", "--ignores", "sex", "Age", "--data", "rows.csv")
    assert (done.code, "changing only 'sex', 'age'" in done.out) == (1, True)
    assert cli("verify", "m.onnx", "--increasing", "age", "--data", "rows.csv").code == 0
    assert cli("verify", "m.onnx", "--decreasing", "age", "--data", "rows.csv").code == 1
    assert (
        cli(
            "verify", "m.onnx", "--ignores", "sex", "--tolerance", "0.13", "--data", "rows.csv"
        ).code
        == 0
    )
    assert (
        cli(
            "verify", "m.onnx", "--ignores", "sex", "--tolerance", "0.12", "--data", "rows.csv"
        ).code
        == 1
    )


def test_whole_numbers_stay_whole_in_a_box():
    model, claim = linear_model([1], -2.5), "f1 >= 3"
    assert rs.verify(claim, model, box={"f1": (0, 9, "integer")})
    assert 2.5 < rs.verify(claim, model, box={"f1": (0, 9)}).counterexample["f1"] < 3


def test_a_box_narrows_the_domain_of_a_table():
    assert rs.verify(NEVER_IN_DEBT, LENDER, implies=True, data=ROWS, box={"age": (20, 40)})


@pytest.mark.parametrize("width", [1e-3, 1e-7, 1e-9])
def test_no_sliver_is_skipped(width):
    hidden = Layer(np.array([[1.0, -1], [0, 0]]), np.zeros(2), "relu")
    spike = network_to_onnx(Network((hidden, Layer(-np.ones((2, 1)), np.array([width]), "none"))))
    verdict = rs.verify("f1 > 9", spike, box={"f1": (-0.7, 1), "f2": (0, 1)}, scores="logit")
    assert abs(verdict.counterexample["f1"]) < width


def test_an_input_exactly_on_the_threshold_counts():
    model, box = linear_model([1, 1], -1), {"f1": (0, 1), "f2": (0, 1)}
    assert rs.verify("f1 + f2 > 1", model, box=box)
    assert sum(rs.verify("f1 + f2 >= 1", model, box=box).counterexample.values()) == pytest.approx(
        1
    )
    assert rs.verify("f1 + f2 >= 1", model, box=box, threshold=0.5)


def test_no_range_is_made_up():
    rules = "feature f1: number\nfeature other: number\nif f1 + other > 3 then 1 else 0"
    with pytest.raises(rs.RulescopeError, match="'other'"):
        rs.verify(rules, linear_model([1], -3), box={"f1": (0, 9)}, inputs=1)
    with pytest.raises(rs.OptionError, match="--data"):
        rs.verify("f1 > 3", linear_model([1], -3))


def test_a_mistyped_category_is_an_error(loans):
    with pytest.raises(rs.RulesError, match="has no category 'nort'"):
        rs.verify(
            'if region = "nort" then "grant" else "any"', loans.model, implies=True, data=loans.data
        )


def test_an_unknown_says_how_much_was_proved(monkeypatch):
    from rulescope.proofs.prover import Prover

    network = random_mlp(np.random.default_rng(1), [6, 24, 24, 1], "relu")
    rows = np.random.default_rng(0).uniform(-1, 1, (2000, 6))
    network.layers[-1].bias[:] -= network.outputs(rows).max() + 14
    monkeypatch.setitem(Prover.verdict.__kwdefaults__, "most_branches", 20)
    verdict = rs.verify("f1 > 9", network_to_onnx(network), data=rows, scores="logit")
    assert (verdict.status, "limit of 20 branches" in verdict.reason) == ("unknown", True)
    assert 0 < verdict.proved_share_of_domain < 1
    assert verdict.proved_share_of_rows == pytest.approx(verdict.proved_share_of_domain, abs=0.06)


def test_near_gives_proved_fidelity_and_a_verdict_on_rules_says_that_it_is_about_them(
    loans, tmp_path
):
    result = rs.extract(loans.model, loans.data, method="trepan", max_conditions=4)
    result.save(saved := tmp_path / "loans.rules")
    agrees = rs.audit(saved, loans.model, loans.data).fidelity * len(loans.table)
    at, around = (rs.verify(saved, loans.model, data=loans.data, near=r, jobs=1) for r in (0, 0.02))
    assert 0 < around.proved_rows < at.proved_rows == round(agrees)
    assert (around.unknown_rows, around.status) == (0, "refuted")
    assert (
        rs.verify(result, loans.model, data=loans.data, near=0.02, jobs=2).row_verdicts
        == around.row_verdicts
    )
    assert "not about loans.onnx: the two agree on" in rs.verify(saved, saved).notes[-1]


def test_near_leaves_rows_unknown_at_its_limit(loans, monkeypatch):
    monkeypatch.setattr(limits, "ROW_BRANCHES", 0)
    verdict = rs.verify(loans.model, data=loans.data, near=0.01)
    assert verdict.unknown_rows == len(loans.table) - verdict.refuted_rows > 0


@pytest.mark.parametrize("seed", range(6))
def test_a_vnnlib_property_holds_up_to_the_true_extreme(seed, cli):
    network = random_mlp(np.random.default_rng(seed), [2, 8, 6, 3], "relu")
    onnx.save(network_to_onnx(network), "m.onnx")
    grid = np.mgrid[-1:1:801j, -1:1:801j].reshape(2, -1).T
    y = network.outputs(grid[abs(grid[:, 0]) >= 0.5])
    edge = np.maximum(np.minimum(y[:, 0] - y[:, 1], y[:, 0] - y[:, 2]), y[:, 2] - 2 * y[:, 1]).max()
    for shift, code in ((0.1, 0), (-0.001, 1)):
        bound = f"{edge + shift:.6f}"
        Path("p.vnnlib").write_text(
            "".join(
                f"(declare-const {name} Real)\n" for name in ("X_0", "X_1", "Y_0", "Y_1", "Y_2")
            )
            + "(assert (or (and (>= X_0 -1) (<= X_0 -0.5)) (and (>= X_0 0.5) (<= X_0 1))))\n"
            + "(assert (>= X_1 -1)) (assert (<= X_1 1))\n"
            + f"(assert (or (and (>= (- Y_0 Y_1) {bound}) (>= (- Y_0 Y_2) {bound}))"
            + f" (>= Y_2 (+ (* 2 Y_1) {bound}))))"
        )
        done = cli("verify", "m.onnx", "p.vnnlib", "--json")
        assert done.code == code
    point = np.array([list(json.loads(done.out)["counterexample"].values())], np.float32)
    a, b, c = onnxruntime.InferenceSession("m.onnx").run(None, {"x": point})[0][0]
    assert (abs(point[0, 0]) >= 0.5, max(min(a - b, a - c), c - 2 * b) >= edge - 0.0011) == (
        True,
        True,
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give a claim"),
        ({"ignores": "sex", "increasing": "age"}, "--increasing does not go with --ignores"),
        ({"near": 0.1, "tolerance": 0.1}, "--tolerance does not go with"),
        ({"near": 2}, "--near lies between"),
        ({"ignores": "gender"}, "no column 'gender'"),
        ({"increasing": "sex", "categorical": "sex"}, "has no order"),
        ({"ignores": "sex", "every_input": True}, "every input has a limit"),
    ],
)
def test_options_that_state_no_claim_are_named(options, message):
    with pytest.raises(rs.RulescopeError, match=message):
        rs.verify(linear_model([0.1, -1, 0], 0.4), data=ROWS, **options)


def test_public_policies(shared):
    adult = shared / "tabular" / "adult"
    for claim, threshold, status in pd.read_csv(shared / "policies" / "claims.csv").to_numpy()[
        [2, 3, 6, 7]
    ]:
        found = rs.verify(
            claim, adult / "model.onnx", implies=True, threshold=threshold, data=adult / "train.csv"
        )
        assert found.status == status


def test_public_acas_xu_properties(shared):
    for network, stated, status, _ in pd.read_csv(shared / "acasxu" / "instances.csv").to_numpy()[
        [0, 46, 96, 100, 140]
    ]:
        assert rs.verify(shared / "acasxu" / network, shared / "acasxu" / stated).status == status


def test_no_tolerance_is_about_the_probability_even_where_the_least_score_wins():
    model, shared = linear_model([[0, 0.1], [0, -1], [0, 0.5]]), {"tolerance": 0, "data": ROWS}
    for argmin in (False, True):
        options = {**shared, "argmin": argmin, "scores": "logit"}
        assert rs.verify(model, increasing="age", **options).status == "proved"
        assert rs.verify(model, decreasing="age", **options).status == "refuted"
