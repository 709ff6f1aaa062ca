"""What the benchmarks share: the data folder, whole-process timing and Markdown tables."""

import os
import platform
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

# Users' installs have cached bytecode, so the timed processes get it too.
_ENV = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
# A process inherits its parent's peak memory, so a small one stands between.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
code, seconds = os.waitstatus_to_exitcode(status), time.perf_counter() - start
print(f"\\n{code} {seconds} {usage.ru_maxrss}", file=sys.stderr)
"""


class Run(NamedTuple):
    out: str
    code: int
    seconds: float
    megabytes: float


def data_folder(name: str) -> Path:
    if "RULESCOPE_DATA" not in os.environ:
        sys.exit("Set RULESCOPE_DATA to the folder that docs/benchmarks.md describes.")
    return Path(os.environ["RULESCOPE_DATA"]).resolve() / name


def run(*command: object, codes: tuple[int, ...] = (0,)) -> Run:
    """The wall time and peak memory of a whole process, start-up included."""
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launch, capture_output=True, text=True, env=_ENV)
    *messages, figures = done.stderr.splitlines()
    code, seconds, kilobytes = map(float, figures.split())
    if code not in codes:
        sys.exit("\n".join([f"{command} failed:", *messages]))
    return Run(done.stdout, int(code), seconds, kilobytes / 1024)


def rulescope(*arguments: object, codes: tuple[int, ...] = (0,)) -> Run:
    return run(Path(sys.executable).with_name("rulescope"), *arguments, codes=codes)


def print_table(header: list[str], rows: list[list[object]]) -> None:
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, cells)) + " |")
    print(flush=True)


def print_machine() -> None:
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
