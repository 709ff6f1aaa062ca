"""Tells a rule that counts towards a bound from one that counts without end."""

from collections.abc import Iterator, Sequence
from itertools import product, takewhile

import numpy as np

from ..core import limits
from .arithmetic import evaluate
from .clauses import Clause
from .joins import Joiner
from .premises import Comparison, is_positive
from .terms import Arithmetic, arguments_of, is_call, variables_among


def nears_a_bound(joiner: Joiner, clauses: Sequence[Clause], last_round: int) -> bool:
    """Tell whether a value has lately drawn closer to a bound, at a pace that can reach it."""
    heads, span = {clause.head.predicate for clause in clauses}, limits.COUNTING_ROUNDS // 10
    for clause in clauses:
        growing = (
            at for at, p in enumerate(clause.body) if is_positive(p) and p.predicate in heads
        )
        for at, gap in product(growing, _gaps(clause)):
            earlier, later = (
                _widest(joiner, clause, at, gap, range(end - span, end))
                for end in (last_round - span, last_round)
            )
            if 0 < later * span < (earlier - later) * limits.FACTS:
                return True
    return False


def _gaps(clause: Clause) -> Iterator[Arithmetic]:
    """Yield the distance to each thing that may be a bound: in a test, a range, a min or a max."""
    for test in (premise for premise in clause.body if isinstance(premise, Comparison)):
        pairs = [c.operands[:2] for c in test.computations if is_call(c, "min", "max")]
        pairs += [(test.left, test.right)] if test.relation != "=" else []
        pairs += [(test.left, test.right.operands[1])] if is_call(test.right, "range") else []
        yield from (Arithmetic(value, (("-", bound),)) for value, bound in pairs)


def _widest(joiner: Joiner, clause: Clause, at: int, gap: Arithmetic, rounds: range) -> float:
    """Return the greatest size of a gap, on one premise's facts from some rounds."""
    atom = clause.body[at]
    assert is_positive(atom)
    newest = reversed(joiner.relations[atom.predicate].rounds)
    recent = takewhile(lambda each: each[0] >= rounds.start, newest)
    facts, widest = [keys for number, keys in recent if number in rounds], 0.0
    for found in joiner.solutions(clause.body, variables_among(arguments_of(gap)), (at, facts)):
        sizes = abs(evaluate(gap, found.columns, joiner.universe).numbers)
        widest = max(widest, np.max(sizes[sizes == sizes], initial=0))
    return widest
