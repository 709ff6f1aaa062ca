"""Computes what the checker has read from a model, to hold it against the model's run-time."""

from functools import cache

import numpy as np
from scipy.special import logsumexp

from rulescope.checker.domain import Column
from rulescope.checker.symbols import NUMBER, Choice, Layer, as_sum
from rulescope.models.curves import Curve


class Evaluation:
    """Computes the checker's sums on some rows, in the plainest way."""

    def __init__(self, columns, points):
        self.rows = len(points)
        self.numbers, self.states, self.largest = {}, {}, np.ones(self.rows)
        for column, values in zip(columns, points.T, strict=True):
            is_category = column.kind == "category"
            self.numbers[column] = values + np.nan if is_category else values
            present = values if is_category else -1
            self.states[column] = np.where(np.isnan(values), len(column.states) - 1, present)
        self.units = cache(self.units)

    def of(self, element):
        terms = [float(w) * self.unit(*unit) for unit, w in as_sum(element).items()]
        self.largest = np.max([self.largest, *np.abs(terms)], axis=0)
        return sum(terms, np.zeros(self.rows))

    def unit(self, owner, at):
        if owner is None:
            return np.ones(self.rows)
        if isinstance(owner, Column) and owner not in self.numbers:  # it holds a logarithm
            return np.full(self.rows, owner.values.low)
        if isinstance(owner, Column):
            return np.nan_to_num(self.numbers[owner]) if at == NUMBER else self.states[owner] == at
        return self.units(owner)[at]

    def units(self, owner):
        if isinstance(owner, Layer):
            if owner.function.name == "product":
                return [np.prod([self.unit(*each) for each in form], axis=0) for form in owner.sums]
            sums = np.array(list(map(self.of, owner.sums)))
            if owner.function.name == "logsumexp":
                return np.broadcast_to(logsumexp(sums, axis=0), sums.shape)
            name, parameters = owner.function.name, owner.function.parameters
            if name == "pieces":
                knots, numbers = map(np.array, parameters)
                if numbers.ndim == 1:
                    numbers = np.c_[np.diff(numbers) / np.diff(knots), numbers[:-1]]
                parameters = knots, *numbers.T
            return Curve(name, parameters)(sums)
        leaves = [[self.leaf(owner, root, row) for row in range(self.rows)] for root in owner.roots]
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
