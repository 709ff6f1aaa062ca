"""Writes single linear regions as readable rules: around one input, or where most rows lie."""

import math
from decimal import ROUND_CEILING, Context
from fractions import Fraction

import numpy as np
import pandas as pd

from ...core.arrays import Array, Indices, Mask
from ...logic.box import Box, as_tests
from ...logic.conditions import OPPOSITE, Compare, Condition, Term, all_of, conjuncts
from ...logic.decimals import significant
from ...logic.evaluate import Evaluator
from ...logic.nodes import Leaf
from ...logic.rules import Rules
from ...logic.ruleset import Rule
from ...models.network import Network, with_score_per_class
from ...proofs.regions.facets import facets

_SHARE_KEPT = 0.98


def region_around(network: Network, point: Array) -> tuple[Array, Mask, int]:
    """Return the planes that bound a point's region and class, their sides, and the class.

    The second result says of each plane whether it is above 0 at the point.
    """
    *hidden, last = with_score_per_class(network).layers
    forms, planes, at = np.eye(len(point), len(point) + 1), [], np.append(point, 1)
    for layer in (*hidden, last):
        forms = layer.weights.T @ forms
        forms[:, -1] += layer.bias
        if layer is not last:
            planes.append(forms)
            forms = forms * (forms @ at > 0)[:, None]
    label = int(np.argmax(forms @ at))
    planes += [forms[label] - forms[:label], forms[label + 1 :] - forms[label]]
    return np.vstack(planes), np.vstack(planes) @ at > 0, label


def as_condition(planes: Array, is_above: Mask, box: Box, names: list[str]) -> Condition:
    """Return the condition that each plane is on its side, without redundant tests.

    A test is redundant if the box and the other tests imply it.
    """
    kept = facets(planes * np.where(is_above, 1, -1)[:, None], is_above, box)
    return all_of(
        test if above else Compare(test.terms, OPPOSITE[test.relation], test.bound)
        for test, above in zip(as_tests(planes[kept], names), is_above[kept], strict=True)
    )


def with_few_digits(condition: Condition, box: Box, rows: pd.DataFrame, own: int) -> Condition:
    """Round a conjunction of sums so that, within the box, it still implies the exact one.

    Of the `rows` that meet it, the one at `own` and nearly all others must still do so.
    """
    evaluator = Evaluator(rows)
    inside = evaluator.holds(condition)
    for digits in range(3, 13):
        rounded = all_of(
            _rounded(test, digits, box, list(rows.columns)) for test in conjuncts(condition)
        )
        holds = evaluator.holds(rounded)
        if holds[own] and holds[inside].sum() >= _SHARE_KEPT * inside.sum():
            return rounded
    return condition


def _rounded(test: Condition, digits: int, box: Box, names: list[str]) -> Compare:
    """Round a sum's weights, and move its bound inward by the most that this can change it."""
    assert isinstance(test, Compare)
    sign, terms = 1 if ">" in test.relation else -1, []
    bound = sign * Fraction(test.bound)
    for weight, name in test.terms:
        terms.append(Term(significant(weight, digits), name))
        error, at = sign * (Fraction(terms[-1].weight) - Fraction(weight)), names.index(str(name))
        bound += max(error * Fraction(box.low[at]), error * Fraction(box.high[at]))
    short = Context(prec=digits + 1, rounding=ROUND_CEILING).create_decimal_from_float(
        math.nextafter(float(bound), math.inf)
    )
    return Compare(tuple(terms), test.relation, sign * float(short))


def busiest_leaves(
    rules: Rules, frame: pd.DataFrame, most: int
) -> tuple[int, list[tuple[int, Rule]]]:
    """Return how many paths of a tree of planes hold rows, and the `most` fullest as rules.

    Each rule comes with its number of rows.
    """
    evaluator, names = Evaluator(frame), list(rules.feature_by_name)
    pending: list[tuple[int, Indices, list[tuple[Condition, bool]]]] = [
        (0, np.arange(len(frame)), [])
    ]
    ended = []
    while pending:
        index, rows, path = pending.pop()
        if isinstance(node := rules.nodes[index], Leaf):
            ended.append((len(rows), node.label, path))
            continue
        holds = evaluator.holds(node.test, rows)
        sides = (node.otherwise, rows[~holds], False), (node.then, rows[holds], True)
        pending += [
            (child, part, [*path, (node.test, side)]) for child, part, side in sides if len(part)
        ]
    busiest = []
    for count, label, path in sorted(ended, key=lambda leaf: -leaf[0])[:most]:
        planes = np.array([_plane_of(test, names) for test, _ in path]).reshape(-1, len(names) + 1)
        is_above = np.array([side for _, side in path], np.bool_)
        busiest.append(
            (count, Rule(as_condition(planes, is_above, Box.of(rules.features), names), label))
        )
    return len(ended), busiest


def _plane_of(test: Condition, names: list[str]) -> Array:
    """Return the plane that is above 0 where a linear test holds."""
    assert isinstance(test, Compare)
    weights = {term.source: term.weight for term in test.terms}
    plane = np.array([*(weights.get(name, 0) for name in names), -test.bound])
    return plane if test.relation == ">" else -plane
