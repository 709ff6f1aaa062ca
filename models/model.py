"""A user's model as rulescope sees it: features in, classes out, and perhaps a graph."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import numpy.typing as npt
import pandas as pd

from ..core.arrays import Answers, Array, Indices
from ..core.choices import Scores
from ..core.effort import Effort, heed_time
from ..core.errors import ModelError, OptionError, RulescopeError, listing
from ..core.garbage import collector_paused
from ..logic.features import Feature, Target, default_names, is_whole
from ..logic.frames import spell_value
from ..logic.rules import Rules
from .consistency import Reply, are_same, differing, repeated_reply, require_rows_apart
from .decision import Threshold, Value, leads_in, probabilities_of, probability_symbol, scores_of
from .gaps import other_gaps, told_apart
from .graph import Graph
from .interpretation import interpret, threshold_for
from .matrices import entries_of
from .meaning import BY_DEFAULT
from .options import ModelOptions
from .points import Points, frame_of, in_parts
from .probes import probe_rows, rows_at_cuts, rows_within, with_both_signs
from .runner import Outputs, Runner
from .symbolic.checking import Evaluation, Reading
from .symbolic.deciding import graph_of, graph_with
from .symbolic.elements import Lookup, compared

GraphScores = Literal["classes", "raw", "probability", "logit"]

_BATCH_CELLS = 1 << 19
_FIRST_ROWS = 256
_SATURATED_LOGIT = -30
_ROWS_FOR_GRAPHS = 2_000
_CHECKED_PRODUCTS, _LEAST_CHECKED_ROWS = 50_000_000, 32  # a large network is checked on fewer rows
_NAMED_INPUTS = 50


class Model:
    """Joins a runner with its features, its classes and the decision that makes its answers.

    `example` rows show the shape of its outputs, and may speak against their default meaning. If
    they are `made_up`, rows that give the other answer are looked for first. With `only_weights`
    the answers do not matter, so the user is not asked what they mean. A model that answers at
    random is refused, and so is one that answers the user's `untouched` form of the rows otherwise.
    """

    def __init__(
        self,
        runner: Runner,
        features: Sequence[Feature],
        example: pd.DataFrame,
        options: ModelOptions,
        *,
        target: str | None = None,
        untouched: pd.DataFrame | None = None,
        made_up: bool = False,
        only_weights: bool = False,
    ) -> None:
        self.runner, self.features = runner, tuple(features)
        self._graphs: dict[tuple[tuple[Feature, ...], GraphScores], Graph] = {}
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
        self.decision, classes, self._words, kind, evidence = interpret(
            outputs, ending, signature.classes, options, usual_signs=usual_signs
        )
        self.kind = kind or options.scores or ending.meaning
        self.is_by_default = evidence == BY_DEFAULT
        name = target or signature.target
        if isinstance(self.decision, Value):
            self.target = Target.of_numbers("probability" if width > 1 else name or "value")
        else:
            self.target = Target(name or "class", classes)
        self._own_rows = example.iloc[:0] if made_up else _spread(example, _ROWS_FOR_GRAPHS)
        self.require_own_answers(example, untouched)
        if not (runner.has_dear_calls or runner.is_row_by_row or made_up):
            self._require_repeatable_elsewhere(example.iloc[:_FIRST_ROWS])

    def _require_repeatable_elsewhere(self, example: pd.DataFrame) -> None:
        """Ask on made-up rows too, since chance may act only where the user has none."""
        whole = [
            at
            for at, (_, column) in enumerate(example.items())
            if column.dtype.kind == "f" and not (column % 1 > 0).any()
        ]
        probes = _spread(probe_rows(self.features, whole), _ROWS_FOR_GRAPHS)
        try:
            self._ask(probes)
        except RulescopeError:  # work that needs such rows will say why they fail
            return
        self.require_repeatable(probes)

    def require_repeatable(self, frame: pd.DataFrame) -> None:
        """Raise ModelError if the model answers a row of a typed frame in more than one way."""
        for batch in () if self.runner.is_row_by_row else _batches(frame):
            repeated_reply(self._ask, batch, len(frame), in_one_call=self.runner.has_dear_calls)

    def require_own_answers(self, frame: pd.DataFrame, untouched: pd.DataFrame | None) -> None:
        """Do as `require_repeatable`, and also ask for a part and for the `untouched` values."""
        start, runner = 0, self.runner
        for batch in _batches(frame):
            reply = None
            if not runner.is_row_by_row:
                reply = repeated_reply(
                    self._ask, batch, len(frame), in_one_call=runner.has_dear_calls
                )
                if not start:
                    require_rows_apart(self._ask, batch, len(frame), reply)
            rows = None if untouched is None else untouched.iloc[start : start + len(batch)]
            is_other = rows is not None and not runner.gets(batch, rows)
            if rows is not None and is_other and (own := self._own_reply(rows, batch)):
                if reply is None or differing(reply, own).any():
                    reply = self._ask(batch)  # a batch of another size may break ties otherwise
                if (wrong := differing(reply, own)).any():
                    raise ModelError(
                        f"the model answers row {start + wrong.argmax() + 1} differently as it "
                        "stands and as rulescope reads it; give each column values of one type "
                        "and one spelling, and let the model use only a row's columns"
                    )
            start += len(batch)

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
        """Return one line on what its output was taken to be, and on any order of its inputs."""
        signature, names = self.runner.signature, tuple(f.name for f in self.features)
        line = f"{name} is read {self._words}."
        if (
            signature.names
            or signature.any_names
            or names in (default_names(len(names)), names[:1])
        ):
            return line
        order = listing(names, _NAMED_INPUTS)
        return f"{line} Its inputs have no names, and are taken to be in this order: {order}."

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
        return np.concatenate(
            [np.empty(0, np.intp), *map(self.decision.classes, self._runs(frame))]
        )

    def predict_with_leads(self, frame: pd.DataFrame) -> tuple[Indices, Array]:
        """Do as `predict`, and also return by how much the scores favour each row's class."""
        found = [
            (self.decision.classes(each), leads_in(each, self.decision))
            for each in self._runs(frame)
        ]
        classes, leads = zip((np.empty(0, np.intp), np.empty(0)), *found, strict=True)
        return np.concatenate(classes), np.concatenate(leads)

    def _runs(self, frame: pd.DataFrame) -> Iterator[Outputs]:
        if self._listener:
            self._listener(frame)
        return map(self._run, _batches(frame))

    def answers(self, frame: pd.DataFrame) -> Answers:
        """Return each row's number if the model gives numbers, and else do as `predict`."""
        if not isinstance(self.decision, Value):
            return self.predict(frame)
        return np.concatenate([np.empty(0), *map(self.decision.values, self._runs(frame))])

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

    def surer_of(self, position: int, margin: float) -> Self:
        """Return the model that gives one of two classes only with this much more probability."""
        if len(self.target.classes) != 2 or self.kind not in ("probability", "logit"):
            raise OptionError("--margin is for a model that gives the probability of two classes")
        usual, own = 0.5, self.decision
        if isinstance(own, Threshold) and (own.probabilities or own.probability):
            usual = own.probability or own.cutoff
            usual = usual if own.positive == position else 1 - usual
        if not (needed := round(usual + margin, 12)) < 1:
            raise OptionError(f"--margin {margin:g} asks for a probability of {needed:g}")
        surer = copy(self)
        surer.decision, surer._graphs = threshold_for(self.width, self.kind, needed, position), {}
        return surer

    def graph(self, features: Sequence[Feature], scores: GraphScores = "classes") -> Graph:
        """Return its graph over its own features, which here have the ranges of some domain.

        The graph has given the run-time's scores and classes on random points and corners of that
        domain, on the user's rows in it, and on both sides of its trees' cuts. Raises
        UnreadableModel if it cannot be read, or does not give them.

        Its scores are one for each of the "classes", or the "raw" outputs. Or they are 0 and the
        second class's "probability", or 0 and a "logit" which that probability rises with.
        """
        if (key := (tuple(features), scores)) not in self._graphs:
            self._graphs[key] = self._checked_graph(features, scores)
        return self._graphs[key]

    @collector_paused()
    def _checked_graph(self, features: Sequence[Feature], scores: GraphScores) -> Graph:
        graph, reading, answer = self._read(self.runner, features, scores)
        kinds = self.runner.gap_kinds
        for name in (f.name for f in features if f.or_missing):
            for gaps in other_gaps(kinds, [name] if kinds.get(name) else []):
                other, *_ = self._read(self.runner.with_gaps(gaps), features, scores)
                if not _are_equal(graph, other):
                    raise told_apart(kinds, gaps)
        whole_numbers = {at for at, feature in enumerate(features) if is_whole(feature)}
        whole_numbers.update(self.runner.signature.whole_numbers)
        most = max(_LEAST_CHECKED_ROWS, _CHECKED_PRODUCTS // max(1, graph.products_of_a_row))
        rows = probe_rows(features, whole_numbers, most)
        if graph.forest is not None and graph.forest.tests:
            at_cuts = rows_at_cuts(graph.forest, features, rows, whole_numbers)
            rows = pd.concat([rows, at_cuts], ignore_index=True)
        rows = pd.concat(
            [rows, _spread(rows_within(self._own_rows, features), most)], ignore_index=True
        )
        evaluation = Evaluation(reading.builder, rows)
        for name, elements, values in reading.witness(rows):
            evaluation.require_same(name, elements, values)
        if answer is not None:
            evaluation.require_same_classes(answer, self.predict(rows))
        return graph

    def _read(
        self, runner: Runner, features: Sequence[Feature], scores: GraphScores
    ) -> tuple[Graph, Reading, Lookup | None]:
        """Return the graph, what it was made from, and the symbol of the class if it gives that."""
        reading = runner.read(features)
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
        return graph, reading, answer

    def _only_score(self, frame: pd.DataFrame) -> npt.NDArray[Any]:
        return self._run(frame).numbers[:, 0]

    def _ask(self, frame: pd.DataFrame) -> Reply:
        return self._reply(self._run(frame))

    def _own_reply(self, untouched: pd.DataFrame, frame: pd.DataFrame) -> Reply | None:
        try:
            outputs = self.runner.run_untouched(untouched)
        except ModelError:  # it needs other types than these, so it has no answer of its own
            return None
        return None if outputs is None else self._reply(_shaped(outputs, frame))

    def _reply(self, outputs: Outputs) -> Reply:
        decide = self.decision.values if isinstance(self.decision, Value) else self.decision.classes
        return Reply(outputs, decide(outputs))

    def _run(self, frame: pd.DataFrame) -> Outputs:
        """Return the outputs, which must be the same for each kind of gap that a column has."""
        heed_time()
        outputs, kinds = _shaped(self.runner.run(frame), frame), self.runner.gap_kinds
        mixed = [name for name in kinds if len(kinds[name]) > 1 and frame[name].hasnans]
        for gaps in other_gaps(kinds, mixed):
            if not are_same(outputs, _shaped(self.runner.with_gaps(gaps).run(frame), frame)):
                raise told_apart(kinds, gaps)
        return outputs


def _are_equal(first: Graph, second: Graph) -> bool:
    """Tell whether two graphs have the same weights and the same trees."""

    def parts(graph: Graph) -> list[Any]:
        trees = () if graph.forest is None else vars(graph.forest).values()
        steps = (*graph.layers, graph.output)
        return [
            *(
                each
                for s in steps
                for each in (s.sources, *entries_of(s.weights), s.bias, s.function)
            ),
            *trees,
        ]

    return len(parts(first)) == len(parts(second)) and all(
        np.array_equal(a, b) if isinstance(a, np.ndarray) else repr(a) == repr(b)
        for a, b in zip(parts(first), parts(second), strict=True)
    )


def _spread(frame: pd.DataFrame, most: int) -> pd.DataFrame:
    return frame.iloc[:: -(-len(frame) // most) or 1].copy()


def _shaped(raw: Outputs, frame: pd.DataFrame) -> Outputs:
    # The scores are checked beside the labels, since a label can hide a NaN behind it.
    return Outputs(*(None if each is None else _by_row(each, frame) for each in raw))


def require_same_kind(rules: Rules, model: Model) -> None:
    """Raise an error unless both give classes, or both give numbers."""
    if rules.target.is_number and not model.target.is_number:
        raise ModelError(
            "the rules give numbers, and the model is read as giving classes; "
            "--scores value takes its value, or its probability of --positive"
        )
    if model.target.is_number and not rules.target.is_number:
        raise ModelError(
            "the rules give classes, and the model is a regressor; if they give numbers, begin "
            "them with the line `target NAME: number`, or else add --scores value --threshold X"
        )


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
