"""Finds the smallest budget of conditions that reaches a fidelity, by doubling and bisection."""

from collections.abc import Callable
from typing import NamedTuple

from ..core.effort import Effort
from ..evaluation.measure import lost_classes
from ..logic.evaluate import classify
from ..logic.rules import Rules
from ..models.points import to_frame
from .sample import Sample

_ONE_IN = 4  # one row in so many is set aside for validation
_FIRST_BUDGET = 4


class Attempt(NamedTuple):
    """Holds one search's rules, and their fidelity on a number of `rows` that it did not see.

    The same rows select among the attempts, so the chosen one's fidelity is optimistic.
    """

    rules: Rules
    fidelity: float
    rows: int
    loses_a_class: bool

    def reaches(self, wanted: float) -> bool:
        """Return whether the fidelity is a standard error above `wanted`, with no class lost.

        Without that margin, fresh rows would fall short half of the time.
        """
        return not self.loses_a_class and bool(
            self.fidelity - (self.fidelity * (1 - self.fidelity) / self.rows) ** 0.5 >= wanted
        )


def fewest_conditions(
    search: Callable[[Sample, int, Effort], Rules],
    real: Sample,
    wanted: float,
    most: int,
    effort: Effort,
) -> Attempt:
    """Return the smallest attempt that reaches the fidelity `wanted`, or else the most faithful.

    `search` is called with budgets of up to `most` conditions. `real` must be in random order.
    """
    aside = len(real) // _ONE_IN
    validation, searched = real[: aside or 1], real[aside:]
    attempts: list[Attempt] = []
    too_few, enough, budget = -1, most + 1, min(_FIRST_BUDGET, most)
    while too_few < budget < enough and not (attempts and effort.must_stop()):
        rules = search(searched, budget, effort)
        agrees = classify(rules, to_frame(validation.rows, rules.features)) == validation.classes
        lost = lost_classes(classify(rules, to_frame(real.rows, rules.features)), real.classes)
        attempts.append(Attempt(rules, float(agrees.mean()), len(validation), bool(lost)))
        if attempts[-1].reaches(wanted):
            enough = rules.conditions
        else:
            too_few = budget
        budget = min(2 * budget, most) if enough > most else (too_few + enough) // 2
    if reaching := [attempt for attempt in attempts if attempt.reaches(wanted)]:
        return min(reaching, key=lambda attempt: attempt.rules.conditions)
    return max(attempts, key=lambda attempt: attempt.fidelity)
