"""The `why` command."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.choices import DecimalMark, Scores, require_range
from ..core.effort import Effort, Progress
from ..core.errors import LimitError, ModelError, OptionError, errors_in
from ..core.figures import counted
from ..evaluation.rows import Rows
from ..files.csv_output import write_csv
from ..files.output import replacing, writes
from ..files.paths import FilePath
from ..files.proof_files import without_certificate
from ..files.tables import Data, Reading
from ..logic.features import Label
from ..logic.frames import describe, match_columns
from ..models.model import Model
from ..models.options import ModelOptions
from ..models.points import to_matrix
from ..proofs.certificates.recorder import Recorder
from ..proofs.domain import Domain
from ..proofs.prover import Prover
from ..proofs.reasons.claim import claim_of
from ..proofs.reasons.explaining import Explainer
from ..proofs.reasons.result import Reasons, RowReason
from ..proofs.thin_places import AS_RUN, IN_REALS
from .inputs.binding import Binding
from .inputs.models import ModelSource, name_of_model


@writes("output", "certificate")
def why(
    model: ModelSource,
    data: Data,
    *,
    row: int | Sequence[int] = (),
    rows: Data | None = None,
    fixed: str | Sequence[str] = (),
    near: float | None = None,
    certificate: FilePath | None = None,
    output: FilePath | None = None,
    target: str | None = None,
    classes: Sequence[Label] | None = None,
    argmin: bool = False,
    scores: Scores | None = None,
    threshold: float | None = None,
    positive: Label | None = None,
    categorical: str | Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
    totals: bool | None = None,
    sheet: str | None = None,
) -> Reasons:
    """Give the reason for a model's answer on some rows, and the least change that flips it.

    Both are proved where the model's weights can be read, and else sampled and searched.

    Parameters
    ----------
    model : path, ONNX model, estimator, booster, PyTorch module or function
        The model.
    data : path, DataFrame or array
        A table whose ranges, categories and gaps say what the inputs can be.
    row : int or sequence of int
        The rows to explain, counted from 1. The default is all.
    rows : path, DataFrame or array, optional
        Another table to take those rows from. The domain grows to hold its values.
    fixed : str or sequence of str
        Columns that a change must not touch.
    near : float, optional
        Gives a shorter reason that holds only around the row: with each number within this share of
        its range, and all else as it is.
    certificate : path, optional
        Where to save a proof of the reasons, for `check`.
    output : path, optional
        A CSV file for the results.
    target : str, optional
        The column of true labels, which is left out.
    classes : sequence, optional
        Names for the model's classes, in the order of its outputs.
    argmin : bool
        Whether the model's least output wins, rather than its largest.
    scores : {"probability", "logit", "label", "value"}, optional
        What the model's output is, where its structure does not say.
    threshold, positive : optional
        Of two classes, give `positive` (the second by default) from this probability on.
    categorical : str or sequence of str
        Columns whose numbers are codes of categories, and so have no order.
    seed : int
        One seed gives one result.
    jobs, scheduler : optional
        How many cores to use (all by default), or the address of a Dask cluster.
    time_limit : float, optional
        Seconds after which no further row is begun.
    progress : callable, optional
        Called with the share of the work that is done and a few words.
    encoding, decimal : str, optional
        The files' encoding and the tables' decimal mark, where they are ambiguous.
    totals : bool, optional
        Whether rows that look like totals are left out. By default such a row is an error.
    sheet : str, optional
        The sheet to read, in a workbook that has several.

    Returns
    -------
    Reasons
        For each row its `reason` and its `change`, and how far each can be trusted.

    Raises
    ------
    RulescopeError
        If the model or a table cannot be read, or a row or a column does not exist.

    Examples
    --------
    >>> import rulescope as rs
    >>> import pandas as pd
    >>> model = rs.train_formula("a & b").model
    >>> table = pd.DataFrame({"a": [False, False, True], "b": [False, True, True]})
    >>> (second,) = rs.why(model, table, row=2).rows
    >>> second.reason, second.verdict, second.change
    ('not a', 'proved', {'a': True})
    """
    effort = Effort(
        seed=seed, jobs=jobs, scheduler=scheduler, time_limit=time_limit, progress=progress
    )
    require_range("--near", near, 0, 1)
    options = ModelOptions(
        classes=classes,
        argmin=argmin,
        scores=scores,
        threshold=threshold,
        positive=positive,
        categorical=categorical,
    )
    with errors_in(name_of_model(model), ModelError):
        binding = Binding(
            model,
            data,
            options,
            Reading(encoding, decimal, totals=totals, sheet=sheet),
            target=target,
        )
        binding.model.require_classes("the reason for a row")
        table = binding.rows if rows is None else binding.read(rows)
        numbers = _row_numbers(row, table)
        asked = table.frame.iloc[[number - 1 for number in numbers]]
        domain = _domain_of(binding.model, binding.rows.frame, None if rows is None else asked)
        fixed = dict.fromkeys([fixed] if isinstance(fixed, str) else fixed).keys()  # type: ignore[assignment]
        kept = match_columns(fixed, domain.names, needed_by="--fixed among the model's inputs")
        explainer = Explainer(
            binding.model,
            domain,
            to_matrix(binding.rows.frame, domain.features),
            is_movable=~np.isin(domain.names, kept),
            near=near,
            effort=effort,
        )
        found = tuple(explainer.explain(numbers, to_matrix(asked, domain.features)))
    notes = _on_rounding(found)
    if notes:
        notes = [*domain.limits_in_words(), *notes]
    if explainer.obstacle:
        notes.append(f"Nothing can be proved about this model: {explainer.obstacle}.")
    if unfinished := len(numbers) - len(found):
        notes.append(f"There is no result for {counted(unfinished, 'row')}: {effort.why_stopped}.")
    result = Reasons(
        rows=found,
        near=near,
        data_rows=len(binding.rows.frame),
        unfinished=unfinished,
        notes=(*notes, binding.model.how_read()),
    )
    if output is not None:
        with replacing(output) as file:
            write_csv([result.to_frame()], file)
    if certificate is None:
        return result
    return _certified(result, binding.model, model, domain, certificate, effort)


def _on_rounding(found: Sequence[RowReason]) -> list[str]:
    """Return the note on how the proofs deal with the run-time's rounding."""
    proved = [each for each in found if each.verdict == "proved"]
    if not (thin := sum(not each.holds_as_run for each in proved)):
        return [AS_RUN] if proved else []
    which = f" for {thin:,} of the {len(proved):,} rows" if thin < len(proved) else ""
    return [f"{IN_REALS}{which}. Where rounding could undo a margin, the model was run too."]


