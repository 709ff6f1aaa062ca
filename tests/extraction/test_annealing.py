"""Checks the compiled steps of the annealing and of the queries against plain versions."""

import numpy as np
import pandas as pd
import pytest
from numba import njit
from tables import loan_table

from rulescope.api.inputs.binding import Binding
from rulescope.extraction.atoms import Atoms, Style
from rulescope.extraction.bitsets import pack, unpack
from rulescope.extraction.lists.annealing import evaluate, literals, regression, size
from rulescope.extraction.lists.annealing.consensus import consensus_classes
from rulescope.extraction.lists.annealing.loop import anneal
from rulescope.extraction.lists.annealing.packing import PackedSample
from rulescope.extraction.lists.annealing.search import (
    cost_of,
    default_only,
    new_scratch,
    working_copy,
)
from rulescope.extraction.queries import Mixer, nearest_neighbours
from rulescope.extraction.sample import Sample
from rulescope.files.reading import Reading
from rulescope.logic.evaluate import Evaluator, classify
from rulescope.logic.features import Category
from rulescope.models.options import ModelOptions
from rulescope.models.points import to_matrix

ROWS = 1024


def wavy(rows):
    wave = np.sin(rows["age"].fillna(0) / 9) + 2 * rows["debt ratio"] + rows["owner"]
    return np.digitize(wave - (rows["region"] == "EU"), [0.5, 1.5])


@pytest.fixture(scope="module")
def world():
    table = loan_table(ROWS).drop(columns="decision")
    binding = Binding(wavy, table, ModelOptions(), Reading())
    model, frame = binding.model, binding.rows.frame
    sample = Sample(to_matrix(frame, model.features), model.predict(frame))
    atoms = Atoms.of(sample.rows, model.features)
    return PackedSample(sample, atoms, model.target, Style(linear=True)), frame, sample


def test_atoms_tested_a_group_at_a_time_hold_where_each_does_alone(world):
    _, frame, sample = world
    features = Binding(wavy, frame, ModelOptions(), Reading()).model.features
    atoms, evaluator = Atoms.of(sample.rows, features), Evaluator(frame)
    assert atoms.has_gaps.any()
    alone = [evaluator.holds(test) for test in atoms.tests]
    assert np.array_equal(unpack(atoms.bits(sample.rows), ROWS), alone)


@pytest.mark.parametrize("sum_rate", [None, 0.3])
def test_every_list_that_the_search_visits_means_what_it_prints(world, sum_rate):
    packed, frame, sample = world
    problem, sums = packed.problem(0, ROWS), packed.sum_settings(0, ROWS, sum_rate)
    temperatures, rng, scratch = np.full(7, 0.02), np.random.default_rng(0), new_scratch(problem)
    current, trial, best = (working_copy(problem, default_only(problem, 15)) for _ in range(3))
    measure_list, seen = njit(size.measure_list), set()
    for _ in range(150):
        best_cost, _ = anneal(
            problem,
            sums,
            current,
            trial,
            best,
            temperatures,
            15,
            2.0,
            0.5,
            1.003,
            0.25,
            rng,
            scratch,
        )
        for found in (current, trial):
            rules = packed.decode(found)
            is_correct = classify(rules, frame) == sample.answers
            assert cost_of(problem, sums, found, 0.0) == (~is_correct).sum()
            # The steps keep `fires` up to date, whereas cost_of computes it afresh.
            evaluate.find_correct_rows(problem.classes, found, 0, correct := scratch[0])
            assert (unpack(correct, ROWS) == is_correct).all()
            assert measure_list(problem, found)[0] == rules.conditions
            seen.add(str(rules))
        assert measure_list(problem, best)[0] <= 15
    assert len(seen) > 100
    assert any("at least" in text for text in seen)
    assert any(" * " in text for text in seen) == (sum_rate is not None)
    assert cost_of(problem, sums, best, 0.5) == best_cost
    assert best_cost < 0.8 * (ROWS - np.bincount(sample.answers).max())


