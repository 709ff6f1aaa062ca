"""What users have reported of other tools for rules, proofs and automata."""

import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from networks import dnf_network
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import rulescope as rs

pytestmark = pytest.mark.usefixtures("short_search")


def reprinted(result):
    return rs.parse_rules(str(result))


def test_a_printed_threshold_matches_the_rows_that_it_is_said_to():
    table = pd.DataFrame({"x": 1 + np.arange(200) * 1e-7})
    result = rs.extract(lambda rows: rows["x"] > 1.00001905, table, test=table)
    assert (reprinted(result).predict(table) == 1).sum() == 9


def test_a_small_threshold_and_a_gap_print_as_themselves():
    table = pd.DataFrame({"x": [0.001, 0.0024, 0.0026, 0.004] * 50, "y": [1, 2, 3, 4, None] * 40})
    result = rs.extract(lambda rows: (rows["x"] > 0.0025) | rows["y"].isna(), table)
    assert "0.0025" in str(result)
    assert "missing" in str(result)
    assert result.fidelity == 1


def test_rules_show_category_names_and_unscaled_values_for_three_classes():
    table = pd.DataFrame({"pay": np.arange(600) * 100.0, "town": ["Oslo", "Rome", "Riga"] * 200})
    labels = np.where(table["town"] == "Rome", "a", np.where(table["pay"] > 30_000, "b", "c"))
    inputs = make_column_transformer((StandardScaler(), ["pay"]), (OneHotEncoder(), ["town"]))
    pipeline = make_pipeline(inputs, LogisticRegression(C=1e4, max_iter=999)).fit(table, labels)
    rules = reprinted(rs.extract(pipeline, table, max_conditions=2))
    rows = pd.DataFrame({"pay": [40_000, 31_000, 29_000], "town": ["Rome", "Oslo", "Riga"]})
    assert rules.predict(rows).tolist() == ["a", "b", "c"]


def test_a_value_outside_the_training_range_is_predicted():
    rules = rs.extract(lambda rows: rows["x"] > 5, pd.DataFrame({"x": [*range(10)] * 20})).rules
    assert rules.predict(pd.DataFrame({"x": [-1e300, 1e300]})).tolist() == [0, 1]


def test_the_time_limit_holds_inside_a_solver():
    pigeons, holes = range(15), range(14)
    seated = [" | ".join(f"p{p}_{h}" for h in holes) for p in pigeons]
    alone = [f"at most 1 of ({', '.join(f'p{p}_{h}' for p in pigeons)})" for h in holes]
    verdict = rs.verify(" & ".join(f"({part})" for part in seated + alone), "false", time_limit=0.3)
    assert (verdict.status, "time limit" in verdict.reason) == ("unknown", True)


def test_twelve_variables_are_minimised_to_an_equal_formula():
    rng = random.Random(0)
    terms = ([rng.choice(["", "~"]) + f"f{n}" for n in rng.sample(range(12), 5)] for _ in range(25))
    formula = rs.parse_rules(" | ".join(map(" & ".join, terms)))
    least = rs.minimize(formula)
    rows = pd.DataFrame(np.arange(4096)[:, None] >> np.arange(12) & 1).add_prefix("f")
    assert least.optimal
    assert (least.rules.predict(rows) == formula.predict(rows)).all()


def test_one_odd_input_among_a_billion_is_found_and_is_real():
    verdict = rs.verify("false", dnf_network([[*range(1, 31)]], 30), boolean=True)
    assert list(verdict.counterexample.values()) == [True] * 30


def test_a_proof_is_a_value_whose_premises_hold():
    program = "e(1, 2). e(2, 3). e(3, 1). cut(3). r(1). r(Y) :- r(X), e(X, Y), not cut(X), X < Y."
    steps = rs.closure(program, why="r(3)").to_dict()["proof"]["steps"]
    assert steps[0]["premises"] == ["r(2)", "e(2, 3)", "not cut(2)", "2 < 3"]
    assert all(rs.closure(program, query=step["fact"]).answers for step in steps)


def test_a_negated_conjunction():
    program = (
        "n(1). n(2). n(3). a(1). a(2). b(2). both(X) :- a(X), b(X). p(X) :- n(X), not both(X)."
    )
    assert list(map(str, rs.closure(program, query="p(X)").answers)) == ["p(1)", "p(3)"]


def test_what_a_command_prints_is_read_by_the_next(cli, loans):
    Path("g.csv").write_text("a,r,b\nb,r,c\nb,s,a\nc,s,b\n")
    cli("graph", "learn", "g.csv", "-o", "g.npz")
    data, grammar = loans.data, 'start: "ab"*'
    for name, writer, reader in [
        ("r.rules", ["extract", loans.model, "--data", data], ["predict", "r.rules", data]),
        ("m.rules", ["minimize", "a & b | a & ~b"], ["verify", "m.rules", "a"]),
        ("g.dl", ["graph", "rules", "g.npz"], ["closure", "g.dl", "g.csv"]),
        ("g.lark", ["grammar", "learn", grammar], ["grammar", "compare", "g.lark", grammar]),
    ]:
        Path(name).write_text(cli(*writer).out, "utf-8")
        assert cli(*reader).code == 0, name


def test_a_few_wrong_labels_do_not_bloat_a_machine():
    labels = dict(rs.sample_grammar('start: ("a" "b")*', positives=11, negatives=90).labels)
    wrong = [text for text, label in labels.items() if not label and len(text) > 8][:2]
    learned = rs.learn_grammar(labels | dict.fromkeys(wrong, True), noise=0.02, stack_symbols=0)
    assert (learned.states, sorted(learned.overruled)) == (3, sorted(wrong))


def test_pictures_need_no_program_and_pages_no_server(monkeypatch):
    monkeypatch.setenv("PATH", "")
    page = rs.report('if a then if b then "x" else "y" else "y"')
    assert "<svg" in page
    assert "default-src 'none'" in page
