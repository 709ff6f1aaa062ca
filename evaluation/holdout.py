"""Sets rows aside from a search and tracks those that it met, so that none is called unseen."""

import hashlib
from dataclasses import replace

import numpy as np
import numpy.typing as npt
import pandas as pd

from ..core.arrays import Indices
from ..core.figures import amount, counted
from ..core.streams import Stream
from ..logic.exports.provenance import Provenance
from .rows import AnsweredRows

_ONE_IN = 5
UNSEEN = "that the search did not see"
_ROWS_AT_A_TIME = 50_000  # since hashing copies them twice


def hold_out(rows: int, seed: int, *, spare: bool = True) -> tuple[Indices, Indices]:
    """Return the rows to learn from, in random order, and the fifth that is held out.

    Without `spare`, no row is held out.
    """
    order = Stream.HOLD_OUT.rng(seed).permutation(rows)
    held = max(1, rows // _ONE_IN) if spare else 0
    return order[held:], np.sort(order[:held])


def row_keys(frame: pd.DataFrame) -> npt.NDArray[np.uint64]:
    """Return a hash of each row of a typed frame, by which to find equal rows."""
    starts = range(0, max(len(frame), 1), _ROWS_AT_A_TIME)
    return np.concatenate([_keys(frame.iloc[start : start + _ROWS_AT_A_TIME]) for start in starts])


def _keys(frame: pd.DataFrame) -> npt.NDArray[np.uint64]:
    numbers = {name: column + 0.0 for name, column in frame.items() if column.dtype.kind == "f"}
    columns = pd.DataFrame(dict(frame.items()) | numbers)  # adding 0 turns -0.0 into 0.0
    return np.asarray(pd.util.hash_pandas_object(columns, index=False))


def table_hash(frame: pd.DataFrame) -> str:
    """Return a short hash of a typed frame, which does not depend on the order of its rows."""
    return hashlib.sha256(np.sort(row_keys(frame)).tobytes()).hexdigest()[:16]


class SeenRows:
    """Collects the real rows that a search was given, and those that it asked the model about."""

    def __init__(self) -> None:
        self._keys: list[npt.NDArray[np.uint64]] = [np.empty(0, np.uint64)]

    def add(self, frame: pd.DataFrame) -> None:
        self._keys.append(row_keys(frame))

    def described(self, rows: AnsweredRows) -> AnsweredRows:
        """Return rows that were set aside, with words that say how many the search met anyway."""
        met = int(np.isin(row_keys(rows.frame), np.concatenate(self._keys)).sum())
        if not met or not rows.description.endswith(UNSEEN):
            return rows
        words = f"that were set aside (the search met {met:,} of them)"
        if len(rows) == 1:
            words = "that was set aside (the search met it)"
        return replace(rows, description=rows.description.removesuffix(UNSEEN) + words)


def flagged_if_searched(rows: AnsweredRows, origin: Provenance | None) -> AnsweredRows:
    """Return the rows, with a caveat if they are the table that the rules were extracted from."""
    if origin is None or origin.data_hash != table_hash(rows.frame):
        return rows
    caveat = "The rules were fitted to these rows, so the figures flatter them."
    rmse = None if origin.rmse is None else f"RMSE was {amount(origin.rmse)}"
    figure = rmse if origin.fidelity is None else f"fidelity was {origin.fidelity:.1%}"
    if figure and origin.fidelity_rows:
        caveat += f" On {counted(origin.fidelity_rows, 'row')} that were set aside, their {figure}."
    description = f"{rows.description}, which the rules were fitted to"
    return replace(rows, description=description, caveat=caveat)
