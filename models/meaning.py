"""Settles what a model's scores are: by the user's word, by its structure, or by default.

Values never pick a meaning. They can only speak against the default, and then the user is asked.
A function has no structure, and so no default for its floats.
"""

from collections.abc import Collection
from typing import Any, NamedTuple, NoReturn

import numpy as np
import numpy.typing as npt
import pandas as pd

from ..core.choices import Scores
from ..core.errors import ModelError
from ..core.figures import counted
from .runner import Ending, code_of

_ONE_WINNER_SHARE = 0.9  # one-against-the-rest models have two winners, or none, near a boundary
BY_DEFAULT = "by default"
_CLASS_NUMBERS = range(-1, 10)
_MANY_VALUES = 20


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
    if ending.opaque and scores.dtype.kind == "f" and not _are_flags(scores):
        _ask("it returns floats, which may be amounts")
    if scores.shape[1] == 1:
        return _of_single_score(scores[:, 0], ending, usual_signs)
    if needs_probability and _within_0_and_1(scores):
        _ask("its outputs all lie within 0 and 1, so they may not be logits")
    if ending.opaque and not _are_flags(scores):
        _ask("it returns several numbers for each row, which may be amounts")
    return Meaning("logit", BY_DEFAULT)


def require_class_numbers(labels: npt.NDArray[Any]) -> None:
    """Ask if numbers that nothing declares to be classes are other than the usual small ones."""
    if labels.dtype.kind in "iuf" and not np.isin(labels, _CLASS_NUMBERS).all():
        span = f"from {labels.min():g} to {labels.max():g}"
        _ask(f"it returns whole numbers {span}, which may be amounts")


def require_classes_in(target: "pd.Series[Any]", classes: int, *, is_default: bool) -> None:
    """Ask if the column of true answers does not fit the classes that the model is taken to give.

    One value too many speaks against a default. Against more evidence it takes a fraction, or many.
    """
    values = target.dropna().unique().tolist()
    numbers = np.array([code_of(value) for value in values])
    has_fractions = bool((numbers[np.isfinite(numbers)] % 1 > 0).any())
    has_many = len(values) > max(_MANY_VALUES, 2 * classes)
    is_numeric = np.isfinite(numbers).sum() > classes
    if (is_numeric and (is_default or has_fractions or has_many)) or (is_default and has_many):
        found = f"{counted(len(values), 'different value')} where it would have {classes} classes"
        _ask(f"the target {target.name!r} holds {found}, so it may be a regressor")
    if (
        is_default
        and classes > 2
        and len(target) > _MANY_VALUES * classes
        and set(numbers) == {0, 1}
    ):
        _ask(f"{target.name!r} is a flag, so its {classes} outputs may be several labels per row")


def require_no_estimate_of(column: "pd.Series[Any]", scores: npt.NDArray[Any]) -> None:
    """Ask if the scores explain most of a column of amounts, in that column's own units."""
    if column.nunique() > 2:
        errors = ((column.to_numpy()[:, None] - scores) ** 2)[column.notna().to_numpy()]
        if errors.mean(axis=0).min() < column.var(ddof=0) / 2:
            _ask(f"its outputs are close to the column {column.name!r}, so it may be a regressor")


def _of_single_score(
    values: npt.NDArray[Any], ending: Ending, usual_signs: Collection[int]
) -> Meaning:
    """Return the meaning of one score for each row, where the structure gives none."""
    if values.dtype.kind != "f":
        return Meaning("label", "they are integers or Booleans")
    if ending.cut:
        _ask("its output is one column cut from wider scores, which means nothing by itself")
    distinct, is_whole = set(np.unique(values)[:3].tolist()), (values == values.round()).all()
    if distinct == {0, 1} or (ending.opaque and distinct <= {0, 1}):
        return Meaning("label", "they are 0 or 1")  # every reading agrees on those two
    if _within_0_and_1(values):
        _ask("its outputs all lie within 0 and 1, so they may not be logits")
    has_one_sign = values.min() >= 0 or values.max() <= 0
    if has_one_sign and (1 if values.min() >= 0 else -1) not in usual_signs:
        span = f"from {values.min():.4g} to {values.max():.4g}"
        _ask(f"its outputs run {span}, and logits would lie on both sides of 0")
    if is_whole and distinct != {-1, 1} and not ending.weighted_sum:
        _ask("its outputs are all whole numbers, so they may be labels and not logits")
    return Meaning("logit", BY_DEFAULT)


def _require_one_label(scores: npt.NDArray[Any], ending: Ending) -> None:
    """Ask if the columns look like separate yes-or-no answers, and not like rival classes."""
    if not _within_0_and_1(scores) or np.allclose(scores.sum(axis=1), 1, atol=1e-2):
        return
    if _are_flags(scores) or ((scores > 0.5).sum(axis=1) == 1).mean() < _ONE_WINNER_SHARE:
        raise ModelError(
            f"the model's {scores.shape[1]} outputs do not add up to 1, so it seems to give "
            "several labels per row, and rulescope reads one; if the largest is meant to win, "
            f"say so with --scores {ending.meaning or 'probability'}"
        )


def _within_0_and_1(values: npt.NDArray[Any]) -> bool:
    return bool(((values >= 0) & (values <= 1)).all())


def _are_flags(values: npt.NDArray[Any]) -> bool:
    return bool(np.isin(values, (0, 1)).all())


def _ask(finding: str) -> NoReturn:
    raise ModelError(
        f"the model does not say what its output is, and {finding}; "
        "say what it is with --scores probability, logit, label or value"
    )
