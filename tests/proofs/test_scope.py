"""Checks which inputs and rows a claim speaks of, and that its verdict says what it assumes."""

import gzip

import numpy as np
import onnx
import pandas as pd
import pytest
from certified import certified
from networks import linear_model, onnx_model
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import rulescope as rs

TABLE = pd.DataFrame(
    {
        "debt": np.arange(100) / 100,
        "age": 20 + np.arange(100) % 7,
        "job": ["cook", "nurse"] * 50,
        "email": [f"person{n}@example.org" for n in range(100)],
    }
)
LABELS = np.where(TABLE["debt"] > 0.495, "decline", "approve")
HIGH_DEBT = 'if debt > 0.8 then "decline" else "any"'


def pipeline(learner, labels):
    columns = make_column_transformer((OneHotEncoder(), ["job"]), ("passthrough", ["debt", "age"]))
    return make_pipeline(columns, learner).fit(TABLE, labels)


@pytest.fixture(scope="module")
def model():
    return pipeline(LogisticRegression(C=100), LABELS)


def said(verdict):
    return " ".join(str(verdict).split())


@pytest.mark.parametrize(
    ("policy", "claim"),
    [
        ('if debt > 70 then "approve" else "any"', {}),
        ('if age > 20 and age < 21 then "approve" else "any"', {}),
        ('if debt + age > 40 then "approve" else "any"', {}),
        ('if debt is missing then "approve" else "any"', {}),
        (HIGH_DEBT, {"assume": "debt < 0.2"}),
        (HIGH_DEBT, {"assume": "debt > 70", "every_input": True}),
        ('if debt > 0.502 and debt < 0.508 then "approve" else "any"', {"near": 0.001}),
        (None, {"ignores": "debt", "assume": "debt > 70"}),
        (None, {"ignores": "job", "assume": "job = 'cook'"}),
        (None, {"ignores": "debt", "assume": "debt = 0.5"}),
        (None, {"increasing": "age", "assume": "age >= 26"}),
        (None, {"decreasing": "debt", "box": {"debt": (0.3, 0.3)}}),
        (None, {"increasing": "age", "near": 0.01}),
        (None, {"near": 0.1, "assume": "debt > 70"}),
        (None, {"near": 0.1, "box": {"debt": (2, 3)}}),
    ],
)
def test_a_claim_about_no_input_is_an_error(model, policy, claim):
    sides = [policy, model] if policy else [model]
    with pytest.raises(rs.RulesError, match="no input is covered"):
        rs.verify(*sides, data=TABLE, implies=bool(policy), **claim)


def test_other_kinds_of_claim_about_no_input_are_errors_too(tmp_path):
    regressor, never = pipeline(LinearRegression(), TABLE["debt"]), linear_model([1], -5)
    (stated := tmp_path / "empty.vnnlib").write_text(
        "(declare-const X_0 Real) (declare-const X_1 Real) (declare-const Y_0 Real)"
        "(assert (>= X_0 0)) (assert (<= X_0 1)) (assert (>= X_1 2)) (assert (<= X_1 3))"
        "(assert (>= X_0 X_1)) (assert (>= Y_0 0))"
    )
    for sides, options in [
        (['if debt > 70 then in [0, 1] else "any"', regressor], {"data": TABLE}),
        ([linear_model([1, 1]), stated], {}),
        ([never, "f1 > 2"], {"box": {"f1": (0, 1)}, "implies": True, "scores": "logit"}),
        (["x > 70", "feature x: number in [0, 1]  x < 0"], {"implies": True}),
        (["a & ~a", "b"], {"implies": True}),
        (["a", "b"], {"implies": True, "assume": "~a"}),
    ]:
        with pytest.raises(rs.RulesError, match="no input is covered"):
            rs.verify(*sides, **options)


def test_a_claim_about_few_inputs_is_decided(model):
    narrow = 'if debt > 0.912 and debt < 0.9121 and age = 21 then "decline" else "any"'
    verdict = rs.verify(narrow, model, data=TABLE, implies=True)
    assert (verdict.status, verdict.rows_in_scope) == ("proved", 0)
    assert rs.verify(model, data=TABLE, ignores="debt", assume="debt > 0.9 and debt < 0.90001")


@pytest.mark.parametrize("near", [None, 0.001])
def test_only_rows_in_scope_are_counted(model, near):
    policy = 'if debt > 0.925 then "approve" else "any"'
    verdict = rs.verify(policy, model, data=TABLE, implies=True, near=near)
    assert verdict.rows_in_scope == (verdict.refuted_rows or verdict.failing_rows) == 7
    assert "of the 7 rows of the data that the claim covers" in said(verdict)
    assert not near or verdict.row_verdicts == ("out of scope",) * 93 + ("refuted",) * 7


def test_rows_outside_the_box_are_out_of_scope(model):
    verdict = rs.verify(model, data=TABLE, near=0.01, box={"debt": (0.9, 1)})
    assert (verdict.status, verdict.rows_in_scope, verdict.unknown_rows) == ("proved", 10, 0)
    assert "The box leaves out 90 rows." in verdict.notes


