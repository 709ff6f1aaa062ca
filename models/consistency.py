"""Checks that a model has one answer for each row, and that we get the same one as its user."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Answers, Indices, Mask
from ..core.errors import ModelError
from ..core.streams import Stream
from .runner import Outputs

_ROWS_TO_ASK, _MOST_COPIES, _MOST_CALLS = 4_096, 12, 3
# As shares of the largest score: what the order of a sum may change, in one batch or in another.
_SAME_BATCH, _OTHER_BATCH = 1e-13, 1e-4
# A quantised network rounds by the range of its batch, which moves scores and a few answers.
_QUANTISED, _MOST_TIES = 0.1, 0.02


class Reply(NamedTuple):
    """Holds a model's outputs on some rows, and the answers that they make."""

    outputs: Outputs
    answers: Answers

    def at(self, rows: Indices) -> "Reply":
        outputs = Outputs(*(None if each is None else each[rows] for each in self.outputs))
        return Reply(outputs, self.answers[rows])


Ask = Callable[[pd.DataFrame], Reply]


def are_same(first: Outputs, second: Outputs) -> bool:
    """Tell whether two runs on one batch gave the same labels and scores."""
    has_same_labels = np.array_equal(np.asarray(first.labels), np.asarray(second.labels))
    return has_same_labels and bool((_distance(first, second) <= _SAME_BATCH).all())


def differing(first: Reply, second: Reply, rounding: float = _OTHER_BATCH) -> Mask:
    """Return the rows whose scores or answers differ, unless only this much rounding moved them."""
    distance = _distance(first.outputs, second.outputs)
    is_rounding = (distance > 0) & (distance <= rounding)
    has_other_class = (first.answers != second.answers) & (first.answers.dtype.kind != "f")
    return np.asarray((distance > _OTHER_BATCH) | (has_other_class & ~is_rounding))


def repeated_reply(ask: Ask, rows: pd.DataFrame, rows_in_all: int, *, in_one_call: bool) -> Reply:
    """Return the model's reply, once it has given it again for the rows as they are or shuffled.

    Where there are few `rows_in_all` each is asked for more often, since chance may touch only one.
    That is in copies within one call and then, unless `in_one_call`, in further calls.
    """
    rng, size, copies = Stream.PROBES.rng(2), len(rows), _copies(rows_in_all)
    places = np.arange(size)
    order = np.concatenate([places, *(rng.permutation(size) for _ in range(copies - 1))])
    first = ask(batch := rows.iloc[order])

    def require_none(changed: Mask) -> None:
        if changed.any():
            raise ModelError(
                f"asked again, the model answers {len(set(order[changed])):,} of {size:,} rows "
                "differently, so it answers at random; turn off its dropout, noise or sampling"
            )

    require_none(differing(first.at(order), first))
    if copies == 1:
        order = rng.permutation(size)
        require_none(differing(first.at(order), ask(rows.iloc[order])))
    elif not in_one_call:
        for _ in range(_MOST_CALLS):
            require_none(differing(first, ask(batch), _SAME_BATCH))
    return first.at(places)


def require_rows_apart(ask: Ask, rows: pd.DataFrame, rows_in_all: int, first: Reply) -> None:
    """Raise ModelError if the model judges a row against the others, as by their median."""
    # Rows with like answers show that best. They fill a batch of the same size, since nearest
    # neighbours break ties by that.
    part = np.argsort(first.answers, kind="stable")[: max(2, len(rows) // 4)]
    filled = rows.iloc[np.resize(part, len(rows) * _copies(rows_in_all))]
    before, alone = first.at(part), ask(filled).at(np.arange(len(part)))
    has_other_class = (before.answers != alone.answers) & (first.answers.dtype.kind != "f")
    changed = has_other_class | (_distance(before.outputs, alone.outputs) > _QUANTISED)
    if changed.mean() > _MOST_TIES:
        raise ModelError(
            f"asked without the others, the model answers {changed.sum():,} of {len(part):,} rows "
            "differently; it must answer each row by that row alone"
        )


def _copies(rows: int) -> int:
    return min(_MOST_COPIES, max(1, _ROWS_TO_ASK // rows))


def _distance(first: Outputs, second: Outputs) -> np.ndarray:
    """Return how far apart each row's scores are. Whole scores are either equal or far apart."""
    if first.scores is None or second.scores is None:
        return np.zeros(len(first.numbers if first.labels is None else first.labels))
    if first.scores.shape != second.scores.shape:
        return np.full(len(first.scores), np.inf)
    is_equal = first.scores == second.scores
    if first.scores.dtype.kind != "f":
        return np.where(is_equal.all(axis=1), 0.0, np.inf)
    one, other = first.scores.astype(np.float64), second.scores.astype(np.float64)
    scale = np.abs(one, where=np.isfinite(one), out=np.zeros_like(one)).max() or 1.0
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(is_equal, 0, abs(one - other) / scale).max(axis=1))
