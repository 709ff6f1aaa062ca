"""`audit`: hold rules against a model and the truth, and say what is wrong with which."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..extraction import audit as judging
from ..extraction.measure import RuleFigures, rule_figures, wilson_interval
from ..files.csv_output import write_csv
from ..files.output import replacing, require_writable
from ..files.paths import FilePath
from ..files.tables import Data, Reading
from ..logic.claims import Side, counterparts
from ..logic.effort import Effort
from ..logic.errors import DataError, ModelError, OptionError, blaming, listing
from ..logic.evaluate import Indices, classes_at, leaves_reached
from ..logic.features import Boolean, Category, Feature, Label, default_names
from ..logic.frames import match_columns, typed_frame
from ..logic.printer import print_rule
from ..logic.rules import Rules
from ..logic.verdict import Value
from ..neural.model import Model
from .audit_report import Audit, Decay, Example, RuleFault, Suspect, TableFidelity
from .binding import NO_LABEL, Binding, ModelSource, label_positions, name_of_model
from .boolean_models import Inputs, boolean_model
from .choices import DecimalMark
from .measuring import Trial
from .rule_files import RulesSource, as_rules

_WORST_RULES = 3
_EXAMPLES = 2
_NO_SUCH_CLASS = -4


def audit(
    rules: RulesSource,
    model: ModelSource,
    data: Data | Sequence[Data] | None = None,
    *,
    truth: RulesSource | None = None,
    target: str | None = None,
    suspect: str | None = None,
    output: FilePath | None = None,
    boolean: bool = False,
    inputs: Inputs = None,
    classes: Sequence[Label] | None = None,
    argmin: bool = False,
    seed: int = 0,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
) -> Audit:
    """Measure rules against `model`, and both against `truth` or else the labels in `target`.

    Of several tables in `data`, the first is the one that the others are compared with. `output`
    gets the rows on which changing the column `suspect` flips the model's answer.
    """
    tables: list[Any] = (
        [] if data is None else list(data) if isinstance(data, list | tuple) else [data]
    )
    if not tables and (not boolean or target):
        raise OptionError("give --data, or --boolean if every input is 0 or 1")
    if output is not None:
        if suspect is None:
            raise OptionError("--output takes the rows that --suspect finds, so give that too")
        require_writable(output, inputs=[rules, model, truth, *tables])
    audited = as_rules(rules, encoding)
    with blaming(name_of_model(model), ModelError):
        if tables:
            reading = Reading(encoding, decimal)
            binding = Binding(
                model,
                tables[0],
                target=target,
                classes=classes,
                reading=reading,
                boolean=boolean,
                argmin=argmin,
            )
            box, rows = binding.model, [binding.rows, *map(binding.read, tables[1:])]
            trials = [
                Trial.of(each, box, f"{len(each.frame):,} rows of {each.name}") for each in rows
            ]
        else:
            box = boolean_model(model, inputs=inputs, classes=classes, like=audited, argmin=argmin)
            trials = [Trial.of_boolean_inputs(box, Effort(seed=seed))]
        runs = [_Run(audited, "the rules", box, trial) for trial in trials]
        first, true_rules = runs[0], None
        if truth is not None:
            true_rules = as_rules(truth, encoding, features=box.features)
        measured = [run.fidelity(first) for run in runs]
        result = Audit(
            fidelity=measured[0].fidelity,
            fidelity_interval=measured[0].fidelity_interval,
            fidelity_on=measured[0].fidelity_on,
            **_against_truth(first, true_rules, box),
            worst_rules=first.worst_rules(),
            tables=tuple(measured),
            suspect=None if suspect is None else _flips(box, first, suspect, seed),
            notes=first.notes,
        )
    if output is not None and result.suspect:
        with replacing(output) as file:
            write_csv([result.suspect.rows], file)
    return result


class _Run:
    """Rules on the rows of a trial. `said` holds positions among the model's classes."""

    def __init__(self, rules: Rules, name: str, model: Model, trial: Trial) -> None:
        self.rules, self.trial = rules, trial
        theirs = model.target.classes
        side = Side.of_model("the model", model.features, model.target)
        matching, self.notes = counterparts(Side.of(name, rules), side, rules.target.classes)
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

    def fidelity(self, first: "_Run") -> TableFidelity:
        agreeing = int((self.said == self.trial.answers).sum())
        decayed = [
            Decay(at + 1, print_rule(self.rules, new.node), old.agreement or 0, new.agreement or 0)
            for at, (old, new) in enumerate(zip(first.per_rule, self.per_rule, strict=True))
            if judging.decays(old, new)
        ]
        interval, on = self.trial.interval(agreeing), self.trial.description
        return TableFidelity(agreeing / len(self.said), interval, on, tuple(decayed))

    def worst_rules(self) -> tuple[RuleFault, ...]:
        ranked = sorted(enumerate(self.per_rule, 1), key=lambda entry: -entry[1].disagreements)
        return tuple(
            RuleFault(
                at,
                print_rule(self.rules, rule.node),
                rule.rows,
                rule.disagreements,
                self._examples(rule),
            )
            for at, rule in ranked[:_WORST_RULES]
            if rule.disagreements
        )

    def _examples(self, rule: RuleFigures) -> tuple[Example, ...]:
        wrong = np.flatnonzero((self.leaves == rule.node) & (self.said != self.trial.answers))
        names: list[Label | None] = [*self.class_names, None]
        features = self.rules.used_features
        return tuple(
            Example(
                row + 1,
                {f.name: _value(self.frame[f.name].iloc[row], f) for f in features},
                names[self.trial.answers[row]],
            )
            for row in wrong[:_EXAMPLES].tolist()
        )


def _against_truth(run: _Run, rules: Rules | None, model: Model) -> dict[str, Any]:
    trial, found = run.trial, {}
    if rules is not None:
        truth, needed = _Run(rules, "the truth", model, trial).said, judging.RIGHT_BY_RULES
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


def _flips(model: Model, run: _Run, suspect: str, seed: int) -> Suspect:
    frame, before = run.trial.frame, run.trial.answers
    (name,) = match_columns(
        [suspect], frame.columns, needed_by="--suspect among the model's inputs"
    )
    is_flag = isinstance(model.features[list(frame.columns).index(name)], Boolean)
    if not is_flag and frame[name].nunique(dropna=False) < 2:
        raise DataError(f"{name!r} has one value in all rows, so there is no other to give it")
    changed = frame.copy(deep=False)
    changed[name] = (
        1 - frame[name].fillna(0) if is_flag else judging.with_other_values(frame[name], seed)
    )
    after = model.predict(changed)
    flipped, classes = np.flatnonzero(after != before), pd.Index(run.class_names, dtype=object)
    added = {
        f"{name} before": frame[name].array[flipped],
        "model before": pd.Categorical.from_codes(before[flipped], classes),
        "model after": pd.Categorical.from_codes(after[flipped], classes),
        "label": np.nan,
    }
    rows = changed.iloc[flipped].reset_index(drop=True)
    for title, values in added.items():
        rows.insert(rows.shape[1], f"{title} (audit)" if title in frame else title, values)
    return Suspect(
        name, len(flipped), len(flipped) / len(frame), run.trial.interval(len(flipped)), rows
    )


def _value(cell: Any, feature: Feature) -> Value:
    if pd.isna(cell):
        return None
    return (
        str(cell)
        if isinstance(feature, Category)
        else bool(cell)
        if isinstance(feature, Boolean)
        else float(cell)
    )
