"""The peers of `extract`: other learners of small trees and rules, held to the same size.

Each peer yields candidates, as functions from rows to answers, for some rows and their answers.
`Prepared.tuned` picks one on training rows that were set aside, never on test rows.
"""

import re
import warnings
from functools import cache

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from rulescope.api.inputs.binding import Binding
from rulescope.extraction.queries import Mixer
from rulescope.files.reading import Reading
from rulescope.models.options import ModelOptions
from rulescope.models.points import to_frame, to_matrix

BUDGET = 31
QUERIED_ROWS = 65_536
SLOW_PEER_ROWS, SLOW_PEER_SECONDS = 8_000, 15


class Prepared:
    """Holds a table in the forms that the peers need."""

    def __init__(self, table):
        self.table, plain = table, pd.get_dummies(table.train).astype(float)
        self._medians, self._with_gaps = plain.median(), plain.columns[plain.isna().any()]
        self.rows, self.anchors = _with_queries(table)
        self.answers = table.ask(self.rows)

    def encoded(self, rows):
        """Return rows as numbers, for peers that take no text and no gaps."""
        numbers = pd.get_dummies(rows).astype(float)
        numbers = numbers.reindex(columns=self._medians.index, fill_value=0.0)
        return np.hstack([numbers.fillna(self._medians), numbers[self._with_gaps].isna()])

    def tuned(self, peer, loss):
        """Return the test predictions of the peer's best candidate, or None if none fits.

        It is fitted to four fifths of the training rows, once alone and once with our queries.
        """
        rows, answers, real = self.rows, self.answers, len(self.table.train)
        aside, kept = np.split(np.random.default_rng(0).permutation(real), [real // 5])
        with_queries = np.append(kept, real + np.flatnonzero(np.isin(self.anchors, kept)))
        with warnings.catch_warnings(action="ignore"):
            candidates = [
                candidate
                for chosen in (kept, with_queries)
                for candidate in peer(self, rows.iloc[chosen], answers[chosen])
            ]
            best = min(
                candidates,
                key=lambda each: loss(each(rows.iloc[aside]), answers[aside]),
                default=None,
            )
            return best and best(self.table.test)


def _with_queries(table):
    """Return the training rows filled up with queries, and the row that each query came from.

    The peers must get the queries that `extract` asks, and the public API does not give them.
    """
    bound = Binding(table.model, table.train, ModelOptions(), Reading())
    features = bound.model.features
    real = to_matrix(bound.rows.frame, features)
    anchors = np.arange(max(0, QUERIED_ROWS - len(real))) % len(real)
    queries = to_frame(Mixer(real, features).draw(anchors, np.random.default_rng(0)), features)
    return pd.concat([table.train, queries.astype(table.train.dtypes)], ignore_index=True), anchors


def _is_number(answers):
    return answers.dtype.kind == "f"


def cart(table, rows, answers):
    """Yield a CART tree grown to the budget, and a large one pruned to it optimally."""
    matrix = table.encoded(rows)
    for leaves in (BUDGET + 1, 8 * BUDGET):
        tree = _grown(matrix, answers, leaves)
        _prune(tree.tree_, _is_number(answers))
        yield lambda rows, tree=tree: tree.predict(table.encoded(rows))


def _grown(matrix, answers, leaves):
    if _is_number(answers):
        return DecisionTreeRegressor(max_leaf_nodes=leaves, random_state=0).fit(matrix, answers)
    tree = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0)
    return tree.fit(matrix, answers)


def _prune(tree, is_number):
    """Cut a tree, in place, to its subtree of at most BUDGET tests that has the least loss."""
    left, right = tree.children_left, tree.children_right
    losses = tree.impurity if is_number else 1 - tree.value[:, 0].max(axis=1)

    @cache
    def best(node, tests):
        options = [(losses[node] * tree.weighted_n_node_samples[node], (node,))]
        for in_left in range(tests if left[node] >= 0 else 0):
            one, other = best(left[node], in_left), best(right[node], tests - 1 - in_left)
            options.append((one[0] + other[0], one[1] + other[1]))
        return min(options)

    leaves = list(best(0, BUDGET)[1])
    left[leaves] = right[leaves] = -1


def streed(table, rows, answers):
    """Yield pystreed's optimal tree of depth 5 over the tests that a CART tree chose.

    Over all thresholds, it does not finish at this depth.
    """
    import pystreed

    rows, answers = rows[:SLOW_PEER_ROWS], answers[:SLOW_PEER_ROWS]
    guide = _grown(table.encoded(rows), answers, BUDGET + 1).tree_
    splits = guide.feature >= 0
    columns, thresholds = zip(
        *sorted(set(zip(guide.feature[splits], guide.threshold[splits], strict=True))), strict=True
    )

    def tests(rows):
        return (table.encoded(rows)[:, columns] > thresholds).astype(np.int32)

    size = {
        "max_depth": 5,
        "max_num_nodes": BUDGET,
        "cost_complexity": 0,
        "time_limit": SLOW_PEER_SECONDS,
    }
    if _is_number(answers):
        tree = pystreed.STreeDRegressor(**size).fit(tests(rows), answers)
        if tree.is_fitted():
            yield lambda rows: tree.predict(tests(rows))
    else:
        classes, codes = np.unique(answers, return_inverse=True)
        tree = pystreed.STreeDClassifier(**size).fit(tests(rows), codes)
        if tree.is_fitted():
            yield lambda rows: classes[tree.predict(tests(rows))]


def figs(table, rows, answers):
    """Yield a sum of small trees from imodels."""
    from imodels import FIGSClassifier

    classes, codes = np.unique(answers[:SLOW_PEER_ROWS], return_inverse=True)
    trees = FIGSClassifier(max_rules=BUDGET).fit(table.encoded(rows[:SLOW_PEER_ROWS]), codes)
    yield lambda rows: classes[np.asarray(trees.predict(table.encoded(rows)), int)]


def trustee(table, rows, answers):
    """Yield Trustee's tree."""
    from trustee import ClassificationTrustee

    matrix = table.encoded(rows[:SLOW_PEER_ROWS])
    classes, codes = np.unique(answers[:SLOW_PEER_ROWS], return_inverse=True)
    known = dict(zip(map(bytes, matrix), codes, strict=True))

    class Expert:  # Trustee asks only about rows that it was given
        def predict(self, rows):
            return np.array([known[row.tobytes()] for row in np.array(rows, float, order="C")])

    np.random.seed(0)
    peer, size = ClassificationTrustee(Expert()), BUDGET + 1
    peer.fit(matrix, codes, samples_size=0.7, num_iter=10, max_leaf_nodes=size, top_k=size)
    tree = peer.explain()[0]
    yield lambda rows: classes[tree.predict(table.encoded(rows))]


def contree(table, rows, answers):
    """Yield ConTree's tree of depth 5, which is optimal over all thresholds if it ends in time."""
    from pycontree import ConTree

    classes, codes = np.unique(answers[:SLOW_PEER_ROWS], return_inverse=True)
    tree = ConTree(max_depth=5, time_limit=SLOW_PEER_SECONDS)
    tree.fit(table.encoded(rows[:SLOW_PEER_ROWS]), codes)
    yield lambda rows: classes[tree.predict(table.encoded(rows))]


def _single_tests(table, rows):
    """Return a function that gives rows the outcomes of tests like ours, at up to 15 cuts each."""
    cuts = [
        np.unique(np.quantile(c, np.arange(16) / 16, method="lower")) for c in table.encoded(rows).T
    ]
    columns = np.repeat(np.arange(len(cuts)), list(map(len, cuts)))
    is_useful = (table.encoded(rows)[:, columns] > np.concatenate(cuts)).any(axis=0)
    return lambda rows: (table.encoded(rows)[:, columns] > np.concatenate(cuts))[:, is_useful] * 1.0


def l1_logistic(table, rows, answers):
    """Yield logistic fits on the tests that an L1 penalty keeps, refitted without that penalty.

    The penalty is bisected to the weakest that stays within the budget.
    """
    rows, answers = rows[: 2 * SLOW_PEER_ROWS], answers[: 2 * SLOW_PEER_ROWS]
    matrix, classes = (tests := _single_tests(table, rows))(rows), np.unique(answers)
    sides = [answers == label for label in (classes if len(classes) > 2 else classes[1:])]
    low, high = -4.5, 0.0
    for _ in range(8):
        sparse = LogisticRegression(
            l1_ratio=1, C=10 ** ((low + high) / 2), solver="liblinear", tol=1e-2, random_state=0
        )
        kept = [np.flatnonzero(sparse.fit(matrix, side).coef_) for side in sides]
        is_within = sum(map(len, kept)) <= BUDGET
        low, high = ((low + high) / 2, high) if is_within else (low, (low + high) / 2)
        if is_within and any(map(len, kept)):
            fits = [
                (own, LogisticRegression(C=100, max_iter=500).fit(matrix[:, own], side))
                if len(own)
                else (own, DummyClassifier().fit(matrix[:, :1], side))
                for own, side in zip(kept, sides, strict=True)
            ]

            def predict(rows, fits=fits):
                chances = np.array(
                    [fit.predict_proba(tests(rows)[:, own])[:, 1] for own, fit in fits]
                )
                return classes[chances.argmax(axis=0) if len(fits) > 1 else (chances[0] > 0.5) * 1]

            yield predict


def fasterrisk(table, rows, answers):
    """Yield FasterRisk's sparse fit, which takes only two classes.

    Its step to whole points fails under today's numpy, so it keeps its real weights.
    """
    from fasterrisk.sparseBeamSearch import sparseLogRegModel

    rows, answers = rows[:SLOW_PEER_ROWS], answers[:SLOW_PEER_ROWS]
    if len(classes := np.unique(answers)) == 2:
        tests, signs = _single_tests(table, rows), np.where(answers == classes[1], 1.0, -1.0)
        search = sparseLogRegModel(
            tests(rows), signs, intercept=True, original_lb=-50, original_ub=50
        )
        search.get_sparse_sol_via_OMP(k=BUDGET, parent_size=2, child_size=3)
        base, weights = search.get_original_beta0_betas()
        yield lambda rows: classes[(tests(rows) @ weights + base > 0) * 1]


def purest_leaves(table, agreement):
    """Return the share of test rows that CART's purest leaves answer with this agreement.

    The test rows themselves choose how many leaves answer, so this flatters it.
    """
    tree = _grown(table.encoded(table.rows), table.answers, BUDGET + 1)
    test = table.encoded(table.table.test)
    purities, agrees = (
        tree.predict_proba(test).max(axis=1),
        tree.predict(test) == table.table.ask(table.table.test),
    )
    shares = [
        (purities >= least).mean()
        for least in np.unique(purities)
        if agrees[purities >= least].mean() >= agreement
    ]
    return max(shares, default=0.0)


def cubist(table, rows, answers):
    """Yield Cubist's rules of linear sums for each number of rules that fits the budget.

    Its sums take every column that helps, so it is also given only the most important columns.
    """
    from cubist import Cubist

    matrix, answers = table.encoded(rows[:SLOW_PEER_ROWS]), answers[:SLOW_PEER_ROWS]
    ranked = np.argsort(-_grown(matrix, answers, 8 * BUDGET).feature_importances_)
    for width in sorted({min(width, len(ranked)) for width in (2, 3, 4, 6, 9, 14, BUDGET)}):

        def narrowed(matrix, columns=ranked[:width]):
            return pd.DataFrame(matrix[:, columns]).add_prefix("x")

        for count in range(1, BUDGET):
            rules = Cubist(n_rules=count, random_state=0).fit(narrowed(matrix), answers)
            tests = len(re.findall(r'^type="[123]"', rules.model_, re.MULTILINE))
            if tests + rules.model_.count(" coeff=") > BUDGET:
                break
            yield lambda rows, rules=rules, narrowed=narrowed: rules.predict(
                narrowed(table.encoded(rows))
            )
