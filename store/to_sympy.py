"""Translates Datalog definitions to sympy formulas. An atom is the Boolean symbol of its text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from operator import add, mod, mul, sub, truediv

import sympy

from ..core.errors import RulesError
from .clauses import Clause
from .premises import Aggregate, Atom, Comparison, Premise, bound_variables
from .strata import is_recursive
from .terms import Argument, Arithmetic, Call, Expression, Variable

_OPERATIONS = {"+": add, "-": sub, "*": mul, "/": truediv, "mod": mod}


def to_sympy(clauses: Sequence[Clause], facts: Iterable[Atom]) -> dict[sympy.Symbol, sympy.Basic]:
    """Return each head with its formula. `facts` are the stored facts of those predicates.

    Heads have the variables X1, X2, ... Those of a body alone, Y1, Y2, ..., mean "for some". A
    recursive chain rule stands for one application of itself.
    """
    if is_recursive(clauses) and not all(map(_is_chain, clauses)):
        raise RulesError("a formula cannot hold recursion; only chain rules may be recursive here")
    bodies = defaultdict(list)
    for clause in (*clauses, *map(Clause, facts)):
        formal = tuple(Variable(f"X{at + 1}") for at in range(len(clause.head.arguments)))
        names: dict[Variable, Argument] = {}
        equalities: list[Premise] = []
        for own, shared in zip(clause.head.arguments, formal, strict=True):
            if isinstance(own, Variable) and own not in names:
                names[own] = shared
            else:
                value = names[own] if isinstance(own, Variable) else own
                equalities.append(Comparison(shared, "=", value))
        numbers = count(1)
        bound = bound_variables(clause.body)
        for variable in (v for part in (*clause.positives, *clause.body) for v in part.variables):
            if variable in bound and variable not in names:
                names[variable] = Variable(f"Y{next(numbers)}")
        body = [*equalities, *(premise.given(names) for premise in clause.body)]
        bodies[str(Atom(clause.head.predicate, formal))].append(sympy.And(*map(_formula, body)))
    return {sympy.Symbol(head): sympy.Or(*some) for head, some in bodies.items()}


def _is_chain(clause: Clause) -> bool:
    """Tell whether a rule has only positive atoms of at most two arguments."""
    return all(
        len(atom.arguments) <= 2 and not atom.negated for atom in (clause.head, *clause.atoms)
    )


def _formula(premise: Premise) -> sympy.Basic:
    if isinstance(premise, Atom):
        symbol = sympy.Symbol(str(Atom(premise.predicate, premise.arguments)))
        return ~symbol if premise.negated else symbol
    if isinstance(premise, Aggregate):
        raise RulesError(f"a formula cannot hold the aggregate {premise}")
    if any(isinstance(argument, str) for argument in premise.arguments):
        return sympy.Symbol(str(premise))
    relation = "==" if premise.relation == "=" else premise.relation
    return sympy.Rel(_total(premise.left), _total(premise.right), relation)


def _total(expression: Expression) -> sympy.Basic:
    if isinstance(expression, Variable):
        return sympy.Symbol(expression.name)
    if isinstance(expression, Call):
        raise RulesError(f"a formula cannot hold the function in {expression}")
    if not isinstance(expression, Arithmetic):
        return sympy.Number(expression)
    total = _total(expression.first)
    for name, operand in expression.steps:
        if name not in _OPERATIONS:
            raise RulesError(f"a formula cannot hold the {name} of whole numbers in {expression}")
        total = _OPERATIONS[name](total, _total(operand))
    return total
