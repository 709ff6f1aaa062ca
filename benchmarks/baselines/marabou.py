"""Puts a VNN-LIB property of an ONNX network to Marabou 2 (Wu et al. 2024), without Gurobi."""

import gzip
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

_VERDICTS = {"unsat": "proved", "sat": "refuted"}
_CHILD = """
import sys
from maraboupy import MarabouCore
print("ready", flush=True)
sys.exit(MarabouCore.maraboupyMain(["Marabou", *sys.argv[1:]]))
"""


def solve(network_path, vnnlib_path, seconds):
    """Return "proved", "refuted" or "unknown", and the seconds that Marabou took on one core.

    The clock starts once Python and Marabou are loaded, so it covers reading both files. Marabou
    can overrun its own time limit, so its process is killed after `seconds`.
    """
    with tempfile.TemporaryDirectory() as folder:
        paths = [_unpacked(Path(path), folder) for path in (network_path, vnnlib_path)]
        return _solve(*paths, seconds)


def _unpacked(path, folder):
    if path.suffix != ".gz":
        return path
    Path(folder, path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    return Path(folder, path.stem)


def _solve(network_path, vnnlib_path, seconds):
    command = [sys.executable, "-c", _CHILD, network_path, vnnlib_path, "--verbosity=0"]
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
