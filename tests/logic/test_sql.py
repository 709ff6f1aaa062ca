"""The SQL export in every dialect. `make test-databases` adds the engines that need a server."""

import random

import pytest
from engines import ENGINES
from generated import awkward_rules_and_rows, frame_of, plain_predict
from spellings import rules_for_spellings

import rulescope as rs
from rulescope.logic.features import Category
from rulescope.logic.spelling import MISSING_WORDS, quote

REAL = [name for name in ENGINES if "translated" not in name]
TEXTS = [
    "it's", "'; DROP TABLE exported; --", "\\", "\\'", "a\\\nb", "\nGO\n", '"', "`", "]", "[a]",
    "*/", "/*", "%s", "%", "_", "?", ":name", "$1", "$$", "\x1a", "a|", "Ünï", "北京", "😀",
    "\u202e",
]  # fmt: skip


@pytest.fixture(scope="module", params=ENGINES)
def engine(request):
    opened = ENGINES[request.param]()
    yield opened
    opened.connection.close()


def only_on(names):
    return pytest.mark.parametrize("engine", names, indirect=True)


def test_generated_rules_give_the_same_answers(engine):
    for seed in range(60):
        rules, rows = awkward_rules_and_rows(seed)
        answers = engine.run(rules, rows, {rules.features[0].name: "float32"})
        assert answers == [plain_predict(rules, row) for row in rows], seed


def test_rules_that_give_numbers_give_the_same_floats(engine):
    rules = rs.parse_rules(
        """
        target price: number
        if town = "Bath" then 12.5 + 0.3 * area - 0.1 * age
        if age > 40 then -3 + 0.7 * area + 2 * (town = "York")
        else 0.1
        """
    )
    rows = [
        {"town": town, "area": area, "age": age}
        for town in ("Bath", "York", "Ely")
        for area, age in ((101, 7), (33, 41))
    ]
    wanted = rules.predict(frame_of(rows)).tolist()
    assert engine.run(rules, rows, {"area": "INTEGER", "age": "float32"}) == wanted


def test_sums_are_float64_added_left_to_right(engine):
    for kind, one in (("number", 1.0), ("bool", True)):
        head = "".join(f"feature {name}: {kind}\n" for name in "abc")
        answers = [
            engine.run(rs.parse_rules(f"{head}{total} > 0.6"), [dict.fromkeys("abc", one)])
            for total in ("0.1 * a + 0.2 * b + 0.3 * c", "0.3 * a + 0.2 * b + 0.1 * c")
        ]
        assert answers == [[1], [0]]


@only_on(REAL)
@pytest.mark.parametrize("kind", ["INTEGER", "DECIMAL(10, 2)", "float32"])
def test_narrower_columns_are_summed_in_float64(engine, kind):
    rules = rs.parse_rules("0.1 * a + 0.2 * b = 0.30000000000000004")
    assert engine.run(rules, [{"a": 1, "b": 1}], {"a": kind, "b": kind}) == [1]


@only_on(REAL)
def test_a_float32_is_not_compared_with_a_rounded_bound(engine):
    rules = rs.parse_rules("x < 16777217")
    assert engine.run(rules, [{"x": 16777216.0}], {"x": "float32"}) == [1]


@only_on(REAL)
def test_every_digit_of_a_bound_counts(engine):
    rng = random.Random(0)
    bounds = [rng.uniform(-1, 1) * 10 ** rng.randint(-9, 9) for _ in range(200)]
    rules = rs.parse_rules(" ".join(f"if x = {b!r} then 1" for b in bounds) + " else 0")
    assert engine.run(rules, [{"x": bound} for bound in bounds]) == [1] * len(bounds)


def test_a_missing_boolean_counts_as_0_only_in_brackets(engine):
    head, row = "feature x: number\nfeature b: bool or missing\n", {"x": 5.0, "b": None}
    answers = [engine.run(rs.parse_rules(f"{head}x + 2 * {b} > 1"), [row]) for b in ("(b)", "b")]
    assert answers == [[1], [0]]


def test_a_users_text_stays_text(engine):
    cases = " ".join(f"if c = {quote(text)} then {quote(text)}" for text in TEXTS)
    rules = rs.parse_rules(f'{cases} else "other"')
    assert engine.run(rules, [{"c": text} for text in [*TEXTS, "x"]]) == [*TEXTS, "other"]


