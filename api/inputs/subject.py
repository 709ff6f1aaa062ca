"""Opens what rules are measured against: a model with its rows, or only a table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...core.arrays import Answers
from ...core.effort import Effort
from ...core.errors import DataError, OptionError, errors_in, listing
from ...core.figures import counted
from ...evaluation.rows import NO_LABEL, AnsweredRows, label_positions
from ...files.boxes import BoxSource, Ranges
from ...files.predictions import RuleInputs
from ...files.reading import Reading
from ...files.tables import Data
from ...logic.features import Category, Number
from ...logic.rules import Rules
from ...models.model import Model
from ...models.options import ModelOptions
from .binding import Binding
from .models import ModelSource, boolean_model, boxed_model


def model_with_rows(
    source: ModelSource,
    options: ModelOptions,
    tables: Sequence[Data],
    *,
    target: str | None,
    boolean: bool,
    box: BoxSource | None,
    like: Rules,
    reading: Reading,
    effort: Effort,
) -> tuple[Model, list[AnsweredRows]]:
    """Open a model, and run it on each table or else on Boolean inputs or a sample of the box.

    Unnamed inputs may take the names that the rules `like` declare.
    """
    if tables:
        binding = Binding(
            source, tables[0], options, reading, target=target, boolean=boolean, like=like
        )
        rows = [binding.rows, *map(binding.read, tables[1:])]
        return binding.model, [AnsweredRows.of_table(each, binding.model) for each in rows]
    if boolean:
        model = boolean_model(source, options, like=like)
        return model, [AnsweredRows.of_boolean_inputs(model, effort)]
    if box is None:
        raise OptionError("give --data, --box, or --boolean if every input is 0 or 1")
    model = boxed_model(source, Ranges(box, reading), options, like=like)
    return model, [AnsweredRows.of_box(model, effort.seed)]


def labelled_rows(rules: Rules, data: Data, target: str | None, reading: Reading) -> AnsweredRows:
    """Read the columns that the rules use, with the labels in `target` as the answers."""
    inputs = RuleInputs(rules, data, reading)
    table, kind = inputs.table, Number if rules.target.is_number else Category
    targets = table.matching([target] if target else [], "the target")
    with errors_in(table.name):
        kinds = {**inputs.kinds, **dict.fromkeys(targets, kind)}
        frame = inputs.among(whole := table.read_whole(kinds, untrimmed=inputs.kinds))
        inputs.check.warn()
        answers: Answers = np.zeros(len(frame), np.intp)
        is_known = np.ones(len(frame), np.bool_)
        if targets and rules.target.is_number:
            answers = whole[targets[0]].to_numpy(np.float64)
            if not (is_known := np.isfinite(answers)).any():
                raise DataError(f"{targets[0]!r} holds no number")
        elif targets:
            labels, classes = whole[targets[0]], rules.target.classes
            answers = label_positions(labels, classes)
            if not (answers >= 0).any():
                found = listing(labels.cat.categories)
                raise DataError(f"the labels ({found}) are not the classes ({listing(classes)})")
            is_known = answers != NO_LABEL
    kept = np.flatnonzero(is_known)
    description = f"{counted(len(kept), 'row')} of {Path(table.name).name}"
    return AnsweredRows(description, frame.iloc[kept], answers[kept])
