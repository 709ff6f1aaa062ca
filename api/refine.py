"""`refine`: corrects a theory with labelled rows, and says what changed."""

import os
from typing import Any

import pandas as pd

from ..core.choices import FOLDS, DecimalMark
from ..core.effort import Effort, Progress
from ..core.errors import DataError, OptionError, RulesError, errors_in, listing, warn
from ..core.figures import counted
from ..extraction.theories.circuit import units_of
from ..extraction.theories.cross_validation import RefinementTask, cross_validate
from ..extraction.theories.refinement import Refinement
from ..files.output import writes
from ..files.paths import FilePath, is_path
from ..files.tables import Data, FileTable, Reading, open_table, read_whole
from ..files.text import read_text
from ..logic.features import Category, Feature, Target
from ..logic.frames import describe, loose_name, match_columns, recoded
from ..logic.theory import Theory, parse_theory
from ..logic.words import TRUE_WORDS
from .export import export


@writes("output")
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
    totals: bool | None = None,
    sheet: str | None = None,
) -> Refinement:
    """Correct a theory with data: train a network that starts as it, and read back m-of-n rules.

    This is KBANN with the M-of-N algorithm (Towell and Shavlik 1993, 1994). The rules are learned
    from all rows, and their errors are measured by cross-validation.

    Parameters
    ----------
    theory : str or path-like
        Clauses such as `ok :- a, not b.` with one conclusion, as text or as a file.
    data : str, path-like or DataFrame
        The labelled rows.
    target : str
        The column of labels, which must have two values.
    positive : str, optional
        The label that the theory concludes, if it is neither the conclusion's name nor a word
        for true.
    folds : int, default 5
        The number of folds, from 2 up to the number of rows.
    output : str or path-like, optional
        Where to write the rules. The suffix picks the format.
    seed : int, default 0
        The seed of the random choices.
    jobs : int, optional
        The number of cores to use. By default all.
    scheduler : str, optional
        The address of a Dask scheduler to run the folds on.
    time_limit : float, optional
        The seconds after which LimitError is raised.
    progress : callable, optional
        Called with the share of the work that is done and a few words on it.
    encoding, decimal : str, optional
        The files' encoding and the table's decimal mark, if they are not to be detected.
    totals : bool, optional
        Whether rows that look like totals are left out. By default such a row is an error.
    sheet : str, optional
        The sheet to read, in a workbook that has several.

    Returns
    -------
    Refinement
        The rules, what changed in each clause, and the errors of theory, network and rules.

    Raises
    ------
    RulesError
        If the theory cannot be parsed, has a cycle, or does not fit the table's columns.
    DataError
        If the table cannot be read, or the target does not have two values.
    OptionError
        If an option is out of range, or it is unclear which label is the positive one.
    FileError
        If a file cannot be read or written.
    LimitError
        If the time limit is reached.

    Examples
    --------
    >>> import pandas as pd
    >>> import rulescope as rs
    >>> rows = pd.DataFrame({"a": [0, 0, 1, 1] * 5, "b": [0, 1, 0, 1] * 5}) == 1
    >>> rs.refine("ok :- a.", rows.assign(y=rows.a & rows.b), target="y", folds=2)
    <Refinement: 5 errors became 0>
    """
    effort = Effort(
        seed=seed, jobs=jobs, scheduler=scheduler, time_limit=time_limit, progress=progress
    )
    is_text = not is_path(theory)
    with errors_in("the theory given as text" if is_text else os.fspath(theory), RulesError):
        parsed = parse_theory(str(theory) if is_text else read_text(theory, encoding))
        features, frame, labels = _read_table(
            parsed, data, target, Reading(encoding, decimal, totals=totals, sheet=sheet)
        )
        units = units_of(parsed.clauses(features), list(frame.columns))
    classes = Target(str(labels.name), _classes(labels, positive, parsed.conclusion))
    if not 2 <= folds <= len(frame):
        raise OptionError(
            f"--folds lies between 2 and the {counted(len(frame), 'row')}, not {folds}"
        )
    truth = (labels == classes.classes[1]).to_numpy()
    result = cross_validate(RefinementTask(units, features, classes, frame, truth), folds, effort)
    if output is not None:
        export(result.rules, output=output)
    return result


def _read_table(
    theory: Theory, data: Data, target: str, reading: Reading
) -> "tuple[list[Feature], pd.DataFrame, pd.Series[Any]]":
    """Return the features, the rows that have a label, and those labels."""
    table = open_table(data, reading)
    with errors_in(table.name, DataError):
        (label,) = match_columns([target], table.columns, needed_by="the target")
        columns = [column for column in table.columns if column != label]
        demanded = theory.kinds(columns)
        kinds = {column: demanded.get(column) or table.kind_of(column) for column in columns}
        frame = read_whole(table, {**kinds, label: Category}, untrimmed=columns)
        for name in frame.select_dtypes("category") if isinstance(table, FileTable) else ():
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
