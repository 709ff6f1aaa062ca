"""How large conditions are: for a reader, and once their named parts are written out."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..core import limits
from ..core.errors import RulesError
from .conditions import (
    Compare,
    Concept,
    Condition,
    Flag,
    Member,
    Missing,
    features_read,
    parts,
    walk,
)
from .features import Category, Feature
from .nodes import Leaf, splits_of

if TYPE_CHECKING:
    from .rules import Rules


def condition_count(condition: Condition, features: Mapping[str, Feature]) -> int:
    """Each test and term costs 1, and a test of k out of n categories min(k, n - k)."""
    total = 0
    for part in walk(condition):
        match part:
            case Flag() | Missing() | Concept():
                total += 1
            case Compare():
                total += len(features_read(part))
            case Member(name, values):
                feature = features[name]
                known = feature.values if isinstance(feature, Category) else None
                total += (
                    max(1, min(len(values), len(known) - len(values))) if known else len(values)
                )
    return total


def require_writable(rules: "Rules", form: str, *, with_failed_tests: bool) -> None:
    """Refuse rules that explode in a form without names, where every path is spelled out."""
    concepts: dict[str, tuple[int, int]] = {}

    def size_and_depth(condition: Condition) -> tuple[int, int]:
        if isinstance(condition, Concept):
            return concepts[condition.name]
        inner = [size_and_depth(part) for part in parts(condition)]
        own = max(1, len(features_read(condition)))
        return own + sum(size for size, _ in inner), 1 + max((d for _, d in inner), default=0)

    def checked(condition: Condition) -> tuple[int, int]:
        size, depth = size_and_depth(condition)
        if depth > limits.CONDITION_NESTING:
            raise RulesError(
                f"{form} has no named parts, and without them these conditions nest deeper than "
                f"the limit of {limits.CONDITION_NESTING}"
            )
        return size, depth

    for name, condition in rules.used_concepts.items():
        concepts[name] = checked(condition)
    paths = [int(isinstance(node, Leaf)) for node in rules.nodes]
    written = [0] * len(rules.nodes)
    for index, split in reversed(list(splits_of(rules.nodes))):
        paths[index] = paths[split.then] + paths[split.otherwise]
        repeats = paths[index] if with_failed_tests else paths[split.then]
        below = written[split.then] + written[split.otherwise]
        written[index] = below + repeats * checked(split.test)[0]
    if written[0] > limits.WRITTEN_OUT_CONDITIONS:
        raise RulesError(
            f"written out as {form}, these rules pass the limit of "
            f"{limits.WRITTEN_OUT_CONDITIONS:,} conditions; export them to python or json"
        )
