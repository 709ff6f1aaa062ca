"""Defines the Datalog commands: closure, store and triad."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from ..core import limits
from ..core.choices import ANSWER_CUTOFF
from . import options
from .console import REFUTED, show, show_json, show_text, showing_progress

Sources = Annotated[
    list[str],
    Argument(
        metavar="FILE...", help="Datalog, rules, stores, triples or tables.", show_default=False
    ),
]
Database = Annotated[Path, Argument(metavar="DB", help="The store's file.", show_default=False)]
Atom = Annotated[str, Argument(metavar="ATOM", show_default=False)]
MaxFacts = Annotated[int, Option(metavar="N", help="Stop once there are more facts than this.")]

store = Typer(help="Keep rules and facts in one file.", no_args_is_help=True, rich_markup_mode=None)


def closure(
    sources: Sources,
    query: Annotated[
        str | None,
        Option(metavar="ATOM", help="List the answers to an atom, or to several premises."),
    ] = None,
    why: Annotated[
        str | None, Option(metavar="ATOM", help="Show why this holds, or does not.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FOLDER", help="Write the derived facts to this folder."),
    ] = None,
    cutoff: options.Cutoff = 0,
    max_facts: MaxFacts = limits.FACTS,
    time_limit: options.TimeLimit = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    totals: options.Totals = None,
    sheet: options.Sheet = None,
    header: options.Header = None,
    min_confidence: options.MinConfidence = None,
    as_json: options.Json = False,
) -> None:
    """Work out all that follows from rules and facts."""
    from ..api.closure import closure

    with showing_progress() as progress:
        result = closure(
            *sources,
            query=query,
            why=why,
            output=output,
            cutoff=cutoff,
            max_facts=max_facts,
            time_limit=time_limit,
            progress=progress,
            encoding=encoding,
            decimal=decimal,
            totals=totals,
            sheet=sheet,
            header=header,
            min_confidence=min_confidence,
        )
    _show_closure(result, as_json=as_json)


def _show_closure(result: Any, *, as_json: bool) -> None:
    show(result, as_json=as_json)
    if result.violations:
        raise Exit(REFUTED)


@store.command()
def add(
    database: Database,
    sources: Sources,
    model: Annotated[
        str | None, Option(metavar="NAME", help="The model that the rules are from.")
    ] = None,
    method: Annotated[str | None, Option(metavar="NAME", help="How they were found.")] = None,
    fidelity: Annotated[float | None, Option(metavar="X", help="Their fidelity to it.")] = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    totals: options.Totals = None,
    sheet: options.Sheet = None,
    header: options.Header = None,
    min_confidence: options.MinConfidence = None,
    as_json: options.Json = False,
) -> None:
    """Add rules and facts, creating the store if need be."""
    from ..api.store import Store

    change = Store(database).add(
        *sources,
        model=model,
        method=method,
        fidelity=fidelity,
        encoding=encoding,
        decimal=decimal,
        totals=totals,
        sheet=sheet,
        header=header,
        min_confidence=min_confidence,
    )
    show(change, as_json=as_json)


@store.command()
def remove(
    database: Database,
    sources: Sources,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    totals: options.Totals = None,
    sheet: options.Sheet = None,
    header: options.Header = None,
    min_confidence: options.MinConfidence = None,
    as_json: options.Json = False,
) -> None:
    """Remove rules and facts, given as files or as text."""
    from ..api.store import Store

    change = Store(database).remove(
        *sources,
        encoding=encoding,
        decimal=decimal,
        totals=totals,
        sheet=sheet,
        header=header,
        min_confidence=min_confidence,
    )
    show(change, as_json=as_json)


@store.command("list")
def list_content(database: Database, as_json: options.Json = False) -> None:
    """Show the rules with their origins, and count the facts."""
    from ..api.store import Store

    show(Store(database).list(), as_json=as_json)


@store.command()
def query(
    database: Database,
    atom: Atom,
    cutoff: options.Cutoff = 0,
    max_facts: MaxFacts = limits.FACTS,
    time_limit: options.TimeLimit = None,
    as_json: options.Json = False,
) -> None:
    """List the facts that follow and fit an atom."""
    from ..api.store import Store

    result = Store(database).query(atom, cutoff=cutoff, max_facts=max_facts, time_limit=time_limit)
    _show_closure(result, as_json=as_json)


@store.command()
def why(
    database: Database,
    atom: Atom,
    cutoff: options.Cutoff = 0,
    max_facts: MaxFacts = limits.FACTS,
    time_limit: options.TimeLimit = None,
    as_json: options.Json = False,
) -> None:
    """Show why a fact holds, or does not."""
    from ..api.store import Store

    result = Store(database).why(atom, cutoff=cutoff, max_facts=max_facts, time_limit=time_limit)
    _show_closure(result, as_json=as_json)


@store.command()
def export(
    database: Database, output: options.Output = None, as_json: options.Json = False
) -> None:
    """Write the store as Datalog."""
    from ..api.store import Store

    text = Store(database).export(output)
    if as_json:
        show_json({"text": text})
    elif output is None:
        show_text(text)


def triad(
    rules: Annotated[
        str, Argument(metavar="RULES", help="The Datalog to judge.", show_default=False)
    ],
    facts: Annotated[list[str], Option(metavar="FILE", help=options.FACTS_HELP)],
    truth: Annotated[
        str | None, Option(metavar="PROGRAM", help="The true theory, or a complete graph.")
    ] = None,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="A graph model, or scored answers.")
    ] = None,
    queries: options.Queries = None,
    answer_cutoff: options.AnswerCutoff = ANSWER_CUTOFF,
    cutoff: Annotated[
        list[float] | None, Option(metavar="X", help="May be repeated.  [default: a sweep]")
    ] = None,
    fixpoint: options.Fixpoint = False,
    max_facts: MaxFacts = limits.FACTS,
    time_limit: options.TimeLimit = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    totals: options.Totals = None,
    sheet: options.Sheet = None,
    header: options.Header = None,
    min_confidence: options.MinConfidence = None,
    as_json: options.Json = False,
) -> None:
    """Measure Datalog rules against a model and a true theory."""
    from ..api.triad import triad

    with showing_progress() as progress:
        result = triad(
            rules,
            facts=facts,
            truth=truth,
            model=model,
            queries=queries,
            answer_cutoff=answer_cutoff,
            cutoffs=cutoff or (),
            fixpoint=fixpoint,
            max_facts=max_facts,
            time_limit=time_limit,
            progress=progress,
            encoding=encoding,
            decimal=decimal,
            totals=totals,
            sheet=sheet,
            header=header,
            min_confidence=min_confidence,
        )
    show(result, as_json=as_json)
