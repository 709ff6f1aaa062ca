"""A page holds no rows unless asked to, and none of its figures flatters."""

import html
import re
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulescope as rs

ROWS = pd.DataFrame(
    {
        "pay": [31_017.0 + 53 * n for n in range(500)],
        "mail": [f"person{n}@example.org" for n in range(500)],
    }
)


def words(page):
    body = re.sub(r"<(style|script).*?</\1>|<[^>]+>", " ", page, flags=re.DOTALL)
    return " ".join(html.unescape(body).split())


def values_in(page):
    spellings = [text for pay in ROWS.pay for text in (f"{pay:.0f}", f"{pay:,.0f}")]
    found = set(re.findall(r"person\d+@example\.org|\b\d\d,?\d{3}\b", page))
    return sorted(found.intersection([*spellings, *ROWS.mail]))


def decide(rows):
    return np.where((rows.pay > 50_000) | (rows.mail == "person7@example.org"), "yes", "no")


def test_rows_are_on_a_page_only_when_asked_for():
    rules = 'if pay > 40000 and mail != "nobody" then "yes" else "no"'
    options = {"row": 8, "old": lambda rows: np.where(rows.pay > 45_000, "yes", "no")}
    assert values_in(rs.report(rules, decide, ROWS, **options)) == []
    assert len(values_in(rs.report(rules, decide, ROWS, with_rows=True))) > 100


def test_a_page_on_numbers_holds_neither_inputs_nor_answers():
    rules = "target y: number\nif pay > 40000 then 50000.5 else 35000.5"
    arguments = rules, lambda rows: rows.pay, ROWS
    assert values_in(rs.report(*arguments, scores="value")) == []
    assert values_in(rs.report(*arguments, scores="value", with_rows=True))


def test_a_page_on_datalog_counts_the_rows_of_a_table(tmp_path):
    ROWS.to_csv(table := tmp_path / "staff.csv", index=False)
    rules = "rich(M) :- staff(P, M), P > 40000. :- staff(P, _), P > 57000."
    options = {"facts": table, "truth": "rich(M) :- staff(P, M), P > 50000.", "header": True}
    page = rs.report(rules, **options)
    assert (values_in(page), "189 unsound answers" in words(page)) == ([], True)
    assert values_in(rs.report(rules, with_rows=True, **options))


PARENTS = [(f"secret{n}", "parent", f"secret{n + 1}") for n in range(6)]
PARENTS += [(child, "child", parent) for parent, _, child in PARENTS]
TRIPLE = "<http://example.org/{}> " * 3 + ".\n"
KIN = "kin(X, Y) :- parent(X, Y). :- kin(X, Y), child(Y, X)."
STATED = " ".join(f"{relation}({x}, {y})." for x, relation, y in PARENTS)


def page_options(source):
    """Write the facts in one form to the current folder, and return the options that use them."""
    Path("all.txt").write_text("".join("\t".join(each) + "\n" for each in PARENTS))
    Path("all.nt").write_text("".join(TRIPLE.format(*t) for t in PARENTS))
    Path("parent.facts").write_text("secret1\tsecret2\n")
    options = {"rules": KIN, "truth": "kin(X, Y) :- child(X, Y)."}
    match source:
        case "all.nt":
            return {"rules": 'kin(X) :- "http://example.org/parent"(X, _).', "facts": source}
        case "store":
            rs.Store("all.db").add(STATED)
            return options | {"facts": "all.db"}
        case "store with the rules":
            rs.Store("all.db").add("kin(X, Y) :- parent(X, Y). 0.5 :: parent(secret1, secret2).")
            return {"rules": "all.db"}
        case "graph model":
            model = rs.learn_graph(PARENTS, relations=["child"], length=1).model
            return {"rules": "child(X, Y) :- parent(Y, X). :- child(X, _).", "model": model}
        case "graph as the truth":
            return {"rules": "child(X, Y) :- p(X, Y).", "facts": "p(a, b).", "truth": "all.txt"}
        case "Soufflé's input":
            text = ".decl parent(x: symbol, y: symbol)\n.decl kin(x: symbol)\n.input parent\n"
            Path("kin.dl").write_text(text + ".output kin\nkin(x) :- parent(x, _).\n")
            return {"rules": "kin.dl"}
        case "Program":
            return options | {"facts": rs.load_program("all.txt")}
    return options | {"facts": source}


