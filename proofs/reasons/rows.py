"""Explains some rows of a table: sets up their domain, runs the search, and words its limits."""

import operator
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Array, Mask
from ...core.effort import Effort
from ...core.errors import LimitError, OptionError
from ...core.figures import counted
from ...logic.features import Feature
from ...logic.frames import describe, match_columns
from ...logic.rules import Rules
from ...models.interpretation import positive_position
from ...models.model import Model
from ...models.points import to_frame, to_matrix
from ..claims.near import SameClass
from ..claims.setting import assumptions_over
from ..domain import Domain
from ..nearness import Near, widths_in_words
from ..query import label_at
from ..scope import require_an_input
from ..thin_places import AS_RUN, IN_REALS
from .explaining import Asked, Explainer
from .principal import Ranker
from .recourse import Allowed
from .result import Reasons, RowAnswer, RowReason

_TIME_FOR_PROOFS = 0.7


def explain_rows(
    model: Model,
    data: pd.DataFrame,
    others: pd.DataFrame | None,
    read_assumption: Callable[[Sequence[Feature]], Rules] | None,
    options: Mapping[str, Any],
    effort: Effort,
) -> tuple[Reasons, Domain]:
    """Explain the rows that the options of `why` name, of `others` or else of the data."""
    model.require_classes("the reason for a row")
    table = data if others is None else others
    numbers = _row_numbers(options["row"], len(table))
    chosen = table.iloc[[number - 1 for number in numbers]]
    domain = _domain_of(model, data, None if others is None else chosen)
    rows, points = (to_matrix(each, domain.features) for each in (data, chosen))
    near = Near.of(options["near"], domain)
    allowed = _allowed(model, domain, assumptions_over(domain, read_assumption), options)
    allowed = replace(allowed, is_movable=allowed.is_movable & ~domain.identifiers(rows))
    if allowed.assumptions:
        require_an_input(
            SameClass(model, "the model", domain, 0, allowed.assumptions), rows, effort
        )
    with effort.reserving(0 if options["principal_only"] else _TIME_FOR_PROOFS):
        asked = _asked(
            model, domain, rows, dict(zip(numbers, points, strict=True)), allowed.to, effort
        )
    found: Sequence[RowAnswer] = [each.answer for each in asked]
    notes, more = list[str](), dict[str, Any]()
    if asked and not options["principal_only"]:
        explainer = Explainer(model, domain, rows, allowed=allowed, near=near, effort=effort)
        found = explained = explainer.explain(asked)
        if notes := _on_rounding(explained):
            notes = [*domain.limits_in_words(), *notes]
        if explainer.obstacle:
            notes.append(f"Nothing can be proved about this model: {explainer.obstacle}.")
        if allowed.is_realistic:
            facts = explainer.facts
            listing = facts.in_words("the table"), facts.text if facts else ""
            more = {"facts": facts.text, "listings": (listing,)}
    if unfinished := len(set(numbers)) - len(found):
        notes.append(f"There is no result for {counted(unfinished, 'row')}: {effort.why_stopped}.")
    widths = near.widths(domain) if near else None
    result = Reasons(
        rows=tuple(found),
        near=near.share if near else None,
        near_widths=widths,
        fixed=tuple(np.compress(~allowed.is_movable, domain.names).tolist()),
        change_limits=tuple(allowed.in_words(domain, model.target.classes)),
        data_rows=len(data),
        unfinished=unfinished,
        notes=(*([] if widths is None else [widths_in_words(widths)]), *notes, model.how_read()),
        **more,
    )
    return result, domain


def _allowed(
    model: Model, domain: Domain, assumptions: Sequence[Rules], options: Mapping[str, Any]
) -> Allowed:
    def named(option: str) -> Mask:
        given, flag = options[option], f"--{option.replace('_', '-')}"
        names = dict.fromkeys([given] if isinstance(given, str) else given)
        found = match_columns(names, domain.names, needed_by=f"{flag} among the model's inputs")
        is_named = np.isin(domain.names, found)
        texts = np.compress(is_named & domain.is_category, domain.names).tolist()
        if texts and option != "fixed":
            raise OptionError(f"{flag} takes numbers, and {texts[0]!r} is a category")
        return is_named

    to, margin = options["to"], options["margin"] or 0
    to = None if to is None else positive_position(to, model.target.classes, "--to")
    if margin:
        model.surer_of(1 if to is None else to, 0 if to is None else margin)  # which may refuse it
    up, down, alternatives = named("only_up"), named("only_down"), options["alternatives"]
    return Allowed(
        ~named("fixed"), up, down, to, margin, assumptions, options["realistic"], alternatives
    )


def _asked(
    model: Model,
    domain: Domain,
    rows: Array,
    chosen: Mapping[int, Array],
    to: int | None,
    effort: Effort,
) -> list[Asked]:
    """Return each chosen row with its answer and its principal reasons, while there is time."""
    asked, points, classes = list[Asked](), np.array([*chosen.values()]), model.target.classes
    with effort.interruptible(), suppress(LimitError), effort.heeded():
        ranker = Ranker(model, domain, rows)
        given = model.predict(to_frame(points, domain.features))
        wanted = ranker.runners_up(points, given) if to is None else np.full(len(given), to)
        ranked = ranker.reasons(points, given, wanted)
        for (number, point), own, other, reasons in zip(
            chosen.items(), given.tolist(), wanted, ranked, strict=True
        ):
            answer = RowAnswer(
                row=number,
                values=domain.values(point),
                prediction=label_at(classes, own),
                wanted=classes[other],
                principal_reasons=reasons,
            )
            asked.append(Asked(point, own, answer))
            effort.report(len(asked) / len(points), "ranking the columns")
    return asked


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
