"""Rules beside a model on the same rows, and both beside the truth."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..api.inputs.binding import NO_LABEL, label_positions
from ..core.arrays import Indices
from ..core.errors import DataError, listing
from ..logic.claims import Side, match_classes
from ..logic.evaluate import classes_at, leaves_reached
from ..logic.features import Boolean, Category, Feature, default_names
from ..logic.frames import typed_frame
from ..logic.rules import Rules
from ..logic.verdict import Value
from ..models.model import Model
from . import diagnosis as judging
from .measure import rule_figures, wilson_interval
from .trial import Trial

_NO_SUCH_CLASS = -4


class Comparison:
    """Rules on the rows of a trial. `said` holds positions among the model's classes."""

    def __init__(self, rules: Rules, name: str, model: Model | Rules, trial: Trial) -> None:
        self.rules, self.trial = rules, trial
        theirs = model.target.classes
        side = Side.of_model("the model", model.features, model.target)
        matching, self.notes = match_classes(Side.of(name, rules), side, rules.target.classes)
        positions = [
            theirs.index(matching[label]) if matching[label] in theirs else _NO_SUCH_CLASS
            for label in rules.target.classes
        ]
        # A model's unnamed classes go by the names that the rules have for them.
        own = {other: label for label, other in matching.items()} if side.unnamed_classes else {}
        self.class_names = [own.get(label, label) for label in theirs]
        frame, used = trial.frame, {feature.name for feature in rules.used_features}
        if used.isdisjoint(frame.columns) and used <= set(names := default_names(frame.shape[1])):
            frame = frame.set_axis(list(names), axis=1)
        self.frame = typed_frame(frame, rules.used_features, needed_by=name)
        self.leaves = leaves_reached(rules, self.frame)
        self.said = np.array([*positions, _NO_SUCH_CLASS])[classes_at(rules, self.leaves)]
        self.per_rule = rule_figures(rules, self.leaves, self.said == trial.answers)

    def values(self, row: int, features: Sequence[Feature]) -> dict[str, Value]:
        return {f.name: _value(self.frame[f.name].iloc[row], f) for f in features}


def against_truth(run: Comparison, rules: Rules | None, model: Model) -> dict[str, Any]:
    trial, found = run.trial, {}
    if rules is not None:
        truth, needed = Comparison(rules, "the truth", model, trial).said, judging.RIGHT_BY_RULES
        ours, theirs = ([f.name for f in side.used_features] for side in (run.rules, rules))
        found["extra_features"] = tuple(name for name in ours if name not in theirs)
        found["missed_features"] = tuple(name for name in theirs if name not in ours)
    elif trial.labels is not None:
        truth, needed = label_positions(trial.labels, run.class_names), judging.RIGHT_BY_LABELS
        if not (truth >= 0).any():
            labels, classes = listing(trial.labels.cat.categories), listing(run.class_names)
            raise DataError(f"the labels ({labels}) are not the classes ({classes}); see --classes")
    else:
        return {"diagnosis": judging.diagnose(run.said, trial.answers, model_is_right=None)}
    known: Indices = np.flatnonzero(truth != NO_LABEL)
    agreeing = int((run.said == truth)[known].sum())
    is_right = judging.kappa(trial.answers[known], truth[known]) >= needed
    is_whole = len(known) == len(truth)
    return {
        **found,
        "diagnosis": judging.diagnose(run.said, trial.answers, model_is_right=is_right),
        "truth_agreement": agreeing / len(known),
        "truth_agreement_interval": trial.interval(agreeing)
        if is_whole
        else wilson_interval(agreeing, len(known)),
        "model_truth_agreement": float((trial.answers == truth)[known].mean()),
    }


def _value(cell: Any, feature: Feature) -> Value:
    if pd.isna(cell):
        return None
    if isinstance(feature, Category):
        return str(cell)
    return bool(cell) if isinstance(feature, Boolean) else float(cell)
