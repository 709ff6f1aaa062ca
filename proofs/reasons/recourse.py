"""Finds changes that a person can make: towards a given answer, and within what is allowed."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.arrays import Array, Mask
from ...core.effort import Effort
from ...core.errors import LimitError, OptionError
from ...logic.features import Label
from ...logic.rules import Rules
from ...logic.spelling import spell_label, spell_name
from ...models.graph import UnreadableModel
from ...models.model import Model
from ..certificates.entries import Entry
from ..domain import Domain
from ..facts import Facts
from ..formula import Formula, Literal
from ..prover import Prover
from ..query import Query, label_at, predictions
from ..search.rounds import Root
from ..stories import joined
from ..thin_places import Case
from .boxes import Box
from .change import Change, ChangeSearch
from .judges import Finding, Judge, ProvingJudge
from .moves import Grid, differing


@dataclass(frozen=True)
class Allowed:
    """Holds what a change must keep to. `to` is the position of the class that it must reach."""

    is_movable: Mask
    only_up: Mask
    only_down: Mask
    to: int | None = None
    margin: float = 0
    assumptions: Sequence[Rules] = ()
    is_realistic: bool = False
    alternatives: int = 0

    @property
    def needs_a_query(self) -> bool:
        """Tell whether any other answer will not do."""
        return self.to is not None or bool(self.margin or self.assumptions)

    def in_words(self, domain: Domain, classes: Sequence[Label]) -> Iterator[str]:
        """Yield a sentence for each limit, since a change is the least only within them."""
        if self.to is not None and len(classes) > 2:
            yield f"Only changes to {spell_label(classes[self.to])} count."
        for words, columns in (
            ("Held fixed", ~self.is_movable),
            ("Only raised", self.only_up),
            ("Only lowered", self.only_down),
        ):
            if columns.any():
                yield f"{words}: {joined(map(spell_name, compress(domain.names, columns)))}."
        if self.margin:
            yield f"It must pass the threshold by a probability of {self.margin:g}."
        if self.assumptions:
            yield "The assumption must hold after it."

    def box(self, domain: Domain, row: Array) -> Box:
        """Return the domain, less the values in the wrong direction from a row."""
        box = Box(*domain.box())
        for column in np.flatnonzero((self.only_up | self.only_down) & ~np.isnan(row)).tolist():
            low, high = domain.ends[:, column]
            low = row[column] if self.only_up[column] else low
            box = box.with_numbers(
                domain, column, low, row[column] if self.only_down[column] else high
            )
        return box


class Changes(NamedTuple):
    """Holds a row's change, any fact that it breaks, and changes of other columns."""

    first: Change
    broken_fact: str | None
    alternatives: list[Change]
    is_narrowed: bool = False  # whether it is the least only of those that obey the facts


class _Reaching(Query):
    """Fails where all models give one of the `wanted` classes, so a counterexample is a change."""

    def __init__(
        self,
        models: Sequence[Model],
        domain: Domain,
        wanted: list[int],
        assumptions: Sequence[Rules],
    ) -> None:
        super().__init__(domain, "no change reaches the answer", models, assumptions=assumptions)
        self._wanted = wanted

    def fails_on(self, copies: list[pd.DataFrame]) -> Mask:
        given = [predictions(model, copies[0]) for model in self.models]
        return np.asarray(np.isin(given, self._wanted).all(axis=0))

    def violations(self) -> Iterator[tuple[Formula, Literal]]:
        formula = Formula(self.joined(*map(self.part, self.models)))
        givings = (formula.gives(at, self._wanted) for at in range(len(self.models)))
        yield formula, formula.all_of(*givings)

    def answers(self, copies: list[pd.DataFrame]) -> dict[str, Label | None]:
        given = predictions(self.models[0], copies[0])[0]
        return {"the model": label_at(self.models[0].target.classes, given)}

    def claim_entry(self) -> Entry:
        raise OptionError("a change has no certificate")


@dataclass
class _Goal:
    """Holds the search for the inputs that a change may end at."""

    prover: Prover
    _cases: list[Case] = field(default_factory=list)

    def decide(self, box: Box, most_branches: int) -> Finding:
        query = self.prover.query
        try:
            (case,) = self._cases = self._cases or list(self.prover.cases())
        except UnreadableModel:
            return Finding(False, None, most_branches)
        ends = (
            np.append(own, whole[len(own) :])
            for own, whole in zip(box, query.searched.box(), strict=True)
        )
        root = Root.of(case.problem, *ends)
        self.prover.search.run(case, [root], most_branches, lambda: None)
        found = root.counterexample
        point = None if found is None else query.to_points(found[None])[0]
        return Finding(root.is_proved, point, root.branches)


