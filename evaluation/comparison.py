"""Runs rules beside a model on the same rows, and compares both with the truth."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Indices
from ..core.errors import DataError, listing
from ..core.figures import counted, percent, wilson_interval
from ..logic.claims import Side, match_classes
from ..logic.evaluate import amounts_at, classes_at, leaves_reached
from ..logic.features import Boolean, Category, Feature, default_names
from ..logic.frames import typed_frame
from ..logic.outcomes import ANY
from ..logic.printer import NO_ANSWER, RulePrinter
from ..logic.rules import Rules
from ..logic.spelling import spell_label
from ..logic.verdict import Value
from ..models.model import Model
from .diagnosis import (
    RIGHT_BY_LABELS,
    RIGHT_BY_RULES,
    WRONG_BY_LABELS,
    diagnose,
    diagnose_policy,
    is_right,
    kappa,
    weakest_class,
)
from .measure import figures_by_class, rule_figures
from .residuals import Residuals, answered_rows, residuals_by_rule
from .rows import NO_LABEL, AnsweredRows, label_positions

_NO_SUCH_CLASS = -4


class Run:
    """Holds the leaf that rules reach on each row.

    `rows`, `frame` and `leaves` keep only the rows that the rules speak of, which are at the
    positions `in_scope` of `all_rows` and `all_frame`. `name` is what messages call the rules.
    """

    def __init__(self, rules: Rules, name: str, rows: AnsweredRows) -> None:
        self.rules, self.in_scope = rules, np.arange(len(rows))
        self.rows = self.all_rows = rows
        self.frame = self.all_frame = frame_for(rules, rows.frame, name)
        self.leaves = leaves_reached(rules, self.frame)

    @property
    def coverage(self) -> float:
        """The share of all rows that the rules speak of."""
        return len(self.in_scope) / len(self.all_rows)

    @cached_property
    def printer(self) -> RulePrinter:
        return RulePrinter(self.rules, gaps_in(self.frame))

    def values(self, row: int, most: int | None = None) -> dict[str, Value]:
        """Return one row's value of each feature that the rules use, or of the first few."""
        features = self.rules.used_features[:most]
        return {f.name: _value(self.frame[f.name].iloc[row], f) for f in features}

    def row_number(self, row: int) -> int:
        """Return the number, counted from 1, that one of `rows` has in its table."""
        return int(self.rows.frame.index[row]) + 1

    def _keep(self, kept: Indices, description: str) -> None:
        self.rows, self.in_scope = self.rows.part(kept, description), kept
        self.frame, self.leaves = self.frame.iloc[kept], self.leaves[kept]


class NumberComparison(Run):
    """Runs rules that give numbers on answered rows, and keeps the rows that they answer too."""

    def __init__(self, rules: Rules, rows: AnsweredRows) -> None:
        super().__init__(rules, "the rules", rows)
        estimates = amounts_at(rules, self.frame, self.leaves)
        kept, description = answered_rows(estimates, rows.description)
        if len(kept) < len(rows):
            self._keep(kept, description)
        self.estimates, answers = estimates[kept], self.rows.answers
        self.residuals = Residuals.of(
            self.estimates, answers, is_everything=self.rows.is_everything
        )
        self.per_rule = tuple(
            replace(each, share=each.rows / len(rows))  # of all rows, answered or not
            for each in residuals_by_rule(rules, self.leaves, self.estimates, answers)
        )


