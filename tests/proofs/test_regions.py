"""The walk over a ReLU network's regions, against the network itself and plain linear programs."""

import numpy as np
import pandas as pd
import pytest
from networks import awkward_mlp
from scipy.optimize import linprog

from rulescope.core.effort import Effort
from rulescope.extraction import cnet
from rulescope.extraction.c45 import Fork, grow_pruned
from rulescope.extraction.local_rules import region_around
from rulescope.logic.box import Box
from rulescope.logic.evaluate import classify
from rulescope.logic.features import Number, Target, default_names
from rulescope.logic.nodes import splits_of
from rulescope.models.network import Layer, Network
from rulescope.proofs.regions import highs, tree
from rulescope.proofs.regions.ec_dt import SPLIT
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
    centres, radii = zip(*(highs.centre(grown.cuts_to(leaf)) for leaf in leaves), strict=True)
    assert min(radii) > 0
    points = np.vstack([list(map(box.from_unit_point, centres)), box.sample(3000, rng)])
    expected = network.scores(points).argmax(axis=1)
    assert (grown.labels[leaves] == expected[: len(leaves)]).all()
    assert (classes_by(rules, points) == expected).all()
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
def test_an_undecided_program_goes_to_highs(seed, monkeypatch):
    network, box, _ = case(seed)
    problem, steps, step = Problem.of_classes(network, box), [], highs.step
    monkeypatch.setattr(highs, "step", lambda *given: steps.append(1) or step(*given))
    sure = grow(problem, MANY, Effort())
    assert not steps
    by_highs = grow(problem._replace(most_pivots=0), MANY, Effort())
    assert steps
    assert by_highs.regions == sure.regions
    assert sorted(by_highs.labels) == sorted(sure.labels)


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
