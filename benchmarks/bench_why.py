"""`why` beside Anchors and DiCE on adult's test rows, for a network and for XGBoost.

Every tool uses one core. Times leave out compiling and the peers' set-up, but not our reading of
the model. `why` gives a reason and a change in one call, and each peer only one of them.
"""

import argparse
import warnings
from statistics import mean

import numpy as np
import onnxruntime
import pandas as pd
import xgboost
from baselines.explainers import Anchors, Dice
from common import data_folder, print_machine, print_table, timed

import rulescope as rs

ADULT = data_folder("tabular") / "adult"


def network(table, _):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(ADULT / "model.onnx", options)
    types = {"tensor(string)": object, "tensor(float)": np.float32, "tensor(int64)": np.int64}

    def probabilities(rows):
        feed = {
            p.name: np.asarray(rows[p.name], types[p.type])[:, None] for p in session.get_inputs()
        }
        scores = session.run(None, feed)[1]
        return (
            scores if isinstance(scores, np.ndarray) else np.array([[*s.values()] for s in scores])
        )

    return ADULT / "model.onnx", table, probabilities


def boosted(table, labels):
    texts = table.select_dtypes(exclude="number")
    typed = table.astype(dict.fromkeys(texts, "category"))
    model = xgboost.XGBClassifier(
        n_estimators=100, max_depth=6, learning_rate=0.1, enable_categorical=True, n_jobs=1
    )
    booster = model.fit(typed, labels == ">50K").get_booster()
    codes = {name: {v: at for at, v in enumerate(typed[name].cat.categories)} for name in texts}

    def probabilities(rows):
        columns = [[*map(codes[n].get, rows[n])] if n in codes else rows[n] for n in table]
        second = booster.inplace_predict(np.array(columns, np.float32).T, validate_features=False)
        return np.c_[1 - second, second]

    return model, typed, probabilities


def size_of(change, row, spans):
    """A change's columns, and the sum of its moves as shares of ranges, with 1 for a category."""
    moves = [
        abs(new - row[name]) / spans[name] if name in spans else 1 for name, new in change.items()
    ]
    return len(change), sum(moves)


def ours_on(model, typed, asked, near):
    """Return the results of `why`, and their cells of the table."""
    result, seconds = timed(rs.why, model, typed, rows=asked, near=near, jobs=1)
    columns = mean(len(row.features) for row in result.rows)
    proved = sum(row.verdict == "proved" for row in result.rows)
    words = f"{proved} proved, {sum(row.minimal for row in result.rows)} with none to spare"
    return result.rows, [f"{seconds / len(asked):.3f}", f"{columns:.1f}", words]


def compared(name, model, typed, probabilities, table, asked):
    rs.why(model, typed, rows=asked[:1])  # compiles the prover
    ours, cells = ours_on(model, typed, asked, None)
    yield [name, "why", *cells, "", "", ""]
    yield ["", "why --near 0.1", *ours_on(model, typed, asked, 0.1)[1], "", "", ""]

    singles, anchors = [asked.iloc[[at]] for at in range(len(asked))], Anchors(probabilities, table)
    reasons, seconds = zip(*(timed(anchors.reason, row) for row in singles), strict=True)
    policies = [
        f'if {text} then {own.prediction!r} else "any"'
        for (text, _), own in zip(reasons, ours, strict=True)
    ]
    verdicts = [
        rs.verify(p, model, implies=True, data=typed, time_limit=10).status for p in policies
    ]
    words = f"{verdicts.count('refuted')} refuted, {verdicts.count('proved')} proved"
    yield [
        "",
        "Anchors",
        f"{mean(seconds):.3f}",
        f"{mean(n for _, n in reasons):.1f}",
        words,
        "",
        "",
        "",
    ]

    numbers = table.select_dtypes("number")
    spans = (numbers.max() - numbers.min()).to_dict()
    own = [size_of(row.change, row.values, spans) if row.change else None for row in ours]
    least = f"{sum(row.change_verdict == 'least' for row in ours)} proved least"
    seconds = ours_on(model, typed, asked, 0)[1][0]  # within 0 of a row, no reason is needed
    yield ["", "why --near 0", seconds, "", "", *changes(own), least]
    for method in ("random", "genetic"):
        dice = Dice(probabilities, table, method)
        found, seconds = zip(*(timed(dice.change, row) for row in singles), strict=True)
        sizes = [
            size_of(c, r.values, spans) if c else None for c, r in zip(found, ours, strict=True)
        ]
        pairs = [(a, b) for a, b in zip(own, sizes, strict=True) if a and b]
        smaller, larger = sum(a < b for a, b in pairs), sum(a > b for a, b in pairs)
        words = f"ours is smaller on {smaller} and larger on {larger} of {len(pairs)}"
        yield ["", f"DiCE, {method}", f"{mean(seconds):.3f}", "", "", *changes(sizes), words]


def changes(sizes):
    return [f"{mean(values):.2f}" for values in zip(*filter(None, sizes), strict=True)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50)
    count = parser.parse_args().rows
    warnings.simplefilter("ignore")
    print_machine()
    table = pd.read_csv(ADULT / "train.csv")
    labels, asked = table.pop("income"), pd.read_csv(ADULT / "test.csv")[table.columns].head(count)
    header = [
        "Model",
        "Tool",
        "Mean s a row",
        "Columns of a reason",
        "Reasons",
        "Columns of a change",
        "Its distance",
        "Changes",
    ]
    rows = [
        row
        for name, build in (("Network", network), ("XGBoost", boosted))
        for row in compared(name, *build(table, labels), table, asked)
    ]
    print_table(header, rows)
