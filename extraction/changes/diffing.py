"""Compares two models on rows, learns rules for where they differ, and tries to prove those."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ...core import limits
from ...core.arrays import Array, Indices, Mask
from ...core.effort import Effort
from ...core.errors import DataError
from ...core.figures import counted
from ...evaluation.holdout import hold_out
from ...evaluation.rows import NO_LABEL, labels_for_accuracy
from ...logic.claims import Claim, Side, match_classes
from ...logic.conditions import Condition, all_of, negation
from ...logic.evaluate import classes_at, leaves_reached
from ...logic.features import Target
from ...logic.nodes import leaves_of
from ...logic.privacy import without_identifiers
from ...logic.rules import Rules
from ...models.model import Model
from ...models.points import to_frame
from ...proofs.claims.agreement import Agreement
from ...proofs.domain import Domain
from ...proofs.on_rows import Table
from ...proofs.prover import Prover
from ...proofs.query import predictions
from ...proofs.verdict import ModelVerdict
from .regions import Names, RegionLearner, precision_and_recall
from .result import SAME, ChangeRule, Diff

_TIME_FOR_PROOFS = 0.4
_OTHER = "another class"


class Differ:
    """Holds two models, the domain of all their inputs, and a table of its points.

    A *transition* is the old class's position times the number of places, plus the new one's. The
    last place is for a class that a model had not shown before.
    """

    def __init__(
        self, old: Model, new: Model, domain: Domain, table: Table, effort: Effort
    ) -> None:
        self._models, self._domain, self._table, self._effort = (old, new), domain, table, effort
        self._sides = [
            Side.of_model(name, model.features, model.target)
            for name, model in (("the old model", old), ("the new model", new))
        ]
        matching, self._notes = match_classes(self._sides[0], self._sides[1], old.target.classes)
        self._old, self._new = ([*model.target.classes, _OTHER] for model in (old, new))
        if self._sides[0].unnamed_classes:
            self._old[:-1] = matching.values()
        elif self._sides[1].unnamed_classes:
            self._new[:-1] = sorted(matching, key=matching.__getitem__)
        self._names = np.array(
            [SAME if str(a) == str(b) else f"{a} -> {b}" for a in self._old for b in self._new],
            object,
        )

    def diff(self, budget: int, labels: "pd.Series[Any] | None") -> Diff:
        """Return the differences, with rules of at most `budget` conditions."""
        points, effort = self._table.points, self._effort
        if len(points) < 2:
            raise DataError(
                "one row is too few to both find and measure rules", source=self._table.name
            )
        transitions = self._transitions(points)
        truth, (searched, held) = self._names[transitions], hold_out(len(points), effort.seed)
        with effort.reserving(_TIME_FOR_PROOFS):
            rules = self._learn(points[searched], truth[searched], points[held], budget)
            cut_short = effort.why_stopped if effort.must_stop() else None
        cut_short = cut_short if (truth[searched] != SAME).any() else None
        has_rules = not cut_short or rules.leaves > 1
        leaves = leaves_reached(rules, to_frame(points, self._domain.features))
        predicted = np.array(rules.target.classes, object)[classes_at(rules, leaves)]
        is_changed, is_named = truth != SAME, predicted != SAME
        figures = precision_and_recall(is_named[held], is_changed[held])
        figures = figures if has_rules else dict.fromkeys(figures)
        per_rule = [
            ChangeRule(int(at.sum()), int((truth == str(rule.label))[at].sum()), verdict)
            for rule, leaf, verdict in zip(
                rules.as_list(), leaves_of(rules.nodes), self._verdicts(rules), strict=True
            )
            for at in [leaves == leaf]
        ]
        return Diff(
            rules=without_identifiers(rules, len(points)),
            per_rule=tuple(per_rule),
            rows=len(points),
            source=self._table.name,
            pairs={
                str(name): int(n) for name, n in pd.Series(truth[is_changed]).value_counts().items()
            },
            measured_on=f"{counted(len(held), 'row')} that the search did not see",
            changed_unseen=int(is_changed[held].sum()),
            borderline=self._borderline(is_changed),
            cut_short=cut_short,
            **figures,
            **self._accuracies(transitions, is_changed, labels),
            notes=(
                *self._notes,
                *(
                    m.how_read(s.name.capitalize())
                    for m, s in zip(self._models, self._sides, strict=True)
                ),
            ),
        )

    def _transitions(self, points: Array) -> Indices:
        frame = to_frame(points, self._domain.features)
        old, new = (predictions(model, frame) for model in self._models)
        return old % len(self._old) * len(self._new) + new % len(self._new)

    def _borderline(self, is_changed: Mask) -> float | None:
        old, frame = self._models[0], to_frame(self._table.points, self._domain.features)
        _, leads = old.predict_with_leads(frame[[feature.name for feature in old.features]])
        if not is_changed.any() or not np.isfinite(leads).all() or not np.ptp(leads):
            return None
        return float(is_changed[np.argsort(leads)[: len(leads) // 5]].sum() / is_changed.sum())

    def _learn(self, real: Array, truth: Names, unseen: Array, budget: int) -> Rules:
        features = self._domain.features

        def ask(points: Array) -> Names:
            return np.asarray(self._names[self._transitions(points)])

        cases = RegionLearner(features, SAME, ask, self._effort).rules(real, truth, unseen, budget)
        seen = {*truth, *(name for _, name in cases)} - {SAME}
        classes = SAME, *dict.fromkeys(name for name in self._names if name in seen)
        return Rules.from_list(features, Target("change", classes), cases, SAME)

    def _verdicts(self, rules: Rules) -> Iterator[ModelVerdict]:
        """Decide, for each rule, whether every input that it decides has its change, or none."""
        earlier: list[Condition] = []
        for number, (condition, name) in enumerate(rules.as_list(), 1):
            self._effort.report(0.6, f"proving rule {number}")
            reaching = [(all_of([condition, *earlier]), 1)]
            assumption = Rules.from_list(rules.features, Target(), reaching, 0)
            is_wrong = (self._names != name).reshape(len(self._old), -1)[:-1, :-1]
            outcome = "the two models agree" if name == SAME else f"the answer changes as {name}"
            claim = Claim(
                self._sides[0],
                self._sides[1],
                self._domain.features,
                frozenset((one, other) for one, other in np.argwhere(is_wrong).tolist()),
                f"{outcome} wherever rule {number} decides",
                (assumption,),
            )
            prover = Prover(Agreement(claim, *self._models), self._effort, self._table)
            yield prover.verdict(most_branches=limits.DIFF_BRANCHES)
            earlier.append(negation(condition))

    def _accuracies(
        self, transitions: Indices, is_changed: Mask, labels: "pd.Series[Any] | None"
    ) -> dict[str, Any]:
        """Return each model's accuracy on all rows with a label, and on the changed ones."""
        found: dict[str, Any] = {}
        for side, classes, given in zip(
            ("old", "new"),
            (self._old, self._new),
            np.divmod(transitions, len(self._new)),
            strict=True,
        ):
            if (truth := labels_for_accuracy(labels, classes[:-1])) is None:
                return {}
            for key, rows in (
                (f"{side}_accuracy", truth != NO_LABEL),
                (f"{side}_accuracy_changed", (truth != NO_LABEL) & is_changed),
            ):
                found[key] = float((given == truth)[rows].mean()) if rows.any() else None
        return found
