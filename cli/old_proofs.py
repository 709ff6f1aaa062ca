"""Defines the commands that check rules: verify, check, minimize and audit."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from . import options
from .console import UNKNOWN, show


def minimize(
    source: Annotated[
        str, Argument(metavar="INPUT", help="Rules, a formula or a PLA.", show_default=False)
    ],
    output_index: options.OutputIndex = None,
    dont_care: Annotated[
        str | None, Option(metavar="FORMULA", help="Where this holds, any class will do.")
    ] = None,
    output: options.Output = None,
    certificate: options.Certificate = None,
    seed: Annotated[int, Option(metavar="N", hidden=True)] = 0,  # nothing here is random
    time_limit: options.TimeLimit = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Rewrite rules as an equivalent list with the fewest terms."""
    from ..api.minimize import minimize

    result = minimize(
        source,
        output_index=output_index,
        dont_care=dont_care,
        output=output,
        certificate=certificate,
        time_limit=time_limit,
        encoding=encoding,
    )
    show(result, as_json=as_json)
    raise Exit(0 if result.optimal else UNKNOWN)


def audit(
    rules: options.Rules,
    model: Annotated[Path, Option(metavar="FILE", help="The model that the rules stand for.")],
    data: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Rows to measure on. Repeat it to see a shift."),
    ] = None,
    truth: Annotated[
        str | None, Option(metavar="RULES", help="The right answer, as rules or a formula.")
    ] = None,
    target: options.Target = None,
    suspect: Annotated[
        str | None,
        Option(metavar="COL", help="Change only this column, and count flipped answers."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write the flipped rows here.")
    ] = None,
    boolean: options.Boolean = False,
    inputs: options.Inputs = None,
    classes: options.Classes = None,
    argmin: options.Argmin = False,
    scores: options.Scores = None,
    threshold: options.Threshold = None,
    positive: options.Positive = None,
    categorical: options.Categorical = None,
    seed: options.Seed = 0,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    totals: options.Totals = None,
    sheet: options.Sheet = None,
    as_json: options.Json = False,
) -> None:
    """Measure rules against their model and the truth."""
    from ..api.audit import audit
    from ..files.class_names import read_class_names

    result = audit(
        rules,
        model,
        data,
        truth=truth,
        target=target,
        suspect=suspect,
        output=output,
        boolean=boolean,
        inputs=inputs,
        classes=read_class_names(classes),
        argmin=argmin,
        scores=scores,
        threshold=threshold,
        positive=positive,
        categorical=categorical or (),
        seed=seed,
        encoding=encoding,
        decimal=decimal,
        totals=totals,
        sheet=sheet,
    )
    show(result, as_json=as_json)
