"""Defines the `graph` commands: learn, rules, rank and predict."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from ..core import choices
from . import options
from .console import show, show_text, showing_progress

_RULES_SHOWN = 5

Model = Annotated[Path, Argument(metavar="MODEL", help="From graph learn.", show_default=False)]
Relations = Annotated[
    list[str] | None, Option(metavar="R", help="Only this one. May be repeated.  [default: all]")
]
Facts = Annotated[
    list[Path] | None,
    Option(
        metavar="FILE", help="The graph's triples, unless the model holds them. May be repeated."
    ),
]

graph = Typer(
    help="Learn chain rules from a knowledge graph.", no_args_is_help=True, rich_markup_mode=None
)


@graph.command()
def learn(
    triples: Annotated[
        list[Path],
        Argument(metavar="TRIPLES...", help="Head, relation and tail.", show_default=False),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The npz to write.")],
    method: Annotated[choices.GraphMethod, Option(help="The kind of model.")] = "weighted",
    valid: Annotated[
        Path | None, Option(metavar="FILE", help="Triples to choose the length or the stop by.")
    ] = None,
    relation: Relations = None,
    length: Annotated[
        int | None, Option(metavar="N", help="Most steps in a rule.  [default: 2, or chosen]")
    ] = None,
    rank: Annotated[
        int | None, Option(metavar="N", help=f"DRUM's chains.  [default: {choices.DEFAULT_RANK}]")
    ] = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    time_limit: options.TimeLimit = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    min_confidence: options.MinConfidence = None,
    sheet: options.Sheet = None,
    as_json: options.Json = False,
) -> None:
    """Learn a link predictor, and save it with its graph."""
    from ..api.graph_learn import learn_graph

    with showing_progress() as progress:
        result = learn_graph(
            *triples,
            method=method,
            valid=valid,
            relations=relation or (),
            length=length,
            rank=rank,
            output=output,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            time_limit=time_limit,
            progress=progress,
            encoding=encoding,
            header=header,
            min_confidence=min_confidence,
            sheet=sheet,
        )
    show(result, as_json=as_json)


@graph.command()
def rules(
    model: Annotated[
        Path,
        Argument(
            metavar="MODEL",
            help="From graph learn, or embeddings, or scored triples.",
            show_default=False,
        ),
    ],
    facts: Facts = None,
    scoring: Annotated[
        choices.Scoring | None, Option(help="How the embeddings score a triple.")
    ] = None,
    score_cutoff: Annotated[
        float | None, Option(metavar="X", help="Your model's answers reach this score.")
    ] = None,
    length: Annotated[
        int | None, Option(metavar="N", help="Most steps in a rule for your model.  [default: 2]")
    ] = None,
    faithful: Annotated[
        bool, Option("--faithful", help="Choose the few rules that give the model's answers best.")
    ] = False,
    cutoff: options.Cutoff = 0,
    max_rules: Annotated[
        int | None,
        Option(
            metavar="N",
            help=f"For each relation.  [default: {choices.HEAVIEST_RULES}, "
            f"or {choices.FAITHFUL_RULES} if faithful]",
        ),
    ] = None,
    relation: Relations = None,
    answer_cutoff: options.AnswerCutoff = choices.ANSWER_CUTOFF,
    output: options.Output = None,
    to: Annotated[choices.RuleFormat, Option(help="The format of that file.")] = "datalog",
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    time_limit: options.TimeLimit = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    min_confidence: options.MinConfidence = None,
    sheet: options.Sheet = None,
    as_json: options.Json = False,
) -> None:
    """Find Datalog rules for a model, and measure their fidelity."""
    from ..api.graph_rules import graph_rules

    with showing_progress() as progress:
        result = graph_rules(
            model,
            facts=facts,
            scoring=scoring,
            score_cutoff=score_cutoff,
            length=length,
            to=to,
            encoding=encoding,
            header=header,
            min_confidence=min_confidence,
            sheet=sheet,
            relations=relation or (),
            faithful=faithful,
            cutoff=cutoff,
            max_rules=max_rules,
            answer_cutoff=answer_cutoff,
            output=output,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            time_limit=time_limit,
            progress=progress,
        )
    if output and not as_json:
        show_text(f"{result.text(_RULES_SHOWN)}\n")
    else:
        show(result, as_json=as_json)


@graph.command()
def rank(
    model: Annotated[
        Path,
        Argument(metavar="MODEL", help="From graph learn, or a file of rules.", show_default=False),
    ],
    test: Annotated[Path, Argument(metavar="TEST", help="True triples.", show_default=False)],
    known: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Other true triples. May be repeated.")
    ] = None,
    facts: Facts = None,
    combine: Annotated[
        choices.Combine | None, Option(help="How the weights of rules make a score.")
    ] = None,
    time_limit: options.TimeLimit = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    min_confidence: options.MinConfidence = None,
    sheet: options.Sheet = None,
    as_json: options.Json = False,
) -> None:
    """Measure filtered MRR and hits."""
    from ..api.graph_rank import graph_rank

    ranking = graph_rank(
        model,
        test,
        facts=facts,
        known=known,
        combine=combine,
        time_limit=time_limit,
        encoding=encoding,
        header=header,
        min_confidence=min_confidence,
        sheet=sheet,
    )
    show(ranking, as_json=as_json)


@graph.command()
def predict(
    model: Model,
    atom: Annotated[
        str, Argument(metavar="ATOM", help="Such as 'aunt(ann, X)'.", show_default=False)
    ],
    top: Annotated[int, Option(metavar="N", help="How many answers.")] = choices.TOP_ANSWERS,
    new: Annotated[bool, Option("--new", help="Leave out what the graph holds.")] = False,
    as_json: options.Json = False,
) -> None:
    """Show the best answers, with the rules and paths behind them."""
    from ..api.graph_model import GraphModel

    show(GraphModel.load(model).predict(atom, top=top, new=new), as_json=as_json)
