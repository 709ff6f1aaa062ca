import pandas as pd
import pytest

import rulescope as rs

RULES = """
feature `Loan size`: number
feature city: {"NA", "Paris"} or missing
feature unused: number
if `Loan size` > 10 then "big"
if city = "NA" then "north"
if city is missing then "nowhere"
else "other"
"""


def test_a_frame_keeps_its_index_and_the_columns_asked_for():
    table = pd.DataFrame({"city": ["NA", None], "Loan size": [1, 1], "id": ["007", "8"]}, [5, 9])
    expected = {
        5: {"id": "007", "prediction": "north", "rule": 2},
        9: {"id": "8", "prediction": "nowhere", "rule": 3},
    }
    assert rs.predict(RULES, table, keep=["id"], show_rule=True).to_dict("index") == expected


def test_letter_case_counts_in_a_file_and_unknown_categories_are_counted(tmp_path):
    (path := tmp_path / "t.csv").write_text("CITY,loan_size\nNA,1\nna,1\nnull,1\nOslo,99\n")
    with pytest.warns(rs.RulescopeWarning) as caught:
        predictions = rs.predict(RULES, path)["prediction"].tolist()
    assert predictions == ["north", "other", "nowhere", "big"]
    assert [str(warning.message) for warning in caught] == [
        "in 'city', 2 rows have a category unknown to the rules: 'Oslo', 'na'; "
        "letter case counts, so 'na' is not 'NA'"
    ]


def test_a_spreadsheets_booleans_are_the_categories_of_a_boolean_column(tmp_path):
    (path := tmp_path / "t.csv").write_text("owner,id\nTRUE,1\nfalse,2\n")
    rules = 'feature owner: {"False", "True"}\nowner != "False"'
    assert rs.predict(rules, path)["prediction"].tolist() == [1, 0]


def test_rows_outside_the_ranges_get_no_prediction_and_a_warning():
    rules = "feature x: number in [0, 1]\nonly within ranges\nx > 0.5"
    with pytest.warns(rs.RulescopeWarning, match="1 of 2 rows lie outside"):
        predictions = rs.predict(rules, pd.DataFrame({"x": [1, 2]}))["prediction"]
    assert predictions.isna().tolist() == [False, True]


def test_a_row_of_empty_cells_counts_only_if_the_rules_expect_one(tmp_path):
    (path := tmp_path / "t.csv").write_text("a,b\n1,1\n,\n")
    assert len(rs.predict("a > 0 and b > 0", path)) == 1
    assert rs.predict("a is missing and b is missing", path)["prediction"].tolist() == [0, 1]


def test_a_default_rule_needs_no_columns():
    assert rs.predict("else 3", pd.DataFrame({"x": [1, 2]}))["prediction"].tolist() == [3, 3]


def test_columns_that_could_be_confused_are_named():
    with pytest.raises(rs.DataError, match="'AGE', 'Age' could each be 'age'"):
        rs.predict("age > 1", pd.DataFrame({"Age": [1], "AGE": [2]}))


def test_accents_and_spaces_match_however_they_are_stored(tmp_path):
    (path := tmp_path / "t.csv").write_text("c\nSa\u0303o\u00a0Paulo\n", encoding="utf-8")
    rules = 'feature c: {"S\u00e3o Paulo", "Rio"}\nc = "S\u00e3o Paulo"'
    with pytest.warns(rs.RulescopeWarning, match="looks the same"):
        assert rs.predict(rules, path)["prediction"].tolist() == [1]
