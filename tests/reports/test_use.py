"""What a reviewer does with a report in a browser: type, go back, follow, print and sign it."""

import hashlib
import io
import shlex
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pages import column
from pypdf import PdfReader
from tables import uniform_table

import rulescope as rs

RULES = """
feature age: number in [18, 90]
feature job: {"cook", "vet"}
feature owner: bool
if owner and job = "vet" then "grant"
if age > 40 then "review"
else "deny"
"""
TRUTH = "grand(X, Y) :- parent(X, Z), parent(Z, Y)."


def banded(width, rows, classes=8):
    """Rules that give a class to each band of one column, a model that blurs them, and rows."""
    table = uniform_table(rows, [f"c{at}" for at in range(width)])
    everywhere = " + ".join(table.columns) + " > -1"
    lines = [
        f'if c0 < {(k + 1) / classes} and {everywhere} then "band_number_{k}"'
        for k in range(classes - 1)
    ]

    def model(rows):
        bands = (rows["c0"] * classes + (rows["c0"] < 0.7) * rows["c1"] / 2 + 0.01).astype(int)
        return "band_number_" + bands.clip(0, classes - 1).astype(str).to_numpy(object)

    return "\n".join([*lines, f'else "band_number_{classes - 1}"']), model, table


def test_the_answer_fits_the_fields_after_going_back(visit, tmp_path):
    page = visit(rs.report(RULES))
    page.evaluate(
        "document.querySelectorAll('select').forEach(s => s.removeAttribute('autocomplete'))"
    )
    page.get_by_label("owner").select_option("true")
    page.get_by_label("job").select_option("vet")
    (tmp_path / "other.html").write_text("elsewhere")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    page.wait_for_timeout(100)
    is_restored = page.get_by_label("owner").input_value() == "true"
    assert page.inner_text("#answer b").endswith("grant" if is_restored else "deny")
    page.evaluate(
        "document.querySelectorAll('select').forEach(s => s.selectedIndex = s.length - 1)"
    )
    page.evaluate("dispatchEvent(new Event('pageshow'))")  # as a browser that restores them does
    page.wait_for_selector("#answer b >> text=grant")


def test_the_form_says_what_it_cannot_read_and_what_is_unusual(visit):
    rows = pd.DataFrame({"age": [20, 61], "job": ["cook", "vet"], "owner": [False, True]})
    page = visit(rs.report(RULES, data=rows))
    age = page.get_by_label("age")
    for typed in ("5000,50", "8k", "forty", "0x10", "1e999", "1 000"):
        age.fill(typed)
        assert page.inner_text("#answer b") == "No answer: age is not a number."
        assert page.inner_text("#note-0").startswith("Not a number")
    for typed, note in (("999", "between 20 and 61"), ("", "which no row is"), (" 4.5e1 ", "")):
        age.fill(typed)
        assert note in page.inner_text("#note-0")
        assert ("See the note at age" in page.inner_text("#answer")) == bool(note)
    assert page.inner_text("#answer b") == "Rule 2 fires: review"


def test_each_statement_about_datalog_names_its_cutoff(visit):
    learned, facts = (
        f"0.9 :: {TRUTH} 0.01 :: grand(X, Y) :- parent(X, Y).",
        "parent(a, b). parent(b, c).",
    )
    page = visit(rs.report(learned, facts=facts, truth=TRUTH, why="grand(a, b)"))
    assert page.inner_text("#verdict h2").startswith("As given, 33.3% of the answers are true")
    assert page.inner_text("#proofs summary") == "grand(a, b)"
    assert "At the cutoff 0.9 it does not hold" in page.inner_text("#proofs")


def test_each_rule_leads_to_its_own_disagreeing_rows(visit):
    rules, model, table = banded(2, 6_000)
    said = rs.predict(rules, table, show_rule=True)
    wrong = said["rule"][said["prediction"] != model(table)]
    page = visit(rs.report(rules, model, table))
    assert len(wrong) > 200 > 10 * (wrong == 7).sum() > 0
    page.click("#rules a[data-rule='7']")
    assert list(map(int, column(page, "rows", 1))) == (wrong.index[wrong == 7] + 1).tolist()
    page.select_option("#disagreements select", "")
    page.fill("[data-table=rows]", "6")
    assert set(column(page, "rows", 2)) <= {"5", "6", "7"}  # the classes' names hold a 6 too
    page.fill("[data-table=rules]", "8")
    assert column(page, "rules", 1) == ["8"]


