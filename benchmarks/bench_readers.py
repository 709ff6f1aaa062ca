"""Holds the ONNX reader against onnxruntime on generated graphs: each is refused or equal."""

import sys
from collections import Counter
from pathlib import Path

from common import print_table

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from onnx_graphs import outcome

GRAPHS = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000

if __name__ == "__main__":
    counts, mismatches, seed = Counter(), [], 0
    while counts.total() - counts["invalid"] < GRAPHS:
        counts[result := outcome(seed)] += 1
        if result == "MISMATCH":
            mismatches.append(seed)
        seed += 1
    print_table(
        ["Graphs that onnxruntime runs", "Read and equal", "Refused", "Read and different"],
        [[f"{n:,}" for n in (GRAPHS, counts["equal"], counts["refused"], len(mismatches))]],
    )
    sys.exit(f"Seeds that differ: {mismatches}" if mismatches else 0)
