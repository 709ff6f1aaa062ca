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
_FIRST_TURN_SECONDS = 0.1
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
    """Decide whether the score stays the same when only the column at this position changes."""
    return _across_thresholds(booster, box, column, seconds, both_ways=True)


def increasing(booster, box, column, seconds):
    """Decide whether the score never falls when only the column at this position rises."""
    return _across_thresholds(booster, box, column, seconds, both_ways=False)


def _across_thresholds(booster, box, column, seconds, *, both_ways):
    """Decide whether the score never falls as the column crosses a threshold upward, or either way.

    Veritas cannot relate two copies of a column. But the score changes between two values only if
    it does across one threshold, so each is a case of its own. The cases take turns of growing
    length, so that a hard one does not hide an easy refutation.
    """
    start = time.perf_counter()
    deadline, trees = start + seconds, _converted(booster, box)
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
            verdict = _never_falls(trees, column, case, until)
            if verdict == "refuted":
                return verdict, time.perf_counter() - start
            if verdict == "unknown":
                undecided.append(case)
        cases, turn = undecided, 4 * turn
    return "proved", time.perf_counter() - start


def _never_falls(trees, column, case, deadline):
    """Decide whether the score never falls between two values. Trees without that test cancel."""
    differing = veritas.AddTree(1, trees.get_type())
    for tree in trees:
        single = veritas.AddTree(1, trees.get_type())
        single.add_tree(tree)
        if max(case) in single.get_splits().get(column, []):
            differing.add_tree(tree)
    before, after = (_fixed(differing, column, value) for value in case)
    return _stays_below(before.concat_negated(after), _ROUNDING, deadline)


def _stays_below(trees, bound, deadline):
    """Return "refuted" at the first input whose score reaches the bound, and "proved" if none."""
    config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
    config.focal_eps = 0.2  # as in Veritas's own robustness search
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
    return trees.prune([(at, _closed(low, high)) for at, (low, high) in enumerate(box)])


def _fixed(trees, column, value):
    """Return the trees as they are where the column has this value."""
    return trees.prune([(column, _closed(value, value))])  # it would ignore the key of a dict


def _closed(low, high):
    return veritas.Interval(low, math.nextafter(high, math.inf))
