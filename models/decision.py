"""The ways to turn a model's outputs into its answers, on numbers and on symbols alike."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd
from scipy.special import expit

from ..core import limits
from ..core.arrays import Array, Indices
from ..core.choices import Scores
from ..core.errors import ModelError
from ..logic.features import Label
from .curves import SIGMOID
from .graph import NoWeights, UnreadableModel
from .runner import Outputs, as_label
from .symbolic.checking import Reading
from .symbolic.elements import Element, Lookup, compared, largest
from .symbolic.levels import own_comparison

UNKNOWN_CLASS = -1
_PROBABILITY_SLACK = 1e-4  # float32 sums of votes may pass 1 by a little


@dataclass(frozen=True)
class Largest:
    """Gives the class with the largest score, or with the least, and the first of equal ones."""

    least: bool = False

    def classes(self, outputs: Outputs) -> Indices:
        """Return the position of each row's class."""
        return np.asarray((np.argmin if self.least else np.argmax)(outputs.numbers, axis=1))

    def symbol(self, reading: Reading) -> Lookup:
        """Return the symbol for the position of the class."""
        sign = -1 if self.least else 1
        return largest([reading.builder.weighted_sum((sign, each)) for each in scores_of(reading)])


@dataclass(frozen=True)
class Threshold:
    """Gives the class `positive` of two where `scores @ weights + offset` passes `cutoff`.

    With `or_equal` it need only reach it. Scores that are `probabilities` must lie within 0 and 1.
    If the cutoff is a logit, `probability` is the threshold that it was computed from.
    """

    weights: tuple[int, ...]
    cutoff: float
    offset: int = 0
    positive: int = 1
    or_equal: bool = True
    probabilities: bool = False
    probability: float | None = None

    def classes(self, outputs: Outputs) -> Indices:
        """Return the position of each row's class."""
        scores = outputs.numbers
        if self.probabilities:
            require_probabilities(scores)
        scores = scores if scores.dtype.kind == "f" else scores.astype(np.float64)
        # In the scores' own precision, so that a float32 probability of 0.7 reaches 0.7.
        level = sum((w * scores[:, at] for at, w in enumerate(self.weights) if w), self.offset)
        passes = level >= self.cutoff if self.or_equal else level > self.cutoff
        return np.where(passes, self.positive, 1 - self.positive)

    def symbol(self, reading: Reading) -> Lookup:
        """Return the symbol for the position of the class."""
        terms = [term for term in zip(self.weights, scores_of(reading), strict=True) if term[0]]
        is_one_score = [weight for weight, _ in terms] == [1] and not self.offset
        own = is_one_score and own_comparison(terms[0][1], self.cutoff, or_equal=self.or_equal)
        level = reading.builder.weighted_sum(*terms, (self.offset, 1))
        passes = own or compared(level, self.cutoff, or_equal=self.or_equal)
        return Lookup(passes.key, np.where(passes.values, self.positive, 1 - self.positive))


@dataclass(frozen=True)
class OwnLabel:
    """Gives the model's own label, or its only score where that is a label.

    A model that does not list its classes gets UNKNOWN_CLASS for a label that is not in `labels`.
    """

    labels: tuple[Label, ...]

    def classes(self, outputs: Outputs) -> Indices:
        """Return the position of each row's class."""
        return self._positions(labels_in(outputs))

    def symbol(self, reading: Reading) -> Lookup:
        """Return the symbol for the position of the class."""
        if isinstance(label := reading.label, UnreadableModel):
            raise label
        if not isinstance(label, Lookup):
            raise NoWeights("its label is not picked by its scores; see --scores")
        return Lookup(label.key, self._positions(label.values))

    def _positions(self, labels: npt.NDArray[Any]) -> Indices:
        codes, values = pd.factorize(labels)
        position = {label: at for at, label in enumerate(self.labels)}
        return np.array([position.get(as_label(v), UNKNOWN_CLASS) for v in values], np.intp)[codes]


