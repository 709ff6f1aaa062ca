"""The step that refits a weighted sum, and may add, swap or drop one of its terms.

The fit is Gauss-Newton on the squared error of a sigmoid. Like a count of errors, and unlike the
logistic loss, that ignores rows far on the wrong side. Terms are chosen by stepwise regression with
the sweep operator (Goodnight 1979).
"""

import numpy as np
import numpy.typing as npt

from ...core.compiled import kernel, reordering_kernel
from ..bitsets import WORD, Bits
from .basics import ONE, accepts, assign, below, overlap, popcount
from .literals import random_atom
from .state import (
    CLAUSE,
    MOST_ITEMS,
    SUM,
    Clause,
    Clauses,
    Heat,
    Problem,
    Scores,
    clause_rows,
    sum_scores,
)

Gram = npt.NDArray[np.float64]
Rows = npt.NDArray[np.int64]

_CANDIDATES = 12
_NEAR = 4.0  # rows with a larger score have next to no weight in the fit
_ROW_SHARE = 4
_RIDGE = 0.003
_LITERAL_WEIGHT = 2.0
_REFITS = 2


@kernel
def revise_sum(
    problem: Problem,
    slot: Clauses,
    holds: Bits,
    gain: Bits,
    loss: Bits,
    heat: Heat,
    rng: np.random.Generator,
) -> None:
    """Try a sum in place of the clause `slot[0]`, and keep `holds`, its rows, up to date."""
    saved = np.empty(1, CLAUSE)
    saved[0] = clause = slot[0]
    if clause.size == 0 or (clause.need != SUM and rng.random() < 0.5):
        adds, drops = max(2, clause.size) + below(2, rng), 0
        clause.size, clause.need, clause.bias = 0, SUM, 0.0
    else:
        adds, drops = below(2, rng), below(2, rng)
        _as_sum(clause)
        _soften(clause, 0.6 + 0.8 * rng.random())
    for _ in range(_REFITS):
        _refit(problem, clause, gain, loss, adds, drops, rng)
        adds = drops = 0
    rows = clause_rows(problem, clause)
    won = overlap(rows, gain) - overlap(rows, loss) - overlap(holds, gain) + overlap(holds, loss)
    worsening = heat.price * (clause.size - saved[0].size) - won
    if clause.size and accepts(worsening, heat.temperature, rng):
        assign(holds, rows)
        _as_literal(clause)
    else:
        slot[0] = saved[0]


@kernel
def _as_sum(clause: Clause) -> None:
    """Rewrite m-of-n as the sum that holds on the same rows."""
    if clause.need == SUM:
        return
    clause.bias = _LITERAL_WEIGHT * (0.5 - clause.need)
    for item in range(clause.size):
        negated = clause.items[item] & 1
        clause.items[item] >>= 1
        clause.weights[item] = -_LITERAL_WEIGHT if negated else _LITERAL_WEIGHT
        clause.bias += _LITERAL_WEIGHT * negated
    clause.need = SUM


@kernel
def _as_literal(clause: Clause) -> None:
    """Rewrite a sum of one test as that test, so that the cheaper steps can work on it."""
    holds_without = clause.bias > 0
    holds_with = np.float32(clause.bias) + clause.weights[0] > 0
    if clause.size == 1 and clause.items[0] >= 0 and holds_with != holds_without:
        clause.need, clause.items[0] = 1, 2 * clause.items[0] + holds_without


@kernel
def _soften(clause: Clause, factor: float) -> None:
    """Scaling keeps the boundary, and changes how many rows count as near it."""
    clause.bias *= factor
    for item in range(clause.size):
        clause.weights[item] *= factor


@kernel
def _refit(
    problem: Problem,
    clause: Clause,
    gain: Bits,
    loss: Bits,
    adds: int,
    drops: int,
    rng: np.random.Generator,
) -> None:
    """One Gauss-Newton step. Variable 0 is the bias, then come terms, candidates and the aim."""
    sources = np.empty(1 + clause.size + (_CANDIDATES if adds else 0), np.int64)
    for variable in range(1, len(sources)):
        if variable <= clause.size:
            sources[variable] = clause.items[variable - 1]
        elif rng.random() * (len(problem.group_starts) - 1) < 0.7 * len(problem.columns):
            sources[variable] = ~below(len(problem.columns), rng)
        else:
            sources[variable] = random_atom(problem, rng)
    scores = sum_scores(problem, clause)
    gram = _gram(_design(problem, sources, scores, _near_rows(scores, gain, loss, rng), gain))
    chosen = np.empty(len(sources), np.int64)
    for variable in range(len(sources)):
        chosen[variable] = 0
    for variable in range(1 + clause.size):
        _toggle(gram, chosen, variable)
    size = clause.size
    for change in range(adds + drops):
        dropping = change >= adds
        if size > 1 if dropping else size < MOST_ITEMS:
            variable = _best_change(problem, gram, sources, chosen, dropping)
            if variable > 0:
                _toggle(gram, chosen, variable)
                size += -1 if dropping else 1
    clause.size, clause.bias = 0, gram[0, len(sources)]
    for variable in range(1, len(sources)):
        if chosen[variable]:
            clause.items[clause.size] = sources[variable]
            clause.weights[clause.size] = gram[variable, len(sources)]
            clause.size += 1


