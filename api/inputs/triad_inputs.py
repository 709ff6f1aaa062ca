"""Loads what a triad compares rules with: a model's answers, and the queries that count."""

import os
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from ...core.errors import DataError, errors_in, listing
from ...files.npz import holds_arrays
from ...files.paths import FilePath
from ...files.reading import Reading
from ...files.text import read_text
from ...graphs.iris import tail_fitter
from ...graphs.scored import parse_queries, read_scored_answers
from ...store.parser import parse_atom
from ...store.premises import Atom
from ...store.program import Program
from ..graph_model import GraphModel, predictor_of
from .programs import is_program, load_program

AnswerSource: TypeAlias = "GraphModel | FilePath | Mapping[str, float]"
"""A graph model or its file, a table or Datalog file of scored answers, or atoms with scores."""
QuerySource = FilePath | Sequence[str]


def load_queries(
    source: QuerySource | None, arities: Mapping[str, int], encoding: str | None
) -> list[Atom] | None:
    """Return the queries in a file or a list of lines, or None without a source."""
    if isinstance(source, str | os.PathLike):
        with errors_in(os.fspath(source)):
            return parse_queries(read_text(source, encoding), arities)
    return None if source is None else parse_queries("\n".join(source), arities)


def open_graph_model(source: AnswerSource) -> AnswerSource:
    """Return the model in the file of a graph model, and any other source as it is."""
    if isinstance(source, str | os.PathLike) and holds_arrays(source):
        return GraphModel.load(source)
    return source


def load_model_answers(
    source: "AnswerSource | None",
    facts: Program,
    predicates: Sequence[str],
    cutoff: float,
    reading: Reading,
) -> list[Atom] | None:
    """Return the model's answers that reach `cutoff`, or None without a model.

    A graph model is run on `facts`. Raises DataError if the model knows none of the predicates.
    """
    if source is None:
        return None
    from ...graphs.datalog import answers_on

    model = open_graph_model(source)
    if isinstance(model, GraphModel):
        if (answers := answers_on(predictor_of(model), facts, predicates, cutoff)) is not None:
            return list(map(tail_fitter(facts), answers))
    else:
        scored = _scored_answers(model, predicates, reading)
        if any(atom.predicate in predicates for atom, _ in scored):
            return [atom for atom, score in scored if score >= cutoff]
    raise DataError(f"none of the model's answers is about {listing(predicates)}")


def _scored_answers(
    source: FilePath | Mapping[str, float], predicates: Sequence[str], reading: Reading
) -> list[tuple[Atom, float]]:
    """Return each answer with its score. In Datalog, that is a fact's weight or else 1."""
    if isinstance(source, Mapping):
        return [(parse_atom(text), score) for text, score in source.items()]
    if not is_program(source):
        return read_scored_answers(source, predicates, reading)
    program = load_program(source, encoding=reading.encoding)
    weighted = [(clause.head, clause.weight) for clause in program.clauses if not clause.body]
    return weighted + [(atom, 1.0) for atom in program.stated()]
