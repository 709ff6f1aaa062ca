"""Converts a user's rows to typed frames, the one form that rules and models read.

In a *typed frame* numbers and Booleans are float64 with NaN for missing, and categories are
categorical text. A float32 is widened to its exact value, so 0.1 in such a column is above 0.1.
"""

import datetime
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

from ..core.arrays import Array, Mask
from ..core.errors import DataError, listing, suggestion
from ..core.figures import counted
from .dates import spell_date
from .features import Boolean, Category, Feature, Number, default_names
from .spelling import FALSE_WORDS, MISSING_WORDS, TRUE_WORDS

EXACT_BELOW = 2**53
"""A float holds every whole number below this, and only some above."""
TOO_MANY_DIGITS = (
    "a whole number that would be rounded, since it is beyond 2^53; "
    "take the column as text, or rescale it"
)
_WHOLE = re.compile(r"[+-]?\d+(\.0*)?")


def as_frame(rows: "pd.DataFrame | npt.ArrayLike", names: Sequence[str] = ()) -> pd.DataFrame:
    """Return the rows as a frame whose column names are distinct text.

    An array's columns take `names`, or else `f1` to `fn`.
    """
    if not isinstance(rows, pd.DataFrame):
        try:
            rows = _frame_of(rows)
        except (TypeError, ValueError) as error:
            raise DataError(f"expected a table of rows and columns: {error}") from error
    if rows.columns.equals(pd.RangeIndex(rows.shape[1])):
        if names and len(names) != rows.shape[1]:
            raise DataError(f"expected {counted(len(names), 'column')}, found {rows.shape[1]}")
        return rows.set_axis(list(names or default_names(rows.shape[1])), axis=1)
    frame = rows.rename(columns=_column_name)
    if frame.columns.has_duplicates:
        raise DataError(f"the column {frame.columns[frame.columns.duplicated()][0]!r} is repeated")
    return frame


def loose_name(name: str) -> str:
    """Return a name without its letter case, spacing and punctuation between words."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(char for char in folded if not char.isspace() and char not in "_-.")


def match_columns(wanted: Iterable[str], columns: Iterable[str], *, needed_by: str) -> list[str]:
    """Return the column for each wanted name: that of the same name, or else of its `loose_name`.

    Raise DataError if a name has no column or several. The message says that it is `needed_by`
    this.
    """
    wanted, available = list(wanted), dict.fromkeys(columns)
    alike = defaultdict(list)
    for column in available.keys() - set(wanted):
        alike[loose_name(column)].append(column)
    matches, absent = [], []
    for name in wanted:
        candidates = [name] if name in available else sorted(alike.pop(loose_name(name), []))
        if len(candidates) > 1:
            raise DataError(f"the columns {listing(candidates)} could each be {name!r}")
        matches += candidates
        if not candidates:
            absent.append(name)
    if absent:
        hint = suggestion(absent[0], [column for column in available if column not in matches])
        raise DataError(f"no column {listing(absent)} for {needed_by}{hint}")
    return matches


def typed_frame(
    frame: pd.DataFrame, features: Sequence[Feature], *, needed_by: str
) -> pd.DataFrame:
    """Return a typed frame with a column for each feature, under the feature's name."""
    names = match_columns(
        [feature.name for feature in features], frame.columns, needed_by=needed_by
    )
    columns = {
        feature.name: typed_column(frame[name], type(feature))
        for feature, name in zip(features, names, strict=True)
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(len(frame)), copy=False)


def typed_column(column: "pd.Series[Any]", kind: type[Feature]) -> "pd.Categorical[Any] | Array":
    """Convert a column for a kind of feature. Raise DataError at the first cell that is unfit."""
    if kind is Category:
        codes, values = pd.factorize(column)
        # Iterating over an Index would widen a float32, and spell 0.1 as 0.10000000149011612.
        distinct = values.to_numpy() if pd.api.types.is_float_dtype(values) else values
        spelled = pd.Categorical([spell_value(value) or None for value in distinct])
        return pd.Categorical.from_codes(np.append(spelled.codes, -1)[codes], dtype=spelled.dtype)
    expected = "not true or false" if kind is Boolean else "not a number"
    if column.dtype.kind in "biuf":
        numbers = column.to_numpy(np.float64, na_value=np.nan)
    else:
        codes, values = pd.factorize(column)
        readings = [_as_number(value) for value in values]
        if None in readings:
            raise _cell_error(column, codes == readings.index(None), expected)
        numbers = np.array([*readings, np.nan], np.float64)[codes]
    if kind is Boolean and (wrong := (numbers != 0) & (numbers != 1) & ~np.isnan(numbers)).any():
        raise _cell_error(column, wrong, expected)
    if column.dtype.kind != "f":
        _require_unrounded(column, numbers)
    return numbers


