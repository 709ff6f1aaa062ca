"""Reads the categories that XGBoost keeps from version 3.1, and completes their names.

It measures pandas' names in characters and stores that many bytes. So each letter outside ASCII
shifts the names after it, and cuts bytes off the end of the list.
"""

from itertools import pairwise, product
from typing import Any

import numpy as np

from ...core.errors import listing
from ...logic.dates import spell_date
from ...logic.spelling import MISSING_WORDS
from ..graph import UnreadableModel
from ..runner import Shown

_PRIVATE_LETTERS = 0xF0000


def xgboost_categories(booster: Any, shown: Shown) -> dict[int, list[Any]]:
    """Return the categories of each categorical input, which are none if it did not keep them."""
    positions = [at for at, kind in enumerate(booster.feature_types or ()) if kind == "c"]
    stored = []
    if positions and hasattr(booster, "get_categories"):
        stored = booster.get_categories(export_to_arrow=True).to_arrow()
    return {
        at: _values(stored[at][0], stored[at][1], shown, at) if stored else [] for at in positions
    }


def _values(name: str, array: Any, shown: Shown, at: int) -> list[Any]:
    if array is None:
        return []
    if len(array.buffers()) < 3:  # numbers
        return list(array.to_pylist())
    offsets = np.frombuffer(array.buffers()[1], np.int32)[: len(array) + 1].tolist()
    content = array.buffers()[2].to_pybytes()[: offsets[-1]] if offsets[-1] else b""
    whole = content.decode(errors="ignore")
    names = [whole[start:end] for start, end in pairwise(offsets)]
    if content.isascii():
        return names
    stems = [each.encode() for each in names]
    sizes = np.diff(offsets).tolist()
    cut = [code for code, size in enumerate(sizes) if len(names[code]) < size]
    if cut:
        stems[cut[0]] += content[len(whole.encode()) :]  # the start of a letter
    values = shown.values(at) or ()

    def fits(value: str, code: int) -> bool:
        return len(value) == sizes[code] and value.encode().startswith(stems[code])

    if (
        at in shown.typed
        and len(values) == len(names)
        and all(map(fits, values, range(len(names))))
    ):
        return list(values)
    intact = [each for code, each in enumerate(names) if code not in cut]
    others = set(values) - {*intact, *map(spell_date, intact)}
    found: dict[int, str] = {}
    while others:  # a value that fits one place takes it, which may settle another
        places = {v: [c for c in cut if c not in found and fits(v, c)] for v in sorted(others)}
        others -= {v for v in others if not places[v] and v.strip().casefold() in MISSING_WORDS}
        single = {places[value][0]: value for value in others if len(places[value]) == 1}
        is_clear = len(single) == sum(len(places[value]) == 1 for value in others)
        if others and not (single and is_clear):
            raise UnreadableModel(
                f"XGBoost damages the names of categories beside letters outside ASCII, and does "
                f"not say which in {name!r} are {listing(sorted(others), 3)}; give it a pandas "
                "frame or a Parquet file with the types that it was trained on"
            )
        found |= single
        others -= set(single.values())
    for code in cut:
        names[code] = found.get(code) or _stand_in(stems[code], sizes[code], code)
    return names


def _stand_in(stem: bytes, size: int, code: int) -> str:
    """Return a name that XGBoost takes for a cut one, and that no user has."""
    endings = (bytes(each) for count in range(4) for each in product((0x80, 0xA0), repeat=count))
    for ending in endings:
        if (start := (stem + ending).decode(errors="ignore")).encode() == stem + ending:
            return start.ljust(size, chr(_PRIVATE_LETTERS + code % 0xFFFE))
    raise UnreadableModel("the names of its categories are damaged")
