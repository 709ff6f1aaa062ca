"""Turns a typed frame back into the values and types that a user's Python model expects."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from ..logic.frames import loose_name, spell_value
from .gaps import Gaps, gaps_among
from .runner import Outputs, Runner, code_of

_FROM_FLOAT: dict[str, Callable[[float], Any]] = {
    "boolean": bool,
    "integer": lambda number: int(number) if number.is_integer() else number,
    "decimal": lambda number: Decimal(repr(number)),
    "string": spell_value,
}


class Restorer:
    """Gives each cell the value that it had in the user's rows, and each column their type.

    `encoded` holds the categories that the model knows, by position. The columns that the user
    declared `categorical` get numbers for categories that spell them, and those at the positions
    `as_pandas` get pandas' own type for categories.
    """

    def __init__(
        self,
        encoded: Mapping[int, Sequence[Any]],
        categorical: Iterable[str] = (),
        as_pandas: Collection[int] = (),
    ) -> None:
        self.encoded, self._as_pandas = encoded, as_pandas
        self._declared = set(map(loose_name, categorical))
        self._known = {at: by_spelling(values) for at, values in encoded.items()}
        self._types: dict[Any, Any] = {}
        self._originals: dict[Any, dict[Any, Any]] = {}
        self._written: dict[str, dict[str, str]] = {}
        self._from_float: dict[Any, Callable[[float], Any]] = {}

    def learn(self, frame: pd.DataFrame, untouched: pd.DataFrame) -> None:
        """Note the user's own value behind each value of a typed frame."""
        for (name, column), (_, own) in zip(frame.items(), untouched.items(), strict=True):
            self._types.setdefault(name, own.dtype)
            is_category = isinstance(column.dtype, pd.CategoricalDtype)
            if is_category or not pd.api.types.is_numeric_dtype(own):
                is_first = (column.notna() & ~column.duplicated()).to_numpy()
                firsts = own[is_first]
                found = dict(zip(column[is_first].tolist(), firsts.array, strict=True))
                self._originals[name] = found | self._originals.get(name, {})
                content = pd.api.types.infer_dtype(firsts.astype(object))
                self._from_float.setdefault(name, _FROM_FLOAT.get(content, float))

    def assume(self, types: Mapping[str, Any], texts: Mapping[str, Iterable[str]]) -> None:
        """Note the types that a file's columns suggest, and how it writes their categories."""
        self._types = {**types, **self._types}
        for name, written in texts.items():
            self._written[name] = by_spelling(written) | self._written.get(name, {})

    def restore(self, frame: pd.DataFrame, gaps: Gaps) -> pd.DataFrame:
        """Return the frame as the model expects it, with each column's value for a gap."""
        columns = {
            name: self._column(at, name, column, gaps.get(str(name), np.nan))
            for at, (name, column) in enumerate(frame.reset_index(drop=True).items())
        }
        return pd.DataFrame(columns)

    def _column(self, at: int, name: Any, column: "pd.Series[Any]", gap: Any) -> "pd.Series[Any]":
        dtype = self._types.get(name)
        if isinstance(column.dtype, pd.CategoricalDtype):
            values = self._categories(at, name, column.cat.categories)
            column = _cells(values, column.cat.codes, gap)
            # The type must not depend on the batch, which may hold only gaps.
            known = (*values, *self._known.get(at, {}).values(), gap)
            is_text = any(isinstance(value, str) for value in known)
            stays = (is_text and column.isna().all()) or not isinstance(gap, float | str)
            if str(dtype) != "object" and not stays:
                column = column.infer_objects()
        elif name in self._originals:
            codes, numbers = pd.factorize(column)
            originals, convert = self._originals[name], self._from_float[name]
            values = [originals[n] if n in originals else convert(n) for n in numbers.tolist()]
            column = _cells(values, codes, gap)
        if at in self._as_pandas:
            return _among(column, self.encoded[at])
        return column if dtype is None else _with_type(column, dtype)

    def _categories(self, at: int, name: str, texts: Iterable[str]) -> list[Any]:
        originals = self._known.get(at, {}) | self._originals.get(name, {})
        if at in self._as_pandas:
            originals |= self._known[at]
        takes_codes = (
            are_codes(originals.values()) if originals else loose_name(name) in self._declared
        )
        originals = self._written.get(name, {}) | originals
        return [originals.get(text, _as_code(text) if takes_codes else text) for text in texts]


