"""The checker's own reader of ONNX, on generated graphs, against onnxruntime."""

from collections import Counter

import numpy as np
import pytest
from checker_sums import Evaluation
from onnx_graphs import ROWS, RandomGraph, run_on_rows

from rulescope.checker import operators
from rulescope.checker.document import Unreadable
from rulescope.checker.domain import Column
from rulescope.checker.model import values_of
from rulescope.models.points import to_matrix
from rulescope.proofs.certificates.entries import column_entry


def outcome(seed, with_trees=False):
    model, rows, run = run_on_rows(graph := RandomGraph(seed, with_trees))
    if run is None:
        return "invalid"
    columns = [Column.of(column_entry(feature)) for feature in graph.features]
    evaluation = Evaluation(columns, to_matrix(rows, graph.features))
    if isinstance(value := values_of(model, columns)[0][graph.output], Unreadable):
        return "refused"
    pairs = zip(value.astype(object).flat, run.reshape(ROWS, -1).T, strict=True)
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            is_same = all(evaluation.agrees(*pair) for pair in pairs)
    except Unreadable:
        return "refused"
    if not evaluation.largest.max() < 1e6:
        return "invalid"  # float32 has no digits left to compare
    return "equal" if is_same else "MISMATCH"


@pytest.mark.parametrize("with_trees", [False, True])
def test_generated_graphs_are_refused_or_equal_to_onnxruntime(with_trees):
    outcomes = {seed: outcome(seed, with_trees) for seed in range(200)}
    assert [seed for seed, found in outcomes.items() if found == "MISMATCH"] == []
    counts = Counter(outcomes.values())
    assert min(counts["equal"], counts["refused"]) > 12


def test_generated_graphs_catch_a_faulty_reader(monkeypatch):
    monkeypatch.setitem(operators.OPERATORS, "Sub", operators.add)
    assert "MISMATCH" in map(outcome, range(200))
