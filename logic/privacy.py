"""Keeps a table's identifiers out of what is learned from it."""

from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from sys import float_info

import numpy as np

from ..core.arrays import Array
from .features import Category, Feature, Number
from .rules import Rules

CROWD = 5
"""The rows from which on a value that they share points to none of them."""
_FEW_CATEGORIES, _MOST_CATEGORIES = 5, 20
_LEAST_SERIAL_NUMBER = 10**6
_DIGITS_OF_A_RANGE = 2


def without_identifiers(rules: Rules, rows: int | None = None) -> Rules:
    """Return the same rules, with declarations that show no more of a table than they need.

    Every feature keeps its name, kind and place, since those give a model's column order. `rows`
    is the length of the table, where it is known.
    """
    used = {feature.name for feature in rules.used_features}
    features = [
        feature if feature.name in used and not _may_identify(feature, rows) else _vague(feature)
        for feature in rules.features
    ]
    if rules.only_within_ranges:  # the ranges are then part of the rules
        pairs = zip(rules.features, features, strict=True)
        features = [own if isinstance(own, Number) else vague for own, vague in pairs]
    return rules if tuple(features) == rules.features else replace(rules, features=tuple(features))


def may_be_names(values: int, rows: int | None) -> bool:
    """Return whether a column with so many distinct values may name people or things."""
    are_nearly_unique = rows is not None and values > max(_FEW_CATEGORIES, rows / 2)
    return values > _MOST_CATEGORIES or are_nearly_unique


def names_rows(feature: Feature, values: Array) -> bool:
    """Tell whether a column is text of which most rows have a value that hardly any other has."""
    if not isinstance(feature, Category):
        return False
    _, counts = np.unique(values, return_counts=True)
    is_rare = 2 * counts[counts < CROWD].sum() > len(values)
    return bool(is_rare) and may_be_names(len(feature.values or ()), len(values))


def _may_identify(feature: Feature, rows: int | None) -> bool:
    if isinstance(feature, Category):
        return may_be_names(len(feature.values or ()), rows)
    ends = feature.range if isinstance(feature, Number) else None
    return ends is not None and all(e.is_integer() and e >= _LEAST_SERIAL_NUMBER for e in ends)


def _vague(feature: Feature) -> Feature:
    """Return a category as any text, and a number with its range rounded outward."""
    if isinstance(feature, Category):
        return replace(feature, values=None)
    if not isinstance(feature, Number) or feature.range is None:
        return feature
    low, high = (
        float(Context(_DIGITS_OF_A_RANGE, rounding).create_decimal(repr(end)))
        for end, rounding in zip(feature.range, (ROUND_FLOOR, ROUND_CEILING), strict=True)
    )
    return replace(feature, range=(max(low, -float_info.max), min(high, float_info.max)))
