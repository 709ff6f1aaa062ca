"""Bounds a sum of trees by each tree's best reachable leaf, and picks the test to branch on."""

import numpy as np

from ...core.arrays import Array
from ...core.compiled import inner_kernel, unsigned
from .arrays import CATEGORY, NONE, OPEN, TRUE, Columns, Node, Problem, Trees
from .boxes import may_be_gap, outcome_of
from .packing import fill
from .workspace import Walk, Work

_LEAST_REGRET = 1e-12  # marks a test as open even where both sides are worth the same
_SMALL_LOSS = 0.003  # as a share of the bound, so that a side that loses nothing still counts


@inner_kernel
def note_outcomes(columns: Columns, node: Node, walk: Walk) -> None:
    """Decide each test of the trees on the node's box, in the columns that have changed."""
    for column in range(len(columns.kinds)):
        first, last, is_new = columns.tree_tests[column], columns.tree_tests[column + 1], False
        for unit in range(
            columns.starts[column], columns.starts[column + 1] if first < last else 0
        ):
            is_new |= walk.seen[0, unit] != node.low[unit] or walk.seen[1, unit] != node.high[unit]
            walk.seen[0, unit], walk.seen[1, unit] = node.low[unit], node.high[unit]
        for test in range(first, last if is_new else first):
            walk.outcomes[test] = outcome_of(columns, node, test)


@inner_kernel
def bound_trees(problem: Problem, work: Work, rows: int, row: int) -> None:
    """Add to a form the most that its terms on the trees' outputs can be, and note those outputs.

    The first row also leaves the `regrets`.
    """
    trees, walk, forms = problem.trees, work.walk, work.forms
    first, outputs = (
        work.live.places[problem.columns.starts[-1]] * rows + row,
        trees.values.shape[1],
    )
    visited, children, best, is_used = walk.visited, walk.children, walk.best_below, False
    for at in range(first, first + outputs * rows, rows):
        is_used |= forms.coefficients[at] != 0
        forms.values[at] = forms.slacks[at] = 0
    for side in range(2 if row == 0 else 0):
        fill(walk.regrets[side], 0, walk.regrets.shape[1], 0.0)
    for root in trees.roots[: len(trees.roots) if is_used else 0]:
        visited[0], count, at = root, 1, unsigned(0)
        while at < count:
            visited[at] = tree_node = _first_open(trees, walk, visited[at])
            children[at] = NONE
            if trees.test_of[tree_node] != NONE:
                children[at], count = count, count + 2
                visited[unsigned(count - 2)] = trees.left[tree_node]
                visited[unsigned(count - 1)] = trees.right[tree_node]
            at += unsigned(1)
        while at:
            at -= unsigned(1)
            if children[at] != NONE:
                left = unsigned(children[at])
                best[at] = max(best[left], best[left + unsigned(1)])
                continue
            leaf, value = unsigned(visited[at]), 0.0
            for output in range(outputs):
                value += (
                    forms.coefficients[unsigned(first + output * rows)] * trees.values[leaf, output]
                )
            best[at] = value
        forms.constants[row] += best[0]
        forms.sizes[row] += abs(best[0])
        work.spent[0] += 64 * (count + 4)
        leaf = _best_leaf(problem, walk, row == 0)
        for output in range(outputs):
            forms.values[first + output * rows] += trees.values[leaf, output]


@inner_kernel
def run_trees(problem: Problem, work: Work, rows: int, row: int) -> None:
    """Fill in the values of the trees' outputs for one candidate."""
    trees, values, point = problem.trees, work.forms.values, work.choices.candidates[row]
    first = work.live.places[problem.columns.starts[-1]] * rows + row
    for output in range(trees.values.shape[1]):
        values[first + output * rows] = 0
    for root in trees.roots:
        tree_node = _first_open(trees, work.walk, root)
        while trees.test_of[tree_node] != NONE:
            holds = _holds_at(problem.columns, trees.test_of[tree_node], point)
            child = trees.left[tree_node] if holds else trees.right[tree_node]
            tree_node = _first_open(trees, work.walk, child)
        for output in range(trees.values.shape[1]):
            values[first + output * rows] += trees.values[tree_node, output]


