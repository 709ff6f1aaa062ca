"""Searches for the tree with the least squared error within a budget of conditions.

Each node keeps a *frontier*: its least error for every budget, as a leaf or with its split. So the
budget is shared out exactly among tests and terms, as in optimal pruning (Bohanec and Bratko 1994).
A split is chosen by rollout: each candidate is judged by the greedy tree that grows below it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ....core.arrays import Array, Indices
from ....core.effort import Effort
from .cuts import Cut, Cutter
from .sums import Fit, SumFitter

MOST_TERMS = 8
_LEAST_GAIN = 0.002  # the share of the remaining squared error that one more condition must remove
_NEGLIGIBLE = 1e-9  # of the squared error of a constant
_CANDIDATES = 6
_SHARES = ((0.1, 0.3), (0.4, 0.6), (0.7, 0.9))  # of rows, for more candidates than the best cuts
_SPARE_BUDGET = 2
_PATIENCE = 0.5  # the share of its price that a split must gain, since more may follow below it


class Fork(NamedTuple):
    """Holds a cut and its two sides. `budgets` has, for each total, the share of the first side."""

    cut: Cut
    then: "Node"
    otherwise: "Node"
    errors: Array
    budgets: Indices


@dataclass
class Node:
    """Holds some rows, their fit as a leaf, and perhaps a split.

    `room` is the number of conditions that a rule may have from here on.
    """

    rows: Indices
    room: int
    fit: Fit
    leaf_errors: Array
    fork: Fork | None = None

    @property
    def errors(self) -> Array:
        """The least squared error for each budget."""
        if self.fork is None:
            return self.leaf_errors
        return np.minimum(self.leaf_errors, self.fork.errors)

    def sides(self, budget: int) -> tuple[Cut, "Node", int, "Node", int] | None:
        """Return the cut and each side with its budget, or None if a leaf is best."""
        if (fork := self.fork) is None or self.leaf_errors[budget] <= fork.errors[budget]:
            return None
        first = int(fork.budgets[budget])
        return fork.cut, fork.then, first, fork.otherwise, budget - len(fork.cut.atoms) - first


class TreeSearch:
    """Grows and improves one tree. `price` is what a condition must gain for a node to be split."""

    def __init__(
        self, cutter: Cutter, fitter: SumFitter, values: Array, budget: int, effort: Effort
    ) -> None:
        self._cutter, self._fitter, self._values = cutter, fitter, values
        self._budget, self._effort, self._price = budget, effort, 0.0

    def run(self, room: int) -> tuple[Node, int]:
        """Return the root of the best tree found, and how many conditions are worth spending."""
        root = self._node(np.arange(len(self._values)), room)
        with self._effort.interruptible():
            self._grow_to_budget(root)
            self._improve(root, self._budget, (0, 1))
        sizes = np.arange(self._budget + 1)
        costs = root.errors * (1 + _LEAST_GAIN) ** sizes + _NEGLIGIBLE * root.errors[0] * sizes
        return root, int(costs.argmin())

    def _grow_to_budget(self, root: Node) -> None:
        """Lower the price until the greedy tree is large enough, and leave it at the margin."""
        self._price, least = root.errors[0] / 16, _NEGLIGIBLE * root.errors[0]
        while self._price > least and not self._effort.must_stop():
            self._grow(root, self._budget)
            last = root.errors[-1 - _SPARE_BUDGET :]
            if (margin := (last[0] - last[-1]) / len(last)) > self._price:
                self._price = margin
                return
            if self._price < _LEAST_GAIN * last[-1]:
                return
            self._price /= 4

    def _node(self, rows: Indices, room: int) -> Node:
        fit = self._fitter.fit(rows, min(MOST_TERMS, room, self._budget))
        errors = fit.errors[np.minimum(np.arange(self._budget + 1), len(fit.errors) - 1)]
        return Node(rows, room, fit, errors)

    def _grow(self, node: Node, budget: int) -> Node:
        """Split the node by its best cut, and so on below it, while a split pays its price."""
        if min(budget, node.room) < 1 or node.errors[0] <= self._price or self._effort.must_stop():
            return node
        if (cut := next(self._candidates(node, budget, 1), None)) is not None:
            then, otherwise = self._children(node, cut)
            gain = self._cost(node.leaf_errors) - sum(
                self._cost(n.errors) for n in (then, otherwise)
            )
            if gain > _PATIENCE * self._price * len(cut.atoms):
                node.fork = self._grown_fork(cut, then, otherwise, budget)
        return node

    def _improve(self, node: Node, budget: int, span: tuple[float, float]) -> None:
        """Try other cuts for the node, and then for the nodes below. `span` is for the progress."""
        self._effort.report(span[0], "growing the tree")
        if min(budget, node.room) < 1:
            return
        for cut in dict.fromkeys(self._candidates(node, budget, min(_CANDIDATES, budget))):
            if self._effort.must_stop():
                return
            fork = self._grown_fork(cut, *self._children(node, cut), budget)
            if node.fork is None or self._cost(fork.errors, budget) < self._cost(
                node.fork.errors, budget
            ):
                node.fork = fork
        if (sides := node.sides(budget)) is not None:
            cut, then, first, otherwise, second = sides
            middle, most = sum(span) / 2, budget - len(cut.atoms)
            for side, own, part in (
                (then, first, (span[0], middle)),
                (otherwise, second, (middle, span[1])),
            ):
                if own > 1:
                    self._improve(side, min(own + _SPARE_BUDGET, most), part)
            node.fork = _joined(cut, then, otherwise)

    def _candidates(self, node: Node, budget: int, count: int) -> Iterator[Cut]:
        """Yield the best `count` cuts by each of several measures, the likeliest first."""
        values, residuals = self._values[node.rows], node.fit.residuals
        centred, most = values - values.mean(), min(budget, node.room)

        best = partial(self._cutter.best, node.rows, most_atoms=most, price=self._price)
        if node.fit.sources:
            yield from best(residuals, count, slope_on=centred - residuals)
        yield from best(centred, count)
        for share in _SHARES:
            yield from best(centred, count // 3, share=share)

    def _children(self, node: Node, cut: Cut) -> tuple[Node, Node]:
        passes, room = self._cutter.holds(cut)[node.rows], node.room - len(cut.atoms)
        return self._node(node.rows[passes], room), self._node(node.rows[~passes], room)

    def _grown_fork(self, cut: Cut, then: Node, otherwise: Node, budget: int) -> Fork:
        left = budget - len(cut.atoms)
        return _joined(cut, self._grow(then, left), self._grow(otherwise, left))

    def _cost(self, errors: Array, budget: int | None = None) -> float:
        """Return the least error plus the price of its conditions, within a budget."""
        errors = errors[: None if budget is None else budget + 1]
        return float((errors + self._price * np.arange(len(errors))).min())


def _joined(cut: Cut, then: Node, otherwise: Node) -> Fork:
    """Return the fork that shares each budget out best between two sides."""
    first, second = then.errors, otherwise.errors
    sizes = np.arange(len(first))
    rest = sizes[:, None] - len(cut.atoms) - sizes
    errors = np.where(rest >= 0, first + second[np.maximum(rest, 0)], np.inf)
    return Fork(cut, then, otherwise, errors.min(axis=1), errors.argmin(axis=1))
