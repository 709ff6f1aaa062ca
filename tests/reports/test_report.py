"""Reports, opened in a real browser."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from generated import awkward_rules_and_rows, frame_of, rules_and_rows
from networks import awkward_mlp, dnf_network, linear_model, network_to_onnx
from pages import column
from spellings import rules_for_spellings
from tables import uniform_table

import rulescope as rs
from rulescope.evaluation.fidelity_curve import fidelity_by_size
from rulescope.logic.evaluate import classify
from rulescope.logic.frames import typed_frame

SAVED = Path(__file__).parents[1] / "saved"
LOAN_RULES = """
if age > 30 and `debt ratio` < 0.55 then "grant"
if owner and region = "NA" then "grant"
else "deny"
"""
FAMILY = "parent(ann, bob). parent(bob, cleo). parent(cleo, dan)."
TRUTH = "grand(X, Y) :- parent(X, Z), parent(Z, Y)."
LEARNED = f"0.9 :: {TRUTH} 0.01 :: grand(X, Y) :- parent(X, Y)."


def test_the_figures_are_those_of_the_rules_and_the_model(visit):
    table = uniform_table(500)
    said, answers = table["a"] > 0.5, table["a"] + 0.3 * table["b"] > 0.6
    page = visit(rs.report("a > 0.5", lambda rows: rows["a"] + 0.3 * rows["b"] > 0.6, table))
    assert f"on {(said == answers).mean():.1%} of 500 rows" in page.inner_text("#verdict h2")
    assert "not proved" in page.inner_text("#verdict")
    cells = page.locator("#confusion tbody td").all_inner_texts()
    assert list(map(int, cells)) == pd.crosstab(answers, said).to_numpy().ravel().tolist()
    assert column(page, "rules", 4) == [str(said.sum()), str((~said).sum())]
    assert column(page, "rules", 6)[0] == f"{answers[said].mean():.1%}"
    assert list(map(int, column(page, "rows", 1))) == (table.index[said != answers] + 1).tolist()
    assert page.locator("svg.chart circle").count() == 2


def test_rules_sort_and_are_searched(visit, loans, cli):
    done = cli("report", LOAN_RULES, "--model", loans.model, "--data", loans.data, "-o", "r.html")
    assert (done.code, done.out) == (0, "")
    page = visit(Path("r.html").read_text("utf-8"))
    for is_descending in (False, True):
        page.click("#rules th >> text=Rows")
        rows = [int(text.replace(",", "")) for text in column(page, "rules", 4)]
        assert rows == sorted(rows, reverse=is_descending)
    page.fill("[data-table=rules]", "OWNER grant")
    assert column(page, "rules", 1) == ["2"]


def test_the_form_names_the_rule_that_fires(visit):
    page = visit(rs.report(LOAN_RULES))
    page.get_by_label("age").fill("31")
    page.get_by_label("debt ratio").fill("0.5")
    assert page.inner_text("#answer b") == "Rule 1 fires: grant"
    assert page.inner_text("#rules .chosen td") == "1"
    page.get_by_label("age").fill("")
    assert page.inner_text("#answer b") == "Rule 3 fires: deny"
    page.get_by_label("owner").select_option("true")
    page.get_by_label("region").fill("NA")
    assert page.inner_text("#answer b") == "Rule 2 fires: grant"


TYPE_ROWS = """rows => rows.map(row => {
  document.querySelectorAll("#case [data-kind]").forEach((field, at) => {
    if (field.options) field.add(new Option(row[at], row[at]));
    field.value = row[at];
  });
  document.getElementById("case").dispatchEvent(new Event("input"));
  return document.querySelector("#answer b").textContent;
})"""


@pytest.mark.filterwarnings("ignore::rulescope.RulescopeWarning")
def test_the_form_equals_predict_on_generated_rules(visit):
    def typed(value):
        return (
            "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
        )

    for seed in range(25):
        rules, rows = awkward_rules_and_rows(seed)
        cells = [[typed(row[f.name]) for f in rules.used_features] for row in rows]
        shown = visit(rs.report(rules)).evaluate(TYPE_ROWS, cells)
        expected = rs.predict(rules, frame_of(rows), show_rule=True).itertuples(index=False)
        for text, (label, number) in zip(shown, expected, strict=True):
            if pd.isna(number):
                assert text.startswith("No class"), seed
            else:
                label = int(label) if isinstance(label, float) else label
                assert text == f"Rule {number} fires: {label}", seed


def test_the_form_matches_a_category_by_its_exact_text(visit):
    rules, rows, expected = rules_for_spellings()
    shown = visit(rs.report(rules)).evaluate(TYPE_ROWS, [[row["c"]] for row in rows])
    assert [text.partition(" fires: ")[2] for text in shown] == expected


def test_a_users_text_stays_text(visit):
    evil = '</script><img src=x onerror="alert(1)"><!--'
    table = pd.DataFrame({"<script>": [1.0, 2, 3, 4], "kind": [evil, "b", evil, "b"]})
    quoted = evil.replace('"', '\\"')
    rules = f'''target `<b>`: {{"{quoted}", "no"}}
        if `<script>` > 1 then if kind = "{quoted}" then "{quoted}" else "no" else "no"'''
    page = visit(rs.report(rules, lambda rows: np.where(rows["kind"] == "b", "no", evil), table))
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2
    assert page.title() == "Rules for <b>"
    assert "`<script>` > 1" in page.text_content(".diagram")
    page.get_by_label("<script>").fill("2")
    assert page.inner_text("#answer b") == f"Rule 1 fires: {evil}"


def test_it_fits_a_phone_and_prints_whole(visit, loans):
    page = visit(rs.report(LOAN_RULES, loans.model, loans.data))
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    page.emulate_media(media="print")
    assert not page.is_visible("#case")
    assert (
        page.evaluate(
            "(box => box.scrollHeight - box.clientHeight)(document.querySelector('.tall'))"
        )
        == 0
    )


def test_a_proof_or_a_counterexample_opens_the_page(visit):
    model = dnf_network([[1, 2], [-3]], 3)
    page = visit(rs.report("f1 & f2 | ~f3", model, boolean=True))
    assert page.inner_text("#verdict h2").startswith("Proved")
    page = visit(rs.report("~f3", model, boolean=True))
    assert "87.5% of all 8 inputs" in page.inner_text("#verdict h2")
    assert page.locator("#verdict .input td").all_inner_texts()[1::2] == ["true"] * 3
    box = {"f1": (0, 1), "f2": (0, 1)}
    assert "Proved" in rs.report("f1 + f2 > 1", linear_model([1, 1], -1), box=box)


def test_without_a_model_labels_or_nothing_are_measured(visit, loans):
    page = visit(rs.report(LOAN_RULES, data=loans.data, target="decision"))
    right = (rs.predict(LOAN_RULES, loans.data)["prediction"] == loans.table["decision"]).mean()
    assert f"with the labels on {right:.1%}" in page.inner_text("#verdict h2")
    page = visit(rs.report(LOAN_RULES, data=loans.data))
    assert "not been held against" in page.inner_text("#verdict h2")
    assert sum(int(text.replace(",", "")) for text in column(page, "rules", 4)) == 1500


def test_chain_rules_get_the_sweep_and_proofs_that_fold(visit):
    scores = {"grand(ann, cleo)": 0.9, "grand(bob, dan)": 0.8}
    page = visit(rs.report(LEARNED, scores, facts=FAMILY, truth=TRUTH))
    assert (
        page.inner_text("#verdict h2")
        == "As given, 40.0% of the answers are true. Too many rules: raise the cutoff."
    )
    assert "At the cutoff 0.9, which keeps 1 rule" in page.inner_text("#verdict")
    assert "the model is right and the rules capture it" in page.inner_text("#verdict")
    assert column(page, "sweep", 5) == ["40.0%", "100%"]
    assert page.locator("svg.chart polyline").count() == 3
    assert not page.is_visible("#proofs >> text=parent(ann, bob)")
    page.click("#proofs summary")
    assert page.is_visible("#proofs >> text=parent(ann, bob)")
    page = visit(rs.report(LEARNED, scores, facts=FAMILY, why="grand(dan, ann)"))
    assert "share 100% of their answers" in page.inner_text("#verdict p b")
    assert page.inner_text("#proofs summary") == "grand(dan, ann) does not hold"


def test_a_machine_gets_its_diagrams(visit):
    machine = rs.load_machine(SAVED / "machine-1.npz")
    page = visit(rs.report(machine, truth='start: "never"'))
    assert page.inner_text("#verdict h2").startswith("Refuted")
    assert page.locator(".diagram svg").count() == 2
    assert len(column(page, "links", 1)) == len(machine.network.links)


def test_a_large_tree_on_many_rows_makes_a_small_page(visit):
    model = network_to_onnx(awkward_mlp(np.random.default_rng(0), (6, 12, 10, 3)))
    table = uniform_table(100_000, "abcdef") * 4 - 2
    tree = rs.extract(model, table[:2000], method="exact").rules
    assert tree.conditions > 50_000
    html = rs.report(tree, model, table)
    assert len(html.encode()) < 3_000_000
    assert "that hold the most rows" in visit(html).inner_text("main")


@pytest.mark.parametrize("seed", range(30))
def test_fidelity_by_size_runs_from_the_commonest_class_to_the_whole_rules(seed):
    rules, rows = rules_and_rows(seed)
    frame = typed_frame(frame_of(rows), rules.used_features, needed_by="")
    said, answers = classify(rules, frame), np.random.default_rng(seed).integers(2, size=len(rows))
    sizes, shares = zip(*fidelity_by_size(rules, frame, said, answers), strict=True)
    assert list(sizes) == sorted(sizes)
    assert (sizes[-1], shares[-1]) == (rules.conditions, (said == answers).mean())
    if len(sizes) > 1 and not rules.abstains:
        assert shares[0] == np.bincount(answers[said >= 0], minlength=1).max() / len(rows)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a > 1", "--model", "absent.onnx", "--boolean"], "absent.onnx"),
        (["a > 1", "--why", "p(a)"], "--why has no use"),
        ([TRUTH, "--truth", TRUTH], "give --facts"),
        (["a >"], "line 1"),
        ([SAVED / "graph-1-drum.npz"], "take its rules first"),
    ],
)
def test_bad_input_leaves_the_old_page(cli, arguments, cause):
    Path("r.html").write_text("old")
    done = cli("report", *arguments, "-o", "r.html")
    assert (done.code, Path("r.html").read_text()) == (2, "old")
    assert cause in done.err


def test_values_draw_themselves_in_a_notebook(visit):
    tree = rs.parse_rules('if `<i>` > 1 then if b then "x" else "y" else "y"')
    machine = rs.load_machine(SAVED / "machine-1.npz")
    extraction = rs.extract(dnf_network([[1, 2]], 2), boolean=True, method="dnf")
    for value, selector, text in [
        (rs.parse_rules('if `<i>` > 1 then "x" else "y"'), "table", "if `<i>` > 1"),
        (tree, "svg", "`<i>` > 1"),
        (machine, "svg", "final"),
        (rs.verify("`<i>`", "b"), "table", "<i>"),
        (extraction, "table", "25.0% of rows"),
        (rs.closure(TRUTH, FAMILY, why="grand(ann, cleo)").proof, "details", "parent(bob, cleo)"),
    ]:
        page = visit(value._repr_html_())
        assert text in page.text_content(selector)
        assert page.locator("i").count() == 0


def test_a_missed_rare_class_shows_in_the_audit_and_the_page():
    rules, rows = 'if x >= 99 then "bad" else "good"', pd.DataFrame({"x": range(100)})
    given = {"model": lambda rows: rows["x"] >= 96, "data": rows, "classes": ["good", "bad"]}
    audit = rs.audit(rules, **given)
    assert (audit.precision["bad"], audit.recall["bad"], audit.constant_fidelity) == (1, 0.25, 0.96)
    assert '"good" 100%, "bad" 25.0%' in str(audit)
    assert "25.0%" in rs.report(rules, **given).partition('id="classes"')[2]
