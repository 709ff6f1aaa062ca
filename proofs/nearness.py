"""How far the numbers of a row may move, for claims and reasons that hold near it."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ..core.arrays import Array
from ..core.errors import OptionError
from ..logic.features import Number
from ..logic.frames import match_columns
from ..logic.spelling import spell_name
from .domain import Domain

_MOST_NAMED = 40


@dataclass(frozen=True)
class Near:
    """Lets each number move by a `share` of its range, or else by its own of the `amounts`."""

    share: float = 0.0
    amounts: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, given: Any, domain: Domain) -> Self | None:
        """Read the option `near`: a share, amounts by column, or text for any of those."""
        if isinstance(given, Mapping):
            given = [f"{name}={amount}" for name, amount in given.items()]
        is_many = isinstance(given, Iterable) and not isinstance(given, str)
        if given is None or not (entries := list(given) if is_many else [given]):
            return None
        near = cls()
        for column, _, text in (str(each).rpartition("=") for each in entries):
            try:
                amount = float(text)
            except ValueError:
                amount = math.nan
            if not 0 <= amount <= (1e100 if column else 1):
                raise OptionError(
                    "--near lies between 0 and 1 as a share of each range, or is COLUMN=AMOUNT "
                    f"in that column's unit, and not {f'{column}={text}' if column else text}"
                )
            if not column:
                near = replace(near, share=amount)
                continue
            (name,) = match_columns([column.strip()], domain.names, needed_by="--near")
            if not isinstance(domain.features[domain.names.index(name)], Number):
                raise OptionError(f"--near moves numbers, and {name!r} is none")
            near = replace(near, amounts={**near.amounts, name: amount})
        return near

    def reach(self, domain: Domain) -> Array:
        """Return how far each column may move. That is rounded down for whole numbers."""
        spans = np.diff(domain.ends, axis=0)[0].tolist()
        reach = [
            self.amounts.get(f.name, self.share * span) if isinstance(f, Number) else 0
            for f, span in zip(domain.features, spans, strict=True)
        ]
        return np.where(domain.is_real, reach, np.floor(np.multiply(reach, 1 + 1e-12)))

    def widths(self, domain: Domain) -> dict[str, float]:
        """Return how far each column may move that may move at all."""
        pairs = zip(domain.names, self.reach(domain).tolist(), strict=True)
        return {name: width for name, width in pairs if width > 0}

    def __str__(self) -> str:
        within = "the given distances" if self.amounts else f"{100 * self.share:g}% of each range"
        return f"within {within}"


def widths_in_words(widths: Mapping[str, float]) -> str:
    """Return a sentence on how far numbers may move from a row."""
    if not widths:
        return "No number may move from its row's value, as --near is less than a whole step."
    moves = [f"{spell_name(name)} by {width:,.10g}" for name, width in widths.items()]
    more = f", and {len(moves) - _MOST_NAMED:,} more" if len(moves) > _MOST_NAMED else ""
    return f"Near a row, these numbers may move: {', '.join(moves[:_MOST_NAMED])}{more}."
