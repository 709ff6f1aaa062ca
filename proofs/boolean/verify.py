"""Proves or refutes a claim about a model on Boolean inputs."""

from ...core import limits
from ...core.effort import Effort
from ...core.errors import LimitError
from ...core.streams import Stream
from ...logic.claims import Claim, Side, claim_about
from ...logic.rules import Rules
from ...logic.sat.compare import require_possible
from ...logic.verdict import Verdict
from ...models.graph import NoWeights, UnreadableModel
from ...models.model import Model
from ...models.network import Network
from ...models.points import Points, all_points, random_points
from ..replay import Replayer
from .prover import Prover

_FIRST_SAMPLE = 4_096
_LAST_SAMPLE = 500_000


class Checker(Replayer):
    """One claim about two sides, at least one of them a model."""

    def __init__(
        self, claim: Claim, first: Rules | Model, second: Rules | Model, effort: Effort
    ) -> None:
        super().__init__(claim, first, second, effort)
        self.width = len(claim.features)
        self.branches = 0
        self._rng = Stream.BOOLEAN_PROOF.rng(effort.seed)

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
        if (found := self.violation(all_points(self.width))) is not None:
            return self.refuted(found)
        return self.claim.verdict("proved", f"all {1 << self.width:,} inputs were run")

    def _by_weights(self, most_branches: int) -> Verdict:
        if (found := self.violation(self._sample(_FIRST_SAMPLE))) is not None:
            return self.refuted(found)
        is_narrow = self.width <= limits.ENUMERATED_INPUTS
        try:
            first, second = (s if isinstance(s, Rules) else self.layers(s) for s in self.sides)
        except NoWeights as error:
            return self._by_enumeration() if is_narrow else self._by_sampling(error.cause)
        except UnreadableModel as error:
            hint = "; --every-input runs every input instead" if is_narrow else ""
            return self._by_sampling(error.cause + hint)
        allowed = self.allowed
        if isinstance(second, Rules):
            first, second, allowed = second, first, allowed.T
        assert isinstance(second, Network)
        prover = Prover(first, second, allowed, self.claim.assumptions, self.violation)
        try:
            found = prover.counterexample(self.effort, most_branches)
        finally:
            self.branches = prover.branches
        if found is not None:
            return self.refuted(found)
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
            found = self.violation(all_points(self.width) if is_narrow else self._sample(count))
        except LimitError as limit:
            return self.claim.verdict("unknown", obstacle, f"Then {limit.cause}.")
        if found is not None:
            return self.refuted(found)
        return self.claim.verdict("unknown", obstacle, "Queries found no counterexample.")

    def _sample(self, count: int) -> Points:
        return random_points(count, self.width, self._rng)


def claim_of_fidelity(rules: Rules, model: Model) -> Claim:
    side = Side.of_model("the model", model.features, model.target)
    return claim_about(Side.of("the result", rules), side)
