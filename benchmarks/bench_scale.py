"""Measures the time and memory of whole processes on large generated inputs.

Each generator below writes its input files and returns the commands to time, by name.
"""

import contextlib
import random
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from common import print_machine, print_table, rulescope


def tables(rows):
    """Write a table of 45 correlated numbers at full precision, 5 categories and a label."""
    mixing = np.random.default_rng(0).normal(size=(8, 45))
    rng = np.random.default_rng(rows)
    numbers = rng.normal(size=(rows, 8)) @ mixing + rng.normal(size=(rows, 45))
    columns = {f"x{at}": column for at, column in enumerate(numbers.T)}
    columns |= {f"c{at}": rng.choice(list("abcdef"), rows) for at in range(5)}
    score = np.tanh(numbers[:, 0]) * numbers[:, 1] + numbers[:, 2] + 3 * (columns["c0"] == "a")
    pyarrow.csv.write_csv(pa.table({**columns, "label": np.where(score > 1, "yes", "no")}), "t.csv")
    return {
        "train": "train t.csv --target label -o m.onnx",
        "extract": "extract m.onnx --data t.csv -o r.rules",
        "predict": "predict r.rules t.csv -o out.csv",
        "audit": "audit r.rules --model m.onnx --data t.csv",
        "report": f"report r.rules --model m.onnx --data t.csv -o {rows}.html",
    }


def formulas(terms):
    """Write a DNF over 100 inputs, and the same one in reverse order."""
    rng = random.Random(0)
    listed = [
        " & ".join(f"{rng.choice(['', '~'])}f{n}" for n in rng.sample(range(100), 12))
        for _ in range(terms)
    ]
    Path("a.rules").write_text(" | ".join(listed))
    Path("b.rules").write_text(" | ".join(reversed(listed)))
    return {"verify": "verify a.rules b.rules"}


def facts(count):
    """Write a chain of facts, and a rule that joins them."""
    Path("f.dl").write_text(
        "p(X, Z) :- e(X, Y), e(Y, Z).\n" + "".join(f"e({n},{n + 1}).\n" for n in range(count))
    )
    return {
        "store add": f"store add {count}.db f.dl",
        "store query": f"store query {count}.db p(1,X)",
    }


def graphs(triples):
    """Write a graph of two random relations, and a third that chains them."""
    size = triples // 3
    first, second = np.random.default_rng(0).integers(size, size=(2, size))
    relations = {"p": first, "q": second, "r": second[first]}
    lines = (
        f"e{x}\t{name}\te{y}\n" for name, ends in relations.items() for x, y in enumerate(ends)
    )
    Path("g.txt").write_text("".join(lines))
    return {
        "graph learn": "graph learn g.txt -o g.npz",
        "graph rules": "graph rules g.npz --faithful",
    }


JOBS = [
    (tables, 1_000_000, "rows of 50 columns"),
    (formulas, 3_000, "terms"),
    (facts, 1_000_000, "facts"),
    (graphs, 100_000, "triples"),
]


def measure(prepare, size):
    """Write a job's inputs at this size, and return the run of each of its commands."""
    return {name: rulescope(*command.split()) for name, command in prepare(size).items()}


def main():
    print_machine()
    rows = []
    for prepare, size, unit in JOBS:
        measure(prepare, size // 100)  # compile before timing
        for name, run in measure(prepare, size).items():
            figures = f"{run.seconds:.1f} s", f"{run.megabytes:,.0f} MB"
            rows.append([f"`{name}`", f"{size:,} {unit}", *figures])
    print_table(["Command", "Size", "Time", "Peak memory"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main()
