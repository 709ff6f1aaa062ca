"""Keeps the values of single rows off a page."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from sys import float_info
from typing import Any

import numpy as np
import pandas as pd

from ..logic.features import Boolean, Category, Feature, Number
from ..logic.privacy import CROWD, may_be_names
from ..logic.spelling import quote
from ..logic.verdict import Value, Verdict
from ..proofs.verdict import ClaimsVerdict, ModelVerdict

_DIGITS = 2
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')


def typical_value(feature: Feature, column: "pd.Series[Any]") -> Value:
    """Return a value near a column's middle that either many rows have, or none."""
    known = column.dropna()
    if not isinstance(feature, Category):
        known = known[np.isfinite(known.astype(float))].astype(float)
    if known.empty:
        return None
    counts = known.value_counts()
    if isinstance(feature, Boolean):
        return bool(counts.index[0])
    if isinstance(feature, Category):
        return str(counts.index[0]) if counts.iloc[0] >= CROWD else None
    middle = _rounded(float(known.quantile(0.5, interpolation="lower")), ROUND_HALF_EVEN)
    step = Decimal(1).scaleb(middle.adjusted() - _DIGITS)
    if isinstance(feature, Number) and feature.whole:
        step = max(step, Decimal(1))
    nearby = (float(middle + step * n) for n in sorted(range(-9, 10), key=abs))
    return next((x for x in nearby if not 0 < counts.get(x, 0) < CROWD), float(middle + step / 2))


def shown_categories(column: "pd.Series[Any]") -> list[str]:
    """Return a column's categories, without the rare ones if those may be identifiers."""
    counts = column.value_counts()
    counts = counts[counts > 0]
    least = CROWD if may_be_names(len(counts), len(column)) else 1
    return [str(text) for text in counts.index[counts >= least]]


def rough_range(low: float, high: float) -> list[float]:
    """Return a range with its ends rounded outward, since each end is some row's value."""
    ends = float(_rounded(low, ROUND_FLOOR)), float(_rounded(high, ROUND_CEILING))
    return [max(ends[0], -float_info.max), min(ends[1], float_info.max)]


def roughly(value: float) -> float:
    """Return a number with too few digits to give away the one that it was computed from."""
    return float(_rounded(value, ROUND_HALF_EVEN))


def identifiers_in(frame: pd.DataFrame) -> frozenset[str]:
    """Return, in quotes, the rare values of the text columns that have very many."""
    found: set[str] = set()
    for _, column in frame.select_dtypes(exclude=["number", "bool"]).items():
        counts = column.value_counts()
        counts = counts[counts > 0]
        if may_be_names(len(counts), len(column)):
            found.update(_unwrapped(quote(str(text))) for text in counts.index[counts < CROWD])
    return frozenset(found)


def masked(text: str, identifiers: Collection[str]) -> str:
    """Return text with a mark in the place of each of these quoted identifiers."""
    return _QUOTED.sub(lambda m: "(hidden)" if _unwrapped(m[0]) in identifiers else m[0], text)


def without_rows(verdict: Verdict, identifiers: Collection[str]) -> Verdict:
    """Return a verdict that shows only the columns that matter, and no identifiers."""

    def hidden(values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        is_name = {n for n, v in values.items() if _unwrapped(quote(str(v))) in identifiers}
        return {n: "(hidden)" if n in is_name else v for n, v in values.items()}

    if isinstance(verdict, ClaimsVerdict):
        claims = {name: without_rows(own, identifiers) for name, own in verdict.claims.items()}
        return replace(verdict, claims=claims)
    if isinstance(verdict, ModelVerdict):
        verdict = verdict.without_rows()
        verdict = replace(verdict, counterexample_other=hidden(verdict.counterexample_other))
    return replace(
        verdict,
        counterexample=hidden(verdict.counterexample),
        story=tuple(masked(sentence, identifiers) for sentence in verdict.story),
        listings=tuple((words, masked(text, identifiers)) for words, text in verdict.listings),
        notes=tuple(masked(note, identifiers) for note in verdict.notes),
    )


def _rounded(value: float, rounding: str) -> Decimal:
    return Context(_DIGITS, rounding).create_decimal(repr(value))


def _unwrapped(text: str) -> str:
    return " ".join(text.split())
