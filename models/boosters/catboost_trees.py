"""Reads the trees of a CatBoost model from its saved JSON."""

import json
import math
import operator
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ..graph import UnreadableModel
from ..symbolic.builder import Builder
from ..symbolic.elements import Element, Lookup, is_constant
from ..symbolic.splits import Split
from ..symbolic.tensor import Tensor, arithmetic, cast, required_lookup, sum_of_trees
from .catboost_statistics import Counts, Hashes, combined
from .tables import Axis, Branch, Table, Unfolder

Saved = Mapping[str, Any]

_MOST_BYTES = 2_000_000_000  # of the tables of all statistics
_BYTES_TO_KEEP, _BYTES_TO_MAKE = 4, 40  # for each cell


def catboost_margins(model: Any, builder: Builder, inputs: Sequence[Element]) -> Tensor:
    """Return the model's raw values."""
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        raise UnreadableModel("it has text features or embeddings")
    elements, texts = list(inputs), dict[int, list[str]]()
    for at in model.get_cat_feature_indices():
        if is_constant(inputs[at]):
            elements[at], texts[at] = 0.0, [_text_of(inputs[at])]
        else:
            lookup = required_lookup(builder, inputs[at])
            elements[at] = Lookup(lookup.key, np.arange(len(lookup.values)))
            texts[at] = list(map(_text_of, lookup.values))
    saved = _saved(model, texts, len(inputs))
    tables, unfolder = _Tables(saved, texts), Unfolder()
    if "oblivious_trees" in saved:
        roots = [_symmetric(tree, tables) for tree in saved["oblivious_trees"]]
    else:
        roots = [_nested(tree, tables) for tree in saved["trees"]]
    trees = [unfolder.tree(*root) for root in roots]
    row = cast(Tensor.of(builder, elements, (1, -1), np.float64), np.float32)
    sums = sum_of_trees(builder, row.flat, trees, np.zeros(trees[0].values.shape[1]), np.float64)
    scale, bias = saved["scale_and_bias"]
    return arithmetic(
        operator.add, arithmetic(operator.mul, sums, np.array(scale)), np.array(bias or 0.0)
    )


def _text_of(category: Any) -> str:
    """Return the text whose hash CatBoost takes for a category."""
    if isinstance(category, str | bytes):
        return category.decode() if isinstance(category, bytes) else str(category)
    if pd.isna(category) or category != int(category):
        raise UnreadableModel(f"it is given {category} as a category, which CatBoost refuses")
    return str(int(category))


def _saved(model: Any, texts: Mapping[int, Sequence[str]], width: int) -> Saved:
    """Return the model's JSON, in which CatBoost lists its hashes of these texts."""
    pool = None
    if texts:
        rows = np.zeros((max(map(len, texts.values())), width), object)
        for at, own in texts.items():
            rows[:, at] = np.resize(np.array(own, object), len(rows))
        pool = sys.modules["catboost"].Pool(rows, cat_features=list(texts), thread_count=1)
    with TemporaryDirectory() as folder:  # CatBoost writes JSON only to a file
        model.save_model(str(path := Path(folder, "model.json")), format="json", pool=pool)
        return dict(json.loads(path.read_bytes()))