@pytest.mark.parametrize(
    "source",
    [
        "all.txt",
        "all.nt",
        "parent.facts",
        "store",
        "store with the rules",
        "graph model",
        "graph as the truth",
        "Soufflé's input",
        "Program",
    ],
)
def test_a_page_on_datalog_hides_the_facts_of_any_data(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = page_options(source)
    assert "secret" not in rs.report(**options)
    assert "secret" in rs.report(**options, with_rows=True)


def test_a_page_shows_facts_that_were_written_as_datalog(tmp_path):
    (facts := tmp_path / "facts.dl").write_text(STATED)
    assert "secret" in rs.report(rs.load_program(KIN), facts=facts)


def test_a_counterexample_shows_only_the_columns_that_matter(tmp_path):
    from sklearn.tree import DecisionTreeClassifier

    rows = ROWS[["pay"]].assign(young=np.arange(500) % 2 == 0)
    model = DecisionTreeClassifier().fit(rows, np.where(rows.young, "no", "yes"))
    (claims := tmp_path / "c.toml").write_text('["Fair"]\nignores = "young"\n')
    page = rs.report('if young then "no" else "yes"', model, rows, claims=claims)
    assert ("refuted" in words(page), values_in(page)) == (True, [])


def test_a_policy_covers_only_the_rows_that_it_speaks_of():
    rows = pd.DataFrame({"x": range(100), "y": ["yes"] * 27 + ["no"] * 73})
    policy, model = 'if x < 36 then "yes" else "any"', lambda r: np.where(r.x < 27, "yes", "no")
    audit = rs.audit(policy, model, rows[["x"]])
    assert (audit.rows_in_scope, audit.coverage, audit.fidelity) == (36, 0.36, 0.75)
    for page in (rs.report(policy, model, rows[["x"]]), rs.report(policy, data=rows, target="y")):
        assert "yes 36 36.0% 75.0% 9 2 else any \u2013" in words(page)
        assert "coverage 36.0%" in words(page)


def test_a_truth_that_is_a_policy_counts_only_where_it_speaks():
    rows, model = pd.DataFrame({"x": range(100)}), lambda r: np.where(r.x < 27, "yes", "no")
    truth = 'if x < 36 then "yes" else "any"'
    audit = rs.audit('if x < 18 then "yes" else "no"', model, rows, truth=truth)
    assert (audit.truth_agreement, audit.model_truth_agreement) == (0.5, 0.75)


def test_rules_that_miss_much_of_one_class_are_not_faithful():
    rows, model = pd.DataFrame({"x": range(1000)}), lambda r: np.where(r.x < 100, "deny", "grant")
    missing, close = (
        rs.audit(f'if x < {n} then "deny" else "grant"', model, rows) for n in (70, 90)
    )
    assert missing.diagnosis.startswith("unfaithful")
    assert "find only 70.0% of the 100 rows" in missing.notes[0]
    assert close.diagnosis.startswith("faithful")


def slow(rows):
    time.sleep(0.06)
    return decide(rows)


def test_a_search_without_time_gives_no_figure_and_names_the_real_limit(tmp_path):
    def old(rows):
        return np.where(rows.pay > 45_000, "yes", "no")

    result = rs.diff(old, slow, ROWS, time_limit=0.05)
    assert (result.recall, result.changed > 0.1, "else" in str(result)) == (None, True, False)
    with pytest.raises(rs.LimitError, match="nothing is written"):
        rs.diff(old, slow, ROWS, time_limit=0.05, output=tmp_path / "changes.rules")
    rules = 'if pay > 50000 then "yes" else "no"'
    text = words(rs.report(rules, slow, ROWS, old=old, row=1, time_limit=0.05))
    assert "The changes are missing from this page" in text
    assert set(re.findall(r"time limit of (\S+) s", text)) == {"0.05"}


def test_commands_repeat_every_option(loans, tmp_path):
    options = {"time_limit": 60, "with_rows": True, "totals": False, "row": np.array([1])}
    page = words(rs.report('if owner then "grant" else "deny"', loans.model, loans.data, **options))
    commands = re.findall(r"rulescope (?:report '|why ).*?(?=The reasons|Reviewed)", page)
    assert [all(o in c for o in ("--time-limit 60", "--no-totals")) for c in commands] == [True] * 2
    assert "--with-rows" in commands[0]


@pytest.mark.parametrize(
    ("rules", "facts"),
    [
        ("0.9 :: q(X) :- p(X).", "0.3 :: p(1). 0.95 :: p(2)."),
        ("0.9 :: q(X) :- p(X). 0.3 :: p(1).", "p(2)."),
        ("0.966889 :: q(X) :- h(X). 0.2 :: h(X) :- p(X). h(X) :- r(X).", "p(1). r(2)."),
        ("0.7 :: q(X) :- h(X). 0.8 :: h(X) :- p(X).", "p(1). p(2)."),
    ],
)
def test_each_printed_cutoff_gives_the_answers_of_closure(rules, facts):
    page = rs.report(rules, facts=facts, truth="q(1). q(2).")
    assert "As given, 100% of the answers are true" in words(page)
    assert "measured on 2 facts" in words(page)
    sweep = page[page.index('id="sweep"') :].partition("</table>")[0].split("<tr")[2:]
    for cutoff, _, answers, *_ in (words(f"<tr{row}").split() for row in sweep):
        assert int(answers) == rs.closure(rules, facts, cutoff=float(cutoff)).counts["q"]


def test_a_broken_constraint_opens_the_page():
    rules = "q(X) :- p(X). :- q(X), X > 1."
    page = rs.report(rules, facts="p(1). p(2).", truth="q(X) :- p(X).")
    (violation,) = rs.closure(rules, "p(1). p(2).").violations
    assert " ".join(str(violation).split()) in words(page)
    assert 'class="opening bad"' in page


def test_a_graph_rule_is_kept_by_its_own_printed_weight():
    for size in range(5, 9):
        triples = [(f"p{n}", "parent", f"c{n}") for n in range(size + 1)]
        triples += [(f"c{n}", "child", f"p{n}") for n in range(size)]
        model = rs.learn_graph(triples, relations=["child"], length=1).model
        (rule,) = model.rules().program.clauses
        assert model.rules(cutoff=rule.confidence).rules == 1
