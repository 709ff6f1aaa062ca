"""Splits a rule with several recursive premises, so that a part of its join is computed once.

In `p(Y, W) :- load(Y, X), p(X, Z), p(Z, W).`, each new `p(Z, W)` meets every `p(X, Z)`, though few
of those have a `load`. A supplementary relation holds the join of the first two atoms instead
(Beeri and Ramakrishnan 1991).
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import product

from .clauses import Clause
from .premises import Atom, makes_constants

_PREFIX = "#supplementary"


def with_supplementary_rules(stratum: Sequence[Clause]) -> list[Clause]:
    """Return rules that derive the same facts as a stratum, and facts of new predicates besides."""
    if any(makes_constants(clause.body) for clause in stratum):
        return list(stratum)  # their rounds are counted, to catch a rule that counts without end
    recursive = {clause.head.predicate for clause in stratum}
    rules = []
    for at, clause in enumerate(stratum):
        rules += _split(clause, recursive, f"{_PREFIX} {at}")
    return rules


def _split(clause: Clause, recursive: Collection[str], name: str) -> list[Clause]:
    """Move a recursive atom and its neighbour into a rule for `name`, if that adds no column."""
    growing = [atom for atom in clause.positives if atom.predicate in recursive]
    complete = [atom for atom in clause.positives if atom.predicate not in recursive]
    for pair in product(complete, growing) if len(growing) > 1 else ():
        first, second = (atom.variables for atom in pair)
        rest = [premise for premise in clause.body if premise not in pair]
        needed = {variable for part in (clause.head, *rest) for variable in part.variables}
        kept = tuple(variable for variable in dict.fromkeys(first + second) if variable in needed)
        if set(first) & set(second) and len(kept) <= len(second):
            joined = Atom(name, kept)
            return [Clause(joined, pair), replace(clause, body=(joined, *rest))]
    return [clause]
