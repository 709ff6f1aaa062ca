"""The inputs that rules are measured on, each with the model's answer and perhaps a true label."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ..core import limits
from ..core.arrays import Answers, Indices
from ..core.effort import Effort
from ..core.errors import DataError, listing, warn
from ..core.figures import counted, wilson_interval
from ..core.streams import Stream
from ..logic.box import Box
from ..logic.features import Label
from ..logic.spelling import FALSE_WORDS, TRUE_WORDS
from ..models.model import Model
from ..models.points import all_points, frame_of, random_points, sample_of

_BOOLEAN_SAMPLE, _BOX_SAMPLE = 100_000, 20_000
_MOST_BOOLEAN_CELLS = 20_000_000
NO_LABEL = -2
OTHER_LABEL = -3


@dataclass(frozen=True)
class Rows:
    """Holds a table's rows as a typed frame of the model's inputs, and any true labels."""

    name: str
    frame: pd.DataFrame
    labels: "pd.Series[Any] | None"


@dataclass(frozen=True)
class AnsweredRows:
    """Holds inputs, the model's answer to each, and words that name them.

    If `is_everything` they are all possible inputs, so a share of them has no sampling error.
    A `caveat` is a note that must stand beside any figure on them.
    """

    description: str
    frame: pd.DataFrame
    answers: Answers
    labels: "pd.Series[Any] | None" = None
    is_everything: bool = False
    caveat: str | None = None

    @classmethod
    def of_table(cls, rows: Rows, model: Model, description: str | None = None) -> Self:
        """Run the model on a table's rows."""
        description = description or f"{counted(len(rows.frame), 'row')} of {rows.name}"
        return cls(description, rows.frame, model.answers(rows.frame), rows.labels)

    @classmethod
    def of_boolean_inputs(cls, model: Model, effort: Effort) -> Self:
        """Run the model on every input or, if there are too many, on a sample no search shares."""
        width = len(model.features)
        if is_everything := width <= limits.ENUMERATED_INPUTS:
            points, description = all_points(width), f"all {1 << width:,} inputs"
        else:
            count = min(_BOOLEAN_SAMPLE, _MOST_BOOLEAN_CELLS // width)
            points = random_points(count, width, Stream.BOOLEAN_MEASURING.rng(effort.seed))
            description = f"{count:,} inputs drawn evenly at random"
        answers = model.predict_points(points, effort)
        return cls(description, frame_of(points, model.features), answers, None, is_everything)

    @classmethod
    def of_box(cls, model: Model, seed: int) -> Self:
        """Run the model on a uniform sample of its features' ranges."""
        frame = sample_of(model.features, _BOX_SAMPLE, seed)
        return cls(f"{_BOX_SAMPLE:,} inputs drawn evenly from the box", frame, model.answers(frame))

    def __len__(self) -> int:
        return len(self.answers)

    def part(self, rows: Indices, description: str) -> "AnsweredRows":
        """Return the rows at these positions."""
        labels = None if self.labels is None else self.labels.iloc[rows]
        return AnsweredRows(
            description, self.frame.iloc[rows], self.answers[rows], labels, caveat=self.caveat
        )

    def inside(self, box: Box) -> "AnsweredRows":
        """Return the rows that lie in the box, and warn of the others."""
        rows = np.flatnonzero(box.holds(self.frame.to_numpy(np.float64)))
        if not len(rows):
            raise DataError("no row lies in the box; leave out --data to sample the box itself")
        if not (outside := len(self) - len(rows)):
            return self.part(rows, self.description)
        warn(f"left out {outside:,} of {len(self):,} rows, which have gaps or lie outside the box")
        return self.part(rows, f"{self.description} within the box")

    def interval(self, hits: int) -> tuple[float, float]:
        """Return the 95% interval of the share `hits` out of these rows."""
        share = hits / len(self)
        return (share, share) if self.is_everything else wilson_interval(hits, len(self))


def notes_on(model: Model, answers: Answers) -> tuple[str, ...]:
    """Return the line on how the model was read, and warn if its answers are all the same."""
    is_number = model.target.is_number
    if (answers != answers[0]).any() or (answers[0] < 0 and not is_number):
        return (model.how_read(),)
    label = float(answers[0]) if is_number else model.target.classes[answers[0]]
    finding = f"model gives {label!r} for every row, so agreeing with it shows nothing"
    warn(f"the {finding}; check --scores and --threshold")
    return model.how_read(), f"The {finding}."


def label_positions(labels: "pd.Series[Any]", classes: Sequence[Label]) -> Indices:
    """Return each label's position among the classes, NO_LABEL if it is missing, or OTHER_LABEL.

    A label that is no class as it stands may still be one in another spelling, as `Yes` is 1.
    """
    exact = {str(label): at for at, label in enumerate(classes)}
    loose = {_normalised(label): at for at, label in enumerate(classes)}
    found = [exact.get(v, loose.get(_normalised(v), OTHER_LABEL)) for v in labels.cat.categories]
    return np.array([*found, NO_LABEL], np.intp)[labels.cat.codes]


def labels_for_accuracy(
    labels: "pd.Series[Any] | None", classes: Sequence[Label]
) -> Indices | None:
    """Return the `label_positions`, or None if there are no labels or none of them is a class."""
    if labels is None:
        return None
    if ((truth := label_positions(labels, classes)) >= 0).any():
        return truth
    warn(
        f"no accuracy is given, since the labels ({listing(labels.cat.categories)}) are not the "
        f"model's classes ({listing(classes)}); name those with --classes"
    )
    return None


def _normalised(label: Label) -> str:
    word = re.sub(r"(?<=\d)[.,]0+$", "", str(label).strip().casefold())
    return "1" if word in TRUE_WORDS else "0" if word in FALSE_WORDS else word