class RestoringRunner(Runner):
    """Runs a Python model on the user's own values, which it restores from a typed frame."""

    restorer: Restorer

    def run(self, frame: pd.DataFrame) -> Outputs:
        return self.run_untouched(self.restorer.restore(frame, self.gaps))

    @abstractmethod
    def run_untouched(self, rows: pd.DataFrame) -> Outputs:
        """Return the outputs on rows with the user's own values and types."""

    def gets(self, frame: pd.DataFrame, untouched: pd.DataFrame) -> bool:
        restored = self.restorer.restore(frame, self.gaps)
        own = untouched.reset_index(drop=True) if self.is_row_by_row else untouched
        # `equals` takes None for NaN among objects, and categories in any order.
        kinds = [[list(getattr(t, "categories", [t])) for t in f.dtypes] for f in (restored, own)]
        return (
            restored.equals(own) and kinds[0] == kinds[1] and "object" not in map(str, own.dtypes)
        )

    def learn(self, frame: pd.DataFrame, untouched: pd.DataFrame | None) -> None:
        super().learn(frame, untouched)
        if untouched is not None:
            self.restorer.learn(frame, untouched)

    def gaps_for(self, at: int, column: "pd.Series[Any]", met: Sequence[Any]) -> Sequence[Any]:
        return met or gaps_among(self.restorer.encoded.get(at, ()))


def by_spelling(values: Iterable[Any]) -> dict[str, Any]:
    """Return the categories, but for those that mean missing, under their spelling in rules."""
    return {spell_value(value): value for value in values if not pd.isna(value) and value != ""}


def are_codes(categories: Iterable[Any]) -> bool:
    """Tell whether the categories are all numbers."""
    known = [value for value in categories if not pd.isna(value)]
    return pd.api.types.infer_dtype(known) in (
        "integer",
        "floating",
        "mixed-integer-float",
        "decimal",
    )


def are_flags(categories: Iterable[Any]) -> bool:
    """Tell whether the categories are just false and true."""
    known = list(categories)
    return len(known) == 2 and pd.api.types.infer_dtype(known, skipna=False) == "boolean"


def _cells(values: Sequence[Any], codes: Any, gap: Any) -> "pd.Series[Any]":
    """Return the value for each code, and the gap for -1, as objects that nothing has converted."""
    return pd.Series(np.fromiter([*values, gap], object)[codes], dtype=object)


def _among(column: "pd.Series[Any]", categories: Sequence[Any]) -> "pd.Series[Any]":
    known = pd.Index(categories)
    codes = known.astype(object).get_indexer(pd.Index(column, dtype=object))
    return pd.Series(pd.Categorical.from_codes(codes, known))


def _as_code(text: str) -> Any:
    number = code_of(text)
    if spell_value(number) != text or np.isnan(number):  # 007 is text
        return text
    return int(number) if number.is_integer() else number


def _with_type(column: "pd.Series[Any]", dtype: Any) -> "pd.Series[Any]":
    """Return the column in this type, unless that would change a value, such as 2.5 to 2."""
    if isinstance(dtype, pd.CategoricalDtype):
        present = pd.Index(column.dropna().unique())
        categories = dtype.categories
        if len(new := present[~present.isin(categories)]):
            categories = categories.append(new)
        return column.astype(pd.CategoricalDtype(categories, dtype.ordered))
    if dtype.kind in "biu" and pd.api.types.is_numeric_dtype(column):
        limits = None if dtype.kind == "b" else np.iinfo(getattr(dtype, "numpy_dtype", dtype))
        fits = column.between(*(limits.min, limits.max) if limits else (0, 1)) & (column % 1 == 0)
        if not (fits | (column.isna() & (not isinstance(dtype, np.dtype)))).all():
            return column
    try:
        return column.astype(dtype)
    except (TypeError, ValueError):  # a category that the user's rows do not have
        return column
