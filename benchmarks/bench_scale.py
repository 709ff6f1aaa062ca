"""Measures the time and memory of whole processes: start-up, and each job at two sizes.

Each generator below writes its input files and returns the commands to time, by name. A job runs at
its usual size and at ten times that.
"""

import contextlib
import random
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from common import print_machine, print_table, rulescope
from playwright.sync_api import sync_playwright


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
        "extract --linear": "extract m.onnx --data t.csv --linear",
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


def strings(count):
    """Write a grammar of two kinds of brackets, to sample and then to learn back."""
    Path("d.lark").write_text('start: ("(" start ")" | "[" start "]")*')
    halves = f"--positives {count // 2} --negatives {count // 2}"
    return {
        "grammar sample": f"grammar sample d.lark {halves} --max-length 40 -o s.csv",
        "grammar learn": "grammar learn s.csv",
    }


def theories(rows):
    """Write Boolean rows, and a theory that is nearly right about their label."""
    table = pd.DataFrame(np.random.default_rng(0).random((rows, 30)) < 0.5).add_prefix("x")
    table.assign(label=table.x0 & table.x1 | table.x2 & ~table.x3).to_csv("k.csv", index=False)
    Path("k.theory").write_text("y :- x0.\ny :- x2, not x3, x4.")
    return {"refine": "refine k.theory k.csv --target label"}


JOBS = [
    (tables, 100_000, "rows of 50 columns"),
    (formulas, 300, "terms"),
    (facts, 100_000, "facts"),
    (graphs, 10_000, "triples"),
    (strings, 1_000, "strings"),
    (theories, 1_000, "rows"),
]


def measure(prepare, size):
    """Write a job's inputs at this size, and return the run of each of its commands."""
    return {name: rulescope(*command.split()) for name, command in prepare(size).items()}


def seconds_to_open(path):
    """Return the time that Chromium takes to load a report and show its first answer."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        page.goto(path.resolve().as_uri())
        page.inner_text("#answer b")
        return time.perf_counter() - start


def main():
    print_machine()
    start_up = min((rulescope("--help") for _ in range(5)), key=lambda done: done.seconds)
    print(f"`rulescope --help` takes {start_up.seconds:.2f} s.\n")
    rows = []
    for prepare, size, unit in JOBS:
        measure(prepare, size // 10)  # compile before timing
        usual, large = measure(prepare, size), measure(prepare, 10 * size)
        for name in usual:
            runs = usual[name], large[name]
            cells = [f"{run.seconds:.1f} s, {run.megabytes:,.0f} MB" for run in runs]
            slower, larger = np.divide(runs[1][2:], runs[0][2:])
            growth = f"{slower:.1f}, {larger:.1f}"
            rows.append([f"`{name}`", f"{size:,} {unit}", *cells, growth])
    print_table(["Command", "Size", "At that size", "At ten times", "Growth of time, memory"], rows)
    report = Path("100000.html")
    size, seconds = report.stat().st_size / 1e6, seconds_to_open(report)
    print(
        f"The report on 100,000 rows has {size:.2f} MB, and Chromium opens it in {seconds:.2f} s.\n"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main()
