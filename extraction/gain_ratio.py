"""A tree of thresholds, grown by gain ratio and pruned as in C4.5 (Quinlan 1993)."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from ..core.arrays import Array, Indices
from ..core.effort import Effort
from .entropy import entropy, information_gain

_FEWEST_ROWS = 2
_DEEPEST = 60
_CONFIDENCE = 0.25


class Fork(NamedTuple):
    """A side is another fork, or a class."""

    column: int
    threshold: float
    above: "Fork | int"
    otherwise: "Fork | int"


def grow_pruned(rows: Array, classes: Indices, effort: Effort) -> Fork | int:
    one_hot = np.eye(classes.max() + 1, dtype=np.int64)[classes]

    def grown(chosen: Indices, depth: int) -> tuple[Fork | int, float]:
        """With the errors to expect, pessimistically, on as many new rows."""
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
        (above, some), (otherwise, more) = (
            grown(chosen[s], depth + 1) for s in (is_above, ~is_above)
        )
        return leaf if leaf[1] <= some + more else (Fork(*best, above, otherwise), some + more)

    return grown(np.arange(len(rows)), 0)[0]


def _best_threshold(rows: Array, one_hot: Indices) -> tuple[int, float] | None:
    """Each column offers its best gain. Of those above the mean, the best ratio wins."""
    offers, total = [], one_hot.sum(axis=0)
    for column, values in enumerate(rows.T):
        order = np.argsort(values, kind="stable")
        sizes = 1 + np.flatnonzero(np.diff(values[order]) > 0)
        sizes = sizes[np.minimum(sizes, len(rows) - sizes) >= _FEWEST_ROWS]
        if len(sizes):
            gains = information_gain(one_hot[order].cumsum(axis=0)[sizes - 1], total)
            size = sizes[gains.argmax()]
            ratio = gains.max() / entropy(np.array([size, len(rows) - size]))
            offers.append(
                (ratio, gains.max(), column, float(values[order[size - 1 : size + 1]].mean()))
            )
    mean = np.mean([offer[1] for offer in offers] or [0])
    return max(o for o in offers if o[1] >= mean - 1e-12)[2:] if mean > 1e-12 else None
