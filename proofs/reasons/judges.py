"""Judges whether all inputs of a box get one class: by a proof, or else by a sample."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol, Self

import numpy as np

from ...core.arrays import Array, Indices, Mask
from ...core.effort import Effort
from ...core.references import by_reference
from ...core.streams import Stream
from ...models.model import Model
from ..domain import Domain
from ..formula import Formula, negated
from ..joining import Joined, Part, Scores
from ..search.arrays import Problem
from ..search.descent import Leads, descend
from ..search.exploring import CANDIDATE, STUCK
from ..search.single import BoxSearch
from ..search.worker import Worker
from .boxes import Box

Answers = Callable[[Array], Indices]
"""Runs the real model on points, and returns the position of each one's class."""

_DRAWS, _FLIPS_ALLOWED = 400, 4
_MORE_STARTS = 3
_SWEEPS, _TIE = 4, 1e-12


class Finding(NamedTuple):
    """Holds whether a box keeps the class. If not, `point` is any input seen to lose it."""

    holds: bool
    point: Array | None = None
    branches: int = 0


class ChangeJudge(Protocol):
    """Answers questions about the one class that a row has."""

    def flips(self, points: Array) -> Mask:
        """Tell which points get another class."""

    def leads(self, points: Array) -> Array:
        """Return how far the class is ahead at each point. That only guides the search."""

    def decide(self, box: Box, most_branches: int) -> Finding:
        """Give the last word on all inputs of a box."""


class Judge(ChangeJudge, Protocol):
    """Also answers the quick questions that guide the search for a reason."""

    def probe(self, box: Box, start: Array, column: int) -> Finding:
        """Look quickly for a flip in a box, from an input of it and first along one column.

        If none is found, `point` may be the input that came nearest to one.
        """


@dataclass(frozen=True)
class Weights:
    """Holds a model's graph as the search reads it, with a problem for losing each class.

    In `rounded`, the scores may move by all that the run-time's rounding can do.
    """

    domain: Domain
    scores: Scores
    problems: dict[int, Problem]
    rounded: dict[int, Problem]
    is_thin: bool  # whether an outcome that rounding may change was taken as constant
    settles_ties: bool

    @classmethod
    def of(cls, model: Model, domain: Domain, classes: list[int]) -> Self:
        """Read a model whose features are the domain's. Raises UnreadableModel if it cannot."""
        part = Part(model, "classes", model.graph(domain.features), range(len(domain.features)))
        joined, problems, rounded, is_thin = Joined(domain, [part]), {}, {}, False
        for given in classes:
            formula = Formula(joined)
            problems[given] = rounded[given] = formula.problem(negated(formula.gives(0, [given])))
            if (formula.roundings > problems[given].gates.slacks).any():
                gates = problems[given].gates._replace(slacks=formula.roundings)
                rounded[given] = problems[given]._replace(gates=gates)
            is_thin |= formula.is_thin
        has_room = any(rounded[given] is not problems[given] for given in classes)
        ties = joined.settles_ties(as_run=not has_room)
        return cls(domain, joined.scores[0], problems, rounded, is_thin, ties)


