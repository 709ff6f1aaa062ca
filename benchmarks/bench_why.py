"""Compares the reasons and changes of `why` with those of Anchors and DiCE, on the table credit.

Every tool uses one core. `why` gives a reason and a change in one call, and each peer only one.
"""

import warnings
from statistics import mean

import pandas as pd
import workloads
from baselines.explainers import Anchors, Dice
from common import print_table, run_parts, timed

import rulescope as rs

ROWS, KINDS = 20, ("mlp", "xgboost")


class Case:
    """Holds a model, its training rows, and the test rows to explain."""

    def __init__(self, kind):
        self.model, self.train, test = workloads.complete_credit(kind)
        self.asked = test[:ROWS]
        self.singles = [self.asked.iloc[[at]] for at in range(ROWS)]

    def why(self, near=None):
        return rs.why(self.model, self.train, rows=self.asked, near=near, jobs=1).rows

    def probabilities(self, columns):
        return self.model.predict_proba(pd.DataFrame(columns))

    def refutes(self, reason, answer):
        policy = f'if {reason} then {answer} else "any"'
        return rs.verify(policy, self.model, implies=True, data=self.train).status == "refuted"

    def sizes(self, changes):
        """Return the mean columns and distance of some changes, and how many rows have one."""
        numbers = self.train.select_dtypes("number")
        spans = numbers.max() - numbers.min()
        moves = [
            [abs(new - row[c]) / spans[c] if c in spans else 1 for c, new in change.items()]
            for change, row in zip(changes, self.asked.to_dict("records"), strict=True)
            if change
        ]
        return [f"{mean(map(len, moves)):.2f}", f"{mean(map(sum, moves)):.2f}", len(moves)]


def reasons():
    rows = []
    for kind in KINDS:
        case = Case(kind)
        for tool, near in (("why", None), ("why --near 0.1", 0.1)):
            own = case.why(near)
            proved = sum(row.verdict == "proved" for row in own)
            rows.append(
                [kind, tool, f"{mean(len(r.features) for r in own):.1f}", f"{proved} proved"]
            )
        anchors = Anchors(case.probabilities, case.train)
        texts, columns = zip(*map(anchors.reason, case.singles), strict=True)
        refuted = sum(map(case.refutes, texts, case.model.predict(case.asked)))
        rows.append([kind, "Anchors", f"{mean(columns):.1f}", f"{refuted} refuted"])
    print_table(["Model", "Tool", "Columns of a reason", f"Of {ROWS}"], rows)


def changes():
    rows = []
    for kind in KINDS:
        case = Case(kind)
        own = case.why(near=0)  # within 0 of a row, no reason is needed
        least = sum(row.change_verdict == "least" for row in own)
        rows.append([kind, "why", *case.sizes([row.change for row in own]), least])
        for method in ("random", "genetic"):
            dice = Dice(case.probabilities, case.train, method)
            rows.append(
                [kind, f"DiCE, {method}", *case.sizes([*map(dice.change, case.singles)]), ""]
            )
    print_table(["Model", "Tool", "Columns of a change", "Distance", "Found", "Proved least"], rows)


def speed():
    """Print the seconds of `why` for a row, with reading the model and without compiling."""
    for kind in KINDS:
        case = Case(kind)
        rs.why(case.model, case.train, rows=case.singles[0], jobs=1)
        print(f"{kind}: {timed(case.why)[1] / ROWS:.2f} s a row")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(reasons, changes, speed)
