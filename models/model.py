"""A user's model as rulescope sees it: features in, classes out, and perhaps a graph."""

import hashlib
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import numpy.typing as npt
import pandas as pd

from ..core.arrays import Answers, Array, Indices
from ..core.choices import Scores
from ..core.effort import Effort
from ..core.errors import ModelError, listing
from ..logic.features import Feature, Target
from ..logic.frames import spell_value
from .decision import Value, probabilities_of, probability_symbol, scores_of
from .graph import Graph
from .interpretation import interpret
from .options import ModelOptions
from .points import Points, frame_of, in_parts
from .probes import probe_rows, rows_at_cuts, with_both_signs
from .runner import Outputs, Runner
from .symbolic.checking import Evaluation
from .symbolic.deciding import graph_of, graph_with
from .symbolic.elements import Lookup, compared

GraphScores = Literal["classes", "raw", "probability", "logit"]

_BATCH_CELLS = 1 << 19
_FIRST_ROWS = 256
_SATURATED_LOGIT = -30


class Model:
    """Joins a runner with its features, its classes and the decision that makes its answers.

    `example` rows show the shape of its outputs, and may speak against their default meaning. If
    they are `made_up`, rows that give the other answer are looked for first. With `only_weights`
    the answers do not matter, so the user is not asked what they mean.
    """

    def __init__(
        self,
        runner: Runner,
        features: Sequence[Feature],
        example: pd.DataFrame,
        options: ModelOptions,
        *,
        target: str | None = None,
        made_up: bool = False,
        only_weights: bool = False,
    ) -> None:
        self.runner, self.features = runner, tuple(features)
        self._listener: Callable[[pd.DataFrame], None] | None = None
        signature, ending = runner.signature, runner.ending(example.iloc[:2])
        if only_weights and ending.meaning != "label":
            scale: Scores = "probability" if ending.meaning == "probability" else "logit"
            options = replace(options, scores=scale, threshold=None, positive=None)
        outputs = self.outputs(example.iloc[:_FIRST_ROWS])
        self.width = width = 0 if outputs.scores is None else outputs.scores.shape[1]
        if outputs.labels is not None:
            is_described = signature.classes is not None and options.threshold is None
        else:
            is_described = width == 1 and (options.scores or ending.meaning) not in (None, "label")
        if not is_described and len(example) > _FIRST_ROWS:
            outputs = self.outputs(example)
        is_unsettled = outputs.labels is None and not (options.scores or ending.meaning)
        usual_signs: tuple[int, ...] = ()
        if made_up and is_unsettled and width == 1:
            scores = with_both_signs(
                self._only_score, self.features, example, outputs.numbers[:, 0]
            )
            outputs = Outputs(None, scores[:, None])
            # A box is often chosen to show that a network never gives its second class there.
            usual_signs = (-1,) if ending.weighted_sum and scores.max() > _SATURATED_LOGIT else ()
        self.decision, classes, self._words, kind = interpret(
            outputs, ending, signature.classes, options, usual_signs=usual_signs
        )
        self.kind = kind or options.scores or ending.meaning
        name = target or signature.target
        if isinstance(self.decision, Value):
            self.target = Target.of_numbers("probability" if width > 1 else name or "value")
        else:
            self.target = Target(name or "class", classes)

    def require_classes(self, needed_by: str) -> None:
        """Raise ModelError if the model gives numbers. `needed_by` names the work."""
        if isinstance(self.decision, Value):
            raise self.decision.refusal(needed_by)

    @property
    def value_column(self) -> int:
        """The position among its scores of the number that a regressor gives."""
        assert isinstance(self.decision, Value)
        return self.decision.column

    def how_read(self, name: str = "The model") -> str:
        """Return one line that says what its output was taken to be, and how that decides."""
        return f"{name} is read {self._words}."

    def fingerprint(self) -> str | None:
        """Return the SHA-256 of the model as its framework saves it, if there is such a form."""
        content = self.runner.serialised()
        return None if content is None else hashlib.sha256(content).hexdigest()

    def reporting_to(self, listener: Callable[[pd.DataFrame], None]) -> Self:
        """Return the same model, which shows the listener each frame that it is to classify."""
        watched = copy(self)
        watched._listener = listener
        return watched

    def predict(self, frame: pd.DataFrame) -> Indices:
        """Return the position in `target.classes` of each row's class, or UNKNOWN_CLASS."""
        if self._listener:
            self._listener(frame)
        classes = [self.decision.classes(self._run(batch)) for batch in _batches(frame)]
        return np.concatenate([np.empty(0, np.intp), *classes])

    def answers(self, frame: pd.DataFrame) -> Answers:
        """Return each row's number if the model gives numbers, and else do as `predict`."""
        if not isinstance(self.decision, Value):
            return self.predict(frame)
        if self._listener:
            self._listener(frame)
        values = [self.decision.values(self._run(batch)) for batch in _batches(frame)]
        return np.concatenate([np.empty(0), *values])

    def predict_points(self, points: Points, effort: Effort) -> Answers:
        """Do as `answers` for a matrix of numbers, within the time limit."""
        answers = [np.empty(0, np.intp)]
        for part in in_parts(points):
            effort.check()
            answers.append(self.answers(frame_of(part, self.features)))
        return np.concatenate(answers)

    def probabilities(self, frame: pd.DataFrame) -> Array:
        """Return each row's probability of the second of two classes, or a regressor's value."""
        if isinstance(self.decision, Value):
            return self.decision.values(self.outputs(frame))
        return probabilities_of(self.outputs(frame), self.kind)

    def outputs(self, frame: pd.DataFrame) -> Outputs:
        """Return the labels and scores of a typed frame, which has at least one row."""
        parts = zip(*map(self._run, _batches(frame)), strict=True)
        return Outputs(*(None if each[0] is None else np.concatenate(each) for each in parts))

    def graph(self, features: Sequence[Feature], scores: GraphScores = "classes") -> Graph:
        """Return its graph over its own features, which here have the ranges of some domain.

        The graph has given the run-time's scores and classes on random points and corners of that
        domain, and on both sides of its trees' cuts. Raises UnreadableModel if it cannot be read,
        or does not give them.

        Its scores are one for each of the "classes", or the "raw" outputs. Or they are 0 and the
        second class's "probability", or 0 and a "logit" which that probability rises with.
        """
        reading = self.runner.read(features)
        builder, answer = reading.builder, None
        if scores == "classes":
            graph = graph_of(builder, answer := self.decision.symbol(reading))
        elif scores == "raw":
            outputs = scores_of(reading)
            graph = graph_with(builder, outputs, tuple(range(len(outputs))))
        elif isinstance(self.decision, Value):
            graph = graph_with(builder, [0.0, scores_of(reading)[self.decision.column]], (0, 1))
        elif scores == "probability":
            graph = graph_with(builder, [0.0, probability_symbol(reading, self.kind)], (0, 1))
        else:
            is_likely = compared(probability_symbol(reading, self.kind), 0.5, or_equal=False)
            graph = graph_of(builder, Lookup(is_likely.key, np.arange(2)))
        whole_numbers = self.runner.signature.whole_numbers
        rows = probe_rows(features, whole_numbers)
        if graph.forest is not None and graph.forest.tests:
            at_cuts = rows_at_cuts(graph.forest, features, rows, whole_numbers)
            rows = pd.concat([rows, at_cuts], ignore_index=True)
        evaluation = Evaluation(reading.builder, rows)
        for name, elements, values in reading.witness(rows):
            evaluation.require_same(name, elements, values)
        if answer is not None:
            evaluation.require_same_classes(answer, self.predict(rows))
        return graph

    def _only_score(self, frame: pd.DataFrame) -> npt.NDArray[Any]:
        return self._run(frame).numbers[:, 0]

    def _run(self, frame: pd.DataFrame) -> Outputs:
        # The scores are checked beside the labels, since a label can hide a NaN behind it.
        raw = self.runner.run(frame)
        return Outputs(*(None if each is None else _by_row(each, frame) for each in raw))


def _by_row(values: npt.NDArray[Any], frame: pd.DataFrame) -> npt.NDArray[Any]:
    """Return the values with a row for each row, and raise ModelError if one is NaN."""
    if values.ndim == 0 or len(values) != len(frame) or not values.size:
        shape = f"gave shape {values.shape} for {len(frame)} rows"
        raise ModelError(f"the model must answer each row, but {shape}")
    values = values.reshape(len(frame), -1)
    if not (undefined := np.asarray(pd.isna(values)).any(axis=1)).any():
        return values
    row = frame.iloc[int(undefined.argmax())]
    if row.isna().any():
        where = f"where {listing(row.index[row.isna()])} is missing; fill or drop such rows"
    else:
        cells = [f"{name} = {spell_value(value)}" for name, value in row.iloc[:6].items()]
        where = f"for the row {', '.join(cells)}{', ...' if len(row) > 6 else ''}"
    raise ModelError(f"the model returns NaN {where}")


def _batches(frame: pd.DataFrame) -> list[pd.DataFrame]:
    size = max(256, _BATCH_CELLS // max(1, frame.shape[1]))
    return [frame.iloc[start : start + size] for start in range(0, len(frame), size)]
