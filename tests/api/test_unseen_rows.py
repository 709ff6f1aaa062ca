import itertools

import numpy as np
import pandas as pd
import pytest
from tables import uniform_table

import rulescope as rs

pytestmark = pytest.mark.usefixtures("short_search")
TABLE = uniform_table()
GRID = pd.DataFrame(itertools.product(["low", "mid", "high"], repeat=5), columns=list("abcde"))


def slope(rows):
    return np.where(rows["a"] + rows["b"] > 1, "yes", "no")


def three_high(rows):
    return np.where((rows == "high").sum(axis=1) + (rows["a"] == "mid") >= 3, "yes", "no")


@pytest.mark.parametrize("method", ["list", "trepan"])
def test_rows_that_queries_hit_are_not_called_unseen(method):
    result = rs.extract(three_high, GRID, method=method, max_conditions=3)
    assert "did not see" not in str(result)
    assert "the search met" in result.fidelity_on
    share = (result.rules.predict(GRID) == three_high(GRID)).mean()
    assert f"On all 243 possible inputs, the rules agree with the model on {share:.1%}." in (
        result.notes
    )


def test_test_rows_that_are_also_in_the_data_are_counted():
    fresh = TABLE.iloc[:50] * 0.999
    result = rs.extract(slope, TABLE, test=fresh, max_conditions=2)
    assert result.fidelity_on.endswith("that the search did not see")
    overlapping = pd.concat([fresh, TABLE.iloc[:7]])
    result = rs.extract(slope, TABLE, test=overlapping, max_conditions=2)
    assert "the search met 7 of them" in result.fidelity_on


@pytest.mark.parametrize("name", ["r.rules", "r.json"])
def test_audit_and_report_know_the_searched_table_in_any_order(name, tmp_path):
    rules = tmp_path / name
    result = rs.extract(slope, TABLE, max_conditions=2, output=rules)
    shuffled, fresh = TABLE.sample(frac=1, random_state=0), TABLE * 0.999
    caveat = "The rules were fitted to these rows"
    audit = " ".join(str(rs.audit(rules, model=slope, data=shuffled)).split())
    assert caveat in audit
    assert f"their fidelity was {result.fidelity:.1%}" in audit
    assert caveat in rs.report(rules, model=slope, data=shuffled)
    assert caveat not in str(rs.audit(rules, model=slope, data=fresh))
    assert caveat not in rs.report(rules, model=slope, data=fresh)
