"""Joins two trees into their product, whose leaves are the pairs of theirs that an input reaches.

Then what the two have in common cancels exactly in their difference. A tree that keeps a claim
alone, as each of a model that was trained to be monotone does, has no leaf left that breaks it.
"""

from ...core.arrays import Array, Integers
from ...core.compiled import inner_kernel, kernel
from .arrays import NONE, OPEN, TRUE, Columns, Node, Trees
from .boxes import copy, keep_order, outcome_of, restrict


@kernel
def pair_trees(
    columns: Columns, trees: Trees, node: Node, pending: Integers, boxes: Array, product: Integers
) -> int:
    """Pair each tree of the first half with its partner in the second, within the node's box.

    Each row of `product` gets a test and its two children, or NONE and two leaves. The roots come
    first. Return the number of rows, or NONE if they or the depth of `pending` are too few.
    """
    count = half = len(trees.roots) // 2
    _exchange(node, boxes[-1], True)
    for root in range(half):
        _exchange(node, boxes[-1], False)
        # The lead is how much deeper the first tree has gone.
        at, first, second, lead, depth = root, trees.roots[root], trees.roots[half + root], 0, 0
        while at != NONE:
            keep_order(columns, node)
            first, steps = _first_open(columns, trees, node, first)
            second, other_steps = _first_open(columns, trees, node, second)
            lead, one, other = (
                lead + steps - other_steps,
                trees.test_of[first],
                trees.test_of[second],
            )
            test = one if other == NONE or (one != NONE and lead <= 0) else other
            if count + 2 > len(product) or depth + 1 == len(pending):
                return NONE
            holds, product[at, 0] = test != NONE, test
            if holds:
                product[at, 1], product[at, 2] = count, count + 1
                entry = pending[depth]
                entry[0], entry[1], entry[2], entry[3], entry[4] = (
                    count + 1,
                    first,
                    second,
                    lead,
                    test,
                )
                _exchange(node, boxes[depth], True)
                at, count, depth = count, count + 2, depth + 1
            else:
                product[at, 1], product[at, 2], at, depth = first, second, NONE, depth - 1
                if depth >= 0:
                    entry = pending[depth]
                    at, first, second, lead, test = entry[0], entry[1], entry[2], entry[3], entry[4]
                    _exchange(node, boxes[depth], False)
            if at != NONE:
                column, threshold = columns.test_columns[test], columns.thresholds[test]
                restrict(columns, node, column, threshold, columns.marks[test], holds)
    return count


@inner_kernel
def _first_open(columns: Columns, trees: Trees, node: Node, tree_node: int) -> tuple[int, int]:
    """Follow the tests that the box decides. Return where that ends, and the number of steps."""
    steps = 0
    while trees.test_of[tree_node] != NONE:
        outcome = outcome_of(columns, node, trees.test_of[tree_node])
        if outcome == OPEN:
            break
        tree_node = trees.left[tree_node] if outcome == TRUE else trees.right[tree_node]
        steps += 1
    return tree_node, steps


@inner_kernel
def _exchange(node: Node, box: Array, is_saving: bool) -> None:
    """Save the node's box, or else restore it."""
    own = node.state[1 : 1 + len(box)]
    copy(own if is_saving else box, box if is_saving else own)
