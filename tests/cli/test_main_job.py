import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from networks import linear_model
from tables import uniform_table

import rulescope as rs


def test_from_a_table_to_sql(cli, loans, short_search):
    trained = cli("train", loans.data, "--target", "decision", "-o", "m.onnx", "--json")
    assert json.loads(trained.out)["accuracy"] > 0.92
    options = ["--max-conditions", 5, "-o", "r.rules", "--json"]
    report = json.loads(cli("extract", "m.onnx", "--data", loans.data, *options).out)
    rules = rs.load_rules("r.rules")
    assert (report["rules"], report["conditions"]) == (rules.leaves, rules.conditions)
    assert report["fidelity"] > 0.9
    assert report["fidelity_on"].startswith("300 rows of loans.csv that were set aside (the search")
    assert 'region = "NA"' in report["text"] or 'region != "NA"' in report["text"]
    assert cli("predict", "r.rules", loans.data).out.split() == [
        "prediction",
        *rules.predict(loans.table),
    ]
    assert cli("export", "r.rules", "-o", "r.sql").code == 0
    assert Path("r.sql").read_text() == cli("export", "r.rules", "--to", "sql").out


def test_an_unnamed_tensor_takes_the_columns_in_file_order_and_says_so(cli):
    onnx.save(linear_model([0, 1, 0, 0], -0.5), "m.onnx")
    uniform_table().to_csv("t.csv", index=False)
    Path("names.json").write_text('["low", "high"]')
    for names in ("low, high", "names.json"):
        done = cli("extract", "m.onnx", "--data", "t.csv", "--classes", names, "--method", "trepan")
        assert done.out.startswith(('if b > 0.5 then "high"', 'if b <= 0.5 then "low"'))
        assert "in this order: 'a', 'b', 'c'" in " ".join(done.out.replace("#", "").split())


def test_a_model_of_one_class_gets_a_warning(cli):
    onnx.save(linear_model([1, 1, 1, 1], 1), "m.onnx")
    uniform_table().to_csv("t.csv", index=False)
    done = cli("extract", "m.onnx", "--data", "t.csv", "--scores", "logit", "--json")
    assert (done.code, json.loads(done.out)["rules"]) == (0, 1)
    assert done.err == f"warning: {json.loads(done.out)['warnings'][0]}\n"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("extract absent.onnx --data t.csv", "absent.onnx: cannot read it: no such file"),
        ("extract cut.onnx --data t.csv", "cut.onnx: this is not an ONNX model, or it is damaged"),
        ("extract empty.csv --data t.csv", "empty.csv: this is not an ONNX model"),
        ("extract m.pkl --data t.csv", "m.pkl: rulescope opens no pickles"),
        ("extract nan.onnx --data t.csv", "nan.onnx: the model returns NaN for the row a = "),
        ("extract odd.onnx --data t.csv", "odd.onnx: onnxruntime cannot load the model"),
        ("extract m.onnx --data empty.csv", "empty.csv: the table is empty"),
        ("extract m.onnx --data header.csv", "header.csv: the table has no rows"),
        ("extract m.onnx --data wide.csv", "name the column of labels with --target"),
        ("extract m.onnx --data wide.csv --target labl", "did you mean 'label'?"),
        ("extract m.onnx --data word.csv", "word.csv, line 3: 'b' holds 'x', not a number"),
        ("extract m.onnx --data gap.csv", "returns NaN where 'b' is missing"),
        ("extract m.onnx --data inf.csv", "'b' holds 'inf' in row 2, not a finite number"),
        ("extract LOANS --data t.csv", "t.csv: no column 'age', 'debt ratio'"),
        ("extract m.onnx", "give --data"),
        ("extract m.onnx --data t.csv --classes a,a", "distinct names"),
        ("extract m.onnx --data t.csv --max-conditions -1", "--max-conditions lies between 0"),
        ("extract m.onnx --data t.csv --jobs 0", "jobs must be 1 or more"),
        ("extract m.onnx --data t.csv --time-limit 0", "above 0 seconds"),
        ("extract m.onnx --data t.csv --encoding klingon", "not a known encoding"),
        ("train t.csv --target z", "t.csv: no column 'z' for the target"),
        ("train wide.csv --target label --hidden big", "--hidden takes whole numbers"),
        ("predict bad.rules t.csv", "bad.rules, line 2, column 12: expected"),
        ("predict b>0 word.csv", "word.csv, line 3"),
        ("export absent.rules", "absent.rules: cannot read it"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_the_output_alone(cli, loans, command, message):
    good = linear_model([1, -1, 0, 0])
    files = {
        "m.onnx": good.SerializeToString(),
        "cut.onnx": good.SerializeToString()[:-30],
        "nan.onnx": linear_model([np.nan, 0, 0, 0]).SerializeToString(),
        "odd.onnx": linear_model([1, 0, 0, 0], last="NoSuchLayer").SerializeToString(),
        "m.pkl": b"",
        "t.csv": uniform_table(20).to_csv(index=False).encode(),
        "wide.csv": uniform_table(20).assign(label=[0, 1] * 10).to_csv(index=False).encode(),
        "empty.csv": b"",
        "header.csv": b"a,b,c,d\n",
        "word.csv": b"a,b,c,d\n1,2,3,4\n1,x,3,4\n",
        "gap.csv": b"a,b,c,d\n1,2,3,4\n1,,3,4\n",
        "inf.csv": b"a,b,c,d\n1,2,3,4\n1,inf,3,4\n",
        "bad.rules": b"if a > 1 then 1\nif b > 1.0 1 then 0\nelse 1",
        "out": b"precious",
    }
    for name, content in files.items():
        Path(name).write_bytes(content)
    done = cli(*[loans.model if word == "LOANS" else word for word in command.split()], "-o", "out")
    assert (done.code, done.out) == (2, "")
    assert done.err.startswith("error: ")
    assert done.err.count("error: ") == 1
    assert message in done.err
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == files


def test_a_fault_late_in_a_large_file_prints_no_predictions(cli):
    Path("t.csv").write_text("a,b\n" + "0.123456789,1\n" * 400_000 + "oops,1\n")
    done = cli("predict", "a > 0", "t.csv")
    assert (done.code, done.out) == (2, "")
    assert "line 400002" in done.err


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_a_real_ctrl_c_writes_the_best_rules(loans, tmp_path):
    # The program says when the search is under way, so the signal cannot come too early or late.
    program = (
        "import signal, sys, time, rulescope as rs\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"  # off in background jobs
        "def progress(done, state):\n"
        "    if done > 0: print(flush=True); time.sleep(60)\n"
        "print(rs.extract(*sys.argv[1:], output='r.rules', progress=progress).stop_reason)"
    )
    command = [sys.executable, "-c", program, loans.model, loans.data]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.stdout.read() == "interrupted\n"
    assert rs.load_rules(tmp_path / "r.rules").conditions > 0
