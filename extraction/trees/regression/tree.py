"""Extracts a regression tree: searches, and writes the leaves in few digits."""

import numpy as np

from ....core.arrays import Array, Indices
from ....core.compiled import compiling
from ....evaluation.residuals import spread_of, unit_of
from ....logic.conditions import Condition, Term
from ....logic.decimals import shortest_between
from ....logic.features import Category
from ....logic.nodes import Leaf, NodeList, Split
from ....logic.outcomes import Amount
from ....logic.rules import Rules
from ....logic.simplify import merge_categories
from ...filling import SearchRows
from .cuts import Cut, Cutter
from .search import Node, TreeSearch
from .sums import Source, SumFitter

_MOST_ROWS = 24_000
_REAL_ROWS_IN_A_LEAF = 3
_MOST_NUMBERS = 64  # in the pool of terms
_POOL_TERMS, _POOL_ROUNDS, _LEAF_ROUNDS = 36, 2, 2
_ROUNDING = 0.04  # how far rounding one number may move a prediction, as a share of the RMSE


class RegressionFitter:
    """Fits a tree of any size to some of the rows."""

    def __init__(self, rows: SearchRows) -> None:
        self._model, self._style, self._effort = rows.model, rows.style, rows.effort
        self._atoms, real = rows.atoms, rows.real
        sample = rows.sample[np.argsort(~rows.is_real, kind="stable")[:_MOST_ROWS]]
        self._sample = sample
        self._scaled = sample.answers / unit_of(sample.answers)  # so that squares stay in range
        self._fewest_rows = (
            min(_REAL_ROWS_IN_A_LEAF * len(sample) // len(real), len(sample) // 16) or 1
        )

    def within(self, budget: int) -> Rules:
        """Return the tree of at most `budget` conditions that is nearest to the model."""
        model, rows, values = self._model, self._sample.rows, self._scaled
        if not self._atoms.tests:
            return Rules.from_list(
                model.features, model.target, [], _amount(self._sample.answers, rows[:, :0], [])
            )
        cutter = Cutter(self._atoms, rows, self._fewest_rows)
        with compiling("the search", self._effort):
            cutter.best(np.arange(0), np.empty(0), 0)
        fitter = SumFitter(rows, values, cutter, self._pool(cutter) if self._style.linear else [])
        search = TreeSearch(cutter, fitter, values, budget, self._effort)
        root, size = search.run(self._style.most_per_rule)
        nodes, features = NodeList(), {feature.name: feature for feature in model.features}

        def add(node: Node, budget: int) -> int:
            if (sides := node.sides(budget)) is None:
                terms = min(budget, len(node.fit.sources))
                return nodes.add(Leaf(self._leaf(fitter, node.rows, terms)))
            cut, then, first, otherwise, second = sides
            test = merge_categories(cutter.condition(cut), features)
            return nodes.add(Split(test, add(then, first), add(otherwise, second)))

        tree = nodes.rooted_at(add(root, size))
        return Rules(
            model.features, model.target, tree, self._atoms.concepts
        ).without_idle_concepts()

    def _pool(self, cutter: Cutter) -> list[Source]:
        """Return what sums choose from: the numbers, and the cuts that add most to them.

        A column with gaps is left out, since a gap would leave its row without a prediction.
        """
        rows, values = self._sample.rows, self._scaled
        everything = np.arange(len(rows))
        numbers: list[Source] = [
            at
            for at, feature in enumerate(self._model.features)
            if not isinstance(feature, Category)
            and not feature.or_missing
            and abs(rows[:, at]).max() < 1e100
        ]
        if len(numbers) > _MOST_NUMBERS:
            numbers = [
                *SumFitter(rows, values, cutter, numbers).fit(everything, _MOST_NUMBERS).sources
            ]
        cuts = cutter.best(everything, values - values.mean(), _POOL_TERMS // 3)
        first = SumFitter(rows, values, cutter, [*numbers, *cuts])
        return [*first.pool, *first.refined(everything, _POOL_TERMS, _POOL_ROUNDS).sources]

    def _leaf(self, fitter: SumFitter, rows: Indices, terms: int) -> Amount:
        rounds = 0 if self._effort.must_stop() else _LEAF_ROUNDS
        sources = fitter.refined(rows, terms, rounds).sources
        names = [
            self._atoms.summand(s.atoms[0]) if isinstance(s, Cut) else self._model.features[s].name
            for s in sources
        ]
        return _amount(self._sample.answers[rows], fitter.design(sources, rows), names)


def _amount(values: Array, design: Array, sources: list[str | Condition]) -> Amount:
    """Fit a sum, and round its weights one by one, each time fitting the others again.

    The term that moves the prediction most comes first.
    """
    centred, spreads = design - design.mean(axis=0), design.std(axis=0)

    def weights_of(columns: Indices, wanted: Array) -> Array:
        scaled = centred[:, columns] / spreads[columns]
        return np.asarray(np.linalg.lstsq(scaled, wanted - wanted.mean())[0] / spreads[columns])

    fitted = weights_of(np.arange(len(sources)), values)
    noise = 1e-9 * spread_of(values) + 1e-14 * abs(values).max() + 1e-300
    slack = _ROUNDING * spread_of(values - centred @ fitted) + noise
    order, terms = np.argsort(-abs(fitted) * spreads, kind="stable"), []
    for done, at in enumerate(order):
        weight = _rounded(weights_of(order[done:], values)[0], slack / spreads[at])
        values = values - weight * design[:, at]
        terms += [Term(weight, sources[at])] if weight else []
    return Amount(_rounded(float(values.mean()), slack), tuple(terms))


def _rounded(value: float, slack: float) -> float:
    return shortest_between(value - slack, value + slack, near=value)
