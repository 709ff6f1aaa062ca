"""`audit`: hold rules against a model and the truth, and say what is wrong with which."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..core.choices import DecimalMark
from ..core.effort import Effort
from ..core.errors import DataError, ModelError, OptionError, errors_in
from ..evaluation import diagnosis as judging
from ..evaluation.audit_report import Audit, Decay, Example, RuleFault, Suspect, TableFidelity
from ..evaluation.comparison import Comparison, against_truth
from ..evaluation.measure import RuleFigures
from ..evaluation.trial import Trial
from ..files.csv_output import write_csv
from ..files.output import replacing, require_writable
from ..files.paths import FilePath
from ..files.tables import Data, Reading
from ..logic.features import Boolean, Label
from ..logic.frames import match_columns
from ..logic.printer import RulePrinter
from ..models.model import Model
from .inputs.binding import Binding, ModelSource, name_of_model
from .inputs.boolean_models import Inputs, boolean_model
from .inputs.rule_files import RulesSource, as_rules

_WORST_RULES = 3
_EXAMPLES = 2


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
    with errors_in(name_of_model(model), ModelError):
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
            trials = [Trial.of(each, box) for each in rows]
        else:
            box = boolean_model(model, inputs=inputs, classes=classes, like=audited, argmin=argmin)
            trials = [Trial.of_boolean_inputs(box, Effort(seed=seed))]
        runs = [Comparison(audited, "the rules", box, trial) for trial in trials]
        first, true_rules = runs[0], None
        if truth is not None:
            true_rules = as_rules(truth, encoding, features=box.features)
        measured = [_fidelity(run, first) for run in runs]
        result = Audit(
            fidelity=measured[0].fidelity,
            fidelity_interval=measured[0].fidelity_interval,
            fidelity_on=measured[0].fidelity_on,
            **against_truth(first, true_rules, box),
            worst_rules=_worst_rules(first),
            tables=tuple(measured),
            suspect=None if suspect is None else _flips(box, first, suspect, seed),
            notes=first.notes,
        )
    if output is not None and result.suspect:
        with replacing(output) as file:
            write_csv([result.suspect.rows], file)
    return result


def _fidelity(run: Comparison, first: Comparison) -> TableFidelity:
    agreeing, printer = int((run.said == run.trial.answers).sum()), RulePrinter(run.rules)
    decayed = [
        Decay(at, printer.rule(new.node), old.agreement or 0, new.agreement or 0)
        for at, (old, new) in enumerate(zip(first.per_rule, run.per_rule, strict=True), 1)
        if judging.decays(old, new)
    ]
    interval, on = run.trial.interval(agreeing), run.trial.description
    return TableFidelity(agreeing / len(run.said), interval, on, tuple(decayed))


def _worst_rules(run: Comparison) -> tuple[RuleFault, ...]:
    ranked = sorted(enumerate(run.per_rule, 1), key=lambda entry: -entry[1].disagreements)
    printer = RulePrinter(run.rules)
    return tuple(
        RuleFault(at, printer.rule(rule.node), rule.rows, rule.disagreements, _examples(run, rule))
        for at, rule in ranked[:_WORST_RULES]
        if rule.disagreements
    )


def _examples(run: Comparison, rule: RuleFigures) -> tuple[Example, ...]:
    wrong = np.flatnonzero((run.leaves == rule.node) & (run.said != run.trial.answers))
    names: list[Label | None] = [*run.class_names, None]
    return tuple(
        Example(row + 1, run.values(row, run.rules.used_features), names[run.trial.answers[row]])
        for row in wrong[:_EXAMPLES].tolist()
    )


def _flips(model: Model, run: Comparison, suspect: str, seed: int) -> Suspect:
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
