"""Finds the reason and the change for many rows, and replays all that they rest on."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Indices, Mask
from ...core.compiled import compiling
from ...core.effort import Effort
from ...core.errors import LimitError
from ...core.figures import counted, wilson_interval
from ...core.streams import Stream
from ...logic.conditions import all_of
from ...logic.verdict import Value
from ...models.graph import UnreadableModel
from ...models.model import Model
from ...models.points import to_frame
from ..domain import Domain
from ..facts import Facts, levels_of
from ..nearness import Near
from ..query import label_at
from .boxes import Box
from .change import Change, ChangeSearch
from .judges import Judge, ProvingJudge, SamplingJudge, Weights
from .moves import TOLERANCE, Grid, differing
from .reason import Reason, ReasonSearch
from .recourse import Allowed, Recourse
from .result import Alternative, ChangeVerdict, RowAnswer, RowReason

_ROWS_OF_A_TASK, _ROWS_FOR_PROCESSES = 16, 200
_TIME_FOR_A_REASON = 0.7
_DRAWS_FOR_PRECISION, _ROWS_FOR_CHANGES, _ROWS_RANKED = 2_000, 2_000, 50_000


class Asked(NamedTuple):
    """Holds a row's point, the position of the class that it gets, and what is known of it."""

    point: Array
    given: int
    answer: RowAnswer


class _Found(NamedTuple):
    reason: Reason | None
    change: Change
    close_calls: Sequence[Array] = ()  # inputs that must keep the class
    is_thin: bool = False

    @property
    def flips(self) -> list[Array]:
        """Return the inputs that must get another class for all this to be true."""
        changed = [] if self.change.point is None else [self.change.point]
        return [*((self.reason and self.reason.flips) or ()), *changed]


@dataclass(frozen=True)
class _Searches:
    """Holds all that the search for one row needs but the model, so that it can be sent away."""

    grid: Grid
    rows: Array
    is_movable: Mask
    reach: Array | None
    effort: Effort

    @property
    def tolerance(self) -> float:
        """Return the share of a range by which a least change may be too large."""
        return TOLERANCE if (self.grid.domain.is_real & self.is_movable).any() else 0

    def outer(self, point: Array) -> Box:
        domain = self.grid.domain
        return Box(*domain.box()) if self.reach is None else Box.around(domain, point, self.reach)

    def rng(self, asked: Asked) -> np.random.Generator:
        return np.random.default_rng([self.effort.seed, Stream.REASONS.value, asked.answer.row])

    def find(self, judge: Judge, asked: Asked) -> _Found:
        rng, search = self.rng(asked), ChangeSearch(judge, self.grid, asked.point, self.is_movable)
        change = search.by_trying(self.rows, rng)
        if isinstance(judge, ProvingJudge):
            with self.effort.reserving(_TIME_FOR_A_REASON), suppress(LimitError):
                change = search.by_proof(change.point)
        reason = ReasonSearch(judge, self.grid, asked.point, self.outer(asked.point)).run(
            self.rows, rng
        )
        if isinstance(judge, ProvingJudge):
            return _Found(reason, change, judge.close_calls, judge.is_thin)
        return _Found(reason, change)

    def by_weights(self, weights: Weights, some: Sequence[Asked]) -> list[_Found | None]:
        """Search by the graph alone. A row gets None once the time is up."""
        found: list[_Found | None] = []
        with suppress(LimitError):
            for each in some:
                found.append(self.find(ProvingJudge(weights, each.given, self.effort), each))
        return found + [None] * (len(some) - len(found))