@kernel
def _near_rows(scores: Scores, gain: Bits, loss: Bits, rng: np.random.Generator) -> Rows:
    """Rows that care and lie near the boundary, from a random start, up to a share of all."""
    rows = np.empty(len(scores) // _ROW_SHARE + WORD, np.int64)
    count, start = 0, below(len(gain), rng)
    for offset in range(len(gain)):
        word = (start + offset) % len(gain)
        bits = gain[word] | loss[word]
        while bits:
            rows[count] = row = word * WORD + popcount((bits - ONE) & ~bits)
            count += abs(scores[row]) < _NEAR
            bits &= bits - ONE
        if count + WORD > len(rows):
            break
    return rows[:count]


@kernel
def _design(problem: Problem, sources: Rows, scores: Scores, rows: Rows, gain: Bits) -> Scores:
    """The least-squares problem of one step, a variable to a line."""
    design = np.empty((len(sources) + 1, len(rows)), np.float32)
    slopes, aims = design[0], design[len(sources)]
    for at in range(len(rows)):
        score = scores[rows[at]]
        chance = 1 / (1 + np.exp(-score))
        slopes[at] = chance * (1 - chance)
        aims[at] = slopes[at] * score + _bit(gain, rows[at]) - chance
    for variable in range(1, len(sources)):
        line = design[variable]
        if sources[variable] < 0:
            column = problem.columns[~sources[variable]]
            for at in range(len(rows)):
                value = column[rows[at]]
                line[at] = slopes[at] * value if value == value else 0
        else:
            atom = problem.atoms[sources[variable]]
            for at in range(len(rows)):
                line[at] = slopes[at] * _bit(atom, rows[at])
    return design


@kernel
def _bit(bits: Bits, row: int) -> np.float32:
    return np.float32(np.int32(bits[row >> 6] >> np.uint64(row & 63) & ONE))


@reordering_kernel
def _gram(design: Scores) -> Gram:
    gram = np.empty((len(design), len(design)), np.float64)
    for first in range(len(design)):
        for second in range(first + 1):
            left, right, total = design[first], design[second], np.float32(0)
            for at in range(len(left)):
                total += left[at] * right[at]
            gram[first, second] = gram[second, first] = total
        gram[first, first] = gram[first, first] * (1 + 1e-5) + _RIDGE
    return gram


@kernel
def _best_change(problem: Problem, gram: Gram, sources: Rows, chosen: Rows, dropping: bool) -> int:
    """The term that explains least, or the candidate that would explain most. 0 if none."""
    best, best_worth = 0, -np.inf
    for variable in range(1, len(chosen)):
        if chosen[variable] == dropping:
            # The diagonal is negative for chosen variables, which turns the order round.
            worth = gram[variable, len(chosen)] ** 2 / gram[variable, variable]
            if worth > best_worth and (dropping or _is_new(problem, sources, chosen, variable)):
                best, best_worth = variable, worth
    return best


@kernel
def _is_new(problem: Problem, sources: Rows, chosen: Rows, variable: int) -> bool:
    """A number appears in a sum once, as itself or in a threshold, and so does a category."""
    subject = _subject(problem, sources[variable])
    for other in range(1, len(chosen)):
        if chosen[other] and _subject(problem, sources[other]) == subject:
            return False
    return True


@kernel
def _subject(problem: Problem, source: int) -> int:
    if source < 0:
        return int(problem.column_groups[~source])
    return int(problem.group_of[source] if problem.is_threshold[source] else -2 - source)


@kernel
def _toggle(gram: Gram, chosen: Rows, pivot: int) -> None:
    """Sweep a variable in or out. The last column then holds the weights of the chosen ones."""
    scale = 1 / gram[pivot, pivot]
    for row in range(len(gram)):
        if row != pivot:
            factor = gram[row, pivot] * scale
            for column in range(len(gram)):
                if column != pivot:
                    gram[row, column] -= factor * gram[pivot, column]
    for other in range(len(gram)):
        gram[other, pivot] *= -scale if chosen[pivot] else scale
        gram[pivot, other] = gram[other, pivot]
    gram[pivot, pivot] = -scale
    chosen[pivot] = 1 - chosen[pivot]
