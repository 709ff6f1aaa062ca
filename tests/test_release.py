"""What users saved with a release still opens, and means the same."""

import shutil
from itertools import product
from pathlib import Path

import pandas as pd
import pytest

import rulescope as rs

SAVED = Path(__file__).parent / "saved"
RELEASE = SAVED / "0.1.0"


def text_of(path):
    return path.read_text("utf-8")


def copy_of(path, folder):
    """Return a copy to open, since a later release may migrate a store in place."""
    return shutil.copy(path, folder)


@pytest.mark.parametrize("name", ["written.rules", "written.json"])
def test_rules(name):
    rules = rs.load_rules(RELEASE / name)
    assert str(rules).splitlines()[1:] == text_of(RELEASE / "written.rules").splitlines()[1:]
    assert (rules.conditions, rules.only_within_ranges) == (9, True)
    rows = pd.DataFrame(
        [
            (None, 'the "Hub"', None, False, "low"),
            (None, "São Paulo", None, False, "medium"),
            (40, "São Paulo", "007", True, "low"),
            (28.5, "Oslo", "7", True, "high"),
            (28.5, "Oslo", "7", False, "low"),
        ],
        columns=["age", "home town", "note", "owner", "risk"],
    )
    assert rules.predict(rows).tolist() == rows["risk"].tolist()


def test_extracted_rules_and_their_origin():
    path = RELEASE / "extracted.rules"
    assert rs.verify(path, 'region = "NA" and owner or not (age <= 31 or `debt ratio` > 0.593)')
    assert str(rs.load_rules(path)).partition("\n\n")[0].partition("\n")[2] in text_of(path)
    origins = {clause.origin for clause in rs.load_program(path).clauses}
    assert [(o.model, o.method, o.fidelity) for o in origins] == [("loans.onnx", "list", 292 / 300)]


@pytest.mark.parametrize("name", ["family.dl", "family.db"])
def test_datalog_and_a_store(name, tmp_path):
    path = copy_of(RELEASE / name, tmp_path)
    assert str(rs.load_program(path)) == text_of(RELEASE / "family.dl").replace(
        "datalog 1", "datalog 3"
    )
    counts = {"ancestor": 3, "born": 2, "eldest": 1, "late": 1, "parent": 2, "rumour": 1}
    assert rs.closure(path).counts == counts
    confident = rs.closure(path, query="ancestor(ann, X)", cutoff=0.6)
    assert list(map(str, confident.answers)) == ['ancestor(ann, "Bo Li")']


def test_a_store_can_still_be_changed(tmp_path):
    store = rs.Store(copy_of(RELEASE / "family.db", tmp_path))
    assert store.add(RELEASE / "family.dl").rules == 0
    assert store.remove("ancestor(A, B) :- parent(A, B).").rules == 1
    assert store.add("parent(cy, ann).").facts == 1
    assert store.query("eldest(X)").answers == ()


@pytest.mark.parametrize(
    ("method", "rules", "confidence", "probability"),
    [
        ("weighted", 1, 3.000395, 0.852684),
        ("neural-lp", 19, 0.999745, 0.833954),
        ("drum", 19, 0.997790, 0.833080),
    ],
)
def test_a_graph_model(method, rules, confidence, probability):
    model = rs.GraphModel.load(RELEASE / f"{method}.npz")
    assert len(model.rules().program.clauses) == rules
    (best,) = model.predict("grandparent(p6, X)", top=1).answers
    assert (best.tail, best.known) == ("p8", False)
    assert best.probability == pytest.approx(probability, abs=1e-5)
    assert best.reasons[0].confidence == pytest.approx(confidence, abs=1e-5)
    assert best.reasons[0].paths == (("parent(p6, p7)", "parent(p7, p8)"),)


@pytest.mark.parametrize("name", ["machine.npz", "learned.lark"])
def test_a_machine_and_its_grammar(name):
    strings = ["".join(word) for length in range(9) for word in product("ab", repeat=length)]
    answers = rs.accepts(RELEASE / name, *strings)
    accepted = [string for string, answer in zip(strings, answers, strict=True) if answer]
    assert accepted == ["ab", "aabb", "aaabbb", "aaaabbbb"]


