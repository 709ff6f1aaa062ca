"""Fits a theory to a table, refines it on all rows, and measures that by cross-validation."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...core.arrays import Mask
from ...core.effort import Effort
from ...core.errors import DataError, OptionError, errors_in, listing, warn
from ...core.figures import counted, wilson_interval
from ...core.streams import Stream
from ...files.tables import Table
from ...logic.evaluate import classify
from ...logic.features import Category, Feature, Target
from ...logic.frames import describe, loose_name, recoded
from ...logic.privacy import without_identifiers
from ...logic.rules import Rules
from ...logic.spelling import TRUE_WORDS
from ...logic.theory import Theory
from .circuit import Unit, as_rules, units_of
from .kbann_training import refine_once, stratified_folds
from .refinement import Refinement, change_of

_MOST_FOLDS_IN_THREADS = 10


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
    return _cross_validate(_Task(units, features, classes, frame, truth), folds, effort)


def _read_table(
    theory: Theory, table: Table, target: str
) -> "tuple[list[Feature], pd.DataFrame, pd.Series[Any]]":
    """Return the features, the rows that have a label, and those labels."""
    with errors_in(table.name, DataError):
        (label,) = table.matching([target], "the target")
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


class _Task(NamedTuple):
    """Holds a theory's units and a table. `labels` is true where the conclusion should hold."""

    units: Sequence[Unit]
    features: Sequence[Feature]
    target: Target
    frame: pd.DataFrame
    labels: Mask


class _Fold(NamedTuple):
    """Holds one fold's rules, and the predictions for the rows that it held out."""

    rules: Rules
    by_network: Mask
    by_rules: Mask


def _cross_validate(task: _Task, folds: int, effort: Effort) -> Refinement:
    """Return the rules learned from all rows, with the errors summed over `folds` folds."""
    units, features, target, frame, labels = task
    fold_of = stratified_folds(labels, folds, Stream.FOLDS.rng(effort.seed))
    # Fold -1 holds no row out, and gives the rules that are returned.
    runs = [partial(_run_fold, task, fold_of == fold, effort) for fold in range(-1, folds)]
    whole, *parts = effort.run_parallel(
        runs,
        lambda done: effort.report(done / len(runs), "refining in folds"),
        in_processes=folds > _MOST_FOLDS_IN_THREADS,
    )
    by_network = np.concatenate([part.by_network for part in parts])
    by_rules = np.concatenate([part.by_rules for part in parts])
    in_fold_order = labels[np.argsort(fold_of, kind="stable")]
    agreeing = int((by_network == by_rules).sum())
    theory = as_rules(units, [unit.condition for unit in units], features, target)
    return Refinement(
        rules=without_identifiers(whole.rules, len(frame)),
        changes=tuple(change_of(unit, whole.rules) for unit in units),
        rows=len(frame),
        folds=folds,
        theory_errors=int((classify(theory, frame) != labels).sum()),
        network_errors=int((by_network != in_fold_order).sum()),
        rule_errors=int((by_rules != in_fold_order).sum()),
        fidelity=agreeing / len(frame),
        fidelity_interval=wilson_interval(agreeing, len(frame)),
    )


def _run_fold(task: _Task, is_held_out: Mask, effort: Effort) -> _Fold:
    """Refine the theory without the held-out rows, and then predict those."""
    units, features, target, frame, labels = task
    refined = refine_once(units, features, frame[~is_held_out], labels[~is_held_out], effort)
    rules, unseen = as_rules(units, refined.conditions, features, target), frame[is_held_out]
    return _Fold(rules, refined.network_predictions(unseen), classify(rules, unseen) == 1)
