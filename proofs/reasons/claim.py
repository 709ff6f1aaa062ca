"""States reasons as one claim about their model, so that it can get a certificate."""

from collections.abc import Sequence

from ...logic.claims import Claim, Side
from ...logic.features import Target
from ...logic.rules import Rules
from ...models.model import Model
from ..claims.agreement import Agreement
from ..domain import Domain
from .result import RowReason


def claim_of(reasons: Sequence[RowReason], model: Model, domain: Domain) -> Agreement:
    """Return the query for the policy that has a rule for each reason, and claims nothing else."""
    classes = model.target.classes
    anything = "any" + "_" * max(len(str(label)) for label in classes)
    cases = {each.whole_condition: each.prediction for each in reasons}
    rules = Rules.from_list(
        domain.features,
        Target(model.target.name, (*classes, anything)),
        [(condition, label) for condition, label in cases.items() if label is not None],
        anything,
    )
    positions = range(len(classes))
    claim = Claim(
        Side.of("the reasons", rules),
        Side.of_model("the model", domain.features, model.target),
        domain.features,
        frozenset((one, other) for one in positions for other in positions if one != other),
        "the model agrees with the reasons",
    )
    return Agreement(claim, rules, model, in_one_case=True)
