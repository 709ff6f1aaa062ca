"""Times verdicts on 40-input networks beside a MILP, and recovers their formulas from queries.

Times are after start-up, and include loading the model and reading its layers.
"""

import json
import re
import time
from statistics import median

import numpy as np
import onnx
import pandas as pd
from common import data_folder, print_machine, print_table, rulescope, timed
from scipy.optimize import Bounds, LinearConstraint, milp

import rulescope as rs

MILP_SECONDS = 60


class BigM:
    """Holds the big-M encoding of a ReLU network and a DNF.

    A row is a mapping from variables to weights, with a lower and an upper bound on their sum.
    """

    def __init__(self, path, formula):
        self.bounds, self.rows = [], []
        graph = onnx.load(path).graph
        tensors = {t.name: onnx.numpy_helper.to_array(t).astype(float) for t in graph.initializer}
        layers = []
        for node in (node for node in graph.node if node.op_type == "Gemm"):
            weights, bias = (tensors[name] for name in node.input[1:])
            transposed = any(a.name == "transB" and a.i for a in node.attribute)
            layers.append((weights if transposed else weights.T, bias))
        values = self.inputs = [self.variable(0, 1, whole=True) for _ in layers[0][0].T]
        for weights, bias in layers[:-1]:
            values = [
                self.relu(values, row, offset) for row, offset in zip(weights, bias, strict=True)
            ]
        self.logit, self.offset = dict(zip(values, layers[-1][0][0], strict=True)), layers[-1][1][0]
        self.terms = [re.findall(r"(~?)f(\d+)", term) for term in formula.split("|")]

    def variable(self, low, high, whole=False):
        """Add a variable, and return its number."""
        self.bounds.append((low, high, whole))
        return len(self.bounds) - 1

    def relu(self, values, weights, bias):
        """Add the constraints of one ReLU unit over `values`, and return its output variable."""
        ends = np.array([self.bounds[value][:2] for value in values]) * weights[:, None]
        low, high = min(0, ends.min(axis=1).sum() + bias), max(0, ends.max(axis=1).sum() + bias)
        output, is_on = self.variable(0, high), self.variable(0, 1, whole=True)
        gap = {output: 1} | dict(zip(values, -weights, strict=True))
        self.rows += [
            (gap, bias, np.inf),
            (gap | {is_on: -low}, -np.inf, bias - low),
            ({output: 1, is_on: -high}, -np.inf, 0),
        ]
        return output

    def term_row(self, term, low, high):
        """Return a row that bounds how many of the term's literals hold."""
        negated = sum(sign == "~" for sign, _ in term)
        row = {self.inputs[int(name) - 1]: -1 if sign else 1 for sign, name in term}
        return row, low - negated, high - negated

    def verdict(self):
        """Solve a MILP for a false negative within each term, and one for a false positive."""
        negative, positive = (self.logit, -np.inf, -self.offset), (self.logit, -self.offset, np.inf)
        cases = [[self.term_row(term, len(term), len(term)), negative] for term in self.terms]
        cases.append([*(self.term_row(term, 0, len(term) - 1) for term in self.terms), positive])
        low, high, whole = np.array(self.bounds, float).T
        deadline, undecided = time.perf_counter() + MILP_SECONDS, False
        for case in cases:
            rows, lows, highs = zip(*self.rows, *case, strict=True)
            matrix = [[row.get(variable, 0) for variable in range(len(low))] for row in rows]
            result = milp(
                0 * low,
                constraints=LinearConstraint(matrix, lows, highs),
                integrality=whole,
                bounds=Bounds(low, high),
                options={"time_limit": max(0.01, deadline - time.perf_counter())},
            )
            if result.status == 0:
                return "refuted"
            undecided |= result.status != 2
        return "unknown" if undecided else "proved"


def main():
    print_machine()
    folder, rows, times, peak = data_folder("boolean"), [], [], 0
    cases = pd.read_csv(folder / "cases.csv").to_numpy()
    rs.verify(folder / "scholars.onnx", "f1 & f2 | f3 & ~f4", boolean=True)  # warm up
    for name, expected, _, formula in cases:
        verdict, seconds = timed(rs.verify, folder / name, formula, boolean=True)
        assert verdict.status == expected, name
        times.append(seconds)
        baseline = ""
        if name.startswith("relu"):
            baseline = "{} in {:.2f} s".format(*timed(BigM(folder / name, formula).verdict))
        done = rulescope("extract", folder / name, "--boolean", "--method", "dnf", "--json")
        found, peak = json.loads(done.out), max(peak, done.megabytes)
        what = "the formula" if rs.verify(found["text"], formula) else f"{found['terms']} terms"
        learned = f"{what}, {found['verdict']}, {done.seconds:.1f} s"
        rows.append(
            [name.removesuffix(".onnx"), f"{expected} in {seconds:.2f} s", baseline, learned]
        )
    print_table(["Network", "`verify`", "MILP", "`extract --method dnf`, whole process"], rows)
    print(f"`verify`: median {median(times):.2f} s, slowest {max(times):.2f} s.")
    print(f"`extract`: at most {peak:.0f} MB.")


if __name__ == "__main__":
    main()
