"""Branch and bound on the inputs: a subcube is done once bounds rule out every violation in it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...core import limits
from ...core.arrays import Indices, Mask
from ...core.effort import Effort
from ...core.errors import LimitError
from ...logic.rules import Rules
from ...models.network import Network
from ...models.points import Points
from ..bounds import Relaxation, rounding_margin, with_score_per_class
from .subcubes import NO_INPUT, Subcubes, possible_classes

_CELLS_AT_A_TIME = 1 << 19


class _Outcome(NamedTuple):
    settled: Mask
    narrowed: Subcubes  # without the halves that the bound settles by itself
    inputs: Indices  # to branch on
    corners: Points  # where the bound is least
    winners: Indices


class _Bounded:
    def __init__(self, network: Network) -> None:
        self.network = with_score_per_class(network)
        self.matters: Mask = np.asarray(network.layers[0].weights.any(axis=1))
        self.classes = len(self.network.layers[-1].bias)
        self.margin = rounding_margin(
            self.network, np.zeros(len(self.matters)), np.ones(len(self.matters))
        )

    def settle(self, cubes: Subcubes, allowed: Mask | None) -> _Outcome:
        """Whether the network surely gives an allowed class. None allows any single one."""
        relaxed = Relaxation(self.network, cubes.low.astype(float), cubes.high.astype(float))
        scores, units = self.network.outputs(relaxed.centre), np.eye(self.classes)
        winners = (scores if allowed is None else np.where(allowed, scores, -np.inf)).argmax(axis=1)
        rivals = (winners[:, None] + np.arange(1, self.classes)) % self.classes
        bound = relaxed.bound(units[winners][:, None] - units[rivals])
        lead = bound.least - self.margin
        if allowed is not None:
            lead[np.take_along_axis(allowed, rivals, axis=1)] = np.inf
        free = cubes.low != cubes.high
        slopes = np.broadcast_to(bound.slopes, (*lead.shape, len(self.matters)))
        safe_if_true, safe_if_false = (
            free & (lead[:, :, None] + np.maximum(sign * slopes, 0) > 0).all(axis=1)
            for sign in (1, -1)
        )
        narrowed = Subcubes(cubes.low | safe_if_false, cubes.high & ~safe_if_true)
        worst = np.eye(self.classes - 1)[lead.argmin(axis=1)]
        gradient = np.einsum("bt,bti->bi", worst, slopes)
        branch_score = relaxed.looseness(bound, worst) + 1e-6 * np.abs(gradient)
        branch_score[(narrowed.low == narrowed.high) | ~self.matters] = -1
        inputs = np.where(branch_score.max(axis=1) < 0, NO_INPUT, branch_score.argmax(axis=1))
        settled = (lead > 0).all(axis=1) | (safe_if_true & safe_if_false).any(axis=1)
        return _Outcome(
            settled, narrowed, inputs, np.where(gradient < 0, cubes.high, cubes.low), winners
        )


class Prover:
    """Holds `network` against rules or a network. `allowed` marks the pairs that may occur.

    `replay` runs points through the real sides, and gives one that violates the claim, if any. It
    also decides the inputs whose scores lie within the rounding margin.
    """

    def __init__(
        self,
        other: Rules | Network,
        network: Network,
        allowed: Mask,
        assumptions: Sequence[Rules],
        replay: Callable[[Points], Points | None],
    ) -> None:
        self._other = other if isinstance(other, Rules) else _Bounded(other)
        self._network = _Bounded(network)
        self._allowed, self._assumptions, self._replay = allowed, assumptions, replay
        self.margin = max(self._network.margin, getattr(self._other, "margin", 0))
        self.branches = 0
        self.close_calls = 0

    def counterexample(
        self, effort: Effort, most_branches: int = limits.PROVER_BRANCHES
    ) -> Points | None:
        """None is a proof. Raises LimitError if there is neither."""
        width = len(self._network.matters)
        units = max(len(layer.bias) for layer in self._network.network.layers)
        size = int(np.clip(_CELLS_AT_A_TIME // (units * max(width, units)), 2, 2048))
        pending = [Subcubes(np.zeros((1, width), np.bool_), np.ones((1, width), np.bool_))]
        open_share = 1.0
        while pending:
            effort.check()
            effort.report(1 - open_share, f"proving, {self.branches:,} branches")
            if self.branches > most_branches:
                raise LimitError(f"the proof passed its limit of {most_branches:,} branches")
            cubes = _take(pending, size)
            self.branches += len(cubes.low)
            children, suspects = self._step(cubes)
            if len(suspects) and (found := self._replay(suspects)) is not None:
                return found
            open_share += _share(children) - _share(cubes)
            pending += [children] if len(children.low) else []
        return None

    def _step(self, cubes: Subcubes) -> tuple[Subcubes, Points]:
        """What is left of the subcubes, in smaller pieces, and points worth a replay."""
        branch_input = np.full(len(cubes.low), NO_INPUT)
        for assumption in self._assumptions:
            possible, inputs = possible_classes(assumption, cubes)
            may_hold = possible[:, assumption.target.classes.index(1)]
            branch_input = np.where(possible.all(axis=1), inputs, branch_input)[may_hold]
            cubes = cubes.where(may_hold)
        possible, inputs = self._other_side(cubes)
        branch_input = np.where(
            (branch_input == NO_INPUT) & (possible.sum(axis=1) > 1), inputs, branch_input
        )
        allowed = ~(possible @ ~self._allowed)
        is_open: Mask = np.asarray(~allowed.all(axis=1))
        tried: Mask = is_open & allowed.any(axis=1)
        low, high, suspects = cubes.low.copy(), cubes.high.copy(), cubes.low[:0]
        if tried.any():
            outcome = self._network.settle(cubes.where(tried), allowed[tried])
            is_open[tried] = ~outcome.settled
            low[tried], high[tried] = outcome.narrowed
            # If the input to branch on has just been fixed, the subcube goes round again.
            branch_input[tried] = np.where(
                branch_input[tried] == NO_INPUT, outcome.inputs, branch_input[tried]
            )
            given = self._network.network.outputs(1.0 * outcome.corners).argmax(axis=1)
            suspects = outcome.corners[~allowed[tried][np.arange(len(given)), given]]
        rest = np.where(self._network.matters & (low != high), np.arange(low.shape[1]), NO_INPUT)
        branch_input = np.where(branch_input == NO_INPUT, rest.max(axis=1), branch_input)
        is_single = is_open & (branch_input == NO_INPUT)
        self.close_calls += int(is_single.sum())
        is_fixed = (low == high)[np.arange(len(low)), branch_input]
        again, split = (is_open & ~is_single & fixed for fixed in (is_fixed, ~is_fixed))
        children = [
            Subcubes(low, high).where(again),
            Subcubes(low, high).where(split).halved(branch_input[split]),
        ]
        return _joined(children), np.vstack([suspects, low[is_single]])

    def _other_side(self, cubes: Subcubes) -> tuple[Mask, Indices]:
        if isinstance(self._other, Rules):
            return possible_classes(self._other, cubes)
        possible = np.ones((len(cubes.low), self._other.classes), np.bool_)
        if not len(possible):
            return possible, np.empty(0, np.intp)
        outcome = self._other.settle(cubes, None)
        possible[outcome.settled] = np.eye(self._other.classes, dtype=np.bool_)[
            outcome.winners[outcome.settled]
        ]
        free = np.where(
            self._other.matters & (cubes.low != cubes.high), np.arange(cubes.low.shape[1]), NO_INPUT
        )
        return possible, np.where(outcome.inputs == NO_INPUT, free.max(axis=1), outcome.inputs)


def _take(pending: list[Subcubes], size: int) -> Subcubes:
    """The newest subcubes, so that the search goes deep first and its memory stays small."""
    taken = []
    while pending and size:
        top = pending.pop()
        if len(top.low) > size:
            pending.append(top.where(slice(-size)))
            top = top.where(slice(-size, None))
        taken.append(top)
        size -= len(top.low)
    return _joined(taken[::-1])


def _joined(parts: list[Subcubes]) -> Subcubes:
    return Subcubes(
        np.vstack([part.low for part in parts]), np.vstack([part.high for part in parts])
    )


def _share(cubes: Subcubes) -> float:
    return float((0.5 ** (cubes.low == cubes.high).sum(axis=1)).sum())
