"""Refits a weighted sum, and may add, swap or drop one of its terms.

The fit is Gauss-Newton on the squared error of a sigmoid. Like a count of errors, and unlike the
logistic loss, that ignores rows far on the wrong side. Terms are chosen by stepwise regression with
the sweep operator (Goodnight 1979).
"""

import numpy as np

from ....core.arrays import Array, Integers
from ....core.compiled import allocating_inner_kernel, inner_kernel
from ...bitsets import WORD, Bits
from .evaluate import find_sum_rows, find_sum_scores
from .literals import random_atom
from .primitives import copy_bits, count_common, metropolis_accepts, random_below
from .regression import fill_design, fill_gram, find_near_rows, sweep
from .state import (
    CLAUSE_GAIN,
    CLAUSE_LOSS,
    CLAUSE_ROWS,
    MOST_ITEMS,
    SUM,
    ClauseRecord,
    Controls,
    Problem,
    SumSettings,
    copy_clause,
)

_CANDIDATES = 12
_ROW_SHARE = 4  # a fit uses at most about one in this many rows
_LITERAL_WEIGHT = 2.0
_REFITS = 2


@inner_kernel
def revise_sum(
    problem: Problem,
    sums: SumSettings,
    clause: ClauseRecord,
    holds: Bits,
    controls: Controls,
    rng: np.random.Generator,
    scratch: Bits,
) -> None:
    """Try a sum in the place of the clause, and keep `holds`, the rows that pass it, up to date.

    The scratch lines CLAUSE_GAIN and CLAUSE_LOSS hold the clause's gain and loss.
    """
    gain, loss, rows = scratch[CLAUSE_GAIN], scratch[CLAUSE_LOSS], scratch[CLAUSE_ROWS]
    backup = sums.backup[0]
    copy_clause(backup, clause)
    if clause.size == 0 or (clause.required != SUM and rng.random() < 0.5):
        adds, drops = max(2, clause.size) + random_below(2, rng), 0
        clause.size, clause.required, clause.bias = 0, SUM, 0.0
    else:
        adds, drops = random_below(2, rng), random_below(2, rng)
        _rewrite_as_sum(clause)
        _rescale(clause, 0.6 + 0.8 * rng.random())
    for _ in range(_REFITS):
        _refit(problem, sums, clause, gain, loss, adds, drops, rng)
        adds = drops = 0
    find_sum_rows(problem.atoms, sums.columns, clause, rows)
    old_gain = count_common(holds, gain) - count_common(holds, loss)
    new_gain = count_common(rows, gain) - count_common(rows, loss)
    worsening = controls.penalty * (clause.size - backup.size) - (new_gain - old_gain)
    if clause.size and metropolis_accepts(worsening, controls.temperature, rng):
        copy_bits(holds, rows)
        _rewrite_as_literal(clause)
    else:
        copy_clause(clause, backup)


@inner_kernel
def _rewrite_as_sum(clause: ClauseRecord) -> None:
    """Rewrite m-of-n as the sum that holds on the same rows."""
    if clause.required == SUM:
        return
    clause.bias = _LITERAL_WEIGHT * (0.5 - clause.required)
    for item in range(clause.size):
        negated = clause.items[item] & 1
        clause.items[item] >>= 1
        clause.weights[item] = -_LITERAL_WEIGHT if negated else _LITERAL_WEIGHT
        if negated:
            clause.bias += _LITERAL_WEIGHT
    clause.required = SUM


@inner_kernel
def _rewrite_as_literal(clause: ClauseRecord) -> None:
    """Rewrite a sum of one test as that test, so that the cheaper steps can work on it."""
    holds_without = clause.bias > 0
    holds_with = np.float32(clause.bias) + clause.weights[0] > 0
    if clause.size == 1 and clause.items[0] >= 0 and holds_with != holds_without:
        clause.required = 1
        clause.items[0] = 2 * clause.items[0] + (1 if holds_without else 0)


@inner_kernel
def _rescale(clause: ClauseRecord, factor: float) -> None:
    """Multiply a sum by a factor, which keeps its boundary but changes how many rows are near."""
    clause.bias *= factor
    for item in range(clause.size):
        clause.weights[item] *= factor


