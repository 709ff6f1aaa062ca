"""Files of named claims, which gate a release."""

import json
from pathlib import Path

import onnx
import pytest
from networks import linear_model

import rulescope as rs

TRUE_ONES = """
["Much income is enough"]
policy = "rich.rules"

[rising]
Increasing = "income"
tolerance = 0
"""


@pytest.fixture
def run(cli):
    onnx.save(linear_model([2, -1], -0.5), "m.onnx")
    Path("box.csv").write_text("feature,low,high\nincome,0,1\ndebt,0,1\n")
    Path("gate").mkdir()
    Path("gate/rich.rules").write_text("income >= 0.8")

    def verify(text, *more):
        Path("gate/claims.toml").write_text(text)
        return cli("verify", "m.onnx", "--claims", "gate/claims.toml", "--box", "box.csv", *more)

    return verify


def test_all_must_be_proved(run):
    done = run(TRUE_ONES, "--certificate", "gate")
    assert (done.code, done.out.splitlines()[-1]) == (
        0,
        "proved: 2 claims in claims.toml: 2 proved, 0 unknown, 0 refuted.",
    )
    assert rs.check("gate/1-much-income-is-enough.json.gz", "m.onnx")
    done = run(f'{TRUE_ONES}\n["At 0.9"]\npolicy = "rich.rules"\nthreshold = 0.9', "--json")
    claims = json.loads(done.out)["claims"]
    assert (done.code, [c["verdict"] for c in claims]) == (1, ["proved", "proved", "refuted"])
    assert claims[2]["name"] == "At 0.9"
    assert claims[2]["counterexample"]["income"] >= 0.8


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "there is no claim"),
        ("[a", "not valid TOML"),
        ("ignores = 'debt'", "'ignores' is no claim"),
        ("[a]\nignore = 'debt'", "did you mean 'ignores'"),
        ("[a]\nignores = []", "ignores takes text in quotes or a list"),
        ("[a]\nignores = 'debt'\ntolerance = '5%'", "tolerance takes a number"),
        ("[a]\nignores = 'debt'\nincreasing = 'debt'", "just one of"),
        ("[a]\nassume = 'debt > 0'", "just one of"),
        ("[a]\nignores = 'sex'", "claim 'a'"),
        ("[a]\npolicy = 'absent.rules'", "cannot read it"),
    ],
)
def test_a_faulty_file_never_passes(run, text, cause):
    done = run(text)
    assert (done.code, done.out) == (2, "")
    assert done.err.startswith("error: gate/claims.toml")
    assert cause in done.err
