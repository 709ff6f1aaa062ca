import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import rulescope as rs

RULE = "0.9 :: g(X, Y) :- a(X, Z), a(Z, Y)."
FACTS = 'a(1, "007"). a("007", 2.5). ready. 0.5 :: a(x, y).'


@pytest.fixture
def store(tmp_path):
    store = rs.Store(tmp_path / "s.db")
    store.add(RULE, model="m.npz", method="drum", fidelity=0.75)
    store.add(FACTS)
    return store


def test_adding_the_same_again_changes_nothing(store):
    before = store.path.read_bytes()
    change = store.add(RULE.replace("Z", "Middle"), model="m.npz", method="drum", fidelity=0.75)
    assert str(change) == str(store.add(FACTS)) == "added 0 rules and 0 facts"
    assert store.path.read_bytes() == before


def test_export_loads_back_whole(store, tmp_path):
    store.export(tmp_path / "all.dl")
    copy = rs.Store(tmp_path / "copy.db")
    copy.add(tmp_path / "all.dl")
    assert copy.export() == store.export()
    assert copy.list().to_dict()["rules"][0] == {
        "rule": RULE, "confidence": 0.9, "model": "m.npz", "method": "drum", "fidelity": 0.75,
    }  # fmt: skip


def test_query_why_and_remove(store):
    assert str(store.query("g(X, Y)")) == "g(1, 2.5)."
    assert store.why("g(1, 2.5)").proof.to_dict()["height"] == 1
    assert str(store.remove("g(A, B) :- a(A, C), a(C, B). ready. a(x, y). a(no, no).")) == (
        "removed 2 rules and 1 fact"
    )
    assert store.list().to_dict() == {"rules": [], "counts": {"a": 2}}


def test_extracted_rules_keep_their_origin(cli, loans):
    options = ["--method", "trepan", "--max-conditions", 3, "-o", "r.rules", "--json"]
    fidelity = json.loads(cli("extract", loans.model, "--data", loans.data, *options).out)[
        "fidelity"
    ]
    assert (
        cli("store", "add", "s.db", "r.rules").code
        == cli("store", "add", "s.db", loans.data).code
        == 0
    )
    rule = json.loads(cli("store", "list", "s.db", "--json").out)["rules"][0]
    assert (rule["model"], rule["method"], rule["fidelity"]) == ("loans.onnx", "trepan", fidelity)
    answers = json.loads(cli("store", "query", "s.db", "prediction(R, C)", "--json").out)["answers"]
    predicted = cli("predict", "r.rules", loans.data).out.split()[1:]
    assert answers == [f"prediction({row}, {label})" for row, label in enumerate(predicted, 1)]


@pytest.mark.parametrize("addition", ["b(1). a(1).", "b(1). a(X, X) :- b(X), not g(X, X)."])
def test_what_would_break_the_store_is_refused_whole(store, addition):
    before = store.export()
    with pytest.raises(rs.RulesError):
        store.add(addition)
    assert store.export() == before


def test_a_file_that_is_not_ours_or_is_newer_stays_untouched(store, cli):
    Path("notes.db").write_text("my notes, which are no database at all" * 9)
    for path, change in (
        ("other.db", "CREATE TABLE t (x)"),
        (store.path, "PRAGMA user_version = 4"),
    ):
        with closing(sqlite3.connect(path)) as database:
            database.execute(change)
    for path, message in [
        ("notes.db", "not a rulescope"),
        ("other.db", "not a rulescope"),
        (store.path, "version 4"),
    ]:
        before = Path(path).read_bytes()
        for command in (["add", path, "p(a)."], ["remove", path, "p(a)."], ["list", path]):
            done = cli("store", *command)
            assert done.code == 2
            assert message in done.err
        assert Path(path).read_bytes() == before
    assert cli("store", "list", "absent.db").code == 2
    assert not Path("absent.db").exists()


def test_a_writer_killed_in_the_middle_leaves_the_old_content(store):
    # It stalls after more rows than SQLite's cache holds, so the file itself has been changed.
    program = (
        "import sys, time, rulescope as rs\n"
        "from rulescope.store import saved\n"
        "def rows(program):\n"
        "    yield from (('n', f'[{k}]') for k in range(300_000))\n"
        "    print(flush=True); time.sleep(60)\n"
        "saved._rows = rows\n"
        "rs.Store(sys.argv[1]).add('m(X) :- n(X).')"
    )
    before, size = store.export(), store.path.stat().st_size
    with subprocess.Popen(
        [sys.executable, "-c", program, store.path], stdout=subprocess.PIPE
    ) as writer:
        writer.stdout.readline()
        writer.kill()
    assert store.path.stat().st_size > size
    assert store.export() == before


def test_two_writers_at_once_lose_nothing(tmp_path):
    program = (
        "import sys, rulescope as rs\n"
        "store = rs.Store(sys.argv[1]); input()\n"
        "for k in range(25): store.add(f'seen({sys.argv[2]}, {k}).')"
    )
    command = [sys.executable, "-c", program, tmp_path / "s.db"]
    writers = [subprocess.Popen([*command, name], stdin=subprocess.PIPE) for name in "ab"]
    for writer in writers:
        writer.stdin.write(b"\n")
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0, 0]
    assert rs.Store(tmp_path / "s.db").list().counts == {"seen": 50}


def test_a_store_reads_a_table_as_its_rules_declare(tmp_path):
    rules = rs.parse_rules(
        'feature job: {"clerk", "Cook", "cook", "pilot"} or missing\n'
        'if job = "pilot" then 1 if job = "cook" then 2 if job is missing then 3 else 0'
    )
    (table := tmp_path / "people.csv").write_text("job,age\npilot,1\ncook,2\nN/A,3\nCook,4\n")
    store = rs.Store(tmp_path / "s.db")
    store.add(rules, rules.complement())
    store.remove(rules.complement())
    store.add(table)
    answers = rs.closure(store.path, query="prediction(R, C)").answers
    assert [answer.arguments[1] for answer in answers] == [1, 2, 3, 0]
