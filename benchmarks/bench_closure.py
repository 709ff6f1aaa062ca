"""Times closures as whole processes, beside clingo and DuckDB. All must count the same facts."""

import json
import random
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from common import print_machine, print_table, rulescope, run

PATHS = "out(X,Y) :- e(X,Y).\nout(X,Y) :- out(X,Z), e(Z,Y).\n"
PATHS_SQL = "SELECT * FROM e UNION SELECT out.a, e.b FROM out JOIN e ON out.b = e.a"
COUSINS = "out(X,Y) :- e(P,X), e(P,Y), X != Y.\nout(X,Y) :- e(A,X), out(A,B), e(B,Y).\n"
COUSINS_SQL = (
    "SELECT x.b, y.b FROM e x JOIN e y ON x.a = y.a AND x.b <> y.b UNION "
    "SELECT x.b, y.b FROM out JOIN e x ON x.a = out.a JOIN e y ON y.a = out.b"
)
WEDGES = "out(X,Y,Z) :- e(X,Y), e(Y,Z), not e(X,Z).\n"
WEDGES_SQL = (
    "SELECT DISTINCT x.a, x.b, y.b FROM e x JOIN e y ON x.b = y.a "
    "WHERE NOT EXISTS (SELECT 1 FROM e WHERE e.a = x.a AND e.b = y.b)"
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
import sys, duckdb
duckdb.execute("SET enable_progress_bar = false")
duckdb.execute("CREATE TABLE e AS FROM read_csv(?)", [sys.argv[1]])
query = f"WITH RECURSIVE out(a, b) AS ({sys.argv[2]}) SELECT count(*) FROM out"
print(duckdb.execute(query).fetchall()[0][0])
"""


def random_graph(nodes, edges):
    rng = random.Random(0)
    return sorted({(rng.randrange(nodes), rng.randrange(nodes)) for _ in range(edges)})


def chain(nodes):
    return [(node, node + 1) for node in range(nodes - 1)]


def ours(folder, rules, edges):
    """Return the number of facts that `closure` derives, and the fastest of three runs."""
    (folder / "p.dl").write_text(rules + "".join(f"e({a},{b}).\n" for a, b in edges))
    done = min(
        (rulescope("closure", folder / "p.dl", "--json") for _ in range(3)), key=lambda d: d.seconds
    )
    return json.loads(done.out)["counts"]["out"], done


def cell(done):
    """Format a run's time and memory for a table."""
    return f"{done.seconds:.2f} s, {done.megabytes:.0f} MB"


def main():
    print_machine()
    tasks = {
        "transitive closure": (PATHS, PATHS_SQL, random_graph(2000, 8000)),
        "same generation": (COUSINS, COUSINS_SQL, [((n - 1) // 3, n) for n in range(1, 3280)]),
        "chain of 3,000": (PATHS, PATHS_SQL, chain(3000)),
        "ternary with negation": (WEDGES, WEDGES_SQL, random_graph(2500, 100_000)),
    }
    rows, speeds = [], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for title, (rules, query, edges) in tasks.items():
            count, done = ours(folder, rules, edges)
            (folder / "e.csv").write_text("a,b\n" + "".join(f"{a},{b}\n" for a, b in edges))
            clingo = run(sys.executable, "-c", CLINGO, folder / "p.dl")
            duckdb = run(sys.executable, "-c", DUCKDB, folder / "e.csv", query)
            assert count == int(clingo.out) - len(edges) == int(duckdb.out), title
            speeds.append(clingo.seconds / done.seconds)
            rows.append(
                [title, f"{count:,}", *map(cell, (done, clingo, duckdb)), f"{speeds[-1]:.1f}"]
            )
        print_table(
            ["Program", "Facts", "`closure`", "clingo", "DuckDB", "Times clingo's speed"], rows
        )
        print(f"Geometric mean: {geometric_mean(speeds):.1f} times clingo's speed.\n")
        growing = {
            "transitive closure": [random_graph(n, 4 * n) for n in (1030, 3260)],
            "chain": [chain(n) for n in (1415, 4474)],
            "many short chains": [
                [(n, n + 1) for n in range(size) if (n + 1) % 100] for size in (20_300, 203_000)
            ],
        }
        rows = []
        for title, graphs in growing.items():
            (few, small), (many, large) = (ours(folder, PATHS, edges) for edges in graphs)
            rows.append(
                [
                    title,
                    f"{few:,}",
                    cell(small),
                    f"{many:,}",
                    cell(large),
                    f"{large.seconds / small.seconds:.1f}",
                ]
            )
        print_table(["Program", "Facts", "`closure`", "Facts", "`closure`", "Ratio of times"], rows)


if __name__ == "__main__":
    main()
