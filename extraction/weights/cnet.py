"""C-Net (Abbass, Towsey and Finn 2001): a tree on the last hidden layer, projected to the inputs.

Activations are monotone, so a threshold on a unit is a threshold on its weighted sum. With one
hidden layer that is one plane in the inputs. With earlier ReLU layers it is one plane in each of
their regions.
"""

from collections.abc import Sequence

import numpy as np

from ...core.activations import Activation
from ...core.arrays import Array, Indices
from ...core.effort import Effort
from ...core.errors import DataError, ModelError
from ...logic.box import Box, as_tests
from ...logic.features import Feature
from ...logic.nodes import Leaf, NodeList, Split
from ...logic.rules import Rules
from ...models.model import Model
from ...models.network import Layer, Network
from ...models.weights import relu_network
from ...proofs.regions.problem import Problem
from ...proofs.regions.tree import grow
from ..sample import Sample
from ..trees.c45 import Fork, grow_pruned


def hidden_values(network: Network, rows: Array) -> Array:
    """Return the last hidden layer's values, with ReLU applied but no sigmoid or tanh.

    Leaving those out keeps the order of the outputs, and loses no digits to saturation.
    """
    *earlier, last, _ = network.layers
    activation: Activation = "relu" if last.activation == "relu" else "none"
    return Network((*earlier, Layer(last.weights, last.bias, activation))).outputs(rows)


def hidden_tree(network: Network, rows: Array, classes: Indices, effort: Effort) -> Fork | int:
    """Return a C4.5 tree that predicts `classes` from the last hidden layer."""
    return grow_pruned(hidden_values(network, rows), classes, effort)


def projected(
    tree: Fork | int, network: Network, model: Model, box: Box, most_regions: int, effort: Effort
) -> Rules:
    """Return a hidden tree as rules on the inputs. With several layers they hold only in `box`."""
    *earlier, last, _ = network.layers
    forks: list[Fork] = []
    choices: list[list[int]] = []

    def numbered(node: Fork | int) -> int:
        """Append a subtree's forks and choices, and return its number, or ~c for a leaf."""
        if isinstance(node, int):
            return ~node
        forks.append(node)
        choices.append(choice := [len(forks), 0])  # output 0 stays 0
        choice += numbered(node.above), numbered(node.otherwise)
        return choice[0] - 1

    root, names = numbered(tree), [feature.name for feature in model.features]
    columns = [fork.column for fork in forks]
    weights, bias = last.weights[:, columns], last.bias[columns] - [f.threshold for f in forks]
    if earlier and forks:
        tests = Layer(np.pad(weights, [(0, 0), (1, 0)]), np.append(0, bias), "none")
        problem = Problem.of(Network((*earlier, tests)), box, np.array(choices), len(forks))
        return grow(problem, most_regions, effort).as_rules(box, names, model.target)
    nodes, planes = NodeList(), np.column_stack([weights.T, bias])
    conditions = as_tests(planes, names) if forks else []

    def added(at: int) -> int:
        if at < 0:
            return nodes.add(Leaf(model.target.classes[~at]))
        return nodes.add(Split(conditions[at], added(choices[at][2]), added(choices[at][3])))

    return Rules(model.features, model.target, nodes.rooted_at(added(root)))


def cnet_rules(
    model: Model, features: Sequence[Feature], real: Sample, most_regions: int, effort: Effort
) -> Rules:
    """Fit a tree to the last hidden layer on the real rows, and project its tests to the inputs."""
    network = relu_network(model, features, spare_layers=1)
    if len(network.layers) < 2:
        raise ModelError("the model has no hidden layer; --method exact gives its planes")
    if not len(real := real[np.flatnonzero(~np.isnan(real.rows).any(axis=1))]):
        raise DataError("every row has a missing value, and a plane needs them all")
    tree = hidden_tree(network, real.rows, real.answers, effort)
    return projected(tree, network, model, Box.of(features), most_regions, effort)
