"""What a reviewer asks of a refuted claim: how much, for whom, where, and what does hold."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from networks import linear_model
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from small_domain import EVERY, fitted

import rulescope as rs
from rulescope.extraction.changes import tightening

pytestmark = pytest.mark.filterwarnings("ignore:Stochastic Optimizer")


def applicants(count=600, seed=0):
    """Rows with an order, a one-hot group, a code that goes with a name, and two terms."""
    rng = np.random.default_rng(seed)
    lines, kind, grade = (
        rng.integers(0, 40, count),
        rng.integers(0, 3, count),
        rng.integers(0, 4, count),
    )
    return pd.DataFrame(
        {"cards": rng.integers(0, lines + 1), "lines": lines, "term": rng.choice([36, 60], count)}
        | {name: 1 * (kind == at) for at, name in enumerate(["rent", "own", "other"])}
        | {
            "code": grade,
            "grade": np.array(list("ABCD"))[grade],
            "debt": rng.random(count).round(2),
        }
    )


NUMBERS = applicants()[["cards", "lines", "debt"]]


def holds(formula, rows):
    return rs.predict(formula, rows)["prediction"].to_numpy(bool)


@pytest.mark.parametrize("name", ["relu", "linear"])
def test_each_flip_is_counted_against_the_value_that_gets_the_first_class(name):
    model, table, probabilities = fitted(name)
    women, men = probabilities.argmax(axis=1).reshape(-1, 2).T
    verdict = rs.verify(model, data=table, ignores="sex")
    expected = {'"f"': 2 * (women < men).sum(), '"m"': 2 * (men < women).sum()}
    assert verdict.flips_against == {value: count for value, count in expected.items() if count}
    assert verdict.headline.startswith(
        f"on {2 * (women != men).sum():,} of the {len(table):,} rows"
    )


def test_the_other_value_of_a_counterexample_is_near_the_row():
    rows = pd.DataFrame({"income": [40, 10, 1_000], "debt": [0, 0, 1]})
    verdict = rs.verify(linear_model([-1, 0], 50.5), data=rows, increasing="income")
    assert verdict.counterexample["income"] == 40
    assert 51 <= verdict.counterexample_other["income"] <= 55


def test_near_takes_amounts_in_the_units_of_columns():
    rows = pd.DataFrame({"income": [10_000, 48_000, 49_500, 2_000_000], "debt": [0.0, 1, 0.5, 0]})
    verdict = rs.verify(linear_model([1, 0], -50_000), data=rows, near={"income": 1_000})
    assert verdict.row_verdicts == ("proved", "proved", "refuted", "proved")
    assert verdict.near_widths == {"income": 1_000}
    assert "income by 19,900" in str(rs.verify(linear_model([1, 0], -50_000), data=rows, near=0.01))


def test_mined_facts_admit_new_rows_and_bar_each_impossible_one():
    def model(rows):
        return rows["debt"] > 0.5

    rows = applicants()
    facts = rs.verify(model, data=rows, ignores="debt", realistic=True).facts
    assert holds(facts, applicants(seed=1)).all()
    row = rows[(rows["rent"] == 1) & (rows["grade"] == "A") & (rows["lines"] < 30)].iloc[:1]
    for change in ({"cards": 38}, {"term": 48}, {"own": 1}, {"rent": 0}, {"code": 2}):
        assert not holds(facts, row.assign(**change)).any(), change
    assert "debt" not in facts


def test_columns_that_were_drawn_apart_give_no_fact():
    rows = pd.DataFrame(np.random.default_rng(0).poisson(3, (500, 12))).add_prefix("x")
    assert rs.verify(lambda r: r["x0"] > 3, data=rows, ignores="x0", realistic=True).facts == "true"


def test_a_claim_that_only_impossible_inputs_break_is_proved_when_realistic():
    model, policy = linear_model([1, -1, 0], -0.5), 'if debt < 0.5 then 0 else "any"'
    verify = partial(rs.verify, policy, model, data=NUMBERS, implies=True, scores="logit")
    verdict, realistic = verify(), verify(realistic=True)
    assert (verdict.status, verdict.failing_rows) == ("refuted", 0)
    assert "all rows obey: cards <= lines. It is proved that every exception" in verdict.story[-1]
    assert realistic
    assert "obey the facts" in realistic.headline
    assert verify(assume=realistic.facts)


def test_a_counterexample_obeys_the_facts_if_one_can():
    rows = NUMBERS[(NUMBERS["cards"] < 20) | (NUMBERS["debt"] > 0.6)]
    policy = 'if debt < 0.5 then 0 else "any"'
    verdict = rs.verify(policy, linear_model([1, -0.2, 0], -24), data=rows, implies=True)
    assert verdict.failing_rows == 0
    assert 24 < verdict.counterexample["cards"] <= verdict.counterexample["lines"]


@pytest.mark.parametrize("claim", ["policy", "ignores"])
def test_where_recovers_a_planted_region(claim, tmp_path):
    def region(rows):
        return (rows["lines"] > 24) & (rows["grade"] == "B")

    def model(rows):
        return region(rows) & (rows["term"] > 50)

    options = {"data": applicants(1_500), "where": tmp_path / "where.rules"}
    fresh = applicants(seed=1)
    if claim == "policy":
        verdict = rs.verify('if term > 50 then 0 else "any"', model, implies=True, **options)
        fresh = fresh[fresh["term"] > 50]
    else:
        verdict = rs.verify(model, ignores="term", **options)
    assert (verdict.precision, verdict.recall) == (1, 1)
    found = rs.predict(options["where"], fresh)["prediction"] == "fails"
    assert found.tolist() == region(fresh).tolist()


def test_where_writes_nothing_if_no_row_fails(tmp_path):
    verdict = rs.verify(
        linear_model([1, 0, 0], -9), data=NUMBERS, ignores="debt", where=tmp_path / "w.rules"
    )
    assert verdict
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["relu", "forest", "lightgbm"])
@pytest.mark.parametrize("rounds", [30, 0], ids=["covering", "peeling"])
def test_a_tightened_policy_is_narrower_and_true_of_every_input(
    name, rounds, tmp_path, monkeypatch
):
    monkeypatch.setattr(tightening, "_ROUNDS", rounds)
    model, table, probabilities = fitted(name)
    policy, path = 'if age > 22 and kids < 2 then 0 else "any"', tmp_path / "tight.rules"
    verdict = rs.verify(policy, model, data=table, implies=True, tighten=path)
    before, after = (rs.predict(each, EVERY)["prediction"] == 0 for each in (policy, path))
    is_right = probabilities.argmax(axis=1) == 0
    assert verdict
    assert not (after & ~(before & is_right)).any()
    assert (verdict.rows_kept, verdict.share_kept) == (after.sum(), after.sum() / before.sum())
    assert after.sum() > 0.25 * (before & is_right).sum()


def test_tighten_writes_the_policy_and_its_certificate(cli):
    onnx.save(linear_model([1, 0, 0], -30.5), "m.onnx")
    NUMBERS.to_csv("rows.csv", index=False)
    claim = 'if debt < 0.5 then 0 else "any"', "m.onnx", "--data", "rows.csv", "--implies"
    done = cli("verify", *claim, "--tighten", "t.rules", "--certificate", "t.json", "--json")
    assert done.code == 0
    assert json.loads(done.out)["rows_kept"] == holds("debt < 0.5 and cards <= 30", NUMBERS).sum()
    assert "cards <= 30" in Path("t.rules").read_text()
    assert rs.check("t.json", "m.onnx")


def test_a_policy_that_no_row_obeys_stays_refuted(tmp_path):
    policy, path = 'if cards > 30 then 0 else "any"', tmp_path / "t.rules"
    verdict = rs.verify(
        policy, linear_model([1, 0, 0], -9), data=NUMBERS, implies=True, tighten=path
    )
    assert (verdict.status, verdict.rows_kept, path.exists()) == ("refuted", None, False)


@pytest.mark.parametrize("rounds", [30, 0], ids=["covering", "peeling"])
def test_a_tightened_policy_names_no_person(rounds, tmp_path, monkeypatch):
    monkeypatch.setattr(tightening, "_ROUNDS", rounds)
    rows = NUMBERS[:200][["debt"]].assign(email=[f"p{at}@example.org" for at in range(200)])
    columns = make_column_transformer((OneHotEncoder(), ["email"]), remainder="passthrough")
    model = make_pipeline(columns, LogisticRegression(C=30))
    model.fit(rows, (rows["debt"] > 0.6) | (rows.index == rows["debt"].idxmin()))
    policy, path = 'if debt < 0.55 then 0 else "any"', tmp_path / "t.rules"
    verdict = rs.verify(policy, model, data=rows, implies=True, tighten=path)
    assert "@" not in str(verdict) + (path.read_text() if verdict else "")
