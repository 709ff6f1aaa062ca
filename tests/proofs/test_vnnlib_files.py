"""VNN-LIB files as the competition gives them: packed, in version 2, and about two networks."""

import gzip
from pathlib import Path

import numpy as np
import onnx
import pytest
from networks import network_to_onnx, onnx_model, random_mlp

import rulescope as rs
from rulescope.logic.vnnlib import parse_vnnlib

GRID = np.mgrid[-1:1:201j, -1:1:201j].reshape(2, -1).T
ONE = """; a comment
(vnnlib-version <2.0>)
(declare-network f (declare-input X real [1,2]) (declare-output Y real [1,2]))
"""
BOX = "".join(f"(assert (and (<= -1.0 X[0,{at}]) (<= X[0,{at}] 1.0)))\n" for at in (0, 1))
OTHER = "(declare-network g {} (declare-input A real [1,2]) (declare-output B real [1,2]))\n"


def saved(name, seed):
    network = random_mlp(np.random.default_rng(seed), [2, 6, 5, 2], "relu")
    onnx.save(network_to_onnx(network), name)
    return network


def status_at(cli, text, *models):
    Path("p.vnnlib").write_text(text)
    files = [*models, "--vnnlib", "p.vnnlib"] if len(models) > 1 else [*models, "p.vnnlib"]
    code = cli("verify", *files, "--certificate", "c.json").code
    assert code or rs.check("c.json", *(models * 2)[: text.count("declare-network")])
    return ["proved", "refuted"][code]


@pytest.mark.parametrize("seed", range(3))
def test_one_network_holds_up_to_the_true_extreme(seed, cli):
    most = np.subtract(*saved("f.onnx", seed).outputs(GRID).T).max()
    for shift, status in ((0.1, "proved"), (-0.001, "refuted")):
        claim = f"(assert (> (- Y[0,0] Y[0,1]) {most + shift:.6f}))"
        assert status_at(cli, ONE + BOX + claim, "f.onnx") == status


@pytest.mark.parametrize("seed", range(3))
def test_two_networks_on_one_input_differ_by_their_true_gap(seed, cli):
    one, other = saved("f.onnx", seed), saved("g.onnx", seed + 10)
    most = (other.outputs(GRID) - one.outputs(GRID))[:, 1].max()
    text = ONE + OTHER.format("(isomorphic-to f)") + BOX
    text += "(assert (== X[0,0] A[0,0])) (assert (== A[0,1] X[0,1]))"
    assert list(parse_vnnlib(text).box) == ["X[0,0]", "X[0,1]"]
    for shift, status in ((0.1, "proved"), (-0.001, "refuted")):
        claim = f"(assert (> B[0,1] (+ Y[0,1] {most + shift:.6f})))"
        assert status_at(cli, text + claim, "f.onnx", "g.onnx") == status
    assert "give both models" in cli("verify", "f.onnx", "p.vnnlib").err


@pytest.mark.parametrize("seed", range(3))
def test_two_copies_of_a_network_fall_by_their_true_amount(seed, cli):
    values = saved("f.onnx", seed).outputs(GRID)[:, 0].reshape(201, 201)
    most = (np.maximum.accumulate(values) - values).max()
    text = ONE + OTHER.format("(equal-to f)") + BOX
    text += "(assert (== X[0,1] A[0,1])) (assert (and (<= A[0,0] X[0,0]) (>= A[0,0] -1.0)))"
    assert parse_vnnlib(text).box["A[0,0]"] == (-1, 1)
    for shift, status in ((0.1, "proved"), (-0.001, "refuted")):
        claim = f"(assert (> (- B[0,0] Y[0,0]) {most + shift:.6f}))"
        assert status_at(cli, text + claim, "f.onnx") == status


def test_a_number_has_the_type_of_its_variable():
    box = parse_vnnlib(ONE.replace("real", "float32") + BOX.replace(" 1.0", " 0.1")).box
    assert box["X[0,0]"] == (-1, float(np.float32(0.1)))


def test_packed_files_give_the_same_verdict_and_certificate(cli):
    saved("f.onnx", 0)
    Path("f.onnx.gz").write_bytes(packed := gzip.compress(Path("f.onnx").read_bytes()))
    Path("p.VNNLIB.GZ").write_bytes(gzip.compress(f"{ONE}{BOX}(assert (> Y[0,0] 99.0))".encode()))
    verdict = rs.verify("f.onnx.gz", "p.VNNLIB.GZ", certificate="c.json")
    assert verdict.certificate_models == ("f.onnx.gz",)
    assert rs.check("c.json", "f.onnx.gz")
    for content, cause in ((packed[:-20], "cut short"), (b"plain", "not a gzipped file")):
        Path("f.onnx.gz").write_bytes(content)
        failed = cli("verify", "f.onnx.gz", "p.VNNLIB.GZ")
        assert (failed.code, cause in failed.err, "f.onnx.gz" in failed.err) == (2, True, True)


def test_an_input_with_its_axes_in_another_order_is_refused(tmp_path):
    model = onnx_model([("Flatten", ["x"], "y")], {}, [1, 2, 3], [1, 6])
    text = "(vnnlib-version <2.0>) (declare-network f (declare-input X real [3,2])"
    text += " (declare-output Y real [6]))"
    text += "".join(f"(assert (== X[{a},{b}] 0.0))" for a in range(3) for b in range(2))
    (tmp_path / "p.vnnlib").write_text(text)
    with pytest.raises(rs.ModelError, match=r"shape \[2, 3\], and the property's \[3, 2\]"):
        rs.verify(model, tmp_path / "p.vnnlib")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (ONE + BOX + "(assert (<= X[0,5] 1.0))", 6, "out of bounds"),
        (ONE + BOX + "(assert (<=? X[0,0] 1.0))", 6, "does not allow '?'"),
        (ONE + BOX + "(assert (<= (* X[0,0] Y[0,0]) 1.0))", 6, "cannot be multiplied"),
        (ONE + BOX + "(assert (<= X[0,0] -2.0))", 6, "the box is empty"),
        (ONE + BOX + "\0(assert (<= X[0,0] 0.0))", 6, "zero byte"),
        (ONE + "(assert (<= Y[0,0] 1.0))", None, "X[0,0] has no lower or upper bound"),
        (ONE.replace("real", "int32") + "(assert (<= Y[0,0] 1))", None, "must be of the type"),
        (ONE.replace("[1,2]", "[9999,9999]") + BOX, None, "passes the limit"),
        (ONE + "(assert " + "(and " * 300_000, None, "limit"),
        (
            ONE.replace("(declare-out", '(declare-hidden H real [2] "h") (declare-out')
            + BOX
            + "(assert (<= H[0] 1.0))",
            6,
            "hidden layer",
        ),
    ],
    ids=range(10),
)
def test_what_is_wrong_or_unsupported_is_named(text, line, cause):
    with pytest.raises(rs.RulesError) as caught:
        parse_vnnlib(text)
    assert cause in caught.value.cause
    assert caught.value.line == line
