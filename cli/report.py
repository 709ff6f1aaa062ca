"""Defines the `report` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.choices import ANSWER_CUTOFF
from ..core.guard import current_run
from . import options
from .console import show_json, showing_progress


def report(
    rules: Annotated[
        str,
        Argument(metavar="RULES", help="Rules, Datalog or a saved machine.", show_default=False),
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="The HTML file to write.")
    ],
    model: Annotated[
        Path | None, Option(metavar="FILE", help="The model that the rules stand for.")
    ] = None,
    data: Annotated[Path | None, Option(metavar="FILE", help="Rows to measure on.")] = None,
    target: options.Target = None,
    truth: Annotated[
        str | None, Option(metavar="RULES", help="The right answer: rules, Datalog or a grammar.")
    ] = None,
    boolean: options.Boolean = False,
    inputs: options.Inputs = None,
    box: options.Box = None,
    classes: options.Classes = None,
    argmin: options.Argmin = False,
    scores: options.Scores = None,
    threshold: options.Threshold = None,
    positive: options.Positive = None,
    categorical: options.Categorical = None,
    claims: options.Claims = None,
    row: Annotated[
        list[int] | None, Option(metavar="N", help="Give this row's reason. May be repeated.")
    ] = None,
    fixed: options.Fixed = None,
    more: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,
    near: Annotated[
        float | None, Option(metavar="R", help="Shorter reasons, within R of each range.")
    ] = None,
    old: Annotated[
        Path | None, Option(metavar="FILE", help="An earlier model, to show what has changed.")
    ] = None,
    facts: Annotated[list[str] | None, Option(metavar="FILE", help=options.FACTS_HELP)] = None,
    queries: options.Queries = None,
    answer_cutoff: options.AnswerCutoff = ANSWER_CUTOFF,
    fixpoint: options.Fixpoint = False,
    why: Annotated[
        list[str] | None, Option(metavar="ATOM", help="Show this fact's proof. May be repeated.")
    ] = None,
    with_rows: Annotated[
        bool, Option("--with-rows", help="Put values of the data's rows on the page.")
    ] = False,
    seed: options.Seed = 0,
    time_limit: options.TimeLimit = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    totals: options.Totals = None,
    sheet: options.Sheet = None,
    header: options.Header = None,
    min_confidence: options.MinConfidence = None,
    as_json: options.Json = False,
) -> None:
    """Write one HTML page that shows rules and how far they hold."""
    with showing_progress() as progress:
        from ..api.report import report
        from ..files.class_names import read_class_names

        report(
            rules,
            model,
            data,
            target=target,
            truth=truth,
            boolean=boolean,
            inputs=inputs,
            box=box,
            classes=read_class_names(classes),
            argmin=argmin,
            scores=scores,
            threshold=threshold,
            positive=positive,
            categorical=categorical or (),
            claims=claims,
            row=row or (),
            fixed=options.with_later_values(fixed, more, "--fixed"),
            near=near,
            old=old,
            facts=facts or (),
            queries=queries,
            answer_cutoff=answer_cutoff,
            fixpoint=fixpoint,
            why=why or (),
            with_rows=with_rows,
            output=output,
            seed=seed,
            time_limit=time_limit,
            progress=progress,
            encoding=encoding,
            decimal=decimal,
            totals=totals,
            sheet=sheet,
            header=header,
            min_confidence=min_confidence,
        )
    if as_json:
        run = current_run()  # after Ctrl-C the page may have got another name
        show_json(
            {"output": min(run.written) if run.was_interrupted and run.written else str(output)}
        )
