"""Reasons and changes, against brute force on a small domain."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from networks import linear_model
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from small_domain import EVERY, NUMBERS, fitted

import rulescope as rs
from rulescope.proofs.reasons import explaining

pytestmark = pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
ROWS = np.random.default_rng(0).choice(len(EVERY), 12, replace=False) + 1
RANKS = EVERY[NUMBERS].rank(pct=True)
SPANS = EVERY[NUMBERS].max() - EVERY[NUMBERS].min()


def meets(formula):
    return rs.predict(formula, EVERY)["prediction"].to_numpy(bool)


def differs_from(row):
    own = EVERY.iloc[row - 1]
    return (own != EVERY) & ~(EVERY.isna() & own.isna())


def position_of(values):
    own = pd.Series(values).fillna(np.nan)
    (at,) = np.flatnonzero(((own == EVERY) | (EVERY.isna() & own.isna())).all(axis=1))
    return at


def sizes_from(row):
    """Each input's columns, switches and largest move in rank, as a change of the row."""
    moves = (RANKS - RANKS.iloc[row - 1]).abs().fillna(0).round(9)
    columns = differs_from(row).sum(axis=1)
    return pd.DataFrame(
        {"n": columns, "s": columns - (moves > 0).sum(axis=1), "m": moves.max(axis=1)}
    )


@pytest.mark.parametrize(
    ("name", "classes"),
    [("relu", 2), ("relu in onnx", 3), ("tanh", 2), ("forest", 2), ("xgboost", 3), ("pytorch", 2)],
)
def test_each_reason_holds_needs_all_its_columns_and_is_as_wide_as_can_be(name, classes):
    model, table, probabilities = fitted(name, classes)
    answers = probabilities.argmax(axis=1)
    for each in rs.why(model, table, row=ROWS).rows:
        inside, is_other = meets(each.reason), answers != answers[each.row - 1]
        assert (each.verdict, each.minimal, each.prediction) == (
            "proved",
            True,
            answers[each.row - 1],
        )
        assert inside[each.row - 1]
        assert not is_other[inside].any()
        assert each.rows_covered == inside.sum()
        for column in each.features:
            others = [other for other in each.features if other != column]
            assert is_other[~differs_from(each.row)[others].any(axis=1)].any()
            allowed = {c: EVERY[c].isin(EVERY[c][inside]) for c in EVERY}
            rest = np.all([allowed[c] for c in EVERY if c != column], axis=0)
            values = EVERY[column][inside].dropna()
            nearby = EVERY[column][~allowed[column]].dropna().unique()
            if column in NUMBERS:
                nearby = [v for v in nearby if values.min() - 1 <= v <= values.max() + 1]
            assert all(is_other[rest & (EVERY[column] == value)].any() for value in nearby)


@pytest.mark.parametrize("name", ["relu", "sigmoid", "forest", "lightgbm"])
@pytest.mark.parametrize("fixed", [[], ["age", "debt"], ["age", "debt", "kids", "job"]], ids=len)
def test_each_change_is_the_least_or_there_is_none(name, fixed):
    model, table, probabilities = fitted(name)
    answers = probabilities.argmax(axis=1)
    for each in rs.why(model, table, row=ROWS, fixed=fixed).rows:
        is_open = (answers != each.prediction) & ~differs_from(each.row)[fixed].any(axis=1)
        assert each.change_verdict == ("least" if is_open.any() else "impossible")
        if each.change:
            at, sizes = position_of({**each.values, **each.change}), sizes_from(each.row)
            assert is_open[at]
            assert tuple(sizes.iloc[at]) == min(sizes[is_open].itertuples(index=False))


