"""Follows rules that give numbers from their extraction to exports, audits, pages and proofs."""

import sqlite3
from contextlib import nullcontext

import duckdb
import numpy as np
import pandas as pd
import pytest
import skl2onnx
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPRegressor

import rulescope as rs

RNG = np.random.default_rng(0)
HOUSES = pd.DataFrame(
    {
        "area": RNG.integers(30, 200, 500),
        "age": RNG.uniform(0, 80, 500).round(1),
        "town": RNG.choice(["Bath", "Hull", "York"], 500),
    }
)
NUMBERS = HOUSES[["area", "age"]].astype(float)
SUMS = """# rulescope rules 3
feature area: number
feature age: number
feature town: {"Bath", "Hull", "York"}
target price: number

if town = "Bath" then 12.5 + 0.3 * area - 0.1 * age
if age > 40 then -3 + 0.7 * area + 2 * (town = "York")
else 99
"""


def steps(rows):
    return np.where(rows["town"] == "Bath", 300.0, np.where(rows["area"] > 100, 200.0, 120.0))


def slopes(rows):
    return np.where(rows["town"] == "Bath", 50 + 3 * rows["area"], 400 - 2 * rows["age"])


def test_planted_steps_come_back():
    result = rs.extract(steps, HOUSES, scores="value")
    assert (result.conditions, result.rmse, result.r2) == (2, 0, 1)


def test_planted_sums_come_back():
    result = rs.extract(slopes, HOUSES, scores="value", linear=True)
    assert result.conditions == 3
    assert "50 + 3 * area" in str(result.rules)
    assert "400 - 2 * age" in str(result.rules)


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize("budget", [0, 1, 7])
def test_the_figures_are_those_of_the_printed_rules(linear, budget):
    def model(rows):
        return np.sqrt(rows["area"] * (1 + rows["age"]))

    test = HOUSES[400:]
    options = {"scores": "value", "linear": linear, "max_conditions": budget}
    result = rs.extract(model, HOUSES[:400], test=test, **options)
    errors = rs.parse_rules(str(result.rules)).predict(test) - model(test)
    assert result.conditions <= budget
    assert result.rmse == pytest.approx(np.sqrt((errors**2).mean()))
    assert result.r2 == pytest.approx(1 - (errors**2).mean() / model(test).var(ddof=0))


def regressor(name):
    if name == "xgboost":
        return pytest.importorskip("xgboost").XGBRegressor(n_estimators=20)
    if name == "lightgbm":
        return pytest.importorskip("lightgbm").LGBMRegressor(n_estimators=20, verbose=-1)
    return GradientBoostingRegressor(n_estimators=20, random_state=0)


def as_onnx(model):
    return skl2onnx.to_onnx(model, NUMBERS.to_numpy(np.float32)[:1])


@pytest.mark.parametrize("name", ["scikit-learn", "onnx", "xgboost", "lightgbm"])
def test_a_regressor_declares_itself(name):
    model = regressor(name).fit(NUMBERS, NUMBERS["area"] - NUMBERS["age"])
    result = rs.extract(as_onnx(model) if name == "onnx" else model, NUMBERS, max_conditions=15)
    assert result.r2 > 0.9


def test_a_pytorch_regressor():
    torch = pytest.importorskip("torch")
    module = torch.nn.Linear(2, 1)
    module.weight.data, module.bias.data = torch.tensor([[2.0, -0.5]]), torch.tensor([7.0])
    result = rs.extract(module, NUMBERS, scores="value", linear=True, max_conditions=2)
    assert result.rmse < 1e-3


def test_the_probability_of_a_classifier():
    model = LogisticRegression(C=1e-4).fit(NUMBERS, np.where(NUMBERS["area"] > 99, "big", "small"))
    rules = rs.extract(model, NUMBERS, scores="value", positive="big", max_conditions=8).rules
    assert abs(rules.predict(NUMBERS) - model.predict_proba(NUMBERS)[:, 0]).mean() < 0.05


@pytest.mark.parametrize("suffix", [".rules", ".json"])
def test_saved_rules_come_back(tmp_path, suffix):
    rules = rs.parse_rules(SUMS)
    rs.export(rules, output=tmp_path / f"saved{suffix}")
    assert rs.load_rules(tmp_path / f"saved{suffix}") == rules


def test_every_export_gives_the_same_numbers(tmp_path):
    rules = rs.parse_rules(SUMS)
    area, age, town = (HOUSES[name] for name in HOUSES)
    wanted = np.select(
        [town == "Bath", age > 40],
        [12.5 + 0.3 * area - 0.1 * age, -3 + 0.7 * area + 2 * (town == "York")],
        99,
    ).tolist()
    assert list(rules.predict(HOUSES)) == wanted
    exec(rs.export(rules, to="python"), module := {})
    assert [module["predict"](row) for row in HOUSES.to_dict("records")] == wanted
    query = f"SELECT {rs.export(rules, to='sql')} FROM HOUSES"
    HOUSES.to_sql("HOUSES", connection := sqlite3.connect(":memory:"))
    assert [value for (value,) in connection.execute(query)] == wanted
    assert [value for (value,) in duckdb.sql(query).fetchall()] == wanted
    HOUSES.to_csv(table := tmp_path / "houses.csv", index=False)
    answers = rs.closure(rs.export(rules, to="datalog"), table, query="prediction(R, P)").answers
    assert [answer.arguments[1] for answer in answers] == wanted
    assert "99" in rs.export(rules, to="dot")