def test_a_box_keeps_the_gaps_of_a_column():
    table = pd.DataFrame({"income": [0.0, 1, 2, 3, None] * 10})
    trees = HistGradientBoostingClassifier(max_iter=9, min_samples_leaf=2)
    trees.fit(table, 1 * table["income"].isna())
    verdict = rs.verify("false", trees, data=table, box={"income": (0, 5)})
    assert verdict.counterexample == {"income": None}
    rules = "feature x: number or missing  x > 1"
    assert rs.verify(rules, "not x <= 1", box={"x": (0, 5)}).counterexample == {"x": None}


def test_a_proof_states_what_it_assumes(model):
    assume = "debt > 0.85 and (job = 'cook' or job = 'nurse') and age >= 21 and age <= 25"
    verdict = rs.verify(model, data=TABLE, ignores="job", assume=assume)
    assert f"The assumption is: {assume}" in verdict.notes
    assert "only whole ones count for 'age'" in said(verdict)
    assert "nothing is missing" in said(verdict)


def test_a_test_for_a_gap_fits_a_column_of_any_kind():
    table = pd.DataFrame({"job": ["cook", "nurse", np.nan] * 10})
    gaps = make_pipeline(OneHotEncoder(), LogisticRegression(C=100)).fit(table, [0, 0, 1] * 10)
    assert rs.verify("job is missing", gaps, data=table)
    assert rs.verify(rs.parse_rules("job is missing"), gaps, data=table, implies=True)


@pytest.mark.parametrize("options", [{}, {"threshold": 0.3}, {"tolerance": 0.01}])
def test_increasing_is_about_the_positive_class(model, options):
    for positive, true, false in (
        ("decline", "increasing", "decreasing"),
        ("approve", "decreasing", "increasing"),
    ):
        assert certified(model, data=TABLE, positive=positive, **{true: "debt"}, **options)
        verdict = rs.verify(model, data=TABLE, positive=positive, **{false: "debt"}, **options)
        assert verdict.status == "refuted"
        assert f'"{positive}"' in verdict.claim


def test_a_column_that_the_model_does_not_take_is_ignored():
    model = LogisticRegression(C=100).fit(TABLE[["debt"]], LABELS)
    assert rs.verify(model, data=TABLE, ignores=["job", "age"]).status == "proved"
    assert rs.verify(model, data=TABLE, ignores=["job", "debt"]).status == "refuted"
    assert rs.verify(model, data=TABLE.assign(Debt=0), ignores="Debt").status == "proved"
    renamed = TABLE.rename(columns={"debt": "Debt"})
    assert rs.verify(model, data=renamed, ignores="Debt").status == "refuted"
    with pytest.raises(rs.DataError, match="jbo"):
        rs.verify(model, data=TABLE, ignores="jbo")


def test_a_brief_counterexample_has_only_the_columns_that_matter(model):
    policy = 'if debt > 0.9 then "approve" else "any"'
    verdict = rs.verify(policy, model, data=TABLE, implies=True).without_rows()
    assert (verdict.row, verdict.counterexample) == (92, {"debt": 0.91})
    assert "example.org" not in str(verdict)


@pytest.mark.parametrize("claim", [{}, {"near": 0.01}, {"ignores": "email"}])
def test_a_certificate_holds_no_values_of_a_column_that_nothing_reads(model, claim, tmp_path):
    sides, path = [model] if claim else [HIGH_DEBT, model], tmp_path / "proof.json.gz"
    verdict = rs.verify(*sides, data=TABLE, implies=not claim, **claim, certificate=path)
    (saved,) = verdict.certificate_models
    assert b"example.org" not in gzip.decompress(path.read_bytes())
    assert b"example.org" not in onnx.load(saved).SerializeToString()
    check = rs.check(path, saved)
    assert check.accepted
    assert "email: anything, since nothing reads it" in check.domain


def test_a_refuted_claim_leaves_no_earlier_certificate(model, tmp_path):
    false = 'if debt > 0.8 then "approve" else "any"'
    for true_sides, false_sides, options in [
        ([HIGH_DEBT, model], [false, model], {"data": TABLE}),
        (["a & b", "a"], ["a", "a & b"], {}),
    ]:
        (folder := tmp_path / str(len(options))).mkdir()
        options |= {"implies": True, "certificate": folder / "proof.json"}
        assert rs.verify(*true_sides, **options)
        assert (folder / "proof.json").exists()
        assert rs.verify(*false_sides, **options).status == "refuted"
        assert {path.suffix for path in folder.iterdir()} <= {".onnx"}


@pytest.mark.parametrize("keeps_old_output", [False, True])
def test_a_certificate_is_rejected_for_a_value_that_is_not_the_answer(tmp_path, keeps_old_output):
    steps, weights = [("Gemm", ["x", "w", "b"], "y")], {"w": [[1.0]], "b": [-5.0]}
    old, path = onnx_model(steps, weights, ["N", 1], ["N", 1]), tmp_path / "proof.json"
    assert rs.verify("f1 >= 8", old, box={"f1": (0, 9)}, implies=True, certificate=path)
    assert rs.check(path, old)
    new = onnx_model([*steps, ("Neg", ["y"], "answer")], weights, ["N", 1], ["N", 1])
    new.graph.output[0].name = "answer"
    new.graph.output.extend(old.graph.output if keeps_old_output else [])
    assert rs.check(path, new).reason == 'it is about "y", and the model\'s output is "answer"'
