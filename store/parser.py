"""Parses Datalog text into programs, queries and atoms."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

import lark

from ..core import limits
from ..core.errors import RulesError, errors_in
from ..logic.syntax import grammar, parse_tree, pointing_at
from .builder import ClauseBuilder, Tree, subtrees, tokens_of
from .bulk_facts import split_off_facts
from .clauses import Clause, Origin, hash_comment
from .premises import Atom, Premise, is_positive
from .program import NEWEST_VERSION, Facts, Program
from .terms import Variable

_HEADER = re.compile(r"\s*% rulescope datalog (\d{1,9})\b")
_HASH = re.compile(r"^% rules_hash \w+", re.MULTILINE)
TERMINALS = {
    "FUNCTION": "an aggregate",
    "INFIX": "an operator",
    "NUMBER": "a number",
    "ORIGIN": "a name",
    "RELATION": "a comparison",
    "SIGN": "a sign",
    "STRING": "quoted text",
    "SYMBOL": "a name",
    "TEST": "a name",
    "TIMES": "an operator",
    "VARIABLE": "a variable",
    "_POWER": "an operator",
}


def parse_program(
    text: str, source: str | None = None, *, bulk: bool = True, version: int = NEWEST_VERSION
) -> Program:
    """Parse a program. `source` names it in messages. `version` holds unless a header gives one.

    Without `bulk`, plain facts go through the grammar too, which gives the same program slowly.
    """
    with errors_in(source):
        version = int(header[1]) if (header := _HEADER.match(text)) else version
        if not 1 <= version <= NEWEST_VERSION:
            raise RulesError(f"this Datalog has format version {version}; upgrade rulescope")
        facts, text = split_off_facts(text, source) if bulk else ([], text)
        require_short(text)
        clauses, arities = [], {each.predicate: (len(each.columns), each.line) for each in facts}
        for tree in subtrees(_parsed(text, "program")):
            parts = {str(part.data): part for part in subtrees(tree)}
            marks = {mark.type: mark for mark in tree.children if isinstance(mark, lark.Token)}
            body = subtrees(parts["body"]) if "body" in parts else []
            with pointing_at(tree, text):
                builder = ClauseBuilder(tree, text, arities, version)
                clause = builder.clause(parts.get("atom"), body, source)
                if "NUMBER" in marks:
                    clause = replace(clause, confidence=float(marks["NUMBER"]))
                if "ORIGIN" in marks:
                    clause = replace(clause, origin=Origin.from_json(marks["ORIGIN"][2:]))
            clauses.append(clause)
        program = program_from(clauses, facts)
    if (stated := _HASH.findall(text)) and stated != hash_comment(program.clauses):
        # The rules were edited, so the fidelity was measured on others.
        unmeasured = (replace(c, origin=replace(c.origin, fidelity=None)) for c in clauses)
        return program_from(unmeasured, facts)
    return program


def require_short(text: str) -> None:
    """Raise RulesError if the text is too long to go through a grammar."""
    if len(text) - text.count("\n") - text.count(" ") > limits.PROGRAM_CHARACTERS:
        raise RulesError(f"the rules pass the limit of {limits.PROGRAM_CHARACTERS:,} characters")


def program_from(clauses: Iterable[Clause], facts: Iterable[Facts]) -> Program:
    """Return a program in which each clause that is only a fact stands among the facts."""
    rules, tables = [], list(facts)
    for clause in clauses:
        if clause.body or clause.confidence is not None or clause.origin != Origin():
            rules.append(clause)
        else:
            columns = [[each] for each in clause.head.arguments if not isinstance(each, Variable)]
            tables.append(Facts(clause.head.predicate, columns, clause.source, clause.line))
    return Program(tuple(rules), tuple(tables))


def parse_query(text: str, arities: Mapping[str, int] | None = None) -> tuple[Premise, ...]:
    """Parse the body of a rule, with or without `?-` before it and a full stop after it."""
    (tree,) = subtrees(_parsed(text, "query"))
    builder = ClauseBuilder(tree, text, {name: (n, None) for name, n in (arities or {}).items()})
    with pointing_at(tree, text):
        rule = builder.clause(None, subtrees(tree), None)
    # The variables that the builder made up for arithmetic are no part of an answer.
    written = set(map(str, tokens_of(tree)))
    made_up = (v for v in rule.variables if not v.is_anonymous and v.name not in written)
    hidden = {variable: Variable(f"_#{variable.name}") for variable in made_up}
    return tuple(premise.given(hidden) for premise in rule.body)


def parse_atom(text: str) -> Atom:
    """Parse a query that is one atom."""
    first, *others = parse_query(text)
    if others or not is_positive(first):
        raise RulesError(f"expected one atom, found {text.strip()[:60]!r}")
    return first


def _parsed(text: str, start: str) -> Tree:
    return parse_tree(grammar("datalog.lark", start, beside=__file__), text, TERMINALS, start)
