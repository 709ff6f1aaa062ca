"""Explains some rows of a table: sets up their domain, runs the search, and words its limits."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...core.effort import Effort
from ...core.errors import OptionError
from ...core.figures import counted
from ...logic.frames import describe, match_columns
from ...models.model import Model
from ...models.points import to_matrix
from ..domain import Domain
from ..thin_places import AS_RUN, IN_REALS
from .explaining import Explainer
from .result import Reasons, RowReason


def explain_rows(
    model: Model,
    data: pd.DataFrame,
    others: pd.DataFrame | None,
    effort: Effort,
    *,
    row: int | Sequence[int],
    fixed: str | Sequence[str],
    near: float | None,
) -> tuple[Reasons, Domain]:
    """Explain the rows with these numbers, of `others` or else of the data, in its domain."""
    model.require_classes("the reason for a row")
    table = data if others is None else others
    numbers = _row_numbers(row, len(table))
    asked = table.iloc[[number - 1 for number in numbers]]
    domain = _domain_of(model, data, None if others is None else asked)
    names = dict.fromkeys([fixed] if isinstance(fixed, str) else fixed)
    kept = match_columns(names, domain.names, needed_by="--fixed among the model's inputs")
    rows, is_movable = to_matrix(data, domain.features), ~np.isin(domain.names, kept)
    explainer = Explainer(model, domain, rows, is_movable=is_movable, near=near, effort=effort)
    found = tuple(explainer.explain(numbers, to_matrix(asked, domain.features)))
    if notes := _on_rounding(found):
        notes = [*domain.limits_in_words(), *notes]
    if explainer.obstacle:
        notes.append(f"Nothing can be proved about this model: {explainer.obstacle}.")
    if unfinished := len(numbers) - len(found):
        notes.append(f"There is no result for {counted(unfinished, 'row')}: {effort.why_stopped}.")
    notes.append(model.how_read())
    result = Reasons(
        rows=found, near=near, data_rows=len(data), unfinished=unfinished, notes=(*notes,)
    )
    return result, domain


def _on_rounding(found: Sequence[RowReason]) -> list[str]:
    """Return the note on how the proofs deal with the run-time's rounding."""
    proved = [each for each in found if each.verdict == "proved"]
    if not (thin := sum(not each.holds_as_run for each in proved)):
        return [AS_RUN] if proved else []
    which = f" for {thin:,} of the {len(proved):,} rows" if thin < len(proved) else ""
    return [f"{IN_REALS}{which}. Where rounding could undo a margin, the model was run too."]


def _row_numbers(row: Any, count: int) -> list[int]:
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
