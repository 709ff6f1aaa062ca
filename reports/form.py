"""Prepares the form of a report, in which a reader tries the rules on a case."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..logic.categories import categories_of
from ..logic.exports.json import to_json
from ..logic.features import Boolean, Category, Feature, fields_of
from ..logic.privacy import without_identifiers
from ..logic.rules import Rules
from ..logic.verdict import Value, spell_input
from .page import embedded
from .privacy import rough_range, shown_categories, typical_value

_FORM_CHARACTERS, _MOST_CHOICES = 1_000_000, 200


def form_for(rules: Rules, frame: pd.DataFrame | None) -> dict[str, Any] | None:
    """Return the rules as JSON and the fields to try them with, or None if they are too large.

    The fields start with typical values of the rows, if there are rows.
    """
    if rules.conditions > _FORM_CHARACTERS // 5:
        return None
    rules = without_identifiers(rules, None if frame is None else len(frame))
    document, features = json.loads(to_json(rules.without_idle_concepts())), rules.used_features
    named = {name: list(each.names) for name, each in categories_of(rules).items()}
    document["features"] = [
        fields_of(f)
        | ({} if frame is None else {"seen": _seen(frame[f.name])})
        | ({"named": named[f.name]} if isinstance(f, Category) and not f.values else {})
        for f in features
    ]
    if len(text := embedded(document)) > _FORM_CHARACTERS:
        return None
    fields = [
        (f, type(f).__name__, cell(_start(f, frame, named)), _choices(f, frame, named))
        for f in features
    ]
    return {"rules": text, "fields": fields}


def _choices(
    feature: Feature, frame: pd.DataFrame | None, named: Mapping[str, list[str]]
) -> list[str]:
    """Return the values to choose from, or none if the value is to be typed."""
    if not isinstance(feature, Category):
        return ["false", "true"] if isinstance(feature, Boolean) else []
    choices = list(feature.values or ())
    if not choices and frame is not None and (seen := shown_categories(frame[feature.name])):
        choices = sorted({*seen, *named[feature.name]})
    return choices if len(choices) <= _MOST_CHOICES else []


def _seen(column: "pd.Series[Any]") -> dict[str, Any]:
    """Return whether a column has gaps, and the rough range of its finite numbers."""
    seen = {"gaps": bool(column.isna().any())}
    if column.dtype.kind != "f" or not len(finite := column[np.isfinite(column)]):
        return seen
    return {**seen, "range": rough_range(float(finite.min()), float(finite.max()))}


def _start(feature: Feature, frame: pd.DataFrame | None, named: Mapping[str, list[str]]) -> Value:
    """Return a typical value of the rows or, failing that, one that the rules name."""
    if frame is not None and (typical := typical_value(feature, frame[feature.name])) is not None:
        return typical
    if isinstance(feature, Category):
        return next(iter(named[feature.name]), None)
    return False if isinstance(feature, Boolean) else (feature.range or (0.0,))[0]


def cell(value: Value) -> str:
    """Return a value as a field or a table shows it."""
    return "" if value is None else value if isinstance(value, str) else spell_input(value)
