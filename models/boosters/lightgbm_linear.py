"""Reads LightGBM's linear trees, whose leaves are weighted sums of inputs.

All trees together give a constant, and a weight for each input. Each of those is a plain sum of
trees, so a model needs only one product for each input and output.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from ...core.arrays import Array
from ..symbolic.builder import Builder
from ..symbolic.curving import filled
from ..symbolic.elements import Element
from ..symbolic.splits import Split
from ..symbolic.tensor import Tensor
from ..symbolic.trees import Tree, tree_sums


def linear_sums(
    builder: Builder,
    inputs: Sequence[Element],
    trees: Sequence[Tree],
    saved: Sequence[Mapping[str, str]],
    outputs: int,
) -> Tensor:
    """Return the sums of trees whose leaves come last, with the linear models that were `saved`."""
    used = sorted({int(at) for fields in saved for at in fields.get("leaf_features", "").split()})
    width = 1 + len(used)
    weighted = [_with_weights(*each, used) for each in zip(trees, saved, strict=True)]
    sums = tree_sums(builder, inputs, weighted, np.zeros(outputs * width), np.float64)
    # The run-time adds up each leaf first, which rounds once more for each of its inputs.
    sums = [replace(each, rounding=each.rounding * width) for each in sums]
    values = [filled(builder, inputs[at], 0.0) for at in used]
    margins = []
    for constant, *weights in (sums[at : at + width] for at in range(0, len(sums), width)):
        products = builder.multiply(list(zip(weights, values, strict=True)))
        margins.append(builder.weighted_sum(*((1, each) for each in (constant, *products))))
    return Tensor.of(builder, margins, (1, -1), np.float64)


def _with_weights(tree: Tree, fields: Mapping[str, str], used: list[int]) -> Tree:
    """Return the tree whose leaves hold a constant and then a weight for each of the inputs `used`.

    Where any input of a leaf's sum is missing, the leaf gives its plain value.
    """
    splits, left, right = list(tree.splits), list(tree.left), list(tree.right)
    left, right = ([*side, *[0] * (len(splits) - len(side))] for side in (left, right))
    values = list(np.pad(tree.values, [(0, 0), (0, len(used))]))

    def add_leaf(row: Array) -> int:
        splits.append(None)
        left.append(0)
        right.append(0)
        values.append(row)
        return len(splits) - 1

    constants, counts, features, weights = (
        fields.get(name, "").split()
        for name in ("leaf_const", "num_features", "leaf_features", "leaf_coeff")
    )
    terms, first_leaf = zip(features, weights, strict=True), len(splits) - len(constants)
    for node, (constant, count) in enumerate(zip(constants, counts, strict=True), first_leaf):
        plain, row = values[node], np.append(float(constant), np.zeros(len(used)))
        for at, weight in islice(terms, int(count)):
            row[1 + used.index(int(at))] += float(weight)
            splits[node] = Split(int(at), (), missing_left=False)
            left[node], right[node] = add_leaf(plain), add_leaf(plain)
            node = left[node]
        values[node] = row
    return Tree(splits, left, right, np.array(values), tree.first_output * (1 + len(used)))
