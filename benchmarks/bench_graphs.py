"""Measures link prediction on four public graphs, and the fidelity of rules extracted from DRUM.

Everything runs as whole processes at default settings. Test facts reach only `graph rank`.
"""

import json
import tempfile
from pathlib import Path
from statistics import mean

from common import data_folder, print_machine, print_table, rulescope

SMALL = ["family", "kinship", "umls"]
GRAPHS = [*SMALL, "wn18rr"]
METHODS = ["neural-lp", "drum", "weighted"]


def learn(name, method, model):
    """Train and save a model, and return its table row: ranking figures, time and memory."""
    folder = data_folder("graphs") / name
    graph = [path for path in (folder / "facts.txt", folder / "train.txt") if path.exists()]
    valid = folder / "valid.txt"
    run = rulescope("graph", "learn", *graph, "--valid", valid, "--method", method, "-o", model)
    ranked = rulescope("graph", "rank", model, folder / "test.txt", "--known", valid, "--json")
    ranking = json.loads(ranked.out)
    shares = [f"{ranking[key]:.3f}" for key in ("mrr", "hits1", "hits10")]
    return [name, method, *shares, f"{run.seconds:.0f} s", f"{run.megabytes:.0f} MB"]


def faithful(name, model):
    """Return the fidelity of `--faithful` relative to the best cutoff's, and its table row."""
    run = rulescope("graph", "rules", model, "--faithful", "--json")
    found = json.loads(run.out)
    ours, cutoff = found["fidelity"], found["best_cutoff_fidelity"]
    return ours / cutoff, [
        name, found["rules"], f"{cutoff:.2f}", f"{ours:.2f}", f"{ours / cutoff:.2f}",
        f"{found['own_cutoffs_fidelity']:.2f}",
        f"{run.seconds:.0f} s",
    ]  # fmt: skip


def main():
    print_machine()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "tiny.txt").write_text("a\tr\tb\n")  # to compile before timing
        rulescope("graph", "learn", folder / "tiny.txt", "--method", "drum", "-o", folder / "tiny")
        rows = [learn(g, m, folder / f"{g}-{m}.npz") for g in GRAPHS for m in METHODS]
        print_table(["Graph", "Method", "MRR", "hits@1", "hits@10", "Training", "Memory"], rows)
        ratios, rows = zip(*(faithful(g, folder / f"{g}-drum.npz") for g in SMALL), strict=True)
        header = [
            "Graph",
            "Rules chosen",
            "Best cutoff",
            "--faithful",
            "Ratio",
            "Best cutoff for each relation",
            "Time",
        ]
        print_table(header, [*rows, ["mean", "", "", "", f"{mean(ratios):.2f}", "", ""]])


if __name__ == "__main__":
    main()
