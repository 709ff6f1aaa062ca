"""The `rulescope` command. Each subcommand imports its work only when it runs."""

import sys
import traceback
from typing import Annotated

import typer

from ..core.errors import LimitError, RulescopeError
from . import datalog, grammars, graphs, proofs, report, review, tabular, weights
from .console import BAD_INPUT, OUR_FAULT, UNKNOWN, show_message, show_text, showing_warnings

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # rich alone would take most of the time that --help has
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    tabular.train,
    tabular.extract,
    tabular.predict,
    tabular.export,
    report.report,
    proofs.verify,
    proofs.check,
    review.why,
    review.diff,
    proofs.minimize,
    proofs.audit,
    weights.explain,
    weights.regions,
    weights.refine,
    datalog.closure,
    datalog.triad,
):
    app.command()(command)
app.add_typer(datalog.store, name="store")
app.add_typer(graphs.graph, name="graph")
app.add_typer(grammars.grammar, name="grammar")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        show_text(f"rulescope {version('rulescope')}\n")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Turn a trained neural network into rules that a person can read, a program can run and a
    solver can check."""


def main(arguments: list[str] | None = None) -> None:
    try:
        with showing_warnings():
            app(arguments, prog_name="rulescope")
    except RulescopeError as error:
        show_message(f"error: {error}")
        sys.exit(UNKNOWN if isinstance(error, LimitError) else BAD_INPUT)
    except Exception:
        # Python's own exit code for this is 1, which a script would read as "refuted".
        show_message(f"{traceback.format_exc()}error: this is a fault in rulescope")
        sys.exit(OUR_FAULT)
