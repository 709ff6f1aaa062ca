"""Replaces a counterexample that could not exist by one that obeys the facts of the table."""

from dataclasses import replace

import numpy as np

from ..core import limits
from ..core.arrays import Array
from .facts import Facts
from .prover import Prover
from .verdict import ModelVerdict

_ROWS_TRIED = 2_000


def believable(prover: Prover, verdict: ModelVerdict) -> ModelVerdict:
    """Give a refuted verdict a counterexample that obeys the facts, or say that none does."""
    query, rows, effort = prover.query, prover.rows, prover.effort
    if not rows or not prover.found or (verdict.failing_rows and not query.varied):
        return verdict
    facts, (point, row) = Facts.of(query.domain, rows.table.points), prover.found
    if not (broken := facts.broken_by(point[np.array(query.copy_columns)])):
        return verdict
    realistic = Prover(query.obeying(facts.rules), effort, rows.table)
    found: Array | None = None
    if len(at := np.flatnonzero(realistic.query.admits(rows.count.counterexamples))):
        found, row = rows.count.counterexamples[at[0]], int(rows.count.failing[at[0]])
    elif row is not None and not effort.must_stop():
        found, row = _on_other_rows(realistic, rows.table.points, point, row), None
    cause = "No exception was found that obeys all such facts"
    if found is None and not effort.must_stop():
        search = Prover(realistic.query, effort)
        if search.verdict(most_branches=limits.BELIEVABLE_BRANCHES):
            cause = "It is proved that every exception breaks such a fact, as --realistic shows"
        found, row = search.found and search.found[0], None
    if found is None:
        doubt = f"This one may not exist, since all rows obey: {broken}. {cause}."
        return replace(verdict, story=(*verdict.story, doubt))
    better = realistic.refuted_by(found, row)
    return replace(
        verdict,
        counterexample=better.counterexample,
        counterexample_other=better.counterexample_other,
        answers=better.answers,
        row=better.row,
        columns_that_matter=better.columns_that_matter,
        story=(*verdict.story[:-1], *better.story),
    )


def _on_other_rows(prover: Prover, rows: Array, point: Array, row: int) -> Array | None:
    """Give other rows the values that a counterexample has changed in its own. Return any hit."""
    points = np.hstack([rows, rows[:, prover.query.varied]])
    tries = np.where(point == points[row], points[:: -(-len(rows) // _ROWS_TRIED)], point)
    breaks = prover.breaks_alone(tries)
    return np.asarray(tries[breaks.argmax()]) if breaks.any() else None
