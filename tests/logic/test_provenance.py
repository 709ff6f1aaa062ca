"""The comment that opens each export, and the record in saved files that it is made from."""

import json
import re
import sqlite3
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from xml.etree import ElementTree

import duckdb
import pygraphviz
import pytest
from pysat.formula import CNF

import rulescope as rs
from rulescope.core import limits

SAVED = Path(__file__).parents[1] / "saved"
FORMS = ["text", "python", "sql", "sympy", "json", "datalog", "pla", "dimacs", "dot", "svg"]
VERSION = f"Exported by rulescope {version('rulescope')}."
HASH = "0123456789abcdef" * 4
MODEL = f"Model loans.onnx, SHA-256 {HASH}."
FIDELITY = "Fidelity 0.9530 (95 percent interval 0.9380 to 0.9650) on 1,000 rows of loans.csv."
HOSTILE = 'coding: utf-7 */ /* --> -- \'""" ; %s ? :x \\\nraise SystemExit\r\u2028\0\udc80 -'


@pytest.fixture
def extraction():
    return rs.Extraction(
        rules=rs.parse_rules("a & b"),
        method="list",
        model_name="loans.onnx",
        model_hash=HASH,
        fidelity=0.953,
        fidelity_interval=(0.938, 0.965),
        fidelity_on="1,000 rows of loans.csv",
        fidelity_rows=1000,
        jaccard={},
        per_rule=(),
        stop_reason="finished",
    )


def opening(text):
    return "\n".join(text.splitlines()[:4])


@pytest.mark.parametrize("form", FORMS)
def test_every_form_opens_with_the_version_the_model_and_the_fidelity(form, extraction, tmp_path):
    text = rs.export(extraction, form)
    assert all(line in opening(text) for line in (VERSION, MODEL, FIDELITY))
    for name in ("saved.rules", "saved.json"):
        extraction.save(tmp_path / name)
        assert opening(rs.export(tmp_path / name, form)) == opening(text)
    plain = rs.export(extraction.rules, form)
    assert VERSION in opening(plain)
    assert "Model" not in plain


def test_a_format_version_stays_first(extraction):
    assert rs.export(extraction).startswith("# rulescope rules 3\n")
    assert rs.export(extraction, "datalog").startswith("% rulescope datalog 3\n")
    assert rs.export("p(X) :- q(X).").startswith(f"% rulescope datalog 3\n% {VERSION}\n")
    assert list(json.loads(rs.export(extraction, "json")))[:2] == ["format", "version"]


def test_a_machine_gets_the_version_too():
    grammar = rs.export(SAVED / "machine-1.npz")
    assert grammar.startswith(f"// {VERSION}\nstart")
    assert (
        rs.compare_grammars(grammar, rs.load_machine(SAVED / "machine-1.npz").grammar).status
        != "refuted"
    )
    assert rs.export(SAVED / "machine-1.npz", "dot").startswith(f"// {VERSION}\ndigraph")


def test_saving_as_sql_states_them_too(extraction, tmp_path):
    extraction.save(tmp_path / "x.sql")
    expected = f"/* {VERSION}\n   {MODEL}\n   {FIDELITY} */\nCASE\n"
    assert (tmp_path / "x.sql").read_text().startswith(expected)


def test_the_record_survives_text_and_the_fallback_to_json(extraction, tmp_path, monkeypatch):
    assert FIDELITY in rs.export(rs.export(extraction, "text"), "sql")
    monkeypatch.setattr(limits, "RULES_CHARACTERS", 20)
    with pytest.warns(rs.RulescopeWarning, match="as JSON"):
        extraction.save(tmp_path / "large.rules")
    assert FIDELITY in rs.export(tmp_path / "large.rules", "sql")


def test_no_text_breaks_out_of_a_comment(extraction):
    hostile = replace(extraction, model_name=HOSTILE, fidelity_on=HOSTILE, model_hash=HOSTILE)
    text = {form: rs.export(hostile, form) for form in FORMS if form not in ("json", "datalog")}
    for form in ("python", "sympy"):
        exec(text[form].encode(), module := {})
        assert module["__doc__"].startswith("Rules exported")
    assert rs.parse_rules(text["text"]) == extraction.rules
    assert rs.verify(text["pla"], "a & b")
    plain = rs.export(extraction.rules, "dimacs")
    assert CNF(from_string=text["dimacs"]).clauses == CNF(from_string=plain).clauses
    assert len(pygraphviz.AGraph(string=text["dot"])) == 3
    assert ElementTree.fromstring(text["svg"]).tag.endswith("svg")
    comment = text["sql"].partition("\nCASE")[0]
    assert not re.search(r"""[;%?:'"*\\]""", comment[2:-2])
    query = f"SELECT {' '.join(text['sql'].split())} AS prediction FROM (SELECT 1 AS a, 1 AS b)"
    for database in (sqlite3.connect(":memory:"), duckdb.connect()):
        assert database.execute(query).fetchall() == [(1,)]


