"""Selects one relation's rules, the heaviest or the most faithful, and measures their fidelity."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Integers
from ...core.effort import Effort
from ...neural.chains.graph import Body
from .coverage import Coverage, Overlap
from .predictor import Predictor

_CANDIDATES = 2_000
_WALKS = 20_000_000  # for all queries of one relation
_CUTOFFS = np.geomspace(1e-6, 100, 801)


class Selection(NamedTuple):
    """Holds one relation's rules, measured on queries that played no part in choosing them."""

    rules: list[tuple[float, Body]]
    overlap: Overlap
    own_cutoff: Overlap | None = None  # of the best cutoff for this relation alone
    sweep: Array | None = None  # axes: half of the queries, both or either, `_CUTOFFS`


def best_cutoff_fidelity(selections: Iterable[Selection]) -> float | None:
    """Return the fidelity of the best single cutoff for all relations, as a baseline.

    It is chosen and measured on the same halves of the queries as the rules.
    """
    if not (sweeps := [found.sweep for found in selections if found.sweep is not None]):
        return None
    seen, unseen = (both / np.maximum(1, either) for both, either in np.sum(sweeps, axis=0))
    return float(unseen[seen.argmax()])


def select_heaviest(
    model: Predictor, relation: int, most: int, cutoff: float, answer_cutoff: float, effort: Effort
) -> Selection:
    """Select the `most` rules of the highest confidence at or above `cutoff`."""
    effort.check()
    rules = [rule for rule in model.heaviest(relation, most) if rule[0] >= cutoff]
    _, unseen = _halves(model, relation, answer_cutoff, effort.seed)
    coverage = Coverage(model, relation, [body for _, body in rules], unseen, answer_cutoff)
    return Selection(rules, coverage.overlap(range(len(rules))))


def select_faithful(
    model: Predictor, relation: int, most: int, cutoff: float, answer_cutoff: float, effort: Effort
) -> Selection:
    """Select up to `most` rules at or above `cutoff` that give the model's answers best."""
    effort.check()
    rules = [rule for rule in model.heaviest(relation, _CANDIDATES) if rule[0] >= cutoff]
    seen, unseen = (
        Coverage(model, relation, [body for _, body in rules], sources, answer_cutoff)
        for sources in _halves(model, relation, answer_cutoff, effort.seed)
    )
    chosen = seen.choose(most)
    overlaps = unseen.overlap(chosen), unseen.overlap(seen.best_prefix())
    kept = np.searchsorted([-confidence for confidence, _ in rules], -_CUTOFFS, side="right")
    sweep = np.stack([half.prefixes()[:, kept] for half in (seen, unseen)])
    return Selection([rules[at] for at in chosen], *overlaps, sweep)


def _halves(
    model: Predictor, relation: int, answer_cutoff: float, seed: int
) -> tuple[Integers, Integers]:
    """Return the queries to choose on and those to measure on.

    Each half gets half of the queries that the model answers.
    """
    sources = model.draw_sources(np.random.default_rng([seed, relation]), _WALKS)
    is_answered = np.zeros(len(sources), np.bool_)
    is_answered[model.answers(relation, sources, answer_cutoff)[:, 0]] = True
    ordered = sources[np.argsort(~is_answered, kind="stable")]
    return ordered[::2], ordered[1::2]
