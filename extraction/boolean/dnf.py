"""Computes the minimum DNF of a model whose whole truth table is known."""

import numpy as np

from ...core.arrays import Indices, Mask
from ...core.effort import Effort
from ...logic.conditions import Flag, Not, all_of, conjuncts, features_read
from ...logic.covers.cubes import literals_of
from ...logic.covers.least import least_cover
from ...logic.covers.minimize import Minimization, sorted_cubes
from ...logic.covers.truth_table import TruthTable
from ...logic.nodes import splits_of
from ...logic.rules import Rules
from ...models.model import Model


def least_dnf(model: Model, answers: Indices, effort: Effort) -> Minimization:
    """Return a minimum DNF for each class but the first, which is the default."""
    tests = [(Not(Flag(feature.name)), Flag(feature.name)) for feature in model.features]
    default, *labels = model.target.classes
    cases, limit = [], None
    for position, label in enumerate(labels, 1):
        on, off = _as_bits(answers == position), _as_bits(answers != position)
        cover = least_cover(TruthTable(on, off, len(tests), effort), effort)
        limit = limit or cover.limit
        for cube in sorted_cubes(cover.cubes):
            cases.append((all_of(tests[at][value] for at, value in literals_of(cube)), label))
    return Minimization(Rules.from_list(model.features, model.target, cases, default), limit)


def leaves_of_dnf(rules: Rules) -> Indices:
    """Return the leaf that each Boolean input reaches, as `leaves_reached` would.

    It fills in each term's subcube, which is faster than testing every row.
    """
    axis = {name: -1 - at for at, name in enumerate(rules.feature_by_name)}
    leaves = np.full((2,) * len(axis), len(rules.nodes) - 1)
    for _, split in reversed(list(splits_of(rules.nodes))):
        subcube: list[int | slice] = [slice(None)] * len(axis)
        for test in conjuncts(split.test):
            (name,) = features_read(test.item if isinstance(test, Not) else test)
            subcube[axis[name]] = int(isinstance(test, Flag))
        leaves[tuple(subcube)] = split.then
    return leaves.ravel()


def _as_bits(holds: Mask) -> int:
    """Return a mask as an integer whose bit n is entry n."""
    return int.from_bytes(np.packbits(holds, bitorder="little").tobytes(), "little")