class _Tables:
    """Gives the table of each split.

    CatBoost numbers its splits through the borders of its numbers, then the categories that it
    tests alone, and then the borders of its statistics.
    """

    def __init__(self, saved: Saved, texts: Mapping[int, Sequence[str]]) -> None:
        info, self._counted = saved["features_info"], saved.get("ctr_data")
        numbers, categories = info.get("float_features", []), info.get("categorical_features", [])
        self._numbers = {each["feature_index"]: each for each in numbers}
        self._inputs = {each["feature_index"]: each["flat_feature_index"] for each in categories}
        known = {each["value"]: each["hash"] for each in info.get("cat_features_hash") or ()}
        if lost := sorted({text for own in texts.values() for text in own} - known.keys()):
            raise UnreadableModel(f"it gives the category {lost[0]!r} the hash of another")
        self._hashes = {
            at: np.array([known[text] for text in own], np.uint32).view(np.int32)
            for at, own in texts.items()
        }
        self._makers = [
            *(
                partial(self._of_number, each["feature_index"], border)
                for each in numbers
                for border in each["borders"] or ()
            ),
            *(
                partial(self._of_category, each["feature_index"], value)
                for each in categories
                for value in each.get("values") or ()
            ),
            *(
                partial(self._of_statistic, each, border)
                for each in info.get("ctrs", ())
                for border in each["borders"] or ()
            ),
        ]
        self._bytes = 0
        self._made: dict[int, Table] = {}
        self._counts: dict[str, tuple[tuple[Axis, ...], Counts]] = {}

    def of(self, split: Saved) -> Table:
        if (number := split["split_index"]) not in self._made:
            self._made[number] = self._makers[number]()
        return self._made[number]

    def _of_number(self, index: int, border: float) -> Table:
        number = self._numbers[index]
        gaps_right = number["has_nans"] and number["nan_value_treatment"] == "AsTrue"
        split = Split(number["flat_feature_index"], (float(np.float32(border)),), not gaps_right)
        return Table((split,), np.array([False, True]))

    def _of_category(self, index: int, value: int) -> Table:
        return Table((self._inputs[index],), self._hashes[self._inputs[index]] == value)

    def _of_statistic(self, settings: Saved, border: float) -> Table:
        if (key := settings["identifier"]) not in self._counts:
            parts = list(map(self._part, settings["elements"]))
            axes = tuple(dict.fromkeys(axis for axis, _ in parts))
            spread = [
                hashes.reshape([-1 if each == axis else 1 for each in axes])
                for axis, hashes in parts
            ]
            cells = math.prod(np.broadcast_shapes(*(part.shape for part in spread)))
            self._take(cells * _BYTES_TO_KEEP, briefly=cells * _BYTES_TO_MAKE)
            self._counts[key] = axes, Counts((self._counted or {})[key], combined(spread))
        axes, counts = self._counts[key]
        self._take(counts.rows.size)
        return Table(axes, (counts.statistic(settings) > np.float32(border))[counts.rows])

    def _take(self, size: int, *, briefly: int = 0) -> None:
        self._bytes += size
        if self._bytes + briefly > _MOST_BYTES:
            raise UnreadableModel(
                f"its tables of combined categories pass the limit of {_MOST_BYTES / 1e9:g} GB; "
                "train it with a lower max_ctr_complexity"
            )

    def _part(self, element: Saved) -> tuple[Axis, Hashes]:
        """Return the axis of a combination's element, and what each position adds to the hash."""
        if element["combination_element"] == "cat_feature_value":
            at = self._inputs[element["cat_feature_index"]]
            return at, self._hashes[at].astype(np.uint64)
        if element["combination_element"] == "float_feature":
            table = self._of_number(element["float_feature_index"], element["border"])
        else:
            table = self._of_category(element["cat_feature_index"], element["value"])
        return table.axes[0], table.cells.astype(np.uint64)


def _symmetric(tree: Saved, tables: _Tables) -> tuple[Branch | int, Array]:
    """Return a tree that has one split for each level. Those are the bits of a leaf's number."""
    levels = list(map(tables.of, tree["splits"] or ()))

    def node(level: int, leaf: int) -> Branch | int:
        if level == len(levels):
            return leaf
        return Branch(levels[level], node(level + 1, leaf), node(level + 1, leaf | 1 << level))

    return node(0, 0), np.array(tree["leaf_values"], np.float64).reshape(1 << len(levels), -1)


def _nested(tree: Saved, tables: _Tables) -> tuple[Branch | int, Array]:
    leaves: list[Any] = []

    def node(saved: Saved) -> Branch | int:
        if "split" in saved:
            return Branch(tables.of(saved["split"]), node(saved["left"]), node(saved["right"]))
        leaves.append(saved["value"])
        return len(leaves) - 1

    return node(tree), np.array(leaves, np.float64).reshape(len(leaves), -1)