def test_a_literal_is_scored_by_the_rows_that_it_wins():
    atom, gain, loss = np.random.default_rng(0).random((3, 640)) < 0.4
    loss &= ~gain
    matches = njit(literals._count_correct)(pack(atom), pack(loss), pack(gain | loss))
    assert matches - loss.sum() == (atom & gain).sum() - (atom & loss).sum()
    assert (unpack(pack(atom[:70]), 70) == atom[:70]).all()


def test_sweeping_solves_least_squares():
    design = np.random.default_rng(0).normal(size=(6, 4000)).astype(np.float32)
    gram, chosen = np.empty((6, 6)), np.zeros(5, np.int64)
    njit(regression.fill_gram)(design, gram)
    sweep = njit(regression.sweep)
    for variable in (0, 3, 1, 4, 3):
        sweep(gram, chosen, variable)
    expected = np.linalg.lstsq(design[[0, 1, 4]].T, design[5])[0]
    assert gram[[0, 1, 4], 5] == pytest.approx(expected, abs=1e-4)


def test_nearest_neighbours_equal_a_full_sort():
    points = np.random.default_rng(0).integers(0, 4, (5, 200)).astype(np.float32)
    distances = np.minimum((points[:, :, None] - points[:, None, :150]) ** 2, 4).sum(axis=0)
    np.fill_diagonal(distances, np.inf)
    expected = np.argsort(distances, kind="stable")[:, :10]
    assert (nearest_neighbours(points, 150, 10) == expected).all()


def test_queries_are_new_rows_of_known_values_that_keep_correlations():
    rng = np.random.default_rng(0)
    base = rng.normal(size=300)
    table = pd.DataFrame({"a": base, "b": base + rng.normal(0, 0.1, 300), "c": rng.random(300)})
    model = Binding(lambda r: r["a"] > 0, table, ModelOptions(), Reading()).model
    rows = table.to_numpy()
    queries = Mixer(rows, model.features).draw(np.arange(3000) % 300, rng)
    assert all(np.isin(queries[:, at], rows[:, at]).all() for at in range(3))
    assert len(np.unique(queries, axis=0)) > 2000
    assert np.corrcoef(queries[:, 0], queries[:, 1])[0, 1] > 0.95


def test_queries_reach_the_gaps_of_a_dense_discrete_table():
    rng = np.random.default_rng(0)
    grid = rng.permutation(np.array(list(np.ndindex(3, 3, 3, 3, 3, 3)), float))
    features = [Category(name, ("u", "v", "w")) for name in "abcdef"]
    queries = Mixer(grid[:500], features).draw(np.arange(5000) % 500, rng)
    unseen = set(map(tuple, grid[500:]))
    assert np.mean([tuple(query) in unseen for query in queries]) > 0.2


def test_only_a_clear_majority_of_lists_overrules_the_model(world):
    packed, frame, sample = world
    problem, lists = packed.problem(0, ROWS), []
    for seed in range(7):
        current, trial, best = (working_copy(problem, default_only(problem, 4)) for _ in range(3))
        steps, rng = np.full(60, 0.02), np.random.default_rng(seed)
        anneal(
            problem,
            None,
            current,
            trial,
            best,
            steps,
            4,
            2.0,
            0.5,
            1.1,
            0.0,
            rng,
            new_scratch(problem),
        )
        lists.append(best)
    votes = np.array([classify(packed.decode(each), frame) for each in lists])
    expected = sample.answers.copy()
    for label in range(3):
        expected[(votes == label).sum(axis=0) >= 5] = label
    for label in range(3):
        if (expected[sample.answers == label] != label).mean() >= 0.5:
            expected[sample.answers == label] = label
    found = unpack(consensus_classes(problem.classes, lists), ROWS)
    assert (found == (expected == np.arange(3)[:, None])).all()
    assert (expected != sample.answers).any()