def test_a_network_from_train():
    rows = pd.DataFrame(
        [
            (60, 0.1, "São Paulo", False, "grant"),
            (60, 0.9, "007", True, "deny"),
            (20, 0.9, "NA", True, "grant"),
            (20, 0.9, "NA", False, "deny"),
            (None, 0.1, "EU", False, "grant"),
        ],
        columns=["age", "debt ratio", "region", "owner", "decision"],
    )
    # The columns are reversed and no target is given, so the model has to name both.
    audit = rs.audit(RELEASE / "extracted.rules", RELEASE / "loans.onnx", rows.iloc[:, ::-1])
    assert (audit.fidelity, audit.model_truth_agreement) == (1, 1)


def test_a_network_from_train_formula():
    assert rs.verify(RELEASE / "formula.onnx", "f1 & f2 | f3 & ~f4", boolean=True)


def test_earlier_rules():
    rules = rs.load_rules(SAVED / "rules-1.rules")
    assert rules == rs.load_rules(SAVED / "rules-1.json")
    row = pd.DataFrame({"age": [70], "kind": ["b"], "owner": [False]})
    assert rules.predict(row).tolist() == ["yes"]


def test_rules_with_whole_numbers():
    rules = rs.load_rules(SAVED / "rules-2.rules")
    assert rules == rs.load_rules(SAVED / "rules-2.json")
    assert [feature.whole for feature in rules.features] == [True, True, False]
    rows = pd.DataFrame({"age": [70, 70], "children": [1, 2], "income": [3000, 3000]})
    assert rules.predict(rows).tolist() == ["yes", "no"]


def test_earlier_datalog_and_store(tmp_path):
    store = copy_of(SAVED / "store-1.db", tmp_path)
    assert rs.load_program(store) == rs.load_program(SAVED / "datalog-1.dl")
    assert rs.closure(store).counts == {"ancestor": 3, "parent": 2}


def test_an_earlier_network(short_search):
    table = pd.DataFrame({"x": [*range(10)] * 20, "kind": ["a", "b"] * 100})
    rules = rs.extract(SAVED / "model-1.onnx", table).rules
    assert rules.target.classes == ("high", "low")
    assert rules.predict(table[:10]).tolist() == ["low"] * 5 + ["high"] * 5


@pytest.mark.parametrize("method", ["weighted", "drum"])
def test_an_earlier_graph_model(method):
    model = rs.GraphModel.load(SAVED / f"graph-1-{method}.npz")
    (best,) = model.predict("grandAdvisor(alice, X)", top=1).answers
    assert best.reasons[0].paths == (("advises(alice, bob)", "advises(bob, carol)"),)


def test_an_earlier_machine():
    machine = rs.load_machine(SAVED / "machine-1.npz")
    assert (machine.states, machine.grammar.strip()) == (3, 'start: "0" "1" | "0" start "1"')


def test_rules_that_give_numbers():
    rules = rs.load_rules(SAVED / "rules-2-numbers.rules")
    assert rules == rs.load_rules(SAVED / "rules-2-numbers.json")
    rows = pd.DataFrame({"area": [100, 100], "garden": [True, False]})
    assert rules.predict(rows).tolist() == [300, 120]


def test_datalog_and_a_store_with_aggregates(tmp_path):
    store = copy_of(SAVED / "store-2.db", tmp_path)
    assert rs.load_program(store) == rs.load_program(SAVED / "datalog-2.dl")
    assert rs.closure(store, query="total(bike, T)").answers[0].arguments == ("bike", 2 + 64 + 2)


def test_a_graph_model_with_constants():
    model = rs.GraphModel.load(SAVED / "graph-2-weighted.npz")
    (best,) = model.predict("born(p1, X)", top=1).answers
    assert best.reasons[0].rule == "born(X, town1) :- speaks(X, tongue1)."


def test_a_machine_that_is_saved_by_its_links():
    answers = rs.accepts(SAVED / "machine-2.npz", "a" * 129, "a" * 130, "a" * 131)
    assert answers == [False, True, False]
