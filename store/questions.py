"""Parses what a user asks of a program, and checks that it fits."""

import re

from ..core.errors import OptionError, RulesError, errors_in, suggestion
from ..logic.spelling import quote
from .parser import parse_atom, parse_query
from .premises import Atom, Premise, atoms_of
from .program import Program
from .terms import is_verbatim


def as_query(text: str, program: Program) -> tuple[Premise, ...]:
    """Parse the argument of `--query`, and raise RulesError unless its atoms fit the program."""
    with errors_in("--query"):
        query = parse_query(_as_spelled_in(program, text))
        for atom in atoms_of(query):
            _require_fit(atom, program)
    return query


def as_fact(text: str, program: Program) -> Atom:
    """Parse the argument of `--why`, which must be an atom of the program without variables."""
    with errors_in("--why"):
        _require_fit(fact := parse_atom(_as_spelled_in(program, text)), program)
    if fact.variables:
        raise OptionError(f"--why takes a fact, and {fact} holds a variable; try --query")
    return fact


def _as_spelled_in(program: Program, text: str) -> str:
    """Quote names such as `graph.edge`, and mark the dates that the program spells just so."""

    def marked(found: re.Match[str]) -> str:
        is_held = is_verbatim(found[1]) and found[1] in program.verbatim_texts
        return f'r"{found[1]}"' if is_held else found[0]

    def quoted(found: re.Match[str]) -> str:
        is_bare = found[1] in program.arities and not found[1].startswith('"')
        return quote(found[1]) if is_bare else found[0]

    text = re.sub(r'("(?:[^"\\]|\\.)*"|\b\w+(?:\.\w+)+(?=\s*\())', quoted, text)
    return re.sub(r'r?"((?:[^"\\]|\\.)*)"', marked, text)


def _require_fit(atom: Atom, program: Program) -> None:
    if (arity := program.arities.get(atom.predicate)) is None:
        hint = suggestion(atom.predicate, program.arities)
        raise RulesError(f"there is no predicate {atom.predicate!r}{hint}")
    if arity != len(atom.arguments):
        raise RulesError(f"{atom.predicate!r} has arity {arity}, not {len(atom.arguments)}")
