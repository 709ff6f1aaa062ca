"""`refine`: a theory and a table in, a mended theory and what changed out."""

import os
import textwrap
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Mask
from ..core.choices import FOLDS, DecimalMark
from ..core.effort import Effort, Progress
from ..core.errors import DataError, OptionError, RulesError, errors_in, listing, warn
from ..core.figures import counted, percent, with_interval
from ..core.streams import Stream
from ..core.text import printable
from ..evaluation.measure import wilson_interval
from ..extraction.theories import refinement
from ..extraction.theories.changes import Change, change_of
from ..extraction.theories.circuit import Unit, as_rules, units_of
from ..files.output import require_writable
from ..files.paths import FilePath, is_path
from ..files.tables import Data, Reading, open_table, read_whole
from ..files.text import read_text
from ..logic.evaluate import classify
from ..logic.features import Category, Feature, Target
from ..logic.frames import describe, loose_name, match_columns
from ..logic.printer import print_body
from ..logic.rules import Rules
from ..logic.theory import Theory, parse_theory
from ..logic.words import TRUE_WORDS
from .export import export


@dataclass(frozen=True, kw_only=True, repr=False)
class Refinement:
    """`rules` are learned from all rows. The errors are totals over the folds, on rows left out."""

    rules: Rules
    changes: tuple[Change, ...]
    rows: int
    folds: int
    theory_errors: int
    network_errors: int
    rule_errors: int
    fidelity: float  # of the rules to the network
    fidelity_interval: tuple[float, float]

    @property
    def conditions(self) -> int:
        return self.rules.conditions

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        shape = {"rules": self.rules.leaves, "conditions": self.conditions, "text": str(self.rules)}
        return {**vars(self), **shape, "changes": list(map(asdict, self.changes))}

    def __str__(self) -> str:
        errors = {
            "theory": self.theory_errors,
            "network": self.network_errors,
            "rules": self.rule_errors,
        }
        wrapper = textwrap.TextWrapper(90, "  ", " " * 6, break_on_hyphens=False)
        lines = [
            "What changed:",
            *(t for change in self.changes for t in wrapper.wrap(str(change))),
        ]
        lines.append(
            f"{counted(self.conditions, 'condition')}, learned from all {self.rows:,} rows."
        )
        lines.append(f"Errors on the rows left out, over {self.folds} folds:")
        lines += [f"  {name:<8}  {n:,} ({percent(n / self.rows)})" for name, n in errors.items()]
        fidelity = with_interval(self.fidelity, self.fidelity_interval)
        lines.append(f"  fidelity  {fidelity}, rules to network")
        return "\n".join([print_body(self.rules), *(f"# {printable(line)}" for line in lines)])

    def __repr__(self) -> str:
        return f"<Refinement: {self.theory_errors} errors became {self.rule_errors}>"


def refine(
    theory: FilePath,
    data: Data,
    *,
    target: str,
    positive: str | None = None,
    folds: int = FOLDS,
    output: FilePath | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
) -> Refinement:
    """Train a network that starts as `theory`, a path or text, and read it back as m-of-n rules.

    `positive` is the label that it concludes, if that is neither its name nor a word for true.
    """
    effort = Effort(
        seed=seed, jobs=jobs, scheduler=scheduler, time_limit=time_limit, progress=progress
    )
    if output is not None:
        require_writable(output, inputs=[theory, data])
    is_text = not is_path(theory)
    with errors_in("the theory given as text" if is_text else os.fspath(theory), RulesError):
        parsed = parse_theory(str(theory) if is_text else read_text(theory, encoding))
        features, frame, labels = _table(parsed, data, target, Reading(encoding, decimal))
        units = units_of(parsed.clauses(features), list(frame.columns))
    classes = Target(str(labels.name), _classes(labels, positive, parsed.conclusion))
    if not 2 <= folds <= len(frame):
        raise OptionError(f"--folds lies between 2 and the {len(frame):,} rows, not {folds}")
    truth = (labels == classes.classes[1]).to_numpy()
    fold_of = refinement.stratified_folds(truth, folds, Stream.FOLDS.rng(seed))
    run = partial(_run, units, features, classes, frame, truth, effort)
    # The first task leaves no row out, and gives the rules that are shown.
    tasks = [partial(run, fold_of == fold) for fold in range(-1, folds)]
    (rules, _, _), *parts = effort.run_parallel(
        tasks,
        lambda done: effort.report(done / len(tasks), "refining in folds"),
        in_processes=folds > 10,
    )
    by_network, by_rules = (np.concatenate([part[at] for part in parts]) for at in (1, 2))
    in_fold_order = truth[np.argsort(fold_of, kind="stable")]
    agreeing = int((by_network == by_rules).sum())
    unchanged = as_rules(units, [unit.condition for unit in units], features, classes)
    if output is not None:
        export(rules, output=output)
    return Refinement(
        rules=rules,
        changes=tuple(change_of(unit, rules) for unit in units),
        rows=len(frame),
        folds=folds,
        theory_errors=int((classify(unchanged, frame) != truth).sum()),
        network_errors=int((by_network != in_fold_order).sum()),
        rule_errors=int((by_rules != in_fold_order).sum()),
        fidelity=agreeing / len(frame),
        fidelity_interval=wilson_interval(agreeing, len(frame)),
    )


def _run(
    units: Sequence[Unit],
    features: Sequence[Feature],
    target: Target,
    frame: pd.DataFrame,
    truth: Mask,
    effort: Effort,
    is_left_out: Mask,
) -> tuple[Rules, Mask, Mask]:
    """The rules, and what network and rules say of the rows left out."""
    refined = refinement.refine(units, features, frame[~is_left_out], truth[~is_left_out], effort)
    rules, unseen = as_rules(units, refined.conditions, features, target), frame[is_left_out]
    return rules, refined.network_says(unseen), classify(rules, unseen) == 1


def _table(
    theory: Theory, data: Data, target: str, reading: Reading
) -> "tuple[list[Feature], pd.DataFrame, pd.Series[Any]]":
    table = open_table(data, reading)
    with errors_in(table.name, DataError):
        (label,) = match_columns([target], table.columns, needed_by="the target")
        columns = [column for column in table.columns if column != label]
        demanded = theory.kinds(columns)
        kinds = {column: demanded.get(column) or table.kind_of(column) for column in columns}
        frame = read_whole(table, {**kinds, label: Category})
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
    """The positive one last."""
    both = sorted(labels.unique())
    guesses = [[conclusion], [*TRUE_WORDS, "1", "+", "positive"]]
    for words in guesses if positive is None else [[str(positive)]]:
        alike = [label for label in both if loose_name(label) in map(loose_name, words)]
        named = [label for label in both if label in words] or alike
        if len(named) == 1:
            return both[1 - both.index(named[0])], named[0]
    raise OptionError(
        f"which of {listing(both)} does {conclusion!r} stand for? Give it as --positive"
    )
