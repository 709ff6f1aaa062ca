"""Settles what a model's scores are: by the user's word, by its structure, or by default.

Values never pick a meaning. They can only speak against the default, and then the user is asked.
Plain functions are the exception, since they have no structure and a released convention instead.
"""

from collections.abc import Collection
from typing import Any, NamedTuple, NoReturn

import numpy as np
import numpy.typing as npt

from ..core.choices import Scores
from ..core.errors import ModelError, warn
from .runner import Ending

_ONE_WINNER_SHARE = 0.9  # one-against-the-rest models have two winners, or none, near a boundary


class Meaning(NamedTuple):
    """Says what the scores are, and how that is known."""

    kind: Scores
    evidence: str


def meaning_of(
    scores: npt.NDArray[Any],
    ending: Ending,
    stated: Scores | None,
    *,
    needs_probability: bool = False,
    usual_signs: Collection[int] = (),
) -> Meaning:
    """Return what the scores of some example rows are, or raise ModelError to ask.

    Several scores can be ranked without knowing their scale, unless a threshold
    `needs_probability`. Single scores that all have one sign speak against a logit, unless it is
    one of the `usual_signs` for rows like these.
    """
    if stated is not None:
        if stated == "logit" and ending.meaning == "probability":
            raise ModelError(f"the model gives a probability, since {ending.evidence}, not a logit")
        return Meaning(stated, "by --scores")
    may_be_several_labels = not (
        ending.meaning == "value" or ending.weighted_sum or ending.one_winner
    )
    if scores.shape[1] > 1 and may_be_several_labels:
        _require_one_label(scores, ending)
    if ending.meaning is not None:
        return Meaning(ending.meaning, ending.evidence)
    if scores.shape[1] == 1:
        return _of_single_score(scores[:, 0], ending, usual_signs)
    if needs_probability and _within_0_and_1(scores):
        if ending.plain_function:
            return _by_convention("probability", "lie within 0 and 1")
        _ask("its outputs all lie within 0 and 1, so they may not be logits")
    return Meaning("logit", "by default")


def _of_single_score(
    values: npt.NDArray[Any], ending: Ending, usual_signs: Collection[int]
) -> Meaning:
    """Return the meaning of one score for each row, where the structure gives none."""
    if values.dtype.kind != "f":
        return Meaning("label", "they are integers or Booleans")
    if ending.cut:
        _ask("its output is one column cut from wider scores, which means nothing by itself")
    distinct, is_whole = set(np.unique(values)[:3].tolist()), (values == values.round()).all()
    if distinct == {0, 1} or (ending.plain_function and distinct <= {0, 1}):
        return Meaning("label", "they are 0 or 1")  # every reading agrees on those two
    if ending.plain_function and is_whole and values.min() >= 0:
        return _by_convention("label", "are whole and not negative")
    if _within_0_and_1(values):
        if ending.plain_function:
            return _by_convention("probability", "lie within 0 and 1")
        _ask("its outputs all lie within 0 and 1, so they may not be logits")
    has_one_sign = values.min() >= 0 or values.max() <= 0
    if has_one_sign and (1 if values.min() >= 0 else -1) not in usual_signs:
        span = f"from {values.min():.4g} to {values.max():.4g}"
        _ask(f"its outputs run {span}, and logits would lie on both sides of 0")
    if is_whole and distinct != {-1, 1} and not ending.weighted_sum:
        if ending.plain_function:
            return _by_convention("logit", "lie on both sides of 0")
        _ask("its outputs are all whole numbers, so they may be labels and not logits")
    return Meaning("logit", "by default")


def _require_one_label(scores: npt.NDArray[Any], ending: Ending) -> None:
    """Ask if the columns look like separate yes-or-no answers, and not like rival classes."""
    if not _within_0_and_1(scores) or np.allclose(scores.sum(axis=1), 1, atol=1e-2):
        return
    is_binary = np.isin(scores, (0, 1)).all()
    if is_binary or ((scores > 0.5).sum(axis=1) == 1).mean() < _ONE_WINNER_SHARE:
        raise ModelError(
            f"the model's {scores.shape[1]} outputs do not add up to 1, so it seems to give "
            "several labels per row, and rulescope reads one; if the largest is meant to win, "
            f"say so with --scores {ending.meaning or 'probability'}"
        )


def _within_0_and_1(values: npt.NDArray[Any]) -> bool:
    return bool(((values >= 0) & (values <= 1)).all())


def _by_convention(kind: Scores, finding: str) -> Meaning:
    warn(
        f"the function's values {finding}, so each is read as a {kind}; say so with scores={kind!r}"
    )
    return Meaning(kind, f"the function's values {finding}")


def _ask(finding: str) -> NoReturn:
    raise ModelError(
        f"the model does not say what its output is, and {finding}; "
        "say what it is with --scores probability, logit, label or value"
    )
