"""The values that stand for a gap. Rules know one kind of gap, and a model may know several."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, product
from typing import Any

import pandas as pd

from ..core.errors import ModelError, listing

Gaps = Mapping[str, Any]
"""What a model gets for a gap, by column. It is NaN for the other columns."""
GapKinds = Mapping[str, Sequence[Any]]
"""All that a gap may be, by column."""

_MOST_COMBINATIONS = 64


def distinct_gaps(values: Iterable[Any]) -> list[Any]:
    """Return one of each kind, such as None, NaN, pd.NA and empty text."""
    kinds: dict[object, Any] = {}
    for value in values:
        kinds.setdefault((isinstance(value, str), str(value)), value)
    return list(kinds.values())


def gaps_among(categories: Iterable[Any]) -> list[Any]:
    """Return those of a model's categories that stand for a gap."""
    return [value for value in categories if pd.isna(value) or value == ""]


def other_gaps(kinds: GapKinds, names: Iterable[str]) -> Iterator[Gaps]:
    """Yield each combination of these columns' kinds of gap, but for that of their first ones."""
    mixed = {name: kinds[name] for name in names}
    if math.prod(map(len, mixed.values())) > _MOST_COMBINATIONS:
        raise ModelError(
            f"{listing(mixed)} each have several kinds of gap, too many to try them all on the "
            "model; give each column one kind"
        )
    for values in islice(product(*mixed.values()), 1, None):
        yield dict(zip(mixed, values, strict=True))


def told_apart(kinds: GapKinds, gaps: Gaps) -> ModelError:
    """Return the error for a model that answers differently with these gaps."""
    name = next(name for name, gap in gaps.items() if gap is not kinds[name][0])
    return ModelError(
        f"a gap in {name!r} may be {kinds[name][0]!r} or {gaps[name]!r}, which the model tells "
        "apart and rules cannot; give the column one kind of gap, or a name for each kind"
    )
