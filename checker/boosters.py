"""Reads XGBoost's JSON and LightGBM's text, with each test decided as that library decides it."""

import json
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .domain import Column
from .operators import OPERATORS, add, require, tensor
from .symbols import Cell, as_sum, logarithm, mapped
from .trees import Forest

_LINKS = {
    "Identity": "binary:logitraw reg:absoluteerror reg:pseudohubererror reg:quantileerror "
    "reg:squarederror reg:squaredlogerror fair huber mape quantile regression regression_l1",
    "Sigmoid": "binary:logistic reg:logistic binary cross_entropy multiclassova",
    "Softmax": "multi:softprob multiclass",
    "Exp": "count:poisson reg:gamma reg:tweedie gamma poisson tweedie",
}
_LINK_OF = {name: link for link, names in _LINKS.items() for name in names.split()}
_NODES = "split_feature", "threshold", "decision_type"
_LEAF, _ZERO = (0, "LEAF", 0, 0), float(np.float32(1e-35))  # LightGBM takes less than that for 0


class Booster(NamedTuple):
    """Holds each tree's splits, children, leaves and output. The link takes `factor * sum + base`.

    `categories` lists names in the order of their codes: by input for XGBoost, and for LightGBM one
    list for each column of categories.
    """

    is_xgboost: bool
    names: list[str]
    trees: list[Any]
    link: str
    factor: Fraction
    base: list[Any]
    categories: list[Any]

    @classmethod
    def of(cls, text: str) -> "Booster":
        return _xgboost(json.loads(text)["learner"]) if text[:4] != "tree" else _lightgbm(text)

    @property
    def used(self) -> set[int]:
        return {split[0] for splits, *_ in self.trees for split in splits if split != _LEAF}

    def output(self, columns: list[Column], as_number: Any) -> Any:
        """Return what `predict` gives. `as_number` reads a column that has no names for codes."""
        require(len(columns) == len(self.names), f"on {len(self.names)} columns")
        places = [at for at, c in enumerate(columns) if self.is_xgboost or c.kind == "category"]
        lists = dict(zip(places, self.categories, strict=True)) if self.categories else {}
        cells = {at: self._cell(columns[at], lists.get(at), as_number) for at in self.used}
        splits, children, roots, votes = list[Any](), [], [], []
        for own, links, leaves, output in self.trees:
            roots.append(len(splits))
            children += [(no + roots[-1], yes + roots[-1]) for no, yes in links]
            splits += own
            votes.append(np.outer(leaves, np.eye(len(self.base))[output]))
        sums = Forest.of(cells, splits, children, roots, np.vstack(votes)).units(self.factor)
        return OPERATORS[self.link](add(sums, tensor(self.base)))

    def _cell(self, column: Column, known: Any, as_number: Any) -> Any:
        if known:
            names, states = [str(name) for name in known], column.states
            fits = column.kind == "category" and len({*names}) == len(names)
            is_open = not self.is_xgboost and {*map(type, known)} == {str}  # a new name is a gap
            require(fits and (is_open or {*states} <= {*names, None}), "on its own categories")
            codes = np.array([names.index(each) if each in names else np.nan for each in states])
            return Cell(column, codes.__getitem__)
        cell = as_number(column, np.dtype(np.float32 if self.is_xgboost else np.float64))
        least = 0 if self.is_xgboost else _ZERO
        return mapped(lambda x: np.where(abs(x) <= least, 0, x), cell, line=cell.line)


def _float32(numbers: Any) -> Any:
    return np.array(numbers, np.float32).tolist()


