"""Fits a theory to the columns and the labels of a table, and has it refined."""

from typing import Any

import pandas as pd

from ...core.effort import Effort
from ...core.errors import DataError, OptionError, errors_in, listing, warn
from ...core.figures import counted
from ...files.tables import Table
from ...logic.features import Category, Feature, Target
from ...logic.frames import describe, loose_name, match_columns, recoded
from ...logic.spelling import TRUE_WORDS
from ...logic.theory import Theory
from .circuit import units_of
from .cross_validation import RefinementTask, cross_validate
from .refinement import Refinement


def refine_theory(
    theory: Theory, table: Table, effort: Effort, *, target: str, positive: str | None, folds: int
) -> Refinement:
    """Correct the theory with the table's labelled rows, and count its errors in `folds` folds."""
    features, frame, labels = _read_table(theory, table, target)
    units = units_of(theory.clauses(features), list(frame.columns))
    classes = Target(str(labels.name), _classes(labels, positive, theory.conclusion))
    if not 2 <= folds <= len(frame):
        raise OptionError(
            f"--folds lies between 2 and the {counted(len(frame), 'row')}, not {folds}"
        )
    truth = (labels == classes.classes[1]).to_numpy()
    return cross_validate(RefinementTask(units, features, classes, frame, truth), folds, effort)


def _read_table(
    theory: Theory, table: Table, target: str
) -> "tuple[list[Feature], pd.DataFrame, pd.Series[Any]]":
    """Return the features, the rows that have a label, and those labels."""
    with errors_in(table.name, DataError):
        (label,) = match_columns([target], table.columns, needed_by="the target")
        columns = [column for column in table.columns if column != label]
        demanded = theory.kinds(columns)
        kinds = {column: demanded.get(column) or table.kind_of(column) for column in columns}
        frame = table.read_whole({**kinds, label: Category}, untrimmed=columns)
        for name in frame.select_dtypes("category") if table.is_file else ():
            cells = frame[name].cat.categories
            if all(cell != cell.strip() for cell in cells):  # the spaces are the file's layout
                frame[name] = recoded(frame[name], [cell.strip() or None for cell in cells])
        if unlabelled := int(frame[label].isna().sum()):
            warn(f"left out {counted(unlabelled, 'row')} without a label")
        frame = frame[frame[label].notna()].reset_index(drop=True)
        labels = frame.pop(label)
        if labels.nunique() != 2:
            raise DataError(
                f"a theory tells two classes apart, and {label!r} has {listing(labels.unique())}"
            )
        return [describe(name, frame[name], kind) for name, kind in kinds.items()], frame, labels


def _classes(labels: "pd.Series[Any]", positive: str | None, conclusion: str) -> tuple[str, str]:
    """Return the negative label and then the positive one, which the theory concludes."""
    both = sorted(labels.unique())
    guesses = [[conclusion], [*TRUE_WORDS, "1", "+", "positive"]]
    for words in guesses if positive is None else [[str(positive)]]:
        loose_matches = [label for label in both if loose_name(label) in map(loose_name, words)]
        named = [label for label in both if label in words] or loose_matches
        if len(named) == 1:
            return both[1 - both.index(named[0])], named[0]
    raise OptionError(
        f"which of {listing(both)} does {conclusion!r} stand for? Give it as --positive"
    )
