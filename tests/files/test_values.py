"""Decimals, large whole numbers and dates have one value, whichever kind of table holds them."""

import datetime
import sqlite3
from contextlib import closing
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from workbooks import save_workbook

import rulescope as rs
from rulescope.files.reading import Reading
from rulescope.files.tables import open_table
from rulescope.logic.dates import spell_date
from rulescope.logic.features import Number

LARGE = 2**53 + 1
CENTS = [Decimal(n) / 100 for n in range(1, 300)]


def column(data, **reading):
    table = open_table(data, Reading(**reading))
    return table.read_whole({"x": table.kind_of("x")})["x"].tolist()


def parquet(folder, **columns):
    pq.write_table(pa.table(columns), folder / "t.parquet")
    return folder / "t.parquet"


def text_file(folder, cells):
    (folder / "t.csv").write_text("x;y\n" + "".join(f"{cell};1\n" for cell in cells))
    return folder / "t.csv"


def workbook(folder, cells):
    return save_workbook(folder / "t.xlsx", [["x", "y"], *([cell, 1] for cell in cells)])


def texts(values, mark="."):
    return [str(value).replace(".", mark) for value in values]


DECIMALS = {
    "decimal128": lambda folder: parquet(folder, x=pa.array(CENTS, pa.decimal128(10, 2))),
    "decimal256": lambda folder: parquet(folder, x=pa.array(CENTS, pa.decimal256(60, 30))),
    "parquet text": lambda folder: parquet(folder, x=texts(CENTS)),
    "parquet commas": lambda folder: parquet(folder, x=texts(CENTS, ",")),
    "workbook text": lambda folder: workbook(folder, texts(CENTS)),
    "workbook commas": lambda folder: workbook(folder, texts(CENTS, ",")),
    "objects": lambda _: pd.DataFrame({"x": CENTS}),
    "arrow": lambda _: pd.DataFrame({"x": CENTS}, dtype=pd.ArrowDtype(pa.decimal128(10, 2))),
    "frame text": lambda _: pd.DataFrame({"x": texts(CENTS)}),
    "frame commas": lambda _: pd.DataFrame({"x": texts(CENTS, ",")}),
}


@pytest.mark.parametrize("form", DECIMALS)
def test_decimals_are_the_nearest_floats(form, tmp_path):
    assert column(DECIMALS[form](tmp_path)) == [n / 100 for n in range(1, 300)]


def test_codes_in_a_frame_stay_text():
    for cells in (["1", "2"], ["1.5", "007"], ["1.5", "beta"]):
        assert column(pd.DataFrame({"x": cells})) == cells
    assert column(pd.DataFrame({"x": ["1.5", "2.5"]}, dtype="category")) == ["1.5", "2.5"]


def large_in_workbook(folder, n):
    return save_workbook(folder / "t.xlsx", [["x", "y"], [7, 1], [1, 1]], ("<v>7<", f"<v>{n}<"))


FILES_WITH = {
    "text": lambda folder, n: text_file(folder, [n, 1]),
    "grouped": lambda folder, n: text_file(folder, [f"{n:,}.0", 1]),
    "workbook": large_in_workbook,
    "int64": lambda folder, n: parquet(folder, x=[n, 1], y=[1, 1]),
    "decimal": lambda folder, n: parquet(
        folder, x=pa.array([n, 1], pa.decimal128(30, 2)), y=[1, 1]
    ),
}
TABLES_WITH = FILES_WITH | {
    "frame": lambda _, n: pd.DataFrame({"x": [n, 1]}),
    "nullable": lambda _, n: pd.DataFrame({"x": [n, None]}, dtype="Int64"),
    "objects": lambda _, n: pd.DataFrame({"x": [n, 0.5]}, dtype=object),
    "frame text": lambda _, n: pd.DataFrame({"x": [str(n), "1"]}),
    "lists": lambda _, n: [[n], [0.5]],
}


@pytest.mark.parametrize("form", TABLES_WITH)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_whole_number_is_never_rounded_to_a_float(form, sign, tmp_path):
    def first(n):
        table = open_table(TABLES_WITH[form](tmp_path, sign * n), Reading(), ["x"])
        return table.read_whole({"x": Number})["x"].tolist()[0]

    assert first(LARGE + 1) == sign * (LARGE + 1)
    with pytest.raises(rs.DataError, match=r"'x' holds .*would be rounded"):
        first(LARGE)


def test_rules_refuse_a_whole_number_that_they_would_round():
    for number in (LARGE, 10**400):
        with pytest.raises(rs.DataError, match="in row 1, a whole number that would be rounded"):
            rs.parse_rules("x > 0").predict(pd.DataFrame({"x": [number]}, dtype=object))


