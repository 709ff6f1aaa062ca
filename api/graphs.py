"""The commands `graph learn`, `graph rules` and `graph rank`."""

import os
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from ..core import choices, limits
from ..core.effort import Effort
from ..core.errors import OptionError, errors_in
from ..files.output import destination_of
from ..files.paths import FilePath
from ..files.reading import Reading
from . import options as shared
from .declaring import Option, command, file, output_file, settings
from .graph_model import GraphModel, Known, Relations, RuleOptions, Test, own_model, written

if TYPE_CHECKING:
    from ..graphs.predictors.training import GraphTraining
    from ..graphs.ranking import Ranking
    from ..graphs.reading.rules import GraphRules
    from ..graphs.triples import Triples

Facts = Annotated["Triples", file("The graph's triples, unless the model holds them.")]
_LENGTHS = (1, limits.RULE_LENGTH)


class LearnOptions(shared.Triples, shared.Efforts, total=False):
    pass


class GraphRuleOptions(shared.Triples, RuleOptions, total=False):
    pass


class RankOptions(shared.Triples, shared.Limited, total=False):
    pass


@command
def learn_graph(
    *triples: Annotated[
        "Triples", file("Head, relation and tail. Python also takes frames or rows.", "TRIPLES...")
    ],
    method: Annotated[
        choices.GraphMethod, Option("Counted rules with weights, or an attention network.")
    ] = "weighted",
    valid: Annotated[
        "Triples | None", file("Further true triples, to choose the length or the stop by.")
    ] = None,
    relations: Relations = (),
    length: Annotated[
        int | None,
        Option(
            'The most steps in a rule. "weighted" chooses, a network takes 2.',
            "N",
            between=_LENGTHS,
        ),
    ] = None,
    rank: Annotated[
        int | None,
        Option(
            f"DRUM's chains. The default is {choices.DEFAULT_RANK}.", "N", between=(1, limits.RANK)
        ),
    ] = None,
    output: Annotated[
        FilePath | None, output_file("Save the model and its graph, as npz.", is_required=True)
    ] = None,
    **options: Unpack[LearnOptions],
) -> "GraphTraining[GraphModel]":
    """Learn to predict the links of a knowledge graph from chains of its relations.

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
    from ..graphs.predictors.training import train
    from ..graphs.triples import read_triples

    effort, reading = settings(Effort, options), settings(Reading, options)
    if rank is not None and method != "drum":
        raise OptionError("--rank is an option of --method drum")
    facts = [triple for source in triples for triple in read_triples(source, reading)]
    as_model = partial(GraphModel, path=output and destination_of(output))
    held_out = read_triples(valid, reading)
    training = train(facts, held_out, relations, method, length, rank, effort, as_model)
    if output is not None:
        training.model.save(output)
    return training


@command
def graph_rules(
    model: Annotated[Any, file("A model from graph learn, embeddings or scored triples.", "MODEL")],
    *,
    facts: Facts = (),
    scoring: Annotated[choices.Scoring | None, Option("How embeddings score a triple.")] = None,
    score_cutoff: Annotated[
        float | None,
        Option("The score that your own model's answers reach, instead of `answer_cutoff`.", "X"),
    ] = None,
    length: Annotated[
        int | None,
        Option("The most steps in a rule for your own model, if not 2.", "N", between=_LENGTHS),
    ] = None,
    **options: Unpack[GraphRuleOptions],
) -> "GraphRules":
    """Find Datalog rules that give the answers of any model of a knowledge graph.

    In Python, your own model may also be the result of a PyKEEN pipeline, a pair of a PyKEEN model
    and its triples factory, or a function that takes three arrays of names and returns a score for
    each triple. Embeddings are a dict or an npz file with `entity_names`, `entities`,
    `relation_names` and `relations`. A higher score means more likely true. The rules for your own
    model are always the most faithful.

    Returns
    -------
    GraphRules
        The rules as `program`, their `fidelity` on queries that were set aside, and each one's
        `support`, `precision`, `pca_confidence` and `fidelity` in `qualities`.

    Raises
    ------
    ModelError, DataError, FileError
        If the model or the graph cannot be read, or they do not fit each other.
    OptionError
        If the options do not fit the model.
    LimitError
        If `time_limit` is reached, or the graph has too many paths of this length.

    Examples
    --------
    >>> import rulescope as rs
    >>> facts = [(f"p{n}", "parent", f"c{n}") for n in range(8)] + [("c0", "child", "p0")]
    >>> def model(heads, relations, tails):
    ...     return [head.replace("c", "p") == tail != head for head, tail in zip(heads, tails)]
    >>> found = rs.graph_rules(model, facts=facts, relations="child", score_cutoff=1)
    >>> (rule,) = found.program.clauses
    >>> print(rule.head, ":-", *rule.body, found.fidelity)
    child(X, Y) :- parent(Y, X) 1.0
    """
    from ..graphs.triples import as_triple_sources

    if (own := own_model(model)) is not None:
        if as_triple_sources(facts) or (scoring, score_cutoff, length) != (None, None, None):
            raise OptionError(
                "--facts, --scoring, --score-cutoff and --length are for models of your own"
            )
        return settings(own.rules, options)
    from ..graphs.imitating.rules import imitate

    work = settings(Reading, options), settings(Effort, options)
    rules = settings(imitate, options, model, facts, scoring, score_cutoff, length, *work)
    return written(rules, options)


@command
def graph_rank(
    model: Annotated[
        Any, file("A model from graph learn, or rules of Datalog, AnyBURL or AMIE.", "MODEL")
    ],
    test: Test,
    *,
    facts: Facts = (),
    known: Known = (),
    combine: Annotated[
        choices.Combine | None,
        Option("How rules' weights make a score. The default is sum for our own, and else max."),
    ] = None,
    **options: Unpack[RankOptions],
) -> "Ranking":
    """Rank the head and the tail of each test fact among all entities, by a model or by rules.

    With "max" a link's score is the highest weight of the rules that give it, with ties broken by
    the next two. With "sum" it is the sum of their weights over its paths.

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
    from ..graphs.ranking import rank_facts
    from ..graphs.triples import as_triple_sources, read_triples

    if (own := own_model(model)) is not None:
        if as_triple_sources(facts) or combine is not None:
            raise OptionError("--facts and --combine are for a file of rules")
        return settings(own.rank, options, test, known=known)
    from ..graphs.rule_scores import scorer_of
    from .inputs.programs import load_program

    effort, reading = settings(Effort, options), settings(Reading, options)
    rules = load_program(model, encoding=reading.encoding)
    triples, asked, others = (read_triples(each, reading) for each in (facts, test, known))
    graph, scorer = scorer_of(rules, triples, asked, combine, effort)
    with errors_in(os.fspath(test) if isinstance(test, str | os.PathLike) else None):
        return rank_facts(graph, scorer.scores, range(len(graph.relations)), asked, others)
