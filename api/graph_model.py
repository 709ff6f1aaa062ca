"""Defines `GraphModel`, whose methods implement `graph rules`, `rank` and `predict`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from ..core import choices, limits
from ..core.effort import Effort
from ..core.errors import OptionError, errors_in
from ..core.figures import counted
from ..core.guard import note_input
from ..files.output import write
from ..files.paths import FilePath, is_path
from ..files.reading import Reading
from . import options as shared
from .closure import Cutoff
from .declaring import Option, Options, command, file, output_file, settings

if TYPE_CHECKING:
    from ..graphs.answers import Answers
    from ..graphs.predictors.predictor import Predictor
    from ..graphs.ranking import Ranking
    from ..graphs.reading.rules import GraphRules
    from ..graphs.triples import Triples

Relations = Annotated[
    str | Sequence[str],
    Option("Take this relation, instead of all.", "R", default=(), flag="--relation"),
]
Test = Annotated["Triples", file("True triples. Python also takes a frame or rows.", "TEST")]
Known = Annotated["Triples", file("Other true triples, which count against no fact.")]


class RuleOptions(shared.Efforts, total=False):
    """Which rules are read off a model, and where they go."""

    relations: Relations
    faithful: Annotated[
        bool,
        Option(
            "Choose the few rules that give the model's answers best, instead of the heaviest.",
            default=False,
        ),
    ]
    cutoff: Cutoff
    max_rules: Annotated[
        int | None,
        Option(
            f"The most rules for a relation. The default is {choices.HEAVIEST_RULES:,}, "
            f"or {choices.FAITHFUL_RULES} faithful ones.",
            "N",
            between=(1, limits.LISTED_RULES),
        ),
    ]
    answer_cutoff: Annotated[
        float,
        Option(
            "The probability that a model's answer must reach.",
            "X",
            default=choices.ANSWER_CUTOFF,
            between=(0, 1),
        ),
    ]
    output: Annotated[FilePath | None, output_file("Write the rules here.")]
    to: Annotated[choices.RuleFormat, Option("The format of that file.", default="datalog")]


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

    def __init__(self, predictor: "Predictor", path: FilePath | None = None) -> None:
        self._predictor, self._path = predictor, path

    @classmethod
    @command
    def load(cls, path: Annotated[FilePath, file("A saved graph model.", "MODEL")]) -> "GraphModel":
        """Open a saved model.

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
        from ..graphs.predictors import saved

        return cls(saved.load(path), path)

    @command
    def save(self, path: Annotated[FilePath, file("The file to write.")]) -> None:
        """Write the model and its graph to one npz file, whole or not at all.

        Raises
        ------
        FileError
            If the file cannot be written.

        Examples
        --------
        >>> import rulescope as rs
        >>> rs.learn_graph([("ann", "knows", "bob")], length=1).model.save("knows.npz")
        """
        from ..graphs.predictors import saved

        saved.save(self._predictor, path)

    @command
    def rules(self, **options: Unpack[RuleOptions]) -> "GraphRules":
        """Read the model's rules as Datalog, and measure how well they give its answers.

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
        from ..graphs.reading.rules import read_rules
        from ..store.clauses import Origin

        model, effort = predictor_of(self), settings(Effort, options)
        relations = self._learned(options["relations"]) or sorted(model.learned)
        origin = Origin(Path(self._path).name if self._path else None, model.method)
        return written(settings(read_rules, options, model, relations, origin, effort), options)

    @command
    def rank(
        self, test: Test, *, known: Known = (), **options: Unpack[shared.Triples]
    ) -> "Ranking":
        """Rank the head and the tail of each test fact among all entities.

        Other answers in the graph, in `test` or in `known` do not count against a fact. Facts that
        the graph holds are left out, and so are those of relations that were not learned.

        Returns
        -------
        Ranking
            With `mrr`, `hits1`, `hits3` and `hits10`. A fact with an unknown name is a miss.

        Raises
        ------
        DataError, FileError
            If the triples cannot be read, or none is left to rank.

        Examples
        --------
        >>> import rulescope as rs
        >>> triples = [(f"p{n}", "parent", f"c{n}") for n in range(6)]
        >>> triples += [(f"c{n}", "child", f"p{n}") for n in range(5)]
        >>> model = rs.learn_graph(triples, relations=["child"], length=1).model
        >>> model.rank([("c5", "child", "p5")]).mrr
        1.0
        """
        from ..graphs.ranking import rank_facts
        from ..graphs.triples import read_triples

        model, reading = self._predictor, settings(Reading, options)
        asked, others = read_triples(test, reading), read_triples(known, reading)
        with errors_in(os.fspath(test) if isinstance(test, str | os.PathLike) else None):
            return rank_facts(model.graph, model.scores, model.learned, asked, others)

    @command
    def predict(
        self,
        query: Annotated[str, Option("'r(a, X)', 'r(X, b)' or 'r(a, b)'.", "ATOM")],
        *,
        top: Annotated[int, Option("How many answers to give.", "N")] = choices.TOP_ANSWERS,
        new: Annotated[bool, Option("Leave out the facts that the graph holds.")] = False,
    ) -> "Answers":
        """Give the best answers to a query, with the rules and paths behind them.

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
        from ..graphs.answers import answer_query, parse_query

        if top < 1:
            raise OptionError(f"--top must be 1 or more, not {top}")
        relation, head, tail = parse_query(query, self._predictor.graph)
        return answer_query(self._predictor, self._learned(relation)[0], head, tail, top, new)

    def _learned(self, names: str | Sequence[str]) -> list[int]:
        """Return the numbers of relations, or raise OptionError if one was not learned."""
        from ..graphs.triples import relation_numbers

        graph = self._predictor.graph
        for relation in (relations := relation_numbers(names, graph)):
            if relation not in self._predictor.learned:
                name = graph.relations[relation]
                raise OptionError(f"the model was not trained for the relation {name!r}")
        return relations

    def __repr__(self) -> str:
        relations = counted(len(self._predictor.learned), "relation")
        return f"<GraphModel: {self._predictor.method}, {relations}>"


def own_model(source: object) -> GraphModel | None:
    """Return a model of ours, or the one in a file or a result. Return None for anything else."""
    from ..files.npz import holds_arrays, holds_foreign_arrays

    if isinstance(source, str | os.PathLike) and is_path(source) and holds_arrays(source):
        return None if holds_foreign_arrays(source) else GraphModel.load(source)
    held = getattr(source, "model", source)
    return held if isinstance(held, GraphModel) else None


def predictor_of(model: GraphModel) -> "Predictor":
    """Return the predictor inside a model, which is no part of the public API."""
    if model._path is not None:
        note_input(model._path)
    return model._predictor


def written(rules: "GraphRules", options: Options) -> "GraphRules":
    """Return the rules, after writing them if the `RuleOptions` ask for it."""
    from ..graphs.reading.rule_files import rule_file

    if options["output"] is not None:
        write(options["output"], rule_file(rules, options["to"]))
    return rules
