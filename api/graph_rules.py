"""Implements `graph rules`, for our own models of a graph and for the user's."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core import limits
from ..core.choices import (
    ANSWER_CUTOFF,
    FAITHFUL_RULES,
    RuleFormat,
    Scoring,
    require_choice,
    require_range,
)
from ..core.effort import Effort, Progress
from ..core.errors import DataError, LimitError, ModelError, OptionError, errors_in
from ..files.output import write, writes
from ..files.paths import FilePath
from ..files.reading import Reading
from ..graphs.imitating.teachers import ScoringTeacher
from ..graphs.predictors.learning import USUAL_LENGTH
from ..graphs.predictors.weighted import is_affordable
from ..graphs.reading.rule_files import rule_file
from ..graphs.reading.rules import GraphRules, read_rules
from ..graphs.triples import Triples, as_triple_sources, read_triples
from ..neural.chains.graph import Graph
from ..store.clauses import Origin
from .graph_model import as_names, own_model, relation_number


@writes("output")
def graph_rules(
    model: Any,
    *,
    facts: Triples | None = None,
    scoring: Scoring | None = None,
    score_cutoff: float | None = None,
    length: int | None = None,
    relations: Sequence[str] = (),
    faithful: bool = False,
    cutoff: float = 0.0,
    max_rules: int | None = None,
    answer_cutoff: float = ANSWER_CUTOFF,
    output: FilePath | None = None,
    to: RuleFormat = "datalog",
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    min_confidence: float | None = None,
    sheet: str | None = None,
) -> GraphRules:
    """Find Datalog rules that give the answers of any model of a knowledge graph.

    Parameters
    ----------
    model
        A `GraphModel` or its file. Or your own: the result of a PyKEEN pipeline, a pair of a PyKEEN
        model and its triples factory, embeddings, a table with the columns head, relation, tail and
        score, or a function that takes three arrays of names and returns a score for each triple.
        Embeddings are a dict or an npz file with `entity_names`, `entities`, `relation_names` and
        `relations`. A higher score means more likely true.
    facts : str, path, DataFrame, iterable of rows or list of paths, optional
        The graph that your own model is about, on which the rules run.
    scoring : {"transe-l1", "transe-l2", "distmult", "complex", "rotate"}, optional
        How embeddings score a triple.
    score_cutoff : float, optional
        The score that an answer of your own model must reach, in the place of `answer_cutoff`.
    length : int, optional
        The most steps in a rule for your own model. The default is 2.
    relations, faithful, cutoff, max_rules, answer_cutoff, output, to
        As in `GraphModel.rules`. The rules for your own model are always the most faithful.
    seed, jobs, scheduler, time_limit, progress
        As in `GraphModel.rules`.
    encoding : str, optional
        The files' encoding, if it is not UTF-8, UTF-16 or Windows-1252.
    header : bool, optional
        Whether the files of `facts` have a header. By default it is known by its names.
    min_confidence : float, optional
        Keep the triples whose confidence reaches this. With 0, further columns are passed over.
    sheet : str, optional
        The sheet to read, in a workbook that has several.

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
    work: dict[str, Any] = {"seed": seed, "jobs": jobs, "scheduler": scheduler}
    work |= {"time_limit": time_limit, "progress": progress}
    choice: dict[str, Any] = {"cutoff": cutoff, "answer_cutoff": answer_cutoff}
    if (own := own_model(model)) is not None:
        if any(option is not None for option in (facts, scoring, score_cutoff, length)):
            raise OptionError(
                "--facts, --scoring, --score-cutoff and --length are for models of your own"
            )
        return own.rules(
            relations=relations,
            faithful=faithful,
            max_rules=max_rules,
            output=output,
            to=to,
            **choice,
            **work,
        )
    from .inputs.graph_teachers import open_teacher

    effort, sources = Effort(**work), as_triple_sources(facts)
    name = os.fspath(model) if isinstance(model, str | os.PathLike) else None
    if facts is None:
        raise OptionError(
            "this model is not from graph learn, so give --facts: the graph that it is about",
            source=name,
        )
    if scoring is not None:
        require_choice(scoring, Scoring, "a scoring function")
    require_choice(to, RuleFormat, "a format of rules")
    require_range("--length", length, 1, limits.RULE_LENGTH)
    require_range("--max-rules", max_rules, 1, limits.LISTED_RULES)
    require_range("--answer-cutoff", answer_cutoff, 0, 1)
    reading = Reading(encoding, header=header, min_confidence=min_confidence, sheet=sheet)
    if not (triples := read_triples(sources, reading)):
        raise DataError("--facts holds no triples")
    graph, length = Graph.of(triples), length or USUAL_LENGTH
    if length > 1 and not is_affordable(graph, length):
        raise LimitError(
            f"this graph has too many paths of length {length} to count; try a lower --length"
        )
    with errors_in(name):
        scores, known = open_teacher(model, graph, scoring, Reading(encoding, sheet=sheet))
        chosen = sorted({relation_number(each, graph) for each in as_names(relations)}) or known
        if not chosen or not set(known) >= set(chosen):
            raise ModelError("it does not know the relations that are asked about")
        teacher = ScoringTeacher(graph, scores, score_cutoff, length)
        teacher.require_sensible(chosen)
        origin = Origin(name and Path(name).name, "imitation")
        result = read_rules(
            teacher,
            chosen,
            origin,
            effort,
            faithful=True,
            max_rules=max_rules or FAITHFUL_RULES,
            **choice,
        )
    result = replace(result, score_cutoff=score_cutoff)
    if output is not None:
        write(output, rule_file(result, to))
    return result
