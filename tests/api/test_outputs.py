"""No command loses a user's file, and --json keeps standard output to itself."""

import inspect
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rulescope as rs
from rulescope.core.effort import Effort
from rulescope.core.guard import guarded_run
from rulescope.files.output import write

FILES = {
    "a.rules": "a & b | a & ~b\n",
    "loan.rules": 'if age > 50 then "grant" else "deny"\n',
    "bits.csv": "a,b,y\n" + "0,0,0\n0,1,0\n1,0,1\n1,1,1\n" * 10,
    "classes.json": '["deny", "grant"]',
    "claims.toml": '["Fair"]\nignores = "region"\n',
    "knows.csv": "head,relation,tail\nann,knows,bob\nbob,knows,cy\n",
    "valid.csv": "head,relation,tail\nann,knows,cy\n",
    "likes.csv": "person,friend\nann,bob\n",
    "facts/p.csv": "ann\n",
    "p.dl": '.decl p(x: symbol)\n.input p(filename="p.csv")\n.output p\np("bo").\n',
    "ab.lark": 'start: "a"* "b"\n',
    "known.csv": "string,label\nab,1\nba,0\n",
    "theory.txt": "y :- a.\n",
}
# Each command would write over the file that its last word names, which it also reads.
COMMANDS = """
train bits.csv --target y -o bits.csv
extract m.onnx --data loans.csv -o m.onnx
extract m.onnx --data loans.csv --test more.csv -o more.csv
extract m.onnx --data loans.csv --classes classes.json -o classes.json
extract outer.onnx --data loans.csv -o outer.data
predict a.rules bits.csv -o bits.csv
export a.rules -o a.rules
export a.rules -o link.rules
minimize a.rules -o a.rules
report loan.rules --model m.onnx --data loans.csv --claims claims.toml -o claims.toml
report loan.rules --model m.onnx --data loans.csv --old outer.onnx -o outer.data
verify loan.rules m.onnx --data loans.csv --certificate loans.csv
why m.onnx --data loans.csv --rows more.csv -o more.csv
diff outer.onnx m.onnx --data loans.csv -o outer.onnx
audit loan.rules --model m.onnx --data loans.csv --data more.csv --suspect region -o more.csv
explain m.onnx --data loans.csv --row 1 -o loans.csv
refine theory.txt bits.csv --target y -o theory.txt
closure 'likes(X, Y) :- likes(Y, X).' likes.csv --header -o .
closure p.dl facts -o facts
store export s.db -o s.db
graph learn knows.csv --valid valid.csv -o valid.csv
graph rules g.npz -o g.npz
grammar sample ab.lark -o ab.lark
grammar learn ab.lark --known known.csv --machine known.csv
"""


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, loans):
    import onnx

    folder = tmp_path_factory.mktemp("inputs")
    (folder / "facts").mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    for name, source in [
        ("loans.csv", loans.data),
        ("more.csv", loans.data),
        ("m.onnx", loans.model),
    ]:
        shutil.copy(source, folder / name)
    apart = {"save_as_external_data": True, "location": "outer.data", "size_threshold": 200}
    model = onnx.load(loans.model)
    for tensor in model.graph.initializer:  # only raw bytes are kept apart
        if tensor.data_type == onnx.TensorProto.FLOAT:
            tensor.CopyFrom(
                onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor), tensor.name)
            )
    onnx.save(model, folder / "outer.onnx", **apart)
    (folder / "link.rules").symlink_to("a.rules")
    rs.Store(folder / "s.db").add("p(1).")
    rs.learn_graph(folder / "knows.csv", length=1, output=folder / "g.npz")
    return folder


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", COMMANDS.strip().splitlines())
def test_no_output_replaces_an_input(cli, inputs, command):
    shutil.copytree(inputs, ".", symlinks=True, dirs_exist_ok=True)
    before, done = contents(), cli(*shlex.split(command))
    assert (done.code, "would replace an input" in done.err) == (2, True), done.err
    assert contents() == before


def test_every_function_with_an_output_is_guarded():
    public = [getattr(rs, name) for name in rs.__all__]
    methods = [m for c in public if inspect.isclass(c) for _, m in inspect.getmembers(c)]
    writing = [
        function
        for function in filter(inspect.isfunction, [*public, *methods])
        if {"output", "certificate"} & inspect.signature(function).parameters.keys()
        and function.__name__ not in ("__init__", "check")
    ]
    assert len(writing) > 15
    assert [each.__qualname__ for each in writing if not hasattr(each, "__wrapped__")] == []


def test_python_guards_the_file_behind_an_object(inputs):
    with pytest.raises(rs.FileError, match="would replace an input"):
        rs.graph_rules(rs.GraphModel.load(inputs / "g.npz"), output=inputs / "g.npz")


def test_python_guards_a_file_of_rules(inputs):
    with pytest.raises(rs.FileError, match="would replace an input"):
        rs.train_formula(inputs / "a.rules", output=inputs / "link.rules")


def test_two_outputs_need_two_names(tmp_path):
    with pytest.raises(rs.FileError, match="two outputs"):
        rs.learn_grammar('start: "a"', output=tmp_path / "x", plot=tmp_path / "x")


def test_ctrl_c_keeps_the_earlier_result(tmp_path):
    @guarded_run()
    def command(output, *, is_interrupted):
        with Effort().interruptible():
            if is_interrupted:
                raise KeyboardInterrupt
        write(output, "partial" if is_interrupted else "whole")

    command(path := tmp_path / "a.txt", is_interrupted=False)
    for name in ("a.partial.txt", "a.partial2.txt"):
        with pytest.warns(rs.RulescopeWarning, match=name):
            command(path, is_interrupted=True)
        assert (path.read_text(), (tmp_path / name).read_text()) == ("whole", "partial")


def test_ctrl_c_keeps_an_earlier_grammar(tmp_path):
    def interrupt(done, state):
        raise KeyboardInterrupt

    (path := tmp_path / "g.lark").write_text("earlier")
    with pytest.warns(rs.RulescopeWarning, match="g.partial.lark"):
        rs.learn_grammar({"ab": 1, "ba": 0}, method="ga", output=path, progress=interrupt)
    assert path.read_text() == "earlier"


NOISY = """
import atexit, ctypes, functools, os, subprocess, sys
import rulescope.api.closure as module
from rulescope.cli.main import main

@functools.wraps(module.closure)
def noisy(*arguments, quiet=module.closure, **options):
    print("from Python")
    os.write(1, b"from the descriptor")
    ctypes.CDLL(None).printf(b"from C")
    subprocess.run([sys.executable, "-c", "print('from a worker')"])
    atexit.register(print, "at exit")
    return quiet(*arguments, **options)

module.closure = noisy
main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it loads the C library as Unix does")
def test_json_is_alone_on_standard_output(tmp_path):
    command = [sys.executable, "-c", NOISY, "closure", "p(a).", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path)
    assert json.loads(done.stdout)["counts"] == {"p": 1}
    assert all(word in done.stderr for word in ("Python", "descriptor", "C", "worker", "exit"))