class ProvingJudge:
    """Judges by the prover, so a box that holds is proved to.

    Without the real model's `answers` it takes the graph's word. Then its flips must be replayed
    before they count, and so must the inputs in `close_calls`, on which its proofs rest.
    `is_thin` says that some box was proved only for the weights in real arithmetic.
    """

    def __init__(
        self, weights: Weights, expected: int, effort: Effort, answers: Answers | None = None
    ) -> None:
        self._domain, self._problem = weights.domain, weights.problems[expected]
        self._expected, self._effort, self._answers = expected, effort, answers
        self._leads, self._whole = (
            by_reference(_leads_of(weights.scores, expected)),
            self._domain.box(),
        )
        self._runner = Worker(self._problem, 0, 0)
        self._root = self._runner.work.node.state.copy()
        starts = 0 if len(self._problem.trees.roots) else _MORE_STARTS  # trees are slower to run
        self._shares = Stream.REASONS.rng(0).random((starts, self._domain.inputs.size))
        self.close_calls: list[Array] = []
        self.is_thin = weights.is_thin
        count, ties = self._domain.count_values, weights.settles_ties
        self._search = BoxSearch(self._problem, self._breaks, count, effort, settles_ties=ties)
        self._with_room = None
        if (rounded := weights.rounded[expected]) is not self._problem:
            self._with_room = BoxSearch(rounded, lambda *_: True, count, effort, settles_ties=False)

    def flips(self, points: Array) -> Mask:
        if self._answers:
            return np.asarray(self._answers(points) != self._expected)
        return self.leads(points) < 0

    def leads(self, points: Array) -> Array:
        return self._descend(self._domain.to_units(points))

    def probe(self, box: Box, start: Array, column: int) -> Finding:
        units = self._domain.to_units(np.vstack([start, box.corners(self._domain, self._shares)]))
        leads = self._descend(units, box, column)
        (point,) = points = self._domain.to_points(units[leads.argmin()][None])
        return Finding(
            not (leads.min() < 0 and (not self._answers or self.flips(points)[0])), point
        )

    def decide(self, box: Box, most_branches: int) -> Finding:
        """Search with room for all rounding. If that meets a thin place, search without it."""
        spent = 0
        if self._with_room:
            holds, units, spent = self._with_room.run(*box, most_branches)
            if units is None:
                return Finding(holds, None, spent)
            weakest = units.copy()
            self._descend(weakest, box)
            for each in (units, weakest):
                if self._breaks(each, STUCK):
                    return Finding(False, self._domain.to_points(each)[0], spent)
        holds, units, branches = self._search.run(*box, most_branches)
        self.is_thin |= holds and self._with_room is not None
        point = None if units is None else self._domain.to_points(units)[0]
        return Finding(holds, point, max(spent, branches))

    def _breaks(self, units: Array, reason: int) -> bool:
        if self._answers:
            return bool(self.flips(self._domain.to_points(units))[0])
        is_flip = bool(self._descend(units)[0] < 0)
        if not is_flip and reason != CANDIDATE:
            self.close_calls.append(self._domain.to_points(units)[0])
        return is_flip

    def _descend(self, units: Array, box: Box | None = None, column: int = 0) -> Array:
        """Return the lead at each input, once that is moved down within any `box`."""
        self._effort.check()
        node, least, (low, high) = self._runner.work.node, np.empty(len(units)), box or self._whole
        node.state[:] = self._root
        node.low[: len(low)], node.high[: len(high)] = low, high
        with self._runner.heeding(self._effort):
            descend(
                *self._runner.references, self._leads, units, least, column, _SWEEPS if box else 0
            )
        return least


def _leads_of(scores: Scores, expected: int) -> Leads:
    """Return the class's lead over each rival, which is below 0 also where it loses a tie."""
    own = scores.classes.index(expected)
    weights = np.delete(scores.weights[own] - scores.weights, own, axis=0)
    bias = np.delete(scores.bias[own] - scores.bias, own)
    bias[:own] -= _TIE
    first = int(weights.any(axis=0).argmax())
    return Leads(first, np.ascontiguousarray(weights[:, first:]), bias)


@dataclass(frozen=True)
class SamplingJudge:
    """Judges by a sample, in which 99% must keep the class.

    It draws rows of the data, and replaces each value outside the box by that of a row inside.
    """

    domain: Domain
    rows: Array
    expected: int
    answers: Answers
    rng: np.random.Generator

    def flips(self, points: Array) -> Mask:
        return np.asarray(self.answers(points) != self.expected)

    def leads(self, points: Array) -> Array:
        return np.where(self.flips(points), -1.0, 1.0)

    def probe(self, box: Box, start: Array, column: int) -> Finding:
        return Finding(self.flips_among(box, _DRAWS) <= _FLIPS_ALLOWED)

    def decide(self, box: Box, most_branches: int) -> Finding:
        """Accept a box whose parts were sampled. Its own precision is measured afterwards."""
        return Finding(True)

    def flips_among(self, box: Box, count: int) -> int:
        """Return how many of this many new inputs from the box get another class."""
        points = self.rows[self.rng.integers(len(self.rows), size=count)]
        (corner,) = box.corners(self.domain, np.ones((1, len(box.low))))
        for column, (drawn, known) in enumerate(zip(points.T, self._columns, strict=True)):
            if (is_outside := ~box.holds(self.domain, column, drawn)).any():
                inside = known[box.holds(self.domain, column, known)]
                inside = inside if len(inside) else corner[column : column + 1]
                drawn[is_outside] = self.rng.choice(inside, is_outside.sum())
        return int(self.flips(points).sum())

    @cached_property
    def _columns(self) -> Array:
        return np.ascontiguousarray(self.rows.T)
