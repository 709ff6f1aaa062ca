"""The walk over a ReLU network's regions, against the network itself and plain linear programs."""

import numpy as np
import pandas as pd
import pytest
from networks import awkward_mlp
from scipy.optimize import linprog

from rulescope.core.effort import Effort
from rulescope.extraction.trees.c45 import Fork, grow_pruned
from rulescope.extraction.weights import cnet
from rulescope.extraction.weights.local_rules import as_condition, region_around
from rulescope.logic.box import Box
from rulescope.logic.evaluate import classify
from rulescope.logic.features import Number, Target, default_names
from rulescope.logic.nodes import splits_of
from rulescope.logic.printer import print_condition
from rulescope.models.network import Layer, Network
from rulescope.proofs.regions import tree
from rulescope.proofs.regions.ec_dt import ROOT, SPLIT
from rulescope.proofs.regions.problem import Problem
from rulescope.proofs.regions.tree import grow

SHAPES = [(2, 6, 5, 2), (3, 5, 4, 3), (4, 7, 1), (2, 4, 4, 4, 5), (1, 6, 6, 2), (3, 4)]
MANY = 10**6


def case(seed, activation="relu", sizes=None):
    """Every third box fixes a feature, and the units of the features lie far apart."""
    rng, sizes = np.random.default_rng(seed), sizes or SHAPES[seed % len(SHAPES)]
    first, *rest = awkward_mlp(rng, sizes, activation).layers
    units = 10.0 ** rng.integers(-3, 5, sizes[0])
    first = Layer(first.weights / units[:, None], first.bias, first.activation)
    box = Box(-rng.uniform(0.5, 2, sizes[0]) * units, rng.uniform(0.5, 2, sizes[0]) * units)
    if seed % 3 == 1 and sizes[0] > 1:
        box.low[0] = box.high[0]
    return Network((first, *rest)), box, rng


def classes_by(rules, points):
    return classify(rules, pd.DataFrame(points, columns=list(rules.feature_by_name)))


def centre_of(leaf, grown, box):
    """Return the centre and the radius of the largest ball in a leaf, within the unit cube."""
    size, cuts = box.free.sum(), []
    while (slot := grown.slots[leaf]) != ROOT:
        leaf = slot // 2
        cuts.append(box.to_unit_planes(grown.planes[[leaf]] * (-1 if slot % 2 else 1)))
    faces = np.block([[np.eye(size), np.zeros((size, 1))], [-np.eye(size), np.ones((size, 1))]])
    planes = np.vstack([*cuts, faces])
    planes /= np.linalg.norm(planes[:, :-1], axis=1, keepdims=True)
    found = linprog([*[0] * size, -1], np.c_[-planes[:, :-1], np.ones(len(planes))], planes[:, -1])
    return box.low + np.eye(len(box.low))[:, box.free] @ found.x[:-1] * (
        box.high - box.low
    ), -found.fun


def plain_count(hidden, box):
    """Tries both signs of each unit, and keeps those that leave room for a ball."""
    free = box.free.sum()
    faces = np.block([[np.eye(free), np.zeros((free, 1))], [-np.eye(free), np.ones((free, 1))]])

    def has_room(cuts):
        radius = np.linalg.norm(cuts[:, :-1], axis=1)
        found = linprog([*[0] * free, -1], np.c_[-cuts[:, :-1], radius], cuts[:, -1], bounds=(0, 1))
        return found.success and -found.fun > 1e-7

    def count(depth, inputs, outputs, cuts):
        if depth == len(hidden):
            return 1
        layer, unit = hidden[depth], len(outputs)
        if unit == len(layer.bias):
            return count(depth + 1, np.array(outputs), [], cuts)
        plane = layer.weights[:, unit] @ inputs + np.eye(free + 1)[-1] * layer.bias[unit]
        if np.abs(plane[:-1]).sum() < 1e-12:
            return count(depth, inputs, [*outputs, plane * (plane[-1] > 0)], cuts)
        sides = ((plane, np.vstack([cuts, plane])), (0 * plane, np.vstack([cuts, -plane])))
        return sum(count(depth, inputs, [*outputs, out], c) for out, c in sides if has_room(c))

    return count(0, box.to_unit_planes(np.eye(len(box.low), len(box.low) + 1)), [], faces)


