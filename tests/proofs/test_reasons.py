"""Reasons and changes, against brute force on a small domain."""

import json

import numpy as np
import pandas as pd
import pytest
from networks import linear_model
from small_domain import EVERY, NUMBERS, fitted

import rulescope as rs
from rulescope.proofs.reasons import explaining

pytestmark = pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
ROWS = np.random.default_rng(0).choice(len(EVERY), 12, replace=False) + 1
SPANS = EVERY[NUMBERS].max() - EVERY[NUMBERS].min()


def meets(formula):
    return rs.predict(formula, EVERY)["prediction"].to_numpy(bool)


def differs_from(row):
    own = EVERY.iloc[row - 1]
    return (own != EVERY) & ~(EVERY.isna() & own.isna())


def sizes_from(row):
    """Each input's columns, switches and largest move, as a change of the row."""
    moves = ((EVERY[NUMBERS] - EVERY[NUMBERS].iloc[row - 1]).abs() / SPANS).fillna(0)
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
            changed = pd.Series({**each.values, **each.change}).fillna(np.nan)
            (at,) = np.flatnonzero(
                ((changed == EVERY) | (EVERY.isna() & changed.isna())).all(axis=1)
            )
            sizes = sizes_from(each.row)
            assert is_open[at]
            assert tuple(sizes.iloc[at]) == min(sizes[is_open].itertuples(index=False))


def test_a_reason_near_a_row_holds_there_and_gets_a_certificate(tmp_path):
    model, table, probabilities = fitted("relu")
    answers, whole = probabilities.argmax(axis=1), rs.why(model, table, row=ROWS)
    result = rs.why(model, table, row=ROWS, near=0.2, certificate=tmp_path / "near.json")
    for each in result.rows:
        sizes = sizes_from(each.row)
        inside = meets(each.reason) & (sizes["s"] == 0) & (sizes["m"] <= 0.2)
        assert (answers[inside] == each.prediction).all()
        assert each.rows_covered == inside.sum()
    assert sum(len(r.features) for r in result.rows) < sum(len(r.features) for r in whole.rows) / 2
    assert rs.check(result.certificate, *result.certificate_models)
    assert "near this row (within 20% of each range)" in " ".join(str(result).split())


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
