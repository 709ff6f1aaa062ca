"""Learns a link predictor, with the relations spread over the cores."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from ...core.effort import Effort
from ...core.errors import LimitError
from ...neural.chains.attention import Architecture
from ...neural.chains.graph import Floats, Graph, Indices
from ...neural.chains.training import ROUNDS, Trainer
from . import weighted
from .predictor import Head, Predictor
from .ranking import filtered_ranks
from .unroll import Unrolled

Result = TypeVar("Result")
Fits = Mapping[int, tuple[Unrolled | weighted.Weighted, Floats]]
"""For each relation its rules, and the scores of some facts with their own edges hidden."""

USUAL_LENGTH = 2
_LENGTHS = (1, 2, 3)
_LEAST_GAIN = 0.002  # of MRR, for longer rules to be worth reading
_FEWEST_TO_CHOOSE_ON, _MOST_TO_CHOOSE_ON = 5, 5_000
_CALIBRATION_SHARE = 0.1


def learn_attention(
    graph: Graph,
    relations: Sequence[int],
    valid: Indices,
    architecture: Architecture,
    effort: Effort,
) -> Predictor:
    """All relations take each round together, so a time limit leaves none of them untrained."""
    trainers = {r: Trainer(graph, r, architecture, valid, effort.seed) for r in relations}
    with effort.off_the_clock():
        trainers[relations[0]].own_scores()
    with effort.interruptible(), effort.reserving(_CALIBRATION_SHARE):
        for number in range(ROUNDS):
            going = [r for r in relations if not trainers[r].has_stopped_early]
            if effort.must_stop():
                break
            tasks = {r: partial(trainers[r].round, effort) for r in going}
            trainers |= _each(tasks, effort, f"round {number + 1} of {ROUNDS}", number, ROUNDS)
    fits = {r: (Unrolled(trainer.best), trainer.own_scores()) for r, trainer in trainers.items()}
    return _calibrated(graph, "neural-lp" if architecture.has_memory else "drum", fits, effort)


def learn_weighted(
    graph: Graph, relations: Sequence[int], valid: Indices, length: int | None, effort: Effort
) -> tuple[Predictor, dict[int, float]]:
    """The model, and the MRR of each length that was tried.

    Without validation facts, the length is chosen on a tenth of the graph's own.
    """
    if length and length > 1 and not weighted.is_affordable(graph, length):
        raise LimitError(
            f"this graph has too many paths of length {length} to count; "
            "try a lower --length, or --method drum"
        )
    rng, trial = np.random.default_rng(effort.seed), graph
    valid = valid[np.isin(valid[:, 1], relations)]
    if not length and len(valid) < _FEWEST_TO_CHOOSE_ON:
        trial, valid = _without_a_tenth(graph, relations, rng)
    mrr: dict[int, float] = {}
    with effort.reserving(_CALIBRATION_SHARE):
        if length or len(valid) < _FEWEST_TO_CHOOSE_ON:
            trial, length = graph, length or USUAL_LENGTH
            fits = _by_length(graph, relations, sorted({1, length}), effort).popitem()[1]
        else:
            lengths = [n for n in _LENGTHS if n == 1 or weighted.is_affordable(graph, n)]
            tried = _by_length(trial, relations, lengths, effort)
            asked = rng.permutation(valid)[:_MOST_TO_CHOOSE_ON]
            earned = {}
            for n, fits in tried.items():
                scorer = _uncalibrated(trial, "weighted", fits).scores
                earned[n] = 1 / filtered_ranks(trial, scorer, asked, valid)
            mrr, length = {n: float(each.mean()) for n, each in earned.items()}, _shortest(earned)
            fits = tried[length]
            if trial is not graph:
                with effort.interruptible():
                    fits = {**fits, **_fitted(graph, relations, length, effort)}
    return _calibrated(graph, "weighted", fits, effort), mrr


def _shortest(reciprocal_ranks: Mapping[int, Floats]) -> int:
    """Longer rules must gain more than chance would give them."""
    best = max(reciprocal_ranks.values(), key=np.mean)
    gains = {length: best - ranks for length, ranks in reciprocal_ranks.items()}
    return min(
        length
        for length, gain in gains.items()
        if gain.mean() <= max(_LEAST_GAIN, 2 * gain.std() / len(gain) ** 0.5)
    )


def _by_length(
    graph: Graph, relations: Sequence[int], lengths: Iterable[int], effort: Effort
) -> dict[int, Fits]:
    """From length 1 up. A relation that runs out of time keeps its shorter rules."""
    fits = _fitted(graph, relations, 1, effort)
    tried = {1: fits}
    with effort.interruptible():
        for length in lengths:
            if length > 1 and (longer := _fitted(graph, relations, length, effort)):
                fits = tried[length] = {**fits, **longer}
    return tried


def _fitted(graph: Graph, relations: Sequence[int], length: int, effort: Effort) -> Fits:
    tasks = {r: partial(weighted.fit, graph, r, length, effort) for r in relations}
    found = _each(tasks, effort, f"rules of length {length}")
    return {relation: fit for relation, fit in found.items() if fit}


def _without_a_tenth(
    graph: Graph, relations: Sequence[int], rng: np.random.Generator
) -> tuple[Graph, Indices]:
    own = (rng.permutation(np.flatnonzero(graph.facts[:, 1] == r)) for r in relations)
    held_out = np.concatenate([facts[: len(facts) // 10] for facts in own])
    return replace(graph, facts=np.delete(graph.facts, held_out, axis=0)), graph.facts[held_out]


def _uncalibrated(graph: Graph, method: str, fits: Fits) -> Predictor:
    heads = {r: Head(rules, graph.is_irreflexive(r)) for r, (rules, _) in fits.items()}
    return Predictor(graph, method, heads)


def _calibrated(graph: Graph, method: str, fits: Fits, effort: Effort) -> Predictor:
    model = _uncalibrated(graph, method, fits)
    tasks = {r: partial(model.calibrated, r, own, effort.seed) for r, (_, own) in fits.items()}
    return replace(model, heads=_each(tasks, effort, "calibrating"))


def _each(
    tasks: Mapping[int, Callable[[], Result]],
    effort: Effort,
    state: str,
    part: int = 0,
    parts: int = 1,
) -> dict[int, Result]:
    results = effort.run_parallel(
        tasks.values(), lambda done: effort.report((part + done / len(tasks)) / parts, state)
    )
    return dict(zip(tasks, results, strict=True))
