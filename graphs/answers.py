"""Parses a query of `graph predict`, and puts its best answers and their reasons in words."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ..core.errors import OptionError, suggestion
from ..core.figures import counted, percent
from ..core.results import Result
from ..logic.spelling import unquote
from ..neural.chains.graph import Graph
from ..store.clauses import Clause
from ..store.premises import Atom, unifier
from ..store.terms import Variable
from .best_links import Link, Support, best_links
from .datalog import RuleWriter
from .predictors.predictor import Predictor

_NAME = r"""\s*("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[^,]+?)\s*"""
_QUERY = re.compile(rf"(?:\s*\?-)?{_NAME}\({_NAME},{_NAME}\)\s*\.?\s*")
_VARIABLE = re.compile(r"[A-Z_?]\w*")
_LONGEST_QUERY = 2_000


@dataclass(frozen=True)
class Reason:
    """Holds what one rule adds to a score, and the facts of the first few of its paths."""

    rule: str
    confidence: float
    score: float
    path_count: int
    paths: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Answer(Result):
    """Holds one predicted fact, with the rules that add the most to its score.

    `known` says that the graph holds the fact. `factors` multiply what the rules add, and each is
    named by the pattern of another fact that one end has.
    """

    atom: str
    head: str
    tail: str
    score: float
    probability: float
    known: bool
    reasons: tuple[Reason, ...]
    factors: dict[str, float] = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        known = ", in the graph" if self.known else ""
        lines = [f"{self.atom}  {percent(self.probability)} (score {self.score:.3g}{known})"]
        for reason in self.reasons:
            lines.append(f"  {reason.score:<8.3g} {reason.rule}")
            lines += [f"{'':<13}{', '.join(path)}" for path in reason.paths if path]
            if more := reason.path_count - len(reason.paths):
                lines.append(f"{'':<13}and {counted(more, 'more path')}")
        lines += [f"  x {by:<6.3g} as there is another {fact}" for fact, by in self.factors.items()]
        return "\n".join(lines)


@dataclass(frozen=True)
class Answers(Result):
    """Holds the best answers to one query, the highest score first."""

    answers: tuple[Answer, ...]

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.answers)) or "No rule reaches an answer."


def parse_query(text: str, graph: Graph) -> tuple[str, int | None, int | None]:
    """Return a query's relation, head and tail, with None for a variable.

    A name that the graph has needs no quotes.
    """
    if len(text) > _LONGEST_QUERY or not (match := _QUERY.fullmatch(text)):
        raise OptionError(f"a query looks like relation(entity, X), and not like {text[:80]!r}")
    relation, *names = (
        unquote(name) if len(name) > 1 and name[0] == name[-1] in "\"'" else name
        for name in match.groups()
    )
    head, tail = (graph.entities.index(n) if n in graph.entities else None for n in names)
    unknown = [at for at, end in enumerate((head, tail)) if end is None]
    misspelled = [names[at] for at in unknown if not _VARIABLE.fullmatch(match[at + 2])]
    if misspelled or len(unknown) == 2:
        name = max(misspelled or names, key=len)
        raise OptionError(f"the graph has no entity {name!r}{suggestion(name, graph.entities)}")
    return relation, head, tail


def answer_query(
    model: Predictor, relation: int, head: int | None, tail: int | None, top: int, new: bool
) -> Answers:
    """Return the `top` answers to a query. With `new`, facts of the graph are left out."""
    operator, source = (2 * relation, head) if head is not None else (2 * relation + 1, tail)
    assert source is not None
    among = None if head is None or tail is None else np.array([tail])
    links = best_links(model, operator, source, among, top, new=new)
    writer = RuleWriter(model.graph)
    return Answers(tuple(_describe(model, relation, link, writer) for link in links))


def _describe(model: Predictor, relation: int, link: Link, writer: RuleWriter) -> Answer:
    """Return a link with names in place of its numbers."""
    head = model.learned[relation]
    reasons = (
        Reason(
            str(rule := writer.clause(relation, support.pattern, head.is_irreflexive)),
            support.weight,
            support.score,
            support.path_count,
            tuple(
                tuple(map(str, _facts_of(rule, support, path, writer))) for path in support.paths
            ),
        )
        for support in link.supports
    )
    fact, anything = writer.fact(2 * relation, (link.head, link.tail)), Variable("_#1")
    others = (fact.arguments[0], anything), (anything, fact.arguments[1])
    factors = {
        str(Atom(fact.predicate, o)): by
        for o, by in zip(others, link.factors, strict=True)
        if by != 1 and link.score
    }
    return Answer(
        str(fact),
        model.graph.entities[link.head],
        model.graph.entities[link.tail],
        link.score,
        float(head.calibration.probabilities(np.array(link.score))),
        link.is_known,
        tuple(reasons),
        factors,
    )


def _facts_of(
    rule: Clause, support: Support, path: tuple[int, ...], writer: RuleWriter
) -> Iterable[Atom]:
    """Return the facts along a path, or those that meet the condition of a rule with a constant."""
    if support.pattern.chain is not None:
        return map(writer.fact, support.pattern.chain, pairwise(path))
    link = Atom(rule.head.predicate, writer.fact(0, path).arguments)
    return rule.given(unifier(rule.head, link) or {}).positives
