import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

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


def messages(caught):
    return [str(warning.message) for warning in caught]


def test_a_files_spellings_are_mended_and_unknown_categories_counted(tmp_path):
    (path := tmp_path / "t.csv").write_text("CITY,loan_size\nna,1\nnull,1\nOslo,1\nOslo,99\n")
    with pytest.warns(rs.RulescopeWarning) as caught:
        predictions = rs.predict(RULES, path)["prediction"].tolist()
    assert predictions == ["north", "nowhere", "other", "big"]
    assert messages(caught) == [
        "in 'city', read 'na' as the category in another case",
        "in 'city', 2 rows have a category unknown to the rules: 'Oslo'",
    ]


def test_a_frames_letter_case_is_mended_with_the_same_warning_and_the_frame_is_kept():
    table = pd.DataFrame({"city": pd.Categorical(["na", "NA "]), "Loan size": [1, 1]})
    with pytest.warns(rs.RulescopeWarning) as caught:
        assert rs.predict(RULES, table)["prediction"].tolist() == ["north", "north"]
    assert messages(caught) == ["in 'city', read 'na' as the category in another case"]
    assert rs.parse_rules(RULES).predict(table).tolist() == ["north", "north"]
    assert table["city"].tolist() == ["na", "NA "]


def test_a_value_that_fits_two_categories_gets_a_message(tmp_path):
    (path := tmp_path / "t.csv").write_text("c,id\nRED,1\nRed,2\n")
    with pytest.warns(rs.RulescopeWarning, match="'RED' could be any of 'Red', 'red'"):
        predictions = rs.predict('feature c: {"Red", "red"}\nc = "Red"', path)["prediction"]
    assert predictions.tolist() == [0, 1]


def test_a_model_gets_a_file_mended_and_a_frame_as_it_is(tmp_path):
    """Either way, the rules are measured on the values that the model got."""
    clean = pd.DataFrame({"c": ["red", "blue"] * 10})
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), DecisionTreeClassifier())
    model.fit(pd.DataFrame({"c": ["red", "blue", "green"]}), [1, 0, 0])
    rules = 'feature c: {"red", "blue"}\nc = "red"'
    typed = pd.concat([clean, pd.DataFrame({"c": ["RED"] * 5})], ignore_index=True)
    typed.to_csv(tmp_path / "t.csv", index=False)
    with pytest.warns(rs.RulescopeWarning, match="read 'RED' as the category in another case"):
        assert rs.audit(rules, model, tmp_path / "t.csv").fidelity == 1
    assert model.predict(typed)[-1] == 0
    with pytest.warns(rs.RulescopeWarning, match="in a frame, 'RED' is not 'red'"):
        assert rs.audit(rules, model, typed).fidelity == 1


def test_a_spreadsheets_booleans_are_the_categories_of_a_boolean_column(tmp_path):
    (path := tmp_path / "t.csv").write_text("owner,id\nTRUE,1\nfalse,2\n")
    rules = 'feature owner: {"False", "True"}\nowner != "False"'
    assert rs.predict(rules, path)["prediction"].tolist() == [1, 0]


def test_rows_outside_the_ranges_get_no_prediction_and_a_warning():
    rules = "feature x: number in [0, 1]\nonly within ranges\nx > 0.5"
    with pytest.warns(rs.RulescopeWarning, match="1 of 2 rows lies outside"):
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