@dataclass
class _GoalJudge:
    """Counts only a change to a goal as a flip. The judge of other answers settles most boxes.

    Where any other answer will do, flips may be judged `by_graph`, and must then be replayed.
    """

    other_answer: Judge
    goal: _Goal
    allowed: Box
    by_graph: bool = False

    def flips(self, points: Array) -> Mask:
        query = self.goal.prover.query
        is_open = query.domain.in_boxes(points, self.allowed.low[None], self.allowed.high[None])
        if not self.by_graph:
            is_open[is_open] = query.breaks(points[is_open])
        elif (is_open := is_open & query.admits(points)).any():
            is_open[is_open] = self.leads(points[is_open]) < 0
        return is_open

    def leads(self, points: Array) -> Array:
        return self.other_answer.leads(points)

    def decide(self, box: Box, most_branches: int) -> Finding:
        box = Box(np.maximum(box.low, self.allowed.low), np.minimum(box.high, self.allowed.high))
        if not self.goal.prover.query.domain.count_values(box.low[None], box.high[None]).all():
            return Finding(True)
        found = self.other_answer.decide(box, most_branches)
        if found.holds or (found.point is not None and self.flips(found.point[None])[0]):
            return found
        return self.goal.decide(box, most_branches)


@dataclass
class Recourse:
    """Holds a model, the rows that it is explained on, and what changes must keep to."""

    model: Model
    grid: Grid
    rows: Array
    facts: Facts
    allowed: Allowed
    effort: Effort
    _goals: dict[tuple[int, bool], _Goal] = field(default_factory=dict)

    @property
    def is_thin(self) -> bool:
        """Tell whether any proof so far holds only in real arithmetic."""
        return any(goal.prover.holds_as_run is False for goal in self._goals.values())

    def changes(
        self, judge: Judge, row: Array, given: int, least: Change, rng: np.random.Generator
    ) -> Changes:
        """Return the changes that are allowed, given the `least` one to any other answer."""
        allowed, alternatives = self.allowed, list[Change]()
        if given == allowed.to:
            return Changes(Change(None, False), None, [])
        is_movable = allowed.is_movable & ~((allowed.only_up | allowed.only_down) & np.isnan(row))

        def search(is_movable: Mask, known: Change | None = None) -> Changes:
            box = allowed.box(self.grid.domain, row)

            def best(with_facts: bool, known: Change | None) -> Change:
                own = _GoalJudge(judge, self._goal(given, with_facts), box)
                if known and self._serves(own, known, row, is_movable, with_facts):
                    return known
                if isinstance(judge, ProvingJudge) and self._takes_any_other_answer:
                    change = self._least(replace(own, by_graph=True), row, is_movable, rng)
                    if change.point is None or own.flips(change.point[None])[0]:
                        return change
                return self._least(own, row, is_movable, rng)

            change = best(allowed.is_realistic, known)
            if change.point is None or not (broken := self.facts.broken_by(change.point[None])):
                return Changes(change, None, [], allowed.is_realistic and bool(self.facts))
            obeying = best(True, None)
            return (
                Changes(change, broken, [])
                if obeying.point is None
                else Changes(obeying, None, [], True)
            )

        last = found = search(is_movable, least)
        while last.first.point is not None and len(alternatives) < allowed.alternatives:
            is_movable = is_movable & ~differing(last.first.point, row)
            if (
                not is_movable.any()
                or (last := search(is_movable)).first.point is None
                or last.broken_fact
            ):
                break
            alternatives.append(last.first)
        return found._replace(alternatives=alternatives)

    @property
    def _takes_any_other_answer(self) -> bool:
        has_choice = self.allowed.to is not None and len(self.model.target.classes) > 2
        return not (has_choice or self.allowed.margin)

    def _least(
        self, judge: _GoalJudge, row: Array, is_movable: Mask, rng: np.random.Generator
    ) -> Change:
        finder, change = ChangeSearch(judge, self.grid, row, is_movable), Change(None, False)
        with suppress(LimitError):
            self.effort.check()
            change = finder.by_trying(self.rows, rng)
            if isinstance(judge.other_answer, ProvingJudge):
                change = finder.by_proof(change.point)
        return change

    def _serves(
        self, judge: _GoalJudge, change: Change, row: Array, is_movable: Mask, with_facts: bool
    ) -> bool:
        """Tell whether the least change to any other answer settles the matter."""
        allowed = self.allowed
        is_limited = (
            with_facts or allowed.needs_a_query or (allowed.only_up | allowed.only_down).any()
        )
        if change.point is None or not is_limited:
            return True
        return bool(
            judge.flips(change.point[None])[0] and is_movable[differing(change.point, row)].all()
        )

    def _goal(self, given: int, with_facts: bool) -> _Goal:
        if (given, with_facts) not in self._goals:
            allowed, others = self.allowed, range(len(self.model.target.classes))
            wanted = [at for at in others if at != given and allowed.to in (None, at)]
            surer = [self.model.surer_of(wanted[0], allowed.margin)] if allowed.margin else []
            query = _Reaching([self.model, *surer], self.grid.domain, wanted, allowed.assumptions)
            query = query.obeying(self.facts.rules) if with_facts and self.facts else query
            self._goals[given, with_facts] = _Goal(Prover(query, self.effort))
        return self._goals[given, with_facts]
