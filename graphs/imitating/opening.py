"""Opens a user's own model of a graph as a function that scores every tail for some heads."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ...core.arrays import Array, Integers
from ...core.choices import Scoring
from ...core.errors import DataError, ModelError, OptionError, listing, warn
from ...core.figures import counted
from ...files.npz import holds_arrays, read_arrays
from ...files.reading import Reading
from ...files.triples import spell_name, triple_columns
from ...logic.frames import match_columns
from ...neural.chains.graph import UNKNOWN, Graph
from ..scored import read_scored_answers
from .embeddings import require_fitting, score_tails
from .teachers import Scores

_ARRAYS = ("entity_names", "entities", "relation_names", "relations")


def open_teacher(
    model: Any, graph: Graph, scoring: Scoring | None, reading: Reading
) -> tuple[Scores, list[int]]:
    """Return a model's scores, and the relations of the graph that it knows."""
    is_file = isinstance(model, str | os.PathLike)
    if isinstance(model, Mapping) or (is_file and holds_arrays(model)):
        return _of_embeddings(read_arrays(model) if is_file else model, graph, scoring)
    if scoring is not None:
        raise OptionError("--scoring goes with embeddings")
    if is_file or isinstance(model, pd.DataFrame):
        return _of_table(model, graph, reading)
    if hasattr(model, "training") and hasattr(getattr(model, "model", None), "predict_t"):
        return _of_pykeen(model.model, model.training, graph)
    if isinstance(model, tuple) and len(model) == 2 and hasattr(model[0], "predict_t"):
        return _of_pykeen(*model, graph)
    if hasattr(model, "predict_t"):
        raise ModelError("a PyKEEN model has no names, so give the pair (model, triples_factory)")
    if not callable(model):
        raise ModelError(f"expected a model of a graph, found a {type(model).__name__}")
    return _of_function(model, graph), list(range(len(graph.relations)))


def _of_embeddings(
    arrays: Mapping[str, Any], graph: Graph, scoring: Scoring | None
) -> tuple[Scores, list[int]]:
    if missing := [name for name in _ARRAYS if name not in arrays]:
        raise ModelError(
            f"embeddings need the arrays {listing(_ARRAYS)}, and {missing[0]!r} is missing"
        )
    if scoring is None:
        raise OptionError("say with --scoring how the embeddings score a triple")
    entity_names, entities, relation_names, relations = (np.asarray(arrays[n]) for n in _ARRAYS)
    require_fitting(scoring, entities, relations)
    if (entity_names.shape, relation_names.shape) != (entities.shape[:1], relations.shape[:1]):
        raise ModelError("the embeddings must have one row for each name")
    entity_rows, relation_rows = _places(entity_names.tolist(), relation_names.tolist(), graph)
    vectors = entities[entity_rows]

    def scores(relation: int, heads: Integers) -> Array:
        return score_tails(scoring, vectors[heads], relations[relation_rows[relation]], vectors)

    return scores, np.flatnonzero(relation_rows != UNKNOWN).tolist()


def _of_pykeen(model: Any, factory: Any, graph: Graph) -> tuple[Scores, list[int]]:
    import torch

    names = (sorted(ids, key=ids.get) for ids in (factory.entity_to_id, factory.relation_to_id))
    entity_rows, relation_rows = _places(next(names), next(names), graph)

    def scores(relation: int, heads: Integers) -> Array:
        queries = np.stack(np.broadcast_arrays(entity_rows[heads], relation_rows[relation]), axis=1)
        with torch.no_grad():
            found = _asked(lambda: model.predict_t(torch.from_numpy(queries)).cpu().numpy())
        return _checked(found[:, entity_rows])

    return scores, np.flatnonzero(relation_rows != UNKNOWN).tolist()