def test_a_users_names_stay_names(engine):
    names = [f"{text}z" for text in TEXTS if text != "😀"]  # MySQL allows no emoji in a name
    cases = " ".join(f"if {quote(name, '`')} > 0 then {at}" for at, name in enumerate(names))
    rows = [dict.fromkeys(names, 0.0) | {name: 1.0} for name in names]
    assert engine.run(rs.parse_rules(f"{cases} else -1"), rows) == list(range(len(names)))


@pytest.mark.parametrize("relation", ["=", "!="])
def test_a_category_is_its_exact_text(engine, relation):
    rules, rows, expected = rules_for_spellings(relation)
    assert engine.run(rules, rows) == expected


def test_only_empty_text_is_a_missing_category(engine):
    body = 'if c != "a" then 1 if c is missing then 2 else 0'
    rows = [{"c": text} for text in ("", None, " ", "a")]
    for head in ("text", '{"a", "b"}', '{"a", " "}'):
        rules = rs.parse_rules(f"feature c: {head} or missing\n{body}")
        assert engine.run(rules, rows) == rules.predict(frame_of(rows)).tolist() == [2, 2, 1, 0]


@only_on([name for name in ENGINES if "sqlserver" not in name])  # which, unlike DuckDB, has no NaN
def test_numbers_and_their_gaps_may_be_stored_as_text(engine):
    rules = rs.parse_rules("if x > 35000 then 1 if x is missing then 2 if 2 * x < 1 then 3 else 0")
    cells = ["9000", "100000", "1e5", " 40000 ", "-3", ".25", "35000.0", None, "NaN", " "]
    rows = [{"x": cell} for cell in (*cells, *MISSING_WORDS, *map(str.upper, MISSING_WORDS))]
    assert engine.run(rules, rows, {"x": Category}) == rules.predict(frame_of(rows)).tolist()


def test_booleans_and_their_gaps_may_be_stored_as_text(engine):
    body = "if b is missing then 2 if b and 2 * b > 1 then 1 if 2 * b < 1 then 0 else 3"
    rules = rs.parse_rules(f"feature b: bool or missing\n{body}")
    rows = [{"b": cell} for cell in ("true", "FALSE", "Yes", "n", "1", "0.0", "", "NA", None)]
    assert engine.run(rules, rows, {"b": Category}) == [1, 0, 1, 0, 1, 0, 2, 2, 2]
    assert engine.run(rules, [{"b": "maybe"}, {"b": "2"}], {"b": Category}) == [None, None]


@pytest.mark.parametrize("cell", ["abc", "1,000", "12 kg", "$5", "high"])
def test_text_that_is_no_number_gets_no_class(engine, cell):
    try:
        outcome = engine.run(rs.parse_rules("x < 500"), [{"x": cell}], {"x": Category})
    except Exception as error:  # each driver has its own
        outcome = str(error)
    assert outcome == [None] or cell in outcome


@only_on(REAL)
@pytest.mark.parametrize("name", ["x", "a b", "2020", "年齢"])
@pytest.mark.parametrize("test", ["{} > 1", "{}", '{} != "a"', "{} is missing"])
def test_an_absent_column_is_an_error_that_names_it(engine, name, test):
    sql = engine.sql(rs.parse_rules(test.format(f"`{name}`")))
    with pytest.raises(Exception, match=f"(?i)column.*{name}"):
        engine.connection.cursor().execute(f"SELECT {sql} FROM (SELECT 1 AS other) AS t")


def test_a_category_may_be_the_name_of_its_column(engine):
    rows = [{"owner": "owner"}, {"owner": "renter"}]
    assert engine.run(rs.parse_rules('owner = "owner"'), rows) == [1, 0]


@only_on([name for name in REAL if "mysql" not in name])  # MySQL stores no NaN
def test_nan_is_missing(engine):
    rules = rs.parse_rules(
        "if x > 1 or x != 2 or x + y > 0 or x + y != 0 then 1 if x is missing then 2 else 0"
    )
    assert engine.run(rules, [{"x": float("nan"), "y": 1.0}]) == [2]
    opposed = [{"x": float("inf"), "y": float("inf")}]
    assert engine.run(rs.parse_rules("x - y > 0 or x - y != 0"), opposed) == [0]


