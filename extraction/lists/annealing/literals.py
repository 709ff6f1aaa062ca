"""Adds, replaces or drops one literal of an m-of-n clause.

With the rest of the list fixed, the clause decides the class of only some rows: `gain` are those
that it would make correct by holding, and `loss` those that it would make wrong. So a candidate
costs one pass over a bitset, and many compete in each step (heat-bath sampling).
"""

import math

import numpy as np

from ....core.arrays import Integers
from ....core.compiled import inner_kernel
from ...bitsets import Bits
from .evaluate import count_literals
from .primitives import count_common, popcount, random_below
from .state import (
    AT_LEAST,
    CLAUSE_GAIN,
    CLAUSE_LOSS,
    DECIDED,
    HARMED,
    MOST_ITEMS,
    ClauseRecord,
    Controls,
    Problem,
    remove_item,
)

_RANDOM_CANDIDATES = 32
_NEARBY_CANDIDATES = 10
_LARGEST_NOISE = 8  # in temperatures; Gumbel noise is above it once in 3,000 draws
_NO_ATOM = -1
_FALSE, _TRUE = -1, -2  # constants in the place of a literal, which both amount to dropping it


@inner_kernel
def revise_literal(
    problem: Problem,
    clause: ClauseRecord,
    item: int,
    controls: Controls,
    rng: np.random.Generator,
    scratch: Bits,
) -> None:
    """Draw the literal at `item` again, or an extra one if `item` is `clause.size`.

    The scratch lines CLAUSE_GAIN and CLAUSE_LOSS hold the clause's gain and loss.
    """
    is_extra = item == clause.size
    if is_extra and item == MOST_ITEMS:
        return
    required = clause.required if clause.size else 1
    if is_extra and clause.size:
        required += random_below(2, rng)
    elif clause.size > 1 and rng.random() < 0.1:
        required = max(min(required + 2 * random_below(2, rng) - 1, clause.size), 1)
    if not problem.allows_m_of_n and 1 < required < clause.size + is_extra:
        return
    # The literal decides exactly the rows where the other literals are one short.
    count_literals(problem.atoms, clause, item, required, scratch)
    enough, nearly = scratch[AT_LEAST + required], scratch[AT_LEAST + required - 1]
    gain, loss = scratch[CLAUSE_GAIN], scratch[CLAUSE_LOSS]
    decided, harmed = scratch[DECIDED], scratch[HARMED]
    for word in range(len(gain)):
        one_short = nearly[word] & ~enough[word]
        harmed[word] = one_short & loss[word]
        decided[word] = harmed[word] | (one_short & gain[word])
    old_atom = _NO_ATOM
    if not is_extra:
        old_atom = clause.items[item] >> 1
        remove_item(clause, item)
    clause.required = required
    literal = _draw_literal(problem, clause, old_atom, decided, harmed, controls, rng)
    if literal >= 0:
        clause.items[clause.size] = literal
        clause.size += 1
    elif literal == _TRUE:
        clause.required -= 1
        if not clause.required:
            clause.size = 0


@inner_kernel
def has_related_literal(problem: Problem, clause: ClauseRecord, literal: int) -> bool:
    """Return whether the clause has this atom, or a literal that implies or follows from this one.

    Such pairs act as weights. They would gain a little fidelity, but are hard to read.
    """
    atom = literal >> 1
    for item in range(clause.size):
        other = clause.items[item]
        if problem.group_of[other >> 1] == problem.group_of[atom]:
            same_sign = other & 1 == literal & 1
            if other >> 1 == atom or same_sign == problem.is_threshold[atom]:
                return True
    return False


@inner_kernel
def _draw_literal(
    problem: Problem,
    clause: ClauseRecord,
    old_atom: int,
    decided: Bits,
    harmed: Bits,
    controls: Controls,
    rng: np.random.Generator,
) -> int:
    """Draw a literal to add, or _TRUE or _FALSE, by the softmax of the rows that each gains.

    `decided` are the rows whose correctness the literal decides, and `harmed` those of them that it
    makes wrong by holding. Candidates are the old atom, atoms near one in use, and random ones.
    """
    temperature, penalty = controls
    centre = old_atom
    if old_atom == _NO_ATOM and clause.size:
        centre = clause.items[random_below(clause.size, rng)] >> 1
    losses = count_common(harmed, harmed)
    gain_if_true = count_common(decided, decided) - 2 * losses
    best, best_score = _TRUE, gain_if_true + temperature * _gumbel_noise(rng)
    score = temperature * _gumbel_noise(rng)
    if clause.required <= clause.size and score > best_score:
        best, best_score = _FALSE, score
    for candidate in range(-_NEARBY_CANDIDATES if centre >= 0 else 0, _RANDOM_CANDIDATES + 1):
        if candidate == 0 and old_atom != _NO_ATOM:
            atom = old_atom
        elif candidate < 0:
            atom = _nearby_atom(problem.group_starts, problem.group_of[centre], centre, rng)
        else:
            atom = random_atom(problem.group_starts, rng)
        gain = float(_count_correct(problem.atoms[atom], harmed, decided) - losses)
        literal, negated_gain = 2 * atom, gain_if_true - gain - penalty * problem.has_gaps[atom]
        if negated_gain > gain:
            literal, gain = literal + 1, negated_gain
        score = gain - penalty
        if score > best_score - _LARGEST_NOISE * temperature:
            score += temperature * _gumbel_noise(rng)
            if score > best_score and not has_related_literal(problem, clause, literal):
                best, best_score = literal, score
    return best


@inner_kernel
def _count_correct(atom: Bits, harmed: Bits, decided: Bits) -> int:
    """Count the decided rows that are correct if the clause holds exactly where the atom does."""
    total = 0
    for word in range(len(atom)):
        total += popcount((atom[word] ^ harmed[word]) & decided[word])
    return total


@inner_kernel
def random_atom(group_starts: Integers, rng: np.random.Generator) -> int:
    """Draw an atom so that every group is equally likely, however many atoms it has."""
    draw = rng.random() * (len(group_starts) - 1)
    group = int(draw)
    start, end = group_starts[group], group_starts[group + 1]
    return int(start + (draw - group) * (end - start))


@inner_kernel
def _nearby_atom(group_starts: Integers, group: int, atom: int, rng: np.random.Generator) -> int:
    """Draw an atom from the group of `atom`, most often one of the next thresholds."""
    start: int = group_starts[group]
    size: int = group_starts[group + 1] - start
    draw = 2 * rng.random() - 1
    step = int(draw * draw * draw * size / 3) + (1 if draw > 0 else -1)
    return start + (atom - start + step) % size


@inner_kernel
def _gumbel_noise(rng: np.random.Generator) -> float:
    """Draw Gumbel noise. The largest of several scores with it added is a draw by their softmax."""
    return -math.log(-math.log(rng.random()))
