"""Selects one relation's rules, the heaviest or the most faithful, and measures their fidelity."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.effort import Effort
from ..imitating.teachers import ScoringTeacher, Teacher, smoothed_share
from ..patterns import Pattern
from ..walks import draw_sources
from .coverage import Coverage, Overlap, Queries
from .narrowing import narrowed_patterns
from .quality import RuleQuality, measure_quality

_CANDIDATES = 2_000
_WALKS = 20_000_000  # for all queries of one relation
_LEAST_SHARE = 0.3  # of its answers that a model without rules must give, for a rule to be kept
_CUTOFFS = np.geomspace(1e-6, 100, 801)


class Selection(NamedTuple):
    """Holds one relation's rules, measured on queries that played no part in choosing them."""

    rules: list[tuple[float, Pattern]]
    qualities: list[RuleQuality]
    overlap: Overlap
    own_cutoff: Overlap | None = None  # of the best cutoff for this relation alone
    sweep: Array | None = None  # axes: half of the queries, both or either or size, `_CUTOFFS`


def best_cutoff_fidelity(selections: Sequence[Selection], *, same_size: bool) -> float | None:
    """Return the fidelity of the best single cutoff for all relations, as a baseline.

    It is chosen and measured on the same halves of the queries as the rules. With `same_size`, its
    rules have no more steps than those have steps and conditions.
    """
    if not (sweeps := [found.sweep for found in selections if found.sweep is not None]):
        return None
    halves = np.sum(sweeps, axis=0)
    seen, unseen = (both / np.maximum(1, either) for both, either, _ in halves)
    size = sum(pattern.size for found in selections for _, pattern in found.rules)
    return float(unseen[np.where(same_size & (halves[0, 2] > size), -1, seen).argmax()])


def select_heaviest(
    model: Teacher, relation: int, most: int, cutoff: float, answer_cutoff: float, effort: Effort
) -> Selection:
    """Select the `most` rules of the highest weight at or above `cutoff`, with the chains first."""
    effort.check()
    seen, unseen = _halves(model, relation, answer_cutoff, effort.seed)
    rules = _at_least(cutoff, model.candidates(relation, seen.sources, answer_cutoff, most))
    rules.sort(key=lambda rule: rule[1].chain is None)
    return _measured(model, relation, rules, unseen)


def select_faithful(
    model: Teacher, relation: int, most: int, cutoff: float, answer_cutoff: float, effort: Effort
) -> Selection:
    """Select up to `most` rules at or above `cutoff`, perhaps with conditions, that fit best."""
    effort.check()
    halves = _halves(model, relation, answer_cutoff, effort.seed)
    rules = model.candidates(relation, halves[0].sources, answer_cutoff, _CANDIDATES)
    weights = {pattern: weight for weight, pattern in _at_least(cutoff, rules)}
    plain, has_no_rules = list(weights), isinstance(model, ScoringTeacher)
    seen, unseen = (Coverage(model, relation, plain, half) for half in halves)
    narrowed = narrowed_patterns(seen, plain, most, without_chains=has_no_rules)
    pool = list(dict.fromkeys([*narrowed, *(plain[at] for at in seen.choose(most))]))
    final = Coverage(model, relation, pool, halves[0])
    shares = smoothed_share(*final.counts()).tolist()
    chosen = [
        (
            shares[at]
            if has_no_rules
            else weights.get(pool[at]) or weights[Pattern(pool[at].chain)],
            pool[at],
        )
        for at in final.choose(
            most, list(range(len(narrowed))), list(range(len(narrowed), len(pool)))[:most]
        )
    ]
    least = max(cutoff, _LEAST_SHARE) if has_no_rules else cutoff
    chosen = sorted(_at_least(least, chosen), key=lambda rule: -rule[0])
    kept = np.searchsorted([-weight for weight in weights.values()], -_CUTOFFS, side="right")
    sizes = np.cumsum([0, *(pattern.size for pattern in plain)])
    return _measured(model, relation, chosen, halves[1])._replace(
        own_cutoff=unseen.overlap(seen.best_prefix()),
        sweep=np.stack([np.vstack([half.prefixes(), sizes])[:, kept] for half in (seen, unseen)]),
    )


def as_written(weight: float) -> float:
    """Return a weight with the six digits that a file of rules holds."""
    return float(f"{weight:.6g}")


def _at_least(cutoff: float, rules: Sequence[tuple[float, Pattern]]) -> list[tuple[float, Pattern]]:
    """Keep the rules that this cutoff keeps of a written file, so a printed weight is a cutoff."""
    return [rule for rule in rules if as_written(rule[0]) >= cutoff]


def _measured(
    model: Teacher,
    relation: int,
    rules: list[tuple[float, Pattern]],
    asked: Queries,
) -> Selection:
    patterns = [pattern for _, pattern in rules]
    coverage = Coverage(model, relation, patterns, asked)
    fidelities = [
        hits / size if size else None for hits, size in np.transpose(coverage.counts()).tolist()
    ]
    no_loops = model.is_irreflexive(relation)
    qualities = measure_quality(model.graph, relation, patterns, fidelities, no_loops=no_loops)
    return Selection(rules, qualities, coverage.overlap(range(len(rules))))


def _halves(
    model: Teacher, relation: int, answer_cutoff: float, seed: int
) -> tuple[Queries, Queries]:
    """Return the queries to choose on and those to measure on.

    Each half gets half of the queries that the model answers.
    """
    sources = draw_sources(
        model.graph, model.length, np.random.default_rng([seed, relation]), _WALKS
    )
    predicted = Queries.of(model, relation, sources, answer_cutoff).predicted
    order = np.argsort(np.diff(predicted.indptr) == 0, kind="stable")
    first, second = (Queries(sources[half], predicted[half]) for half in (order[::2], order[1::2]))
    return first, second