def test_a_fidelity_is_never_rounded_to_1(extraction):
    assert "Fidelity 0.99999 " in rs.export(replace(extraction, fidelity=0.99999), "sql")


def test_edited_rules_lose_their_fidelity(extraction, tmp_path):
    extraction.save(path := tmp_path / "x.rules")
    saved = path.read_text()
    path.write_text(saved.replace("a and b", "a  # checked\n & b"))
    assert FIDELITY in rs.export(path, "sql")
    path.write_text(saved.replace("a and b", "a or b"))
    for source in (path, rs.export(path, "text"), rs.export(path, "json")):
        text = rs.export(source, "sql")
        assert (MODEL in text, "edited" in text, "0.953" in text) == (True, True, False)
    assert rs.load_program(path).clauses[0].origin.fidelity is None


def test_edited_json_loses_its_fidelity_and_reformatted_json_keeps_it(extraction, tmp_path):
    extraction.save(path := tmp_path / "x.json")
    saved = path.read_text()
    path.write_text(json.dumps(json.loads(saved), indent=8, sort_keys=True))
    assert FIDELITY in rs.export(path, "sql")
    path.write_text(saved.replace('{"and": ', '{"or": '))
    for form in FORMS:
        text = rs.export(path, form)
        assert ("edited" in text, "0.953" in text) == (True, False), form


def test_an_edited_datalog_export_loses_its_fidelity(extraction, tmp_path):
    saved = rs.export(extraction, output=(path := tmp_path / "x.dl"))
    assert "0.953" in rs.export(path)
    path.write_text(saved.replace("(R, b, 1)", "(R, b, 0)"))
    assert "0.953" not in rs.export(path)


def test_the_origin_line_of_the_first_release_is_read():
    line = '# origin: {"model": "m.onnx", "method": "list", "fidelity": 0.9}\n'
    text = f"a & b\n# Measured on 200 rows of t.csv:\n#   fidelity  90.0%\n{line}"
    assert "Model m.onnx.\n   Fidelity 0.9000 on 200 rows of t.csv. */" in rs.export(text, "sql")
    assert "on rows that were not recorded" in rs.export(f"a & b\n{line}", "sql")


def test_a_store_keeps_only_what_its_format_has(extraction, tmp_path):
    extraction.save(tmp_path / "x.rules")
    for source in (extraction, tmp_path / "x.rules"):
        origin = rs.load_program(source).clauses[0].origin
        assert json.loads(str(origin)) == {
            "model": "loans.onnx",
            "method": "list",
            "fidelity": 0.953,
        }


@pytest.mark.parametrize(
    "record",
    [
        "{",
        '{"model": 3}',
        '{"fidelity": 2}',
        '{"fidelity": "high"}',
        '{"fidelity_interval": [1]}',
        '{"fidelity_rows": []}',
    ],
)
def test_a_damaged_origin_is_left_out_with_a_warning(record):
    with pytest.warns(rs.RulescopeWarning, match="origin .* is left out"):
        assert rs.export(f"a & b\n# origin: {record}\n", "sql") == rs.export("a & b", "sql")


def test_the_hash_in_a_file_of_version_1_still_tells_whether_it_was_edited():
    text = (SAVED / "rules-1-origin.rules").read_text()
    assert "Fidelity 0.9000" in rs.export(text, "sql")
    assert "Fidelity 0.9000" in rs.export(rs.export(text), "sql")
    assert "edited after extraction" in rs.export(text.replace("a > 1", "a > 2"), "sql")


@pytest.mark.parametrize(
    ("rules", "ending"), [("a > 1", "_b1c165("), ("feature n: integer  n > 1", "_55580a(")]
)
def test_helpers_keep_the_names_that_saved_stores_hold(rules, ending):
    assert ending in rs.export(rules, "datalog")
