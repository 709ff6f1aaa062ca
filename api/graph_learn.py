"""Implements `graph learn`, which trains a link predictor on triples."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..core import limits
from ..core.choices import DEFAULT_RANK, GraphMethod, require_choice, require_range
from ..core.effort import Effort, Progress, StopReason
from ..core.errors import DataError, OptionError
from ..core.figures import counted
from ..files.output import destination_of, writes
from ..files.paths import FilePath
from ..files.reading import Reading
from ..graphs.predictors.learning import (
    USUAL_LENGTH,
    learn_attention,
    learn_weighted,
    validation_facts,
)
from ..graphs.triples import Triples, as_triple_sources, read_triples
from ..neural.chains.graph import Graph
from ..neural.chains.neural_lp_drum import Architecture
from .graph_model import GraphModel, as_names, relation_number


@dataclass(frozen=True, kw_only=True)
class GraphTraining:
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
        """Return the result as `--json` prints it.

        Returns
        -------
        dict
            Every attribute but `model`.

        Examples
        --------
        >>> import rulescope as rs
        >>> rs.learn_graph([("ann", "knows", "bob")], length=1).to_dict()["method"]
        'weighted'
        """
        return {name: value for name, value in vars(self).items() if name != "model"}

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


@writes("output")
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
    header: bool | None = None,
    min_confidence: float | None = None,
    sheet: str | None = None,
) -> GraphTraining:
    """Learn to predict the links of a knowledge graph from chains of its relations.

    Parameters
    ----------
    *triples : str, path, DataFrame or iterable of rows
        The graph, as rows of head, relation and tail.
    method : {"weighted", "neural-lp", "drum"}, default "weighted"
        Counted rules with learned weights, or one of two attention networks.
    valid : str, path, DataFrame or iterable of rows, optional
        Further true triples, by which "weighted" chooses its length and a network stops early.
    relations : sequence of str, optional
        The relations to learn. By default, all.
    length : int, optional
        The most steps in a rule, from 1 to 8. By default a network takes 2, and "weighted" chooses.
    rank : int, optional
        The number of DRUM's chains. By default, 4.
    output : str or path, optional
        A file to save the model and its graph in.
    seed : int, default 0
        One seed gives one result.
    jobs : int, optional
        How many cores to use. By default, all.
    scheduler : str, optional
        The address of a Dask cluster to send the work to.
    time_limit : float, optional
        Stop after this many seconds.
    progress : callable, optional
        Called with the share of the work that is done and a few words on its state.
    encoding : str, optional
        The files' encoding, if it is not UTF-8, UTF-16 or Windows-1252.
    header : bool, optional
        Whether the files have a header. By default it is known by its names.
    min_confidence : float, optional
        Keep the triples whose confidence reaches this. With 0, further columns are passed over.
    sheet : str, optional
        The sheet to read, in a workbook that has several.

    Returns
    -------
    GraphTraining
        With the link predictor as `model`. After a time limit, it is the best one so far.

    Raises
    ------
    DataError, FileError
        If the triples cannot be read or there are none, or `output` cannot be written.
    OptionError
        If an option is out of range or names a relation that the graph lacks.
    LimitError
        If the graph has too many paths of the given length to count.

    Examples
    --------
    >>> import rulescope as rs
    >>> triples = [(f"p{n}", "parent", f"c{n}") for n in range(6)]
    >>> triples += [(f"c{n}", "child", f"p{n}") for n in range(5)]
    >>> print(rs.learn_graph(triples, relations=["child"], length=1))
    Learned 1 relation by weighted, from 11 facts about 12 entities.
    The model weighs 1 body of up to 1 step.
    """
    effort = Effort(
        seed=seed, jobs=jobs, scheduler=scheduler, time_limit=time_limit, progress=progress
    )
    require_choice(method, GraphMethod, "a method")
    require_range("--length", length, 1, limits.RULE_LENGTH)
    require_range("--rank", rank, 1, limits.RANK)
    if rank is not None and method != "drum":
        raise OptionError("--rank is an option of --method drum")
    sources = [source for given in triples for source in as_triple_sources(given)]
    reading = Reading(encoding, header=header, min_confidence=min_confidence, sheet=sheet)
    if not (facts := read_triples(sources, reading)):
        raise DataError("there are no triples to learn from")
    graph = Graph.of(facts)
    chosen = sorted({relation_number(name, graph) for name in as_names(relations)})
    chosen = chosen or list(range(len(graph.relations)))
    held_out = validation_facts(graph, facts, read_triples(as_triple_sources(valid), reading))
    if method == "weighted":
        predictor, mrr = learn_weighted(graph, chosen, held_out, length, effort)
    else:
        shape = length or USUAL_LENGTH, graph.operator_count
        if method == "neural-lp":
            architecture = Architecture.neural_lp(*shape)
        else:
            architecture = Architecture.drum(*shape, rank or DEFAULT_RANK)
        predictor, mrr = learn_attention(graph, chosen, held_out, architecture, effort), {}
    model = GraphModel(predictor, output and destination_of(output))
    if output is not None:
        model.save(output)
    return GraphTraining(
        model=model,
        method=method,
        length=predictor.length,
        relations=len(chosen),
        entities=graph.size,
        facts=len(graph.facts),
        bodies=sum(map(predictor.body_count, predictor.learned)),
        mrr_by_length=mrr,
        stop_reason=effort.stop_reason,
    )
