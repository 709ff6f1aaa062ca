"""Describes the rows on which a claim fails by short rules, and measures those on other rows."""

from dataclasses import replace

import numpy as np

from ...core.arrays import Array
from ...core.choices import DIFF_BUDGET
from ...core.figures import counted, with_interval
from ...evaluation.holdout import hold_out
from ...logic.evaluate import classify
from ...logic.features import Target
from ...logic.printer import print_body
from ...logic.privacy import without_identifiers
from ...logic.rules import Rules
from ...models.points import to_frame
from ...proofs.prover import Prover
from ...proofs.verdict import ModelVerdict
from .regions import Names, RegionLearner, precision_and_recall, scatter_in_words

HOLDS, FAILS = "holds", "fails"
_TRIES = 8  # other values for a new row, which only guides the search
_OUTCOMES = np.array([None, HOLDS, FAILS], object)


def where_it_fails(verdict: ModelVerdict, prover: Prover) -> tuple[Rules | None, ModelVerdict]:
    """Return any rules for the rows on which a claim fails, and the verdict with their figures.

    Rows that the claim does not cover, or that were not decided, are left out.
    """
    query, effort, domain = prover.query, prover.effort, prover.query.domain
    if not verdict.failing_rows or not prover.rows:
        return None, verdict
    if verdict.row_verdicts:
        statuses = np.array(verdict.row_verdicts)
        decided = np.flatnonzero(np.isin(statuses, ["proved", "refuted"]))
        fails = statuses[decided] == "refuted"
    else:
        decided = prover.rows.count.decided
        fails = np.isin(decided, prover.rows.count.failing)
    rows, outcomes = prover.rows.table.points[decided], _OUTCOMES[1 + fails]

    def by_running(points: Array) -> Names:
        others = query.other_values
        others = others[np.linspace(0, len(others) - 1, min(len(others), _TRIES), dtype=np.intp)]
        pairs = query.pairs(points.repeat(len(others), axis=0), np.tile(others, (len(points), 1)))
        breaks = query.breaks(pairs).reshape(len(points), -1).any(axis=1)
        return np.asarray(_OUTCOMES[query.rows_in_scope(points) * (1 + breaks)])

    ask = None if verdict.row_verdicts else by_running  # near a row, each would need a proof
    searched, held = hold_out(len(rows), effort.seed)
    learner = RegionLearner(domain.features, HOLDS, ask, effort)
    cases = learner.rules(rows[searched], outcomes[searched], rows[held], DIFF_BUDGET)
    rules = Rules.from_list(domain.features, Target("claim", (HOLDS, FAILS)), cases, HOLDS)
    is_failing = outcomes[held] == FAILS
    figures = precision_and_recall(
        classify(rules, to_frame(rows[held], domain.features)) == 1, is_failing
    )
    shares = [
        f"{name} is {with_interval(figures[name], figures[f'{name}_interval'])}"
        for name in ("precision", "recall")
        if figures[name] is not None
    ]
    words = "These rules say where it fails, among the rows that it covers."
    if not cases:
        words = "No rule was found for where it fails, as too few rows do or the time was up."
    elif shares:
        unseen = f"{counted(len(held), 'row')} that their search did not see"
        words += (
            f" On {unseen}, of which {is_failing.sum():,} fail, their {' and their '.join(shares)}."
        )
        words = " ".join(
            [words, *scatter_in_words(figures["precision"], is_failing.mean(), "failures")]
        )
    if not cases:
        return None, replace(verdict, listings=(*verdict.listings, (words, "")))
    rules = without_identifiers(rules, len(rows))
    listings = *verdict.listings, (words, print_body(rules))
    return rules, replace(verdict, where=str(rules), listings=listings, **figures)