@pytest.mark.parametrize(("name", "classes"), [("relu", 3), ("forest", 2), ("lightgbm", 2)])
def test_a_change_that_a_person_can_make_is_the_least_of_those_allowed(name, classes):
    model, table, probabilities = fitted(name, classes)
    margin, assume = (0.1 if classes == 2 else None), 'kids < 2 or job = "vet"'
    limits = {"only_up": "age", "only_down": "kids", "fixed": "sex", "assume": assume}
    result = rs.why(model, table, row=ROWS, to=0, margin=margin, alternatives=2, **limits)
    reaches = meets(assume) & (probabilities.argmax(axis=1) == 0)
    reaches &= probabilities[:, 0] > (0.6 if margin else 0)
    for each in result.rows:
        if each.prediction == 0:
            assert (each.change_verdict, each.principal) == ("not needed", [])
            continue
        own, sizes = each.values, sizes_from(each.row)
        is_open = reaches & (EVERY["age"] >= own["age"]) & (EVERY["kids"] <= own["kids"])
        is_open &= EVERY["sex"] == own["sex"]
        assert each.change_verdict == ("least" if is_open.any() else "impossible")
        for change in filter(None, [each.change, *(other.change for other in each.alternatives)]):
            at = position_of({**own, **change})
            assert is_open[at]
            assert tuple(sizes.iloc[at]) == min(sizes[is_open].itertuples(index=False))
            is_open &= ~differs_from(each.row)[list(change)].any(axis=1)
    assert ("Only changes to 0 count." in result.change_limits) == (classes > 2)
    assert name == "forest" or any(each.alternatives for each in result.rows)
    assert "Held fixed: sex. Only raised: age. Only lowered: kids." in " ".join(str(result).split())


def test_a_long_tail_does_not_make_a_large_move_look_small():
    rows = pd.DataFrame({"income": [*range(20, 119), 100_000], "years": [*range(100)][::-1]})
    (each,) = rs.why(linear_model([1, 3], -250), rows, row=41).rows
    assert each.change == {"years": 64}  # and not 14 more income, which is far less of its range


def test_a_change_obeys_the_facts_of_the_table_if_one_can():
    rng = np.random.default_rng(0)
    lines = rng.integers(0, 20, 400)
    rows = pd.DataFrame({"cards": rng.integers(0, lines + 1), "lines": lines})
    rows.loc[0] = 3, 4
    model = linear_model([1, 0], -8.5)
    (free,) = rs.why(model, rows, row=1).rows
    assert (free.change, free.broken_fact) == ({"cards": 9, "lines": 9}, None)
    (held,) = rs.why(model, rows, row=1, fixed="lines").rows
    assert (held.change, held.broken_fact) == ({"cards": 9}, "cards <= lines")
    (strict,) = rs.why(model, rows, row=1, fixed="lines", realistic=True).rows
    assert strict.change_verdict == "impossible"


def test_principal_reasons_of_a_linear_model_are_the_textbook_ranking():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.lognormal(size=(600, 7)).round(2), columns=list("abcdefg"))
    rows["c"] = rng.integers(0, 30, len(rows))
    model = LogisticRegression().fit(
        rows, rows @ [1, -1, 0.2, 2, -2, 0.5, -1] > rng.normal(3, 2, 600)
    )
    given = model.predict(rows)
    for each in rs.why(model, rows, row=range(1, 101), principal_only=True).rows:
        others = rows[given != each.prediction]
        effects = (others.mean() - rows.iloc[each.row - 1]) * model.coef_[0]
        effects *= -1 if each.prediction else 1
        expected = effects[effects > 0].nlargest(4)
        assert each.principal == list(expected.index)
        assert [r.effect for r in each.principal_reasons] == pytest.approx(list(expected), abs=1e-4)


def test_the_best_grade_is_never_a_reason_to_deny():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"grade": rng.choice(list("ABC"), 300), "debt": rng.random(300).round(2)})

    def risk(rows):
        return (
            rows["grade"].map({"A": -1.0, "B": 0.0, "C": 1.0}).astype(float) + 6 * rows["debt"] - 3
        )

    found = rs.why(risk, rows, scores="logit", principal_only=True).rows
    denied = {(r.values["grade"], "grade" in r.principal) for r in found if r.prediction}
    assert ("A", True) not in denied
    assert {("A", False), ("C", True)} <= denied


