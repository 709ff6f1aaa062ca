"""Reads an explainable boosting machine of InterpretML, with each of its terms as one tree."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ..graph import UnreadableModel
from ..runner import code_of
from ..symbolic.builder import Builder
from ..symbolic.elements import Element, Lookup, is_constant
from ..symbolic.splits import Split, below
from ..symbolic.tensor import Tensor, sum_of_trees
from ..symbolic.trees import Tree

_LINKS = {
    "identity": "identity",
    "log": "exp",
    "logit": "sigmoid",
    "mlogit": "softmax",
    "vlogit": "sigmoid",
}
_MISSING, _UNSEEN = 0, -1  # the bins at the two ends of each axis


class _Axis(NamedTuple):
    """Holds the bin of each interval between the `cuts` of an input, its upper end included."""

    input: int
    cuts: list[float]
    bins: list[int]


def explainable_margins(
    model: Any, builder: Builder, inputs: Sequence[Element]
) -> tuple[Tensor, str]:
    """Return the sum of the terms, and the link that makes the output."""
    if model.link_ not in _LINKS:
        raise UnreadableModel(f"rulescope does not know its link {model.link_!r}")
    elements: list[Element] = []
    axes: dict[tuple[int, int], _Axis] = {}
    trees, base = [], np.ravel(model.intercept_)
    for features, scores in zip(model.term_features_, model.term_scores_, strict=True):
        # A term of several inputs has coarser bins than a term of one.
        keys = [(at, min(len(features), len(model.bins_[at])) - 1) for at in features]
        for at, level in keys:
            if (at, level) not in axes:
                element, cuts, bins = _binned(builder, inputs[at], model.bins_[at][level])
                axes[at, level] = _Axis(len(elements), cuts, bins)
                elements.append(element)
        table = np.reshape(scores, (*scores.shape[: len(keys)], len(base)))
        trees.append(_tree([axes[key] for key in keys], table))
    return sum_of_trees(builder, elements, trees, base, np.float64), _LINKS[model.link_]


def _binned(
    builder: Builder, element: Element, bins: Any
) -> tuple[Element, list[float], list[int]]:
    """Return what a tree tests in the place of an input, its cuts, and the bins between them."""
    if not isinstance(bins, Mapping):  # a value at a cut lies in the upper bin
        return element, below(bins).tolist(), list(range(1, len(bins) + 2))
    of_number = {code_of(text): at for text, at in bins.items() if not np.isnan(code_of(text))}
    if (lookup := builder.as_lookup(element)) or is_constant(element):
        found = [
            _bin_of(value, bins, of_number) for value in (lookup.values if lookup else [element])
        ]
        kinds, places = np.unique(found, return_inverse=True)
        tested = Lookup(lookup.key, places) if lookup else 0.0
        return tested, list(map(float, range(len(kinds) - 1))), kinds.tolist()
    numbers = sorted(of_number)  # and any number between them is unseen
    cuts = [cut for number in numbers for cut in (float(below(number)), number)]
    return element, cuts, [*(at for each in numbers for at in (_UNSEEN, of_number[each])), _UNSEEN]


def _bin_of(value: Any, of_text: Mapping[str, int], of_number: Mapping[float, int]) -> int:
    if isinstance(value, str):
        return of_text.get(value, _UNSEEN)
    if pd.isna(value):
        return _MISSING
    if str(value) in of_text or not isinstance(value, Real | np.bool_):
        return of_text.get(str(value), _UNSEEN)
    return of_number.get(float(value), _UNSEEN)


def _tree(axes: Sequence[_Axis], table: Array) -> Tree:
    """Return the tree that looks a row of scores up, one axis after the other."""
    splits: list[Split | None] = []
    left, right, values = list[int](), list[int](), list[Array]()
    nothing = np.zeros(table.shape[-1])

    def add(split: Split | None, sides: tuple[int, int] = (0, 0), scores: Array = nothing) -> int:
        splits.append(split)
        left.append(sides[0])
        right.append(sides[1])
        values.append(scores)
        return len(splits) - 1

    def subtree(depth: int, block: Array) -> int:
        if depth == len(axes):
            return add(None, scores=block)
        at, cuts, bins = axes[depth]
        rows = block[bins].reshape(len(bins), -1)
        changes = np.flatnonzero((rows[1:] != rows[:-1]).any(axis=1)).tolist()
        intervals = [*changes, len(bins) - 1]  # the last of each run of equal ones

        def between(first: int, last: int) -> int:
            if first == last:
                return subtree(depth + 1, block[bins[intervals[first]]])
            middle = (first + last) // 2
            sides = between(first, middle), between(middle + 1, last)
            return add(Split(at, (cuts[intervals[middle]],), missing_left=True), sides)

        sides = between(0, len(changes)), subtree(depth + 1, block[_MISSING])
        return add(Split(at, (), missing_left=False), sides)

    root = subtree(0, table)
    return Tree(splits, left, right, np.array(values), root=root)
