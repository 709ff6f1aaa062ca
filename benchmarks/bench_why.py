"""Compares the reasons and changes of `why` with those of Anchors and DiCE, on the table credit.

Every tool uses one core. `why` gives a reason and a change in one call, and each peer only one.
"""

import json
import os
import tempfile
import warnings
from pathlib import Path
from statistics import mean

import pandas as pd
import workloads
from baselines import release
from common import MissingFiles, print_table, run, run_parts, timed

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
    from baselines.explainers import Anchors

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
    from baselines.explainers import Dice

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


def on_adult():
    table = workloads.load("adult")
    rs.why(table.model, table.train, rows=table.test[-1:])
    return [
        timed(rs.why, table.model, table.train, rows=table.test[:50], jobs=jobs)[1] / 50
        for jobs in (1, None)
    ]


def adult():
    runs = ("Now", on_adult()), ("Release 0.1.0", release.result_of(on_adult))
    rows = [[name, *(f"{each:.3f} s" for each in seconds)] for name, seconds in runs]
    print_table(["A row of adult", "One core", "All cores"], rows)


def pyxai():
    """Compare with PyXAI's quickest reasons, which need not be minimal."""
    if not (python := os.environ.get("PYXAI_PYTHON")):
        raise MissingFiles("it needs $PYXAI_PYTHON, the Python of an environment with pyxai")
    case = Case("xgboost")
    rs.why(case.model, case.train, rows=case.singles[0], jobs=1)
    ours, seconds = timed(case.why)
    names = [name.split("__")[1] for name in case.model[0].get_feature_names_out()]
    owners = [max((c for c in case.train if name.startswith(c)), key=len) for name in names]
    with tempfile.TemporaryDirectory() as folder:
        case.model[-1].save_model(f"{folder}/model.json")
        pd.DataFrame(case.model[0].transform(case.asked)).to_csv(f"{folder}/rows.csv", index=False)
        script = Path(__file__).with_name("baselines") / "pyxai_process.py"
        printed = run(python, "-P", script, f"{folder}/model.json", f"{folder}/rows.csv").out
    theirs = json.loads(next(line for line in printed.splitlines() if line.startswith("{")))
    rows = [
        ["why", seconds / ROWS, mean(len(row.features) for row in ours)],
        [
            "PyXAI",
            theirs["seconds"] / ROWS,
            mean(len({owners[at] for at in c}) for c in theirs["columns"]),
        ],
    ]
    print_table(
        ["Tool", "Seconds a row", "Columns"], [[t, f"{s:.3f}", f"{c:.1f}"] for t, s, c in rows]
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(reasons, changes, speed, adult, pyxai)
