"""Bounds a sum of trees by each tree's best reachable leaf, and picks the test to branch on."""

import numpy as np

from ...core.arrays import Array
from ...core.compiled import inner_kernel
from .arrays import CATEGORY, NONE, OPEN, TRUE, Choices, Columns, Node, Pass, Trees
from .boxes import outcome_of

_LEAST_REGRET = 1e-12  # marks a test as open even where both sides are worth the same


@inner_kernel
def note_outcomes(columns: Columns, node: Node, scratch: Pass) -> None:
    """Decide each test of the trees on the node's box."""
    for test in range(columns.tree_tests[-1]):
        scratch.test_sides[test] = outcome_of(columns, node, test)


@inner_kernel
def bound_trees(trees: Trees, scratch: Pass, first_unit: int) -> tuple[float, float]:
    """Return the most that the trees' outputs times their coefficients can be, and its terms' size.

    Along each tree's way to its best leaf, the open tests get the regret of the other way.
    """
    visited, children, best = scratch.visited, scratch.visited_children, scratch.best_below
    for test in range(scratch.regrets.shape[1]):
        scratch.regrets[0, test] = scratch.regrets[1, test] = 0
    total = size = 0.0
    is_used = False
    for output in range(trees.values.shape[1]):
        is_used |= scratch.coefficients[first_unit + output] != 0
    for root in trees.roots[: len(trees.roots) if is_used else 0]:
        visited[0], count, at = _first_open(trees, scratch, root), 1, 0
        while at < count:
            tree_node = visited[at]
            if trees.test_of[tree_node] != NONE:
                children[at] = count
                visited[count] = _first_open(trees, scratch, trees.left[tree_node])
                visited[count + 1] = _first_open(trees, scratch, trees.right[tree_node])
                count += 2
            at += 1
        for at in range(count - 1, -1, -1):
            if trees.test_of[visited[at]] != NONE:
                best[at] = max(best[children[at]], best[children[at] + 1])
                continue
            value = 0.0
            for output in range(trees.values.shape[1]):
                value += (
                    scratch.coefficients[first_unit + output] * trees.values[visited[at], output]
                )
            best[at] = value
        total, size, at = total + best[0], size + abs(best[0]), 0
        while trees.test_of[visited[at]] != NONE:
            left = children[at]
            side = 0 if best[left] >= best[left + 1] else 1
            regret = abs(best[left] - best[left + 1]) + _LEAST_REGRET
            scratch.regrets[side, trees.test_of[visited[at]]] += regret
            at = left + side
    return total, size


@inner_kernel
def run_trees(columns: Columns, trees: Trees, values: Array) -> None:
    """Fill in the trees' outputs from the values of the input units."""
    first_unit = columns.starts[-1]
    for output in range(trees.values.shape[1]):
        values[first_unit + output] = 0
    for tree_node in trees.roots:
        while trees.test_of[tree_node] != NONE:
            holds = _holds_at(columns, trees.test_of[tree_node], values)
            tree_node = trees.left[tree_node] if holds else trees.right[tree_node]
        for output in range(trees.values.shape[1]):
            values[first_unit + output] += trees.values[tree_node, output]


@inner_kernel
def best_test(
    columns: Columns, node: Node, scratch: Pass, choices: Choices
) -> tuple[int, bool, bool]:
    """Return the test on whose sides the trees lose most, whether less if it holds, and if at all.

    A side's loss is that of its best value of the column. The test is NONE if no tree is open.
    """
    best, best_score, prefers_holding = NONE, 0.0, True
    regrets, if_holds, if_fails = scratch.regrets, choices.penalties[0], choices.penalties[1]
    for column in range(len(columns.kinds)):
        first, last = columns.tree_tests[column], columns.tree_tests[column + 1]
        if columns.kinds[column] == CATEGORY:
            _category_losses(columns, node, regrets, column, choices)
        else:
            _number_losses(regrets, first, last, if_holds, if_fails)
        for test in range(first, last):
            if regrets[0, test] + regrets[1, test] > 0:
                holding, failing = if_holds[test], if_fails[test]
                score = (min(holding, failing) + 0.1 * max(holding, failing)) * max(
                    holding, failing
                )
                if best == NONE or score > best_score:
                    best, best_score, prefers_holding = test, score, holding <= failing
    return best, prefers_holding, best_score > _LEAST_REGRET


@inner_kernel
def _first_open(trees: Trees, scratch: Pass, tree_node: int) -> int:
    """Follow the decided tests down to a leaf or to an open test."""
    while trees.test_of[tree_node] != NONE:
        outcome = scratch.test_sides[trees.test_of[tree_node]]
        if outcome == OPEN:
            break
        tree_node = trees.left[tree_node] if outcome == TRUE else trees.right[tree_node]
    return tree_node


@inner_kernel
def _holds_at(columns: Columns, test: int, values: Array) -> bool:
    column = columns.test_columns[test]
    start = columns.starts[column]
    for unit in range(start + (columns.kinds[column] != CATEGORY), columns.starts[column + 1]):
        if values[unit] > 0:
            return bool(columns.marks[test, unit - start])
    return bool(values[start] <= columns.thresholds[test])


@inner_kernel
def _number_losses(regrets: Array, first: int, last: int, if_holds: Array, if_fails: Array) -> None:
    """Sweep up and down through a column's thresholds, keeping the least loss on each side."""
    loss, least = 0.0, np.inf
    for test in range(first, last):
        loss += regrets[1, test]
    for test in range(first, last):
        if_holds[test] = least = min(least, loss)
        loss += regrets[0, test] - regrets[1, test]
    least = np.inf
    for test in range(last - 1, first - 1, -1):
        if_fails[test] = least = min(least, loss)
        loss -= regrets[0, test] - regrets[1, test]


@inner_kernel
def _category_losses(
    columns: Columns, node: Node, regrets: Array, column: int, choices: Choices
) -> None:
    first, last = columns.tree_tests[column], columns.tree_tests[column + 1]
    if_holds, if_fails, start = choices.penalties[0], choices.penalties[1], columns.starts[column]
    for test in range(first, last):
        if_holds[test] = if_fails[test] = np.inf
    for place in range(columns.starts[column + 1] - start):
        if node.high[start + place] > 0:
            loss = 0.0
            for test in range(first, last):
                loss += regrets[1 if columns.marks[test, place] else 0, test]
            for test in range(first, last):
                losses = if_holds if columns.marks[test, place] else if_fails
                losses[test] = min(losses[test], loss)
