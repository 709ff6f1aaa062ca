"""Rewrites Datalog rules in the few forms that the prover of containment knows.

What remains are atoms, negated atoms without `_`, and comparisons of two arguments. Each operation
of arithmetic, each call and each aggregate becomes an atom of a predicate about which nothing is
assumed. So what is proved holds whatever they compute, and rounding cannot make it false.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from .clauses import Clause
from .premises import Aggregate, Atom, Comparison, Premise, atoms_of
from .terms import (
    Argument,
    Arithmetic,
    Call,
    Expression,
    Substitution,
    Variable,
    value_of,
    variables_among,
)

_A, _B, _C = map(Variable, "ABC")


class Horn(NamedTuple):
    """Holds a rule in which the positive `atoms` bind every variable."""

    head: Atom
    atoms: tuple[Atom, ...]
    negated: tuple[Atom, ...] = ()
    tests: tuple[Comparison, ...] = ()


COMMUTATIVITY = [Horn(Atom(name, (_A, _B, _C)), (Atom(name, (_B, _A, _C)),)) for name in "+*"]


def renamed(clause: Clause, name_of: Callable[[str], str]) -> Clause:
    """Return a rule with other predicates, and without its weight and origin."""

    def rename(atom: Atom) -> Atom:
        return Atom(name_of(atom.predicate), atom.arguments, atom.negated)

    def in_premise(premise: Premise) -> Premise:
        if isinstance(premise, Aggregate):
            body = tuple(rename(each) if isinstance(each, Atom) else each for each in premise.body)
            return Aggregate(premise.result, premise.function, premise.terms, body, premise.shared)
        return rename(premise) if isinstance(premise, Atom) else premise

    return Clause(rename(clause.head), tuple(map(in_premise, clause.body)))


def canonical(clause: Clause) -> tuple[Premise, ...]:
    """Return a value that two rules share only if they differ just in names and order."""
    body = sorted(
        clause.body, key=lambda premise: [a.predicate for a in atoms_of([premise])] or ["~"]
    )
    numbered = _numbered([clause.head, *body])
    return tuple(part.given(numbered) for part in (clause.head, *body))


def _numbered(parts: Sequence[Premise], first: Sequence[Variable] = ()) -> Substitution:
    variables = variables_among([*first, *(each for part in parts for each in part.arguments)])
    return {v: Variable(f"_#{n}" if v.is_anonymous else f"V{n}") for n, v in enumerate(variables)}


def as_horn(clause: Clause) -> Iterator[Horn]:
    """Yield a rule in the simple form, and then a definition for each negated atom with a `_`."""
    atoms: list[Atom] = []
    negated: list[Atom] = []
    tests: list[Comparison] = []
    helpers: list[Horn] = []
    fresh = (Variable(f"#{number}") for number in count())

    def flat(expression: Expression) -> Argument:
        if isinstance(expression, Call):
            operands = tuple(map(flat, expression.operands))
            name = f"{expression.function}/{len(operands)}"
            atoms.append(Atom(name, (*operands, result := next(fresh))))
            return result
        if not isinstance(expression, Arithmetic):
            return expression
        total = flat(expression.first)
        for operator, operand in expression.steps:
            atoms.append(Atom(operator, (total, flat(operand), total := next(fresh))))
        return total

    for premise in clause.body:
        if isinstance(premise, Comparison):
            tests.append(Comparison(flat(premise.left), premise.relation, flat(premise.right)))
        elif isinstance(premise, Aggregate):
            atoms.append(_aggregate_atom(premise))
        elif not premise.negated:
            atoms.append(premise)
        elif any(variable.is_anonymous for variable in premise.variables):
            some, definition = _projection(Atom(premise.predicate, premise.arguments))
            negated.append(some)
            helpers.append(definition)
        else:
            negated.append(Atom(premise.predicate, premise.arguments))
    yield _without_equalities(Horn(clause.head, tuple(atoms), tuple(negated), tuple(tests)))
    yield from helpers


def _aggregate_atom(aggregate: Aggregate) -> Atom:
    """Return an atom whose predicate is named after all that the aggregate's value depends on."""
    inner = Aggregate(0, aggregate.function, aggregate.terms, aggregate.body, aggregate.shared)
    name = repr(inner.given(_numbered([inner], inner.shared)))
    return Atom(name, (*aggregate.shared, aggregate.result))


def _projection(atom: Atom) -> tuple[Atom, Horn]:
    """Return the atom for "with some values in the place of each `_`", and its definition."""
    general = tuple(Variable(f"V{at}") for at in range(len(atom.arguments)))
    kept = [
        at
        for at, a in enumerate(atom.arguments)
        if not (isinstance(a, Variable) and a.is_anonymous)
    ]
    name = f"some {kept} {atom.predicate}"
    definition = Horn(
        Atom(name, tuple(general[at] for at in kept)), (Atom(atom.predicate, general),)
    )
    return Atom(name, tuple(atom.arguments[at] for at in kept)), definition


def _without_equalities(rule: Horn) -> Horn:
    """Replace each variable that `=` ties to another argument by that argument."""
    values: dict[Variable, Argument] = {}
    kept = []
    for test in rule.tests:
        one, other = (value_of(argument, values) for argument in test.arguments)
        one, other = (one, other) if isinstance(one, Variable) else (other, one)
        if test.relation == "=" and isinstance(one, Variable):
            values = {v: other if a == one else a for v, a in values.items()} | {one: other}
        else:
            kept.append(test)
    return Horn(
        rule.head.given(values),
        tuple(atom.given(values) for atom in rule.atoms),
        tuple(atom.given(values) for atom in rule.negated),
        tuple(test.given(values) for test in kept),
    )
