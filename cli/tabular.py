"""Defines the commands for models of tables: train, extract, predict and export."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..core import limits
from ..core.choices import DEFAULT_BUDGET, DEFAULT_HIDDEN, Form, Method, SqlDialect
from ..core.errors import OptionError
from . import options
from .console import show, show_json, show_text, showing_progress


def train(
    data: options.Table,
    target: Annotated[str, Option(metavar="COL", help="The column of labels.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="The ONNX file to write.")
    ],
    hidden: Annotated[str, Option(metavar="SIZES", help="Units in each hidden layer.")] = ",".join(
        map(str, DEFAULT_HIDDEN)
    ),
    categorical: options.Categorical = None,
    seed: options.Seed = 0,
    time_limit: options.TimeLimit = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    totals: options.Totals = None,
    sheet: options.Sheet = None,
    as_json: options.Json = False,
) -> None:
    """Fit a network to a table, and save it as ONNX."""
    from ..api.train import train

    with showing_progress() as progress:
        result = train(
            data,
            target=target,
            output=output,
            hidden=options.integers(hidden, "--hidden"),
            categorical=categorical or (),
            seed=seed,
            time_limit=time_limit,
            progress=progress,
            encoding=encoding,
            decimal=decimal,
            totals=totals,
            sheet=sheet,
        )
    show(result, as_json=as_json)


def extract(
    model: options.Model,
    data: Annotated[
        Path | None, Option(metavar="FILE", help="Rows like those the model meets.")
    ] = None,
    target: options.Target = None,
    test: Annotated[
        Path | None,
        Option(metavar="FILE", help="Rows to measure on.  [default: a fifth of --data]"),
    ] = None,
    classes: options.Classes = None,
    boolean: options.Boolean = False,
    inputs: options.Inputs = None,
    box: options.Box = None,
    argmin: options.Argmin = False,
    scores: options.Scores = None,
    threshold: options.Threshold = None,
    positive: options.Positive = None,
    categorical: options.Categorical = None,
    method: Annotated[
        Method, Option(help="id3 and dnf need --boolean. exact and cnet read the weights.")
    ] = "list",
    max_conditions: Annotated[
        int | None,
        Option(metavar="N", help=f"The most conditions in all.  [default: {DEFAULT_BUDGET}]"),
    ] = None,
    linear: Annotated[bool, Option("--linear", help="Allow weighted sums.")] = False,
    balanced: Annotated[bool, Option("--balanced", help="Let each class count equally.")] = False,
    max_rule_conditions: Annotated[
        int | None, Option(metavar="N", help="The most conditions of one rule.")
    ] = None,
    no_m_of_n: Annotated[
        bool, Option("--no-m-of-n", help="Do without tests such as: at least 2 of (a, b, c).")
    ] = False,
    curve: Annotated[
        bool, Option("--curve", help="Give the fidelity at smaller sizes too.")
    ] = False,
    chart: Annotated[Path | None, Option(metavar="FILE", help="Draw that curve as SVG.")] = None,
    stability: Annotated[
        int | None, Option(metavar="N", help="Count how often each rule recurs in N other seeds.")
    ] = None,
    min_fidelity: Annotated[
        float | None, Option(metavar="X", help="Find the fewest conditions that reach this.")
    ] = None,
    concepts: Annotated[
        Path | None, Option(metavar="FILE", help="Your own conditions, as lines of: let name = ...")
    ] = None,
    max_regions: options.MaxRegions = limits.REGIONS,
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
    """Turn a model into short rules, and measure them."""
    with showing_progress() as progress:
        from ..api.extract import extract
        from ..files.class_names import read_class_names

        result = extract(
            model,
            data,
            target=target,
            test=test,
            classes=read_class_names(classes),
            boolean=boolean,
            inputs=inputs,
            box=box,
            argmin=argmin,
            scores=scores,
            threshold=threshold,
            positive=positive,
            categorical=categorical or (),
            method=method,
            max_conditions=max_conditions,
            linear=linear,
            balanced=balanced,
            max_rule_conditions=max_rule_conditions,
            no_m_of_n=no_m_of_n,
            min_fidelity=min_fidelity,
            curve=curve,
            chart=chart,
            stability=stability,
            concepts=concepts,
            max_regions=max_regions,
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


def predict(
    rules: options.Rules,
    data: options.Table,
    keep: Annotated[
        list[str] | None, Option(metavar="COL", help="Copy this column too. May be repeated.")
    ] = None,
    show_rule: Annotated[bool, Option("--show-rule", help="Add the rule that decided.")] = False,
    output: options.Output = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    totals: options.Totals = None,
    sheet: options.Sheet = None,
    as_json: options.Json = False,
) -> None:
    """Run rules on a table, and print a prediction for each row as CSV."""
    from ..api.predict import predict, write_predictions

    if as_json and output:
        raise OptionError("predict writes CSV to a file; give --json or --output, not both")
    settings: dict[str, Any] = {
        "keep": keep or (),
        "show_rule": show_rule,
        "encoding": encoding,
        "decimal": decimal,
        "totals": totals,
        "sheet": sheet,
    }
    if as_json:
        frame = predict(rules, data, **settings).astype(object)
        show_json(
            {str(name): list(cells.where(cells.notna(), None)) for name, cells in frame.items()}
        )
    else:
        write_predictions(rules, data, output or sys.stdout.buffer, **settings)


def export(
    rules: options.Rules,
    to: Annotated[Form | None, Option(help="The form.  [default: by the output's suffix]")] = None,
    dialect: Annotated[
        SqlDialect | None,
        Option(help="The engine to write SQL for.  [default: SQLite and DuckDB]"),
    ] = None,
    output: options.Output = None,
    output_index: options.OutputIndex = None,
    subnets: Annotated[bool, Option("--subnets", help="Draw a machine as its network.")] = False,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Write rules in a form that runs without rulescope."""
    from ..api.export import export

    text = export(
        rules,
        to,
        dialect=dialect,
        output=output,
        output_index=output_index,
        subnets=subnets,
        encoding=encoding,
    )
    if as_json:
        show_json({"text": text})
    elif output is None:
        show_text(text)