class Comparison(Run):
    """Runs rules on rows that a model has answered.

    `predicted` holds the rules' class for each row, as a position among the model's classes.
    Rules that end in `else "any"` are a *policy*, which claims nothing there. Those rows are
    left out, as are those that get no answer. A rule's share is still that of all rows.
    """

    def __init__(self, rules: Rules, name: str, model: Model | Rules, rows: AnsweredRows) -> None:
        theirs = model.target.classes
        # Against labels the rules stand in for the model, so only the rows can show a class "any".
        given = (
            [theirs[at] for at in np.unique(rows.answers) if at >= 0] if model is rules else theirs
        )
        self.is_policy = rules.default == ANY and ANY not in given and len(rules.nodes) > 1
        claimed = [c for c in rules.target.classes if not (self.is_policy and c == ANY)]
        side = Side.of_model("the model", model.features, model.target)
        matching, self.notes = match_classes(Side.of(name, rules), side, claimed)
        positions = [
            theirs.index(matching[label]) if matching[label] in theirs else _NO_SUCH_CLASS
            for label in rules.target.classes
        ]
        # A model's unnamed classes go by the names that the rules have for them.
        own = {other: label for label, other in matching.items()} if side.unnamed_classes else {}
        self.class_names = [own.get(label, label) for label in theirs]
        super().__init__(rules, name, rows)
        everywhere = rule_figures(rules, self.leaves, np.ones(len(rows), np.bool_))
        if self.is_policy or rules.abstains:
            silent = [None, ANY] if self.is_policy else [None]
            kept = np.flatnonzero(
                ~np.isin(self.leaves, [each.node for each in everywhere if each.label in silent])
            )
            among, nothing = rows.description, f'"{ANY}"' if self.is_policy else NO_ANSWER
            if not len(kept):
                raise DataError(f"the rules give {nothing} on {among}, so nothing can be measured")
            verb = "speak of" if self.is_policy else "answer"
            self._keep(kept, f"the {len(kept):,} that the rules {verb} among {among}")
            self.rows = replace(self.rows, is_everything=rows.is_everything)
        self.predicted = np.array([*positions, _NO_SUCH_CLASS])[classes_at(rules, self.leaves)]
        self.agrees = self.predicted == self.rows.answers
        self.per_rule = tuple(
            whole if each.label is None else replace(each, share=each.rows / len(rows))
            for each, whole in zip(
                rule_figures(rules, self.leaves, self.agrees), everywhere, strict=True
            )
        )

    def by_class(self) -> dict[str, Any]:
        """Return the figures of each class, of which a policy has none."""
        classes, answers = self.class_names, self.rows.answers
        return {} if self.is_policy else figures_by_class(classes, self.predicted, answers)

    def diagnosis(self, *, model_is_right: bool | None) -> str:
        if self.is_policy:
            return diagnose_policy(int((~self.agrees).sum()))
        return diagnose(self.predicted, self.rows.answers, model_is_right=model_is_right)

    def weak_class(self) -> list[str]:
        """Return a sentence on the class that the rules capture worst, if they capture it badly."""
        if self.is_policy or (weak := weakest_class(self.predicted, self.rows.answers)) is None:
            return []
        name, share = spell_label(self.class_names[weak.position]), percent(weak.share)
        rows = counted(weak.rows, "row")
        if weak.is_missed:
            return [f"The rules find only {share} of the {rows} to which the model gives {name}."]
        return [f"The model agrees on only {share} of the {rows} to which the rules give {name}."]


def frame_for(rules: Rules, frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """Return the columns of a model's frame that the rules use, also under names such as f1."""
    used = {feature.name for feature in rules.used_features}
    if used.isdisjoint(frame.columns) and used <= set(names := default_names(frame.shape[1])):
        frame = frame.set_axis(list(names), axis=1)
    return typed_frame(frame, rules.used_features, needed_by=name)


def gaps_in(frame: pd.DataFrame) -> list[str]:
    """Return the names of the columns that lack a value in some row."""
    return [str(name) for name, column in frame.items() if column.isna().any()]


def against_truth(comparison: Comparison, true_rules: Rules | None, model: Model) -> dict[str, Any]:
    """Return an audit's diagnosis, with its figures against the true rules or else the labels."""
    rows, predicted, found = comparison.rows, comparison.predicted, {}
    if true_rules is not None:
        told, truth = Comparison(true_rules, "the truth", model, rows), np.full(len(rows), NO_LABEL)
        truth[told.in_scope] = told.predicted
        wrong_below = right_from = RIGHT_BY_RULES
        ours, theirs = ([f.name for f in r.used_features] for r in (comparison.rules, true_rules))
        found["extra_features"] = tuple(name for name in ours if name not in theirs)
        found["missed_features"] = tuple(name for name in theirs if name not in ours)
    elif rows.labels is not None:
        truth = label_positions(rows.labels, comparison.class_names)
        wrong_below, right_from = WRONG_BY_LABELS, RIGHT_BY_LABELS
        if not (truth >= 0).any():
            labels, classes = listing(rows.labels.cat.categories), listing(comparison.class_names)
            raise DataError(f"the labels ({labels}) are not the classes ({classes}); see --classes")
    else:
        return {"diagnosis": comparison.diagnosis(model_is_right=None)}
    known: Indices = np.flatnonzero(truth != NO_LABEL)
    agreeing = int((predicted == truth)[known].sum())
    figure = kappa(rows.answers[known], truth[known])
    judgement = is_right(figure, wrong_below=wrong_below, right_from=right_from)
    is_whole = len(known) == len(truth)
    interval = rows.interval(agreeing) if is_whole else wilson_interval(agreeing, len(known))
    return {
        **found,
        "diagnosis": comparison.diagnosis(model_is_right=judgement),
        "truth_agreement": agreeing / len(known),
        "truth_agreement_interval": interval,
        "model_truth_agreement": float((rows.answers == truth)[known].mean()),
    }


def _value(cell: Any, feature: Feature) -> Value:
    if pd.isna(cell):
        return None
    if isinstance(feature, Category):
        return str(cell)
    return bool(cell) if isinstance(feature, Boolean) else float(cell)