@inner_kernel
def best_test(columns: Columns, work: Work, bound: float) -> tuple[int, bool, bool]:
    """Return the test whose two sides lower a bound most, whether less if it holds, and if at all.

    The test is NONE if no tree is open.
    """
    best, best_score, prefers_holding, matters = NONE, 0.0, True, False
    regrets, losses, small = work.walk.regrets, work.choices.penalties, _SMALL_LOSS * bound + 1e-9
    for column in work.live.columns[: work.live.varying[0]]:
        tests, count = work.walk.visited, 0
        for test in range(columns.tree_tests[column], columns.tree_tests[column + 1]):
            tests[count] = test
            count += regrets[0, test] + regrets[1, test] > 0
        if columns.kinds[column] == CATEGORY:
            _category_losses(columns, work, column, count)
        else:
            _number_losses(columns, work, column, count)
        for at in range(count):
            holding, failing = losses[0, at], losses[1, at]
            score = (min(holding, bound) + small) * (min(failing, bound) + small)
            matters |= max(holding, failing) > np.sqrt(_LEAST_REGRET)
            if best == NONE or score > best_score:
                best, best_score, prefers_holding = tests[at], score, holding <= failing
    return best, prefers_holding, matters


@inner_kernel
def _best_leaf(problem: Problem, walk: Walk, has_regrets: bool) -> int:
    """Follow the tree that was just bounded to its best leaf, and add the regrets on the way.

    Going the other way at a test loses at least the least that any turn up to there loses. Of the
    tests that narrow one end of a column, each gets only what it adds to the later ones.
    """
    best, at, depth, regret = walk.best_below, 0, 0, np.inf
    while walk.children[at] != NONE:
        left, test = walk.children[at], problem.trees.test_of[walk.visited[at]]
        side = 0 if best[left] >= best[left + 1] else 1
        regret = min(regret, abs(best[left] - best[left + 1]))
        # The way overwrites entries that lie above it.
        walk.visited[depth], best[depth] = 2 * test + side, regret
        at, depth = left + side, depth + 1
    for turn in range(depth - 1 if has_regrets else -1, -1, -1):
        test, side = walk.visited[turn] >> 1, walk.visited[turn] & 1
        column = problem.columns.test_columns[test]
        walk.regrets[side, test] += best[turn] - walk.counted[side, column] + _LEAST_REGRET
        walk.counted[side, column] = best[turn]
    for turn in walk.visited[:depth]:
        walk.counted[turn & 1, problem.columns.test_columns[turn >> 1]] = 0
    return int(walk.visited[at])


@inner_kernel
def _first_open(trees: Trees, walk: Walk, tree_node: int) -> int:
    """Follow the decided tests down to a leaf or to an open test."""
    at = unsigned(tree_node)
    while trees.test_of[at] != NONE:
        outcome = walk.outcomes[unsigned(trees.test_of[at])]
        if outcome == OPEN:
            break
        at = unsigned(trees.left[at] if outcome == TRUE else trees.right[at])
    return at


@inner_kernel
def _holds_at(columns: Columns, test: int, point: Array) -> bool:
    column = columns.test_columns[test]
    start = columns.starts[column]
    unit = start + (columns.kinds[column] != CATEGORY)
    while unit < columns.starts[column + 1]:  # a `for` would keep this from being inlined
        if point[unit] > 0:
            return bool(columns.marks[test, unit - start])
        unit += 1
    return bool(point[start] <= columns.thresholds[test])


@inner_kernel
def _number_losses(columns: Columns, work: Work, column: int, count: int) -> None:
    """Add up, for each side of the listed tests, the regrets of those that it rules out.

    A side that has the gap rules out only the tests that want no gap.
    """
    regrets, losses, has_gap = (
        work.walk.regrets,
        work.choices.penalties,
        may_be_gap(columns, work.node, column),
    )
    for wanted in range(2):
        loss = with_gap = 0.0
        for turn in range(count):
            at = count - 1 - turn if wanted else turn
            test = work.walk.visited[at]
            goes_other_way = has_gap and columns.marks[test, 1] == wanted
            loss += regrets[wanted, test]
            with_gap += regrets[wanted, test] * goes_other_way
            losses[1 - wanted, at] = with_gap if goes_other_way else loss


@inner_kernel
def _category_losses(columns: Columns, work: Work, column: int, count: int) -> None:
    """Estimate each side's loss: its own regret, and a share of what its best category loses."""
    regrets, losses, tests = work.walk.regrets, work.choices.penalties, work.walk.visited
    start, options = columns.starts[column], 0
    for at in range(count):
        losses[0, at], losses[1, at], losses[2, at] = np.inf, np.inf, 0
    for place in range(columns.starts[column + 1] - start if count else 0):
        if work.node.high[start + place] > 0:
            loss, options = 0.0, options + 1
            for test in tests[:count]:
                loss += regrets[1 if columns.marks[test, place] else 0, test]
            for at in range(count):
                side = 0 if columns.marks[tests[at], place] else 1
                losses[side, at], losses[2, at] = min(losses[side, at], loss), losses[2, at] + side
    for at in range(count):
        for side in range(2):
            own, size = (
                regrets[1 - side, tests[at]],
                losses[2, at] if side else options - losses[2, at],
            )
            losses[side, at] = own + (losses[side, at] - own) / size
