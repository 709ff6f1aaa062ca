"""Puts claims about boosted trees to Veritas (Devos, Meert and Davis 2021).

Each function takes a binary XGBoost or LightGBM booster over numeric columns, and a box with a
closed (low, high) for each column. It returns "proved", "refuted" or "unknown", and the seconds
that converting the booster and searching took, on one core.

Every question is about real inputs with none missing. That is stronger than the same question about
whole numbers or one-hot columns, so "refuted" may rest on a row that those rule out. Veritas's own
converter moves each LightGBM threshold to a float32 just below it.
"""

import contextlib
import io
import itertools
import math
import time

import veritas

_MEMORY_BYTES = 2 << 30
_FIRST_TURN_SECONDS = 0.02
_ABOVE_ZERO = math.nextafter(0, 1)
_WEIGHT = 2.0**30
_ROUNDING = 1e-12  # a fall of the score that is smaller comes from adding leaves in another order


def policy(booster, box, margin, seconds):
    """Decide whether the raw score is below `margin` on all of the box.

    Veritas states this exactly: it drops every state whose bound is below the margin, and stops at
    the first solution.
    """
    start = time.perf_counter()
    verdict = _stays_below(_converted(booster, box), margin, start + seconds)
    return verdict, time.perf_counter() - start


def ignores(booster, box, column, seconds):
    """Decide whether the class stays the same when only the column at this position changes.

    See `_never_falls` for how the question is stated.
    """
    return _across_thresholds(booster, box, column, seconds, both_ways=True)


def increasing(booster, box, column, seconds):
    """Decide whether the class never falls from 1 to 0 when only the column at this position rises.

    See `_never_falls` for how the question is stated.
    """
    return _across_thresholds(booster, box, column, seconds, both_ways=False)


def _across_thresholds(booster, box, column, seconds, *, both_ways):
    """Decide whether the class never falls as the column crosses a threshold upward, or either way.

    Veritas cannot relate two copies of a column. But the class changes between two values only if
    it does across one threshold, so each is a case of its own. The cases take turns of growing
    length, so that a hard one does not hide an easy refutation.
    """
    start = time.perf_counter()
    deadline, trees = start + seconds, _converted(booster, box)
    weighted = _scaled(trees, _WEIGHT)
    values = [box[column][0], *sorted(trees.get_splits().get(column, []))]
    cases = list(itertools.pairwise(values))
    if both_ways:
        cases += [(after, before) for before, after in cases]
    turn = _FIRST_TURN_SECONDS
    while cases:
        undecided = []
        for position, case in enumerate(cases):
            if (now := time.perf_counter()) >= deadline:
                return "unknown", now - start
            is_last = not undecided and position == len(cases) - 1
            until = deadline if is_last else min(deadline, now + turn)
            verdict = _never_falls(trees, weighted, column, case, until)
            if verdict == "refuted":
                return verdict, time.perf_counter() - start
            if verdict == "unknown":
                undecided.append(case)
        cases, turn = undecided, 4 * turn
    return "proved", time.perf_counter() - start


def _never_falls(trees, weighted, column, case, deadline):
    """Decide whether the class never falls between the column's two values in `case`.

    The first half of the time goes to a stronger question, in which all trees without this
    threshold cancel: does the score never fall? The rest goes to the class. Veritas can bound only
    one score and one difference, so it looks for `before > 0` with `before >= _WEIGHT * after`.
    That is the question itself, except that an `after` below a billionth of `before` counts as 0.
    Its search heads for extreme scores, while a class changes near 0, so on large boosters it can
    miss a refutation that is easy to find by sampling.
    """
    halfway = (time.perf_counter() + deadline) / 2
    differing = veritas.AddTree(1, trees.get_type())
    for tree in trees:
        single = veritas.AddTree(1, trees.get_type())
        single.add_tree(tree)
        if max(case) in single.get_splits().get(column, []):
            differing.add_tree(tree)
    before, after = (_fixed(differing, column, value) for value in case)
    if _stays_below(before.concat_negated(after), _ROUNDING, halfway) == "proved":
        return "proved"
    pair = _fixed(trees, column, case[0]).make_multiclass(0, 2)
    pair.add_trees(_fixed(weighted, column, case[1]), 1)
    pair.set_base_score(0, trees.get_base_score(0))
    pair.set_base_score(1, weighted.get_base_score(0))
    config = veritas.Config(veritas.HeuristicType.MULTI_MAX_MAX_OUTPUT_DIFF)
    config.multi_ignore_state_when_class0_worse_than = _ABOVE_ZERO
    config.focal_eps = 0.01  # a wide focal list, since the flip lies far from the best bound
    return _search(config, pair, 0.0, deadline)


def _stays_below(trees, bound, deadline):
    config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
    config.focal_eps = 0.2  # as in Veritas's own robustness search
    return _search(config, trees, bound, deadline)


def _search(config, trees, bound, deadline):
    """Return "refuted" at the first input whose objective reaches the bound, "proved" if none."""
    config.ignore_state_when_worse_than = bound
    config.stop_when_num_solutions_exceeds = 1
    config.max_memory = _MEMORY_BYTES
    config.max_focal_size = 1000
    search = config.get_search(trees)
    while True:
        reason = search.steps(20)
        if search.num_solutions():
            return "refuted"
        if reason == veritas.StopReason.NO_MORE_OPEN:
            return "proved"
        if reason == veritas.StopReason.OUT_OF_MEMORY or time.perf_counter() >= deadline:
            return "unknown"


def _converted(booster, box):
    """Return the booster as Veritas's trees, without the branches that lie outside the box."""
    with contextlib.redirect_stdout(io.StringIO()):  # it warns of each direction for missing values
        trees = veritas.get_addtree(booster, silent=True)
    return trees.prune({at: _closed(low, high) for at, (low, high) in enumerate(box)})


def _fixed(trees, column, value):
    """Return the trees as they are where the column has this value."""
    return trees.prune({column: _closed(value, value)})


def _closed(low, high):
    return veritas.Interval(low, math.nextafter(high, math.inf))


def _scaled(trees, factor):
    """Return a copy of the trees whose score is multiplied by the factor."""
    scaled = trees.copy()
    scaled.set_base_score(0, factor * trees.get_base_score(0))
    for tree in scaled:
        for leaf in tree.get_leaf_ids():
            tree.set_leaf_value(leaf, 0, factor * tree.get_leaf_value(leaf, 0))
    return scaled
