"""Claims about models that hold ratios, against a list of all inputs."""

import random

import numpy as np
import pandas as pd
import pytest
from certified import certified
from generated import RELATIONS
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier
from small_domain import EVERY, fitted

import rulescope as rs

GRID = pd.DataFrame([(a, b) for a in range(-10, 11) for b in range(-10, 11)], columns=["a", "b"])
RATIOS = {
    "age / debt": EVERY["age"] / EVERY["debt"],
    "(debt + kids) / (age - 23)": (EVERY["debt"] + EVERY["kids"]) / (EVERY["age"] - 23),
    '(kids + (job = "cook")) / (debt + (age / kids > 12))': (
        (EVERY["kids"] + (EVERY["job"] == "cook"))
        / (EVERY["debt"] + (EVERY["age"] / EVERY["kids"].replace(0, np.nan) > 12))
    ),
}


def line(first, second, bias):
    model = LogisticRegression().fit(GRID, GRID["a"] > 0)
    model.coef_, model.intercept_ = np.array([[first, second]], float), np.array([bias], float)
    return model


@pytest.mark.parametrize("name", ["relu", "forest"])
@pytest.mark.parametrize("text", RATIOS)
def test_verdicts_equal_brute_force(name, text):
    model, table, probabilities = fitted(name)
    given, ratio = probabilities.argmax(axis=1), RATIOS[text].replace([np.inf, -np.inf], np.nan)
    rng, seen = random.Random(0), []
    while min(seen.count("proved"), seen.count("refuted")) < 3:
        relation, row = rng.choice(list(RELATIONS)), rng.choice(ratio.dropna().index)
        kids, job, bound = int(table["kids"][row]), table["job"][row], float(ratio[row])
        where = f'{text} {relation} {bound} and kids = {kids} and job = "{job}"'
        inside = RELATIONS[relation](ratio, bound) & ratio.notna()
        inside &= (table["kids"] == kids) & (table["job"] == job)
        status = "proved" if (given[inside] == given[row]).all() else "refuted"
        if inside.any() and seen.count(status) < 3:
            policy = f'if {where} then {given[row]} else "any"'
            assert rs.verify(policy, model, implies=True, data=table).status == status, policy
            seen.append(status)


@pytest.mark.parametrize(("relation", "status"), [(">", "proved"), (">=", "refuted")])
def test_a_row_on_the_boundary_decides_a_certified_policy(relation, status):
    policy = f'if b > 0 and a / b {relation} 0.3 then 1 else "any"'
    assert certified(policy, line(10, -3, -0.5), implies=True, data=GRID).status == status


def test_a_certificate_numbers_the_tests_that_count_in_a_ratio():
    policy = 'if (a + (a + (b > 8) > 5)) / (b + (b / a > 1)) > 2 and b > 0 then 1 else "any"'
    assert certified(policy, line(1, -2, 0.5), implies=True, data=GRID)


def test_a_ratio_whose_sums_round_is_never_proved_against_a_run():
    assert 0.1 * 3 / 1 > 0.3  # although 3 / 1 is not above 3
    box = {"a": (0, 900, "integer"), "b": (1, 300, "integer")}
    policy = 'if 0.1 * a / b > 0.3 then 1 else "any"'
    verdict = rs.verify(policy, line(1, -3, -0.5), implies=True, box=box)
    assert verdict.status == "refuted"
    assert verdict.counterexample["a"] == 3 * verdict.counterexample["b"]


def test_assumptions_and_claims_files(tmp_path):
    model, claims = line(10, -3, -0.5), tmp_path / "claims.toml"
    assert certified("b > 0", model, data=GRID, assume="a / b > 0.3")
    assert not rs.verify("b > 0", model, data=GRID, assume="a / b >= 0.3")
    claims.write_text("[sign]\npolicy = 'if b > 0 then 1 else 0'\nassume = 'a / b > 0.3'\n")
    assert rs.verify(model, data=GRID, claims=claims)


@pytest.mark.parametrize("test", ["a / b >= 2", "(a + big) / b > 2"])
def test_a_range_claim(test):
    model = LinearRegression().fit(GRID, GRID["a"] - 2 * GRID["b"])
    claim = f'let big = a > 5  if b > 0 and {test} then at least {{}} else "any"'
    assert certified(claim.format(-0.1), model, data=GRID)
    assert not rs.verify(claim.format(0.1), model, data=GRID)


def test_a_tree_on_a_ratio_of_large_amounts_gets_a_certificate(tmp_path):
    rows = pd.DataFrame({"used": np.arange(1, 200) * 1e4, "limit": [1e6, 2e6, 3e6] * 66 + [1e6]})
    ratio = FunctionTransformer(lambda rows: (rows["used"] / rows["limit"]).to_frame("share"))
    model = make_pipeline(ratio, DecisionTreeClassifier(max_depth=1))
    model.fit(rows, rows["used"] / rows["limit"] > 0.5)
    policy, path = "used = 520000 and limit = 1000000", tmp_path / "proof.json"
    verdict = rs.verify(policy, model, data=rows, implies=True, certificate=path)
    assert rs.check(path, *verdict.certificate_models)
