"""Unifies atoms."""

from .premises import Atom
from .terms import Argument, Variable


def unifier(first: Atom, second: Atom) -> dict[Variable, Argument] | None:
    """Return the most general substitution that makes two atoms equal, or None if none does.

    The atoms must share no variable.
    """
    if first.predicate != second.predicate:
        return None
    values: dict[Variable, Argument] = {}

    def resolved(argument: Argument) -> Argument:
        while isinstance(argument, Variable) and argument in values:
            argument = values[argument]
        return argument

    for pair in zip(first.arguments, second.arguments, strict=True):
        one, other = map(resolved, pair)
        if one == other:
            continue
        if isinstance(one, Variable):
            values[one] = other
        elif isinstance(other, Variable):
            values[other] = one
        else:
            return None
    return {variable: resolved(variable) for variable in values}
