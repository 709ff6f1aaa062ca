"""Decides whether rules are faithful and a model is right, from their answers to the same rows."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Indices
from ..core.figures import counted, wilson_interval
from .measure import RuleFigures
from .residuals import RuleResiduals

# Cohen's kappa, since plain agreement flatters when one class is common.
FAITHFUL = 0.75
FAITHFUL_IN_A_CLASS = 0.8  # the least precision and recall, which kappa averages away
RIGHT_BY_RULES = 0.95
RIGHT_BY_LABELS = 0.6
# Labels are noisy, and a sound census model reaches only 0.56. So between this and RIGHT_BY_LABELS
# the model is called neither right nor wrong. These are the ends of Landis and Koch's "moderate".
WRONG_BY_LABELS = 0.4
# For numbers, the share of the variance that is explained.
FAITHFUL_R2, RIGHT_R2_BY_RULES, RIGHT_R2_BY_LABELS, WRONG_R2_BY_LABELS = 0.8, 0.95, 0.6, 0.1
_FEWEST_ROWS = 10  # below which the interval of an RMSE means little

_DIAGNOSES = {
    (True, None): "faithful: the rules capture the model",
    (False, None): "unfaithful: the rules do not capture the model",
    (True, True): "faithful and right: the rules capture the model, and the model fits the truth",
    (True, False): (
        "faithfully wrong: the rules capture the model, and the model is at odds with the truth"
    ),
    (False, True): "unfaithful: the model fits the truth, but the rules do not capture it",
    (False, False): (
        "unfaithful, and the model is wrong: the rules do not capture the model, and the model is "
        "at odds with the truth"
    ),
}


def kappa(first: Indices, second: Indices) -> float:
    """Return Cohen's kappa: the agreement beyond what the sides' class shares give by chance."""
    observed = float((first == second).mean())
    chance = sum((first == k).mean() * (second == k).mean() for k in np.intersect1d(first, second))
    return 1.0 if observed == 1 else float((observed - chance) / (1 - chance))


class WeakClass(NamedTuple):
    """Holds a class's recall if it `is_missed`, or else its precision, and that share's rows."""

    share: float
    rows: int
    is_missed: bool
    position: int


def weakest_class(rules: Indices, model: Indices) -> WeakClass | None:
    """Return the lowest precision or recall of any class, if it is too low to be faithful."""
    agrees = rules == model
    shares = (
        WeakClass(float(agrees[side == at].mean()), int((side == at).sum()), side is model, at)
        for side in (model, rules)
        for at in np.unique(side[side >= 0]).tolist()
    )
    weakest = min(shares, key=lambda each: each.share, default=None)
    return weakest if weakest and weakest.share < FAITHFUL_IN_A_CLASS else None


def diagnose(rules: Indices, model: Indices, *, model_is_right: bool | None) -> str:
    """Return the sentence that says whether the rules, the model, both or neither are at fault."""
    is_faithful = kappa(rules, model) >= FAITHFUL and weakest_class(rules, model) is None
    return _DIAGNOSES[is_faithful, model_is_right]


def diagnose_numbers(r2: float, *, model_is_right: bool | None) -> str:
    """Do as `diagnose` for rules that explain the share `r2` of a regressor's variance."""
    return _DIAGNOSES[r2 >= FAITHFUL_R2, model_is_right]


def is_right(figure: float, *, wrong_below: float, right_from: float) -> bool | None:
    """Judge a model by its figure against the truth. Return None if it lies between the bounds."""
    return True if figure >= right_from else False if figure < wrong_below else None


def diagnose_policy(exceptions: int) -> str:
    """Return the sentence on a policy, for which every single exception counts."""
    if exceptions:
        return f"unfaithful: the model breaks the policy on {counted(exceptions, 'row')}"
    return "faithful: the model keeps the policy on these rows"


def decays(before: RuleFigures, after: RuleFigures) -> bool:
    """Tell whether a rule's agreement fell so far that the two 95% intervals do not meet."""
    if before.agreement is None or after.agreement is None:
        return False
    old, new = (
        wilson_interval(rule.rows - rule.disagreements, rule.rows) for rule in (before, after)
    )
    return new[1] < old[0]


def error_decays(old: RuleResiduals, new: RuleResiduals) -> bool:
    """Tell whether a rule's error rose so far that the two 95% intervals do not meet."""
    if old.residuals is None or new.residuals is None or min(old.rows, new.rows) < _FEWEST_ROWS:
        return False
    return new.residuals.rmse_interval[0] > old.residuals.rmse_interval[1]
