import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import rulescope as rs
from rulescope.api.predict import predictions
from rulescope.files import predictions as predicting
from rulescope.files.tables import FileTable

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


def test_a_files_words_for_gaps_are_read_and_unknown_categories_counted(tmp_path):
    (path := tmp_path / "t.csv").write_text("CITY,loan_size\nNA,1\nnull,1\nParis ,1\nOslo,99\n")
    with pytest.warns(rs.RulescopeWarning) as caught:
        predictions = rs.predict(RULES, path)["prediction"].tolist()
    assert predictions == ["north", "nowhere", "other", "big"]
    (message,) = messages(caught)
    assert message.startswith("in 'city', 2 rows have a category unknown to the rules")
    assert message.endswith("'Paris ' is not 'Paris'")


def test_only_a_declared_gap_may_be_a_word(tmp_path):
    (path := tmp_path / "t.csv").write_text("c,id\nNone,1\n")
    heads = ("feature c: text or missing", "feature c: text", "")
    body = 'c is missing or c = "x"'
    assert [rs.predict(f"{h}  {body}", path)["prediction"][0] for h in heads] == [1, 0, 0]


def test_text_that_resembles_a_tested_category_gets_a_warning():
    with pytest.warns(rs.RulescopeWarning, match="1 row has .* 'RED' is not 'red'"):
        predictions = rs.predict('c = "red"', pd.DataFrame({"c": ["RED", "red", "blue"]}))
    assert predictions["prediction"].tolist() == [0, 1, 0]


@pytest.mark.filterwarnings("ignore::rulescope.RulescopeWarning")
def test_rules_and_model_meet_the_same_text_in_a_file_and_in_a_frame(tmp_path):
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), DecisionTreeClassifier())
    model.fit(pd.DataFrame({"c": ["red", "blue", "green"]}), [1, 0, 0])
    typed = pd.DataFrame({"c": ["red", "blue", "RED", " red"] * 5})
    typed.to_csv(tmp_path / "t.csv", index=False)
    rules = 'feature c: {"red", "blue"}\nc = "red"'
    for data in (typed, tmp_path / "t.csv"):
        assert rs.audit(rules, model, data).fidelity == 1
        assert rs.predict(rules, data)["prediction"].tolist() == model.predict(typed).tolist()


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


def test_a_long_file_is_read_and_written_one_chunk_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr("rulescope.files.delimited._BLOCK_BYTES", 1 << 10)
    (table := tmp_path / "t.csv").write_text("a,b\n" + "0.25,1\n0.75,1\n" * 5_000)
    events, read, write = [], FileTable.chunks, predicting.write_csv

    def noted(event, chunks):
        for chunk in chunks:
            events.append((event, len(chunk)))
            yield chunk

    monkeypatch.setattr(FileTable, "chunks", lambda *a, **k: noted("read", read(*a, **k)))
    monkeypatch.setattr(predicting, "write_csv", lambda c, file: write(noted("write", c), file))
    predictions("a > 0.5", table, output=tmp_path / "out.csv").write(None)
    assert (tmp_path / "out.csv").read_text() == "prediction\n" + "0\n1\n" * 5_000
    assert max(rows for _, rows in events) < 2_000
    assert [event for event, _ in events] == ["read", "write"] * (len(events) // 2)