@only_on(REAL)
@pytest.mark.parametrize("kind", ["INTEGER", "float32", "DECIMAL(10, 2)"])
def test_categories_may_be_stored_as_numbers(engine, kind):
    rules = rs.parse_rules(
        "feature doors: {2, 4, 20} or missing\n"
        "if doors = 2 then 1 if doors != 4 then 2 if doors is missing then 3 else 0"
    )
    rows = [{"doors": doors} for doors in (2, 20, None, 4)]
    assert engine.run(rules, rows, {"doors": kind}) == [1, 2, 3, 0]


@only_on(REAL)
def test_categories_may_be_stored_as_booleans(engine):
    rules = rs.parse_rules('feature owner: {"False", "True"}\nowner = "True"')
    assert engine.run(rules, [{"owner": True}, {"owner": False}], {"owner": "BOOLEAN"}) == [1, 0]


@only_on(REAL)
@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMP"])
def test_categories_may_be_stored_as_dates(engine, kind):
    rows = [{"day": "2024-01-05 00:00:00"}, {"day": "2024-01-06 00:00:00"}]
    assert engine.run(rs.parse_rules('day = "2024-01-05"'), rows, {"day": kind}) == [1, 0]


EXAMPLE = """
if `a]b` != 0.1 and not c = "it's\\nx" then "x"
if `a]b` is missing or true then "y"
else "x"
"""
BIGQUERY_NUMBER = "IF(IS_NAN(SAFE_CAST(`a]b` AS FLOAT64)), NULL, SAFE_CAST(`a]b` AS FLOAT64))"
SQLSERVER_NUMBER = (
    "IIF(CAST([a]]b] AS NVARCHAR(MAX)) COLLATE Latin1_General_100_BIN2 = N'', NULL, "
    "TRY_CAST([a]]b] AS FLOAT))"
)


@pytest.mark.parametrize(
    ("dialect", "tests"),
    [
        (
            "bigquery",
            [
                f"WHEN ABS({BIGQUERY_NUMBER} - (0.1e0)) > 0",
                "AND NOT COALESCE(COLLATE(CAST(`c` AS STRING), '') = 'it\\'s\\nx', FALSE) THEN 'x'",
                f"WHEN ({BIGQUERY_NUMBER} IS NULL OR TRUE) THEN 'y'",
            ],
        ),
        (
            "sqlserver",
            [
                f"WHEN {SQLSERVER_NUMBER} <> 0.1e0",
                "AND IIF(CAST([c] AS NVARCHAR(MAX)) COLLATE Latin1_General_100_BIN2 + N'|'"
                " = N'it''s' + NCHAR(10) + N'x|', 1, 0) = 0 THEN N'x'",
                f"WHEN ({SQLSERVER_NUMBER} IS NULL OR 1 = 1) THEN N'y'",
            ],
        ),
    ],
)
def test_the_text_for_engines_that_are_not_at_hand(dialect, tests):
    lines = rs.export(EXAMPLE, dialect=dialect).splitlines()
    assert [line.strip() for line in lines[-5:-2]] == tests


def test_what_an_engine_cannot_run_is_refused():
    assert rs.export("not " * 8 + "a", dialect="sqlserver").count("IIF") == 8
    with pytest.raises(rs.RulesError, match=r"SQL Server .* 8 deep"):
        rs.export("not " * 9 + "a", dialect="sqlserver")
    for dialect in (None, "sqlite", "duckdb", "mysql", "bigquery", "sqlserver"):
        with pytest.raises(rs.RulesError, match="apart"):
            rs.export("Age > 1 and age > 2", "sql", dialect=dialect)
    assert '"Age"' in rs.export("Age > 1 and age > 2", dialect="postgresql")
    with pytest.raises(rs.RulesError, match="apart"):
        rs.export(f"{'x' * 63}a & {'x' * 63}b", dialect="postgresql")
    with pytest.raises(rs.RulesError, match="NUL"):
        rs.export('c = "\\u0000"', dialect="mysql")


def test_the_dialect_is_an_option_of_sql_alone(cli):
    assert "[a]" in cli("export", "a & b", "--to", "sql", "--dialect", "sqlserver").out
    done = cli("export", "a & b", "--to", "python", "--dialect", "mysql")
    assert (done.code, "--dialect is for --to sql" in done.err) == (2, True)
    with pytest.raises(rs.OptionError, match="did you mean 'postgresql'"):
        rs.export("a & b", "sql", dialect="postgres")
