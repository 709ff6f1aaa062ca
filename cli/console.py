"""Prints results to standard output, and progress, warnings and errors to standard error."""

import json
import os
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from ..core.effort import Progress
from ..core.errors import RulescopeWarning
from ..core.text import printable

REFUTED, BAD_INPUT, UNKNOWN, OUR_FAULT = 1, 2, 3, 70

_SECONDS_BETWEEN_LINES = 5
_STDOUT, _STDERR = 1, 2
_warnings: list[str] = []
_reserved: list[BinaryIO] = []  # the real standard output, while --json keeps it from others


def show_json(content: dict[str, Any]) -> None:
    show_text(json.dumps({**content, "warnings": _warnings}, ensure_ascii=False) + "\n")


def show_text(text: str) -> None:
    """Write text to standard output, always as UTF-8 since it may be saved and read as rules."""
    output = _reserved[-1] if _reserved else sys.stdout.buffer
    output.write(text.encode(errors="backslashreplace"))
    output.flush()


def reserve_output(as_json: bool) -> bool:
    """With --json, keep standard output for `show_text`, and send all else to standard error.

    The descriptor itself is moved, so this holds for compiled libraries and child processes too.
    """
    if as_json and not _reserved:
        sys.stdout.flush()
        _reserved.append(os.fdopen(os.dup(_STDOUT), "wb"))
        os.dup2(_STDERR, _STDOUT)
    return as_json


def release_output() -> None:
    """Undo `reserve_output`, for a caller whose process goes on."""
    if _reserved:
        sys.stdout.flush()
        with _reserved.pop() as output:
            os.dup2(output.fileno(), _STDOUT)


def show_message(message: str) -> None:
    """Write a message to standard error, with unprintable characters escaped."""
    sys.stderr.write("".join(f"{printable(line)}\n" for line in message.splitlines()))


@contextmanager
def showing_warnings() -> Iterator[None]:
    """Print our warnings as plain lines inside the block, and hide those of other libraries."""

    def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
        _warnings.append(str(message))
        show_message(f"warning: {message}")

    _warnings.clear()
    with warnings.catch_warnings(action="ignore"):
        warnings.simplefilter("always", RulescopeWarning)
        warnings.showwarning = show_warning
        yield


@contextmanager
def showing_progress(*, is_wanted: bool = True) -> Iterator[Progress]:
    """Yield a callback that shows progress: as a bar on a terminal, or else as occasional lines."""
    if not is_wanted or not sys.stderr.isatty():
        last = time.monotonic()

        def log(done: float, state: str) -> None:
            nonlocal last
            if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
                last = time.monotonic()
                show_message(f"{done:4.0%} {state}")

        yield log
        return
    from rich import console, progress

    columns = (*progress.Progress.get_default_columns()[:3], progress.TimeElapsedColumn())
    terminal = console.Console(stderr=True)
    with progress.Progress(
        *columns, console=terminal, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("starting", total=1)
        yield lambda done, state: bar.update(task, completed=done, description=state)
