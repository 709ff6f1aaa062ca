"""Time and memory of whole processes: start-up, and tables of 50 columns as they grow tenfold."""

import json
import multiprocessing
import tempfile
from pathlib import Path

from common import print_machine, print_table, rulescope

SIZES = (100_000, 1_000_000)


def write_table(path, rows):
    """45 correlated numbers at full precision, 5 categories and a label."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.csv

    mixing = np.random.default_rng(0).normal(size=(8, 45))
    rng = np.random.default_rng(rows)
    numbers = rng.normal(size=(rows, 8)) @ mixing + rng.normal(size=(rows, 45))
    columns = {f"x{at}": column for at, column in enumerate(numbers.T)}
    columns |= {f"c{at}": rng.choice(list("abcdef"), rows) for at in range(5)}
    score = np.tanh(numbers[:, 0]) * numbers[:, 1] + numbers[:, 2] + 3 * (columns["c0"] == "a")
    pyarrow.csv.write_csv(pa.table({**columns, "label": np.where(score > 1, "yes", "no")}), path)


def main():
    print_machine()
    start_up = min((rulescope("--help") for _ in range(5)), key=lambda done: done.seconds)
    rows = [["`--help`", "", f"{start_up.seconds:.2f} s", f"{start_up.megabytes:.0f} MB", ""]]
    with tempfile.TemporaryDirectory() as name:
        data, model, rules = (Path(name) / file for file in ("t.csv", "m.onnx", "r.rules"))
        extract = ["extract", model, "--data", data, "-o", rules, "--json"]
        commands = {
            "train": ["train", data, "--target", "label", "-o", model, "--json"],
            "extract --linear": [*extract, "--linear"],
            "extract": extract,
            "predict": ["predict", rules, data, "-o", Path(name) / "out.csv"],
        }
        for size in (1_000, *SIZES):  # the first size only compiles
            # In a process of its own, since a child's peak memory starts at its parent's.
            writer = multiprocessing.Process(target=write_table, args=(data, size))
            writer.start()
            writer.join()
            for title, command in commands.items():
                done = rulescope(*command)
                fidelity = json.loads(done.out or "{}").get("fidelity")
                figures = [f"{done.seconds:.1f} s", f"{done.megabytes:.0f} MB"]
                if size in SIZES:
                    rows.append(
                        [f"`{title}`", f"{size:,}", *figures, f"{fidelity:.1%}" if fidelity else ""]
                    )
    print_table(["Command", "Rows", "Time", "Peak memory", "Fidelity"], rows)


if __name__ == "__main__":
    main()
