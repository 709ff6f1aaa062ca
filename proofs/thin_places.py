"""Searches with room for the run-time's rounding, and runs the model where there is no such room.

A search *with room* lets each score move by all that rounding can do, so its proof holds as the
model runs. It gives up at a *thin place*: inputs that keep the claim, but by less than that. The
claim is then proved for the weights in real arithmetic. Short searches with ever less room lead to
the thinnest places, and the inputs there and around them are run on the real model.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Mask
from ..core.effort import Effort
from ..core.figures import counted
from ..core.streams import Stream
from .attack import Attack
from .formula import Formula
from .query import Query
from .search.arrays import Problem
from .search.rounds import NEAR_MISSES, Replay, Root, search
from .search.transcript import Numbering

AS_RUN = "The proof allows for all rounding, so it holds as the model runs."
IN_REALS = "The proof is about the model's weights in real arithmetic"

_ROOMS = 1, 2**-8, 2**-16  # as shares of the bound on the rounding
_SHARE_WITH_ROOM = 0.25  # of the time and of the branches
_LEAST_PROBING, _LEAST_SPENT_PROBING = 300, 1e9  # branches and multiplications
_LEAST_ATTACK, _ATTACK_SHARE = 2e9, 0.05  # multiplications, and their share of the search's
_NEIGHBOURS, _MOST_CELLS = 24, 4_000_000
_MOST_IN_STUCK_BOXES = 1 << 14
_FLOAT32_STEP = 2.0**-23


class Case(NamedTuple):
    """Holds one way in which a claim can fail, with the numbers for a certificate's steps."""

    formula: Formula
    problem: Problem
    numbering: Numbering | None


@dataclass
class Margins:
    """Tallies, over all boxes that were proved, how rounding was dealt with."""

    is_thin: bool = False
    tried: int = 0  # inputs that were run in thin places
    settled: int = 0  # places that bounds left open, and that a run of the model decided
    touches: int = 0

    def add(self, other: "Margins") -> None:
        self.is_thin |= other.is_thin
        self.tried += other.tried
        self.settled += other.settled
        self.touches += other.touches

    def notes(self) -> list[str]:
        """Return what a proof with these margins rests on."""
        if not self.is_thin:
            return [AS_RUN]
        apart = f", apart from {counted(self.settled, 'place')} in which it was run instead"
        notes = [f"{IN_REALS}{apart if self.settled else ''}."]
        if self.tried:
            notes[0] += (
                " Where rounding could undo the margin, the model was run on "
                f"{counted(self.tried, 'input')}, and none broke the claim."
            )
        if self.touches:
            places = counted(self.touches, "place")
            notes.append(f"In {places} a bound is 0 but for the rounding of float64.")
        return notes


