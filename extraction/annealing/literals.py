"""The step that adds, replaces or drops one literal of an m-of-n clause.

With the rest of the list fixed, only some rows care whether the clause holds: `gain` are those
that it would put right and `loss` those that it would put wrong. So a candidate costs one pass over
a bitset, and many compete in each step (a heat bath).
"""

import numpy as np

from ...core.compiled import kernel
from ..bitsets import Bits
from .basics import below, new_bits, overlap, popcount
from .state import MOST_ITEMS, Clause, Heat, Problem, count_ladder, remove_item

_RANDOM_CANDIDATES = 32
_NEARBY_CANDIDATES = 10
_NEVER, _ALWAYS = -1, -2  # stand-ins for a literal, which both amount to dropping it


@kernel
def revise_literal(
    problem: Problem,
    clause: Clause,
    item: int,
    gain: Bits,
    loss: Bits,
    heat: Heat,
    rng: np.random.Generator,
) -> None:
    """Draw the literal at `item` anew. An `item` of `clause.size` is an extra one."""
    is_extra = item == clause.size
    if is_extra and item == MOST_ITEMS:
        return
    need = clause.need if clause.size else 1
    if is_extra and clause.size:
        need += below(2, rng)
    elif clause.size > 1 and rng.random() < 0.1:
        need = min(max(need + 2 * below(2, rng) - 1, 1), clause.size)
    # The literal decides just where the others are one short.
    ladder = count_ladder(problem.atoms, clause, item, need)
    enough, nearly = ladder[need], ladder[need - 1]
    decided, harmed = new_bits(len(gain)), new_bits(len(gain))
    for word in range(len(gain)):
        one_short = nearly[word] & ~enough[word]
        harmed[word] = one_short & loss[word]
        decided[word] = harmed[word] | (one_short & gain[word])
    current = -1 if is_extra else clause.items[item] >> 1
    if not is_extra:
        remove_item(clause, item)
    clause.need = need
    literal = _draw(problem, clause, current, decided, harmed, heat, rng)
    if literal >= 0:
        clause.items[clause.size] = literal
        clause.size += 1
    elif literal == _ALWAYS:
        clause.need -= 1
        clause.size = clause.size if clause.need else 0


@kernel
def clashes(problem: Problem, clause: Clause, literal: int) -> bool:
    """Whether the clause has a literal that implies this one or follows from it.

    Such pairs act as weights. They would win a little fidelity, and lose the reader.
    """
    atom = literal >> 1
    for item in range(clause.size):
        other = clause.items[item]
        if problem.group_of[other >> 1] == problem.group_of[atom]:
            same_sign = other & 1 == literal & 1
            if other >> 1 == atom or same_sign == problem.is_threshold[atom]:
                return True
    return False


@kernel
def _draw(
    problem: Problem,
    clause: Clause,
    current: int,
    decided: Bits,
    harmed: Bits,
    heat: Heat,
    rng: np.random.Generator,
) -> int:
    """A literal to add, the likelier the more rows it wins. `current` is its old atom, or -1."""
    relative = current
    if current < 0 and clause.size:
        relative = clause.items[below(clause.size, rng)] >> 1
    losses = overlap(harmed, harmed)
    if_always = overlap(decided, decided) - 2 * losses
    best, best_worth = _ALWAYS, if_always + heat.temperature * _gumbel(rng)
    worth = heat.temperature * _gumbel(rng)
    if clause.need <= clause.size and worth > best_worth:
        best, best_worth = _NEVER, worth
    for candidate in range(-_NEARBY_CANDIDATES if relative >= 0 else 0, _RANDOM_CANDIDATES + 1):
        if candidate == 0 and current >= 0:
            atom = current
        elif candidate < 0:
            atom = _nearby_atom(problem, relative, rng)
        else:
            atom = random_atom(problem, rng)
        won = _matches(problem.atoms[atom], harmed, decided) - losses
        literal = 2 * atom if 2 * won >= if_always else 2 * atom + 1
        worth = max(won, if_always - won) - heat.price
        if worth > best_worth - 8 * heat.temperature:  # else the noise cannot save it
            worth += heat.temperature * _gumbel(rng)
            if worth > best_worth and not clashes(problem, clause, literal):
                best, best_worth = literal, worth
    return best


@kernel
def _matches(atom: Bits, harmed: Bits, decided: Bits) -> int:
    """The decided rows that come out right if the clause holds just where the atom does."""
    total = 0
    for word in range(len(atom)):
        total += popcount((atom[word] ^ harmed[word]) & decided[word])
    return total


@kernel
def random_atom(problem: Problem, rng: np.random.Generator) -> int:
    """Every feature is as likely, however many tests it has."""
    draw = rng.random() * (len(problem.group_starts) - 1)
    start, end = problem.group_starts[int(draw)], problem.group_starts[int(draw) + 1]
    return int(start + (draw - int(draw)) * (end - start))


@kernel
def _nearby_atom(problem: Problem, atom: int, rng: np.random.Generator) -> int:
    group = problem.group_of[atom]
    start = problem.group_starts[group]
    size = problem.group_starts[group + 1] - start
    draw = 2 * rng.random() - 1
    step = int(draw * draw * draw * size / 3) + (1 if draw > 0 else -1)
    return int(start + (atom - start + step) % size)


@kernel
def _gumbel(rng: np.random.Generator) -> float:
    """The largest of several values, each with this noise added, is a draw from their softmax."""
    return float(-np.log(-np.log(rng.random())))
