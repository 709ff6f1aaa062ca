"""Joins the trees of two models, or of two copies of one, and lays them out for the search."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core import limits
from ..core.references import by_reference
from ..models.forest import LEAF, ColumnTest, Forest
from ..models.symbolic.sums import merged
from .domain import Domain
from .search.arrays import CATEGORY, NONE, REAL, WHOLE, Columns, Node, Trees
from .search.pairing import pair_trees

_MOST_GROWTH = 40  # of a product, over the nodes of its two trees
_MOST_DEPTH = 1_000


class Order(NamedTuple):
    """Says that the column `upper` is at least the column `lower` plus `step`. Neither is a gap."""

    lower: int
    upper: int
    step: float


def joined_forest(forests: Sequence[tuple[Forest, Sequence[int]]]) -> Forest:
    """Return one forest with the outputs of each in turn, whose tests are in the search's order."""
    both = merged([forest.on_columns(columns) for forest, columns in forests])
    tests = sorted(
        both.tests, key=lambda t: (t.column, t.threshold, t.if_missing, sorted(t.categories or ()))
    )
    places = {test: at for at, test in enumerate(tests)}
    test_of = np.array([*map(places.get, both.tests), LEAF])[both.test_of]
    return Forest(tuple(tests), test_of, both.left, both.right, both.values, both.roots)


def columns_of(
    domain: Domain,
    order: Order | None,
    of_trees: Sequence[ColumnTest],
    others: Sequence[ColumnTest] = (),
) -> Columns:
    """Return the domain and the tests on its columns, as the search reads them."""
    starts, tests = domain.inputs.starts.astype(np.int64), [*of_trees, *others]
    marks = np.zeros((len(tests), max(2, np.diff(starts).max())), np.bool_)
    gaps = np.where(domain.may_be_missing, np.diff(starts) - 1, 0).tolist()
    for row, test in zip(marks, tests, strict=True):
        if test.categories:
            row[list(test.categories)] = True
        if test.if_missing and domain.may_be_missing[test.column]:
            row[gaps[test.column]] = True
    columns = np.array([test.column for test in tests], np.int64)
    return Columns(
        np.select([domain.is_category, domain.is_real], [CATEGORY, REAL], WHOLE).astype(np.int64),
        starts,
        np.array(domain.box()),
        starts[[order.lower, order.upper]] if order else np.array([NONE, NONE], np.int64),
        float(order.step if order else 0),
        columns,
        np.array([test.threshold for test in tests], np.float64),
        marks,
        columns[: len(of_trees)].searchsorted(np.arange(len(starts))).astype(np.int64),
    )


def trees_of(forest: Forest | None) -> Trees:
    """Return a forest as the search reads it."""
    if forest is None:
        none = np.empty(0, np.int64)
        return Trees(none, none, none, np.zeros((0, 0)), none)
    test_of, left, right, roots = (
        np.array(each, np.int64)
        for each in (forest.test_of, forest.left, forest.right, forest.roots)
    )
    return Trees(test_of, left, right, np.array(forest.values, np.float64, order="C"), roots)


def paired(trees: Trees, columns: Columns, domain: Domain, order: Order | None) -> Trees:
    """Return the product of each tree in the first half with its partner, unless too large."""
    low, high = columns.ends
    node = Node.of_box(low, high)
    for column in order[:2] if order else ():
        node.high[domain.inputs.of(column)[1:]] = 0
    product = np.empty((min(_MOST_GROWTH * len(trees.test_of), 4 * limits.TREE_NODES), 3), np.int64)
    pending, boxes = np.empty((_MOST_DEPTH, 5), np.int64), np.empty((_MOST_DEPTH, 2 * len(low)))
    references = by_reference(columns), by_reference(trees), by_reference(node)
    count = pair_trees(*references, pending, boxes, product)
    if count == NONE:
        return trees
    test_of, left, right = np.ascontiguousarray(product[:count].T)
    values, leaves = np.zeros((count, trees.values.shape[1])), np.flatnonzero(test_of == LEAF)
    values[leaves] = trees.values[left[leaves]] + trees.values[right[leaves]]
    return Trees(test_of, left, right, values, np.arange(len(trees.roots) // 2, dtype=np.int64))
