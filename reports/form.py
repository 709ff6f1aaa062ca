"""Prepares the form of a report, in which a reader tries the rules on a case."""

import json
from typing import Any

import numpy as np
import pandas as pd

from ..evaluation.comparison import values_of
from ..logic.categories import categories_of
from ..logic.exports.json import to_json
from ..logic.features import Boolean, Category, Feature, fields_of
from ..logic.rules import Rules
from ..logic.verdict import Value, spell_input
from .page import embedded

_FORM_CHARACTERS = 1_000_000


def form_for(rules: Rules, frame: pd.DataFrame | None) -> dict[str, Any] | None:
    """Return the rules as JSON and the fields to try them with, or None if they are too large.

    The fields start with the first row's values, if there are rows.
    """
    if rules.conditions > _FORM_CHARACTERS // 5:
        return None
    document = json.loads(to_json(rules.without_idle_concepts()))
    document["features"] = [fields_of(feature) for feature in rules.used_features]
    known = categories_of(rules)
    for feature in document["features"]:
        if feature["name"] in known and not feature["values"]:
            feature["tested"] = list(known[feature["name"]].names)
        if frame is not None:
            feature["seen"] = _seen(frame[feature["name"]])
    if len(text := embedded(document)) > _FORM_CHARACTERS:
        return None
    features = rules.used_features
    values = (
        {f.name: _usual(f) for f in features} if frame is None else values_of(frame, 0, features)
    )
    fields = [(f, type(f).__name__, cell(values[f.name])) for f in features]
    return {"rules": text, "fields": fields}


def _seen(column: "pd.Series[Any]") -> dict[str, Any]:
    """Return whether a column has gaps, and the range of its finite numbers."""
    seen = {"gaps": bool(column.isna().any())}
    if column.dtype.kind != "f" or not len(finite := column[np.isfinite(column)]):
        return seen
    return {**seen, "range": [float(finite.min()), float(finite.max())]}


def _usual(feature: Feature) -> Value:
    """Return a value to start a field with when there are no rows."""
    if isinstance(feature, Category):
        return feature.values[0] if feature.values else None
    return False if isinstance(feature, Boolean) else (feature.range or (0.0,))[0]


def cell(value: Value) -> str:
    """Return a value as a field or a table shows it."""
    return "" if value is None else value if isinstance(value, str) else spell_input(value)
