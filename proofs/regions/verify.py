"""Proves or refutes a claim about a network on a box of real inputs.

The rules cut the box into cells. In each, bounds settle what they can while halving the box, and
the network's own regions settle the rest.
"""

from collections.abc import Iterator

import numpy as np

from ...core import limits
from ...core.arrays import Array, Mask
from ...core.effort import Effort
from ...core.errors import LimitError
from ...core.streams import Stream
from ...logic.box import Box
from ...logic.claims import Claim
from ...logic.decimals import significant
from ...logic.features import Boolean
from ...logic.rules import Rules
from ...logic.verdict import Verdict
from ...models.graph import UnreadableModel
from ...models.model import Model
from ...models.network import Network
from ..bounds import with_score_per_class
from ..replay import Replayer
from .cells import Cell, Cutter
from .ec_dt import SPLIT, walk
from .halving import Halving
from .problem import Problem
from .tree import Growth, grow

TOLERANCE = 1e-6
"""The radius, as a share of the box, below which an exception that no replay shows is rounding."""
_FIRST_SAMPLE, _LAST_SAMPLE = 4_096, 200_000


class BoxChecker(Replayer):
    """One claim about two sides, at least one of them a model. The claim's ranges are the box."""

    def __init__(
        self, claim: Claim, first: Rules | Model, second: Rules | Model, effort: Effort
    ) -> None:
        super().__init__(claim, first, second, effort)
        self._box, self._rng = Box.of(claim.features), Stream.BOX_PROOF.rng(effort.seed)
        self._is_boolean = np.array([isinstance(f, Boolean) for f in claim.features])
        self._boxes = self._regions = 0
        self._obstacle: str | None = None

    def verdict(self) -> Verdict:
        try:
            with self.effort.interruptible():
                return self._decide()
        except LimitError as limit:
            return self.claim.verdict("unknown", limit.cause)
        return self.claim.verdict("unknown", self.effort.why_stopped)

    def _decide(self) -> Verdict:
        found = self._replayed(self._box.sample(_FIRST_SAMPLE, self._rng))
        try:
            found = self._by_weights() if found is None else found
        except UnreadableModel as error:
            self._obstacle = error.cause
        if found is None and self._obstacle:
            count = min(_LAST_SAMPLE, 20_000_000 // len(self._box.low))
            found = self._replayed(self._box.sample(count, self._rng))
        if found is not None:
            return self.refuted(found)
        if self._obstacle:
            return self.claim.verdict("unknown", self._obstacle, "Queries found no counterexample.")
        return self.claim.verdict(
            "proved",
            f"bounds on the weights settle {self._boxes:,} parts of the box, and {self._regions:,} "
            "linear regions the rest",
            "This is about the real-valued function of the weights. At a boundary, an exception "
            f"may hide in a sliver thinner than {2 * TOLERANCE:g} of the box, which is about "
            "float32's rounding.",
        )

    def _by_weights(self) -> Array | None:
        (first, second), allowed = self.sides, self.allowed
        if isinstance(second, Rules):
            first, second, allowed = second, first, allowed.T
        assert not isinstance(second, Rules)
        network = with_score_per_class(self.layers(second))
        if not isinstance(first, Rules):
            other, names = self.layers(first), [f.name for f in self.claim.features]
            if not other.is_piecewise_linear:
                raise UnreadableModel("of two networks, the first must be made of ReLU units")
            tree = grow(Problem.of_classes(other, self._box), limits.REGIONS, self.effort)
            first = tree.as_rules(self._box, names, first.target)
        with self.effort.off_the_clock():
            walk(Problem.of_regions((), self._box), np.zeros(0, np.int8), 0)
        cutter = Cutter(first, self.effort)
        for assumed in self._assumed():
            for label, cell in cutter.cells(assumed):
                for suspects in self._suspects(network, cell, allowed[label]):
                    if (found := self._replayed(suspects)) is not None:
                        return found
        return None

    def _assumed(self) -> list[Cell]:
        cells = [Cell(self._box, np.zeros((0, len(self._box.low) + 1)))]
        for assumption in self.claim.assumptions:
            cutter, true = Cutter(assumption, self.effort), assumption.target.classes.index(1)
            cells = [part for cell in cells for label, part in cutter.cells(cell) if label == true]
        if not cells:
            raise LimitError("what is assumed holds in no part of the box that has a volume")
        return cells

    def _suspects(self, network: Network, cell: Cell, is_allowed: Mask) -> Iterator[Array]:
        """Points to replay. If none of them is an exception, the cell is settled or in doubt."""
        if is_allowed.all():
            return
        if (
            len(cell.cuts)
            and network.is_piecewise_linear
            and (growth := self._growth(network, cell))
        ):
            growth.advance()  # boxes fit a slanted cell badly, so a few regions are tried first
            if not growth.open:
                yield from self._in_regions(growth, cell, is_allowed)
                return
        halving = Halving(network, cell, is_allowed)
        while halving.open:
            settled, centres, left = halving.advance()
            self._boxes += settled
            self._count()
            yield centres
            if left and not network.is_piecewise_linear:
                self._obstacle = (
                    "bounds alone do not settle it, and only ReLU networks have regions"
                )
                return
            for part in left:
                if growth := self._growth(network, part):
                    yield from self._in_regions(growth, part, is_allowed)

    def _growth(self, network: Network, cell: Cell) -> Growth | None:
        if (cuts := cell.inner_cuts()) is None:
            return None
        return Growth(
            Problem.of_classes(network, cell.box).within(cuts), self.effort, limits.REGIONS
        )

    def _in_regions(self, growth: Growth, cell: Cell, is_allowed: Mask) -> Iterator[Array]:
        while growth.open:
            self._count(regions=growth.regions)
            growth.advance()
        self._regions += growth.regions
        tree = growth.tree()
        for leaf in np.flatnonzero((tree.labels != SPLIT) & ~is_allowed[tree.labels]).tolist():
            from .highs import centre

            inner, radius = centre(np.vstack([growth.problem.cuts, tree.cuts_to(leaf)]))
            yield cell.box.from_unit_point(inner)[None]
            if radius > TOLERANCE:
                self._obstacle = "the weights give an exception that the model's own rounding hides"

    def _count(self, regions: int = 0) -> None:
        self.effort.check()
        work = self._boxes + self._regions + regions
        self.effort.report(
            max(self.effort.share_used, work / limits.PROVER_BRANCHES), f"{work:,} parts"
        )
        if work > limits.PROVER_BRANCHES or regions > limits.REGIONS:
            raise LimitError(f"the proof passed its limit, after {work:,} boxes and regions")

    def _replayed(self, points: Array) -> Array | None:
        """An exception among them, with as few digits as keep it one."""
        if (found := self.violation(self._rounded(points))) is None:
            return None
        shorter = [[significant(value, digits) for value in found] for digits in (2, 3, 4, 6, 9)]
        return self.violation(np.vstack([np.clip(shorter, *self._box), found]))

    def _rounded(self, points: Array) -> Array:
        return np.where(self._is_boolean, points.round(), points)
