"""A reviewer can read each part of a report, on a phone and on paper, and find the way in it."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from networks import linear_model
from pages import column
from pypdf import PdfReader
from small_domain import fitted
from tables import uniform_table

import rulescope as rs

pytestmark = pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
TABLE, MODEL = uniform_table(400, "ab").round(2), linear_model([1, 0.2], -0.6)
CLASSES = ["brickface", "sky", "foliage", "cement", "window", "path", "grass"]
LINES_OF_TEXT = """cells => cells.map(cell => {
  const range = document.createRange();
  range.selectNodeContents(cell);
  return range.getClientRects().length;
})"""


def tree(leaves, name="x"):
    if leaves == 1:
        return f'"{CLASSES[len(name) % 2 + 2 * (name[-1] == "a")]}"'
    sides = tree(leaves // 2, name + "a"), tree(leaves - leaves // 2, name + "b")
    return f"if intensity_{name} > 0.5 then {sides[0]} else {sides[1]}"


def printed(page):
    """Return each piece of the printed text with its size in points."""
    pieces = []
    for sheet in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages:
        sheet.extract_text(
            visitor_text=lambda text, cm, tm, _, size: pieces.append(
                (text.strip(), size * np.hypot(*cm[:2]) * np.hypot(*tm[:2]))
            )
        )
    return pieces


@pytest.fixture(scope="module")
def review(tmp_path_factory):
    claims = tmp_path_factory.mktemp("review") / "claims.toml"
    claims.write_text('["More a helps"]\nincreasing = "a"\n["b is ignored"]\nignores = "b"\n')
    old = linear_model([1, 0.2], -0.8)
    return rs.report("a > 0.5", MODEL, TABLE, claims=claims, old=old, row=3, fixed="b")


def test_claims_reasons_and_changes_are_sentences_and_tables(visit, review):
    page = visit(review)
    assert page.inner_text("#verdict h2") == "The model fails 1 of 2 claims: “b is ignored”."
    assert page.locator(":is(#claims, #reasons, #diff) pre").count() == 0
    assert column(page, "claim-2 .input", 1) == ["b"]
    assert "Held fixed: b." in page.inner_text("#reasons")
    assert "where the two models answer differently" in page.inner_text("#about-changes")
    assert set(column(page, "changes", 6)) <= {"proved", "has exceptions"}
    assert page.locator("#diff :is(.chip, .refuted)").count() == 0


def test_each_link_leads_to_its_own_claim(visit, review):
    page = visit(review)
    page.click(".checklist >> text=b is ignored")
    assert page.inner_text(":target h3") == "b is ignored"
    assert abs(page.locator(":target").bounding_box()["y"]) < 50


@pytest.mark.parametrize("media", ["screen", "print"])
def test_the_names_of_seven_classes_stay_whole(visit, media):
    def model(rows):
        return np.array(CLASSES)[(rows["a"] * 6.9 - rows["b"] / 2).clip(lower=0).astype(int)]

    rules = "".join(f'if a < {(at + 1) / 7} then "{name}" ' for at, name in enumerate(CLASSES[:-1]))
    page = visit(rs.report(f'{rules} else "grass"', model, TABLE, with_rows=True))
    page.set_viewport_size({"width": 390 if media == "screen" else 690, "height": 800})
    page.emulate_media(media=media)
    names = page.locator("#confusion th, .chip").filter(has_text=re.compile(r"^\w+$"))
    assert names.count() > 20
    assert set(names.evaluate_all(LINES_OF_TEXT)) == {1}
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_a_large_tree_is_printed_in_legible_parts_with_rule_numbers(visit):
    leaves = [
        each for each in printed(visit(rs.report(tree(27)))) if re.match(r"Rule \d+$", each[0])
    ]
    assert {text for text, _ in leaves} == {f"Rule {number}" for number in range(1, 28)}
    assert min(size for _, size in leaves) >= 7


def test_zooming_keeps_the_root_in_view_and_the_switch_in_place(visit):
    page = visit(rs.report(tree(27)))
    page.locator("#zoom").scroll_into_view_if_needed()
    place, widths = page.locator("#zoom").bounding_box(), []
    for _ in range(2):
        page.mouse.click(place["x"] + 5, place["y"] + 5)
        root = page.locator(".tree .node").first.bounding_box()
        assert 0 < root["x"] < page.viewport_size["width"] - root["width"]
        assert page.locator("#zoom").bounding_box() == place
        widths.append(root["width"])
    assert widths[0] > widths[1]


def test_the_form_offers_the_categories_of_the_data_or_doubts_a_typed_one(visit):
    rules = 'if job = "unemployed" then "deny" else "grant"'
    page = visit(rs.report(rules, data=pd.DataFrame({"job": ["employed", "unemployed"] * 30})))
    assert page.locator("#case option").all_inner_texts() == ["(missing)", "employed", "unemployed"]
    page = visit(rs.report(rules))
    page.get_by_label("job").fill("Unemployed")
    assert "check its spelling" in page.inner_text("#case small")


def test_rules_without_rows_are_sorted_last_either_way(visit):
    page = visit(rs.report("if a > 2 then 0 if a > 0.5 then 1 else 0", MODEL, TABLE))
    for _ in range(2):
        page.click("#rules th >> text=Agreement")
        assert column(page, "rules", 1)[-1] == "1"


def test_going_back_through_the_fields_never_hides_one_behind_the_answer(visit):
    page = visit(rs.report(" + ".join(f"x{at}" for at in range(30)) + " > 1"))
    page.set_viewport_size({"width": 390, "height": 500})
    page.locator("#case input").last.focus()
    for _ in range(29):
        page.keyboard.press("Shift+Tab")
        answer = page.locator("#answer").bounding_box()
        assert page.locator(":focus").bounding_box()["y"] >= answer["y"] + answer["height"]


def test_a_box_beside_data_is_taken_for_a_model_with_text(visit):
    model, table, _ = fitted("linear")
    given = {"data": table, "box": {"age": (20, 22)}}
    verdict = rs.verify('job = "cook"', model, **given)
    page = visit(rs.report('job = "cook"', model, **given))
    assert f"on {verdict.failing_rows} of the {verdict.rows_in_scope} rows" in page.inner_text(
        "#verdict"
    )


def test_the_field_of_a_machine_takes_a_line_break(visit):
    machine = rs.load_machine(Path(__file__).parents[1] / "saved" / "machine-1.npz")
    page = visit(rs.report(machine))
    page.locator("#string").press_sequentially("\n")
    assert page.input_value("#string") == "\n"
    assert page.inner_text("#answer b") == ("Accepted" if machine.accepts("\n") else "Rejected")


def test_proofs_about_datalog_are_sorted_into_wrong_and_missed_answers(visit):
    truth = "path(X, Y) :- link(X, Y). path(X, Z) :- link(X, Y), path(Y, Z)."
    rules, facts = f"{truth} path(X, X) :- link(X, _).", "link(a, b). link(b, c). link(c, d)."
    page = visit(rs.report(rules, facts=facts, truth=truth))
    kinds = [text.split(",")[0] for text in page.locator("#proofs h3").all_inner_texts()]
    assert kinds == ["Wrong answers", "Missed answers"]
    assert "--fixpoint" in page.inner_text("#verdict")
