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
    r"^(?P<body>[^\t\n]*\?[a-z]\w*[\s,)][^\t\n]*?|)=> +(?P<head>[^\t\n]+)\t(?P<figures>.*)", re.M
)
_AMIE_HEAD_FIRST = re.compile(
    r"^(?P<head>[^\t\n]*\?[a-z][^\t\n]*\)) <=(?P<body>[^\t\n]*)\t(?P<figures>\d.*)", re.M
)
_AMIE_WORD = re.compile(r'"(?:[^"\\]|\\.)*"\S*|\S+')
_AMIE_VARIABLE = re.compile(r"\?[a-z]\w*")
_AMIE_COLUMNS = ["head coverage", "std confidence", "pca confidence"]
_AMIE_WEIGHTS = ("pca confidence", "standard confidence", "std confidence")


def is_mined(text: str) -> bool:
    """Tell whether any line of a text is a rule as AnyBURL or AMIE write it."""
    if "<=" in text and (_ANYBURL.search(text) or _AMIE_HEAD_FIRST.search(text)):
        return True
    return "=> " in text and bool(_AMIE.search(text))


def parse_mined(text: str, source: str) -> Program:
    """Return the rules. A weight is AnyBURL's confidence, or AMIE's PCA or only one."""
    clauses = []
    is_anyburl, columns = bool(_ANYBURL.search(text)), _AMIE_COLUMNS
    with errors_in(source):
        for number, line in enumerate(text.split("\n"), 1):
            try:
                if line.startswith("Rule\t"):
                    columns = [name.strip().lower() for name in line.split("\t")[1:]]
                elif is_anyburl and line.strip():
                    clauses.append(_anyburl_rule(line.strip(), source, number))
                elif "=>" in line or ") <=" in line:  # AMIE's other lines are its log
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
    if not (found := _AMIE.fullmatch(line) or _AMIE_HEAD_FIRST.fullmatch(line)):
        raise ValueError(line)
    is_datalog = bool(re.fullmatch(r"[^\s?]+\((\?\w+,.*|.*,\?\w+)\) *", found["head"]))
    triples = _triples_as_datalog if is_datalog else _triples_as_words
    (head,), body = (list(map(_amie_premise, triples(found[part]))) for part in ("head", "body"))
    if not isinstance(head, Atom):
        raise ValueError(line)
    if (name := next((name for name in _AMIE_WEIGHTS if name in columns), None)) is None:
        raise RulesError("the header names no confidence, which is a rule's weight", line=number)
    weight = _number(found["figures"].split("\t")[columns.index(name)])
    premises = tuple(body) or (Atom(ENTITY, head.variables[:1]),)
    return Clause(head, premises, weight, Origin(method="amie"), source, number)


def _triples_as_words(text: str) -> Iterator[tuple[str, str, str]]:
    """Split `?a  r  ?b  ?a!=?b`. Two spaces part the names, so that a name may hold one."""
    text = re.sub(r"(\?[a-z]\w*)!=(\S+) ?", r"\1  differentFrom  \2  ", text).strip()
    words = re.split("  +", text)
    if len(words) % 3 or any(re.search(r"^\?\w+ | \?[a-z]\w*$", word) for word in words):
        words = _AMIE_WORD.findall(text)
    return zip(words[::3], words[1::3], words[2::3], strict=True)


def _triples_as_datalog(text: str) -> Iterator[tuple[str, str, str]]:
    """Split `r(?a,?b), s(?b,c)`. A name may hold a comma, so the split is next to the variable."""
    for atom in filter(None, re.split(r"(?<=\)),? +", text.strip())):
        relation, _, inside = atom.removesuffix(")").partition("(")
        one, other = inside.split(",", 1) if inside[:1] == "?" else inside.rsplit(",", 1)
        yield one, relation, other


def _amie_premise(triple: tuple[str, str, str]) -> Premise:
    one, other = (
        Variable(name[1:].upper()) if _AMIE_VARIABLE.fullmatch(name) else _constant(name)
        for name in triple[::2]
    )
    if triple[1] in ("~exists", "~existsInv"):
        raise RulesError(f"rulescope does not run AMIE's {triple[1]}")
    if triple[1] == "differentFrom":
        return Comparison(one, "!=", other)
    return Atom(triple[1], (one, other))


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