def test_a_reason_near_a_row_holds_there_and_gets_a_certificate(tmp_path):
    model, table, probabilities = fitted("relu")
    answers, whole = probabilities.argmax(axis=1), rs.why(model, table, row=ROWS)
    result = rs.why(model, table, row=ROWS, near=0.2, certificate=tmp_path / "near.json")
    for each in result.rows:
        moves = ((EVERY[NUMBERS] - EVERY[NUMBERS].iloc[each.row - 1]).abs() / SPANS).max(axis=1)
        inside = meets(each.reason) & (sizes_from(each.row)["s"] == 0) & (moves <= 0.2)
        assert (answers[inside] == each.prediction).all()
        assert each.rows_covered == inside.sum()
    assert sum(len(r.features) for r in result.rows) < sum(len(r.features) for r in whole.rows) / 2
    assert rs.check(result.certificate, *result.certificate_models)
    assert result.near_widths == {"age": 1, "debt": 1}
    assert "may move: age by 1, debt by 1." in " ".join(str(result).split())


def test_real_numbers_get_short_ends_on_the_safe_side():
    rows = pd.DataFrame({"a": [0.0, 1, 0.9], "b": [0.0, 1, 0.25], "c": [0, 1, 0.5]})
    (each,) = rs.why(linear_model([3, 1, 0], -2), rows, row=3).rows
    assert (each.reason, each.change, each.change_verdict) == ("a >= 0.667", {"a": 0.583}, "least")


def test_a_function_gets_a_sampled_reason_and_a_searched_change():
    def model(rows):
        return (rows["age"] > 24) & (rows["job"] != "vet")

    number = int(np.flatnonzero(model(EVERY) & (EVERY["age"] == 27))[0]) + 1
    result = rs.why(model, EVERY, row=number, fixed="job")
    (each,) = result.rows
    assert (each.verdict, each.change_verdict, each.change) == ("sampled", "found", {"age": 24})
    assert each.reason == 'age >= 25 and job != "vet"'
    assert each.precision_interval[0] < each.precision == 1
    assert "Sampled, not proved" in str(result)
    assert "roved:" not in str(result).replace("not proved:", "")


def test_a_table_gives_the_same_results_in_processes_and_as_csv(cli, loans, monkeypatch):
    loans.table.head(40).assign(age=lambda rows: rows["age"] + 60).to_csv("new.csv", index=False)
    arguments = [
        "why",
        loans.model,
        "--data",
        loans.data,
        "--rows",
        "new.csv",
        "--fixed",
        "age",
        "region",
    ]
    alone = json.loads(cli(*arguments, "--json").out)["rows"]
    monkeypatch.setattr(explaining, "_ROWS_FOR_PROCESSES", 10)
    done = cli(*arguments, "--jobs", 2, "-o", "reasons.csv")
    assert (done.code, done.out[:19]) == (0, "Reasons: 40 proved,")
    assert pd.read_csv("reasons.csv")["reason"].tolist() == [each["reason"] for each in alone]
    assert not any({"age", "region"} & set(each["change"] or ()) for each in alone)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--row", 0], "no row 0"), (["--fixed", "agee"], "did you mean 'age'"), (["x"], "too many")],
)
def test_bad_options_are_refused(cli, loans, arguments, cause):
    done = cli("why", loans.model, "--data", loans.data, *arguments)
    assert done.code == 2
    assert cause in done.err


@pytest.mark.parametrize("rows_each", [1, 3])
def test_one_persons_reasons_name_no_other_person(rows_each):
    rng, names = np.random.default_rng(0), [f"p{n // rows_each}@corp.example" for n in range(120)]
    table = pd.DataFrame({"email": names, "income": rng.normal(50, 10, 120).round(1)})
    steps = make_column_transformer((OneHotEncoder(), ["email"]), (StandardScaler(), ["income"]))
    model = make_pipeline(steps, LogisticRegression(C=30))
    model.fit(table, table.income + rng.normal(0, 15, 120) > 50)
    result = rs.why(model, table, row=range(1, 9), alternatives=1)
    assert (result.fixed, any("email" in row.features for row in result.rows)) == (("email",), True)
    for row, text in zip(result.to_dict()["rows"], map(str, result.rows), strict=True):
        assert set(re.findall(r"p\d+@corp.example", f"{row} {text}")) == {names[row["row"] - 1]}
