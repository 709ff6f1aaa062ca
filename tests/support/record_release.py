"""Write a file of each saved format into a new folder.

Run it once for each release, with that release installed, and add tests to `test_release.py`:

    python tests/support/record_release.py tests/saved/VERSION
"""

import os
import sys
from pathlib import Path

from tables import loan_table

import rulescope as rs

RULES = r"""
feature age: number in [17, 90] or missing
feature `home town`: {"Oslo", "São Paulo", "the \"Hub\""}
feature note: text or missing
feature owner: bool
target risk: {"high", "low", "medium"}
only within ranges

let settled = owner and age > 35
let by_town =
  if `home town` in {"Oslo", "the \"Hub\""} then "low"
  else "medium"

if age is missing then by_town
if at least 2 of (settled, note = "007", age >= 60) then "low"
if 0.5 * age - 2 * owner <= 12.25 then "high"
else by_town
"""
PROGRAM = """
parent(ann, "Bo Li"). parent("Bo Li", "007"). born(ann, 1950). born("Bo Li", 1980.5).
0.25 :: rumour(ann).
%@ {"model": "family.npz", "method": "drum", "fidelity": 0.75}
ancestor(X, Y) :- parent(X, Y).
0.5 :: ancestor(X, Y) :- parent(X, Z), ancestor(Z, Y).
eldest(X) :- born(X, _), not parent(_, X).
late(X) :- parent(X, Y), born(X, A), born(Y, B), B - A > 25.
"""
TRIPLES = [
    *((f"p{n}", "parent", f"p{n + 1}") for n in range(8)),
    *((f"p{n}", "grandparent", f"p{n + 2}") for n in range(6)),
]


def write_rules():
    rs.export(RULES, output="written.rules")
    rs.export(RULES, output="written.json")


def write_networks():
    table = loan_table()
    rs.train(table, target="decision", hidden=[8], output="loans.onnx")
    rs.extract("loans.onnx", table, max_conditions=4, output="extracted.rules")
    rs.train_formula("f1 & f2 | f3 & ~f4", output="formula.onnx")


def write_datalog():
    store = rs.Store("family.db")
    store.add(PROGRAM)
    store.export(output="family.dl")


def write_graph_models():
    for method in ("weighted", "neural-lp", "drum"):
        rs.learn_graph(TRIPLES, method=method, relations=["grandparent"], output=f"{method}.npz")


def write_machine():
    rs.learn_grammar('start: "a" start? "b"', output="learned.lark", machine="machine.npz")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    write_rules()
    write_networks()
    write_datalog()
    write_graph_models()
    write_machine()
