"""Says which predicates of two programs are given as facts, and which are compared."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from .clauses import Clause
from .from_rules import DECLARED_CATEGORY, MAY_BE_MISSING
from .premises import Atom
from .program import Program
from .strata import strata


def without_input_files(program: Program) -> Program:
    """Return a Soufflé program without the facts that it read, which have no line of its text."""
    own = (f for f in program.facts if f.line is not None or f.predicate not in program.inputs)
    return replace(program, facts=tuple(own))


def read_by_others(clauses: Sequence[Clause]) -> set[str]:
    """Return the predicates that a rule for another predicate reads."""
    return {a.predicate for c in clauses for a in c.atoms if a.predicate != c.head.predicate}


def compared_predicates(first: Program, second: Program) -> list[str]:
    """Return all that is defined, stated or marked as output, but for helpers and inputs.

    A helper is defined by only one side, and read there from outside its own recursion.
    """
    both = first + second
    read = {*_read_from_above(first), *_read_from_above(second)}
    stated = _stated(both) - read_by_others(both.clauses) - {DECLARED_CATEGORY, MAY_BE_MISSING}
    marked = both.arities.keys() & both.outputs
    shared = first.defined & second.defined
    return sorted(shared | (both.defined - read) | stated | marked or both.arities)


def given_predicates(first: Program, second: Program) -> list[str]:
    """Return the predicates marked as input, and those that only facts can start off.

    Those have no rules, or only rules that need the predicate itself to hold first. Facts that
    one side states for a recursive predicate of its own are that predicate's base case.
    """
    both = first + second
    own = both.defined - (first.arities.keys() & second.arities.keys())
    rules = [c for c in both.clauses if any(c.atoms) or c.head.predicate in own]
    given = both.arities.keys() - {clause.head.predicate for clause in rules}
    started = own & _stated(both)
    for group in _recursive_groups(rules):
        given |= _never_started(group, started)
    return sorted(given | (both.arities.keys() & both.inputs))


def _stated(program: Program) -> set[str]:
    weighted = {clause.head.predicate for clause in program.clauses if not clause.body}
    return weighted | {facts.predicate for facts in program.facts if len(facts)}


def _read_from_above(program: Program) -> Iterator[str]:
    for stratum in strata(program.clauses):
        heads = {clause.head.predicate for clause in stratum}
        yield from (a.predicate for c in stratum for a in c.atoms if a.predicate not in heads)


def _recursive_groups(rules: Sequence[Clause]) -> list[list[Clause]]:
    """Return the rules with only their positive atoms, grouped by mutual recursion."""
    return strata(
        Clause(Atom(c.head.predicate), tuple(Atom(a.predicate) for a in c.positives)) for c in rules
    )


def _never_started(group: Sequence[Clause], started: frozenset[str]) -> set[str]:
    """Return the heads of a group that its rules cannot derive from the predicates outside it."""
    waiting = {clause.head.predicate for clause in group} - started
    while ready := waiting & {
        c.head.predicate for c in group if waiting.isdisjoint(a.predicate for a in c.atoms)
    }:
        waiting -= ready
    return waiting
