"""A category is its exact text, in `verify`, in `predict` and in every export."""

import random

import pandas as pd
import pytest
from engines import ENGINES

import rulescope as rs
from rulescope.logic.spelling import quote

pytestmark = pytest.mark.filterwarnings("ignore::rulescope.RulescopeWarning")

TEXTS = ["job", "Job", "JOB", " job", "job ", "Straße", "STRASSE", " ", "2024-01-05", "other"]
NAMED = [*TEXTS[:4], "2024-01-05 00:00:00", "2024-01-05"]


def random_rules(rng, pool):
    named = rng.sample(pool, rng.randint(1, 2))
    declared = ", ".join(map(quote, dict.fromkeys([*named, "Straße", *rng.sample(pool, 1)])))
    kind = rng.choice(["text", f"{{{declared}}}"])
    tests = [f"c {rng.choice(['=', '=', '!='])} {quote(name)}" for name in named]
    return rs.parse_rules(f"feature c: {kind}\n{rng.choice([' and ', ' or ']).join(tests)}")


def answers(rules, texts, folder, engines):
    """Return the classes of the texts, after checking that every way to run rules agrees."""
    frame, rows = pd.DataFrame({"c": texts, "id": 1}), [{"c": text} for text in texts]
    frame.to_csv(path := folder / "rows.csv", index=False)
    expected = rs.predict(rules, path)["prediction"].tolist()
    exec(rs.export(rules, "python"), module := {})
    derived = rs.closure(rs.export(rules, "datalog"), path, query="prediction(R, C)").answers
    assert rules.predict(frame).tolist() == expected
    assert [module["predict"](row) for row in rows] == expected
    assert [label for _, label in sorted(fact.arguments for fact in derived)] == expected
    for engine in engines:
        assert engine.run(rules, rows) == expected
    return expected


def test_verify_predict_and_the_exports_agree_on_any_text(tmp_path):
    engines, outcomes = [ENGINES[name]() for name in ("plain on sqlite", "duckdb")], set()
    for seed in range(40):
        rng = random.Random(seed)
        pool = rng.sample(NAMED, 2) if seed % 4 else NAMED[-2:]
        sides = random_rules(rng, pool), random_rules(rng, pool)
        verdict = rs.verify(*sides)
        texts = [*TEXTS, *(verdict.counterexample or {}).values()]
        first, second = (answers(rules, texts, tmp_path, engines) for rules in sides)
        is_limited = "is not declared" in str(verdict)
        if not verdict:
            assert [first[-1], second[-1]] == list(verdict.answers.values()), seed
            assert first[-1] != second[-1], seed
        elif not is_limited:
            assert first == second, seed
        outcomes.add((verdict.status, is_limited))
    assert {("proved", False), ("refuted", False)} <= outcomes


@pytest.mark.parametrize(
    ("first", "second", "example"),
    [
        ('feature c: {"a", "b"}  c = "a"', 'c != "b"', 'c = "other"'),
        ("x > 3", "not x <= 3", "x is missing"),
    ],
)
def test_a_proof_shows_an_undeclared_input_on_which_the_sides_differ(first, second, example):
    verdict = rs.verify(first, second)
    assert verdict.status == "proved"
    assert verdict.notes[-1].endswith(f"is not declared: {example}.")


def test_a_proof_says_when_the_sides_read_a_file_differently():
    sides = [f'feature c: {kind} or missing  c != "EU"' for kind in ('{"NA", "EU"}', "text")]
    assert "only one side reads a word such as NA" in rs.verify(*sides).notes[-1]
    assert not rs.verify(sides[1], sides[1]).notes


def test_rules_follow_a_model_that_minds_letter_case(tmp_path):
    table = pd.DataFrame({"job": ["Employed", "employed", " employed", "retired"] * 20})
    found = rs.extract(lambda rows: rows["job"] == "employed", table, method="trepan")
    table.assign(id=1).to_csv(tmp_path / "t.csv", index=False)
    predictions = rs.predict(found.rules, tmp_path / "t.csv")["prediction"]
    assert predictions[:4].tolist() == [0, 1, 0, 0]
