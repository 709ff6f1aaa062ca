"""What the benchmarks share: the data folder, whole-process timing and Markdown tables."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

# Users' installs have cached bytecode, so the timed processes get it too.
_ENV = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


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
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        process = subprocess.Popen(
            [str(word) for word in command], stdout=out, stderr=err, env=_ENV
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode not in codes:
            sys.exit(f"{command} failed:\n{err.read()}")
        return Run(out.read(), process.returncode, seconds, usage.ru_maxrss / 1024)


def rulescope(*arguments: object, codes: tuple[int, ...] = (0,)) -> Run:
    return run(Path(sys.executable).with_name("rulescope"), *arguments, codes=codes)


def print_table(header: list[str], rows: list[list[object]]) -> None:
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, cells)) + " |")
    print(flush=True)


def print_machine() -> None:
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
