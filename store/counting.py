"""Tells a rule that counts towards a bound from one that counts without end."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from ..core import limits
from .arithmetic import evaluate
from .clauses import Clause
from .joins import Joiner
from .premises import Comparison, is_positive
from .terms import Arithmetic


def nears_a_bound(joiner: Joiner, clauses: Sequence[Clause], last_round: int) -> bool:
    """Tell whether the two sides of some comparison have drawn closer in the latest rounds."""
    heads, span = {clause.head.predicate for clause in clauses}, limits.COUNTING_ROUNDS // 10
    for clause in clauses:
        tests = (p for p in clause.body if isinstance(p, Comparison) and p.relation != "=")
        for test in tests:
            for at, atom in enumerate(clause.body):
                if is_positive(atom) and atom.predicate in heads:
                    earlier, later = (
                        _widest_gap(joiner, clause, at, test, range(end - span, end))
                        for end in (last_round - span, last_round)
                    )
                    if 0 < later < earlier:
                        return True
    return False


def _widest_gap(joiner: Joiner, clause: Clause, at: int, test: Comparison, rounds: range) -> float:
    """Return how far apart the sides of a test get, on one premise's facts from some rounds."""
    atom = clause.body[at]
    assert is_positive(atom)
    newest = reversed(joiner.relations[atom.predicate].rounds)
    recent = takewhile(lambda each: each[0] >= rounds.start, newest)
    facts = [keys for number, keys in recent if number in rounds]
    difference, widest = Arithmetic(test.left, (("-", test.right),)), 0.0
    for found in joiner.solutions(clause.body, test.variables, (at, facts)):
        gaps = abs(evaluate(difference, found.columns, joiner.universe).numbers)
        widest = max(widest, np.max(gaps[gaps == gaps], initial=0))
    return widest
