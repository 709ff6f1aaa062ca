"""Finds brackets from the rules of grammars, where samples of their strings mislead.

An integer program picks symbols that open and close, so that each recursive rule matches its own
brackets and as many recursive calls as possible stand between two.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .brackets import Brackets
from .grammar import Grammar

_MOST_ITEMS, _MOST_NODES = 3_000, 200  # in the grammars, and in the solver's search


class _Constraint(NamedTuple):
    """Holds bounds on a weighted sum of variables, each named by its kind and its owner."""

    weights: dict[tuple[str, Hashable], int]
    low: float
    high: float


def brackets_of_rules(grammars: Sequence[Grammar]) -> Brackets:
    """Return a guess at brackets that all the grammars can be written with."""
    if sum(len(b) + 1 for g in grammars for bodies in g.rules for b in bodies) > _MOST_ITEMS:
        return Brackets()
    from scipy.optimize import Bounds, LinearConstraint, milp
    from scipy.sparse import dok_array

    constraints = [c for side, grammar in enumerate(grammars) for c in _constraints(grammar, side)]
    names = list(dict.fromkeys(name for each in constraints for name in each.weights))
    column, matrix = (
        {n: at for at, n in enumerate(names)},
        dok_array((len(constraints), len(names))),
    )
    for row, constraint in enumerate(constraints):
        for name, weight in constraint.weights.items():
            matrix[row, column[name]] = weight
    kinds = np.array([kind for kind, _ in names])
    is_depth = kinds == "depth"
    found = milp(
        np.where(kinds == "enclosed", -len(grammars[0].alphabet), ~is_depth),
        integrality=1,
        bounds=Bounds(np.where(is_depth, -np.inf, 0), np.where(is_depth, np.inf, 1)),
        constraints=LinearConstraint(
            matrix.tocsr(), *zip(*(c[1:] for c in constraints), strict=True)
        ),
        options={"node_limit": _MOST_NODES},
    )
    chosen = set() if found.x is None else {names[at] for at in np.flatnonzero(found.x > 0.5)}
    symbols = range(len(grammars[0].alphabet))
    return Brackets(
        *(frozenset(s for s in symbols if (k, s) in chosen) for k in ("opens", "closes"))
    )


def _constraints(grammar: Grammar, side: int) -> Iterator[_Constraint]:
    """Yield constraints on which symbols open and close, and on the depth that each rule adds."""
    groups = {rule: group for group in grammar.call_groups for rule in group}
    for rule, bodies in enumerate(grammar.rules):
        cycle = {~other for other in groups.get(rule, ())}
        is_matched = rule == 0 or any(item in cycle for body in bodies for item in body)
        if is_matched:
            yield _Constraint({("depth", (side, rule)): 1}, 0, 0)
        for body in bodies:
            depth: Counter[tuple[str, Hashable]] = Counter()
            for at, item in enumerate(body):
                if item in cycle:
                    yield _Constraint({**depth, ("enclosed", (side, body, at)): -1}, 0, np.inf)
                depth.update(
                    {("opens", item): 1, ("closes", item): -1}
                    if item >= 0
                    else {("depth", (side, ~item)): 1}
                )
                if is_matched:
                    yield _Constraint(dict(depth), 0, np.inf)
            depth["depth", (side, rule)] -= 1
            yield _Constraint(dict(depth), 0, 0)
