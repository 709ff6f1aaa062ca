"""Finds the rules that give the answers of a user's own model of a graph."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.choices import Scoring
from ...core.effort import Effort
from ...core.errors import DataError, LimitError, ModelError, OptionError, errors_in
from ...files.reading import Reading
from ...neural.chains.graph import Graph
from ...store.clauses import Origin
from ..predictors.learning import USUAL_LENGTH
from ..predictors.weighted import is_affordable
from ..reading.rules import GraphRules, read_rules
from ..triples import Triples, as_triple_sources, read_triples, relation_numbers
from .opening import open_teacher
from .teachers import ScoringTeacher


def imitate(
    model: Any,
    facts: Triples,
    scoring: Scoring | None,
    score_cutoff: float | None,
    length: int | None,
    reading: Reading,
    effort: Effort,
    *,
    relations: Sequence[str],
    cutoff: float,
    max_rules: int | None,
    answer_cutoff: float,
) -> GraphRules:
    """Return the rules that are most faithful to a model of the graph `facts`."""
    name = os.fspath(model) if isinstance(model, str | os.PathLike) else None
    if not as_triple_sources(facts):
        cause = "this model is not from graph learn, so give --facts: the graph that it is about"
        raise OptionError(cause, source=name)
    if not (triples := read_triples(facts, reading)):
        raise DataError("--facts holds no triples")
    graph, length = Graph.of(triples), length or USUAL_LENGTH
    if length > 1 and not is_affordable(graph, length):
        raise LimitError(
            f"this graph has too many paths of length {length} to count; try a lower --length"
        )
    with errors_in(name):
        of_scores = Reading(reading.encoding, sheet=reading.sheet)
        scores, known = open_teacher(model, graph, scoring, of_scores)
        chosen = relation_numbers(relations, graph) or known
        if not chosen or not set(known) >= set(chosen):
            raise ModelError("it does not know the relations that are asked about")
        teacher = ScoringTeacher(graph, scores, score_cutoff, length)
        teacher.require_sensible(chosen)
        result = read_rules(
            teacher,
            chosen,
            Origin(name and Path(name).name, "imitation"),
            effort,
            faithful=True,
            cutoff=cutoff,
            max_rules=max_rules,
            answer_cutoff=answer_cutoff,
        )
    return replace(result, score_cutoff=score_cutoff)