@pytest.mark.parametrize("name", ["machine-1.npz", "nested"])
def test_a_machine_runs_in_the_page_as_it_does_in_python(visit, name):
    if name == "nested":
        machine = rs.learn_grammar('start: ("if" start "fi")*', test_top=True).machine
    else:
        machine = rs.load_machine(Path(__file__).parents[1] / "saved" / name)
    pieces = [*machine.alphabet.symbols, " ", "?"]
    texts = ["".join(each) for size in range(5) for each in product(pieces, repeat=size)]
    shown = visit(rs.report(machine)).evaluate(
        """texts => texts.map(text => {
          Object.assign(string, { value: text }).dispatchEvent(new Event("input"));
          return document.querySelector("#answer b").textContent === "Accepted";
        })""",
        texts,
    )
    assert shown == list(map(machine.accepts, texts))
    assert any(shown)


def test_print_has_every_row_whole_with_headers_on_each_page(visit):
    rules, model, table = banded(12, 1_500)
    page = visit(rs.report(rules, model, table.round(6), with_rows=True))
    rows = column(page, "rows", 5)
    page.fill("[data-table=rows]", "nothing matches this")
    pages = [each.extract_text() for each in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages]
    with_rows = [text for text in pages if sum(value in text for value in rows) > 10]
    assert len(with_rows) > 1
    assert all("Row" in text and "c11" in text for text in with_rows)
    assert all(value in "".join(pages) for value in rows)
    assert "Signature" in pages[-1]


def test_a_matrix_a_tree_and_a_deep_proof_can_be_read_on_their_screens(visit):
    page = visit(rs.report(*banded(2, 500, classes=7)))
    page.set_viewport_size({"width": 1280, "height": 800})
    assert page.eval_on_selector("#confusion", "t => t.offsetWidth <= t.parentElement.clientWidth")
    page.set_viewport_size({"width": 390, "height": 800})

    def tree(depth, name="x"):
        sides = [tree(depth - 1, name + side) for side in "ab"] if depth else None
        return f"if {name} then {sides[0]} else {sides[1]}" if sides else f'"{name[-1]}"'

    root = visit(rs.report(tree(5))).locator(".tree .node").first.bounding_box()
    assert 0 < root["x"] < root["x"] + root["width"] < 390
    chain = " ".join(f"link(n{at}, n{at + 1})." for at in range(15))
    rules = "path(X, Y) :- link(X, Y). path(X, Z) :- link(X, Y), path(Y, Z)."
    page = visit(rs.report(rules, facts=chain, why="path(n0, n15)"))
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.locator("summary").last.bounding_box()["width"] > 180
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_one_page_holds_claims_reasons_a_diff_and_commands_that_repeat_it(
    visit, loans, cli, monkeypatch
):
    monkeypatch.setattr("rulescope.extraction.changes.regions._MOST_QUERIES", 1_000)
    monkeypatch.setattr("rulescope.neural.training._MOST_ROUNDS", 20)
    rs.train(loans.data, target="decision", output="old.onnx", hidden=[3], seed=1)
    Path("claims.toml").write_text(
        '["<i>Debt</i>"]\n'
        """policy = 'if `debt ratio` > 0.95 and not owner then "deny" else "any"'\n"""
        '["Age is ignored"]\nignores = "age"\n'
    )
    policy = 'if `debt ratio` > 0.6 then "deny" else "any"'
    inputs = ["--model", loans.model, "--data", loans.data, "--claims", "claims.toml"]
    done = cli(
        "report", policy, *inputs, "--row", 3, "--fixed", "age", "--old", "old.onnx", "-o", "r.html"
    )
    assert done.code == 0
    page = visit(html := Path("r.html").read_text("utf-8"))
    assert page.locator(".checklist li").all_inner_texts() == [
        "proved <i>Debt</i>",
        "refuted Age is ignored",
    ]
    assert "is read by its own labels" in page.inner_text("#verdict")
    (row,) = rs.why(loans.model, loans.data, row=3, fixed="age").rows
    assert row.reason in page.inner_text("#reasons")
    assert sum(int(text.replace(",", "")) for text in column(page, "changes", 4)) == len(
        loans.table
    )
    assert hashlib.sha256(loans.model.read_bytes()).hexdigest() in page.inner_text("#sources")
    Path("r.html").unlink()
    commands = page.locator("#record pre").all_inner_texts()
    assert [cli(*shlex.split(line)[1:]).code for line in commands] == [0, 0, 1, 0, 0]
    assert Path("r.html").read_text("utf-8") == html


def test_a_policy_is_audited_on_the_rows_that_it_speaks_of():
    table = uniform_table(400)
    covered, answers = table["a"] > 0.5, table["a"] + 0.3 * table["b"] > 0.6
    result = rs.audit(
        'if a > 0.5 then 1 else "any"', lambda rows: rows["a"] + 0.3 * rows["b"] > 0.6, table
    )
    assert result.fidelity == answers[covered].mean() < 1
    assert result.diagnosis.endswith(f"breaks the policy on {(covered & ~answers).sum()} rows")
    assert result.worst_rules[0].examples[0].row == np.flatnonzero(covered & ~answers)[0] + 1
