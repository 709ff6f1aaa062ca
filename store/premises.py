"""Defines what the body of a Datalog rule is made of, and which variables each part binds."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, TypeGuard

from ..logic.conditions import Relation
from .terms import (
    Argument,
    Computation,
    Expression,
    Substitution,
    Variable,
    arguments_of,
    computations_in,
    is_call,
    spell,
    substituted,
    value_of,
    variables_among,
)

Function = Literal["count", "sum", "mean", "min", "max"]
TESTS = ("#match", "#contains")
"""The functions that stand alone as a premise. They give 1 where it holds, and otherwise 0."""


@dataclass(frozen=True, slots=True)
class Atom:
    """Holds a predicate applied to arguments, such as `parent(ann, X)` or `not banned(X)`."""

    predicate: str
    arguments: tuple[Argument, ...] = ()
    negated: bool = False

    @property
    def variables(self) -> tuple[Variable, ...]:
        """Return the distinct variables, in order of appearance."""
        return variables_among(self.arguments)

    def given(self, values: Substitution) -> "Atom":
        """Return the atom with `values` substituted for its variables."""
        return Atom(
            self.predicate, tuple(value_of(a, values) for a in self.arguments), self.negated
        )

    def __str__(self) -> str:
        inside = f"({', '.join(map(spell, self.arguments))})" if self.arguments else ""
        negation = "not " if self.negated else ""
        return f"{negation}{spell(self.predicate)}{inside}"


@dataclass(frozen=True, slots=True)
class Comparison:
    """Holds a test such as `B - A > 25`, or an assignment such as `N = K * M`.

    Numbers come before all text. A side without a value, as in a division by 0, makes it false.
    `range` may be only the whole right side of `=`, which then holds for each of its values.
    """

    left: Expression
    relation: Relation
    right: Expression

    @property
    def arguments(self) -> tuple[Argument, ...]:
        """Return the variables and constants of both sides."""
        return (*arguments_of(self.left), *arguments_of(self.right))

    @property
    def variables(self) -> tuple[Variable, ...]:
        """Return the distinct variables, in order of appearance."""
        return variables_among(self.arguments)

    @property
    def is_plain(self) -> bool:
        """Tell whether each side is a single variable or constant."""
        return not isinstance(self.left, Computation) and not isinstance(self.right, Computation)

    @property
    def computations(self) -> tuple[Computation, ...]:
        """Return the sums, products and calls of both sides."""
        return (*computations_in(self.left), *computations_in(self.right))

    def assignment(self, bound: Collection[Variable]) -> tuple[Variable, Expression] | None:
        """Return the free variable that this sets and its value, if the `bound` ones give that."""
        for variable, value in ((self.left, self.right), (self.right, self.left)):
            is_free = isinstance(variable, Variable) and variable not in bound
            if is_free and self.relation == "=":
                assert isinstance(variable, Variable)
                if all(each in bound for each in variables_among(arguments_of(value))):
                    return variable, value
        return None

    def given(self, values: Substitution) -> "Comparison":
        """Return the comparison with `values` substituted for its variables."""
        left, right = substituted(self.left, values), substituted(self.right, values)
        return Comparison(left, self.relation, right)

    def __str__(self) -> str:
        if is_call(self.left, *TESTS):
            return str(self.left) if self.right else f"not {self.left}"
        return f"{spell(self.left)} {self.relation} {spell(self.right)}"


@dataclass(frozen=True, slots=True)
class Aggregate:
    """Holds a premise such as `N = #sum { Price, Part : has(Bike, Part, Price) }`.

    It ranges over the distinct tuples of `terms` that satisfy `body`, and takes the first of each.
    The `shared` variables get their values from the rest of the rule. All others are its own.
    """

    result: Argument
    function: Function
    terms: tuple[Argument, ...]
    body: tuple["Atom | Comparison", ...]
    shared: tuple[Variable, ...] = ()

    @property
    def inner_arguments(self) -> tuple[Argument, ...]:
        """Return the variables and constants between the braces."""
        return (*self.terms, *(each for premise in self.body for each in premise.arguments))

    @property
    def arguments(self) -> tuple[Argument, ...]:
        return (self.result, *self.inner_arguments)

    @property
    def variables(self) -> tuple[Variable, ...]:
        """Return the variables that it has in common with the rest of the rule."""
        return variables_among((self.result, *self.shared))

    def given(self, values: Substitution) -> "Aggregate":
        """Return the aggregate with `values` substituted for its variables."""
        return Aggregate(
            value_of(self.result, values),
            self.function,
            tuple(value_of(term, values) for term in self.terms),
            tuple(premise.given(values) for premise in self.body),
            variables_among(value_of(variable, values) for variable in self.shared),
        )

    def __str__(self) -> str:
        terms, body = ", ".join(map(spell, self.terms)), ", ".join(map(str, self.body))
        return f"{spell(self.result)} = #{self.function} {{ {terms} : {body} }}"


Premise = Atom | Comparison | Aggregate


def is_positive(premise: Premise) -> TypeGuard[Atom]:
    """Tell whether a premise is an atom without negation."""
    return isinstance(premise, Atom) and not premise.negated


def atoms_of(premises: Iterable[Premise]) -> Iterator[Atom]:
    """Yield the atoms, negated or not, and those inside aggregates too."""
    for premise in premises:
        if isinstance(premise, Aggregate):
            yield from atoms_of(premise.body)
        elif isinstance(premise, Atom):
            yield premise


def comparisons_of(premises: Iterable[Premise]) -> Iterator[Comparison]:
    """Yield the tests and assignments, and those inside aggregates too."""
    for premise in premises:
        if isinstance(premise, Aggregate):
            yield from comparisons_of(premise.body)
        elif isinstance(premise, Comparison):
            yield premise


def uses(function: str, premises: Iterable[Premise]) -> bool:
    """Tell whether any of the premises calls a function."""
    return any(is_call(c, function) for test in comparisons_of(premises) for c in test.computations)


def matched_variables(premises: Iterable[Premise]) -> set[Variable]:
    """Return the variables that get their values from facts: those of the positive atoms."""
    return {variable for atom in filter(is_positive, premises) for variable in atom.variables}


def computed_variable(premise: Premise, bound: Collection[Variable]) -> Variable | None:
    """Return the free variable that an assignment or an aggregate sets, given the `bound` ones."""
    if isinstance(premise, Comparison):
        return assignment[0] if (assignment := premise.assignment(bound)) else None
    if isinstance(premise, Aggregate) and all(each in bound for each in premise.shared):
        result = premise.result
        return result if isinstance(result, Variable) and result not in bound else None
    return None


def bound_variables(premises: Collection[Premise], given: Iterable[Variable] = ()) -> set[Variable]:
    """Return the `given` variables, and those that atoms, assignments and aggregates bind."""
    bound, before = matched_variables(premises).union(given), -1
    computing = [premise for premise in premises if not isinstance(premise, Atom)]
    while len(bound) > before:
        before = len(bound)
        for premise in computing:
            if variable := computed_variable(premise, bound):
                bound.add(variable)
    return bound


def unsafe_variable(
    outputs: Iterable[Argument], body: Collection[Premise], given: Iterable[Variable] = ()
) -> Variable | None:
    """Return a variable of the outputs or the body that nothing binds, or None if there is none.

    It prefers one that is the cause: in `Y = Z + 1`, that is Z.
    """
    bound, unsafe = bound_variables(body, given), []
    for premise in body:
        if isinstance(premise, Aggregate):
            inside = unsafe_variable(premise.terms, premise.body, premise.shared)
            unsafe += [inside] if inside else []
        is_negated = isinstance(premise, Atom) and premise.negated
        unsafe += [
            variable
            for variable in reversed(premise.variables)
            if variable not in bound and not (is_negated and variable.is_anonymous)
        ]
    return next(iter([*unsafe, *(v for v in variables_among(outputs) if v not in bound)]), None)


def makes_constants(body: Collection[Premise]) -> bool:
    """Tell whether a body has an aggregate or an assignment, and so may give new constants."""
    if any(isinstance(premise, Aggregate) for premise in body):
        return True
    return len(bound_variables(body)) > len(matched_variables(body))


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
