"""Shared by the benchmarks: downloaded files, the command line, timing and Markdown tables."""

import argparse
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

# Users' installs have cached bytecode, so the timed processes get it too.
_ENV = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
# A process inherits its parent's peak memory, so a small launcher starts the timed one.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
code, seconds = os.waitstatus_to_exitcode(status), time.perf_counter() - start
print(f"\\n{code} {seconds} {usage.ru_maxrss}", file=sys.stderr)
"""


class Run(NamedTuple):
    """Holds a process's standard output, exit code, wall time and peak memory."""

    out: str
    code: int
    seconds: float
    megabytes: float


class MissingFiles(Exception):
    """Says that a part needs public files that were not downloaded."""


def data_folder(name: str) -> Path:
    """Return a folder of downloaded files under RULESCOPE_DATA, or raise MissingFiles."""
    root = os.environ.get("RULESCOPE_DATA")
    if not (root and Path(root, name).is_dir()):
        raise MissingFiles(f"it needs $RULESCOPE_DATA/{name}, as docs/benchmarks.md describes")
    return Path(root, name).resolve()


def run_parts(*parts: Callable[[], None], optional: tuple[Callable[[], None], ...] = ()) -> None:
    """Run the parts that the command line names, or else all but the optional ones.

    A part whose files are missing is skipped with a message, and is an error if it was named.
    """
    by_name = {part.__name__: part for part in (*parts, *optional)}
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(by_name))
    named = parser.parse_args().parts
    if unknown := [name for name in named if name not in by_name]:
        parser.error(f"{unknown[0]} is not one of {', '.join(by_name)}")
    print_machine()
    for part in [by_name[name] for name in named] or parts:
        try:
            part()
        except MissingFiles as error:
            if named:
                sys.exit(f"Cannot run {part.__name__}: {error}.")
            print(f"Skipped {part.__name__}: {error}.\n")


def run(*command: object, codes: tuple[int, ...] = (0,)) -> Run:
    """Run and measure a whole process, start-up included. Exit unless its code is in `codes`."""
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launch, capture_output=True, text=True, env=_ENV)
    *messages, figures = done.stderr.splitlines()
    code, seconds, kilobytes = map(float, figures.split())
    if code not in codes:
        sys.exit("\n".join([f"{command} failed:", *messages]))
    return Run(done.stdout, int(code), seconds, kilobytes / 1024)


def rulescope(*arguments: object, codes: tuple[int, ...] = (0,)) -> Run:
    """Run and measure the installed `rulescope` command."""
    return run(Path(sys.executable).with_name("rulescope"), *arguments, codes=codes)


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    """Call `work` in this process, and return its result and the seconds that it took."""
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


def print_table(header: list[str], rows: Iterable[list[object]]) -> None:
    """Print a Markdown table."""
    for cells in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    print(flush=True)


def print_machine() -> None:
    """Print the hardware and the Python version that the figures come from."""
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
