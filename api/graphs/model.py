"""A link predictor as users hold it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...core.choices import ANSWER_CUTOFF, TOP_ANSWERS
from ...core.effort import Effort, Progress
from ...core.errors import DataError, OptionError, listing, suggestion, warn
from ...core.figures import counted
from ...extraction.chains.answers import Answers, answer, parse_query
from ...extraction.chains.clauses import RuleWriter
from ...extraction.chains.predictor import Predictor
from ...extraction.chains.ranking import filtered_ranks
from ...extraction.chains.rules import GraphRules, read_rules
from ...files.output import require_writable, write
from ...files.paths import FilePath
from ...neural.chains.graph import UNKNOWN, Graph
from ...store.clauses import Atom, Origin
from ...store.program import Program
from ..inputs.triples import Triples, as_sources, read_triples
from . import saved


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """`misses` counts the facts with a name that the model's graph lacks."""

    mrr: float
    hits1: float
    hits3: float
    hits10: float
    facts: int
    misses: int

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return asdict(self)

    def __str__(self) -> str:
        lines = [
            f"MRR {self.mrr:.3f}, hits@1 {self.hits1:.3f}, hits@3 {self.hits3:.3f}, "
            f"hits@10 {self.hits10:.3f}",
            f"Measured on {counted(self.facts, 'fact')} in both directions, filtered, "
            "with ties at their average rank.",
        ]
        if self.misses:
            lines.append(f"Counted as misses: {counted(self.misses, 'fact')} with an unknown name.")
        return "\n".join(lines)


class GraphModel:
    """From `learn_graph` or `GraphModel.load`. It holds its graph."""

    def __init__(self, predictor: Predictor, path: FilePath | None = None) -> None:
        self._predictor, self._path = predictor, path

    @classmethod
    def load(cls, path: FilePath) -> "GraphModel":
        return cls(saved.load(path), path)

    def save(self, path: FilePath) -> None:
        saved.save(self._predictor, path)

    def rules(
        self,
        *,
        relations: Sequence[str] = (),
        faithful: bool = False,
        cutoff: float = 0.0,
        max_rules: int | None = None,
        answer_cutoff: float = ANSWER_CUTOFF,
        output: FilePath | None = None,
        seed: int = 0,
        jobs: int | None = None,
        scheduler: str | None = None,
        time_limit: float | None = None,
        progress: Progress | None = None,
    ) -> GraphRules:
        """Each relation's heaviest rules, or the few that give the model's answers best."""
        if output is not None:
            require_writable(output, inputs=[self._path])
        model = self._predictor
        result = read_rules(
            model,
            sorted({*map(self._learned, as_names(relations))} or model.heads),
            Origin((self._path and Path(self._path).name) or None, model.method),
            Effort(
                seed=seed, jobs=jobs, scheduler=scheduler, time_limit=time_limit, progress=progress
            ),
            faithful=faithful,
            cutoff=cutoff,
            max_rules=max_rules,
            answer_cutoff=answer_cutoff,
        )
        if output is not None:
            write(output, "\n".join([str(result.program), *result.summary(), ""]))
        return result

    def rank(
        self, test: Triples, *, known: Triples | None = None, encoding: str | None = None
    ) -> Ranking:
        """Other answers in the graph, in `test` or in `known` do not count against a fact."""
        model, graph = self._predictor, self._predictor.graph
        asked = graph.numbered(dict.fromkeys(read_triples(as_sources(test), encoding)))
        others = graph.numbered(read_triples(as_sources(known), encoding))
        is_skipped = ~np.isin(asked[:, 1], [UNKNOWN, *model.heads])
        if is_skipped.all():
            learned = listing(graph.relations[relation] for relation in model.heads)
            source = os.fspath(test) if isinstance(test, str | os.PathLike) else None
            raise DataError(f"no fact is about what the model learned: {learned}", source=source)
        if skipped := np.count_nonzero(is_skipped):
            warn(f"left out {counted(int(skipped), 'fact')} of relations that were not learned")
        asked = asked[~is_skipped]
        ranks = filtered_ranks(graph, model.scores, asked, others)
        return Ranking(
            mrr=float(np.mean(1 / ranks)),
            hits1=float(np.mean(ranks <= 1)),
            hits3=float(np.mean(ranks <= 3)),
            hits10=float(np.mean(ranks <= 10)),
            facts=len(asked),
            misses=int(np.isinf(ranks).sum()) // 2,
        )

    def predict(self, query: str, *, top: int = TOP_ANSWERS, new: bool = False) -> Answers:
        """For `r(a, X)`, `r(X, b)` or `r(a, b)`. `new` leaves out what the graph holds."""
        if top < 1:
            raise OptionError(f"--top must be 1 or more, not {top}")
        relation, head, tail = parse_query(query, self._predictor.graph)
        return answer(self._predictor, self._learned(relation), head, tail, top, new)

    def _learned(self, name: str) -> int:
        relation = relation_number(name, self._predictor.graph)
        if relation not in self._predictor.heads:
            raise OptionError(f"the model was not trained for the relation {name!r}")
        return relation

    def __repr__(self) -> str:
        return f"<GraphModel: {self._predictor.method}, {len(self._predictor.heads)} relations>"


def answers_on(
    model: GraphModel, facts: Program, predicates: Iterable[str], cutoff: float
) -> list[Atom] | None:
    """What the model says when it is run on these facts. None if it learned no such predicate."""
    predictor, names = model._predictor, model._predictor.graph.relations
    asked = [r for r in predictor.heads if names[r] in predicates]
    triples = [
        (str(atom.arguments[0]), atom.predicate, str(atom.arguments[1]))
        for atom in facts.stated()
        if len(atom.arguments) == 2 and atom.predicate in names
    ]
    predictor = replace(predictor, graph=Graph.of(triples, names))
    writer, everyone = RuleWriter(predictor.graph), np.arange(predictor.graph.size)
    said = [
        writer.fact(2 * relation, pair)
        for relation in asked
        for pair in predictor.answers(relation, everyone, cutoff).tolist()
    ]
    return said if asked else None


def graph_of(model: GraphModel) -> Program:
    """The facts that it was trained on."""
    graph = model._predictor.graph
    writer = RuleWriter(graph)
    return Program.of_facts(writer.fact(2 * r, (x, y)) for x, r, y in graph.facts.tolist())


def relation_number(name: str, graph: Graph) -> int:
    if name not in graph.relations:
        raise OptionError(f"the graph has no relation {name!r}{suggestion(name, graph.relations)}")
    return graph.relations.index(name)


def as_names(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
