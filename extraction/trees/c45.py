"""C4.5 (Quinlan 1993): a tree of thresholds, grown by gain ratio and pruned pessimistically."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from ...core.arrays import Array, Indices
from ...core.effort import Effort
from ..thresholds import Column, entropy, information_gain

_FEWEST_ROWS = 2
_DEEPEST = 60
_CONFIDENCE = 0.25


class Fork(NamedTuple):
    """Holds a test `column > threshold`. Each side is another fork, or a class."""

    column: int
    threshold: float
    above: "Fork | int"
    otherwise: "Fork | int"


def grow_pruned(rows: Array, classes: Indices, effort: Effort) -> Fork | int:
    """Return a pruned tree that predicts `classes` from `rows`, or one class if no test helps."""
    one_hot = np.eye(classes.max() + 1, dtype=np.int64)[classes]

    def grown(chosen: Indices, depth: int) -> tuple[Fork | int, float]:
        """Return the subtree for these rows, and a pessimistic estimate of its errors."""
        counts = one_hot[chosen].sum(axis=0)
        wrong = len(chosen) - counts.max()
        leaf = (
            int(counts.argmax()),
            len(chosen) * betaincinv(wrong + 1, counts.max(), 1 - _CONFIDENCE),
        )
        if not wrong or depth == _DEEPEST or effort.must_stop():
            return leaf
        if (best := _best_threshold(rows[chosen], one_hot[chosen])) is None:
            return leaf
        is_above = rows[chosen, best[0]] > best[1]
        (above, errors_above), (otherwise, errors_otherwise) = (
            grown(chosen[s], depth + 1) for s in (is_above, ~is_above)
        )
        return (
            leaf
            if leaf[1] <= errors_above + errors_otherwise
            else (Fork(*best, above, otherwise), errors_above + errors_otherwise)
        )

    return grown(np.arange(len(rows)), 0)[0]


def _best_threshold(rows: Array, one_hot: Indices) -> tuple[int, float] | None:
    """Return the column and threshold to split on, or None if no split gains anything.

    Each column's threshold maximises the gain. Among the columns with at least the mean gain, the
    best gain ratio is chosen.
    """
    candidates, total = [], one_hot.sum(axis=0)
    for at, column in enumerate(map(Column, rows.T)):
        below = column.sums_below(column.sums(one_hot.T)).T.astype(np.int64, order="C")
        sizes = below.sum(axis=1)
        if len(counts := np.flatnonzero(np.minimum(sizes, len(rows) - sizes) >= _FEWEST_ROWS)):
            gains = information_gain(below[counts], total)
            count = counts[gains.argmax()]
            ratio = gains.max() / entropy(np.array([sizes[count], len(rows) - sizes[count]]))
            middle = float(column.values[count - 1 : count + 1].mean())
            candidates.append((ratio, gains.max(), at, middle))
    mean = np.mean([candidate[1] for candidate in candidates] or [0])
    return max(each for each in candidates if each[1] >= mean - 1e-12)[2:] if mean > 1e-12 else None