def _xgboost(learner: Any) -> Booster:
    """An estimator that stopped early predicts with its best round, and a booster with all."""
    sizes, saved, trees = learner["learner_model_param"], learner["gradient_booster"], []
    model, marks = saved.get("gbtree", saved)["model"], learner["attributes"]
    is_cut = "best_iteration" in marks and "scikit_learn" in marks
    count = model["iteration_indptr"][int(marks["best_iteration"]) + 1 if is_cut else -1]
    weights = _float32(saved["weight_drop"] if saved["name"] == "dart" else [1] * count)
    for at, tree in enumerate(model["trees"][:count]):
        require(int(tree["tree_param"]["size_leaf_vector"]) < 2, "with one number in a leaf")
        numbers = _float32(tree["split_conditions"])
        links = [*zip(tree["right_children"], tree["left_children"], strict=True)]
        nodes = zip(tree["split_indices"], numbers, tree["default_left"], links, strict=True)
        splits = [_LEAF if to[1] < 0 else (i, "BRANCH_LT", cut, gap) for i, cut, gap, to in nodes]
        sets = [tree[f"categories_{part}"] for part in ("nodes", "segments", "sizes")]
        require(sets[0] == np.flatnonzero(tree["split_type"]).tolist(), "with listed categories")
        for node, start, size in zip(*sets, strict=True):  # the listed codes go right
            codes, (i, mode, _, gap) = frozenset(tree["categories"][start:][:size]), splits[node]
            splits[node] = _LEAF if mode == "LEAF" else (i, "NO_MEMBER", codes, gap)
        trees.append((splits, links, np.multiply(numbers, weights[at]), model["tree_info"][at]))
    require(int(sizes.get("num_target", 1)) == 1, "with one target")
    link, width = _LINK_OF[learner["objective"]["name"]], max(1, int(sizes["num_class"]))
    base: Any = _float32(np.broadcast_to(json.loads(sizes["base_score"]), width))
    if link in ("Sigmoid", "Exp"):  # then the base score is saved as an output
        require(0 < min(base) <= max(base) < (np.inf if link == "Exp" else 1), "with a base score")
        base = [logarithm(b if link == "Exp" else b / (1 - b)) for b in map(Fraction, base)]
    categories = [
        [bytes(each["values"][a:b]).decode("ascii") for a, b in pairwise(each["offsets"])]
        if "offsets" in each else each["values"] for each in model.get("cats", {}).get("enc", [])
    ]  # fmt: skip
    names = learner["feature_names"] or [""] * int(sizes["num_feature"])
    return Booster(True, names, trees, link, Fraction(1), [*map(as_sum, base)], categories)


def _lightgbm(text: str) -> Booster:
    """A decision's bits say if it tests categories, if gaps go left, and if 0 or NaN is a gap."""
    blocks, trees = text.partition("\nend of trees")[0].split("\nTree="), list[Any]()
    lines = [block.partition("\n\n")[0].split("\n") for block in blocks]
    header, *saved = (dict(line.partition("=")[::2] for line in own) for own in lines)
    sizes = " ".join(str(len(block) + 6) for block in blocks[1:])
    require(header.get("tree_sizes", sizes) == sizes and "\r" not in text, "as LightGBM wrote it")
    (objective, *words), width = header["objective"].split(), int(header["num_tree_per_iteration"])
    settings = dict(word.partition(":")[::2] for word in words)
    require(settings.keys() <= {"num_class", "sigmoid"}, "with a plain objective")
    for tree in saved:
        own = {name: value.split() for name, value in tree.items()}
        require(own.get("is_linear", ["0"]) == ["0"], "with constant leaves")
        splits, leaves = list[Any](), np.array(own["leaf_value"], float)
        for i, cut, bits in np.array([own[n] for n in _NODES], float).T.tolist():
            require(bits in (0, 1, 2, 8, 9, 10), "if 0 does not count as a gap")
            test: Any = "BRANCH_LEQ", cut, bits == 10 if bits >= 8 else cut >= 0
            if bits % 2:
                start, end = map(int, own["cat_boundaries"][int(cut) :][:2])
                packed = np.array(own["cat_threshold"][start:end], "<u4").view(np.uint8)
                marks = np.unpackbits(packed, bitorder="little")
                test = "MEMBER", frozenset(np.flatnonzero(marks).tolist()), False
            splits.append((int(i), *test))
        links = np.array([own["right_child"], own["left_child"]], int).T
        links = np.where(links < 0, len(splits) + ~links, links).tolist() + [(0, 0)] * len(leaves)
        values = np.append(np.zeros(len(splits)), leaves)
        trees.append((splits + [_LEAF] * len(leaves), links, values, len(trees) % width))
    rounds = len(trees) // width if "average_output" in header else 1
    is_scaled = objective in ("binary", "multiclassova")
    factor = Fraction(float(settings["sigmoid"]) if is_scaled else 1) / rounds
    lists = json.loads(text.partition("\npandas_categorical:")[2] or "null") or []
    names = header["feature_names"].split()
    return Booster(False, names, trees, _LINK_OF[objective], factor, [{}] * width, lists)
