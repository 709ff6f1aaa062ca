"""A row of totals is never taken for data unasked, in whatever kind of table."""

import io

import pandas as pd
import pytest

import rulescope as rs
from rulescope.files import delimited
from rulescope.files.reading import Reading
from rulescope.files.tables import open_table
from rulescope.logic.features import Number


@pytest.fixture(params=["csv", "xlsx", "parquet", "frame"])
def table(request, tmp_path):
    def of(text):
        frame, path = pd.read_csv(io.StringIO(text.replace(" ", "\n"))), tmp_path / "t"
        if request.param == "frame":
            return frame
        getattr(frame, "to_" + request.param.replace("xlsx", "excel"))(
            path := path.with_suffix(f".{request.param}"), index=False
        )
        return path

    return of


def amounts(data, **reading):
    return open_table(data, Reading(**reading)).read_whole({"n": Number})["n"].tolist()


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("job,n a,10 b,20 Total,30", [10, 20]),
        ("job,n a,10 b,20 TOTAL:,31", [10, 20]),
        ("id,job,n 1,a,10 2,b,20 ,Summe,30", [10, 20]),
        ("job,n a,10 b,20 All,30", [10, 20]),
        ("job,n a,10 b,20 ,30", [10, 20]),
        ("job,n a,10 b,20 c,5 everyone,35", [10, 20, 5]),
        ("m,n 1,10 2,20 4,5 7,35", [10, 20, 5]),
        ("job,n Total,30 a,10 b,20", [10, 20]),
        ("job,n a,1 b,2 Subtotal,3 c,4 Subtotal,4 Total,7", [1, 2, 4]),
    ],
)
def test_totals_are_asked_about_and_either_answer_holds(table, text, data):
    with pytest.raises(rs.DataError, match="looks like totals; give --totals"):
        amounts(table(text))
    assert amounts(table(text), totals=True) == data
    assert len(amounts(table(text), totals=False)) == len(text.split()) - 1


@pytest.mark.parametrize(
    "text",
    [
        "loss,n total,1 partial,5 total,2",
        "job,n a,1 b,2 c,3",
        "firm,n a,4 Total,9 b,2",
        "j,n a,1 All,5",
    ],
)
def test_rows_that_only_resemble_totals_are_data(table, text):
    assert len(amounts(table(text))) == len(text.split()) - 1


def test_totals_under_a_label_of_the_index():
    frame = pd.DataFrame({"n": [1, 2]}, ["a", "b"])
    frame.loc["Total"] = frame.sum()
    assert amounts(frame, totals=True) == [1, 2]


def test_only_the_last_batch_ends_the_table_and_totals_decide_no_kind(tmp_path, monkeypatch):
    (path := tmp_path / "t.csv").write_text("id,n\n1,5\n2,6\nTotal,11\n,\n")
    assert open_table(path, Reading(totals=True)).kind_of("id") is Number
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 16)
    path.write_text("id,n\n" + "a,1\n" * 200 + "Total,200\n")
    with pytest.raises(rs.DataError, match="line 202"):
        amounts(path)
    assert amounts(path, totals=True) == [1] * 200


def test_totals_below_triples(tmp_path):
    (path := tmp_path / "g.csv").write_text("head,relation,tail\na,owes,5\nb,owes,6\nTotal,,11\n")
    with pytest.raises(rs.DataError, match="line 4: this line looks like totals"):
        rs.closure(path)
    assert rs.closure(path, totals=True).counts == {"owes": 2}