@dataclass
class NarrowingSearch:
    """Holds how the searches of one query replay their finds, and the margins of its proofs."""

    query: Query
    effort: Effort
    breaks: Callable[[Array], Mask]
    margins: Margins = field(default_factory=Margins)

    def run(
        self, case: Case, roots: Sequence[Root], most_branches: int, report: Callable[[], None]
    ) -> None:
        """Search each root until it is closed or refuted, or a limit is met."""
        report = self._attacking(case, roots, report)
        is_loose = (case.formula.roundings > case.problem.gates.slacks).any()
        rooms = list(_ROOMS) if is_loose and not self.query.unread else []
        thin = list(roots) if rooms else []
        # Two graphs mostly meet where a class turns, which leaves no room. So they start without.
        if rooms and len(case.formula.joined.parts) == 1:
            most = int(_SHARE_WITH_ROOM * most_branches)
            thin = self._with_room(case, roots, rooms.pop(0), most, report)
            for root in thin:
                root.reopen()
        self._search(case, roots, 0, most_branches, report, as_run=not is_loose)
        for root in roots:
            if root.stuck and not root.open and root.counterexample is None:
                self._run_stuck_boxes(root)
        thin = self._probe(case, [root for root in thin if root.is_proved], rooms, report)
        proved = [root for root in roots if root.is_proved]
        self.margins.is_thin |= any(root.is_proved for root in thin)
        self.margins.is_thin |= bool(proved) and case.formula.is_thin
        self.margins.settled += sum(root.settled for root in proved)
        self.margins.touches += sum(root.touches for root in proved)

    def _attacking(
        self, case: Case, roots: Sequence[Root], report: Callable[[], None]
    ) -> Callable[[], None]:
        """Attack a network now. Return a `report` that does so again as the search grows."""
        if not (attack := self._attack_on(case)):
            return report
        due = 0.0

        def attack_if_due() -> None:
            nonlocal due
            left = [root for root in roots if root.open and root.counterexample is None]
            if left and (spent := sum(root.spent for root in roots)) >= due:
                products = max(_LEAST_ATTACK, _ATTACK_SHARE * spent)
                owners, units = attack.run([root.box for root in left], products, self.effort)
                for at in np.flatnonzero(self.breaks(self.query.to_points(units)))[::-1]:
                    left[owners[at]].counterexample = units[at]
                due = spent + max(_LEAST_ATTACK, spent / 2)
            report()

        attack_if_due()
        return attack_if_due

    def _attack_on(self, case: Case) -> Attack | None:
        joined = case.formula.joined
        if joined.forest or joined.unknown_steps or not joined.layers or self.query.unread:
            return None
        return Attack(joined, case.problem, Stream.PROOF.rng(self.effort.seed))

    def _probe(
        self, case: Case, roots: list[Root], rooms: Sequence[float], report: Callable[[], None]
    ) -> list[Root]:
        """Search proved roots again for thin places. Return those that may have one."""
        thin, case = roots, case._replace(numbering=None)
        for room in rooms:
            if not roots or self.effort.must_stop():
                break
            share = 2 if room == 1 else 0.1
            most = _LEAST_PROBING + int(share * max(root.branches for root in roots))
            most_spent = _LEAST_SPENT_PROBING + share * max(root.spent for root in roots)
            probes = [Root.of(case.problem, *root.box) for root in roots]
            self._with_room(case, probes, room, most, report, most_spent)
            for root, probe in zip(roots, probes, strict=True):
                root.counterexample = probe.counterexample
            pairs = zip(roots, probes, strict=True)
            roots = [root for root, probe in pairs if root.is_proved and not probe.is_proved]
            thin = roots if room == 1 else thin
        return thin

    def _with_room(
        self,
        case: Case,
        roots: Sequence[Root],
        room: float,
        most: int,
        report: Callable[[], None],
        most_spent: float = math.inf,
    ) -> list[Root]:
        """Search up to a thin place, and run the model there. Return the roots that stay open."""
        searched = list(roots)
        if attack := self._attack_on(case):  # in a deep network the room is often far too wide
            boxes, slacks = [root.box for root in roots], room * case.formula.roundings
            for at, units in zip(
                *attack.run(boxes, _LEAST_ATTACK, self.effort, slacks), strict=True
            ):
                roots[at].near_misses.append(units)
            searched = [root for root in roots if not root.near_misses]
        self._search(case, searched, room, most, report, most_spent, as_run=True)
        self._run_neighbours([r for r in roots if not r.is_proved and r.counterexample is None])
        return [root for root in roots if not root.is_proved and root.counterexample is None]

    def _search(
        self,
        case: Case,
        roots: Sequence[Root],
        room: float,
        most_branches: int,
        report: Callable[[], None],
        most_spent: float = math.inf,
        *,
        as_run: bool,
    ) -> None:
        """Search with this share of the bound on the rounding as the least slack."""
        slacks = np.maximum(room * case.formula.roundings, case.problem.gates.slacks)
        deadline = self.effort.share_used + _SHARE_WITH_ROOM

        def is_thin(root: Root) -> bool:
            is_late = self.effort.share_used > deadline or root.spent > most_spent
            return bool(root.stuck) or len(root.near_misses) >= NEAR_MISSES or is_late

        search(
            case.problem._replace(gates=case.problem.gates._replace(slacks=slacks)),
            roots,
            Replay(
                lambda units: self.breaks(self.query.to_points(units)),
                self.query.searched.is_point,
                case.formula.joined.settles_ties(as_run=as_run),
            ),
            self.effort,
            most_branches=most_branches,
            report=report,
            numbering=case.numbering,
            is_enough=is_thin if room else None,
        )

    def _run_stuck_boxes(self, root: Root) -> None:
        """Run every input of the boxes that bounds leave open, if those are few."""
        space, batches, left = self.query.space, [], _MOST_IN_STUCK_BOXES
        for low, high in (np.split(ends, 2) for ends in root.stuck):
            if (points := space.points_in(low, high, left)) is None:
                return
            batches.append(points)
            left -= len(points)
        if (breaks := self.breaks(points := np.concatenate(batches))).any():
            root.counterexample = self.query.to_units(points[breaks][:1])[0]
        else:
            root.stuck = []

    def _run_neighbours(self, roots: Sequence[Root]) -> None:
        """Run inputs around each root's near misses, and keep any that breaks the claim."""
        owners = [root for root in roots for _ in root.near_misses]
        if not owners:
            return
        misses = self.query.to_points(np.array([u for root in roots for u in root.near_misses]))
        count = int(np.clip(_MOST_CELLS // misses.size, 1, _NEIGHBOURS))
        lows, highs = (np.repeat([root.box[end] for root in owners], count, 0) for end in (0, 1))
        points = self._neighbours(np.repeat(misses, count, axis=0), lows, highs)
        self.margins.tried += len(np.unique(points, axis=0))
        for at in np.flatnonzero(self.breaks(points))[::-1]:
            owners[at // count].counterexample = self.query.to_units(points[at : at + 1])[0]

    def _neighbours(self, points: Array, lows: Array, highs: Array) -> Array:
        """Move some numbers of each point by a few steps of float32, and keep them in their box."""
        space, rng = self.query.space, Stream.PROOF.rng(self.effort.seed)
        steps = np.maximum(_FLOAT32_STEP * abs(points), ~space.is_real)
        reach = 2.0 ** rng.integers(0, 6, (len(points), 1))
        moves = rng.normal(size=points.shape) * reach * steps * (rng.random(points.shape) < 0.5)
        moves = np.where(space.is_real, moves, moves.round())
        starts = space.inputs.starts[:-1]
        moved = np.clip(points + moves, lows[:, starts], highs[:, starts])
        return np.where(space.is_category, points, moved)
