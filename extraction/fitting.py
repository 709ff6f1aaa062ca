"""Chooses the search for a model and a method, and keeps it to a budget or finds the least one."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from ..core.choices import Method
from ..core.effort import Effort
from ..core.figures import Z_95
from ..evaluation.measure import lost_classes
from ..evaluation.residuals import Residuals
from ..logic.conditions import Concepts, condition_count
from ..logic.evaluate import classify, estimate
from ..logic.rules import Rules
from ..models.model import Model
from ..models.points import to_frame
from .abstaining import unanswered
from .atoms import Style
from .filling import SearchRows
from .sample import Sample

_FAR_LESS = 2 / 3  # of the loss; a smaller gain is not worth giving up the user's own words
_ONE_IN = 4  # one row in so many is set aside for validation
_FIRST_BUDGET = 4


class Fitter(Protocol):
    """Fits rules of any size to the rows that it was made with."""

    def within(self, budget: int) -> Rules:
        """Return the best rules found with at most `budget` conditions."""


@dataclass(frozen=True)
class Fitters:
    """Holds what a search needs beside its rows.

    With `agreement`, the rules will be cut down to answers that agree so often. `remarks` gets a
    sentence on each choice of form, and `samples` the rows and queries of each search.
    """

    model: Model
    method: Method
    concepts: Concepts
    style: Style
    effort: Effort
    agreement: float | None = None
    remarks: dict[Rules, str] = field(default_factory=dict)
    samples: list[Sample] = field(default_factory=list)

    def on(self, real: Sample) -> Fitter:
        """Return the method's search on these rows. Each loads only if used."""
        if self.method == "trepan":
            from .trees.trepan import TrepanFitter

            return TrepanFitter(self.model, real, self.concepts, self.style, self.effort)
        return (
            _LeavingRoomForConcepts(self, real) if self.concepts else self.counting_only_uses(real)
        )

    def remarks_on(self, rules: Rules) -> tuple[str, ...]:
        return (self.remarks[rules],) if rules in self.remarks else ()

    def counting_only_uses(self, real: Sample) -> Fitter:
        """Return a search that does not count the definitions of concepts."""
        rows = SearchRows(self.model, real, self.concepts, self.style, self.effort)
        self.samples.append(rows.sample)
        if self.method == "scorecard":
            from .scorecards.scorecard import ScorecardFitter

            return ScorecardFitter(rows, for_ranking=self.agreement is not None)
        if self.model.target.is_number:
            from .trees.regression.tree import RegressionFitter

            plain: Fitter = RegressionFitter(rows)
        else:
            from .lists.rule_list import ListFitter

            plain = ListFitter(rows)
        if self.method == "list":
            return plain
        from .choosing import AutoFitter, errors

        losses = partial(unanswered, rows.sample, self.agreement) if self.agreement else errors
        return AutoFitter(rows, plain.within, self.remarks, losses)


class _LeavingRoomForConcepts:
    """Repeats a search that counts the uses of concepts, until their definitions fit in too."""

    def __init__(self, fitters: Fitters, real: Sample) -> None:
        self._fitters, self._real, self._effort = fitters, real, fitters.effort
        self._fitter = fitters.counting_only_uses(real)

    def within(self, budget: int) -> Rules:
        for_uses = budget
        while for_uses >= 1:
            with self._effort.reserving(0.5):
                rules = self._fitter.within(for_uses)
            if rules.conditions <= budget:
                return rules if for_uses == budget else self._or_plain(rules, budget)
            definitions = sum(condition_count(c, rules.feature_by_name) for _, c in rules.concepts)
            for_uses = min(for_uses - 1, budget - definitions)
        return self._plain(budget)

    def _or_plain(self, rules: Rules, budget: int) -> Rules:
        """Return the rules, or those without concepts if these are far nearer to the model."""
        plain = self._plain(budget)
        return plain if self._loss(plain) < _FAR_LESS * self._loss(rules) else rules

    def _plain(self, budget: int) -> Rules:
        return replace(self._fitters, concepts=()).on(self._real).within(budget)

    def _loss(self, rules: Rules) -> float:
        """Return how far rules are from the model on the real rows."""
        frame, answers = to_frame(self._real.rows, rules.features), self._real.answers
        if rules.target.is_number:
            return Residuals.of(estimate(rules, frame), answers).rmse
        weights = 1 / np.bincount(answers)[answers] if self._fitters.style.balanced else None
        return float(np.average(classify(rules, frame) != answers, weights=weights))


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

    The budgets double up to `most`, and are then bisected. `real` must be in random order.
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
