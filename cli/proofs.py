"""Defines the commands that check rules: verify, check, minimize and audit."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ..core.errors import OptionError
from . import options
from .console import REFUTED, UNKNOWN, show, show_verdict, showing_progress

_SIDE = "Rules, a formula, a PLA, a model or Datalog."


def verify(
    first: Annotated[str, Argument(metavar="A", help=_SIDE, show_default=False)],
    second: Annotated[
        str | None, Argument(metavar="[B]", help="The same, or a VNN-LIB file.", show_default=False)
    ] = None,
    more: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,
    ignores: Annotated[
        list[str] | None, Option(metavar="COL...", help="Claim: these never change the answer.")
    ] = None,
    increasing: Annotated[
        str | None, Option(metavar="COL", help="Claim: more of it never hurts --positive.")
    ] = None,
    decreasing: Annotated[
        str | None, Option(metavar="COL", help="Claim: more of it never helps --positive.")
    ] = None,
    tolerance: Annotated[
        float | None,
        Option(
            metavar="P", help="How far the probability or a regressor's value may move or miss."
        ),
    ] = None,
    near: Annotated[
        float | None, Option(metavar="R", help="Decide it around each row, within R of each range.")
    ] = None,
    claims: options.Claims = None,
    certificate: options.Certificate = None,
    data: Annotated[
        Path | None, Option(metavar="FILE", help="Its columns say what each input can be.")
    ] = None,
    target: options.Target = None,
    categorical: options.Categorical = None,
    implies: Annotated[
        bool, Option("--implies", help="B need agree only where A is true, or not its default.")
    ] = False,
    assume: Annotated[
        str | None, Option(metavar="FORMULA", help="Compare only where this holds.")
    ] = None,
    boolean: options.Boolean = False,
    box: options.Box = None,
    argmin: options.Argmin = False,
    scores: options.Scores = None,
    threshold: options.Threshold = None,
    positive: options.Positive = None,
    every_input: Annotated[
        bool, Option("--every-input", help="Run a model on all inputs, and leave its weights.")
    ] = False,
    inputs: options.Inputs = None,
    classes: options.Classes = None,
    output_index: options.OutputIndex = None,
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
    """Prove a claim for every input, or show one that breaks it."""
    from ..api.inputs.class_names import read_class_names
    from ..api.verify import verify

    # An option takes one value, so the later columns of `--ignores A B C` arrive as arguments.
    columns = [*ignores, *filter(None, [second]), *(more or ())] if ignores else []
    if more and not ignores:
        raise OptionError(f"verify takes two sides, and {more[0]!r} is a third")
    with showing_progress() as progress:
        verdict = verify(
            first,
            None if ignores else second,
            ignores=columns,
            increasing=increasing,
            decreasing=decreasing,
            tolerance=tolerance,
            near=near,
            claims=claims,
            certificate=certificate,
            data=data,
            target=target,
            categorical=categorical or (),
            jobs=jobs,
            scheduler=scheduler,
            implies=implies,
            assume=assume,
            boolean=boolean,
            box=box,
            argmin=argmin,
            scores=scores,
            threshold=threshold,
            positive=positive,
            every_input=every_input,
            inputs=inputs,
            classes=read_class_names(classes),
            output_index=output_index,
            seed=seed,
            time_limit=time_limit,
            progress=progress,
            encoding=encoding,
            decimal=decimal,
            totals=totals,
            sheet=sheet,
        )
    show_verdict(verdict, as_json=as_json)


def check(
    certificate: Annotated[
        Path, Argument(metavar="CERTIFICATE", help="What verify saved.", show_default=False)
    ],
    model: Annotated[Path, Argument(metavar="MODEL", help="An ONNX file.", show_default=False)],
    second_model: Annotated[
        Path | None,
        Argument(metavar="[MODEL]", help="Another, if the claim is about two.", show_default=False),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Check a certificate against a model, without trusting the prover."""
    from ..api.check import check

    with showing_progress() as progress:
        outcome = check(certificate, model, second_model, progress=progress)
    show(outcome, as_json=as_json)
    raise Exit(0 if outcome.accepted else REFUTED)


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
    from ..api.inputs.class_names import read_class_names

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
