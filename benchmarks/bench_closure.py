"""Times closures as whole processes, beside clingo and DuckDB. All must count the same facts."""

import json
import random
import sys
import tempfile
from pathlib import Path

from common import print_machine, print_table, rulescope, run

PATHS = "out(X,Y) :- e(X,Y).\nout(X,Y) :- out(X,Z), e(Z,Y).\n"
PATHS_SQL = "FROM e UNION SELECT out.a, e.b FROM out JOIN e ON out.b = e.a"
WEDGES = "out(X,Y,Z) :- e(X,Y), e(Y,Z), not e(X,Z).\n"
WEDGES_SQL = (
    "SELECT DISTINCT x.a, x.b, y.b FROM e x JOIN e y ON x.b = y.a "
    "WHERE NOT EXISTS (SELECT 1 FROM e WHERE e.a = x.a AND e.b = y.b)"
)
# Andersen's analysis, in which out(V, O) says that the variable V may point to the object O.
POINTS_TO = """
out(Y,X) :- address(Y,X).
out(Y,X) :- copy(Y,Z), out(Z,X).
out(Y,W) :- loads(Y,X), out(X,Z), out(Z,W).
out(Z,W) :- stores(Y,X), out(Y,Z), out(X,W).
"""
_JOINS = [
    "SELECT l.a, q.b FROM loads l JOIN {} p ON p.a = l.b JOIN {} q ON q.a = p.b",
    "SELECT p.b, q.b FROM stores s JOIN {} p ON p.a = s.a JOIN {} q ON q.a = s.b",
]
_NEW_AND_ALL = [("out", "recurring.out"), ("recurring.out", "out")]
POINTS_TO_SQL = "FROM address UNION ({})".format(
    " UNION ".join(
        [
            'SELECT c.a, out.b FROM "copy" c JOIN out ON out.a = c.b',
            *(join.format(*sides) for join in _JOINS for sides in _NEW_AND_ALL),
        ]
    )
)
# Grounding alone evaluates a stratified program, so clingo neither solves nor prints.
CLINGO = """
import sys, clingo
control = clingo.Control()
control.load(sys.argv[1])
control.ground([("base", [])])
print(len(control.symbolic_atoms), flush=True)
import os; os._exit(0)
"""
DUCKDB = """
import sys, duckdb, pathlib
duckdb.execute("SET enable_progress_bar = false")
for path in pathlib.Path(sys.argv[1]).glob("*.csv"):
    duckdb.execute(f'''CREATE TABLE "{path.stem}" AS FROM '{path}' ''')
query = f"WITH RECURSIVE out(a, b) AS ({sys.argv[2]}) SELECT count(*) FROM out"
print(duckdb.execute(query).fetchall()[0][0])
"""


def random_graph(nodes, edges):
    rng = random.Random(0)
    return sorted({(rng.randrange(nodes), rng.randrange(nodes)) for _ in range(edges)})


def random_statements(variables):
    """Return the statements of a program whose functions have 400 variables each."""
    rng, shares = random.Random(0), {"address": 0.3, "copy": 0.9, "loads": 0.07, "stores": 0.07}

    def statement():
        target = rng.randrange(variables)
        return target, target // 400 * 400 + rng.randrange(400)

    return {
        name: sorted({statement() for _ in range(int(share * variables))})
        for name, share in shares.items()
    }


def fastest(command):
    return min((command() for _ in range(3)), key=lambda done: done.seconds)


def cell(done):
    """Format a run's time and memory for a table."""
    return f"{done.seconds:.2f} s, {done.megabytes:.0f} MB"


def measure(folder, rules, query, tables):
    """Return the number of derived facts, and the runs of `closure`, DuckDB and clingo."""
    facts = [f"{name}({a},{b}).\n" for name, rows in tables.items() for a, b in rows]
    (folder / "p.dl").write_text(rules + "".join(facts))
    for name, rows in tables.items():
        (folder / f"{name}.csv").write_text("a,b\n" + "".join(f"{a},{b}\n" for a, b in rows))
    runs = [
        fastest(lambda: rulescope("closure", folder / "p.dl", "--json")),
        fastest(lambda: run(sys.executable, "-c", DUCKDB, folder, query)),
        run(sys.executable, "-c", CLINGO, folder / "p.dl"),
    ]
    count = json.loads(runs[0].out)["counts"]["out"]
    assert count == int(runs[1].out) == int(runs[2].out) - len(facts)
    return count, runs


def main():
    print_machine()
    tasks = {
        "transitive closure": (PATHS, PATHS_SQL, {"e": random_graph(2000, 8000)}),
        "points-to analysis": (POINTS_TO, POINTS_TO_SQL, random_statements(16_000)),
        "ternary with negation": (WEDGES, WEDGES_SQL, {"e": random_graph(2500, 100_000)}),
    }
    rows = []
    for title, task in tasks.items():
        with tempfile.TemporaryDirectory() as name:
            count, runs = measure(Path(name), *task)
        rows.append([title, f"{count:,}", *map(cell, runs)])
    print_table(["Program", "Facts", "`closure`", "DuckDB", "clingo"], rows)


if __name__ == "__main__":
    main()
