"""The `rulescope` command. It imports only the subcommand that is asked for."""

import atexit
import gc
import sys
import traceback
from typing import Any

import click

from ..core.errors import LimitError, RulescopeError
from ..core.guard import guarded_run
from .commands import COMMANDS, GROUPS
from .console import BAD_INPUT, OUR_FAULT, UNKNOWN, release_output, show_message, showing_warnings

_SUMMARY = (
    "Turn a trained model into rules that a person can read, a program can run and a solver can "
    "check."
)
_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # Python's 700 has it search every import for cycles


class _Group(click.Group):
    """Offers the commands whose names begin with a prefix, and builds each when it is needed."""

    def __init__(self, prefix: str, **settings: Any) -> None:
        super().__init__(prefix.strip(), no_args_is_help=True, **settings)
        self._prefix = prefix

    def list_commands(self, ctx: click.Context) -> list[str]:
        own = (
            name.removeprefix(self._prefix) for name in COMMANDS if name.startswith(self._prefix)
        )
        return list(dict.fromkeys(name.split()[0] for name in own))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if (name := self._prefix + cmd_name) in GROUPS:
            return _Group(f"{name} ", help=GROUPS[name])
        return COMMANDS[name].for_click(cmd_name) if name in COMMANDS else None


def main(arguments: list[str] | None = None) -> None:
    """Run the command that the arguments name, and exit with its code."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or Python would search all modules for cycles as it ends
    settings = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
    version = click.version_option(package_name="rulescope", message="%(prog)s %(version)s")
    root = version(_Group("", help=_SUMMARY, context_settings=settings))

    try:
        with showing_warnings(), guarded_run():
            root(arguments, prog_name="rulescope")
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
