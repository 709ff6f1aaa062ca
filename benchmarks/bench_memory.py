"""Measures the peak memory of `predict` on ever longer CSV files."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_machine, print_table, rulescope

BLOCK_ROWS, REPEATS = 20_000, (10, 50, 150, 450)

if __name__ == "__main__":
    values = np.random.default_rng(0).random((BLOCK_ROWS, 8)).round(4)
    header, block = pd.DataFrame(values, columns=[*"abcdefgh"]).to_csv(index=False).split("\n", 1)
    rows: list[list[object]] = []
    with tempfile.TemporaryDirectory() as folder:
        table, output = Path(folder, "rows.csv"), Path(folder, "out.csv")
        for repeats in REPEATS:
            with table.open("w") as file:
                file.writelines([f"{header}\n", *[block] * repeats])
            done = rulescope("predict", "a > 0.5 and h < 0.3", table, "-o", output)
            size = table.stat().st_size / 2**20
            rows.append([f"{BLOCK_ROWS * repeats:,}", f"{size:.0f}", f"{done.megabytes:.0f}"])
    print_machine()
    print_table(["Rows", "File (MB)", "Peak memory (MB)"], rows)
