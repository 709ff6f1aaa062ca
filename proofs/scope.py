"""Decides whether a claim about a model speaks of any input, for every kind of claim."""

import numpy as np

from ..core import limits
from ..core.arrays import Array, Mask
from ..core.effort import Effort
from ..core.errors import RulesError
from ..core.streams import Stream
from ..logic.claims import covers_no_input
from ..models.graph import UnreadableModel
from .formula import Formula, Literal
from .query import Query
from .search.rounds import Replay, Root, search

_SAMPLE = 512


def require_an_input(query: Query, rows: Array | None, effort: Effort) -> None:
    """Raise RulesError if the claim speaks of no input. A table's `rows` are tried first."""
    sample = query.space.sample(_SAMPLE, Stream.PROOF.rng(effort.seed))
    if query.covers(sample).any():
        return
    if rows is not None and not query.varied and query.covers(rows).any():
        return
    low, high = (end[None] for end in query.searched.box())
    try:
        is_empty = not _possible(query, *query.scope(), low, high, effort)[0]
    except UnreadableModel:  # then only running every input gives a proof
        is_small = query.space.size <= 1 << limits.ENUMERATED_INPUTS
        is_empty = is_small and not any(query.covers(p).any() for p in query.space.every_point())
    if is_empty:
        is_possible = _possible(query, *Query.scope(query), low, high, effort)[0]
        raise no_input(query, "", is_assumed=not is_possible)


def boxes_in_scope(query: Query, points: Array, lows: Array, highs: Array, effort: Effort) -> Mask:
    """Tell in which boxes the claim may speak of some input. Each of the `points` lies in one."""
    is_covered = query.covers(points)
    if len(others := np.flatnonzero(~is_covered)):
        try:
            is_covered[others] = _possible(
                query, *query.scope(), lows[others], highs[others], effort
            )
        except UnreadableModel:  # then nothing is proved in any box
            is_covered[others] = True
    return is_covered


def no_input(query: Query, where: str, *, is_assumed: bool) -> RulesError:
    """Return the error for a query that speaks of no input. `where` ends its text."""
    named = [feature for feature in query.domain.features if feature.name in query.named_columns]
    return covers_no_input(query.text + where, named, is_assumed=is_assumed)


def _possible(
    query: Query, formula: Formula, literal: Literal, lows: Array, highs: Array, effort: Effort
) -> Mask:
    """Tell for each box whether the literal and the assumptions may hold together in it."""
    problem = query.problem(formula, literal)
    roots = [Root.of(problem, low, high) for low, high in zip(lows, highs, strict=True)]
    any_input = Replay(lambda units: np.ones(len(units), np.bool_), query.searched.is_point)
    most = limits.PROVER_BRANCHES // max(1, len(roots))
    search(problem, roots, any_input, effort, most_branches=most, report=lambda: None)
    return np.array([not root.is_proved for root in roots], np.bool_)
