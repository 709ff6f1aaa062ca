"""The `rulescope` command. Each subcommand imports its work only when it runs."""

import atexit
import gc
import sys
import traceback
from collections.abc import Callable
from typing import Annotated

import typer

from ..core.errors import LimitError, RulescopeError
from ..core.guard import guarded_run
from . import datalog, grammars, graphs, proofs, report, review, tabular, weights
from .console import (
    BAD_INPUT,
    OUR_FAULT,
    UNKNOWN,
    release_output,
    show_message,
    show_text,
    showing_warnings,
)

_COMMANDS: tuple[Callable[..., None], ...] = (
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
)
_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # Python's 700 has it search every import for cycles
_GROUPS = {"store": datalog.store, "graph": graphs.graph, "grammar": grammars.grammar}


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        show_text(f"rulescope {version('rulescope')}\n")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Turn a trained neural network into rules that a person can read, a program can run and a
    solver can check."""


def build_app(wanted: str | None = None) -> typer.Typer:
    """Return the app with only the `wanted` command, which starts sooner, or else with them all."""
    app = typer.Typer(
        callback=_root,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # rich alone would take most of the time that --help has
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    names = [*(command.__name__ for command in _COMMANDS), *_GROUPS]
    chosen = [wanted] if wanted in names else names
    for command in _COMMANDS:
        if command.__name__ in chosen:
            app.command()(command)
    for name, group in _GROUPS.items():
        if name in chosen:
            app.add_typer(group, name=name)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run the command that the arguments name, and exit with its code."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or Python would search all modules for cycles as it ends
    words = sys.argv[1:] if arguments is None else arguments
    try:
        with showing_warnings(), guarded_run():
            build_app(next(iter(words), None))(words, prog_name="rulescope")
    except RulescopeError as error:
        show_message(f"error: {error}")
        sys.exit(UNKNOWN if isinstance(error, LimitError) else BAD_INPUT)
    except Exception:
        # Python's own exit code for this is 1, which a script would read as "refuted".
        show_message(f"{traceback.format_exc()}error: this is a fault in rulescope")
        sys.exit(OUR_FAULT)
    finally:
        if arguments is not None:  # our own process keeps it, as libraries also print at exit
            release_output()
