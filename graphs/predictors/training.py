"""One run of `graph learn`: chooses the learner, and says what it learned."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from ...core.choices import DEFAULT_RANK, GraphMethod
from ...core.effort import Effort, StopReason
from ...core.errors import DataError
from ...core.figures import counted
from ...core.results import Result
from ...neural.chains.graph import Graph, Triple
from ...neural.chains.neural_lp_drum import Architecture
from ..triples import relation_numbers
from .learning import USUAL_LENGTH, learn_attention, learn_weighted, validation_facts
from .predictor import Predictor

Model = TypeVar("Model")


@dataclass(frozen=True, kw_only=True)
class GraphTraining(Result, Generic[Model]):
    """Holds a model from `learn_graph`, and what it was learned from.

    Attributes
    ----------
    model : GraphModel
        The link predictor.
    method : str
        "weighted", "neural-lp" or "drum".
    length : int
        The most steps in a rule.
    relations : int
        How many relations were learned.
    entities, facts : int
        The size of the graph.
    bodies : int
        How many rule bodies the model weighs.
    mrr_by_length : dict of int to float
        The MRR on held-out facts of each length that was tried. The length was chosen by it, so it
        is no estimate of quality.
    stop_reason : str
        "finished", "time limit" or "interrupted".

    Examples
    --------
    >>> import rulescope as rs
    >>> triples = [(f"p{n}", "parent", f"c{n}") for n in range(6)]
    >>> triples += [(f"c{n}", "child", f"p{n}") for n in range(5)]
    >>> training = rs.learn_graph(triples, length=1)
    >>> training.relations, training.entities, training.facts
    (2, 12, 11)
    """

    model: Model = field(repr=False)
    method: str
    length: int
    relations: int
    entities: int
    facts: int
    bodies: int
    mrr_by_length: dict[int, float]
    stop_reason: StopReason

    _left_out = ("model",)

    def __str__(self) -> str:
        lines = [
            f"Learned {counted(self.relations, 'relation')} by {self.method}, "
            f"from {counted(self.facts, 'fact')} "
            f"about {counted(self.entities, 'entity', 'entities')}.",
            f"The model weighs {counted(self.bodies, 'body', 'bodies')} "
            f"of up to {counted(self.length, 'step')}.",
        ]
        if self.mrr_by_length:
            tried = ", ".join(f"{mrr:.3f} at {n}" for n, mrr in self.mrr_by_length.items())
            lines.append(f"That length was chosen by the MRR on held-out facts: {tried}.")
        if self.stop_reason != "finished":
            lines.append(f"Ended early: {self.stop_reason}.")
        return "\n".join(lines)


def train(
    facts: Sequence[Triple],
    valid: Sequence[Triple],
    relations: Sequence[str],
    method: GraphMethod,
    length: int | None,
    rank: int | None,
    effort: Effort,
    as_model: Callable[[Predictor], Model],
) -> GraphTraining[Model]:
    """Learn these relations, or else all. `as_model` gives the predictor its public form."""
    if not facts:
        raise DataError("there are no triples to learn from")
    graph = Graph.of(facts)
    chosen = relation_numbers(relations, graph) or list(range(len(graph.relations)))
    held_out = validation_facts(graph, facts, valid)
    if method == "weighted":
        predictor, mrr = learn_weighted(graph, chosen, held_out, length, effort)
    else:
        shape = length or USUAL_LENGTH, graph.operator_count
        if method == "neural-lp":
            architecture = Architecture.neural_lp(*shape)
        else:
            architecture = Architecture.drum(*shape, rank or DEFAULT_RANK)
        predictor, mrr = learn_attention(graph, chosen, held_out, architecture, effort), {}
    return GraphTraining(
        model=as_model(predictor),
        method=method,
        length=predictor.length,
        relations=len(chosen),
        entities=graph.size,
        facts=len(graph.facts),
        bodies=sum(map(predictor.body_count, predictor.learned)),
        mrr_by_length=mrr,
        stop_reason=effort.stop_reason,
    )