@pytest.mark.parametrize("seed", range(24))
def test_the_tree_equals_the_network_at_samples_and_in_every_leaf(seed):
    network, box, rng = case(seed)
    grown = grow(Problem.of_classes(network, box), MANY, Effort())
    target = Target("class", tuple(range(network.scores(box.low[None]).shape[1])))
    rules = grown.as_rules(box, list(default_names(len(box.low))), target)
    leaves = np.flatnonzero(grown.labels != SPLIT)
    centres, radii = zip(*(centre_of(leaf, grown, box) for leaf in leaves), strict=True)
    assert min(radii) > -1e-9
    points = np.vstack([centres, box.sample(3000, rng)])
    expected = network.scores(points).argmax(axis=1)
    is_roomy = np.array(radii) > 1e-9  # in the others, outputs tie but for rounding
    assert (grown.labels[leaves] == expected[: len(leaves)])[is_roomy].all()
    assert (classes_by(rules, points) == expected)[np.append(is_roomy, [True] * 3000)].all()
    splits = [(n.test, n.then, n.otherwise) for _, n in splits_of(rules.nodes)]
    assert len(set(splits)) == len(splits)
    assert all(rules.nodes[then] != rules.nodes[otherwise] for _, then, otherwise in splits)


@pytest.mark.parametrize("seed", range(12))
def test_region_counts_equal_a_plain_enumeration(seed):
    network, box, _ = case(seed)
    problems = Problem.of_regions(network.layers[:-1], box), Problem.of_classes(network, box)
    counts = {grow(problem, MANY, Effort()).regions for problem in problems}
    assert counts == {plain_count(network.layers[:-1], box)}


@pytest.mark.parametrize("seed", range(4))
def test_an_undecided_program_is_solved_exactly(seed, monkeypatch):
    network, box, _ = case(seed)
    problem, steps, step = Problem.of_classes(network, box), [], tree.step
    monkeypatch.setattr(tree, "step", lambda *given: steps.append(1) or step(*given))
    sure = grow(problem, MANY, Effort())
    few = len(steps)
    exact = grow(problem._replace(most_pivots=0), MANY, Effort())
    assert len(steps) > 2 * few
    assert exact.regions == sure.regions
    assert sorted(exact.labels) == sorted(sure.labels)


def tree_classes(network, box, points):
    grown = grow(Problem.of_classes(network, box), MANY, Effort())
    rules = grown.as_rules(box, list(default_names(len(box.low))), Target("class", (0, 1)))
    return classes_by(rules, points)


@pytest.mark.parametrize("ends", [(-3, 1e10), (-1e13, 1e13), (-1e18, 3), (-1e25, 1e30)], ids=str)
@pytest.mark.parametrize("seed", [1, 2])
def test_a_huge_box_loses_nothing_near_the_origin(ends, seed):
    rng = np.random.default_rng(seed)
    shapes = [(2, 3, "relu"), (3, 2, "relu"), (2, 2, "none")]
    *hidden, last = [Layer(rng.normal(size=(a, b)), rng.normal(size=b), f) for a, b, f in shapes]
    points = rng.uniform(-3, 3, (2000, 2))
    balance = Network((*hidden, last)).scores(points).mean(axis=0)
    network = Network((*hidden, Layer(last.weights, last.bias - balance, "none")))
    expected = network.scores(points).argmax(axis=1)
    assert 0 < expected.mean() < 1
    assert (
        tree_classes(network, Box(*np.array([ends, ends], float).T.copy()), points) == expected
    ).all()


