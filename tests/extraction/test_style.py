"""Checks the options that bound the form of rules, and the curve and the stability report."""

import re

import numpy as np
import pandas as pd
import pytest

import rulescope as rs
from rulescope.evaluation.stability import Stability
from rulescope.logic.conditions import condition_count
from rulescope.logic.parser import parse_rules

RNG = np.random.default_rng(0)
VOTES = pd.DataFrame(RNG.integers(0, 100, (600, 5)), columns=list("abcde"))
METHODS = [{}, {"linear": True}, {"method": "trepan"}]


def majority(rows):
    return (rows > 50).sum(axis=1) >= 3


def test_a_majority_is_printed_as_m_of_n_where_that_pays():
    result = rs.extract(majority, VOTES)
    assert (result.conditions, result.fidelity) == (5, 1)


@pytest.mark.parametrize("options", METHODS)
def test_no_m_of_n(short_search, options):
    result = rs.extract(majority, VOTES, no_m_of_n=True, max_conditions=12, **options)
    assert not re.search("at least|at most|exactly", str(result.rules))
    assert result.fidelity > 0.75


@pytest.mark.parametrize("options", METHODS)
def test_no_rule_passes_its_limit(short_search, options):
    rules = rs.extract(majority, VOTES, max_rule_conditions=3, max_conditions=15, **options).rules
    sizes = [condition_count(test, rules.feature_by_name) for test, _ in rules.as_list()]
    assert 0 < max(sizes) <= 3


@pytest.mark.parametrize("options", METHODS)
def test_whole_columns_get_whole_thresholds(short_search, options):
    rules = rs.extract(lambda rows: rows["a"] > 40.5, VOTES, **options).rules
    assert re.search(r"if a (<= 40|> 40|< 41|>= 41) then", str(rules))


@pytest.mark.parametrize("options", [{}, {"method": "trepan"}])
def test_a_gap_is_named_rather_than_hidden_in_a_negation(short_search, options):
    table = VOTES.assign(a=VOTES["a"].mask(VOTES["c"] < 20))
    result = rs.extract(lambda rows: ~(rows["a"] <= 50) & (rows["b"] > 50), table, **options)
    assert result.fidelity > 0.98
    assert "not " not in str(result.rules)


@pytest.mark.filterwarnings("ignore:the rules miss")
def test_each_point_of_the_curve_is_what_its_budget_gives(short_search, tmp_path):
    chart = tmp_path / "curve.svg"
    result = rs.extract(majority, VOTES, max_conditions=6, no_m_of_n=True, chart=chart)
    assert [point.budget for point in result.curve][:3] == [0, 1, 2]
    assert result.curve[-1].rules == result.rules
    again = rs.extract(majority, VOTES, max_conditions=2, no_m_of_n=True)
    assert (result.curve[2].rules, result.curve[2].fidelity) == (again.rules, again.fidelity)
    assert chart.read_text().startswith("<svg")


def test_the_stability_is_that_of_the_next_seeds(short_search):
    options = {"max_conditions": 4, "no_m_of_n": True}
    result = rs.extract(majority, VOTES, stability=2, **options)
    others = [rs.extract(majority, VOTES, seed=seed, **options).rules for seed in (1, 2)]
    shares = [(other.predict(VOTES) != result.rules.predict(VOTES)).mean() for other in others]
    assert result.stability.difference == pytest.approx(np.mean(shares))


def test_a_plain_rule_comes_back_with_every_seed(short_search):
    result = rs.extract(lambda rows: rows["a"] > 40, VOTES, stability=2)
    assert result.to_dict()["stability"] == {
        "other_seeds": 2,
        "difference": 0,
        "recurrences": [2, 2],
    }


def test_a_rule_comes_back_as_an_alternative_of_an_or():
    joined = parse_rules('if a > 80 or b > 80 then "x" else "y"')
    apart = parse_rules('if a > 80 then "x" if b > 80 then "x" else "y"')
    other = parse_rules('if a > 80 then "x" if c > 80 then "x" else "y"')
    assert Stability.of(apart, [joined], VOTES).to_dict()["recurrences"] == [1, 1, 1]
    assert Stability.of(joined, [apart], VOTES).to_dict()["recurrences"] == [1, 1]
    assert Stability.of(joined, [other], VOTES).to_dict()["recurrences"][0] == 0


@pytest.mark.parametrize("balanced", [False, True])
def test_a_concept_that_leaves_no_room_for_the_rules_is_not_used(short_search, balanced):
    def model(rows):
        return (rows["a"] > 30) & (rows["b"] > 30) & (rows["c"] > 30)

    options = {"concepts": "let both = a > 30 and b > 30", "balanced": balanced}
    assert rs.extract(model, VOTES, max_conditions=3, **options).fidelity == 1
    assert "both" in rs.extract(model, VOTES, max_conditions=4, **options).rules.used_concepts
