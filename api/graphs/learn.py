"""`graph learn`: triples in, a link predictor out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ...core import limits
from ...core.choices import DEFAULT_RANK, GraphMethod, require_choice, require_range
from ...core.effort import Effort, Progress, StopReason
from ...core.errors import DataError, OptionError, warn
from ...core.figures import counted
from ...extraction.chains.learning import USUAL_LENGTH, learn_attention, learn_weighted
from ...files.output import require_writable
from ...files.paths import FilePath
from ...neural.chains.attention import Architecture
from ...neural.chains.graph import UNKNOWN, Graph, Indices, Triple
from ..inputs.triples import Triples, as_sources, read_triples
from .model import GraphModel, as_names, relation_number


@dataclass(frozen=True, kw_only=True)
class GraphTraining:
    """`mrr_by_length` is what a length was chosen by, so it is no estimate of quality."""

    model: GraphModel = field(repr=False)
    method: str
    length: int
    relations: int
    entities: int
    facts: int
    bodies: int
    mrr_by_length: dict[int, float]
    stop_reason: StopReason

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {name: value for name, value in vars(self).items() if name != "model"}

    def __str__(self) -> str:
        lines = [
            f"Learned {counted(self.relations, 'relation')} by {self.method}, "
            f"from {counted(self.facts, 'fact')} about {self.entities:,} entities.",
            f"The model weighs {self.bodies:,} bodies of up to {counted(self.length, 'step')}.",
        ]
        if self.mrr_by_length:
            tried = ", ".join(f"{mrr:.3f} at {n}" for n, mrr in self.mrr_by_length.items())
            lines.append(f"That length was chosen by the MRR on held-out facts: {tried}.")
        if self.stop_reason != "finished":
            lines.append(f"Ended early: {self.stop_reason}.")
        return "\n".join(lines)


def learn_graph(
    *triples: Triples,
    method: GraphMethod = "weighted",
    valid: Triples | None = None,
    relations: Sequence[str] = (),
    length: int | None = None,
    rank: int | None = None,
    output: FilePath | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
    encoding: str | None = None,
) -> GraphTraining:
    """Learn to predict the links of these relations, or of all, from chains of the others."""
    effort = Effort(
        seed=seed, jobs=jobs, scheduler=scheduler, time_limit=time_limit, progress=progress
    )
    require_choice(method, GraphMethod, "a method")
    require_range("--length", length, 1, limits.RULE_LENGTH)
    require_range("--rank", rank, 1, limits.RANK)
    if rank is not None and method != "drum":
        raise OptionError("--rank is an option of --method drum")
    sources = [source for given in triples for source in as_sources(given)]
    if output is not None:
        require_writable(output, inputs=[*sources, *as_sources(valid)])
    if not (facts := read_triples(sources, encoding)):
        raise DataError("there are no triples to learn from")
    graph = Graph.of(facts)
    chosen = sorted({relation_number(name, graph) for name in as_names(relations)})
    chosen = chosen or list(range(len(graph.relations)))
    held_out = _held_out(graph, facts, read_triples(as_sources(valid), encoding))
    if method == "weighted":
        predictor, mrr = learn_weighted(graph, chosen, held_out, length, effort)
    else:
        chains = 1 if method == "neural-lp" else rank or DEFAULT_RANK
        shape = length or USUAL_LENGTH, graph.operator_count, chains, method == "neural-lp"
        predictor, mrr = learn_attention(graph, chosen, held_out, Architecture(*shape), effort), {}
    model = GraphModel(predictor, output)
    if output is not None:
        model.save(output)
    return GraphTraining(
        model=model,
        method=method,
        length=predictor.length,
        relations=len(chosen),
        entities=graph.size,
        facts=len(graph.facts),
        bodies=sum(head.rules.body_count for head in predictor.heads.values()),
        mrr_by_length=mrr,
        stop_reason=effort.stop_reason,
    )


def _held_out(graph: Graph, facts: list[Triple], valid: list[Triple]) -> Indices:
    """A fact that the graph holds could be answered by its own edge, and so validates nothing."""
    fresh = set(valid).difference(facts)
    if repeated := len(set(valid)) - len(fresh):
        warn(f"left out {counted(repeated, 'fact')} of --valid that the graph holds too")
    numbered = graph.numbered(sorted(fresh))
    usable: Indices = numbered[(numbered != UNKNOWN).all(axis=1)]
    if fresh and not len(usable):
        warn("every fact of --valid has a name that the graph lacks")
    return usable
