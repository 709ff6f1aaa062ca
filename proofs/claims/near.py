"""Proves a claim, or a model's own robustness, in a small box around each row of a table."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd

from ...core import limits
from ...core.arrays import Array, Indices, Mask
from ...core.effort import Effort
from ...core.errors import LimitError
from ...core.figures import counted, percent, wilson_interval, with_interval
from ...logic.features import Label
from ...logic.rules import Rules
from ...models.graph import UnreadableModel
from ...models.model import Model
from ...models.points import to_frame
from ..certificates.entries import Entry
from ..certificates.recorder import Recorder
from ..counterexamples import with_few_digits
from ..domain import Domain
from ..formula import Formula, Literal, negated
from ..nearness import Near, widths_in_words
from ..on_rows import Table
from ..prover import Prover
from ..query import Query, label_at, predictions
from ..scope import boxes_in_scope, no_input
from ..search.rounds import Root
from ..verdict import ModelVerdict
from .fairness_and_monotonicity import TwoCopies
from .setting import Setting
from .sides import how_read

OUT_OF_SCOPE = "out of scope"
_ROWS_AT_A_TIME = 2_000


class SameClass(Query):
    """Fails where a model gives another class than the one at the position `expected`."""

    def __init__(
        self, model: Model, name: str, domain: Domain, expected: int, assumptions: Sequence[Rules]
    ) -> None:
        super().__init__(domain, f"{name} keeps its answer", [model], assumptions=assumptions)
        self._model, self._name, self._expected = model, name, expected
        self.failure = f"the answer of {name} changes"

    def fails_on(self, copies: list[pd.DataFrame]) -> Mask:
        return np.asarray(predictions(self._model, copies[0]) != self._expected)

    def answers(self, copies: list[pd.DataFrame]) -> dict[str, Label | None]:
        classes = self._model.target.classes
        given = predictions(self._model, copies[0])[0]
        return {
            self._name: label_at(classes, given),
            "the row itself": label_at(classes, self._expected),
        }

    def violations(self) -> Iterator[tuple[Formula, Literal]]:
        formula = Formula(self.joined(self.part(self._model)))
        yield formula, negated(formula.gives(0, [self._expected]))

    def by_rows(self, rows: Array) -> list[tuple[Query, Indices]]:
        """Return a query for each class that the model gives, with the rows that get it."""
        classes, queries = predictions(self._model, to_frame(rows, self.domain.features)), []
        for given in np.unique(classes).tolist():
            queries.append(own := copy(self))
            own._expected = given
        return [(own, np.flatnonzero(classes == own._expected)) for own in queries]

    def claim_entry(self) -> Entry:
        return {"kind": "keeps"}

    @property
    def row_entries(self) -> Entry:
        return {"class": self._expected}


def query(setting: Setting) -> Query:
    """State that a model keeps its answer around each row."""
    (name, model), domain = setting.model, setting.domain
    model.require_classes("this claim")
    stated = SameClass(model, name, domain, 0, setting.assumptions(domain))
    stated.text, stated.notes = stated.text + setting.assumed, (how_read(name, model),)
    return stated


def prove_near(
    queries: Sequence[tuple[Query, Indices]],
    table: Table,
    near: Near,
    effort: Effort,
    recorder: Recorder | None = None,
) -> ModelVerdict:
    """Decide each query around each of its rows. All must hold for a proof.

    A row counts only if it lies in the domain, and the claim speaks of some input near it. Raises
    RulesError if no row does.
    """
    tally = _Tally(table, near, effort)
    provers = [Prover(query, effort, table, recorder) for query, _ in queries]
    scopes = [tally.in_scope(query, rows) for query, rows in queries]
    if not any(map(len, scopes)):
        raise no_input(queries[0][0], f", near any row of {table.name}", is_assumed=False)
    with suppress(LimitError), effort.interruptible():
        for prover, rows in zip(provers, scopes, strict=True):
            tally.decide(prover, rows)
    return tally.verdict(provers)


class _Tally:
    """Holds each row's verdict so far, and the counterexample for the first row that has one."""

    def __init__(self, table: Table, near: Near, effort: Effort) -> None:
        self._table, self._near, self._effort = table, near, effort
        self._statuses = np.full(len(table.points), OUT_OF_SCOPE, object)
        self._found: dict[int, tuple[Prover, Array]] = {}
        self._obstacle = f"the proof passed its limit of {limits.ROW_BRANCHES:,} branches for a row"

    def in_scope(self, query: Query, rows: Indices) -> Indices:
        """Return those of the rows near which the query speaks of some input, and count them."""
        rows = rows[query.domain.holds(self._table.points[rows])]
        points = self._points(query, rows)
        rows = rows[boxes_in_scope(query, points, *self._boxes(query, points), self._effort)]
        self._statuses[rows] = "unknown"
        return rows

    def decide(self, prover: Prover, rows: Indices) -> None:
        """Decide the prover's query around these rows."""
        query, points = prover.query, self._points(prover.query, rows)
        for row, point in zip(
            rows[breaks := query.breaks(points)].tolist(), points[breaks], strict=True
        ):
            self._refute(row, prover, point)
        try:
            cases = list(prover.cases())
        except UnreadableModel as error:
            self._obstacle = error.cause
            return
        lows, highs = self._boxes(query, points)
        for part in np.array_split(np.flatnonzero(~breaks), -(-len(rows) // _ROWS_AT_A_TIME) or 1):
            is_proved = np.ones(len(part), np.bool_)
            for case in cases:
                roots = [Root.of(case.problem, lows[at], highs[at]) for at in part]
                with self._effort.interruptible():
                    prover.search.run(case, roots, limits.ROW_BRANCHES, self._report)
                is_proved &= np.array([root.is_proved for root in roots], np.bool_)
                for row, root in zip(rows[part].tolist(), roots, strict=True):
                    prover.branches += root.branches
                    if prover.recorder and root.is_proved:
                        prover.recorder.add_row(
                            query, row, self._table.points[row], root.transcript
                        )
                    if root.counterexample is not None:
                        self._refute(row, prover, query.to_points(root.counterexample[None])[0])
            self._statuses[rows[part][is_proved]] = "proved"

    def verdict(self, provers: Sequence[Prover]) -> ModelVerdict:
        """Return the verdict on all rows, with the counts of each kind."""
        statuses, table = self._statuses.tolist(), self._table
        proved, refuted, unknown = map(statuses.count, ("proved", "refuted", "unknown"))
        domain = provers[0].query.domain
        in_scope = proved + refuted + unknown
        rows = f"{percent(proved / in_scope)} of the {table.in_words(in_scope)}"
        counts = f"{proved:,} proved, {refuted:,} refuted, {unknown:,} unknown"
        summary = f"On {rows}, it holds for every input {self._near}: {counts}."
        obstacle = self._effort.why_stopped if self._effort.must_stop() else self._obstacle
        for prover in provers[1:]:
            provers[0].search.margins.add(prover.search.margins)
        notes = [summary, widths_in_words(widths := self._near.widths(domain))]
        if outside := int((~domain.holds(table.points)).sum()):
            notes.append(f"The box leaves out {counted(outside, 'row')}.")
        notes += provers[0].proof_notes() if proved else ()
        if self._found:
            prover, point = self._found[row := min(self._found)]
            start = self._points(prover.query, np.array([row]))[0]
            reach = self._near.reach(prover.query.space)
            point = with_few_digits(prover.query, point, start, reach)
            notes += [f"For the unknown ones, {obstacle}."] if unknown else ()
            share = with_interval(refuted / in_scope, wilson_interval(refuted, in_scope))
            among = f"{refuted:,} of the {table.in_words(in_scope)}, which is {share}"
            verdict = prover.refuted(point, row, *notes)
            verdict = replace(verdict, finding=f"{prover.query.failure} near {among}")
        elif unknown:
            verdict = provers[0].result("unknown", obstacle, *notes)
        else:
            verdict = provers[0].result(
                "proved", "bounds on the weights cover the box around each row", *notes
            )
        return replace(
            verdict,
            claim=f"{verdict.claim}, near each row",
            branches=sum(prover.branches for prover in provers),
            holds_as_run=provers[0].holds_as_run if proved else None,
            rows_in_scope=in_scope,
            failing_rows=refuted,
            near_widths=widths,
            proved_rows=proved,
            refuted_rows=refuted,
            unknown_rows=unknown,
            row_verdicts=tuple(statuses),
        )

    def _points(self, query: Query, rows: Indices) -> Array:
        return np.hstack([self._table.points[rows], self._table.points[rows][:, query.varied]])

    def _boxes(self, query: Query, points: Array) -> tuple[Array, Array]:
        """Return the box around each point. A column that is to be ignored may take any value."""
        is_ignoring = isinstance(query, TwoCopies) and query.kind == "ignores"
        free = query.copy_columns[-1][query.varied] if is_ignoring else ()
        return query.boxes_around(points, self._near, free)

    def _refute(self, row: int, prover: Prover, point: Array) -> None:
        self._statuses[row] = "refuted"
        self._found.setdefault(row, (prover, point))

    def _report(self) -> None:
        done = int((self._statuses != "unknown").sum())
        self._effort.report(done / len(self._statuses), f"proving near each row, {done:,} done")
