"""The smallest budget that reaches a fidelity: double until one does, and then halve the gap."""

from collections.abc import Callable
from typing import NamedTuple

from ..core.effort import Effort
from ..logic.evaluate import classify
from ..logic.rules import Rules
from .sample import Sample, to_frame

_ONE_IN = 4
_FIRST_BUDGET = 4


class Attempt(NamedTuple):
    """Measured on `rows` that its search did not see. They chose it, so they flatter it."""

    rules: Rules
    fidelity: float
    rows: int

    def reaches(self, wanted: float) -> bool:
        """With a standard error to spare, or new rows would fall short half of the time."""
        return bool(
            self.fidelity - (self.fidelity * (1 - self.fidelity) / self.rows) ** 0.5 >= wanted
        )


def fewest_conditions(
    search: Callable[[Sample, int, Effort], Rules],
    real: Sample,
    wanted: float,
    most: int,
    effort: Effort,
) -> Attempt:
    """`real` is in random order. If no attempt reaches `wanted`, the most faithful wins."""
    aside = len(real) // _ONE_IN
    check, searched = real[: aside or 1], real[aside:]
    attempts: list[Attempt] = []
    too_few, enough, budget = -1, most + 1, min(_FIRST_BUDGET, most)
    while too_few < budget < enough and not (attempts and effort.must_stop()):
        rules = search(searched, budget, effort)
        agrees = classify(rules, to_frame(check.rows, rules.features)) == check.classes
        attempts.append(Attempt(rules, float(agrees.mean()), len(check)))
        if attempts[-1].reaches(wanted):
            enough = rules.conditions
        else:
            too_few = budget
        budget = min(2 * budget, most) if enough > most else (too_few + enough) // 2
    if reaching := [attempt for attempt in attempts if attempt.reaches(wanted)]:
        return min(reaching, key=lambda attempt: attempt.rules.conditions)
    return max(attempts, key=lambda attempt: attempt.fidelity)
