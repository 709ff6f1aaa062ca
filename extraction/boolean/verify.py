"""Proves or refutes a claim about a model on Boolean inputs."""

import numpy as np
import pandas as pd

from ...logic import limits
from ...logic.claims import Claim, Side, claim_about, over
from ...logic.effort import Effort
from ...logic.errors import LimitError
from ...logic.evaluate import Indices, classify
from ...logic.rules import Rules
from ...logic.sat.compare import require_possible
from ...logic.verdict import Verdict
from ...neural.layers import Network, UnreadableLayer
from ...neural.model import Model
from .points import Points, all_points, frame_of, in_parts, random_points
from .prover import Prover

_FIRST_SAMPLE = 4_096
_LAST_SAMPLE = 500_000
_ROWS_TO_TRUST_LAYERS = 256


class Checker:
    """One claim about two sides, at least one of them a model."""

    def __init__(
        self, claim: Claim, first: Rules | Model, second: Rules | Model, effort: Effort
    ) -> None:
        self.claim, self.effort = claim, effort
        self.sides = [
            over(s, claim.features) if isinstance(s, Rules) else s for s in (first, second)
        ]
        self.width = len(claim.features)
        self.branches = 0
        self._rng = np.random.default_rng([effort.seed, 4])
        # The last row and column are for a class that a model had not shown before.
        sizes = [len(side.target.classes) + 1 for side in (claim.first, claim.second)]
        self._allowed = np.ones(sizes, np.bool_)
        for one, other in claim.violations:
            self._allowed[one, [other, -1]] = False
        self._allowed[-1] = False

    def verdict(
        self, *, every_input: bool = False, most_branches: int = limits.PROVER_BRANCHES
    ) -> Verdict:
        try:
            with self.effort.interruptible():
                require_possible(self.claim, self.effort)
                return self._by_enumeration() if every_input else self._by_weights(most_branches)
        except LimitError as limit:
            return self.claim.verdict("unknown", limit.cause)
        return self.claim.verdict("unknown", self.effort.why_stopped)

    def _by_enumeration(self) -> Verdict:
        if (found := self._violation(all_points(self.width))) is not None:
            return self._refuted(found)
        return self.claim.verdict("proved", f"all {1 << self.width:,} inputs were run")

    def _by_weights(self, most_branches: int) -> Verdict:
        if (found := self._violation(self._sample(_FIRST_SAMPLE))) is not None:
            return self._refuted(found)
        is_narrow = self.width <= limits.ENUMERATED_INPUTS
        try:
            first, second = (s if isinstance(s, Rules) else self._layers(s) for s in self.sides)
        except UnreadableLayer as error:
            hint = "; --every-input runs every input instead" if is_narrow else ""
            return self._by_sampling(error.cause + hint)
        if first is None or second is None:
            return (
                self._by_enumeration()
                if is_narrow
                else self._by_sampling("a function shows no weights")
            )
        allowed = self._allowed[:-1, :-1]
        if isinstance(second, Rules):
            first, second, allowed = second, first, allowed.T
        assert isinstance(second, Network)
        prover = Prover(first, second, allowed, self.claim.assumptions, self._violation)
        try:
            found = prover.counterexample(self.effort, most_branches)
        finally:
            self.branches = prover.branches
        if found is not None:
            return self._refuted(found)
        notes = [f"The bounds keep a margin of {prover.margin:.1e} for float32 rounding."]
        if prover.close_calls:
            notes.append(
                f"{prover.close_calls:,} inputs within it were run through the model itself."
            )
        reason = (
            f"bounds on the weights cover all 2^{self.width} inputs in {prover.branches:,} branches"
        )
        return self.claim.verdict("proved", reason, *notes)

    def _by_sampling(self, obstacle: str) -> Verdict:
        count = min(_LAST_SAMPLE, 50_000_000 // self.width)
        is_narrow = self.width <= limits.ENUMERATED_INPUTS
        try:
            found = self._violation(all_points(self.width) if is_narrow else self._sample(count))
        except LimitError as limit:
            return self.claim.verdict("unknown", obstacle, f"Then {limit.cause}.")
        if found is not None:
            return self._refuted(found)
        return self.claim.verdict("unknown", obstacle, "Queries found no counterexample.")

    def _layers(self, model: Model) -> Network | None:
        """With its inputs in the claim's order."""
        rows = frame_of(self._sample(_ROWS_TO_TRUST_LAYERS), self.claim.features)
        names = [feature.name for feature in model.features]
        network = model.layers(rows[names])
        return network and network.reading(rows.columns.get_indexer(pd.Index(names)), self.width)

    def _sample(self, count: int) -> Points:
        return random_points(count, self.width, self._rng)

    def _answers(self, points: Points) -> list[Indices]:
        frame = frame_of(points, self.claim.features)
        return [
            classify(side, frame)
            if isinstance(side, Rules)
            else side.predict(frame[[feature.name for feature in side.features]])
            for side in self.sides
        ]

    def _violation(self, points: Points) -> Points | None:
        """A point that breaks the claim even when run alone, as a user would run it."""
        for part in in_parts(points):
            self.effort.check()
            for assumption in self.claim.assumptions:
                holds = classify(assumption, frame_of(part, self.claim.features))
                part = part[holds == assumption.target.classes.index(1)]
            for point in part[~self._allowed[tuple(self._answers(part))]]:
                if not self._allowed[tuple(self._answers(point[None]))].all():
                    return np.asarray(point)
        return None

    def _refuted(self, point: Points) -> Verdict:
        values = {f.name: bool(value) for f, value in zip(self.claim.features, point, strict=True)}
        first, second = self._answers(point[None])
        return self.claim.refuted(values, int(first[0]), int(second[0]))


def claim_of_fidelity(rules: Rules, model: Model) -> Claim:
    side = Side.of_model("the model", model.features, model.target)
    return claim_about(Side.of("the result", rules), side)