@pytest.mark.parametrize("high", [10, 1e11, 1e20])
def test_a_narrow_band_is_a_region_and_bounds_the_rule_beside_it(high):
    hidden = Layer(np.ones((1, 2)), np.array([-1.0, -4.0]), "relu")
    network = Network((hidden, Layer(np.array([[0, 1.0], [0, -1]]), np.array([2, 0.0]), "none")))
    box = Box(np.zeros(1), np.array([high], float))
    assert grow(Problem.of_regions((hidden,), box), MANY, Effort()).regions == 3
    planes, is_above, _ = region_around(network, np.array([3.5]))
    assert print_condition(as_condition(planes, is_above, box, ["x"])) == "x <= 4 and x > 3"


def test_a_tie_on_the_edge_of_the_box_keeps_its_class():
    network = Network((Layer(np.array([[0, 1.0]]), np.zeros(2), "none"),))
    points = np.array([[0], [1e-30], [1]])
    assert tree_classes(network, Box(np.zeros(1), np.ones(1)), points).tolist() == [0, 1, 1]


def test_planes_that_all_meet_in_one_point_are_not_all_decided_exactly(monkeypatch):
    monkeypatch.setattr(tree, "_MOST_CLOSE_CALLS", 10)
    hidden = Layer(np.random.default_rng(0).normal(size=(2, 20)), np.zeros(20), "relu")
    grown = grow(Problem.of_regions((hidden,), Box(-np.ones(2), np.ones(2))), MANY, Effort())
    assert (grown.regions, grown.is_tolerant) == (40, True)


def test_any_number_of_cores_grows_the_same_tree(monkeypatch):
    monkeypatch.setattr(tree, "_FIRST_CELLS", 32)
    monkeypatch.setattr(tree, "_NODES_A_TASK", 16)
    network, box, _ = case(0, sizes=(3, 10, 8, 3))
    one, two = (grow(Problem.of_classes(network, box), MANY, Effort(jobs=n)) for n in (1, 2))
    assert one.regions > 50
    assert (one.slots == two.slots).all()
    assert (one.planes == two.planes).all()


@pytest.mark.parametrize("seed", range(6))
def test_the_region_around_a_point_has_one_class(seed):
    network, box, rng = case(seed)
    points = box.sample(20_000, rng)
    planes, is_above, label = region_around(network, points[0])
    inside = ((points @ planes[:, :-1].T + planes[:, -1] > 0) == is_above).all(axis=1)
    assert inside[0]
    assert (network.scores(points[inside]).argmax(axis=1) == label).all()


def descend(node, row):
    while isinstance(node, Fork):
        node = node.above if row[node.column] > node.threshold else node.otherwise
    return node


@pytest.mark.parametrize(
    ("activation", "sizes"),
    [("relu", (3, 8, 3)), ("sigmoid", (3, 8, 3)), ("tanh", (4, 7, 2)), ("relu", (3, 7, 6, 6, 3))],
)
@pytest.mark.parametrize("seed", [0, 2])
def test_the_projected_tree_equals_the_hidden_one(activation, sizes, seed):
    network, box, rng = case(seed, activation, sizes)
    rows, unseen = box.sample(600, rng), box.sample(3000, rng)
    scores = network.scores(rows)
    hidden = cnet.hidden_tree(network, rows, (scores - scores.mean(axis=0)).argmax(1), Effort())
    assert isinstance(hidden, Fork)

    class Model:
        features = tuple(map(Number, default_names(sizes[0])))
        target = Target("class", tuple(range(sizes[-1])))

    rules = cnet.projected(hidden, network, Model, box, MANY, Effort())
    expected = [descend(hidden, row) for row in cnet.hidden_values(network, unseen)]
    assert classes_by(rules, unseen).tolist() == expected


def test_pruning_keeps_the_signal_and_drops_the_noise():
    rng = np.random.default_rng(0)
    rows = rng.random((500, 3))
    classes = ((rows[:, 1] > 0.4) != (rng.random(500) < 0.04)).astype(int)
    assert grow_pruned(rows, classes, Effort()) == (1, pytest.approx(0.4, abs=0.02), 1, 0)