@dataclass(frozen=True)
class Value:
    """Gives no class, but the score in one column: a regressor's value, or a probability."""

    column: int
    evidence: str

    def values(self, outputs: Outputs) -> Array:
        """Return each row's number."""
        values = outputs.numbers[:, self.column].astype(np.float64)
        if (is_huge := abs(values) > limits.LARGEST_VALUE).any():
            most = f"{limits.LARGEST_VALUE:g}"
            raise ModelError(f"the model gives {values[is_huge][0]:g}, beyond the limit of {most}")
        return values

    def classes(self, outputs: Outputs) -> Indices:
        raise self.refusal()

    def symbol(self, reading: Reading) -> Lookup:
        raise self.refusal()

    def refusal(self, needed_by: str = "this") -> ModelError:
        """Return the error for work that needs classes."""
        return ModelError(
            f"the model is a regressor ({self.evidence}), and {needed_by} needs classes; "
            "--scores value --threshold X asks where its value is at least X"
        )


Decision = Largest | Threshold | OwnLabel | Value


def leads_in(outputs: Outputs, decision: Decision) -> Array:
    """Return how far each row's scores are from giving another class, or inf if they do not say."""
    if outputs.scores is None:
        return np.full(len(labels_in(outputs)), np.inf)
    scores = outputs.scores.astype(np.float64)
    if isinstance(decision, Threshold):
        leads = abs(scores @ decision.weights + decision.offset - decision.cutoff)
    elif scores.shape[1] > 1:
        is_least = isinstance(decision, Largest) and decision.least
        leads = np.diff(np.sort(-scores if is_least else scores)[:, -2:])[:, 0]
    else:
        leads = np.full(len(scores), np.inf)
    return np.asarray(np.nan_to_num(leads, nan=np.inf, posinf=np.inf))


def labels_in(outputs: Outputs) -> npt.NDArray[Any]:
    """Return each row's one label. A score serves as a label only if it is a whole number."""
    labels = outputs.numbers if outputs.labels is None else outputs.labels
    if labels.shape[1] > 1:
        raise ModelError("the model gives several labels per row; rulescope reads one")
    is_score = outputs.labels is None and labels.dtype.kind == "f"
    if is_score and (is_fraction := labels != labels.round()).any():
        raise ModelError(
            f"the model gives {labels[is_fraction][0]:.6g}, which is no label; "
            "say what its output is with --scores"
        )
    return labels[:, 0]


def require_probabilities(scores: npt.NDArray[Any]) -> None:
    """Raise ModelError if a score lies outside 0 and 1."""
    if (is_outside := abs(scores - 0.5) > 0.5 + _PROBABILITY_SLACK).any():
        raise ModelError(
            f"the model gives {scores[is_outside][0]:.6g}, which is no probability; "
            "say what its output is with --scores"
        )


def probabilities_of(outputs: Outputs, kind: Scores | None) -> Array:
    """Return the second class's probability from scores of this kind, or a regressor's value."""
    scores = outputs.numbers.astype(np.float64)
    if kind == "logit":
        return np.asarray(expit(scores[:, -1] - scores[:, :-1].sum(axis=1)))
    if kind not in ("probability", "value"):
        raise ModelError("--tolerance needs probabilities, and the model gives none; see --scores")
    return scores[:, -1]


def probability_symbol(reading: Reading, kind: Scores | None) -> Element:
    """Return the symbol for what `probabilities_of` gives."""
    *first, last = scores_of(reading)
    if kind != "logit":
        return last
    margin = reading.builder.weighted_sum((1, last), *((-1, score) for score in first))
    return reading.builder.activate([margin], SIGMOID)[0]


def scores_of(reading: Reading) -> list[Element]:
    """Return the symbols of a model's scores, or raise why they cannot be read."""
    if isinstance(reading.scores, UnreadableModel):
        raise reading.scores
    return list(reading.scores)