@pytest.mark.parametrize("form", FILES_WITH)
@pytest.mark.parametrize("number", [LARGE, -LARGE, 2**60, 1_700_000_000_000_000_001])
def test_facts_keep_large_whole_numbers(form, number, tmp_path):
    path = FILES_WITH[form](tmp_path, number)
    assert str(rs.load_program(path)).splitlines()[1:] == [f"t({number}, 1).", "t(1, 1)."]


def test_large_names_keep_their_digits(tmp_path):
    gaps = parquet(tmp_path, x=[LARGE, None], y=[1, 1])
    assert rs.predict("y > 0", gaps, keep=["x"])["x"][0] == str(LARGE)
    (tmp_path / "g.tsv").write_text(f"{10**19 + 1}\tr\tb\n")
    assert rs.closure(tmp_path / "g.tsv", query=f"r({10**19 + 1}, X)").answers
    frame = pd.DataFrame({"head": [LARGE], "relation": ["r"], "tail": [2.0]})
    (answer,) = rs.learn_graph(frame, length=1).model.predict(f"r({LARGE}, 2)").answers
    assert answer.known


MOMENTS = {
    "dates": ["2024-01-05", "2023-12-31"],
    "times": ["2024-01-05", "2024-01-05 13:30:00"],
    "fractions": ["2024-01-05", "2024-01-05 13:30:00.5", "2024-01-05 13:30:01"],
    "offsets": ["2024-01-05 00:00:00+01:00", "2024-01-05 13:30:00+01:00"],
    "utc": ["2024-01-05 13:30:00+00:00"],
}


@pytest.mark.parametrize("case", MOMENTS)
def test_a_date_has_one_spelling_in_every_kind_of_table(case, tmp_path):
    spellings = MOMENTS[case]
    frame = pd.DataFrame({"x": pd.to_datetime(spellings, format="ISO8601"), "y": 1})
    files = [tmp_path / "t.csv", tmp_path / "t.parquet"]
    frame.to_csv(files[0], index=False)
    frame.to_parquet(files[1])
    if frame["x"].dt.tz is None:  # a workbook has no time zones
        files.append(workbook(tmp_path, frame["x"].dt.to_pydatetime()))
    for data in (*files, frame, frame.astype(object), frame.astype(str)):
        assert column(data) == spellings
    for path in files:
        assert [fact.arguments[0] for fact in rs.load_program(path).stated()] == spellings


def test_other_types_of_date_have_that_spelling_too(tmp_path):
    day = datetime.date(2024, 1, 5)
    objects = pd.DataFrame({"x": [day, np.datetime64("2024-01-05T00:00:00.000")]}, dtype=object)
    assert column(objects) == ["2024-01-05"] * 2
    assert column(parquet(tmp_path, x=[day])) == column(workbook(tmp_path, [day])) == ["2024-01-05"]
    noon = [datetime.time(12, 30)]
    assert column(parquet(tmp_path, x=noon)) == column(workbook(tmp_path, noon)) == ["12:30:00"]


@pytest.mark.parametrize("text", ["2024-01-05T13:30:00Z", "05/01/2024", "2024-01", "1234-5 00:00"])
def test_other_text_keeps_its_spelling(text):
    assert spell_date(text) == text


@pytest.mark.parametrize("written", ["2024-01-05", "2024-01-05 00:00:00", "2024-01-05T00:00:00"])
def test_rules_match_a_date_however_they_spell_it(written, tmp_path):
    path = text_file(tmp_path, ["2024-01-05 00:00:00", "2024-01-06"])
    declared = f'feature x: {{"{written}", "2024-01-06"}}\nif x = "{written}" then 1 else 0'
    for rules in (f'x = "{written}"', declared):
        for data in (path, pd.read_csv(path, sep=";")):
            assert rs.predict(rules, data)["prediction"].tolist() == [1, 0]
        assert rs.closure(rs.parse_rules(rules), path, query="prediction(1, 1)").answers
    assert rs.closure(path, query=f't("{written}", Y)').answers


def test_a_store_with_dates_in_another_spelling_still_answers(tmp_path):
    (store := rs.Store(tmp_path / "s.db")).add("on(a).")
    with closing(sqlite3.connect(store.path)) as database, database:
        database.execute("UPDATE facts SET arguments = ?", ['["2024-01-05 00:00:00.000000"]'])
    assert str(store.query('on("2024-01-05 00:00:00.000000")')) == 'on("2024-01-05").'
