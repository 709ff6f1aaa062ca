"""Learns a link predictor, with the relations spread over the cores."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, TypeVar

import numpy as np

from ...core.arrays import Array, Integers
from ...core.effort import Effort
from ...core.errors import LimitError, warn
from ...core.figures import counted
from ...neural.chains.graph import UNKNOWN, Graph, Triple
from ...neural.chains.neural_lp_drum import Architecture
from ...neural.chains.training import ROUNDS, Trainer
from ..ranking import filtered_ranks, is_clear_gain
from . import weighted
from .constants import NO_CONSTANT_RULES, ConstantRules
from .predictor import Predictor, RelationModel
from .repeats import NO_REPEATS, Repeats
from .unroll import Unrolled

Result = TypeVar("Result")
Fits = Mapping[int, tuple[Unrolled | weighted.Weighted, Array, Repeats]]
"""Each relation's rules, some facts' scores with their own edges hidden, and its best factors."""
Extra = Literal["constants", "repeats"]
Extras = Collection[Extra]
"""What a model has beside its chains."""

USUAL_LENGTH = 2
_LENGTHS = (1, 2, 3)
_LEAST_GAIN = 0.002  # of MRR, for longer rules to be worth reading
_EXTRAS: tuple[tuple[Extra, float], ...] = (
    ("repeats", 0.01),  # which no written rule can hold, and so must gain more
    ("constants", _LEAST_GAIN),
)
_FEWEST_TO_CHOOSE_ON, _MOST_TO_CHOOSE_ON = 5, 5_000
_CALIBRATION_SHARE = 0.1  # of the time limit


def validation_facts(graph: Graph, training: Iterable[Triple], valid: Iterable[Triple]) -> Integers:
    """Return the usable facts of `valid` as numbers, and warn about the others.

    A fact that the graph holds could be answered by its own edge, and so validates nothing.
    """
    distinct = set(valid)
    fresh = distinct.difference(training)
    if repeated := len(distinct) - len(fresh):
        warn(f"left out {counted(repeated, 'fact')} of --valid that the graph holds too")
    numbered = graph.numbered(sorted(fresh))
    usable: Integers = numbered[(numbered != UNKNOWN).all(axis=1)]
    if fresh and not len(usable):
        warn("every fact of --valid has a name that the graph lacks")
    return usable


def learn_attention(
    graph: Graph,
    relations: Sequence[int],
    valid: Integers,
    architecture: Architecture,
    effort: Effort,
) -> Predictor:
    """Train Neural-LP or DRUM for these relations.

    All relations take each round together, so a time limit leaves none of them untrained.
    """
    trainers = {r: Trainer(graph, r, architecture, valid, effort.seed) for r in relations}
    with effort.off_the_clock():
        trainers[relations[0]].leave_one_out_scores()
    with effort.interruptible(), effort.reserving(_CALIBRATION_SHARE):
        for number in range(ROUNDS):
            active = [r for r in relations if not trainers[r].has_stopped_early]
            if effort.must_stop():
                break
            tasks = {r: partial(trainers[r].round, effort) for r in active}
            trainers |= _run_each(tasks, effort, f"round {number + 1} of {ROUNDS}", number, ROUNDS)
    fits = {
        r: (Unrolled(trainer.best), trainer.leave_one_out_scores(), NO_REPEATS)
        for r, trainer in trainers.items()
    }
    return _calibrated(graph, architecture.method, fits, effort)


def learn_weighted(
    graph: Graph, relations: Sequence[int], valid: Integers, length: int | None, effort: Effort
) -> tuple[Predictor, dict[int, float]]:
    """Fit weighted rules, and return the model with the MRR of each length that was tried.

    Without a `length`, it is chosen on the validation facts, or else on a tenth of the graph's own.
    """
    if length and length > 1 and not weighted.is_affordable(graph, length):
        raise LimitError(
            f"this graph has too many paths of length {length} to count; "
            "try a lower --length, or --method drum"
        )
    rng, trial = np.random.default_rng(effort.seed), graph
    valid = valid[np.isin(valid[:, 1], relations)]
    if not length and len(valid) < _FEWEST_TO_CHOOSE_ON:
        trial, valid = _hold_out_a_tenth(graph, relations, rng)
    mrr: dict[int, float] = {}
    extras: Extras = ()
    with effort.reserving(_CALIBRATION_SHARE):
        if length or len(valid) < _FEWEST_TO_CHOOSE_ON:
            trial, length = graph, length or USUAL_LENGTH
            fits = _fit_lengths(graph, relations, sorted({1, length}), effort).popitem()[1]
        else:
            lengths = [n for n in _LENGTHS if n == 1 or weighted.is_affordable(graph, n)]
            tried = _fit_lengths(trial, relations, lengths, effort)
            asked = rng.permutation(valid)[:_MOST_TO_CHOOSE_ON]
            ranked = partial(_reciprocal_ranks, trial, asked, valid)
            reciprocal_ranks = {n: ranked(fits) for n, fits in tried.items()}
            longer = _LENGTHS[-1] + 1  # which is dear, and so is tried only after a clear gain
            has_gained = _shortest_good_length(reciprocal_ranks) == _LENGTHS[-1]
            if has_gained and weighted.is_affordable(trial, longer):
                with effort.interruptible():
                    fits = {**tried[longer - 1], **_fit_length(trial, relations, longer, effort)}
                    if not effort.must_stop():
                        tried[longer], reciprocal_ranks[longer] = fits, ranked(fits)
            mrr = {n: float(each.mean()) for n, each in reciprocal_ranks.items()}
            length = _shortest_good_length(reciprocal_ranks)
            fits = tried[length]
            extras = _useful_extras(partial(ranked, fits), reciprocal_ranks[length], effort)
            if trial is not graph:
                with effort.interruptible():
                    fits = {**fits, **_fit_length(graph, relations, length, effort)}
    if effort.stop_reason != "finished":
        mrr = {}  # some relations kept shorter rules, so no figure is that of its length
    return _calibrated(graph, "weighted", fits, effort, extras), mrr


def _reciprocal_ranks(
    graph: Graph, asked: Integers, valid: Integers, fits: Fits, extras: Extras = ()
) -> Array:
    scorer = _uncalibrated(graph, "weighted", fits, extras).scores
    return 1 / filtered_ranks(graph, scorer, asked, valid)


def _useful_extras(ranked: Callable[[Extras], Array], plain: Array, effort: Effort) -> Extras:
    """Return each of the extras that raises the MRR by more than chance explains."""
    extras: Extras = ()
    for extra, least_gain in _EXTRAS:
        if not effort.must_stop():
            effort.report(0, f"trying {extra}")
            if is_clear_gain((better := ranked([*extras, extra])) - plain, least_gain):
                extras, plain = [*extras, extra], better
    return extras


def _shortest_good_length(reciprocal_ranks: Mapping[int, Array]) -> int:
    """Return the shortest length whose MRR is below the best by no more than chance explains."""
    best = max(reciprocal_ranks.values(), key=np.mean)
    return min(
        n for n, own in reciprocal_ranks.items() if not is_clear_gain(best - own, _LEAST_GAIN)
    )


def _fit_lengths(
    graph: Graph, relations: Sequence[int], lengths: Iterable[int], effort: Effort
) -> dict[int, Fits]:
    """Fit rules of each length, from 1 up. A relation that runs out of time keeps shorter rules."""
    fits = _fit_length(graph, relations, 1, effort)
    tried = {1: fits}
    with effort.interruptible():
        for length in lengths:
            if length > 1 and (longer := _fit_length(graph, relations, length, effort)):
                fits = tried[length] = {**fits, **longer}
    return tried


def _fit_length(graph: Graph, relations: Sequence[int], length: int, effort: Effort) -> Fits:
    """Fit rules of one length, leaving out the relations that run out of time."""
    tasks = {r: partial(weighted.fit, graph, r, length, effort) for r in relations}
    found = _run_each(tasks, effort, f"rules of length {length}")
    return {relation: fit for relation, fit in found.items() if fit}


def _hold_out_a_tenth(
    graph: Graph, relations: Sequence[int], rng: np.random.Generator
) -> tuple[Graph, Integers]:
    """Return the graph without a tenth of each relation's facts, and those facts."""
    own = (rng.permutation(np.flatnonzero(graph.facts[:, 1] == r)) for r in relations)
    held_out = np.concatenate([facts[: len(facts) // 10] for facts in own])
    return replace(graph, facts=np.delete(graph.facts, held_out, axis=0)), graph.facts[held_out]


def _uncalibrated(graph: Graph, method: str, fits: Fits, extras: Extras = ()) -> Predictor:
    learned = {
        r: RelationModel(
            rules,
            graph.is_irreflexive(r),
            constants=ConstantRules.mined(graph, r) if "constants" in extras else NO_CONSTANT_RULES,
            repeats=repeats if "repeats" in extras else NO_REPEATS,
        )
        for r, (rules, _, repeats) in fits.items()
    }
    return Predictor(graph, method, learned)


def _calibrated(
    graph: Graph, method: str, fits: Fits, effort: Effort, extras: Extras = ()
) -> Predictor:
    """Return the predictor of these fits, with each relation's scores calibrated."""
    model = _uncalibrated(graph, method, fits, extras)
    tasks = {r: partial(model.calibrated, r, own, effort.seed) for r, (_, own, _) in fits.items()}
    return replace(model, learned=_run_each(tasks, effort, "calibrating"))


def _run_each(
    tasks: Mapping[int, Callable[[], Result]],
    effort: Effort,
    state: str,
    part: int = 0,
    parts: int = 1,
) -> dict[int, Result]:
    """Run one task for each relation in parallel, reporting progress as `part` of `parts`."""
    results = effort.run_parallel(
        tasks.values(), lambda done: effort.report((part + done / len(tasks)) / parts, state)
    )
    return dict(zip(tasks, results, strict=True))
