"""The rows that extracted rules are measured on, and the figures that come of it."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..api.inputs.binding import NO_LABEL, Rows, label_positions
from ..core import limits
from ..core.arrays import Indices
from ..core.effort import Effort
from ..core.errors import listing, warn
from ..core.streams import Stream
from ..logic.evaluate import classes_at, classify, leaves_reached
from ..logic.rules import Rules
from ..models.model import Model
from ..models.points import all_points, answers_at, frame_of, random_points
from .measure import jaccard_by_class, rule_figures, wilson_interval

_RANDOM_INPUTS = 100_000


@dataclass(frozen=True)
class Trial:
    """Rows with the model's answers. If `is_everything` they are all inputs, and no sample."""

    description: str
    frame: pd.DataFrame
    answers: Indices
    labels: "pd.Series[Any] | None" = None
    is_everything: bool = False

    @classmethod
    def of(cls, rows: Rows, model: Model, description: str | None = None) -> "Trial":
        description = description or f"{len(rows.frame):,} rows of {rows.name}"
        return cls(description, rows.frame, model.predict(rows.frame), rows.labels)

    @classmethod
    def of_boolean_inputs(cls, model: Model, effort: Effort) -> "Trial":
        """Every input where they are few enough, and else a sample that no search shares."""
        width = len(model.features)
        if is_everything := width <= limits.ENUMERATED_INPUTS:
            points, description = all_points(width), f"all {1 << width:,} inputs"
        else:
            count = min(_RANDOM_INPUTS, 20_000_000 // width)
            points = random_points(count, width, Stream.BOOLEAN_MEASURING.rng(effort.seed))
            description = f"{count:,} inputs drawn evenly at random"
        answers = answers_at(model, points, effort)
        return cls(description, frame_of(points, model.features), answers, None, is_everything)

    def part(self, rows: Indices, description: str) -> "Trial":
        labels = None if self.labels is None else self.labels.iloc[rows]
        return Trial(description, self.frame.iloc[rows], self.answers[rows], labels)

    def interval(self, hits: int) -> tuple[float, float]:
        share = hits / len(self.answers)
        return (share, share) if self.is_everything else wilson_interval(hits, len(self.answers))


def figures(
    rules: Rules, whole: Trial, unseen: Trial, labelled: Trial | None, leaves: Indices | None = None
) -> dict[str, Any]:
    """The measured fields of an `Extraction`. `leaves` are those of `whole`, if already known."""
    leaves = leaves_reached(rules, whole.frame) if leaves is None else leaves
    on_whole = classes_at(rules, leaves)
    said = on_whole if unseen is whole else classify(rules, unseen.frame)
    agreeing = int((said == unseen.answers).sum())
    return {
        "fidelity": agreeing / len(said),
        "fidelity_interval": unseen.interval(agreeing),
        "fidelity_on": unseen.description,
        "fidelity_rows": len(said),
        "jaccard": jaccard_by_class(rules.target.classes, said, unseen.answers),
        "per_rule": rule_figures(rules, leaves, on_whole == whole.answers),
        **_accuracies(rules, labelled),
    }


def _accuracies(rules: Rules, trial: Trial | None) -> dict[str, float]:
    if trial is None or trial.labels is None:
        return {}
    truth = label_positions(trial.labels, rules.target.classes)
    if not (truth >= 0).any():
        warn(
            f"no accuracy is given, since the labels ({listing(trial.labels.cat.categories)}) are "
            f"not the model's classes ({listing(rules.target.classes)}); name those with --classes"
        )
        return {}
    labelled = truth != NO_LABEL
    return {
        "model_accuracy": float((trial.answers == truth)[labelled].mean()),
        "rules_accuracy": float((classify(rules, trial.frame) == truth)[labelled].mean()),
    }
