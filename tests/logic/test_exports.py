from decimal import Decimal
from functools import cache

import numpy as np
import pandas as pd
import pytest
import sympy
from engines import ENGINES
from generated import RELATIONS, awkward_rules_and_rows, frame_of, plain_predict, rules_and_rows
from spellings import rules_for_spellings

import rulescope as rs
from rulescope.core import limits
from rulescope.logic.conditions import Member, Missing
from rulescope.logic.features import Number
from rulescope.logic.printer import print_condition


def run_python(rules, rows):
    module = {}
    exec(rs.export(rules, "python"), module)
    return [module["predict"](row) for row in rows]


def run_datalog(rules, path, count):
    answers = rs.closure(rs.export(rules, "datalog"), path, query="prediction(R, C)").answers
    labels = dict(answer.arguments for answer in answers)
    return [labels.get(row) for row in range(1, count + 1)]


def run_sympy(classes, rules, rows):
    def answer(row):
        values = {}
        for name, value in row.items():
            values[sympy.Symbol(print_condition(Missing(name)))] = sympy.sympify(value is None)
            if isinstance(value, str):
                values[sympy.Symbol(print_condition(Member(name, (value,))))] = sympy.true
            elif isinstance(rules.feature_by_name[name], Number):
                values[sympy.Symbol(name)] = sympy.Float(value or 0.0)
            elif value:
                values[sympy.Symbol(name)] = sympy.true

        @cache  # a formula shares its parts, which `xreplace` would visit again and again
        def filled(part):
            if part.is_Symbol:
                return values.get(part, sympy.false)
            return part.func(*map(filled, part.args)) if part.args else part

        holding = [label for label, formula in classes.items() if filled(formula)]
        assert len(holding) <= 1
        return holding[0] if holding else None

    return [answer(row) for row in rows]


def sympy_script(rules):
    module = {}
    exec(rs.export(rules, "sympy"), module)
    return module["classes"]


RUNNERS = {
    "python": run_python,
    "sqlite": lambda rules, rows: ENGINES["plain on sqlite"]().run(rules, rows),
    "duckdb": lambda rules, rows: ENGINES["plain on duckdb"]().run(rules, rows),
    "sympy": lambda rules, rows: run_sympy(rules.to_sympy(), rules, rows),
    "sympy script": lambda rules, rows: run_sympy(sympy_script(rules), rules, rows),
    "json": lambda rules, rows: list(
        rs.parse_rules(rs.export(rules, "json")).predict(frame_of(rows))
    ),
}


@pytest.mark.parametrize("form", RUNNERS)
@pytest.mark.parametrize("seed", range(60))
def test_every_export_gives_the_same_answers(form, seed):
    rules, rows = rules_and_rows(seed, 12 if "sympy" in form else 40)
    assert RUNNERS[form](rules, rows) == [plain_predict(rules, row) for row in rows]


@pytest.mark.filterwarnings("ignore::rulescope.RulescopeWarning")
@pytest.mark.parametrize("seed", range(60))
def test_files_frames_python_and_datalog_agree_on_awkward_rows(seed, tmp_path):
    """`test_sql.py` and the report's tests run the same rules and rows."""
    rules, rows = awkward_rules_and_rows(seed)
    expected, narrow = [plain_predict(rules, row) for row in rows], rules.features[0].name
    frame = frame_of(rows).astype({narrow: "float32"})
    frame.to_parquet(tmp_path / "rows.parquet")
    for data in (frame, frame.astype({narrow: "Float32"}), tmp_path / "rows.parquet"):
        predictions = rs.predict(rules, data)["prediction"]
        assert [None if pd.isna(label) else label for label in predictions] == expected
    assert list(rules.predict(frame)) == expected
    scalars = [row | {narrow: x} for row, x in zip(rows, frame[narrow].to_numpy(), strict=True)]
    assert run_python(rules, scalars) == expected
    assert run_datalog(rules, tmp_path / "rows.parquet", len(rows)) == expected


@pytest.mark.filterwarnings("ignore::rulescope.RulescopeWarning")
def test_a_category_is_its_exact_text_in_every_kind_of_table(tmp_path):
    rules, rows, expected = rules_for_spellings()
    frame = frame_of(rows).assign(x=range(len(rows)))
    frame.to_csv(tmp_path / "rows.csv", index=False)
    frame.to_excel(tmp_path / "rows.xlsx", index=False)
    for data in (frame, frame.astype("category"), tmp_path / "rows.csv", tmp_path / "rows.xlsx"):
        assert rs.predict(rules, data)["prediction"].tolist() == expected
    assert rules.predict(frame).tolist() == run_python(rules, rows) == expected
    assert run_datalog(rules, tmp_path / "rows.csv", len(rows)) == expected


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float32[pyarrow]", object])
def test_a_float32_has_its_exact_value_as_a_number_and_its_spelling_as_a_category(dtype, tmp_path):
    cells = np.float32([0.1, 2])
    frame = pd.DataFrame({"x": pd.Series(list(cells), dtype=dtype)})
    frame.to_parquet(tmp_path / "x.parquet")
    for text, expected in (("x <= 0.1", [0, 0]), ('x in {"0.1", "2"}', [1, 1])):
        for data in (frame, tmp_path / "x.parquet"):
            assert rs.predict(text, data)["prediction"].tolist() == expected
        assert run_python(rs.parse_rules(text), [{"x": cell} for cell in cells]) == expected


