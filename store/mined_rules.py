"""Reads the files of rules that the miners AnyBURL and AMIE write."""

import re
from collections.abc import Iterator
from itertools import combinations

from ..core.errors import RulesError, errors_in
from ..logic.dates import spell_date
from .clauses import Clause, Origin
from .premises import Atom, Comparison, Premise
from .program import Program
from .terms import Argument, Variable, name_as_constant

ENTITY = "entity"
_ANYBURL = re.compile(
    r"^\d+\t\d+\t(?P<weight>[\d.,Ee-]+)\t *(?P<head>[^\t\n]+\)) <=(?P<body>.*)", re.M
)
_ANYBURL_ATOM = re.compile(r"([^(]+)\((.+)\)")
_AMIE = re.compile(
    r"^(?P<body>[^\t\n]*\?[a-z]\w*\s[^\t\n]*|)=> +(?P<head>\S+ +\S+ +\S+) *\t(?P<figures>.*)", re.M
)
_AMIE_COLUMNS = ["Head Coverage", "Std Confidence", "PCA Confidence"]


def is_mined(text: str) -> bool:
    """Tell whether any line of a text is a rule as AnyBURL or AMIE write it."""
    return bool(("<=" in text and _ANYBURL.search(text)) or ("=> " in text and _AMIE.search(text)))


def parse_mined(text: str, source: str) -> Program:
    """Return the rules. A weight is AnyBURL's confidence or AMIE's PCA confidence."""
    clauses = []
    is_anyburl, columns = bool(_ANYBURL.search(text)), _AMIE_COLUMNS
    with errors_in(source):
        for number, line in enumerate(text.split("\n"), 1):
            try:
                if line.startswith("Rule\t"):
                    columns = [name.strip() for name in line.split("\t")[1:]]
                elif is_anyburl and line.strip():
                    clauses.append(_anyburl_rule(line.strip(), source, number))
                elif "=>" in line:  # AMIE's other lines are its log
                    clauses.append(_amie_rule(line, columns, source, number))
            except (ValueError, IndexError):
                miner = "AnyBURL" if is_anyburl else "AMIE"
                raise RulesError(
                    f"this is not a rule of {miner}: {line[:80]!r}", line=number
                ) from None
        return Program((*clauses, *_entity_rules(clauses)))


def _anyburl_rule(line: str, source: str, number: int) -> Clause:
    """Read a rule. In AnyBURL no two of its terms stand for the same entity."""
    if not (found := _ANYBURL.fullmatch(line)):
        raise ValueError(line)
    texts = [found["head"], *filter(None, re.split(r"(?<=\)), ", found["body"].strip()))]
    head, *body = map(_anyburl_atom, texts)
    terms = dict.fromkeys(term for atom in (head, *body) for term in atom.arguments)
    pairs = (pair for pair in combinations(terms, 2) if any(isinstance(t, Variable) for t in pair))
    premises: list[Premise] = [*(body or [Atom(ENTITY, head.variables[:1])])]
    premises += [Comparison(one, "!=", other) for one, other in pairs]
    return Clause(
        head, tuple(premises), _number(found["weight"]), Origin(method="anyburl"), source, number
    )


def _anyburl_atom(text: str) -> Atom:
    if not (found := _ANYBURL_ATOM.fullmatch(text)):
        raise ValueError(text)
    inside = found[2]
    # A name may hold a comma, so the split is next to the variable.
    names = inside.split(",", 1) if re.match("[A-Z],", inside) else inside.rsplit(",", 1)
    first, second = (Variable(n) if re.fullmatch("[A-Z]", n) else _constant(n) for n in names)
    if "me_myself_i" in names:
        first = second = first if isinstance(first, Variable) else second
    return Atom(found[1], (first, second))


def _amie_rule(line: str, columns: list[str], source: str, number: int) -> Clause:
    if not (found := _AMIE.fullmatch(line)):
        raise ValueError(line)
    words = [*found["head"].split(), *found["body"].split()]
    terms = [
        Variable(w[1:].upper()) if re.fullmatch(r"\?[a-z]\w*", w) else _constant(w) for w in words
    ]
    head, *body = (
        Atom(r, (s, o)) for s, r, o in zip(terms[::3], words[1::3], terms[2::3], strict=True)
    )
    weight = _number(found["figures"].split("\t")[columns.index("PCA Confidence")])
    premises = tuple(body) or (Atom(ENTITY, head.variables[:1]),)
    return Clause(head, premises, weight, Origin(method="amie"), source, number)


def _entity_rules(clauses: list[Clause]) -> Iterator[Clause]:
    """Define `entity` by the relations that the rules name, if a rule without a body needs it."""
    atoms = [atom for clause in clauses for atom in (clause.head, *clause.atoms)]
    if any(len(atom.arguments) == 1 for atom in atoms):
        ends = Variable("X"), Variable("_#1")
        for name in sorted({atom.predicate for atom in atoms if len(atom.arguments) == 2}):
            yield from (
                Clause(Atom(ENTITY, ends[:1]), (Atom(name, way),)) for way in (ends, ends[::-1])
            )


def _constant(name: str) -> Argument:
    return name_as_constant(spell_date(name))


def _number(text: str) -> float:
    """Read a number, which Java writes with a comma in some countries."""
    return float(text.replace(",", "."))