@allocating_inner_kernel
def _refit(
    problem: Problem,
    sums: SumSettings,
    clause: ClauseRecord,
    gain: Bits,
    loss: Bits,
    adds: int,
    drops: int,
    rng: np.random.Generator,
) -> None:
    """Take one Gauss-Newton step, in which up to `adds` terms join the sum and `drops` leave it.

    Variable 0 is the bias. Then come the terms, the candidates and, last, the regression's target.
    """
    variables = 1 + clause.size + (_CANDIDATES if adds else 0)
    sources = np.empty(variables, np.int64)
    _draw_sources(problem.group_starts, len(sums.columns), clause, rng, sources)
    scores = np.empty(len(gain) * WORD, np.float32)
    find_sum_scores(problem.atoms, sums.columns, clause, scores)
    rows = np.empty(len(scores) // _ROW_SHARE + WORD, np.int64)
    count = find_near_rows(scores, gain, loss, rng, rows)
    design = np.empty((variables + 1, count), np.float32)
    fill_design(problem.atoms, sums.columns, sources, scores, rows, gain, design)
    gram = np.empty((variables + 1, variables + 1), np.float64)
    fill_gram(design, gram)
    chosen = np.empty(variables, np.int64)
    _select_terms(problem, sums.column_groups, clause, sources, adds, drops, gram, chosen)


@inner_kernel
def _draw_sources(
    group_starts: Integers,
    columns: int,
    clause: ClauseRecord,
    rng: np.random.Generator,
    sources: Integers,
) -> None:
    """Fill `sources`, from position 1 on, with the clause's items and then random candidates."""
    for variable in range(1, len(sources)):
        if variable <= clause.size:
            sources[variable] = clause.items[variable - 1]
        elif rng.random() * (len(group_starts) - 1) < 0.7 * columns:
            sources[variable] = ~random_below(columns, rng)
        else:
            sources[variable] = random_atom(group_starts, rng)


@inner_kernel
def _select_terms(
    problem: Problem,
    column_groups: Integers,
    clause: ClauseRecord,
    sources: Integers,
    adds: int,
    drops: int,
    gram: Array,
    chosen: Integers,
) -> None:
    """Run stepwise regression from the clause's terms, and write the fitted sum to the clause."""
    target, size = len(sources), clause.size
    for variable in range(target):
        chosen[variable] = 0
    for variable in range(1 + size):
        sweep(gram, chosen, variable)
    for change in range(adds + drops):
        dropping = change >= adds
        if size > 1 if dropping else size < MOST_ITEMS:
            variable = _best_change(problem, column_groups, gram, sources, chosen, dropping)
            if variable > 0:
                sweep(gram, chosen, variable)
                size += -1 if dropping else 1
    clause.size, clause.bias = 0, gram[0, target]
    for variable in range(1, target):
        if chosen[variable]:
            clause.items[clause.size] = sources[variable]
            clause.weights[clause.size] = gram[variable, target]
            clause.size += 1


@inner_kernel
def _best_change(
    problem: Problem,
    column_groups: Integers,
    gram: Array,
    sources: Integers,
    chosen: Integers,
    dropping: bool,
) -> int:
    """Return the term that explains least, or the candidate that would explain most, or 0."""
    best, best_score = 0, -np.inf
    for variable in range(1, len(chosen)):
        if chosen[variable] == dropping:
            # The diagonal is negative for chosen variables, which reverses the order.
            covariance = gram[variable, len(chosen)]
            score = covariance * covariance / gram[variable, variable]
            if score > best_score and (
                dropping or _is_unused(problem, column_groups, sources, chosen, variable)
            ):
                best, best_score = variable, score
    return best


@inner_kernel
def _is_unused(
    problem: Problem, column_groups: Integers, sources: Integers, chosen: Integers, variable: int
) -> bool:
    """Return whether no chosen term has the same subject, which may appear in a sum only once."""
    subject = _subject(problem, column_groups, sources[variable])
    for other in range(1, len(chosen)):
        if chosen[other] and _subject(problem, column_groups, sources[other]) == subject:
            return False
    return True


@inner_kernel
def _subject(problem: Problem, column_groups: Integers, source: int) -> int:
    """Return a key that a number shares with its thresholds. Any other atom has its own key."""
    subject: int = -2 - source
    if source < 0:
        subject = column_groups[~source]
    elif problem.is_threshold[source]:
        subject = problem.group_of[source]
    return subject
