"""Answers a query: tries real rows and random inputs, and then searches all of the domain."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..core import limits
from ..core.arrays import Array, Indices, Mask
from ..core.compiled import compiling
from ..core.effort import Effort
from ..core.errors import LimitError, OptionError, listing
from ..core.figures import counted, percent
from ..core.streams import Stream
from ..logic.verdict import Status
from ..models.graph import NoWeights, UnreadableModel
from .certificates.recorder import Recorder
from .counterexamples import nearest_to_a_row, with_few_digits
from .on_rows import RowSearch, Table
from .query import Query
from .search.rounds import Root
from .stories import columns_that_matter, direction_of, flips_against, rows_in_words, story_of
from .thin_places import Case, NarrowingSearch
from .verdict import ModelVerdict

_FIRST_SAMPLE, _LAST_SAMPLE, _SHARE_SAMPLE = 512, 200_000, 2_000
_MOST_CELLS, _AT_A_TIME = 20_000_000, 1 << 14
_UNKNOWN_STEP = "It holds whatever {} gives below 1e30, if that follows from its own column."
_MOST_BOXES_MEASURED = 5_000
_BRANCHES_WITH_UNKNOWN_STEPS = 20_000
_MOST_RUN_IF_THIN = 1 << 16  # inputs of a domain that are all run if rounding could matter


class Prover:
    """Holds one query, the rows to try first, and what the search has done so far.

    With a `recorder` only the weights can give a proof, and its steps are kept.
    """

    def __init__(
        self,
        query: Query,
        effort: Effort,
        table: Table | None = None,
        recorder: Recorder | None = None,
    ) -> None:
        self.query, self.effort, self.table, self.recorder = query, effort, table, recorder
        self.branches = 0
        self.found: tuple[Array, int | None] | None = None  # a counterexample, and its row
        self.open_boxes: list[Array] = []
        self.search = NarrowingSearch(query, effort, self.breaks_alone)
        self.rows = RowSearch(table, self.search, self.cases) if table else None
        self._rng = Stream.PROOF.rng(effort.seed)

    def verdict(
        self, *, every_input: bool = False, most_branches: int = limits.PROVER_BRANCHES
    ) -> ModelVerdict:
        """Return the verdict. With `every_input` the model is run on all of a finite domain."""
        try:
            with self.effort.interruptible():
                return self._decide(every_input, most_branches)
        except LimitError as limit:
            return self.result("unknown", limit.cause)
        return self.result("unknown", self.effort.why_stopped)

    def result(self, status: Status, reason: str, *notes: str, **fields: Any) -> ModelVerdict:
        """Return a verdict on the query, with its domain and its own notes."""
        if self.table is not None:
            fields.setdefault("rows_in_scope", len(self._rows_in_scope))
        return ModelVerdict(
            status=status,
            claim=self.query.text,
            reason=reason,
            notes=(*notes, *self.query.notes),
            domain=self.query.domain.describe(),
            branches=self.branches,
            **fields,
        )

    def cases(self) -> Iterator[Case]:
        """Yield each case of a violation."""
        violations = self.query.violations()
        while True:
            with self.effort.heeded(), compiling("the prover", self.effort):
                if not (violation := next(violations, None)):
                    return
                formula, problem = violation[0], self.query.problem(*violation)
            numbering = self.recorder.numbering(self.query, formula) if self.recorder else None
            yield Case(formula, problem, numbering)

    def breaks_alone(self, points: Array) -> Mask:
        """Tell which points break the claim. The first that does is also run as a batch of one."""
        breaks = self.query.breaks(points)
        for at in np.flatnonzero(breaks):
            breaks[at] = self.query.breaks(points[at : at + 1])[0]
            if breaks[at]:
                break
        return breaks

    def proof_notes(self) -> list[str]:
        """Return what a proof by bounds rests on."""
        if self.query.unread:
            names = listing([self.query.domain.names[at] for at in self.query.varied])
            return [f"No weight or tree of the model reads {names}."]
        sums = ["Sums and ratios in rules are over the reals; float64 may differ on a boundary."]
        has_sums = any(r.has_sums for r in (*self.query.rule_sets, *self.query.assumptions))
        return [*self.search.margins.notes(), *(sums if has_sums else ())]

    @property
    def holds_as_run(self) -> bool | None:
        """Tell whether the proofs so far allow for all rounding, or None if it plays no part."""
        return None if self.query.unread else not self.search.margins.is_thin

    def refuted(
        self, point: Array, row: int | None = None, *notes: str, **fields: Any
    ) -> ModelVerdict:
        """Return the verdict for a counterexample, once it is moved near to any row."""
        query, found = self.query, point
        if row is None and self.table is not None and len(self._rows_inside):
            point, at = nearest_to_a_row(query, point, self.table.points[self._rows_inside])
            row = int(self._rows_inside[at])
        elif row is None:
            point = with_few_digits(query, point)
        if not query.breaks(point[None])[0]:  # a batch can round otherwise than one row
            point, row = found, None
        query.require_repeatable(point[None])
        self.found = point, row
        values = [query.domain.values(point[columns]) for columns in query.copy_columns]
        original = (
            None
            if row is None or self.table is None
            else query.domain.values(self.table.points[row])
        )
        answers = query.answers(query.copies(point[None]))
        number = None if row is None else row + 1
        return self.result(
            "refuted",
            "the input was replayed on both sides",
            *notes,
            finding=f"on this input, {query.failure}",
            counterexample=values[0],
            counterexample_other=values[1] if query.varied else None,
            answers=answers,
            row=number,
            columns_that_matter=columns_that_matter(query, values[0], original),
            story=story_of(query, point, answers, number, original),
            **fields,
        )

    def _decide(self, every_input: bool, most_branches: int) -> ModelVerdict:
        if self.rows and (found := self.rows.attack()):
            return self._refuted(*found)
        if every_input:
            return self._by_enumeration()
        if (point := self._among_random(_FIRST_SAMPLE)) is not None:
            return self._refuted(point)
        try:
            return self._by_bounds(most_branches)
        except UnreadableModel as error:
            return self._without_graph(error)

    def _among_random(self, count: int) -> Array | None:
        space = self.query.space
        for _ in range(-(-count // _AT_A_TIME)):
            self.effort.check()
            points = space.sample(
                min(count, _AT_A_TIME, _MOST_CELLS // len(space.features)), self._rng
            )
            if (breaks := self.breaks_alone(points)).any():
                return np.asarray(points[breaks.argmax()])
        return None

    def _by_enumeration(self) -> ModelVerdict:
        if self.query.space.size > 1 << limits.ENUMERATED_INPUTS:
            width = limits.ENUMERATED_INPUTS
            most = f"{width} Boolean inputs, or {1 << width:,} inputs in all"
            raise OptionError(f"trying every input has a limit of {most}; verify works without it")
        if (point := self._among_all()) is not None:
            return self._refuted(point)
        return self._proved(f"all {int(self.query.space.size):,} inputs were run", as_run=True)

    def _proved(self, reason: str, *notes: str, as_run: bool | None) -> ModelVerdict:
        if self.table is None:
            return self.result("proved", reason, *notes, holds_as_run=as_run)
        if len(self._rows_in_scope) < len(self.table.points):
            rows = f"{counted(len(self.table.points), 'row')} of {self.table.name}"
            notes = f"It covers {len(self._rows_in_scope):,} of the {rows}.", *notes
        return self.result("proved", reason, *notes, holds_as_run=as_run, failing_rows=0)

    def _among_all(self) -> Array | None:
        for points in self.query.space.every_point():
            self.effort.check()
            if (breaks := self.breaks_alone(points)).any():
                return np.asarray(points[breaks.argmax()])
            self.query.require_repeatable(points)
        return None

    def _without_graph(self, error: UnreadableModel) -> ModelVerdict:
        """Run the model to find a counterexample. That proves a function on a small domain."""
        is_small = self.query.space.size <= 1 << limits.ENUMERATED_INPUTS
        if self.recorder and isinstance(error, NoWeights):
            raise OptionError(f"a certificate is about a model's weights, and {error.cause}")
        if is_small and isinstance(error, NoWeights):
            return self._by_enumeration()
        reason = (
            f"{error.cause}; --every-input runs every input instead" if is_small else error.cause
        )
        count = min(_LAST_SAMPLE, _MOST_CELLS // len(self.query.space.features))
        try:
            point = self._among_all() if is_small else self._among_random(count)
        except LimitError as limit:
            return self.result("unknown", reason, f"Then {limit.cause}.")
        if point is None:
            return self.result("unknown", reason, "Queries found no counterexample.")
        return self._refuted(point)

    def _by_bounds(self, most_branches: int) -> ModelVerdict:
        effort, box, is_stuck = self.effort, self.query.searched.box(), False
        open_boxes = self.open_boxes
        unknown_steps: list[str] = []
        for case in self.cases():
            root = Root.of(case.problem, *box)
            if case.formula.joined.unknown_steps:  # no bound on them ever gets tighter
                most_branches = min(most_branches, _BRANCHES_WITH_UNKNOWN_STEPS)

            def report(root: Root = root, most: int = most_branches) -> None:
                branches = self.branches + root.branches
                share = max(effort.share_used, branches / most)
                effort.report(share, f"proving, {branches:,} branches, {len(root.open):,} open")
                # Once the search has cost as much as deciding each row will, the rows come first.
                is_due = self.rows and root.open and branches > len(self.rows.in_scope)
                if self.rows and is_due and len(found := self.rows.count.counterexamples):
                    root.counterexample = self.query.to_units(found[:1])[0]

            with effort.interruptible():
                self.search.run(case, [root], most_branches - self.branches, report)
            self.branches += root.branches
            if root.counterexample is not None:
                effort.resume()
                point = self.query.to_points(root.counterexample[None])[0]
                return self._refuted(point)
            if self.recorder and root.is_proved:
                self.recorder.add(root.transcript)
            is_stuck |= bool(root.stuck)
            ends = slice(1, 1 + 2 * case.problem.columns.starts[-1])
            open_boxes += [*root.stuck, *(state[ends] for state in root.open)]
            unknown_steps += case.formula.joined.unknown_steps
        is_in_doubt = is_stuck or self.holds_as_run is False
        if is_in_doubt and self.query.space.size <= _MOST_RUN_IF_THIN and not effort.must_stop():
            verdict = self._by_enumeration()
            if not (verdict and open_boxes and self.recorder):  # which needs a proof by bounds
                return verdict
        if not open_boxes:
            reason = "bounds on the weights cover all inputs"
            notes = [_UNKNOWN_STEP.format(name) for name in dict.fromkeys(unknown_steps)]
            return self._proved(reason, *notes, *self.proof_notes(), as_run=self.holds_as_run)
        reason = f"the proof passed its limit of {most_branches:,} branches"
        if effort.must_stop():
            reason = effort.why_stopped
        elif unknown_steps:
            reason = f"the claim depends on the values of {unknown_steps[0]}, which cannot be read"
        elif is_stuck:
            reason = "the weights allow an exception that the model's own rounding hides"
        return self._partly_proved(reason, open_boxes)

    def _partly_proved(self, reason: str, open_boxes: list[Array]) -> ModelVerdict:
        """Return an unknown verdict with the shares that lie in no open box."""
        domain, sample = self.query.domain, self.query.domain.sample(_SHARE_SAMPLE, self._rng)
        # A box's first units are those of the first copy, which is all that a row has.
        lows, highs = (ends[:, : domain.inputs.size] for ends in np.hsplit(np.array(open_boxes), 2))
        if len(lows) > _MOST_BOXES_MEASURED:  # hulls of neighbours can only make the shares smaller
            starts = np.linspace(0, len(lows), _MOST_BOXES_MEASURED, endpoint=False).astype(np.intp)
            lows, highs = np.minimum.reduceat(lows, starts), np.maximum.reduceat(highs, starts)

        def proved_share(points: Array) -> float:
            return 1 - float(domain.in_boxes(points, lows, highs).mean())

        of_domain = of_rows = None
        shares = []
        if len(sample := sample[self.query.rows_in_scope(sample)]):
            of_domain = proved_share(sample)
            scope = " that it covers" if len(sample) < _SHARE_SAMPLE else ""
            shares.append(f"{percent(of_domain)} of {counted(len(sample), 'random input')}{scope}")
        if self.table is not None and len(self._rows_in_scope):
            of_rows = proved_share(self.table.points[self._rows_in_scope])
            shares.append(
                f"{percent(of_rows)} of the {self.table.in_words(len(self._rows_in_scope))}"
            )
        return self.result(
            "unknown",
            reason,
            *([f"It is proved on {', and on '.join(shares)}."] if shares else ()),
            failing_rows=0 if self.rows and not self.query.varied else None,
            proved_share_of_domain=of_domain,
            proved_share_of_rows=of_rows,
        )

    def _refuted(self, point: Array, row: int | None = None) -> ModelVerdict:
        """Count the rows that fail. The first of them is a better counterexample than any other."""
        if self.rows is None:
            return self.refuted(point)
        query, count, table = self.query, self.rows.count, self.rows.table
        against, failing = None, len(count.failing)
        if failing:
            point, row = count.counterexamples[0], int(count.failing[0])
            against = flips_against(query, table.points[count.failing], count.counterexamples)
        verdict = self.refuted_by(point, row)
        direction = [] if against is None else [direction_of(query, against, failing)]
        return replace(
            verdict,
            finding=rows_in_words(query, table, count, len(self.rows.in_scope)),
            story=(*direction, *verdict.story),
            failing_rows=failing,
            decided_rows=len(count.decided),
            flips_against=against,
        )

    def refuted_by(self, point: Array, row: int | None) -> ModelVerdict:
        """Do as `refuted`, with near and short numbers where the point differs from its row."""
        if row is not None and self.table is not None and self.query.varied:
            point, _ = nearest_to_a_row(self.query, point, self.table.points[[row]])
        return self.refuted(point, row)

    @property
    def _rows_in_scope(self) -> Indices:
        assert self.rows is not None
        return self.rows.in_scope

    @cached_property
    def _rows_inside(self) -> Any:
        return np.flatnonzero(self.query.domain.holds(self.table.points)) if self.table else []
