from contextlib import nullcontext

import openpyxl
import pytest
from workbooks import save_workbook

import rulescope as rs

NO_RESULT = r"<v ?/>|<v></v>"
CALCULATED = (' fullCalcOnLoad="1"', "")
FORMULAS = [["a", "x"], [5, "=A2*2"], [1, "=A3*2"]]


@pytest.fixture
def book(tmp_path):
    return lambda rows, *edits: save_workbook(tmp_path / "t.xlsx", rows, *edits)


def predictions(rule, path, **options):
    return rs.predict(rule, path, **options)["prediction"].tolist()


@pytest.mark.parametrize("size", ["A1", "A1:B4", "A1:A11", "B3:B5", "A1:XFD1048576"])
def test_every_cell_is_read_whatever_size_the_sheet_states(book, size):
    rows = [["a", "x"], *([0, n] for n in range(10))]
    path = book(rows, ('<dimension ref="[^"]*"', f'<dimension ref="{size}"'))
    assert predictions("x > 6", path) == [0] * 7 + [1] * 3


@pytest.mark.parametrize("decimal", [None, ".", ","])
def test_number_cells_do_not_depend_on_the_decimal_mark(book, decimal):
    path = book([["x", "size"], [1.234, "1,5"], [2.125, "2,5"], [1e-7, "3,5"], [300, "1,5"]])
    assert predictions("x > 1.2 & x < 2.2", path, decimal=decimal) == [1, 1, 0, 0]


def test_number_cells_and_decimals_in_text_share_a_column(book):
    path = book([["x"], [1.234], ["2,5"], [3.75], [4.5], ["1.200,5"]])
    assert (
        str(rs.closure(path, query="t(X)")) == "t(1.234).\nt(2.5).\nt(3.75).\nt(4.5).\nt(1200.5)."
    )


def test_number_cells_do_not_settle_how_text_is_read(book):
    path = book([["x"], [0.5], ["1,234"]])
    with pytest.raises(rs.DataError, match=r"line 3: 'x' holds '1,234'.*--decimal"):
        predictions("x > 2", path)
    assert predictions("x > 2", path, decimal=",") == [0, 0]


@pytest.mark.parametrize(
    "edits",
    [
        [],
        [CALCULATED],
        [(NO_RESULT, ""), ('<c r="(B[23])"', r'<c r="\1" t="str"')],
        [(NO_RESULT, "<v>0</v>")],
        [(r' r="[A-Z]*\d+"', "")],
    ],
    ids=["empty", "no flag", "text without a value", "zeros to be calculated", "no references"],
)
def test_a_formula_without_a_stored_value_is_named(book, edits):
    path = book(FORMULAS, *edits)
    for read in (lambda: predictions("x > 4", path), lambda: rs.closure(path)):
        with pytest.raises(rs.DataError, match=r"t\.xlsx: cell B2 holds a formula with no stored"):
            read()
    assert predictions("a > 4", path) == [1, 0]


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ([(NO_RESULT, "<v>10</v>")], [1, 1]),
        ([(NO_RESULT, "<v>0</v>"), CALCULATED], [1, 1]),
        ([('<c r="(B[23])"', r'<c r="\1" t="str"')], [0, 0]),
    ],
    ids=["a number", "zero", "empty text"],
)
def test_the_stored_value_of_a_formula_is_read(book, edits, expected):
    assert predictions("x >= 0", book(FORMULAS, *edits)) == expected


def test_a_formula_counts_in_a_header_but_not_in_a_title(book):
    assert predictions("a > 4", book([["=TODAY()"], ["a", "b", "c"], [5, 1, 1]])) == [1]
    with pytest.raises(rs.DataError, match="cell B1 holds a formula"):
        rs.closure(book([["a", '=UPPER("b")'], [5, 1]]))


@pytest.mark.parametrize("error", ["#DIV/0!", "#REF!", "#VALUE!"])
def test_an_error_cell_is_neither_a_gap_nor_a_name(book, error):
    path = book([["head", "relation", "tail"], ["a", "r", "b"], ["b", "r", error]])
    for read in (lambda: predictions('tail = "b"', path), lambda: rs.learn_graph(path)):
        with pytest.raises(rs.DataError, match=f"cell C3 holds the error {error}"):
            read()


def test_not_available_is_missing_with_a_warning(book):
    path = book([["x", "kind"], [1, "a"], [2, "#N/A"]])
    with pytest.warns(rs.RulescopeWarning, match="#N/A as missing in 1 cell, first B3"):
        assert predictions('kind != "b"', path) == [1, 0]


def test_a_hidden_sheet_is_passed_over_and_a_larger_one_is_asked_about(tmp_path):
    book = openpyxl.Workbook()
    for title, values in {"old": [0], "cover": [5], "data": [1, 2, 3]}.items():
        sheet = book.create_sheet(title)
        for value in ("x", *values):
            sheet.append([value])
    book["old"].sheet_state = "hidden"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(rs.DataError, match="sheets 'cover', 'data'; give --sheet"):
        predictions("x > 4", tmp_path / "t.xlsx")
    assert rs.closure(tmp_path / "t.xlsx", sheet="data").counts == {"t": 3}
    with pytest.raises(rs.DataError, match="did you mean 'data'"):
        rs.closure(tmp_path / "t.xlsx", sheet="date")


@pytest.mark.parametrize(("first", "is_asked"), [("x", True), ("notes", False)])
def test_a_smaller_sheet_is_asked_about_if_it_continues_the_table(tmp_path, first, is_asked):
    book = openpyxl.Workbook()
    for sheet, values in ((book.active, ["x", 5, 1]), (book.create_sheet("more"), [first, 7])):
        for value in values:
            sheet.append([value])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(rs.DataError, match="--sheet") if is_asked else nullcontext():
        assert predictions("x > 4", tmp_path / "t.xlsx") == [1, 0]
