import os
import threading

import numpy as np
import pandas as pd
import pytest

import rulescope as rs
from rulescope.files.reading import Reading
from rulescope.files.tables import open_table
from rulescope.files.text import read_text
from rulescope.logic.features import Category

CLEAN = "size,city,owner\n1.5,Zürich,true\n,NA,false\n1200.25,007,true\n"
EXPECTED = {
    "size": [1.5, None, 1200.25],
    "city": ["Zürich", "NA", "007"],
    "owner": [1, 0, 1],
}
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
VARIANTS = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "no final break": CLEAN.strip().encode(),
    "decimal commas": SEMICOLONS.encode(),
    "grouped digits": SEMICOLONS.replace("1200", "1.200").encode(),
    "quoted groups": CLEAN.replace("1200.25", '"1,200.25"').encode(),
    "sep line": f"sep=;\n{SEMICOLONS}".encode(),
    "title": f"Loans, as of May\n\n{CLEAN}".replace("Loans,", "Loans").encode(),
    "padded title": f"Loans,,\n,,\n{CLEAN}".encode(),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n").encode(),
    "a ruler": CLEAN.replace("\n", "\n---,-,\n", 1).encode(),
    "wide digits": CLEAN.replace("1.5", "１．５").encode(),
    "spaces": CLEAN.replace(",", ", ").encode(),
    "trailing separators": CLEAN.replace("\n", ",\n").encode(),
    "index": "".join(f"{i},{row}\n" for i, row in zip(" 012", CLEAN.split(), strict=True)).encode(),
    "missing as a word": CLEAN.replace("\n,", "\nN/A,").encode(),
    "upper-case truth": CLEAN.replace("true", "TRUE").encode(),
}


def read(path, **reading):
    table = open_table(path, Reading(**reading))
    frame = table.read_whole({name: table.kind_of(name) for name in table.columns})
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(variant, saved):
    assert read(saved(VARIANTS[variant])) == EXPECTED


def test_workbooks_and_parquet(tmp_path):
    frame = pd.DataFrame(EXPECTED).astype({"owner": bool, "size": "float32", "city": "category"})
    frame.to_excel(tmp_path / "t.xlsx", startrow=2)
    frame.set_axis([7, 3, 9]).to_parquet(tmp_path / "t.parquet")
    assert read(tmp_path / "t.xlsx") == read(tmp_path / "t.parquet") == EXPECTED


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert read(pipe) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_of_many_blocks(saved, encoding):
    numbers = np.arange(200_000)
    text = "n,city\n" + "".join(f"{n},{'北京市' * 3}{n // 50_000}\n" for n in numbers)
    columns = read(saved(text.encode(encoding)))
    assert columns["n"] == numbers.tolist()
    assert columns["city"][-1] == "北京市北京市北京市3"


@pytest.mark.parametrize("text", ["−1.5", "a∧¬b∨c", "¬", "€°", "µ²"])
def test_short_utf_8_with_odd_signs_stays_utf_8(saved, text):
    content = f"feature,low,high\nf1,{text},2.25\nf2,{text},1.5\n"
    assert read_text(saved(content.encode())) == content


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("country,2019,2020\nPeru,1,2\n", ["country", "2019", "2020"]),
        (",0,1\nann,0.5,1\nbob,1,1\n", ["0", "1"]),
        ("id,NA,EU\n1,2,3\n", ["id", "NA", "EU"]),
        (",a,b\n0,a,b\n1,b,a\n", ["a", "b"]),
    ],
)
def test_a_header_may_hold_numbers_and_values(saved, content, names):
    assert list(read(saved(content))) == names


def test_a_gap_in_the_first_row_of_data_stays_a_gap(saved):
    assert read(saved("a,b,c\n,,1\n2,x,3\n")) == {"a": [None, 2], "b": [None, "x"], "c": [1, 3]}


@pytest.mark.parametrize("cell", ["(3)", "3-", "$3", "3 %", "about 3"])
def test_numbers_that_one_cell_turns_into_text_are_asked_about(saved, cell):
    path = saved(f"a,b\n1.5,x\n{cell},y\n2,z\n")
    with pytest.raises(rs.DataError, match=r"'a' looks like numbers, but holds.*--categorical"):
        read(path)
    assert open_table(path, Reading()).kind_of("a", ask=False) is Category


def test_another_encoding_is_named(saved):
    path = saved("a,b\n1,Привет\n".encode("koi8-r"))
    assert read(path, encoding="koi8-r")["b"] == ["Привет"]


def test_a_number_that_reads_two_ways_needs_the_option(saved):
    path = saved("a;b\n1;1,234\n")
    with pytest.raises(rs.DataError, match=r"line 2: 'b' holds '1,234'.*--decimal"):
        read(path)
    assert read(path, decimal=",")["b"] == [1.234]
    assert read(path, decimal=".")["b"] == [1234]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("a,b\n", "has no rows"),
        ("a,b", "has no rows"),
        ("a,b\n,\n", "has no rows"),
        ("a,a\n1,2\n", "names 'a' twice"),
        ("1.5,2\n3,4\n", "line 1: this row holds numbers"),
        ("1.5,NA,2\n3,4,5\n", "line 1: this row holds numbers"),
        ("0,1,?\n3,4,5\n", "line 1: this row holds numbers"),
        (",0,1\n0.5,1,1\n", "line 1: this row holds numbers"),
        ("ann,NA,2\nbob,4,5\n", "line 1: this row holds numbers and missing values"),
        (",red,big\n1.5,red,small\n2,blue,big\n", "line 1: this row holds the same values"),
        ("39,red\n40,blue\n41,red\n", "line 1: this row holds the same values"),
        ("NA,?\n1,2\n", "line 1: this row holds only missing values"),
        ("1,,\n3,4,5\n", "line 2: this row holds numbers"),
        ("a,,c\n1,2,3\n", "column 2: this column has no name"),
        ("a,b\n1,2\n\n3,4\n5,6,7\n", "line 5: the other rows have 2 cells, but this one has 3"),
        ('a,b\n1,"x\n2,y\n3,z\n', "line 2: a quote that opens here is never closed"),
        ('a,b\n"x\ny",0\n\n' + "".join(f"x,{n}\n" for n in range(40)) + "x,1o\n", "line 45: 'b'"),
        (b"PK\x03\x04junk", "workbook"),
        (b"PAR1junk", "Parquet"),
        (bytes(range(256)) * 9, "not text"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_fault_is_named_with_its_file_and_place(saved, content, message):
    path = saved(content)
    with pytest.raises(rs.RulescopeError, match=message) as raised:
        read(path)
    assert str(raised.value).startswith(str(path))
