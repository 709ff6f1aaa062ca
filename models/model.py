"""The one face that every black box shows to the rest of rulescope."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np
import numpy.typing as npt
import pandas as pd

from ..core import limits
from ..core.errors import ModelError, listing
from ..logic.features import Feature, Label, Target
from ..logic.frames import spell_value
from .layers import Network, UnreadableLayer

Output = Literal["label", "logit", "probability"]
UNKNOWN_CLASS = -1
_BATCH_CELLS = 1 << 19


class Model(Protocol):
    @property
    def features(self) -> tuple[Feature, ...]: ...

    @property
    def target(self) -> Target: ...

    def predict(self, frame: pd.DataFrame) -> npt.NDArray[np.intp]:
        """For each row of a typed frame, the position of its class in `target.classes`.

        A model that does not list its classes may give UNKNOWN_CLASS for one that is new.
        """

    def layers(self, frame: pd.DataFrame) -> Network | None:
        """The weights, if it has any to show, once they have given its answers to these rows.

        Raises UnreadableLayer if they cannot be read.
        """


@dataclass(frozen=True)
class Signature:
    """What a model says about itself. None, or an absent key, is something that it does not say.

    `kinds` and `categories` are keyed by the position of the input. `output` tells how to read a
    single value per row; several are always scores, of which the largest wins.
    """

    names: tuple[str, ...] | None = None
    width: int | None = None
    likely_width: int | None = None
    kinds: Mapping[int, type[Feature]] = field(default_factory=dict)
    categories: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    numbers_only: bool = False
    classes: tuple[Label, ...] | None = None
    target: str | None = None
    output: Output | None = None


class Runner(Protocol):
    """One framework's way to run a model."""

    @property
    def signature(self) -> Signature: ...

    def run(self, frame: pd.DataFrame) -> npt.NDArray[Any]:
        """The raw answers to a typed frame whose columns are the inputs, in order."""

    def read_layers(self, frame: pd.DataFrame) -> Network | None:
        """The weights, checked against the run-time on these rows. None if it has none to show.

        Raises UnreadableLayer for a layer that is not dense.
        """


class BlackBox:
    """A runner with features and classes. What it does not declare is read off `example` rows."""

    def __init__(
        self,
        runner: Runner,
        features: Sequence[Feature],
        example: pd.DataFrame,
        *,
        target: str | None = None,
        class_names: Sequence[Label] | None = None,
        argmin: bool = False,
    ) -> None:
        self.runner, self._argmin = runner, argmin
        self.features = tuple(features)
        signature = runner.signature
        described = signature.classes is not None or signature.output in ("logit", "probability")
        answers = self._answers(example.iloc[:1] if described else example)
        self.output = runner.signature.output or _output_of(answers)  # a first run may settle it
        if argmin and answers.shape[1] == 1:
            raise ModelError("--argmin needs a model that gives a score for each class")
        if answers.shape[1] > 1 or self.output != "label":
            self._labels: tuple[Label, ...] = tuple(range(max(2, answers.shape[1])))
        else:
            self._labels = signature.classes or _labels_among(answers[:, 0], class_names)
        if len(self._labels) > limits.CLASSES:
            raise ModelError(
                f"the model gives {len(self._labels):,} classes, above the limit of "
                f"{limits.CLASSES:,}; rulescope reads classifiers, not regressors"
            )
        classes = _named(self._labels, class_names)
        self.target = Target(target or signature.target or "class", classes)

    def predict(self, frame: pd.DataFrame) -> npt.NDArray[np.intp]:
        if not len(frame):
            return np.empty(0, np.intp)
        return np.concatenate([self._classes(self._answers(batch)) for batch in _batches(frame)])

    def layers(self, frame: pd.DataFrame) -> Network | None:
        if (network := self.runner.read_layers(frame)) is None:
            return None
        network = network.negated() if self._argmin else network
        scores = network.scores(frame.to_numpy(np.float64))
        if scores.shape[1] == len(self.target.classes):
            given = scores[np.arange(len(frame)), self.predict(frame)]
            if (scores.max(axis=1) - given <= 1e-3 * max(1, np.abs(scores).max())).all():
                return network
        raise UnreadableLayer("the layers as read do not give the model's own classes")

    def _classes(self, answers: npt.NDArray[Any]) -> npt.NDArray[np.intp]:
        if answers.shape[1] > 1:
            return np.asarray(answers.argmin(axis=1) if self._argmin else answers.argmax(axis=1))
        if self.output != "label":
            return np.asarray(answers[:, 0] > (0 if self.output == "logit" else 0.5), np.intp)
        codes, values = pd.factorize(answers[:, 0])
        position = {label: index for index, label in enumerate(self._labels)}
        return np.array([position.get(as_label(v), UNKNOWN_CLASS) for v in values], np.intp)[codes]

    def _answers(self, frame: pd.DataFrame) -> npt.NDArray[Any]:
        """One row of answers per row, none of them NaN."""
        answers = []
        for batch in _batches(frame):
            raw = self.runner.run(batch)
            if raw.ndim == 0 or len(raw) != len(batch) or not raw.size:
                raise ModelError(
                    f"the model must answer each row, but gave shape {raw.shape} "
                    f"for {len(batch)} rows"
                )
            answers.append(raw.reshape(len(batch), -1))
            require_defined(answers[-1], batch)
        return np.concatenate(answers)


