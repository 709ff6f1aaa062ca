"""Defines the commands that answer a reviewer's questions about a model: why and diff."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.choices import DIFF_BUDGET
from . import options
from .console import show, showing_progress


def diff(
    old: Annotated[Path, Argument(metavar="OLD", help="The earlier model.", show_default=False)],
    new: Annotated[Path, Argument(metavar="NEW", help="The later model.", show_default=False)],
    data: Annotated[Path, Option(metavar="FILE", help="The rows to compare the two on.")],
    max_conditions: Annotated[
        int, Option(metavar="N", help="The most conditions that the rules may have.")
    ] = DIFF_BUDGET,
    output: options.Output = None,
    target: options.Target = None,
    classes: options.Classes = None,
    argmin: options.Argmin = False,
    scores: options.Scores = None,
    threshold: options.Threshold = None,
    positive: options.Positive = None,
    categorical: options.Categorical = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    time_limit: options.TimeLimit = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    totals: options.Totals = None,
    sheet: options.Sheet = None,
    as_json: options.Json = False,
) -> None:
    """Show where a new model answers otherwise than an old one."""
    from ..api.diff import diff
    from ..files.class_names import read_class_names

    with showing_progress() as progress:
        result = diff(
            old,
            new,
            data,
            max_conditions=max_conditions,
            output=output,
            target=target,
            classes=read_class_names(classes),
            argmin=argmin,
            scores=scores,
            threshold=threshold,
            positive=positive,
            categorical=categorical or (),
            seed=seed,
            jobs=jobs,
            time_limit=time_limit,
            progress=progress,
            encoding=encoding,
            decimal=decimal,
            totals=totals,
            sheet=sheet,
        )
    show(result, as_json=as_json)
