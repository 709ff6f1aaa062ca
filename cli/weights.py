"""Defines the commands that read a network's weights: explain, regions and refine."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core import choices, limits
from . import options
from .console import show, show_json, show_text, showing_progress


def explain(
    model: options.Model,
    data: Annotated[Path, Option(metavar="FILE", help="The table that holds the row.")],
    row: Annotated[int, Option(metavar="N", help="Counted from 1, below the header.")],
    target: options.Target = None,
    box: options.Box = None,
    classes: options.Classes = None,
    argmin: options.Argmin = False,
    scores: options.Scores = None,
    threshold: options.Threshold = None,
    positive: options.Positive = None,
    categorical: options.Categorical = None,
    output: options.Output = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    totals: options.Totals = None,
    sheet: options.Sheet = None,
    as_json: options.Json = False,
) -> None:
    """Give a ReLU network's exact rule around one row."""
    from ..api.explain import explain
    from ..files.class_names import read_class_names

    result = explain(
        model,
        data,
        row=row,
        target=target,
        box=box,
        classes=read_class_names(classes),
        argmin=argmin,
        scores=scores,
        threshold=threshold,
        positive=positive,
        categorical=categorical or (),
        output=output,
        encoding=encoding,
        decimal=decimal,
        totals=totals,
        sheet=sheet,
    )
    show(result, as_json=as_json)


def regions(
    model: options.Model,
    box: Annotated[Path, Option(metavar="FILE", help=options.BOX_HELP)],
    scores: options.Scores = None,
    threshold: options.Threshold = None,
    positive: options.Positive = None,
    max_regions: options.MaxRegions = limits.REGIONS,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    time_limit: options.TimeLimit = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    totals: options.Totals = None,
    sheet: options.Sheet = None,
    as_json: options.Json = False,
) -> None:
    """Count the linear regions of a ReLU network in a box."""
    from ..api.regions import count_regions

    with showing_progress() as progress:
        count = count_regions(
            model,
            box,
            scores=scores,
            threshold=threshold,
            positive=positive,
            max_regions=max_regions,
            jobs=jobs,
            scheduler=scheduler,
            time_limit=time_limit,
            progress=progress,
            encoding=encoding,
            decimal=decimal,
            totals=totals,
            sheet=sheet,
        )
    if as_json:
        show_json({"regions": count})
    else:
        show_text(f"{count}\n")


def refine(
    theory: Annotated[
        str,
        Argument(metavar="THEORY", help="Clauses such as: a :- b, not c, d=x.", show_default=False),
    ],
    data: options.Table,
    target: Annotated[str, Option(metavar="COL", help="The column of labels.")],
    positive: Annotated[
        str | None,
        Option(metavar="LABEL", help="What the theory concludes.  [default: its top head]"),
    ] = None,
    folds: Annotated[
        int, Option(metavar="K", help="To count errors in. As many as rows leaves one out.")
    ] = choices.FOLDS,
    output: options.Output = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    time_limit: options.TimeLimit = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    totals: options.Totals = None,
    sheet: options.Sheet = None,
    as_json: options.Json = False,
) -> None:
    """Correct a theory from data, by training a network on it (KBANN)."""
    from ..api.refine import refine

    with showing_progress() as progress:
        result = refine(
            theory,
            data,
            target=target,
            positive=positive,
            folds=folds,
            output=output,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            time_limit=time_limit,
            progress=progress,
            encoding=encoding,
            decimal=decimal,
            totals=totals,
            sheet=sheet,
        )
    show(result, as_json=as_json)