def recoded(column: "pd.Series[Any]", readings: list[str | None]) -> "pd.Series[Any]":
    """Return a categorical column with each category replaced by its reading, or missing."""
    if readings == column.cat.categories.tolist():
        return column
    read = pd.Categorical(readings)
    codes = np.append(read.codes, -1)[column.cat.codes]
    values = pd.Categorical.from_codes(codes, dtype=read.dtype)
    return pd.Series(values, column.index, name=column.name)


def kind_of(column: "pd.Series[Any]") -> type[Feature]:
    """Return the kind of feature that a column's own type suggests."""
    content = pd.api.types.infer_dtype(column, skipna=True)
    if content == "boolean":
        return Boolean
    numeric = content in ("integer", "floating", "mixed-integer-float", "decimal")
    return Number if numeric else Category


def describe(name: str, column: "pd.Series[Any]", kind: type[Feature]) -> Feature:
    """Return the feature whose range or categories are those found in a typed column."""
    or_missing = bool(column.isna().any())
    if kind is Category:
        return Category(name, tuple(sorted(column.dropna().unique())) or None, or_missing)
    if kind is Boolean:
        return Boolean(name, or_missing)
    if (infinite := np.isinf(column.to_numpy())).any():
        raise _cell_error(column, infinite, "not a finite number")
    return Number(name, (column.min(), column.max()) if column.count() else None, or_missing)


def spell_value(value: object) -> str:
    """Return a category or a class as text, spelled alike whichever type holds it.

    A whole float is spelled as an integer, since pandas turns a column of integers with gaps into
    floats. A Decimal loses the zeros that pad it, and a date is spelled by `spell_date`.
    """
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    if isinstance(value, Decimal):
        digits = format(value, "f")
        return digits.rstrip("0").removesuffix(".") if "." in digits else digits
    if isinstance(value, np.datetime64):
        return spell_date(str(value).replace("T", " "))
    return spell_date(value.decode(errors="replace") if isinstance(value, bytes) else str(value))


def whole_number(text: str) -> int | None:
    """Return the exact value of a whole number that is written out in digits, or else None."""
    return int(Decimal(text)) if _WHOLE.fullmatch(text) else None


def _frame_of(rows: Any) -> pd.DataFrame:
    """Return an array or lists as a frame, without rounding a large integer to fit its column."""
    frame = pd.DataFrame(rows).infer_objects()
    is_large = [c.dtype.kind == "f" and c.abs().max() >= EXACT_BELOW for _, c in frame.items()]
    if any(is_large):
        originals = pd.DataFrame(rows, dtype=object)
        for position in np.flatnonzero(is_large).tolist():
            frame.isetitem(position, originals.iloc[:, position].to_numpy())
    return frame


def _column_name(label: object) -> str:
    return spell_value(label) if isinstance(label, datetime.date) else str(label)


def _require_unrounded(column: "pd.Series[Any]", numbers: Array) -> None:
    """Raise DataError if `numbers` do not hold a whole number of the column exactly."""
    large = np.flatnonzero(np.abs(numbers) >= EXACT_BELOW)
    for row, value in zip(large, column.iloc[large], strict=True):
        if whole_number(spell_value(value).strip()) not in (None, float(numbers[row])):
            raise _cell_error(column, np.arange(len(column)) == row, TOO_MANY_DIGITS)


def _as_number(value: Any) -> float | None:
    """Read a cell as a number, with NaN for a missing one. Return None if it is no number."""
    word = str(value).strip().casefold()
    if word in MISSING_WORDS:
        return np.nan
    if word in TRUE_WORDS or word in FALSE_WORDS:
        return float(word in TRUE_WORDS)
    try:
        return float(value)
    except OverflowError:  # a whole number, which `_require_unrounded` will name
        return np.inf
    except (TypeError, ValueError):
        return None


def _cell_error(column: "pd.Series[Any]", wrong: Mask, cause: str) -> DataError:
    """Return the error that names the first of the `wrong` cells."""
    row = int(np.argmax(wrong))
    value = spell_value(column.iloc[row])
    return DataError(f"{column.name!r} holds {value[:60]!r} in row {row + 1}, {cause}")
