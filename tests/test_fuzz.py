"""Every parser meets seeded damage to a good file. Only our own errors may come out."""

import io
import random
import re
import warnings
from pathlib import Path

import pandas as pd
import pytest

import rulescope as rs
from rulescope.files.boxes import Ranges
from rulescope.files.labelled import parse_labelled
from rulescope.files.reading import Reading, read_class_names
from rulescope.files.triples import parse_triples
from rulescope.grammars.dsl import parse_grammar
from rulescope.graphs.scored import parse_queries, read_scored_answers
from rulescope.logic.features import Boolean, Category, Number
from rulescope.logic.parser import parse_concepts
from rulescope.logic.pla import parse_pla
from rulescope.logic.theory import parse_theory
from rulescope.logic.vnnlib import parse_vnnlib
from rulescope.store.parser import parse_atom, parse_program

ROUNDS = 250
FEATURES = [Number("age"), Category("kind", ("a", "b")), Boolean("owner")]
RULES = """# rulescope rules 1
feature age: number in [17, 90] or missing
feature kind: {"a", "b"}
feature owner: bool
target y: {"no", "yes"}
let old = 60 < age <= 1e2 & ~owner
if at least 1 of (old, kind in {"a"}) then if 0.5 * age - (kind = "b") > 3 then "yes" else "no"
else "no"
"""
ODD = [
    *"()[]{}\"'`\\.,;:|&~-+*?#%=<>\n\t\r\x00\ufeff é٣²😀",
    *[
        "1e999",
        "-1",
        "0",
        "nan",
        "inf",
        "9" * 30,
        "9" * 5000,
        "\\u",
        "\\ud800",
        "null",
        "[]",
        "{}",
        '""',
    ],
]
TABLE = 'age,kind,owner\n31,"a",yes\n,b,no\n1.5e3,a,true\n'
SAVED = Path(__file__).parent / "saved"


def written(content, name):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(name)


def theory(text):
    parsed = parse_theory(text)
    parsed.kinds(feature.name for feature in FEATURES)
    return parsed.clauses(FEATURES)


PARSERS = {
    "rules": (RULES, rs.parse_rules),
    "json": (rs.export(RULES, "json"), lambda text: str(rs.parse_rules(text))),
    "whole rules": (RULES.replace("number", "integer"), rs.parse_rules),
    "concepts": (
        'let old = age > 60\nlet odd = old and kind != "a"\n',
        lambda text: parse_concepts(text, FEATURES),
    ),
    "pla": (
        ".i 3\n.o 1\n.ilb a b c\n.ob y\n.type fd\n.p 3\n1-0 1\n011 -\n001 0\n.e\n",
        parse_pla,
    ),
    "vnnlib": (
        "(declare-const X_0 Real) ; why\n(declare-const Y_0 Real)\n(assert (<= (- 0.5) X_0 1e-1))\n"
        "(assert (or (and (> Y_0 X_0) true) (not (= (+ (* 2 Y_0) (- X_0 1)) 3))))\n",
        parse_vnnlib,
    ),
    "datalog": (
        '%@ {"model": "m", "fidelity": 0.5}\n'
        '0.5 :: p(X) :- q(X, "a b", _), not r(X), 2 * X - 1 >= 3.\nq(1, a, 2.5).\n',
        lambda text: str(parse_program(text)),
    ),
    "atom": ('likes(X, "Dan Li", -3.5, _)', parse_atom),
    "theory": (
        "y :- p, not owner. % why\np :- age >= 18, kind=a.\np <- 'kind' != \"b\".\n",
        theory,
    ),
    "grammar": (
        'start: ("(" item~1..2 ")")* [D] -> x\n?item: "a".."c" | /[xy]{1,2}/i | start\nD.2: DIGIT\n'
        '%import common.DIGIT\n%ignore " " // why\n',
        parse_grammar,
    ),
    "triples": ('head,relation,tail\nann,"works at",007\nbo,knows,ann\n', parse_triples),
    "strings": ('string,label\n0011,1\n"",0\n01,yes\n', parse_labelled),
    "abbadingo": ("3 2\n1 2 0 1\n0 0\n-1 1 1\n", parse_labelled),
    "queries": ("grand(ann, _)\nbob,grand\ncleo\n", lambda text: parse_queries(text, {"grand": 2})),
    "scores": (
        'answer,score\n"grand(ann, cleo)",0.9\n"grand(a, b)",0\n',
        lambda text: read_scored_answers(written(text, "s.csv"), ["grand"], Reading()),
    ),
    "facts": (TABLE.replace("\n,", "\n7,"), lambda text: rs.load_program(written(text, "f.csv"))),
    "table": (TABLE, lambda text: rs.predict(RULES, written(text, "t.csv"))),
    "box": (
        "feature,low,high,kind\nage,17,90,integer\nowner,0,1,\n",
        lambda text: Ranges(written(text, "b.csv"), Reading()).features(["age"]),
    ),
    "classes": ('["no", "yes", 3]', lambda text: read_class_names(str(written(text, "c.json")))),
    "class list": ('no, "a,b", 3', read_class_names),
}


def damaged(text, rng):
    pieces = re.findall(r"\w+|\s+|.", text)
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        start = rng.randrange(len(pieces) + 1)
        end = start + rng.choice([0, 1, 1, 1, 2, 6, 99])
        pieces[start:end] = rng.choice(
            [[], [rng.choice(ODD)], [rng.choice(pieces or ODD)], pieces[start:end] * 2]
        )
    return "".join(pieces)


def refusals(parse, contents):
    count = 0
    for content in contents:
        try:
            with warnings.catch_warnings(action="ignore"):
                parse(content)
        except rs.RulescopeError:
            count += 1
        except Exception as error:
            pytest.fail(f"{error!r} on {content!r:.600}")
    return count


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_text_gives_only_our_own_errors(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (good, parse), rng = PARSERS[name], random.Random(name)
    parse(good)
    assert refusals(parse, (damaged(good, rng) for _ in range(ROUNDS))) < ROUNDS


def saved_table(method):
    getattr(pd.read_csv(io.StringIO(TABLE)), method)(file := io.BytesIO(), index=False)
    return file.getvalue()


def saved_store():
    rs.Store("good.db").add("p(X) :- q(X). q(1).")
    return Path("good.db").read_bytes()


FILES = {
    "t.xlsx": (lambda: saved_table("to_excel"), lambda path: rs.predict(RULES, path)),
    "t.parquet": (lambda: saved_table("to_parquet"), lambda path: rs.predict(RULES, path)),
    "m.npz": ((SAVED / "machine-1.npz").read_bytes, rs.load_machine),
    "g.npz": ((SAVED / "graph-1-drum.npz").read_bytes, rs.GraphModel.load),
    "s.db": (saved_store, lambda path: rs.Store(path).export()),
}


@pytest.mark.parametrize("name", FILES)
def test_damaged_bytes_give_only_our_own_errors(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (make, load), rng = FILES[name], random.Random(name)
    good = make()
    load(written(good, name))
    places = [at for at, byte in enumerate(good) if byte]

    def with_a_wrong_byte():
        at = rng.choice(places)
        return good[:at] + rng.randbytes(1) + good[at + 1 :] * (rng.random() < 0.9)

    contents = (with_a_wrong_byte() for _ in range(ROUNDS // 4))
    assert refusals(lambda content: load(written(content, name)), contents)
