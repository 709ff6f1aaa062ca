"""The two commands as users run them, and the files that the checker must refuse."""

import copy
import gzip
import json
import shutil
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
from networks import linear_model

import rulescope as rs
from rulescope.checker import document

SAVED = Path(__file__).parent.parent / "saved"
CERTIFICATE, MODEL = SAVED / "certificate-1.json", SAVED / "certificate-1.model.onnx"
BOX = {"a": (0, 1), "b": (0, 1)}


def test_a_proof_is_written_checked_and_rejected_for_another_model(cli):
    onnx.save(linear_model([2, -1], -0.5), "m.onnx")
    onnx.save(linear_model([2, -1], -0.7), "other.onnx")
    Path("box.csv").write_text("feature,low,high\nincome,0,1\ndebt,0,1\n")
    claim = ["income >= 0.8", "m.onnx", "--implies", "--box", "box.csv"]
    written = cli("verify", *claim, "--certificate", "proof.json.gz", "--json")
    assert json.loads(written.out)["certificate_models"] == ["m.onnx"]
    assert json.loads(gzip.decompress(Path("proof.json.gz").read_bytes()))["version"] == 2
    accepted = cli("check", "proof.json.gz", "m.onnx")
    assert accepted.code == 0
    assert accepted.out.startswith(
        "accepted: for every input in the domain, the model gives a class that these rules allow:\n"
        "  1. if income >= 0.8 then 1 else any class\n"
        "The domain is\n"
        "  income: number in [0, 1]\n"
        "  debt: number in [0, 1]\n"
        'The model takes income, debt, in this order. At its output "y", 1 is given where y > 0.'
    )
    rejected = cli("check", "proof.json.gz", "other.onnx", "--json")
    outcome = json.loads(rejected.out)
    assert (rejected.code, outcome["accepted"]) == (1, False)
    assert "income >= 0.8" in outcome["claim"]
    assert "leaf 3 (income: number in [0.8, 1]): nothing rules out" in outcome["reason"]


def test_nothing_is_written_without_a_proof(tmp_path):
    path, model = tmp_path / "proof.json", linear_model([2, -1], -0.5)
    verdict = rs.verify(model, decreasing="a", box=BOX, certificate=path)
    assert (verdict.status, verdict.certificate) == ("refuted", None)
    assert "no certificate is written" in verdict.notes[-1]
    with pytest.raises(rs.OptionError, match="about a model's weights"):
        rs.verify("f1", lambda x: x[:, 0], boolean=True, inputs=2, certificate=path)
    with pytest.raises(rs.OptionError, match="--certificate or --every-input, not both"):
        rs.verify("f1", model, boolean=True, every_input=True, certificate=path)
    assert list(tmp_path.iterdir()) == []


def test_a_proof_that_only_rounding_makes_true_gets_no_certificate(tmp_path):
    model = linear_model([1, 2**-30], -1)  # float32 loses the second term
    claim = {"boolean": True, "scores": "logit", "inputs": 2}
    assert rs.verify("f1 & ~f1", model, **claim)
    with pytest.raises(rs.LimitError, match="leans on rounding"):
        rs.verify("f1 & ~f1", model, **claim, certificate=tmp_path / "proof.json")
    assert list(tmp_path.iterdir()) == []


def test_the_checker_runs_alone_under_any_name(tmp_path):
    shutil.copytree(Path(document.__file__).parent, tmp_path / "audit")
    command = [sys.executable, "-X", "importtime", "audit", CERTIFICATE, MODEL]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path)
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert done.stdout.startswith("accepted: ")
    assert not loaded & {"rulescope", "numba", "scipy", "pysat", "pandas", "onnxruntime"}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cut.json", CERTIFICATE.read_bytes()[:-40], "cut short"),
        ("cut.json.gz", gzip.compress(CERTIFICATE.read_bytes())[:-40], "cannot read it"),
        ("empty.json", b"", "no certificate"),
        ("deep.json", b"[" * 100_000, "no certificate"),
        ("rules.json", b'{"version": 1}', "JSON, but no certificate"),
        ("new.json", b'{"format": "rulescope certificate", "version": 3}', "version is 3"),
        ("huge.json.gz", gzip.compress(b" " * 2_000_000), "limit of 1,000,000 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_refused(cli, monkeypatch, name, content, cause):
    monkeypatch.setattr(document, "MOST_BYTES", 1_000_000)
    Path(name).write_bytes(content)
    done = cli("check", name, MODEL)
    assert (done.code, done.out) == (2, "")
    assert done.err.startswith(f"error: {name}: ")
    assert cause in done.err


@pytest.mark.parametrize("name", ["1", "1-sigmoid", "1-tanh-twins", "1-trees", "2"])
def test_saved_certificates_are_still_accepted(name):
    assert rs.check(SAVED / f"certificate-{name}.json", SAVED / f"certificate-{name}.model.onnx")


def test_a_wrong_model_is_refused(cli):
    assert "not an ONNX model" in cli("check", CERTIFICATE, CERTIFICATE).err
    assert "about one model" in cli("check", CERTIFICATE, MODEL, MODEL).err
    assert "takes 2 columns" in rs.check(CERTIFICATE, linear_model([1, 1])).reason
    with pytest.raises(rs.ModelError, match="saved beside the certificate"):
        rs.check(CERTIFICATE, len)


def places(value, path=()):
    """Yield the way to each part of a certificate, but only to the first few of a list."""
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 4)):
            yield from places(value[key], (*path, key))


@pytest.mark.parametrize("version", [1, 2])
def test_any_entry_of_a_wrong_type_gives_an_answer_or_a_message(tmp_path, version):
    whole = json.loads((SAVED / f"certificate-{version}.json").read_text())
    model = onnx.load(SAVED / f"certificate-{version}.model.onnx")
    wrong, outcomes = [None, -1, 1e308, "x", [], {}, [[]], True, 10**400], set()
    for at, (*way, last) in enumerate(list(places(whole))[1:]):
        for value in (wrong[at % len(wrong)], wrong[at // 3 % len(wrong)]):
            part = changed = copy.deepcopy(whole)
            for key in way:
                part = part[key]
            part[last] = value
            (path := tmp_path / "changed.json").write_text(json.dumps(changed))
            try:
                outcomes.add(rs.check(path, model).accepted)
            except rs.FileError:
                outcomes.add("damaged")
    assert outcomes == {True, False, "damaged"}


def test_names_cannot_forge_lines_of_the_output(tmp_path):
    box = {"a\n  b: bool\x1b[2K": (0, 1), "label": (0, 1)}
    verdict = rs.verify(
        linear_model([2, 1], -1), increasing="label", box=box, certificate=tmp_path / "proof.json"
    )
    check = rs.check(verdict.certificate, *verdict.certificate_models)
    assert check.domain[0] == r"`a\n  b: bool\u001b[2K`: number in [0, 1]"