def _row_numbers(row: Any, table: Rows) -> list[int]:
    count = len(table.frame)
    try:
        numbers = list(map(operator.index, row if np.ndim(row) else [row]))
    except TypeError:
        raise OptionError(f"--row takes whole numbers, not {row!r}") from None
    for number in numbers:
        if not 1 <= number <= count:
            raise OptionError(f"--row counts from 1 to {count:,}, so there is no row {number}")
    return numbers or list(range(1, count + 1))


def _domain_of(model: Model, data: pd.DataFrame, asked: pd.DataFrame | None) -> Domain:
    """Return the domain of the data, and of any rows from another table."""
    if asked is None:
        return Domain.of_rows(model.features, data)
    both = pd.concat([data, asked], ignore_index=True)
    return Domain.of_rows([describe(f.name, both[f.name], type(f)) for f in model.features], both)


def _certified(
    result: Reasons, model: Model, source: Any, domain: Domain, path: FilePath, effort: Effort
) -> Reasons:
    """Prove all proved reasons once more as one policy, and save that proof."""
    from .certificates import save_certificate

    if not (proved := [each for each in result.rows if each.verdict == "proved"]):
        return replace(result, notes=(*result.notes, *without_certificate("unknown", path)))
    recorder = Recorder()
    verdict = Prover(claim_of(proved, model, domain), effort, None, recorder).verdict()
    if not verdict:
        raise LimitError(
            f"the reasons could not be proved again for a certificate: {verdict.reason}"
        )
    saved = save_certificate(replace(verdict, notes=()), recorder, path, [source], effort)
    return replace(
        result,
        notes=(*result.notes, *saved.notes),
        certificate=saved.certificate,
        certificate_models=saved.certificate_models or (),
    )
