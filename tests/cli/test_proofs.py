import json
from pathlib import Path

import onnx
import pytest
from networks import dnf_network, linear_model


@pytest.fixture
def files(cli):
    onnx.save(dnf_network([[1, 2], [3, -4]], 4), "m.onnx")
    onnx.save(linear_model([1, -2, 0, 0], -0.5, last="Softsign"), "odd.onnx")
    Path("two.pla").write_text(".i 2\n.o 2\n11 10\n10 11\n")


@pytest.mark.parametrize(
    ("command", "code", "expected"),
    [
        ("verify a&b b&a", 0, {"verdict": "proved", "counterexample": None}),
        ("verify a a&b", 1, {"verdict": "refuted", "counterexample": {"a": True, "b": False}}),
        ("verify a a&b --assume b", 0, {"verdict": "proved"}),
        ("verify m.onnx f1&f2|f3&~f4 --boolean", 0, {"verdict": "proved"}),
        ("verify f1&f2 m.onnx --boolean --implies", 0, {"verdict": "proved"}),
        ("verify odd.onnx f1&~f2 --boolean", 3, {"verdict": "unknown"}),
        ("verify two.pla f1 --output-index 0", 0, {"verdict": "proved"}),
        ("minimize two.pla --output-index 0", 0, {"terms": 1, "literals": 1, "optimal": True}),
        ("minimize x+y>1|x>0", 3, {"terms": 2, "optimal": False}),
        ("extract m.onnx --boolean --method id3", 0, {"nodes": 13, "verdict": "proved"}),
        ("extract m.onnx --boolean --method dnf", 0, {"conditions": 4, "fidelity": 1}),
        (
            "audit f1&f2 --model m.onnx --boolean --truth f1&f2",
            0,
            {"fidelity": 13 / 16, "truth_agreement": 1},
        ),
    ],
)
def test_exit_codes_and_json(cli, files, command, code, expected):
    done = cli(*command.split(), "--json")
    assert (done.code, done.err) == (code, "")
    assert json.loads(done.out).items() >= expected.items()
    assert cli(*command.split()).code == code


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("verify m.onnx f1", "--boolean"),
        ("verify m.onnx f5 --boolean", "uses 'f5', which m.onnx lacks"),
        ("verify absent.onnx f1 --boolean", "absent.onnx: cannot read it"),
        ("verify a& b", "line 1, column 3"),
        ("minimize two.pla --output-index 2", "two.pla: --output-index counts from 0 to 1"),
        ("minimize x>1 -o out.pla", "Boolean inputs only"),
        ("extract m.onnx --method dnf", "needs --boolean"),
        ("audit f1 --model m.onnx", "give --data"),
        ("audit z --model m.onnx --boolean", "no column 'z' for the rules"),
        ("audit f1 --model m.onnx --boolean --suspect f9", "no column 'f9'"),
    ],
)
def test_bad_input(cli, files, command, message):
    done = cli(*command.split())
    assert (done.code, done.out) == (2, "")
    assert message in done.err


def test_a_fault_of_ours_does_not_look_like_a_refutation(cli, monkeypatch):
    monkeypatch.setattr("rulescope.api.verify_rules.compare_rules", None)
    assert cli("verify", "a", "b").code == 70
