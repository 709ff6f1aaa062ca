"""Fits the names in mined and learned rules to the way that facts from an RDF file have them."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from ..files.paths import suffix_of
from ..files.rdf import RDF_SUFFIXES, value_of_term
from ..store.clauses import Clause
from ..store.premises import Atom
from ..store.program import Program
from ..store.terms import Argument, Variable


def with_iris_of(rules: Program, facts: Program) -> Program:
    """Return the rules with `urn:a` for `<urn:a>` and values for literals, if the facts are so.

    A file of triples that is no RDF keeps its brackets, and then the rules do too. Raises
    RulesError if mined rules and an RDF file share no relation, as when a miner shortens IRIs.
    """
    given = {each.predicate for each in facts.facts}
    bracketed = {name for name in rules.arities if _is_iri(name)}
    clauses = rules.clauses
    if given.isdisjoint(bracketed) and not given.isdisjoint(name[1:-1] for name in bracketed):
        clauses = tuple(_with_atoms(clause, _plain_atom) for clause in clauses)
    mined = [c for c in clauses if c.origin.method in ("amie", "anyburl") and c.body]
    graphs = [f for f in facts.facts if mined and suffix_of(f.source) in RDF_SUFFIXES]
    if graphs and given.isdisjoint(a.predicate for c in mined for a in c.atoms):
        raise mined[0].error(
            f"the rules name no relation of {graphs[0].source}, such as {graphs[0].predicate!r}; "
            "write their IRIs in full"
        )
    fit = tail_fitter(facts)
    clauses = tuple(c if c.confidence is None else _with_atoms(c, fit) for c in clauses)
    return rules if clauses == rules.clauses else replace(rules, clauses=clauses)


def tail_fitter(facts: Program) -> Callable[[Atom], Atom]:
    """Return a function that gives a triple's tail the type that it has among the facts.

    A graph has only names, so what is learned on it cannot tell 1.5 from "1.5", as RDF does.
    """

    @cache
    def tails(predicate: str) -> dict[str, Argument]:
        own = (f for f in facts.facts if f.predicate == predicate and len(f.columns) == 2)
        values = {v for f in own if suffix_of(f.source) in RDF_SUFFIXES for v in f.columns[1]}
        spellings = Counter(map(str, values))
        return {str(value): value for value in values if spellings[str(value)] == 1}

    def fitted(atom: Atom) -> Atom:
        if len(atom.arguments) != 2 or isinstance(tail := atom.arguments[1], Variable):
            return atom
        if not re.match(r"-?\d", str(tail)):
            return atom
        tail = tails(atom.predicate).get(str(tail), tail)
        return replace(atom, arguments=(atom.arguments[0], tail))

    return fitted


def _is_iri(name: str) -> bool:
    return len(name) > 2 and name[0] == "<" and name[-1] == ">"


def _with_atoms(clause: Clause, changed: Callable[[Atom], Atom]) -> Clause:
    head = changed(clause.head)
    body = tuple(changed(each) if isinstance(each, Atom) else each for each in clause.body)
    is_same = (head, body) == (clause.head, clause.body)
    return clause if is_same else replace(clause, head=head, body=body)


def _plain_atom(atom: Atom) -> Atom:
    if not _is_iri(atom.predicate):
        return atom
    arguments = (value_of_term(each) if isinstance(each, str) else each for each in atom.arguments)
    return Atom(atom.predicate[1:-1], tuple(arguments), atom.negated)
