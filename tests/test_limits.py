"""Input past a limit is refused in a process that has little memory and little time."""

import io
import json
import os
import subprocess
import sys
import zipfile
from itertools import zip_longest

import numpy as np
import pytest

from rulescope.core import limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

CAPPED = """
import contextlib, io, json, resource, signal, sys
from rulescope.cli.main import main

resource.setrlimit(resource.RLIMIT_DATA, (1500 << 20, 1500 << 20))
for arguments in json.load(sys.stdin):
    signal.setitimer(signal.ITIMER_PROF, 30)  # seconds of processor time, which end the process
    with contextlib.redirect_stderr(io.StringIO()) as message:
        try:
            main(arguments)
        except SystemExit as stop:
            print(json.dumps([stop.code, message.getvalue()[:400]]), flush=True)
"""
DEEP = 50_000
DOUBLING = "".join(f"let c{n + 1} = c{n} & b | ~c{n} & a\n" for n in range(40))
EXPORT = ["export", "{}", "--to", "sql"]
CASES = {
    "brackets.rules": ("~(a & " * DEEP + "b" + ")" * DEEP, EXPORT),
    "blocks.rules": ("if a then " * 5000 + "1" + " else 0" * 5000, EXPORT),
    "long.rules": ("a & " * limits.RULES_CHARACTERS + "a", EXPORT),
    "doubling.rules": (f"let c0 = a\n{DOUBLING}if c40 then 1 else 0", EXPORT),
    "nested.json": ('{"format": ' + "[" * DEEP, EXPORT),
    "wide.pla": (".i 999999999\n.o 1\n", ["minimize", "{}"]),
    "long.pla": (".i 1\n.o 1\n" + "1 1\n" * (limits.PLA_CHARACTERS // 3), ["minimize", "{}"]),
    "premises.dl": ("p(X) :- " + "q(X), " * 20_000 + "q(X).", ["closure", "{}"]),
    "long.dl": (
        f"p(X) :- {'q' * 200}(X).\n" * (limits.PROGRAM_CHARACTERS // 200),
        ["closure", "{}"],
    ),
    "repeats.lark": ('start: (("a"~999)~999)~999', ["grammar", "sample", "{}"]),
    "pattern.lark": ("start: /((a{999}){999}){999}/", ["grammar", "sample", "{}"]),
    "brackets.lark": (
        "start: " + "(" * 20_000 + '"a"' + ")*" * 20_000,
        ["grammar", "sample", "{}"],
    ),
    "symbols.lark": (
        "start: " + " | ".join(f'"{chr(point)}"' for point in range(256, 600)),
        ["grammar", "learn", "{}"],
    ),
    "strings.csv": (f"string,label\n{'a' * 99_999},1\nb,0\n", ["grammar", "learn", "{}"]),
    "wide.csv": (
        "\n".join(",".join(f"{start}{n}" for n in range(100_000)) for start in ("c", "")),
        ["predict", "c1 > 0", "{}"],
    ),
    "long.theory": ("y :- a.\n" * 100_000, ["refine", "{}", "rows.csv", "--target", "a"]),
    "hidden.csv": (
        "a,y\n1,0\n2,1\n",
        ["train", "{}", "--target", "y", "-o", "m.onnx", "--hidden", "999999999"],
    ),
    "length.csv": ("a,r,b\n", ["graph", "learn", "{}", "-o", "m.npz", "--length", "999999"]),
    "packed.npz": (None, ["grammar", "accepts", "{}", "a"]),
}


def lying_archive():
    """Its one array says that it has a trillion cells."""
    header = {"descr": "|u1", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(array := io.BytesIO(), header)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("header.npy", array.getvalue())
    return file.getvalue()


def python(code, folder, given=""):
    threads = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}  # each reserves memory
    command, env = [sys.executable, "-c", code], os.environ | threads
    return subprocess.run(
        command, input=given, capture_output=True, text=True, cwd=folder, env=env
    ).stdout


def test_input_past_a_limit_is_refused(tmp_path):
    """One process runs all the cases, since starting it takes longer than most of them."""
    (tmp_path / "rows.csv").write_text("a,b\n0,1\n1,0\n")
    for name, (text, _) in CASES.items():
        (tmp_path / name).write_bytes(text.encode() if text else lying_archive())
    commands = [[word.format(name) for word in words] for name, (_, words) in CASES.items()]
    lines = python(CAPPED, tmp_path, json.dumps(commands)).splitlines()
    causes = "limit", "deeper", "between", "from 1 to", "damaged"
    for name, line in zip_longest(CASES, lines):
        assert line, f"{name} ended the process"
        code, message = json.loads(line)
        assert code == 2, (name, message)
        assert any(cause in message for cause in causes), (name, message)
