"""Finds the smallest budget of conditions that reaches a fidelity, by doubling and bisection."""

from collections.abc import Callable
from typing import NamedTuple

from ..core.effort import Effort
from ..core.figures import Z_95
from ..evaluation.measure import lost_classes
from ..evaluation.residuals import Residuals
from ..logic.evaluate import classify, estimate
from ..logic.rules import Rules
from ..models.points import to_frame
from .fitting import Fitter
from .sample import Sample

_ONE_IN = 4  # one row in so many is set aside for validation
_FIRST_BUDGET = 4


class Attempt(NamedTuple):
    """Holds one search's rules, and their fidelity on a number of `rows` that it did not see.

    The same rows select among the attempts, so the chosen one's fidelity is optimistic. For a
    regressor the fidelity is R².
    """

    rules: Rules
    fidelity: float
    standard_error: float
    rows: int
    loses_a_class: bool = False

    def reaches(self, wanted: float) -> bool:
        """Return whether the fidelity is a standard error above `wanted`, with no class lost.

        Without that margin, fresh rows would fall short half of the time.
        """
        return not self.loses_a_class and self.fidelity - self.standard_error >= wanted


def fewest_conditions(
    fitter_on: Callable[[Sample], Fitter], real: Sample, wanted: float, most: int, effort: Effort
) -> Attempt:
    """Return the smallest attempt that reaches the fidelity `wanted`, or else the most faithful.

    The budgets go up to `most` conditions. `real` must be in random order.
    """
    aside = len(real) // _ONE_IN
    validation, fitter = real[: aside or 1], fitter_on(real[aside:])
    attempts: list[Attempt] = []
    too_few, enough, budget = -1, most + 1, min(_FIRST_BUDGET, most)
    while too_few < budget < enough and not (attempts and effort.must_stop()):
        attempts.append(_measured(rules := fitter.within(budget), validation, real))
        if attempts[-1].reaches(wanted):
            enough = rules.conditions
        else:
            too_few = budget
        budget = min(2 * budget, most) if enough > most else (too_few + enough) // 2
    if reaching := [attempt for attempt in attempts if attempt.reaches(wanted)]:
        return min(reaching, key=lambda attempt: attempt.rules.conditions)
    return max(attempts, key=lambda attempt: attempt.fidelity)


def _measured(rules: Rules, validation: Sample, real: Sample) -> Attempt:
    frame, rows = to_frame(validation.rows, rules.features), len(validation)
    if rules.target.is_number:
        found = Residuals.of(estimate(rules, frame), validation.answers)
        return Attempt(rules, found.r2, (found.r2 - found.r2_interval[0]) / Z_95, rows)
    share = float((classify(rules, frame) == validation.answers).mean())
    lost = lost_classes(classify(rules, to_frame(real.rows, rules.features)), real.answers)
    return Attempt(rules, share, (share * (1 - share) / rows) ** 0.5, rows, bool(lost))