@pytest.mark.parametrize("form", RUNNERS)
@pytest.mark.parametrize(("term", "label"), [("(b)", 1), ("((b))", 1), ("(not b)", 1), ("b", 0)])
def test_a_missing_boolean_voids_a_sum_unless_it_stands_in_brackets(form, term, label):
    rules = rs.parse_rules(f"feature x: number\nfeature b: bool or missing\nx + 2 * {term} > 1")
    assert RUNNERS[form](rules, [{"x": 5.0, "b": None}]) == [label]


@pytest.mark.parametrize("form", RUNNERS)
@pytest.mark.parametrize("relation", [">", "<=", "=", "!="])
def test_a_ratio_is_a_float_division_that_fails_without_a_divisor(form, relation):
    pairs = [(3, 10), (-3, -10), (4, 10), (3, -10), (-4, -10), (0.9, 3), (2.1, 7), (0, 7)]
    head = "feature a: number feature b: number or missing"
    rows = [{"a": a, "b": b} for a, b in [*pairs, (1, 0), (0, 0), (-1, -0.0), (1, None)]]
    expected = [int(RELATIONS[relation](a / b, 0.3)) for a, b in pairs] + [0] * 4
    assert RUNNERS[form](rs.parse_rules(f"{head} a / b {relation} 0.3"), rows) == expected


@pytest.mark.parametrize("form", RUNNERS)
def test_a_boolean_counts_in_a_sum_inside_a_sum(form):
    rules = rs.parse_rules("feature b: bool feature x: number  (2 * b + x > 1) + x > 0.5")
    assert RUNNERS[form](rules, [{"b": False, "x": 0.0}, {"b": True, "x": 0.0}]) == [0, 1]


def test_a_boolean_counts_in_the_test_of_a_sympy_piecewise():
    text = "feature b: bool feature x: number target t: number if 2 * b + x > 1 then 5 else 7"
    value = rs.parse_rules(text).to_sympy()["t"]
    assert [value.subs({"b": b, "x": 0}) for b in (False, True)] == [7, 5]


@pytest.mark.parametrize(
    ("category", "cell"),
    [
        ("2024-01-05", pd.Timestamp("2024-01-05")),
        ("2024-01-05", np.datetime64("2024-01-05T00:00:00")),
        ("2024-01-05 00:00:00", "2024-01-05"),
        ("2024-01-05 13:30:00.5", pd.Timestamp("2024-01-05 13:30:00.500")),
        ("1.5", Decimal("1.50")),
        ("20", Decimal("20.00")),
    ],
)
def test_the_python_module_spells_dates_and_decimals_as_predict_does(category, cell):
    rules = rs.parse_rules(f'if c = "{category}" then 1 if c != "{category}" then 0 else -1')
    rows = [{"c": cell}, {"c": "other"}, {"c": None}]
    assert run_python(rules, rows) == rules.predict(frame_of(rows)).tolist() == [1, 0, -1]


def test_a_piecewise_of_a_boolean_is_a_condition():
    b, x = sympy.symbols("b x")
    rules = rs.Rules.from_sympy(x + sympy.Piecewise((2, b), (0, True)) > 1)
    assert rules.predict(frame_of([{"x": 5, "b": None}, {"x": 0, "b": None}])).tolist() == [1, 0]


@pytest.mark.parametrize("form", RUNNERS)
def test_sums_are_float64_added_left_to_right(form):
    rows = [{"a": 1.0, "b": 1.0, "c": 1.0}]
    answers = [
        RUNNERS[form](rs.parse_rules(f"{total} > 0.6"), rows)
        for total in ("0.1 * a + 0.2 * b + 0.3 * c", "0.3 * a + 0.2 * b + 0.1 * c")
    ]
    assert answers == [[1], [0]]


@pytest.mark.parametrize("form", RUNNERS)
def test_a_wide_count(form):
    rules = rs.parse_rules(f"exactly 7 of ({', '.join(f'x > {k}' for k in range(14))})")
    assert RUNNERS[form](rules, [{"x": 5.5}, {"x": 6.5}, {"x": 7.5}]) == [0, 1, 0]


