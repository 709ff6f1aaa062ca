"""The prover on everyday models: against a listing of all inputs, near rows, and for one reason.

All but four whole-number columns are held at one row's values, and the model is run on every input
that is left. A claim then puts the threshold 0.1 logit inside the extreme, or 0.02 outside. For a
regressor those margins are in the logarithm of its value. Name some models to run only those.
"""

import sys
import tempfile
import warnings
from itertools import product

import numpy as np
import pandas as pd
from common import print_machine, print_table, timed
from everyday_models import FREE, MODELS, fitted
from scipy.special import expit, logit

import rulescope as rs

INSIDE, OUTSIDE, PROOF_SECONDS, NEAR_SECONDS, NEAR_ROWS = 0.1, 0.02, 30, 60, 100


def extreme_of(rows, free, score):
    """Return the condition that holds the other columns at the first row, and the top score."""
    ranges = [range(int(rows[column].min()), int(rows[column].max()) + 1) for column in free]
    grid = pd.DataFrame(product(*ranges), columns=free)
    every = rows.iloc[np.zeros(len(grid), int)].reset_index(drop=True).assign(**grid)
    tests = [
        f"{column} is missing" if pd.isna(value) else f"{column} = {value!r}"
        for column, value in rows.drop(columns=free).astype(object).iloc[0].items()
    ]
    return " and ".join(tests), float(score(every).max())


def measured(name, folder):
    (model, rows, score), source = fitted(name), MODELS[name][0]
    condition, top = extreme_of(rows, FREE[source], score)
    # A regressor becomes a classifier by a threshold on its value.
    scale, back, reading = (
        (np.log, np.exp, {"scores": "value"}) if source == "ames" else (logit, expit, {})
    )

    def claim(margin, **more):
        options = {"threshold": float(back(scale(top) + margin)), "time_limit": PROOF_SECONDS}
        policy = f'if {condition} then 0 else "any"'
        return timed(
            rs.verify, policy, model, data=rows, implies=True, **reading, **options, **more
        )

    (inside, seconds), (outside, _) = claim(INSIDE), claim(-OUTSIDE)
    try:
        saved = claim(INSIDE, certificate=f"{folder}/proof.json.gz")[0] if inside else inside
        check = saved.certificate and rs.check(saved.certificate, *saved.certificate_models)
        certificate = "accepted" if check else "none"
    except rs.LimitError:
        certificate = "none"
    reading |= {"threshold": float(rows.pipe(score).mean())} if source == "ames" else {}
    some = rows[:NEAR_ROWS]
    box = {
        c: (rows[c].min(), rows[c].max(), "number" if (rows[c] % 1).any() else "integer")
        for c in rows.select_dtypes("number")
    }
    near, near_seconds = timed(
        rs.verify, model, data=some, box=box, near=0.01, time_limit=NEAR_SECONDS, **reading
    )
    reasons, why_seconds = timed(rs.why, model, rows, row=1, **reading)
    (reason,) = reasons.rows
    return [
        name,
        f"{inside.status}, {seconds:.1f} s",
        certificate,
        outside.status,
        f"{near.proved_rows + near.refuted_rows}, {near_seconds:.1f} s",
        f"{reason.verdict}, {reason.change_verdict}, {why_seconds:.1f} s",
    ]


if __name__ == "__main__":
    print_machine()
    warnings.simplefilter("ignore")
    rs.why(rs.train_formula("a", epochs=200).model, [[0], [1]])  # compiles the prover
    header = [
        "Model",
        "Inside",
        "Certificate",
        "Outside",
        f"Decided of {NEAR_ROWS} rows",
        "Reason and change",
    ]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, (measured(name, folder) for name in sys.argv[1:] or MODELS))
