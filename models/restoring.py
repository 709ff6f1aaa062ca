"""Turns a typed frame back into the values and types that a user's Python model expects."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..logic.frames import as_frame, loose_name, spell_value
from .runner import code_of


class Restorer:
    """Gives each column the type that it has in `like`, and each category its original value.

    `encoded` holds the categories that the model knows, by position. The columns that the user
    declared `categorical` get numbers for categories that spell them, and those at the positions
    `as_pandas` get pandas' own type for categories.
    """

    def __init__(
        self,
        like: pd.DataFrame | None,
        encoded: Mapping[int, Sequence[Any]],
        categorical: Iterable[str] = (),
        as_pandas: Collection[int] = (),
    ) -> None:
        self._like = pd.DataFrame() if like is None else as_frame(like)
        self._encoded, self._as_pandas = encoded, as_pandas
        self._declared = set(map(loose_name, categorical))
        self._originals: dict[str, dict[str, Any]] = {}

    def restore(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the frame as the model expects it."""
        columns = {name: self._column(at, name, frame[name]) for at, name in enumerate(frame)}
        return pd.DataFrame(columns).reset_index(drop=True)

    def _column(self, position: int, name: Any, column: "pd.Series[Any]") -> "pd.Series[Any]":
        original = self._like.get(name)
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = self._categories(position, name, column)
        if original is not None and _can_hold(original.dtype, column):
            column = column.astype(original.dtype)
        if position in self._as_pandas and not isinstance(column.dtype, pd.CategoricalDtype):
            known = pd.Index(self._encoded.get(position, column.dropna().unique()))
            return pd.Series(
                pd.Categorical.from_codes(known.get_indexer(column), known), column.index
            )
        return column

    def _categories(self, position: int, name: str, column: "pd.Series[Any]") -> "pd.Series[Any]":
        if name not in self._originals:
            own = self._like[name].dropna().unique() if name in self._like else ()
            self._originals[name] = by_spelling([*self._encoded.get(position, ()), *own])
        originals = self._originals[name]
        takes_codes = (
            are_codes(originals.values()) if originals else loose_name(name) in self._declared
        )
        values = [
            originals.get(text, _as_code(text) if takes_codes else text)
            for text in column.cat.categories
        ]
        cells = pd.Series(
            np.array([*values, np.nan], object)[column.cat.codes], column.index, object
        )
        # The type must not depend on the batch: gaps alone would turn a column of text into floats.
        has_text = any(isinstance(value, str) for value in (*values, *originals.values()))
        return cells if has_text and cells.isna().all() else cells.infer_objects()


def by_spelling(values: Iterable[Any]) -> dict[str, Any]:
    """Return the categories, but for those that mean missing, under their spelling in rules."""
    return {spell_value(value): value for value in values if not pd.isna(value) and value != ""}


def are_codes(categories: Iterable[Any]) -> bool:
    """Tell whether the categories are all numbers."""
    known = [value for value in categories if not pd.isna(value)]
    return pd.api.types.infer_dtype(known) in ("integer", "floating", "mixed-integer-float")


def are_flags(categories: Iterable[Any]) -> bool:
    """Tell whether the categories are just false and true."""
    known = list(categories)
    return len(known) == 2 and pd.api.types.infer_dtype(known, skipna=False) == "boolean"


def _as_code(text: str) -> Any:
    number = code_of(text)
    if spell_value(number) != text or np.isnan(number):  # 007 is text
        return text
    return int(number) if number.is_integer() else number


def _can_hold(dtype: Any, column: "pd.Series[Any]") -> bool:
    """Tell whether the type keeps the values. An integer type would cut 2.5 to 2 in silence."""
    if not pd.api.types.is_integer_dtype(dtype) or not pd.api.types.is_float_dtype(column):
        return True
    has_room_for_gaps = not isinstance(dtype, np.dtype)
    return bool(((column == column.round()) | (column.isna() & has_room_for_gaps)).all())