class Explainer:
    """Holds a model, its domain and the data's rows. `obstacle` says what bars a proof."""

    def __init__(
        self,
        model: Model,
        domain: Domain,
        rows: Array,
        *,
        allowed: Allowed,
        near: Near | None,
        effort: Effort,
    ) -> None:
        self._model, self._domain, self._rows, self._effort = model, domain, rows, effort
        some = rows[:: -(-len(rows) // _ROWS_FOR_CHANGES)]
        grid = Grid(domain, rows[:: -(-len(rows) // _ROWS_RANKED)])
        reach = near.reach(domain) if near else None
        self._searches = _Searches(grid, some, allowed.is_movable, reach, effort)
        self.facts = Facts.of(domain, rows)
        self._recourse = Recourse(model, grid, some, self.facts, allowed, effort)
        numbers = np.flatnonzero(~domain.is_category).tolist()
        self._levels = {at: own for at in numbers if (own := levels_of(rows[:, at])) is not None}
        self.obstacle: str | None = None

    def explain(self, asked: list[Asked]) -> list[RowReason]:
        """Return the results for these rows, without those that the time limit has cut off."""
        results: list[RowReason] = []
        with self._effort.interruptible(), suppress(LimitError):
            try:
                with self._effort.heeded():
                    weights = Weights.of(
                        self._model, self._domain, sorted({a.given for a in asked})
                    )
            except UnreadableModel as error:
                self.obstacle = error.cause
                for each in asked:
                    if not self._effort.must_stop():
                        results.append(self._sampled(each))
                        self._report(len(results), len(asked))
            else:
                self._prove(weights, asked, results)
        return results

    def _prove(self, weights: Weights, asked: list[Asked], results: list[RowReason]) -> None:
        """Add each row's result. One whose flips do not replay is searched again with the model."""
        with compiling("the prover", self._effort):
            judge = ProvingJudge(weights, asked[0].given, self._effort)
            judge.leads(asked[0].point[None])
            judge.decide(Box.around(self._domain, asked[0].point), 1)
        size = _ROWS_OF_A_TASK if len(asked) >= _ROWS_FOR_PROCESSES else 1
        parts = [asked[start : start + size] for start in range(0, len(asked), size)]
        tasks = [partial(self._searches.by_weights, weights, part) for part in parts]
        done = self._effort.run_parallel(
            tasks, lambda count: self._report(count * size, len(asked)), in_processes=size > 1
        )
        found = [
            (a, f) for a, f in zip(asked, (f for part in done for f in part), strict=True) if f
        ]
        inputs = [point for _, each in found for point in (*each.flips, *each.close_calls)]
        answers = iter(
            self._answers(np.array(inputs).reshape(len(inputs), len(asked[0].point))).tolist()
        )
        for one, each in found:
            given = [next(answers) for _ in each.flips]
            kept = {next(answers) for _ in each.close_calls}
            if one.given in given or kept - {one.given} or each.reason is None:
                judge = ProvingJudge(weights, one.given, self._effort, self._answers)
                try:
                    each = self._searches.find(judge, one)
                except LimitError:  # the rows after it are done already
                    continue
                given = self._answers(np.array(each.flips)).tolist() if each.flips else []
            is_sound = each.reason is not None and one.given not in given
            judge = ProvingJudge(weights, one.given, self._effort, self._answers)
            results.append(
                self._result(one, each, given, judge) if is_sound else self._sampled(one)
            )

    def _sampled(self, asked: Asked) -> RowReason:
        rng = self._searches.rng(asked)
        judge = SamplingJudge(self._domain, self._rows, asked.given, self._answers, rng)
        reason, change, *_ = self._searches.find(judge, asked)
        box = reason.box if reason else Box.around(self._domain, asked.point)
        given = [] if change.point is None else self._answers(change.point[None]).tolist()
        change = Change(None, False) if asked.given in given else change
        hits = _DRAWS_FOR_PRECISION - judge.flips_among(box, _DRAWS_FOR_PRECISION)
        return self._result(asked, _Found(Reason(box, None), change), given, judge, hits)

    def _result(
        self, asked: Asked, found: _Found, given: list[int], judge: Judge, hits: int | None = None
    ) -> RowReason:
        """Put what was found in the user's terms. `hits` counts the draws that kept the class."""
        domain, classes, reason = self._domain, self._model.target.classes, found.reason
        assert reason is not None
        outer, rng = self._searches.outer(asked.point), self._searches.rng(asked)
        levels = {at: np.append(own, asked.point[at]) for at, own in self._levels.items()}
        box = reason.box.snapped(domain, outer, levels)
        conditions = dict(box.conditions(domain, outer))
        whole = dict(box.conditions(domain, Box(*domain.box())))
        covered = np.arange(len(self._rows))
        for column in map(domain.names.index, whole):
            covered = covered[box.holds(domain, column, self._rows[covered, column])]
        changes = self._recourse.changes(judge, asked.point, asked.given, found.change, rng)
        changed, is_proved = changes.first
        if changed is not None and changed is not found.change.point:
            given = self._answers(changed[None]).tolist()
        change = None if changed is None else self._new_values(changed, asked.point)
        alternatives = (
            Alternative(
                self._new_values(point, asked.point),
                label_at(classes, self._answers(point[None])[0]),
            )
            for point, _ in changes.alternatives
            if point is not None
        )
        is_thin = found.is_thin or getattr(judge, "is_thin", False) or self._recourse.is_thin
        verdicts: tuple[ChangeVerdict, ...] = (
            ("found", "least") if change else ("not found", "impossible")
        )
        return RowReason(
            **vars(asked.answer),
            condition=all_of(conditions.values()),
            whole_condition=all_of(whole.values()),
            features=tuple(conditions),
            verdict="proved" if hits is None else "sampled",
            holds_as_run=hits is None and not is_thin,
            minimal=reason.flips is not None,
            precision=None if hits is None else hits / _DRAWS_FOR_PRECISION,
            precision_interval=None
            if hits is None
            else wilson_interval(hits, _DRAWS_FOR_PRECISION),
            rows_covered=len(covered),
            change=change,
            change_prediction=None if change is None else label_at(classes, given[-1]),
            change_tolerance=self._searches.tolerance if change else 0,
            change_verdict="not needed"
            if asked.given == self._recourse.allowed.to
            else verdicts[is_proved],
            change_is_among_realistic=changes.is_narrowed,
            broken_fact=changes.broken_fact,
            alternatives=tuple(alternatives),
        )

    def _new_values(self, changed: Array, row: Array) -> dict[str, Value]:
        values = zip(self._domain.values(changed).items(), differing(changed, row), strict=True)
        return dict(item for item, differs in values if differs)

    def _answers(self, points: Array) -> Indices:
        return self._model.predict(to_frame(points, self._domain.features))

    def _report(self, done: int, total: int) -> None:
        self._effort.report(
            min(done / total, 1), f"explaining, {counted(min(done, total), 'row')} done"
        )