def require_defined(answers: npt.NDArray[Any], frame: pd.DataFrame) -> None:
    undefined = np.asarray(pd.isna(answers)).reshape(len(frame), -1).any(axis=1)
    if not undefined.any():
        return
    row = frame.iloc[int(undefined.argmax())]
    if row.isna().any():
        where = f"where {listing(row.index[row.isna()])} is missing; fill or drop such rows"
    else:
        cells = [f"{name} = {spell_value(value)}" for name, value in row.iloc[:6].items()]
        where = f"for the row {', '.join(cells)}{', ...' if len(row) > 6 else ''}"
    raise ModelError(f"the model returns NaN {where}")


def as_label(value: Any) -> Label:
    """False and true are the classes 0 and 1, and a whole float is its integer."""
    whole_float = isinstance(value, float | np.floating) and value.is_integer()
    if whole_float or isinstance(value, int | np.integer | np.bool_):
        return int(value)
    return spell_value(value)


def _batches(frame: pd.DataFrame) -> list[pd.DataFrame]:
    size = max(256, _BATCH_CELLS // max(1, frame.shape[1]))
    return [frame.iloc[start : start + size] for start in range(0, len(frame), size)]


def _output_of(answers: npt.NDArray[Any]) -> Output:
    if answers.dtype.kind != "f" or ((answers >= 0) & (answers == answers.round())).all():
        return "label"
    return "probability" if ((answers >= 0) & (answers <= 1)).all() else "logit"


def _labels_among(answers: npt.NDArray[Any], names: Sequence[Label] | None) -> tuple[Label, ...]:
    seen = {as_label(value) for value in pd.unique(answers)}
    if names is not None and seen <= set(names):
        return tuple(names)
    if seen <= set(positions := range(len(names) if names else 2)):
        return tuple(positions)
    return tuple(sorted(seen, key=lambda label: (isinstance(label, str), label)))


def _named(labels: tuple[Label, ...], names: Sequence[Label] | None) -> tuple[Label, ...]:
    if names is None:
        return labels
    if any(isinstance(label, str) for label in labels):
        if set(names) == set(labels):
            return labels
        raise ModelError(f"the model names its classes itself: {listing(labels)}")
    if len(names) != len(labels):
        raise ModelError(
            f"the model has {len(labels)} classes, but {len(names)} names are given: "
            f"{listing(names)}"
        )
    return tuple(names)
