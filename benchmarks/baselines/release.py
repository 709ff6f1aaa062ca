"""Runs a benchmark's function on the last release of rulescope, which git has."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

COMMIT = "3881315"
_BENCHMARKS = Path(__file__).resolve().parents[1]
_CHILD = "import json, {0}; print(json.dumps({0}.{1}()))"


def result_of(function):
    """Return what a function without arguments gives with the release, by way of JSON."""
    module = Path(function.__code__.co_filename).stem
    with tempfile.TemporaryDirectory() as folder:
        git = ["git", "archive", "--prefix=rulescope/", COMMIT]
        files = subprocess.run(git, cwd=_BENCHMARKS.parent, capture_output=True, check=True).stdout
        subprocess.run(["tar", "-x", "-C", folder], input=files, check=True)
        command = [sys.executable, "-W", "ignore", "-c", _CHILD.format(module, function.__name__)]
        paths = {"PYTHONPATH": os.pathsep.join([folder, str(_BENCHMARKS)])}
        done = subprocess.run(
            command, cwd=folder, env=os.environ | paths, stdout=subprocess.PIPE, check=True
        )
    return json.loads(done.stdout.splitlines()[-1])
