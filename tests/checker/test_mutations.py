"""A false claim is never accepted, whatever is changed in a certificate or in its model.

Each claim is true by a hair, and brute force on every input says whether a changed one still is.
"""

import copy
import re
import tempfile
from functools import cache

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from small_domain import EVERY, VALUES, fitted

import rulescope as rs
from rulescope.checker.check import check_document
from rulescope.checker.document import Damaged, load

pytestmark = pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
HAIR, NOISE = 1e-4, 1e-5
POLICY = "age > 22 and job != 'vet'"
IN_POLICY = ((EVERY["age"] > 22) & (EVERY["job"] != "vet")).to_numpy()
every_case = pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, "policy") for name in ("relu in onnx", "tanh", "boosting in onnx", "xgboost")),
        *((name, "ignores") for name in ("sigmoid", "forest")),
        *((name, "increasing") for name in ("linear", "boosting in onnx")),
    ],
)


def extreme(kind, probabilities, is_open=slice(None)):
    """The least threshold or tolerance for which the claim holds on these inputs."""
    kept = np.full(len(EVERY), np.nan)
    kept[is_open] = probabilities[is_open]
    if kind == "policy":
        return np.nanmax(kept[IN_POLICY])
    grid = kept.reshape([len(each) for each in VALUES.values()])
    if kind == "ignores":
        return np.nanmax(np.ptp(grid, axis=4))
    return np.nanmax(np.fmax.accumulate(grid, axis=1)[:, :-1] - grid[:, :-1])


@cache
def proved(name, kind, without_kids=None):
    """A certificate, its model, and the threshold or the tolerance that it is for."""
    model, table, probabilities = fitted(name)
    is_open = (EVERY["kids"] != without_kids).to_numpy()
    level = float(extreme(kind, probabilities[:, 1], is_open)) + HAIR
    with tempfile.TemporaryDirectory() as folder:
        shared = {"data": table[is_open], "certificate": f"{folder}/proof.json"}
        if kind == "policy":
            claim = f'if {POLICY} then 0 else "any"'
            verdict = rs.verify(claim, model, implies=True, threshold=level, **shared)
        else:
            column = "sex" if kind == "ignores" else "debt"
            verdict = rs.verify(model, **{kind: column}, tolerance=level, **shared)
        document, saved = load(verdict.certificate), onnx.load(*verdict.certificate_models)
    assert check_document(document, [saved])
    return document, saved, level


def at_level(document, level):
    """The certificate for another threshold or tolerance, with its inequalities made to match."""
    document = copy.deepcopy(document)
    if "tolerance" not in document["claim"]:
        document["models"][0]["decision"]["cutoff"] = level
        return document
    before, document["claim"]["tolerance"] = document["claim"]["tolerance"], level
    for inequality in document["inequalities"]:
        if abs(inequality["constant"]) == before:
            inequality["constant"] = float(np.copysign(level, inequality["constant"]))
    return document


def with_steps(document, steps):
    return document | {"proofs": [{"steps": steps}]}


def is_accepted(document, model):
    try:
        return check_document(document, [model]).accepted
    except Damaged:
        return False


def run(model):
    """The second class's probability for every input, by onnxruntime."""
    types = {onnx.TensorProto.FLOAT: "f4", onnx.TensorProto.DOUBLE: "f8"}
    feed = {
        port.name: EVERY[[port.name]].to_numpy(types.get(port.type.tensor_type.elem_type, object))
        for port in model.graph.input
    }
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)[-1][:, -1]


@every_case
def test_a_dropped_leaf_is_missed(name, kind):
    document, model, _ = proved(name, kind)
    steps = document["proofs"][0]["steps"]
    leaves = [at for at, step in enumerate(steps) if step == "leaf"]
    for at in {leaves[0], leaves[len(leaves) // 2], leaves[-1]}:
        assert not is_accepted(with_steps(document, steps[:at] + steps[at + 1 :]), model)
    reason = check_document(with_steps(document, steps[:-1]), [model]).reason
    assert re.search(f"leaf {len(leaves):,}.*: it is missing", reason)


@pytest.mark.parametrize("name", ["relu in onnx", "boosting in onnx"])
def test_a_moved_split_leaves_a_leaf_open(name):
    document, model, _ = proved(name, "policy")
    steps, reasons = document["proofs"][0]["steps"], []
    for at in [at for at, step in enumerate(steps) if step[0] == "split"][:8]:
        moved = copy.deepcopy(steps)
        moved[at][3] -= 2
        reasons.append(check_document(with_steps(document, moved), [model]).reason)
    assert any(re.search(r"leaf \d+ \(.*age.*\): nothing rules out", each) for each in reasons)


@every_case
def test_a_level_that_is_false_by_a_hair_is_rejected_with_any_steps(name, kind):
    document, model, level = proved(name, kind)
    assert is_accepted(at_level(document, level + HAIR / 100), model)
    if (level := level - 2 * HAIR) < 0:
        return
    false, rng = at_level(document, level), np.random.default_rng(0)
    assert "nothing rules out a violation" in check_document(false, [model]).reason
    steps = false["proofs"][0]["steps"]
    for at in rng.integers(len(steps), size=6):
        for changed in ("leaf", steps[rng.integers(len(steps))]):
            assert not is_accepted(
                with_steps(false, [*steps[:at], changed, *steps[at + 1 :]]), model
            )


@every_case
def test_a_wider_domain_is_accepted_only_if_the_claim_holds_there(name, kind):
    truth, false_ones = extreme(kind, fitted(name)[2][:, 1]), 0
    for kids in (0, 2):
        document, model, level = proved(name, kind, kids)
        wider = [c | {"range": [0, 2]} if c["name"] == "kids" else c for c in document["domain"]]
        if truth > level + NOISE:
            false_ones += 1
            assert not is_accepted(document | {"domain": wider}, model)
    assert false_ones or name in ("linear", "sigmoid") or kind != "policy"


@every_case
def test_a_changed_weight_is_accepted_only_if_the_claim_still_holds(name, kind):
    (document, original, level), rng, seen = proved(name, kind), np.random.default_rng(0), set()
    assert np.allclose(run(original), fitted(name)[2][:, 1], atol=NOISE)
    for size in (1e-6, 1e-2, 1e-2, 0.1, 0.1, 0.1, 1, 1, 1, 3, 3, 3):
        model = with_noise(original, size, rng)
        is_false, accepted = extreme(kind, run(model)) > level + NOISE, is_accepted(document, model)
        assert not (is_false and accepted)
        seen.add("false" if is_false else "accepted" if accepted else "open")
    assert {"false", "accepted"} <= seen


def with_noise(original, size, rng):
    """A copy of the model in which about a fifth of the weights and the votes are changed."""

    def noisy(values):
        noise = size * rng.normal(size=values.shape) * (rng.random(values.shape) < 0.2)
        return (values + noise * abs(values).mean()).astype(values.dtype)

    model = copy.deepcopy(original)
    attributes = [a for node in model.graph.node for a in node.attribute if "_weights" in a.name]
    for tensor in [*model.graph.initializer, *(a.t for a in attributes if not a.floats)]:
        if (values := numpy_helper.to_array(tensor)).dtype.kind == "f" and values.size > 2:
            tensor.CopyFrom(numpy_helper.from_array(noisy(values), tensor.name))
    for attribute in attributes:
        attribute.floats[:] = noisy(np.array(attribute.floats)).tolist() if attribute.floats else []
    return model
