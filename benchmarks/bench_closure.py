"""Times closures as whole processes beside clingo and DuckDB, and runs Soufflé's test programs."""

import json
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import geometric_mean

from common import data_folder, print_table, rulescope, run, run_parts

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
GENERATION = """
out(X,Y) :- e(P,X), e(P,Y), X != Y.
out(X,Y) :- e(A,X), out(A,B), e(B,Y).
"""
GENERATION_SQL = (
    "SELECT x.b, y.b FROM e x JOIN e y ON x.a = y.a WHERE x.b != y.b "
    "UNION SELECT x.b, y.b FROM e x JOIN out ON x.a = out.a JOIN e y ON y.a = out.b"
)
# out(S, V) says that the variable V is live before the statement S.
LIVENESS = """
out(S,V) :- reads(S,V).
out(S,V) :- flow(S,T), out(T,V), not writes(S,V).
"""
LIVENESS_SQL = (
    "FROM reads UNION SELECT f.a, out.b FROM flow f JOIN out ON out.a = f.b "
    "WHERE NOT EXISTS (SELECT 1 FROM writes w WHERE w.a = f.a AND w.b = out.b)"
)
# out(U, F) says that the user U may read the file F, by way of groups and folders.
ACCESS = """
out(U,F) :- member(U,G), grants(G,F).
out(U,F) :- out(U,D), holds(D,F), not sealed(D,F).
"""
ACCESS_SQL = (
    "SELECT m.a, g.b FROM member m JOIN grants g ON m.b = g.a "
    "UNION SELECT out.a, h.b FROM out JOIN holds h ON h.a = out.b "
    "WHERE NOT EXISTS (SELECT 1 FROM sealed s WHERE s.a = h.a AND s.b = h.b)"
)
# The engine was not tuned on the next two.
TRIANGLES = """
link(X,Y) :- e(X,Y), X < Y.
link(Y,X) :- e(X,Y), Y < X.
out(X,Y) :- link(X,Y), link(Y,Z), link(X,Z).
out(X,Y) :- out(X,Z), out(Z,Y).
"""
TRIANGLES_SQL = """
WITH link AS (SELECT DISTINCT least(a, b) a, greatest(a, b) b FROM e WHERE a != b)
SELECT DISTINCT x.a, x.b FROM link x JOIN link y ON x.b = y.a JOIN link z ON z.a = x.a AND z.b = y.b
"""
TRIANGLES_SQL = f"({TRIANGLES_SQL}) UNION ({{}})".format(
    " UNION ".join(
        "SELECT p.a, q.b FROM {} p JOIN {} q ON p.b = q.a".format(*sides) for sides in _NEW_AND_ALL
    )
)
# out(U, J) suggests the item J, which is liked by someone who shares an item with the user U.
SUGGESTIONS = "out(U,J) :- likes(U,I), likes(V,I), U != V, likes(V,J), not likes(U,J).\n"
SUGGESTIONS_SQL = (
    "SELECT DISTINCT x.a, z.b FROM likes x JOIN likes y ON x.b = y.b AND x.a != y.a "
    "JOIN likes z ON z.a = y.a "
    "WHERE NOT EXISTS (SELECT 1 FROM likes l WHERE l.a = x.a AND l.b = z.b)"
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


def random_tree(nodes):
    rng = random.Random(0)
    return [(rng.randrange(child), child) for child in range(1, nodes)]


def random_flow(statements):
    """Return the flow, reads and writes of functions that have 200 statements and 100 variables."""
    rng = random.Random(0)
    flow = {(at, at + 1) for at in range(statements) if (at + 1) % 200}
    flow |= {(at, at // 200 * 200 + rng.randrange(200)) for at in range(0, statements, 10)}
    reads, writes = (
        [(at, at // 200 * 100 + rng.randrange(100)) for at in range(statements)] for _ in range(2)
    )
    return {"flow": sorted(flow), "reads": reads, "writes": writes}


def random_rights(users, files):
    rng, holds = random.Random(0), random_tree(files)
    return {
        "member": sorted({(user, rng.randrange(200)) for user in range(users) for _ in range(3)}),
        "grants": sorted({(group, rng.randrange(500)) for group in range(200) for _ in range(2)}),
        "holds": holds,
        "sealed": rng.sample(holds, files // 10),
    }


def fastest(command):
    return min((command() for _ in range(5)), key=lambda done: done.seconds)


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
    counts = json.loads(runs[0].out)["counts"]
    assert (counts["out"], sum(counts.values())) == (int(runs[1].out), int(runs[2].out))
    return counts["out"], runs


def speed():
    tasks = {
        "transitive closure": (PATHS, PATHS_SQL, {"e": random_graph(2000, 8000)}),
        "points-to analysis": (POINTS_TO, POINTS_TO_SQL, random_statements(16_000)),
        "ternary with negation": (WEDGES, WEDGES_SQL, {"e": random_graph(2500, 100_000)}),
        "same generation": (GENERATION, GENERATION_SQL, {"e": random_tree(8000)}),
        "live variables": (LIVENESS, LIVENESS_SQL, random_flow(40_000)),
        "access rights": (ACCESS, ACCESS_SQL, random_rights(5000, 30_000)),
        "chains of triangles": (TRIANGLES, TRIANGLES_SQL, {"e": random_graph(3000, 60_000)}),
        "suggestions": (SUGGESTIONS, SUGGESTIONS_SQL, {"likes": random_graph(5000, 50_000)}),
    }
    rows, ratios = [], []
    for title, task in tasks.items():
        with tempfile.TemporaryDirectory() as name:
            count, runs = measure(Path(name), *task)
        rows.append([title, f"{count:,}", *map(cell, runs)])
        ratios.append(runs[1].seconds / runs[0].seconds)
    print_table(["Program", "Facts", "`closure`", "DuckDB", "clingo"], rows)
    print(f"DuckDB takes {geometric_mean(ratios):.2f} times as long, in the geometric mean.")


def outcome(program):
    """Say whether a Soufflé program gives the files that lie beside it."""
    with tempfile.TemporaryDirectory() as folder:
        if rulescope("closure", program, "-o", folder, "--time-limit", 20, codes=(0, 2, 3)).code:
            return "refused or stopped"
        for expected in program.parent.glob("*.csv"):
            files = (expected, Path(folder, expected.name))
            theirs, ours = (sorted(file.read_text().splitlines()) for file in files)
            if theirs != ours:
                return "wrong"
    return "right"


def souffle():
    folders = [data_folder("souffle") / "tests" / part for part in ("example", "evaluation")]
    programs = (each / f"{each.name}.dl" for folder in folders for each in folder.glob("*/"))
    counts = Counter(outcome(program) for program in programs)
    print_table(["Outcome", "Programs"], map(list, counts.most_common()))


if __name__ == "__main__":
    run_parts(speed, souffle)
