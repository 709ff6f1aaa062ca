"""The verifiers that the benchmarks run give the verdicts that trying every input gives."""

import itertools

import lightgbm
import numpy as np
import onnx
import pytest
import xgboost
from baselines import marabou, veritas
from onnx import helper, numpy_helper

GRID = np.array(list(itertools.product(range(5), repeat=3)), dtype=float)


def booster_and_scores(library, seed):
    """Return a small booster on three whole columns, and its raw score on each cell of the grid."""
    rng = np.random.default_rng(seed)
    rows = rng.integers(5, size=(300, 3)).astype(float)
    labels = rows @ [1, -0.2, 0.5] + rng.normal(0, 0.8, 300) > 2.6
    if library == "xgboost":
        model = xgboost.XGBClassifier(n_estimators=6, max_depth=3, n_jobs=1).fit(rows, labels)
        return model.get_booster(), model.predict(GRID, output_margin=True).reshape(5, 5, 5)
    model = lightgbm.LGBMClassifier(n_estimators=6, learning_rate=0.4, n_jobs=1, verbose=-1)
    booster = model.fit(rows, labels).booster_
    return booster, booster.predict(GRID, raw_score=True).reshape(5, 5, 5)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
@pytest.mark.parametrize("seed", range(3))
def test_veritas(library, seed):
    booster, everywhere = booster_and_scores(library, seed)
    for box in ([(0, 4)] * 3, [(3, 4), (0, 4), (1, 4)], [(1, 2), (1, 3), (2, 2)]):
        scores = everywhere[tuple(slice(low, high + 1) for low, high in box)]
        assert veritas.policy(booster, box, scores.max() + 1e-3, 60)[0] == "proved"
        assert veritas.policy(booster, box, scores.max() - 1e-3, 60)[0] == "refuted"
        for column in range(3):
            steps = np.diff((scores > 0).astype(int), axis=column)
            for claim, fails in ((veritas.ignores, steps != 0), (veritas.increasing, steps < 0)):
                expected = "refuted" if fails.any() else "proved"
                assert claim(booster, box, column, 60)[0] == expected


@pytest.mark.parametrize("cores", [1, 2])
@pytest.mark.parametrize(("step", "expected"), [(0.01, "proved"), (-0.01, "refuted")])
def test_marabou(cores, step, expected, tmp_path):
    first, second = np.float32([[1, -1], [2, 1]]), np.float32([[1], [-2]])
    graph = helper.make_graph(
        [
            helper.make_node("MatMul", ["x", "first"], ["sums"]),
            helper.make_node("Relu", ["sums"], ["hidden"]),
            helper.make_node("MatMul", ["hidden", "second"], ["y"]),
        ],
        "tiny",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, 2])],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [1, 1])],
        [numpy_helper.from_array(first, "first"), numpy_helper.from_array(second, "second")],
    )
    onnx.save(helper.make_model(graph), tmp_path / "tiny.onnx")
    points = np.array(list(itertools.product(np.linspace(-1, 1, 41), repeat=2)))
    highest = (np.maximum(points @ first, 0) @ second).max()
    (tmp_path / "tiny.vnnlib").write_text(
        "".join(f"(declare-const {name} Real)\n" for name in ("X_0", "X_1", "Y_0"))
        + "".join(f"(assert (>= X_{at} -1))\n(assert (<= X_{at} 1))\n" for at in range(2))
        + f"(assert (>= Y_0 {highest + step}))\n"
    )
    assert marabou.solve(tmp_path / "tiny.onnx", tmp_path / "tiny.vnnlib", 60, cores)[0] == expected
