"""Implements `graph rank`, for a model of ours and for any file of rules."""

import os
from typing import Any, get_args

from ..core.choices import Combine, GraphMethod, require_choice
from ..core.effort import Effort
from ..core.errors import OptionError, errors_in
from ..files.reading import Reading
from ..graphs.datalog import graph_facts
from ..graphs.ranking import Ranking, rank_facts
from ..graphs.rule_scores import RuleScorer
from ..graphs.triples import Triples, as_triple_sources, read_triples
from ..neural.chains.graph import Graph
from .graph_model import own_model
from .inputs.programs import load_program


def graph_rank(
    model: Any,
    test: Triples,
    *,
    facts: Triples | None = None,
    known: Triples | None = None,
    combine: Combine | None = None,
    time_limit: float | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    min_confidence: float | None = None,
    sheet: str | None = None,
) -> Ranking:
    """Rank the head and the tail of each test fact among all entities, by a model or by rules.

    Parameters
    ----------
    model : GraphModel, Program, str or path
        A model or its file, or rules as Datalog or in a file of AnyBURL or AMIE.
    test, known
        The true triples to rank and other true triples, as in `GraphModel.rank`.
    facts : str, path, DataFrame, iterable of rows or list of paths, optional
        The graph that rules run on, unless they come with its facts.
    combine : {"max", "sum"}, optional
        Whether a link's score is the highest weight of the rules that give it, with ties broken by
        the next two, or the sum of their weights over its paths. The default is "sum" for the rules
        of our own models, and else "max".
    time_limit : float, optional
        Stop rules after this many seconds.
    encoding : str, optional
        The files' encoding, if it is not UTF-8, UTF-16 or Windows-1252.
    header : bool, optional
        Whether the files of triples have a header. By default it is known by its names.
    min_confidence : float, optional
        Keep the triples whose confidence reaches this. With 0, further columns are passed over.
    sheet : str, optional
        The sheet to read, in a workbook that has several.

    Returns
    -------
    Ranking
        With `mrr`, `hits1`, `hits3` and `hits10`. A relation that has no rule ranks at chance.

    Raises
    ------
    DataError, FileError, ModelError, RulesError
        If the triples, the model or the rules cannot be read.
    OptionError
        If rules have no facts to run on.
    LimitError
        If `time_limit` is reached.

    Examples
    --------
    >>> import rulescope as rs
    >>> facts = [("ann", "parent", "bo"), ("cy", "parent", "di")]
    >>> rs.graph_rank("child(X, Y) :- parent(Y, X).", [("bo", "child", "ann")], facts=facts).mrr
    1.0
    """
    if (own := own_model(model)) is not None:
        if facts is not None or combine is not None:
            raise OptionError("--facts and --combine are for a file of rules")
        return own.rank(
            test,
            known=known,
            encoding=encoding,
            header=header,
            min_confidence=min_confidence,
            sheet=sheet,
        )
    effort = Effort(time_limit=time_limit)
    reading = Reading(encoding, header=header, min_confidence=min_confidence, sheet=sheet)
    program = load_program(model, encoding=encoding)
    triples, asked, others = (
        read_triples(as_triple_sources(s), reading) for s in (facts, test, known)
    )
    pairs = (atom for atom in program.stated() if len(atom.arguments) == 2)
    triples += [(str(atom.arguments[0]), atom.predicate, str(atom.arguments[1])) for atom in pairs]
    if not triples:
        raise OptionError("give --facts: the graph that the rules run on")
    graph = Graph.of(triples, sorted({relation for _, relation, _ in (*triples, *asked)}))
    if combine is None:
        are_ours = any(c.origin.method in get_args(GraphMethod) for c in program.clauses)
        combine = "sum" if are_ours else "max"
    require_choice(combine, Combine, "a way to combine weights")
    scorer = RuleScorer(program + graph_facts(graph), graph, combine, effort)
    with errors_in(os.fspath(test) if isinstance(test, str | os.PathLike) else None):
        return rank_facts(graph, scorer.scores, range(len(graph.relations)), asked, others)
