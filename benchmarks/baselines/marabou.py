"""Puts a VNN-LIB property of an ONNX network to Marabou 2 (Wu et al. 2024), without Gurobi."""

import math
import subprocess
import sys
import time
import warnings

_VERDICTS = {"unsat": "proved", "sat": "refuted"}
_CHILD = """
import sys
from maraboupy import MarabouCore
print("ready", flush=True)
sys.exit(MarabouCore.maraboupyMain(["Marabou", *sys.argv[1:]]))
"""


def solve(network_path, vnnlib_path, seconds, cores):
    """Return "proved", "refuted" or "unknown", and the seconds that Marabou took.

    The clock starts once Python and Marabou are loaded, so it covers reading both files. Marabou
    can overrun its own time limit, so its process is killed after `seconds`.
    """
    command = [sys.executable, "-c", _CHILD, network_path, vnnlib_path, *_options(cores)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, bufsize=0
    ) as process:
        try:
            if (greeting := process.stdout.readline()).strip() != b"ready":
                reason = (greeting + process.stdout.read()).decode(errors="replace")
                raise RuntimeError(f"Marabou did not start: {reason}")
            start = time.perf_counter()
            output = process.communicate(timeout=seconds)[0].decode(errors="replace")
            elapsed = time.perf_counter() - start
        except subprocess.TimeoutExpired:
            return "unknown", float(seconds)
        finally:
            process.kill()
    for line in output.splitlines():
        if line.strip() in _VERDICTS:
            return _VERDICTS[line.strip()], elapsed
    warnings.warn(f"Marabou gave no verdict on {vnnlib_path}: {output[-300:]}", stacklevel=2)
    return "unknown", elapsed


def _options(cores):
    """Return the options of Marabou's command line, which default to DeepPoly and input splits.

    On several cores it splits and conquers, with a part of the box for each worker from the start.
    A part gets a minute, since Marabou discards the work on a part that it splits again.
    """
    if cores == 1:
        return ["--verbosity=0"]
    return [
        "--verbosity=0",
        "--snc",
        f"--num-workers={cores}",
        f"--initial-divides={math.ceil(math.log2(cores))}",
        "--initial-timeout=60",
    ]
