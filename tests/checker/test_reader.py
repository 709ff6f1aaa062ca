"""The checker's own reader of ONNX, on generated graphs, against onnxruntime."""

from collections import Counter
from functools import cache

import numpy as np
import pytest
from onnx_graphs import ROWS, RandomGraph, run_on_rows
from scipy.special import expit, logsumexp

from rulescope.checker import operators
from rulescope.checker.document import Unreadable
from rulescope.checker.domain import Column
from rulescope.checker.model import values_of
from rulescope.checker.symbols import NUMBER, Choice, Layer, as_sum
from rulescope.models.points import to_matrix
from rulescope.proofs.certificates.entries import column_entry

FUNCTIONS = {
    "relu": lambda z: np.maximum(z, 0),
    "sigmoid": expit,
    "exp": np.exp,
    "logsumexp": lambda z: np.broadcast_to(logsumexp(z, axis=0), z.shape),
}


class Evaluation:
    """Computes the checker's sums on some rows, in the plainest way."""

    def __init__(self, columns, points):
        self.numbers, self.states, self.largest = {}, {}, np.ones(ROWS)
        for column, values in zip(columns, points.T, strict=True):
            is_category = column.kind == "category"
            self.numbers[column] = values + np.nan if is_category else values
            present = values if is_category else -1
            self.states[column] = np.where(np.isnan(values), len(column.states) - 1, present)
        self.units = cache(self.units)

    def of(self, element):
        terms = [float(w) * self.unit(*unit) for unit, w in as_sum(element).items()]
        self.largest = np.max([self.largest, *np.abs(terms)], axis=0)
        return sum(terms, np.zeros(ROWS))

    def unit(self, owner, at):
        if owner is None:
            return np.ones(ROWS)
        if isinstance(owner, Column):
            return np.nan_to_num(self.numbers[owner]) if at == NUMBER else self.states[owner] == at
        return self.units(owner)[at]

    def units(self, owner):
        if isinstance(owner, Layer):
            return FUNCTIONS[owner.function](np.array(list(map(self.of, owner.sums))))
        leaves = [[self.leaf(owner, root, row) for row in range(ROWS)] for root in owner.roots]
        return owner.votes[leaves].sum(axis=0).T

    def leaf(self, forest, node, row):
        while branches := forest.branches[node]:
            (node,) = {
                child
                for (column, (low, high, states)), child in branches
                if low <= self.numbers[column][row] <= high or self.states[column][row] in states
            }
        return node

    def agrees(self, element, run):
        if not isinstance(getattr(element, "source", None), Choice):
            return np.isclose(self.of(element), run, rtol=1e-4, atol=1e-4 * self.largest).all()
        scores = np.array(list(map(self.of, element.source.scores)))
        may_win = scores >= scores.max(axis=0) - 1e-4 * self.largest
        table = np.array(element.table, run.dtype)[:, None]
        is_given = table == run if run.dtype == object else np.isclose(table, run, 1e-4, 1e-5)
        return (may_win & is_given).any(axis=0).all()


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
