"""The `rulescope` command. Each subcommand imports its work only when it runs."""

from collections.abc import Callable
from typing import Annotated

import typer

from .console import (
    show_text,
)

_COMMANDS: tuple[Callable[..., None], ...] = (
)
_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # Python's 700 has it search every import for cycles
_GROUPS: dict[str, typer.Typer] = {}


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
