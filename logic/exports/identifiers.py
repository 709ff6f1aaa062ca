"""Chooses variable names for generated Python, so that users' text stands only in its literals."""

import builtins
import keyword
import re
from collections.abc import Iterable
from itertools import chain, count


def identifiers(names: Iterable[str], reserved: Iterable[str] = ()) -> dict[str, str]:
    """Map each name to a distinct ASCII identifier that resembles it and shadows no other."""
    taken = {*keyword.kwlist, *dir(builtins), *reserved}
    chosen = {}
    for name in names:
        stem = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")
        if not stem[:1].isalpha():
            stem = f"x_{stem}".rstrip("_")
        candidates = chain([stem], (f"{stem}_{number}" for number in count(2)))
        chosen[name] = next(candidate for candidate in candidates if candidate not in taken)
        taken.add(chosen[name])
    return chosen
