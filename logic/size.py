"""The size of a condition, as `docs/language.md` defines it."""

from collections.abc import Mapping

from .conditions import Compare, Concept, Condition, Flag, Member, Missing, features_read, walk
from .features import Category, Feature


def condition_count(condition: Condition, features: Mapping[str, Feature]) -> int:
    """Count 1 for each test and term, and min(k, n - k) for a test of k out of n categories."""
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