@pytest.mark.parametrize("form", ["python", "sqlite", "duckdb", "json"])
def test_a_deep_tree_runs_everywhere(form):
    depth = 150 if form == "duckdb" else limits.TREE_NESTING
    opening = "".join(f"if x > {k} then " for k in range(depth))
    rules = rs.parse_rules(opening + "-1" + "".join(f" else {k}" for k in reversed(range(depth))))
    assert RUNNERS[form](rules, [{"x": 120.5}, {"x": 1e9}]) == [121, -1]
    assert rs.export(rules, "sql", dialect="duckdb").count("\n  WHEN ") == depth + 1


@pytest.mark.parametrize("form", ["python", "duckdb", "json"])
def test_conditions_at_the_limit_of_nesting(form):
    levels = limits.CONDITION_NESTING - 1
    text = "".join("(a & " if k % 2 else "(b | " for k in range(levels)) + "c" + ")" * levels
    rules = rs.parse_rules(text)
    assert rs.parse_rules(str(rules)) == rules
    rows = [{"b": False, "a": True, "c": value} for value in (True, False)]
    assert RUNNERS[form](rules, rows) == [1, 0]


@pytest.mark.parametrize("seed", range(100))
def test_json_gives_the_same_value(seed):
    rules, _ = rules_and_rows(seed)
    assert rs.parse_rules(rs.export(rules, "json")) == rules


def test_sql_is_exact_text():
    rules = rs.parse_rules(
        """feature `a "b"`: number  feature c: {"It's", "Öl"}
        if `a "b"` > 0.1 and c != "It's" then "x" if c = "Öl" then "y" else "x" """
    )
    assert rs.export(rules, dialect="duckdb").splitlines()[-5:] == [
        """  WHEN NULLIF(TRY_CAST("a ""b""\" AS DOUBLE), 'NaN') > 0.1e0""",
        """   AND CAST("c" AS TEXT) COLLATE "binary" NOT IN ('It''s', '') THEN 'x'""",
        """  WHEN CAST("c" AS TEXT) COLLATE "binary" = 'Öl' THEN 'y'""",
        "  ELSE 'x'",
        "END",
    ]


def test_the_python_module_reads_cells_as_text_too():
    rules = rs.parse_rules("feature x: number or missing\nfeature b: bool\nb and not x > 1")
    rows = [{"x": "", "b": "True"}, {"x": "2", "b": "1"}, {"b": "no"}]
    assert run_python(rules, rows) == [1, 0, 0]


def test_names_that_double_at_each_step_are_refused_only_where_they_are_written_out():
    lets = "".join(f"let p{k + 1} = (p{k} or a) and (p{k} or b)\n" for k in range(40))
    rules = rs.parse_rules(f"let p0 = c\n{lets}p40")
    assert run_python(rules, [{"a": False, "b": True, "c": True}]) == [1]
    for form in ("sql", "sympy"):
        with pytest.raises(rs.RulesError, match="limit"):
            rs.export(rules, form)


def test_a_sympy_formula_becomes_rules():
    a, b, c, x, y = sympy.symbols("a b c x y")
    formula = sympy.ITE(a, b ^ c, (2 * x - y / 2 + 1 >= 4) >> b)
    rules = rs.Rules.from_sympy(formula)
    for bits in range(16):
        row = {"a": bits & 1, "b": bits >> 1 & 1, "c": bits >> 2 & 1, "x": 1 + (bits >> 3), "y": 2}
        expected = formula.subs({k: bool(v) if k in "abc" else v for k, v in row.items()})
        assert rules.predict(frame_of([row])).tolist() == [int(bool(expected))]
    with pytest.raises(rs.RulesError, match="not linear"):
        rs.Rules.from_sympy(x * y > 1)


def test_a_boolean_formula_stays_plain_in_sympy():
    f1, f2, f3 = sympy.symbols("f1:4")
    classes = rs.parse_rules("at least 2 of (f1, f2, f3)").to_sympy()
    assert classes[1] == (f1 & f2) | (f1 & f3) | (f2 & f3)


def test_rules_survive_the_trip_through_sympy():
    rules = rs.parse_rules(
        'feature x: number or missing\nfeature c: {"u", "v"} or missing\nfeature b: bool\n'
        'c != "u" and x is missing or 2 * (c = "v") + b + x > 2.5'
    )
    back = rs.Rules.from_sympy(rules.to_sympy()[1], rules.features)
    rows = frame_of(
        [
            {"x": x, "c": c, "b": b}
            for x in (None, 0, 1, 2)
            for c in (None, "u", "v")
            for b in (0, 1)
        ]
    )
    assert back.predict(rows).tolist() == rules.predict(rows).tolist()


def test_rules_too_large_for_text_are_saved_so_that_they_load(monkeypatch, tmp_path):
    rules = rs.parse_rules("a & b")
    monkeypatch.setattr(limits, "RULES_CHARACTERS", 20)
    with pytest.warns(rs.RulescopeWarning, match="as JSON"):
        rs.export(rules, output=tmp_path / "large.rules")
    assert rs.load_rules(tmp_path / "large.rules") == rules