def _of_function(function: Callable[..., Any], graph: Graph) -> Scores:
    names = np.array(graph.entities, object)

    def scores(relation: int, heads: Integers) -> Array:
        tails = np.tile(names, len(heads))
        relations = np.full(len(tails), graph.relations[relation], object)
        found = _asked(lambda: function(names[heads].repeat(graph.size), relations, tails))
        if found.size != len(tails):
            raise ModelError(
                f"the function gave {counted(found.size, 'score')} for {len(tails):,} triples"
            )
        return _checked(found.reshape(len(heads), graph.size))

    return scores


def _of_table(table: Any, graph: Graph, reading: Reading) -> tuple[Scores, list[int]]:
    """Return the scores that a table lists. A triple that it does not list is no answer."""
    if isinstance(table, pd.DataFrame):
        columns = list(map(str, table.columns))
        (score,) = match_columns(["score"], columns, needed_by="the scored triples")
        if not (order := triple_columns(columns)):
            raise DataError("scored triples need the columns head, relation, tail and score")
        rows = table.iloc[:, order].to_numpy(str).tolist()
        values = pd.to_numeric(table.iloc[:, columns.index(score)], errors="coerce").tolist()
    else:
        scored = read_scored_answers(table, graph.relations, replace(reading, totals=False))
        if any(len(atom.arguments) != 2 for atom, _ in scored):
            raise DataError("scored triples need the columns head, relation, tail and score")
        rows = [(atom.arguments[0], atom.predicate, atom.arguments[1]) for atom, _ in scored]
        values = [value for _, value in scored]
    named = [(spell_name(str(h)), spell_name(r), spell_name(str(t))) for h, r, t in rows]
    triples = graph.numbered(named)
    is_known = (triples != UNKNOWN).all(axis=1)
    if not is_known.all():
        left_out = counted(int((~is_known).sum()), "scored triple")
        row, column = np.argwhere(triples == UNKNOWN)[0]
        if 2 * is_known.sum() < len(is_known):
            raise DataError(
                f"most scored triples have a name that the graph lacks, such as "
                f"{named[row][column]!r}; spell the names alike, or remove those triples"
            )
        warn(
            f"left out {left_out} with a name that the graph lacks, such as {named[row][column]!r}"
        )
    listed = np.unique(
        np.column_stack([triples, _checked(np.array(values, float))])[is_known], axis=0
    )
    triples, by_row = listed[:, :3].astype(np.int64), np.append(-np.inf, listed[:, 3])
    if len(np.unique(triples, axis=0)) < len(triples):
        raise DataError("a triple is listed twice, with different scores")

    def scores(relation: int, heads: Integers) -> Array:
        own = np.flatnonzero(triples[:, 1] == relation)
        places = csr_array((own + 1, (triples[own, 0], triples[own, 2])), (graph.size, graph.size))
        return np.asarray(by_row[places[heads].toarray()])

    return scores, np.unique(triples[:, 1]).tolist()


def _places(
    entities: Sequence[Any], relations: Sequence[Any], graph: Graph
) -> tuple[Integers, Integers]:
    """Return where a model has each entity and each relation of the graph."""

    def places(names: Sequence[Any], wanted: Sequence[str]) -> Integers:
        spelled = (spell_name(n.decode() if isinstance(n, bytes) else str(n)) for n in names)
        if len(place_of := {name: at for at, name in enumerate(spelled)}) < len(names):
            raise ModelError("a name occurs twice among its entities or relations")
        return np.array([place_of.get(name, UNKNOWN) for name in wanted])

    rows = places(entities, graph.entities)
    if unknown := [graph.entities[at] for at in np.flatnonzero(rows == UNKNOWN)]:
        raise ModelError(f"it does not know these entities of the graph: {listing(unknown, 4)}")
    return rows, places(relations, graph.relations)


def _asked(users_code: Callable[[], Any]) -> Array:
    try:
        return np.asarray(users_code(), float)
    except Exception as error:  # the user's code may raise anything
        cause = f"the model fails on these triples: {type(error).__name__}: {error}"
        raise ModelError(cause) from error


def _checked(scores: Array) -> Array:
    if np.isnan(scores).any() or (scores == np.inf).any():
        raise ModelError("a score is not a finite number")
    return scores.astype(float)
