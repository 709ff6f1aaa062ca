"""Computes CatBoost's statistics of categories, for every combination that the domain has.

A statistic is looked up by a hash of some categories and of the outcomes of some plain splits.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from ..graph import UnreadableModel

Hashes = npt.NDArray[np.uint64]

_MULTIPLIER = np.uint64(0x4906BA494954CB65)


def combined(parts: Sequence[Hashes]) -> Hashes:
    """Return the hash of each combination of the parts, which broadcast against each other."""
    hashes = np.zeros(1, np.uint64)
    for part in parts:
        hashes = _MULTIPLIER * (hashes + _MULTIPLIER * part)
    return hashes


class Counts:
    """Holds what training counted for one combination of columns, and each cell's row of that."""

    def __init__(self, saved: Mapping[str, Any], cells: Hashes) -> None:
        entries = np.array(saved["hash_map"] or [], object).reshape(-1, saved["hash_stride"] or 1)
        keys = np.array(list(map(int, entries[:, 0])), np.uint64)
        order = np.argsort(keys)
        places = np.searchsorted(keys[order], cells)
        is_known = np.append(keys[order], np.uint64(0))[places] == cells
        self.rows = np.where(is_known, places, len(keys)).astype(np.int32)
        # The last row is for the combinations that training did not meet.
        self._counts = np.pad(entries[order, 1:].astype(np.float64), [(0, 1), (0, 0)])
        self._denominator = saved["counter_denominator"]

    def statistic(self, settings: Mapping[str, Any]) -> npt.NDArray[np.float32]:
        """Return the statistic of each row, rounded as CatBoost rounds it."""
        counts, kind, border = self._counts, settings["ctr_type"], settings["target_border_idx"]
        if kind in ("BinarizedTargetMeanValue", "FloatTargetMeanValue"):
            part, whole = counts.T
        elif kind in ("Counter", "FeatureFreq"):
            part, whole = counts[:, 0], np.array(self._denominator)
        elif kind == "Buckets":
            part, whole = counts[:, border], counts.sum(axis=1)
        elif kind == "Borders":
            part, whole = counts[:, border + 1 :].sum(axis=1), counts.sum(axis=1)
        else:
            raise UnreadableModel(f"rulescope does not know its statistic {kind!r}")
        names = "prior_numerator", "prior_denomerator", "shift", "scale"  # spelt as in the file
        above, below, shift, scale = (np.float32(settings[name]) for name in names)
        with np.errstate(all="ignore"):
            share = (part.astype(np.float32) + above) / (whole.astype(np.float32) + below)
        return np.asarray((share + shift) * scale)
