"""The peers of `extract`: other learners of small trees and rules, held to the same size.

Each peer yields candidates, as functions from rows to answers, for some rows and their answers.
`tuned` picks one on training rows that were set aside, so the peers are tuned without test rows.
"""

import re
import warnings
from functools import cache

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

BUDGET = 31
SLOW_PEER_ROWS = 8_000


def tuned(peer, table, loss, answers=None):
    """Return the test predictions of the peer's best candidate, or None if none is small enough.

    It is fitted to four fifths of the training rows, once alone and once with our queries.
    """
    rows, own_answers = table.with_queries
    answers, real = own_answers if answers is None else answers, len(table.train)
    aside, kept = np.split(np.random.default_rng(0).permutation(real), [real // 5])
    with_queries = np.append(kept, real + np.flatnonzero(np.isin(_anchors(table), kept)))
    with warnings.catch_warnings(action="ignore"):
        candidates = [
            candidate
            for chosen in (kept, with_queries)
            for candidate in peer(table, rows.iloc[chosen], answers[chosen])
        ]
        best = min(
            candidates, key=lambda each: loss(each(rows.iloc[aside]), answers[aside]), default=None
        )
        return best and best(table.test)


def _anchors(table):
    return np.arange(len(table.with_queries[0]) - len(table.train)) % len(table.train)


def _is_number(answers):
    return answers.dtype.kind == "f"


def cart(table, rows, answers, class_weight=None):
    """Yield a CART tree grown to the budget, and a large one pruned to it optimally."""
    matrix = table.encoded(rows)
    for leaves in (BUDGET + 1, 8 * BUDGET):
        tree = _grown(matrix, answers, leaves, class_weight)
        _prune(tree.tree_, _is_number(answers))
        yield lambda rows, tree=tree: tree.predict(table.encoded(rows))


def _grown(matrix, answers, leaves, class_weight=None):
    if _is_number(answers):
        return DecisionTreeRegressor(max_leaf_nodes=leaves, random_state=0).fit(matrix, answers)
    tree = DecisionTreeClassifier(max_leaf_nodes=leaves, class_weight=class_weight, random_state=0)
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

    size = {"max_depth": 5, "max_num_nodes": BUDGET, "cost_complexity": 0, "time_limit": 30}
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


def ripper(table, rows, answers):
    """Yield RIPPER's rules for the rarer of two classes, on thresholds at the deciles and tails."""
    import wittgenstein

    matrix, answers = table.encoded(rows[: 2 * SLOW_PEER_ROWS]), answers[: 2 * SLOW_PEER_ROWS]
    levels = [*np.arange(0.1, 1, 0.1), 0.94, 0.97, 0.99]
    cuts = [np.unique(np.quantile(column, levels, method="lower")) for column in matrix.T]

    def tests(rows):
        columns = zip(table.encoded(rows).T, cuts, strict=True)
        passed = np.hstack(
            [
                column[:, None] > cut[cut < top]
                for (column, cut), top in zip(columns, matrix.max(axis=0), strict=True)
            ]
        )
        return pd.DataFrame(passed.astype(int)).add_prefix("t")

    rules = wittgenstein.RIPPER(max_total_conds=BUDGET, random_state=0)
    rules.fit(tests(rows[: len(answers)]), answers * 1, pos_class=1)
    if rules.ruleset_.count_conds() <= BUDGET:
        yield lambda rows: np.array(rules.predict(tests(rows)), bool)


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
