"""Defines `GraphModel`, whose methods implement `graph rules`, `rank` and `predict`."""

import os
from collections.abc import Sequence
from pathlib import Path

from ..core import limits
from ..core.choices import (
    ANSWER_CUTOFF,
    FAITHFUL_RULES,
    HEAVIEST_RULES,
    TOP_ANSWERS,
    RuleFormat,
    require_choice,
    require_range,
)
from ..core.effort import Effort, Progress
from ..core.errors import OptionError, errors_in, suggestion
from ..core.figures import counted
from ..core.guard import note_input
from ..files.npz import holds_arrays, holds_foreign_arrays
from ..files.output import write, writes
from ..files.paths import FilePath, is_path
from ..files.reading import Reading
from ..graphs.answers import Answers, answer_query, parse_query
from ..graphs.predictors import saved
from ..graphs.predictors.predictor import Predictor
from ..graphs.ranking import Ranking, rank_facts
from ..graphs.reading.rule_files import rule_file
from ..graphs.reading.rules import GraphRules, read_rules
from ..graphs.triples import Triples, as_triple_sources, read_triples
from ..neural.chains.graph import Graph
from ..store.clauses import Origin


class GraphModel:
    """Predicts the links of a knowledge graph, and gives the chain rules behind its predictions.

    Get one from `learn_graph` or `GraphModel.load`. It holds the graph that it was trained on, and
    has no public attributes.

    Examples
    --------
    >>> import rulescope as rs
    >>> triples = [(f"p{n}", "parent", f"c{n}") for n in range(6)]
    >>> triples += [(f"c{n}", "child", f"p{n}") for n in range(5)]
    >>> model = rs.learn_graph(triples, relations=["child"], length=1).model
    >>> model
    <GraphModel: weighted, 1 relation>
    """

    def __init__(self, predictor: Predictor, path: FilePath | None = None) -> None:
        self._predictor, self._path = predictor, path

    @classmethod
    def load(cls, path: FilePath) -> "GraphModel":
        """Open a saved model.

        Parameters
        ----------
        path : str or path
            A file from `save` or `learn_graph`.

        Returns
        -------
        GraphModel

        Raises
        ------
        FileError
            If the file cannot be read.
        ModelError
            If it is not a graph model, is damaged, or has a later format version.

        Examples
        --------
        >>> import rulescope as rs
        >>> _ = rs.learn_graph([("ann", "knows", "bob")], length=1, output="knows.npz")
        >>> rs.GraphModel.load("knows.npz")
        <GraphModel: weighted, 1 relation>
        """
        return cls(saved.load(path), path)

    def save(self, path: FilePath) -> None:
        """Write the model and its graph to one npz file, whole or not at all.

        Parameters
        ----------
        path : str or path
            The file to write.

        Raises
        ------
        FileError
            If the file cannot be written.

        Examples
        --------
        >>> import rulescope as rs
        >>> rs.learn_graph([("ann", "knows", "bob")], length=1).model.save("knows.npz")
        """
        saved.save(self._predictor, path)

    @writes("output")
    def rules(
        self,
        *,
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
    ) -> GraphRules:
        """Read the model's rules as Datalog, and measure how well they give its answers.

        Parameters
        ----------
        relations : sequence of str, optional
            The relations whose rules to read. By default, all that were learned.
        faithful : bool, default False
            Choose the few rules that give the model's answers best, instead of the heaviest.
        cutoff : float, default 0
            Leave out the rules of lower weight.
        max_rules : int, optional
            The most rules for each relation. By default 1,000, or 20 with `faithful`.
        answer_cutoff : float, default 0.1
            The probability that an answer of the model must reach.
        output : str or path, optional
            A file to write the rules to.
        to : {"datalog", "anyburl", "amie"}
            The format of that file.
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

        Returns
        -------
        GraphRules
            The rules as `program`, with their `fidelity`, their share of the model's weight as
            `mass`, and each one's `support`, `precision` and `pca_confidence` in `qualities`.

        Raises
        ------
        OptionError
            If an option is out of range or names a relation that was not learned.
        FileError
            If `output` cannot be written.
        LimitError
            If `time_limit` is reached.

        Examples
        --------
        >>> import rulescope as rs
        >>> triples = [(f"p{n}", "parent", f"c{n}") for n in range(6)]
        >>> triples += [(f"c{n}", "child", f"p{n}") for n in range(5)]
        >>> model = rs.learn_graph(triples, relations=["child"], length=1).model
        >>> (rule,) = model.rules(faithful=True).program.clauses
        >>> print(rule.head, ":-", *rule.body)
        child(X, Y) :- parent(Y, X)
        """
        if max_rules is None:
            max_rules = FAITHFUL_RULES if faithful else HEAVIEST_RULES
        require_choice(to, RuleFormat, "a format of rules")
        require_range("--max-rules", max_rules, 1, limits.LISTED_RULES)
        require_range("--answer-cutoff", answer_cutoff, 0, 1)
        model = predictor_of(self)
        result = read_rules(
            model,
            sorted({*map(self._learned_relation, as_names(relations))} or model.learned),
            Origin(Path(self._path).name if self._path else None, model.method),
            Effort(
                seed=seed, jobs=jobs, scheduler=scheduler, time_limit=time_limit, progress=progress
            ),
            faithful=faithful,
            cutoff=cutoff,
            max_rules=max_rules,
            answer_cutoff=answer_cutoff,
        )
        if output is not None:
            write(output, rule_file(result, to))
        return result

    def rank(
        self,
        test: Triples,
        *,
        known: Triples | None = None,
        encoding: str | None = None,
        header: bool | None = None,
        min_confidence: float | None = None,
        sheet: str | None = None,
    ) -> Ranking:
        """Rank the head and the tail of each test fact among all entities.

        Other answers in the graph, in `test` or in `known` do not count against a fact.

        Parameters
        ----------
        test : str, path, DataFrame or iterable of rows
            True triples. Those of relations that were not learned are left out, with a warning.
        known : str, path, DataFrame, iterable of rows or list of paths, optional
            Other true triples.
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
        Ranking
            With `mrr`, `hits1`, `hits3` and `hits10`. A fact with an unknown name is a miss.

        Raises
        ------
        DataError, FileError
            If the triples cannot be read, or none is about a relation that was learned.

        Examples
        --------
        >>> import rulescope as rs
        >>> triples = [(f"p{n}", "parent", f"c{n}") for n in range(6)]
        >>> triples += [(f"c{n}", "child", f"p{n}") for n in range(5)]
        >>> model = rs.learn_graph(triples, relations=["child"], length=1).model
        >>> model.rank([("c5", "child", "p5")]).mrr
        1.0
        """
        reading = Reading(encoding, header=header, min_confidence=min_confidence, sheet=sheet)
        model = self._predictor
        asked = read_triples(as_triple_sources(test), reading)
        others = read_triples(as_triple_sources(known), reading)
        with errors_in(os.fspath(test) if isinstance(test, str | os.PathLike) else None):
            return rank_facts(model.graph, model.scores, model.learned, asked, others)

    def predict(self, query: str, *, top: int = TOP_ANSWERS, new: bool = False) -> Answers:
        """Return the best answers to a query, with the rules and paths behind them.

        Parameters
        ----------
        query : str
            "r(a, X)", "r(X, b)" or "r(a, b)". A name that the graph has needs no quotes.
        top : int, default 5
            How many answers to give.
        new : bool, default False
            Leave out the facts that the graph holds.

        Returns
        -------
        Answers
            Its `answers` each have an `atom`, a `score`, a `probability` and `reasons`.

        Raises
        ------
        OptionError
            If the query is malformed, or names an unknown entity or a relation that was not
            learned.

        Examples
        --------
        >>> import rulescope as rs
        >>> triples = [(f"p{n}", "parent", f"c{n}") for n in range(6)]
        >>> triples += [(f"c{n}", "child", f"p{n}") for n in range(5)]
        >>> model = rs.learn_graph(triples, relations=["child"], length=1).model
        >>> (best,) = model.predict("child(c5, X)").answers
        >>> best.atom, best.reasons[0].paths
        ('child(c5, p5)', (('parent(p5, c5)',),))
        """
        if top < 1:
            raise OptionError(f"--top must be 1 or more, not {top}")
        relation, head, tail = parse_query(query, self._predictor.graph)
        return answer_query(self._predictor, self._learned_relation(relation), head, tail, top, new)

    def _learned_relation(self, name: str) -> int:
        """Return a relation's number, or raise OptionError if it was not learned."""
        relation = relation_number(name, self._predictor.graph)
        if relation not in self._predictor.learned:
            raise OptionError(f"the model was not trained for the relation {name!r}")
        return relation

    def __repr__(self) -> str:
        relations = counted(len(self._predictor.learned), "relation")
        return f"<GraphModel: {self._predictor.method}, {relations}>"


def own_model(source: object) -> GraphModel | None:
    """Return a model of ours, or the one in a file or a result. Return None for anything else."""
    if isinstance(source, str | os.PathLike) and is_path(source) and holds_arrays(source):
        return None if holds_foreign_arrays(source) else GraphModel.load(source)
    held = getattr(source, "model", source)
    return held if isinstance(held, GraphModel) else None


def predictor_of(model: GraphModel) -> Predictor:
    """Return the predictor inside a model, which is no part of the public API."""
    if model._path is not None:
        note_input(model._path)
    return model._predictor


def relation_number(name: str, graph: Graph) -> int:
    """Return a relation's number, or raise OptionError if the graph lacks it."""
    if name not in graph.relations:
        raise OptionError(f"the graph has no relation {name!r}{suggestion(name, graph.relations)}")
    return graph.relations.index(name)


def as_names(names: str | Sequence[str]) -> Sequence[str]:
    """Return one name, or several, as a sequence."""
    return [names] if isinstance(names, str) else names
