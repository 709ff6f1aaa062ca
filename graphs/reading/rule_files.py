"""Writes the rules for a graph as Datalog, or in the formats of the miners AnyBURL and AMIE."""

import re
from collections.abc import Sequence
from string import ascii_lowercase, ascii_uppercase

from ...core.choices import RuleFormat
from ...core.errors import warn
from ...core.figures import counted
from ...store.clauses import Clause
from ...store.premises import Atom
from ...store.terms import Variable, variables_among
from .quality import RuleQuality
from .rules import GraphRules

_AMIE_HEADER = (
    "Rule\tHead Coverage\tStd Confidence\tPCA Confidence\tPositive Examples\tBody size\t"
    "PCA Body size\tFunctional variable"
)


def rule_file(result: GraphRules, form: RuleFormat) -> str:
    """Return the text of a file of rules, and warn of those that the format cannot hold."""
    if form == "datalog":
        return result.as_file()
    line_of = _anyburl_line if form == "anyburl" else _amie_line
    lines = [line_of(*pair) for pair in zip(result.program.clauses, result.qualities, strict=False)]
    if left_out := lines.count(None):
        warn(f"left out {counted(left_out, 'rule')} whose form or names {form} cannot hold")
    return "".join(
        f"{line}\n" for line in [_AMIE_HEADER if form == "amie" else None, *lines] if line
    )


def _anyburl_line(clause: Clause, quality: RuleQuality) -> str | None:
    """Return a rule as AnyBURL writes it, if its body is one path from a variable of its head."""
    atoms = [atom for atom in clause.positives if len(atom.arguments) == 2]
    ends = clause.head.variables
    if (
        not ends
        or _has_name(clause, r"[A-Z]$|.*[\s()]")
        or (not atoms and len(set(clause.head.arguments)) == len(ends))
    ):
        return None
    at = ends[0]
    for atom in atoms:
        if at not in atom.arguments or not isinstance(at, Variable) or at in ends[1:]:
            return None
        at = atom.arguments[atom.arguments[0] == at]  # type: ignore[assignment]
    if len(ends) == 2 and at != ends[1]:
        return None
    head, *body = _renamed([clause.head, *atoms], ["X", "Y"], ascii_uppercase)
    texts = [f"{relation}({one},{other})" for one, relation, other in (head, *body)]
    figures = f"{quality.answers}\t{quality.support}\t{quality.precision or 0}"
    return f"{figures}\t{texts[0]} <= {', '.join(texts[1:])}"


def _amie_line(clause: Clause, quality: RuleQuality) -> str | None:
    atoms = list(clause.positives)
    if _has_name(clause, r"\?|.*\s") or any(len(atom.arguments) != 2 for atom in atoms):
        return None
    head, *body = (
        "  ".join(words)
        for words in _renamed(
            [clause.head, *atoms], ["?a", "?b"], [f"?{c}" for c in ascii_lowercase[4:]]
        )
    )
    shares = (
        quality.support / max(1, quality.facts),
        quality.precision or 0,
        quality.pca_confidence or 0,
    )
    figures = [
        *(f"{share:.6f}" for share in shares),
        quality.support,
        quality.answers,
        quality.pca_answers,
    ]
    known = "?a" if quality.known_end == "X" else "?b"
    return "\t".join([f"{'  '.join(body)}   => {head}", *map(str, figures), known])


def _has_name(clause: Clause, pattern: str) -> bool:
    """Tell whether a constant, or a relation of over one letter, begins with the pattern."""
    atoms = [clause.head, *clause.positives]
    constants = (str(a) for atom in atoms for a in atom.arguments if not isinstance(a, Variable))
    relations = (atom.predicate for atom in atoms if len(atom.predicate) > 1)
    return any(re.match(pattern, name) for name in (*constants, *relations))


def _renamed(
    atoms: Sequence[Atom], of_head: Sequence[str], others: Sequence[str]
) -> list[list[str]]:
    """Return each atom as its head, relation and tail, with these names for the variables."""
    names = {
        a: n
        for a, n in zip(atoms[0].arguments[::-1], of_head[::-1], strict=True)
        if isinstance(a, Variable)
    }
    rest = (
        v for v in variables_among(a for atom in atoms for a in atom.arguments) if v not in names
    )
    names |= dict(zip(list(rest), others, strict=False))
    spelled = [
        [names[a] if isinstance(a, Variable) else str(a) for a in atom.arguments] for atom in atoms
    ]
    return [[one, atom.predicate, other] for atom, (one, other) in zip(atoms, spelled, strict=True)]
