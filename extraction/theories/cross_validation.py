"""Refines a theory on all rows, and measures theory, network and rules by cross-validation."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.arrays import Mask
from ...core.effort import Effort
from ...core.figures import wilson_interval
from ...core.streams import Stream
from ...logic.evaluate import classify
from ...logic.features import Feature, Target
from ...logic.privacy import without_identifiers
from ...logic.rules import Rules
from .changes import change_of
from .circuit import Unit, as_rules
from .kbann_training import refine_once, stratified_folds
from .refinement import Refinement

_MOST_FOLDS_IN_THREADS = 10


class RefinementTask(NamedTuple):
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


def cross_validate(task: RefinementTask, folds: int, effort: Effort) -> Refinement:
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


def _run_fold(task: RefinementTask, is_held_out: Mask, effort: Effort) -> _Fold:
    """Refine the theory without the held-out rows, and then predict those."""
    units, features, target, frame, labels = task
    refined = refine_once(units, features, frame[~is_held_out], labels[~is_held_out], effort)
    rules, unseen = as_rules(units, refined.conditions, features, target), frame[is_held_out]
    return _Fold(rules, refined.network_predictions(unseen), classify(rules, unseen) == 1)
