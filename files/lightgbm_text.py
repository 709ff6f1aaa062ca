"""Prepares LightGBM's text for loading. The library trusts it, and crashes on a damaged one."""

import re

from .text import decode, encoding_of

_TREE = re.compile(r"^Tree=.*\n((?:.+\n)*)", re.MULTILINE)
_END = re.compile(
    r"^(end of trees|feature.importances:|parameters:|pandas_categorical:)", re.MULTILINE
)
_CATEGORICAL = re.compile(r"^\[categorical_feature: [\d,]*\]$", re.MULTILINE)
_CATEGORIES = re.compile(r"^pandas_categorical:.*", re.MULTILINE)
_BY_NODE = "split_feature", "threshold", "left_child", "right_child"


def loadable_text(content: bytes) -> str:
    """Return the parts of a model's file that bear on its answers.

    Raises ValueError if a tree is absent or damaged. Whatever follows the trees may be absent.
    """
    text = re.sub(r"\r\n?", "\n", decode(content, encoding_of(content, None)))
    end = found.start() if (found := _END.search(text)) else len(text)
    body = text[:end] + "\n"
    header, trees = _fields(re.split("^Tree=", body, flags=re.MULTILINE)[0]), _TREE.findall(body)
    if "tree_sizes" in header:  # LightGBM reads just the trees that are listed here
        sizes = list(map(int, header.pop("tree_sizes").split()))
        trees = trees[: len(sizes)]
        is_whole = len(trees) == len(sizes)
    else:
        is_whole = bool(found or trees)
    # Without anything after it, the last tree must show its last line.
    if not is_whole or not (found or (trees and "shrinkage" in _fields(trees[-1]))):
        raise ValueError("it ends before its last tree")
    for number, tree in enumerate(trees):
        if not _is_sound(_fields(tree), len(header.get("feature_names", "").split(" "))):
            raise ValueError(f"the lists of tree {number} do not fit together")
    lines = [f"{name}={value}" if value else name for name, value in header.items()]
    lines += [f"\nTree={number}\n{tree}" for number, tree in enumerate(trees)]
    # Of the parameters only this one is needed, and LightGBM prints a line for each outdated one.
    lines += ["\nend of trees"]
    if categorical := _CATEGORICAL.search(text, end):
        lines += ["\nparameters:", categorical[0], "end of parameters"]
    return "\n".join([*lines, "", *_CATEGORIES.findall(text, end)[-1:], ""])


def _fields(block: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in block.split("\n") if line)


def _is_sound(fields: dict[str, str], width: int) -> bool:
    """Tell whether a tree's lists have their lengths, and point only at what there is."""

    def listed(name: str) -> list[float]:
        return list(map(float, fields.get(name, "").split()))

    leaves = int(fields.get("num_leaves", 0))
    if leaves < 1 or len(listed("leaf_value")) != leaves:
        return False
    if not all(0 <= at < width for at in listed("split_feature") + listed("leaf_features")):
        return False
    if fields.get("is_linear", "0") != "0" and not (
        len(listed("leaf_const")) == len(listed("num_features")) == leaves
        and len(listed("leaf_coeff")) == len(listed("leaf_features")) == sum(listed("num_features"))
    ):
        return False
    if leaves == 1:
        return True
    if any(len(listed(name)) != leaves - 1 for name in _BY_NODE):
        return False
    decisions, bounds = listed("decision_type") or [0] * (leaves - 1), listed("cat_boundaries")
    sets = [at for at, kind in zip(listed("threshold"), decisions, strict=False) if kind % 2]
    return (
        len(decisions) == leaves - 1
        and sorted(listed("left_child") + listed("right_child"))
        == [*range(-leaves, 0), *range(1, leaves - 1)]
        and all(0 <= at < int(fields.get("num_cat", 0)) == len(bounds) - 1 for at in sets)
        and all(0 <= bound <= len(listed("cat_threshold")) for bound in {*bounds[:1], *bounds[-1:]})
        and bounds == sorted(bounds)
    )