@pytest.mark.parametrize("form", ["pla", "dimacs"])
def test_forms_without_numbers_refuse(form):
    with pytest.raises(rs.RulescopeError, match="these give numbers"):
        rs.export(rs.parse_rules(SUMS), to=form)


def test_the_audit_tells_the_rules_from_the_model():
    rules = rs.extract(steps, HOUSES, scores="value").rules

    def diagnosis(model, truth):
        table = HOUSES.assign(price=truth(HOUSES))
        return rs.audit(rules, model=model, data=table, target="price", scores="value").diagnosis

    assert diagnosis(steps, steps).startswith("faithful and right")
    assert diagnosis(steps, slopes).startswith("faithfully wrong")
    assert diagnosis(slopes, slopes).startswith("unfaithful: the model fits")


@pytest.mark.filterwarnings("ignore:lbfgs")
@pytest.mark.parametrize("name", ["trees", "network"])
def test_a_range_is_proved_just_where_it_holds(tmp_path, name):
    grid = pd.DataFrame([(a, b) for a in range(12) for b in range(12)], columns=["a", "b"])
    network = MLPRegressor(hidden_layer_sizes=(6,), solver="lbfgs", max_iter=30, random_state=0)
    model = (network if name == "network" else regressor(name)).fit(grid, grid["a"] * grid["b"])
    path, certificate = tmp_path / "model.onnx", tmp_path / "proof.json"
    path.write_bytes(skl2onnx.to_onnx(model, grid.to_numpy(np.float32)[:1]).SerializeToString())
    values = model.predict(grid[grid["a"] <= 5])

    def verdict(low, high, **options):
        claim = f'if a <= 5 then in [{values.min() + low}, {values.max() + high}] else "any"'
        return rs.verify(claim, path, data=grid, **options).to_dict()["verdict"]

    assert verdict(0.01, 0.01) == verdict(-0.01, -0.01) == "refuted"
    assert verdict(-0.01, 0.01, certificate=certificate) == "proved"
    assert rs.check(certificate, path).accepted
    model.fit(grid, grid["a"] * grid["b"] + 50)
    path.write_bytes(skl2onnx.to_onnx(model, grid.to_numpy(np.float32)[:1]).SerializeToString())
    assert not rs.check(certificate, path).accepted


def test_numbers_are_proved_within_a_tolerance():
    model = LinearRegression().fit(NUMBERS, 2 * NUMBERS["area"] + 0.01 * NUMBERS["age"])
    rules = "feature area: number\ntarget y: number\nif area > 0 then 2 * area else 0"

    def verdict(tolerance):
        return rs.verify(rules, model, data=NUMBERS, tolerance=tolerance).to_dict()["verdict"]

    assert (verdict(0.9), verdict(0.7)) == ("proved", "refuted")
    with pytest.raises(rs.OptionError, match="--tolerance"):
        verdict(None)


def test_the_estimator_is_for_classes():
    with pytest.raises(rs.OptionError, match="is a classifier"):
        rs.RuleExtractor(LinearRegression()).fit(NUMBERS, NUMBERS["age"])


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e90, 0), (1, 1.7e12)])
def test_the_unit_and_the_origin_of_the_value_do_not_matter(scale, offset):
    def extracted(scale, offset):
        return rs.extract(
            lambda rows: offset + scale * slopes(rows), HOUSES, scores="value", max_conditions=2
        )

    plain, moved = extracted(1, 0), extracted(scale, offset)
    assert moved.r2 == pytest.approx(plain.r2, abs=0.01)
    interval = np.array(moved.residuals.rmse_interval) / scale
    assert interval == pytest.approx(plain.residuals.rmse_interval, rel=0.02)


@pytest.mark.filterwarnings("ignore:the model gives")
def test_equal_values_have_no_spread_and_give_no_judgement_of_the_model():
    def model(rows):
        return np.full(len(rows), 0.1)

    result = rs.extract(model, HOUSES, scores="value")
    assert result.residuals.constant_rmse == 0
    given = {"model": model, "data": HOUSES.assign(y=0.3), "target": "y", "scores": "value"}
    assert rs.audit(result, **given).diagnosis == "faithful: the rules capture the model"
    assert "agreeing with it shows nothing" in rs.report(result, **given)


def test_close_numbers_are_told_apart():
    given = {"model": lambda rows: 1 + 1e-9 * steps(rows), "data": HOUSES, "scores": "value"}
    assert "gives 1.0000001 and the model 1.0000003 " in str(rs.audit("else 1.0000001", **given))
    page = rs.report("else 1.0000001", **given, with_rows=True)
    assert ">1.0000003</td>" in page
    assert ">1.00000015</text>" in page


def test_the_audit_says_what_is_wrong_with_the_rules():
    with pytest.raises(rs.ModelError, match="target NAME: number"):
        rs.audit("if area > 99 then 200 else 120", steps, HOUSES, scores="value")
    with pytest.raises(rs.DataError, match="beyond the limit"):
        rs.audit("else 1e300 * area", steps, HOUSES, scores="value")


@pytest.mark.parametrize(
    ("condition", "is_empty"), [("a > 11", True), ("a + b > 22", True), ("a + b > 21", False)]
)
def test_a_range_that_no_input_meets_is_an_error(condition, is_empty):
    grid = pd.DataFrame([(a, b) for a in range(12) for b in range(12)], columns=["a", "b"])
    model = regressor("scikit-learn").fit(grid, grid["a"] - grid["b"])
    with pytest.raises(rs.RulesError, match="no input is covered") if is_empty else nullcontext():
        assert rs.verify(f'if {condition} then at most 3 else "any"', model, data=grid)
